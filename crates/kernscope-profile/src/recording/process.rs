//! Adds one process's recording to a profile.

use kernscope_record::interface::{OTHER_TASKS, OWN_TASK};
use kernscope_record::labels::FOLDED;
use kernscope_record::read::{self, Durations, Recording, Stored};
use kernscope_record::settings::{DEVICES_KEY, LOST_DEVICE_WORK_KEY, RANK_KEY};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::lead_times::LeadTimes;
use super::{Namer, labels, samples, teams};
use crate::builder::Builder;
use crate::code::Code;
use crate::histogram::Histogram;
use crate::measured::Shape;
use crate::memory_book::{self, BookContext};
use crate::model::{Identity, Kind, Node};
use crate::runtime::{Runtime, Sizes};
use crate::stats::Stats;
use crate::trace::{Launch, Span};
use crate::{Lack, Measured, Share};

/// More scopes than this left open are one mistake, repeated.
const MAX_OPEN_NAMED: usize = 5;

/// What the warnings count, over all processes.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Oddities {
    pub folded_calls: u64,
    pub left_open: usize,
}

/// Adds the sums of a process that ended at `end_ns`.
pub(super) fn add<'a>(
    recording: &'a Recording,
    end_ns: u64,
    builder: &'a mut Builder,
    oddities: &'a mut Oddities,
    namer: &mut Namer,
) -> RecordedProcess<'a> {
    let (stacks, placed, first_labels, shares) = Default::default();
    let mut process = RecordedProcess {
        recording,
        end_ns,
        builder,
        oddities,
        stacks,
        placed,
        first_labels,
        shares,
        threads: 1,
        lead_times: LeadTimes::default(),
    };
    namer.turn_to(recording);
    recording.nodes.iter().for_each(|node| process.add_node(node, namer));
    process.add_facts();
    process.add_holdings(namer);
    let RecordedProcess { builder, shares, placed, lead_times, .. } = &mut process;
    let in_teams = teams::add(recording, builder, shares, |id| placed.get(&id)?.index);
    super::work::add(recording, builder, shares, |id| placed.get(&id)?.index);
    let sampled = samples::add(recording, builder, namer, shares, |id| placed.get(&id)?.holder);
    super::devices::add(recording, end_ns, builder, &sampled.leads_places, |id| {
        placed.get(&id)?.index
    });
    *lead_times = sampled.lead_times;
    shares.iter().for_each(|share| lead_times.add_share(&builder.profile.nodes, share));
    process.threads = in_teams.max(sampled.threads).max(1);
    process
}

pub(super) struct RecordedProcess<'a> {
    recording: &'a Recording<'a>,
    end_ns: u64,
    builder: &'a mut Builder,
    oddities: &'a mut Oddities,
    stacks: FxHashMap<u32, Option<u32>>,
    placed: FxHashMap<u32, Placed>,
    /// Of the regions and other spans, by the index of their stack.
    first_labels: FxHashMap<Option<u32>, &'a [u8]>,
    /// Its own part of each node.
    pub shares: Vec<Share>,
    /// How many of its threads worked.
    pub threads: u32,
    pub lead_times: LeadTimes,
}

/// Where a recorded node went.
#[derive(Clone, Copy, Default)]
struct Placed {
    index: Option<u32>,
    /// The parent of its children.
    holder: Option<u32>,
    /// Whether they are on another thread than that parent, because this node was.
    adopts: bool,
    /// Whether they are of that parent's task, on whatever thread.
    is_own_task: bool,
}

