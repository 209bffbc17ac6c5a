//! Finds out where a run is from, before the program can change anything.

use std::env;
use std::path::Path;
use std::time::Duration;

use kernscope_env::git::{self, Repository};
use kernscope_profile::origin::{RunOrigin, threads_asked};

/// How long the program's start may wait for each answer from git.
const PATIENCE: Duration = Duration::from_secs(2);

/// Reads `KEY=VALUE`.
pub fn parse_tag(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
        None | Some(("", _)) => Err("expected KEY=VALUE, such as size=512"),
        Some((RunOrigin::COMMIT_TAG, value)) if !git::is_hash(value) => {
            Err("the tag `commit` takes a commit's hash")
        }
        Some((key, value)) => Ok((key.into(), value.into())),
    }
}

/// All but the time, which each run of a series has for itself. Of a job, only one rank `asks_git`.
pub fn of_run(command: &[String], tags: &[(String, String)], asks_git: bool) -> RunOrigin {
    let threads = threads_asked(command, |name| env::var(name).ok());
    let mut origin =
        RunOrigin { threads, tags: tags.iter().cloned().collect(), ..RunOrigin::default() };
    if let Some(commit) = origin.tags.remove(RunOrigin::COMMIT_TAG) {
        origin.commit = Some(commit.to_lowercase());
    } else if asks_git && let Some((commit, is_dirty)) = checkout(command) {
        (origin.commit, origin.is_dirty) = (Some(commit), is_dirty);
    }
    origin
}

/// The repository that the run is in; or, from a scratch folder, the one that its program is in.
fn checkout(command: &[String]) -> Option<(String, Option<bool>)> {
    let of_program = || Repository::around(Path::new(command.first()?).parent()?);
    Repository::around(Path::new(".")).or_else(of_program)?.state(PATIENCE)
}
