//! The shared library that this program carries, and its place on disk.

use std::env;
use std::ffi::CString;
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::bail;

/// The library.
pub const BYTES: &[u8] = include_bytes!(env!("KERNSCOPE_LIBRARY_FILE"));
const HASH: &str = env!("KERNSCOPE_LIBRARY_HASH");
/// The naming rule knows the library's own frames by this name.
pub const FILE_NAME: &str = "libkernscope.so";

/// How long to wait for another process that is unpacking it.
const PATIENCE: Duration = Duration::from_secs(2);

/// The library's path, in the first cache folder that can hold it.
pub fn unpack() -> anyhow::Result<PathBuf> {
    let mut failures = Vec::new();
    for cache in caches() {
        match unpack_in(&cache) {
            Ok(path) => return Ok(path),
            Err(error) => failures.push(format!("{}: {error}", cache.display())),
        }
    }
    bail!(
        "cannot unpack the library ({}); set XDG_CACHE_HOME to a writable folder",
        failures.join("; ")
    )
}

/// The folders for temporary files, best first.
pub fn temporary_folders() -> Vec<PathBuf> {
    let mut folders = vec![env::temp_dir(), "/tmp".into(), "/dev/shm".into()];
    folders.dedup();
    folders.iter().filter_map(|folder| std::path::absolute(folder).ok()).collect()
}

fn caches() -> impl Iterator<Item = PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let home = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    let shared = temporary_folders()
        .into_iter()
        .map(|folder| folder.join(format!("kernscope-{}", user_id())));
    home.map(|folder| folder.join("kernscope")).into_iter().chain(shared)
}

fn unpack_in(cache: &Path) -> io::Result<PathBuf> {
    if cache.as_os_str().as_bytes().iter().any(|byte| b" :;".contains(byte)) {
        return Err(io::Error::other("the loader's lists cannot hold a space, colon or semicolon"));
    }
    DirBuilder::new().recursive(true).mode(0o755).create(cache)?;
    // Whoever can write here can run code in the user's programs.
    if fs::symlink_metadata(cache)?.uid() != user_id() {
        return Err(io::Error::other("it belongs to another user"));
    }
    if forbids_programs(cache) {
        return Err(io::Error::other("it is mounted noexec"));
    }
    let folder = cache.join(HASH);
    let path = folder.join(FILE_NAME);
    let is_whole = || fs::read(&path).is_ok_and(|found| found == BYTES);
    if is_whole() {
        return Ok(path);
    }
    // Of the ranks that start together, the one that makes the folder writes. The others do so too
    // if it seems to have died.
    let made = DirBuilder::new().mode(0o755).create(&folder);
    if made.is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists) {
        let deadline = Instant::now() + PATIENCE;
        while !path.exists() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(5));
        }
        if is_whole() {
            return Ok(path);
        }
    }
    // Renamed into place, so that nobody loads half a file.
    let mut draft =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempfile_in(&folder)?;
    draft.as_file_mut().write_all(BYTES)?;
    // A whole one is never replaced: on NFS that would crash other nodes' programs that map it.
    if let Err(refused) = draft.persist_noclobber(&path)
        && !is_whole()
    {
        refused.file.persist(&path)?;
    }
    Ok(path)
}

fn user_id() -> u32 {
    // SAFETY: the call takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}

fn forbids_programs(folder: &Path) -> bool {
    let Ok(folder) = CString::new(folder.as_os_str().as_bytes()) else { return false };
    let mut status = MaybeUninit::uninit();
    // SAFETY: the path is NUL-terminated, and `status` is read only once it is filled.
    unsafe {
        libc::statvfs(folder.as_ptr(), status.as_mut_ptr()) == 0
            && status.assume_init().f_flag & libc::ST_NOEXEC != 0
    }
}
