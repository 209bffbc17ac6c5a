//! The view by function: each one's time, and the kernels and regions that it holds.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use kernscope_profile::Kind;
use kernscope_profile::named::{Clock, Named};
use kernscope_profile::stats::{either, sum};
use kernscope_site::Site;

use super::Figure;
use super::inclusive::{FileAndFunction, inclusive_times};

/// One function of one file. Overloads are one function.
#[derive(Debug, Clone, Default)]
pub struct FunctionTimes<'a> {
    /// Both are `None` for what has no site.
    pub file: Option<&'a str>,
    /// Its name.
    pub name: Option<&'a str>,
    /// Its time, callees included. Without samples, that is only its regions and kernels. Nesting
    /// and recursion count once.
    pub total_ns: Option<u64>,
    /// If part of that is an estimate: how many samples it rests on.
    pub samples: Option<u64>,
    /// The sampled processor time of all threads in it and its callees.
    pub cpu_ns: Option<u64>,
    /// The part of that spent in host kernels, its callees' included.
    pub kernel_ns: Option<u64>,
    /// The device time of all that it launched, its callees' included.
    pub device_ns: Option<u64>,
    /// The nodes that `total_ns` is the sum of.
    nodes: Vec<usize>,
    /// In order of their lines.
    pub entries: Vec<FunctionEntry<'a>>,
}

/// A kernel or region of a function.
#[derive(Debug, Clone)]
pub struct FunctionEntry<'a> {
    /// The index of the first of its nodes.
    pub node: usize,
    /// The nodes that `total_ns` is the sum of, and those of `device_ns`.
    nodes: [Vec<usize>; 2],
    /// What it is.
    pub kind: Kind,
    /// Where it is.
    pub site: &'a Site,
    /// How often it ran.
    pub calls: Option<u64>,
    /// Host time, with recursion counted once.
    pub total_ns: Option<u64>,
    /// Host time outside the kernels and regions inside it.
    pub self_ns: Option<u64>,
    /// Its own device time.
    pub device_ns: Option<u64>,
}

impl FunctionEntry<'_> {
    /// Its device time if it has any, or else its total, for [`spreads`](super::spreads).
    pub fn figure(&self) -> Figure {
        let [outermost, all] = self.nodes.clone();
        match self.device_ns {
            Some(_) => Figure { nodes: all, clock: Clock::Device, total_ns: self.device_ns },
            None => Figure { nodes: outermost, clock: Clock::Host, total_ns: self.total_ns },
        }
    }
}

fn add(total: &mut Option<u64>, ns: Option<u64>) {
    *total = either(*total, ns, u64::saturating_add);
}

