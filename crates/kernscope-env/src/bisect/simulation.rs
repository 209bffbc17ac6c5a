//! The search against simulated trials, with seeded noise.

use std::rc::Rc;

use super::journal::Journal;
use super::ledger::TrialLedger;
use super::line::VersionLine;
use super::search::{Quest, Search};
use super::trial::{Candidate, Trial, TrialOutcome};
use super::{Confirmation, Culprit, Error, TrialVerdict, boundary};
use crate::install::Lock;
use crate::{Ecosystem, Package, PackageOrigin};

/// SplitMix64.
struct Dice(u64);

impl Dice {
    fn roll(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) as f64 / u64::MAX as f64
    }
}

/// Packages `p0`, `p1`, ... with releases `1.0.0` to `1.0.9`, judged by their last numbers.
struct World<Judge>(Judge);

fn package(name: &str, version: &str) -> Package {
    Package {
        origin: PackageOrigin::Registry(None),
        ..Package::new(Ecosystem::Julia, name, Some(version))
    }
}

fn patch(version: &str) -> usize {
    version.rsplit('.').next().unwrap().parse().unwrap()
}

impl<Judge: FnMut(&Candidate, &[usize]) -> TrialVerdict> Trial for World<Judge> {
    fn run(&mut self, candidate: &Candidate, _: usize) -> Result<TrialOutcome, Error> {
        let mut packages = candidate.lock.as_ref().map_or(Vec::new(), |lock| lock.packages.clone());
        for each in &mut packages {
            if let Some((donor, _)) =
                candidate.graft.as_ref().filter(|graft| graft.1.contains(&each.name))
            {
                *each = donor.copies(&each.name)[0].clone();
            }
            if candidate.package.as_ref() == Some(&each.name) {
                each.version = candidate.version.clone();
            }
        }
        let verdict = (self.0)(
            candidate,
            &packages.iter().map(|each| patch(&each.label())).collect::<Vec<_>>(),
        );
        let lock =
            (verdict != TrialVerdict::Skip).then(|| Rc::new(Lock { packages, ..Lock::default() }));
        Ok(TrialOutcome { verdict, note: None, lock, log: None })
    }

    fn releases(&mut self, _: Option<&Lock>, _: &str, _: &str) -> Result<Vec<String>, Error> {
        Ok((0..10).map(|patch| format!("1.0.{patch}")).collect())
    }
}

struct SearchResult {
    culprits: Vec<Culprit>,
    trials: usize,
    trials_to_culprit: usize,
}

fn search(
    quest: Quest,
    is_flaky: bool,
    judge: impl FnMut(&Candidate, &[usize]) -> TrialVerdict,
) -> Result<SearchResult, Error> {
    let (mut world, mut observer) = (World(judge), |_: super::SearchEvent| {});
    let mut journal = Journal::default();
    let mut search =
        Search::new(TrialLedger::new(&mut world, &mut journal, &mut observer, is_flaky));
    let culprits = search.run(&quest)?.into_iter().map(|finding| finding.culprit).collect();
    Ok(SearchResult {
        culprits,
        trials: search.ledger.records.len(),
        trials_to_culprit: search.trials_to_culprit,
    })
}

fn along(
    versions: &[String],
    bad_end: usize,
    is_flaky: bool,
    mut judge: impl FnMut(usize) -> TrialVerdict,
) -> Result<SearchResult, Error> {
    let quest = Quest::Versions(VersionLine::new(None, None, versions.to_vec(), bad_end).into());
    search(quest, is_flaky, |candidate, _| {
        judge(versions.iter().position(|v| Some(v) == candidate.version.as_ref()).unwrap())
    })
}

fn between(
    count: usize,
    is_flaky: bool,
    mut judge: impl FnMut(&[usize]) -> TrialVerdict,
) -> SearchResult {
    let lock = |version| {
        let packages = (0..count).map(|at| package(&format!("p{at}"), version)).collect();
        Rc::new(Lock { packages, ..Lock::default() })
    };
    search(Quest::Locks { good: lock("1.0.0"), bad: lock("1.0.8") }, is_flaky, |_, patches| {
        judge(patches)
    })
    .unwrap()
}

