//! What changed along with a kernel's time. It states what differs, and claims no cause.

mod advice;
mod code;
mod faults;
mod launch;

use kernscope_code::stats::CodeStats;

use crate::compare::{ComparedRow, Measure};
pub(crate) use advice::slower_options;
pub use advice::{bisect_command, command_line};
pub use code::{CodeChange, Shelf, is_outlined};

/// A figure that is known on both sides, and differs.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Difference {
    /// Such as `registers`.
    pub figure: &'static str,
    /// As a person reads it.
    pub before: String,
    /// Likewise.
    pub after: String,
}

/// What changed with one kernel.
#[derive(Debug)]
pub struct Reason {
    /// In its launches, its compiler, its page faults and the figures of its code.
    pub differences: Vec<Difference>,
    /// In the code itself.
    pub code: CodeChange,
}

impl Difference {
    fn of(figure: &'static str, sides: [Option<String>; 2]) -> Option<Self> {
        let [Some(before), Some(after)] = sides else { return None };
        (before != after).then_some(Difference { figure, before, after })
    }
}

impl Reason {
    /// Nothing unless both sides have the row.
    pub fn of(row: &ComparedRow, shelves: &mut [Shelf; 2]) -> Option<Self> {
        let sides = [row.before.as_ref()?, row.after.as_ref()?];
        let code = CodeChange::between(sides, shelves);
        let mut differences = launch::differences(sides);
        differences.extend(built_with(sides));
        differences
            .extend(faults::difference([0, 1].map(|at| (sides[at], &shelves[at].profiles[..]))));
        if let Some([before, after]) = code.functions() {
            let stats = |function: kernscope_code::Function, side: &Measure| -> CodeStats {
                let fixed = function.stats(Default::default()).resources.shared_bytes;
                function.stats(launch::for_occupancy(side, fixed))
            };
            let both =
                stats(before, sides[0]).figures().into_iter().zip(stats(after, sides[1]).figures());
            let changed = both.filter_map(|((figure, before), (_, after))| {
                let (figure, unit) =
                    figure.strip_suffix(" percent").map_or((figure, ""), |it| (it, "%"));
                Difference::of(figure, [before, after].map(|it| it.map(|it| format!("{it}{unit}"))))
            });
            let is_new =
                |new: &Difference| differences.iter().all(|known| known.figure != new.figure);
            let changed: Vec<Difference> = changed.filter(is_new).collect();
            differences.extend(changed);
        }
        Some(Reason { differences, code })
    }
}

/// Only the words that differ, since a compiler's line can be long.
fn built_with(sides: [&Measure; 2]) -> Option<Difference> {
    let [before, after] = sides.map(|side| side.code.first()?.built_with.as_deref());
    let (before, after) = (before?, after?);
    let only = |ours: &str, theirs: &str| {
        let words =
            ours.split_whitespace().filter(|word| theirs.split_whitespace().all(|it| it != *word));
        Some(words.collect::<Vec<_>>().join(" ")).filter(|it| !it.is_empty())
    };
    let shown = match [only(before, after), only(after, before)] {
        [None, None] => [before, after].map(|it| Some(it.to_owned())),
        words => words.map(|it| it.or(Some("nothing".into()))),
    };
    Difference::of("built with", shown)
}
