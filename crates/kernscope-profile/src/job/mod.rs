//! The folder of a parallel job: a file for each rank, which that rank alone writes.
//!
//! Each file says which job it is of, so a reader can tell this job's from any other that has been
//! left or copied there.

pub mod code;
mod contents;
pub mod rank_file;
pub mod read;

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use contents::{FolderContents, PASSING_PREFIX};

/// The file in a job's folder by which a rank that starts knows whether the folder is its job's.
pub const TAG: &str = ".job";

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
    /// How many files of the same `job` and `rank` it has come after in its folder. It is 0 where
    /// the earlier job was set aside.
    pub generation: u32,
    /// The name of its node.
    pub host: Option<String>,
    /// When it started.
    pub start_unix_ns: u64,
    /// When the file was written.
    pub saved_unix_ns: u64,
    /// Whether its program had ended by then.
    pub is_over: bool,
    /// Whether it had ended by a signal, or with a status other than 0.
    pub has_failed: bool,
    /// Whether it had recorded nothing.
    pub is_empty: bool,
    /// Whether its program started ranks of its own, as a script does that calls torchrun. Those
    /// are then the job's ranks.
    pub has_workers: bool,
    /// The `kernscope run` that writes the file, as another on its node can recognise it.
    pub process: Option<String>,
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

/// Removes the folder of a repeated job's later run.
pub fn remove_run(folder: &Path, run: u32) {
    if run > 1 {
        let run = run_folder(folder, run);
        // Anything else in it is not ours.
        let _ = FolderContents::of(&run).remove().and_then(|()| fs::remove_dir(run));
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
