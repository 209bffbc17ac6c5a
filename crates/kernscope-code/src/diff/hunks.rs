//! Cuts an alignment into hunks, and marks the tokens that changed.
//!
//! Registers and labels are numbered on both sides as in the second build, so that only what changed
//! looks different. A name that says something, such as `%"x::Int64"`, is always the side's own.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::align::{AlignedStep, Alignment, Listing};
use super::{CodeVerdict, Pair};
use crate::model::{LineKind, LocalClass, Mark, MarkRole};
use crate::view::printer::Printer;
use crate::view::{Cleanup, ShownLine, Syntax};
use crate::{Function, Location};

/// Longer lines have only their common start and end left unmarked.
const MOST_TOKEN_PAIRS: usize = 1 << 14;

/// Changed lines with some context.
#[derive(Debug, Clone)]
pub struct Hunk<'a> {
    /// The function or data that the lines are in.
    pub within: &'a str,
    /// The source of the first changed line that has one.
    pub location: Option<&'a Location>,
    /// How many unchanged lines were left out before it.
    pub folded: usize,
    /// Its lines.
    pub rows: Vec<DiffRow>,
}

/// One line of a side-by-side diff.
#[derive(Debug, Clone)]
pub enum DiffRow {
    /// A line of context.
    Same(ShownLine),
    /// A line of context in which the two builds have different names for a value.
    Renamed {
        /// In the first build.
        before: ShownLine,
        /// In the second.
        after: ShownLine,
    },
    /// A line that was removed, added or, if it is on both sides, edited.
    Changed {
        /// In the first build.
        before: Option<ShownLine>,
        /// In the second.
        after: Option<ShownLine>,
    },
}

impl<'a> Pair<'a> {
    /// The changes, with `context` unchanged lines around each.
    pub fn hunks(&self, cleanup: Cleanup, context: usize) -> Vec<Hunk<'a>> {
        let Some((before, after)) =
            self.before.zip(self.after).filter(|_| self.verdict == CodeVerdict::Changed)
        else {
            return Vec::new();
        };
        let alignment = Alignment::new(before, after);
        let writer = HunkWriter::new(&alignment, cleanup);
        let (mut hunks, mut folded) = (Vec::new(), 0);
        for steps in alignment.steps.chunk_by(|&a, &b| {
            writer.owner(a) == writer.owner(b) || a.after.is_none() != b.after.is_none()
        }) {
            let mut done = 0;
            for range in changed_ranges(steps, context) {
                hunks.push(
                    writer.hunk(
                        &steps[range.clone()],
                        std::mem::take(&mut folded) + range.start - done,
                    ),
                );
                done = range.end;
            }
            folded += steps.len() - done;
        }
        hunks
    }

    /// Every line of both sides, with the functions that it may call in the first build and in the
    /// second. A kernel that is in only one build has none.
    pub fn rows(&self, cleanup: Cleanup) -> Vec<(DiffRow, [Vec<Function<'a>>; 2])> {
        let Some((before, after)) = self.before.zip(self.after) else { return Vec::new() };
        let alignment = Alignment::new(before, after);
        let writer = HunkWriter::new(&alignment, cleanup);
        let callees = |listing: &Listing<'a>, at: Option<usize>| {
            let line = at.map(|at| listing.lines[at]);
            line.map(|(item, line)| listing.function.sibling(item).called_in(line))
                .unwrap_or_default()
        };
        let row = |&step: &AlignedStep| {
            let old = callees(&alignment.before, step.before);
            (writer.row(step), [old, callees(&alignment.after, step.after)])
        };
        let is_code = |step: &&AlignedStep| !step.is_same || writer.owner(**step).is_some();
        alignment.steps.iter().filter(is_code).map(row).collect()
    }
}

