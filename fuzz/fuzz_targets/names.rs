//! Symbols, labels, paths and version numbers, one a line.
#![no_main]

use kernscope_env::Ecosystem::{Cargo, Conda, Julia, Python, Spack};
use kernscope_site::{Frame, Rules, Site, demangle, kokkos_functor, short, short_paths};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let lines: Vec<&str> = text.lines().take(8).collect();
    let demangled: Vec<_> = lines.iter().map(|line| demangle::demangle(line)).collect();
    short::short_names(&Vec::from_iter(demangled.iter().map(|name| &**name)));
    short_paths(lines.iter().copied());
    for (line, name) in lines.iter().zip(&demangled) {
        _ = (kokkos_functor(line), Site::from_label(line), Frame::in_kernel_name(name));
        let site = Rules::default().site(line, &[&Frame::of_symbol(line)]);
        _ = (site.label(), site.identifier());
        for ecosystem in [Cargo, Conda, Julia, Python, Spack] {
            assert_eq!(
                ecosystem.compare(line, lines[0]),
                ecosystem.compare(lines[0], line).reverse()
            );
        }
    }
});
