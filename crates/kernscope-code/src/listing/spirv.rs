//! SPIR-V assembly. Every id is a name that may be replaced, so what counts is the graph.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{spirv_layout, split_modules};
use crate::model::{CodeLine, Item, ItemKind, LineKind, LocalClass, MarkRole, Unit};
use crate::{Error, Language, Location, lex, names};

pub fn parse(text: &str) -> Result<Vec<Unit>, Error> {
    split_modules(text, "; SPIR-V")
        .into_iter()
        .map(|text| SpirvParser::default().parse(&instructions(text)))
        .collect()
}

/// `%result = OpName operands`, or a lone comment.
struct SpirvInstruction<'a> {
    code: &'a str,
    comment: &'a str,
    /// Without its `%`, as are all keys.
    result: Option<&'a str>,
    opcode: &'a str,
    operands: Vec<&'a str>,
}

impl<'a> SpirvInstruction<'a> {
    fn operand(&self, at: usize) -> &'a str {
        let operand = self.operands.get(at).copied().unwrap_or_default();
        operand.strip_prefix('%').unwrap_or(lex::unquote(operand))
    }

    fn line(&self, kind: LineKind) -> CodeLine {
        CodeLine::new(kind, &self.code.replace('\n', "\\n")).with_comment(self.comment).at_depth(0)
    }
}

/// A string can span lines.
fn instructions(mut text: &str) -> Vec<SpirvInstruction<'_>> {
    let mut all = Vec::new();
    while !text.is_empty() {
        let code_end =
            lex::find_unquoted(text, |rest| matches!(rest[0], b'\n' | b';')).unwrap_or(text.len());
        let (code, rest) = (text[..code_end].trim_ascii(), &text[code_end..]);
        let (comment, rest) = rest.split_once('\n').unwrap_or((rest, ""));
        text = rest;
        let (mut operands, mut rest) = (Vec::new(), code);
        while !rest.is_empty() {
            let end = lex::find_unquoted(rest, |rest| rest[0].is_ascii_whitespace())
                .unwrap_or(rest.len());
            operands.push(&rest[..end]);
            rest = rest[end..].trim_ascii_start();
        }
        let result = (operands.get(1) == Some(&"=")).then(|| operands.drain(..2).next()).flatten();
        let opcode = if operands.is_empty() { "" } else { operands.remove(0) };
        if !code.is_empty() || !comment.trim_ascii().is_empty() {
            all.push(SpirvInstruction {
                code,
                comment,
                result: result.map(|id| id.trim_start_matches('%')),
                opcode,
                operands,
            });
        }
    }
    all
}

#[derive(Default)]
struct SpirvParser<'a> {
    unit: Unit,
    definitions: FxHashMap<&'a str, &'a SpirvInstruction<'a>>,
    /// From `OpName`.
    names: FxHashMap<&'a str, &'a str>,
    /// Decorations and execution modes, until their target is defined.
    attributes: FxHashMap<&'a str, Vec<&'a SpirvInstruction<'a>>>,
    source: Option<Arc<Location>>,
}

