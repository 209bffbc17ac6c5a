//! Recognises listings and parses them. A new language is one module and one arm in each match.

mod assembly;
mod extent;
pub(crate) mod gcn;
mod julia;
mod julia_distances;
mod julia_source;
mod line_table;
mod llvm;
mod llvm_layout;
mod llvm_metadata;
pub(crate) mod llvm_types;
pub(crate) mod nv_info;
pub(crate) mod objdump;
mod ptx;
mod ptx_fragment;
mod ptx_statements;
pub(crate) mod sass;
mod sass_code;
mod sass_sections;
mod sass_structure;
mod spirv;
mod spirv_layout;
mod typed;

use rayon::prelude::*;

use crate::model::{CodeLine, Unit};
use crate::{Error, Language, call_graph, lex};

/// The name of code that comes without one.
const UNNAMED: &str = "(code)";

/// How a listing is laid out. One language can come from several tools.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Format {
    /// cuobjdump's output for a fatbin: SASS and PTX, each under a banner.
    Fatbin,
    Objdump,
    Assembly,
    JuliaSource,
    Typed,
    Llvm,
    Spirv,
    Ptx,
    Sass,
}

/// The translation units in a listing of any language.
pub(crate) fn parse(text: &str) -> Result<Vec<(Language, Unit)>, Error> {
    if text.trim_ascii().is_empty() {
        return Err(Error::Empty);
    }
    if text.starts_with(call_graph::OPENER) {
        return parse_methods(text);
    }
    parse_plain(text)
}

/// Each method's line of the call graph becomes the first comment of its module.
fn parse_methods(text: &str) -> Result<Vec<(Language, Unit)>, Error> {
    let mut all = Vec::new();
    for method in split_before(text, &[call_graph::OPENER]) {
        let (place, listing) = method.split_once('\n').ok_or(Error::Unrecognised)?;
        let mut units = parse_plain(listing)?;
        units.iter_mut().for_each(|(_, unit)| unit.remainder.insert(0, CodeLine::comment(place)));
        all.extend(units);
    }
    Ok(all)
}

fn parse_plain(text: &str) -> Result<Vec<(Language, Unit)>, Error> {
    let all = |language, units: Vec<Unit>| units.into_iter().map(|unit| (language, unit)).collect();
    let is_mlir = |line: &str| lex::starts_with_any(line, &["module {", "module attributes {"]);
    let unknown = || if text.lines().any(is_mlir) { Error::Mlir } else { Error::Unrecognised };
    Ok(match recognise(text).ok_or_else(unknown)? {
        Format::Fatbin => parse_fatbin_dump(text)?,
        Format::Objdump => vec![objdump::parse(text, None)],
        Format::Assembly => assembly::parse(text)?,
        Format::JuliaSource => all(Language::Typed, vec![julia_source::parse(text)]),
        Format::Typed => all(Language::Typed, vec![typed::parse(text)?]),
        Format::Llvm => all(Language::Llvm, llvm::parse(text)?),
        Format::Spirv => all(Language::Spirv, spirv::parse(text)?),
        Format::Ptx => all(Language::Ptx, ptx::parse(text)?),
        Format::Sass => all(Language::Sass, sass::parse(text)?),
    })
}

/// Goes by the first line that only one format has. Assembly has none of its own.
fn recognise(text: &str) -> Option<Format> {
    let mut is_assembly = false;
    for line in text.lines().map(str::trim_ascii).take(2000) {
        let opens = |prefixes: &[&str]| lex::starts_with_any(line, prefixes);
        let (word, rest) = lex::split_word(line);
        let defines = rest.strip_prefix("= ").filter(|_| word.starts_with(['%', '@']));
        return Some(match word {
            "Fatbin" if line.ends_with(" code:") => Format::Fatbin,
            ".headerflags" | ".elftype" | ".sectioninfo" => Format::Sass,
            _ if opens(&["code for sm_", "Function : "]) => Format::Sass,
            ".address_size" | ".entry" | ".visible" => Format::Ptx,
            ".version" if rest.starts_with(|c: char| c.is_ascii_digit()) => Format::Ptx,
            ".func" if !is_assembly => Format::Ptx,
            _ if opens(&["Disassembly of section"]) => Format::Objdump,
            _ if opens(&[julia_source::OPENER]) => Format::JuliaSource,
            _ if opens(&["CodeInfo(", "Body::", "MethodInstance for "]) => Format::Typed,
            _ if line == "; SPIR-V" || opens(&["OpCapability ", "OpMemoryModel "]) => Format::Spirv,
            _ if defines.is_some_and(|value| value.starts_with("OpFunction ")) => Format::Spirv,
            "define" | "declare" if rest.contains('@') => Format::Llvm,
            _ if opens(&["; ModuleID = ", "target triple", "target datalayout"]) => Format::Llvm,
            _ if typed::is_first_block(line) => Format::Typed,
            _ if sass_code::is_instruction(line) => Format::Sass,
            _ if !is_assembly && ptx_fragment::is_instruction(line) => Format::Ptx,
            _ => {
                is_assembly |= assembly::is_evident_in(word, rest);
                continue;
            }
        });
    }
    is_assembly.then_some(Format::Assembly)
}

fn parse_fatbin_dump(text: &str) -> Result<Vec<(Language, Unit)>, Error> {
    let parse_member = |member: &&str| {
        let is_banner = |line: &&str| {
            let line = line.trim_ascii();
            let words = ["Fatbin ", "====", "compressed", "has debug info", "member "];
            let is_field =
                line.contains(" =") && line.starts_with(|c: char| c.is_ascii_lowercase());
            line.is_empty() || is_field || lex::starts_with_any(line, &words)
        };
        let banner: usize = member.split_inclusive('\n').take_while(is_banner).map(str::len).sum();
        if banner == member.len() { Ok(Vec::new()) } else { parse(&member[banner..]) }
    };
    let members = split_before(text, &["Fatbin elf code:", "Fatbin ptx code:", "member "]);
    let members: Result<Vec<_>, Error> = members.par_iter().map(parse_member).collect();
    Ok(members?.into_iter().flatten().collect())
}

/// `text` cut before each line that opens, after its indentation, with one of `openers`.
fn split_before<'a>(text: &'a str, openers: &[&str]) -> Vec<&'a str> {
    let line_start = |at: usize| {
        let start = text[..at].trim_end_matches([' ', '\t']).len();
        text[..start].ends_with('\n').then_some(start)
    };
    let found =
        openers.iter().flat_map(|opener| memchr::memmem::find_iter(text.as_bytes(), opener));
    let mut cuts: Vec<usize> = found.filter_map(line_start).chain([0, text.len()]).collect();
    cuts.sort_unstable();
    cuts.windows(2).map(|cut| &text[cut[0]..cut[1]]).collect()
}

/// The modules of a listing that holds several in a row, each with one line that opens with
/// `opener`. What comes before the first such line belongs to the first module.
fn split_modules<'a>(text: &'a str, opener: &str) -> Vec<&'a str> {
    let mut modules = split_before(text, &[opener]);
    if modules.len() > 1 && !modules[0].trim_ascii_start().starts_with(opener) {
        let banner = modules.remove(0);
        modules[0] = &text[..banner.len() + modules[0].len()];
    }
    modules
}
