//! A profile file, or the JSON in one, since a mutated file seldom passes its checksum.
#![no_main]

use kernscope_profile::{Profile, file};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let unpacked = serde_json::from_slice::<Profile>(bytes).ok().filter(|it| it.check().is_ok());
    unpacked.or_else(|| file::read(bytes).ok()).map(kernscope_fuzz::show);
});
