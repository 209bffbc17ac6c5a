//! What the guilty commit did to the slower kernels' code.

use anyhow::Result;
use kernscope_analysis::compare::{Comparison, DRIFT, Verdict};
use kernscope_analysis::side::Side;
use kernscope_analysis::why::{Reason, Shelf};
use kernscope_env::bisect::SearchReport;

use super::slower::{profile_of, side_by_side};
use crate::render::bisect::SlowerKernel;
use crate::verbs::inputs;

const MOST_KERNELS: usize = 3;

/// The kernels that the innermost guilty commit made slower. Those that `pattern` names come first.
pub fn slower_kernels(report: &SearchReport, pattern: Option<&str>) -> Result<Vec<SlowerKernel>> {
    let commit = report.culprits.iter().rfind(|it| it.subject.is_some());
    let Some((good, bad)) = commit.and_then(|it| it.last_good.as_ref().zip(it.first_bad.as_ref()))
    else {
        return Ok(Vec::new());
    };
    // The first run only warmed up, but it has the code.
    let runs = |commit| inputs::open_runs(&[profile_of(&report.folder, Some(commit))]);
    let [before, after] = side_by_side(runs(good)?, runs(bad)?)?;
    let comparison = Comparison::of(&before.named(), &after.named(), DRIFT);
    let shelf = |side| Shelf::new(Vec::from_iter(side), None, Default::default());
    let mut shelves = [&before, &after].map(|side: &Side| shelf(&side.runs));
    // A line may have moved since, so the pattern is only a preference.
    let named = comparison.choose(pattern).unwrap_or_default().kernels;
    let mut slower: Vec<usize> = (0..comparison.kernels.len()).collect();
    slower.retain(|&at| comparison.kernels[at].time.growth() > Some(0.0));
    let is_sure = |at: usize| comparison.kernels[at].time.verdict == Verdict::Slower;
    let is_named = |at: usize| pattern.is_some() && named.contains(&at);
    slower.retain(|&at| is_named(at) || is_sure(at) && comparison.kernels[at].matters());
    slower.sort_by_key(|&at| (!is_sure(at), !is_named(at)));
    let told = |at: usize| {
        let row = comparison.kernels[at].clone();
        Some(SlowerKernel { reason: Reason::of(&row, &mut shelves)?, row })
    };
    Ok(slower.into_iter().filter_map(told).take(MOST_KERNELS).collect())
}
