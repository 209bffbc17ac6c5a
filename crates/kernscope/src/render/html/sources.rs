//! The source lines around a page's sites.
//!
//! A profile can come from anyone and name any path, and a page gets passed on. So a file is quoted
//! only if it is the one that was profiled, or if the profile cannot say and the file lies in the
//! project at hand. A notebook's cells are in the profile itself. What looks like a credential is
//! always hidden.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use kernscope_env::secrets;
use kernscope_profile::Profile;
use kernscope_site::Site;
use serde::Serialize;

use crate::source_files::SourceFile;

const MAX_COLUMNS: usize = 240;
const LINES_BEFORE: u32 = 6;
const LINES_AFTER: u32 = 14;

/// Whether a page quotes source code.
#[derive(Debug)]
pub enum Quoting<'a> {
    /// It does not.
    Withheld,
    /// It quotes the files as they are now.
    Quoted {
        /// The profiles that the sites are of.
        runs: &'a [Profile],
        /// When they were saved. Later edits may have moved the lines.
        saved: Option<SystemTime>,
        /// Where files may be quoted from without a hash.
        project: Option<Checkout>,
    },
}

/// Parts of one file.
#[derive(Serialize)]
pub struct SourceExcerpt {
    lines: BTreeMap<u32, String>,
    /// Whether it may have been edited since its lines were numbered.
    is_newer: bool,
}

/// What a page has of one file.
#[derive(Default, Serialize)]
pub struct Quotation {
    pub excerpt: Option<SourceExcerpt>,
    /// Why there is no excerpt of a file that is there.
    #[serde(skip_serializing_if = "Option::is_none")]
    refusal: Option<&'static str>,
}

impl<'a> Quoting<'a> {
    /// For a page on `runs`, which were `saved` then.
    pub fn quoted(runs: &'a [Profile], saved: Option<SystemTime>) -> Self {
        Quoting::Quoted { runs, saved, project: Checkout::at_hand() }
    }

    /// The lines around `sites`, all of which are in the file at `path`.
    pub(super) fn quote(&self, path: &str, sites: &[&Site]) -> Quotation {
        let Quoting::Quoted { runs, saved, project } = self else { return Quotation::default() };
        let refused = |why| Quotation { excerpt: None, refusal: Some(why) };
        let marks: Vec<_> = runs.iter().filter_map(|run| run.sources.get(path)).collect();
        if let Some(text) = marks.iter().find_map(|mark| mark.text.as_ref()) {
            let lines = lines_around(text, sites);
            let excerpt = lines.map(|lines| SourceExcerpt { lines, is_newer: false });
            return Quotation { excerpt, refusal: None };
        }
        let Some(file) = SourceFile::read(Path::new(path)) else { return Quotation::default() };
        let text = String::from_utf8_lossy(&file.bytes);
        let is_newer = if marks.is_empty() {
            if !project.as_ref().is_some_and(|project| project.holds(&file.real_path)) {
                return refused("Not quoted: it is outside the folder of the working project.");
            }
            // A namesake in this folder is not the one that was compiled.
            if !path.starts_with('/') && lacks_functions(&text, sites) {
                return Quotation::default();
            }
            saved.is_some_and(|saved| file.modified > saved)
        } else {
            let sha256 = file.sha256();
            if marks.iter().any(|mark| mark.sha256 != sha256) {
                return refused("Not quoted: the file has changed since it was profiled.");
            }
            marks.iter().any(|mark| mark.is_newer)
        };
        let excerpt = lines_around(&text, sites).map(|lines| SourceExcerpt { lines, is_newer });
        Quotation { excerpt, refusal: None }
    }
}

/// `None` for text that is no code, or is too short to be what was compiled.
fn lines_around(text: &str, sites: &[&Site]) -> Option<BTreeMap<u32, String>> {
    let all: Vec<&str> = text.lines().collect();
    let numbers = sites.iter().filter_map(|site| site.line);
    let is_code = !text.contains('\0') && !text.contains("PRIVATE KEY-----");
    if !is_code || numbers.clone().max()? as usize > all.len() {
        return None;
    }
    let around = |line: u32| line.saturating_sub(LINES_BEFORE).max(1)..=line + LINES_AFTER;
    let wanted: BTreeSet<u32> = numbers.flat_map(around).collect();
    // From the top, since a secret's name may be on a line that is not quoted.
    let shown = (1..=*wanted.last()?).zip(secrets::in_source(&all));
    Some(shown.filter(|(at, _)| wanted.contains(at)).map(|(at, line)| (at, tidy(&line))).collect())
}

/// The checkout that holds the working folder, or else that folder.
#[derive(Debug)]
pub struct Checkout {
    root: PathBuf,
    /// A home folder, or one above it, is no project: only the files directly in it count.
    is_shallow: bool,
}

impl Checkout {
    fn at_hand() -> Option<Checkout> {
        let here = env::current_dir().ok()?;
        let home = env::home_dir().and_then(|home| home.canonicalize().ok()).unwrap_or("/".into());
        let mut folders = here.ancestors().take_while(|folder| !home.starts_with(folder));
        let checkout = folders.find(|folder| folder.join(".git").exists());
        let root = checkout.unwrap_or(&here).to_owned();
        Some(Checkout { is_shallow: home.starts_with(&root), root })
    }

    fn holds(&self, real_path: &Path) -> bool {
        real_path.strip_prefix(&self.root).is_ok_and(|inside| {
            let is_hidden = inside.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
            !is_hidden && (!self.is_shallow || inside.iter().count() == 1)
        })
    }
}

/// Whether the sites have functions with plain names, and `text` has none of those.
fn lacks_functions(text: &str, sites: &[&Site]) -> bool {
    let names = sites.iter().filter_map(|site| site.function.as_deref()?.rsplit("::").next());
    let mut plain = names.filter(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'));
    plain.clone().next().is_some() && !plain.any(|name| text.contains(name))
}

fn tidy(line: &str) -> String {
    let line = line.trim_end().replace('\t', "    ");
    match line.char_indices().nth(MAX_COLUMNS) {
        Some((cut, _)) => format!("{}…", &line[..cut]),
        None => line,
    }
}
