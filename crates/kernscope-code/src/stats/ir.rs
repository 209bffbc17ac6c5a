//! The instruction classes of LLVM IR, SPIR-V and Julia's typed IR.

use rustc_hash::FxHashMap;

use super::InstructionClass::{self, *};
use super::{Operation, amd, nvidia};
use crate::instruction::split_instruction;
use crate::lex;
use crate::listing::gcn::is_opcode as is_gcn_opcode;
use crate::listing::llvm_types::{address_space, split_type};
use crate::model::{CodeLine, Item, MarkRole};
use crate::module::CodeModule;

/// An instruction without the `%name = ` of its result.
fn without_result(text: &str) -> &str {
    let assignment =
        lex::find_unquoted(text, |rest| rest.starts_with(b" = ")).filter(|_| text.starts_with('%'));
    assignment.map_or(text, |at| &text[at + 3..])
}

pub fn llvm(text: &str, arch: Option<&str>) -> Operation {
    const TABLE: &[(InstructionClass, &str)] = &[
        (Load, "load"),
        (Store, "store"),
        (Atomic, "atomicrmw cmpxchg"),
        (Wait, "fence"),
        (Branch, "br switch indirectbr"),
        (Call, "call tail musttail notail invoke"),
        (Return, "ret unreachable resume"),
        (Float, "fadd fsub fmul fdiv frem fneg fcmp"),
        (Integer, "add sub mul udiv sdiv urem srem shl lshr ashr and or xor icmp getelementptr"),
        (
            Convert,
            "trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint inttoptr bitcast addrspacecast",
        ),
        (
            Move,
            "phi select freeze extractvalue insertvalue extractelement insertelement shufflevector",
        ),
    ];
    const INTRINSICS: &[(InstructionClass, &str)] = &[
        (Warp, "shfl vote ballot bar.warp readlane readfirstlane permute wave.barrier simd"),
        (Barrier, "barrier bar.sync"),
        (Wait, "fence wait"),
        (Other, "commit"),
        (Matrix, "mma mfma"),
        (Atomic, "atomic"),
        (Float, ".f16 .f32 .f64"),
    ];
    let (opcode, operands) = lex::split_word(without_result(text));
    match InstructionClass::look_up(TABLE, |word| word == opcode).unwrap_or(Other) {
        class @ (Load | Store) => {
            let operands = lex::list_items(
                operands.trim_start_matches("atomic ").trim_start_matches("volatile "),
            );
            let pointer = operands.get(1).copied().unwrap_or_default();
            // A typed pointer names what it points to first, and its own space last.
            let space = pointer
                .split(['%', '@'])
                .find(|part| part.contains("addrspace("))
                .and_then(|part| part.rsplit_once("addrspace("));
            let number = space.and_then(|(_, rest)| lex::number(rest.split(')').next()?));
            let data_type = split_type(operands.first().copied().unwrap_or_default()).0;
            class.of(address_space(number.unwrap_or(0), arch), data_type)
        }
        Call => match (
            inline_assembly(operands),
            operands.split_once('@').map(|(_, callee)| callee.split('(').next().unwrap_or(callee)),
        ) {
            (Some(statements), _) => weightiest(statements, arch),
            (None, Some(callee))
                if lex::starts_with_any(callee, &["llvm.", "air."])
                    || callee.ends_with("barrierj") =>
            {
                InstructionClass::look_up(INTRINSICS, |part| callee.contains(part))
                    .unwrap_or(Other)
                    .into()
            }
            _ => Call.into(),
        },
        class => class.into(),
    }
}

/// The text in `call i16 asm sideeffect "…", "=c,l"(…)`.
fn inline_assembly(operands: &str) -> Option<&str> {
    let (head, rest) = operands.split_once('"')?;
    let is_assembly = !head.contains('@') && head.split(' ').any(|word| word == "asm");
    Some(rest.split_once('"').filter(|_| is_assembly)?.0)
}

/// What inline assembly is there for. Triton writes each load as a move and a load.
fn weightiest(statements: &str, arch: Option<&str>) -> Operation {
    let is_ptx = arch.is_some_and(|arch| lex::starts_with_any(arch, &["nvptx", "sm_"]));
    let statements = statements.replace("\\0A", ";").replace("\\09", " ");
    let operations = statements.split(';').map(|statement| {
        let opcode = split_instruction(statement.trim_ascii()).1;
        match opcode {
            _ if is_gcn_opcode(opcode) => amd::operation(opcode),
            // A module need not name its target, and PTX is known by its dots.
            _ if opcode.starts_with('.') || !is_ptx && !opcode.contains('.') => Other.into(),
            _ => nvidia::ptx(opcode),
        }
    });
    let lightness = |operation: &Operation| match operation.class {
        Other => 3,
        Move | Branch => 2,
        Float | Integer | Convert => 1,
        _ => 0,
    };
    operations.min_by_key(lightness).unwrap_or(Other.into())
}

