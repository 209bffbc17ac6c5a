//! One rank's place in its job's folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{bail, ensure};
use kernscope_profile::job::{self, Member, rank_file};
use kernscope_profile::saving::{self, Product, SaveError, claim};
use kernscope_profile::{Ending, Profile};
use kernscope_record::launchers;

use super::super::child::Inherited;
use super::super::closing::{Showing, Whereabouts, say_if_moved};
use super::{Order, RankPlace, Tag};

/// How long to wait for the others when they may be waiting for this rank, or `SIGKILL` is near.
const HURRIED: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Seat {
    asked: PathBuf,
    /// Another than was asked for, if that is in use.
    folder: PathBuf,
    member: Member,
    /// What tells this job from another that an outer `run` has given the same id.
    part: String,
    /// The folder's, once this rank has a file there.
    tag: Option<Tag>,
}

impl Seat {
    /// `None` for a process that is no rank, or need not act as one.
    pub fn find(
        place: Option<RankPlace>,
        order: Option<&Order>,
        asked: Option<&Path>,
        repeat: u32,
    ) -> anyhow::Result<Option<Seat>> {
        let mut part = String::new();
        let place = match (place, order) {
            (Some(mut place), Some(order)) => {
                let own_id = std::mem::replace(&mut place.job, order.job.clone());
                // One launcher may start several torchruns that know nothing of each other.
                if place.is_torchruns() {
                    part = own_id;
                }
                place
            }
            (None, Some(_)) => bail!(
                "the launcher has not said which rank this is; kernscope reads {}",
                launchers::ALL.map(|launcher| launcher.rank).join(", ")
            ),
            (None, None) => return Ok(None),
            (Some(place), None) => {
                let is_alone = place.size == Some(1) && !asked.is_some_and(Path::is_dir);
                if is_alone || asked == Some(Path::new("/dev/null")) {
                    return Ok(None);
                }
                place
            }
        };
        ensure!(
            repeat == 1,
            "a rank cannot be repeated by itself; put `kernscope run --repeat {repeat} --` before the launcher"
        );
        Seat::take(asked.map(Path::to_owned), place, part).map(Some)
    }

    /// With no folder asked for, the ranks agree on one by the job's id.
    fn take(asked: Option<PathBuf>, place: RankPlace, part: String) -> anyhow::Result<Seat> {
        let RankPlace { rank, size, job, .. } = place;
        let dash = if job.is_empty() { "" } else { "-" };
        let folder = asked.unwrap_or_else(|| format!("kernscope-job{dash}{job}.ksp").into());
        super::check_folder(&folder, rank)?;
        let host =
            fs::read_to_string("/proc/sys/kernel/hostname").ok().map(|it| it.trim().to_owned());
        let (start_unix_ns, process) = (unix_ns(), saving::this_process());
        let member = Member { job, rank, size, host, start_unix_ns, process, ..Member::default() };
        Ok(Seat { asked: folder.clone(), folder, member, part, tag: None })
    }

    /// Makes sure that the folder is this job's. The first rank to come prepares it, while the
    /// others wait for their turn, and then find it prepared.
    pub fn make_room(&mut self) -> Result<(), SaveError> {
        if self.tag.is_some() && Tag::read(&self.folder) == self.tag {
            return Ok(());
        }
        let asked = self.asked.clone();
        fs::create_dir_all(saving::folder_of(&asked))?;
        let turn = claim::wait_for_turn(&asked, || self.join());
        if turn.is_some() && !self.join() {
            self.prepare()?;
        }
        // Before the turn ends, so that another job sees that this one is alive.
        if !self.path().exists() {
            let ending = Some(Ending::Running { recording: PathBuf::new() });
            self.save(&self.path(), &Profile { ending, ..Profile::default() }, false)?;
        }
        Ok(())
    }

