//! What every parser produces: items made of lines, with the names in each line marked.

use std::ops::Range;
use std::sync::Arc;

use crate::resources::Resources;
use crate::{Location, lex};

/// What a line is. That alone decides whether it is compared, and when it is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LineKind {
    Instruction,
    Label,
    /// A header, a declaration, data, or anything that was not understood.
    Directive,
    /// Part of the code's meaning, but too wordy to show unasked.
    Attribute,
    /// A line of an `llvmcall`, laid out.
    Unpacked,
    /// The same `llvmcall` as Julia prints it.
    Packed,
    /// Shown, but only the result of numbering (`.reg .b32 %r<36>`).
    Numbering,
    /// Linkage, sections, padding, tool versions and labels that nothing uses.
    Metadata,
    Debug,
    /// A line that is all comment.
    Comment,
}

impl LineKind {
    pub fn is_compared(self) -> bool {
        use LineKind::*;
        matches!(self, Instruction | Label | Directive | Attribute | Unpacked)
    }
}

/// What a stretch of a line means, where that is not its spelling.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MarkRole {
    /// A name that may be replaced throughout its item, by another of the same class.
    Local(LocalClass),
    /// The key of an item. Linking turns it into [`MarkRole::Item`].
    Symbol,
    Item(u32),
    /// Debug information within a line.
    Debug,
    /// Shown, but not compared.
    Ignored,
}

/// Which locals can stand for each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LocalClass(pub u32);

impl LocalClass {
    pub const VALUE: LocalClass = LocalClass(0);
    pub const LABEL: LocalClass = LocalClass(1);
    pub const ADDRESS: LocalClass = LocalClass(2);
    pub const COUNTER: LocalClass = LocalClass(3);
    /// A number that is added to an address, and may be the distance to another.
    pub const DISTANCE: LocalClass = LocalClass(8);

