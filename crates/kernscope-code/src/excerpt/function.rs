//! Writes one function's instructions, with names for the addresses in them.

use std::collections::BTreeMap;
use std::fmt::Write;

use kernscope_site::debuginfo::Extent;
use object::{Architecture, Object};

use super::{Draft, Excerpter};
use crate::linkage::Pointee;

impl<'files> Excerpter<'files> {
    pub(super) fn write_function(
        &self,
        function: Extent<'files>,
        draft: &mut Draft<'files>,
    ) -> Option<()> {
        let size = usize::try_from(function.end.checked_sub(function.start)?).ok()?;
        let bytes = self.data.bytes_from(function.start)?.get(..size)?;
        let name = draft.name_function(function);
        let _ = writeln!(draft.code, "\t.type {name}, @function\n{name}:");
        match self.image.elf().architecture() {
            Architecture::X86_64 => self.write_x86_64(function, bytes, draft),
            #[cfg(target_arch = "aarch64")]
            Architecture::Aarch64 => self.write_aarch64(function, bytes, draft)?,
            _ => return None,
        }
        let _ = writeln!(draft.code, "\t.size {name}, .-{name}");
        Some(())
    }

    /// Writes the label of the instruction at `address`, and its source line if that is a new one.
    pub(super) fn write_place<'a>(
        &'a self,
        address: u64,
        labels: &BTreeMap<u64, String>,
        last_line: &mut Option<(&'a str, u32)>,
        draft: &mut Draft,
    ) {
        if let Some(label) = labels.get(&address) {
            let _ = writeln!(draft.code, "{label}:");
        }
        let line = self.image.line_at(address);
        if let Some((file, number)) = line.filter(|_| line != *last_line) {
            draft.add_line(file, number);
        }
        *last_line = line;
    }

    /// A name for what is at `address`, of which `size` bytes are read.
    pub(super) fn name(
        &self,
        address: u64,
        size: Option<usize>,
        draft: &mut Draft<'files>,
    ) -> Option<String> {
        if let Some(&Pointee::Chosen(resolver)) = self.linkage.stubs.get(&address) {
            return self.name_indirect(resolver, draft);
        }
        if let Some(name) = self.image.import_at(address) {
            if let Some(own) = self.image.exported(name).and_then(|it| self.image.function_at(it)) {
                return Some(draft.name_function(own));
            }
            // A library reaches its own exported data this way too.
            let own = match self.linkage.pointers.get(&address) {
                Some(&Pointee::Address(own)) if self.data.is_constant(own) => {
                    self.data.name(own, None, draft)
                }
                _ => None,
            };
            return own.or_else(|| Some(name.to_owned()));
        }
        match self.image.function_at(address) {
            Some(function) if function.start == address => Some(draft.name_function(function)),
            Some(function) => {
                Some(format!("{}+{:#x}", draft.name_function(function), address - function.start))
            }
            None => self.data.name(address, size, draft),
        }
    }

    /// A name for the function that `resolver` picks. Those that it picks from are kept with it.
    pub(super) fn name_indirect(&self, resolver: u64, draft: &mut Draft<'files>) -> Option<String> {
        let resolver = draft.name_function(self.image.function_at(resolver)?);
        let name = format!("{resolver}.choice");
        let definition = format!("\t.set {name}, {resolver}\n");
        if !draft.constants.contains(&definition) {
            draft.constants += &definition;
        }
        Some(name)
    }
}

impl Draft<'_> {
    fn add_line(&mut self, file: &str, line: u32) {
        let known = self.files.iter().position(|known| known == file);
        let number = 1 + known.unwrap_or(self.files.len());
        self.files.extend(known.is_none().then(|| file.to_owned()));
        let _ = writeln!(self.code, "\t.loc {number} {line}");
    }

    pub(super) fn new_labels(
        &mut self,
        targets: impl Iterator<Item = u64>,
    ) -> BTreeMap<u64, String> {
        let mut labels: BTreeMap<u64, String> = targets.map(|it| (it, String::new())).collect();
        for label in labels.values_mut() {
            self.labels += 1;
            *label = format!(".L{}", self.labels);
        }
        labels
    }
}