/// For each text of a group: the one other that ends in it after a `separator`, or else itself.
fn completions<'a, Group: Copy + Eq + Hash>(
    texts: impl Iterator<Item = (Group, &'a str)>,
    separator: &str,
) -> HashMap<(Group, &'a str), &'a str> {
    let texts: HashSet<_> = texts.collect();
    let mut longer: HashMap<(Group, &str), Vec<&str>> = HashMap::new();
    for &(group, text) in &texts {
        for (at, found) in text.match_indices(separator) {
            longer.entry((group, &text[at + found.len()..])).or_default().push(text);
        }
    }
    let complete = |key: (Group, &'a str)| match longer.get(&key).map(Vec::as_slice) {
        Some(&[only]) => (key, only),
        _ => (key, key.1),
    };
    texts.into_iter().map(complete).collect()
}

/// What is inside one node.
#[derive(Clone, Copy, Default)]
struct Inside {
    /// Host time of the nearest entries on the same thread.
    entries_ns: u64,
    kernel_ns: u64,
    device_ns: Option<u64>,
}

/// The functions, largest first.
pub fn functions<'a>(named: &'a Named) -> Vec<FunctionTimes<'a>> {
    let nodes = &named.profile.nodes;
    let (inside, keys) = (inside(named), function_keys(named));
    let key = |index: usize| keys[index];
    let entry_key =
        |index: usize| (nodes[index].identity.kind, &nodes[index].identity.name, named.site(index));
    let mut functions: HashMap<_, FunctionTimes> = HashMap::new();
    let mut positions = HashMap::new();
    for (index, node) in nodes.iter().enumerate().filter(|&(index, _)| is_entry(named, index)) {
        let (file, name) = key(index);
        let function =
            functions.entry((file, name)).or_insert_with(|| FunctionTimes::new((file, name)));
        let around = || {
            let parent = |at: &usize| nodes[*at].identity.parent.map(|parent| parent as usize);
            std::iter::successors(parent(&index), parent).filter(|&outer| is_entry(named, outer))
        };
        let host_ns = node.measured.host.map(|host| host.total_ns);
        if !around().any(|outer| key(outer) == (file, name)) {
            function.nodes.push(index);
            add(&mut function.total_ns, host_ns);
            add(&mut function.kernel_ns, Some(inside[index].kernel_ns));
            add(&mut function.device_ns, inside[index].device_ns);
        }
        let at = *positions.entry(entry_key(index)).or_insert_with(|| {
            let (kind, _, site) = entry_key(index);
            function.entries.push(FunctionEntry {
                node: index,
                nodes: Default::default(),
                kind,
                site,
                calls: Some(0),
                total_ns: None,
                self_ns: None,
                device_ns: None,
            });
            function.entries.len() - 1
        });
        let entry = &mut function.entries[at];
        entry.calls = sum(entry.calls, node.measured.calls);
        if !around().any(|outer| entry_key(outer) == entry_key(index)) {
            entry.nodes[0].push(index);
            add(&mut entry.total_ns, host_ns);
        }
        entry.nodes[1].push(index);
        add(&mut entry.self_ns, host_ns.map(|ns| ns.saturating_sub(inside[index].entries_ns)));
        add(&mut entry.device_ns, node.measured.device.map(|device| device.total_ns));
    }
    add_real_times(named, &mut functions);
    let mut functions: Vec<FunctionTimes> = functions.into_values().collect();
    for function in &mut functions {
        function.entries.sort_by_key(|entry| (entry.site.line, entry.kind, entry.node));
        if named.profile.is_flat {
            function.infer_nesting();
        }
    }
    let has_site = |it: &FunctionTimes| it.file.or(it.name).is_some();
    let threads = u64::from(named.profile.workers.threads.max(1));
    functions.sort_by_key(|it| {
        let on_each_thread_ns = it.cpu_ns.map(|ns| ns / threads);
        let largest_ns = it.total_ns.max(it.device_ns).max(on_each_thread_ns);
        (!has_site(it), Reverse(largest_ns), it.file, it.name)
    });
    functions
}

/// A function with no kernel or region of its own is listed if it has this part of the run.
const LEAST_PART_OF_RUN: u64 = 200;

fn add_real_times<'a>(
    named: &Named<'a>,
    functions: &mut HashMap<FileAndFunction<'a>, FunctionTimes<'a>>,
) {
    let run_ns = named.profile.summed_wall_ns().unwrap_or(u64::MAX);
    for (name, real) in inclusive_times(named) {
        let by_chance_ns = if real.sampled.count() == 1 { real.sampled.elapsed_ns() } else { 0 };
        let is_seen = real.total_ns.max(real.cpu_ns).saturating_sub(by_chance_ns)
            >= (run_ns / LEAST_PART_OF_RUN).max(1);
        // A macro spells its file as the compiler was given it.
        let is_spelt = |(file, function): &FileAndFunction| {
            *function == name.1
                && file.zip(name.0).is_some_and(|(short, whole)| whole.ends_with(short))
        };
        let known = functions.contains_key(&name).then_some(name);
        let Some(key) =
            known.or_else(|| functions.keys().copied().find(is_spelt)).or(is_seen.then_some(name))
        else {
            continue;
        };
        let function = functions.entry(key).or_insert_with(|| FunctionTimes::new(name));
        function.cpu_ns = Some(real.cpu_ns);
        function.device_ns = function.device_ns.max(real.device_ns);
        // A function whose regions hold all its work, or that runs on other threads, is timed better.
        if function.total_ns < Some(real.total_ns) {
            (function.total_ns, function.nodes) = (Some(real.total_ns.min(run_ns)), real.terms);
            function.kernel_ns = function.kernel_ns.max(Some(real.kernel_ns.min(run_ns)));
            function.samples = (real.sampled.count() > 0).then_some(real.sampled.count());
        }
    }
}

/// Each node's file and function. A label or macro may spell them shorter than debug info does,
/// and then gets the one longer spelling that ends like its own.
fn function_keys<'a>(named: &'a Named) -> Vec<FileAndFunction<'a>> {
    let files =
        completions(named.sites().iter().filter_map(|site| Some(((), site.file.as_deref()?))), "/");
    let file = |site: &'_ Site| files.get(&((), site.file.as_deref()?)).copied();
    let names = completions(
        named.sites().iter().filter_map(|site| Some((file(site), site.function.as_deref()?))),
        "::",
    );
    let name = |site: &'_ Site| names.get(&(file(site), site.function.as_deref()?)).copied();
    named.sites().iter().map(|site| (file(site), name(site))).collect()
}