    /// The class of the registers that are declared with `declared_type`.
    pub fn of_type(declared_type: &str) -> LocalClass {
        LocalClass(xxhash_rust::xxh3::xxh3_64(declared_type.as_bytes()) as u32 | 4)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Mark {
    start: u32,
    end: u32,
    pub role: MarkRole,
}

impl Mark {
    pub fn new(range: Range<usize>, role: MarkRole) -> Self {
        Mark { start: range.start as u32, end: range.end as u32, role }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The name that the mark covers in `text`.
    pub fn name(self, text: &str) -> &str {
        lex::unquote(&text[self.range()])
    }
}

#[derive(Debug, Clone)]
pub struct CodeLine {
    pub kind: LineKind,
    /// The code, without indentation or comment.
    pub text: String,
    /// In order, and never overlapping.
    pub marks: Vec<Mark>,
    pub comment: Option<Box<str>>,
    pub source: Option<Arc<Location>>,
    /// Levels of indentation.
    pub depth: u8,
    /// Whether the file had this statement on the line of the one before.
    pub shares_line: bool,
}

impl CodeLine {
    /// A line with its white space collapsed.
    pub fn new(kind: LineKind, text: &str) -> Self {
        CodeLine::verbatim(kind, lex::collapse(text))
    }

    pub fn verbatim(kind: LineKind, text: String) -> Self {
        let depth = u8::from(kind != LineKind::Label);
        CodeLine {
            kind,
            text,
            marks: Vec::new(),
            comment: None,
            source: None,
            depth,
            shares_line: false,
        }
    }

    pub fn comment(comment: &str) -> Self {
        CodeLine::verbatim(LineKind::Comment, String::new()).with_comment(comment)
    }

    /// `name:`, which defines a local label.
    pub fn label(name: &str) -> Self {
        let mut line = CodeLine::verbatim(LineKind::Label, format!("{name}:"));
        line.mark(0..name.len(), MarkRole::Local(LocalClass::LABEL));
        line
    }

    /// `key:`, which opens the item of that key.
    pub fn heading(key: &str) -> Self {
        let mut line = CodeLine::verbatim(LineKind::Directive, format!("{key}:")).at_depth(0);
        line.mark(0..key.len(), MarkRole::Symbol);
        line
    }

    pub fn with_comment(self, comment: &str) -> Self {
        CodeLine { comment: (!comment.is_empty()).then(|| lex::collapse(comment).into()), ..self }
    }

    pub fn at_depth(self, depth: u8) -> Self {
        CodeLine { depth, ..self }
    }

    pub fn at(self, source: &Option<Arc<Location>>) -> Self {
        CodeLine { source: source.clone(), ..self }
    }

    /// Marks `range`, unless a part of it is marked already.
    pub fn mark(&mut self, range: Range<usize>, role: MarkRole) {
        let at = self.marks.partition_point(|mark| mark.range().end <= range.start);
        if self.marks.get(at).is_none_or(|next| next.range().start >= range.end) {
            self.marks.insert(at, Mark::new(range, role));
        }
    }

    /// Marks whatever `find` finds in the text.
    pub fn mark_all(&mut self, find: impl FnOnce(&str) -> Vec<(Range<usize>, MarkRole)>) {
        find(&self.text).into_iter().for_each(|(range, role)| self.mark(range, role));
    }

    /// Writes `name` over `range`, and marks it. No mark may follow the range.
    pub fn replace(&mut self, range: Range<usize>, name: &str, role: MarkRole) {
        self.text.replace_range(range.clone(), name);
        self.mark(range.start..range.start + name.len(), role);
    }

    /// The line as stretches of plain text, each with the mark that follows it.
    pub fn pieces(&self) -> impl Iterator<Item = (&str, Option<Mark>)> {
        let mut at = 0;
        self.marks.iter().copied().map(Some).chain([None]).map(move |mark| {
            let range = mark.map_or(self.text.len()..self.text.len(), Mark::range);
            (&self.text[std::mem::replace(&mut at, range.end)..range.start], mark)
        })
    }
}

/// What an item is. That decides whether its name counts, and what happens when nothing uses it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ItemKind {
    /// Defined elsewhere, so known by its name alone.
    Declaration,
    /// Data that other code can reach by name.
    Variable,
    /// Data that only its users can tell from a copy: literals, shared memory.
    Constant,
    /// A type, or in SPIR-V a scalar constant.
    Value,
    /// An attribute group, a metadata node or an assembler variable.
    Note,
    Function,
    Kernel,
    /// All of a module that belongs to no other item.
    Remainder,
}

impl ItemKind {
    pub fn is_code(self) -> bool {
        matches!(self, ItemKind::Function | ItemKind::Kernel)
    }

    pub fn is_known_by_name(self) -> bool {
        matches!(self, ItemKind::Declaration | ItemKind::Variable)
    }

    pub fn is_literal(self) -> bool {
        matches!(self, ItemKind::Constant | ItemKind::Value)
    }

    /// Whether it takes up memory, and so matters even when no code uses it.
    pub fn is_data(self) -> bool {
        matches!(self, ItemKind::Variable | ItemKind::Constant)
    }
}

/// A function, a piece of data, or anything else that lines can refer to.
#[derive(Debug, Clone)]
pub struct Item {
    pub kind: ItemKind,
    /// How lines refer to it.
    pub key: String,
    /// Its name in the file. Only in SPIR-V does this differ from the key.
    pub symbol: String,
    /// The symbol demangled, without hashes or counters. Set by linking.
    pub name: String,
    pub lines: Vec<CodeLine>,
    /// The keys of items that it depends on, although no line names them.
    pub implied: Vec<String>,
    /// The items that it depends on, in order of first use. Set by linking.
    pub uses: Vec<u32>,
    /// A hash of all that is compared in it. Set by linking.
    pub digest: u128,
    /// A hash of the scheduling bits of its SASS, where the listing has encodings.
    pub schedule: Option<u64>,
    /// Whether it may depend on data that its listing, from objdump, leaves out.
    pub lacks_data: bool,
    /// Whether it is of a linked AArch64 binary and finds data by page, which is not followed.
    pub has_paged_data: bool,
    /// Whether it is a stretch of a function, which says nothing of what the whole one uses.
    pub is_fragment: bool,
    pub resources: Resources,
}

impl Item {
    pub fn new(kind: ItemKind, key: &str) -> Self {
        Item {
            kind,
            key: key.to_owned(),
            symbol: key.to_owned(),
            name: String::new(),
            lines: Vec::new(),
            implied: Vec::new(),
            uses: Vec::new(),
            digest: 0,
            schedule: None,
            lacks_data: false,
            has_paged_data: false,
            is_fragment: false,
            resources: Resources::default(),
        }
    }

    pub fn with_lines(self, lines: impl Into<Vec<CodeLine>>) -> Self {
        Item { lines: lines.into(), ..self }
    }

    pub fn compared(&self) -> impl Iterator<Item = &CodeLine> {
        self.lines.iter().filter(|line| line.kind.is_compared())
    }

    pub fn instructions(&self) -> impl Iterator<Item = &CodeLine> {
        self.lines
            .iter()
            .filter(|line| matches!(line.kind, LineKind::Instruction | LineKind::Packed))
    }

    /// Sets aside the labels that nothing jumps to: debug information leaves many.
    pub fn demote_unused_labels(&mut self) {
        let users = self.compared().filter(|line| line.kind != LineKind::Label);
        let used: rustc_hash::FxHashSet<String> = users
            .flat_map(|line| {
                let labels = line
                    .marks
                    .iter()
                    .filter(|mark| mark.role == MarkRole::Local(LocalClass::LABEL));
                labels.map(|mark| mark.name(&line.text).to_owned())
            })
            .collect();
        for line in self.lines.iter_mut().filter(|line| line.kind == LineKind::Label) {
            if line.marks.first().is_some_and(|mark| !used.contains(mark.name(&line.text))) {
                line.kind = LineKind::Metadata;
            }
        }
    }

    /// Sets aside the lines at the end that only pad the code to an alignment.
    pub fn demote_padding(&mut self, is_padding: impl Fn(&str) -> bool) {
        let compared = self.lines.iter_mut().rev().filter(|line| line.kind.is_compared());
        for line in compared.take_while(|line| is_padding(&line.text)) {
            line.kind = LineKind::Metadata;
        }
    }
}

/// One translation unit as its parser leaves it.
#[derive(Debug, Default)]
pub struct Unit {
    pub arch: Option<String>,
    pub items: Vec<Item>,
    /// The lines that belong to no item.
    pub remainder: Vec<CodeLine>,
    /// Whether the code is raw bytes, for want of a disassembler.
    pub is_raw: bool,
}