impl<'a> RecordedProcess<'a> {
    fn add_node(&mut self, recorded: &read::RecordedNode<'a>, namer: &mut Namer) {
        let above = self.placed.get(&recorded.parent).copied().unwrap_or_default();
        if [OWN_TASK, OTHER_TASKS].contains(&recorded.operation) {
            return self.add_tasks_holder(recorded, above);
        }
        // Work that only a device timed is recorded by whichever thread hears of it.
        let took_time = recorded.host.total_ns > 0 || recorded.device.is_empty();
        let is_on_other_thread = recorded.is_adopted && !above.is_own_task;
        let kind = self.kind(recorded, above.holder);
        let is_elsewhere = took_time && (is_on_other_thread || above.adopts) || kind.is_team_part();
        let is_adopted = above.holder.is_some() && is_elsewhere;
        let (name, is_symbol) = labels::name(recorded);
        if str::from_utf8(recorded.label).is_err() {
            self.builder.warn("Some labels are not UTF-8; their other bytes are shown as \\xNN.");
        }
        let mut host = stats(recorded.host);
        let open_ns = recorded.open_since_ns.map(|since| self.end_ns.saturating_sub(since));
        if let Some(open_ns) = open_ns {
            // Left out, a wait in which a rank was killed would look like work.
            let is_counted =
                kind == Kind::Region || Runtime::named(recorded.runtime).is_between_ranks;
            self.warn_of_open(kind, &name, open_ns, is_counted);
            host = if is_counted { host.merged(Stats::of(open_ns)) } else { host };
        }
        if recorded.label == FOLDED.as_bytes() {
            self.oddities.folded_calls =
                self.oddities.folded_calls.saturating_add(recorded.host.count);
        }
        let has_row = !host.is_empty() && self.has_row(recorded, above, namer);
        let index = has_row.then(|| {
            let stack = self.stack(recorded, namer);
            let identity = Identity {
                parent: above.holder,
                kind,
                name: self.name_for_site(recorded, kind, stack).unwrap_or(name),
                is_symbol,
                runtime: Some(recorded.runtime.to_owned()),
                operation: Some(recorded.operation.to_owned()),
                stack,
                is_adopted,
            };
            let device =
                recorded.device.iter().map(|&(_, times)| stats(times)).reduce(Stats::merged);
            let amount = (recorded.amount > 0 && !kind.is_team_part()).then_some(recorded.amount);
            let node = Node {
                identity,
                code: recorded.code.iter().map(code).collect(),
                measured: Measured {
                    calls: host.count,
                    host: Some(host),
                    other_threads_ns: (!recorded.is_on_lead).then_some(host.total_ns),
                    device,
                    histogram: histogram(recorded),
                    bytes: amount.filter(|_| kind != Kind::Region),
                    repetitions: amount.filter(|_| kind == Kind::Region),
                    shapes: recorded
                        .shapes
                        .iter()
                        .map(|&sizes| shape(sizes, recorded.runtime))
                        .collect(),
                    ..Measured::default()
                },
            };
            let share = node.measured.share(0);
            let index = self.builder.add(node);
            self.shares.push(Share { node: index, ..share });
            index
        });
        // An exception can skip a kernel's end, and all that follows then seems to be inside it.
        let was_abandoned = open_ns.is_some() && kind != Kind::Region && self.recording.has_exited;
        // A team's member has a row only for the trace's sake, and its samples stay the region's.
        let is_member = recorded.kind == kernscope_record::Kind::Member;
        let placed = match index.filter(|_| !was_abandoned && !is_member) {
            Some(_) => Placed { index, holder: index, ..Placed::default() },
            None => Placed { index, holder: above.holder, adopts: is_adopted, is_own_task: false },
        };
        self.placed.insert(recorded.id, placed);
    }

    /// What has no row of its own is part of its parallel region.
    fn has_row(&mut self, recorded: &read::RecordedNode, above: Placed, namer: &mut Namer) -> bool {
        use kernscope_record::Kind as Recorded;
        match recorded.kind {
            Recorded::Member => self.recording.is_traced && recorded.is_adopted,
            Recorded::Work | Recorded::Wait => {
                let stack = self.stack(recorded, namer);
                let profile = &self.builder.profile;
                let region = above.holder.and_then(|it| profile.nodes[it as usize].identity.stack);
                teams::deserves_row(&profile.frames_of(stack), &profile.frames_of(region))
            }
            _ => true,
        }
    }

    /// Takes in a node that only says whose task its children are of.
    fn add_tasks_holder(&mut self, recorded: &read::RecordedNode, above: Placed) {
        if let Some(region) = above.index.filter(|_| recorded.host.total_ns > 0) {
            let measured = &mut self.builder.profile.nodes[region as usize].measured;
            let covered_ns = measured.covered_ns.get_or_insert(0);
            *covered_ns = covered_ns.saturating_add(recorded.host.total_ns);
        }
        let is_own_task = recorded.operation == OWN_TASK;
        let adopts = above.adopts || !is_own_task;
        self.placed
            .insert(recorded.id, Placed { index: None, holder: above.holder, adopts, is_own_task });
    }

