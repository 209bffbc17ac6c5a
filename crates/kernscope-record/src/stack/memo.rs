//! The stack words that earlier unwinds read, as a decision tree.
//!
//! Which word an unwind reads next depends only on its origin and the words read so far. Stacks
//! that share their inner frames therefore share a run of checks, and part at one word, whose
//! value picks the branch. Each leaf also has all its words in a row, to confirm a guess with.

use std::collections::HashMap;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::Hint;
use crate::memory::make_room;

/// Frames of varying size move the words about without end. At 8 MiB the memo starts over.
const MAX_CHECKS: usize = 1 << 19;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct WalkStart {
    pub pc: usize,
    pub sp: usize,
    pub hint: Hint,
    /// The fingerprint of the frames of Python and the like.
    pub script: u64,
}

/// A word that an unwind read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Check {
    pub address: usize,
    pub value: usize,
}

#[derive(Debug, Clone)]
struct CheckRun {
    /// A leaf whose stack passes this way, and which of its checks these are.
    leaf: u32,
    checks: Range<usize>,
    then: Then,
}

#[derive(Debug, Clone, Copy)]
enum Then {
    /// An index of `Memo::leaves`.
    Leaf(u32),
    /// `fork` and the word at `address` are a key of `Memo::branches`.
    Fork { fork: u32, address: usize },
}

/// A stack, and the leaf of the memo by which it was recognised.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Known {
    pub stack: u32,
    pub leaf: u32,
}

struct Leaf {
    origin: WalkStart,
    stack: u32,
    /// In pairs, which halves the turns of the loop. An odd last one stands twice.
    checks: Box<[[Check; 2]]>,
}

#[derive(Default)]
pub(super) struct Memo {
    roots: HashMap<WalkStart, u32, FixedState>,
    branches: HashMap<(u32, usize), u32, FixedState>,
    runs: Vec<CheckRun>,
    leaves: Vec<Leaf>,
    /// How many checks and leaves there are.
    size: usize,
}

impl Memo {
    /// The stack that an unwind from `origin` would find, if it has been seen. Each word is `read`
    /// only once all before it have matched.
    pub fn recall(
        &self,
        origin: &WalkStart,
        mut read: impl FnMut(usize) -> Option<usize>,
    ) -> Option<Known> {
        let mut run = &self.runs[*self.roots.get(origin)? as usize];
        while self.checks_of(run).iter().all(|check| read(check.address) == Some(check.value)) {
            match run.then {
                Then::Leaf(leaf) => {
                    return Some(Known { stack: self.leaves[leaf as usize].stack, leaf });
                }
                Then::Fork { fork, address } => {
                    run = &self.runs[*self.branches.get(&(fork, read(address)?))? as usize];
                }
            }
        }
        None
    }

    /// Whether an unwind from `origin` would find `guess`, which may be from before a `clear`.
    #[inline(always)]
    pub fn confirms(
        &self,
        origin: &WalkStart,
        guess: Known,
        mut read: impl FnMut(usize) -> Option<usize>,
    ) -> bool {
        let Some(leaf) = self.leaves.get(guess.leaf as usize) else { return false };
        let mut holds = |check: &Check| read(check.address) == Some(check.value);
        if leaf.stack != guess.stack || leaf.origin.hint != origin.hint {
            return false;
        }
        origin.hint.stands_in_for_stack()
            || leaf.origin == *origin
                && leaf.checks.iter().all(|[first, second]| holds(first) && holds(second))
    }

    pub fn remember(&mut self, origin: WalkStart, checks: &[Check], stack: u32) -> Known {
        if self.size > MAX_CHECKS || !self.make_room() {
            self.clear();
        }
        self.size += checks.len() + 1;
        let leaf = self.leaves.len() as u32;
        let pairs = checks.chunks(2).map(|pair| [pair[0], pair[pair.len() - 1]]).collect();
        self.leaves.push(Leaf { origin, stack, checks: pairs });
        let root = self.roots.get(&origin).copied();
        if root.and_then(|root| self.graft(root as usize, checks)).is_none() {
            let run = self.run_to_newest_leaf(0..checks.len());
            self.roots.insert(origin, run);
        }
        Known { stack, leaf }
    }

