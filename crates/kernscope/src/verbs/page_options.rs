//! `--html`: where a page goes, and what it may replace.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use anyhow::{Context, ensure};
use clap::builder::FalseyValueParser;
use kernscope_profile::Profile;
use kernscope_profile::job::PASSING_PREFIX;
use kernscope_profile::saving::{self, Product};
use tempfile::NamedTempFile;

use crate::render::html::Quoting;
use crate::render::text::printable;
use crate::render::units;

#[derive(clap::Args)]
pub struct PageFile {
    /// Also write a page to explore in a browser: one file, which needs no network
    #[arg(long, value_name = "FILE", env = "KERNSCOPE_HTML")]
    html: Option<PathBuf>,
    /// When the file there had last been written, at the first look.
    #[arg(skip)]
    found: OnceLock<Option<SystemTime>>,
}

/// For the pages of profiles.
#[derive(clap::Args)]
pub struct PageOptions {
    #[command(flatten)]
    pub file: PageFile,

    /// Leave the source lines around each site out of the page
    #[arg(long, value_parser = FalseyValueParser::new(), env = "KERNSCOPE_NO_SOURCE")]
    no_source: bool,
}

impl PageOptions {
    /// The sources for a page on `runs`, which are from `inputs`.
    pub fn sources<'a>(&self, inputs: &[PathBuf], runs: &'a [Profile]) -> Quoting<'a> {
        let times = inputs.iter().filter_map(|path| fs::metadata(path).ok()?.modified().ok());
        if self.no_source { Quoting::Withheld } else { Quoting::quoted(runs, times.min()) }
    }
}

impl PageFile {
    pub fn is_wanted(&self) -> bool {
        self.html.is_some()
    }

    /// Fails if the page has nowhere to go, or would destroy something.
    pub fn check(&self, inputs: &[PathBuf]) -> anyhow::Result<()> {
        let Some(path) = &self.html else { return Ok(()) };
        self.found.get_or_init(|| written_at(path));
        let name = path.display();
        ensure!(path != Path::new("-"), "`--html` needs the name of a file");
        ensure!(!path.is_dir(), "{name} is a folder; `--html` needs the name of a file");
        ensure!(saving::folder_of(path).is_dir(), "cannot write {name}: there is no such folder");
        saving::check(path, Product::Page, inputs).with_context(|| format!("cannot write {name}"))
    }

    /// Saves the page, if one is wanted, and returns what to tell the user. `write` returns how
    /// many source files it quoted.
    pub fn save(
        &self,
        inputs: &[PathBuf],
        write: impl FnOnce(&mut dyn Write) -> io::Result<usize>,
    ) -> anyhow::Result<SavedPage> {
        let Some(path) = &self.html else { return Ok(SavedPage(None)) };
        self.check(inputs)?;
        let (path, _claim) = self.free_name(path);
        let path = &path;
        let mut quoted = 0;
        saving::save(path, Product::Page, inputs, |out| write(out).map(|count| quoted = count))
            .with_context(|| format!("cannot write {}", path.display()))?;
        let mut notice = format!("Page saved to {}", printable(&path.to_string_lossy()));
        if quoted > 0 {
            let files = units::counted(quoted as u64, "source file", "source files");
            notice += &format!(", with lines from {files}");
        }
        Ok(SavedPage(Some(notice)))
    }

    /// `wanted`, unless another command has put its page there since this one began, or is doing so
    /// now. Then it is `NAME-2.html` or the next that is free.
    fn free_name(&self, wanted: &Path) -> (PathBuf, Option<NamedTempFile>) {
        const LONGEST_SAVE_SECONDS: u64 = 60;
        let (mut path, mut expected) = (wanted.to_owned(), self.found.get().copied().flatten());
        for next in 2.. {
            let name =
                format!("{PASSING_PREFIX}{}.claim", path.file_name().unwrap_or_default().display());
            let folder = saving::folder_of(&path);
            let claim =
                tempfile::Builder::new().prefix(&name).rand_bytes(0).tempfile_in(folder).ok();
            let age = written_at(&folder.join(name)).map(|it| it.elapsed().unwrap_or_default());
            let is_claimed =
                claim.is_none() && age.is_some_and(|it| it.as_secs() < LONGEST_SAVE_SECONDS);
            if !is_claimed && written_at(&path).is_none_or(|time| Some(time) == expected) {
                return (path, claim);
            }
            let mut name = wanted.file_stem().unwrap_or_default().to_owned();
            name.push(format!("-{next}"));
            path = wanted
                .with_file_name(name)
                .with_added_extension(wanted.extension().unwrap_or_default());
            expected = None;
        }
        (path, None)
    }
}

/// `None` unless it is a plain file.
fn written_at(path: &Path) -> Option<SystemTime> {
    fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file)?.modified().ok()
}

/// What there is to say of a page.
#[must_use]
pub struct SavedPage(Option<String>);

impl SavedPage {
    pub fn announce(self) {
        if let Some(notice) = self.0 {
            let _ = writeln!(io::stderr(), "\n{notice}");
        }
    }
}
