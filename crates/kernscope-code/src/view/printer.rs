//! Lays out one line. `show`, `diff` and `browse` all print through this, so they look alike.

use std::borrow::Cow;

use super::{Cleanup, DebugDisplay, Detail, ShownLine, Syntax};
use crate::lex::{self, Lexeme, TokenKind};
use crate::model::{CodeLine, LineKind, LocalClass, Mark, MarkRole};
use crate::module::LONGEST_LABEL;
use crate::{Function, Language, Location, names};

const INDENT: usize = 2;
/// SPIR-V's results are right-aligned in a column this wide.
const RESULT_WIDTH: usize = 14;

pub struct Printer<'a> {
    function: Function<'a>,
    language: Language,
    cleanup: Cleanup,
    placeholder: Option<String>,
    /// The columns for a predicate and for an opcode.
    widths: (usize, usize),
}

impl<'a> Printer<'a> {
    pub fn new(function: Function<'a>, cleanup: Cleanup) -> Self {
        let language = function.language();
        let (predicate, opcode) = match language {
            Language::Ptx => (9, 20),
            Language::Sass => (6, 16),
            Language::Gcn => (0, 24),
            Language::Host => (0, 12),
            _ => (0, 0),
        };
        let unless = |detail, width| if cleanup.keeps(detail) { 0 } else { width };
        let has_placeholder = function.item().kind.is_code()
            && !cleanup.keeps(Detail::OwnName)
            && !cleanup.keeps(Detail::Mangling);
        let placeholder = has_placeholder.then(|| names::base(function.name()));
        let widths = (unless(Detail::Predicates, predicate), unless(Detail::Operands, opcode));
        Printer { function, language, cleanup, placeholder, widths }
    }

    pub fn source_line(&self, location: &Location, source: Option<&str>) -> ShownLine {
        let mut text = ShownLine::default();
        text.pad(INDENT, 0);
        let source = source.map_or(String::new(), |source| format!("  {source}"));
        text.push(
            &format!("{} {location}{source}", self.language.comment_marker()),
            Syntax::Source,
        );
        text
    }

