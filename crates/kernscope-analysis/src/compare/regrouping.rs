//! What to make of kernels that only one side has. Their work may have gone to another kernel of
//! their function, or out of sight, and neither is a change of speed.

use std::collections::{BTreeMap, HashMap, HashSet};

use kernscope_profile::named::Clock;

use super::places::FunctionKey;
use super::{
    Change, ComparedRow, Coverage, Measure, SHARE_THAT_MATTERS, TotalChange, Verdict, Whole,
};

/// All the kernels of a function that gained or lost some.
#[derive(Debug, Clone)]
pub struct FunctionSum {
    /// Their sum. Its site has no line.
    pub row: ComparedRow,
    /// The [`ComparedRow::id`] of each.
    pub members: Vec<usize>,
}

/// The sums, not yet judged. A kernel's id is its index.
pub(super) fn function_sums(kernels: &[ComparedRow], coverage: &Coverage) -> Vec<FunctionSum> {
    fn place(side: &Option<Measure>) -> Option<FunctionKey<'_>> {
        side.as_ref().filter(|it| it.site.function.is_some()).map(|it| FunctionKey::of(&it.site))
    }
    // A function is known by where it is after. Its matched kernels say where that is.
    let after: HashSet<FunctionKey> = kernels.iter().filter_map(|row| place(&row.after)).collect();
    let moves = kernels.iter().filter_map(|row| place(&row.before).zip(place(&row.after)));
    let moves: HashMap<FunctionKey, FunctionKey> =
        moves.filter(|(from, _)| !after.contains(from)).collect();
    let mut functions: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for row in kernels.iter().filter(|row| coverage.covers_sum(row.latest().clock)) {
        let was = || place(&row.before).map(|it| moves.get(&it).cloned().unwrap_or(it));
        if let Some(place) = place(&row.after).or_else(was) {
            functions.entry((place, row.latest().clock)).or_default().push(row.id);
        }
    }
    functions.into_values().filter_map(|members| sum_of(kernels, members)).collect()
}

fn sum_of(kernels: &[ComparedRow], members: Vec<usize>) -> Option<FunctionSum> {
    let rows = || members.iter().map(|&at| &kernels[at]);
    let ns = |row: &ComparedRow| row.latest().total_ns();
    let lone_ns: f64 = rows().filter(|row| !row.is_matched()).map(ns).sum();
    if lone_ns <= SHARE_THAT_MATTERS * rows().map(ns).sum::<f64>() {
        return None;
    }
    let side = |of: fn(&ComparedRow) -> &Option<Measure>| {
        let parts: Vec<Measure> = rows().filter_map(|row| of(row).clone()).collect();
        let site = parts.iter().find(|it| it.site.function.is_some())?.site.clone();
        let name = format!("all kernels of {}", site.function.as_deref()?);
        Some(Measure::union(parts)?.into_sum(name, &site))
    };
    let row =
        ComparedRow::unjudged(0, [Some(side(|row| &row.before)?), Some(side(|row| &row.after)?)]);
    Some(FunctionSum { row, members })
}

/// Whether `other` is the opposite of `change`, and at least half its size.
pub(crate) fn offsets(other: f64, change: f64) -> bool {
    other * change < 0.0 && 2.0 * other.abs() >= change.abs()
}

/// A kernel that grew by what its function's removed kernels had, or shrank by what the added ones
/// have, is left to the function's sum. That cannot be so if its code is as it was.
pub(super) fn mark_regrouped(kernels: &mut [ComparedRow], sums: &[FunctionSum]) {
    for FunctionSum { members, .. } in sums {
        let lone = members.iter().map(|&at| &kernels[at]).filter(|row| !row.is_matched());
        let (added, removed): (Vec<f64>, Vec<f64>) =
            lone.map(|row| row.time.difference_ns()).partition(|&ns| ns > 0.0);
        let lone_ns: [f64; 2] = [added.iter().sum(), removed.iter().sum()];
        for &at in members {
            let row = &mut kernels[at];
            let is_large = row.time.growth().is_some_and(|it| it.abs() > super::DRIFT);
            let is_offset = lone_ns.iter().any(|&ns| offsets(ns, row.time.difference_ns()));
            if is_large && is_offset && !has_same_code_and_launches(row) {
                row.overrule(Verdict::Regrouped);
            }
        }
    }
}

fn has_same_code_and_launches(row: &ComparedRow) -> bool {
    let [before, after] = [&row.before, &row.after].map(|side| {
        let code = side.iter().flat_map(|it| it.code.iter());
        code.filter_map(|it| it.fingerprint.as_deref()).collect::<Vec<_>>()
    });
    !before.is_empty() && before == after && row.launches().is_some_and(|it| it.is_eq())
}

/// Marks as moved the time that came or went with added and removed kernels, if the rest of the run
/// shows the opposite. On the host that is the time `outside` kernels. A device's clock cannot be
/// held against the host's, so there it takes a whole run that surely went the other way.
pub(super) fn mark_moved(
    kernels: &mut [ComparedRow],
    sums: &mut [FunctionSum],
    totals: &mut Vec<TotalChange>,
    mut outside: Option<Change>,
) {
    let summed: HashSet<usize> = sums.iter().flat_map(|it| &it.members).copied().collect();
    for clock in [Clock::Host, Clock::Device] {
        let time_of = |of: Whole| totals.iter().position(|it| it.of == of);
        let (Some(run), Some(total)) = (time_of(Whole::Run), time_of(Whole::Kernels(clock))) else {
            continue;
        };
        let is_lone = |row: &ComparedRow| !row.is_matched() && !summed.contains(&row.id);
        let units = kernels.iter().filter(|row| is_lone(row)).chain(sums.iter().map(|it| &it.row));
        let units = units.filter(|row| row.latest().clock == clock);
        let net_ns: f64 = units.map(|row| row.time.difference_ns()).sum();
        let Change { before_ns, after_ns, verdict, .. } = totals[total].time;
        let largest_ns = before_ns.unwrap_or(0.0).max(after_ns.unwrap_or(0.0));
        let opposite = if net_ns < 0.0 { Verdict::Slower } else { Verdict::Faster };
        let is_offset = match clock {
            Clock::Host => outside.as_ref().is_some_and(|it| offsets(it.difference_ns(), net_ns)),
            Clock::Device => totals[run].time.verdict == opposite,
        };
        if verdict == Verdict::Unknown
            || !is_offset
            || net_ns.abs() < SHARE_THAT_MATTERS * largest_ns
        {
            continue;
        }
        let has_part = |row: &ComparedRow| {
            row.latest().clock == clock && row.time.difference_ns() * net_ns > 0.0
        };
        let mut in_moved_sums = HashSet::new();
        for sum in sums.iter_mut().filter(|it| has_part(&it.row)) {
            sum.row.overrule(Verdict::Moved);
            in_moved_sums.extend(sum.members.iter().copied());
        }
        for row in kernels.iter_mut().filter(|row| has_part(row) && !row.is_matched()) {
            if is_lone(row) || in_moved_sums.contains(&row.id) {
                row.overrule(Verdict::Moved);
            }
        }
        if 2.0 * net_ns.abs() >= totals[total].time.difference_ns().abs() {
            totals[total].time.overrule(Verdict::Moved);
        }
        if let Some(mut time) = outside.take_if(|_| clock == Clock::Host) {
            time.overrule(Verdict::Moved);
            totals.push(TotalChange { of: Whole::OutsideKernels, time });
        }
    }
}
