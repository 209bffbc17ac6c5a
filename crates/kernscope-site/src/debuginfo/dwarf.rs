//! Lines and inlined calls from a module's DWARF, split or whole.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use addr2line::{LookupContinuation, LookupResult, SplitDwarfLoad};
use gimli::{Dwarf, DwarfPackage, LittleEndian, UnitHeader, UnitRef};

use super::entry::{Entry, TailCall};
use super::files::{Files, Reader};
use crate::frame::{Doubt, Frame};
use crate::function::FunctionName;
use crate::known_code::is_runtime_source;
use crate::paths::normalise;

pub(super) struct DebugInfo<'files> {
    files: &'files Files,
    folder: PathBuf,
    whole: Arc<Dwarf<Reader<'files>>>,
    context: addr2line::Context<Reader<'files>>,
    package: Option<DwarfPackage<Reader<'files>>>,
    unit_ranges: OnceCell<Vec<(gimli::Range, UnitHeader<Reader<'files>>)>>,
}

impl<'files> DebugInfo<'files> {
    pub fn load(files: &'files Files, elf: &object::File<'files>, path: &Path) -> Option<Self> {
        let mut whole = Dwarf::load(|id| section(files, elf, Some(id.name()))).ok()?;
        if let Some(shared) = files.shared_debug(elf, path) {
            whole.load_sup(|id| section(files, &shared, Some(id.name()))).ok()?;
        }
        let package = files.elf(&path.with_added_extension("dwp")).and_then(|dwp| {
            let empty = Reader::new(&[], LittleEndian);
            DwarfPackage::load(|id| section(files, &dwp, id.dwo_name()), empty).ok()
        });
        let whole = Arc::new(whole);
        let context = addr2line::Context::from_arc_dwarf(whole.clone()).ok()?;
        let folder = path.parent()?.to_owned();
        Some(DebugInfo { files, folder, whole, context, package, unit_ranges: OnceCell::new() })
    }

    /// The frames at `address`, innermost first; none if the debug info does not cover it.
    pub fn frames_at(&self, address: u64) -> Vec<Frame> {
        let mut frames = Vec::new();
        let Ok(mut found) = self.complete(self.context.find_frames(address)) else { return frames };
        let unit = self.unit_at(address);
        while let Ok(Some(frame)) = found.next() {
            let entry = unit.zip(frame.dw_die_offset).map(|(unit, offset)| Entry { unit, offset });
            let location = frame.location.as_ref();
            let file = location.and_then(|location| location.file).map(normalise);
            let line = location.and_then(|location| location.line).filter(|&line| line > 0);
            // Most frames are a framework's, and their scopes are not worth a search.
            let name = match entry.filter(|_| !file.as_deref().is_some_and(is_runtime_source)) {
                Some(entry) => entry.function_name(),
                None => (frame.function.as_ref().and_then(|name| name.raw_name().ok()))
                    .map(|name| FunctionName::of_symbol(&name))
                    .unwrap_or_default(),
            };
            let doubt = line.is_none().then_some(Doubt::MergedCalls);
            let (function, wrapper) = (name.plain, name.on_lambda);
            frames.push(Frame { function, file, line, wrapper, doubt, ..Frame::default() });
        }
        // The line table alone cannot tell an inlined wrapper's line from its caller's.
        if unit.is_none() { Vec::new() } else { frames }
    }

    /// The return addresses (gcc) or own addresses (clang) of the tail calls in the function
    /// at `address`.
    pub fn tail_calls(&self, address: u64) -> Vec<TailCall> {
        let function = || {
            let mut found = self.complete(self.context.find_frames(address)).ok()?;
            let outermost = std::iter::from_fn(|| found.next().ok()?).last()?;
            Some(Entry { unit: self.unit_at(address)?, offset: outermost.dw_die_offset? })
        };
        function().map(|entry| entry.tail_calls()).unwrap_or_default()
    }

    /// The file and line of the first row at exactly `address`. At a function's entry, later rows
    /// at the same address are statements of its body, and an ordinary look-up gives the last.
    pub fn first_line(&self, address: u64) -> Option<(String, u32)> {
        let ranges = self.unit_ranges.get_or_init(|| self.read_unit_ranges());
        let (_, header) =
            ranges.iter().find(|(range, _)| (range.begin..range.end).contains(&address))?;
        first_line_in(self.whole.unit(*header).ok()?.unit_ref(&self.whole), address)
    }