/// The changed steps with their context, joined where they touch.
fn changed_ranges(steps: &[AlignedStep], context: usize) -> Vec<std::ops::Range<usize>> {
    let mut ranges: Vec<std::ops::Range<usize>> = Vec::new();
    for at in (0..steps.len()).filter(|&at| !steps[at].is_same) {
        let (start, end) =
            (at.saturating_sub(context), at.saturating_add(context).min(steps.len() - 1) + 1);
        match ranges.last_mut().filter(|last| last.end >= start) {
            Some(last) => last.end = end,
            None => ranges.push(start..end),
        }
    }
    ranges
}

struct HunkWriter<'w, 'a> {
    alignment: &'w Alignment<'a>,
    /// By side and item.
    printers: FxHashMap<(bool, u32), Printer<'a>>,
    /// The local names of the second build.
    taken: FxHashSet<&'a str>,
}

impl<'w, 'a> HunkWriter<'w, 'a> {
    fn new(alignment: &'w Alignment<'a>, cleanup: Cleanup) -> Self {
        let taken = alignment
            .after
            .names
            .iter()
            .filter(|name| name.partner.is_some())
            .map(|name| name.spelled)
            .collect();
        let mut printers = FxHashMap::default();
        for (is_after, listing) in [(false, &alignment.before), (true, &alignment.after)] {
            for lines in listing.lines.chunk_by(|a, b| a.0 == b.0) {
                printers.insert(
                    (is_after, lines[0].0),
                    Printer::new(listing.function.sibling(lines[0].0), cleanup),
                );
            }
        }
        HunkWriter { alignment, printers, taken }
    }

    fn sides(
        &self,
        step: AlignedStep,
    ) -> impl Iterator<Item = (&'w Listing<'a>, usize)> + use<'w, 'a> {
        let Alignment { before, after, .. } = self.alignment;
        step.after.map(|at| (after, at)).into_iter().chain(step.before.map(|at| (before, at)))
    }

    /// The function that a step is in. All data counts as one.
    fn owner(&self, step: AlignedStep) -> Option<Function<'a>> {
        let (listing, at) = self.sides(step).next()?;
        Some(listing.function.sibling(listing.lines[at].0))
            .filter(|owner| owner.item().kind.is_code())
    }

    fn hunk(&self, steps: &[AlignedStep], folded: usize) -> Hunk<'a> {
        let changed = steps.iter().copied().filter(|step| !step.is_same);
        let within = changed
            .clone()
            .next()
            .and_then(|step| self.owner(step))
            .map_or("data and declarations", Function::short_name);
        let location = changed.filter(|&step| self.owner(step).is_some()).find_map(|step| {
            let mut lines = self.sides(step).map(|(listing, at)| listing.lines[at].1);
            lines.find_map(|line| {
                line.source.as_deref().filter(|_| line.kind != LineKind::Attribute)
            })
        });
        Hunk { within, location, folded, rows: steps.iter().map(|&step| self.row(step)).collect() }
    }

    fn row(&self, step: AlignedStep) -> DiffRow {
        match (step.before.map(|at| self.before(at)), step.after.map(|at| self.after(at))) {
            (Some(before), Some(after)) if step.is_same => {
                match before.as_str() == after.as_str() {
                    true => DiffRow::Same(after),
                    false => DiffRow::Renamed { before, after },
                }
            }
            (Some(mut before), Some(mut after)) => {
                mark_changes(&mut before, &mut after);
                DiffRow::Changed { before: Some(before), after: Some(after) }
            }
            (before, after) => DiffRow::Changed { before, after },
        }
    }

    fn after(&self, at: usize) -> ShownLine {
        let (item, line) = self.alignment.after.lines[at];
        self.printers[&(true, item)].line(line, |_| None)
    }

    fn before(&self, at: usize) -> ShownLine {
        let Alignment { before, after, .. } = self.alignment;
        let (item, line) = before.lines[at];
        let rename = |mark: Mark| -> Option<Cow<str>> {
            let spelled = &line.text[mark.range()];
            let name = before
                .names_in(at)
                .iter()
                .map(|&id| &before.names[id])
                .find(|name| name.spelled == spelled && name.role == mark.role)?;
            match (name.partner.map(|id| &after.names[id]), name.role) {
                (Some(partner), MarkRole::Local(class)) => {
                    let is_renumbered = class != LocalClass::VALUE
                        || differ_in_numbers_only(spelled, partner.spelled);
                    is_renumbered.then(|| partner.spelled.into())
                }
                // The second build uses this spelling for something else.
                (None, MarkRole::Local(_)) if self.taken.contains(spelled) => {
                    Some(format!("{spelled}'").into())
                }
                _ => None,
            }
        };
        self.printers[&(false, item)].line(line, rename)
    }
}

