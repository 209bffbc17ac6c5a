//! What Nsight Compute prints by default: a heading for each launch, and its metrics below.
//!
//! ```text
//! blur(float *) (32, 1, 1)x(128, 1, 1), Context 1, Stream 7, Device 0, CC 8.9
//! blur(float *), 2023-Mar-17 14:00:06, Context 1, Stream 7
//! blur(float *), Block Size 128, Grid Size 32, Device 0, 2 invocations
//! ```
//!
//! The last is from `--print-summary`, where a metric has a minimum, a maximum and a mean.

use kernscope_profile::{Lack, Profile, Shape, Stats};

use super::counters::{Counters, counter_named};
use super::{DURATIONS, LaunchReport, REGISTERS, SOURCE};
use crate::reading::table::TableRun;
use crate::reading::text::number::{Decimal, WrittenUnit, sizes};
use crate::reading::text::{TextLine, after, first_word};
use crate::reading::{Cause, error, names};

pub fn is_in(lines: &[TextLine]) -> bool {
    let is_metric = |line: &TextLine| {
        line.text.trim_start().starts_with("Section: ") || metric(line.text, DURATIONS).is_some()
    };
    let first = lines.iter().position(|line| heading(line.text).is_some());
    first.is_some_and(|first| lines[first..].iter().any(is_metric))
}

pub fn read(lines: &[TextLine]) -> Result<Profile, Cause> {
    let mut run = TableRun::default();
    let (mut entries, mut invocations, mut nameless) = (Vec::<LaunchReport>::new(), None, 0);
    for line in lines {
        if let Some((entry, count)) = heading(line.text) {
            entries.push(entry);
            invocations = count;
        } else if let Some((unit, values)) = metric(line.text, DURATIONS) {
            let Some(unit) = WrittenUnit::named(unit) else { continue };
            let Some(entry) = entries.last_mut() else {
                nameless += 1;
                continue;
            };
            if line.is_open {
                let warning =
                    "The text stops in a duration with no line end, so that may be cut short.";
                run.notes.profile.leave_out(Lack::Launches, warning);
            }
            let time = duration(values, unit, invocations);
            let fault = || format!("expected a duration, found {}", error::excerpt(values));
            entry.time = match time {
                None if line.is_open || values.contains("n/a") => None,
                _ => Some(time.ok_or_else(|| Cause::at_line(line.number, fault()))?),
            };
        } else if let Some(((_, value), entry)) =
            metric(line.text, REGISTERS).zip(entries.last_mut())
        {
            entry.shape.registers = Decimal::plain(first_word(value).0).map(|it| it.value() as u32);
        } else if let Some(entry) = entries.last_mut().filter(|_| !line.is_open) {
            read_counter(line.text, if invocations.is_some() { 3 } else { 1 }, &mut entry.counters);
        }
    }
    if nameless > 0 {
        run.notes
            .profile
            .leave_out(Lack::Launches, "The text begins within a launch, whose name is missing.");
    }
    super::add(entries, lines, &mut run)?;
    run.notes.profile.source = Some(SOURCE.into());
    run.finish(Default::default())
}

/// The launch that `line` heads, and in a summary how many launches it stands for.
fn heading(line: &str) -> Option<(LaunchReport, Option<u64>)> {
    let number = |text: &str| Decimal::count(first_word(text).0.trim_end_matches(','));
    let (start, count) = match line.rsplit_once(", Context ") {
        Some((start, rest)) => (start, number(after(rest, ", Stream ")?).and(Some(None))?),
        None => {
            let (start, rest) = line.rsplit_once(", Device ")?;
            let last = rest.rsplit(", ").next()?;
            let count = after(last, "invocations ").or(last.strip_suffix(" invocations"))?;
            (start, Some(number(count)?))
        }
    };
    let (name, shape) = if let Some((rest, block)) = start.rsplit_once(")x(") {
        let (name, grid) = rest.rsplit_once(" (")?;
        (name, shape(grid, block))
    } else if let Some((name, rest)) = start.rsplit_once(", Block Size ") {
        let (block, grid) = rest.split_once(", Grid Size ")?;
        (name, shape(grid, block))
    } else {
        let is_date = |(_, last): &(&str, &str)| {
            last.starts_with(|c: char| c.is_ascii_digit()) && last.contains(':')
        };
        (start.rsplit_once(", ").filter(is_date).map_or(start, |(name, _)| name), Shape::default())
    };
    Some((LaunchReport { name: name.trim().to_owned(), shape, ..LaunchReport::default() }, count))
}

fn shape(grid: &str, block: &str) -> Shape {
    Shape { grid: sizes(grid.as_bytes()), block: sizes(block.as_bytes()), ..Shape::default() }
}

/// The unit and the values of a line that gives one of `names`.
fn metric<'a>(line: &'a str, names: [&str; 2]) -> Option<(&'a str, &'a str)> {
    let rest = names.iter().find_map(|name| line.trim_start().strip_prefix(name))?;
    rest.starts_with(char::is_whitespace).then(|| first_word(rest))
}

/// Reads a line that has a name, perhaps a unit, and so many `values`, of which the last counts.
fn read_counter(line: &str, values: usize, counters: &mut Counters) -> Option<()> {
    let words: Vec<&str> = line.split_whitespace().collect();
    if let ["device__attribute_display_name", name @ ..] = &words[..] {
        counters.device_name = name.join(" ");
    }
    let (name, unit) = match &words[..words.len().checked_sub(values)?] {
        [name] => (name.to_string(), ""),
        [name @ .., unit] => (name.join(" "), *unit),
        [] => return None,
    };
    let (counter, text) = (counter_named(&name, unit)?, words.last()?);
    let whole = || Decimal::count(text).map(|count| count as f64);
    counters.set(
        counter,
        unit,
        Decimal::parse(text, None).ok().map(Decimal::value).or_else(whole)?,
    );
    Some(())
}

fn duration(values: &str, unit: WrittenUnit, invocations: Option<u64>) -> Option<Stats> {
    // Nanoseconds are whole, or have two or six decimals, so three digits after a mark are thousands.
    let time = |text: &str| match Decimal::parse(text, None) {
        Err(_) if unit == WrittenUnit::NANOSECOND => Decimal::count(text),
        _ => Decimal::plain(text)?.nanoseconds(unit),
    };
    let Some(count) = invocations else { return time(values).map(Stats::of) };
    let times: Vec<u64> = values.split_whitespace().map(time).collect::<Option<_>>()?;
    let [min, max, mean] = times[..] else { return None };
    let totals = names::totals(Some(count), mean.saturating_mul(count));
    Some(Stats { min_ns: Some(min), max_ns: Some(max), ..totals })
}