    fn kind(&self, recorded: &read::RecordedNode, parent: Option<u32>) -> Kind {
        use kernscope_record::Kind as Recorded;
        let identity = |index: u32| &self.builder.profile.nodes[index as usize].identity;
        let mut around =
            std::iter::successors(parent.map(identity), |inner| inner.parent.map(identity));
        let is_same_runtime = |outer: &Identity| {
            outer.kind == Kind::Kernel && outer.runtime.as_deref() == Some(recorded.runtime)
        };
        match recorded.kind {
            Recorded::Kernel if around.any(is_same_runtime) => Kind::Nested,
            Recorded::Kernel => Kind::Kernel,
            Recorded::Region => Kind::Region,
            Recorded::Copy => Kind::Copy,
            Recorded::Fence => Kind::Fence,
            Recorded::Api => Kind::Api,
            Recorded::Section => Kind::Section,
            Recorded::Mark => Kind::Mark,
            Recorded::Subkernel => Kind::Subkernel,
            Recorded::Member | Recorded::Work => Kind::Work,
            Recorded::Wait => Kind::Wait,
        }
    }

    fn warn_of_open(&mut self, kind: Kind, name: &str, open_ns: u64, is_counted: bool) {
        self.oddities.left_open += 1;
        let name: String = name.chars().take(100).collect();
        let seconds = open_ns as f64 / 1e9;
        let warning = match kind {
            _ if self.oddities.left_open > MAX_OPEN_NAMED => {
                "More regions or launches than these were left open.".into()
            }
            Kind::Region => format!(
                "Region `{name}` was still open when the program ended, and is counted up to then."
            ),
            _ if is_counted => format!(
                "A call of `{name}` had not finished when the program ended, and is counted up to then."
            ),
            _ => format!(
                "A call of `{name}` had run for at least {seconds:.3} s and not finished when the program ended; it is not counted."
            ),
        };
        if kind == Kind::Kernel && !is_counted {
            self.builder.profile.omissions.add(Lack::Launches, &warning);
        }
        self.builder.warn(warning);
    }

    /// A span is known by its name alone, so each site's folded labels need a name of their own.
    fn name_for_site(
        &mut self,
        recorded: &read::RecordedNode<'a>,
        kind: Kind,
        stack: Option<u32>,
    ) -> Option<String> {
        if !matches!(kind, Kind::Region | Kind::Section | Kind::Subkernel) {
            return None;
        }
        let first = *self.first_labels.entry(stack).or_insert(recorded.label);
        (recorded.label == FOLDED.as_bytes() && first != recorded.label)
            .then(|| format!("{FOLDED} like {}", labels::text(first)))
    }

    fn stack(&mut self, recorded: &read::RecordedNode, namer: &mut Namer) -> Option<u32> {
        let part = Some(recorded.operation).filter(|_| recorded.runtime == "OpenMP");
        *self.stacks.entry(recorded.stack).or_insert_with(|| {
            let stack = self.recording.stacks.get(&recorded.stack)?;
            self.builder.stack(namer.frames(self.recording, stack, part))
        })
    }

    /// Adds its launches, given that it started `delay_ns` into the trace.
    pub fn add_trace(&mut self, stored: &Stored, delay_ns: u64) {
        if let Err(error) = self.read_trace(stored, delay_ns) {
            self.builder.warn(format!("Part of the trace could not be read: {error}."));
        }
    }

    fn read_trace(&mut self, stored: &Stored, delay_ns: u64) -> Result<(), read::RecordingError> {
        // A kernel that a device carried out has the device's launches in place of its own.
        let on_devices = self.recording.nodes.iter().filter(|node| !node.device.is_empty());
        let mut spare: FxHashMap<u32, i128> =
            on_devices.map(|node| (node.id, -i128::from(node.host.count))).collect();
        if !spare.is_empty() {
            stored.for_each_event(|event| _ = spare.entry(event.node).and_modify(|it| *it += 1))?;
        }
        let is_replaced = |event: &read::RecordedLaunch| {
            event.device.is_none() && spare.get(&event.node) > Some(&0)
        };
        let launch = |event: &read::RecordedLaunch| {
            let start_ns =
                event.start_ns.saturating_add(delay_ns).saturating_sub(self.recording.start_ns);
            Some(Launch {
                node: self.placed.get(&event.node)?.index?,
                rank: None,
                process: Some(self.recording.pid),
                thread: Some(event.thread.into()),
                host: Some(Span { start_ns, ns: event.host_ns }),
                device: event
                    .device
                    .map(|(delay, ns)| Span { start_ns: start_ns.saturating_add(delay), ns }),
                queue: event.lane.queue.checked_sub(1),
                device_id: event.lane.device.checked_sub(1),
                registers: known(event.shape.registers),
                shared_bytes: known(event.shape.shared_bytes).map(u64::from),
                local_bytes: known(event.shape.local_bytes).map(u64::from),
                grid: event.shape.grid,
                block: event.shape.block,
                bytes: (event.bytes > 0).then_some(event.bytes),
            })
        };
        let trace = self.builder.profile.trace.get_or_insert_default();
        stored.for_each_event(|event| trace.extend(launch(&event).filter(|_| !is_replaced(&event))))
    }

