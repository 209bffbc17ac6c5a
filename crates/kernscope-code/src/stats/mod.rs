//! What a kernel uses and does. A figure that the input does not give is `None`, never 0.

mod amd;
mod host;
mod ir;
mod nvidia;
mod occupancy;

use std::collections::BTreeMap;

use serde::Serialize;

pub use self::occupancy::{LaunchChoices, Limit, Occupancy};
use crate::closure::{Addends, Totals};
use crate::instruction::split_instruction;
use crate::model::{Item, LineKind};
use crate::module::CodeModule;
pub use crate::resources::Resources;
use crate::resources::UNMEASURABLE;
use crate::{Function, Language, lex};

/// What an instruction is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "the names say it")]
pub enum InstructionClass {
    Float,
    Matrix,
    /// Arithmetic, logic and addresses.
    Integer,
    Convert,
    Move,
    Load,
    Store,
    Atomic,
    /// Shuffles, votes and reconvergence.
    Warp,
    /// Of a whole block.
    Barrier,
    /// For memory operations to finish, and fences.
    Wait,
    Branch,
    Call,
    Return,
    Other,
}

impl std::fmt::Display for InstructionClass {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// The loads and stores of one type in one address space.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Access {
    /// `global`, `shared`, `local`, `constant`, `parameter`, `generic` and so on.
    pub space: &'static str,
    /// As the language writes it. Machine code has only widths, such as `b64`.
    #[serde(rename = "type")]
    pub data_type: String,
    /// Instructions that load.
    pub loads: u64,
    /// Instructions that store.
    pub stores: u64,
}

/// A kernel's figures. Instructions are counted in the listing, with those of its callees.
#[derive(Debug, Clone, Default, Serialize)]
pub struct CodeStats {
    /// What the compiler set aside.
    #[serde(flatten)]
    pub resources: Resources,
    /// How many registers its PTX declares.
    pub virtual_registers: Option<u64>,
    /// All instructions, without padding.
    pub instructions: Option<u64>,
    /// AMD's `s_` instructions.
    pub scalar_instructions: Option<u64>,
    /// AMD's `v_` instructions.
    pub vector_instructions: Option<u64>,
    /// Barrier instructions.
    pub barriers: Option<u64>,
    /// Branch instructions.
    pub branches: Option<u64>,
    /// Call instructions.
    pub calls: Option<u64>,
    /// Waits and fences.
    pub waits: Option<u64>,
    /// Instructions by class.
    pub classes: Option<BTreeMap<InstructionClass, u64>>,
    /// Loads and stores by space and type.
    pub memory: Option<Vec<Access>>,
    /// The most of a multiprocessor that it can fill.
    pub occupancy: Option<Occupancy>,
}

/// One instruction, as far as counting goes.
struct Operation {
    class: InstructionClass,
    /// The space and type of a load or store.
    access: Option<(&'static str, String)>,
}

impl From<InstructionClass> for Operation {
    fn from(class: InstructionClass) -> Self {
        Operation { class, access: None }
    }
}

impl InstructionClass {
    fn of(self, space: &'static str, data_type: impl Into<String>) -> Operation {
        Operation { class: self, access: Some((space, data_type.into())) }
    }

    /// The first class in `table` one of whose space-separated words passes `test`.
    fn look_up(
        table: &[(InstructionClass, &str)],
        test: impl Fn(&str) -> bool,
    ) -> Option<InstructionClass> {
        table.iter().find(|(_, words)| words.split(' ').any(&test)).map(|&(class, _)| class)
    }
}

impl Function<'_> {
    /// Its figures. `launch` bears only on occupancy.
    pub fn stats(self, launch: LaunchChoices) -> CodeStats {
        let module = self.module();
        let totals = module
            .shared::<Totals<Counted>>()
            .of(module, self.index, |index| measure(module, module.item(index)));
        let saturated =
            |(counted, total): (_, u128)| (counted, total.try_into().unwrap_or(u64::MAX));
        let totals: BTreeMap<Counted, u64> = totals.into_iter().map(saturated).collect();
        let mut stats =
            CodeStats { resources: self.item().resources.clone(), ..CodeStats::default() };
        let is_whole = !self.item().is_fragment;
        if is_whole && matches!(self.language(), Language::Ptx | Language::Llvm | Language::Spirv) {
            stats.add_declared(&totals);
        }
        if is_whole && self.language() == Language::Ptx {
            let declarations =
                self.item().lines.iter().filter(|line| line.kind == LineKind::Numbering);
            let counts = declarations.filter_map(|line| lex::number_after(&line.text, "<"));
            stats.virtual_registers = Some(counts.fold(0, u64::saturating_add));
        }
        if !self.is_raw() {
            stats.add_counts(self.language(), totals);
        }
        stats.occupancy = self
            .arch()
            .filter(|_| self.is_kernel())
            .and_then(|arch| Occupancy::of(arch, &stats.resources, launch));
        stats
    }
}

/// Something that is added up over all that a kernel uses.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Counted {
    Class(InstructionClass),
    Access { space: &'static str, data_type: String, is_store: bool },
    Scalar,
    Vector,
    SharedBytes,
    ConstantBytes,
    DynamicShared,
}

