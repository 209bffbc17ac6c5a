//! The sizes of LLVM types, for the shared and constant memory and the parameters of GPU kernels.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::extent::TypeLayout;
use super::llvm_types::{address_space, parameters, split_type};
use crate::lex;
use crate::model::{Item, ItemKind};
use crate::resources::{Resources, UNMEASURABLE};

const MAX_NESTING: usize = 64;

struct TypeLayouts<'a> {
    named: FxHashMap<&'a str, &'a str>,
    known: RefCell<FxHashMap<&'a str, Option<TypeLayout>>>,
    /// AMD's pointers into shared and private memory have four bytes.
    is_amd: bool,
}

/// Fills in the resources that each variable and kernel declares.
pub fn measure(items: &mut [Item], arch: Option<&str>) {
    let types = items.iter().filter(|item| item.kind == ItemKind::Value);
    let named = types.filter_map(|item| item.lines.first()?.text.split_once(" = type ")).collect();
    let is_amd = arch.is_some_and(|arch| lex::starts_with_any(arch, &["gfx", "amdgcn"]));
    let layout = TypeLayouts { named, known: RefCell::default(), is_amd };
    let measured: Vec<Resources> =
        items.iter().map(|item| layout.resources(item, arch).unwrap_or_default()).collect();
    items.iter_mut().zip(measured).for_each(|(item, resources)| item.resources = resources);
}

impl<'a> TypeLayouts<'a> {
    fn resources(&self, item: &'a Item, arch: Option<&str>) -> Option<Resources> {
        let (text, mut resources) = (item.lines.first()?.text.as_str(), Resources::default());
        if item.kind == ItemKind::Kernel {
            let extent = |parameter: &'a str| {
                let pointee =
                    ["byval(", "byref("].iter().find_map(|key| Some(parameter.split_once(key)?.1));
                self.extent(split_type(pointee.unwrap_or(parameter)).0, 0)
            };
            resources.parameter_bytes =
                TypeLayout::sequence(parameters(text).into_iter().map(extent)).map(|all| all.size);
        } else if text.starts_with('@') {
            let (before, declared) =
                text.split_once(" global ").or_else(|| text.split_once(" constant "))?;
            let size =
                self.extent(split_type(declared).0, 0).map_or(UNMEASURABLE, |extent| extent.size);
            match address_space(lex::number_after(before, "addrspace(")?, arch) {
                "shared" if size == 0 => resources.dynamic_shared = Some(true),
                "shared" => resources.shared_bytes = Some(size),
                "constant" => resources.constant_bytes = Some(size),
                _ => {}
            }
        }
        Some(resources)
    }

    fn extent(&self, text: &'a str, depth: usize) -> Option<TypeLayout> {
        let inner = |text: &'a str| self.extent(text.trim_ascii(), depth + 1);
        let repeated = |body: &'a str| {
            body.split_once(" x ")
                .and_then(|(count, element)| Some((inner(element)?, lex::number(count)?)))
        };
        let within = |open: &str, close: &str| text.strip_prefix(open)?.strip_suffix(close);
        if depth > MAX_NESTING {
            None
        } else if text.ends_with('*') || text.starts_with("ptr") {
            let is_short = self.is_amd
                && ["(3)", "(5)"].iter().any(|space| text.trim_end_matches('*').ends_with(space));
            Some(TypeLayout::scalar(if is_short { 4 } else { 8 }))
        } else if let Some(members) = within("<{", "}>") {
            TypeLayout::sequence(
                lex::list_items(members)
                    .into_iter()
                    .map(|member| Some(TypeLayout { alignment: 1, ..inner(member)? })),
            )
        } else if let Some(members) = within("{", "}") {
            TypeLayout::sequence(lex::list_items(members).into_iter().map(inner))?.padded()
        } else if let Some(body) = within("[", "]") {
            repeated(body).and_then(|(element, count)| element.times(count))
        } else if let Some(body) = within("<", ">") {
            repeated(body).and_then(|(element, lanes)| element.vector(lanes))
        } else if let Some(definition) = self.named.get(text) {
            let known = self.known.borrow().get(text).copied();
            let extent = known.unwrap_or_else(|| inner(definition));
            self.known.borrow_mut().insert(text, extent);
            extent
        } else {
            Some(TypeLayout::scalar(match text {
                "half" | "bfloat" => 2,
                "float" => 4,
                "double" => 8,
                _ => {
                    lex::number(text.strip_prefix('i')?)?.div_ceil(8).checked_next_power_of_two()?
                }
            }))
        }
    }
}
