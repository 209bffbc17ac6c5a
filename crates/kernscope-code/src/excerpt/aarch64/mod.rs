//! Writes AArch64 instructions as a compiler would: `adrp x0, name`, and then `:lo12:name`.

mod addresses;
mod instruction;

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use kernscope_site::debuginfo::Extent;
use kernscope_site::debuginfo::aarch64::ArmBranch;
use object::{Object, ObjectSection};

use self::addresses::{HeldAddress, HeldAddresses, page_of, sum_in};
use self::instruction::{ArmInstruction, number, register};
use super::{Draft, Excerpter};
use crate::linkage::Pointee;

/// How far before the load from a `switch`'s table its bound is looked for, and its jump after.
const NEAR: usize = 12;

/// A function's instructions, and what is known of the addresses in them.
struct ArmFunction {
    code: Vec<ArmInstruction>,
    held: Vec<HeldAddresses>,
    labels: BTreeMap<u64, String>,
    /// The sizes of constants that have no symbol, where the code shows them.
    sizes: HashMap<u64, usize>,
}

impl<'files> Excerpter<'files> {
    pub(super) fn write_aarch64(
        &self,
        extent: Extent<'files>,
        bytes: &[u8],
        draft: &mut Draft<'files>,
    ) -> Option<()> {
        let code = instruction::decode(bytes, extent.start)?;
        let held = addresses::follow(&code);
        let is_inside = |address: &u64| (extent.start + 1..extent.end).contains(address);
        let labels = draft.new_labels(code.iter().filter_map(whole_address).filter(is_inside));
        let sizes = (0..code.len()).filter_map(|at| whole_constant(&code, at, &held[at])).collect();
        let function = ArmFunction { code, held, labels, sizes };

        let mut operands = Vec::new();
        let (mut by_origin, mut by_page) = (HashMap::new(), HashMap::new());
        for (instruction, held) in function.code.iter().zip(&function.held) {
            let named = match sum_in(instruction, held) {
                Some((HeldAddress::Page(page, origin), address)) => {
                    let name = self.name_in_page(&function, instruction, address, draft);
                    name.map(|(name, low_bits)| {
                        by_origin.entry(origin).or_insert(name.clone());
                        by_page.entry(page).or_insert(name);
                        with_offset(instruction, &low_bits)
                    })
                }
                Some((HeldAddress::Indexed(_), _)) if is_step(instruction) => None,
                Some((HeldAddress::Whole(anchor) | HeldAddress::Indexed(anchor), address)) => self
                    .distance(&function, instruction, [anchor, address], draft)
                    .map(|distance| with_offset(instruction, &distance)),
                None => whole_address(instruction).and_then(|address| {
                    let label = function.labels.get(&address).cloned();
                    let name =
                        label.or_else(|| self.name(address, instruction.bytes_read(), draft))?;
                    Some(with_last(instruction, &name))
                }),
            };
            draft.is_partial |= named.is_none() && passes_on_page(instruction, held);
            draft.is_partial |= self.may_reach_other_constant(instruction, held);
            operands.push(named);
        }

        let mut last_line = None;
        for (at, (instruction, named)) in function.code.iter().zip(operands).enumerate() {
            self.write_place(instruction.address, &function.labels, &mut last_line, draft);
            let (mut mnemonic, mut named) = (instruction.mnemonic.as_str(), named);
            if let Some(page) = page_of(instruction) {
                let name = by_origin.get(&at).or(by_page.get(&page));
                draft.is_partial |= name.is_none();
                (mnemonic, named) = ("adrp", name.map(|name| with_last(instruction, name)));
            }
            let text = format!("{mnemonic} {}", named.as_ref().unwrap_or(&instruction.operands));
            let _ = writeln!(draft.code, "\t{}", text.trim_end());
        }
        Some(())
    }

    /// How `address` is written in its `adrp`, and in the instruction that completes it.
    fn name_in_page(
        &self,
        function: &ArmFunction,
        instruction: &ArmInstruction,
        address: u64,
        draft: &mut Draft<'files>,
    ) -> Option<(String, String)> {
        let table = self.image.elf().section_by_name(".got");
        let Some(slot) = table.and_then(|it| it.data_range(address, 8).ok()?) else {
            let name = self.name(address, function.size_at(instruction, address), draft)?;
            return Some((name.clone(), format!(":lo12:{name}")));
        };
        // The linker leaves a slot even for the module's own data, if another file defined that.
        let name = match self.linkage.pointers.get(&address) {
            _ if self.image.import_at(address).is_some() => self.name(address, None, draft),
            Some(&Pointee::Address(own)) => self.name(own, None, draft),
            Some(&Pointee::Chosen(resolver)) => self.name_indirect(resolver, draft),
            _ => self.name(u64::from_le_bytes(*slot.first_chunk()?), None, draft),
        }?;
        Some((format!(":got:{name}"), format!(":got_lo12:{name}")))
    }

    /// gcc reaches all of a file's data from the address of one anchor. Naming the other constants
    /// keeps their values too.
    fn distance(
        &self,
        function: &ArmFunction,
        instruction: &ArmInstruction,
        [anchor, address]: [u64; 2],
        draft: &mut Draft<'files>,
    ) -> Option<String> {
        (address != anchor && self.data.is_constant(address)).then_some(())?;
        let anchor = self.name(anchor, None, draft)?;
        let name = self.name(address, function.size_at(instruction, address), draft)?;
        let is_other = name.split('+').next() != anchor.split('+').next();
        is_other.then(|| format!("{name}-({anchor})"))
    }

