//! The data of a binary, cut into items that code can refer to. With no disassembler, its code too.
//!
//! A cut falls at each symbol, and at each address outside all symbols that code takes.

use std::collections::BTreeMap;

use object::{
    Architecture, BinaryFormat, File, Object, ObjectKind, ObjectSection, ObjectSymbol,
    RelocationTarget, Section, SymbolKind,
};

use crate::instruction::displacement;
use crate::linkage::{self, Linkage, Pointee};
use crate::model::{CodeLine, Item, ItemKind, LineKind, MarkRole, Unit};
use crate::{Error, Language, lex};

const DATA: [&str; 12] = [
    ".rodata",
    ".lrodata",
    ".rdata",
    ".data",
    ".ldata",
    ".bss",
    ".lbss",
    ".tdata",
    ".nv.constant",
    ".nv.global",
    "__const",
    "__cstring",
];
const BYTES_PER_LINE: usize = 16;

struct DataPiece<'a> {
    key: String,
    kind: ItemKind,
    section: &'a str,
    /// Of its start in the section.
    offset: u64,
    size: u64,
    /// Empty where the file stores no bytes.
    bytes: &'a [u8],
}

pub struct DataImage<'a> {
    /// By address.
    pieces: BTreeMap<u64, DataPiece<'a>>,
    /// What the linker will write at an address: a symbol, or else just an address.
    relocations: BTreeMap<u64, (Option<&'a str>, i64)>,
    /// What each of the linker's stubs stands for.
    stubs: BTreeMap<u64, Pointee<'a>>,
    /// The functions that are chosen at load time, by the addresses of their resolvers.
    indirect: BTreeMap<u64, Item>,
    /// Whether sections have addresses of their own. If not, each gets one made up.
    is_placed: bool,
    /// Whether it is an x86-64 program that runs only at one address.
    is_fixed: bool,
}

impl<'a> DataImage<'a> {
    pub fn new(file: &File<'a>, taken: &[u64]) -> Result<Self, Error> {
        let is_placed = file.sections().any(|section| section.address() != 0);
        let Linkage { pointers, stubs } = Linkage::of(file);
        // The named ones among them are read below.
        let relocations = pointers.into_iter().filter_map(|(place, pointee)| match pointee {
            Pointee::Address(target) => Some((place, (None, target as i64))),
            _ => None,
        });
        let (relocations, indirect) = (relocations.collect(), indirect_functions(file));
        let is_fixed = (file.format(), file.architecture(), file.kind())
            == (BinaryFormat::Elf, Architecture::X86_64, ObjectKind::Executable);
        let pieces = BTreeMap::new();
        let mut image = DataImage { pieces, relocations, stubs, indirect, is_placed, is_fixed };
        let mut symbols: BTreeMap<usize, Vec<_>> = BTreeMap::new();
        for symbol in file.dynamic_symbols().chain(file.symbols()) {
            let is_named = symbol.kind() != SymbolKind::Section
                && symbol.name().is_ok_and(|name| !name.is_empty() && !matches!(name, "$x" | "$d"));
            if let Some(section) = symbol.section_index().filter(|_| is_named) {
                symbols.entry(section.0).or_default().push(symbol);
            }
        }
        let mut stored = 0;
        for section in file.sections() {
            let name = section.name().map_err(|error| Error::malformed("binary", error))?;
            if lex::starts_with_any(name, &[".text", "__text"])
                || lex::starts_with_any(name, &DATA) && !name.starts_with(".nv.constant0")
            {
                // A cubin marks shared and global memory with section types of its own.
                let bytes = if name == ".nv.global" { Ok(&[][..]) } else { section.data() };
                let bytes = bytes.map_err(|error| Error::malformed("binary", error))?;
                stored += bytes.len();
                let symbols = symbols.get(&section.index().0).map_or(&[][..], Vec::as_slice);
                image.cut(&section, name, bytes, symbols, taken);
                image.read_relocations(file, &section);
            }
        }
        let extent = file
            .sections()
            .filter_map(|section| section.file_range())
            .map(|(start, size)| start.saturating_add(size))
            .max();
        if stored as u64 > extent.unwrap_or(0) {
            return Err(Error::malformed("binary", "its sections overlap"));
        }
        let names = file.dynamic_symbol_table();
        for (address, relocation) in file.dynamic_relocations().into_iter().flatten() {
            let symbol = match (relocation.target(), &names) {
                (RelocationTarget::Symbol(index), Some(names)) => {
                    object::ObjectSymbolTable::symbol_by_index(names, index).ok()
                }
                _ => None,
            };
            image.relocations.insert(
                address,
                (symbol.and_then(|symbol| symbol.name().ok()), relocation.addend()),
            );
        }
        Ok(image)
    }

