//! A launcher's command line, durations, and the URIs of HIP's code objects.
#![no_main]

#[path = "../../crates/kernscope/src/verbs/run/launcher.rs"]
mod launcher;
#[path = "../../crates/kernscope/src/verbs/seconds.rs"]
mod seconds;
#[path = "../../crates/kernscope-inject/src/gpu/uri.rs"]
mod uri;

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let words = bytes.split(|&byte| byte == b' ').map(|word| OsString::from_vec(word.to_vec()));
    let words: Vec<OsString> = words.collect();
    let found = launcher::programs(&words, |word| word.len() % 2 == 1).unwrap_or_default();
    assert!(found.is_sorted() && found.iter().all(|at| (1..words.len()).contains(at)));
    let text = String::from_utf8_lossy(bytes);
    _ = (seconds::seconds(&text), uri::parse(&text));
});
