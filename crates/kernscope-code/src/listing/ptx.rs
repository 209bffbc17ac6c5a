//! NVIDIA's PTX, as NVVM, LLVM and Triton write it.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::line_table::LineTable;
use super::ptx_statements::{self, PtxStatement, is_header};
use super::{UNNAMED, julia, ptx_fragment, split_modules};
use crate::model::{CodeLine, Item, ItemKind, LineKind, LocalClass, MarkRole, Unit};
use crate::resources::Resources;
use crate::{Error, Language, lex};

const SPACES: [&str; 6] = [".global", ".const", ".shared", ".local", ".param", ".tex"];

pub fn parse(text: &str) -> Result<Vec<Unit>, Error> {
    split_modules(text, ".version").into_par_iter().map(parse_module).collect()
}

fn parse_module(text: &str) -> Result<Unit, Error> {
    let (statements, unfinished) = ptx_statements::cut(text);
    let mut table = LineTable::new(text);
    let mut unit = Unit::default();
    let fragment_length = ptx_fragment::length(&statements);
    let mut statements = statements.into_iter();
    if fragment_length > 0 {
        let mut item = Item { is_fragment: true, ..Item::new(ItemKind::Kernel, UNNAMED) };
        let mut fragment = statements.by_ref().take(fragment_length);
        // It may close blocks that were opened above it.
        while read_body(&mut item, &mut fragment, &mut table, 1) {}
        item.resources = Resources::default();
        unit.items.push(item);
    }
    let mut in_debug_section = false;
    while let Some(statement) = statements.next() {
        let code = statement.code.as_str();
        let (word, rest) = lex::split_word(code);
        let kind = match word {
            "" => LineKind::Comment,
            _ if in_debug_section || word == ".section" => {
                in_debug_section = !code.contains('}');
                LineKind::Debug
            }
            ".file" | ".loc" | "@@DWARF" => LineKind::Debug,
            ".version" => LineKind::Metadata,
            ".target" => {
                unit.arch = rest.split(',').next().map(str::to_owned);
                let mut line = to_line(LineKind::Directive, statement);
                if let Some(at) = line.text.find(", debug") {
                    line.mark(at..at + ", debug".len(), MarkRole::Debug);
                }
                unit.remainder.push(line);
                continue;
            }
            _ if is_header(code) => {
                unit.items.push(function(&statement, &mut statements, &mut table)?);
                continue;
            }
            _ => match Variable::parse(code) {
                Some(variable) => {
                    let mut item = Item::new(variable.kind(code), variable.name);
                    variable.add_to(&mut item.resources);
                    unit.items.push(
                        item.with_lines([to_line(LineKind::Directive, statement).at_depth(0)]),
                    );
                    continue;
                }
                None => LineKind::Directive,
            },
        };
        unit.remainder.push(to_line(kind, statement));
    }
    if !unfinished.is_empty() {
        unit.remainder.push(CodeLine::new(LineKind::Directive, &unfinished));
    }
    let keys: FxHashSet<String> = unit.items.iter().map(|item| item.key.clone()).collect();
    let is_julia = julia::wrote(text);
    unit.items.par_iter_mut().for_each(|item| {
        let written =
            if item.is_fragment { ptx_fragment::written_first(&item.lines) } else { Vec::new() };
        mark_names(&mut item.lines, &keys, written);
        item.demote_unused_labels();
        if is_julia {
            julia::mark_addresses_in_assembly(&mut item.lines, Language::Ptx);
        }
    });
    mark_names(&mut unit.remainder, &keys, Vec::new());
    Ok(unit)
}

fn to_line(kind: LineKind, PtxStatement { code, comment, shares_line }: PtxStatement) -> CodeLine {
    CodeLine { shares_line, ..CodeLine::verbatim(kind, code).with_comment(&comment) }
}

fn function(
    header: &PtxStatement,
    statements: &mut impl Iterator<Item = PtxStatement>,
    table: &mut LineTable,
) -> Result<Item, Error> {
    let mut item = open_function(&header.code);
    if item.kind == ItemKind::Declaration || read_body(&mut item, statements, table, 0) {
        return Ok(item);
    }
    Err(Error::truncated(Language::Ptx, &item.key))
}