    fn base(&self, section: &Section) -> u64 {
        if self.is_placed { section.address() } else { (section.index().0 as u64) << 40 }
    }

    fn cut(
        &mut self,
        section: &Section,
        name: &'a str,
        bytes: &'a [u8],
        symbols: &[object::Symbol],
        taken: &[u64],
    ) {
        let (base, size) = (self.base(section), section.size());
        let is_code = name.contains("text");
        let is_constant =
            lex::contains_any(name, &["rodata", "rdata", ".rel.ro", "__const", "__cstring"]);
        let mut cuts: BTreeMap<u64, Option<&object::Symbol>> = BTreeMap::from([(0, None)]);
        let offset =
            |address: u64| address.checked_sub(section.address()).filter(|&offset| offset < size);
        cuts.extend(
            taken
                .iter()
                .filter(|_| self.is_placed && !is_code)
                .filter_map(|&address| Some((offset(address)?, None))),
        );
        let mut named: Vec<_> =
            symbols.iter().filter_map(|symbol| Some((offset(symbol.address())?, symbol))).collect();
        named.sort_by_key(|&(start, symbol)| (start, symbol.size()));
        for (start, symbol) in named {
            let end = start.saturating_add(symbol.size());
            let inside: Vec<u64> = cuts
                .range(start..end)
                .filter(|(_, cut)| cut.is_none())
                .map(|(&at, _)| at)
                .collect();
            inside.iter().for_each(|at| _ = cuts.remove(at));
            cuts.insert(start, Some(symbol));
            if end < size {
                cuts.entry(end).or_insert(None);
            }
        }
        for ((&start, symbol), &end) in cuts.iter().zip(cuts.keys().skip(1).chain([&size])) {
            let address = base.wrapping_add(start);
            let bytes = bytes.get(start as usize..end as usize).unwrap_or_default();
            let key = symbol.and_then(|symbol| symbol.name().ok()).map(str::to_owned);
            let is_literal = symbol.is_some_and(|symbol| symbol.is_local() && is_constant)
                || key.iter().any(|key| key.starts_with('$'));
            let kind = match symbol {
                Some(_) if is_code => ItemKind::Function,
                Some(_) if !is_literal => ItemKind::Variable,
                // Mere padding, unless something refers to it.
                None if is_code || bytes.iter().all(|&byte| byte == 0) => ItemKind::Value,
                _ => ItemKind::Constant,
            };
            let key = key.unwrap_or_else(|| {
                format!("{name}.{:x}", if self.is_placed { address } else { start })
            });
            self.pieces.insert(
                address,
                DataPiece { key, kind, section: name, offset: start, size: end - start, bytes },
            );
        }
    }

    fn read_relocations(&mut self, file: &File<'a>, section: &Section) {
        for (offset, relocation) in section.relocations() {
            let name = match relocation.target() {
                RelocationTarget::Symbol(index) => {
                    file.symbol_by_index(index).ok().and_then(|symbol| match symbol.kind() {
                        SymbolKind::Section => {
                            file.section_by_index(symbol.section_index()?).ok()?.name().ok()
                        }
                        _ => symbol.name().ok(),
                    })
                }
                _ => None,
            };
            self.relocations
                .insert(self.base(section).wrapping_add(offset), (name, relocation.addend()));
        }
    }

    /// The key of what lies at `address`, and the offset into it.
    pub fn name(&self, address: u64) -> Option<(String, u64)> {
        match self.stubs.get(&address) {
            Some(&Pointee::Address(own)) => self.name_place(own),
            Some(Pointee::Chosen(resolver)) => Some((self.indirect.get(resolver)?.key.clone(), 0)),
            Some(Pointee::Import(name, _)) => Some((format!("{name}@plt"), 0)),
            None => self.name_place(address),
        }
    }