fn is_entry(named: &Named, index: usize) -> bool {
    let node = &named.profile.nodes[index];
    matches!(node.identity.kind, Kind::Region | Kind::Kernel | Kind::Subkernel)
        && !node.is_automatic()
}

fn inside(named: &Named) -> Vec<Inside> {
    let nodes = &named.profile.nodes;
    let mut inside = vec![Inside::default(); nodes.len()];
    for (index, node) in nodes.iter().enumerate().rev() {
        let host_ns = node.measured.host.map_or(0, |host| host.total_ns);
        let own = &mut inside[index];
        add(&mut own.device_ns, node.measured.device.map(|device| device.total_ns));
        add(&mut own.device_ns, node.measured.filtered_device_ns);
        if node.identity.kind == Kind::Kernel && Clock::of(node).0 == Clock::Host {
            own.kernel_ns = host_ns;
        }
        let own = *own;
        let Some(parent) = node.identity.parent.map(|parent| &mut inside[parent as usize]) else {
            continue;
        };
        let entries_ns = if is_entry(named, index) { host_ns } else { own.entries_ns };
        parent.entries_ns =
            parent.entries_ns.saturating_add(if node.identity.is_adopted { 0 } else { entries_ns });
        parent.kernel_ns = parent.kernel_ns.saturating_add(own.kernel_ns);
        add(&mut parent.device_ns, own.device_ns);
    }
    inside
}

impl<'a> FunctionTimes<'a> {
    fn new((file, name): FileAndFunction<'a>) -> Self {
        FunctionTimes { file, name, ..FunctionTimes::default() }
    }

    /// Its `total_ns`, for [`spreads`](super::spreads).
    pub fn figure(&self) -> Figure {
        Figure { nodes: self.nodes.clone(), clock: Clock::Host, total_ns: self.total_ns }
    }

    /// For a source that lists totals alone. A region is taken to hold the entries that follow it
    /// for as long as their times fit in its own, which gives the least that the function took.
    fn infer_nesting(&mut self) {
        let mut room: Vec<u64> = Vec::new();
        (self.total_ns, self.kernel_ns, self.nodes) = (None, None, Vec::new());
        for entry in &mut self.entries {
            let Some(ns) = entry.total_ns else { continue };
            while room.pop_if(|left| *left < ns).is_some() {}
            match room.last_mut() {
                Some(left) => *left -= ns,
                None => {
                    self.nodes.extend(&entry.nodes[0]);
                    add(&mut self.total_ns, Some(ns));
                }
            }
            if entry.kind == Kind::Kernel {
                add(&mut self.kernel_ns, Some(ns));
            } else {
                room.push(ns);
                entry.self_ns = None;
            }
        }
        // What has no site has no order to go by.
        if self.file.is_none() {
            self.total_ns = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use kernscope_profile::{Builder, Identity, Measured, Node, SampledPlace, SampledTime, Stats};
    use kernscope_site::{Frame, Rules};

    use super::*;

    #[test]
    fn one_sample_hides_no_timed_call_and_makes_no_row_alone() {
        let mut builder = Builder::default();
        let [exchange, brief] = ["exchange", "brief"]
            .map(|name| builder.stack([Frame::of_script(name, "/app/a.py", 7, false)]));
        let identity = Identity {
            kind: Kind::Api,
            name: "MPI_Wait".into(),
            stack: exchange,
            ..Identity::default()
        };
        let host = Some(Stats::of(500));
        builder.add(Node::new(identity, Measured { calls: Some(1), host, ..Measured::default() }));
        for stack in [exchange, brief] {
            let place = SampledPlace { stack, is_lead: true, ..SampledPlace::default() };
            let time = SampledTime { samples: 1, cpu_ns: 100, ..SampledTime::default() };
            builder.add_samples(place, time);
        }
        let mut profile = builder.finish();
        profile.wall_ns = Some(1000);
        let named = Named::new(&profile, &Rules::default());
        let listed = Vec::from_iter(functions(&named).iter().map(|it| (it.name, it.total_ns)));
        assert_eq!(listed, [(Some("exchange"), Some(600))]);
    }
}
