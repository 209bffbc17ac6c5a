//! Where a call or jump instruction leads. On other processors than x86-64 and AArch64 it is
//! `Unknown`.
//!
//! Decoding backwards from an instruction's end is a guess, so a target counts only if it is
//! exactly the start of a function or a slot that the loader fills.

use std::rc::Rc;

use object::{
    Architecture, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget,
};

use super::aarch64::{self, ArmBranch, StubTarget};
use super::binary::Binary;
use super::flow::{CallTarget, Decoded, Flow};

/// The longest call or jump that names its target.
const LONGEST: u64 = 6;

impl<'files> Binary<'files> {
    /// The target of the call or jump that ends just before `end`.
    pub fn target_before(&self, end: u64) -> CallTarget<'files> {
        let ending_here = |length| {
            let (target, decoded) = self.decode(end.checked_sub(length)?, true)?;
            (decoded == length).then_some(target)
        };
        let lengths: &[u64] = if self.is_aarch64() { &[4] } else { &[5, LONGEST, 2] };
        lengths.iter().copied().find_map(ending_here).unwrap_or(CallTarget::Unknown)
    }

    /// The target of the call or jump at `start`.
    pub fn target_at(&self, start: u64) -> CallTarget<'files> {
        self.decode(start, true).map_or(CallTarget::Unknown, |(target, _)| target)
    }

    /// The function around `address`, decoded once.
    pub fn flow_at(&self, address: u64) -> Option<Rc<Flow<'files>>> {
        let function = self.function_at(address)?;
        let decode = || {
            let size = usize::try_from(function.end.checked_sub(function.start)?).ok()?;
            let code = self.code(function.start)?.get(..size)?;
            let decode = if self.is_aarch64() { Decoded::aarch64 } else { Decoded::x86_64 };
            Some(Rc::new(Flow::new(&decode(code, function.start), |at| self.target_at(at))))
        };
        self.flows.borrow_mut().entry(function.start).or_insert_with(decode).clone()
    }

    /// The symbol that a call leads to.
    pub fn name_of(&self, target: CallTarget<'files>) -> Option<&'files str> {
        match target {
            CallTarget::Local(address) => Some(self.symbols.starting_at(address)?.name),
            CallTarget::Imported(name) => Some(name),
            CallTarget::Unknown => None,
        }
    }

    /// What may be the long jumps in the function at `start`, found without parsing it.
    pub fn jumps_in(&self, start: u64) -> Vec<(u64, CallTarget<'files>)> {
        let size = self.symbols.starting_at(start).map_or(0, |symbol| symbol.size as usize);
        let code = self.code(start).and_then(|code| code.get(..size)).unwrap_or_default();
        if self.is_aarch64() {
            let places = aarch64::words(code).zip((start..).step_by(4));
            let jumps = places.filter(|&(word, at)| {
                matches!(ArmBranch::of(word, at), Some(ArmBranch::Jump(Some(_))))
            });
            return jumps.map(|(_, at)| (at, self.target_at(at))).collect();
        }
        let is_jump =
            |bytes: &[u8]| matches!(bytes, [0xe9, _] | [0x0f, 0x80..=0x8f] | [0xff, 0x25]);
        let places = code.windows(2).zip(start..).filter(|(bytes, _)| is_jump(bytes));
        places.map(|(_, at)| (at, self.target_at(at))).collect()
    }

    /// Whether a thread that stands at `address` is in a system call on Arm. Its function may then
    /// have its return address only in a register, which a sleeping thread does not show.
    pub fn may_hide_caller(&self, address: u64) -> bool {
        let before = || aarch64::words(self.code(address.checked_sub(4)?)?).next();
        self.is_aarch64() && address.is_multiple_of(4) && before() == Some(aarch64::SVC_0)
    }

    /// The target and the instruction's length.
    fn decode(&self, start: u64, may_be_direct: bool) -> Option<(CallTarget<'files>, u64)> {
        if self.is_aarch64() {
            let branch = ArmBranch::of(aarch64::words(self.code(start)?).next()?, start)?;
            return Some((self.aarch64_function(branch.target()?)?, 4));
        }
        let (length, distance, is_direct) = match *self.code(start)? {
            [0xe8 | 0xe9, a, b, c, d, ..] => (5, i32::from_le_bytes([a, b, c, d]), true),
            [0x0f, 0x80..=0x8f, a, b, c, d, ..] => (6, i32::from_le_bytes([a, b, c, d]), true),
            [0xeb | 0x70..=0x7f, short, ..] => (2, i32::from(short as i8), true),
            [0xff, 0x15 | 0x25, a, b, c, d, ..] => (6, i32::from_le_bytes([a, b, c, d]), false),
            _ => return None,
        };
        let address = start.checked_add(length)?.checked_add_signed(distance.into())?;
        let target = match is_direct {
            false => CallTarget::Imported(self.import_at(address)?),
            true if !may_be_direct => return None,
            true if self.symbols.starting_at(address).is_some() => CallTarget::Local(address),
            true => self.through_stub(address)?,
        };
        Some((target, length))
    }

    /// What a branch to `address` leads to. A stub for a far function may have a symbol of its own.
    fn aarch64_function(&self, address: u64) -> Option<CallTarget<'files>> {
        let address = match StubTarget::of(self.code(address)?, address) {
            Some(StubTarget::Far(address)) => address,
            _ => address,
        };
        let local = self.symbols.starting_at(address).map(|_| CallTarget::Local(address));
        local.or_else(|| self.through_stub(address))
    }

    /// A linkage stub jumps through a slot. On x86-64 that comes after an optional `endbr64` and `bnd`.
    pub fn through_stub(&self, stub: u64) -> Option<CallTarget<'files>> {
        let code = self.code(stub)?;
        if self.is_aarch64() {
            let StubTarget::Slot(slot) = StubTarget::of(code, stub)? else { return None };
            return self.import_at(slot).map(CallTarget::Imported);
        }
        let jump = code.strip_prefix(&[0xf3, 0x0f, 0x1e, 0xfa]).unwrap_or(code);
        let jump = jump.strip_prefix(&[0xf2]).unwrap_or(jump);
        Some(self.decode(stub + (code.len() - jump.len()) as u64, false)?.0)
    }

    pub fn import_at(&self, slot: u64) -> Option<&'files str> {
        let read = || {
            let symbols = self.elf.dynamic_symbol_table();
            let relocations = self.elf.dynamic_relocations().into_iter().flatten();
            let named = relocations.filter_map(|(slot, relocation)| {
                let RelocationTarget::Symbol(index) = relocation.target() else { return None };
                Some((slot, symbols.as_ref()?.symbol_by_index(index).ok()?.name().ok()?))
            });
            named.collect()
        };
        self.imports.get_or_init(read).get(&slot).copied()
    }

    pub fn is_aarch64(&self) -> bool {
        self.elf.architecture() == Architecture::Aarch64
    }

    /// The bytes from `address` to the end of its section.
    pub fn code(&self, address: u64) -> Option<&'files [u8]> {
        if !matches!(self.elf.architecture(), Architecture::X86_64 | Architecture::Aarch64) {
            return None;
        }
        self.elf.sections().filter(|section| section.address() > 0).find_map(|section| {
            let skipped = address.checked_sub(section.address())?;
            let rest = section.data().ok()?.get(usize::try_from(skipped).ok()?..)?;
            (!rest.is_empty()).then_some(rest)
        })
    }
}
