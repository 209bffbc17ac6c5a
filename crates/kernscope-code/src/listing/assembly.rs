//! Assembler source as GCC, LLVM and Julia write it, for a CPU or for an AMD GPU.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::julia::{self, Frames};
use super::line_table::LineTable;
use super::{UNNAMED, gcn, julia_distances, split_modules};
use crate::model::{CodeLine, Item, ItemKind, LineKind, LocalClass, MarkRole, Unit};
use crate::{Error, Language, Location, lex, names};

/// Directives about linkage and tools, which lay down no bytes.
const BOOKKEEPING: [&str; 19] = [
    ".addrsig",
    ".addrsig_sym",
    ".att_syntax",
    ".build_version",
    ".def",
    ".endef",
    ".global",
    ".globl",
    ".hidden",
    ".ident",
    ".intel_syntax",
    ".local",
    ".private_extern",
    ".protected",
    ".scl",
    ".subsections_via_symbols",
    ".weak",
    ".weak_def_can_be_hidden",
    ".weak_definition",
];

/// Whether a line that splits into `word` and `rest` shows that the text is assembly.
pub fn is_evident_in(word: &str, rest: &str) -> bool {
    let is_directive =
        matches!(word, ".text" | ".globl" | ".p2align" | ".amdgcn_target" | ".cfi_startproc");
    let is_host = lex::starts_with_any(word, &["mov", "vmov", "push", "lea", "ldr", "stp"])
        && lex::contains_any(rest, &["%r", "%e", "rbp", "rax", "rdi", "xmm", "x29", "[sp", "[x"]);
    is_directive
        || is_host
        || gcn::is_opcode(word) && lex::starts_with_any(rest, &["v0", "v1", "v[", "s0", "s["])
}

pub fn parse(text: &str) -> Result<Vec<(Language, Unit)>, Error> {
    let is_gcn = text.lines().take(2000).any(|line| {
        let (word, rest) = lex::split_word(line.trim_ascii());
        word.starts_with(".amdgcn")
            || gcn::is_opcode(word) && !word.ends_with(':') && rest.contains(',')
    });
    let language = if is_gcn { Language::Gcn } else { Language::Host };
    let modules = split_modules(text, ".amdgcn_target").into_par_iter();
    modules.map(|text| Ok((language, AssemblyParser::new(text, language).parse(text)?))).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum SectionKind {
    Code,
    Data { is_constant: bool },
    Debug,
}

impl SectionKind {
    fn named(operands: &str) -> Self {
        let operands = operands.trim_start_matches('"');
        if lex::starts_with_any(
            operands,
            &[".debug", ".zdebug", "__DWARF", ".note", ".eh_frame", ".comment", ".GCC.command"],
        ) {
            SectionKind::Debug
        } else if lex::starts_with_any(
            operands,
            &[".text", ".ltext", "__TEXT,__text", ".init,", ".fini,"],
        ) || operands.contains(",\"ax")
        {
            SectionKind::Code
        } else {
            SectionKind::Data {
                is_constant: lex::contains_any(
                    operands,
                    &["rodata", ".rdata", "__TEXT", ".rel.ro"],
                ),
            }
        }
    }
}

struct AssemblyParser<'a> {
    language: Language,
    unit: Unit,
    section: SectionKind,
    earlier_sections: Vec<SectionKind>,
    /// The items that code and data now go to.
    function: Option<usize>,
    data: Option<usize>,
    /// The last function, which AMD's descriptors and comments follow.
    latest: Option<usize>,
    /// The symbols that `.type` has called functions. ELF marks them all so.
    functions: FxHashSet<&'a str>,
    is_mach_o: bool,
    exported: FxHashSet<&'a str>,
    table: LineTable<'a>,
    frames: Frames,
    source: Option<Arc<Location>>,
}

impl<'a> AssemblyParser<'a> {
    fn new(text: &'a str, language: Language) -> Self {
        AssemblyParser {
            language,
            unit: Unit::default(),
            section: SectionKind::Code,
            earlier_sections: Vec::new(),
            function: None,
            data: None,
            latest: None,
            functions: FxHashSet::default(),
            is_mach_o: text.contains("__TEXT,"),
            exported: FxHashSet::default(),
            table: LineTable::new(text),
            frames: Frames::default(),
            source: None,
        }
    }

