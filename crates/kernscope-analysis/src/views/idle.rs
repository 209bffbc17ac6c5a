//! The devices' idle time, by what the host was doing and where.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kernscope_profile::devices::{Blame, IdleCause, IdlePiece, LongGap, MOST_LONG_GAPS};
use kernscope_profile::named::Named;
use kernscope_site::{Doubt, Frame, Rules, Site, base_name};
use rustc_hash::FxHashMap;

/// The time of all devices together.
#[derive(Debug, Clone, Default)]
pub struct DeviceUse {
    /// How many there are. One that several processes use at once counts for each.
    pub devices: u64,
    /// The union of each one's work.
    pub busy_ns: u64,
    /// The rest of the time between each one's first and last work.
    pub idle_ns: u64,
    /// The time in which they ran collectives and no other kernel, if they ran any.
    pub exposed_ns: Option<u64>,
    /// The idle time of each cause, largest first.
    pub causes: Vec<(IdleCause, u64)>,
}

/// The idle time that has one cause, name and site.
#[derive(Debug, Clone)]
pub struct IdleRow {
    /// The sort of thing that the host was doing.
    pub cause: IdleCause,
    /// The call, region or function that it was in, or the work that was on its way.
    pub name: String,
    /// Where the host was.
    pub site: Site,
    /// In how many gaps, at least.
    pub gaps: u64,
    /// Summed over the devices.
    pub total_ns: u64,
    /// What it is made of.
    pub pieces: Vec<IdlePiece>,
}

/// One gap, and what it is made of.
#[derive(Debug, Clone)]
pub struct NamedGap {
    /// An index of the profile's devices.
    pub device: usize,
    /// From the start of the trace.
    pub start_ns: u64,
    /// Its length.
    pub ns: u64,
    /// Largest first.
    pub parts: Vec<IdleRow>,
}

/// `None` unless the profile knows when its devices were busy.
pub fn device_use(named: &Named) -> Option<DeviceUse> {
    let (mut all, mut causes) = (DeviceUse::default(), BTreeMap::<IdleCause, u64>::new());
    for device in &named.profile.devices {
        all.devices += 1;
        all.busy_ns = all.busy_ns.saturating_add(device.busy_ns);
        all.idle_ns = all.idle_ns.saturating_add(device.idle_ns());
        all.exposed_ns = kernscope_profile::stats::either(
            all.exposed_ns,
            device.exposed_ns,
            u64::saturating_add,
        );
        for piece in &device.idle {
            let total_ns = causes.entry(piece.blame.cause).or_default();
            *total_ns = total_ns.saturating_add(piece.total_ns);
        }
    }
    all.causes = causes.into_iter().collect();
    all.causes.sort_by_key(|cause| Reverse(cause.1));
    (all.devices > 0).then_some(all)
}

/// Largest first. They add up to [`DeviceUse::idle_ns`].
pub fn idle_rows(named: &Named) -> Vec<IdleRow> {
    BlameNamer::new(named).rows(named.profile.devices.iter().map(|device| &device.idle[..]))
}

/// Longest first. Only a trace has them.
pub fn longest_gaps(named: &Named) -> Vec<NamedGap> {
    let devices = named.profile.devices.iter().enumerate();
    let mut gaps: Vec<_> =
        devices.flat_map(|(at, device)| device.longest.iter().map(move |gap| (at, gap))).collect();
    gaps.sort_by_key(|(_, gap)| Reverse(gap.ns));
    gaps.truncate(MOST_LONG_GAPS);
    let mut namer = BlameNamer::new(named);
    gaps.into_iter().map(|(device, gap)| namer.gap(device, gap)).collect()
}

/// The time from the start of a trace until any device had work.
pub fn lead_in(named: &Named) -> Option<NamedGap> {
    let gaps = named.profile.devices.iter().map(|device| device.lead_in.as_ref()).enumerate();
    let (device, gap) = gaps.min_by_key(|(_, gap)| gap.map(|gap| gap.ns))?;
    Some(BlameNamer::new(named).gap(device, gap?))
}

pub(super) struct BlameNamer<'a> {
    named: &'a Named<'a>,
    rules: Rules,
    /// Each stack's site, and the function that it has called.
    stacks: FxHashMap<u32, (Site, String)>,
}

