//! Lines up two listings whose names differ.
//!
//! Lines are first matched by shape, with their names left out. Each matched pair of lines votes
//! for pairing the names in it. The lines are then matched again, with the names that won.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::runs::{LineRange, runs};
use crate::instruction::split_instruction;
use crate::model::{CodeLine, ItemKind, LineKind, Mark, MarkRole};
use crate::{Function, digest};

/// In a longer diff, a few lines more or less are not worth the time.
const MOST_WORTH_REFINING: usize = 400;

/// For pairing a name of the first listing with one of the second.
type Votes = FxHashMap<(usize, usize), u32>;

/// A line of the first listing, of the second, or of both.
#[derive(Debug, Clone, Copy)]
pub struct AlignedStep {
    pub before: Option<usize>,
    pub after: Option<usize>,
    pub is_same: bool,
}

/// One distinct name of a listing.
pub struct Name<'a> {
    pub spelled: &'a str,
    pub role: MarkRole,
    /// Only names of one class can be paired.
    class: u64,
    first_line: usize,
    last_line: usize,
    pub partner: Option<usize>,
}

/// A kernel and what it uses, as one run of lines.
pub struct Listing<'a> {
    pub function: Function<'a>,
    /// Each with the index of its item.
    pub lines: Vec<(u32, &'a CodeLine)>,
    pub names: Vec<Name<'a>>,
    shapes: Vec<u64>,
    /// Of the lines that have had to be matched by it.
    opcodes: Vec<OnceCell<u64>>,
    /// The names in each line are `uses[starts[line]..starts[line + 1]]`.
    uses: Vec<usize>,
    starts: Vec<usize>,
}

impl<'a> Listing<'a> {
    /// `shared` holds the digests of the other side's items.
    fn new(function: Function<'a>, items: &[u32], shared: &FxHashSet<u128>) -> Self {
        let module = function.module();
        let mut listing = Listing {
            function,
            lines: Vec::new(),
            names: Vec::new(),
            shapes: Vec::new(),
            opcodes: Vec::new(),
            uses: Vec::new(),
            starts: vec![0],
        };
        let mut known: FxHashMap<(u32, &str), usize> = FxHashMap::default();
        let mut spelled = Vec::new();
        let class = |mark: Mark| match mark.role {
            MarkRole::Local(class) => class.0.into(),
            MarkRole::Item(index) => match module.item(index) {
                item if item.kind.is_known_by_name() => xxh3_64(item.name.as_bytes()),
                // A changed constant shows at each use, which has a source line. A changed callee
                // does not.
                item if index != function.index
                    && (shared.contains(&item.digest) || item.kind.is_literal()) =>
                {
                    item.digest as u64
                }
                _ => u64::MAX,
            },
            _ => 0,
        };
        for &index in items {
            for line in module.item(index).compared() {
                let at = listing.lines.len();
                spelled.clear();
                digest::spell(line, &mut spelled, |mark| {
                    let owner = if let MarkRole::Local(_) = mark.role { index } else { u32::MAX };
                    let id = *known.entry((owner, mark.name(&line.text))).or_insert_with(|| {
                        let (spelled, role) = (&line.text[mark.range()], mark.role);
                        listing.names.push(Name {
                            spelled,
                            role,
                            class: class(mark),
                            first_line: at,
                            last_line: at,
                            partner: None,
                        });
                        listing.names.len() - 1
                    });
                    listing.names[id].last_line = at;
                    listing.uses.push(id);
                    listing.names[id].class
                });
                listing.lines.push((index, line));
                listing.shapes.push(xxh3_64(&spelled));
                listing.starts.push(listing.uses.len());
            }
        }
        listing.opcodes.resize(listing.lines.len(), OnceCell::new());
        listing
    }

    fn opcodes_of(&self, lines: LineRange) -> Vec<u64> {
        lines.map(|at| *self.opcodes[at].get_or_init(|| opcode(self.lines[at].1))).collect()
    }

    pub fn names_in(&self, line: usize) -> &[usize] {
        &self.uses[self.starts[line]..self.starts[line + 1]]
    }

    /// Each line's shape, mixed with `detail` of each name in it.
    fn keys(&self, detail: impl Fn(usize, &Name) -> u64) -> Vec<u64> {
        let mix = |key, &id: &usize| mix(key, detail(id, &self.names[id]));
        (0..self.lines.len())
            .map(|line| self.names_in(line).iter().fold(self.shapes[line], mix))
            .collect()
    }

