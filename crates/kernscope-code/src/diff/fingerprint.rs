//! The hash of a function with all that it uses, made of the digests of those items.
//!
//! A small graph is spelled out, links and all. Doing that for each kernel of a large one would take
//! quadratic time, so there each item is hashed once, from the hashes of what it uses. That alone
//! cannot tell one shared item from two equal ones, which the sum of the hashes of a function's own
//! items can. Only which of two equal pieces of data is used where still needs the spelling.

use std::sync::OnceLock;

use petgraph::algo::kosaraju_scc;
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_128;

use crate::Function;
use crate::closure::{Picker, Totals, graph};
use crate::module::CodeModule;

/// What the fingerprints of one module's functions have in common.
#[derive(Debug, Default)]
struct FingerprintContext {
    deep: OnceLock<Deep>,
    sums: Totals<()>,
    twins: Picker,
}

/// For each item.
#[derive(Debug)]
struct Deep {
    /// Of it and all that it uses.
    hashes: Vec<u128>,
    /// If the hashes could take it for another item: a key that the two share.
    twin_keys: Vec<Option<u128>>,
}

/// The function with everything that it reaches.
pub fn fingerprint(function: Function) -> u128 {
    let (module, start) = (function.module(), function.index);
    if let Some(reached) = module.reach_if_few(start, |_| false) {
        return spelled_out(module, &reached);
    }
    let shared = module.shared::<FingerprintContext>();
    let Deep { hashes, twin_keys } = shared.deep.get_or_init(|| Deep::of(module));
    let twins = shared.twins.among(module, start, |index| twin_keys[index as usize].is_some());
    let mut keys = FxHashSet::default();
    let sharing = match twins.into_iter().all(|index| keys.insert(twin_keys[index as usize])) {
        true => shared.sums.sum(module, start, |index| hashes[index as usize]),
        false => spelled_out(module, &module.own_items(start)),
    };
    combine([hashes[start as usize], sharing])
}

pub fn combine(digests: impl IntoIterator<Item = u128>) -> u128 {
    xxh3_128(&digests.into_iter().flat_map(u128::to_le_bytes).collect::<Vec<u8>>())
}

/// `items` with their links. Others that they use are known by their order of first use.
fn spelled_out(module: &CodeModule, items: &[u32]) -> u128 {
    let mut places: FxHashMap<u32, u32> = items.iter().copied().zip(0..).collect();
    let mut spelled = Vec::new();
    for item in items.iter().map(|&index| module.item(index)) {
        spelled.extend(item.digest.to_le_bytes());
        for &used in &item.uses {
            let next = places.len() as u32;
            spelled.extend(places.entry(used).or_insert(next).to_le_bytes());
        }
        spelled.extend(u32::MAX.to_le_bytes());
    }
    xxh3_128(&spelled)
}

impl Deep {
    /// Items that use each other in a ring know each other by their digests, and share a hash of the
    /// whole ring.
    fn of(module: &CodeModule) -> Deep {
        let mut hashes: Vec<u128> = module.items.iter().map(|item| item.digest).collect();
        let mut twin_keys = vec![None; hashes.len()];
        // Callees come before their callers.
        for ring in kosaraju_scc(&graph(module, |_| true)) {
            let with_used = |at: usize| {
                let used = module.items[at].uses.iter().map(|&used| hashes[used as usize]);
                (at, combine([hashes[at]].into_iter().chain(used)))
            };
            let members: Vec<_> = ring.iter().map(|node| with_used(node.index())).collect();
            let whole = members.iter().fold(0, |sum: u128, member| sum.wrapping_add(member.1));
            for (at, member) in members {
                hashes[at] = combine([member, whole]);
                twin_keys[at] = match ring.len() {
                    1 => module.items[at].kind.is_data().then_some(hashes[at]),
                    _ => Some(combine([module.items[at].digest, whole])),
                };
            }
        }
        let mut counts = FxHashMap::<u128, u32>::default();
        twin_keys.iter().flatten().for_each(|&key| *counts.entry(key).or_default() += 1);
        twin_keys.iter_mut().for_each(|key| _ = key.take_if(|key| counts[key] == 1));
        Deep { hashes, twin_keys }
    }
}
