//! Notices that a compiler has made one call of the like calls on several lines.
//!
//! gcc keeps the line of one of them. The sign is another line that calls the same function in the
//! source and has no call in the code, while the ways to both lines meet before this call.

use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;

use super::joined::other_statements_ending_in_it;
use super::{CallSite, MOST_STEPS, written_name};
use crate::debuginfo::source::{LAUNCH, SourceText, WrittenCall};
use crate::frame::{Doubt, Frame};

/// The ways into the code that leads straight to a call.
#[derive(Default)]
struct Approaches {
    /// The lines that they come from; 0 for the start of the function.
    lines: BTreeSet<u32>,
    /// Whether two ways meet there at all.
    have_met: bool,
    /// Whether one comes from a `switch`.
    from_switch: bool,
    /// The line just before the call's own, if there is only one way into that.
    only_line_before: Option<u32>,
}

pub(super) fn check(
    site: &CallSite,
    source: Option<&SourceText>,
    callee: Option<&str>,
    frame: &mut Frame,
) {
    let mut others =
        source.map(|it| lines_without_their_call(site, it, callee)).unwrap_or_default();
    let joining = other_statements_ending_in_it(site, source, callee);
    if !others.is_empty() || !joining.is_empty() {
        let line_in_file = |&at: &usize| {
            let in_file = site.chains[at].iter().rfind(|(file, _)| **file == *site.file());
            site.line_of(at).or(in_file.map(|&(_, line)| line))
        };
        others.extend(joining.iter().filter_map(line_in_file).filter(|&line| line > 0));
        frame.cast_doubt(Doubt::MergedCalls, others.into_iter().chain(frame.line));
    }
}

fn lines_without_their_call(
    site: &CallSite,
    source: &SourceText,
    callee: Option<&str>,
) -> Vec<u32> {
    let calls = source.calls();
    let own = written_call(source.calls_on(site.line()), callee);
    // clang gives a merged call line 0, so only the callee's name is left to go by.
    let name = match own {
        Some(own) => Some(own.name.as_str()),
        None if site.line() == 0 => {
            callee.and_then(|it| written_name(it, calls.iter().map(|call| call.name.as_str())))
        }
        None => None,
    };
    let mut rivals: Vec<&WrittenCall> = (calls.iter())
        .filter(|call| Some(call.name.as_str()) == name && !call.lines.contains(&site.line()))
        .collect();
    if rivals.is_empty() {
        return Vec::new();
    }
    let with_code: BTreeSet<u32> =
        (0..site.flow.instructions.len()).filter_map(|at| site.line_of(at)).collect();
    let extent = extent(site, source, &with_code);
    let made: BTreeSet<(u32, usize)> =
        site.flow.calls().filter_map(|(at, _)| Some((site.line_of(at)?, at))).collect();
    let has_its_call = |call: &WrittenCall| {
        let is_beside_it = |name: String| match call.name == LAUNCH {
            true => name.ends_with("CallConfiguration") || name.ends_with("GetKernel"),
            false => {
                let written = source.calls_on(*call.lines.end()).iter().map(|it| it.name.as_str());
                written_name(&name, written).is_some_and(|it| Some(it) != callee && it != call.name)
            }
        };
        let mut on_its_lines =
            made.range((*call.lines.start(), 0)..=(*call.lines.end(), usize::MAX));
        on_its_lines.any(|&(_, at)| !site.callee_of(at).is_some_and(is_beside_it))
    };
    rivals.retain(|call| extent.contains(call.lines.end()) && !has_its_call(call));
    if let Some(own) = own.filter(|_| !rivals.is_empty()) {
        let mut approaches = approaches(site);
        let is_switch = |&line: &u32| source.line(line).is_some_and(|it| it.contains("switch"));
        approaches.from_switch |= approaches.have_met && approaches.lines.iter().any(is_switch);
        // On Arm, one test of bits often serves several cases, so there is only one way from them.
        approaches.from_switch |=
            site.binary.is_aarch64() && approaches.only_line_before.as_ref().is_some_and(is_switch);
        rivals.retain(|call| {
            let line = *call.lines.end();
            let has_code = with_code.range(call.lines.clone()).next().is_some();
            // Code in another function is a lambda's, or that of an OpenMP construct.
            let is_erased = !has_code && !has_code_anywhere(site, line);
            let is_compiled = has_code || own.conditions.starts_with(&call.conditions);
            let is_twin = call.text == own.text && is_compiled && (has_code || is_erased);
            let (first, last) = (line.min(site.line()), line.max(site.line()));
            let from_before = approaches.lines.range(..=first).next().is_some();
            let from_between = approaches.lines.range(first + 1..=last).next().is_some();
            let from_rival =
                || source.lines_leading_to(line).iter().any(|it| approaches.lines.contains(it));
            (has_code || is_twin) && from_before && from_between && from_rival()
                || is_twin
                    && (approaches.from_switch
                        || approaches.have_met && approaches.lines.contains(&line))
        });
    }
    rivals.iter().map(|call| *call.lines.end()).collect()
}

