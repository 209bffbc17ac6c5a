//! Listings and binaries: read, shown, measured and compared.
#![no_main]

use kernscope_code::view::{self, Cleanup, Sources};
use kernscope_code::{Program, Selection, diff};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let read = |bytes: &[u8]| Program::read(bytes, &Selection::default());
    let Ok(program) = read(bytes) else { return };
    let (kernels, cleanup) = (program.kernels(), Cleanup::default());
    for section in view::sections(&kernels, cleanup) {
        section.lines(cleanup, &mut Sources::default());
    }
    kernels.iter().for_each(|kernel| _ = kernel.stats(Default::default()));
    assert!(!diff::compare(&program, &program, None).unwrap().differs());

    let mut lines: Vec<&[u8]> = bytes.split_inclusive(|&byte| byte == b'\n').collect();
    lines.remove(lines.len() / 2);
    let Ok(edited) = read(&lines.concat()) else { return };
    for pair in diff::compare(&program, &edited, None).iter().flat_map(|it| &it.kernels) {
        pair.hunks(cleanup, 3);
    }
});
