//! What the fuzz targets share.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use kernscope_analysis::{reshape, views};
use kernscope_formats::export::{self, Sheet};
use kernscope_profile::Profile;
use kernscope_profile::named::{Clock, Named};
use kernscope_site::Rules;
use tempfile::TempDir;

/// A folder of this process's own.
pub fn folder() -> &'static Path {
    static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());
    FOLDER.path()
}

/// The path of a file there that holds `bytes`.
pub fn stored(name: &str, bytes: &[u8]) -> PathBuf {
    let path = folder().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path
}

/// A fresh folder of the files in `bytes`: apart by a form feed, each after one of `names`.
pub fn unpacked(bytes: &[u8], names: &str) -> PathBuf {
    let root = folder().join("files");
    _ = fs::remove_dir_all(&root);
    for file in bytes.split(|&byte| byte == b'\x0c') {
        if let Some(name) = names.split(' ').find(|name| file.starts_with(name.as_bytes())) {
            stored(&format!("files/{name}"), file[name.len()..].trim_ascii_start());
        }
    }
    root
}

/// Opens `bytes` as `kernscope report` does.
pub fn open(bytes: &[u8]) {
    let options = kernscope_formats::Options { keeps_trace: true, ..Default::default() };
    match kernscope_formats::open_all(&[stored("input", bytes)], options) {
        Ok(profile) => show(profile),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
}

/// Whatever was read must be sound, and fit for every view and export.
pub fn show(mut profile: Profile) {
    profile.check().unwrap();
    let rules = Rules::new(&profile.patterns).unwrap_or_default();
    reshape::insert_subkernels(&mut profile, &rules);
    _ = kernscope_analysis::reshape::apply_filter(&profile.filter.clone(), &mut profile, &rules);
    let named = Named::new(&profile, &rules);
    _ = (
        views::functions(&named),
        views::doubts(&named),
        views::accounting(&named),
        views::balance(&named),
    );
    let launches = &profile.trace.clone().unwrap_or_default();
    let sheets: [&dyn Fn() -> _; 3] = [
        &|| vec![Sheet::rows(&named, kernscope_profile::Kind::Kernel)],
        &|| vec![Sheet::tree(&named)],
        &|| Sheet::trace(&named, launches).collect(),
    ];
    for parts in sheets {
        _ = export::csv::write(io::sink(), parts);
        _ = export::parquet::write(io::sink(), parts());
    }
    _ = export::cali::write(io::sink(), &named);
    _ = export::folded::write(io::sink(), &named, Clock::Host);
    _ = export::perfetto::write(io::sink(), &named, launches);
}
