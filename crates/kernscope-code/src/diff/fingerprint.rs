//! The hash of a function with all that it uses, made of the digests of those items.

use std::cell::Cell;

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_128;

use crate::Function;
use crate::module::Module;

/// Following every use from every function would take quadratic time in a large program. Past
/// this many, the functions that have verdicts of their own are hashed once each.
const MOST_USES_FOLLOWED: usize = 500;

/// The function with everything that it reaches.
pub fn fingerprint(function: Function) -> u128 {
    let module = function.module();
    let visited = Cell::new(0);
    let reached = module
        .reach(&[function.index], |_| visited.replace(visited.get() + 1) > MOST_USES_FOLLOWED);
    if visited.get() <= MOST_USES_FOLLOWED {
        return of_items(module, &reached).0;
    }
    let (own, callees) = of_items(module, &module.own_items(function.index));
    let deep = module.deep_digests.get_or_init(|| of_roots(module));
    combine([own].into_iter().chain(callees.iter().map(|callee| deep[callee])))
}

fn combine(digests: impl IntoIterator<Item = u128>) -> u128 {
    xxh3_128(&digests.into_iter().flat_map(u128::to_le_bytes).collect::<Vec<u8>>())
}

/// `items` with the links between them, and the other items that they use, in order of first use.
fn of_items(module: &Module, items: &[u32]) -> (u128, Vec<u32>) {
    let mut places: FxHashMap<u32, u32> = items.iter().copied().zip(0..).collect();
    let (mut spelled, mut outside) = (Vec::new(), Vec::new());
    for item in items.iter().map(|&index| module.item(index)) {
        spelled.extend(item.digest.to_le_bytes());
        for &used in &item.uses {
            let place = places.entry(used).or_insert_with(|| {
                outside.push(used);
                (items.len() + outside.len()) as u32
            });
            spelled.extend(place.to_le_bytes());
        }
        spelled.extend(u32::MAX.to_le_bytes());
    }
    (xxh3_128(&spelled), outside)
}

/// For each root, a hash of it and of all that it calls. Roots that call each other in a ring
/// share a hash of the whole ring.
fn of_roots(module: &Module) -> FxHashMap<u32, u128> {
    let own: FxHashMap<u32, _> = module
        .roots
        .iter()
        .map(|&root| (root, of_items(module, &module.own_items(root))))
        .collect();
    let mut calls = DiGraphMap::<u32, ()>::new();
    for (&root, (_, callees)) in &own {
        calls.add_node(root);
        calls.extend(callees.iter().map(|&callee| (root, callee)));
    }
    let mut deep: FxHashMap<u32, u128> = FxHashMap::default();
    // Callees come before their callers.
    for ring in kosaraju_scc(&calls) {
        let with_callees = |root: &u32| {
            let callees =
                own[root].1.iter().map(|callee| deep.get(callee).copied().unwrap_or(own[callee].0));
            combine([own[root].0].into_iter().chain(callees))
        };
        let members: Vec<u128> = ring.iter().map(with_callees).collect();
        let whole = members.iter().fold(0, |sum: u128, &member| sum.wrapping_add(member));
        deep.extend(
            ring.into_iter().zip(members).map(|(root, member)| (root, combine([member, whole]))),
        );
    }
    deep
}
