//! Adds one process's recording to a profile.

use std::collections::HashMap;
use std::ops::Range;

use kernscope_record::format::Place;
use kernscope_record::read::{self, Recording, Times};
use kernscope_record::settings::RANK_KEY;
use kernscope_site::debuginfo::{Address, Level, Module, ModuleId, Pragma, Symbolizer};

use kernscope_site::Frame;

use super::labels;
use crate::builder::Builder;
use crate::code::Code;
use crate::histogram::Histogram;
use crate::model::{Identity, Kind, Launch, Node, Shape, Span};
use crate::stats::Stats;

/// More scopes than this left open are one mistake, repeated.
const MAX_OPEN_NAMED: usize = 5;

/// `lifetime` runs from the start of the whole run to the end of this process.
pub(super) fn add(
    recording: &Recording,
    lifetime: Range<u64>,
    builder: &mut Builder,
    symbolizer: &mut Symbolizer,
) {
    let known = |module: &read::Module| {
        let read::Module { id, path, build_id, modified_ns, is_program } = *module;
        let module =
            Module { path: path.to_owned(), build_id: build_id.to_vec(), modified_ns, is_program };
        (u64::from(id), symbolizer.add_module(module))
    };
    let modules = recording.modules.iter().map(known).collect();
    let (stacks, placed) = Default::default();
    let mut process =
        Process { recording, lifetime, builder, symbolizer, modules, stacks, placed, left_open: 0 };
    recording.nodes.iter().for_each(|node| process.add_node(node));
    process.add_trace();
    process.add_facts();
}

struct Process<'a, 'files> {
    recording: &'a Recording<'a>,
    lifetime: Range<u64>,
    builder: &'a mut Builder,
    symbolizer: &'a mut Symbolizer<'files>,
    modules: HashMap<u64, ModuleId>,
    stacks: HashMap<u32, Option<u32>>,
    placed: HashMap<u32, Placed>,
    left_open: usize,
}

/// Where a recorded node went.
#[derive(Clone, Copy, Default)]
struct Placed {
    index: Option<u32>,
    /// The parent of its children.
    holder: Option<u32>,
    /// Whether they are on another thread than that parent, because this node was.
    adopts: bool,
}

impl Process<'_, '_> {
    fn add_node(&mut self, recorded: &read::Node) {
        let above = self.placed.get(&recorded.parent).copied().unwrap_or_default();
        // Work that only a device timed is recorded by whichever thread hears of it.
        let took_time = recorded.host.total_ns > 0 || recorded.device.is_empty();
        let is_adopted =
            above.holder.is_some() && took_time && (recorded.is_adopted || above.adopts);
        let (name, is_symbol) = labels::name(recorded);
        if str::from_utf8(recorded.label).is_err() {
            self.builder.warn("Some labels are not UTF-8; their other bytes are shown as \\xNN.");
        }
        let kind = self.kind(recorded, above.holder);
        let mut host = stats(recorded.host);
        let open_ns = recorded.open_since_ns.map(|since| self.lifetime.end.saturating_sub(since));
        if let Some(open_ns) = open_ns {
            // Left out, a wait in which a rank was killed would look like work.
            let is_counted = kind == Kind::Region || recorded.runtime == "MPI";
            self.warn_of_open(kind, &name, open_ns, is_counted);
            host = if is_counted { host.merged(Stats::of(open_ns)) } else { host };
        }
        let index = (!host.is_empty()).then(|| {
            let identity = Identity {
                parent: above.holder,
                kind,
                name,
                is_symbol,
                runtime: Some(recorded.runtime.to_owned()),
                operation: Some(recorded.operation.to_owned()),
                stack: self.stack(recorded.stack),
                is_adopted,
            };
            let device =
                recorded.device.iter().map(|&(_, times)| stats(times)).reduce(Stats::merged);
            let amount = (recorded.amount > 0).then_some(recorded.amount);
            self.builder.add(Node {
                identity,
                calls: host.count,
                host: Some(host),
                device,
                histogram: histogram(recorded),
                code: recorded.code.iter().map(code).collect(),
                bytes: amount.filter(|_| kind != Kind::Region),
                repetitions: amount.filter(|_| kind == Kind::Region),
                shapes: recorded
                    .shapes
                    .iter()
                    .map(|&sizes| shape(sizes, recorded.runtime))
                    .collect(),
                ..Node::default()
            })
        });
        // An exception can skip a kernel's end, and all that follows then seems to be inside it.
        let was_abandoned = open_ns.is_some() && kind != Kind::Region && self.recording.has_exited;
        let placed = match index.filter(|_| !was_abandoned) {
            Some(_) => Placed { index, holder: index, adopts: false },
            None => Placed { index, holder: above.holder, adopts: is_adopted },
        };
        self.placed.insert(recorded.id, placed);
    }

