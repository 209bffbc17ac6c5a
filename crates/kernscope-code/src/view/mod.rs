//! Code as it is shown: cleaned, laid out, and cut into spans to colour.

mod cleanup;
pub(crate) mod printer;
mod text;

use std::fs;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::cleanup::{Cleanup, DebugDisplay, Detail};
use self::printer::Printer;
pub use self::text::{ShownLine, ShownToken, Syntax};
use crate::model::{ItemKind, LineKind};
use crate::{Function, Language, Location};

/// Larger files are not taken for source.
const MAX_SOURCE_BYTES: u64 = 16 << 20;

/// One line of a listing.
#[derive(Debug, Clone)]
pub struct Shown<'a> {
    /// The line.
    pub text: ShownLine,
    /// The function that it calls or takes the address of. If it may be one of several, all of them.
    pub callees: Vec<Function<'a>>,
    /// Its place among the function's lines, which no cleanup changes.
    pub origin: usize,
}

/// A part of a listing.
#[derive(Debug, Clone)]
pub struct ListingPart<'a> {
    /// The function; or for a preamble, the first of those that it serves.
    pub function: Function<'a>,
    /// Whether the lines are the module's header, declarations and data.
    pub is_preamble: bool,
    items: Vec<u32>,
}

/// The sections that show `functions` whole: for each module a preamble, then each function and its
/// callees.
pub fn sections<'a>(functions: &[Function<'a>], cleanup: Cleanup) -> Vec<ListingPart<'a>> {
    let mut sections = Vec::new();
    for group in functions.chunk_by(|a, b| std::ptr::eq(a.module(), b.module())) {
        let (first, module) = (group[0], group[0].module());
        let mut seen = FxHashSet::default();
        let remainder = (group.len() == module.roots.len()).then(|| module.remainder());
        let mut items = Vec::new();
        for start in group.iter().map(|function| function.index).chain(remainder) {
            let own =
                module.reach(&[start], |index| module.is_root(index) || seen.contains(&index));
            items.extend(own.into_iter().filter(|&it| it != module.remainder() && seen.insert(it)));
        }
        let (code, mut preamble): (Vec<u32>, Vec<u32>) =
            items.into_iter().partition(|&index| module.item(index).kind.is_code());
        preamble.retain(|&index| match module.item(index).kind {
            ItemKind::Note => cleanup.keeps(Detail::Metadata),
            // SPIR-V's types and constants have names that say what they are.
            ItemKind::Value => {
                cleanup.keeps(Detail::Metadata) || module.language != Language::Spirv
            }
            _ => true,
        });
        preamble.sort_unstable();
        if !cleanup.keeps(Detail::Order) {
            let key = |index: u32| {
                Some(module.item(index))
                    .map(|item| (item.kind, item.kind.is_known_by_name().then_some(&item.name)))
            };
            preamble.sort_by_key(|&index| key(index));
        }
        preamble.insert(0, module.remainder());
        sections.push(ListingPart { function: first, is_preamble: true, items: preamble });
        sections.extend(code.into_iter().map(|index| first.sibling(index).section()));
    }
    sections
}

impl<'a> Function<'a> {
    /// The section that holds this function alone.
    pub fn section(self) -> ListingPart<'a> {
        ListingPart { function: self, is_preamble: false, items: vec![self.index] }
    }
}

impl<'a> ListingPart<'a> {
    /// Its lines. [`DebugDisplay::Source`] reads the source files that they name.
    pub fn lines(&self, cleanup: Cleanup, sources: &mut Sources) -> Vec<Shown<'a>> {
        let mut shown: Vec<Shown> = Vec::new();
        for &index in &self.items {
            let function = self.function.sibling(index);
            let printer = Printer::new(function, cleanup);
            let mut place = None;
            for (origin, line) in
                function.item().lines.iter().enumerate().filter(|(_, line)| cleanup.shows(line))
            {
                let is_code = matches!(
                    line.kind,
                    LineKind::Instruction | LineKind::Packed | LineKind::Unpacked
                );
                if let Some(location) = line
                    .source
                    .as_deref()
                    .filter(|_| is_code && cleanup.debug == DebugDisplay::Source)
                    && place.replace(location) != Some(location)
                {
                    shown.push(Shown {
                        text: printer.source_line(location, sources.line(location)),
                        callees: Vec::new(),
                        origin,
                    });
                }
                let callees = function.called_in(line);
                let text = printer.line(line, |_| None);
                match shown.last_mut().filter(|_| line.shares_line && cleanup.keeps(Detail::Lines))
                {
                    Some(last) => last.text.append(&text),
                    None => shown.push(Shown { text, callees, origin }),
                }
            }
        }
        shown
    }
}

/// Source files, each read once.
#[derive(Debug, Default)]
pub struct Sources(FxHashMap<String, Vec<String>>);

impl Sources {
    /// The text of the line, if its file is there to read.
    pub fn line(&mut self, location: &Location) -> Option<&str> {
        let read = || {
            let is_source = fs::metadata(&location.file)
                .is_ok_and(|file| file.is_file() && (1..MAX_SOURCE_BYTES).contains(&file.len()));
            let bytes =
                is_source.then(|| fs::read(&location.file).ok()).flatten().unwrap_or_default();
            String::from_utf8_lossy(&bytes)
                .lines()
                .map(|line| line.trim().replace('\t', " "))
                .collect()
        };
        let lines = self.0.entry(location.file.clone()).or_insert_with(read);
        lines.get((location.line as usize).checked_sub(1)?).map(String::as_str)
    }
}