    /// Looks for the folder that another rank of this job has prepared, and says if there is one.
    fn join(&mut self) -> bool {
        let others = claim::other_names(&self.asked).take_while(|name| name.exists());
        for folder in [self.asked.clone()].into_iter().chain(others) {
            // Opening a folder makes NFS forget that it has found no file of some name there.
            let _ = fs::read_dir(&folder);
            // A launcher may give two jobs one id, or none. The tag is read second, since it is
            // removed first when a job is set aside.
            let is_vacant = self.predecessor(&folder).is_none();
            let tag = Tag::read(&folder).filter(|tag| tag.is_of(&self.member, &self.part));
            if is_vacant && tag.is_some() {
                (self.folder, self.tag) = (folder, tag);
                return true;
            }
        }
        false
    }

    /// Whoever else has saved in `folder` as this rank. A damaged file is of someone unknown.
    fn predecessor(&self, folder: &Path) -> Option<Member> {
        let path = job::rank_path(folder, self.member.rank);
        let found = path.exists().then(|| rank_file::member(&path).unwrap_or_default());
        found.filter(|it| it.start_unix_ns != self.member.start_unix_ns)
    }

    fn prepare(&mut self) -> Result<(), SaveError> {
        self.folder = claim::free_name(&self.asked, Product::Job, &self.member.job);
        say_if_moved(&self.asked, &self.folder);
        let earlier_at = saving::set_aside(&self.folder, Product::Job)?;
        fs::create_dir_all(saving::through_links(&self.folder))?;
        let tag = Tag::new(&self.member, &self.part, earlier_at.as_deref());
        tag.write(&self.folder)?;
        self.tag = Some(tag);
        Ok(())
    }

    pub fn path(&self) -> PathBuf {
        job::rank_path(&self.folder, self.member.rank)
    }

    /// Whether it does what only one rank need do.
    pub fn leads(&self) -> bool {
        self.member.rank == 0
    }

    pub fn save(&self, path: &Path, profile: &Profile, is_over: bool) -> Result<(), SaveError> {
        let member = Member {
            saved_unix_ns: unix_ns(),
            is_over,
            has_failed: is_over && profile.ending != Some(Ending::Exited(0)),
            has_workers: profile.ranks.len() > 1,
            is_empty: profile.nodes.is_empty(),
            ..self.member.clone()
        };
        // Code that cannot be shared stays in the rank's own file.
        if profile.code.is_empty() || job::code::store(&self.folder, &member.job, profile).is_err()
        {
            return saving::save_rank(path, &member, profile);
        }
        saving::save_rank(path, &member, &Profile { code: Default::default(), ..profile.clone() })
    }

    /// Waits until the other ranks have saved, or none has for `patience`, and prints the report.
    pub fn report(
        &self,
        patience: Duration,
        is_hurried: bool,
        inherited: Inherited,
        showing: Showing,
    ) {
        let mut patience = if is_hurried { patience.min(HURRIED) } else { patience };
        let (mut next, mut since) = (1, Instant::now());
        let mut pause = Duration::from_millis(2);
        while self.member.size.is_none_or(|size| next < size) && since.elapsed() < patience {
            let found = rank_file::member(&job::rank_path(&self.folder, next)).ok();
            match found.filter(|it| it.is_with(&self.member)) {
                Some(member) if member.is_over => (next, since) = (next + 1, Instant::now()),
                None if self.member.size.is_none() => break,
                _ => {
                    if inherited.is_told_to_stop_within(pause) {
                        patience = patience.min(HURRIED);
                    }
                    pause = (pause * 2).min(Duration::from_millis(100));
                }
            }
        }
        inherited.release();
        let earlier_at = self.tag.as_ref().and_then(|tag| tag.earlier_at(&self.folder));
        let whereabouts = Whereabouts { saved_at: Some(self.folder.clone()), earlier_at };
        super::report(&self.folder, whereabouts, showing);
    }
}

pub fn unix_ns() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_nanos() as u64)
}
