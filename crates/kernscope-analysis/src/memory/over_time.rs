//! A space's use over time, by line.

use std::cmp::Reverse;
use std::collections::HashMap;

use kernscope_profile::holdings::{LevelStep, MemoryHistory};
use kernscope_profile::named::Named;
use kernscope_site::Site;

use super::AllocationRow;

/// More than any recorder makes. It bounds what a damaged file can ask for.
const MOST_COLUMNS: u32 = 1024;

/// What one line held in each column. The last column lasts until the end.
pub struct LineBand {
    /// `None` for all that has no band of its own.
    pub site: Option<Site>,
    /// In bytes.
    pub levels: Vec<u64>,
}

impl LineBand {
    /// Whether the row is of its line. Any row is, of the band of the rest.
    pub fn holds(&self, row: &AllocationRow) -> bool {
        self.site.as_ref().is_none_or(|site| *site == line_of(row.site.clone()))
    }
}

fn line_of(site: Site) -> Site {
    Site { via: None, ..site }
}

/// The `most` lines that held most, and then the rest. In each column they add up to the space's use.
pub fn bands(named: &Named, history: &MemoryHistory, most: usize) -> Vec<LineBand> {
    let all_steps = history.bands.iter().flat_map(|(_, steps)| steps).chain(&history.total);
    let last = all_steps.map(|step| step.0).max().unwrap_or(0).min(MOST_COLUMNS);
    let level = |steps: &[LevelStep], column: u32| {
        steps[..steps.partition_point(|step| step.0 <= column)].last().map_or(0, |step| step.1)
    };
    let mut rest: Vec<u64> = (0..=last).map(|column| level(&history.total, column)).collect();
    let (mut bands, mut indices) = (Vec::<LineBand>::new(), HashMap::new());
    for (stack, steps) in history.bands.iter().filter(|(stack, _)| stack.is_some()) {
        let site = line_of(named.site_of_stack(*stack));
        let at = *indices.entry(site.clone()).or_insert(bands.len());
        if at == bands.len() {
            bands.push(LineBand { site: Some(site), levels: vec![0; rest.len()] });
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
    bands.extend(rest.iter().any(|&it| it > 0).then_some(LineBand { site: None, levels: rest }));
    bands
}
