//! Reads a loaded module's dynamic symbols and relocations, without the loader's main lock.

use std::ffi::CStr;

use kernscope_record::loaded::Object;

const DT_PLTRELSZ: usize = 2;
const DT_HASH: usize = 4;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_SONAME: usize = 14;
const DT_JMPREL: usize = 23;
const DT_GNU_HASH: usize = 0x6fff_fef5;
const DT_VERSYM: usize = 0x6fff_fff0;

const SYMBOL_SIZE: usize = size_of::<libc::Elf64_Sym>();
const RELOCATION_SIZE: usize = 24;

pub struct Dynamic<'a> {
    module: &'a Object<'a>,
    entries: &'a [u8],
}

fn word(bytes: &[u8], index: usize) -> Option<usize> {
    Some(usize::from_ne_bytes(*bytes.get(8 * index..)?.first_chunk()?))
}

fn half_word(bytes: &[u8], index: usize) -> Option<usize> {
    Some(u32::from_ne_bytes(*bytes.get(4 * index..)?.first_chunk()?) as usize)
}

impl<'a> Dynamic<'a> {
    pub fn of(module: &'a Object<'a>) -> Option<Self> {
        let (range, _) = module.segments(libc::PT_DYNAMIC).next()?;
        Some(Dynamic { module, entries: module.bytes_from(range.start)?.get(..range.len())? })
    }

    /// The address of the function that the module exports as `name`.
    pub fn function(&self, name: &CStr) -> Option<usize> {
        let (symbols, strings) = (self.table(DT_SYMTAB)?, self.table(DT_STRTAB)?);
        let versions = self.candidates(name)?.filter_map(|index| {
            let symbol = symbols.get(index * SYMBOL_SIZE..)?;
            let is_defined = symbol.get(6..8)? != [0, 0];
            let is_named =
                strings.get(half_word(symbol, 0)?..)?.starts_with(name.to_bytes_with_nul());
            let address = self.module.bias().wrapping_add(word(symbol, 1)?);
            (is_defined && is_named).then_some((index, address))
        });
        versions.min_by_key(|&(index, _)| self.is_old_version(index)).map(|it| it.1)
    }

    /// Such a symbol is kept for programs that were linked long ago, and may take other arguments.
    fn is_old_version(&self, index: usize) -> bool {
        const HIDDEN: u16 = 0x8000;
        let version = || self.table(DT_VERSYM)?.get(2 * index..)?.first_chunk().copied();
        version().is_some_and(|bytes| u16::from_ne_bytes(bytes) & HIDDEN != 0)
    }

    /// The addresses that the loader has put in the module for symbols so far.
    pub fn imports(&self) -> impl Iterator<Item = usize> {
        let tables = [(DT_JMPREL, DT_PLTRELSZ), (DT_RELA, DT_RELASZ)].into_iter();
        let tables = tables.filter_map(|(start, size)| self.table(start)?.get(..self.value(size)?));
        tables.flat_map(|table| table.chunks_exact(RELOCATION_SIZE)).filter_map(|relocation| {
            let has_symbol = word(relocation, 1)? >> 32 != 0;
            let slot =
                has_symbol.then_some(self.module.bias().wrapping_add(word(relocation, 0)?))?;
            word(self.module.bytes_from(slot)?, 0)
        })
    }

    /// Points each of the module's calls to where `target` says, if it says.
    pub fn redirect(&self, target: impl Fn(&CStr) -> Option<usize>) -> Option<()> {
        let (symbols, strings) = (self.table(DT_SYMTAB)?, self.table(DT_STRTAB)?);
        for relocation in
            self.table(DT_JMPREL)?.get(..self.value(DT_PLTRELSZ)?)?.chunks_exact(RELOCATION_SIZE)
        {
            let symbol = symbols.get((word(relocation, 1)? >> 32) * SYMBOL_SIZE..)?;
            let name = CStr::from_bytes_until_nul(strings.get(half_word(symbol, 0)?..)?).ok()?;
            if let Some(function) = target(name) {
                self.fill(self.module.bias().wrapping_add(word(relocation, 0)?), function);
            }
        }
        Some(())
    }

    /// Drops the first letter of the name under which the loader offers the module to others.
    pub fn hide_name(&self) -> Option<()> {
        let (_, header) = self.module.segments(libc::PT_DYNAMIC).next()?;
        let entry = self.entries.chunks_exact(16).find(|it| word(it, 0) == Some(DT_SONAME))?;
        let (slot, name) = (entry.as_ptr() as usize + 8, word(entry, 1)?);
        (header.p_flags & libc::PF_W != 0).then(|| self.fill(slot, name + 1))
    }

    fn fill(&self, slot: usize, function: usize) {
        // SAFETY: the slot is a word of the module that the loader itself writes. Where the loader
        // has since made its page read-only, that is undone for the moment.
        unsafe {
            let page_size = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let page = slot / page_size * page_size;
            let is_sealed = self
                .module
                .segments(libc::PT_GNU_RELRO)
                .any(|(range, _)| range.start <= slot && page + page_size <= range.end);
            let protect =
                |access| !is_sealed || libc::mprotect(page as *mut _, page_size, access) == 0;
            if *(slot as *const usize) != function && protect(libc::PROT_READ | libc::PROT_WRITE) {
                (slot as *mut usize).write_volatile(function);
                protect(libc::PROT_READ);
            }
        }
    }

    /// The indices of the symbols that could be `name`.
    fn candidates(&self, name: &CStr) -> Option<std::ops::Range<usize>> {
        let Some(table) = self.table(DT_GNU_HASH) else {
            return Some(0..half_word(self.table(DT_HASH)?, 1)?);
        };
        let hash = name
            .to_bytes()
            .iter()
            .fold(5381u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
        let (buckets, first_hashed) = (half_word(table, 0)?, half_word(table, 1)?);
        let buckets_at = 4 + 2 * half_word(table, 2)?;
        let first = half_word(table, buckets_at + (hash as usize).checked_rem(buckets)?)?;
        let chain_at =
            buckets_at + buckets + first.checked_sub(first_hashed).filter(|_| first > 0)?;
        let last = (0..)
            .map_while(|step| half_word(table, chain_at + step))
            .position(|link| link & 1 == 1)?;
        Some(first..first + last + 1)
    }

    fn value(&self, tag: usize) -> Option<usize> {
        let entries = self.entries.chunks_exact(16).take_while(|entry| word(entry, 0) != Some(0));
        entries.filter(|entry| word(entry, 0) == Some(tag)).find_map(|entry| word(entry, 1))
    }

    /// The loader adds the bias to these addresses in most modules, but not in read-only ones.
    fn table(&self, tag: usize) -> Option<&'a [u8]> {
        let address = self.value(tag)?;
        let biased = self.module.bias().wrapping_add(address);
        self.module.bytes_from(address).or_else(|| self.module.bytes_from(biased))
    }
}

#[cfg(test)]
mod tests {
    use kernscope_record::loaded;

    use super::*;

    #[test]
    fn finds_what_the_loader_finds() {
        let find = |name| loaded::find(|module| Dynamic::of(module)?.function(name));
        for name in [c"getpid", c"posix_fallocate", c"dl_iterate_phdr"] {
            // SAFETY: the name is NUL-terminated.
            let expected = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
            assert_eq!(find(name), Some(expected.addr()));
        }
        assert_eq!(find(c"getpi"), None);
    }
}