    fn parse(mut self, text: &'a str) -> Result<Unit, Error> {
        let mut lines = text.lines();
        let mut yaml = Vec::new();
        while let Some(line) = lines.next() {
            let (mut code, comment) = self.split_comment(line.trim_ascii());
            while let Some((label, rest)) = split_label(code) {
                self.label(label, if rest.is_empty() { comment } else { "" });
                code = rest;
            }
            match lex::split_word(code) {
                ("", _) if line.trim_ascii() == comment => self.comment(comment),
                ("", _) => {}
                (".amdgpu_metadata", _) => yaml.extend(
                    lines.by_ref().take_while(|line| !line.contains(".end_amdgpu_metadata")),
                ),
                (word, rest) if word.starts_with('.') => self.directive(
                    word,
                    rest,
                    CodeLine::new(LineKind::Directive, code).with_comment(comment),
                ),
                (_, rest) if rest.starts_with("= ") => self
                    .assignment(lex::split_word(code).0, CodeLine::new(LineKind::Directive, code)),
                _ => self
                    .instruction(CodeLine::new(LineKind::Instruction, code).with_comment(comment)),
            }
        }
        let outnumbers =
            |(start, end): (&str, &str)| text.matches(start).count() > text.matches(end).count();
        let brackets =
            [(".cfi_startproc", ".cfi_endproc"), ("-- Begin function", "-- End function")];
        if let Some(open) = self.function.filter(|_| brackets.into_iter().any(outnumbers)) {
            return Err(Error::truncated(self.language, &self.unit.items[open].key));
        }
        let is_julia = self.frames.function.is_some() || julia::wrote(text);
        let mut unit = self.unit;
        merge_jump_tables(&mut unit.items, self.language);
        let keys: FxHashSet<String> = unit.items.iter().map(|item| item.key.clone()).collect();
        unit.items.par_iter_mut().for_each(|item| {
            item.demote_padding(|text| is_alignment(lex::split_word(text).0));
            mark_names(&mut item.lines, &keys, self.language);
            item.demote_unused_labels();
            gcn::count_spills(item);
            if is_julia && self.language == Language::Host {
                julia::mark_addresses_in_assembly(&mut item.lines, self.language);
                julia_distances::mark(&mut item.lines);
            }
        });
        mark_names(&mut unit.remainder, &keys, self.language);
        gcn::read_metadata(&yaml, &mut unit);
        Ok(unit)
    }