/// Adds statements to `item`, `depth` blocks deep, until the outermost closes. False if it does not.
fn read_body(
    item: &mut Item,
    statements: &mut impl Iterator<Item = PtxStatement>,
    table: &mut LineTable,
    mut depth: u32,
) -> bool {
    let mut source = None;
    for statement in statements {
        let (word, rest) = lex::split_word(&statement.code);
        let kind = match word {
            "" => LineKind::Comment,
            ".loc" => {
                source = table.locate(rest);
                LineKind::Debug
            }
            ".file" => LineKind::Debug,
            ".reg" if rest.ends_with(">;") && !rest.contains(',') => LineKind::Numbering,
            _ if word.ends_with(':') => LineKind::Label,
            _ if word.starts_with(['.', '{', '}']) => LineKind::Directive,
            _ => LineKind::Instruction,
        };
        if let Some(variable) =
            Variable::parse(&statement.code).filter(|found| found.space != ".param")
        {
            variable.add_to(&mut item.resources);
        }
        let (opens, closes) = (word == "{", word == "}");
        depth = depth.saturating_sub(closes.into());
        let indent = if kind == LineKind::Label { 0 } else { depth.min(8) as u8 };
        depth += u32::from(opens);
        item.lines.push(to_line(kind, statement).at_depth(indent).at(&source));
        if closes && depth == 0 {
            return true;
        }
    }
    false
}

/// An item with its header laid out: the name, then a line for each parameter.
fn open_function(header: &str) -> Item {
    let mut depth = 0;
    let name = lex::tokens(header, Language::Ptx).find(|token| {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        depth == 0 && token.kind == lex::TokenKind::Word && !token.text.starts_with('.')
    });
    let (opening, rest) = header.split_at(name.map_or(header.len(), |name| name.range().end));
    let kind = match () {
        _ if header.ends_with(';') && !header.contains(".pragma") => ItemKind::Declaration,
        _ if opening.contains(".entry") => ItemKind::Kernel,
        _ => ItemKind::Function,
    };
    let mut item = Item::new(kind, name.map_or("", |name| name.text));
    let inside = rest.trim_ascii_start().strip_prefix('(').and_then(|rest| rest.split_once(')'));
    let (parameters, tuning) =
        inside.map_or((Vec::new(), rest), |(list, tuning)| (lex::list_items(list), tuning));
    let line = |text: String, depth| CodeLine::verbatim(LineKind::Directive, text).at_depth(depth);
    if kind == ItemKind::Declaration || parameters.is_empty() {
        item.lines.push(line(format!("{opening}({}){tuning}", parameters.join(", ")), 0));
    } else {
        item.lines.push(line(format!("{opening}("), 0));
        for (at, parameter) in parameters.iter().enumerate() {
            let mut line = line(format!("{parameter},"), 1);
            // So that a parameter added at the end is one changed line.
            line.mark(parameter.len()..line.text.len(), MarkRole::Ignored);
            if at + 1 == parameters.len() {
                line = CodeLine { text: (*parameter).to_owned(), marks: Vec::new(), ..line };
            }
            item.lines.push(line);
        }
        item.lines.push(line(format!("){tuning}"), 0));
    }
    let parameters = parameters.iter().filter_map(|parameter| Variable::parse(parameter));
    item.resources.parameter_bytes = Some(0);
    parameters.for_each(|parameter| parameter.add_to(&mut item.resources));
    item.resources.block_size = [".reqntid", ".maxntid"].iter().find_map(|directive| {
        let sizes =
            tuning.split_once(directive)?.1.split([' ', ',']).filter(|word| !word.is_empty());
        sizes.map_while(lex::number).reduce(u64::saturating_mul)
    });
    item
}

/// A declaration such as `.extern .shared .align 4 .b8 line[]`.
struct Variable<'a> {
    space: &'a str,
    name: &'a str,
    alignment: u64,
    /// Nothing for an array of open length.
    bytes: Option<u64>,
}

impl<'a> Variable<'a> {
    fn parse(code: &'a str) -> Option<Self> {
        if !code.starts_with('.') {
            return None;
        }
        let declarator = code.split('=').next()?;
        let (mut space, mut size, mut lanes) = (None, 1, 1);
        for word in lex::words(declarator, Language::Ptx) {
            let Some(directive) = word.text.strip_prefix('.') else {
                if lex::is_digits(word.text) {
                    continue;
                }
                let mut lengths = declarator[word.range().end..].split('[').skip(1);
                let bytes = lengths.try_fold(size * lanes, |bytes: u64, length| {
                    Some(bytes.saturating_mul(lex::number(length.split(']').next()?)?))
                });
                // On a pointer, `.align` describes what it points to.
                let stated = lex::number_after(declarator, ".align")
                    .filter(|_| !declarator.contains(".ptr"));
                let alignment = stated.unwrap_or(size * lanes).max(1);
                return Some(Variable { space: space?, name: word.text, alignment, bytes });
            };
            let number = || directive[1..].parse::<u16>().ok().map(u64::from);
            match directive.as_bytes().first() {
                _ if SPACES.contains(&word.text) => space = space.or(Some(word.text)),
                Some(b'b' | b'u' | b's' | b'f') => size = number().map_or(size, |bits| bits / 8),
                Some(b'v') => lanes = number().unwrap_or(lanes),
                _ => {}
            }
        }
        None
    }

