//! The whole run, and the sum of the kernels on each clock.

use kernscope_profile::named::{Clock, Named};

use super::estimate::Series;
use super::verdict::Standard;
use super::{Change, ComparedRow, Coverage, Measure, Verdict, elapsed, measure};

/// The chance of a false alarm that each total is allowed.
const RISK: f64 = 0.005;
/// Starting a process alone can vary by some milliseconds.
const LEAST_CHANGE_OF_RUN_NS: f64 = 50e6;
const LEAST_CHANGE_OF_CPU_NS: f64 = 1e6;

/// What a total is of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Whole {
    /// The run, from its start to its end.
    Run,
    /// The host's time in all operators, as PyTorch's table states it.
    Cpu,
    /// The kernels on one clock.
    Kernels(Clock),
    /// The run less its host kernels. It is listed where work moved between the two.
    OutsideKernels,
}

/// The change in a sum.
#[derive(Debug, Clone)]
pub struct TotalChange {
    /// What it sums.
    pub of: Whole,
    /// Its change.
    pub time: Change,
}

/// The totals, and the change in the time outside host kernels if that can be told.
pub(super) fn judge(
    sides: [&[Named]; 2],
    kernels: &mut [ComparedRow],
    coverage: &Coverage,
    standard: Standard,
) -> (Vec<TotalChange>, Option<Change>) {
    let series = |times: [Option<Vec<f64>>; 2], is_whole| {
        let [before, after] = times.map(|side| side.filter(|all| all.iter().any(|&ns| ns > 0.0)));
        Series { before, after, lone_ratio: None, is_whole }.without_stall_check()
    };
    let judged = |series: &Series| standard.judge(std::slice::from_ref(series), RISK).remove(0);
    let mut totals = Vec::new();

    // Each tool starts and stops its clock in its own place.
    let [old_tool, new_tool] = sides.map(|runs| runs.first().map(|run| &run.profile.source));
    let wall_ns =
        |run: &Named| run.profile.wall_ns.filter(|_| old_tool == new_tool).map(|ns| ns as f64);
    let walls = sides.map(|runs| runs.iter().map(wall_ns).collect::<Option<Vec<f64>>>());
    let run = series(walls.clone(), coverage.covers_run());
    let cpu_ns = |run: &Named| run.profile.cpu_total_ns.map(|ns| ns as f64);
    let cpu = series(sides.map(|runs| runs.iter().map(cpu_ns).collect()), coverage.covers_run());
    for (of, stated, least_ns) in
        [(Whole::Run, run, LEAST_CHANGE_OF_RUN_NS), (Whole::Cpu, cpu, LEAST_CHANGE_OF_CPU_NS)]
    {
        if stated.before.is_some() && stated.after.is_some() {
            let time = judged(&stated);
            let is_large = time.difference_ns().abs() > least_ns;
            totals.push(TotalChange { of, time: time.unless_slight(is_large) });
        }
    }

    let in_kernels = |clock| sides.map(|runs| kernel_times(runs, clock, coverage));
    let on_host = in_kernels(Clock::Host);
    for (clock, times) in
        [(Clock::Device, in_kernels(Clock::Device)), (Clock::Host, on_host.clone())]
    {
        let sum = series(times.map(Some), coverage.covers_sum(clock));
        let lone_ratio = stall_free_ratio(kernels, clock).or(sum.lone_ratio);
        let sum = coverage.as_elapsed(Series { lone_ratio, ..sum }, clock);
        if sum.before.is_some() || sum.after.is_some() {
            let mut time = judged(&sum);
            agree_with_only_kernel(&mut time, &sum, kernels);
            totals.push(TotalChange { of: Whole::Kernels(clock), time });
        }
    }

    // Kernels that several threads launch can add up to more than the run.
    let rest = |side: usize| -> Option<Vec<f64>> {
        let both = walls[side].as_ref()?.iter().zip(&on_host[side]);
        both.map(|(wall, kernels)| (wall > kernels).then_some(wall - kernels)).collect()
    };
    let outside = series([rest(0), rest(1)], coverage.covers_sum(Clock::Host));
    let is_known = outside.before.is_some() && outside.after.is_some();
    (totals, is_known.then(|| judged(&outside)))
}

/// That of the sum of the kernels on one clock. A kernel that has none counts with its times.
fn stall_free_ratio(kernels: &[ComparedRow], clock: Clock) -> Option<(f64, f64)> {
    let (mut before_ns, mut least_ns, mut most_ns) = (0.0, 0.0, 0.0);
    for row in kernels {
        let [old_ns, new_ns] = [&row.before, &row.after].map(|side| {
            side.as_ref().filter(|it| it.clock == clock).map_or(0.0, Measure::total_ns)
        });
        let ratio = row.stall_free_ratio().filter(|_| old_ns > 0.0 && new_ns > 0.0);
        before_ns += old_ns;
        least_ns += ratio.map_or(new_ns, |(least, _)| least * old_ns);
        most_ns += ratio.map_or(new_ns, |(_, most)| most * old_ns);
    }
    (before_ns > 0.0).then(|| (least_ns / before_ns, most_ns / before_ns))
}

fn kernel_times(runs: &[Named], clock: Clock, coverage: &Coverage) -> Vec<f64> {
    let Some(mut all) = measure::all_kernels(runs, clock) else { return vec![0.0; runs.len()] };
    elapsed::of_slowest(runs, vec![&mut all], coverage);
    all.times(clock)
}

/// A total of one kernel is that kernel's change, and the two have one verdict. It is the
/// kernel's, unless the source has nothing by which to tell a stall in it.
fn agree_with_only_kernel(total: &mut Change, sum: &Series, kernels: &mut [ComparedRow]) {
    let is_all = |row: &&mut ComparedRow| row.is_matched() && row.times().has_times_of(sum);
    let Some(row) = kernels.iter_mut().find(is_all).filter(|_| sum.is_whole) else { return };
    let is_blind = row.time.interval.is_none() && row.stall_free_ratio().is_none();
    match is_blind && row.time.verdict == Verdict::Unsure {
        true => row.time = total.clone(),
        false => *total = row.time.clone(),
    }
}
