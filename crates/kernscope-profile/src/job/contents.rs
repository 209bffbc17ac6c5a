//! What a job has left in its folder, as against what else lies there.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Member, TAG, code, rank_file, rank_of_path};

/// What the names of kernscope's short-lived files begin with.
pub const PASSING_PREFIX: &str = ".kernscope-";

/// The entries of one folder.
#[derive(Default)]
pub struct FolderContents {
    folder: PathBuf,
    /// A damaged file has no member.
    ranks: Vec<(PathBuf, Option<Member>)>,
    /// The kernels' code, and the later runs of a repeated job.
    folders: Vec<PathBuf>,
    /// The tag, and what ranks were writing when they were killed.
    leftovers: Vec<PathBuf>,
    has_others: bool,
}

impl FolderContents {
    /// What cannot be listed holds nothing.
    pub fn of(folder: &Path) -> FolderContents {
        let mut found = FolderContents { folder: folder.to_owned(), ..FolderContents::default() };
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            let is_named_as_rank = rank_of_path(&path).is_some() && path.is_file();
            let member = is_named_as_rank.then(|| rank_file::member(&path).ok()).flatten();
            let is_run = name.strip_prefix("run-").is_some_and(|it| it.parse::<u32>().is_ok());
            if member.is_some() || is_named_as_rank && rank_file::is_one(&path) {
                found.ranks.push((path, member));
            } else if code::is_store(&path) || is_run && found.is_later_run(&path) {
                found.folders.push(path);
            } else if name == TAG || is_draft(&name) && path.is_file() {
                found.leftovers.push(path);
            } else {
                found.has_others = true;
            }
        }
        found
    }

    /// A job of its own may have been given such a name, but it then has another id.
    fn is_later_run(&self, path: &Path) -> bool {
        let job =
            |folder: &Path| rank_file::member(&super::rank_path(folder, 0)).ok().map(|it| it.job);
        job(path) == job(&self.folder) && FolderContents::of(path).is_only_a_job()
    }

    /// Each rank's file that can be read, and whose it is.
    pub fn members(&self) -> impl Iterator<Item = (&Path, &Member)> {
        self.ranks.iter().filter_map(|(path, member)| Some((path.as_path(), member.as_ref()?)))
    }

    pub(crate) fn has_ranks(&self) -> bool {
        !self.ranks.is_empty()
    }

    pub(crate) fn is_only_a_job(&self) -> bool {
        self.has_ranks() && !self.has_others && !self.folder.is_symlink()
    }

    /// Whether any rank's file is.
    pub(crate) fn is_read_only(&self) -> bool {
        self.ranks
            .iter()
            .any(|(path, _)| path.metadata().is_ok_and(|it| it.permissions().readonly()))
    }

    /// Whether every rank has ended, and none launched anything.
    pub(crate) fn is_empty_job(&self) -> bool {
        self.ranks.iter().all(|(_, it)| it.as_ref().is_some_and(|it| it.is_over && it.is_empty))
    }

    /// Whether every rank is there, and has succeeded.
    pub(crate) fn is_good_job(&self) -> bool {
        let is_good = |it: &Member| {
            it.is_over && !it.has_failed && it.size.is_none_or(|it| it as usize <= self.ranks.len())
        };
        self.ranks.iter().all(|(_, member)| member.as_ref().is_some_and(is_good))
    }

    /// Moves the job into a new folder. This one stays, since a cluster's user may have tuned it.
    pub(crate) fn move_to(self, place: &Path) -> io::Result<()> {
        fs::create_dir(place)?;
        let _ = fs::set_permissions(place, self.folder.metadata()?.permissions());
        self.remove_leftovers()?;
        let mut paths = self.ranks.iter().map(|(path, _)| path).chain(&self.folders);
        paths.try_for_each(|it| fs::rename(it, place.join(it.file_name().unwrap_or_default())))
    }

    /// Removes the job, and leaves the folder.
    pub(crate) fn remove(self) -> io::Result<()> {
        self.remove_leftovers()?;
        self.folders.iter().try_for_each(fs::remove_dir_all)?;
        self.ranks.iter().try_for_each(|(path, _)| fs::remove_file(path))
    }

    /// This comes first: with the tag gone, no rank takes the folder for its job's.
    fn remove_leftovers(&self) -> io::Result<()> {
        self.leftovers.iter().try_for_each(|path| match fs::remove_file(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        })
    }
}

fn is_draft(name: &str) -> bool {
    name.strip_prefix(PASSING_PREFIX).is_some_and(|rest| rest.chars().all(char::is_alphanumeric))
}
