//! The kernel timer's text, as `kp_reader` and the timer itself have printed it over the years.
//!
//! An entry is a name, a type and five figures: seconds, calls, mean and two percentages. Since
//! 2018 the name is on a line of its own after `- `. Before, all was on one line, at first untyped.

use kernscope_profile::{Builder, Kind, Lack, Profile, Stats, merge};

use crate::reading::text::number::{Decimal, WrittenUnit};
use crate::reading::text::{TextLine, after, first_word};
use crate::reading::{Cause, names};

const TYPES: [&str; 5] = ["ParFor", "ParRed", "ParScan", "Region", "Single"];
const WALL: &str = "Total Execution Time (incl. Kokkos";

/// The most lines that one name is taken to span.
const MAX_NAME_LINES: usize = 8;

pub fn is_in(lines: &[TextLine]) -> bool {
    lines.iter().any(|line| {
        line.text.contains(WALL) || typed(line.text).is_some_and(|it| figures(it.2).is_some())
    })
}

pub fn read(lines: &[TextLine]) -> Result<Profile, Cause> {
    let reports =
        lines.split_inclusive(|line| after(line.text, "Total Calls to Kokkos Kernels").is_some());
    let profiles = reports.filter(|lines| is_in(lines)).map(read_report);
    Ok(merge::sum_reports(profiles.collect::<Result<_, _>>()?))
}

fn read_report(lines: &[TextLine]) -> Result<Profile, Cause> {
    let mut builder = Builder::default();
    let is_typed = lines.iter().any(|line| typed(line.text).is_some());
    let mut has_run_on_names = false;
    for (at, line) in lines.iter().enumerate() {
        let entry = if is_typed { typed(line.text) } else { untyped(line.text) };
        let Some((before, sort, rest)) = entry else { continue };
        let name = match before.trim() {
            "" => name_above(&lines[..at]),
            name => Some(name.strip_prefix("- ").unwrap_or(name).trim_start().to_owned()),
        };
        let is_last = || lines[at + 1..].iter().all(|line| line.text.trim().is_empty());
        match (name, figures(rest)) {
            (Some(name), Some(stats)) => {
                has_run_on_names |= name.contains('\n');
                super::add(&mut builder, super::identity(sort, &name), stats);
            }
            // Other output may mention a type, and a paste may begin or end within an entry.
            (_, None) if !before.trim().is_empty() || is_last() => {}
            (None, _) if builder.profile.nodes.is_empty() => {}
            (None, _) => {
                return Err(Cause::at_line(
                    line.number,
                    "no line `- NAME` comes before these figures",
                ));
            }
            (_, None) => {
                return Err(Cause::at_line(
                    line.number,
                    "expected seconds, calls, mean and two percentages",
                ));
            }
        }
    }
    if has_run_on_names {
        builder.warn("A name spans several lines; if other output got in between, it is now part of that name.");
    }
    let stated =
        |marker| lines.iter().find_map(|line| seconds(after(after(line.text, marker)?, ":")?));
    let kernels = builder.profile.nodes.iter().filter(|node| node.identity.kind == Kind::Kernel);
    let times: Vec<u64> = kernels.filter_map(|node| Some(node.measured.host?.total_ns)).collect();
    // Each figure is rounded to five decimals at the least.
    let most_ns =
        times.iter().fold(5000, |sum: u64, ns| sum.saturating_add(*ns).saturating_add(5000));
    match stated("Total Time in Kokkos kernels") {
        Some(total_ns) if total_ns > most_ns => {
            builder.profile.gaps.missing_ns = Some(total_ns - times.iter().sum::<u64>());
        }
        Some(_) => {}
        None => builder.profile.leave_out(
            Lack::Rows,
            "The report ends before its summary, so it may be truncated and lack kernels.",
        ),
    }
    Ok(super::finish_timer(builder, stated(WALL)))
}

/// What stands before a type such as `(ParFor)`, the type, and what stands after.
fn typed(line: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = line.rsplit_once('(')?;
    let (sort, after) = rest.split_once(')')?;
    let is_type = TYPES.iter().any(|known| known.eq_ignore_ascii_case(sort.trim()));
    is_type.then(|| {
        (
            before.trim_end_matches([' ', '"', ',', ';']),
            sort.trim(),
            after.trim_start_matches([' ', '"']),
        )
    })
}

/// A line of the oldest form, which has only kernels.
fn untyped(line: &str) -> Option<(&str, &str, &str)> {
    let mut name = line;
    for _ in 0..5 {
        name = name.trim_end().rsplit_once(' ')?.0;
    }
    Some((name, "", &line[name.len()..]))
}

fn figures(text: &str) -> Option<Stats> {
    // `--delimiter` can be any character, and then stands before the first figure too.
    let cells: Vec<&str> =
        match text.trim_start().chars().next().filter(|first| !first.is_ascii_digit()) {
            Some(delimiter) => text.split(delimiter).skip(1).collect(),
            None => text.split_whitespace().collect(),
        };
    let [total, calls, mean, _, _] = cells[..] else { return None };
    let is_mean = Decimal::plain(mean).is_some() || mean.contains("nan") || mean.contains("inf");
    is_mean.then_some(names::totals(Some(Decimal::count(calls)?), seconds(total)?))
}

fn seconds(text: &str) -> Option<u64> {
    Decimal::plain(first_word(text).0)?.nanoseconds(WrittenUnit::SECOND)
}

/// The name on the last lines of `above`, after `- `.
fn name_above(above: &[TextLine]) -> Option<String> {
    let lines = above.iter().rev().map(|line| line.text).filter(|text| !text.trim().is_empty());
    let mut parts = Vec::new();
    for text in lines
        .take(MAX_NAME_LINES)
        .take_while(|text| typed(text).is_none_or(|it| figures(it.2).is_none()))
    {
        let opening = text
            .trim_start()
            .strip_prefix('-')
            .filter(|name| name.is_empty() || name.starts_with(' '));
        parts.insert(0, opening.unwrap_or(text));
        if opening.is_some() {
            return Some(parts.join("\n").trim().to_owned());
        }
    }
    None
}
