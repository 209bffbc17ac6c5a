//! Whether two builds have the same code, and where they do not.
//!
//! The verdict and the hunks are found apart. The verdict is exact: two kernels are the same only
//! if one becomes the other, with all that it uses, by replacing names one for one. The hunks come
//! from a search for a good such replacement, which can only affect how short they are.

mod align;
mod blind_spots;
mod calls;
mod distances;
mod edited;
mod fingerprint;
mod gate;
mod hunks;
mod matching;
mod methods;
mod runs;
mod standard;
mod unseen;

use kernscope_site::ordinals::without_ordinals;
use serde::Serialize;

use self::fingerprint::{combine, fingerprint};
pub use self::gate::{Regression, ResourceGate};
pub use self::hunks::{DiffRow, Hunk};
pub use self::unseen::Unseen;
use crate::closure::{Picker, Totals};
use crate::model::ItemKind;
use crate::stats::LaunchChoices;
use crate::{Error, Function, Language, Pattern, Program};

/// What the diffs of one module's kernels have in common.
#[derive(Debug, Default)]
struct ModuleContext {
    schedules: Totals<()>,
    callers_of_roots: Picker,
}

/// What became of a kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CodeVerdict {
    /// Its code, or something that its code uses, differs.
    Changed,
    /// It is only in the second build.
    Added,
    /// It is only in the first.
    Removed,
    /// What there is of its code is the same, but it can run code that is not there.
    Unknown,
    /// The same code under another name.
    Renamed,
    /// The same code under the same name.
    Same,
}

impl CodeVerdict {
    /// Whether the code differs.
    pub fn is_difference(self) -> bool {
        self < CodeVerdict::Unknown
    }

    /// Whether all the code is known to be the same.
    pub fn is_same(self) -> bool {
        self > CodeVerdict::Unknown
    }
}

impl std::fmt::Display for CodeVerdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A kernel in both builds, or in one.
#[derive(Debug, Clone, Copy)]
pub struct Pair<'a> {
    /// What became of it.
    pub verdict: CodeVerdict,
    /// Nothing if it was added.
    pub before: Option<Function<'a>>,
    /// Nothing if it was removed.
    pub after: Option<Function<'a>>,
    /// Whether its SASS reads the same, but is encoded with other stalls or scoreboards.
    pub is_rescheduled: bool,
    latest: Function<'a>,
    /// The callee in another module that it has its verdict from.
    cause: Option<Function<'a>>,
}

/// A figure that is known on both sides, and differs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct FigureChange {
    /// Such as `registers`.
    pub figure: &'static str,
    /// In the first build.
    pub before: u64,
    /// In the second.
    pub after: u64,
}

impl<'a> Pair<'a> {
    /// Compares two functions that are known to correspond.
    pub fn new(before: Function<'a>, after: Function<'a>) -> Self {
        Pair::judged(before, after, fingerprint(before) == fingerprint(after))
    }

    fn judged(before: Function<'a>, after: Function<'a>, has_same_code: bool) -> Self {
        let figures =
            |function: Function| function.item().resources.figures().map(|(_, figure)| figure);
        let agree = |(a, b): (Option<u64>, Option<u64>)| a.zip(b).is_none_or(|(a, b)| a == b);
        let has_same_figures = figures(before).into_iter().zip(figures(after)).all(agree);
        let is_rescheduled =
            has_same_code && schedule(before).zip(schedule(after)).is_some_and(|(a, b)| a != b);
        let verdict = match has_same_code && has_same_figures && !is_rescheduled {
            false => CodeVerdict::Changed,
            true if unseen::reached_by(after).is_some() => CodeVerdict::Unknown,
            true if distances::differ(before, after) => CodeVerdict::Unknown,
            true if before.name() == after.name() => CodeVerdict::Same,
            true => CodeVerdict::Renamed,
        };
        Pair {
            verdict,
            before: Some(before),
            after: Some(after),
            is_rescheduled,
            latest: after,
            cause: None,
        }
    }

    fn added(after: Function<'a>) -> Self {
        Pair {
            verdict: CodeVerdict::Added,
            before: None,
            after: Some(after),
            is_rescheduled: false,
            latest: after,
            cause: None,
        }
    }

    fn removed(before: Function<'a>) -> Self {
        Pair {
            verdict: CodeVerdict::Removed,
            before: Some(before),
            after: None,
            is_rescheduled: false,
            latest: before,
            cause: None,
        }
    }

