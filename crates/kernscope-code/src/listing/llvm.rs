//! LLVM IR: whole modules, and the lone functions that Julia prints.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::julia::{self, Frames};
use super::llvm_metadata::LlvmMetadata;
use super::llvm_types::parameters;
use super::{llvm_layout, split_modules};
use crate::model::{CodeLine, Item, ItemKind, LineKind, LocalClass, MarkRole, Unit};
use crate::{Error, Language, lex};

pub fn parse(text: &str) -> Result<Vec<Unit>, Error> {
    split_modules(text, "; ModuleID = ").into_par_iter().map(parse_module).collect()
}

fn split_comment(line: &str) -> (&str, &str) {
    lex::split_comment(line, |rest| rest[0] == b';')
}

/// The first `@name` in `code`, without sigil or quotes.
fn global_name(code: &str) -> &str {
    let name = lex::words(code, Language::Llvm).find_map(|word| word.text.strip_prefix('@'));
    lex::unquote(name.unwrap_or_default())
}

fn parse_module(text: &str) -> Result<Unit, Error> {
    let metadata = LlvmMetadata::new(text);
    let mut unit = Unit::default();
    let mut frames = Frames::default();
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        let (code, comment) = split_comment(line);
        let (word, rest) = lex::split_word(code);
        let line = |kind| CodeLine::new(kind, code).with_comment(comment).at_depth(0);
        let (kind, key) = match word {
            "define" => {
                let function =
                    function(line(LineKind::Directive), &mut lines, &mut frames, &metadata)?;
                unit.items.push(function);
                continue;
            }
            "declare" => (ItemKind::Declaration, global_name(code)),
            "attributes" => (ItemKind::Note, lex::split_word(rest).0),
            _ if word.starts_with('%') && code.contains(" = type ") => {
                (ItemKind::Value, code.split(" = type ").next().unwrap_or(word))
            }
            _ if word.starts_with('@') && !word.ends_with(".used") => {
                (global_kind(code), global_name(code))
            }
            _ if word.starts_with('!')
                && !metadata.is_debug(word)
                && lex::is_digits(&word[1..]) =>
            {
                (ItemKind::Note, word)
            }
            _ => {
                if code.starts_with("target triple") {
                    unit.arch = lex::strings(code)
                        .next()
                        .and_then(|triple| triple.split('-').next())
                        .map(str::to_owned);
                }
                unit.remainder.extend(match word {
                    "" if comment.is_empty() => None,
                    "" if frames.read(&comment[1..]) => {
                        Some(CodeLine::new(LineKind::Debug, comment))
                    }
                    "" => Some(CodeLine::comment(comment)),
                    _ if metadata.is_debug(word) => Some(line(LineKind::Debug)),
                    _ if word.starts_with(['!', '$', '@']) || word == "source_filename" => {
                        Some(line(LineKind::Metadata))
                    }
                    _ => Some(line(LineKind::Directive)),
                });
                continue;
            }
        };
        unit.items.push(Item::new(kind, key).with_lines([line(LineKind::Directive)]));
    }
    metadata.attach_named(&mut unit);
    let processor =
        text.split_once("\"target-cpu\"=").and_then(|(_, rest)| lex::strings(rest).next());
    unit.arch = processor
        .filter(|name| lex::starts_with_any(name, &["gfx", "sm_"]))
        .map(str::to_owned)
        .or(unit.arch);
    llvm_layout::measure(&mut unit.items, unit.arch.as_deref());
    let keys =
        unit.items.iter().filter(|item| matches!(item.kind, ItemKind::Value | ItemKind::Note));
    let names =
        LlvmNames { keys: keys.map(|item| item.key.clone()).collect(), metadata: &metadata };
    let is_julia = julia::wrote(text);
    unit.items.par_iter_mut().for_each(|item| {
        names.mark(&mut item.lines);
        if is_julia {
            julia::mark_addresses_in_ir(&mut item.lines);
        }
    });
    names.mark(&mut unit.remainder);
    Ok(unit)
}

