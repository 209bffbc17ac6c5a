//! Asks git about a repository, and never changes it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::process::{self, Limits};

/// Git sets these for its hooks. Each would send a command to another repository than its folder's.
pub(crate) const REDIRECTIONS: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

/// Git in `folder`, with no hooks and no network.
pub(crate) fn command(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.arg("-C").arg(folder).args(["--no-optional-locks", "-c", "core.hooksPath=/dev/null"]);
    command.env("GIT_NO_LAZY_FETCH", "1");
    REDIRECTIONS.iter().for_each(|name| _ = command.env_remove(name));
    command
}

/// What a command prints, if it succeeds in time.
pub(crate) fn ask(folder: &Path, arguments: &[&str], timeout: Option<Duration>) -> Option<String> {
    let limits = Limits { timeout, ..Limits::default() };
    let printed = process::capture(command(folder).args(arguments), &limits).ok()?;
    printed.succeeded().then_some(printed.stdout)
}

/// Whether `text` is a commit's hash, or enough of one.
pub fn is_hash(text: &str) -> bool {
    (7..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// As much of a hash as people read.
pub fn short(hash: &str) -> &str {
    hash.get(..9).unwrap_or(hash)
}

/// A checkout.
#[derive(Debug, Clone)]
pub struct Repository {
    /// Its top folder.
    pub top: PathBuf,
}

/// A commit and what it was made from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommitNode {
    /// In full.
    pub hash: String,
    /// The first is the branch that the others were merged into.
    pub parents: Vec<String>,
}

impl Repository {
    /// The checkout that `folder` is in. Finding it starts no program.
    pub fn around(folder: &Path) -> Option<Repository> {
        let folder = folder.canonicalize().ok()?;
        let top = folder.ancestors().find(|top| top.join(".git").exists())?;
        Some(Repository { top: top.to_owned() })
    }

    pub(crate) fn ask(&self, arguments: &[&str]) -> Option<String> {
        ask(&self.top, arguments, None)
    }

    /// The commit that is checked out, and whether a tracked file differs from it. Each is unknown
    /// if git takes longer than `patience`, as it can on a shared file system.
    pub fn state(&self, patience: Duration) -> Option<(String, Option<bool>)> {
        let head = ask(&self.top, &["rev-parse", "--verify", "--quiet", "HEAD"], Some(patience))?;
        let status = ["status", "--porcelain", "--untracked-files=no"];
        let changed = ask(&self.top, &status, Some(patience));
        Some((head.trim().to_owned(), changed.map(|files| !files.is_empty())))
    }

    /// The hash of the commit that a branch, a tag or `HEAD~3` names.
    pub fn resolve(&self, name: &str) -> Option<String> {
        let commit = format!("{name}^{{commit}}");
        let hash = self.ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", &commit])?;
        Some(hash.trim().to_owned())
    }

    /// Those of `hashes` that it has, and all their ancestors. A parent comes before its children.
    pub fn ancestry(&self, hashes: &[&str]) -> Vec<CommitNode> {
        let mut arguments =
            vec!["rev-list", "--parents", "--topo-order", "--reverse", "--ignore-missing"];
        arguments.extend(hashes.iter().filter(|hash| is_hash(hash)));
        arguments.push("--");
        let node = |line: &str| {
            let mut hashes = line.split(' ').map(String::from);
            Some(CommitNode { hash: hashes.next()?, parents: hashes.collect() })
        };
        self.ask(&arguments).unwrap_or_default().lines().filter_map(node).collect()
    }

    /// The first line of the message of each of `hashes` that it has.
    pub fn subjects(&self, hashes: &[&str]) -> HashMap<String, String> {
        let mut arguments = vec!["rev-list", "--no-walk", "--ignore-missing", "--format=%H %s"];
        arguments.extend(hashes.iter().filter(|hash| is_hash(hash)));
        arguments.push("--");
        let printed = self.ask(&arguments).unwrap_or_default();
        let pairs = printed.lines().filter_map(|line| line.split_once(' '));
        pairs.filter(|it| is_hash(it.0)).map(|it| (it.0.into(), it.1.into())).collect()
    }

    /// The path and the commit of each submodule that `commit` has.
    pub(crate) fn submodules(&self, commit: &str) -> Vec<(String, String)> {
        let entries = self.ask(&["ls-tree", "-r", "-z", commit]).unwrap_or_default();
        let link = |entry: &str| {
            let (hash, path) = entry.strip_prefix("160000 commit ")?.split_once('\t')?;
            Some((path.to_owned(), hash.to_owned()))
        };
        entries.split('\0').filter_map(link).collect()
    }

    /// The repository of the submodule that `commit` has at `path`, if it was ever fetched. Git
    /// keeps it after the submodule has moved or gone, under its name.
    pub(crate) fn submodule(&self, commit: &str, path: &str) -> Option<Repository> {
        let kept = || {
            let file = format!("{commit}:.gitmodules");
            let paths = self.ask(&["config", "-z", "--blob", &file, "--get-regexp", r"\.path$"])?;
            let mut pairs = paths.split('\0').filter_map(|entry| entry.split_once('\n'));
            let key = pairs.find(|pair| pair.1 == path)?.0;
            let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?;
            let folder = self.ask(&["rev-parse", "--git-path", &format!("modules/{name}")])?;
            Some(self.top.join(folder.trim_end_matches('\n'))).filter(|it| it.is_dir())
        };
        let checked_out = || Some(self.top.join(path)).filter(|it| it.join(".git").exists());
        kept().or_else(checked_out).map(|top| Repository { top })
    }
}