    /// The kernel in the second build, or in the first if it was removed.
    pub fn latest(&self) -> Function<'a> {
        self.latest
    }

    /// Why its verdict is [`CodeVerdict::Unknown`].
    pub fn unseen(&self) -> Option<&'a Unseen> {
        static DISTANCES: Unseen = Unseen::Distances;
        (self.verdict == CodeVerdict::Unknown)
            .then(|| unseen::reached_by(self.cause.unwrap_or(self.latest)).unwrap_or(&DISTANCES))
    }

    /// Whether it can call into the C library. A verdict takes that to be the same for both builds.
    pub fn calls_c_library(&self) -> bool {
        unseen::calls_c_library(self.latest)
    }

    /// Whether this is no kernel but the rest of a module: its target, and data that no kernel
    /// uses.
    pub fn is_module(&self) -> bool {
        self.latest.item().kind == ItemKind::Remainder
    }

    /// The statistics that changed.
    pub fn changes(&self, launch: LaunchChoices) -> Vec<FigureChange> {
        let Some((before, after)) = self.before.zip(self.after).filter(|_| !self.is_module())
        else {
            return Vec::new();
        };
        let both = before.stats(launch).figures().into_iter().zip(after.stats(launch).figures());
        let changes = both.filter_map(|((figure, before), (_, after))| {
            Some(FigureChange { figure, before: before?, after: after? })
        });
        changes.filter(|change| change.before != change.after).collect()
    }

    /// It, and the pairs of changed functions below it. Together their hunks are all that changed.
    pub fn with_changed_callees(self) -> Vec<Pair<'a>> {
        let (mut pairs, mut next) = (vec![self], 0);
        while let Some(&pair) = pairs.get(next) {
            let earlier = pair.before.map(Function::callees).unwrap_or_default();
            for callee in pair.changed_callees() {
                let name = without_ordinals(callee.name());
                let twin = earlier.iter().find(|it| it.name() == callee.name());
                let twin =
                    twin.or_else(|| earlier.iter().find(|it| without_ordinals(it.name()) == name));
                let is_new = pairs.iter().all(|known| known.latest != callee);
                pairs.extend(twin.filter(|_| is_new).map(|&twin| Pair::new(twin, callee)));
            }
            next += 1;
        }
        pairs
    }

    /// The changed functions that it calls which have a verdict, and hunks, of their own.
    pub fn changed_callees(&self) -> Vec<Function<'a>> {
        let Some((before, after)) = self.before.zip(self.after) else { return Vec::new() };
        let callees = |function: Function<'a>| {
            let module = function.module();
            let calls_a_root = |index| module.item(index).uses.iter().any(|&it| module.is_root(it));
            let callers = module.shared::<ModuleContext>().callers_of_roots.among(
                module,
                function.index,
                calls_a_root,
            );
            let used = callers.into_iter().flat_map(|index| &module.item(index).uses);
            used.filter(move |&&index| module.is_root(index) && index != function.index)
                .map(move |&index| function.sibling(index))
        };
        let known: rustc_hash::FxHashSet<u128> = callees(before).map(fingerprint).collect();
        let mut changed: Vec<Function> =
            callees(after).filter(|&callee| !known.contains(&fingerprint(callee))).collect();
        changed.sort_by_key(|callee| callee.index);
        changed.dedup();
        changed.extend(self.cause.filter(|_| self.verdict == CodeVerdict::Changed));
        changed
    }
}

/// A hash of the scheduling bits of a kernel and its callees, if the listing has them.
fn schedule(kernel: Function) -> Option<u128> {
    kernel.item().schedule?;
    let module = kernel.module();
    Some(module.shared::<ModuleContext>().schedules.sum(module, kernel.index, |index| {
        let item = module.item(index);
        item.schedule.map_or(0, |bits| combine([item.digest, bits.into()]))
    }))
}

/// The verdicts on two builds.
#[derive(Debug)]
pub struct CodeComparison<'a> {
    /// Differences first, then in the order of the files.
    pub kernels: Vec<Pair<'a>>,
    /// What the verdicts could not take into account.
    pub warnings: Vec<String>,
}

impl CodeComparison<'_> {
    /// Whether all code is known to be the same.
    pub fn is_same(&self) -> bool {
        self.kernels.iter().all(|pair| pair.verdict.is_same())
    }

    /// How many kernels have the verdict [`CodeVerdict::Unknown`].
    pub fn unknown(&self) -> usize {
        self.kernels.iter().filter(|pair| pair.verdict == CodeVerdict::Unknown).count()
    }

    /// Whether any code differs.
    pub fn differs(&self) -> bool {
        self.kernels.iter().any(|pair| pair.verdict.is_difference())
    }
}

/// Matches the kernels of two builds, and keeps the pairs in which `pattern` names either side.
pub fn compare<'a>(
    before: &'a Program,
    after: &'a Program,
    pattern: Option<&Pattern>,
) -> Result<CodeComparison<'a>, Error> {
    let languages = |program: &Program| -> std::collections::BTreeSet<Language> {
        program.modules.iter().map(|module| module.language).collect()
    };
    if languages(before).is_disjoint(&languages(after)) {
        let listed = |program| {
            languages(program).iter().map(Language::to_string).collect::<Vec<_>>().join(" and ")
        };
        return Err(Error::DifferentLanguages { before: listed(before), after: listed(after) });
    }
    let mut kernels = matching::pair_up(before, after);
    methods::pass_verdicts_up(&mut kernels);
    if let Some(pattern) = pattern {
        kernels.retain(|pair| !pair.is_module());
        kernels =
            pattern.select(kernels, |pair| pair.before.into_iter().chain(pair.after).collect())?;
    }
    kernels.sort_by_key(|pair| (pair.verdict, pair.latest.module, pair.latest.index));
    Ok(CodeComparison { warnings: blind_spots::warnings(&kernels), kernels })
}
