//! Opens the files of a job's ranks as one profile.

mod roll;

use std::convert::Infallible;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::job::rank_file::{self, RankReader};
use crate::job::{self, Member};
use crate::merge::{self, Sum, Summand};
use crate::model::{Ending, Profile};
use crate::peaks;
use crate::unreadable::{Fault, Unreadable, left_out};
use crate::{Lack, recording, runs};
use roll::Roll;

/// How to read a job.
#[derive(Clone, Copy)]
pub struct JobOptions<'a> {
    /// Whether to keep each launch of a trace.
    pub keeps_trace: bool,
    /// Whether the runs of a repeated job stay apart. If not, their mean is given.
    pub keeps_runs: bool,
    /// The one rank to give, by its number.
    pub rank: Option<u32>,
    /// Hears how far the reading has come.
    pub progress: &'a dyn RankProgress,
}

/// Hears which ranks have been read.
pub trait RankProgress: Sync {
    /// Says that `rank` has been read, of a job of `size` ranks.
    fn advance_ranks(&self, _rank: u32, _size: Option<u32>) {}
}

impl RankProgress for () {}

/// The latest job among some files.
pub struct JobFiles {
    /// In order of rank.
    members: Vec<(PathBuf, Member)>,
    unreadable: Vec<Unreadable>,
    earlier: Vec<PathBuf>,
    copies: Vec<PathBuf>,
}

impl JobFiles {
    /// Takes the files of ranks out of `paths`; `None` if there are none.
    pub fn take(paths: &mut Vec<PathBuf>) -> Option<JobFiles> {
        let is_named = |path: &PathBuf| path.extension().is_some_and(|it| it == "ksp");
        let look = |path: &PathBuf| {
            let member = (is_named(path) && path.is_file()).then(|| rank_file::member(path))?;
            (member.is_ok() || rank_file::is_one(path)).then_some(member)
        };
        let found: Vec<_> = match &paths[..] {
            [only] => vec![look(only)],
            _ => paths.par_iter().map(look).collect(),
        };
        found.iter().flatten().next()?;
        let (mut members, mut unreadable) = (Vec::new(), Vec::new());
        for (path, found) in std::mem::take(paths).into_iter().zip(found) {
            match found {
                Some(Ok(member)) => members.push((path, member)),
                Some(Err(error)) => unreadable.push(Unreadable::at(&path, error)),
                None => paths.push(path),
            }
        }
        let leader = job::leader(members.iter().map(|(_, member)| member)).cloned();
        let is_earlier = |(_, it): &mut (_, Member)| !leader.iter().any(|first| it.is_with(first));
        let earlier = members.extract_if(.., is_earlier).map(|(path, _)| path).collect();
        members.sort_by_key(|(_, it)| (it.rank, std::cmp::Reverse(it.saved_unix_ns)));
        let mut copies = Vec::new();
        members.dedup_by(|(path, later), (_, kept)| {
            copies.extend((later.rank == kept.rank).then(|| path.clone()));
            later.rank == kept.rank
        });
        Some(JobFiles { members, unreadable, earlier, copies })
    }

    /// The job in `folder`, with its later runs if it was repeated.
    pub fn open_folder(self, folder: &Path, options: JobOptions) -> Result<Profile, Unreadable> {
        let first = self.members.first().map(|(_, member)| member.clone()).unwrap_or_default();
        let mut all = vec![self.open(folder, true, options)?];
        for folder in (2..).map(|run| job::run_folder(folder, run)) {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let later = JobFiles::take(&mut entries.map(|entry| entry.path()).collect());
            let is_ours = |it: &JobFiles| it.members.iter().any(|(_, it)| it.has_ids_of(&first));
            let Some(later) = later.filter(is_ours) else { break };
            let run = later.open(&folder, true, JobOptions { keeps_trace: false, ..options }).ok();
            let is_whole = |run: &Profile| {
                run.ending == all[0].ending
                    && run.ending.as_ref().is_some_and(Ending::is_orderly)
                    && run.ranks.len() == all[0].ranks.len()
            };
            match run.filter(is_whole) {
                Some(run) => all.push(run),
                None => all[0].leave_out(
                    Lack::Runs,
                    left_out(&[folder], "an unfinished run").unwrap_or_default(),
                ),
            }
        }
        Ok(if options.keeps_runs { runs::join(all) } else { runs::mean(all) })
    }

