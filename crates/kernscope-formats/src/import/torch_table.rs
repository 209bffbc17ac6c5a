//! The table that PyTorch's `key_averages().table()` prints.
//!
//! Operators, calls and kernels are rows alike. An operator repeats the device time of its kernels,
//! which are the rows with no time on the CPU. The totals below the table are of all events,
//! whatever `row_limit` left out.

use std::collections::HashSet;

use kernscope_profile::{DoneOn, Identity, Kind, KnownWork, Lack, Profile, merge};

use crate::reading::table::{TableRun, summary};
use crate::reading::text::number::{Decimal, duration};
use crate::reading::text::{TextLine, after, words};
use crate::reading::{Cause, names};

const PYTORCH: Option<&str> = Some("PyTorch");
/// The most rows that are taken for ranges by their time alone.
const MAX_RANGES: usize = 100;

/// Which of the columns that vary a table has.
#[derive(Clone, Copy, PartialEq)]
struct OptionalColumns {
    /// How many words lie between the five on the CPU and the calls.
    before_calls: usize,
    has_device: bool,
    /// Whether one name has a row for each shape or stack.
    is_grouped: bool,
    /// How many operations one in the column of `with_flops` stands for.
    flop_unit: Option<u64>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct OperatorRow<'a> {
    name: &'a str,
    calls: u64,
    /// Negative where Python's frames overlap.
    own_host_ns: i128,
    host_ns: u64,
    own_device_ns: u64,
    /// With that of the operators in it.
    device_ns: u64,
    /// Its shapes or its stack.
    rest: &'a str,
}

struct OperatorTable<'a> {
    columns: OptionalColumns,
    rows: Vec<OperatorRow<'a>>,
    host_total_ns: Option<u64>,
    device_total_ns: Option<u64>,
}

pub fn is_in(lines: &[TextLine]) -> bool {
    lines.iter().any(|line| columns(line.text).is_some())
}

pub fn read(lines: &[TextLine]) -> Result<Profile, Cause> {
    let mut tables: Vec<OperatorTable> = Vec::new();
    for table in scan(lines)? {
        // One profile is often printed in several orders, each with its own top rows.
        let totals = |it: &OperatorTable| Some((it.host_total_ns?, it.device_total_ns));
        match tables.last_mut().filter(|it| totals(it).is_some() && totals(it) == totals(&table)) {
            Some(first) if first.columns == table.columns => {
                let known: HashSet<OperatorRow> = first.rows.iter().cloned().collect();
                first.rows.extend(table.rows.into_iter().filter(|row| !known.contains(row)));
            }
            Some(_) => {}
            None => tables.push(table),
        }
    }
    if tables.is_empty() {
        return Err(Cause::Unusable("it has the header of PyTorch's table and no rows".into()));
    }
    Ok(merge::sum_tables(tables.into_iter().map(OperatorTable::profile).collect::<Result<_, _>>()?))
}

fn columns(line: &str) -> Option<OptionalColumns> {
    let mut titles = words(line).map(|(_, word)| word);
    titles.next().filter(|first| first.eq_ignore_ascii_case("name"))?;
    let titles = titles.collect::<Vec<_>>().join(" ").to_lowercase();
    let rest = titles.strip_prefix("self cpu ")?.split_once("cpu time avg")?.1;
    let (between, after_calls) = rest.split_once("of calls")?;
    let has_device = between.trim_start().starts_with("self ") && between.contains("time avg");
    // Before 2021 a device had three columns, and none for its own time.
    let device_words = if has_device { 4 } else { 3 * between.matches("time avg").count() };
    Some(OptionalColumns {
        before_calls: device_words + 2 * between.matches(" mem").count(),
        has_device,
        is_grouped: after_calls.contains("shapes") || after_calls.contains("location"),
        flop_unit: flop_unit(after_calls),
    })
}

/// From a title such as `total mflops`.
fn flop_unit(titles: &str) -> Option<u64> {
    let prefix = titles.split_once("total ")?.1.split_once("flops")?.0;
    let power = ["", "k", "m", "g", "t", "p"].iter().position(|it| *it == prefix)?;
    Some(1000u64.pow(power as u32))
}

