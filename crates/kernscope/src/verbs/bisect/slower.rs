//! `bisect --slower`: a candidate is bad if `compare` finds it slower than the good end.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use kernscope_analysis::compare::{self, BaselineNode, Change, Comparison, Measure};
use kernscope_analysis::gate;
use kernscope_analysis::side::Side;
use kernscope_env::bisect::{Error, ExitCodeTest, Stage, Test, TrialVerdict};
use kernscope_profile::{Profile, runs, saving};

use crate::render::compare::wording;
use crate::verbs::inputs;

/// A candidate that is still in doubt after this many sets of runs is skipped.
const ROUNDS: usize = 3;
/// The good end's runs stay beside the journal, for a search that is resumed.
const BASELINE: &str = "baseline.ksp";
/// So do the nodes of those runs that `--kernel` was found to mean.
const ANCHORS: &str = "kernel.json";

#[derive(Debug)]
pub struct SlowerTest {
    pub command: ExitCodeTest,
    /// Such as 0.1.
    pub growth: f64,
    pub kernel: Option<String>,
    /// The runs in a round.
    pub repeat: u32,
}

type Judgement = (TrialVerdict, Option<String>);

impl Test for SlowerTest {
    fn identity(&self) -> String {
        format!("{self:?}")
    }

    fn judge(&mut self, stage: &Stage) -> Result<Judgement, Error> {
        let baseline = stage.work().join(BASELINE);
        if !baseline.exists() {
            return self.measure_baseline(stage, &baseline);
        }
        let mut measured = Vec::new();
        for round in 1..=ROUNDS {
            match self.measure(stage, self.repeat)? {
                Ok(runs) => measured.extend(runs),
                Err(judgement) => return Ok(judgement),
            }
            let comparison = compared(load(&baseline)?, measured.clone(), self.growth)?;
            let anchors = self.anchors(stage, &comparison);
            if let Some(judgement) = self.decide(&comparison, &anchors, round == ROUNDS) {
                if judgement.0 == TrialVerdict::Bad && !anchors.is_empty() {
                    fs::write(stage.work().join(ANCHORS), serde_json::json!(anchors).to_string())?;
                }
                return Ok(judgement);
            }
        }
        Ok((TrialVerdict::Skip, Some(format!("{} runs cannot tell", measured.len()))))
    }
}

impl SlowerTest {
    /// A line moves from commit to commit, so the bad end settles which kernel is meant.
    fn anchors(&self, stage: &Stage, comparison: &Comparison) -> Vec<BaselineNode> {
        let settled = settled_anchors(stage.work());
        let pattern = self.kernel.as_deref().filter(|_| stage.commit.is_some());
        settled.or_else(|| Some(comparison.anchors(pattern?))).unwrap_or_default()
    }

    /// Every later verdict rests on these runs, so there are twice as many.
    fn measure_baseline(&self, stage: &Stage, path: &Path) -> Result<Judgement, Error> {
        let runs = match self.measure(stage, 2 * self.repeat)? {
            Ok(runs) => runs,
            Err(judgement) => return Ok(judgement),
        };
        // The kernel may be named as the bad commit has it.
        let pattern = self.kernel.as_deref().filter(|_| stage.commit.is_none());
        compared(runs.clone(), runs.clone(), self.growth)?.choose(pattern).map_err(setup)?;
        saving::save_profile(path, &runs::join(runs)).map_err(setup)?;
        Ok((TrialVerdict::Good, Some("the baseline".into())))
    }

    /// The runs, or the verdict on a test that did not finish. One more run goes first, to build,
    /// compile and fill caches.
    fn measure(&self, stage: &Stage, count: u32) -> Result<Result<Vec<Profile>, Judgement>, Error> {
        let ExitCodeTest { program, arguments, timeout, on_timeout } = &self.command;
        let path = profile_of(stage.work(), stage.commit);
        let mut options =
            ["run", "--repeat", &(count + 1).to_string()].map(OsString::from).to_vec();
        options.extend(stage.commit.is_none().then(|| "--no-code".into()));
        options.push("-o".into());
        let program = stage.command(program, &[]).get_program().to_owned();
        let words =
            [&options[..], &[path.clone().into(), "--".into(), program], arguments].concat();
        let mut command = stage.command(std::env::current_exe()?.as_os_str(), &words);
        Ok(match stage.run(&mut command, timeout.map(|each| each.saturating_mul(count + 1)))? {
            None => Err((*on_timeout, Some("timed out".into()))),
            Some(status) if !status.success() => {
                Err((TrialVerdict::Skip, Some(format!("it failed with {status}"))))
            }
            Some(_) => Ok(load(&path)?.into_iter().skip(1).collect()),
        })
    }

