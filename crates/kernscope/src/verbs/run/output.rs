//! Where the profile is saved, and what happens when it cannot be.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use kernscope_profile::saving::claim::Claim;
use kernscope_profile::saving::{self, Product, SaveError};
use kernscope_profile::{Profile, file, runs};

use super::closing::{Whereabouts, check_output, say, say_if_moved};
use super::job::Seat;
use super::scratch::RunFolder;
use crate::library;

enum Destination {
    /// `/dev/null`.
    Nowhere,
    /// A name that was made for this run.
    Fresh(PathBuf),
    /// A name that the user gave, which holds another's result until this run has a claim to it.
    Named(PathBuf, Option<Claim>),
    Rank(Seat),
}

pub struct Output {
    target: Destination,
    earlier_at: Option<PathBuf>,
    has_complained: bool,
    /// The saved file, while it has every run of a series so far.
    series: Option<File>,
}

impl Output {
    /// Fails only if saving would destroy something.
    pub fn choose(asked: Option<PathBuf>, program: &Path) -> anyhow::Result<Output> {
        Ok(Output::new(match asked {
            None => Destination::Fresh(claim_default(program)),
            Some(path) if path == Path::new("/dev/null") => Destination::Nowhere,
            Some(path) => {
                check_output(&path, Product::Profile).map(|()| Destination::Named(path, None))?
            }
        }))
    }

    pub fn of_rank(seat: Seat) -> Output {
        Output::new(Destination::Rank(seat))
    }

    fn new(target: Destination) -> Output {
        Output { target, earlier_at: None, has_complained: false, series: None }
    }

    pub fn seat(&self) -> Option<&Seat> {
        match &self.target {
            Destination::Rank(seat) => Some(seat),
            _ => None,
        }
    }

    fn path(&self) -> Option<PathBuf> {
        match &self.target {
            Destination::Nowhere => None,
            Destination::Named(_, Some(claim)) => Some(claim.path.clone()),
            Destination::Fresh(path) | Destination::Named(path, None) => Some(path.clone()),
            Destination::Rank(seat) => Some(seat.path()),
        }
    }

    /// Makes sure that the place is this run's, and sets aside any result that is there. Each save
    /// does so, but the first time can be slow, and is best not counted in the program's time.
    pub fn make_room(&mut self) -> Result<(), SaveError> {
        match &mut self.target {
            Destination::Rank(seat) => seat.make_room(),
            Destination::Named(asked, held) if !held.as_ref().is_some_and(Claim::is_held) => {
                (*held, self.series) = (None, None);
                let claim = Claim::take(asked, Product::Profile, "");
                say_if_moved(asked, &claim.path);
                let earlier = fs::metadata(&claim.path).ok().filter(|it| it.is_file());
                self.earlier_at = saving::set_aside(&claim.path, Product::Profile)?;
                // Each save takes its mode from the one before.
                if let Some(earlier) = earlier {
                    let mut empty = File::options();
                    empty.write(true).create_new(true).mode(earlier.mode());
                    let _ = empty.open(saving::through_links(&claim.path));
                }
                *held = Some(claim);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn write(&mut self, profile: &Profile, is_final: bool) -> Result<(), SaveError> {
        self.make_room()?;
        self.path().map_or(Ok(()), |path| self.write_at(&path, profile, is_final))
    }

    fn write_at(&self, path: &Path, profile: &Profile, is_final: bool) -> Result<(), SaveError> {
        match self.seat() {
            Some(seat) => seat.save(path, profile, is_final),
            None => saving::save_profile(path, profile),
        }
    }

    /// Saves the profile of a program that is still running, and says whether it could. A failure
    /// is told at once, while the user can still make room.
    pub fn save_draft(&mut self, profile: &Profile) -> bool {
        let written = self.write(profile, false);
        let Some(path) = self.path() else { return false };
        let Err(error) = written else { return true };
        if !std::mem::replace(&mut self.has_complained, true) {
            say(format_args!("cannot save to {}: {error}; the program goes on", path.display()));
        }
        false
    }

    /// Saves a series that has grown by a run. Writing all of it each time would be quadratic.
    pub fn save_runs(&mut self, all: &[Profile]) {
        let Some(last) = all.last() else { return };
        if self.make_room().is_err() {
            self.series = None;
        }
        let append = |saved: &File| file::append_run(saved, last).and_then(|()| saved.sync_data());
        self.series = self.series.take().filter(|saved| append(saved).is_ok());
        if self.series.is_none() && self.save_draft(&runs::join(all.to_vec())) {
            self.series = self.path().and_then(|path| File::options().append(true).open(path).ok());
        }
    }

    /// Saves the final profile, elsewhere if it must. A rank gets its seat back if it saved there.
    pub fn save(mut self, profile: &Profile, scratch: RunFolder) -> (Whereabouts, Option<Seat>) {
        let written = self.write(profile, true);
        let Some(path) = self.path() else { return Default::default() };
        let (saved_at, seat) = match written {
            Ok(()) => (Some(path), self.seat().cloned()),
            Err(error) => (self.save_elsewhere(&path, &error, profile, scratch), None),
        };
        (Whereabouts { saved_at, earlier_at: self.earlier_at.take() }, seat)
    }

    fn save_elsewhere(
        &self,
        path: &Path,
        error: &SaveError,
        profile: &Profile,
        scratch: RunFolder,
    ) -> Option<PathBuf> {
        say(format_args!("cannot save to {}: {error}", path.display()));
        let name = scratch.path().with_extension("ksp").file_name()?.to_owned();
        let mut spares = library::temporary_folders().into_iter().map(|folder| folder.join(&name));
        // `report` opens the recording too.
        let spare = spares.find(|spare| self.write_at(spare, profile, true).is_ok());
        let spare = spare.unwrap_or_else(|| scratch.keep());
        let whose = if self.seat().is_some() { "this rank's" } else { "the" };
        say(format_args!("{whose} profile is in {} instead", spare.display()));
        Some(spare)
    }
}

impl Drop for Output {
    /// Removes the empty file that has held the name, if nothing was saved.
    fn drop(&mut self) {
        if let Destination::Fresh(path) | Destination::Named(_, Some(Claim { path, .. })) =
            &self.target
        {
            let path = saving::through_links(path);
            if fs::metadata(&path).is_ok_and(|it| it.is_file() && it.len() == 0) {
                let _ = fs::remove_file(path);
            }
        }
    }
}

/// Runs that start in the same second each get a name of their own.
pub fn claim_default(program: &Path) -> PathBuf {
    let is_plain = |c: &char| c.is_alphanumeric() || "._+-".contains(*c);
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let name: String = name.chars().filter(is_plain).take(40).collect();
    let stem = format!("kernscope-{name}-{}", local_time());
    let is_free = |path: &String| {
        !File::create_new(path).is_err_and(|error| error.kind() == ErrorKind::AlreadyExists)
    };
    let numbered = (2..).map(|serial| format!("{stem}-{serial}.ksp"));
    [format!("{stem}.ksp")].into_iter().chain(numbered).find(is_free).unwrap_or_default().into()
}

fn local_time() -> String {
    // SAFETY: zeros are a valid `tm`, and both pointers are valid.
    let now = unsafe {
        let mut now: libc::tm = std::mem::zeroed();
        libc::localtime_r(&libc::time(std::ptr::null_mut()), &mut now);
        now
    };
    let date = format!("{}{:02}{:02}", now.tm_year + 1900, now.tm_mon + 1, now.tm_mday);
    format!("{date}-{:02}{:02}{:02}", now.tm_hour, now.tm_min, now.tm_sec)
}
