//! Brings a profile that was saved in mid-run up to date with its recording.

use crate::model::{Ending, Profile};

/// A profile written while its program ran is behind the recording, which may still be there:
/// the program is running yet, or `kernscope run` was killed with it.
pub fn caught_up(mut saved: Profile, keeps_trace: bool) -> Profile {
    let Some(Ending::Running { recording }) = saved.ending.clone() else { return saved };
    let warning = match catch_up(&mut saved, keeps_trace) {
        true => format!(
            "The program is still running, or `kernscope run` was killed with it; these figures \
             are from its recording in {}.",
            recording.display()
        ),
        false => "This profile was written while the program ran, and its recording is not on \
                  this machine; launches after that moment are missing."
            .into(),
    };
    saved.warnings.push(warning);
    saved
}

/// Whether there was a recording to catch up with.
pub(crate) fn catch_up(saved: &mut Profile, keeps_trace: bool) -> bool {
    let Some(Ending::Running { recording }) = &saved.ending else { return false };
    let Ok(latest) = super::open(recording, keeps_trace) else { return false };
    let Profile { command, origin, ending, patterns, filter, environment, sources, .. } =
        std::mem::take(saved);
    *saved = Profile { command, origin, ending, patterns, filter, environment, sources, ..latest };
    true
}
