//! Who held the memory of each space, by line and label.

mod churn;
mod growth;
mod over_time;
mod pools;
mod shortage;

use std::cmp::Reverse;
use std::collections::HashMap;

use kernscope_profile::Profile;
use kernscope_profile::holdings::{MemoryHolder, SpaceHoldings};
use kernscope_profile::named::Named;
use kernscope_profile::stats::either;
use kernscope_site::Site;

pub use churn::{ChurningLine, churn};
pub use growth::{HolderChange, MemoryComparison, MemoryGate, SpaceChange};
pub use over_time::{LineBand, bands};
pub use shortage::{FailedRequest, Shortage, shortage};

/// The allocations of one line and label in one space.
#[derive(Debug, Clone)]
pub struct AllocationRow {
    /// Their space.
    pub space: String,
    /// Where they were made.
    pub site: Site,
    /// The pool that they went into, such as `PyTorch's pool`. That is then their name too.
    pub pool: Option<String>,
    /// The sum over the line's stacks.
    pub sums: MemoryHolder,
}

/// One space, in the process where it was fullest.
pub struct SpaceView<'a> {
    /// Its name.
    pub name: &'a str,
    /// That process's rank, in a job.
    pub rank: Option<u32>,
    /// Its figures.
    pub holdings: &'a SpaceHoldings,
    /// Those that held most at the peak come first.
    pub rows: Vec<AllocationRow>,
}

/// Each space, the fullest first.
pub fn spaces<'a>(named: &Named<'a>) -> Vec<SpaceView<'a>> {
    let view = |(name, holdings): (&'a String, &'a SpaceHoldings)| {
        let mut rows = rows(named, holdings.holders.iter().map(|holder| (name.as_str(), holder)));
        churn::add_time_of_views(named, &mut rows);
        SpaceView { name, rank: rank_number(named.profile, holdings.rank), holdings, rows }
    };
    let mut spaces: Vec<SpaceView> = named.profile.holdings.spaces.iter().map(view).collect();
    spaces.sort_by_key(|space| Reverse(space.holdings.peak_bytes));
    spaces
}

/// The rows of all spaces, in that order.
pub fn allocations(named: &Named) -> Vec<AllocationRow> {
    spaces(named).into_iter().flat_map(|space| space.rows).collect()
}

/// The sum of one figure of some rows.
pub fn total<'a>(
    rows: impl IntoIterator<Item = &'a AllocationRow>,
    figure: impl Fn(&MemoryHolder) -> u64,
) -> u64 {
    rows.into_iter().fold(0, |sum, row| sum.saturating_add(figure(&row.sums)))
}

fn rank_number(profile: &Profile, index: u32) -> Option<u32> {
    let is_job = profile.ranks.len() > 1 && profile.sum_of.is_empty();
    is_job.then(|| profile.rank_numbers()[index as usize])
}

/// Sums holders, each with its space, by line and label.
fn rows<'a>(
    named: &Named,
    holders: impl Iterator<Item = (&'a str, &'a MemoryHolder)>,
) -> Vec<AllocationRow> {
    let mut origins = HashMap::new();
    let (mut rows, mut indices) = (Vec::<AllocationRow>::new(), HashMap::new());
    for (space, holder) in holders {
        let origin = || (named.site_of_stack(holder.stack), pools::on_stack(named, holder.stack));
        let (site, pool) = origins.entry(holder.stack).or_insert_with(origin).clone();
        let name = pool.as_ref().unwrap_or(&holder.name).clone();
        let at = *indices.entry((space, site.clone(), name.clone())).or_insert(rows.len());
        match rows.get_mut(at) {
            Some(row) => add(&mut row.sums, holder),
            None => {
                let sums = MemoryHolder { name, ..holder.clone() };
                rows.push(AllocationRow { space: space.into(), site, pool, sums });
            }
        }
    }
    rows.sort_by_key(|it| {
        Reverse((it.sums.at_peak_bytes, it.sums.unfreed_bytes, it.sums.total_bytes))
    });
    rows
}

fn add(sums: &mut MemoryHolder, more: &MemoryHolder) {
    sums.count = sums.count.saturating_add(more.count);
    sums.repeats = sums.repeats.saturating_add(more.repeats);
    sums.total_bytes = sums.total_bytes.saturating_add(more.total_bytes);
    sums.calls_ns = either(sums.calls_ns, more.calls_ns, u64::saturating_add);
    sums.at_peak_bytes = sums.at_peak_bytes.saturating_add(more.at_peak_bytes);
    sums.unfreed_bytes = sums.unfreed_bytes.saturating_add(more.unfreed_bytes);
}