    /// Names the addresses that a program which is not position-independent has as plain numbers.
    pub fn name_plain_addresses(&self, unit: &mut Unit) {
        let lines = unit.items.iter_mut().flat_map(|item| &mut item.lines);
        for line in lines.filter(|it| self.is_fixed && it.kind == LineKind::Instruction) {
            let found = lex::words(&line.text, Language::Host).find_map(|word| {
                let number = word.text.trim_start_matches('$');
                let address = lex::number(number)?;
                let (&start, piece) = self.piece_at(address)?;
                // An immediate that merely falls within a large array or a function is a number.
                let is_address = address == start
                    || piece.kind != ItemKind::Function
                        && (piece.kind == ItemKind::Constant || number == word.text);
                let end = word.range().end;
                is_address.then(|| (end - number.len()..end, &piece.key, address - start))
            });
            if let Some((range, key, offset)) = found.filter(|_| line.marks.is_empty()) {
                line.text.insert_str(range.end, &displacement(offset as i64));
                line.replace(range, key, MarkRole::Symbol);
            }
        }
    }

    fn piece_at(&self, address: u64) -> Option<(&u64, &DataPiece<'a>)> {
        let before = self.pieces.range(..=address).next_back();
        before.filter(|&(&start, piece)| address - start < piece.size)
    }

    fn name_place(&self, address: u64) -> Option<(String, u64)> {
        match (self.piece_at(address), self.relocations.get(&address)) {
            (Some((start, piece)), _) => Some((piece.key.clone(), address - start)),
            // A slot of the global offset table.
            (None, Some((symbol, _))) => symbol.map(|symbol| (symbol.to_owned(), 0)),
            (None, None) => None,
        }
    }

    /// The keys and bytes of the wanted pieces, which no longer count as data.
    pub fn take_where(&mut self, is_wanted: impl Fn(&str) -> bool) -> Vec<(String, &'a [u8])> {
        self.pieces
            .extract_if(.., |_, piece| is_wanted(&piece.key))
            .map(|(_, piece)| (piece.key, piece.bytes))
            .collect()
    }

    /// Adds the data to disassembled code.
    pub fn add_data(&self, unit: &mut Unit) {
        let data = self.pieces.iter().filter(|(_, piece)| !piece.section.contains("text"));
        unit.items.extend(data.clone().map(|(&address, piece)| self.item(address, piece)));
        unit.items.extend(self.indirect.values().filter(|_| self.is_placed).cloned());
        // An object's code refers to data by section and offset.
        let mut layouts: BTreeMap<&str, Item> = BTreeMap::new();
        for (_, piece) in data.filter(|_| !self.is_placed) {
            let layout = layouts
                .entry(piece.section)
                .or_insert_with(|| Item::new(ItemKind::Note, piece.section));
            layout.lines.push(reference(".object", piece.offset, &piece.key, 0));
        }
        unit.items.extend(layouts.into_values());
        let sizes: BTreeMap<&str, u64> =
            self.pieces.values().map(|piece| (piece.key.as_str(), piece.size)).collect();
        for item in unit.items.iter_mut().filter(|item| item.kind.is_code()) {
            item.resources.code_bytes = sizes.get(item.key.as_str()).copied();
        }
    }

    /// Code and data as bytes. What the code refers to cannot be told, so it depends on all but the
    /// kernels.
    pub fn raw_unit(&self, is_kernel: impl Fn(&str) -> bool) -> Unit {
        let code = self.pieces.iter().filter(|(_, piece)| piece.section.contains("text"));
        let items = code.map(|(&address, piece)| self.item(address, piece)).collect();
        let mut unit = Unit { items, is_raw: true, ..Unit::default() };
        self.add_data(&mut unit);
        let mut rest = Item::new(ItemKind::Note, "(data)");
        for item in &mut unit.items {
            if item.kind.is_code() && is_kernel(&item.key) {
                item.kind = ItemKind::Kernel;
            } else if item.kind.is_data() || item.kind.is_code() {
                rest.implied.push(item.key.clone());
            }
            item.implied.extend(item.kind.is_code().then(|| rest.key.clone()));
        }
        unit.items.push(rest);
        unit
    }