    /// `#` opens a comment on x86 but a number on Arm, and `;` a comment or a second statement.
    fn split_comment<'l>(&self, line: &'l str) -> (&'l str, &'l str) {
        let is_preprocessor =
            lex::starts_with_any(line, &["#define", "#include", "#if", "#el", "#endif", "#undef"]);
        if line.starts_with([';', '#', '@']) && !is_preprocessor {
            return ("", line);
        }
        let has_semicolon_comments = self.language == Language::Gcn || self.is_mach_o;
        lex::split_comment(line, |rest| match rest {
            [b';', ..] => has_semicolon_comments,
            [b'/', b'/', ..] | [b'#', b' ' | b'#' | b'\t', ..] | [b' ' | b'\t', b'@', b' ', ..] => {
                true
            }
            _ => false,
        })
    }

    fn push(&mut self, line: CodeLine) {
        let item = match self.section {
            SectionKind::Code => self.function,
            SectionKind::Data { .. } => self.data,
            SectionKind::Debug => {
                return self.unit.remainder.push(CodeLine { kind: LineKind::Debug, ..line });
            }
        };
        item.map_or(&mut self.unit.remainder, |at| &mut self.unit.items[at].lines).push(line);
    }

    fn open(&mut self, kind: ItemKind, name: &str, lines: Vec<CodeLine>) -> Option<usize> {
        self.unit.items.push(Item::new(kind, lex::unquote(name)).with_lines(lines));
        Some(self.unit.items.len() - 1)
    }

    fn label(&mut self, name: &str, comment: &str) {
        let bare = lex::unquote(name);
        let is_numbered =
            bare.strip_prefix('L').is_some_and(lex::is_digits) || lex::is_digits(bare);
        let is_local = is_numbered
            || lex::starts_with_any(bare, &[".L", "$L", "BB"]) && !self.exported.contains(bare)
            || self.is_mach_o && bare.starts_with(['L', 'l']);
        let is_unannounced = !self.functions.is_empty() && !self.functions.contains(bare);
        let heading = || vec![CodeLine::heading(name).with_comment(comment)];
        match self.section {
            SectionKind::Code
                if self.function.is_some()
                    && (is_local || bare.contains(".cold") || is_unannounced) =>
            {
                // `1:` is found by position, as `1f` or `1b`, so it cannot be renamed.
                let line = if lex::is_digits(bare) {
                    CodeLine::verbatim(LineKind::Label, format!("{name}:"))
                } else {
                    CodeLine::label(name)
                };
                self.push(line.with_comment(comment));
            }
            SectionKind::Code if !is_local => {
                self.function = self.open(ItemKind::Function, name, heading());
                (self.latest, self.source) = (self.function, None);
            }
            SectionKind::Code if is_numbered => self.instruction(CodeLine::label(name)),
            // On Windows, such a literal's name spells its value.
            SectionKind::Data { .. }
                if lex::starts_with_any(bare, &["__real@", "__xmm@", "__ymm@", "__zmm@"]) =>
            {
                self.data = self.open(ItemKind::Value, name, heading());
            }
            SectionKind::Data { is_constant } => {
                let is_literal = is_local || is_constant && !self.exported.contains(bare);
                self.data = self.open(
                    if is_literal { ItemKind::Constant } else { ItemKind::Variable },
                    name,
                    heading(),
                );
            }
            _ => self.push(CodeLine::verbatim(LineKind::Metadata, format!("{name}:"))),
        }
    }

    fn comment(&mut self, comment: &str) {
        if comment.strip_prefix(';').is_some_and(|rest| self.frames.read(rest)) {
            self.source = self.frames.current.clone();
            return self.push(CodeLine::new(LineKind::Debug, comment));
        }
        match self.latest.filter(|_| self.language == Language::Gcn && self.function.is_none()) {
            Some(at) => {
                gcn::read_comment(comment, &mut self.unit.items[at].resources);
                self.unit.items[at].lines.push(CodeLine::comment(comment));
            }
            None if !comment.is_empty() => self.push(CodeLine::comment(comment)),
            None => {}
        }
    }

    fn instruction(&mut self, line: CodeLine) {
        if self.section == SectionKind::Code && self.function.is_none() {
            // Julia can print a function with no label at all.
            let name = self.frames.function.clone().unwrap_or_else(|| UNNAMED.to_owned());
            self.function = self.open(ItemKind::Function, &name, Vec::new());
        }
        self.push(line.at(&self.source));
    }

    fn assignment(&mut self, name: &str, line: CodeLine) {
        if self.section == SectionKind::Debug {
            return self.push(line);
        }
        let bare = lex::unquote(name);
        let is_variable = bare.contains('.') && !bare.ends_with(".jit");
        self.open(
            if is_variable { ItemKind::Note } else { ItemKind::Variable },
            name,
            vec![line.at_depth(0)],
        );
    }

    fn directive(&mut self, word: &str, rest: &'a str, mut line: CodeLine) {
        let subject =
            &rest[..lex::find_unquoted(rest, |rest| rest[0] == b',').unwrap_or(rest.len())];
        line.kind = match word {
            ".text" | ".data" | ".bss" | ".section" | ".pushsection" | ".popsection"
            | ".previous" => {
                self.switch_section(word, rest);
                LineKind::Metadata
            }
            ".loc" => {
                self.source = self.table.locate(rest);
                LineKind::Debug
            }
            ".file" | ".loh" => LineKind::Debug,
            _ if lex::starts_with_any(word, &[".cfi_", ".cv_", ".seh_"]) => LineKind::Debug,
            ".size" => {
                let is_it = |at: &usize| self.unit.items[*at].key == lex::unquote(subject);
                self.function = self.function.filter(|at| !is_it(at));
                LineKind::Metadata
            }
            ".type" => {
                self.functions.extend(rest.ends_with("function").then(|| lex::unquote(subject)));
                LineKind::Metadata
            }
            _ if BOOKKEEPING.contains(&word) => {
                self.exported.extend(
                    (word.starts_with(".glob") || word == ".weak").then(|| lex::unquote(subject)),
                );
                LineKind::Metadata
            }
            ".set" | ".equ" => return self.assignment(subject, line),
            ".comm" | ".lcomm" | ".amdgpu_lds" | ".zerofill" => {
                // Mach-O's `.zerofill` names a segment and a section first.
                let name =
                    rest.split(',').nth(2).filter(|_| word == ".zerofill").unwrap_or(subject);
                self.open(ItemKind::Variable, name, vec![line.at_depth(0)]);
                return;
            }
            ".amdgcn_target" => {
                self.unit.arch = gcn::arch(rest);
                return self.unit.remainder.push(line);
            }
            ".amdhsa_code_object_version" => return self.unit.remainder.push(line),
            _ if lex::starts_with_any(word, &[".amdhsa_", ".end_amdhsa_"]) => {
                return self.descriptor(word, rest, line);
            }
            _ if is_alignment(word)
                && self.section == SectionKind::Code
                && self.function.is_some() =>
            {
                LineKind::Attribute
            }
            _ if is_alignment(word) && self.data.is_some() && self.section != SectionKind::Code => {
                LineKind::Directive
            }
            _ if is_alignment(word) => LineKind::Metadata,
            // AMD pads the end of the code against prefetching.
            ".fill"
                if self.language == Language::Gcn
                    && self.section == SectionKind::Code
                    && self.function.is_none() =>
            {
                LineKind::Metadata
            }
            _ => LineKind::Directive,
        };
        self.push(line.at(&self.source));
    }

    fn switch_section(&mut self, word: &str, operands: &str) {
        let next = match word {
            ".popsection" | ".previous" => self.earlier_sections.pop().unwrap_or(SectionKind::Code),
            ".section" | ".pushsection" => SectionKind::named(operands),
            _ => SectionKind::named(word),
        };
        if word != ".popsection" {
            self.earlier_sections.push(self.section);
        }
        (self.section, self.data) = (next, None);
    }

    /// A line of a kernel's descriptor, which follows its code.
    fn descriptor(&mut self, word: &str, operands: &str, line: CodeLine) {
        if word == ".amdhsa_kernel" {
            self.latest =
                self.unit.items.iter().rposition(|item| item.key == lex::unquote(operands));
        }
        let Some(at) = self.latest else { return self.unit.remainder.push(line) };
        let kernel = &mut self.unit.items[at];
        kernel.kind = ItemKind::Kernel;
        kernel.lines.push(CodeLine { kind: LineKind::Attribute, ..line });
    }
}

