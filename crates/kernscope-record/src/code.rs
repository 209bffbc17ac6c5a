//! The modules that a program hands to a device, kept as files beside its recording.
//!
//! Each is named by the hash of its content, so the processes of a run store it once.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::{fs, io};

use crate::file;
use crate::guest::Unnoticed;
use crate::settings::{self, variable};

/// A program that loads all of a large library at once must not fill the disk.
const MOST_BYTES: u64 = 256 << 20;

static FOLDER: OnceLock<Option<PathBuf>> = OnceLock::new();
static KEPT_BYTES: AtomicU64 = AtomicU64::new(0);

/// The hash of a module that was kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct CodeHash(pub u64);

impl CodeHash {
    /// For a runtime that does not say which of its modules a kernel is from.
    pub const ANY: CodeHash = CodeHash(0);

    /// The id of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        let mut hasher = DefaultHasher::new();
        hasher.write(bytes);
        CodeHash(hasher.finish().max(1))
    }

    /// Its name in a profile, and that of its file without the extension. Empty for [`Self::ANY`].
    pub fn key(self) -> String {
        if self == Self::ANY { String::new() } else { format!("{:016x}", self.0) }
    }
}

fn folder() -> Option<&'static Path> {
    let asked = || variable(settings::CODE).and(variable(settings::RECORDING)).map(PathBuf::from);
    FOLDER.get_or_init(asked).as_deref()
}

/// Whether `kernscope run` wants the code, so that it is worth asking a runtime for.
pub fn is_wanted() -> bool {
    folder().is_some()
}

/// Keeps a module, unless there is no room.
pub fn keep(bytes: &[u8]) -> Option<CodeHash> {
    let (folder, size) = (folder()?, bytes.len() as u64);
    let _unnoticed = Unnoticed::begin();
    let id = CodeHash::of(bytes);
    let path = folder.join(id.key()).with_extension(settings::CODE_EXTENSION);
    if path.exists() {
        return Some(id);
    }
    let earlier = KEPT_BYTES.fetch_add(size, Relaxed);
    if size == 0 || earlier + size > MOST_BYTES || size > file::size_limit() {
        return None;
    }
    let draft = path.with_extension(format!("{}-{earlier}", std::process::id()));
    let written: io::Result<()> = fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, &path));
    written.inspect_err(|_| _ = fs::remove_file(&draft)).ok().map(|()| id)
}
