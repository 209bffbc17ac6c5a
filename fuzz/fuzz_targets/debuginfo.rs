//! A program's symbols, debug info and branches, as the naming of its stacks and the
//! excerpts of its code read them.
#![no_main]

use kernscope_code::excerpt::Excerpter;
use kernscope_code::{Program, Selection};
use kernscope_site::debuginfo::{Address, Level, LoadedModule, MappedFiles, Pragma, Symbolizer};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = kernscope_fuzz::stored("program", bytes);
    let files = MappedFiles::default();
    let mut symbolizer = Symbolizer::new(&files);
    let name = path.display().to_string();
    let module =
        symbolizer.add_module(LoadedModule { path, is_program: true, ..LoadedModule::default() });
    // Where the linker puts the code of a small program.
    let addresses = (0x1040..0x1400).step_by(5).map(|offset| Address { module, offset });
    symbolizer.stack(Pragma::default(), addresses.clone().map(Level::Return).collect());
    for body in addresses.step_by(16).map(|it| Address { offset: it.offset & !15, ..it }) {
        symbolizer.stack(Pragma { body: Some(body), ..Pragma::default() }, Vec::new());
    }
    let Some(excerpter) = symbolizer.image(&name).and_then(Excerpter::new) else { return };
    let functions =
        (0x1040..0x1800).step_by(0x100).filter_map(|at| excerpter.image().function_at(at));
    for excerpt in functions.filter_map(|function| excerpter.excerpt(function)) {
        _ = Program::read(excerpt.listing.as_bytes(), &Selection::default());
    }
});
