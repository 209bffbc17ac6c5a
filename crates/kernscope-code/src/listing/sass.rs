//! NVIDIA's machine code, as nvdisasm, cuobjdump and CUDA.jl print it.

use memchr::memmem;
use rayon::prelude::*;

use super::sass_code::{self, SassFunction};
use super::sass_sections::SassSections;
use super::{UNNAMED, split_before, split_modules};
use crate::model::{CodeLine, LineKind, Unit};
use crate::{Error, Language, lex};

pub fn parse(text: &str) -> Result<Vec<Unit>, Error> {
    let has = |word: &str| memmem::find(text.as_bytes(), word.as_bytes()).is_some();
    let is_cuobjdump = has("Function : ");
    let opener = match is_cuobjdump {
        true => "code for sm_",
        false if has(".target") => ".target",
        false => ".headerflags",
    };
    split_modules(text, opener).into_par_iter().map(parse_module).collect()
}

/// One cubin.
pub fn parse_module(text: &str) -> Result<Unit, Error> {
    let mut unit = Unit::default();
    let mut sections = SassSections::default();
    let mut code = Vec::new();
    for part in split_before(text, &["Function : ", ".section\t", ".section "]) {
        let (first, body) = part.split_once('\n').unwrap_or((part, ""));
        match lex::split_word(first.trim_ascii()) {
            ("Function", rest) => {
                code.push((rest.trim_start_matches([':', ' ']), body));
            }
            (".section", rest) => {
                let name = rest.split(',').next().unwrap_or(rest);
                match name.strip_prefix(".text.") {
                    Some(symbol) => code.push((symbol, body)),
                    None => sections.read(name, body, &mut unit),
                }
            }
            _ if part.lines().any(|line| sass_code::is_instruction(line.trim_ascii())) => {
                code.push((UNNAMED, part));
            }
            _ => read_banner(part, &mut unit, &mut sections),
        }
    }
    if let Some((symbol, _)) =
        code.last().filter(|(symbol, body)| *symbol != UNNAMED && is_cut_short(body))
    {
        return Err(Error::truncated(Language::Sass, symbol));
    }
    sections.arch.clone_from(&unit.arch);
    let functions: Vec<_> = code
        .into_par_iter()
        .map(|(symbol, body)| SassFunction::parse(symbol, body, &sections).finish(&sections))
        .collect();
    unit.items.extend(functions.into_iter().flatten());
    unit.remainder.extend(
        unit.arch.iter().map(|arch| CodeLine::new(LineKind::Directive, &format!(".target {arch}"))),
    );
    Ok(unit)
}

/// nvdisasm names the label that ends a function, and cuobjdump draws a line of dots.
fn is_cut_short(body: &str) -> bool {
    match body.split_once(".size").and_then(|(_, rest)| lex::word_after(rest, ",(")) {
        Some(end) => !body.contains(&format!("{end}:")),
        None => {
            !body.lines().rev().take(8).any(|line| {
                lex::contains_any(line, &["....", "EXIT", "BRA", "RET", "NOP", "SYMBOLS"])
            })
        }
    }
}

fn read_banner(banner: &str, unit: &mut Unit, sections: &mut SassSections) {
    for line in banner.lines().map(str::trim_ascii).filter(|line| !line.is_empty()) {
        let (word, rest) = lex::split_word(line);
        let arch = match word {
            ".target" => Some(rest.to_owned()),
            "code" => rest.strip_prefix("for ").map(str::to_owned),
            ".headerflags" => {
                let variant = if rest.contains("EF_CUDA_ACCELERATORS") { "a" } else { "" };
                lex::word_after(rest, "EF_CUDA_SM").map(|sm| format!("sm_{sm}{variant}"))
            }
            ".elftype" => {
                sections.is_linked = rest.contains("ET_EXEC");
                None
            }
            _ if line.starts_with("//") => {
                unit.remainder.push(CodeLine::comment(line));
                continue;
            }
            _ => {
                unit.remainder.push(CodeLine::new(LineKind::Directive, line));
                continue;
            }
        };
        // nvdisasm began to print `.target` and to tag spills in the same release.
        sections.tags_spills |= word == ".target" && !banner.contains("code for");
        unit.arch = unit.arch.take().or(arch);
        unit.remainder.push(CodeLine::new(LineKind::Metadata, line));
    }
}
