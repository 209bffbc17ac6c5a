//! Keeps commands that were given the same output out of each other's way. The later one saves as
//! `NAME-2`.
//!
//! Cluster file systems often have no locks, but all can create a file only if it does not exist.
//! Two such markers lie beside an output, while they are needed:
//!
//! - `.kernscope-NAME.turn`, while one process decides who gets the name;
//! - `.kernscope-NAME.claim`, while a command has it. Ranks need none, as their own files say so.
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

use super::{Product, folder_of, is_stream, liveness, namesake};
use crate::job::PASSING_PREFIX;

/// A marker is touched this often, for the sake of other nodes.
const BEAT: Duration = Duration::from_secs(5);
const SILENCE: Duration = Duration::from_secs(30);

/// A file that says `PROCESS JOB`, and is removed when this is dropped.
struct ClaimFile {
    path: PathBuf,
    text: String,
    /// Dropping it ends the beat.
    _beat: Sender<()>,
}

impl ClaimFile {
    fn path(output: &Path, kind: &str) -> PathBuf {
        let namesake = namesake(output);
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
    /// The name that was asked for, or another.
    pub path: PathBuf,
    marker: Option<ClaimFile>,
}

impl Claim {
    /// Takes `asked`, or another name if that is in use. The ranks of `job` may save there too.
    pub fn take(asked: &Path, product: Product, job: &str) -> Claim {
        // If this fails, so does saving, which says why.
        let _ = fs::create_dir_all(folder_of(asked));
        let _turn = wait_for_turn(asked, || false);
        Claim::mark(free_name(asked, product, job), job)
    }

    /// Likewise for a page, whose name is also in use if another command has saved there since
    /// [`written_at`] gave `found`.
    pub fn take_for_page(asked: &Path, found: Option<SystemTime>) -> Claim {
        if is_stream(asked) {
            return Claim { path: asked.to_owned(), marker: None };
        }
        let _turn = wait_for_turn(asked, || false);
        let is_newer = written_at(asked).is_some_and(|time| Some(time) != found);
        let page = Product::Page;
        Claim::mark(if is_newer { new_name(asked, page) } else { free_name(asked, page, "") }, "")
    }

    fn mark(path: PathBuf, job: &str) -> Claim {
        Claim { marker: ClaimFile::create(&ClaimFile::path(&path, "claim"), job).ok(), path }
    }

    /// Whether no other run can have taken the name since.
    pub fn is_held(&self) -> bool {
        self.marker.as_ref().is_none_or(ClaimFile::is_ours)
    }
}

/// `asked`, unless a live run other than `job` has it: then a new, empty file or folder. The
/// caller must have the turn.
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
    new_name(asked, product)
}

/// Creates the first of the [`other_names`] that does not exist.
fn new_name(asked: &Path, product: Product) -> PathBuf {
    let create = |name: &Path| match product {
        Product::Job => fs::create_dir(name),
        _ => File::create_new(name).map(drop),
    };
    let is_free = |it: &PathBuf| !create(it).is_err_and(|it| it.kind() == ErrorKind::AlreadyExists);
    other_names(asked).find(is_free).unwrap_or_default()
}

/// `app-2.ksp`, `app-3.ksp` and so on, for `app.ksp`.
pub fn other_names(asked: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let namesake = namesake(asked);
    // The dot in a name such as `job.1234` starts no extension.
    let is_extension = |it: &&str| namesake.extension().is_some_and(|own| own == *it);
    let extension = ["ksp", "html", "htm"].into_iter().find(is_extension);
    (2..).map(move |serial| {
        let stem = if extension.is_some() { namesake.file_stem() } else { namesake.file_name() };
        let mut name = stem.unwrap_or_default().to_owned();
        name.push(format!("-{serial}"));
        namesake.with_file_name(name).with_added_extension(extension.unwrap_or_default())
    })
}

/// When the plain file at `path` was last written, if there is one.
pub fn written_at(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file)?.modified().ok()
}
