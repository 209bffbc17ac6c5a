//! Waits for the program and then for its profile, saving as it goes in case this process is killed.

use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant, SystemTime};

use kernscope_profile::recording::ONE_NODE;
use kernscope_profile::{Ending, Profile};

use super::child::{self, Child, ChildEvent};
use super::job::Seat;
use super::output::Output;
use super::scratch::RunFolder;
use super::scribe::{ProfileRequest, RunFacts, Scribe};
use super::snapshot::Snapshot;
use crate::source_files;

const SAVE_EVERY: Duration = Duration::from_secs(60);
/// A rank saves sooner at first: when one fails, MPICH's launcher kills the rest without warning.
const RANKS_FIRST_SAVE: Duration = Duration::from_secs(4);
/// How long after `SIGTERM` a program that is still there is saved, as `SIGKILL` may be near.
const TIME_TO_DIE: Duration = Duration::from_millis(100);
/// How long a profile that is being made is waited for, once a signal has said to stop.
const GRACE: Duration = Duration::from_millis(500);
/// How often to turn from the scribe to the signals, or the other way.
const GLANCE: Duration = Duration::from_millis(20);

/// Returns how the program ended, and its profile. The first run of a series saves `drafts`.
pub fn supervise(
    child: &mut Child,
    scratch: &mut RunFolder,
    subject: RunFacts,
    drafts: Option<&mut Output>,
) -> (Ending, Profile) {
    // Later runs have the first one's environment, and are not disturbed by another look at it.
    // The same goes for later ranks.
    let seat = drafts.as_ref().map(|output| output.seat());
    let snapshot = seat
        .filter(|it| it.is_none_or(Seat::leads))
        .map(|_| Snapshot::start(&subject.outline.command));
    let first_save = if seat.flatten().is_some() { RANKS_FIRST_SAVE } else { SAVE_EVERY };
    let running = Ending::Running { recording: scratch.path().to_owned() };
    let stub = Profile { ending: Some(running.clone()), ..subject.outline.clone() };
    let keeps_trace = subject.keeps_trace;
    let scribe = Scribe::start(subject, child.supervised());
    let mut supervisor = Supervisor {
        child,
        scribe,
        drafts,
        snapshot,
        started_at: SystemTime::now(),
        keeps_trace,
        drafts_due: 0,
    };
    supervisor.save(&stub);
    let ending = supervisor.wait_for_program(&running, first_save);
    let profile = supervisor.wait_for_profile(&ending, scratch);
    (ending, profile)
}

struct Supervisor<'a> {
    child: &'a mut Child,
    scribe: Scribe,
    drafts: Option<&'a mut Output>,
    snapshot: Option<Snapshot>,
    started_at: SystemTime,
    keeps_trace: bool,
    /// How many drafts have been asked for and have not come.
    drafts_due: usize,
}

impl Supervisor<'_> {
    fn wait_for_program(&mut self, running: &Ending, first_save: Duration) -> Ending {
        let start = Instant::now();
        let (mut save_at, mut is_warned) = (start + first_save, false);
        loop {
            let patience = match self.drafts_due {
                0 => save_at.saturating_duration_since(Instant::now()),
                _ => GLANCE,
            };
            match self.child.next_event(patience) {
                ChildEvent::Ended(ending) => return ending,
                ChildEvent::Terminating => {
                    (save_at, is_warned) = (save_at.min(Instant::now() + TIME_TO_DIE), true)
                }
                ChildEvent::Nothing if self.drafts_due > 0 => {
                    if let Ok(draft) = self.scribe.next_within(Duration::ZERO) {
                        self.take_draft(draft);
                    }
                }
                ChildEvent::Nothing => {
                    self.ask_for_draft(running, false);
                    // Packing a growing trace at every save would take quadratic time.
                    if std::mem::take(&mut is_warned) && self.keeps_trace {
                        self.ask_for_draft(running, true);
                    }
                    save_at = Instant::now() + (3 * start.elapsed()).clamp(first_save, SAVE_EVERY);
                }
            }
        }
    }

    /// The sums are saved before the trace is packed, so nothing that befalls that can cost them.
    fn wait_for_profile(&mut self, ending: &Ending, scratch: &mut RunFolder) -> Profile {
        // A signal that is here already was meant for the program.
        while child::is_told_to_stop() {
            self.child.was_told_to_stop = true;
        }
        let request = self.request(ending, false);
        self.scribe.ask(request.clone());
        let mut leave_at = None;
        let named = self.wait_for_scribe(Some(&request), &mut leave_at);
        let is_named = named.is_some();
        let mut sums = named.unwrap_or_else(|| self.described(self.scribe.hurried(&request)));
        if !self.keeps_trace {
            return sums;
        }
        sums.warnings.push(format!(
            "The trace was not saved. `kernscope report --view trace {}` shows it for as long as that folder is there.",
            scratch.path().display()
        ));
        if is_named {
            self.save(&sums);
            self.scribe.ask(self.request(ending, true));
            if let Some(whole) = self.wait_for_scribe(None, &mut leave_at) {
                return whole;
            }
        }
        scratch.keep_for_good();
        sums
    }

    /// The next profile that is no draft, unless a signal says to leave or the scribe has failed.
    /// `unsaved` is what was asked for, if its sums are in no file yet.
    fn wait_for_scribe(
        &mut self,
        mut unsaved: Option<&ProfileRequest>,
        leave_at: &mut Option<Instant>,
    ) -> Option<Profile> {
        let start = Instant::now();
        while leave_at.is_none_or(|at| Instant::now() < at) {
            match self.scribe.next_within(GLANCE) {
                Ok(draft) if self.drafts_due > 0 => self.take_draft(draft),
                Ok(profile) => return Some(self.described(profile)),
                Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) => {}
            }
            if leave_at.is_none() && child::is_told_to_stop() {
                self.child.was_told_to_stop = true;
                *leave_at = Some(Instant::now() + GRACE);
            }
            // Whoever stopped the program may kill this process next.
            let is_in_danger =
                self.child.was_told_to_stop && leave_at.is_none() && start.elapsed() > GRACE;
            if let Some(request) = unsaved.take_if(|_| is_in_danger) {
                let draft = self.described(self.scribe.hurried(request));
                self.save(&draft);
            }
        }
        None
    }

    fn request(&self, ending: &Ending, with_trace: bool) -> ProfileRequest {
        ProfileRequest { run: self.child.supervised(), ending: ending.clone(), with_trace }
    }

    fn ask_for_draft(&mut self, running: &Ending, with_trace: bool) {
        if self.drafts.is_some() {
            self.scribe.ask(self.request(running, with_trace));
            self.drafts_due += 1;
        }
    }

    fn take_draft(&mut self, draft: Profile) {
        self.drafts_due -= 1;
        let draft = self.described(draft);
        self.save(&draft);
    }

    /// With its sources and its machine, and without secrets.
    fn described(&mut self, mut profile: Profile) -> Profile {
        // A shared file system would feel every rank's reading of every header.
        if self.snapshot.is_some() {
            source_files::mark(&mut profile, self.started_at);
        }
        // In a job, the other nodes have a `run` too.
        if self.drafts.as_ref().is_some_and(|output| output.seat().is_some()) {
            profile.warnings.retain(|warning| warning != ONE_NODE);
        }
        profile.hide_secrets();
        Profile { environment: self.snapshot.as_mut().map(Snapshot::so_far), ..profile }
    }

    fn save(&mut self, draft: &Profile) {
        if let Some(output) = &mut self.drafts {
            output.save_draft(draft);
        }
    }
}
