//! Whether the kernscope that wrote a file is still going, judged with no lock.
//!
//! On its own node the process can be looked up. Elsewhere there is only the age of its file.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use crate::job::FolderContents;

/// A rank saves every minute.
const RANKS_SILENCE: Duration = Duration::from_secs(150);

/// The same wherever process ids mean the same: one boot of one machine, and one container.
static ID_SPACE: LazyLock<Option<String>> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    fs::read("/proc/sys/kernel/random/boot_id").ok()?.hash(&mut hasher);
    fs::read_link("/proc/self/ns/pid").ok()?.hash(&mut hasher);
    Some(format!("{:016x}", hasher.finish()))
});

/// A name for this process that no other will ever have.
pub fn this_process() -> Option<String> {
    name_of(&std::process::id().to_string())
}

/// `None` if it has ended.
fn name_of(pid: &str) -> Option<String> {
    const START_TIME_AFTER_STATE: usize = 18;
    let status = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = status.rsplit_once(") ")?.1.split(' ');
    fields.next().filter(|state| !["Z", "X"].contains(state))?;
    Some(format!("{}:{pid}:{}", ID_SPACE.as_ref()?, fields.nth(START_TIME_AFTER_STATE)?))
}

/// Whether a process is running; `None` if it is not of this node.
pub(super) fn is_running(process: &str) -> Option<bool> {
    let mut parts = process.split(':');
    parts.next().filter(|&space| Some(space) == ID_SPACE.as_deref())?;
    Some(name_of(parts.next()?).as_deref() == Some(process))
}

/// Whether the file has changed within `time`. Another node's clock may be ahead.
pub(super) fn is_fresh(path: &Path, time: Duration) -> bool {
    // NFS asks the server only when a file is opened.
    let changed = File::open(path).and_then(|file| file.metadata()?.modified());
    changed.is_ok_and(|it| it.elapsed().unwrap_or_else(|ahead| ahead.duration()) < time)
}

/// Whether ranks are still saving in `folder`.
pub(super) fn has_live_job(folder: &Path) -> bool {
    let contents = FolderContents::of(folder);
    let (mut is_broken, mut elsewhere) = (false, Vec::new());
    for (path, member) in contents.members() {
        if member.is_over {
            is_broken |= member.has_failed;
            continue;
        }
        match member.process.as_deref().and_then(is_running) {
            Some(true) => return true,
            Some(false) => is_broken = true,
            None => elsewhere.push(path),
        }
    }
    // When one rank fails, launchers kill the rest, which may get no time to say that they are over.
    !is_broken && elsewhere.into_iter().any(|path| is_fresh(path, RANKS_SILENCE))
}