    /// `rename` may give another spelling for a marked name.
    pub fn line<'n>(
        &self,
        line: &CodeLine,
        rename: impl Fn(Mark) -> Option<Cow<'n, str>>,
    ) -> ShownLine {
        let mut text = ShownLine::with_room(line.text.len());
        let is_instruction =
            matches!(line.kind, LineKind::Instruction | LineKind::Packed | LineKind::Unpacked);
        let has_predicate = is_instruction && self.is_nvidia() && line.text.starts_with('@');
        let result = lex::find_unquoted(&line.text, |rest| rest[0] == b' ')
            .filter(|&at| line.text[at..].starts_with(" = "));
        let indent = INDENT * usize::from(line.depth);
        let margin = indent
            + if line.depth > 0 && self.function.item().kind.is_code() { self.widths.0 } else { 0 };
        // Fields are what spaces separate.
        let opcode_field = if result.is_some() { 2 } else { usize::from(has_predicate) };
        let has_opcode =
            is_instruction || self.language == Language::Spirv && line.kind != LineKind::Comment;
        let mut field = 0;
        text.pad(if has_predicate { indent } else { margin }, 0);
        for (plain, mark) in line.pieces() {
            for token in lex::tokens(plain, self.language) {
                match token.kind {
                    TokenKind::Space if has_predicate && field == 0 => text.pad(margin, 1),
                    TokenKind::Space if is_instruction && field == opcode_field => {
                        text.pad(margin + self.widths.1, 1)
                    }
                    TokenKind::Space => text.push(token.text, Syntax::Space),
                    _ if line.kind == LineKind::Debug => {
                        text.push(&self.readable(token.text), Syntax::Comment)
                    }
                    _ if has_predicate && field == 0 => text.push(token.text, Syntax::Predicate),
                    TokenKind::Word if has_opcode && field == opcode_field => {
                        text.push(token.text, Syntax::Opcode)
                    }
                    TokenKind::Punctuation => text.push(token.text, Syntax::Plain),
                    _ => text.push(&self.readable(token.text), self.syntax(token)),
                }
                field += usize::from(token.kind == TokenKind::Space);
            }
            if let Some(mark) = mark {
                self.name(line, mark, rename(mark), &mut text);
            }
        }
        if let Some(comment) =
            line.comment.as_deref().filter(|comment| self.cleanup.shows_comment(comment))
        {
            text.pad(0, if line.text.is_empty() { 0 } else { 2 });
            let readable: String = lex::tokens(comment, Language::Ptx)
                .map(|token| self.readable(token.text))
                .collect();
            text.push(&readable, Syntax::Comment);
        }
        if self.language == Language::Spirv && !self.cleanup.keeps(Detail::Operands) {
            align_result(&text, result.is_some())
        } else {
            text
        }
    }

    fn is_nvidia(&self) -> bool {
        matches!(self.language, Language::Ptx | Language::Sass)
    }

    fn name(&self, line: &CodeLine, mark: Mark, renamed: Option<Cow<str>>, text: &mut ShownLine) {
        let spelled = &line.text[mark.range()];
        match mark.role {
            MarkRole::Debug if self.cleanup.debug == DebugDisplay::Keep => {
                text.push(spelled, Syntax::Comment)
            }
            MarkRole::Debug => {}
            MarkRole::Ignored => {
                let readable: String = lex::tokens(spelled, self.language)
                    .map(|token| self.readable(token.text))
                    .collect();
                text.push(&readable, Syntax::Plain);
            }
            MarkRole::Item(index) => {
                text.push(renamed.as_deref().unwrap_or(self.label(index, spelled)), Syntax::Symbol)
            }
            MarkRole::Symbol => text.push(spelled, Syntax::Symbol),
            MarkRole::Local(class) => {
                let name = renamed.as_deref().unwrap_or(spelled);
                let is_numbered = |&at: &usize| {
                    lex::is_digits(name[at + "_param_".len()..].trim_end_matches('\''))
                };
                let may_shorten = self.language == Language::Ptx
                    && !name.starts_with('%')
                    && !self.cleanup.keeps(Detail::ParameterNames);
                let parameter =
                    may_shorten.then(|| name.rfind("_param_").filter(is_numbered)).flatten();
                let syntax = match class {
                    LocalClass::LABEL => Syntax::Label,
                    LocalClass::ADDRESS | LocalClass::COUNTER | LocalClass::DISTANCE => {
                        Syntax::Number
                    }
                    _ => Syntax::Register,
                };
                text.push(
                    &parameter.map_or_else(|| self.readable(name), |at| name[at + 1..].into()),
                    syntax,
                );
            }
        }
    }

    /// How a reference to the item is written.
    pub fn label<'s>(&'s self, index: u32, spelled: &'s str) -> &'s str {
        match &self.placeholder {
            Some(placeholder) if index == self.function.index => placeholder,
            _ if self.cleanup.keeps(Detail::Mangling) => spelled,
            _ if index == self.function.index => self.function.name(),
            _ => self.function.module().label(index),
        }
    }

    /// `word` with any mangled part demangled: `.text._Z1fv`, `"_Z1fv"`, `%_Z1fv.exit`.
    fn readable<'w>(&self, word: &'w str) -> Cow<'w, str> {
        const AROUND: [char; 5] = ['.', '"', '%', '@', '\''];
        let has_sign = || word.bytes().any(|byte| matches!(byte, b'_' | b'?'));
        if word.len() < 5 || !has_sign() || self.cleanup.keeps(Detail::Mangling) {
            return word.into();
        }
        if let Some(comdat) = word.strip_prefix('$').filter(|_| self.language == Language::Llvm) {
            return format!("${}", self.readable(comdat.trim_start_matches('$'))).into();
        }
        let part = |part: &'w str| -> Cow<'w, str> {
            let bare = part.trim_end_matches(AROUND);
            let (symbol, parameter) = bare.split_at(bare.rfind("_param_").unwrap_or(bare.len()));
            let Some(name) =
                names::is_decorated(symbol).then(|| names::stable(symbol).ok()).flatten()
            else {
                return part.into();
            };
            let name = if name.len() > LONGEST_LABEL || symbol == self.function.symbol() {
                names::base(&name).into()
            } else {
                name
            };
            let name = names::static_local(&name).map_or(name, Cow::Owned);
            format!("{name}{parameter}{}", &part[bare.len()..]).into()
        };
        word.split_inclusive(AROUND).map(part).collect::<String>().into()
    }

    fn syntax(&self, token: Lexeme) -> Syntax {
        let word = token.text;
        let is_numbered = |prefixes: &[&str]| {
            let stem = word.split('.').next().unwrap_or(word);
            prefixes.iter().any(|prefix| stem.strip_prefix(prefix).is_some_and(lex::is_digits))
        };
        match (word.as_bytes()[0], self.language) {
            (b'"', _) => Syntax::Quoted,
            (b'0'..=b'9', _) => Syntax::Number,
            (b'%', _) => Syntax::Register,
            (b'.' | b'!', _) => Syntax::Directive,
            (b'A'..=b'Z', Language::Sass) => Syntax::Register,
            (b'A'..=b'Z', Language::Typed | Language::Spirv) if !word.contains('.') => Syntax::Type,
            (_, Language::Gcn)
                if is_numbered(&["v", "s", "a"])
                    || matches!(word, "v" | "s" | "a")
                    || lex::starts_with_any(word, &["vcc", "exec"]) =>
            {
                Syntax::Register
            }
            (_, Language::Host)
                if is_numbered(&["r", "x", "w", "xmm", "ymm", "zmm"])
                    || word.len() <= 4 && word.starts_with(['r', 'e']) =>
            {
                Syntax::Register
            }
            (_, Language::Llvm | Language::Typed)
                if is_numbered(&["i"])
                    || matches!(word, "ptr" | "void" | "half" | "float" | "double") =>
            {
                Syntax::Type
            }
            _ => Syntax::Plain,
        }
    }
}

/// Indents SPIR-V so that its opcodes line up.
fn align_result(line: &ShownLine, has_result: bool) -> ShownLine {
    let result = line.as_str().find(" = ").filter(|_| has_result).map_or(0, |at| at + 3);
    let mut aligned = ShownLine::with_room(line.as_str().len());
    aligned.pad((RESULT_WIDTH + 3).saturating_sub(result), 0);
    line.spans().for_each(|(text, span)| aligned.push(text, span.syntax));
    aligned
}
