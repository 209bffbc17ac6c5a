//! A space's use over time, by line.

use std::cmp::Reverse;
use std::collections::HashMap;

use kernscope_profile::holdings::{LevelStep, MemoryHistory, StackLevels};
use kernscope_profile::named::Named;
use kernscope_site::Site;

use super::AllocationRow;

/// More than any recorder makes. It bounds what a damaged file can ask for.
const MOST_COLUMNS: u32 = 1024;

/// What one line held in each column. The last column lasts until the end.
pub struct LineBand {
    /// `None` for all that has no band of its own.
    line: Option<(Site, Option<String>)>,
    /// In bytes.
    pub levels: Vec<u64>,
}

impl LineBand {
    /// Whether the row is of its line. Any row is, of the band of the rest.
    pub fn holds(&self, row: &AllocationRow) -> bool {
        self.line.as_ref().is_none_or(|line| *line == line_of(row.site.clone(), &row.sums.name))
    }

    /// Whether it is the band of the rest.
    pub fn is_rest(&self) -> bool {
        self.line.is_none()
    }
}

/// Without a site, the name stands for the line.
fn line_of(site: Site, name: &str) -> (Site, Option<String>) {
    let name = site.is_unknown().then(|| name.into());
    (Site { via: None, ..site }, name)
}

/// The `most` lines that held most, and then the rest. In each column they add up to the space's use.
pub fn bands(named: &Named, history: &MemoryHistory, most: usize) -> Vec<LineBand> {
    let all_steps = history.bands.iter().flat_map(|band| &band.steps).chain(&history.total);
    let last = all_steps.map(|step| step.0).max().unwrap_or(0).min(MOST_COLUMNS);
    let level = |steps: &[LevelStep], column: u32| {
        steps[..steps.partition_point(|step| step.0 <= column)].last().map_or(0, |step| step.1)
    };
    let mut rest: Vec<u64> = (0..=last).map(|column| level(&history.total, column)).collect();
    let (mut bands, mut indices) = (Vec::<LineBand>::new(), HashMap::new());
    for StackLevels { stack, name, steps } in &history.bands {
        let line = line_of(named.site_of_stack(*stack), name);
        let at = *indices.entry(line.clone()).or_insert(bands.len());
        if at == bands.len() {
            bands.push(LineBand { line: Some(line), levels: vec![0; rest.len()] });
        }
        for (sum, column) in bands[at].levels.iter_mut().zip(0..) {
            *sum = sum.saturating_add(level(steps, column));
        }
    }
    bands.sort_by_cached_key(|band| Reverse(band.levels.iter().max().copied()));
    bands.truncate(most);
    // What is held for longest lies at the bottom, where nothing shifts it.
    bands.sort_by_cached_key(|band| Reverse(band.levels.iter().filter(|&&it| it > 0).count()));
    for band in &bands {
        rest.iter_mut().zip(&band.levels).for_each(|(left, it)| *left = left.saturating_sub(*it));
    }
    bands.extend(rest.iter().any(|&it| it > 0).then_some(LineBand { line: None, levels: rest }));
    bands
}