impl<'a> SpirvParser<'a> {
    fn parse(mut self, all: &'a [SpirvInstruction<'a>]) -> Result<Unit, Error> {
        self.definitions =
            all.iter().filter_map(|instruction| Some((instruction.result?, instruction))).collect();
        let mut function: Option<Item> = None;
        for instruction in all {
            let noise = self.noise(instruction);
            match (&mut function, noise) {
                (Some(function), Some(kind)) => function.lines.push(instruction.line(kind)),
                (None, Some(kind)) => self.unit.remainder.push(instruction.line(kind)),
                (Some(open), None) => {
                    let kind = match instruction.opcode {
                        "OpLabel" => LineKind::Label,
                        "OpFunctionParameter" | "OpFunctionEnd" => LineKind::Directive,
                        _ => LineKind::Instruction,
                    };
                    open.lines.push(instruction.line(kind).at(&self.source));
                    self.decorate(instruction.result, open);
                    if instruction.opcode == "OpFunctionEnd" {
                        if !open.lines.iter().any(|line| line.kind == LineKind::Label) {
                            open.kind = ItemKind::Declaration;
                        }
                        self.unit.items.extend(function.take());
                    }
                }
                (None, None) => function = self.global(instruction),
            }
        }
        if let Some(open) = function {
            return Err(Error::truncated(Language::Spirv, &open.symbol));
        }
        let orphans = self.attributes.values().flatten();
        if let Some(entry) = orphans.clone().find(|orphan| orphan.opcode == "OpEntryPoint") {
            return Err(Error::truncated(Language::Spirv, entry.operand(2)));
        }
        self.unit
            .remainder
            .extend(orphans.map(|instruction| instruction.line(LineKind::Directive)));
        let mut unit = self.unit;
        // Capabilities and extensions are a set.
        unit.remainder.sort_by_key(|line| line.kind.is_compared().then(|| line.text.clone()));
        spirv_layout::measure(&mut unit.items);
        let keys: FxHashSet<String> = unit.items.iter().map(|item| item.key.clone()).collect();
        unit.items.iter_mut().for_each(|item| mark_ids(&mut item.lines, &keys));
        mark_ids(&mut unit.remainder, &keys);
        Ok(unit)
    }

    /// The kind of an instruction that is not code, once its names and lines are taken in.
    fn noise(&mut self, instruction: &SpirvInstruction<'a>) -> Option<LineKind> {
        let defined = |id| self.definitions.get(id).copied();
        let is_debug_set = |set: &SpirvInstruction| set.operand(0).contains("DebugInfo");
        let locate =
            |file, line: &str| Location::new("", defined(file)?.operand(0), lex::number(line)?);
        match instruction.opcode {
            "" => return Some(LineKind::Comment),
            "OpName" => drop(self.names.insert(instruction.operand(0), instruction.operand(1))),
            "OpMemberName" | "OpModuleProcessed" | "OpSourceExtension" => {}
            "OpExtension"
                if lex::contains_any(
                    instruction.operand(0),
                    &["non_semantic_info", "debug_module"],
                ) => {}
            "OpLine" => self.source = locate(instruction.operand(0), instruction.operand(1)),
            "OpNoLine" => self.source = None,
            "OpSource" | "OpSourceContinued" => {}
            "OpExtInstImport" if is_debug_set(instruction) => {}
            "OpExtInst" if defined(instruction.operand(1)).is_some_and(is_debug_set) => {
                if instruction.operand(2) == "DebugLine" {
                    let (file, line) =
                        (defined(instruction.operand(3)), defined(instruction.operand(4)));
                    self.source = file
                        .zip(line)
                        .and_then(|(file, line)| locate(file.operand(3), line.operand(1)));
                }
            }
            _ => return None,
        }
        let is_debug = lex::contains_any(instruction.opcode, &["Line", "Source", "ExtInst"]);
        Some(if is_debug { LineKind::Debug } else { LineKind::Metadata })
    }

    /// Takes in an instruction outside all functions, and returns the function that it opens.
    fn global(&mut self, instruction: &'a SpirvInstruction<'a>) -> Option<Item> {
        let Some(id) = instruction.result else {
            match instruction.opcode {
                "OpEntryPoint" => {
                    self.attributes.entry(instruction.operand(1)).or_default().push(instruction)
                }
                opcode
                    if lex::starts_with_any(
                        opcode,
                        &["OpDecorate", "OpMemberDecorate", "OpExecutionMode"],
                    ) =>
                {
                    self.attributes.entry(instruction.operand(0)).or_default().push(instruction);
                }
                _ => self.unit.remainder.push(instruction.line(LineKind::Directive)),
            }
            return None;
        };
        let kind = match instruction.opcode {
            "OpFunction" => ItemKind::Function,
            "OpVariable" => ItemKind::Constant,
            _ => ItemKind::Value,
        };
        let mut item = Item::new(kind, id).with_lines([instruction.line(LineKind::Directive)]);
        item.symbol = match self.names.get(id).filter(|name| !name.is_empty()) {
            Some(name) if kind == ItemKind::Function && name.contains('(') => {
                name.split('(').next().unwrap_or(name).to_owned()
            }
            Some(name) => (*name).to_owned(),
            None => self.describe(id, 0),
        };
        self.decorate(Some(id), &mut item);
        if item.kind.is_code() {
            return Some(item);
        }
        self.unit.items.push(item);
        None
    }

    /// A name for a type or constant that has only a number, in the manner of spirv-dis.
    fn describe(&self, id: &str, depth: usize) -> String {
        let Some(it) = self.definitions.get(id).filter(|_| lex::is_digits(id) && depth < 4) else {
            return id.to_owned();
        };
        let inner = |at| self.describe(it.operand(at), depth + 1);
        let sized = |names: [&str; 4]| {
            let at = ["8", "16", "32", "64"].iter().position(|&bits| bits == it.operand(0));
            at.map_or(id, |at| names[at]).to_owned()
        };
        match it.opcode {
            "OpTypeVoid" => "void".to_owned(),
            "OpTypeBool" => "bool".to_owned(),
            "OpTypeInt" if it.operand(1) == "0" => sized(["uchar", "ushort", "uint", "ulong"]),
            "OpTypeInt" => sized(["char", "short", "int", "long"]),
            "OpTypeFloat" => sized(["fp8", "half", "float", "double"]),
            "OpTypeVector" => format!("v{}{}", it.operand(1), inner(0)),
            "OpTypeArray" => format!("_arr_{}_{}", inner(0), inner(1)),
            "OpTypeRuntimeArray" => format!("_runtimearr_{}", inner(0)),
            "OpTypePointer" => format!("_ptr_{}_{}", it.operand(0), inner(1)),
            "OpConstant" => {
                format!("{}_{}", inner(0), it.operand(1).replace('-', "n").replace(['.', '+'], "_"))
            }
            "OpConstantTrue" => "true".to_owned(),
            "OpConstantFalse" => "false".to_owned(),
            _ => id.to_owned(),
        }
    }

    /// Moves what was said about `id` to its definition, in a fixed order.
    fn decorate(&mut self, id: Option<&str>, item: &mut Item) {
        let mut attributes = id.and_then(|id| self.attributes.remove(id)).unwrap_or_default();
        attributes.sort_by_key(|attribute| (attribute.opcode, attribute.operands.get(1..)));
        for attribute in attributes {
            let is_entry = attribute.opcode == "OpEntryPoint";
            let is_launch = is_entry || attribute.opcode.starts_with("OpExecutionMode");
            let mut line =
                attribute.line(if is_launch { LineKind::Directive } else { LineKind::Attribute });
            let is_export = item.kind.is_code() && attribute.operands.last() == Some(&"Export");
            if let Some(start) = line.text.find('"').filter(|_| is_entry || is_export) {
                // The name is the function's own, and the interface repeats what its code uses.
                let end = start + lex::quoted_length(&line.text.as_bytes()[start..]);
                line.mark(start..end, MarkRole::Ignored);
                line.mark(
                    end..line.text.len(),
                    if is_entry { MarkRole::Debug } else { MarkRole::Ignored },
                );
            }
            if is_entry {
                (item.kind, item.symbol) = (ItemKind::Kernel, attribute.operand(2).to_owned());
            } else if attribute.operand(1) == "LinkageAttributes"
                && !names::is_decorated(&item.symbol)
            {
                item.symbol = attribute.operand(2).to_owned();
            }
            if attribute.operand(1) == "LocalSize" {
                let sizes = attribute.operands.iter().filter_map(|size| lex::number(size));
                item.resources.block_size = sizes.reduce(u64::saturating_mul);
            }
            item.lines.push(line);
        }
    }
}

fn mark_ids(lines: &mut [CodeLine], keys: &FxHashSet<String>) {
    let results = lines.iter().filter(|line| line.kind.is_compared()).filter_map(|line| {
        let class =
            if line.kind == LineKind::Label { LocalClass::LABEL } else { LocalClass::VALUE };
        Some((line.text.strip_prefix('%')?.split(' ').next()?.to_owned(), class))
    });
    let locals: FxHashMap<String, LocalClass> = results.collect();
    for line in lines.iter_mut().filter(|line| line.kind.is_compared()) {
        line.mark_all(|text| {
            let role = |word: lex::Lexeme| {
                let id = word.text.strip_prefix('%')?;
                let role = if keys.contains(id) {
                    MarkRole::Symbol
                } else {
                    MarkRole::Local(*locals.get(id)?)
                };
                Some((word.start + 1..word.range().end, role))
            };
            lex::words(text, Language::Spirv).filter_map(role).collect()
        });
    }
}