fn scan<'a>(lines: &[TextLine<'a>]) -> Result<Vec<OperatorTable<'a>>, Cause> {
    let mut tables: Vec<OperatorTable> = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        if let Some(columns) = columns(line.text) {
            let (rows, host_total_ns, device_total_ns) = Default::default();
            tables.push(OperatorTable { columns, rows, host_total_ns, device_total_ns });
        }
        let Some(table) = tables.last_mut() else { continue };
        if let Some(total) = after(line.text, " time total:") {
            let is_of_host = after(line.text, "CPU time total:").is_some();
            let slot =
                if is_of_host { &mut table.host_total_ns } else { &mut table.device_total_ns };
            *slot = slot.or(duration(total));
        } else if let Some(start) =
            start_of_figures(line.text).filter(|_| table.host_total_ns.is_none())
        {
            let is_last = || lines[at + 1..].iter().all(|line| line.text.trim().is_empty());
            // A row that the text stops in may lack digits. The missing totals tell of that.
            match row(line.text, start, table.columns).filter(|_| !line.is_open) {
                Some(row) => table.rows.push(row),
                None if is_last() => {}
                None => {
                    return Err(Cause::at_line(
                        line.number,
                        "the row lacks some of its header's figures",
                    ));
                }
            }
        }
    }
    tables.retain(|table| !table.rows.is_empty());
    Ok(tables)
}

fn signed(time: &str) -> Option<i128> {
    let (sign, time) = time.strip_prefix('-').map_or((1, time), |rest| (-1, rest));
    duration(time).map(|ns| sign * i128::from(ns))
}

/// Where a share is followed by a time, as in `60.00%  3.000ms`.
fn start_of_figures(line: &str) -> Option<usize> {
    let mut pairs = words(line).zip(words(line).skip(1));
    let is_start = |share: &str, time| share.ends_with('%') && signed(time).is_some();
    pairs.find(|((_, share), (_, time))| is_start(share, time)).map(|((start, _), _)| start)
}

fn row(line: &str, start: usize, columns: OptionalColumns) -> Option<OperatorRow<'_>> {
    let (name, figures) = line.split_at(start);
    let cells: Vec<(usize, &str)> = words(figures).take(6 + columns.before_calls).collect();
    let time = |at: usize| duration(cells.get(at)?.1);
    let &(offset, calls) = cells.get(5 + columns.before_calls)?;
    Some(OperatorRow {
        name: name.trim_matches([' ', '\t', '|']),
        calls: Decimal::count(calls)?,
        own_host_ns: signed(cells.get(1)?.1)?,
        host_ns: time(3)?,
        own_device_ns: if columns.has_device { time(5)? } else { 0 },
        device_ns: if columns.has_device { time(7).unwrap_or(0) } else { 0 },
        rest: figures[offset + calls.len()..].trim(),
    })
}

/// How far a printed time may be from the true one: half of the third decimal of its unit.
fn rounding_ns(ns: i128) -> i128 {
    (1000i128.pow(ns.checked_ilog(1000).unwrap_or(0).clamp(1, 3) - 1) + 1) / 2
}

/// By how much `total_ns` exceeds the sum of `times`, or 0 if rounding explains the difference.
fn shortfall(total_ns: u64, times: impl Iterator<Item = i128>) -> i128 {
    let (mut left, mut slack) = (i128::from(total_ns), rounding_ns(total_ns.into()));
    for ns in times {
        (left, slack) = (left - ns, slack + rounding_ns(ns));
    }
    if left.abs() > slack { left } else { 0 }
}

impl OperatorRow<'_> {
    fn is_on_device(&self) -> bool {
        self.host_ns == 0 && self.own_device_ns > 0
    }

    /// Its count is the one number with three decimals after the calls and any shapes.
    fn work(&self, columns: OptionalColumns) -> Option<KnownWork> {
        let is_count = |word: &&str| word.rfind('.').is_some_and(|at| at + 4 == word.len());
        let mut counts = self.rest.split([' ', '\t', '|']).filter(is_count);
        let flops = counts.find_map(Decimal::plain)?.value() * columns.flop_unit? as f64;
        let (ns, on) = match self.device_ns {
            0 => (self.host_ns, DoneOn::Host),
            ns => (ns, DoneOn::Device),
        };
        KnownWork::new(self.calls, ns, [None, Some(flops)], on)
    }

    /// Whether a person could have given the name. Compilers' and drivers' are not such.
    fn may_be_label(&self) -> bool {
        let opens_parameters = |after: &str| !after.starts_with(|c: char| c.is_ascii_digit());
        let is_symbol = self.name.starts_with("void ")
            || self.name.contains('<')
            || self.name.split('(').skip(1).any(opens_parameters);
        !is_symbol && !names::is_copy(self.name)
    }

    fn device_identity(&self) -> Identity {
        match names::is_copy(self.name) {
            true => names::labelled(Kind::Copy, self.name, None),
            false => names::kernel(self.name, None),
        }
    }
}