fn global_kind(code: &str) -> ItemKind {
    let has = |wanted: &[&str]| {
        lex::words(code, Language::Llvm).take(10).any(|word| wanted.contains(&word.text))
    };
    let is_shared = code.contains("addrspace(3) global");
    match has(&["external", "extern_weak"]) {
        true if !is_shared => ItemKind::Declaration,
        _ if is_shared || has(&["constant"]) && has(&["private", "internal"]) => ItemKind::Constant,
        _ => ItemKind::Variable,
    }
}

fn function<'a>(
    mut header: CodeLine,
    lines: &mut impl Iterator<Item = &'a str>,
    frames: &mut Frames,
    metadata: &LlvmMetadata,
) -> Result<Item, Error> {
    let is_kernel =
        lex::contains_any(&header.text, &[" amdgpu_kernel ", " ptx_kernel ", " spir_kernel "]);
    let mut item = Item::new(
        if is_kernel { ItemKind::Kernel } else { ItemKind::Function },
        global_name(&header.text),
    );
    // The entry block takes the first number that the parameters leave.
    let is_numbered = |parameter: &&str| {
        let name =
            parameter.rsplit_once(" %").filter(|_| !parameter.ends_with([')', '*', '}', ']']));
        *parameter != "..." && name.is_none_or(|(_, name)| lex::is_digits(name))
    };
    let mut entry = Some(parameters(&header.text).into_iter().filter(is_numbered).count());
    if header.text.ends_with('}') {
        return Ok(item.with_lines([header]));
    }
    header.source = metadata.locate(&header.text).or(frames.current.clone());
    let mut source = header.source.clone();
    item.lines.push(header);
    for line in lines {
        let (code, comment) = split_comment(line);
        let old_label = comment
            .strip_prefix("; <label>:")
            .map(|rest| rest.split([':', ' ']).next().unwrap_or(rest));
        let label = code.strip_suffix(':').or(old_label);
        let line = match code {
            "}" => {
                item.lines.push(CodeLine::new(LineKind::Directive, code).at_depth(0));
                return Ok(item);
            }
            _ if label.is_some() => {
                entry = None;
                CodeLine::label(label.unwrap_or_default()).with_comment(comment)
            }
            "" if comment.is_empty() => continue,
            "" if frames.read(&comment[1..]) => {
                source = frames.current.clone();
                CodeLine::new(LineKind::Debug, comment)
            }
            "" => CodeLine::comment(comment),
            _ if code.starts_with("#dbg_") || code.contains("call void @llvm.dbg.") => {
                CodeLine::new(LineKind::Debug, code)
            }
            _ => {
                item.lines.extend(entry.take().map(|number| CodeLine::label(&number.to_string())));
                source = metadata.locate(code).or(source);
                // The cases of a `switch` and the clauses of an `invoke` continue its line.
                let continues = line.starts_with("    ")
                    && code.contains("label ")
                    && !code.starts_with(['b', 's'])
                    || code.starts_with(']');
                CodeLine::new(
                    if continues { LineKind::Directive } else { LineKind::Instruction },
                    code,
                )
                .with_comment(comment)
            }
        };
        item.lines.push(line.at(&source));
    }
    Err(Error::truncated(Language::Llvm, &item.key))
}

struct LlvmNames<'a> {
    /// Of types, attribute groups and metadata nodes.
    keys: FxHashSet<String>,
    metadata: &'a LlvmMetadata<'a>,
}

