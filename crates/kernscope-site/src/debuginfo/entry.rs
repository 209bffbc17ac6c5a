//! What a function's DWARF entry says: its name, its template arguments and its tail calls.

use gimli::{AttributeValue, DebuggingInformationEntry, DwAt, DwTag, UnitOffset, UnitRef};

use super::files::DwarfSection;
use super::index::UnitIndex;
use crate::function::{FunctionName, mentions_lambda, without_clone_suffix};

/// Damaged debug info can refer to itself.
const MAX_HOPS: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct DebugEntry<'unit, 'files> {
    pub unit: UnitRef<'unit, DwarfSection<'files>>,
    pub offset: UnitOffset,
    pub index: &'unit UnitIndex<'files>,
}

/// Where a tail call's jump is.
#[derive(Debug, Clone, Copy)]
pub(super) enum TailCall {
    StartsAt(u64),
    EndsAt(u64),
}

impl<'files> DebugEntry<'_, 'files> {
    /// The function's name. `on_lambda` covers functors too, which no name alone reveals.
    pub fn function_name(self) -> FunctionName {
        self.name_within(MAX_HOPS)
    }

    pub fn tail_calls(self) -> Vec<TailCall> {
        let mut calls = Vec::new();
        self.visit_descendants(|entry| {
            let address = |name| self.unit.attr_address(entry.attr_value(name)?).ok()?;
            if entry.has_attr(gimli::DW_AT_call_tail_call)
                || entry.has_attr(gimli::DW_AT_GNU_tail_call)
            {
                let end = address(gimli::DW_AT_call_return_pc).or(address(gimli::DW_AT_low_pc));
                let start = address(gimli::DW_AT_call_pc);
                calls.extend(start.map(TailCall::StartsAt).or(end.map(TailCall::EndsAt)));
            }
        });
        calls
    }

    fn name_within(self, hops: usize) -> FunctionName {
        if hops == 0 {
            return FunctionName::default();
        }
        let declared = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification]
            .into_iter()
            .find_map(|link| self.follow(link, |origin| origin.name_within(hops - 1)));
        let mut name = self.mangled_name().or(declared).unwrap_or_else(|| self.scoped_name(hops));
        name.on_lambda |= self.text(gimli::DW_AT_name).is_some_and(|text| mentions_lambda(&text))
            || self.takes_functor();
        name
    }

    fn mangled_name(self) -> Option<FunctionName> {
        let symbol = self.text(gimli::DW_AT_linkage_name)?;
        let is_mangled = symbol.starts_with("_Z") || symbol.starts_with("_R");
        let mut name = is_mangled.then(|| FunctionName::of_symbol(&symbol))?;
        name.on_lambda |=
            self.follow(gimli::DW_AT_specification, |it| it.takes_functor()) == Some(true);
        Some(name)
    }

    /// gcc gives no mangled name to what is local to a file, nor gfortran to anything, so the
    /// scopes come from the entries around this one.
    fn scoped_name(self, hops: usize) -> FunctionName {
        let own = self.text(gimli::DW_AT_name).unwrap_or_default();
        let is_outlined = own.contains("._omp_fn.") || own.contains(".omp_outlined");
        let mut name = FunctionName::default();
        let mut scopes = Vec::new();
        let mut is_lambda = false;
        for (tag, outer) in self.ancestors() {
            match (tag, outer.text(gimli::DW_AT_name)) {
                (gimli::DW_TAG_subprogram, _) => {
                    name = outer.name_within(hops - 1);
                    scopes = name.plain.take().into_iter().collect();
                    is_lambda = is_outlined;
                }
                (gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type, None) => is_lambda = true,
                (gimli::DW_TAG_compile_unit | gimli::DW_TAG_partial_unit, _) | (_, None) => {}
                (_, Some(scope)) => scopes.push(scope),
            }
        }
        if is_outlined && !is_lambda {
            return FunctionName::of_symbol(without_clone_suffix(&own));
        }
        scopes.extend((!is_lambda).then_some(own));
        let scoped = FunctionName::of_text(&scopes.join("::"));
        FunctionName { on_lambda: scoped.on_lambda || name.on_lambda, ..scoped }
    }

    /// Whether a template argument can be called and returns nothing. Arrays and views have an
    /// `operator()` too, but it returns an element.
    fn takes_functor(self) -> bool {
        self.children(gimli::DW_TAG_template_type_parameter).into_iter().any(|parameter| {
            parameter.follow(gimli::DW_AT_type, |it| it.is_functor(MAX_HOPS)) == Some(true)
        })
    }

    fn is_functor(self, hops: usize) -> bool {
        match self.unit.entry(self.offset).map(|entry| entry.tag()) {
            Ok(gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type) => {
                self.children(gimli::DW_TAG_subprogram).into_iter().any(|method| {
                    method
                        .text(gimli::DW_AT_name)
                        .is_some_and(|name| name.starts_with("operator()"))
                        && method.attribute(gimli::DW_AT_type).is_none()
                })
            }
            Ok(
                gimli::DW_TAG_const_type
                | gimli::DW_TAG_reference_type
                | gimli::DW_TAG_rvalue_reference_type
                | gimli::DW_TAG_typedef,
            ) if hops > 0 => {
                self.follow(gimli::DW_AT_type, |it| it.is_functor(hops - 1)) == Some(true)
            }
            _ => false,
        }
    }

    fn attribute(self, name: DwAt) -> Option<AttributeValue<DwarfSection<'files>>> {
        self.unit.entry(self.offset).ok()?.attr_value(name)
    }

    fn text(self, name: DwAt) -> Option<String> {
        Some(self.unit.attr_string(self.attribute(name)?).ok()?.to_string_lossy().into_owned())
    }

    /// Visits the entry that `link` refers to. LTO and `dwz` put it in another unit.
    fn follow<T>(self, link: DwAt, visit: impl FnOnce(DebugEntry<'_, 'files>) -> T) -> Option<T> {
        let (dwarf, target) = match self.attribute(link)? {
            AttributeValue::UnitRef(offset) => return Some(visit(DebugEntry { offset, ..self })),
            AttributeValue::DebugInfoRef(target) => (self.unit.dwarf, target),
            AttributeValue::DebugInfoRefSup(target) => (self.unit.dwarf.sup()?, target),
            _ => return None,
        };
        let (unit, offset) = self.index.unit_of(dwarf, target)?;
        Some(visit(DebugEntry { unit: unit.unit_ref(dwarf), offset, index: self.index }))
    }

    fn children(self, tag: DwTag) -> Vec<Self> {
        let children = self.index.children(self.unit, self.offset);
        let tagged = children.iter().filter(|child| child.1 == tag);
        tagged.map(|&(offset, _)| DebugEntry { offset, ..self }).collect()
    }

    /// The entries around this one, outermost first.
    fn ancestors(self) -> Vec<(DwTag, Self)> {
        let mut chain = Vec::new();
        let mut outer = self.unit.header.root_offset();
        loop {
            let children = self.index.children(self.unit, outer);
            let before = &children[..children.partition_point(|child| child.0 <= self.offset)];
            let Some(&(offset, tag)) = before.last().filter(|child| child.0 != self.offset) else {
                return chain;
            };
            outer = offset;
            chain.push((tag, DebugEntry { offset, ..self }));
        }
    }

    /// Nested functions are left out.
    fn visit_descendants(
        self,
        mut visit: impl FnMut(&DebuggingInformationEntry<DwarfSection<'files>>),
    ) {
        let mut pending = vec![self.offset];
        while let Some(next) = pending.pop() {
            let Ok(mut tree) = self.unit.entries_tree(Some(next)) else { continue };
            let Ok(mut children) = tree.root().map(|root| root.children()) else { continue };
            while let Ok(Some(child)) = children.next() {
                let child = child.entry();
                visit(child);
                if child.has_children() && child.tag() != gimli::DW_TAG_subprogram {
                    pending.push(child.offset());
                }
            }
        }
    }
}
