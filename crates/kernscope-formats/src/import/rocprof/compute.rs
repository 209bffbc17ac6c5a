//! The top kernels of rocprof-compute, once Omniperf: `pmc_kernel_top.csv`, and the table that
//! `analyze` draws.

use kernscope_profile::Lack;

use super::HIP;
use crate::reading::table::{Dialect, TableRun, TextTable, summary};
use crate::reading::{Cause, names};

pub const TOP_KERNELS: Dialect = Dialect {
    has_wrapped_names: true,
    ..Dialect::summary(
        "rocprof-compute",
        |header| header.has_all(&["kernelname", "count", "sum"]),
        read,
    )
};

/// How many kernels `analyze` draws unless it is told otherwise.
const DEFAULT_ROWS: usize = 10;

fn read(table: &TextTable, run: &mut TableRun) -> Result<(), Cause> {
    let [name, count, sum] = ["kernelname", "count", "sum"].map(|key| table.column(&[key]));
    let share = table.column(&["pct", "percent"]);
    let (mut nodes, mut total_ns, mut percent, mut rounding) = (Vec::new(), 0.0, 0.0, 1e-6);
    for row in table.rows() {
        let ns = row.require(sum, row.time(sum, None)?)?;
        // The count has as many decimals as the times.
        let calls = match row.number(count) {
            Some(number) => Some(number.value().round() as u64),
            None => row.count(count)?,
        };
        total_ns += ns as f64;
        if let Some(share) = row.number(share) {
            percent += share.value();
            rounding += share.resolution().min(0.1) / 2.0;
        }
        nodes.push(summary::node(names::kernel(row.name(name)?, HIP), names::totals(calls, ns)));
    }
    let lacks_rows = percent > 0.0 && percent + rounding < 100.0;
    let missing_ns = lacks_rows.then(|| (total_ns * (100.0 / percent - 1.0)).round() as u64);
    let profile = &mut run.notes.profile;
    if table.is_drawn() && !table.has_end {
        profile.leave_out(Lack::Rows, "The table has no last line, so it may be cut short.");
    }
    if !lacks_rows && table.is_drawn() && nodes.len() == DEFAULT_ROWS {
        let warning =
            "rocprof-compute draws only the top 10 kernels; give pmc_kernel_top.csv to get all.";
        profile.leave_out(Lack::Rows, warning);
    }
    if let Some((_, options)) = table.said_above(&[" analyze "]) {
        let mut options = options.split_whitespace();
        if options.any(|it| it == "-d" || it.starts_with("--dispatch")) {
            profile.leave_out(
                Lack::Launches,
                "Only the launches chosen with `--dispatch` are in the table.",
            );
        }
    }
    if table.header.keys.iter().filter(|key| *key == "sum").count() > 1 {
        run.notes.warn("The table compares several workloads, and only the first is read.");
    }
    run.against_cropping = Some("give pmc_kernel_top.csv");
    run.add_rows(nodes, true, missing_ns);
    Ok(())
}
