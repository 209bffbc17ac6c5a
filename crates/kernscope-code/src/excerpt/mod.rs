//! One function of a host program, with what it calls and reads, as an assembly listing.
//!
//! A program is too large to keep, and its addresses change with every link. An excerpt has names
//! and labels in their place, so that code which only moved reads the same.
//! x86-64 is decoded everywhere, and AArch64 where kernscope runs on that.

#[cfg(target_arch = "aarch64")]
mod aarch64;
mod constant;
mod data;
mod function;
mod x86_64;

use std::collections::{HashMap, VecDeque};
use std::fmt::Write;

use kernscope_site::debuginfo::{Extent, Image};
use kernscope_site::demangle::demangle;
use object::{Architecture, Object};

use self::data::{Constant, Data};
use crate::linkage::Linkage;

/// The bytes of callees that one excerpt holds, beside its own function.
const ROOM_FOR_CALLEES: u64 = 64 << 10;
const LARGEST_FUNCTION: u64 = 1 << 20;

/// Code that runs beside a kernel or only on errors, and would fill the room for callees.
const BESIDE_THE_POINT: [&str; 10] = [
    "Kokkos::Tools::",
    "Kokkos::Profiling::",
    "Kokkos::Impl::SharedAllocation",
    "Kokkos::Impl::throw_",
    "Kokkos::Impl::host_abort",
    "RAJA::util::",
    "std::__cxx11::basic_",
    "std::__throw_",
    "core::panicking::",
    "kernscope_",
];

/// A function as a listing that [`Program::read`](crate::Program::read) takes.
#[derive(Debug, Clone)]
pub struct Excerpt {
    /// The function's name in the listing.
    pub symbol: String,
    /// In the syntax of the GNU assembler.
    pub listing: String,
    /// A hash of the function's own instructions and constants.
    pub fingerprint: u64,
    /// Whether a callee or a constant was left out, for its size or because its end is not known.
    pub is_partial: bool,
}

/// Makes excerpts of one module.
pub struct Excerpter<'files> {
    image: Image<'files>,
    data: Data<'files>,
    linkage: Linkage<'files>,
}

/// The listing so far.
#[derive(Default)]
struct Draft<'files> {
    code: String,
    constants: String,
    /// The names given to functions, constants and variables, by address.
    names: HashMap<u64, String>,
    files: Vec<String>,
    wanted: VecDeque<Extent<'files>>,
    /// Those that have a name, and are not yet written.
    wanted_constants: VecDeque<Constant>,
    followed_pointers: usize,
    labels: usize,
    is_partial: bool,
}

impl<'files> Excerpter<'files> {
    /// Nothing for a processor whose code is not decoded.
    pub fn new(image: Image<'files>) -> Option<Self> {
        let is_decoded = match image.elf().architecture() {
            Architecture::Aarch64 => cfg!(target_arch = "aarch64"),
            other => other == Architecture::X86_64,
        };
        is_decoded.then(|| Excerpter {
            data: Data::of(image.elf()),
            linkage: Linkage::of(image.elf()),
            image,
        })
    }

    /// The module.
    pub fn image(&self) -> &Image<'files> {
        &self.image
    }

    /// `function`, and as many of the functions that it calls or points to as there is room for.
    pub fn excerpt(&self, function: Extent<'files>) -> Option<Excerpt> {
        if function.end.checked_sub(function.start)? > LARGEST_FUNCTION {
            return None;
        }
        let mut draft = Draft::default();
        let symbol = draft.name_function(function);
        let (mut room, mut fingerprint) = (ROOM_FOR_CALLEES, None);
        while let Some(next) = draft.wanted.pop_front() {
            if fingerprint.is_some() {
                let Some(left) = room.checked_sub(next.end.saturating_sub(next.start)) else {
                    draft.is_partial = true;
                    continue;
                };
                room = left;
            }
            self.write_function(next, &mut draft)?;
            while let Some(constant) = draft.wanted_constants.pop_front() {
                self.write_constant(&constant, &mut draft);
            }
            fingerprint.get_or_insert_with(|| draft.fingerprint(&symbol));
        }
        let mut listing = String::from("\t.text\n");
        for (file, number) in draft.files.iter().zip(1..) {
            let _ =
                writeln!(listing, "\t.file {number} \"{}\"", file.replace(['"', '\\', '\n'], "_"));
        }
        listing += &draft.code;
        if !draft.constants.is_empty() {
            listing.extend(["\t.section .rodata\n", &draft.constants]);
        }
        Some(Excerpt { symbol, listing, fingerprint: fingerprint?, is_partial: draft.is_partial })
    }
}

impl<'files> Draft<'files> {
    /// The function's name in the listing, which will hold its code too if that is of interest.
    fn name_function(&mut self, function: Extent<'files>) -> String {
        if let Some(name) = self.names.get(&function.start) {
            return name.clone();
        }
        let is_free =
            |name: &&str| is_plain(name) && !self.names.values().any(|known| known == name);
        let name = function
            .symbol
            .filter(is_free)
            .map_or(format!("function_{}", self.names.len()), String::from);
        if self.names.is_empty() || !is_beside_the_point(&demangle(&name)) {
            self.wanted.push_back(function);
        }
        self.names.insert(function.start, name.clone());
        name
    }

    fn fingerprint(&self, symbol: &str) -> u64 {
        let lines =
            self.code.lines().filter(|line| !line.starts_with("\t.loc ") && !line.contains(symbol));
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        lines.chain(self.constants.lines()).for_each(|line| hasher.update(line.as_bytes()));
        hasher.digest()
    }
}

pub(crate) fn is_beside_the_point(name: &str) -> bool {
    let name = name.strip_prefix("void ").unwrap_or(name);
    BESIDE_THE_POINT.iter().any(|start| name.starts_with(start))
}

/// Whether an assembler would take `name` for one symbol.
fn is_plain(name: &str) -> bool {
    !name.is_empty()
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte))
}