    /// The entries of a `switch`'s table, if `bytes` are distances from it to places in one
    /// function.
    fn jump_table(&self, address: u64, bytes: &[u8]) -> Option<Vec<CodeLine>> {
        let (entries @ [first, _, _, ..], []) = bytes.as_chunks() else { return None };
        let target =
            |entry: &[u8; 4]| address.wrapping_add_signed(i32::from_le_bytes(*entry).into());
        let (&start, function) = self
            .pieces
            .range(..=target(first))
            .next_back()
            .filter(|(_, piece)| piece.kind == ItemKind::Function)?;
        let line = |(entry, at)| {
            let offset =
                target(entry).checked_sub(start).filter(|&offset| offset < function.size)?;
            Some(reference(".case", at, &function.key, offset as i64))
        };
        entries.iter().zip(0..).map(line).collect()
    }

    fn item(&self, address: u64, piece: &DataPiece) -> Item {
        let mut item =
            Item::new(piece.kind, &piece.key).with_lines([CodeLine::heading(&piece.key)]);
        let mut bytes = piece.bytes.to_vec();
        for (&at, &(symbol, addend)) in
            self.relocations.range(address..address.saturating_add(piece.size))
        {
            let (key, offset) = match symbol {
                Some(symbol) => (symbol.to_owned(), addend),
                None => self
                    .name(addend as u64)
                    .map_or((String::from("(base)"), addend), |(key, offset)| (key, offset as i64)),
            };
            item.lines.push(reference(".reloc", at - address, &key, offset));
            if self.is_placed {
                bytes.iter_mut().skip((at - address) as usize).take(8).for_each(|byte| *byte = 0);
            }
        }
        // How far an unnamed piece reaches depends on the alignment of the next.
        bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        let rows = || {
            bytes.chunks(BYTES_PER_LINE).map(|row| bytes_line(LineKind::Directive, row)).collect()
        };
        item.lines.extend(
            self.jump_table(address, &bytes)
                .filter(|_| piece.kind == ItemKind::Constant)
                .unwrap_or_else(rows),
        );
        if piece.kind == ItemKind::Variable {
            item.lines
                .push(CodeLine::verbatim(LineKind::Directive, format!(".size {}", piece.size)));
        }
        item
    }
}

/// Each is a pointer that depends on its resolver, and so on the functions that it picks from.
fn indirect_functions(file: &File) -> BTreeMap<u64, Item> {
    let symbols = || file.dynamic_symbols().chain(file.symbols());
    let mut items = BTreeMap::new();
    for symbol in
        symbols().filter(|it| file.format() == BinaryFormat::Elf && linkage::is_indirect(it))
    {
        let key = format!("{}@plt", symbol.name().unwrap_or_default());
        let item = Item::new(ItemKind::Variable, &key).with_lines([CodeLine::heading(&key)]);
        items.insert(symbol.address(), item);
    }
    // The listing has the resolver under any one of its names.
    for symbol in symbols() {
        if let (Some(item), Ok(name)) = (items.get_mut(&symbol.address()), symbol.name()) {
            item.implied.push(name.to_owned());
        }
    }
    items
}

pub fn bytes_line(kind: LineKind, bytes: &[u8]) -> CodeLine {
    let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble)]);
    let mut text = String::from(".byte");
    for (at, &byte) in bytes.iter().enumerate() {
        text += if at == 0 { " 0x" } else { ", 0x" };
        text.extend([digit(byte >> 4), digit(byte & 15)]);
    }
    CodeLine::verbatim(kind, text)
}

fn reference(directive: &str, offset: u64, key: &str, addend: i64) -> CodeLine {
    let mut line = CodeLine::verbatim(LineKind::Directive, format!("{directive} {offset:#x}, "));
    line.replace(line.text.len()..line.text.len(), key, MarkRole::Symbol);
    line.text += &displacement(addend);
    line
}