    /// The innermost file and line of an instruction.
    pub fn line_at(&self, address: u64) -> Option<(&str, u32)> {
        let location = self.context.find_location(address).ok()??;
        location.file.zip(location.line.filter(|&line| line > 0))
    }

    /// What the compiler of the code at `address` says of itself.
    pub fn producer_at(&self, address: u64) -> Option<String> {
        let unit = self.unit_at(address)?;
        let producer = unit.entries().next_dfs().ok()??.attr_value(gimli::DW_AT_producer)?;
        Some(unit.attr_string(producer).ok()?.to_string_lossy().into_owned())
    }

    /// The context's own index leads to split units, which have no line table.
    fn read_unit_ranges(&self) -> Vec<(gimli::Range, UnitHeader<Reader<'files>>)> {
        let mut found = Vec::new();
        let mut headers = self.whole.units();
        while let Ok(Some(header)) = headers.next() {
            if let Ok(mut ranges) =
                self.whole.unit(header).and_then(|unit| self.whole.unit_ranges(&unit))
            {
                found.extend(std::iter::from_fn(|| Some((ranges.next().ok()??, header))));
            }
        }
        found
    }

    fn unit_at(&self, address: u64) -> Option<UnitRef<'_, Reader<'files>>> {
        self.complete(self.context.find_dwarf_and_unit(address))
    }

    /// Finishes a look-up, loading the split units that it asks for.
    fn complete<Lookup>(&self, mut result: LookupResult<Lookup>) -> Lookup::Output
    where
        Lookup: LookupContinuation<Buf = Reader<'files>>,
    {
        loop {
            match result {
                LookupResult::Output(output) => return output,
                LookupResult::Load { load, continuation } => {
                    result = continuation.resume(self.split_unit(&load).map(Arc::new));
                }
            }
        }
    }

    fn split_unit(&self, load: &SplitDwarfLoad<Reader<'files>>) -> Option<Dwarf<Reader<'files>>> {
        let packaged = self.package.as_ref().map(|dwp| dwp.find_cu(load.dwo_id, &load.parent));
        if let Some(Ok(Some(unit))) = packaged {
            return Some(unit);
        }
        let as_path = |text: Reader<'files>| Path::new(OsStr::from_bytes(text.slice()));
        let name = as_path(load.path?);
        let as_built = load.comp_dir.map(as_path).unwrap_or(Path::new("")).join(name);
        [as_built, self.folder.join(name.file_name()?)].iter().find_map(|path| {
            let dwo = self.files.elf(path)?;
            let mut split = Dwarf::load(|id| section(self.files, &dwo, id.dwo_name())).ok()?;
            let unit = split.unit(split.units().next().ok()??).ok()?;
            split.make_dwo(&load.parent);
            (unit.dwo_id == Some(load.dwo_id)).then_some(split)
        })
    }
}

fn section<'files>(
    files: &'files Files,
    elf: &object::File<'files>,
    name: Option<&str>,
) -> Result<Reader<'files>, gimli::Error> {
    Ok(Reader::new(files.section(elf, name), LittleEndian))
}

/// `None` also when a linker has folded functions, so that several sequences of rows claim `address`.
fn first_line_in(unit: UnitRef<Reader>, address: u64) -> Option<(String, u32)> {
    let mut rows = unit.line_program.clone()?.rows();
    let (mut found, mut is_sequence_read) = (None, false);
    while let Ok(Some((header, row))) = rows.next_row() {
        if row.end_sequence() {
            is_sequence_read = false;
        } else if row.address() == address && row.is_stmt() && !is_sequence_read {
            let file = row.file(header)?;
            let text = |value| Some(unit.attr_string(value).ok()?.to_string_lossy().into_owned());
            let mut path = PathBuf::new();
            path.extend(unit.comp_dir.map(|folder| folder.to_string_lossy().into_owned()));
            path.extend(
                file.directory(header).filter(|_| file.directory_index() > 0).and_then(text),
            );
            path.push(text(file.path_name())?);
            let line = (normalise(&path.to_string_lossy()), row.line()?.get().try_into().ok()?);
            if found.as_ref().is_some_and(|earlier| *earlier != line) {
                return None;
            }
            (found, is_sequence_read) = (Some(line), true);
        }
    }
    found
}
