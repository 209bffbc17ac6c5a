//! What the rules look at.
//!
//! Ranks and devices run side by side, so every gain is the mean of one, and not their sum.

use kernscope_profile::devices::{IdleCause, IdlePiece};
use kernscope_profile::named::{Clock, Named, Row};
use kernscope_profile::{Identity, Kind, LeadState};
use kernscope_site::Site;
use rustc_hash::FxHashSet;

use super::finding::FindingPart;
use crate::views::{self, IdleRow};

/// A fix must be able to save one part in so many of the run.
const LEAST_PART_OF_RUN: u64 = 20;
/// Host code that is in no region or known function, and is over this soon, only makes the calls.
const BETWEEN_CALLS_NS: u64 = 20_000;

pub struct RunEvidence<'a> {
    pub named: &'a Named<'a>,
    pub idle: &'a [IdleRow],
    /// The rows that a device timed, largest first.
    pub kernels: Vec<Row<'a>>,
    pub copies: Vec<Row<'a>>,
    /// Of a rank. Where the source does not say, the time of all that it timed.
    pub run_ns: u64,
    devices: u64,
}

impl<'a> RunEvidence<'a> {
    pub fn new(named: &'a Named, idle: &'a [IdleRow]) -> Self {
        let profile = named.profile;
        let [kernels, copies] = [Kind::Kernel, Kind::Copy].map(|kind| {
            let mut rows = named.rows(&[kind]);
            rows.retain(|row| row.clock == Clock::Device && !row.time.is_empty());
            rows
        });
        let ranks = profile.rank_count() as u64;
        let devices = if profile.devices.is_empty() { ranks } else { profile.devices.len() as u64 };
        let work_ns = || {
            let host_ns = named.total_ns(&[Kind::Region, Kind::Kernel, Kind::Api], Clock::Host);
            host_ns.max(named.total_ns(&[Kind::Kernel, Kind::Copy], Clock::Device))
        };
        // The work that a region launches can outlast it.
        let spans = profile.devices.iter().map(|it| it.span_ns).fold(0, u64::saturating_add);
        let run_ns =
            (profile.summed_wall_ns().unwrap_or_else(work_ns) / ranks).max(spans / devices);
        RunEvidence { named, idle, kernels, copies, run_ns, devices }
    }

    pub fn is_worth_saying(&self, gain_ns: u64) -> bool {
        gain_ns > 0 && gain_ns >= self.run_ns / LEAST_PART_OF_RUN
    }

    /// The most of a rank's run that `part_ns` stands for, out of all processes' `whole_ns` in `state`.
    pub fn per_rank(&self, state: LeadState, part_ns: u64, whole_ns: u64) -> u64 {
        let profile = self.named.profile;
        views::most_elapsed_ns(profile, state, part_ns, whole_ns) / profile.rank_count() as u64
    }

    /// The mean of a device, of figures that are summed over all.
    pub fn per_device(&self, figures: impl IntoIterator<Item = u64>) -> u64 {
        figures.into_iter().fold(0, u64::saturating_add) / self.devices
    }

    pub fn calls(&self, rows: &[&Row]) -> u64 {
        self.per_device(rows.iter().filter_map(|row| row.measured.calls))
    }

    pub fn time_ns(&self, rows: &[&Row]) -> u64 {
        self.per_device(rows.iter().map(|row| row.time.total_ns))
    }

    /// The idle time that the work of `rows` ended, in the pieces that `counts`.
    pub fn idle_before(&self, rows: &[&Row], counts: impl Fn(&IdlePiece) -> bool) -> u64 {
        let nodes: FxHashSet<usize> = rows.iter().flat_map(|row| &row.nodes).copied().collect();
        let is_before =
            |it: &IdlePiece| it.blame.before.is_some_and(|at| nodes.contains(&(at as usize)));
        let pieces = self.idle.iter().flat_map(|row| &row.pieces);
        self.per_device(pieces.filter(|it| is_before(it) && counts(it)).map(|it| it.total_ns))
    }

    pub fn identity(&self, row: &Row) -> &Identity {
        &self.named.profile.nodes[row.node].identity
    }

    pub fn name(&self, row: &Row) -> FindingPart {
        self.name_of_node(row.node)
    }

    /// A label that only repeats the site gives way to what sort of launch it is.
    pub fn name_of_node(&self, node: usize) -> FindingPart {
        let Identity { name, operation, kind, .. } = &self.named.profile.nodes[node].identity;
        FindingPart::Name(match Site::from_label(name) {
            Some(_) => operation.clone().unwrap_or_else(|| kind.name().into()),
            None => self.named.short_name(node).into(),
        })
    }
}

/// Whether it is the price of making a call and getting it to the device, whatever the call does.
pub fn is_overhead(piece: &IdlePiece) -> bool {
    let IdlePiece { blame, gaps, total_ns } = *piece;
    match blame.cause {
        IdleCause::Launch | IdleCause::Api => true,
        IdleCause::HostCode => {
            blame.node.or(blame.stack).is_none() && total_ns / gaps.max(1) < BETWEEN_CALLS_NS
        }
        _ => false,
    }
}
