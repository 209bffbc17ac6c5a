//! Keeps live runs that were given one `-o` out of each other's way.
//!
//! Cluster file systems often have no locks, but all can create a file only if it does not exist.
//! Two such markers lie beside an output, while they are needed:
//!
//! - `.kernscope-NAME.turn`, while one process decides who gets the name;
//! - `.kernscope-NAME.claim`, while a `run` has it. Ranks need none, as their own files say so.
//!
//! A marker whose process has died is removed by the next to come. A process that was wrongly taken
//! for dead finds that out before its next save, and goes to another name.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Context;
use kernscope_profile::job::PASSING_PREFIX;
use kernscope_profile::saving::{self, Product};

use super::closing::say;
use super::liveness;

/// A marker is touched this often, for the sake of other nodes.
const BEAT: Duration = Duration::from_secs(5);
const SILENCE: Duration = Duration::from_secs(30);

/// Fails if saving `product` at `path` would destroy something.
pub fn check(path: &Path, product: Product) -> anyhow::Result<()> {
    saving::check(path, product, &[]).with_context(|| format!("cannot save to {}", path.display()))
}

/// A file that says `PROCESS JOB`, and is removed when this is dropped.
struct ClaimFile {
    path: PathBuf,
    text: String,
    /// Dropping it ends the beat.
    _beat: Sender<()>,
}

impl ClaimFile {
    fn path(output: &Path, kind: &str) -> PathBuf {
        let namesake = saving::namesake(output);
        let mut name = OsString::from(PASSING_PREFIX);
        name.extend([namesake.file_name().unwrap_or_default(), ".".as_ref(), kind.as_ref()]);
        namesake.with_file_name(name)
    }

    /// Fails with `AlreadyExists` if a live process has it.
    fn create(path: &Path, job: &str) -> io::Result<ClaimFile> {
        let mut file = match File::create_new(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                ClaimFile::remove_if_dead(path)?;
                File::create_new(path)?
            }
            created => created?,
        };
        let text = format!("{} {job}", liveness::this_process().unwrap_or_default());
        file.write_all(text.as_bytes()).inspect_err(|_| _ = fs::remove_file(path))?;
        let ((beat, ended), touched) = (mpsc::channel(), path.to_owned());
        let _ = thread::Builder::new().spawn(move || {
            while ended.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {
                let file = File::options().write(true).open(&touched);
                let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
            }
        });
        Ok(ClaimFile { path: path.to_owned(), text, _beat: beat })
    }

    fn remove_if_dead(path: &Path) -> io::Result<()> {
        let Some(text) = ClaimFile::read(path)? else { return Ok(()) };
        // It may have changed hands while its process was looked for.
        if ClaimFile::is_live(path, &text) || ClaimFile::read(path)? != Some(text) {
            return Ok(());
        }
        fs::remove_file(path).or_else(|error| match error.kind() {
            ErrorKind::NotFound => Ok(()),
            _ => Err(error),
        })
    }

    /// `None` if there is none.
    fn read(path: &Path) -> io::Result<Option<String>> {
        match fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => Ok(None),
            text => text.map(Some),
        }
    }

    fn is_live(path: &Path, text: &str) -> bool {
        let process = text.split(' ').next().unwrap_or_default();
        liveness::is_running(process).unwrap_or_else(|| liveness::is_fresh(path, SILENCE))
    }

    fn is_ours(&self) -> bool {
        fs::read_to_string(&self.path).is_ok_and(|text| text == self.text)
    }
}

impl Drop for ClaimFile {
    fn drop(&mut self) {
        if self.is_ours() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// While it lasts, no other process decides about the output. It has no marker where none can be
/// written, as then no profile can be either.
pub struct Turn {
    _marker: Option<ClaimFile>,
}

/// `None` if the wait has ended because `is_needless` says so.
pub fn wait_for_turn(output: &Path, mut is_needless: impl FnMut() -> bool) -> Option<Turn> {
    let (path, start) = (ClaimFile::path(output, "turn"), Instant::now());
    let mut pause = Duration::from_millis(1);
    while !is_needless() {
        match ClaimFile::create(&path, "") {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => thread::sleep(pause),
            marker => return Some(Turn { _marker: marker.ok() }),
        }
        // A process that was suspended in its turn is alive, but must not hold others up for ever.
        if start.elapsed() > SILENCE && path.exists() && !liveness::is_fresh(&path, SILENCE) {
            return Some(Turn { _marker: None });
        }
        pause = (pause * 2).min(Duration::from_millis(250));
    }
    None
}

/// A name that this process has the right to save under.
pub struct Claim {
    pub path: PathBuf,
    marker: Option<ClaimFile>,
}

impl Claim {
    /// Takes `asked`, or another name if that is in use. The ranks of `job` may save there too.
    pub fn take(asked: &Path, product: Product, job: &str) -> Claim {
        if matches!(product, Product::Job) {
            let _ = fs::create_dir_all(saving::folder_of(asked));
        }
        let _turn = wait_for_turn(asked, || false);
        let path = free_name(asked, product, job);
        Claim { marker: ClaimFile::create(&ClaimFile::path(&path, "claim"), job).ok(), path }
    }

    /// Whether no other run can have taken the name since.
    pub fn is_held(&self) -> bool {
        self.marker.as_ref().is_none_or(ClaimFile::is_ours)
    }
}

/// `asked`, unless a live run other than `job` has it: then a new, empty file or folder, of which
/// the user is told. The caller must have the turn.
pub fn free_name(asked: &Path, product: Product, job: &str) -> PathBuf {
    let claim = ClaimFile::path(asked, "claim");
    let is_claimed = ClaimFile::read(&claim).ok().flatten().is_some_and(|text| {
        let is_for_this_job = !job.is_empty() && text.split(' ').nth(1) == Some(job);
        !is_for_this_job && ClaimFile::is_live(&claim, &text)
    });
    if !is_claimed && !liveness::has_live_job(asked) {
        let _ = ClaimFile::remove_if_dead(&claim);
        return asked.to_owned();
    }
    let create = |name: &Path| match product {
        Product::Job => fs::create_dir(name),
        _ => File::create_new(name).map(drop),
    };
    let is_free = |it: &PathBuf| !create(it).is_err_and(|it| it.kind() == ErrorKind::AlreadyExists);
    let name = other_names(asked).find(is_free).unwrap_or_default();
    say(format_args!(
        "another run is using {}, so this one is saved to {}",
        asked.display(),
        name.display()
    ));
    name
}

/// `app-2.ksp`, `app-3.ksp` and so on, for `app.ksp`.
pub fn other_names(asked: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let namesake = saving::namesake(asked);
    (2..).map(move |serial| {
        let (stem, extension) = match namesake.extension().is_some_and(|it| it == "ksp") {
            true => (namesake.file_stem(), ".ksp"),
            false => (namesake.file_name(), ""),
        };
        let mut name = stem.unwrap_or_default().to_owned();
        name.push(format!("-{serial}{extension}"));
        namesake.with_file_name(name)
    })
}