    /// Whether an anchor is used in a way that does not show which constant is meant. It may be put
    /// aside on the stack. Or part of an index is in the distance, as for an array that starts at 1.
    fn may_reach_other_constant(&self, instruction: &ArmInstruction, held: &HeldAddresses) -> bool {
        let start_of =
            |address| self.data.start_of_symbol(address).filter(|_| self.data.is_constant(address));
        if instruction.mnemonic.starts_with("st") && instruction.operands.contains("[sp") {
            let mut stored =
                instruction.parts().into_iter().filter_map(|it| held.get(&register(it)?));
            return stored.any(
                |it| matches!(*it, HeldAddress::Whole(address) if start_of(address).is_some()),
            );
        }
        let Some(memory) = instruction.memory() else { return false };
        let (base, offset) = match (held.get(&memory.base), memory.offset) {
            (Some(&HeldAddress::Indexed(base)), offset)
            | (Some(&HeldAddress::Whole(base)), offset @ None) => (base, offset.unwrap_or(0)),
            _ => return false,
        };
        let address = base.wrapping_add_signed(offset);
        start_of(address).is_some_and(|start| start != address || offset < 0)
    }
}

impl ArmFunction {
    fn size_at(&self, instruction: &ArmInstruction, address: u64) -> Option<usize> {
        instruction.bytes_read().or(self.sizes.get(&address).copied())
    }
}

/// Whether it moves a pointer on, as a loop does.
fn is_step(instruction: &ArmInstruction) -> bool {
    matches!(instruction.parts()[..], [to, from, _] if to == from && instruction.memory().is_none())
}

/// The address that an instruction holds all of.
fn whole_address(instruction: &ArmInstruction) -> Option<u64> {
    let nearby = instruction.nearby_address().filter(|_| page_of(instruction).is_none());
    instruction.branch.and_then(ArmBranch::target).or(nearby)
}

/// The address and size of a constant that the instruction `at` shows the whole of: one value for
/// every lane of a vector, or the table of a `switch`, which holds distances within the function.
fn whole_constant(
    code: &[ArmInstruction],
    at: usize,
    held: &HeldAddresses,
) -> Option<(u64, usize)> {
    let (load, memory) = (&code[at], code[at].memory()?);
    let &HeldAddress::Whole(address) = held.get(&memory.base)? else { return None };
    if load.mnemonic.starts_with("ld1r") {
        return (memory.offset == Some(0)).then_some((address, load.bytes_read()?));
    }
    let index = register(load.parts().get(2)?)?;
    let next_branch = code[at..].iter().take(NEAR).find_map(|it| it.branch);
    (next_branch == Some(ArmBranch::Jump(None))).then_some(())?;
    // The bound is tested just before, or just before a branch to here.
    let is_copy = |it: &ArmInstruction, of| {
        it.mnemonic == "mov" && it.parts().into_iter().map(register).eq([Some(index), Some(of)])
    };
    let start = code[..at].iter().rposition(|it| it.branch.is_some())? + 1;
    let leads_here = |it: &ArmInstruction| {
        it.mnemonic == "b.ls" && it.branch.and_then(ArmBranch::target) == Some(code[start].address)
    };
    let test = match code[start - 1].mnemonic == "b.hi" {
        true => start - 1,
        false => code.iter().position(leads_here)?,
    };
    let compare = code[..test].iter().rev().take(NEAR).find(|it| it.mnemonic == "cmp")?;
    let [compared, last] = compare.parts()[..] else { return None };
    let (compared, last) = (register(compared)?, usize::try_from(number(last)?).ok()?);
    let is_index = compared == index || code[start..at].iter().any(|it| is_copy(it, compared));
    is_index.then_some((address, (last + 1) * load.bytes_read()?))
}

/// Whether a page goes where it is not followed, as when it is kept on the stack.
fn passes_on_page(instruction: &ArmInstruction, held: &HeldAddresses) -> bool {
    let is_page =
        |part| matches!(register(part).and_then(|it| held.get(&it)), Some(HeldAddress::Page(..)));
    let mut parts = instruction.parts().into_iter().enumerate();
    instruction.mnemonic != "mov"
        && parts.any(|(at, part)| !instruction.outputs().contains(&at) && is_page(part))
}

fn with_last(instruction: &ArmInstruction, name: &str) -> String {
    match instruction.operands.rsplit_once(", ") {
        Some((others, _)) => format!("{others}, {name}"),
        None => name.to_owned(),
    }
}

/// The operands, with `offset` in place of the number that is added to a register.
fn with_offset(instruction: &ArmInstruction, offset: &str) -> String {
    match (instruction.memory(), instruction.operands.rsplit_once(", [")) {
        (Some(memory), Some((values, rest))) => {
            let after = rest.split_once(']').map_or("", |it| it.1);
            format!("{values}, [x{}, {offset}]{after}", memory.base)
        }
        _ => format!("{}, {offset}", instruction.parts()[..2].join(", ")),
    }
}
