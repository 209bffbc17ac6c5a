//! AMD's code objects. llvm-objdump reads the code; the resources are a MessagePack note.

use object::{File, Object, ObjectSection};
use rmpv::Value;

use super::image::{DataImage, bytes_line};
use super::{Contents, Fields, disassembly, elf_machine};
use crate::Error;
use crate::listing::gcn;
use crate::model::{CodeLine, ItemKind, LineKind, Unit};

const EM_AMDGPU: u64 = 224;
const NT_AMDGPU_METADATA: u64 = 32;
/// The part of a kernel descriptor that says where the code was placed.
const ENTRY_OFFSET: std::ops::Range<usize> = 16..24;

pub fn is_code_object(bytes: &[u8]) -> bool {
    elf_machine(bytes) == Some(EM_AMDGPU)
}

pub fn read(bytes: &[u8], contents: &mut Contents) -> Result<Unit, Error> {
    let file = File::parse(bytes).map_err(|error| Error::malformed("AMD code object", error))?;
    let metadata = metadata(&file)?;
    let mut image = DataImage::new(&file, &[])?;
    let descriptors = image.take_where(|key| key.ends_with(".kd"));
    let descriptors: rustc_hash::FxHashMap<&str, &[u8]> =
        descriptors.iter().map(|(key, bytes)| (key.trim_end_matches(".kd"), *bytes)).collect();
    let mut unit = match disassembly::listing(bytes, contents)? {
        Some(listing) => disassembly::parse(&listing, &image),
        None => image.raw_unit(|name| descriptors.contains_key(name)),
    };
    for item in unit.items.iter_mut().filter(|item| item.kind.is_code()) {
        let descriptor = descriptors.get(item.key.as_str());
        item.kind = if descriptor.is_some() { ItemKind::Kernel } else { ItemKind::Function };
        let mut bytes = descriptor.map_or(Vec::new(), |bytes| bytes.to_vec());
        bytes.get_mut(ENTRY_OFFSET).into_iter().for_each(|offset| offset.fill(0));
        item.lines.extend(bytes.chunks(16).map(|row| bytes_line(LineKind::Attribute, row)));
    }
    let mut entries = Vec::new();
    for (key, value) in metadata.as_map().into_iter().flatten() {
        match (key.as_str(), value) {
            (Some("amdhsa.kernels"), Value::Array(kernels)) => {
                entries.extend(kernels.iter().map(|kernel| fields("", kernel)))
            }
            (Some(key), _) => {
                unit.arch = value
                    .as_str()
                    .filter(|_| key == "amdhsa.target")
                    .and_then(gcn::arch)
                    .or(unit.arch);
                unit.remainder.push(CodeLine::new(LineKind::Attribute, &format!("{key}: {value}")));
            }
            _ => {}
        }
    }
    gcn::attach_metadata(entries, &mut unit);
    Ok(unit)
}

/// Every scalar in `value`, under the key nearest to it.
fn fields(key: &str, value: &Value) -> Vec<(String, String)> {
    match value {
        Value::Map(map) => {
            map.iter().flat_map(|(key, value)| fields(key.as_str().unwrap_or("?"), value)).collect()
        }
        Value::Array(values) => values.iter().flat_map(|value| fields(key, value)).collect(),
        _ => {
            vec![(key.to_owned(), value.as_str().map_or_else(|| value.to_string(), str::to_owned))]
        }
    }
}

/// A note is three `u32` (name size, data size, type), then name and data, each padded to four
/// bytes.
fn metadata(file: &File) -> Result<Value, Error> {
    let bytes =
        file.section_by_name(".note").and_then(|section| section.data().ok()).unwrap_or_default();
    let mut rest = Fields { format: "AMD code object note", bytes };
    while !rest.bytes.is_empty() {
        let (start, size) = (12 + rest.number(0, 4)?.next_multiple_of(4), rest.number(4, 4)?);
        if rest.number(8, 4)? == NT_AMDGPU_METADATA {
            let value = rmpv::decode::read_value_with_max_depth(&mut rest.slice(start, size)?, 32);
            return value.map_err(|error| Error::malformed(rest.format, error));
        }
        rest = rest.after(start + size.next_multiple_of(4));
    }
    Ok(Value::Nil)
}
