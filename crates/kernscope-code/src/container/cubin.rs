//! NVIDIA's cubins. nvdisasm reads the code; names and resources can be had without it.

use object::{File, Object, ObjectKind, ObjectSection, ObjectSymbol, SymbolIndex};
use rustc_hash::FxHashMap;

use super::image::DataImage;
use super::{Contents, Fields, elf_machine, process};
use crate::listing::{nv_info, sass};
use crate::model::{CodeLine, ItemKind, LineKind, Unit};
use crate::resources::Resources;
use crate::{Disassembler, Error, Selection, lex, names};

const EM_CUDA: u64 = 190;
/// In a symbol's `st_other`.
const STO_CUDA_ENTRY: u8 = 0x10;
const NOT_DISASSEMBLED: &str = "The SASS was not disassembled, so it has no count of instructions and no \
                                source. `--kernel` or `--json` gives them.";

pub fn is_cubin(bytes: &[u8]) -> bool {
    elf_machine(bytes) == Some(EM_CUDA)
}

pub fn read(bytes: &[u8], selection: &Selection, contents: &mut Contents) -> Result<Unit, Error> {
    let file = File::parse(bytes).map_err(|error| Error::malformed("cubin", error))?;
    let raw = read_raw(&file, arch(bytes)?)?;
    let could_match = |pattern: &crate::Pattern| {
        let mut functions = raw.items.iter().filter(|item| item.kind.is_code());
        functions.any(|item| {
            pattern.occurs_in(&item.key)
                || names::stable(&item.key).is_ok_and(|name| pattern.could_name(&name))
        })
    };
    if raw.items.iter().all(|item| !item.kind.is_code())
        || !selection.kernel.as_ref().is_none_or(could_match)
    {
        return Ok(raw);
    }
    if selection.skips_nvdisasm {
        contents.warnings.push(NOT_DISASSEMBLED.to_owned());
        return Ok(raw);
    }
    let arguments = ["--print-line-info-inline", "--print-instruction-encoding"];
    match process::run(Disassembler::Nvdisasm, &arguments, bytes) {
        Ok(listing) => return sass::parse_module(&listing),
        Err(Error::MissingTool(tool)) => contents.missing_tools.push(tool),
        Err(Error::ToolFailed { message, .. })
            if lex::contains_any(&message, &["architecture", "upported"]) =>
        {
            contents.warnings.push(format!(
                "This nvdisasm cannot read {} ({message}), so that code stays raw bytes. Set {} to the one \
                 from the toolkit that built it.",
                raw.arch.as_deref().unwrap_or_default(),
                Disassembler::Nvdisasm.variable()
            ));
        }
        Err(error) => return Err(error),
    }
    Ok(raw)
}

/// From ABI version 8 on, the SM is the second byte of `e_flags` and not the first.
fn arch(bytes: &[u8]) -> Result<String, Error> {
    let header = Fields { format: "cubin", bytes };
    let flags = if header.number(4, 1)? == 1 { 36 } else { 48 };
    Ok(format!("sm_{}", header.number(flags + u64::from(header.number(8, 1)? >= 8), 1)?))
}

