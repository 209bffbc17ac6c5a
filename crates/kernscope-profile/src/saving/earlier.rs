//! Keeps the result that a new run displaces.
//!
//! It becomes `NAME.old`, unless that would push out a better one. Then a failed run becomes
//! `NAME.failed`, and one that measured nothing is dropped.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{Product, SaveError, check, folder_of, through_links};
use crate::job::{FolderContents, read};
use crate::kept::{FAILED, OLD};
use crate::model::Ending;
use crate::{Profile, file, recording};

#[derive(PartialEq, PartialOrd)]
enum Worth {
    Empty,
    /// It failed, was killed, lacks a rank, or cannot be read by this kernscope.
    Partial,
    Good,
}

impl Worth {
    fn of(path: &Path) -> Worth {
        let (is_empty, is_good) = if path.is_dir() {
            let job = FolderContents::of(path);
            (job.is_empty_job(), job.is_good_job())
        } else {
            let unreadable = (fs::metadata(path).is_ok_and(|it| it.len() == 0), false);
            read_sums(path).map_or(unreadable, |it| {
                (it.nodes.is_empty(), it.ending == Some(Ending::Exited(0)))
            })
        };
        match (is_empty, is_good) {
            (true, _) => Worth::Empty,
            (false, false) => Worth::Partial,
            (false, true) => Worth::Good,
        }
    }
}

/// Of a profile, or of one rank's file.
fn read_sums(path: &Path) -> Option<Profile> {
    let input = || File::open(path).map(BufReader::new).ok();
    let options =
        read::JobOptions { keeps_trace: false, keeps_runs: false, rank: None, progress: &() };
    let whole = file::read_sums(input()?).map(|saved| recording::caught_up(saved, false));
    whole.ok().or_else(|| read::read_alone(input()?, options).ok())
}

/// Moves the profile or job at `path` out of the way of `product`, and says where it is kept.
/// A job's folder stays, with whatever else is in it, unless a file is to take its place.
pub fn set_aside(path: &Path, product: Product) -> Result<Option<PathBuf>, SaveError> {
    check(path, product, &[])?;
    let path = through_links(path);
    let Ok(found) = fs::metadata(&path) else { return Ok(None) };
    let job = found.is_dir().then(|| FolderContents::of(&path));
    let holds_result = job.as_ref().map_or(found.len() > 0, FolderContents::has_ranks);
    let kept_at = if holds_result { keeping_place(&path) } else { None };
    if let Some(place) = kept_at.as_deref().filter(|place| place.exists()) {
        remove(place)?;
    }
    match (job, &kept_at) {
        (None, Some(place)) => fs::rename(&path, place)?,
        (None, None) => fs::remove_file(&path)?,
        (Some(job), Some(place)) => job.move_to(place)?,
        (Some(job), None) => job.remove()?,
    }
    if found.is_dir() && matches!(product, Product::Profile) {
        fs::remove_dir(&path)?;
    }
    Ok(kept_at)
}

fn keeping_place(path: &Path) -> Option<PathBuf> {
    let old = place_with(OLD, path);
    if !old.exists() {
        return Some(old);
    }
    match Worth::of(path) {
        Worth::Good => Some(old),
        worth if worth >= Worth::of(&old) => Some(old),
        Worth::Partial => Some(place_with(FAILED, path)),
        Worth::Empty => None,
    }
}

/// `NAME.old`, or `NAME.old2` and so on if that is not ours to replace.
fn place_with(extension: &str, path: &Path) -> PathBuf {
    let namesake = namesake(path);
    let numbered = (2..).map(|serial| format!("{extension}{serial}"));
    let extensions = [extension.to_owned()].into_iter().chain(numbered);
    let mut places = extensions.map(|extension| {
        let mut name = namesake.clone().into_os_string();
        name.push(format!(".{extension}"));
        PathBuf::from(name)
    });
    let is_free = |it: &PathBuf| !it.is_symlink() && check(it, Product::Profile, &[]).is_ok();
    places.find(is_free).unwrap_or_default()
}

fn remove(place: &Path) -> io::Result<()> {
    if !place.is_dir() {
        return fs::remove_file(place);
    }
    FolderContents::of(place).remove()?;
    fs::remove_dir(place)
}

/// The path after which the files that belong with `path` are named. They lie beside it, or inside
/// it if it is a folder beside which they cannot: a mount point, or one in a closed parent.
pub fn namesake(path: &Path) -> PathBuf {
    let mut path = through_links(path).components().collect::<PathBuf>();
    if path.file_name().is_none() {
        path = path.canonicalize().unwrap_or(path);
    }
    let device = |path: &Path| fs::metadata(path).ok().map(|it| it.dev());
    let has_room_beside = || {
        let parent = folder_of(&path);
        path.file_name().is_some() && device(parent) == device(&path) && is_writable(parent)
    };
    if !path.is_dir() || has_room_beside() { path } else { path.join("job") }
}

fn is_writable(folder: &Path) -> bool {
    // SAFETY: the path is a valid C string, which the call only reads.
    CString::new(folder.as_os_str().as_bytes())
        .is_ok_and(|path| unsafe { libc::access(path.as_ptr(), libc::W_OK) } == 0)
}
