//! Real compiler output, damaged in small ways.

use std::fs;

use fastrand::Rng;
use kernscope_code::stats::LaunchChoices;
use kernscope_code::view::{self, Cleanup, DebugDisplay, Detail, Sources};
use kernscope_code::{Pattern, Program, Selection, diff};

use super::{changes, folder};

type IsInstruction = fn(&str) -> bool;

const LISTINGS: [(&str, IsInstruction); 7] = [
    ("julia.ptx", |line| line.starts_with('\t') && line.ends_with(';') && !line.starts_with("\t.")),
    ("julia.sass", |line| line.contains("*/") && line.contains(',')),
    ("portable.ll", |line| line.starts_with("  ")),
    ("triton.s", |line| line.starts_with("\ts_") || line.starts_with("\tv_")),
    ("opencl.spvasm", |line| {
        [" OpI", " OpF", " OpLoad", " OpStore"].iter().any(|opcode| line.contains(opcode))
            && !line.contains("Function")
    }),
    ("smooth.jlir", |line| line.contains(" = ") && !line.contains("define")),
    ("host.s", |line| line.starts_with('\t') && line.contains('%')),
];

/// Checks that each edit of each instruction is a change. `edit` gets the line as words and gaps.
fn every_edit_shows(edit: impl Fn(&[&str]) -> Vec<String>) {
    for (name, is_instruction) in LISTINGS {
        let text = fs::read_to_string(folder("fixtures").join(name)).unwrap();
        let (mut start, mut tried) = (0, 0);
        for line in text.split_inclusive('\n') {
            let code = line
                .split(if name.ends_with(".s") { ';' } else { '\n' })
                .next()
                .unwrap()
                .trim_end();
            let parts: Vec<&str> =
                code.split_inclusive([' ', '\t', ',', '(', ')', '[', ']', ';']).collect();
            for edited in
                edit(&parts).into_iter().filter(|edited| is_instruction(code) && edited != code)
            {
                let after = format!("{}{edited}\n{}", &text[..start], &text[start + line.len()..]);
                assert!(
                    changes(&text, &after).is_some_and(|lines| !lines.is_empty()),
                    "{name}: {code} → {edited}"
                );
                tried += 1;
            }
            start += line.len();
        }
        assert!(tried >= 4, "{name}: {tried}");
    }
}

#[test]
fn a_changed_number_is_never_the_same() {
    every_edit_shows(|parts| {
        let is_number = |at: &usize| {
            parts[*at].trim_start_matches(['$', '-']).starts_with(|c: char| c.is_ascii_digit())
        };
        // The first part of typed IR is the number of a block.
        let last = (1..parts.len()).rfind(is_number);
        last.map(|at| format!("{}1{}", parts[..at].concat(), parts[at..].concat()))
            .into_iter()
            .collect()
    });
}

#[test]
fn swapped_operands_are_never_the_same() {
    every_edit_shows(|parts| {
        let bare = |at: usize| parts[at].trim_end_matches([' ', ',', ')', ']', ';']);
        let is_register = |at: &usize| {
            bare(*at).starts_with(['%', 'R', 'v'])
                && !bare(*at).contains('_')
                && bare(*at).len() > 1
        };
        let mut registers = (1..parts.len()).rev().filter(is_register);
        let Some((a, b)) = registers.next().zip(registers.next()) else { return Vec::new() };
        let swapped = |at: usize| {
            parts[at].replacen(
                bare(at),
                bare(if at == a {
                    b
                } else if at == b {
                    a
                } else {
                    at
                }),
                1,
            )
        };
        vec![(0..parts.len()).map(swapped).collect()]
    });
}

/// Does all that can be done with a program, and says whether there was one.
fn exercise(program: Option<Program>, original: &Program) -> bool {
    let Some(program) = program else { return false };
    let mut cleanup = Cleanup::default();
    cleanup.debug = DebugDisplay::Keep;
    cleanup.keep(Detail::Metadata, true);
    for section in view::sections(&program.kernels(), cleanup) {
        section.lines(cleanup, &mut Sources::default());
        section.function.stats(LaunchChoices::default());
    }
    for pair in
        diff::compare(original, &program, None).iter().flat_map(|comparison| &comparison.kernels)
    {
        pair.hunks(cleanup, 3);
        pair.changes(LaunchChoices::default());
    }
    true
}

#[test]
fn damage_gives_a_result_or_an_error() {
    const SPLICES: [&str; 12] = [
        "\n",
        "\"",
        "é",
        "(",
        "}",
        "%",
        "@",
        ":",
        " ",
        "18446744073709551615",
        ".L",
        "0xffffffffffffffff",
    ];
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(40, |rounds| rounds.parse().unwrap());
    for file in fs::read_dir(folder("fixtures")).unwrap().map(|entry| entry.unwrap().path()) {
        let bytes = fs::read(&file).unwrap();
        let is_text = !bytes.contains(&0);
        // No kernel has this name, so nvdisasm is not started: it takes seconds to give up on
        // damage.
        let selection = Selection { kernel: Some(Pattern::new("absent")), ..Selection::default() };
        let original = Program::read(&bytes, &selection).unwrap();
        let mut refused = 0;
        for seed in 0..rounds {
            let (mut rng, mut damaged) = (Rng::with_seed(seed), bytes.clone());
            for _ in 0..rng.usize(1..12) {
                let at = rng.usize(..damaged.len() - 8);
                match is_text {
                    true => drop(
                        damaged
                            .splice(at..at + rng.usize(..4), rng.choice(SPLICES).unwrap().bytes()),
                    ),
                    false => damaged[at..at + rng.usize(1..8)]
                        .fill(rng.choice([0, 1, 0x7f, 0xff]).unwrap()),
                }
            }
            damaged.truncate(if seed % 4 == 0 { rng.usize(..bytes.len()) } else { usize::MAX });
            refused += u64::from(!exercise(Program::read(&damaged, &selection).ok(), &original));
        }
        assert!(refused > 0, "{}", file.display());
    }
}