impl<'a> OperatorTable<'a> {
    fn profile(self) -> Result<Profile, Cause> {
        let mut run = TableRun::default();
        run.against_cropping = Some("pass a larger `max_name_column_width` to `table()`");
        run.notes.profile.source = Some("PyTorch table".into());
        let (work, missing_ns) = self.work(&mut run);
        let node = |identity, row: &OperatorRow, ns| {
            summary::node(identity, names::totals(Some(row.calls), ns))
        };
        let mut nodes: Vec<_> =
            work.iter().map(|row| node(row.device_identity(), row, row.own_device_ns)).collect();
        let on_host = || self.rows.iter().filter(|row| !row.is_on_device());
        nodes.extend(on_host().map(|row| {
            let identity = match names::is_api(row.name) {
                true => names::api(row.name, None),
                false => names::range(&row.name.replace("ProfilerStep*", "ProfilerStep"), PYTORCH),
            };
            let mut node = node(identity, row, row.host_ns);
            node.measured.work = row.work(self.columns);
            node
        }));
        run.add_rows(nodes, !self.columns.is_grouped, None);
        run.note_missing(missing_ns);
        let profile = &mut run.notes.profile;
        let host_lack_ns =
            self.host_total_ns.map(|total| shortfall(total, on_host().map(|row| row.own_host_ns)));
        if host_lack_ns.is_none() || self.columns.has_device && self.device_total_ns.is_none() {
            profile.leave_out(Lack::Rows, "The table ends before its totals, so it may lack rows.");
        } else if host_lack_ns > Some(0) || missing_ns.is_some() {
            profile.leave_out(
                Lack::Rows,
                "The table has only its top rows; pass `row_limit=-1` to `table()` to get all.",
            );
        }
        if !self.columns.has_device && self.device_total_ns.is_some() {
            profile.leave_out(
                Lack::DeviceWork,
                "The table's device times are left out, as it has no column for an operator's own.",
            );
        }
        Ok(Profile { cpu_total_ns: self.host_total_ns, ..run.finish(Default::default())? })
    }

    /// The rows that are kernels and copies, and the device time that they lack.
    fn work(&self, run: &mut TableRun) -> (Vec<&OperatorRow<'a>>, Option<u64>) {
        let (mut work, ranges): (Vec<&OperatorRow>, Vec<&OperatorRow>) =
            self.rows.iter().filter(|row| row.is_on_device()).partition(|row| !self.is_range(row));
        if work.is_empty() {
            work.extend(self.rows.iter().filter(|row| {
                row.own_device_ns > 0 && !row.is_on_device() && !names::is_api(row.name)
            }));
            if !work.is_empty() {
                run.notes.warn("The table has no rows of kernels, so each operator's own device time stands for its kernels.");
            }
        }
        let Some(total_ns) = self.device_total_ns.filter(|_| self.columns.has_device) else {
            return (work, None);
        };
        let lack_ns = |rows: &[&OperatorRow]| {
            shortfall(total_ns, rows.iter().map(|row| row.own_device_ns.into()))
        };
        // Rows that exceed the total hold a range whose row on the CPU was not printed.
        for _ in 0..MAX_RANGES {
            let excess_ns @ 1.. = -lack_ns(&work) else { break };
            let distance = |&at: &usize| i128::from(work[at].own_device_ns).abs_diff(excess_ns);
            let labels = (0..work.len()).filter(|&at| work[at].may_be_label());
            let Some(at) = labels.min_by_key(distance) else { break };
            let name = crate::reading::error::excerpt(work.remove(at).name);
            run.notes.warn(format!("{name} is taken for a range and not a kernel, as the rows exceed the table's total with it."));
        }
        // Some versions count ranges in the total.
        let is_whole = lack_ns(&[&work[..], &ranges[..]].concat()) == 0;
        let missing_ns = u64::try_from(lack_ns(&work)).ok().filter(|&ns| ns > 0 && !is_whole);
        (work, missing_ns)
    }

    /// A range of `record_function` has a second row, for its extent on the device. So has an
    /// operator that is named after its kernel, but that one has the kernel's time as its own.
    fn is_range(&self, row: &OperatorRow) -> bool {
        let is_twin = |it: &&OperatorRow| it.name == row.name && !it.is_on_device();
        let twins = || self.rows.iter().filter(is_twin).map(|twin| u128::from(twin.own_device_ns));
        let is_pytorchs_own = ["ProfilerStep", "nccl:"].iter().any(|it| row.name.starts_with(it))
            || row.name.contains('#') && row.may_be_label();
        is_pytorchs_own
            || twins().next().is_some() && 2 * twins().sum::<u128>() < row.own_device_ns.into()
    }
}