    /// Nothing while more runs could change the verdict.
    fn decide(
        &self,
        comparison: &Comparison,
        anchors: &[BaselineNode],
        is_last_round: bool,
    ) -> Option<Judgement> {
        let chosen = self.kernel.as_deref().map(|it| comparison.choose_anchored(it, anchors));
        let paths = wording::paths(comparison);
        let watched = gate::watched(comparison, chosen.as_ref());
        let subjects: Vec<_> =
            watched.iter().map(|it| (wording::watched(it, &paths), it.change())).collect();
        let is_blind = subjects.iter().any(|(_, it)| it.verdict == compare::Verdict::Unknown);
        let judged = subjects.iter().filter(|(_, change)| !change.verdict.is_withheld());
        let measured = judged.filter_map(|(name, change)| Some((change.growth()?, name, *change)));
        let mut measured: Vec<(f64, &String, &Change)> = measured.collect();
        measured.sort_by(|a, b| b.0.total_cmp(&a.0));
        let note = |&(growth, name, _): &(f64, &String, _)| {
            Some(format!("{name} {}", wording::growth(growth)))
        };

        let is_slower = |it: &&(f64, _, &Change)| {
            it.0 >= self.growth && it.2.verdict == compare::Verdict::Slower
        };
        if let Some(slower) = measured.iter().find(is_slower) {
            return Some((TrialVerdict::Bad, note(slower)));
        }
        if is_blind {
            let sides = ["the baseline", "this one"].map(String::from);
            return Some((TrialVerdict::Skip, Some(wording::unseen(comparison, &sides).join(" "))));
        }
        if chosen.is_some_and(|it| it.has_moved_work(comparison)) {
            return Some((TrialVerdict::Skip, Some(wording::CHOSEN_WORK_MOVED.into())));
        }
        let Some(worst) = measured.first() else {
            return Some((TrialVerdict::Skip, Some("the kernel was not launched".into())));
        };
        let is_cleared = |&(growth, _, change): &(f64, _, &Change)| {
            let (least, most) = change.interval.unwrap_or((growth, growth));
            most < self.growth
                || growth < self.growth / 2.0
                || is_last_round && (growth < self.growth || least <= 0.0)
        };
        measured.iter().all(is_cleared).then(|| (TrialVerdict::Good, note(worst)))
    }
}

fn settled_anchors(work: &Path) -> Option<Vec<BaselineNode>> {
    serde_json::from_slice(&fs::read(work.join(ANCHORS)).ok()?).ok()
}

/// The kernels that the search has watched, as one commit's `runs` have them.
pub fn watched_in(work: &Path, pattern: &str, runs: Vec<Profile>) -> anyhow::Result<Vec<Measure>> {
    let comparison = compared(load(&work.join(BASELINE))?, runs, compare::DRIFT)?;
    let chosen = comparison.choose_anchored(pattern, &settled_anchors(work).unwrap_or_default());
    Ok(chosen.kernels.iter().filter_map(|&at| comparison.kernels[at].after.clone()).collect())
}

fn compared(
    before: Vec<Profile>,
    after: Vec<Profile>,
    tolerance: f64,
) -> Result<Comparison, Error> {
    let [before, after] = side_by_side(before, after)?;
    Ok(Comparison::of(&before.named(), &after.named(), tolerance))
}

pub fn side_by_side(before: Vec<Profile>, after: Vec<Profile>) -> Result<[Side; 2], Error> {
    let mut sides = [before, after].map(Side::of);
    Side::prepare(sides.each_mut(), &Default::default(), Default::default()).map_err(setup)?;
    Ok(sides)
}

/// Where a trial's runs go. Those of a commit stay, with their code, for the end of the search.
pub fn profile_of(work: &Path, commit: Option<&str>) -> PathBuf {
    work.join(format!("{}.ksp", commit.unwrap_or("trial")))
}

fn load(path: &Path) -> Result<Vec<Profile>, Error> {
    inputs::open_runs(&[path]).map_err(setup)
}

fn setup(error: impl std::fmt::Display) -> Error {
    Error::Setup(format!("{error:#}"))
}