impl<'a> BlameNamer<'a> {
    pub fn new(named: &'a Named) -> Self {
        // A report has checked the patterns before it names anything.
        let rules = Rules::new(&named.profile.patterns).unwrap_or_default();
        BlameNamer { named, rules, stacks: FxHashMap::default() }
    }

    pub fn gap(&mut self, device: usize, gap: &LongGap) -> NamedGap {
        NamedGap { device, start_ns: gap.start_ns, ns: gap.ns, parts: self.rows([&gap.pieces[..]]) }
    }

    /// `lists` has the pieces of each device.
    fn rows<'p>(&mut self, lists: impl IntoIterator<Item = &'p [IdlePiece]>) -> Vec<IdleRow> {
        let mut rows: Vec<IdleRow> = Vec::new();
        let (mut by_blame, mut by_name) = (FxHashMap::default(), FxHashMap::default());
        for pieces in lists {
            // Several pieces of a row that come before the same work may be of the same gaps.
            let mut gaps: FxHashMap<(usize, Option<u32>), u64> = FxHashMap::default();
            for piece in pieces {
                let at = *by_blame.entry(piece.blame).or_insert_with(|| {
                    let (cause, (name, site)) = (piece.blame.cause, self.name(piece.blame));
                    *by_name.entry((cause, name.clone(), site.clone())).or_insert_with(|| {
                        rows.push(IdleRow {
                            cause,
                            name,
                            site,
                            gaps: 0,
                            total_ns: 0,
                            pieces: vec![],
                        });
                        rows.len() - 1
                    })
                });
                rows[at].total_ns = rows[at].total_ns.saturating_add(piece.total_ns);
                rows[at].pieces.push(*piece);
                let most = gaps.entry((at, piece.blame.before)).or_default();
                *most = piece.gaps.max(*most);
            }
            for ((at, _), count) in gaps {
                rows[at].gaps = rows[at].gaps.saturating_add(count);
            }
        }
        rows.sort_by_key(|row| Reverse(row.total_ns));
        rows
    }

    fn name(&mut self, Blame { cause, node, stack, before }: Blame) -> (String, Site) {
        let named = self.named;
        let of_node = |at: u32| (named.short_name(at as usize).to_owned(), named.site(at as usize));
        let (node, before) = (node.map(of_node), before.map(of_node));
        if let Some(stack) = stack {
            let (site, called) = self.place(stack).clone();
            return (node.map_or(called, |(name, _)| name), site);
        }
        // Where nothing says which line the host was at, the launch that came next is near it.
        let is_own_code = matches!(cause, IdleCause::HostCode | IdleCause::Unknown);
        let nearby = before.as_ref().filter(|_| is_own_code).map(|(_, site)| Site {
            doubt: site.line.map_or(site.doubt, |_| Some(Doubt::Enclosing)),
            via: None,
            ..Site::clone(site)
        });
        match (node, before) {
            (Some((name, site)), _) => (name, nearby.unwrap_or_else(|| site.clone())),
            (None, Some((name, _))) => (format!("before {name}"), nearby.unwrap_or_default()),
            (None, None) => Default::default(),
        }
    }

    fn place(&mut self, stack: u32) -> &(Site, String) {
        self.stacks.entry(stack).or_insert_with(|| {
            let profile = self.named.profile;
            let indices = profile.stacks[stack as usize].iter();
            let frames: Vec<&Frame> = indices.map(|&at| &profile.frames[at as usize]).collect();
            let users = self.rules.users_frames(&frames).first().copied();
            let users_at = frames.iter().position(|&frame| Some(frame) == users);
            let called = match users_at {
                Some(at) => {
                    frames[..at].iter().rev().chain(&users).find_map(|it| function_name(it))
                }
                None => frames.iter().find_map(|it| function_name(it)),
            };
            (self.rules.site("", &frames), called.unwrap_or_default())
        })
    }
}

/// Such as `inspect.signature` for Python, and the library's name for code with no symbol.
fn function_name(frame: &Frame) -> Option<String> {
    let script = frame.file.as_deref().and_then(|file| file.strip_suffix(".py"));
    let module = script.map(|path| base_name(path.trim_end_matches("/__init__")));
    match (module, &frame.function) {
        (Some(module), Some(function)) => Some(format!("{module}.{function}")),
        (_, Some(function)) => Some(function.clone()),
        (_, None) => frame.module.as_deref().map(|path| base_name(path).to_owned()),
    }
}