/// As `%5` and `%12` do, or `%x.i` and `%x.i7`. A number after Julia's `::` is part of a type.
fn differ_in_numbers_only(one: &str, other: &str) -> bool {
    let letters = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    one.split_once("::").map(|it| it.1) == other.split_once("::").map(|it| it.1)
        && letters(one) == letters(other)
}

/// Marks the tokens that are not in a longest common subsequence of the two lines.
fn mark_changes(before: &mut ShownLine, after: &mut ShownLine) {
    fn tokens(text: &ShownLine) -> Vec<(usize, &str)> {
        let spans = text
            .spans()
            .enumerate()
            .filter(|(_, (_, span))| !matches!(span.syntax, Syntax::Space | Syntax::Comment));
        spans.map(|(at, (text, _))| (at, text)).collect()
    }
    let (a, b) = (tokens(before), tokens(after));
    let start = a.iter().zip(&b).take_while(|(x, y)| x.1 == y.1).count();
    let end = a[start..]
        .iter()
        .rev()
        .zip(b[start..].iter().rev())
        .take_while(|(x, y)| x.1 == y.1)
        .count();
    let changed = differing(&a[start..a.len() - end], &b[start..b.len() - end]);
    // Lines that read alike differ in what their symbols stand for.
    let reads_alike = changed.iter().all(Vec::is_empty);
    for (text, changed) in [before, after].into_iter().zip(changed) {
        changed.into_iter().for_each(|at| text.spans[at].is_changed = true);
        text.spans
            .iter_mut()
            .for_each(|span| span.is_changed |= reads_alike && span.syntax == Syntax::Symbol);
    }
}

/// The places of the tokens on each side that the other lacks.
fn differing(a: &[(usize, &str)], b: &[(usize, &str)]) -> [Vec<usize>; 2] {
    let mut changed = [Vec::new(), Vec::new()];
    let (mut i, mut j) = (0, 0);
    if a.len() == b.len() {
        // Operands keep their places, so two that swapped are both marked.
        let pairs = a.iter().zip(b).filter(|(x, y)| x.1 != y.1);
        return <[Vec<usize>; 2]>::from(
            pairs.map(|(x, y)| (x.0, y.0)).unzip::<_, _, Vec<_>, Vec<_>>(),
        );
    }
    if a.len() * b.len() <= MOST_TOKEN_PAIRS {
        let width = b.len() + 1;
        let mut longest = vec![0u16; (a.len() + 1) * width];
        for (x, y) in (0..a.len()).rev().flat_map(|x| (0..b.len()).rev().map(move |y| (x, y))) {
            let at = x * width + y;
            longest[at] = if a[x].1 == b[y].1 {
                longest[at + width + 1] + 1
            } else {
                longest[at + 1].max(longest[at + width])
            };
        }
        while i < a.len() && j < b.len() {
            if a[i].1 == b[j].1 {
                (i, j) = (i + 1, j + 1);
            } else if longest[(i + 1) * width + j] >= longest[i * width + j + 1] {
                changed[0].push(a[i].0);
                i += 1;
            } else {
                changed[1].push(b[j].0);
                j += 1;
            }
        }
    }
    changed[0].extend(a[i..].iter().map(|token| token.0));
    changed[1].extend(b[j..].iter().map(|token| token.0));
    changed
}
