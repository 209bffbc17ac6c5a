//! Turns a program's recordings into profiles, on a thread of its own.
//!
//! Debug info can take long to read. Meanwhile the main thread must pass signals on, note the moment
//! at which the program ends, and be able to save and leave.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use kernscope_analysis::kept_code;
use kernscope_profile::recording::{self, NamedStacks, Namer, Supervised, Sweeper};
use kernscope_profile::{Ending, Lack, Profile};
use kernscope_site::debuginfo::{MappedFiles, Symbolizer};

use super::{child, silence};

/// As much as the main thread has, for deeply nested names.
const STACK_BYTES: usize = 8 << 20;

const UNNAMED: &str = "Reading the debug info was cut short, so some sites have only their module \
    and address. `addr2line -e MODULE ADDRESS` gives such a site's line.";

/// What stays the same for all the profiles of one run.
pub struct RunFacts {
    pub folder: PathBuf,
    /// What was known of the profile before the program started.
    pub outline: Profile,
    pub keeps_trace: bool,
    pub keeps_code: bool,
}

/// A profile to be made.
#[derive(Clone)]
pub struct ProfileRequest {
    pub run: Supervised,
    pub ending: Ending,
    pub with_trace: bool,
}

pub struct Scribe {
    subject: Arc<RunFacts>,
    names: Arc<NamedStacks>,
    /// `None` if the system would not start a thread.
    requests: Option<Sender<ProfileRequest>>,
    /// For the profiles that are made without one.
    made_here: Option<Sender<Profile>>,
    profiles: Receiver<Profile>,
}

impl Scribe {
    pub fn start(subject: RunFacts, run: Supervised) -> Scribe {
        let (subject, names) = (Arc::new(subject), Arc::new(NamedStacks::default()));
        let ((requests, asked), (made, profiles)) = (mpsc::channel(), mpsc::channel());
        let work = {
            let (subject, names, made) = (subject.clone(), names.clone(), made.clone());
            move || subject.serve(run, &names, &asked, &made)
        };
        let has_thread = thread::Builder::new().stack_size(STACK_BYTES).spawn(work).is_ok();
        let (requests, made_here) = (has_thread.then_some(requests), (!has_thread).then_some(made));
        Scribe { subject, names, requests, made_here, profiles }
    }

    /// The profiles come in the order in which they are asked for.
    pub fn ask(&self, request: ProfileRequest) {
        if let Some(made) = &self.made_here {
            let files = MappedFiles::default();
            let namer = &mut Namer::new(&self.names, Some(Symbolizer::new(&files)));
            let _ = made.send(self.subject.profile(&request, namer));
        } else if let Some(requests) = &self.requests {
            let _ = requests.send(request);
        }
    }

    pub fn next_within(&self, patience: Duration) -> Result<Profile, RecvTimeoutError> {
        self.profiles.recv_timeout(patience)
    }

    /// The sums, made at once on this thread, with only the names that are known by now.
    pub fn hurried(&self, request: &ProfileRequest) -> Profile {
        let request = ProfileRequest { with_trace: false, ..request.clone() };
        self.subject.profile(&request, &mut Namer::new(&self.names, None))
    }
}

impl RunFacts {
    fn serve(
        &self,
        run: Supervised,
        names: &NamedStacks,
        asked: &Receiver<ProfileRequest>,
        made: &Sender<Profile>,
    ) {
        let files = MappedFiles::default();
        let mut namer = Namer::new(names, Some(Symbolizer::new(&files)));
        let mut sweeper = Some(Sweeper::new(self.folder.clone(), run, self.keeps_trace));
        loop {
            match asked.recv_timeout(sweeper.as_ref().map_or(Duration::MAX, |it| it.pause)) {
                Ok(request) => {
                    sweeper.take_if(|_| request.is_final());
                    if made.send(self.profile(&request, &mut namer)).is_err() {
                        return;
                    }
                }
                // What a sweep cannot fold is read at the end, like any recording.
                Err(RecvTimeoutError::Timeout) => {
                    _ = sweeper.as_mut().map(|it| it.sweep(&mut namer))
                }
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn profile(&self, request: &ProfileRequest, namer: &mut Namer) -> Profile {
        let Profile { command, origin, patterns, filter, environment, mut warnings, .. } =
            self.outline.clone();
        let collected = recording::collect(&self.folder, request.run, request.with_trace, namer);
        let collected = collected.unwrap_or_else(|error| {
            let mut lost = recording::Collected::default();
            lost.profile.leave_out(
                Lack::Launches,
                format!("The recording in {} was lost: {error}.", self.folder.display()),
            );
            lost
        });
        let mut recorded = collected.profile;
        if request.is_final() && collected.unfinished.iter().any(|&pid| child::is_running(pid)) {
            recorded.leave_out(Lack::Launches, "The program left a process running in the background, whose later launches are missing.");
        }
        if let Some(warning) =
            request.is_final().then(|| super::unseen::warning(&self.folder)).flatten()
        {
            recorded.leave_out(Lack::Launches, warning);
        }
        warnings.extend_from_slice(&recorded.warnings);
        warnings.extend(namer.has_left_unnamed.then(|| UNNAMED.into()));
        if request.is_final() {
            warnings.extend(silence::explain(&recorded, &command));
        }
        let ending = Some(request.ending.clone());
        let mut profile =
            Profile { command, patterns, filter, environment, warnings, ending, ..recorded };
        profile.origin = origin;
        if let Some(symbolizer) =
            namer.symbolizer.as_mut().filter(|_| self.keeps_code && request.is_final())
        {
            kept_code::keep(&mut profile, &self.folder, symbolizer);
        }
        profile
    }
}

impl ProfileRequest {
    fn is_final(&self) -> bool {
        !matches!(self.ending, Ending::Running { .. })
    }
}
