//! Which figures both sides have whole. No other figure gets a verdict.

use kernscope_profile::named::{Clock, Named};
use kernscope_profile::{Ending, Kind, Lack, Omissions, Profile, runs};

use super::estimate::Series;
use super::{ComparedRow, DRIFT, Measure, cropped, names, unfinished};

/// How many short-lived processes happen to be alive at once varies by less than this factor.
const LEAST_WIDENING: f64 = 1.5;

/// What each side lacks.
#[derive(Debug, Clone, Default)]
pub struct Coverage {
    /// Before and after.
    pub sides: [Omissions; 2],
    /// Whether every run with several processes or devices at once has each one's figures.
    pub has_each_worker: bool,
    /// If not: how many a sum of host times is over, before and after.
    host_widths: [u32; 2],
    /// Likewise for a sum of device times.
    device_widths: [u32; 2],
}

impl Coverage {
    pub(crate) fn of(sides: [&[Named]; 2]) -> Self {
        let mut coverage = Coverage::default();
        for side in 0..2 {
            let lacks = &mut coverage.sides[side];
            sides[side].iter().for_each(|run| lacks.absorb(run.profile.unseen()));
            if let Some(reason) = failure(sides[side], sides[1 - side]) {
                lacks.add(Lack::PartOfRun, reason);
            }
            let tests = [unfinished::early_end, lone_rank, fewer_tables];
            if let Some(reason) = tests.iter().find_map(|test| test(sides[side], sides[1 - side])) {
                lacks.add(Lack::PartOfRun, reason);
            }
            // A text that was cut between two tables has nothing to show for it.
            let is_imported = sides[side].iter().all(|run| run.profile.source.is_some());
            if is_imported && !has_kernels(sides[side]) && has_kernels(sides[1 - side]) {
                lacks.add(Lack::Rows, "It lists no kernels at all, and the other side does.");
            }
        }
        coverage.note_workers(sides);
        coverage
    }

    fn note_workers(&mut self, sides: [&[Named]; 2]) {
        let runs = || sides.into_iter().flatten().map(|run| run.profile);
        let is_known = |run: &Profile| run.rank_count() == 1 && !run.workers.shares.is_empty();
        // A profile from before processes were counted may have had any number.
        if runs().any(|run| run.source.is_none() && run.workers.processes == 0) {
            return;
        }
        self.has_each_worker = runs().any(is_known)
            && runs().all(|run| is_known(run) || width(run, Clock::Device) == 1);
        if self.has_each_worker {
            return;
        }
        let widths = |clock| {
            sides.map(|runs| runs.iter().map(|run| width(run.profile, clock)).max().unwrap_or(1))
        };
        (self.host_widths, self.device_widths) = (widths(Clock::Host), widths(Clock::Device));
        let Some(clock) =
            [Clock::Host, Clock::Device].into_iter().find(|&it| self.widening(it).is_some())
        else {
            return;
        };
        let [before, after] = widths(clock);
        let what = if clock == Clock::Host { "processes" } else { "devices" };
        let reason = format!(
            "Its times are sums over up to {} {what} at once, against {} on the other side, and a \
             sum is not elapsed time.",
            before.max(after),
            before.min(after)
        );
        self.sides[usize::from(after > before)].add(Lack::ElapsedTime, reason);
    }

    /// By what factor more processes or devices go into a sum after than before, if it differs.
    fn widening(&self, clock: Clock) -> Option<f64> {
        let widths = if clock == Clock::Host { self.host_widths } else { self.device_widths };
        let [before, after] = widths.map(|width| f64::from(width.max(1)));
        (before.max(after) >= LEAST_WIDENING * before.min(after)).then_some(after / before)
    }

    /// Withholds the verdict on a sum whose change may only be in how much ran at once. A sum over
    /// four devices can be four times as large, and take no longer.
    pub(super) fn as_elapsed(&self, mut series: Series, clock: Clock) -> Series {
        if let Some((factor, shift)) = self.widening(clock).zip(series.shift()) {
            let (reach, slack) = (factor.ln(), DRIFT.ln_1p());
            series.is_whole &= !(reach.min(0.0) - slack..=reach.max(0.0) + slack).contains(&shift);
        }
        series
    }

