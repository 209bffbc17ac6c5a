//! What `kernscope peak` has measured.

use std::io::{self, Write};

use kernscope_env::peak::Peak;
use serde::Serialize;

use super::report::json_rates::JsonPeak;
use super::table::{Cell, Column, Table};
use super::terminal::Terminal;
use super::units;

/// A table, and then `closing`.
pub fn text(peaks: &[Peak], closing: &str, terminal: Terminal) -> String {
    let mut table = Table::new([
        Column::right("Bandwidth"),
        Column::right("FP64"),
        Column::right("FP32"),
        Column::left("Of"),
        Column::left("Name").croppable(20),
    ]);
    for peak in peaks {
        let units = peak.units.unwrap_or(0).into();
        let of = match peak.is_host() {
            true => units::counted(units, "thread", "threads"),
            false => units::counted(units, "compute unit", "compute units"),
        };
        let cells = [
            peak.bytes_per_s.map(units::byte_rate),
            peak.fp64_per_s.map(units::flop_rate),
            peak.fp32_per_s.map(units::flop_rate),
            Some(format!("{}, {of}", peak.runtime)),
            Some(peak.name.clone()),
        ];
        table.push(cells.map(|cell| Cell::from(cell.unwrap_or_default())));
    }
    let closing = if closing.is_empty() { String::new() } else { format!("{closing}\n") };
    let parts = [table.render(terminal), closing];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n")
}

/// Why a peak lacks a bandwidth, or is not of all the machine's `threads`.
pub fn warnings(peaks: &[Peak], threads: usize) -> Vec<String> {
    let warning = |peak: &Peak| match peak.is_host() {
        true => "There was too little free memory to measure the host's bandwidth.".into(),
        false => format!("The OpenCL driver of {} would not run the kernels.", peak.name),
    };
    let used = peaks.iter().find(|peak| peak.is_host()).and_then(|host| host.units);
    let partial = used.filter(|&used| (used as usize) < threads).map(|used| {
        format!("Only {used} of the machine's {threads} threads could be used, so a run on more can beat this peak.")
    });
    peaks.iter().filter(|peak| peak.bytes_per_s.is_none()).map(warning).chain(partial).collect()
}

/// The rows are those of a report's `peaks`.
pub fn write_json(out: impl Write, peaks: &[Peak], warnings: &[String]) -> io::Result<()> {
    #[derive(Serialize)]
    struct JsonPeaks<'a> {
        peaks: Vec<JsonPeak<'a>>,
    }
    let peaks = peaks.iter().map(|peak| JsonPeak::of(peak, 1)).collect();
    super::json::write(out, warnings, &JsonPeaks { peaks })
}
