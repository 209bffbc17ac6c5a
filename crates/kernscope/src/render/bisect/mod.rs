//! The progress and the result of a search.

mod commit;

use kernscope_env::bisect::{
    Confirmation, Culprit, SearchEvent, SearchReport, SearchStep, TrialRecord, TrialVerdict,
};
use kernscope_env::pins::PinLine;

pub use self::commit::{SlowerKernel, json};
use super::terminal::{FAINT, GOOD, HEADING, HOT, Terminal, WARM};
use super::{pins, prose, text, units};

/// Turns a search's events into lines for standard error.
pub struct SearchProgress {
    terminal: Terminal,
    /// The time of the trials so far, and their number.
    spent: (u64, u64),
    /// A step's title, which waits for a trial since the step may need none.
    title: Option<String>,
}

impl SearchProgress {
    /// Progress for a search that has not begun.
    pub fn new(terminal: Terminal) -> Self {
        SearchProgress { terminal, spent: (0, 0), title: None }
    }

    /// What to print for `event`. A trial's line is begun when it starts, and ended when it ends.
    pub fn line(&mut self, event: &SearchEvent) -> String {
        match *event {
            SearchEvent::Opened { folder, recorded } => {
                let resumed = format!(
                    "Resuming after {}. ",
                    units::counted(recorded as u64, "trial", "trials")
                );
                let line = format!(
                    "{}Journal and logs: {}",
                    if recorded > 0 { &resumed } else { "" },
                    folder.display()
                );
                self.terminal.paint(FAINT, &text::printable(&line)) + "\n"
            }
            SearchEvent::Step(ref step @ SearchStep::Flaky) => {
                self.terminal.paint(WARM, &title(step)) + "\n"
            }
            SearchEvent::Step(ref step) => {
                self.title = Some(title(step));
                String::new()
            }
            SearchEvent::Started { number, candidate, .. } => self.opening(number, candidate),
            SearchEvent::Finished { trial, left } => {
                let is_replayed = trial.duration_ns.is_none();
                let opening = if is_replayed {
                    self.opening(trial.number, &trial.candidate)
                } else {
                    String::new()
                };
                opening + &self.closing(trial, left)
            }
        }
    }

    fn opening(&mut self, number: usize, candidate: &str) -> String {
        let title = self
            .title
            .take()
            .map(|title| self.terminal.paint(HEADING, &text::printable(&title)) + "\n");
        format!("{}{number:>4}  {:<30} ", title.unwrap_or_default(), text::printable(candidate))
    }

    fn closing(&mut self, trial: &TrialRecord, left: usize) -> String {
        let verdict = match trial.verdict {
            TrialVerdict::Good => self.terminal.paint(GOOD, "good"),
            TrialVerdict::Bad => self.terminal.paint(HOT, "bad "),
            TrialVerdict::Skip => self.terminal.paint(WARM, "skip"),
        };
        let mut remarks = vec![
            trial
                .duration_ns
                .map_or("from the journal".to_owned(), |time| units::duration(time as f64)),
        ];
        remarks.extend(
            trial.note.as_deref().map(|note| text::crop(&text::printable(note), 160).into_owned()),
        );
        if let Some(time) = trial.duration_ns {
            self.spent = (self.spent.0 + time, self.spent.1 + 1);
            let minutes = (left as u64 * (self.spent.0 / self.spent.1) / 60_000_000_000) as usize;
            let wait = if minutes > 0 { format!(" ({minutes} min)") } else { String::new() };
            remarks.extend((left > 0).then(|| {
                format!("about {} left{wait}", units::counted(left as u64, "trial", "trials"))
            }));
        }
        format!(" {verdict}  {}\n", self.terminal.paint(FAINT, &remarks.join("; ")))
    }
}

fn title(step: &SearchStep) -> String {
    match *step {
        SearchStep::Packages { count } => format!(
            "Searching among {}",
            units::counted(count as u64, "changed package", "changed packages")
        ),
        SearchStep::Versions { package: Some(package), count } => {
            format!("Searching {count} versions of {package}")
        }
        SearchStep::Versions { package: None, count } => format!("Searching {count} versions"),
        SearchStep::Commits { submodule, count } => format!(
            "Searching {}{}",
            units::counted(count as u64, "commit", "commits"),
            submodule.map(|path| format!(" of {path}")).unwrap_or_default()
        ),
        SearchStep::Confirm => "Confirming".to_owned(),
        SearchStep::Later => "Looking for a later release with the fix".to_owned(),
        SearchStep::Flaky => {
            "Two trials disagree, so the test is flaky. Repeating trials until the answer is sure."
                .to_owned()
        }
    }
}

