//! Finds the code in a file, however deep it is packed, and turns each piece into modules.

mod amd;
mod bundle;
mod compression;
mod cubin;
mod disassembly;
mod fatbin;
mod host;
mod image;
mod limit;
mod pocl;
mod process;
mod spirv;
mod text;

use std::borrow::Cow;

use rayon::prelude::*;

use self::compression::{Budget, Compressed};
pub use self::limit::SizeLimit;
use crate::model::{CodeLine, LineKind, Unit};
use crate::module::CodeModule;
use crate::{Disassembler, Error, Language, Selection, listing};

/// An archive of objects that hold compressed bundles takes four.
const MAX_NESTING: usize = 8;

#[derive(Default)]
pub struct Contents {
    pub modules: Vec<CodeModule>,
    pub missing_tools: Vec<Disassembler>,
    pub warnings: Vec<String>,
    /// What the selection passed over.
    skipped: Vec<(Language, Option<String>)>,
}

impl Contents {
    fn merge(mut self, other: Contents) -> Self {
        self.modules.extend(other.modules);
        self.missing_tools.extend(other.missing_tools);
        self.warnings.extend(other.warnings);
        self.skipped.extend(other.skipped);
        self
    }
}

/// One piece of a container.
struct ContainerPiece<'a> {
    /// Its language and architecture, where the container says. That saves unpacking the unwanted.
    target: Option<(Language, String)>,
    bytes: &'a [u8],
    compressed: Option<Compressed>,
}

impl<'a> ContainerPiece<'a> {
    fn plain(bytes: &'a [u8]) -> Self {
        ContainerPiece { target: None, bytes, compressed: None }
    }
}

pub fn read(bytes: &[u8], selection: &Selection) -> Result<Contents, Error> {
    let reader = ContainerReader { selection, budget: Budget::for_file(bytes.len()) };
    let mut contents = reader.read(bytes, 0)?;
    if contents.modules.is_empty() && !contents.skipped.is_empty() {
        return Err(selection.refusal(&contents.skipped));
    }
    contents.missing_tools.sort_unstable();
    contents.missing_tools.dedup();
    contents.warnings.sort_unstable();
    contents.warnings.dedup();
    Ok(contents)
}

struct ContainerReader<'a> {
    selection: &'a Selection,
    budget: Budget,
}

impl ContainerReader<'_> {
    fn read(&self, bytes: &[u8], depth: usize) -> Result<Contents, Error> {
        if depth > MAX_NESTING {
            return Err(Error::malformed(
                "container",
                format!("it nests deeper than the limit of {MAX_NESTING}"),
            ));
        }
        let members = if fatbin::is_fatbin(bytes) {
            fatbin::members(bytes)?
        } else if bundle::is_bundle(bytes) {
            bundle::members(bytes)?
        } else if pocl::is_binary(bytes) {
            pocl::members(bytes)?
        } else if host::is_object(bytes) {
            let wants_host = self.selection.language == Some(Language::Host);
            match host::members(bytes, wants_host)? {
                Some(members) => members,
                None => return self.read_code(bytes),
            }
        } else {
            return self.read_code(bytes);
        };
        let read: Result<Vec<_>, Error> =
            members.into_par_iter().map(|member| self.read_member(member, depth)).collect();
        Ok(read?.into_iter().fold(Contents::default(), Contents::merge))
    }

    fn read_member(&self, member: ContainerPiece, depth: usize) -> Result<Contents, Error> {
        if let Some((language, arch)) = member.target.clone()
            && !self.selection.admits(language, Some(&arch))
        {
            return Ok(Contents { skipped: vec![(language, Some(arch))], ..Contents::default() });
        }
        let bytes = match member.compressed {
            Some(compressed) => Cow::Owned(compressed.unpack(member.bytes, &self.budget)?),
            None => Cow::Borrowed(member.bytes),
        };
        match self.read(&bytes, depth + 1) {
            Err(Error::Unrecognised | Error::Empty) => opaque(&bytes, member.target),
            result => result,
        }
    }

    /// Reads what holds code and no further container.
    fn read_code(&self, bytes: &[u8]) -> Result<Contents, Error> {
        let mut contents = Contents::default();
        let units = if cubin::is_cubin(bytes) {
            vec![(Language::Sass, cubin::read(bytes, self.selection, &mut contents)?)]
        } else if amd::is_code_object(bytes) {
            vec![(Language::Gcn, amd::read(bytes, &mut contents)?)]
        } else if host::is_object(bytes) {
            vec![(Language::Host, host::read(bytes, &mut contents)?)]
        } else if spirv::is_spirv(bytes) {
            listing::parse(&spirv::disassemble(bytes)?)?
        } else if is_bitcode(bytes) {
            listing::parse(&process::run(Disassembler::LlvmDis, &["-o", "-"], bytes)?)?
        } else {
            listing::parse(&text::decode(bytes)?)?
        };
        let (wanted, skipped): (Vec<_>, Vec<_>) = units
            .into_iter()
            .partition(|(language, unit)| self.selection.admits(*language, unit.arch.as_deref()));
        contents.skipped =
            skipped.into_iter().map(|(language, unit)| (language, unit.arch)).collect();
        let modules =
            wanted.into_par_iter().map(|(language, unit)| CodeModule::link(language, unit));
        contents.modules = modules.collect::<Result<_, _>>()?;
        Ok(contents)
    }
}

fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b")
}

/// A member in a format that cannot be read is known by its hash, so that a change in it still
/// shows.
fn opaque(bytes: &[u8], target: Option<(Language, String)>) -> Result<Contents, Error> {
    let (language, arch) =
        target.map_or((Language::Llvm, None), |(language, arch)| (language, Some(arch)));
    let line = CodeLine::new(
        LineKind::Directive,
        &format!(".unread {:032x}", xxhash_rust::xxh3::xxh3_128(bytes)),
    );
    let module =
        CodeModule::link(language, Unit { arch, remainder: vec![line], ..Unit::default() })?;
    let warning = "Some of the embedded code is in a closed format, such as NVIDIA's link-time IR. It is \
                   compared byte for byte, and its kernels are not listed.";
    Ok(Contents {
        modules: vec![module],
        warnings: vec![warning.to_owned()],
        ..Contents::default()
    })
}

/// Little-endian fields that may lie past the end of the input.
#[derive(Clone, Copy)]
struct Fields<'a> {
    format: &'static str,
    bytes: &'a [u8],
}

impl<'a> Fields<'a> {
    fn slice(self, start: u64, length: u64) -> Result<&'a [u8], Error> {
        let range = || {
            self.bytes.get(
                usize::try_from(start).ok()?..usize::try_from(start.checked_add(length)?).ok()?,
            )
        };
        range().ok_or_else(|| {
            let size = self.bytes.len();
            Error::malformed(
                self.format,
                format!(
                    "expected {length} bytes at offset {start}, but there are only {size} in all"
                ),
            )
        })
    }

    fn number(self, start: u64, length: u64) -> Result<u64, Error> {
        Ok(self
            .slice(start, length)?
            .iter()
            .rev()
            .fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn after(self, start: u64) -> Self {
        Fields {
            bytes: usize::try_from(start)
                .ok()
                .and_then(|start| self.bytes.get(start..))
                .unwrap_or_default(),
            ..self
        }
    }

    /// Steps over the zeros with which a linker aligns one container after another.
    fn after_padding(self) -> Self {
        self.after(self.bytes.iter().take_while(|&&byte| byte == 0).count() as u64)
    }
}

/// The `e_machine` of an ELF file.
fn elf_machine(bytes: &[u8]) -> Option<u64> {
    bytes.starts_with(b"\x7fELF").then(|| Fields { format: "ELF", bytes }.number(18, 2).ok())?
}
