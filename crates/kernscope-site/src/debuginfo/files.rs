//! Opens ELF files, and finds those that hold a module's debug info.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use object::{Object, ObjectSection};
use typed_arena::Arena;

const SYSTEM_DEBUG_FOLDER: &str = "/usr/lib/debug";

/// A section of one of the [`MappedFiles`], as gimli reads it.
pub(super) type DwarfSection<'files> = gimli::EndianSlice<'files, gimli::LittleEndian>;

/// Holds the mapped files and unpacked sections that a symbolizer borrows.
#[derive(Default)]
pub struct MappedFiles {
    maps: Arena<Mmap>,
    unpacked: Arena<Vec<u8>>,
}

impl MappedFiles {
    pub(super) fn elf(&self, path: &Path) -> Option<object::File<'_>> {
        object::File::parse(self.bytes(path)?).ok()
    }

    fn bytes(&self, path: &Path) -> Option<&[u8]> {
        // Opening a pipe would block.
        let file = path.is_file().then(|| File::open(path).ok())??;
        // SAFETY: the file must not be rewritten in place while it is mapped. Linkers and
        // installers replace a binary by unlinking it, as the loader's own mappings require.
        let map = unsafe { Mmap::map(&file) }.ok()?;
        Some(self.maps.alloc(map))
    }

    /// The contents of a section, unpacked; empty if it is absent or damaged.
    pub(super) fn section<'a>(&'a self, elf: &object::File<'a>, name: Option<&str>) -> &'a [u8] {
        let section = name.and_then(|name| elf.section_by_name(name));
        match section.and_then(|section| section.uncompressed_data().ok()) {
            Some(Cow::Borrowed(bytes)) => bytes,
            Some(Cow::Owned(bytes)) => self.unpacked.alloc(bytes),
            None => &[],
        }
    }

    /// The file that `objcopy --only-keep-debug` or a debug package made for `elf`.
    pub(super) fn separate_debug(
        &self,
        elf: &object::File,
        path: &Path,
    ) -> Option<object::File<'_>> {
        let build_id = elf.build_id().ok().flatten();
        if let Some(found) = build_id.and_then(|id| self.with_build_id(&by_build_id(id)?, id)) {
            return Some(found);
        }
        let (name, checksum) = elf.gnu_debuglink().ok()??;
        let folder = path.parent()?;
        let mirrored = Path::new(SYSTEM_DEBUG_FOLDER).join(folder.strip_prefix("/").ok()?);
        [folder, &folder.join(".debug"), &mirrored].into_iter().find_map(|folder| {
            let candidate = folder.join(OsStr::from_bytes(name));
            let found = match build_id {
                Some(id) => self.with_build_id(&candidate, id)?,
                None => {
                    let bytes = self.bytes(&candidate)?;
                    (crc32fast::hash(bytes) == checksum)
                        .then(|| object::File::parse(bytes).ok())??
                }
            };
            found.has_debug_symbols().then_some(found)
        })
    }

    /// The file into which `dwz` moved what several modules share.
    pub(super) fn shared_debug(&self, elf: &object::File, path: &Path) -> Option<object::File<'_>> {
        let (name, id) = elf.gnu_debugaltlink().ok()??;
        self.with_build_id(&path.parent()?.join(OsStr::from_bytes(name)), id)
            .or_else(|| self.with_build_id(&by_build_id(id)?, id))
    }

    fn with_build_id(&self, path: &Path, id: &[u8]) -> Option<object::File<'_>> {
        self.elf(path).filter(|elf| elf.build_id() == Ok(Some(id)))
    }
}

fn by_build_id(id: &[u8]) -> Option<PathBuf> {
    let (first, rest) = id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    Some(format!("{SYSTEM_DEBUG_FOLDER}/.build-id/{first:02x}/{rest}.debug").into())
}
