//! The source lines around a page's sites.
//!
//! A profile can come from anyone and name any path, and a page gets passed on. So a file is quoted
//! only if, with links followed, it has the name of source code and holds text that is no key.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use kernscope_site::Site;
use serde::Serialize;

const EXTENSIONS: &str = "c cc cpp cxx c++ h hh hpp hxx h++ inl inc ipp tpp tcc cu cuh hip cl \
                          f for ftn fpp f77 f90 f95 f03 f08 cuf jl py pyx rs";
const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_COLUMNS: usize = 240;
const LINES_BEFORE: u32 = 6;
const LINES_AFTER: u32 = 14;

/// Whether a page quotes source code.
#[derive(Debug, Clone, Copy)]
pub enum Sources {
    /// It does not.
    Withheld,
    /// It quotes the files as they are now.
    Quoted {
        /// When the profile was saved. Later edits may have moved the lines.
        saved: Option<SystemTime>,
    },
}

/// Parts of one file.
#[derive(Serialize)]
pub struct Excerpt {
    lines: BTreeMap<u32, String>,
    is_newer: bool,
}

impl Sources {
    /// The lines around `sites`, all of which are in the file at `path`.
    pub(super) fn excerpt(self, path: &str, sites: &[&Site]) -> Option<Excerpt> {
        let Sources::Quoted { saved } = self else { return None };
        let (text, modified) = read(Path::new(path))?;
        let all: Vec<&str> = text.lines().collect();
        let numbers = sites.iter().filter_map(|site| site.line);
        // A short file, or a namesake in this folder, is not the one that was compiled.
        let is_namesake = !path.starts_with('/') && lacks_functions(&text, sites);
        if numbers.clone().max()? as usize > all.len() || is_namesake {
            return None;
        }
        let around = |line: u32| line.saturating_sub(LINES_BEFORE).max(1)..=line + LINES_AFTER;
        let mut lines = BTreeMap::new();
        for number in numbers.flat_map(around).filter(|&number| number as usize <= all.len()) {
            lines.entry(number).or_insert_with(|| tidy(all[number as usize - 1]));
        }
        Some(Excerpt { lines, is_newer: saved.is_some_and(|saved| modified > saved) })
    }
}

fn read(path: &Path) -> Option<(String, SystemTime)> {
    let real = Some(path).filter(|path| is_source_name(path))?.canonicalize().ok()?;
    let file = fs::metadata(&real).ok()?;
    if !is_source_name(&real) || !file.is_file() || !(1..=MAX_FILE_BYTES).contains(&file.len()) {
        return None;
    }
    let text = String::from_utf8_lossy(&fs::read(real).ok()?).into_owned();
    let is_code = !text.contains('\0') && !text.contains("PRIVATE KEY-----");
    is_code.then_some((text, file.modified().ok()?))
}

fn is_source_name(path: &Path) -> bool {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_known = |found: &std::ffi::OsStr| {
        EXTENSIONS.split_whitespace().any(|known| found.eq_ignore_ascii_case(known))
    };
    !is_hidden && path.extension().is_some_and(is_known)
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
