//! Takes nodes out of the tree, and leaves every time where it was spent.
//!
//! An excluded node's children move up, and its own time on each clock stays with its parent.
//! Where it has no parent on its thread, a node called [`FILTERED`] stands in for one.

use std::collections::HashMap;

use kernscope_profile::named::Named;
use kernscope_profile::reshape::{move_samples, push, replace_nodes};
use kernscope_profile::stats::either;
use kernscope_profile::{Filter, Identity, Kind, Measured, Node, Profile, Share, Stats};
use kernscope_site::{Rules, base_name};
use regex::Regex;

const FILTERED: &str = "(filtered out)";

/// A pattern that cannot be used.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages explain them")]
pub enum FilterError {
    #[error("`{pattern}` is not a valid pattern: {cause}")]
    Filter { pattern: String, cause: String },
    #[error(transparent)]
    Naming(#[from] kernscope_site::PatternError),
}

enum RowPattern {
    Glob(glob::Pattern),
    Regex(Regex),
}

impl RowPattern {
    fn compile(globs: &[String], expressions: &[String]) -> Result<Vec<RowPattern>, FilterError> {
        let error = |pattern: &String, cause: String| FilterError::Filter {
            pattern: pattern.clone(),
            cause,
        };
        let globs = globs.iter().map(|text| {
            glob::Pattern::new(text).map(RowPattern::Glob).map_err(|it| error(text, it.msg.into()))
        });
        let expressions = expressions.iter().map(|text| {
            Regex::new(text).map(RowPattern::Regex).map_err(|it| error(text, it.to_string()))
        });
        globs.chain(expressions).collect()
    }

    fn text(&self) -> &str {
        match self {
            RowPattern::Glob(glob) => glob.as_str(),
            RowPattern::Regex(regex) => regex.as_str(),
        }
    }

