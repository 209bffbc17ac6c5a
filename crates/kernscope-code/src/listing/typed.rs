//! Julia's typed IR, as `code_typed`, `code_warntype` and the GPU packages print it.
//!
//! The margin of each line holds a block's number and the art of inlining:
//!
//! ```text
//!     ┌ @ int.jl:87 within `+`
//! 14 ─│ %39 = Base.add_int(%26, 1)::Int64
//! ```

use rustc_hash::FxHashSet;

use super::julia::{self, Frames};
use crate::language::LOWERED_FORM;
use crate::model::{CodeLine, Item, ItemKind, LineKind, LocalClass, MarkRole, Unit};
use crate::{Error, Language, lex};

const ART: [char; 9] = [' ', '│', '└', '┌', '─', '┄', '╻', '╷', '┃'];

pub fn is_first_block(line: &str) -> bool {
    line.starts_with("1 ─") || line.starts_with("1 ┄")
}

pub fn parse(text: &str) -> Result<Unit, Error> {
    let mut unit = Unit::default();
    let mut open: Option<MethodBody> = None;
    for line in text.lines().filter(|line| !line.trim_ascii().is_empty()) {
        let trimmed = line.trim_ascii();
        let is_opener =
            trimmed.starts_with("CodeInfo(") || trimmed.starts_with("MethodInstance for ");
        if is_opener && open.as_ref().is_some_and(|body| body.has_code) {
            unit.items.extend(open.take().map(MethodBody::finish));
        }
        let Some(body) = open.as_mut() else {
            if is_opener || trimmed.starts_with("Body::") || is_first_block(trimmed) {
                open.insert(MethodBody::default()).read(line);
            } else if let Some(signature) = trimmed.strip_prefix("# Function Signature: ") {
                open.insert(MethodBody::default()).name_after(signature);
            } else if trimmed == "# Lowered code" {
                unit.arch = Some(LOWERED_FORM.into());
            } else {
                let is_remark = trimmed.starts_with(['#', '/'])
                    || lex::contains_any(trimmed, &["-element Vector{", "CompilerJob"]);
                unit.remainder.push(if is_remark {
                    CodeLine::comment(trimmed)
                } else {
                    CodeLine::new(LineKind::Directive, trimmed)
                });
            }
            continue;
        };
        body.read(line);
        if line.starts_with(')') {
            body.is_bracketed = false;
            unit.items.extend(open.take().map(MethodBody::finish));
        }
    }
    match open {
        Some(body) if body.is_bracketed => {
            return Err(Error::truncated(Language::Typed, &body.finish().key));
        }
        body => unit.items.extend(body.map(MethodBody::finish)),
    }
    Ok(unit)
}

#[derive(Default)]
struct MethodBody {
    name: Option<String>,
    lines: Vec<CodeLine>,
    frames: Frames,
    is_bracketed: bool,
    has_code: bool,
    blocks: FxHashSet<String>,
}

impl MethodBody {
    fn name_after(&mut self, signature: &str) {
        self.name = signature.split('(').next().map(str::to_owned);
    }

    fn read(&mut self, line: &str) {
        let trimmed = line.trim_ascii();
        let digits = trimmed.bytes().take_while(u8::is_ascii_digit).count();
        let is_block = digits > 0 && trimmed[digits..].trim_start().starts_with(['─', '┄']);
        let code = trimmed[if is_block { digits } else { 0 }..].trim_start_matches(ART);
        if let Some(signature) = trimmed.strip_prefix("MethodInstance for ") {
            self.name_after(signature);
            return self.lines.push(CodeLine::comment(trimmed));
        }
        if code.is_empty() || code.starts_with("@ ") {
            // The first column belongs to the block, not to the frames.
            self.frames.read(line.strip_prefix('│').unwrap_or(line));
            return self
                .lines
                .push(CodeLine::new(LineKind::Debug, line.strip_prefix('│').unwrap_or(line)));
        }
        if is_block {
            self.blocks.insert(format!("#{}", &trimmed[..digits]));
            self.lines.push(CodeLine::label(&format!("#{}", &trimmed[..digits])));
            self.has_code = true;
        }
        self.is_bracketed |= code.starts_with("CodeInfo(");
        if !self.has_code || line.starts_with(')') {
            let kind =
                if code.starts_with("from ") { LineKind::Metadata } else { LineKind::Directive };
            return self.lines.push(CodeLine::new(kind, code).at_depth(0));
        }
        let statement = CodeLine::new(LineKind::Instruction, code).at(&self.frames.current);
        let unpacked = unpack_llvmcall(&statement);
        let kind = if unpacked.is_empty() { LineKind::Instruction } else { LineKind::Packed };
        self.lines.push(CodeLine { kind, ..statement });
        self.lines.extend(unpacked);
    }

