//! A program's symbols, debug info and branches, as the naming of its stacks reads them.
#![no_main]

use kernscope_site::debuginfo::{Address, Files, Level, Module, Pragma, Symbolizer};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = kernscope_fuzz::stored("program", bytes);
    let files = Files::default();
    let mut symbolizer = Symbolizer::new(&files);
    let module = symbolizer.add_module(Module { path, is_program: true, ..Module::default() });
    // Where the linker puts the code of a small program.
    let addresses = (0x1040..0x1400).step_by(5).map(|offset| Address { module, offset });
    symbolizer.stack(Pragma::default(), addresses.clone().map(Level::Return).collect());
    for body in addresses.step_by(16).map(|it| Address { offset: it.offset & !15, ..it }) {
        symbolizer.stack(Pragma { body: Some(body), ..Pragma::default() }, Vec::new());
    }
});