    /// Only a pattern with a slash is for paths, or `*solve*` would match all inside `solve`.
    fn matches(&self, named: &Named, index: usize) -> bool {
        let nodes = &named.profile.nodes;
        let is_match = |text: &str| match self {
            RowPattern::Glob(glob) => glob.as_str() == text || glob.matches(text),
            RowPattern::Regex(regex) => regex.is_match(text),
        };
        let file = named.site(index).file.as_deref();
        if [
            Some(nodes[index].identity.name.as_str()),
            Some(named.short_name(index)),
            file.map(base_name),
        ]
        .into_iter()
        .flatten()
        .any(is_match)
        {
            return true;
        }
        let path = || {
            let chain = std::iter::successors(Some(index), |&at| {
                nodes[at].identity.parent.map(|parent| parent as usize)
            });
            // A path may leave out the subkernels that the program did not name.
            let chain = chain.filter(|&at| at == index || !nodes[at].is_automatic());
            let mut names: Vec<&str> = chain.map(|at| named.short_name(at)).collect();
            names.reverse();
            names.join("/")
        };
        self.text().contains('/') && (file.is_some_and(is_match) || is_match(&path()))
    }
}

/// Checks the patterns.
pub fn check_filter(filter: &Filter) -> Result<(), FilterError> {
    RowPattern::compile(&filter.exclude, &filter.exclude_regex)
        .and(RowPattern::compile(&filter.include, &filter.include_regex))
        .map(drop)
}

/// Filters `profile`, with a warning for each part that matches nothing.
pub fn apply_filter(
    filter: &Filter,
    profile: &mut Profile,
    rules: &Rules,
) -> Result<(), FilterError> {
    if let Some(name) = &filter.within {
        narrow(profile, name);
    }
    if !filter.hides_nodes() {
        return Ok(());
    }
    let named = Named::new(profile, rules);
    let (nodes, mut idle) = (&profile.nodes, Vec::new());
    let mut matching = |patterns: &[RowPattern]| {
        let mut any = vec![false; nodes.len()];
        for pattern in patterns {
            let found: Vec<usize> =
                (0..nodes.len()).filter(|&index| pattern.matches(&named, index)).collect();
            idle.extend(found.is_empty().then(|| pattern.text().to_owned()));
            found.into_iter().for_each(|index| any[index] = true);
        }
        any
    };
    let mut is_excluded = matching(&RowPattern::compile(&filter.exclude, &filter.exclude_regex)?);
    let includes = RowPattern::compile(&filter.include, &filter.include_regex)?;
    let is_included = with_relatives(nodes, matching(&includes));
    for (index, node) in nodes.iter().enumerate() {
        is_excluded[index] |= filter.exclude_kinds.contains(&node.identity.kind)
            || !includes.is_empty() && !is_included[index];
        let parent = node.identity.parent.filter(|_| node.identity.kind.is_team_part());
        is_excluded[index] |= parent.is_some_and(|region| is_excluded[region as usize]);
    }
    let is_absent = |kind: &&Kind| !nodes.iter().any(|node| node.identity.kind == **kind);
    idle.extend(filter.exclude_kinds.iter().filter(is_absent).map(|kind| kind.name().to_owned()));
    let self_ns = named.self_times();
    profile
        .warnings
        .extend(idle.iter().map(|text| format!("The filter `{text}` matches nothing.")));
    fold(profile, &is_excluded, &self_ns);
    Ok(())
}

/// The chosen nodes, with their ancestors and descendants.
fn with_relatives(nodes: &[Node], chosen: Vec<bool>) -> Vec<bool> {
    let (mut below, mut above) = (chosen.clone(), chosen);
    let links = || {
        nodes
            .iter()
            .enumerate()
            .filter_map(|(child, node)| Some((child, node.identity.parent? as usize)))
    };
    links().for_each(|(child, parent)| below[child] |= below[parent]);
    links().rev().for_each(|(child, parent)| above[parent] |= above[child]);
    below.into_iter().zip(above).map(|(below, above)| below || above).collect()
}

/// The nodes called [`FILTERED`], by their parent.
#[derive(Default)]
struct StandIns(HashMap<Option<u32>, u32>);

impl StandIns {
    fn below(&mut self, parent: Option<u32>, is_adopted: bool, nodes: &mut Vec<Node>) -> u32 {
        *self.0.entry(parent).or_insert_with(|| {
            let identity =
                Identity { parent, name: FILTERED.into(), is_adopted, ..Identity::default() };
            let host = Some(Stats { count: None, ..Stats::EMPTY });
            push(nodes, Node::new(identity, Measured { host, ..Measured::default() }))
        })
    }
}

fn fold(profile: &mut Profile, is_excluded: &[bool], self_ns: &[Option<u64>]) {
    let old = std::mem::take(&mut profile.nodes);
    move_samples(profile, |node| {
        let mut outwards = std::iter::successors(node, |&at| old[at as usize].identity.parent);
        Some(outwards.find(|&at| !is_excluded[at as usize]))
    });
    let (mut nodes, mut moved) = (Vec::new(), Vec::new());
    // For each old node: the parent of its children, and whether they are off that one's thread.
    let mut holders: Vec<(Option<u32>, bool)> = Vec::new();
    let mut stand_ins = StandIns::default();
    for (index, mut node) in old.into_iter().enumerate() {
        let (parent, is_off_thread) =
            node.identity.parent.map_or((None, false), |parent| holders[parent as usize]);
        let is_adopted = is_off_thread || node.identity.is_adopted;
        // As a root, another thread's time would be added to the lead thread's.
        let parent =
            parent.or_else(|| is_adopted.then(|| stand_ins.below(None, false, &mut nodes)));
        if !is_excluded[index] {
            (node.identity.parent, node.identity.is_adopted) = (parent, is_adopted);
            moved.push(Some(push(&mut nodes, node)));
            holders.push((moved[index], false));
            continue;
        }
        moved.push(None);
        holders.push((parent, is_adopted));
        let device_ns = either(
            node.measured.device.map(|device| device.total_ns),
            node.measured.filtered_device_ns,
            u64::saturating_add,
        );
        // A section's time is counted in the other roots, and a team's parts' in their region.
        let is_counted = node.identity.kind == Kind::Section || node.identity.kind.is_team_part();
        let is_orphan = (parent.is_none() || is_adopted) && !is_counted;
        let host_ns = self_ns[index].filter(|&ns| is_orphan && ns > 0);
        let heir = match parent {
            Some(parent) if host_ns.is_none() => parent,
            None if host_ns.or(device_ns).is_none() => continue,
            _ => stand_ins.below(parent, is_adopted, &mut nodes),
        };
        let heir: &mut Node = &mut nodes[heir as usize];
        heir.measured.filtered_device_ns =
            either(heir.measured.filtered_device_ns, device_ns, u64::saturating_add);
        if let Some((host, ns)) = heir.measured.host.as_mut().zip(host_ns) {
            host.total_ns = host.total_ns.saturating_add(ns);
            let others_ns = node.measured.other_threads_ns.map(|others_ns| others_ns.min(ns));
            heir.measured.other_threads_ns =
                either(heir.measured.other_threads_ns, others_ns, u64::saturating_add);
        }
    }
    replace_nodes(profile, nodes, &moved, &[]);
}

/// Keeps only the regions called `name` and what is inside them.
fn narrow(profile: &mut Profile, name: &str) {
    let old = std::mem::take(&mut profile.nodes);
    let (mut nodes, mut moved) = (Vec::new(), Vec::<Option<u32>>::new());
    for mut node in old {
        node.identity.parent = node.identity.parent.and_then(|parent| moved[parent as usize]);
        node.identity.is_adopted &= node.identity.parent.is_some();
        let is_kept = node.identity.parent.is_some()
            || node.identity.kind == Kind::Region && node.identity.name == name;
        moved.push(is_kept.then(|| push(&mut nodes, node)));
    }
    let roots = nodes.iter().filter(|node| node.identity.parent.is_none());
    profile.wall_ns =
        roots.filter_map(|root| Some(root.measured.host?.total_ns)).reduce(u64::saturating_add);
    (profile.command, profile.ending, profile.paused_ns) = (vec![name.to_owned()], None, None);
    profile.devices.retain(|device| device.is_selected);
    profile.function_calls.clear();
    move_samples(profile, |node| node.map(Some));
    if nodes.is_empty() {
        profile.warnings.push(format!("There is no region called `{name}`."));
    }
    replace_nodes(profile, nodes, &moved, &[]);
    let is_timed = profile.ranks.iter().any(|rank| !rank.shares.is_empty());
    let count = profile.rank_count() as u64;
    let mean_ns = profile.wall_ns.map(|ns| ns / count);
    for rank in &mut profile.ranks {
        let is_root = |it: &Share| profile.nodes[it.node as usize].identity.parent.is_none();
        let roots = rank.shares.iter().filter(is_root).filter_map(|share| share.host_ns);
        rank.wall_ns = if is_timed { Some(roots.fold(0, u64::saturating_add)) } else { mean_ns };
    }
    profile.wall_ns =
        profile.ranks.iter().map(|rank| rank.wall_ns).max().unwrap_or(profile.wall_ns);
}