/// The culprits, how sure each is, the later releases, and last the pin or the change in the code.
pub fn report(report: &SearchReport, kernels: &[SlowerKernel], terminal: Terminal) -> String {
    let (commits, versions) =
        report.culprits.split_at(report.culprits.partition_point(|it| it.subject.is_some()));
    let mut parts: Vec<String> =
        commits.iter().map(|each| commit::culprit(each, terminal)).collect();
    if !commits.is_empty() && !versions.is_empty() {
        parts.push(
            "That commit changes the lock file, and the fault came with its packages.\n".into(),
        );
    }
    let mut pin: Vec<&PinLine> = Vec::new();
    for (at, together) in versions.chunk_by(|a, b| a.cause == b.cause).enumerate() {
        if at > 0 {
            parts.push("With that undone, the test still fails for another reason.\n".to_owned());
        }
        if together.len() > 1 {
            let is_each_needed =
                together.iter().all(|each| each.confirmation == Confirmation::Confirmed);
            let how = if is_each_needed {
                "break the test only together, so holding one back is enough"
            } else {
                "do not install apart, so any of them may be at fault"
            };
            parts.push(format!("These {} changes {how}.\n", together.len()));
        }
        parts.extend(together.iter().map(|each| culprit(each, terminal)));
        pin.extend(
            together
                .iter()
                .map(|each| &each.pin)
                .find(|lines| !lines.is_empty())
                .into_iter()
                .flatten(),
        );
    }
    let fixes = report.trials - report.trials_to_culprit;
    let more = if fixes > 0 {
        format!(", and {fixes} more for the later releases")
    } else {
        String::new()
    };
    parts.push(format!(
        "That took {}{more}.\n",
        units::counted(report.trials_to_culprit as u64, "trial", "trials")
    ));
    if !pin.is_empty() {
        parts.push(pins::lines_to_write(
            "For a pin that reaches users, put this in",
            &pin,
            terminal,
        ));
    }
    parts.extend(kernels.iter().map(|kernel| commit::code(kernel, terminal)));
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn culprit(culprit: &Culprit, terminal: Terminal) -> String {
    let name = culprit.package.as_ref().map_or(String::new(), |name| format!("{name} "));
    let is_unsure = culprit.confirmation == Confirmation::Unsure;
    let headline = match (&culprit.last_good, &culprit.first_bad, &culprit.skipped[..]) {
        (Some(good), Some(bad), _) if is_unsure => {
            format!("Not sure. The likeliest change is from {name}{good} to {bad}.")
        }
        (Some(good), Some(bad), []) => {
            format!("{name}{bad} is the first bad version; {good} is the last good one.")
        }
        (Some(good), Some(bad), skipped) => {
            format!(
                "The first bad version is one of {name}{} to {bad}; {good} is the last good one.",
                skipped[0]
            )
        }
        (None, bad, _) => {
            format!("Adding {name}{} breaks the test.", bad.as_deref().unwrap_or_default())
        }
        (Some(good), None, _) => format!("Removing {name}{good} breaks the test."),
    };
    let moved = prose::series(&culprit.moved_with_it, 6);
    let mut notes = vec![match culprit.confirmation {
        Confirmation::Confirmed => {
            "Confirmed: with only this change undone, the test passes.".to_owned()
        }
        Confirmation::Tied if moved.is_empty() => {
            "Not confirmed: this change cannot be undone alone.".to_owned()
        }
        Confirmation::Tied => {
            format!("Not confirmed: it cannot be undone alone, so {moved} may be at fault instead.")
        }
        Confirmation::NotAlone => {
            format!("Not confirmed: undoing it alone is not enough, as {moved} changed with it.")
        }
        Confirmation::Unsure => {
            "The test is too flaky to settle it in a fair number of trials.".to_owned()
        }
    }];
    if !culprit.skipped.is_empty() {
        notes.push(format!("{} could not be tested.", prose::series(&culprit.skipped, 6)));
    }
    notes.extend(culprit.confidence.map(likelihood));
    notes.extend(later_releases(culprit));
    finding(&headline, &notes, terminal)
}

fn likelihood(chance: f64) -> String {
    let percent = (1000.0 * chance).floor().min(999.0) / 10.0;
    format!("The repeated trials make it {percent:.1}% likely.")
}

fn finding(headline: &str, notes: &[String], terminal: Terminal) -> String {
    let body: String = notes.iter().map(|note| prose::paragraph(note, 2, terminal)).collect();
    format!("{}\n{body}", terminal.paint(HEADING, &text::printable(headline)))
}

fn later_releases(culprit: &Culprit) -> Option<String> {
    let newest = culprit.later.last()?.versions.last()?;
    if culprit.fixed_in.is_empty() {
        return Some(format!(
            "No fix was found: {newest}, the newest version that could be tested, is bad."
        ));
    }
    let stretches = culprit.later.iter().map(|stretch| {
        let verdict = if stretch.good { "good" } else { "bad" };
        match &stretch.versions[..] {
            [first, .., last] => format!("{first} to {last} {verdict}"),
            one => format!("{} {verdict}", one.concat()),
        }
    });
    Some(format!(
        "Fixed in {}: {}.",
        prose::series(&culprit.fixed_in, 6),
        stretches.collect::<Vec<_>>().join(", ")
    ))
}
