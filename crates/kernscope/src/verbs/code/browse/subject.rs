//! What one page of the browser is about: a function, or the difference between two.

use kernscope_code::Function;
use kernscope_code::diff::{DiffRow, Pair};
use kernscope_code::view::{Cleanup, ShownLine, Sources};

use crate::render::code::highlight::Tint;
use crate::render::code::hunks;

#[derive(Clone, Copy, PartialEq)]
pub enum Browsed<'a> {
    One(Function<'a>),
    /// Before and after.
    Two([Function<'a>; 2]),
}

/// One line of a page.
pub struct BrowsedLine<'a> {
    pub text: ShownLine,
    pub tint: Tint,
    /// What it may call, in the first build and in the second. A single build is the second.
    pub callees: [Vec<Function<'a>>; 2],
    /// Its place among the lines, which no cleanup changes.
    pub origin: usize,
}

impl BrowsedLine<'_> {
    pub fn is_call(&self) -> bool {
        self.callees.iter().any(|side| !side.is_empty())
    }
}

impl<'a> Browsed<'a> {
    pub fn of_pair(pair: &Pair<'a>) -> Self {
        let both = pair.before.zip(pair.after);
        both.map_or(Browsed::One(pair.latest()), |both| Browsed::Two(both.into()))
    }

    /// The callees of two builds, each with its counterpart if it has one.
    pub fn paired([mut before, after]: [Vec<Function<'a>>; 2]) -> Vec<Self> {
        if let ([old], [new]) = (&before[..], &after[..]) {
            return vec![Browsed::Two([*old, *new])];
        }
        let with_counterpart = |new: Function<'a>| {
            let is_counterpart = |old: &Function| match new.method_number() {
                Some(number) => old.method_number() == Some(number),
                None => old.name() == new.name(),
            };
            let old = before.iter().position(is_counterpart).map(|at| before.remove(at));
            old.map_or(Browsed::One(new), |old| Browsed::Two([old, new]))
        };
        let paired: Vec<Self> = after.into_iter().map(with_counterpart).collect();
        paired.into_iter().chain(before.into_iter().map(Browsed::One)).collect()
    }

    pub fn latest(self) -> Function<'a> {
        let (Browsed::One(function) | Browsed::Two([_, function])) = self;
        function
    }

    pub fn name(self) -> String {
        match self {
            Browsed::Two([old, new]) if old.short_name() != new.short_name() => {
                format!("{} → {}", old.short_name(), new.short_name())
            }
            _ => self.latest().short_name().to_owned(),
        }
    }

    pub fn all_callees(self) -> [Vec<Function<'a>>; 2] {
        match self {
            Browsed::One(function) => [Vec::new(), function.all_callees()],
            Browsed::Two(both) => both.map(Function::all_callees),
        }
    }

    pub fn lines(self, cleanup: Cleanup, sources: &mut Sources) -> Vec<BrowsedLine<'a>> {
        let Browsed::Two([before, after]) = self else {
            let lines = self.latest().section().lines(cleanup, sources).into_iter();
            let plain = lines.map(|it| BrowsedLine {
                text: it.text,
                tint: Tint::None,
                callees: [Vec::new(), it.callees],
                origin: it.origin,
            });
            return plain.collect();
        };
        let mut lines = Vec::new();
        for (row, callees) in Pair::new(before, after).rows(cleanup) {
            let is_context = !matches!(row, DiffRow::Changed { .. });
            for (text, tint) in hunks::sides(&row).into_iter().skip(is_context.into()).flatten() {
                let (text, callees, origin) = (text.clone(), callees.clone(), lines.len());
                lines.push(BrowsedLine { text, tint, callees, origin });
            }
        }
        lines
    }
}