fn is_alignment(directive: &str) -> bool {
    lex::starts_with_any(directive, &[".p2align", ".align", ".balign"])
}

fn split_label(code: &str) -> Option<(&str, &str)> {
    let length = match code.starts_with('"') {
        true => lex::quoted_length(code.as_bytes()),
        false => code.bytes().take_while(|&byte| lex::is_word_byte(byte) || byte == b'@').count(),
    };
    let rest = code[length..].strip_prefix(':').filter(|_| length > 0)?;
    Some((&code[..length], rest.trim_ascii_start()))
}

/// The words of `line` that could be symbols or labels, with their places.
fn candidates(
    line: &CodeLine,
    language: Language,
) -> impl Iterator<Item = (std::ops::Range<usize>, &str)> {
    let holds_text = lex::starts_with_any(&line.text, &[".asci", ".string"]);
    let tokens = lex::tokens(&line.text, language).filter(move |token| match token.kind {
        lex::TokenKind::Word => token.start > 0 || line.text.contains(" = "),
        kind => kind == lex::TokenKind::Quoted && !holds_text,
    });
    tokens.map(|token| {
        // `$` makes an immediate of a symbol.
        let name = token.text.strip_prefix('$').unwrap_or(token.text);
        (token.range().end - name.len()..token.range().end, lex::unquote(name))
    })
}

fn labels(lines: &[CodeLine]) -> impl Iterator<Item = &str> {
    let labels = lines.iter().filter(|line| line.kind == LineKind::Label);
    labels.filter_map(|line| Some(line.marks.first()?.name(&line.text)))
}

/// Moves data that holds a function's labels into that function, where those labels mean something.
fn merge_jump_tables(items: &mut Vec<Item>, language: Language) {
    let owners: FxHashMap<&str, usize> = items
        .iter()
        .enumerate()
        .flat_map(|(at, item)| labels(&item.lines).map(move |label| (label, at)))
        .collect();
    let owner = |item: &Item| {
        let mut words = item
            .compared()
            .filter(|_| item.kind == ItemKind::Constant)
            .flat_map(|line| candidates(line, language));
        words.find_map(|(_, word)| owners.get(word).copied())
    };
    let moves: Vec<Option<usize>> = items.iter().map(owner).collect();
    for (table, function) in
        moves.iter().enumerate().filter_map(|(table, function)| Some((table, (*function)?)))
    {
        let mut lines = std::mem::take(&mut items[table].lines);
        lines[0] = CodeLine::label(&items[table].key);
        items[function].demote_padding(|text| is_alignment(lex::split_word(text).0));
        items[function].lines.extend(lines);
    }
    let mut moves = moves.iter();
    items.retain(|_| moves.next().is_some_and(Option::is_none));
}

fn mark_names(lines: &mut [CodeLine], keys: &FxHashSet<String>, language: Language) {
    let labels: FxHashSet<String> = labels(lines).map(str::to_owned).collect();
    for line in lines.iter_mut().filter(|line| line.kind.is_compared()) {
        let role = |(range, name): (_, &str)| match labels.contains(name) {
            true => Some((range, MarkRole::Local(LocalClass::LABEL))),
            false => (keys.contains(name) || names::is_decorated(name))
                .then_some((range, MarkRole::Symbol)),
        };
        let marks: Vec<_> = candidates(line, language).filter_map(role).collect();
        line.mark_all(|_| marks);
    }
}
