//! What was still held at the end, in the process that left most.

use kernscope_profile::named::Named;

use super::{AllocationRow, rank_number, rows};

/// What one process left in one space.
pub struct UnfreedView<'a> {
    /// The space's name.
    pub space: &'a str,
    /// That process's rank, in a job.
    pub rank: Option<u32>,
    /// Whether it is also the process where the space was fullest.
    pub is_of_peak: bool,
    /// The sum of the rows.
    pub bytes: u64,
    /// Those that left anything, largest first. Their `at_peak_bytes` are that too.
    pub rows: Vec<AllocationRow>,
}

/// Each space in which any process left anything.
pub fn unfreed<'a>(named: &Named<'a>) -> Vec<UnfreedView<'a>> {
    let holdings = &named.profile.holdings;
    let mut views = Vec::new();
    for (space, fullest) in &holdings.spaces {
        let own = fullest.leftovers();
        let other = holdings.leftovers.get(space).filter(|it| it.bytes() > own.bytes());
        let mut left = other.cloned().unwrap_or(own);
        left.holders.iter_mut().for_each(|it| it.at_peak_bytes = it.unfreed_bytes);
        views.push(UnfreedView {
            space,
            rank: rank_number(named.profile, left.rank),
            is_of_peak: other.is_none(),
            bytes: left.bytes(),
            rows: rows(named, left.holders.iter().map(|it| (space.as_str(), it))),
        });
    }
    views.retain(|it| it.bytes > 0);
    views
}
