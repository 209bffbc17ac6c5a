//! A function's machine code as a graph: which instruction can follow which.

use std::collections::HashSet;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Mnemonic, OpKind};

use super::aarch64::{self, ArmBranch};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum CallTarget<'files> {
    /// The function at this address of the same module.
    Local(u64),
    /// A function that the loader finds by this name.
    Imported(&'files str),
    /// A function pointer, or nothing that can be named.
    Unknown,
}

pub(super) struct Flow<'files> {
    /// In order of address.
    pub instructions: Vec<Instruction<'files>>,
    /// Whether it jumps through a table or a pointer, by ways that the graph lacks.
    pub has_computed_jump: bool,
}

pub(super) struct Instruction<'files> {
    pub address: u64,
    /// What it calls, or leaves the function for.
    pub callee: Option<CallTarget<'files>>,
    /// The address of that, if the instruction holds it.
    pub callee_address: Option<u64>,
    /// The indices of the instructions that can come directly before it.
    pub before: Vec<usize>,
    /// Likewise after it.
    pub after: Vec<usize>,
    /// Whether it can also go on to a place that is not in the graph, other than by returning.
    pub escapes: bool,
    pub is_padding: bool,
}

/// What the graph needs of an instruction, on any processor.
pub(super) struct Decoded {
    address: u64,
    is_call: bool,
    is_jump: bool,
    /// Whether the next instruction can follow it.
    goes_on: bool,
    /// Whether it jumps to an address that it reads from a register or from memory.
    is_computed_jump: bool,
    /// The address that it calls or jumps to, if it holds that.
    target: Option<u64>,
    is_padding: bool,
}

impl Decoded {
    /// The instructions of `code`, which begins at `start`.
    pub fn x86_64(code: &[u8], start: u64) -> Vec<Decoded> {
        let describe = |it: iced_x86::Instruction| {
            let control = it.flow_control();
            let is_call = matches!(control, FlowControl::Call | FlowControl::IndirectCall);
            Decoded {
                address: it.ip(),
                is_call,
                is_jump: matches!(
                    control,
                    FlowControl::UnconditionalBranch
                        | FlowControl::ConditionalBranch
                        | FlowControl::IndirectBranch
                ),
                goes_on: is_call
                    || matches!(control, FlowControl::Next | FlowControl::ConditionalBranch),
                is_computed_jump: control == FlowControl::IndirectBranch,
                target: (it.op0_kind() == OpKind::NearBranch64).then(|| it.near_branch64()),
                is_padding: it.mnemonic() == Mnemonic::Nop,
            }
        };
        Decoder::with_ip(64, code, start, DecoderOptions::NONE).into_iter().map(describe).collect()
    }

    /// Likewise.
    pub fn aarch64(code: &[u8], start: u64) -> Vec<Decoded> {
        let describe = |(word, index): (u32, u64)| {
            let address = start + 4 * index;
            let branch = ArmBranch::of(word, address);
            Decoded {
                address,
                is_call: matches!(branch, Some(ArmBranch::Call(_))),
                is_jump: matches!(branch, Some(ArmBranch::Jump(_) | ArmBranch::Conditional(_))),
                goes_on: !matches!(branch, Some(ArmBranch::Jump(_) | ArmBranch::End)),
                is_computed_jump: branch == Some(ArmBranch::Jump(None)),
                target: branch.and_then(ArmBranch::target),
                is_padding: word == aarch64::NOP,
            }
        };
        aarch64::words(code).zip(0..).map(describe).collect()
    }
}

impl<'files> Flow<'files> {
    /// The index of the instruction that holds `address`.
    pub fn index_of(&self, address: u64) -> Option<usize> {
        self.instructions.partition_point(|it| it.address <= address).checked_sub(1)
    }

    /// The index and target of each call.
    pub fn calls(&self) -> impl Iterator<Item = (usize, CallTarget<'files>)> {
        self.instructions.iter().enumerate().filter_map(|(at, it)| Some((at, it.callee?)))
    }

    /// `decoded` is a whole function. `target_at` names what an instruction calls.
    pub fn new(decoded: &[Decoded], target_at: impl Fn(u64) -> CallTarget<'files>) -> Self {
        let mut flow = Flow { instructions: Vec::new(), has_computed_jump: false };
        for (at, it) in decoded.iter().enumerate() {
            let index_of = |target| decoded.binary_search_by_key(&target, |it| it.address).ok();
            let jumps_to = it.target.filter(|_| it.is_jump).and_then(index_of);
            let next = (it.goes_on && at + 1 < decoded.len()).then_some(at + 1);
            let escapes = it.is_jump && jumps_to.is_none();
            let target = (it.is_call || escapes).then(|| target_at(it.address));
            let callee = target.filter(|&target| it.is_call || target != CallTarget::Unknown);
            flow.has_computed_jump |= it.is_computed_jump && callee.is_none();
            flow.instructions.push(Instruction {
                address: it.address,
                callee,
                callee_address: it.target.filter(|_| it.is_call || escapes),
                before: Vec::new(),
                after: next.into_iter().chain(jumps_to).collect(),
                escapes,
                is_padding: it.is_padding,
            });
        }
        let jump_targets: HashSet<usize> = (flow.instructions.iter().enumerate())
            .flat_map(|(at, it)| it.after.iter().copied().filter(move |&next| next != at + 1))
            .collect();
        for at in 0..decoded.len() {
            // Nothing runs the padding after a jump, so it leads nowhere.
            let is_reached =
                at == 0 || jump_targets.contains(&at) || !flow.instructions[at].before.is_empty();
            if !is_reached && flow.instructions[at].is_padding {
                flow.instructions[at].after.clear();
            }
            for next in flow.instructions[at].after.clone() {
                flow.instructions[next].before.push(at);
            }
        }
        flow
    }
}