impl LlvmNames<'_> {
    fn mark(&self, lines: &mut [CodeLine]) {
        let locals = defined_locals(lines);
        for line in
            lines.iter_mut().filter(|line| line.kind.is_compared() && line.kind != LineKind::Label)
        {
            line.mark_all(|text| {
                let mut marks = self.metadata.noise_in(text);
                marks.extend(julia_signature(text).map(|range| (range, MarkRole::Ignored)));
                marks.extend(
                    lex::words(text, Language::Llvm)
                        .filter_map(|word| self.role(text, word, &locals)),
                );
                marks
            });
        }
    }

    fn role(
        &self,
        text: &str,
        word: lex::Lexeme,
        locals: &Locals,
    ) -> Option<(std::ops::Range<usize>, MarkRole)> {
        let name = word.text.get(1..).map(lex::unquote)?;
        let unsigiled = word.start + 1..word.range().end;
        let is_item = || self.keys.contains(word.text);
        Some(match word.text.as_bytes()[0] {
            b'@' => (unsigiled, MarkRole::Symbol),
            b'%' if locals.labels.contains(name) && !(is_item() && is_used_as_type(text, word)) => {
                (unsigiled, MarkRole::Local(LocalClass::LABEL))
            }
            b'%' if locals.values.contains(name) && !(is_item() && is_used_as_type(text, word)) => {
                (unsigiled, MarkRole::Local(LocalClass::VALUE))
            }
            b'%' | b'!' | b'#' if is_item() => (word.range(), MarkRole::Symbol),
            // Julia prints a function without the attributes and metadata that these number.
            b'!' | b'#' if lex::is_digits(name) => {
                (word.range(), MarkRole::Local(LocalClass::COUNTER))
            }
            b'$' if text[..word.start].ends_with("comdat(") => (word.range(), MarkRole::Ignored),
            _ => return None,
        })
    }
}

/// The attribute in which Julia repeats a function's name.
fn julia_signature(text: &str) -> Option<std::ops::Range<usize>> {
    const KEY: &str = "\"julia.fsig\"=\"";
    let start = text.strip_prefix("attributes").and_then(|_| text.find(KEY))? + KEY.len() - 1;
    Some(start..start + lex::quoted_length(&text.as_bytes()[start..]))
}

/// A value that is used but not defined, such as an unnamed parameter, is known by its number.
#[derive(Default)]
struct Locals {
    values: FxHashSet<String>,
    labels: FxHashSet<String>,
}

fn defined_locals(lines: &[CodeLine]) -> Locals {
    let mut locals = Locals::default();
    let bare = |word: &str| word.strip_prefix('%').map(|name| lex::unquote(name).to_owned());
    for line in lines {
        let mut words = lex::words(&line.text, Language::Llvm);
        match line.kind {
            LineKind::Label => locals
                .labels
                .extend(line.marks.first().map(|mark| mark.name(&line.text).to_owned())),
            LineKind::Instruction => {
                let result = words.next().filter(|word| {
                    word.start == 0 && line.text[word.text.len()..].starts_with(" =")
                });
                locals.values.extend(result.and_then(|word| bare(word.text)));
            }
            _ if line.text.starts_with("define") => {
                let named = parameters(&line.text).into_iter().filter_map(|parameter| {
                    let last = lex::words(parameter, Language::Llvm).last()?;
                    (last.start > 0 && last.range().end == parameter.len())
                        .then(|| bare(last.text))?
                });
                locals.values.extend(named);
            }
            _ => {}
        }
    }
    locals
}

/// Types and values are both numbered from `%0`, and only their place tells them apart.
fn is_used_as_type(text: &str, word: lex::Lexeme) -> bool {
    let (before, after) = (&text[..word.start], &text[word.range().end..]);
    let introducers = [
        "alloca ",
        "load ",
        "inbounds ",
        "getelementptr ",
        " x ",
        " to ",
        "byval(",
        "byref(",
        "sret(",
    ];
    introducers.iter().any(|introducer| before.ends_with(introducer))
        || after.starts_with('*')
        || after.starts_with(' ')
            && !lex::starts_with_any(
                after,
                &[" =", " to ", " ]", " seq", " mono", " acq", " rel", " unord", " sync"],
            )
}
