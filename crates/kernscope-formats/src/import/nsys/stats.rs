//! The tables of `nsys stats`, as CSV or as text.

use kernscope_profile::{Identity, Kind, Shape};

use super::{CUDA, NVTX};
use crate::reading::table::summary::{self, FigureColumns, ShareSum};
use crate::reading::table::{Dialect, TableHeader, TableRow, TableRun, TextTable};
use crate::reading::text::after;
use crate::reading::text::number::WrittenUnit;
use crate::reading::timeline::{HostThread, Work};
use crate::reading::{Cause, names};

const SOURCE: &str = "nsys stats";

pub const SUMMARY: Dialect = Dialect::summary(SOURCE, is_summary, read_summary);
pub const TRACE: Dialect = Dialect::trace(
    SOURCE,
    |header| header.has_all(&["start", "duration", "corrid", "name"]),
    read_trace,
);

fn is_summary(header: &TableHeader) -> bool {
    header.has_any(&["time%"])
        && header.has_any(&["totaltime", "time"])
        && header.has_any(&["instances", "numcalls", "calls", "count", "operations"])
        && header.has_any(&["name", "operation", "range"])
}

fn read_summary(table: &TextTable, run: &mut TableRun) -> Result<(), Cause> {
    // Threads that sleep in `poll` would drown the calls that launch work.
    if ["osrt", "OS runtime"].iter().any(|it| after(table.title, it).is_some())
        || table.file_is_named("osrt")
    {
        return Err(Cause::Unusable(
            "it lists only calls to the operating system; use the report `cuda_gpu_kern_sum`"
                .into(),
        ));
    }
    let figures = FigureColumns::of(table, Some(WrittenUnit::NANOSECOND));
    let grid = table.column(&["gridxyz"]);
    let (mut nodes, mut shares) = (Vec::new(), ShareSum::default());
    for row in table.rows() {
        let stats = figures.read(&row)?;
        shares.add(&row, stats.total_ns);
        let mut node = summary::node(subject(table, &row)?, stats);
        node.measured.add_shape(Shape {
            local_bytes: None,
            grid: row.sizes([grid, None, None]),
            block: row.sizes([table.column(&["blockxyz"]), None, None]),
            ..Shape::default()
        });
        nodes.push(node);
    }
    run.add_rows(nodes, grid.is_none(), shares.missing_ns());
    Ok(())
}

/// What a row of a summary is about. Only the headings tell the reports apart.
fn subject(table: &TextTable, row: &TableRow) -> Result<Identity, Cause> {
    let has = |key| table.header.has_any(&[key]);
    let name = row.name(table.column(&["name", "operation", "range"]))?;
    Ok(match row.text(table.column(&["category"])) {
        "CUDA_API" => names::api(name, CUDA),
        "CUDA_KERNEL" => names::kernel(name, CUDA),
        // The default domain has an empty name.
        _ if has("range") => names::range(name.strip_prefix(':').unwrap_or(name), NVTX),
        _ if has("operation") => names::labelled(Kind::Copy, name, CUDA),
        _ if has("instances") && !has("source") => names::kernel(name, CUDA),
        _ => names::api(name, CUDA.filter(|_| name.starts_with("cu"))),
    })
}

fn read_trace(table: &TextTable, run: &mut TableRun) -> Result<(), Cause> {
    let column = |key| table.column(&[key]);
    let (times, name, id) =
        ([column("start"), column("duration")], column("name"), column("corrid"));
    let (grid, block) = (table.size_columns("grd", &[]), table.size_columns("blk", &[]));
    for row in table.rows() {
        let (span, name) = (row.require(times[1], row.timed(times)?)?, row.name(name)?);
        let correlation = row.id(id).unwrap_or(0);
        if grid[0].is_none() {
            let thread = HostThread { process: row.id(column("pid")), id: row.id(column("tid")) };
            run.add_slice(names::api(name, CUDA), span, thread, correlation);
            continue;
        }
        // Shared memory is in megabytes to three decimals, too coarse to keep.
        let registers = row.id(column("regtrd"));
        let shape = Shape {
            global: None,
            local_bytes: None,
            grid: row.sizes(grid),
            block: row.sizes(block),
            registers,
            shared_bytes: None,
        };
        let (device, queue) = (row.id(column("device")), row.id(column("strm")));
        let bytes = row.bytes(column("bytes"), 1000.0).filter(|&bytes| bytes > 0);
        let identity = run.unique_if_cropped(names::kernel_or_copy(name, CUDA));
        run.add_work(identity, span, |work| Work {
            correlation,
            device,
            queue,
            bytes,
            shape,
            ..work
        });
    }
    Ok(())
}