    fn kind(&self, code: &str) -> ItemKind {
        let made_up = ["$", "_$", "__unnamed", "__const", "__T2", "_j_", "exception", "anon_"];
        let is_literal = code.contains('=')
            && !code.starts_with(".visible")
            && lex::starts_with_any(self.name, &made_up);
        if self.space == ".shared" || is_literal { ItemKind::Constant } else { ItemKind::Variable }
    }

    fn add_to(&self, resources: &mut Resources) {
        let total = match self.space {
            ".shared" if self.bytes.is_none() => return resources.dynamic_shared = Some(true),
            ".shared" => &mut resources.shared_bytes,
            ".const" => &mut resources.constant_bytes,
            ".local" => &mut resources.stack_bytes,
            ".param" => &mut resources.parameter_bytes,
            _ => return,
        };
        let start = total.unwrap_or(0).checked_next_multiple_of(self.alignment).unwrap_or(u64::MAX);
        *total = Some(start.saturating_add(self.bytes.unwrap_or(0)));
    }
}

/// The names that a function declares. Anything else, such as `%tid.x`, means what it says.
#[derive(Default)]
struct DeclaredNames {
    names: FxHashMap<String, LocalClass>,
    /// `%r` for `%r<36>`.
    families: FxHashMap<String, LocalClass>,
}

impl DeclaredNames {
    fn declare(&mut self, line: &CodeLine) {
        let text = line.text.as_str();
        if line.kind == LineKind::Label {
            self.names.insert(text.trim_end_matches(':').to_owned(), LocalClass::LABEL);
        } else if text.starts_with(".reg") {
            let is_name =
                |word: &lex::Lexeme| !word.text.starts_with('.') && !lex::is_digits(word.text);
            let names: Vec<_> = lex::words(text, Language::Ptx).filter(is_name).collect();
            for name in &names {
                let is_family = text[name.range().end..].starts_with('<');
                let table = if is_family { &mut self.families } else { &mut self.names };
                table.insert(name.text.to_owned(), LocalClass::of_type(&text[..names[0].start]));
            }
        } else if is_header(text) || line.depth > 0 && text.starts_with('.') {
            let variables =
                text.split(['(', ',']).filter_map(|part| Variable::parse(part.trim_ascii()));
            self.names
                .extend(variables.map(|variable| (variable.name.to_owned(), LocalClass::VALUE)));
        }
    }

    fn class_of(&self, name: &str) -> Option<LocalClass> {
        let digits = name.bytes().rev().take_while(u8::is_ascii_digit).count();
        let family = &name[..name.len() - digits];
        let member = || self.families.get(family).filter(|_| digits > 0);
        member().or_else(|| self.names.get(name)).copied()
    }
}

/// `undeclared` are registers that count as the lines' own although they do not declare them.
fn mark_names(
    lines: &mut [CodeLine],
    keys: &FxHashSet<String>,
    undeclared: Vec<(String, LocalClass)>,
) {
    let mut scope =
        DeclaredNames { names: undeclared.into_iter().collect(), ..DeclaredNames::default() };
    let is_code =
        |line: &&mut CodeLine| line.kind.is_compared() || line.kind == LineKind::Numbering;
    lines.iter_mut().filter(is_code).for_each(|line| scope.declare(line));
    let mut found = Vec::new();
    for line in lines.iter_mut().filter(|line| line.kind.is_compared()) {
        let opcode = match line.kind {
            LineKind::Instruction => usize::from(line.text.starts_with('@')),
            _ => usize::MAX,
        };
        for (at, word) in lex::words(&line.text, Language::Ptx).enumerate() {
            // `%v.x` is a lane of the register `%v`.
            let name = &word.text[..word.text.bytes().take_while(|&byte| byte != b'.').count()];
            if at == opcode || name.is_empty() {
                continue;
            }
            let local = scope.class_of(name).map(MarkRole::Local);
            let role = local.or_else(|| keys.contains(name).then_some(MarkRole::Symbol));
            found.extend(role.map(|role| (word.start..word.start + name.len(), role)));
        }
        line.marks.reserve_exact(found.len());
        found.drain(..).for_each(|(range, role)| line.mark(range, role));
    }
}
