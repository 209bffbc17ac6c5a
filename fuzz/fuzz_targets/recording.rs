//! A recording, without the zeros that fill its blocks.
#![no_main]

const HEADER: usize = 256;
const BLOCK: usize = 64 << 10;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (header, records) = bytes.split_at(HEADER.min(bytes.len()));
    let mut file = header.to_vec();
    file.resize(BLOCK, 0);
    file.extend(records);
    file.resize(file.len().next_multiple_of(BLOCK), 0);
    if file.starts_with(b"kernscope recording") {
        kernscope_fuzz::open(&file);
    }
});
