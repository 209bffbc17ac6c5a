//! The compile units of a module, each parsed once: what it was built from, and its line table.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::PathBuf;

use gimli::{Dwarf, FileEntry, LineProgramHeader, UnitHeader, UnitRef};

use super::files::DwarfSection;
use super::project::Build;
use crate::known_code::{is_installed, is_runtime_source};
use crate::paths::{folder_of, is_below, is_source, normalise};

/// addr2line's own index leads to split units, which have no line table, and hides the rows.
pub(super) struct Units<'files> {
    all: Vec<DwarfUnit<'files>>,
    /// Address ranges in order, with the index of their unit.
    ranges: Vec<(gimli::Range, usize)>,
}

pub(super) struct DwarfUnit<'files> {
    header: UnitHeader<DwarfSection<'files>>,
    build: OnceCell<Build>,
    lines: OnceCell<LineRows>,
}

/// A line table.
#[derive(Default)]
pub(super) struct LineRows {
    /// By the index that rows give.
    files: Vec<String>,
    /// The rows at which a statement begins, by address and then in the table's order.
    statements: Vec<LineRow>,
    /// Every file index and line that has a row.
    with_code: HashSet<(usize, u32)>,
}

#[derive(Clone, Copy)]
struct LineRow {
    address: u64,
    file: usize,
    line: u32,
    sequence: u32,
}

impl<'files> Units<'files> {
    pub fn read(dwarf: &Dwarf<DwarfSection<'files>>) -> Self {
        let (mut all, mut ranges) = (Vec::new(), Vec::new());
        let mut headers = dwarf.units();
        while let Ok(Some(header)) = headers.next() {
            if let Ok(mut found) = dwarf.unit(header).and_then(|unit| dwarf.unit_ranges(&unit)) {
                ranges.extend(std::iter::from_fn(|| Some((found.next().ok()??, all.len()))));
            }
            all.push(DwarfUnit { header, build: OnceCell::new(), lines: OnceCell::new() });
        }
        // A linker leaves the ranges of the functions that it dropped at address 0.
        ranges.retain(|(range, _)| range.begin > 0 && range.begin < range.end);
        ranges.sort_by_key(|(range, _)| range.begin);
        Units { all, ranges }
    }

    pub fn at(&self, address: u64) -> Option<&DwarfUnit<'files>> {
        let after = self.ranges.partition_point(|(range, _)| range.begin <= address);
        let &(_, index) = self.ranges[..after].iter().rfind(|(range, _)| address < range.end)?;
        Some(&self.all[index])
    }

    pub fn iter(&self) -> impl Iterator<Item = &DwarfUnit<'files>> {
        self.all.iter()
    }
}

impl<'files> DwarfUnit<'files> {
    pub fn build(&self, dwarf: &Dwarf<DwarfSection<'files>>) -> &Build {
        self.build.get_or_init(|| self.read(dwarf, read_build))
    }

    pub fn lines(&self, dwarf: &Dwarf<DwarfSection<'files>>) -> &LineRows {
        self.lines.get_or_init(|| self.read(dwarf, read_lines))
    }

    fn read<T: Default>(
        &self,
        dwarf: &Dwarf<DwarfSection<'files>>,
        read: impl FnOnce(UnitRef<DwarfSection<'files>>) -> Option<T>,
    ) -> T {
        dwarf.unit(self.header).ok().and_then(|unit| read(unit.unit_ref(dwarf))).unwrap_or_default()
    }
}

impl LineRows {
    /// The file and line of the first statement at exactly `address`. `None` also when a linker
    /// has folded functions, so that several sequences of rows claim it.
    pub fn first_at(&self, address: u64) -> Option<(&str, u32)> {
        let mut firsts = self.rows_at(address).chunk_by(|a, b| a.sequence == b.sequence);
        let first = self.place(firsts.next()?[0]);
        firsts.all(|rows| self.place(rows[0]) == first).then_some(first)
    }

