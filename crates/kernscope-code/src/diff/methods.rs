//! Julia's methods, which are modules of their own: a caller's verdict takes in its callees'.

use rustc_hash::FxHashMap;

use super::{CodeVerdict, Pair};
use crate::callees::of_function;

/// Marks as changed each method that can reach a changed one, and likewise for unknown.
pub fn pass_verdicts_up(pairs: &mut [Pair<'_>]) {
    let methods: Vec<_> = pairs.iter().map(|pair| of_function(pair.latest)).collect();
    let mut callers: FxHashMap<u32, Vec<usize>> = FxHashMap::default();
    for (at, method) in methods.iter().enumerate() {
        for &callee in method.iter().flat_map(|it| &it.callees) {
            callers.entry(callee).or_default().push(at);
        }
    }
    let mut pending: Vec<usize> = (0..pairs.len()).collect();
    while let Some(at) = pending.pop() {
        let callee = pairs[at];
        let verdict =
            if callee.verdict.is_difference() { CodeVerdict::Changed } else { callee.verdict };
        let Some(method) = methods[at].as_ref().filter(|_| !verdict.is_same()) else { continue };
        for &caller in callers.get(&method.number).into_iter().flatten() {
            if !pairs[caller].verdict.is_difference() && pairs[caller].verdict != verdict {
                pairs[caller].verdict = verdict;
                pairs[caller].cause = Some(callee.cause.unwrap_or(callee.latest));
                pending.push(caller);
            }
        }
    }
}