/// Which of the calls on a line is the one to `callee`. Behind a macro, it is the statement.
fn written_call<'a>(on_line: &'a [WrittenCall], callee: Option<&str>) -> Option<&'a WrittenCall> {
    let name =
        callee.and_then(|it| written_name(it, on_line.iter().map(|call| call.name.as_str())));
    let named = |name: &str| on_line.iter().find(|call| call.name == name);
    named(LAUNCH).or(name.and_then(named)).or(on_line.iter().find(|call| call.is_statement))
}

/// The lines of the function. Its last statements may have left no code.
fn extent(site: &CallSite, source: &SourceText, with_code: &BTreeSet<u32>) -> RangeInclusive<u32> {
    let (first, last) = (with_code.first().unwrap_or(&1), with_code.last().unwrap_or(&0));
    let is_inside = |&(text, line): &(&str, u32)| {
        text.chars().next().is_none_or(char::is_whitespace) && !has_code_anywhere(site, line)
    };
    let after =
        (last + 1..).map_while(|line| Some((source.line(line)?, line))).take_while(is_inside);
    *first..=after.last().map_or(*last, |(_, line)| line)
}

fn has_code_anywhere(site: &CallSite, line: u32) -> bool {
    let address = site.flow.instructions[site.at].address;
    let table = site.binary.debug.as_ref().and_then(|debug| debug.lines_at(address));
    table.is_some_and(|table| table.has_code(site.file(), line))
}

/// Goes back through the call's line, and on through others for as long as there is only one way.
fn approaches(site: &CallSite) -> Approaches {
    let instructions = &site.flow.instructions;
    let mut found = Approaches::default();
    let (mut pending, mut seen) = (vec![site.at], HashSet::from([site.at]));
    let mut borders: Vec<usize> = Vec::new();
    while seen.len() < MOST_STEPS {
        let Some(at) = pending.pop() else {
            match borders[..] {
                [only] if found.lines.is_empty() && !found.have_met => {
                    found.only_line_before = found.only_line_before.or(site.line_of(only));
                    pending.push(only);
                }
                _ => break,
            }
            borders.clear();
            continue;
        };
        let before = &instructions[at].before;
        found.have_met |= before.len() > 1;
        found.from_switch |= before.is_empty() && at > 0 && site.flow.has_computed_jump;
        found.lines.extend((at == 0).then_some(0));
        for &earlier in before.iter().filter(|&&earlier| seen.insert(earlier)) {
            match site.line_of(earlier) {
                Some(line) if line != site.line() => borders.push(earlier),
                _ => pending.push(earlier),
            }
        }
    }
    found.lines.extend(borders.iter().filter_map(|&at| site.line_of(at)));
    found
}