/// What one item adds to the figures of each kernel that uses it.
fn measure(module: &CodeModule, item: &Item) -> Addends<Counted> {
    let Resources { shared_bytes, constant_bytes, dynamic_shared, .. } = item.resources;
    let mut counts = BTreeMap::new();
    if item.kind.is_code() && !module.is_raw {
        counts = count_instructions(module, item);
    }
    counts.extend(shared_bytes.map(|bytes| (Counted::SharedBytes, bytes)));
    counts.extend(constant_bytes.map(|bytes| (Counted::ConstantBytes, bytes)));
    counts.extend((dynamic_shared == Some(true)).then_some((Counted::DynamicShared, 1)));
    counts.into_iter().map(|(counted, count)| (counted, count.into())).collect()
}

fn count_instructions(module: &CodeModule, item: &Item) -> BTreeMap<Counted, u64> {
    let (language, mut counts) = (module.language, BTreeMap::new());
    let types = (language == Language::Spirv).then(|| ir::SpirvTypes::new(module, item));
    // Machine code has few distinct opcodes, and they alone decide.
    let mut opcodes: rustc_hash::FxHashMap<&str, u64> = Default::default();
    let mut add = |Operation { class, access }, count: u64| {
        *counts.entry(Counted::Class(class)).or_default() += count;
        if let Some((space, data_type)) = access {
            let is_store = class == InstructionClass::Store;
            *counts.entry(Counted::Access { space, data_type, is_store }).or_default() += count;
        }
    };
    for line in item.instructions() {
        match (language, &types) {
            (_, Some(types)) => add(ir::spirv(line, types), 1),
            (Language::Llvm, _) => add(ir::llvm(&line.text, module.arch.as_deref()), 1),
            (Language::Typed, _) => add(ir::typed(&line.text), 1),
            (Language::Host, _) => add(host::operation(&line.text), 1),
            _ => *opcodes.entry(split_instruction(&line.text).1).or_default() += 1,
        }
    }
    let classify = match language {
        Language::Ptx => nvidia::ptx,
        Language::Sass => nvidia::sass,
        _ => amd::operation,
    };
    opcodes.iter().for_each(|(opcode, &count)| add(classify(opcode), count));
    if language == Language::Gcn {
        for (counted, prefix) in [(Counted::Scalar, "s_"), (Counted::Vector, "v_")] {
            let those = opcodes.iter().filter(|(opcode, _)| opcode.starts_with(prefix));
            counts.insert(counted, those.map(|(_, count)| count).sum());
        }
    }
    counts
}

impl CodeStats {
    /// Above machine code, memory is declared piece by piece.
    fn add_declared(&mut self, totals: &BTreeMap<Counted, u64>) {
        let bytes = |counted| {
            let total = totals.get(&counted).copied().unwrap_or(0);
            (total != UNMEASURABLE).then_some(total)
        };
        self.resources.shared_bytes = bytes(Counted::SharedBytes);
        self.resources.constant_bytes = bytes(Counted::ConstantBytes);
        self.resources.dynamic_shared = Some(totals.contains_key(&Counted::DynamicShared));
    }

    fn add_counts(&mut self, language: Language, totals: BTreeMap<Counted, u64>) {
        if language == Language::Gcn {
            let of = |counted| Some(totals.get(&counted).copied().unwrap_or(0));
            (self.scalar_instructions, self.vector_instructions) =
                (of(Counted::Scalar), of(Counted::Vector));
        }
        let mut classes = BTreeMap::new();
        let mut memory: BTreeMap<(&str, String), [u64; 2]> = BTreeMap::new();
        for (counted, total) in totals {
            match counted {
                Counted::Class(class) => _ = classes.insert(class, total),
                Counted::Access { space, data_type, is_store } => {
                    memory.entry((space, data_type)).or_default()[usize::from(is_store)] = total;
                }
                _ => {}
            }
        }
        if language.is_gpu_machine_code() && self.resources.dynamic_shared.is_none() {
            // Machine code does not say. With no static memory, any access must be to dynamic
            // memory.
            let is_accessed = memory.keys().any(|&(space, _)| space == "shared");
            self.resources.dynamic_shared =
                self.resources.shared_bytes.filter(|&bytes| bytes == 0).map(|_| is_accessed);
        }
        let of = |class| Some(classes.get(&class).copied().unwrap_or(0));
        (self.barriers, self.branches, self.calls, self.waits) = (
            of(InstructionClass::Barrier),
            of(InstructionClass::Branch),
            of(InstructionClass::Call),
            of(InstructionClass::Wait),
        );
        self.instructions = Some(classes.values().sum());
        self.classes = Some(classes);
        let access = |((space, data_type), [loads, stores]): ((&'static str, String), [u64; 2])| {
            Access { space, data_type, loads, stores }
        };
        self.memory = Some(memory.into_iter().map(access).collect());
    }

    /// Each known number under its name, resources first.
    pub fn figures(&self) -> Vec<(&'static str, Option<u64>)> {
        let of =
            |class| self.classes.as_ref().map(|classes| classes.get(&class).copied().unwrap_or(0));
        let mut figures = self.resources.figures().to_vec();
        figures.extend([
            ("constant bytes", self.resources.constant_bytes),
            ("occupancy percent", self.occupancy.as_ref().map(Occupancy::percent)),
            ("code bytes", self.resources.code_bytes),
            ("instructions", self.instructions),
            ("loads", of(InstructionClass::Load)),
            ("stores", of(InstructionClass::Store)),
            ("atomics", of(InstructionClass::Atomic)),
            ("barriers", self.barriers),
            ("waits", self.waits),
            ("branches", self.branches),
            ("calls", self.calls),
        ]);
        figures
    }
}
