//! nvprof's summary and trace, as text or CSV.
//!
//! In text each cell has its unit, and only the first row of a type names that type. In CSV the
//! second row gives each column's unit.

use kernscope_profile::Shape;

use crate::reading::table::summary::{self, FigureColumns, ShareSum};
use crate::reading::table::{Dialect, TableRun, TextTable};
use crate::reading::timeline::{HostThread, Work};
use crate::reading::{Cause, names};

const CUDA: Option<&str> = Some("CUDA");

pub const SUMMARY: Dialect = Dialect::summary(
    "nvprof",
    |header| header.has_all(&["time%", "time", "calls", "avg", "name"]),
    read_summary,
);
pub const TRACE: Dialect = Dialect::trace(
    "nvprof",
    |header| header.has_all(&["start", "duration", "name"]) && !header.has_any(&["end"]),
    read_trace,
);

fn note_command(table: &TextTable, run: &mut TableRun) {
    if let Some((_, command)) = table.said_above(&["Profiling application:"]) {
        run.notes.profile.command = command.split_whitespace().map(str::to_owned).collect();
    }
}

fn read_summary(table: &TextTable, run: &mut TableRun) -> Result<(), Cause> {
    note_command(table, run);
    let figures = FigureColumns::of(table, None);
    let (types, names) = (table.column(&["type"]), table.column(&["name"]));
    // The table of each NVTX range lists the kernels in it again.
    let is_of_range = matches!(table.said_above(&["NVTX result:", "result:"]), Some((0, _)));
    let (mut nodes, mut shares) = (Vec::new(), ShareSum::default());
    // Before there was a column of types, the calls had a table of their own.
    let mut sort = String::from(if table.title.contains("API calls") { "api calls" } else { "" });
    for row in table.rows() {
        if !row.text(types).is_empty() {
            sort = row.text(types).to_lowercase();
        }
        let name = row.name(names)?;
        let identity = match sort.as_str() {
            "range" => names::range(name, Some("NVTX")),
            _ if is_of_range => continue,
            "gpu activities" => names::kernel_or_copy(name, CUDA),
            "" if !names::is_api(name) => names::kernel_or_copy(name, CUDA),
            "" | "api calls" => names::api(name, CUDA),
            _ => names::api(name, None),
        };
        let node = summary::node(identity, figures.read(&row)?);
        if let Some(device) = node.measured.device {
            shares.add(&row, device.total_ns);
        }
        nodes.push(node);
    }
    run.add_rows(nodes, true, shares.missing_ns());
    Ok(())
}

fn read_trace(table: &TextTable, run: &mut TableRun) -> Result<(), Cause> {
    note_command(table, run);
    let column = |key| table.column(&[key]);
    let times = [column("start"), column("duration")];
    let (grid, block) =
        (table.size_columns("grid", &["gridsize"]), table.size_columns("block", &["blocksize"]));
    for row in table.rows() {
        // Page faults have no duration.
        let Some(span) = row.timed(times)? else { continue };
        let (name, id) = without_id(row.name(column("name"))?);
        let correlation = id.or(row.id(column("correlationid"))).unwrap_or(0);
        let sizes = (row.sizes(grid), row.sizes(block));
        if sizes.0[0] == 0 && !name.starts_with('[') {
            // A launch is listed as `cudaLaunch (kernel)`.
            let call = name.split(" (").next().unwrap_or(name);
            if !names::is_api(call) {
                return Err(Cause::Foreign);
            }
            run.add_slice(names::api(call, CUDA), span, HostThread::default(), correlation);
        } else if !name.starts_with("[Range ") && !name.starts_with("[Marker") {
            let shared = [["ssmem", "staticsmem"], ["dsmem", "dynamicsmem"]];
            let [fixed, dynamic] = shared.map(|keys| row.bytes(table.column(&keys), 1024.0));
            let shape = Shape {
                global: None,
                local_bytes: None,
                grid: sizes.0,
                block: sizes.1,
                registers: row.id(table.column(&["regs", "registersperthread"])),
                shared_bytes: fixed.zip(dynamic).map(|(a, b)| a.saturating_add(b)),
            };
            let (queue, bytes) = (row.id(column("stream")), row.bytes(column("size"), 1024.0));
            let identity = names::kernel_or_copy(name, CUDA);
            run.add_work(identity, span, |work| Work { correlation, queue, bytes, shape, ..work });
        }
    }
    Ok(())
}

/// `kernel(int) [114]` as its name and its correlation id.
fn without_id(name: &str) -> (&str, Option<u64>) {
    let parts = || {
        let (plain, id) = name.strip_suffix(']')?.rsplit_once(" [")?;
        Some((plain, Some(id.parse().ok()?)))
    };
    parts().unwrap_or((name, None))
}