fn read_raw(file: &File, arch: String) -> Result<Unit, Error> {
    let is_entry = |symbol: &object::Symbol| match symbol.flags() {
        object::SymbolFlags::Elf { st_other, .. } => st_other.0 & STO_CUDA_ENTRY != 0,
        _ => false,
    };
    let kernels: rustc_hash::FxHashSet<&str> =
        file.symbols().filter(is_entry).filter_map(|symbol| symbol.name().ok()).collect();
    let mut unit = DataImage::new(file, &[])?.raw_unit(|name| kernels.contains(name));
    let sections: FxHashMap<&str, object::Section> =
        file.sections().filter_map(|section| Some((section.name().ok()?, section))).collect();
    let section =
        |prefix: &str, function: &str| sections.get(format!("{prefix}{function}").as_str());
    let size = |prefix: &str, function: &str| {
        section(prefix, function).map_or(0, |section| section.size())
    };
    let mut stated: FxHashMap<&str, Resources> = FxHashMap::default();
    for (attribute, values) in records(section(".nv.info", ""))? {
        let symbol = values
            .first()
            .and_then(|&index| file.symbol_by_index(SymbolIndex(index as usize)).ok());
        if let Some(name) = symbol.and_then(|symbol| symbol.name().ok()) {
            nv_info::apply(attribute, &values[1..], stated.entry(name).or_default());
        }
    }
    for item in unit.items.iter_mut().filter(|item| item.kind.is_code()) {
        let Some(code) = section(".text.", &item.key) else { continue };
        let own_bytes = item.resources.code_bytes;
        let mut resources = stated.remove(item.key.as_str()).unwrap_or_default();
        let records = records(section(".nv.info.", &item.key))?;
        records
            .iter()
            .for_each(|(attribute, values)| nv_info::apply(*attribute, values, &mut resources));
        let attributes = records.iter().filter(|(it, _)| !nv_info::INCIDENTAL.contains(it));
        item.lines.extend(attributes.map(|(attribute, values)| {
            CodeLine::new(LineKind::Attribute, &format!(".info {attribute:#x} {values:x?}"))
        }));
        let values = |wanted| {
            records
                .iter()
                .filter(move |(attribute, _)| *attribute == wanted)
                .flat_map(|(_, values)| values)
        };
        let annotations: Vec<u64> = values(nv_info::ANNOTATIONS).copied().collect();
        let annotates =
            values(nv_info::CUDA_VERSION).any(|&version| version >= nv_info::ANNOTATES_SPILLS);
        if annotates || !annotations.is_empty() || resources.stack_bytes == Some(0) {
            let spills = annotations
                .chunks_exact(2)
                .filter(|pair| pair[0] == 1 && Some(pair[1]) < own_bytes);
            let totals = spill_bytes(code.data().unwrap_or_default(), spills.map(|pair| pair[1]));
            (resources.spill_store_bytes, resources.spill_load_bytes) = totals.unzip();
        }
        if let object::SectionFlags::Elf { sh_flags, .. } = code.flags() {
            resources.named_barriers.get_or_insert(sh_flags.0 >> 20 & 0x7f);
        }
        let is_linked = file.kind() == ObjectKind::Executable;
        resources.shared_bytes = Some(nv_info::static_shared_bytes(
            size(".nv.shared.", &item.key),
            Some(&arch),
            is_linked,
        ));
        resources.constant_bytes =
            Some(size(".nv.constant3", "").saturating_add(size(".nv.constant2.", &item.key)));
        resources.parameter_bytes =
            resources.parameter_bytes.or((item.kind == ItemKind::Kernel).then_some(0));
        item.resources = Resources { code_bytes: Some(code.size()), ..resources };
    }
    unit.remainder.push(CodeLine::new(LineKind::Directive, &format!(".target {arch}")));
    Ok(Unit { arch: Some(arch), ..unit })
}

/// Each record is a format byte, an attribute byte, and two bytes: a value or, in format 4, a
/// length.
fn records(section: Option<&object::Section>) -> Result<Vec<(u8, Vec<u64>)>, Error> {
    let bytes = section
        .map_or(Ok(&[][..]), |section| section.data())
        .map_err(|error| Error::malformed("cubin", error))?;
    let (mut rest, mut records) = (Fields { format: "cubin resource record", bytes }, Vec::new());
    while !rest.bytes.is_empty() {
        let (has_length, value) = (rest.number(0, 1)? == 4, rest.number(2, 2)?);
        let length = if has_length { value } else { 0 };
        let words = rest
            .slice(4, length)?
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word).into());
        records.push((rest.bytes[1], if has_length { words.collect() } else { vec![value] }));
        rest = rest.after(4 + length);
    }
    Ok(records)
}

/// The bytes stored and loaded by the instructions at `offsets`, if all are `STL` or `LDL`.
fn spill_bytes(code: &[u8], mut offsets: impl Iterator<Item = u64>) -> Option<(u64, u64)> {
    let code = Fields { format: "cubin", bytes: code };
    offsets.try_fold((0, 0), |(stored, loaded), offset| {
        // Bits 0 to 11 are the opcode, and 73 to 75 the width.
        let width =
            *[1, 1, 2, 2, 4, 8, 16].get((code.number(offset + 9, 1).ok()? >> 1 & 7) as usize)?;
        match code.number(offset, 2).ok()? & 0xfff {
            0x387 => Some((stored + width, loaded)),
            0x983 => Some((stored, loaded + width)),
            _ => None,
        }
    })
}
