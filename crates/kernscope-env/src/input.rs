//! Reads any input into an [`Environment`], by offering it to each reader and manager.

use std::fs;
use std::path::Path;

use crate::{Environment, InputError, Source, managers, paste};

impl Environment {
    /// Reads a snapshot, a lock file or a paste, or the lock files of a folder.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        if !path.is_dir() {
            return Environment::parse(&Source::read(path)?);
        }
        let environment = read_project(path)?;
        if environment.locks.is_empty() {
            return Err(InputError::new(path, "this folder has no lock file"));
        }
        Ok(environment)
    }

    /// Reads a snapshot, a lock file or a paste, recognised by its content.
    pub fn parse(source: &Source) -> Result<Self, InputError> {
        if source.text.trim().is_empty() {
            return Err(source.error(None, "the file is empty"));
        }
        let source = paste::tidy(source);
        let mut found = paste::read(&source)?;
        let is_paste = found.is_some();
        // A bug report holds its lock files in code blocks, among others that only look like one.
        let blocks = paste::code_blocks(&source);
        let whole = (blocks.is_empty() && !is_paste).then_some(&source);
        for text in blocks.iter().chain(whole) {
            match parse_exact(text) {
                Some(Ok(part)) => found.get_or_insert_default().absorb(part),
                Some(Err(error)) if found.is_none() => return Err(error),
                _ => {}
            }
        }
        found.ok_or_else(|| {
            source.error(
                None,
                "expected the output of `kernscope env`, nvidia-smi, rocminfo, rocm-smi or \
                 CUDA.versioninfo(), a profile, or a lock file (Manifest.toml, Cargo.lock, \
                 uv.lock, pip freeze, a conda list, spack.lock)",
            )
        })
    }
}

/// Reads the lock files in a folder. There may be none.
pub(crate) fn read_project(folder: &Path) -> Result<Environment, InputError> {
    fs::read_dir(folder).map_err(|error| InputError::new(folder, error))?;
    let mut environment = Environment::default();
    for manager in managers::ALL {
        if let Some(path) = manager.lock_file(folder) {
            environment.absorb(managers::read_lock(manager, &Source::read(&path)?)?);
        }
    }
    Ok(environment)
}

/// Reads the formats that allow no stray text, if `source` is in one of them.
fn parse_exact(source: &Source) -> Option<Result<Environment, InputError>> {
    if source.text.trim_start().starts_with('{') && source.text.contains("\"gpu_count\"") {
        return Some(parse_snapshot(source));
    }
    managers::recognise(source).map(|manager| managers::read_lock(manager, source))
}

fn parse_snapshot(source: &Source) -> Result<Environment, InputError> {
    match source.json::<serde_json::Value>()?["schema"].as_u64() {
        None | Some(1) => source.json(),
        Some(schema) => Err(source.error(
            source.line_with("\"schema\"", 1),
            format!("this snapshot has schema {schema}, and this kernscope reads schema 1"),
        )),
    }
}
