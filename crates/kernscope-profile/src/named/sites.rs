//! Gives each node its site.

use std::collections::HashSet;

use kernscope_site::{FrameOrigins, Rules, Site};
use rustc_hash::FxHashMap;

use crate::model::{Identity, Kind, Node, Profile};
use crate::runtime::Runtime;

pub(super) fn sites(profile: &Profile, origins: &FrameOrigins, rules: &Rules) -> Vec<Site> {
    let mut by_stack = FxHashMap::default();
    let site = |node: &Node| {
        let name = if node.is_automatic() { "" } else { &node.identity.name };
        let stack = node.identity.stack.map_or(&[][..], |at| &profile.stacks[at as usize]);
        let find = || origins.launch_site(&profile.frames, stack, name, rules);
        match Site::from_label(name) {
            Some(_) => find(),
            None => {
                let key = (node.identity.stack, Rules::is_nameless(name));
                by_stack.entry(key).or_insert_with(find).clone()
            }
        }
    };
    let mut sites: Vec<Site> = profile.nodes.iter().map(site).collect();
    see_through_guards(profile, rules, &mut sites);
    keep_constructs_apart(profile, &mut sites);
    for (index, node) in profile.nodes.iter().enumerate().rev() {
        if let Some(parent) =
            node.identity.parent.filter(|&parent| profile.nodes[parent as usize].is_automatic())
        {
            sites[parent as usize] = sites[index].clone();
        }
    }
    sites
}

/// Kernels with no names that share a site are still different kernels if their pragmas differ, as
/// with two loops in one wrapper. Each then says where its pragma is.
fn keep_constructs_apart(profile: &Profile, sites: &mut [Site]) {
    let mut by_site: FxHashMap<(&Site, &str), Vec<(usize, Site)>> = FxHashMap::default();
    for (index, node) in profile.nodes.iter().enumerate() {
        let Identity { kind, name, .. } = &node.identity;
        if *kind == Kind::Kernel
            && Runtime::of(&node.identity).has_outlined_kernels
            && sites[index].body.is_none()
            && let Some(&pragma) = profile.stack_of(node).first().filter(|it| !it.is_in_runtime())
        {
            by_site.entry((&sites[index], name)).or_default().push((index, Site::from(pragma)));
        }
    }
    let are_several = |pragmas: &Vec<(usize, Site)>| pragmas.iter().any(|it| it.1 != pragmas[0].1);
    for (index, pragma) in by_site.into_values().filter(are_several).flatten().collect::<Vec<_>>() {
        sites[index].body = Some(Box::new(pragma));
    }
}

/// A constructor that opens regions of several names is a scope guard, and they are its callers'.
fn see_through_guards(profile: &Profile, rules: &Rules, sites: &mut [Site]) {
    let is_constructor = |site: &Site| {
        let mut scopes = site.function.as_deref().unwrap_or_default().rsplit("::");
        scopes.next() == scopes.next()
    };
    let regions =
        || profile.nodes.iter().enumerate().filter(|(_, node)| node.identity.kind == Kind::Region);
    let mut names: FxHashMap<Site, HashSet<&str>> = FxHashMap::default();
    let mut guards = FxHashMap::default();
    for (_, node) in regions() {
        let find = || Some(rules.site("", &profile.stack_of(node))).filter(is_constructor);
        if let Some(guard) = guards.entry(node.identity.stack).or_insert_with(find) {
            names.entry(guard.clone()).or_default().insert(&node.identity.name);
        }
    }
    for (index, node) in regions() {
        if names.get(&sites[index]).is_some_and(|names| names.len() > 1) {
            let mut stack = profile.stack_of(node);
            stack.retain(|frame| frame.function != sites[index].function);
            sites[index] = rules.site("", &stack);
        }
    }
}
