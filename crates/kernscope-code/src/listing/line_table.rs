//! The `.file` and `.loc` directives of PTX and of assemblers.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Location, lex};

/// File number, line and column.
type SourcePosition = [u64; 3];

#[derive(Default)]
pub struct LineTable<'a> {
    /// Directory and name, by number.
    files: FxHashMap<u64, (&'a str, &'a str)>,
    /// The line that stands for each position, once inlining is followed.
    chosen: FxHashMap<SourcePosition, Option<Arc<Location>>>,
}

impl<'a> LineTable<'a> {
    /// Finds the files first, since PTX lists them last.
    pub fn new(text: &'a str) -> Self {
        let file = |at: usize| {
            let (number, rest) =
                lex::split_word(text[at + ".file".len()..].lines().next()?.trim_ascii());
            let mut strings = lex::strings(rest);
            let (first, second) = (strings.next()?, strings.next());
            Some((lex::number(number)?, second.map_or(("", first), |name| (first, name))))
        };
        let files = memchr::memmem::find_iter(text.as_bytes(), ".file").filter_map(file).collect();
        LineTable { files, ..LineTable::default() }
    }

    /// Where the code after `.loc operands` comes from.
    pub fn locate(&mut self, operands: &str) -> Option<Arc<Location>> {
        let here = position(operands)?;
        let caller = operands.split_once("inlined_at").and_then(|(_, rest)| position(rest));
        let caller =
            caller.and_then(|at| self.chosen.get(&at).cloned().unwrap_or_else(|| self.plain(at)));
        let chosen = Location::choose(self.plain(here).into_iter().chain(caller));
        self.chosen.insert(here, chosen.clone());
        chosen
    }

    fn plain(&self, [file, line, _]: SourcePosition) -> Option<Arc<Location>> {
        let (directory, name) = self.files.get(&file)?;
        Location::new(directory, name, line)
    }
}

fn position(text: &str) -> Option<SourcePosition> {
    let mut numbers = text.split([' ', '\t', ',']).filter(|word| !word.is_empty()).map(lex::number);
    Some([numbers.next()??, numbers.next()??, numbers.next().flatten().unwrap_or(0)])
}
