//! The kernels' code, which a job stores once however many ranks ran it.
//!
//! Each module is a gzipped file named by its content. The rank that creates the file writes it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use crate::checked::QUICK_COMPRESSION;
use crate::code::KeptModule;
use crate::limits::MAX_WHOLE_FILE_BYTES;
use crate::model::Profile;

const PREFIX: &str = "code-";
const EXTENSION: &str = "gz";

/// `None` for names that would lead out of the folder.
fn path(folder: &Path, job: &str, key: &str) -> Option<PathBuf> {
    let name = format!("{key}.{EXTENSION}");
    (!job.contains('/') && !key.contains('/'))
        .then(|| folder.join(format!("{PREFIX}{job}")).join(name))
}

/// Stores the modules of `profile` that no other rank has.
pub fn store(folder: &Path, job: &str, profile: &Profile) -> io::Result<()> {
    for (key, KeptModule(bytes)) in &profile.code {
        let path = path(folder, job, key).ok_or(io::ErrorKind::InvalidFilename)?;
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let file = match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
            file => file?,
        };
        let mut packed = GzEncoder::new(file, QUICK_COMPRESSION);
        // Another rank may yet succeed.
        packed
            .write_all(bytes)
            .and_then(|()| packed.try_finish())
            .inspect_err(|_| _ = fs::remove_file(&path))?;
    }
    Ok(())
}

/// Gives `profile` the modules that its nodes name. A rank may name one that was too large to keep.
pub(crate) fn load(folder: &Path, job: &str, profile: &mut Profile) {
    let named = profile.nodes.iter().flat_map(|node| node.code.iter());
    for key in BTreeSet::from_iter(named.map(|code| &code.module)) {
        let Some(path) = path(folder, job, key).filter(|path| path.is_file()) else { continue };
        let mut bytes = Vec::new();
        let unpack =
            |file| GzDecoder::new(file).take(MAX_WHOLE_FILE_BYTES as u64).read_to_end(&mut bytes);
        match File::open(&path).and_then(unpack) {
            Ok(_) => _ = profile.code.insert(key.clone(), KeptModule(bytes)),
            Err(error) => profile
                .warnings
                .push(format!("The code in {} cannot be read: {error}.", path.display())),
        }
    }
}

/// Whether `path` is a folder of some job's code, with nothing else in it.
pub(super) fn is_store(path: &Path) -> bool {
    let is_module = |path: &Path| {
        let key = path.file_stem().unwrap_or_default().as_encoded_bytes();
        path.extension().is_some_and(|it| it == EXTENSION)
            && key.len() == 16
            && key.iter().all(u8::is_ascii_hexdigit)
    };
    let holds_modules =
        |mut entries: fs::ReadDir| entries.all(|it| it.is_ok_and(|it| is_module(&it.path())));
    path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
        && !path.is_symlink()
        && fs::read_dir(path).is_ok_and(holds_modules)
}
