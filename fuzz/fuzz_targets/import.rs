//! Other tools' profiles, in every format and encoding.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| kernscope_fuzz::open(bytes));
