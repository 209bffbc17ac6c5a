//! Tables with a row for each name. All tools' have much the same columns.

use std::collections::HashMap;

use kernscope_profile::{ELLIPSIS, Identity, Kind, Measured, Node, Stats};

use super::{ColumnIndex, TableRow, TextTable};
use crate::reading::Cause;
use crate::reading::text::number::WrittenUnit;

/// Where a summary's figures are.
pub struct FigureColumns {
    total: Option<ColumnIndex>,
    calls: Option<ColumnIndex>,
    extremes: [Option<ColumnIndex>; 2],
    deviation: Option<ColumnIndex>,
    /// Of a time that names none.
    unit: Option<WrittenUnit>,
}

impl FigureColumns {
    pub fn of(table: &TextTable, unit: Option<WrittenUnit>) -> Self {
        let find = |keys| table.header.find(keys);
        FigureColumns {
            total: find(&["totaltime", "totaldurationns", "time"]),
            calls: find(&["instances", "numcalls", "calls", "count", "operations"]),
            extremes: [
                find(&["min", "minimum", "minns", "mintime"]),
                find(&["max", "maximum", "maxns", "maxtime"]),
            ],
            deviation: find(&["stddev"]),
            unit,
        }
    }

    pub fn read(&self, row: &TableRow) -> Result<Stats, Cause> {
        let time = |column| row.time(column, self.unit);
        let count = row.count(self.calls)?;
        Ok(Stats {
            count,
            total_ns: row.require(self.total, time(self.total)?)?,
            min_ns: time(self.extremes[0])?,
            max_ns: time(self.extremes[1])?,
            scatter: scatter(time(self.deviation)?, count),
        })
    }
}

/// From a sample standard deviation.
pub fn scatter(deviation_ns: Option<u64>, count: Option<u64>) -> Option<f64> {
    Some((deviation_ns? as f64).powi(2) * count?.saturating_sub(1) as f64)
}

/// A node whose time is the device's if it is a kernel or a copy, and else the host's.
pub fn node(identity: Identity, stats: Stats) -> Node {
    let is_device = matches!(identity.kind, Kind::Kernel | Kind::Copy);
    let (host, device) = ((!is_device).then_some(stats), is_device.then_some(stats));
    Node::new(identity, Measured { calls: stats.count, host, device, ..Measured::default() })
}

/// Numbers the kernels that share a cropped name, since they may be different ones. If
/// `is_one_row_each`, so are any that share a name. Returns how many names were cropped.
pub fn keep_apart(nodes: &mut [Node], is_one_row_each: bool) -> usize {
    let mut namesakes: HashMap<String, Vec<usize>> = HashMap::new();
    for (at, Node { identity, .. }) in nodes.iter().enumerate() {
        if identity.kind == Kind::Kernel {
            namesakes.entry(identity.name.clone()).or_default().push(at);
        }
    }
    namesakes.retain(|name, rows| name.ends_with(ELLIPSIS) || is_one_row_each && rows.len() > 1);
    for rows in namesakes.values().filter(|rows| rows.len() > 1) {
        for (&at, number) in rows.iter().zip(1..) {
            nodes[at].identity.name += &format!(" #{number}");
            nodes[at].identity.is_symbol = false;
        }
    }
    namesakes.values().map(Vec::len).sum()
}

/// Adds up rows that each give a share of a whole, to tell whether rows are missing.
#[derive(Default)]
pub struct ShareSum {
    /// Each row's time, its percentage, and what that one's last digit is worth.
    rows: Vec<(f64, f64, f64)>,
    sum_ns: f64,
}

impl ShareSum {
    pub fn add(&mut self, row: &TableRow, total_ns: u64) {
        self.sum_ns += total_ns as f64;
        let percent = row.number(row.table.header.find(&["time%", "percentage"]));
        self.rows.extend(percent.map(|it| (total_ns as f64, it.value(), it.resolution())));
    }

    /// About how much time the missing rows hold, if rounding cannot explain the difference.
    pub fn missing_ns(&self) -> Option<u64> {
        // In some locales nsys drops the decimals, and prints 6.6 as `6,0`.
        let is_whole = self.rows.iter().all(|&(_, percent, _)| percent.fract() == 0.0);
        let least_whole = |&(ns, percent, digit): &(f64, f64, f64)| {
            100.0 * ns / (percent + if is_whole { digit.max(1.0) } else { digit })
        };
        let least = self.rows.iter().map(least_whole).fold(0.0, f64::max);
        let &(ns, percent, _) = self.rows.iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
        let estimate = if percent < 10.0 && is_whole { least } else { 100.0 * ns / percent };
        // The times are rounded too, to five digits at the least.
        (least > 1.001 * self.sum_ns).then_some((estimate - self.sum_ns) as u64)
    }
}
