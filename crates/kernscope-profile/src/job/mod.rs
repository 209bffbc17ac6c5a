//! The folder of a parallel job: a file for each rank, which that rank alone writes.
//!
//! Ranks never talk to each other or take a lock. Each file says which job it is of, so a reader
//! can tell this job's from those that an earlier one left.

pub mod code;
pub(crate) mod digest;
pub mod rank_file;

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

/// Which rank of which job a file is of. Instants are the time of day on its node.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Member {
    /// What the launcher calls the job; empty if it does not say.
    pub job: String,
    /// From 0.
    pub rank: u32,
    /// How many ranks the job has, if the launcher says.
    pub size: Option<u32>,
    /// How many files of the same `job` and `rank` it has come after in its folder.
    pub generation: u32,
    /// The name of its node.
    pub host: Option<String>,
    /// When it started.
    pub start_unix_ns: u64,
    /// When the file was written.
    pub saved_unix_ns: u64,
    /// Whether its program had ended by then.
    pub is_over: bool,
}

impl Member {
    /// Whether it is of one job with `leader`, the first to start of that job's generation.
    pub fn is_with(&self, leader: &Member) -> bool {
        // A launcher may give no id, or the same one twice.
        let was_outlived =
            self.generation < leader.generation && self.saved_unix_ns < leader.start_unix_ns;
        self.has_ids_of(leader) && !was_outlived
    }

    /// Whether the launcher said the same of both jobs.
    pub fn has_ids_of(&self, other: &Member) -> bool {
        (&self.job, self.size) == (&other.job, other.size)
    }
}

/// The member that the others of the latest job are [with](Member::is_with).
pub fn leader<'a>(members: impl Iterator<Item = &'a Member> + Clone) -> Option<&'a Member> {
    let newest = members.clone().max_by_key(|member| member.start_unix_ns)?;
    let peers = members.filter(|member| member.has_ids_of(newest));
    peers.min_by_key(|member| (std::cmp::Reverse(member.generation), member.start_unix_ns))
}

/// Where a rank saves.
pub fn rank_path(folder: &Path, rank: u32) -> PathBuf {
    folder.join(format!("rank-{rank}.ksp"))
}

/// The rank whose file has the name of `path`.
pub fn rank_of_path(path: &Path) -> Option<u32> {
    path.file_name()?.to_str()?.strip_prefix("rank-")?.strip_suffix(".ksp")?.parse().ok()
}

/// The folder of a repeated job's run, from 1. The first is in the job's own.
pub fn run_folder(folder: &Path, run: u32) -> PathBuf {
    if run == 1 { folder.to_owned() } else { folder.join(format!("run-{run}")) }
}

/// Whether `path` is the file of a rank, or a folder that has some.
pub fn is_at(path: &Path) -> bool {
    let mut inside = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    rank_file::is_one(path)
        || inside.any(|it| rank_of_path(&it).is_some() && rank_file::is_one(&it))
}

/// Whether `path` is a folder that holds a job and nothing else.
pub fn is_only_a_job(path: &Path) -> bool {
    let is_ours = |path: &Path| {
        let is_run = path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"run-"));
        rank_of_path(path).is_some() && rank_file::is_one(path)
            || is_run && is_only_a_job(path)
            || code::is_store(path)
    };
    let entries = fs::read_dir(path).into_iter().flatten().filter(|_| !path.is_symlink());
    entries.map(|it| it.is_ok_and(|it| is_ours(&it.path()))).reduce(|a, b| a && b) == Some(true)
}

/// Removes the files of the ranks from `first` on.
pub fn remove_ranks(folder: &Path, first: u32) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if rank_of_path(&path).is_some_and(|rank| rank >= first) && rank_file::is_one(&path) {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

/// Removes all that jobs have left in `folder`.
pub fn clear(folder: &Path) -> io::Result<()> {
    remove_runs(folder, 2);
    code::remove(folder, None);
    remove_ranks(folder, 0)
}

/// If a rank of `job` has saved in `folder`, removes all that other jobs have left there.
pub fn keep_only(folder: &Path, job: &str) -> io::Result<bool> {
    let paths: Vec<PathBuf> = fs::read_dir(folder)?.flatten().map(|entry| entry.path()).collect();
    let (own, others): (Vec<_>, Vec<_>) = (paths.iter())
        .filter(|path| rank_of_path(path).is_some())
        .partition(|path| rank_file::member(path).is_ok_and(|member| member.job == job));
    if own.is_empty() {
        return Ok(false);
    }
    remove_runs(folder, 2);
    code::remove(folder, Some(job));
    others.into_iter().filter(|path| rank_file::is_one(path)).try_for_each(fs::remove_file)?;
    Ok(true)
}

/// Removes the later runs of a repeated job, from `first` on.
pub fn remove_runs(folder: &Path, first: u32) {
    for run in (first.max(2)..).map(|run| run_folder(folder, run)) {
        if remove_ranks(&run, 0).is_err() {
            break;
        }
        code::remove(&run, None);
        // Anything else in it is not ours.
        let _ = fs::remove_dir(run);
    }
}

/// `Rank 3`, or `Ranks 0-2, 5 and 40 more`, of numbers in rising order.
pub fn name_ranks(ranks: impl IntoIterator<Item = u32>) -> String {
    const MOST_RANGES: usize = 8;
    let (mut ranges, mut more) = (Vec::<(u32, u32)>::new(), 0u64);
    for rank in ranks {
        let is_full = ranges.len() == MOST_RANGES;
        match ranges.last_mut() {
            Some((_, last)) if last.checked_add(1) == Some(rank) => *last = rank,
            _ if is_full => more += 1,
            _ => ranges.push((rank, rank)),
        }
    }
    let range = |&(first, last): &(u32, u32)| {
        if first == last { first.to_string() } else { format!("{first}-{last}") }
    };
    let list = ranges.iter().map(range).collect::<Vec<_>>().join(", ");
    match (&ranges[..], more) {
        ([(first, last)], _) if first == last => format!("Rank {list}"),
        (_, 0) => format!("Ranks {list}"),
        _ => format!("Ranks {list} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_ranks_are_named_in_a_line() {
        assert_eq!(name_ranks([3]), "Rank 3");
        assert_eq!(name_ranks([0, 1, 2, 5]), "Ranks 0-2, 5");
        assert_eq!(name_ranks((0..100).step_by(2)), "Ranks 0, 2, 4, 6, 8, 10, 12, 14 and 42 more");
    }

    #[test]
    fn a_job_with_no_id_is_told_from_the_one_before() {
        let member = |rank, generation, start_unix_ns, saved_unix_ns| Member {
            rank,
            generation,
            start_unix_ns,
            saved_unix_ns,
            ..Member::default()
        };
        // Rank 2 is left from the first job, and rank 3 had no part in that one.
        let members = [
            member(0, 1, 50, 52),
            member(1, 1, 53, 90),
            member(2, 0, 10, 40),
            member(3, 0, 49, 90),
        ];
        let leader = leader(members.iter()).unwrap();
        assert_eq!(members.each_ref().map(|it| it.is_with(leader)), [true, true, false, true]);
    }
}