/// Versions in series of four.
fn versions(count: usize) -> Vec<String> {
    (0..count).map(|at| format!("0.{}.{}", at / 4 + 1, at % 4)).collect()
}

fn bad_if(is_bad: bool) -> TrialVerdict {
    if is_bad { TrialVerdict::Bad } else { TrialVerdict::Good }
}

fn named(found: &SearchResult) -> Vec<String> {
    let name = |culprit: &Culprit| {
        format!(
            "{} {}",
            culprit.package.as_deref().unwrap_or("-"),
            culprit.first_bad.as_ref().unwrap()
        )
    };
    let mut names: Vec<String> = found.culprits.iter().map(name).collect();
    names.sort();
    names
}

#[test]
fn a_steady_test_stays_within_log_n_plus_four_trials() {
    for count in (2..=40).chain([64, 65, 129]) {
        let versions = versions(count);
        for first_bad in 1..count {
            let found = along(&versions, count - 1, false, |at| bad_if(at >= first_bad)).unwrap();
            assert_eq!(found.culprits[0].first_bad.as_ref(), Some(&versions[first_bad]));
            assert_eq!(found.culprits[0].confirmation, Confirmation::Confirmed);
            assert!(
                found.trials_to_culprit <= boundary::halvings(count) + 4,
                "{first_bad} of {count}"
            );
            assert!(found.trials <= found.trials_to_culprit + 1);
        }
    }
}

#[test]
fn a_backported_fix_hides_neither_the_culprit_nor_the_second_bad_stretch() {
    for earlier in 0..12 {
        let history =
            "0.16.4 0.16.5 0.16.6 0.16.7 0.16.8 0.17.0 0.17.1 0.17.2".split(' ').map(str::to_owned);
        let versions: Vec<String> =
            (0..earlier).map(|patch| format!("0.15.{patch}")).chain(history).collect();
        for bad_end in [1, 2, 3, 5, 6] {
            let is_bad = |at: usize| matches!(at.checked_sub(earlier), Some(1..=3 | 5 | 6));
            let found =
                along(&versions, earlier + bad_end, false, |at| bad_if(is_bad(at))).unwrap();
            assert_eq!(named(&found), ["- 0.16.5"], "{earlier} earlier, up to {bad_end}");
            assert_eq!(found.culprits[0].fixed_in, ["0.16.8", "0.17.2"]);
        }
    }
}

#[test]
fn skips_give_a_range_only_where_they_hide_the_answer() {
    let versions = versions(32);
    for first_bad in 1..32 {
        let judge =
            |at| if (10..20).contains(&at) { TrialVerdict::Skip } else { bad_if(at >= first_bad) };
        let culprit = along(&versions, 31, false, judge).unwrap().culprits.remove(0);
        let (good, bad) =
            if (10..=20).contains(&first_bad) { (9, 20) } else { (first_bad - 1, first_bad) };
        assert_eq!(
            (culprit.last_good.as_ref(), culprit.first_bad.as_ref()),
            (Some(&versions[good]), Some(&versions[bad]))
        );
        assert_eq!(culprit.skipped, versions[good + 1..bad]);
    }
}

/// The share of seeded searches that name the right version, and their mean number of trials.
fn flaky_score(count: usize, is_flaky: bool, [when_good, when_bad]: [f64; 2]) -> (f64, f64) {
    const RUNS: u64 = 400;
    let versions = versions(count);
    let (mut right, mut trials) = (0, 0);
    for seed in 0..RUNS {
        let mut dice = Dice(seed);
        let first_bad = 1 + (dice.roll() * (count - 1) as f64) as usize;
        let judge = |at| bad_if(dice.roll() < if at >= first_bad { when_bad } else { when_good });
        if let Ok(found) = along(&versions, count - 1, is_flaky, judge) {
            right +=
                usize::from(found.culprits[0].first_bad.as_ref() == Some(&versions[first_bad]));
            trials += found.trials_to_culprit;
        }
    }
    let score = (right as f64 / RUNS as f64, trials as f64 / RUNS as f64);
    println!("{count} versions, flaky {is_flaky}, failing {when_good} and {when_bad}: {score:.3?}");
    score
}

#[test]
fn a_version_that_fails_half_the_time_is_named_95_times_in_100() {
    for count in [8, 32] {
        assert!(flaky_score(count, true, [0.0, 0.5]).0 >= 0.95);
    }
}

