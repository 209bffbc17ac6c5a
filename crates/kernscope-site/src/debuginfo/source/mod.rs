//! The user's source files, read to settle what the debug info leaves open.

mod c_family;
pub mod fortran;
mod shared_loops;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::fs;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::time::SystemTime;

use crate::paths::is_fortran;
use fortran::constructs::{Construct, constructs};

/// Larger files are generated, and not worth the time.
const MOST_BYTES: u64 = 8 << 20;
/// Stands for the name in `kernel<<<...>>>(...)`, as all such launches end in the same call.
pub(super) const LAUNCH: &str = "<<<";

#[derive(Default)]
pub(super) struct SourceTexts(RefCell<HashMap<String, Option<Rc<SourceText>>>>);

pub(super) struct SourceText {
    path: String,
    text: String,
    modified: Option<SystemTime>,
    /// Where each line begins in `text`.
    line_starts: OnceCell<Vec<usize>>,
    calls: OnceCell<Vec<WrittenCall>>,
    statements: OnceCell<fortran::Statements>,
    constructs: OnceCell<Vec<Construct>>,
    shared_loops: OnceCell<Vec<RangeInclusive<u32>>>,
}

/// Something that is written like a call.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct WrittenCall {
    /// Without scopes, and in lower case for Fortran.
    pub name: String,
    /// The lines on which debug info may put it.
    pub lines: RangeInclusive<u32>,
    /// With its arguments, and without white space.
    pub text: String,
    /// Whether it is a whole statement, as the use of a macro that launches is.
    pub is_statement: bool,
    /// The first lines of the `#if` branches around it, outermost first.
    pub conditions: Vec<u32>,
}

impl SourceTexts {
    pub fn get(&self, path: &str) -> Option<Rc<SourceText>> {
        let read = || {
            let file = fs::metadata(path).ok().filter(|_| path.starts_with('/'))?;
            let bytes =
                (file.is_file() && file.len() <= MOST_BYTES).then(|| fs::read(path))?.ok()?;
            let text = String::from_utf8_lossy(&bytes).into_owned();
            let (line_starts, calls, statements, constructs, shared_loops) = Default::default();
            let modified = file.modified().ok();
            let path = path.to_owned();
            Some(Rc::new(SourceText {
                path,
                text,
                modified,
                line_starts,
                calls,
                statements,
                constructs,
                shared_loops,
            }))
        };
        self.0.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone()
    }
}

impl SourceText {
    /// Whether it is unchanged since a binary was built at this time, so that their lines agree.
    pub fn is_as_built(&self, built: Option<SystemTime>) -> bool {
        self.modified <= built
    }

    /// In order of their lines.
    pub fn calls(&self) -> &[WrittenCall] {
        self.calls.get_or_init(|| match is_fortran(&self.path) {
            true => self.statements().calls(),
            false => c_family::calls(&self.text),
        })
    }

    pub fn calls_on(&self, line: u32) -> &[WrittenCall] {
        let rest = &self.calls()[self.calls().partition_point(|call| *call.lines.end() < line)..];
        &rest[..rest.partition_point(|call| *call.lines.start() <= line)]
    }

    /// The lines on which `name` is called in the outermost block that `line` is in or opens.
    pub fn lines_calling(&self, name: &str, line: u32) -> Vec<u32> {
        let is_head = |text: &str| text.starts_with(|c: char| c.is_alphabetic() || c == '_');
        let first = self.lines_up_from(line).find(|it| is_head(it.0)).map_or(1, |it| it.1);
        let is_inside = |&number: &u32| {
            self.line(number)
                .is_some_and(|text| number <= line || !is_head(text) && !text.starts_with('}'))
        };
        let calls_it = |&number: &u32| self.calls_on(number).iter().any(|call| call.name == name);
        (first..).take_while(is_inside).filter(calls_it).collect()
    }

    pub fn constructs(&self) -> &[Construct] {
        self.constructs.get_or_init(|| constructs(&self.text))
    }

    /// The lines of the innermost OpenMP worksharing loop that holds `line`, from its directive on.
    pub fn shared_loop_at(&self, line: u32) -> Option<&RangeInclusive<u32>> {
        let loops = self.shared_loops.get_or_init(|| match is_fortran(&self.path) {
            true => shared_loops::in_fortran(&self.text, self.statements()),
            false => shared_loops::in_c_family(&self.text),
        });
        loops.iter().rfind(|lines| lines.contains(&line))
    }

    pub fn statements(&self) -> &fortran::Statements {
        let is_fixed_form = [".f", ".for", ".ftn", ".f77"]
            .iter()
            .any(|extension| self.path.to_ascii_lowercase().ends_with(extension));
        self.statements.get_or_init(|| fortran::Statements::parse(&self.text, is_fixed_form))
    }

    /// The lines from which the program can come straight to `line`, going by indentation: those
    /// above it in its block, and the conditions that lead into the block.
    pub fn lines_leading_to(&self, line: u32) -> Vec<u32> {
        let indent = |text: &str| text.len() - text.trim_start().len();
        let is_code =
            |(text, _): &(&str, u32)| !matches!(text.trim(), "" | "{") && !text.starts_with('#');
        let mut above = self.lines_up_from(line).filter(is_code);
        let Some(mut opener) = above.next() else { return Vec::new() };
        let (own_indent, mut found) = (indent(opener.0), vec![opener.1]);
        if !self.has_word(opener.1, "else") {
            for next in above.by_ref() {
                found.push(next.1);
                opener = next;
                if indent(next.0) < own_indent {
                    break;
                }
            }
        }
        let level = indent(opener.0);
        for next in above.filter(|next| indent(next.0) <= level) {
            if !self.has_word(opener.1, "else")
                && !opener.0.trim_start().starts_with(['}'])
                && !self.has_word(opener.1, "case")
            {
                break;
            }
            found.push(next.1);
            opener = next;
        }
        found
    }

    /// The text of a line, counting from 1.
    pub fn line(&self, number: u32) -> Option<&str> {
        let starts = self.line_starts.get_or_init(|| {
            let ends = self.text.match_indices('\n').map(|(at, _)| at + 1);
            std::iter::once(0).chain(ends).collect()
        });
        self.text[*starts.get(number.checked_sub(1)? as usize)?..].lines().next()
    }

    /// Whether a line has `word`, in any letter case.
    pub fn has_word(&self, line: u32, word: &str) -> bool {
        let is_between_words = |c: char| !c.is_alphanumeric() && c != '_';
        let mut words = self.line(line).unwrap_or_default().split(is_between_words);
        words.any(|it| it.eq_ignore_ascii_case(word))
    }

    /// `line` and those above it, nearest first, with their numbers.
    pub fn lines_up_from(&self, line: u32) -> impl Iterator<Item = (&str, u32)> {
        (1..=line).rev().map_while(|number| Some((self.line(number)?, number)))
    }
}

/// Follows `#if`, `#else` and `#endif` through a file.
#[derive(Default)]
struct Conditions(Vec<u32>);

impl Conditions {
    /// Takes note of line number `number`, and says whether it is for the preprocessor.
    fn read(&mut self, line: &str, number: u32) -> bool {
        let Some(directive) = line.trim_start().strip_prefix('#').map(str::trim_start) else {
            return false;
        };
        if directive.starts_with("el") || directive.starts_with("endif") {
            self.0.pop();
        }
        if directive.starts_with("el") || directive.starts_with("if") {
            self.0.push(number);
        }
        true
    }
}
