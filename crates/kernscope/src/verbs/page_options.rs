//! `--html`: where a page goes, and what it may replace.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use anyhow::{Context, ensure};
use clap::builder::FalseyValueParser;
use kernscope_profile::Profile;
use kernscope_profile::saving::claim::{Claim, written_at};
use kernscope_profile::saving::{self, Product};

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
        let claim = Claim::take_for_page(path, self.found.get().copied().flatten());
        let path = &claim.path;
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
