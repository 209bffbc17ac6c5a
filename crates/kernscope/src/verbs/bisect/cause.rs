//! What the guilty commit did to the slower kernels' code.

use anyhow::Result;
use kernscope_analysis::compare::{Comparison, DRIFT};
use kernscope_analysis::side::Side;
use kernscope_analysis::why::{Reason, Shelf};
use kernscope_env::bisect::SearchReport;

use super::slower::{profile_of, side_by_side, watched_in};
use crate::render::bisect::SlowerKernel;
use crate::verbs::inputs;

const MOST_KERNELS: usize = 3;

/// The kernels that the innermost guilty commit made slower, of those that `pattern` names.
pub fn slower_kernels(report: &SearchReport, pattern: Option<&str>) -> Result<Vec<SlowerKernel>> {
    let commit = report.culprits.iter().rfind(|it| it.subject.is_some());
    let Some((good, bad)) = commit.and_then(|it| it.last_good.as_ref().zip(it.first_bad.as_ref()))
    else {
        return Ok(Vec::new());
    };
    // The first run only warmed up, but it has the code.
    let runs = |commit| inputs::open_runs(&[profile_of(&report.folder, Some(commit))]);
    let watched = pattern.map(|it| watched_in(&report.folder, it, runs(bad)?)).transpose()?;
    let [before, after] = side_by_side(runs(good)?, runs(bad)?)?;
    let comparison = Comparison::of(&before.named(), &after.named(), DRIFT);
    let shelf = |side| Shelf::new(Vec::from_iter(side), None, Default::default());
    let mut shelves = [&before, &after].map(|side: &Side| shelf(&side.runs));
    let slower = comparison.slower_kernels(&watched.unwrap_or_default()).into_iter();
    let told = slower.filter_map(|row| {
        Some(SlowerKernel { reason: Reason::of(row, &mut shelves)?, row: row.clone() })
    });
    Ok(told.take(MOST_KERNELS).collect())
}