    /// Keys that follow each name back through all that it was computed from.
    fn keys_by_definition(&self) -> Vec<u64> {
        let mut keys = self.shapes.clone();
        for line in 0..keys.len() {
            for name in self
                .names_in(line)
                .iter()
                .map(|&id| &self.names[id])
                .filter(|name| name.first_line < line)
            {
                keys[line] = mix(keys[line], keys[name.first_line]);
            }
        }
        keys
    }

    /// Keys that say only which classes of name a line has.
    fn keys_without_opcodes(&self) -> Vec<u64> {
        let classes =
            |line| self.names_in(line).iter().fold(0, |key, &id| mix(key, !self.names[id].class));
        (0..self.lines.len()).map(classes).collect()
    }

    /// Keys that tell lines of one shape apart by where their names come from and go.
    fn keys_in_context(&self) -> Vec<u64> {
        self.keys(|_, name| {
            self.shapes[name.first_line] ^ self.shapes[name.last_line].rotate_left(7)
        })
    }
}

pub struct Alignment<'a> {
    pub before: Listing<'a>,
    pub after: Listing<'a>,
    pub steps: Vec<AlignedStep>,
}

impl<'a> Alignment<'a> {
    pub fn new(before: Function<'a>, after: Function<'a>) -> Self {
        let [before, after] = listings(before, after);
        let mut alignment = Alignment { before, after, steps: Vec::new() };
        let mut by_shape = Votes::default();
        alignment.vote_by(|listing| listing.shapes.clone(), &mut by_shape, 2, 1);
        // Machine code has few names besides labels, and is the longest. One pass serves it.
        if alignment.before.uses.len() <= alignment.before.lines.len() / 2 {
            let (before, after) = alignment.pair_names(&by_shape);
            for step in &mut alignment.steps {
                step.is_same =
                    step.before.zip(step.after).is_some_and(|(a, b)| before[a] == after[b]);
            }
            return alignment;
        }
        let fewest_possible = alignment.changed_lines();
        let mut best = by_shape.clone();
        alignment.vote_by(Listing::keys_in_context, &mut best, 4, 0);
        let mut fewest = alignment.settle(&best);
        // Each way of voting is misled by something: lines of one shape, an edit's effect on its
        // context, or a changed opcode. A long diff gets one more try, and a short one all of them.
        let is_short = fewest <= MOST_WORTH_REFINING;
        if fewest == fewest_possible || !is_short && fewest < 2 * fewest_possible {
            return alignment;
        }
        let mut best_steps = alignment.steps.clone();
        let mut tries = vec![Votes::default()];
        alignment.vote_by(Listing::keys_without_opcodes, &mut tries[0], 1, 1);
        if is_short {
            tries.extend([Votes::default(), by_shape, best.clone()]);
            alignment.vote_by(Listing::keys_by_definition, &mut tries[1], 2, 1);
        }
        for mut votes in tries {
            for is_first_turn in [true, false] {
                let changed = alignment.settle(&votes);
                if changed < fewest {
                    (fewest, best, best_steps) = (changed, votes, alignment.steps.clone());
                }
                votes = Votes::default();
                if is_first_turn {
                    alignment.vote(&mut votes, 1, 1);
                }
            }
        }
        alignment.pair_names(&best);
        Alignment { steps: best_steps, ..alignment }
    }

