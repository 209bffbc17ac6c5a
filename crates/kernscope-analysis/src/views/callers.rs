//! The run by the user's call path: launches and sampled host code, under the functions that led to
//! them. It needs no regions.

use std::collections::HashMap;

use kernscope_profile::named::Named;
use kernscope_site::Frame;

use super::lead::is_launch;

/// A function or a launch, under the function that called it.
pub struct Caller<'a> {
    /// Its index in the list. Parents come first.
    pub parent: Option<u32>,
    /// What it is.
    pub step: CallStep<'a>,
    /// Where a function makes the call, if that is one line.
    pub line: Option<u32>,
    /// Its own host time. A function's is sampled, and is 0 without samples.
    pub host_ns: u64,
    /// Its own device time, so 0 for a function.
    pub device_ns: u64,
}

/// What a table calls a [`Caller`].
#[expect(missing_docs, reason = "the names say it all")]
pub struct CallerLabel<'a> {
    pub kind: &'static str,
    pub name: &'a str,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
}

impl<'a> Caller<'a> {
    /// A function with the line of its call, or a launch with its site.
    pub fn label(&self, named: &'a Named) -> CallerLabel<'a> {
        match self.step {
            CallStep::Function { name, file } => {
                CallerLabel { kind: "function", name, file, line: self.line }
            }
            CallStep::Launch { node } => CallerLabel {
                kind: named.profile.nodes[node].identity.kind.name(),
                name: named.short_name(node),
                file: named.site(node).file.as_deref(),
                line: named.site(node).line,
            },
        }
    }
}

/// One step of the way from `main` to a launch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum CallStep<'a> {
    Function {
        name: &'a str,
        file: Option<&'a str>,
    },
    /// With the first node of its kind, name and site.
    Launch {
        node: usize,
    },
}

#[derive(Default)]
pub(super) struct CallTree<'a> {
    pub places: Vec<Caller<'a>>,
    pub indices: HashMap<(Option<u32>, CallStep<'a>), usize>,
}

impl<'a> CallTree<'a> {
    /// Adds times at the end of the way through `frames`, innermost first, and then through `last`.
    pub fn add(
        &mut self,
        frames: Vec<&'a Frame>,
        last: Option<CallStep<'a>>,
        [host_ns, device_ns]: [u64; 2],
    ) {
        let functions = (frames.into_iter().rev())
            .filter_map(|frame| Some((step(frame)?, frame.line.filter(|_| frame.doubt.is_none()))));
        let mut steps: Vec<_> = functions.chain(last.map(|step| (step, None))).collect();
        // A lambda and an OpenMP region have the name of the function around them.
        steps.dedup_by_key(|(step, _)| *step);
        let leaf = steps.into_iter().fold(None, |parent, (step, line)| {
            let at = *self.indices.entry((parent, step)).or_insert_with(|| {
                self.places.push(Caller { parent, step, line, host_ns: 0, device_ns: 0 });
                self.places.len() - 1
            });
            self.places[at].line.take_if(|known| Some(*known) != line);
            Some(at as u32)
        });
        if let Some(leaf) = leaf.map(|at| &mut self.places[at as usize]) {
            leaf.host_ns = leaf.host_ns.saturating_add(host_ns);
            leaf.device_ns = leaf.device_ns.saturating_add(device_ns);
        }
    }
}

/// Empty if no launch or sample has a frame of the user's.
pub fn callers<'a>(named: &'a Named) -> Vec<Caller<'a>> {
    let (profile, mut tree, mut first_nodes) = (named.profile, CallTree::default(), HashMap::new());
    let mut is_in_launch: Vec<bool> = Vec::with_capacity(profile.nodes.len());
    for (index, node) in profile.nodes.iter().enumerate() {
        let is_inside = node.identity.parent.is_some_and(|parent| is_in_launch[parent as usize]);
        is_in_launch.push(is_launch(node) || is_inside);
        // Host time includes the children, so only the outermost launch counts it.
        let host_ns = node.measured.host.filter(|_| !is_inside).map_or(0, |host| host.total_ns);
        let device_ns = node.measured.device.map_or(0, |device| device.total_ns);
        if is_launch(node) && host_ns.max(device_ns) > 0 {
            let key = (node.identity.kind, &node.identity.name, named.site(index));
            let launch = CallStep::Launch { node: *first_nodes.entry(key).or_insert(index) };
            tree.add(named.callers_of(index), Some(launch), [host_ns, device_ns]);
        }
    }
    for sample in named.samples().filter(|sample| sample.is_host_code) {
        let (frames, site) = (named.users_frames(&sample), sample.site);
        let outside = site.function.as_deref().filter(|_| frames.is_empty());
        let library =
            site.via.as_deref().or(outside).map(|name| CallStep::Function { name, file: None });
        tree.add(frames, library, [sample.time.elapsed_ns(), 0]);
    }
    let is_users = |place: &Caller| {
        place.parent.is_some() || matches!(place.step, CallStep::Function { file: Some(_), .. })
    };
    if tree.places.iter().any(is_users) { tree.places } else { Vec::new() }
}

fn step(frame: &Frame) -> Option<CallStep<'_>> {
    Some(CallStep::Function { name: frame.function.as_deref()?, file: frame.file.as_deref() })
}