    fn kind(&self, recorded: &read::Node, parent: Option<u32>) -> Kind {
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
        }
    }

    fn warn_of_open(&mut self, kind: Kind, name: &str, open_ns: u64, is_counted: bool) {
        self.left_open += 1;
        let name: String = name.chars().take(100).collect();
        let seconds = open_ns as f64 / 1e9;
        self.builder.warn(match kind {
            _ if self.left_open > MAX_OPEN_NAMED => "More regions or launches than these were left open.".into(),
            Kind::Region => format!("Region `{name}` was still open when the program ended, and is counted up to then."),
            _ if is_counted => format!("A call of `{name}` had not finished when the program ended, and is counted up to then."),
            _ => format!("A call of `{name}` had run for at least {seconds:.3} s and not finished when the program ended; it is not counted."),
        });
    }

    fn stack(&mut self, id: u32) -> Option<u32> {
        *self.stacks.entry(id).or_insert_with(|| {
            let stack = self.recording.stacks.get(&id)?;
            let address = |place: &Place| {
                Some(Address { module: *self.modules.get(&place.module)?, offset: place.offset })
            };
            let level = |place: &Place| match self.recording.script_frames.get(&place.offset) {
                Some(it) if place.module == 0 => Some(Level::Named(Frame::of_script(
                    it.function,
                    it.file,
                    it.line,
                    it.is_plumbing,
                ))),
                _ => address(place).map(Level::Return),
            };
            let levels = stack.levels.iter().map_while(level).collect();
            let pragma =
                Pragma { body: stack.body.as_ref().and_then(address), location: stack.location };
            self.builder.stack(self.symbolizer.stack(pragma, levels))
        })
    }

    fn add_trace(&mut self) {
        let Some(events) = &self.recording.events else { return };
        // A kernel that a device carried out has the device's launches in place of its own.
        let mut spare: HashMap<u32, i128> = self
            .recording
            .nodes
            .iter()
            .map(|node| (node.id, -i128::from(node.host.count)))
            .collect();
        events.iter().for_each(|event| *spare.entry(event.node).or_default() += 1);
        let events =
            events.iter().filter(|event| event.device.is_some() || spare[&event.node] <= 0);
        let launch = |event: &read::Event| {
            let start_ns = event.start_ns.saturating_sub(self.lifetime.start);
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
        self.builder.profile.trace.get_or_insert_default().extend(events.filter_map(launch));
    }

    fn add_facts(&mut self) {
        let profile = &mut self.builder.profile;
        for &(name, peak_bytes, allocations) in &self.recording.memory {
            let space = profile.memory.entry(labels::text(name).into_owned()).or_default();
            space.peak_bytes = space.peak_bytes.max(peak_bytes);
            space.allocations = space.allocations.saturating_add(allocations);
        }
        for &(key, value) in self.recording.metadata.iter().filter(|(key, _)| *key != RANK_KEY) {
            profile
                .metadata
                .insert(labels::text(key).into_owned(), labels::text(value).into_owned());
        }
        if self.recording.ran_out_of_space {
            self.builder.warn(
                "The recording could not grow, as on a full disk: launches from sites first seen \
                 after that are missing, and a trace stops there. Set TMPDIR to a disk with room.",
            );
        }
        if self.recording.has_panicked {
            self.builder.warn("The recorder hit an internal error, and some launches are missing. Please report this.");
        }
    }
}

fn stats(times: Times) -> Stats {
    let Times { count, total_ns, min_ns, max_ns, scatter, .. } = times;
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

fn histogram(recorded: &read::Node) -> Histogram {
    if recorded.device.is_empty() {
        return Histogram::recorded(&recorded.host.buckets);
    }
    let mut all = Histogram::default();
    recorded.device.iter().for_each(|(_, times)| all.merge(&Histogram::recorded(&times.buckets)));
    all
}

fn code(recorded: &read::Code) -> Code {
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

fn shape(sizes: kernscope_record::format::Shape, runtime: &str) -> Shape {
    let mut grid = sizes.grid;
    if runtime == "OpenCL" {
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