    fn make_room(&mut self) -> bool {
        let Memo { roots, branches, runs, leaves, .. } = self;
        make_room(roots)
            && make_room(branches)
            && runs.try_reserve(2).is_ok()
            && leaves.try_reserve(1).is_ok()
    }

    pub fn clear(&mut self) {
        *self = Memo::default();
    }

    /// Adds a branch where `checks` leave the tree. `None` if they contradict it, as when code
    /// that could not be unwound before now can.
    fn graft(&mut self, mut at: usize, mut checks: &[Check]) -> Option<()> {
        let count = checks.len();
        loop {
            let known = self.checks_of(&self.runs[at]);
            let shared = known.iter().zip(checks).take_while(|(old, new)| old == new).count();
            if shared < known.len() {
                self.split(at, shared);
            }
            let (parting, rest) = checks[shared..].split_first()?;
            let Then::Fork { fork, address } = self.runs[at].then else { return None };
            if address != parting.address {
                return None;
            }
            let Some(&next) = self.branches.get(&(fork, parting.value)) else {
                let leaf = self.run_to_newest_leaf(count - rest.len()..count);
                self.branches.insert((fork, parting.value), leaf);
                return Some(());
            };
            (at, checks) = (next as usize, rest);
        }
    }

    /// Turns the check after the first `kept` of a run into a fork with one branch.
    fn split(&mut self, at: usize, kept: usize) {
        let Check { address, value } = self.checks_of(&self.runs[at])[kept];
        let CheckRun { leaf, checks, then } = self.runs[at].clone();
        let (middle, fork) = (checks.start + kept, self.runs.len() as u32);
        self.runs.push(CheckRun { leaf, checks: middle + 1..checks.end, then });
        self.branches.insert((fork, value), fork);
        self.runs[at] =
            CheckRun { leaf, checks: checks.start..middle, then: Then::Fork { fork, address } };
    }

    fn run_to_newest_leaf(&mut self, checks: Range<usize>) -> u32 {
        let leaf = self.leaves.len() as u32 - 1;
        self.runs.push(CheckRun { leaf, checks, then: Then::Leaf(leaf) });
        self.runs.len() as u32 - 1
    }

    #[inline(always)]
    fn checks_of(&self, run: &CheckRun) -> &[Check] {
        &self.leaves[run.leaf as usize].checks.as_flattened()[run.checks.clone()]
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// Every combination of four words with three values each, in a scrambled order.
    #[test]
    fn recalls_exactly_the_stacks_that_it_was_given() {
        let words: [Cell<usize>; 4] = Default::default();
        let origin = WalkStart::default();
        let lay = |stack: u32| -> Vec<Check> {
            let digits = (0..).map(|place| (stack / 3u32.pow(place) % 3) as usize);
            let check = |(word, value): (&Cell<usize>, usize)| {
                word.set(value);
                Check { address: word.as_ptr() as usize, value }
            };
            words.iter().zip(digits).map(check).collect()
        };
        let read =
            |address| words.iter().find(|word| word.as_ptr() as usize == address).map(Cell::get);
        let mut memo = Memo::default();
        let mut given = Vec::new();
        for stack in (0..81).map(|step| step * 35 % 81) {
            given.push(memo.remember(origin, &lay(stack), stack));
            for asked in 0..81 {
                lay(asked);
                let recalled = memo.recall(&origin, read);
                let confirmed = given.iter().filter(|&&guess| memo.confirms(&origin, guess, read));
                let expected = given.iter().find(|known| known.stack == asked);
                assert_eq!(recalled.as_ref(), expected);
                assert!(confirmed.eq(expected));
            }
        }
    }
}
