//! A module's function symbols.

use std::cell::OnceCell;
use std::collections::HashMap;

use object::{Object, ObjectSymbol, SymbolKind};

#[derive(Debug, Clone, Copy)]
pub(super) struct Symbol<'files> {
    pub name: &'files str,
    pub address: u64,
    pub size: u64,
    is_global: bool,
}

pub(super) struct Symbols<'files> {
    by_address: Vec<Symbol<'files>>,
    exports: OnceCell<HashMap<&'files str, u64>>,
}

impl<'files> Symbols<'files> {
    pub fn of<'a>(elves: impl IntoIterator<Item = &'a object::File<'files>>) -> Self
    where
        'files: 'a,
    {
        let mut symbols: Vec<Symbol> = (elves.into_iter())
            .flat_map(|elf| elf.symbols().chain(elf.dynamic_symbols()))
            .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.is_definition())
            .filter_map(|symbol| {
                let (address, size) = (symbol.address(), symbol.size());
                Some(Symbol {
                    name: symbol.name().ok()?,
                    address,
                    size,
                    is_global: symbol.is_global(),
                })
            })
            .collect();
        symbols.sort_by_key(|symbol| (symbol.address, symbol.size, symbol.is_global));
        Symbols { by_address: symbols, exports: OnceCell::new() }
    }

    /// Sizes count: in a stripped library the nearest symbol is mostly another function's.
    pub fn containing(&self, address: u64) -> Option<Symbol<'files>> {
        let after = self.by_address.partition_point(|symbol| symbol.address <= address);
        self.by_address[..after]
            .last()
            .filter(|symbol| address - symbol.address < symbol.size)
            .copied()
    }

    /// Whether a linker has folded different functions into the one at `address`.
    pub fn is_folded(&self, address: u64) -> bool {
        let Some(one) = self.containing(address) else { return false };
        let first = self.by_address.partition_point(|symbol| symbol.address < one.address);
        let mut others =
            self.by_address[first..].iter().take_while(|symbol| symbol.address == one.address);
        let plain = |symbol: &Symbol| crate::function::FunctionName::of_symbol(symbol.name).plain;
        others.any(|other| {
            other.name != one.name
                && other.size == one.size
                && (other.name.contains("._omp_fn.") || plain(other) != plain(&one))
        })
    }

    pub fn starting_at(&self, address: u64) -> Option<Symbol<'files>> {
        self.containing(address).filter(|symbol| symbol.address == address)
    }

    pub fn exported(&self, name: &str) -> Option<u64> {
        let globals = self.by_address.iter().filter(|symbol| symbol.is_global);
        let index = || globals.map(|symbol| (symbol.name, symbol.address)).collect();
        self.exports.get_or_init(index).get(name).copied()
    }
}
