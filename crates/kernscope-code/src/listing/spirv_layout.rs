//! The sizes of SPIR-V variables in shared and constant memory.

use rustc_hash::FxHashMap;

use super::extent::TypeLayout;
use crate::lex;
use crate::model::Item;
use crate::resources::UNMEASURABLE;

/// Fills in the resources that each variable declares. SPIR-V defines every type before its use.
pub fn measure(items: &mut [Item]) {
    let mut extents: FxHashMap<String, TypeLayout> = FxHashMap::default();
    let mut pointees: FxHashMap<String, TypeLayout> = FxHashMap::default();
    let mut constants: FxHashMap<String, u64> = FxHashMap::default();
    for item in items {
        let Some(line) = item.lines.first() else { continue };
        let id = format!("%{}", item.key);
        let words: Vec<&str> = line.text.split(' ').skip(2).collect();
        let of = |id: &str| extents.get(id).copied();
        let extent = match words[..] {
            ["OpTypeBool"] => Some(TypeLayout::scalar(4)),
            ["OpTypeInt" | "OpTypeFloat", bits, ..] => {
                lex::number(bits).map(|bits| TypeLayout::scalar(bits / 8))
            }
            ["OpTypeVector", element, lanes] => of(element)
                .zip(lex::number(lanes))
                .and_then(|(element, lanes)| element.vector(lanes)),
            ["OpTypeMatrix", column, count] => {
                of(column).zip(lex::number(count)).and_then(|(column, count)| column.times(count))
            }
            ["OpTypeArray", element, length] => of(element)
                .zip(constants.get(length))
                .and_then(|(element, &length)| element.times(length)),
            ["OpTypeStruct", ref members @ ..] => {
                TypeLayout::sequence(members.iter().map(|member| of(member)))
                    .and_then(TypeLayout::padded)
            }
            ["OpTypePointer", _, pointee] => {
                pointees.extend(of(pointee).map(|extent| (id.clone(), extent)));
                Some(TypeLayout::scalar(8))
            }
            ["OpConstant" | "OpSpecConstant", _, value] => {
                constants.extend(lex::number(value).map(|value| (id.clone(), value)));
                None
            }
            ["OpVariable", pointer, storage, ..] => {
                let size = pointees.get(pointer).map(|extent| extent.size);
                match storage {
                    "Workgroup" => item.resources.shared_bytes = size.or(Some(UNMEASURABLE)),
                    // Images and samplers are here too, and have no size.
                    "UniformConstant" => item.resources.constant_bytes = size,
                    _ => {}
                }
                None
            }
            _ => None,
        };
        extents.extend(extent.map(|extent| (id, extent)));
    }
}