    fn finish(self) -> Item {
        let name = self.name.or(self.frames.function).unwrap_or_else(|| super::UNNAMED.to_owned());
        let mut item = Item::new(ItemKind::Function, &name).with_lines(self.lines);
        let results = item
            .instructions()
            .map(|line| lex::split_word(&line.text).0)
            .filter(|word| word.starts_with('%'));
        let values: FxHashSet<String> = results.map(str::to_owned).collect();
        for line in &mut item.lines {
            match line.kind {
                LineKind::Unpacked if line.depth > 1 => mark_globals(line),
                LineKind::Instruction | LineKind::Unpacked | LineKind::Directive => {
                    mark_names(line, &values, &self.blocks)
                }
                _ => {}
            }
        }
        item
    }
}

fn mark_names(line: &mut CodeLine, values: &FxHashSet<String>, blocks: &FxHashSet<String>) {
    // The quotes of an unpacked `llvmcall` do not pair up within a line.
    let text = line.text.replace("\"\"\"", "   ");
    let has_blocks = lex::contains_any(&text, &["goto ", "φ (", "enter "]);
    for token in lex::tokens(&text, Language::Typed) {
        let is_kind = matches!(token.text, "builtin" | "intrinsic")
            && text[token.range().end..].starts_with(' ');
        if values.contains(token.text) {
            line.mark(token.range(), MarkRole::Local(LocalClass::VALUE));
        } else if has_blocks && blocks.contains(token.text) {
            line.mark(token.range(), MarkRole::Local(LocalClass::LABEL));
        } else if is_kind && (token.start == 0 || text[..token.start].ends_with("= ")) {
            line.mark(token.start..token.range().end + 1, MarkRole::Ignored);
        } else if token.kind == lex::TokenKind::Quoted
            && (text[..token.start].ends_with("var") || text[..token.start].ends_with("Symbol("))
        {
            // Closures and generated names are numbered in order of definition: `var"#3#4"`.
            for (at, _) in token.text.match_indices('#') {
                let start = token.start + at + 1;
                let digits = text[start..].bytes().take_while(u8::is_ascii_digit).count();
                if digits > 0 {
                    line.mark(start..start + digits, MarkRole::Local(LocalClass::COUNTER));
                }
            }
        }
    }
    julia::mark_addresses_in_typed(line);
}

fn mark_globals(line: &mut CodeLine) {
    line.mark_all(|text| {
        let globals = lex::words(text, Language::Llvm).filter(|word| word.text.starts_with('@'));
        let numbered =
            globals.filter(|word| crate::names::is_decorated(lex::unquote(&word.text[1..])));
        numbered.map(|word| (word.start + 1..word.range().end, MarkRole::Symbol)).collect()
    });
}

/// `statement` with its string of IR over several lines, or nothing if it has none.
fn unpack_llvmcall(statement: &CodeLine) -> Vec<CodeLine> {
    let text = &statement.text;
    let is_ir = |token: &lex::Lexeme| {
        let is_argument = text[..token.start].trim_end_matches(['(', ')']).ends_with("llvmcall");
        let is_module = token.text.contains("define ") && token.text.contains("ret ")
            || token.text.contains("; ModuleID");
        token.kind == lex::TokenKind::Quoted && (is_argument || is_module)
    };
    let Some(string) =
        lex::tokens(text, Language::Typed).filter(|token| token.text.starts_with('"')).find(is_ir)
    else {
        return Vec::new();
    };
    let line = |text: &str, depth| {
        CodeLine::new(LineKind::Unpacked, text).at_depth(depth).at(&statement.source)
    };
    let mut lines = vec![line(&format!("{}\"\"\"", &text[..string.start]), 1)];
    let mut in_function = false;
    for inner in unescape(lex::unquote(string.text)).lines() {
        let (code, comment) = lex::split_comment(inner, |rest| rest[0] == b';');
        in_function &= code != "}";
        match code {
            "" if comment.is_empty() => {}
            "" => lines.push(CodeLine::comment(comment).at_depth(2)),
            _ if code.starts_with("source_filename") => {
                lines.push(CodeLine { kind: LineKind::Metadata, ..line(code, 2) })
            }
            _ => lines.push(
                line(code, 2 + u8::from(in_function && !code.ends_with(':'))).with_comment(comment),
            ),
        }
        in_function |= code.starts_with("define") && code.ends_with('{');
    }
    lines.push(line(&format!("\"\"\"{}", &text[string.range().end..]), 1));
    lines
}

/// Undoes the escapes that Julia prints for ordinary text. Others stay as they are.
fn unescape(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            None => plain.push(character),
            Some('n') => plain.push('\n'),
            Some('t') => plain.push('\t'),
            Some(escaped @ ('"' | '\\' | '$')) => plain.push(escaped),
            Some(other) => plain.extend(['\\', other]),
        }
    }
    plain
}