    /// `is_all` says that these should be all the job's ranks, and not a choice of them.
    pub fn open(
        mut self,
        at: &Path,
        is_all: bool,
        options: JobOptions,
    ) -> Result<Profile, Unreadable> {
        let start_unix_ns = self.members.iter().map(|(_, it)| it.start_unix_ns).min().unwrap_or(0);
        let size = self.members.first().and_then(|(_, member)| member.size);
        let mut roll = Roll::new(size, is_all && options.rank.is_none(), self.unreadable);
        let has_workers = self.members.iter().any(|(_, member)| member.has_workers);
        let mut ranks_on_a_node = None;
        if let Some(wanted) = options.rank.filter(|_| !self.members.is_empty() && !has_workers) {
            ranks_on_a_node = Some(peaks::on_a_node(self.members.iter().map(|(_, it)| &it.host)));
            let ranks = job::name_ranks(self.members.iter().map(|(_, member)| member.rank));
            self.members.retain(|(_, member)| member.rank == wanted);
            if self.members.is_empty() {
                return Err(Unreadable::at(at, Fault::NoRank { wanted, has: ranks }));
            }
        }
        let bytes = |path: &Path| path.metadata().map_or(0, |it| it.len());
        let mut sum = Sum::default();
        let Ok(()) = sum.read_all::<_, _, Infallible>(
            &self.members,
            |(path, _)| if options.keeps_trace { bytes(path) } else { 0 },
            |sum, (path, _)| {
                let input = BufReader::new(File::open(path)?);
                read_rank(sum, input, start_unix_ns, options)
            },
            |sum, (path, member), read| {
                options.progress.advance_ranks(member.rank, size);
                match read {
                    Ok((mut part, is_behind)) => {
                        if roll.call(member.rank, &mut part.profile, is_behind) {
                            sum.add(part);
                        }
                    }
                    Err(fault) => roll.unreadable.push(Unreadable::at(path, fault)),
                }
                Ok(())
            },
        );
        if sum.is_empty() && !roll.unreadable.is_empty() {
            return Err(roll.unreadable.swap_remove(0));
        }
        let mut profile = sum.finish();
        profile.trace.take_if(|trace| trace.is_empty());
        profile.peaks.ranks_on_a_node = ranks_on_a_node;
        roll.finish(&mut profile);
        if let Some((path, member)) = self.members.first() {
            job::code::load(path.parent().unwrap_or(at), &member.job, &mut profile);
        }
        profile.warnings.extend(left_out(&self.earlier, "files of an earlier job"));
        profile.warnings.extend(left_out(&self.copies, "second copies of a rank"));
        Ok(profile)
    }
}

/// One rank's file that has come by itself, as through a pipe.
pub fn read_alone(input: impl BufRead, options: JobOptions) -> Result<Profile, Fault> {
    let reader = RankReader::new(input)?;
    let member = reader.member.clone();
    let mut part = Summand::from(recording::caught_up(
        reader.profile(options.keeps_trace)?,
        options.keeps_trace,
    ));
    describe(&mut part, member);
    Ok(part.profile)
}

/// A rank, and whether it is behind a recording that is not on this machine.
fn read_rank(
    sum: &Sum,
    input: impl BufRead,
    start_unix_ns: u64,
    JobOptions { keeps_trace, keeps_runs, .. }: JobOptions,
) -> Result<(Summand, bool), Fault> {
    let mut reader = RankReader::new(input)?;
    let member = reader.member.clone();
    let is_enough = |facts: &Profile| {
        let is_live =
            matches!(&facts.ending, Some(Ending::Running { recording }) if recording.is_dir());
        !is_live && !member.has_workers && (facts.trace.is_none() || !keeps_trace)
    };
    // Only a page and a comparison show distributions, and they ask for one of these.
    let digest =
        reader.digest(keeps_trace || keeps_runs)?.filter(|digest| is_enough(&digest.facts));
    let mut is_behind = !member.is_over;
    let mut part = sum.part(digest, || {
        let mut profile = reader.profile(keeps_trace)?;
        is_behind &= !recording::catch_up(&mut profile, keeps_trace);
        Ok::<_, Fault>(profile)
    })?;
    let profile = &mut part.profile;
    // A rank that launched nothing has no trace, which must not cost the job its own.
    profile.trace = keeps_trace.then(|| profile.trace.take().unwrap_or_default());
    merge::count_from(profile, start_unix_ns);
    describe(&mut part, member);
    Ok((part, is_behind))
}

fn describe(part: &mut Summand, member: Member) {
    if let Some(rank) = part.lone_rank() {
        (rank.id, rank.origin) = (Some(member.rank), member.host);
    }
}
