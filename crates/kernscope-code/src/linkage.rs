//! Where the pointers in a linked program's data lead, and what its linker's stubs stand for.

use std::collections::BTreeMap;

use kernscope_site::debuginfo::aarch64::StubTarget;
use object::elf::{R_AARCH64_IRELATIVE, R_X86_64_IRELATIVE};
use object::read::elf::SectionHeader;
use object::{
    Architecture, File, Object, ObjectKind, ObjectSection, ObjectSymbol, ObjectSymbolTable,
    RelocationFlags, RelocationTarget, SectionKind, SymbolKind,
};

/// What a pointer leads to.
#[derive(Debug, Clone, Copy)]
pub enum Pointee<'a> {
    /// A place in this file.
    Address(u64),
    /// The function that the resolver at this address picks at load time (an IFUNC).
    Chosen(u64),
    /// A symbol of another file, and an offset from it.
    Import(&'a str, i64),
}

#[derive(Default)]
pub struct Linkage<'a> {
    /// By the address of the pointer.
    pub pointers: BTreeMap<u64, Pointee<'a>>,
    /// By the address of the stub.
    pub stubs: BTreeMap<u64, Pointee<'a>>,
}

impl<'a> Linkage<'a> {
    /// Empty for all but the ELF programs and libraries of 64-bit hosts.
    pub fn of(file: &File<'a>) -> Self {
        let mut linkage = Linkage::default();
        if matches!(file.architecture(), Architecture::X86_64 | Architecture::Aarch64) {
            linkage.read_unrelocated(file);
            linkage.read_packed_relocations(file);
            linkage.read_relocations(file);
            linkage.read_stubs(file);
        }
        linkage
    }

    /// A program at a fixed address needs no relocations, so its pointers are known only by their
    /// values.
    fn read_unrelocated(&mut self, file: &File<'a>) {
        let (File::Elf64(_), ObjectKind::Executable) = (file, file.kind()) else { return };
        let loaded = file.sections().filter(|it| it.address() > 0);
        let extents: Vec<_> =
            loaded.map(|it| it.address()..it.address().saturating_add(it.size())).collect();
        let holds_data =
            |name: &str| crate::lex::starts_with_any(name, &[".rodata", ".lrodata", ".data"]);
        for section in file.sections().filter(|it| it.name().is_ok_and(holds_data)) {
            let words = section.data().unwrap_or_default().as_chunks().0.iter();
            for (&word, index) in words.zip(0..) {
                let value = u64::from_le_bytes(word);
                if extents.iter().any(|extent| extent.contains(&value)) {
                    let place = section.address().wrapping_add(8 * index);
                    self.pointers.insert(place, Pointee::Address(value));
                }
            }
        }
    }

    /// RELR lists only the places. Each holds its own target.
    fn read_packed_relocations(&mut self, file: &File<'a>) {
        let File::Elf64(elf) = file else { return };
        let tables = elf.elf_section_table().iter();
        let places = tables.filter_map(|it| it.relr(elf.endian(), elf.data()).ok()?).flatten();
        let sections: Vec<_> = file.sections().filter(|it| it.address() > 0).collect();
        for place in places {
            let word = sections.iter().find_map(|it| it.data_range(place, 8).ok()?);
            let target = word.and_then(<[u8]>::first_chunk).map(|&it| u64::from_le_bytes(it));
            self.pointers.extend(target.map(|target| (place, Pointee::Address(target))));
        }
    }

    fn read_relocations(&mut self, file: &File<'a>) {
        let symbols = file.dynamic_symbol_table();
        for (place, relocation) in file.dynamic_relocations().into_iter().flatten() {
            let symbol = match (relocation.target(), &symbols) {
                (RelocationTarget::Symbol(index), Some(all)) => all.symbol_by_index(index).ok(),
                _ => None,
            };
            let offset = relocation.addend();
            let is_chosen = matches!(
                relocation.flags(),
                RelocationFlags::Elf { r_type: R_X86_64_IRELATIVE | R_AARCH64_IRELATIVE }
            );
            let pointee = match symbol {
                None if is_chosen => Pointee::Chosen(offset as u64),
                None => Pointee::Address(offset as u64),
                Some(it) if is_indirect(&it) => Pointee::Chosen(it.address()),
                Some(it) if it.is_definition() => {
                    Pointee::Address(it.address().wrapping_add_signed(offset))
                }
                Some(it) => Pointee::Import(it.name().unwrap_or_default(), offset),
            };
            self.pointers.insert(place, pointee);
        }
    }

    fn read_stubs(&mut self, file: &File<'a>) {
        let has_stubs = |section: &object::Section| {
            section.kind() == SectionKind::Text
                && section.name().is_ok_and(|it| it.starts_with(".plt") || it == ".iplt")
        };
        for section in file.sections().filter(has_stubs) {
            let bytes = section.data().unwrap_or_default();
            for start in (0..bytes.len()).step_by(8) {
                let stub = section.address().wrapping_add(start as u64);
                let slot = slot_of_stub(file.architecture(), &bytes[start..], stub);
                let pointee = slot.and_then(|slot| self.pointers.get(&slot));
                self.stubs.extend(pointee.map(|&pointee| (stub, pointee)));
            }
        }
    }
}

/// The pointer that the `code` at `stub` jumps through. On x86-64 that is one instruction, after an
/// optional `endbr64` and `bnd`.
fn slot_of_stub(architecture: Architecture, code: &[u8], stub: u64) -> Option<u64> {
    if architecture == Architecture::Aarch64 {
        let StubTarget::Slot(slot) = StubTarget::of(code, stub)? else { return None };
        return Some(slot);
    }
    let jump = code.strip_prefix(&[0xf3, 0x0f, 0x1e, 0xfa]).unwrap_or(code);
    let jump = jump.strip_prefix(&[0xf2]).unwrap_or(jump);
    let &[0xff, 0x25, a, b, c, d, ..] = jump else { return None };
    let end = stub.wrapping_add((code.len() - jump.len() + 6) as u64);
    Some(end.wrapping_add_signed(i32::from_le_bytes([a, b, c, d]).into()))
}

/// Whether `symbol` is an IFUNC of this file. Its address is that of its resolver.
pub fn is_indirect(symbol: &object::Symbol) -> bool {
    symbol.kind() == SymbolKind::Text && symbol.section_index().is_some() && !symbol.is_definition()
}