    fn add_holdings(&mut self, namer: &mut Namer) {
        let RecordedProcess { recording, builder, stacks, end_ns, .. } = self;
        let context = BookContext {
            end_ns: end_ns.saturating_sub(recording.start_ns),
            pools: Default::default(),
            text: |label| labels::text(label).into_owned(),
        };
        memory_book::add(&recording.holdings, &context, builder, |builder, id| {
            let name = || builder.stack(namer.frames(recording, recording.stacks.get(&id)?, None));
            *stacks.entry(id).or_insert_with(name)
        });
        let had_no_room = recording.ran_out_of_space || recording.ran_out_of_memory;
        builder.profile.holdings.is_partial |= had_no_room && !recording.holdings.spaces.is_empty();
    }

    fn add_facts(&mut self) {
        let metadata = self.recording.metadata.iter().filter(|it| !super::peaks::is_its_key(it.0));
        for &(key, value) in metadata.filter(|(key, _)| ![RANK_KEY, DEVICES_KEY].contains(key)) {
            if key == LOST_DEVICE_WORK_KEY {
                self.builder
                    .profile
                    .omissions
                    .add(Lack::DeviceWork, format!("{}.", labels::text(value)));
                continue;
            }
            let metadata = &mut self.builder.profile.metadata;
            metadata.insert(labels::text(key).into_owned(), labels::text(value).into_owned());
        }
        if self.recording.ran_out_of_space {
            self.builder.warn(
                "The recording could not grow, as on a full disk or under `ulimit -v`. Known sites \
                 went on counting. Set TMPDIR to a disk with room, or raise the limit.",
            );
        }
        if self.recording.has_cut_trace {
            self.builder.warn("The trace stops where the room for it ran out.");
        }
        if self.recording.ran_out_of_memory {
            self.builder.profile.leave_out(Lack::Launches, "The system refused the recorder memory. While it did, launches from new sites were \
                 counted with no site, and those of new threads were missed.",
            );
        }
        if self.recording.has_panicked {
            self.builder.profile.leave_out(Lack::Launches, "The recorder hit an internal error, and some launches are missing. Please report this.");
        }
    }
}

fn stats(times: Durations) -> Stats {
    let Durations { count, total_ns, min_ns, max_ns, scatter, .. } = times;
    if count == 0 {
        return Stats::EMPTY;
    }
    Stats {
        count: Some(count),
        total_ns,
        min_ns: Some(min_ns),
        max_ns: Some(max_ns),
        scatter: Some(scatter),
    }
}

fn histogram(recorded: &read::RecordedNode) -> Histogram {
    if recorded.device.is_empty() {
        return Histogram::recorded(&recorded.host.buckets);
    }
    let mut all = Histogram::default();
    recorded.device.iter().for_each(|(_, times)| all.merge(&Histogram::recorded(&times.buckets)));
    all
}

fn code(recorded: &read::RecordedCode) -> Code {
    Code {
        module: recorded.module.key(),
        symbol: labels::text(recorded.symbol).into_owned(),
        built_with: Some(labels::text(recorded.options).trim().into())
            .filter(|_| !recorded.options.is_empty()),
        ..Code::default()
    }
}

fn known(figure: u32) -> Option<u32> {
    (figure > 0).then_some(figure)
}

fn shape(sizes: kernscope_record::format::LaunchShape, runtime: &str) -> Shape {
    let mut grid = sizes.grid;
    if Runtime::named(runtime).sizes == Sizes::GlobalAndLocal {
        let groups = |(global, local): (u64, u32)| {
            if local == 0 { 0 } else { global.div_ceil(local.into()) }
        };
        grid = std::array::from_fn(|axis| groups((sizes.grid[axis], sizes.block[axis])));
    }
    // Every kernel has registers, so where they are known, no memory means none.
    let memory = |bytes: u32| known(sizes.registers).map(|_| bytes.into());
    Shape {
        grid,
        block: sizes.block,
        global: (grid[0] == 0 && sizes.grid[0] > 0).then_some(sizes.grid),
        registers: known(sizes.registers),
        shared_bytes: memory(sizes.shared_bytes),
        local_bytes: memory(sizes.local_bytes),
    }
}