#[test]
fn good_versions_may_fail_now_and_then_too() {
    assert!(flaky_score(16, true, [0.05, 0.5]).0 >= 0.9);
    assert!(flaky_score(16, true, [0.1, 1.0]).0 >= 0.95);
}

#[test]
fn two_trials_that_disagree_turn_on_repeats() {
    let mut tries = [0; 8];
    // Version 3 is the first bad one, and passes its first trial.
    let judge = |at: usize| {
        tries[at] += 1;
        bad_if(at > 3 || at == 3 && tries[at] > 1)
    };
    let found = along(&versions(8), 7, false, judge).unwrap();
    assert_eq!(named(&found), ["- 0.1.3"]);
    assert!(found.culprits[0].confidence.unwrap() >= 0.99);
}

#[test]
fn a_test_that_is_only_noise_seldom_gives_a_sure_answer() {
    let sure = (0..60).filter(|&seed| {
        let mut dice = Dice(seed);
        let found = along(&versions(8), 7, true, |_| bad_if(dice.roll() < 0.5));
        found.is_ok_and(|found| found.culprits[0].confirmation == Confirmation::Confirmed)
    });
    assert!(sure.count() <= 6);
}

#[test]
fn a_search_that_cannot_get_sure_says_so() {
    let unsure = (0..40).filter_map(|seed| {
        let mut dice = Dice(seed);
        let judge = |at| bad_if(dice.roll() < if at >= 4 { 0.45 } else { 0.2 });
        let culprit = along(&versions(8), 7, true, judge).ok()?.culprits.remove(0);
        (culprit.confirmation == Confirmation::Unsure).then_some(culprit)
    });
    let unsure: Vec<Culprit> = unsure.collect();
    assert!(unsure.len() >= 10, "{}", unsure.len());
    assert!(
        unsure.iter().all(|culprit| culprit.confidence < Some(0.99) && culprit.later.is_empty())
    );
}

#[test]
fn one_package_among_many_is_found_with_its_version() {
    for culprit in 0..40 {
        let found = between(40, false, |patches| bad_if((3..9).contains(&patches[culprit])));
        assert_eq!(named(&found), [format!("p{culprit} 1.0.3")]);
        assert_eq!(found.culprits[0].fixed_in, ["1.0.9"]);
        assert!(found.trials_to_culprit <= 22, "{}", found.trials_to_culprit);
    }
}

#[test]
fn a_pair_that_fails_only_together_is_one_cause() {
    for (a, b) in (0..9).flat_map(|a| (a + 1..9).map(move |b| (a, b))) {
        let found = between(9, false, |patches| bad_if(patches[a] >= 2 && patches[b] >= 7));
        assert_eq!(named(&found), [format!("p{a} 1.0.2"), format!("p{b} 1.0.7")]);
        assert!(found.culprits.iter().all(|culprit| culprit.cause == 1));
    }
}

#[test]
fn two_separate_faults_are_both_found() {
    let found = between(9, false, |patches| bad_if(patches[1] >= 2 || patches[6] >= 7));
    assert_eq!(named(&found), ["p1 1.0.2", "p6 1.0.7"]);
    assert_ne!(found.culprits[0].cause, found.culprits[1].cause);
}

#[test]
fn packages_that_install_only_together_are_not_blamed_for_it() {
    for (a, b) in [(0, 8), (1, 2), (3, 7)] {
        let judge = |patches: &[usize]| {
            if patches[a] == patches[b] { bad_if(patches[4] >= 5) } else { TrialVerdict::Skip }
        };
        assert_eq!(named(&between(9, false, judge)), ["p4 1.0.5"]);
    }
}

#[test]
fn a_flaky_search_between_locks_is_right_95_times_in_100() {
    let right = (0..100).filter(|&seed| {
        let mut dice = Dice(seed);
        let culprit = seed as usize % 8;
        named(&between(8, true, |patches| bad_if(patches[culprit] >= 4 && dice.roll() < 0.5)))
            == [format!("p{culprit} 1.0.4")]
    });
    let right = right.count();
    println!("between locks: {right} of 100");
    assert!(right >= 95);
}
