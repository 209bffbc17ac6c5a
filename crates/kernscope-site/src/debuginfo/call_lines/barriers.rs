//! Finds the OpenMP loops that end in a call of gcc's barrier.
//!
//! The call has no line of its own, and inherits that of whatever lies before it in the file, which
//! need not lead to it. Several loops may also share one call. So the code is followed back to the
//! branches that decide when a loop is over.

use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;

use super::CallSite;
use crate::debuginfo::source::SourceText;
use crate::frame::{Doubt, Frame};

/// Puts `frame` on its loop's directive, or gives it those of several, and says whether it did.
pub(super) fn mend(site: &CallSite, source: &SourceText, frame: &mut Frame) -> bool {
    let is_barrier = site.callee_of(site.at).is_some_and(|it| it.starts_with("GOMP_barrier"));
    if !is_barrier || site.level > 0 || source.has_word(site.line(), "barrier") {
        return false;
    }
    let directives = loops_before(site, source);
    match directives.first() {
        None => return false,
        Some(&only) if directives.len() == 1 => frame.line = Some(only),
        Some(_) => frame.cast_doubt(Doubt::MergedCalls, directives),
    }
    true
}

/// The directive of the last loop on each way from the runtime's previous call to this one.
fn loops_before(site: &CallSite, source: &SourceText) -> BTreeSet<u32> {
    let (mut pending, mut seen, mut found) = (vec![site.at], HashSet::new(), BTreeSet::new());
    while let Some(at) = pending.pop() {
        for &earlier in site.flow.instructions[at].before.iter().filter(|&&it| seen.insert(it)) {
            match loop_of_branch(site, source, earlier) {
                Some(lines) if lines.clone().any(|line| source.has_word(line, "nowait")) => {}
                Some(lines) => _ = found.insert(*lines.start()),
                None if calls_runtime(site, earlier) => {}
                None => pending.push(earlier),
            }
        }
    }
    found
}

/// Other instructions are moved out of their loops. A branch stays, but may have inherited its line
/// too, so the code from where that line begins must run straight on to it.
fn loop_of_branch<'a>(
    site: &CallSite,
    source: &'a SourceText,
    at: usize,
) -> Option<&'a RangeInclusive<u32>> {
    let instructions = &site.flow.instructions;
    let line = site.line_of(at).filter(|_| instructions[at].after.len() > 1)?;
    let lines = source.shared_loop_at(line)?;
    let first = (1..=at).rev().find(|&it| site.line_of(it - 1) != Some(line)).unwrap_or(0);
    let runs_on =
        |it: usize| instructions[it].after.contains(&(it + 1)) && !calls_runtime(site, it);
    (first..at).all(runs_on).then_some(lines)
}

fn calls_runtime(site: &CallSite, at: usize) -> bool {
    site.callee_of(at).is_some_and(|it| it.starts_with("GOMP_"))
}
