//! Chooses the calls of a script's functions that a timeline shows: the user's own, and the
//! libraries' functions that those call.

use kernscope_profile::{FunctionCalls, Span};
use rustc_hash::FxHashMap;

use super::stacks::TraceStacks;
use super::{HostThread, Slice, StackId, StackRole};

/// A page has room for about twice as many slices.
const MOST_CALLS: usize = 250_000;

/// `threads` are one rank's, and their slices are in order.
pub fn of_rank(
    threads: &[(HostThread, Vec<Slice>)],
    stacks: &TraceStacks,
    origin_ns: i64,
) -> Vec<FunctionCalls> {
    let chosen: Vec<_> = threads.iter().map(|(_, slices)| chosen(slices, stacks)).collect();
    let mut lengths: Vec<u64> = chosen.iter().flatten().map(|(slice, _)| slice.ns).collect();
    let too_short_ns =
        (lengths.len().checked_sub(MOST_CALLS + 1)).map(|at| *lengths.select_nth_unstable(at).1);
    let pack = |((thread, _), calls): (&(HostThread, _), Vec<(&Slice, StackId)>)| {
        let (mut functions, mut indices) = (Vec::new(), FxHashMap::default());
        let call = |(slice, function): (&Slice, StackId)| {
            let index = *indices.entry(function).or_insert_with(|| {
                functions.push(stacks.innermost(function).clone());
                functions.len() as u32 - 1
            });
            (Span { start_ns: slice.start_ns.abs_diff(origin_ns), ns: slice.ns }, index)
        };
        let calls = calls.into_iter().filter(|it| Some(it.0.ns) > too_short_ns).map(call).collect();
        let (process, thread, is_thinned) = (thread.process, thread.id, too_short_ns.is_some());
        FunctionCalls { rank: 0, process, thread, functions, calls, is_thinned }
    };
    threads.iter().zip(chosen).map(pack).filter(|it| !it.functions.is_empty()).collect()
}

/// A function that has been entered.
struct RunningFunction {
    end_ns: i64,
    is_users: bool,
    /// The index of the library's call that the user's code made, if it is that or inside it.
    in_library: Option<usize>,
}

fn chosen<'a>(slices: &'a [Slice], stacks: &TraceStacks) -> Vec<(&'a Slice, StackId)> {
    let (mut calls, mut running) =
        (Vec::<Option<(&Slice, _)>>::new(), Vec::<RunningFunction>::new());
    for slice in slices {
        let StackRole::Function(function) = slice.role else { continue };
        // Clocks round, so a call may seem to begin just before the one before it ends.
        let middle_ns = slice.start_ns.saturating_add_unsigned(slice.ns / 2);
        while running.pop_if(|it| it.end_ns <= middle_ns).is_some() {}
        let (is_users, caller) = (!stacks.innermost(function).wrapper, running.last());
        let around = caller.and_then(|it| it.in_library);
        if let Some(library) = around.filter(|_| is_users) {
            // One that only leads back to the user's code, as a module's `__call__` does, says nothing.
            calls[library].take_if(|(outer, _)| slice.ns > outer.ns / 2);
        }
        let is_shown = is_users || caller.is_some_and(|it| it.is_users);
        let in_library = if is_shown { (!is_users).then_some(calls.len()) } else { around };
        calls.extend(is_shown.then_some(Some((slice, function))));
        running.push(RunningFunction { end_ns: slice.end_ns(), is_users, in_library });
    }
    calls.into_iter().flatten().collect()
}
