//! Random programs, written in each language that numbers its values.

use fastrand::Rng;
use kernscope_code::diff;

use super::{changes, read};

const SEEDS: u64 = 150;
const PARAMETERS: usize = 2;

/// Value `PARAMETERS + n` is the result of step `n`.
#[derive(Clone)]
struct Step {
    opcode: usize,
    operands: [usize; 2],
    /// The step to jump to afterwards, if the result is zero.
    jump: Option<usize>,
}

fn program(rng: &mut Rng) -> Vec<Step> {
    let length = rng.usize(5..60);
    let step = |at: usize| Step {
        opcode: rng.usize(..3),
        operands: [at + PARAMETERS - 1, rng.usize(..at + PARAMETERS)],
        jump: (rng.u8(..8) == 0).then(|| rng.usize(..length)),
    };
    (0..length).map(step).collect()
}

#[derive(Debug, Clone, Copy)]
enum Dialect {
    Ptx,
    Llvm,
    Spirv,
    Typed,
}

/// `numbers` spells value `n` as `numbers[n]`, and the label before step `n` likewise.
fn write(dialect: Dialect, steps: &[Step], numbers: &[usize]) -> String {
    let [p, q] = [numbers[0], numbers[1]];
    let mut text = match dialect {
        Dialect::Ptx => format!(
            ".version 8.0\n.entry f(.param .u32 f_param_0) {{\n.reg .b32 %r<999>;\nld.param.v2.u32 {{%r{p}, %r{q}}}, [f_param_0];\n"
        ),
        Dialect::Llvm => format!("define void @f(i32 %v{p}, i32 %v{q}) {{\ntop:\n"),
        Dialect::Spirv => format!(
            "; SPIR-V\n%int = OpTypeInt 32 0\n%f = OpFunction %int None %int\n%{p} = OpFunctionParameter %int\n%{q} = OpFunctionParameter %int\n%top = OpLabel\n"
        ),
        Dialect::Typed => format!(
            "CodeInfo(\n9999 ─ %{p} = Base.getfield(x, 1)::Int\n│ %{q} = Base.getfield(x, 2)::Int\n"
        ),
    };
    for (at, step) in steps.iter().enumerate() {
        let (label, result, [a, b]) =
            (numbers[at], numbers[at + PARAMETERS], step.operands.map(|value| numbers[value]));
        let opcode = ["add", "sub", "mul"][step.opcode];
        if steps.iter().any(|step| step.jump == Some(at)) {
            text += &match dialect {
                Dialect::Ptx | Dialect::Llvm => format!("L{label}:\n"),
                Dialect::Spirv => format!("%L{label} = OpLabel\n"),
                Dialect::Typed => format!("{label} ─ nothing\n"),
            };
        }
        text += &match dialect {
            Dialect::Ptx => format!("{opcode}.s32 %r{result}, %r{a}, %r{b};\n"),
            Dialect::Llvm => format!("  %v{result} = {opcode} i32 %v{a}, %v{b}\n"),
            Dialect::Spirv => format!("%{result} = OpI{opcode} %int %{a} %{b}\n"),
            Dialect::Typed => format!("│ %{result} = Base.{opcode}_int(%{a}, %{b})::Int\n"),
        };
        text.extend(step.jump.map(|target| numbers[target]).map(|target| match dialect {
            Dialect::Ptx => format!("@%r{result} bra L{target};\n"),
            Dialect::Llvm => format!("  br i1 %v{result}, label %L{target}\n"),
            Dialect::Spirv => format!("OpBranchConditional %{result} %L{target}\n"),
            Dialect::Typed => format!("│ goto #{target} if not %{result}\n"),
        }));
    }
    text + ["ret; }", "}", "OpFunctionEnd", ") => Int"][dialect as usize]
}

/// Calls `check` with a program's changes after `edit`, and after numbering it afresh.
fn after_edit(
    edit: impl Fn(&mut Vec<Step>, &mut Rng),
    check: impl Fn(Option<Vec<String>>) -> bool,
) {
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let before = program(&mut rng);
        let mut after = before.clone();
        edit(&mut after, &mut rng);
        let in_order: Vec<usize> = (1..100).collect();
        let mut shuffled = in_order.clone();
        rng.shuffle(&mut shuffled);
        for dialect in [Dialect::Ptx, Dialect::Llvm, Dialect::Spirv, Dialect::Typed] {
            let found =
                changes(&write(dialect, &before, &in_order), &write(dialect, &after, &shuffled));
            assert!(check(found.clone()), "seed {seed} in {dialect:?}: {found:#?}");
        }
    }
}

#[test]
fn consistent_renaming_is_the_same() {
    after_edit(|_, _| {}, |changes| changes.is_none());
}

#[test]
fn a_changed_operand_is_one_changed_line() {
    let edit = |steps: &mut Vec<Step>, rng: &mut Rng| {
        let at = rng.usize(..steps.len());
        let operand = &mut steps[at].operands[rng.usize(..2)];
        *operand = (*operand + rng.usize(1..at + PARAMETERS)) % (at + PARAMETERS);
    };
    after_edit(edit, |changes| changes.is_some_and(|lines| lines.len() == 2));
}

#[test]
fn a_changed_opcode_is_one_changed_line() {
    let edit = |steps: &mut Vec<Step>, rng: &mut Rng| {
        let at = rng.usize(..steps.len());
        steps[at].opcode = (steps[at].opcode + 1) % 3;
    };
    after_edit(edit, |changes| changes.is_some_and(|lines| lines.len() == 2));
}

#[test]
fn an_inserted_instruction_is_one_added_line() {
    let edit = |steps: &mut Vec<Step>, rng: &mut Rng| {
        let at = rng.usize(..steps.len());
        for step in steps.iter_mut() {
            step.operands =
                step.operands.map(|value| value + usize::from(value >= at + PARAMETERS));
            step.jump = step.jump.map(|target| target + usize::from(target >= at));
        }
        let operands = [(); 2].map(|()| rng.usize(..at + PARAMETERS));
        steps.insert(at, Step { opcode: rng.usize(..3), operands, jump: None });
    };
    after_edit(edit, |changes| {
        changes.is_some_and(|lines| lines.len() == 1 && lines[0].starts_with('+'))
    });
}

#[test]
fn a_change_reaches_every_caller_in_a_large_call_graph() {
    // A ring of functions, which calls a chain, which nothing else calls.
    let listing = |prefix: &str, edited: usize| {
        let function = |at: usize| {
            let callees = if at == 599 { vec![0, 600] } else { vec![at + 1] };
            let calls: String = callees
                .iter()
                .filter(|&&callee| callee < 1300)
                .map(|callee| format!("call {prefix}{callee}\n"))
                .collect();
            format!(
                "{prefix}{at}:\nmovl ${}, %eax\n{calls}ret\n",
                if at == edited { 9999 } else { at }
            )
        };
        read(&(0..1300).map(function).fold(".text\n".to_owned(), |text, function| text + &function))
    };
    let before = listing("f", usize::MAX);
    for (prefix, edited, changed) in
        [("g", usize::MAX, 0), ("f", 1299, 1300), ("f", 700, 701), ("f", 5, 600)]
    {
        let after = listing(prefix, edited);
        let kernels = diff::compare(&before, &after, None).unwrap().kernels;
        assert_eq!(kernels.iter().filter(|pair| pair.verdict.is_difference()).count(), changed);
    }
}
