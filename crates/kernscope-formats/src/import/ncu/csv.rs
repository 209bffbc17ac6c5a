//! Nsight Compute's CSV: the details page, the raw page, and the summary by kernel.
//!
//! The details page has a row for each launch and metric, and may give the time under two names.
//! The raw page has a row for each launch, and a column for each metric.

use std::collections::HashMap;

use kernscope_profile::{Shape, Stats};

use super::counters::{Counters, counter_named};
use super::{DURATIONS, LaunchReport, REGISTERS, SOURCE};
use crate::reading::table::{ColumnIndex, Dialect, TableRow, TableRun, TextTable};
use crate::reading::text::first_word;
use crate::reading::text::number::{Decimal, WrittenUnit};
use crate::reading::{Cause, names};

pub const METRICS: Dialect = Dialect {
    has_short_rows: true,
    ..Dialect::summary(
        SOURCE,
        |header| {
            header.has_any(&["kernelname"])
                && (header.has_all(&["metricname", "metricunit"])
                    || header.has_all(&["processid", "id"]))
        },
        read,
    )
};

fn read(table: &TextTable, run: &mut TableRun) -> Result<(), Cause> {
    let column = |key| table.column(&[key]);
    let (metric, value) = (column("metricname"), table.column(&["metricvalue", "average"]));
    let unit = column("metricunit");
    let keys = ["id", "processid", "kernelname", "device", "gridsize", "blocksize"].map(column);
    let mut entries: Vec<LaunchReport> = Vec::new();
    let mut indices = HashMap::new();
    let unit_of = |column: usize| table.header.units[column].as_deref().unwrap_or_default();
    let titles = table.header.titles.iter().enumerate();
    let counter_columns: Vec<(usize, &str)> = titles
        .filter_map(|(at, title)| Some((at, counter_named(first_word(title).0, unit_of(at))?)))
        .collect();
    for row in table.rows() {
        let key = keys.map(|column| row.text(column).to_owned());
        let at = *indices.entry(key).or_insert(entries.len());
        if at == entries.len() {
            let grid = row.sizes([column("gridsize"), None, None]);
            let block = row.sizes([column("blocksize"), None, None]);
            let registers = row.id(column("launchregistersperthread"));
            let shape = Shape {
                global: None,
                local_bytes: None,
                grid,
                block,
                registers,
                shared_bytes: None,
            };
            let time = row.time(column("gputimedurationsum"), None)?.map(Stats::of);
            let mut counters = Counters::default();
            counters.device_name = row.text(column("deviceattributedisplayname")).to_owned();
            for &(at, counter) in &counter_columns {
                number(&row, Some(at)).inspect(|&it| counters.set(counter, unit_of(at), it));
            }
            entries.push(LaunchReport {
                name: row.name(column("kernelname"))?.to_owned(),
                time,
                shape,
                counters,
            });
        }
        let is_one_of =
            |names: [&str; 2]| names.iter().any(|it| it.eq_ignore_ascii_case(row.text(metric)));
        if is_one_of(DURATIONS) {
            entries[at].time = Some(duration(table, &row, value)?);
        } else if is_one_of(REGISTERS) {
            entries[at].shape.registers = row.id(value);
        } else if let Some(counter) = counter_named(row.text(metric), row.text(unit)) {
            number(&row, value)
                .inspect(|&it| entries[at].counters.set(counter, row.text(unit), it));
        }
    }
    super::add(entries, table.above, run)
}

/// ncu gives no counter to three decimals, so three digits after a mark are thousands.
fn number(row: &TableRow, column: Option<ColumnIndex>) -> Option<f64> {
    let whole = || Decimal::count(row.text(column)).map(|count| count as f64);
    row.number(column).map(Decimal::value).or_else(whole)
}

fn duration(table: &TextTable, row: &TableRow, value: Option<ColumnIndex>) -> Result<Stats, Cause> {
    let unit = WrittenUnit::named(row.text(table.column(&["metricunit"])));
    let ns = row.require(value, row.time(value, unit)?)?;
    let Some(count) = row.count(table.column(&["invocations"]))? else { return Ok(Stats::of(ns)) };
    Ok(Stats {
        min_ns: row.time(table.column(&["minimum"]), unit)?,
        max_ns: row.time(table.column(&["maximum"]), unit)?,
        ..names::totals(Some(count), ns.saturating_mul(count))
    })
}