    /// Whether neither side lacks anything that was timed.
    pub fn is_whole(&self) -> bool {
        self.sides.iter().flat_map(Omissions::iter).all(|(lack, _)| lack == Lack::Samples)
    }

    /// Whether either side lacks this.
    pub fn lacks(&self, lack: Lack) -> bool {
        self.sides.iter().any(|side| side.has(lack))
    }

    pub(crate) fn covers_run(&self) -> bool {
        !self.lacks(Lack::PartOfRun)
    }

    pub(crate) fn covers_launches(&self, clock: Clock) -> bool {
        let lacks_device_work = clock == Clock::Device && self.lacks(Lack::DeviceWork);
        self.covers_run() && !self.lacks(Lack::Launches) && !lacks_device_work
    }

    /// Whether a sum of rows on this clock is whole.
    pub(crate) fn covers_sum(&self, clock: Clock) -> bool {
        self.covers_launches(clock) && !self.lacks(Lack::Rows)
    }

    pub(super) fn covers(&self, row: &ComparedRow) -> bool {
        let mut sides = row.before.iter().chain(&row.after);
        sides.all(|it| self.covers_launches(it.clock))
            && (!self.lacks(Lack::Rows) || is_matched_by_name_alone(row))
    }
}

/// The most processes or devices that may have run at once, of those in a sum on this clock.
fn width(run: &Profile, clock: Clock) -> u32 {
    let devices = if clock == Clock::Device { run.workers.devices_at_once } else { 1 };
    run.workers.processes_at_once.max(1).saturating_mul(devices.max(1))
}

/// One rank of a job can be held against one process, but not against a whole job.
fn lone_rank(ours: &[Named], theirs: &[Named]) -> Option<String> {
    let is_job = |run: &Named| run.profile.rank_count() > 1 && run.profile.part_of_job().is_none();
    let (_, reason) = ours.iter().find_map(|run| run.profile.part_of_job())?;
    theirs.iter().any(is_job).then_some(reason)
}

fn fewer_tables(ours: &[Named], theirs: &[Named]) -> Option<String> {
    let least = ours.iter().map(|run| run.profile.tables.unwrap_or(1)).min()?;
    let most = theirs.iter().filter_map(|run| run.profile.tables).max()?;
    (least < most && ours[0].profile.source == theirs[0].profile.source)
        .then(|| format!("The other side is the sum of {most} tables, and this one has {least}."))
}

fn has_kernels(runs: &[Named]) -> bool {
    runs.iter().flat_map(|run| &run.profile.nodes).any(|node| node.identity.kind == Kind::Kernel)
}

/// Any other pair, or the want of one, might not hold if the missing rows were there.
fn is_matched_by_name_alone(row: &ComparedRow) -> bool {
    let Some((before, after)) = row.before.as_ref().zip(row.after.as_ref()) else { return false };
    let is_plain = |it: &Measure| it.parts == 1 && !cropped::is_cropped(&it.full_name);
    before.full_name == after.full_name
        && is_plain(before)
        && is_plain(after)
        && names::stable(&before.full_name).ordinals.is_empty()
}

/// A status other than 0 is a failure, unless every run has it and gets as far.
fn failure(ours: &[Named], theirs: &[Named]) -> Option<String> {
    let code = ours.iter().find_map(|run| match run.profile.ending {
        Some(Ending::Exited(code @ 1..)) => Some(code),
        _ => None,
    })?;
    if ours.iter().chain(theirs).any(|run| run.profile.ending != Some(Ending::Exited(code))) {
        return Some(format!("The program exited with status {code}, which not all runs did."));
    }
    let launches = |side: &[Named]| runs::launches(side.iter().map(|run| run.profile));
    let ((_, our_most), (their_least, _)) = launches(ours).zip(launches(theirs))?;
    (our_most < their_least).then(|| {
        format!(
            "The program exited with status {code}, after fewer launches than on the other side."
        )
    })
}
