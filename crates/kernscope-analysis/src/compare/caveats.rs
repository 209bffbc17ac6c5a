//! What a reader must know before believing a verdict.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use kernscope_profile::named::{Clock, Named};
use kernscope_profile::{Profile, runs};

use super::{ComparedRow, Coverage, LONE_FACTOR, Measure};

/// How the counts of `after` lie to those of `before`, each given as its least and most.
pub(super) fn order(before: (u64, u64), after: (u64, u64)) -> Ordering {
    match () {
        () if after.0 > before.1 => Ordering::Greater,
        () if after.1 < before.0 => Ordering::Less,
        () => Ordering::Equal,
    }
}

fn firsts<'a>(before: &[Named<'a>], after: &[Named<'a>]) -> Option<[&'a Profile; 2]> {
    Some([before.first()?.profile, after.first()?.profile])
}

/// The ways in which the sides did different work.
pub(super) fn work(
    before: &[Named],
    after: &[Named],
    kernels: &[ComparedRow],
    coverage: &Coverage,
) -> Vec<String> {
    let Some([old, new]) = firsts(before, after) else { return Vec::new() };
    let mut notes = Vec::new();
    let that_matter = |test: &dyn Fn(&ComparedRow) -> bool| {
        kernels.iter().filter(|row| row.matters() && test(row)).count()
    };
    let recounted =
        that_matter(&|row| coverage.covers(row) && row.launches().is_some_and(Ordering::is_ne));
    let launches = |side: &[Named]| runs::launches(side.iter().map(|run| run.profile));
    let can_count = coverage.covers_sum(Clock::Device) && old.rank_count() == new.rank_count();
    let counts = launches(before).zip(launches(after)).filter(|_| can_count);
    let differs =
        |&(a, b): &((u64, u64), (u64, u64))| order(a, b).is_ne() && a.0.abs_diff(b.0) > a.0 / 100;
    if let Some((a, b)) = counts.filter(differs) {
        notes.push(format!("a run makes {} launches before and {} after", range(a), range(b)));
    } else if recounted > 0 {
        notes.push(format!("{} launched a different number of times", kernels_are(recounted)));
    }
    let resized = that_matter(&|row| {
        let sizes = row
            .before
            .as_ref()
            .zip(row.after.as_ref())
            .filter(|(a, b)| a.full_name == b.full_name && blocks(a) == blocks(b));
        sizes
            .and_then(|(a, b)| threads(a).zip(threads(b)))
            .is_some_and(|(a, b)| a.abs_diff(b) > a / 20)
    });
    if resized > 0 {
        notes.push(format!(
            "{} launched with a different number of threads in all",
            kernels_are(resized)
        ));
    }
    if old.rank_count() != new.rank_count() {
        let (a, b) = (old.rank_count(), new.rank_count());
        notes.push(format!("the number of ranks went from {a} to {b}"));
    }
    let arguments = |profile: &Profile| profile.command.get(1..).unwrap_or_default().join(" ");
    if old.source.is_none() && new.source.is_none() && arguments(old) != arguments(new) {
        let shown = |profile| {
            Some(arguments(profile))
                .filter(|it| !it.is_empty())
                .map_or("none".into(), |it| format!("`{it}`"))
        };
        notes.push(format!(
            "the program's arguments are {} before and {} after",
            shown(old),
            shown(new)
        ));
    }
    notes
}

fn kernels_are(count: usize) -> String {
    if count == 1 { "1 kernel is".into() } else { format!("{count} kernels are") }
}

fn range((least, most): (u64, u64)) -> String {
    if least == most { least.to_string() } else { format!("{least} to {most}") }
}

/// Where these differ, the number of threads is a matter of tuning and says nothing of the work.
fn blocks(measure: &Measure) -> BTreeSet<[u32; 3]> {
    measure.shapes.iter().map(|shape| shape.block).collect()
}

/// The threads of its largest launch.
fn threads(measure: &Measure) -> Option<u64> {
    let sized =
        measure.shapes.iter().filter(|it| it.grid[0] > 0 && it.block[0] > 0 || it.global.is_some());
    let sides =
        sized.map(|it| it.global.unwrap_or(it.grid).into_iter().chain(it.block.map(u64::from)));
    sides.map(|sides| sides.filter(|&side| side > 0).fold(1, u64::saturating_mul)).max()
}

/// What the verdicts cannot show.
pub(super) fn limits(
    before: &[Named],
    after: &[Named],
    kernels: &[ComparedRow],
    has_sums: bool,
) -> Vec<String> {
    let Some([old, new]) = firsts(before, after) else { return Vec::new() };
    let mut notes = Vec::new();
    match (before.len(), after.len()) {
        (1, 1) => notes.push(format!(
            "One run a side shows what was launched, how often, and where the time differs, but not \
             how much two runs differ by chance: the launches of one run are not independent. Only a \
             change of {LONE_FACTOR} times or more that no stall explains is called slower or faster. \
             Use `run --repeat 5`, or several profiles a side, to be sure."
        )),
        (1, _) | (_, 1) => notes.push("One side has a single run, which is taken to be as noisy as the other's.".into()),
        _ => {}
    }
    if old.source != new.source {
        let [a, b] = [old, new].map(|it| it.source.as_deref().unwrap_or("kernscope"));
        notes.push(format!(
            "The sides were measured by different tools ({a} and {b}), which need not time a kernel alike."
        ));
    }
    let is_across_clocks =
        |row: &ComparedRow| row.before.as_ref().is_some_and(|it| it.clock != row.latest().clock);
    if kernels.iter().any(is_across_clocks) {
        notes.push(
            "Some kernels were timed by the host on one side and by a device on the other.".into(),
        );
    }
    let has_only_sums = |run: &Named| {
        run.profile.rank_count() > 1
            && !crate::views::has_ranks(run)
            && run.profile.nodes.iter().all(|node| node.measured.rank_max_ns.is_none())
    };
    if before.iter().chain(after).any(has_only_sums) {
        notes.push("A job has only sums over its ranks, so its times are the mean of a rank, and a slow rank may not show.".into());
    }
    if !kernels.is_empty() && !kernels.iter().any(ComparedRow::is_matched) && !has_sums {
        notes.push(
            "No kernel is on both sides, by site or by name; are these the same program?".into(),
        );
    }
    notes
}
