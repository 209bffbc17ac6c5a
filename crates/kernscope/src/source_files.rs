//! The source files that a profile names: which may be read, and how a run marks them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use kernscope_profile::{Profile, SourceMark};
use kernscope_site::Site;
use sha2::{Digest, Sha256};

const EXTENSIONS: &str = "c cc cpp cxx c++ h hh hpp hxx h++ inl inc ipp tpp tcc cu cuh hip cl \
                          f for ftn fpp f77 f90 f95 f03 f08 cuf jl py pyx rs";
const MAX_FILE_BYTES: u64 = 16 << 20;

pub struct SourceFile {
    /// With links followed.
    pub real_path: PathBuf,
    pub bytes: Vec<u8>,
    pub modified: SystemTime,
}

impl SourceFile {
    /// `None` unless it is a regular file, and both its name and any link's are those of source code.
    pub fn read(path: &Path) -> Option<SourceFile> {
        let real_path = Some(path).filter(|path| is_source_name(path))?.canonicalize().ok()?;
        let found = fs::metadata(&real_path).ok()?;
        let is_fit = found.is_file() && (1..=MAX_FILE_BYTES).contains(&found.len());
        if !is_fit || !is_source_name(&real_path) {
            return None;
        }
        Some(SourceFile {
            bytes: fs::read(&real_path).ok()?,
            modified: found.modified().ok()?,
            real_path,
        })
    }

    pub fn sha256(&self) -> String {
        format!("{:x}", Sha256::digest(&self.bytes))
    }
}

fn is_source_name(path: &Path) -> bool {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_known = |found: &std::ffi::OsStr| {
        EXTENSIONS.split_whitespace().any(|known| found.eq_ignore_ascii_case(known))
    };
    !is_hidden && path.extension().is_some_and(is_known)
}

/// Notes what each source file holds, in the profile of a program that began at `started`.
pub fn mark(profile: &mut Profile, started: SystemTime) {
    // The lines are those of the file as it was when it was compiled, or a script's at the start.
    let mut read_at: BTreeMap<String, SystemTime> = BTreeMap::new();
    let mut built_at: BTreeMap<&str, Option<SystemTime>> = BTreeMap::new();
    for frame in &profile.frames {
        let Some(file) = &frame.file else { continue };
        let built = frame.module.as_deref().and_then(|module| {
            *built_at.entry(module).or_insert_with(|| fs::metadata(module).ok()?.modified().ok())
        });
        let time = built.unwrap_or(started);
        read_at.entry(file.clone()).and_modify(|it| *it = time.min(*it)).or_insert(time);
    }
    for file in profile.nodes.iter().filter_map(|it| Site::from_label(&it.identity.name)?.file) {
        read_at.entry(file).or_insert(started);
    }
    let marks = read_at.into_iter().filter_map(|(path, read_at)| {
        let file = SourceFile::read(Path::new(&path))?;
        let is_newer = file.modified > read_at;
        Some((path, SourceMark { sha256: file.sha256(), is_newer, text: None }))
    });
    profile.sources.extend(marks);
}
