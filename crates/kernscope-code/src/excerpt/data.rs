//! The constants and variables that an excerpt's code refers to.

use object::{File, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};

use super::{Draft, is_plain};

struct DataSection<'files> {
    start: u64,
    size: u64,
    bytes: &'files [u8],
    is_constant: bool,
}

#[derive(Clone, Copy)]
struct DataSymbol<'files> {
    start: u64,
    size: u64,
    name: &'files str,
}

pub struct Data<'files> {
    sections: Vec<DataSection<'files>>,
    /// By address.
    symbols: Vec<DataSymbol<'files>>,
}

pub struct Constant {
    pub name: String,
    pub start: u64,
    /// Nothing if neither a symbol nor an instruction gives it.
    pub size: Option<usize>,
}

/// The table of a `switch`.
pub struct JumpTable {
    pub targets: Vec<u64>,
    /// Whether its entries are distances from itself, rather than addresses.
    pub is_relative: bool,
}

impl<'files> Data<'files> {
    pub fn of(elf: &File<'files>) -> Self {
        let is_loaded = |it: &object::Section| {
            it.address() > 0
                && !matches!(it.kind(), SectionKind::Tls | SectionKind::UninitializedTls)
        };
        let section = |it: object::Section<'files, '_>| DataSection {
            start: it.address(),
            size: it.size(),
            bytes: it.data().unwrap_or_default(),
            // Constants that hold pointers are writable until the loader has filled those in.
            is_constant: matches!(
                it.kind(),
                SectionKind::ReadOnlyData | SectionKind::ReadOnlyString
            ) || it.name().is_ok_and(|name| name.starts_with(".data.rel.ro")),
        };
        let symbols = elf.symbols().chain(elf.dynamic_symbols());
        let symbols = symbols.filter(|it| it.kind() == SymbolKind::Data && it.size() > 0);
        let mut symbols: Vec<DataSymbol> = symbols
            .filter_map(|it| {
                Some(DataSymbol { start: it.address(), size: it.size(), name: it.name().ok()? })
            })
            .collect();
        symbols.sort_by_key(|symbol| (symbol.start, symbol.name));
        Data { sections: elf.sections().filter(is_loaded).map(section).collect(), symbols }
    }

    fn section_at(&self, address: u64) -> Option<&DataSection<'files>> {
        self.sections
            .iter()
            .find(|it| address.checked_sub(it.start).is_some_and(|offset| offset < it.size))
    }

    pub fn is_constant(&self, address: u64) -> bool {
        self.section_at(address).is_some_and(|section| section.is_constant)
    }

    /// The bytes from `address` to the end of its section.
    pub fn bytes_from(&self, address: u64) -> Option<&'files [u8]> {
        let section = self.section_at(address)?;
        section.bytes.get(usize::try_from(address - section.start).ok()?..)
    }

    fn symbol_at(&self, address: u64) -> Option<DataSymbol<'files>> {
        let before =
            &self.symbols[..self.symbols.partition_point(|symbol| symbol.start <= address)];
        before.last().filter(|symbol| address - symbol.start < symbol.size).copied()
    }

    /// Where the constant or variable around `address` begins, if it has a symbol.
    #[cfg(target_arch = "aarch64")]
    pub fn start_of_symbol(&self, address: u64) -> Option<u64> {
        self.symbol_at(address).map(|symbol| symbol.start)
    }

    /// The entries from `address` on, short of `end`, for as long as they lead to instructions.
    pub fn jump_table(
        &self,
        address: u64,
        end: Option<u64>,
        is_target: impl Fn(&u64) -> bool,
    ) -> Option<JumpTable> {
        let bytes = self.bytes_from(address).filter(|_| self.is_constant(address))?;
        let bytes = end.and_then(|end| bytes.get(..(end - address) as usize)).unwrap_or(bytes);
        let distances = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&it| address.wrapping_add_signed(i32::from_le_bytes(it).into()));
        let addresses = bytes.as_chunks().0.iter().map(|&it| u64::from_le_bytes(it));
        let tables = [
            JumpTable { targets: distances.take_while(&is_target).collect(), is_relative: true },
            JumpTable { targets: addresses.take_while(&is_target).collect(), is_relative: false },
        ];
        tables.into_iter().find(|table| table.targets.len() > 2)
    }

    /// A name for what is at `address`, of which `size` bytes are read. A constant's value goes into
    /// the draft; a variable's is not code.
    pub fn name(&self, address: u64, size: Option<usize>, draft: &mut Draft) -> Option<String> {
        let section = self.section_at(address)?;
        let symbol = self.symbol_at(address);
        let start = symbol.map_or(address, |symbol| symbol.start);
        let name = match draft.names.get(&start) {
            Some(name) => name.clone(),
            None => {
                let stem = if section.is_constant { ".LC" } else { "variable_" };
                let own = symbol
                    .map(|it| it.name.split('@').next().unwrap_or_default())
                    .filter(|it| is_plain(it));
                // Compilers number a function's statics in the order of the whole file.
                let own = own.filter(|it| {
                    it.rsplit_once('.').is_none_or(|(_, end)| end.parse::<u32>().is_err())
                });
                let name = own.map_or(format!("{stem}{}", draft.names.len()), String::from);
                if section.is_constant {
                    let size = symbol.map(|symbol| symbol.size as usize).or(size);
                    draft.wanted_constants.push_back(Constant { name: name.clone(), start, size });
                }
                draft.names.entry(start).or_insert(name).clone()
            }
        };
        Some(if start == address { name } else { format!("{name}+{:#x}", address - start) })
    }
}