    fn vote_by(
        &mut self,
        keys: fn(&Listing<'a>) -> Vec<u64>,
        votes: &mut Votes,
        if_same: u32,
        if_alike: u32,
    ) {
        self.match_lines(&keys(&self.before), &keys(&self.after));
        self.vote(votes, if_same, if_alike);
    }

    /// Pairs the names, matches the lines with them, and says how many lines are left changed.
    fn settle(&mut self, votes: &Votes) -> usize {
        let (before, after) = self.pair_names(votes);
        self.match_lines(&before, &after);
        self.changed_lines()
    }

    fn changed_lines(&self) -> usize {
        let changed = self.steps.iter().filter(|step| !step.is_same);
        changed
            .map(|step| usize::from(step.before.is_some()) + usize::from(step.after.is_some()))
            .sum()
    }

    /// Matches equal keys; then, within what is left, equal opcodes; then whatever faces each
    /// other.
    fn match_lines(&mut self, before: &[u64], after: &[u64]) {
        self.steps.clear();
        for (is_same, a, b) in runs(before, after) {
            if is_same || a.is_empty() || b.is_empty() || a.len() + b.len() == 2 {
                self.steps.extend(abreast(a, b, is_same));
                continue;
            }
            let (old, new) = (self.before.opcodes_of(a.clone()), self.after.opcodes_of(b.clone()));
            if old == new {
                self.steps.extend(abreast(a, b, false));
                continue;
            }
            for (_, x, y) in runs(&old, &new) {
                self.steps.extend(abreast(
                    a.start + x.start..a.start + x.end,
                    b.start + y.start..b.start + y.end,
                    false,
                ));
            }
        }
    }

    fn vote(&self, votes: &mut Votes, if_same: u32, if_alike: u32) {
        for step in &self.steps {
            let (Some(a), Some(b)) = (step.before, step.after) else { continue };
            let weight = if step.is_same { if_same } else { if_alike };
            for (&x, &y) in
                self.before.names_in(a).iter().zip(self.after.names_in(b)).filter(|_| weight > 0)
            {
                let (old, new) = (&self.before.names[x], &self.after.names[y]);
                // Where a name is defined says more about it than any use.
                let is_definition = old.first_line == a && new.first_line == b
                    || self.before.lines[a].1.kind == LineKind::Label;
                if old.class == new.class {
                    *votes.entry((x, y)).or_default() +=
                        if is_definition { 3 * weight } else { weight };
                }
            }
        }
    }

    /// Pairs the names with the most votes first, and returns keys that are equal for equal lines.
    fn pair_names(&mut self, votes: &Votes) -> (Vec<u64>, Vec<u64>) {
        self.before
            .names
            .iter_mut()
            .chain(&mut self.after.names)
            .for_each(|name| name.partner = None);
        let mut votes: Vec<_> = votes.iter().map(|(&pair, &count)| (pair, count)).collect();
        votes.sort_unstable_by_key(|&(pair, count)| (std::cmp::Reverse(count), pair));
        for ((x, y), _) in votes {
            let (old, new) = (&mut self.before.names[x], &mut self.after.names[y]);
            if old.partner.is_none() && new.partner.is_none() {
                (old.partner, new.partner) = (Some(y), Some(x));
            }
        }
        let before =
            self.before.keys(|_, name| name.partner.map_or(u64::MAX, |partner| partner as u64));
        (before, self.after.keys(|id, _| id as u64))
    }
}

/// Both kernels with what they use. Callees and data that did not change are left out.
fn listings<'a>(before: Function<'a>, after: Function<'a>) -> [Listing<'a>; 2] {
    let items = super::edited::items(before, after);
    let digests = |function: Function, items: &[u32]| -> FxHashSet<u128> {
        let module = function.module();
        let used = items.iter().flat_map(|&index| &module.item(index).uses);
        used.map(|&index| module.item(index).digest).collect()
    };
    let shared = &digests(before, &items[0]) & &digests(after, &items[1]);
    [(before, &items[0]), (after, &items[1])].map(|(function, items)| {
        let is_needed = |&index: &u32| {
            let item = function.module().item(index);
            // An item that uses others may be the one place where a change shows.
            let is_leaf = item.uses.iter().all(|&used| used == index);
            index == function.index || !shared.contains(&item.digest) || !is_leaf
        };
        let mut items: Vec<u32> = items.iter().copied().filter(is_needed).collect();
        // Code comes first, and declarations in an order that no edit disturbs.
        items[1..].sort_by_key(|&index| {
            let item = function.module().item(index);
            (
                !item.kind.is_code(),
                item.kind == ItemKind::Note,
                item.kind.is_known_by_name().then_some(&item.name),
            )
        });
        Listing::new(function, &items, &shared)
    })
}

/// A hash of what the line does, whatever it does it to.
pub fn opcode(line: &CodeLine) -> u64 {
    let assignment = line.text.as_bytes().windows(3).position(|it| it == b" = ");
    let text = &line.text[assignment.map_or(0, |at| at + 3)..];
    let opcode = if line.kind == LineKind::Label { ":" } else { split_instruction(text).1 };
    xxh3_64(opcode.as_bytes())
}

fn mix(key: u64, detail: u64) -> u64 {
    (key.rotate_left(23) ^ detail).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn abreast(
    before: LineRange,
    after: LineRange,
    is_same: bool,
) -> impl Iterator<Item = AlignedStep> {
    let nth =
        |lines: &LineRange, n: usize| Some(lines.start + n).filter(|line| lines.contains(line));
    (0..before.len().max(after.len())).map(move |n| AlignedStep {
        before: nth(&before, n),
        after: nth(&after, n),
        is_same,
    })
}
