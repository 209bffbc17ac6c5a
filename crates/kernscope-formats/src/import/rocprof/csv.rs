//! The CSV files of rocprof, rocprofv3 and rocprof-compute.

use std::collections::HashSet;

use kernscope_profile::{Kind, Shape};

use super::{HIP, copying_device, host_record, shape};
use crate::reading::table::summary::{self, FigureColumns, ShareSum};
use crate::reading::table::{ColumnIndex, Dialect, TableHeader, TableRun, TextTable};
use crate::reading::text::number::WrittenUnit;
use crate::reading::timeline::{HostThread, Work};
use crate::reading::{Cause, names};

const SOURCE: &str = "rocprof CSV";
const STARTS: [&str; 2] = ["starttimestamp", "beginns"];

pub const KERNELS: Dialect = Dialect::trace(SOURCE, lists_kernels, read_kernels);
pub const CALLS: Dialect = Dialect::trace(
    SOURCE,
    |header| header.has_all(&["domain", "function", "starttimestamp", "endtimestamp"]),
    read_calls,
);
pub const COPIES: Dialect = Dialect::trace(
    SOURCE,
    |header| header.has_all(&["direction", "starttimestamp", "endtimestamp"]),
    read_copies,
);
pub const STATS: Dialect = Dialect::summary(
    SOURCE,
    |header| header.has_all(&["name", "calls", "totaldurationns"]),
    read_stats,
);

fn lists_kernels(header: &TableHeader) -> bool {
    header.has_any(&["kernelname"])
        && (header.has_any(&STARTS) || header.has_any(&["grd", "dispatchid"]))
}

/// `DispatchNs` and `CompleteNs` are the host's, and would add the queue's latency.
fn timestamps(table: &TextTable) -> [Option<ColumnIndex>; 2] {
    [table.column(&STARTS), table.column(&["endtimestamp", "endns"])]
}

fn read_kernels(table: &TextTable, run: &mut TableRun) -> Result<(), Cause> {
    let times = timestamps(table);
    if times.contains(&None) {
        let advice = "it is rocprof's CSV with no timestamps; run rocprof with `--timestamp on`, or rocprofv3 with `--kernel-trace`";
        return Err(Cause::Unusable(advice.into()));
    }
    let grid = table.size_columns("gridsize", &["gridsize", "grd"]);
    let block = table.size_columns("workgroupsize", &["workgroupsize", "wgr"]);
    let registers = table.column(&["vgprcount", "archvgpr", "vgpr"]);
    let shared = table.column(&["ldsblocksize", "groupsegmentsize", "ldsperworkgroup", "lds"]);
    let scratch = table.column(&["scratchsize", "privatesegmentsize", "scratchperworkitem", "scr"]);
    let (process, device) =
        (table.column(&["processid", "pid"]), table.column(&["agentid", "gpuid"]));
    let (queue, id) = (table.column(&["queueid"]), table.column(&["correlationid"]));
    let (name, dispatch) = (table.column(&["kernelname"]), table.column(&["dispatchid"]));
    // A file of counters has a row for each counter of each launch.
    let mut counted = table.header.has_any(&["countername"]).then(HashSet::new);
    for row in table.rows() {
        let (span, process) = (row.span(times)?, row.id(process));
        if counted
            .as_mut()
            .is_some_and(|seen| !seen.insert((process, row.id::<u64>(dispatch), span)))
        {
            continue;
        }
        run.add_work(names::kernel(row.name(name)?, HIP), span, |work| Work {
            correlation: row.id(id).unwrap_or(0),
            process,
            device: row.id(device),
            queue: row.id(queue),
            shape: Shape {
                local_bytes: row.id(scratch),
                ..shape(row.sizes(grid), row.sizes(block), row.id(registers), row.id(shared))
            },
            ..work
        });
    }
    Ok(())
}

fn read_calls(table: &TextTable, run: &mut TableRun) -> Result<(), Cause> {
    let [domain, function, process, thread, id] =
        ["domain", "function", "processid", "threadid", "correlationid"]
            .map(|key| table.column(&[key]));
    for row in table.rows() {
        let span = row.span(timestamps(table))?;
        let identity = host_record(row.text(domain), row.text(function), span.1);
        let thread = HostThread { process: row.id(process), id: row.id(thread) };
        run.add_slice(identity, span, thread, row.id(id).unwrap_or(0));
    }
    Ok(())
}

fn read_copies(table: &TextTable, run: &mut TableRun) -> Result<(), Cause> {
    for row in table.rows() {
        let identity = names::labelled(Kind::Copy, row.name(table.column(&["direction"]))?, HIP);
        let correlation = row.id(table.column(&["correlationid"])).unwrap_or(0);
        let ends = ["sourceagentid", "destinationagentid"].map(|key| row.id(table.column(&[key])));
        let device = copying_device(&identity.name, ends);
        run.add_work(identity, row.span(timestamps(table))?, |work| Work {
            correlation,
            device,
            ..work
        });
    }
    Ok(())
}

fn read_stats(table: &TextTable, run: &mut TableRun) -> Result<(), Cause> {
    let (figures, name) =
        (FigureColumns::of(table, Some(WrittenUnit::NANOSECOND)), table.column(&["name"]));
    let kind = kind_of_stats(table, name)?;
    let (mut nodes, mut shares) = (Vec::new(), ShareSum::default());
    for row in table.rows() {
        let stats = figures.read(&row)?;
        shares.add(&row, stats.total_ns);
        let identity = match kind {
            Kind::Kernel => names::kernel(row.name(name)?, HIP),
            Kind::Region => names::range(row.text(name), Some("ROCTx")),
            _ => names::labelled(kind, row.name(name)?, HIP),
        };
        nodes.push(summary::node(identity, stats));
    }
    run.add_rows(nodes, false, shares.missing_ns());
    Ok(())
}

/// All the statistics have one header, so their rows or their file's name must tell them apart.
fn kind_of_stats(table: &TextTable, name: Option<ColumnIndex>) -> Result<Kind, Cause> {
    let all = |test: fn(&str) -> bool| table.rows().all(|row| test(row.text(name)));
    let is_domain = |name: &str| {
        name.ends_with("_API")
            || name.starts_with("MEMORY_") && !name.contains("_TO_")
            || matches!(name, "KERNEL_DISPATCH" | "SCRATCH_MEMORY")
    };
    Ok(if table.file_is_named("kernel_stats") {
        Kind::Kernel
    } else if all(is_domain) {
        let advice = "it holds only rocprofv3's sums by domain; use the file that ends in `kernel_stats.csv`";
        return Err(Cause::Unusable(advice.into()));
    } else if table.file_is_named("marker_api_stats") || table.file_is_named("marker_stats") {
        Kind::Region
    } else if all(names::is_runtimes_copy) {
        Kind::Copy
    } else if all(names::is_api) || table.file_is_named("api_stats") {
        Kind::Api
    } else {
        Kind::Kernel
    })
}