pub fn typed(text: &str) -> Operation {
    const TABLE: &[(InstructionClass, &str)] = &[
        (Load, "arrayref memoryrefget pointerref"),
        (Store, "arrayset memoryrefset pointerset"),
        (Convert, "bitcast trunc_int ext_int fpext fptrunc tofp fpto"),
        (Float, "_float sqrt_llvm"),
        (Integer, "_int"),
        (Move, "getfield tuple %new ifelse"),
    ];
    let statement = without_result(text);
    let head = statement
        .split('(')
        .find(|head| !matches!(head.trim_end(), "" | "intrinsic" | "builtin"))
        .unwrap_or_default();
    let class = match lex::split_word(statement).0 {
        "goto" => Branch,
        "return" | "unreachable" => Return,
        "φ" | "π" => Move,
        "invoke" | "dynamic" => Call,
        _ if statement.contains(" === ") => Integer,
        _ => InstructionClass::look_up(TABLE, |part| head.contains(part)).unwrap_or(Other),
    };
    match class {
        Load => Load.of("memory", statement.rsplit_once(")::").map_or("?", |(_, result)| result)),
        Store => Store.of("memory", "?"),
        class => class.into(),
    }
}

/// The types of a SPIR-V function's values.
pub struct SpirvTypes<'a> {
    module: &'a CodeModule,
    locals: FxHashMap<&'a str, u32>,
}

impl<'a> SpirvTypes<'a> {
    pub fn new(module: &'a CodeModule, function: &'a Item) -> Self {
        let typed =
            |line: &'a CodeLine| Some((line.marks.first()?.name(&line.text), item_at(line, 1)?));
        let locals = function
            .compared()
            .filter(|line| line.text.starts_with('%'))
            .filter_map(typed)
            .collect();
        SpirvTypes { module, locals }
    }

    /// The storage class and pointee of the pointer that is the `nth` id of `line`.
    fn pointer(&self, line: &CodeLine, nth: usize) -> Option<(&'a str, &'a str)> {
        let definition = |index| self.module.item(index).lines.first();
        let its_type = match item_at(line, nth) {
            Some(global) => item_at(definition(global)?, 1)?,
            None => *self.locals.get(line.marks.get(nth)?.name(&line.text))?,
        };
        let pointer = definition(its_type)?;
        Some((
            lex::word_after(&pointer.text, "OpTypePointer")?,
            &self.module.item(item_at(pointer, 1)?).name,
        ))
    }
}

fn item_at(line: &CodeLine, nth: usize) -> Option<u32> {
    match line.marks.get(nth)?.role {
        MarkRole::Item(index) => Some(index),
        _ => None,
    }
}

pub fn spirv(line: &CodeLine, types: &SpirvTypes) -> Operation {
    const PREFIXES: &[(InstructionClass, &str)] = &[
        (Load, "Load"),
        (Store, "Store"),
        (Atomic, "Atomic"),
        (Barrier, "ControlBarrier"),
        (Wait, "MemoryBarrier"),
        (Warp, "Group Subgroup"),
        (Matrix, "CooperativeMatrix"),
        (Branch, "Branch Switch"),
        (Call, "FunctionCall"),
        (Return, "Return Unreachable Kill"),
        (Convert, "Convert UConvert SConvert FConvert Bitcast PtrCast GenericCast"),
        (Other, "SelectionMerge Image Sampled Undef"),
        (Move, "Phi Select Composite Copy VectorShuffle"),
        (Float, "F Dot VectorTimes Matrix"),
        (Integer, "I S U Bit Not Logical AccessChain PtrAccessChain"),
    ];
    let opcode = lex::split_word(without_result(&line.text)).0.trim_start_matches("Op");
    match InstructionClass::look_up(PREFIXES, |prefix| opcode.starts_with(prefix)).unwrap_or(Other)
    {
        class @ (Load | Store) => {
            let (storage, pointee) =
                types.pointer(line, if class == Load { 2 } else { 0 }).unwrap_or(("", "?"));
            let space = match storage {
                "CrossWorkgroup" | "StorageBuffer" | "PhysicalStorageBuffer" | "Uniform" => {
                    "global"
                }
                "Workgroup" => "shared",
                "Function" | "Private" => "local",
                "UniformConstant" | "PushConstant" => "constant",
                "Input" => "input",
                _ => "generic",
            };
            class.of(space, pointee)
        }
        class => class.into(),
    }
}