    /// The file and line of each statement that begins at exactly `address`, in order.
    pub fn statements_at(&self, address: u64) -> impl DoubleEndedIterator<Item = (&str, u32)> {
        self.rows_at(address).iter().map(|&row| self.place(row))
    }

    /// Whether anything in the unit was compiled from this line.
    pub fn has_code(&self, file: &str, line: u32) -> bool {
        let mut indices = (0..self.files.len()).filter(|&index| self.files[index] == file);
        indices.any(|index| self.with_code.contains(&(index, line)))
    }

    fn rows_at(&self, address: u64) -> &[LineRow] {
        let rest = &self.statements[self.statements.partition_point(|row| row.address < address)..];
        &rest[..rest.partition_point(|row| row.address == address)]
    }

    fn place(&self, row: LineRow) -> (&str, u32) {
        (self.files.get(row.file).map_or("", String::as_str), row.line)
    }
}

fn read_build(unit: UnitRef<DwarfSection>) -> Option<Build> {
    let folder = unit.comp_dir.map(|it| it.to_string_lossy().into_owned()).unwrap_or_default();
    let header = unit.line_program.as_ref()?.header();
    let files: Vec<String> =
        header.file_names().iter().filter_map(|file| path_of(unit, header, file)).collect();
    let mut sources: Vec<String> = files.iter().filter(|path| is_source(path)).cloned().collect();
    let is_nearby = |path: &&String| {
        let mut starts = sources.iter().map(|source| folder_of(source)).chain([folder.as_str()]);
        path.contains("/../") && starts.any(|start| !start.is_empty() && is_below(path, start))
    };
    let nearby = files.iter().filter(is_nearby).map(|path| normalise(path)).collect();
    sources.iter_mut().for_each(|source| *source = normalise(source));
    sources.retain(|source| !is_runtime_source(source));
    // Rust's units list the files of every crate that they draw on.
    sources.sort_by_key(|source| is_installed(source));
    sources.dedup();
    Some(Build { folder: normalise(&folder), sources, nearby })
}

fn read_lines(unit: UnitRef<DwarfSection>) -> Option<LineRows> {
    let mut lines = LineRows::default();
    let mut rows = unit.line_program.clone()?.rows();
    let mut sequence = 0;
    while let Ok(Some((_, row))) = rows.next_row() {
        let line = row.line().and_then(|line| u32::try_from(line.get()).ok());
        if row.end_sequence() {
            sequence += 1;
        } else if let Some(line) = line {
            let (address, file) = (row.address(), row.file_index() as usize);
            lines.with_code.insert((file, line));
            lines.statements.extend(row.is_stmt().then_some(LineRow {
                address,
                file,
                line,
                sequence,
            }));
        }
    }
    lines.statements.sort_by_key(|row| row.address);
    let header = rows.header();
    // Files count from 0 in DWARF 5, and from 1 before.
    let path = |index| Some(normalise(&path_of(unit, header, header.file(index)?)?));
    let indices = 0..=header.file_names().len() as u64;
    lines.files = indices.map(|index| path(index).unwrap_or_default()).collect();
    Some(lines)
}

/// As the compiler wrote it, with its `..`.
fn path_of<'files>(
    unit: UnitRef<DwarfSection<'files>>,
    header: &LineProgramHeader<DwarfSection<'files>>,
    file: &FileEntry<DwarfSection<'files>>,
) -> Option<String> {
    let text = |value| Some(unit.attr_string(value).ok()?.to_string_lossy().into_owned());
    let mut path = PathBuf::new();
    path.extend(unit.comp_dir.map(|folder| folder.to_string_lossy().into_owned()));
    path.extend(file.directory(header).filter(|_| file.directory_index() > 0).and_then(text));
    path.push(text(file.path_name())?);
    Some(path.to_string_lossy().into_owned())
}
