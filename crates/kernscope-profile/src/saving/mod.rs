//! The one rule for what kernscope may replace, and the writing of a file in one step.
//!
//! A profile, a page or an export replaces only an empty file or an earlier one of its own kind,
//! which is recognised by content. It never replaces an input, or anything that is read-only.
//! Pages and exports can be made again. A profile cannot, so `run` first [sets it aside](set_aside).

pub mod claim;
mod earlier;
mod liveness;
mod recognise;

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::file;
use crate::job::{FolderContents, Member, PASSING_PREFIX, rank_file};
use crate::model::Profile;
pub use earlier::{namesake, set_aside};
pub use liveness::this_process;

/// What is to be saved.
#[derive(Clone, Copy)]
pub enum Product<'a> {
    /// A profile, or one rank's. It may take the place of a folder that holds only a job.
    Profile,
    /// The folder of a job. It may be any folder, or take the place of a profile.
    Job,
    /// An HTML page.
    Page,
    /// A file for another tool.
    Export {
        /// Tells an earlier export by the start and the end of its text.
        is_export: &'a dyn Fn(&str, &str) -> bool,
    },
}

/// Why something was not saved.
#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    /// Saving would destroy something that is not of the kind named.
    #[error("it exists and is not {0}, so it will not be replaced")]
    Occupied(&'static str),
    /// Its owner has protected what is there.
    #[error("it is read-only, so it will not be replaced")]
    ReadOnly,
    /// The same command reads what is there.
    #[error("it is one of the inputs, so it will not be replaced")]
    Input,
    /// The system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Product<'_> {
    fn is_a_result(self) -> bool {
        matches!(self, Product::Profile | Product::Job)
    }

    fn refusal(self) -> SaveError {
        SaveError::Occupied(match self {
            Product::Profile | Product::Job => "a kernscope profile",
            Product::Page => "a page of kernscope's",
            Product::Export { .. } => "an export of kernscope's",
        })
    }
}

/// Checks that `product` may be saved at `path` by a command that reads `inputs`.
pub fn check(path: &Path, product: Product, inputs: &[PathBuf]) -> Result<(), SaveError> {
    let whole = |path: &Path| std::path::absolute(path).ok();
    if inputs.iter().any(|input| whole(input) == whole(path) || is_same_file(input, path)) {
        return Err(SaveError::Input);
    }
    let Ok(found) = fs::metadata(path) else { return Ok(()) };
    if !product.is_a_result() && is_stream(path) {
        return Ok(());
    }
    let mut is_read_only = found.permissions().readonly();
    let is_replaceable = match product {
        Product::Job if found.is_dir() => true,
        Product::Profile if found.is_dir() => {
            let contents = FolderContents::of(path);
            is_read_only |= contents.is_read_only();
            // A name that ends in a slash cannot be a file's.
            contents.is_only_a_job() && !path.as_os_str().as_encoded_bytes().ends_with(b"/")
        }
        // An empty file is what `mktemp` leaves.
        _ => found.is_file() && (found.len() == 0 || recognise::is_earlier(path, product)?),
    };
    // An earlier page may lie in a folder of profiles, but an export there would be read with them.
    let is_read = || {
        let mut inside = inputs.iter().flat_map(fs::read_dir).flatten().flatten();
        inside.any(|entry| is_same_file(&entry.path(), path))
    };
    if !(is_replaceable && matches!(product, Product::Page)) && is_read() {
        Err(SaveError::Input)
    } else if !is_replaceable {
        Err(product.refusal())
    } else if is_read_only {
        Err(SaveError::ReadOnly)
    } else {
        Ok(())
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| {
        fs::metadata(path).ok().filter(|it| it.is_file()).map(|it| (it.dev(), it.ino()))
    };
    identity(one).is_some_and(|it| identity(other) == Some(it))
}

/// Whether `path` is a pipe or a device, or like `/dev/stdout` leads to what the shell holds open.
fn is_stream(path: &Path) -> bool {
    let is_descriptor = links(path).any(|it| it.starts_with("/dev/fd") || it.starts_with("/proc"));
    fs::metadata(path).is_ok_and(|it| !it.is_dir() && (!it.is_file() || is_descriptor))
}

/// Saves a page or an export, if [`check`] allows it.
pub fn save(
    path: &Path,
    product: Product,
    inputs: &[PathBuf],
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), SaveError> {
    check(path, product, inputs)?;
    let buffered = |file: &File| {
        let mut out = BufWriter::new(file);
        write(&mut out).and_then(|()| out.flush())
    };
    if is_stream(path) {
        return Ok(buffered(&File::options().append(true).open(path)?)?);
    }
    replace_with(path, product, buffered)
}

/// Saves a profile, if [`check`] allows it.
pub fn save_profile(path: &Path, profile: &Profile) -> Result<(), SaveError> {
    replace_with(path, Product::Profile, |output| file::write(output, profile))
}

/// Saves one rank's profile, likewise.
pub fn save_rank(path: &Path, member: &Member, profile: &Profile) -> Result<(), SaveError> {
    replace_with(path, Product::Profile, |output| rank_file::write(output, member, profile))
}

/// Writes so that `path` is at every instant either the old file or the whole new one.
fn replace_with(
    path: &Path,
    product: Product,
    write: impl FnOnce(&File) -> io::Result<()>,
) -> Result<(), SaveError> {
    let path = through_links(path);
    let mut drafts = tempfile::Builder::new();
    drafts.prefix(PASSING_PREFIX).permissions(Permissions::from_mode(0o666));
    // The error of making the draft would name the draft.
    let draft = drafts.tempfile_in(folder_of(&path)).map_err(|it| io::Error::from(it.kind()))?;
    // What was private stays so. Some file systems have no modes to set.
    if let Ok(earlier) = fs::metadata(&path) {
        let _ = draft.as_file().set_permissions(earlier.permissions());
    }
    write(draft.as_file())?;
    if product.is_a_result() {
        draft.as_file().sync_data()?;
    }
    check(&path, product, &[])?;
    draft.persist(&path).map_err(io::Error::from)?;
    Ok(())
}

/// The folder that holds `path`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// `path`, and each path that it leads to.
fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(40)
}

/// A rename would replace a link rather than what it points to, which may not exist yet.
pub fn through_links(path: &Path) -> PathBuf {
    links(path).last().unwrap_or_default()
}
