//! Which registers hold a known address before each instruction.
//!
//! No one instruction holds the address of data. An `adrp` gives its page, and a later one adds the
//! rest, often after a branch or from inside a loop.

use std::collections::BTreeMap;

use kernscope_site::debuginfo::aarch64::{self, ArmBranch};

use super::instruction::{ArmInstruction, number, register};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HeldAddress {
    /// With the index of an instruction that gives it.
    Page(u64, usize),
    Whole(u64),
    /// This address plus a number that is not known.
    Indexed(u64),
}

impl HeldAddress {
    fn indexed(self) -> Option<HeldAddress> {
        match self {
            HeldAddress::Page(..) => None,
            HeldAddress::Whole(start) | HeldAddress::Indexed(start) => {
                Some(HeldAddress::Indexed(start))
            }
        }
    }
}

/// By the number of the register.
pub type HeldAddresses = BTreeMap<u8, HeldAddress>;

/// The page that an instruction gives. To avoid a fault of the Cortex-A53, linkers turn an `adrp` at
/// the end of a page into an `adr`.
pub fn page_of(instruction: &ArmInstruction) -> Option<u64> {
    let is_replaced = instruction.mnemonic == "adr" && instruction.address & 0xfff >= 0xff8;
    let replaced = || instruction.nearby_address().filter(|it| is_replaced && it & 0xfff == 0);
    aarch64::page(instruction.word, instruction.address).or_else(replaced)
}

/// The known register that an instruction adds a number to, and their sum.
pub fn sum_in(instruction: &ArmInstruction, held: &HeldAddresses) -> Option<(HeldAddress, u64)> {
    let (base, offset) = match (instruction.mnemonic.as_str(), &instruction.parts()[..]) {
        ("add", &[_, base, offset]) => (register(base)?, number(offset)?),
        ("add", &[_, base, offset, "lsl #12"]) => (register(base)?, number(offset)? << 12),
        ("sub", &[_, base, offset]) => (register(base)?, -number(offset)?),
        _ => instruction.memory().and_then(|it| Some((it.base, it.offset?)))?,
    };
    let base = *held.get(&base)?;
    let (HeldAddress::Page(start, _) | HeldAddress::Whole(start) | HeldAddress::Indexed(start)) =
        base;
    Some((base, start.wrapping_add_signed(offset)))
}

fn after(instruction: &ArmInstruction, index: usize, before: &HeldAddresses) -> HeldAddresses {
    let parts = instruction.parts();
    let result = match (instruction.mnemonic.as_str(), page_of(instruction)) {
        (_, Some(page)) => Some(HeldAddress::Page(page, index)),
        ("adr", _) => instruction.nearby_address().map(HeldAddress::Whole),
        ("add" | "sub" | "madd" | "smaddl" | "umaddl" | "csel", _) => {
            match sum_in(instruction, before) {
                Some((HeldAddress::Indexed(_), sum)) => Some(HeldAddress::Indexed(sum)),
                Some((_, sum)) => Some(HeldAddress::Whole(sum)),
                None => parts.iter().skip(1).find_map(|it| before.get(&register(it)?)?.indexed()),
            }
        }
        ("mov", _) => parts.get(1).and_then(|it| before.get(&register(it)?)).copied(),
        _ => None,
    };
    let outputs = parts.get(instruction.outputs()).unwrap_or_default();
    let mut written: Vec<u8> = outputs.iter().filter_map(|it| register(it)).collect();
    let stepped = instruction.memory().filter(|it| it.changes_base).map(|it| it.base);
    written.extend(stepped);
    // The compiler may know that a callee leaves the other registers alone.
    if let Some(ArmBranch::Call(_)) = instruction.branch {
        written.extend([0, 1, 30]);
    }
    let mut held = before.clone();
    held.retain(|register, _| !written.contains(register));
    held.extend(written.first().copied().zip(result));
    held.extend(stepped.and_then(|base| Some((base, before.get(&base)?.indexed()?))));
    held
}

/// Keeps what holds on both ways to an instruction, and says whether that is less than before.
fn narrow(known: &mut HeldAddresses, other: &HeldAddresses) -> bool {
    let shared = known.iter().filter_map(|(&register, &held)| {
        let on_both = match (held, *other.get(&register)?) {
            (HeldAddress::Page(page, _), HeldAddress::Page(other, _)) => {
                (page == other).then_some(held)
            }
            (held, other) if held == other => Some(held),
            (held, other) => other.indexed().and(held.indexed()),
        };
        Some((register, on_both?))
    });
    let shared: HeldAddresses = shared.collect();
    std::mem::replace(known, shared) != *known
}

/// What is held before each instruction of a function.
pub fn follow(code: &[ArmInstruction]) -> Vec<HeldAddresses> {
    let target_of = |it: &ArmInstruction| match it.branch? {
        ArmBranch::Call(_) => None,
        branch => code.binary_search_by_key(&branch.target()?, |it| it.address).ok(),
    };
    let mut is_target = vec![false; code.len() + 1];
    code.iter().filter_map(target_of).for_each(|at| is_target[at] = true);
    let mut before: Vec<Option<HeldAddresses>> = vec![None; code.len()];
    // A call may never return, so the way from it to a label counts only if there is no other.
    let mut after_calls: Vec<(usize, HeldAddresses)> = Vec::new();
    // Code that nothing leads to is taken for a case of the nearest `switch` before it.
    let mut at_switches: BTreeMap<usize, HeldAddresses> = BTreeMap::new();
    let mut unvisited = 0..code.len();
    loop {
        let after_call = std::iter::from_fn(|| after_calls.pop()).find(|it| before[it.0].is_none());
        let entry = after_call.or_else(|| {
            let at = unvisited.find(|&at| before[at].is_none() && code[at].word != aarch64::NOP)?;
            let switch = at_switches.range(..at).next_back().or(at_switches.first_key_value());
            Some((at, switch.map(|it| it.1.clone()).unwrap_or_default()))
        });
        let Some(entry) = entry else { break };
        let mut arrivals = vec![entry];
        while let Some((at, arriving)) = arrivals.pop() {
            let held = match &mut before[at] {
                Some(known) => match narrow(known, &arriving) {
                    true => after(&code[at], at, known),
                    false => continue,
                },
                unknown => after(&code[at], at, unknown.insert(arriving)),
            };
            arrivals.extend(target_of(&code[at]).map(|target| (target, held.clone())));
            match code[at].branch {
                Some(ArmBranch::Jump(None)) => _ = at_switches.insert(at, held),
                Some(ArmBranch::Jump(_) | ArmBranch::End) => {}
                _ if at + 1 == code.len() => {}
                Some(ArmBranch::Call(_)) if is_target[at + 1] => after_calls.push((at + 1, held)),
                _ => arrivals.push((at + 1, held)),
            }
        }
    }
    before.into_iter().map(Option::unwrap_or_default).collect()
}
