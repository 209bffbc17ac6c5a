//! The stack words that earlier unwinds read, as a decision tree.
//!
//! Which word an unwind reads next depends only on its origin and the words read so far. Stacks
//! that share their inner frames therefore share a run of checks, and part at one word, whose
//! value picks the branch.

use std::collections::HashMap;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::Pragma;

/// Frames of varying size move the words about without end. At 8 MiB the memo starts over.
const MAX_CHECKS: usize = 1 << 19;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Origin {
    pub pc: usize,
    pub sp: usize,
    pub pragma: Pragma,
}

/// A word that an unwind read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Check {
    pub address: usize,
    pub value: usize,
}

#[derive(Debug, Clone)]
struct Run {
    checks: Range<usize>,
    then: Then,
}

#[derive(Debug, Clone, Copy)]
enum Then {
    Stack(u32),
    /// `fork` and the word at `address` are a key of `Memo::branches`.
    Fork {
        fork: u32,
        address: usize,
    },
}

#[derive(Default)]
pub(super) struct Memo {
    roots: HashMap<Origin, u32, FixedState>,
    branches: HashMap<(u32, usize), u32, FixedState>,
    runs: Vec<Run>,
    checks: Vec<Check>,
}

impl Memo {
    /// The stack that an unwind from `origin` would find, if it has been seen.
    ///
    /// # Safety
    /// `origin` is a live frame of this thread. Each word is read only once all before it have
    /// matched, so it is one that the unwind itself would read.
    #[inline(always)]
    pub unsafe fn recall(&self, origin: &Origin) -> Option<u32> {
        // SAFETY: see above. Volatile, since the words belong to other functions' frames.
        let read = |address: usize| unsafe { (address as *const usize).read_volatile() };
        let mut run = &self.runs[*self.roots.get(origin)? as usize];
        loop {
            if !self.checks[run.checks.clone()]
                .iter()
                .all(|check| read(check.address) == check.value)
            {
                return None;
            }
            match run.then {
                Then::Stack(id) => return Some(id),
                Then::Fork { fork, address } => {
                    run = &self.runs[*self.branches.get(&(fork, read(address)))? as usize];
                }
            }
        }
    }

    pub fn remember(&mut self, origin: Origin, checks: &[Check], id: u32) {
        if self.checks.len() + self.runs.len() > MAX_CHECKS {
            self.clear();
        }
        let root = self.roots.get(&origin).copied();
        if root.and_then(|root| self.graft(root as usize, checks, id)).is_none() {
            let run = self.add_leaf(checks, id);
            self.roots.insert(origin, run);
        }
    }

    pub fn clear(&mut self) {
        *self = Memo::default();
    }

    /// Adds a branch where `checks` leave the tree. `None` if they contradict it, as when code
    /// that could not be unwound before now can.
    fn graft(&mut self, mut at: usize, mut checks: &[Check], id: u32) -> Option<()> {
        loop {
            let known = &self.checks[self.runs[at].checks.clone()];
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
                let leaf = self.add_leaf(rest, id);
                self.branches.insert((fork, parting.value), leaf);
                return Some(());
            };
            (at, checks) = (next as usize, rest);
        }
    }

    /// Turns the check after the first `kept` of a run into a fork with one branch.
    fn split(&mut self, at: usize, kept: usize) {
        let Run { checks, then } = self.runs[at].clone();
        let middle = checks.start + kept;
        let Check { address, value } = self.checks[middle];
        let fork = self.runs.len() as u32;
        self.runs.push(Run { checks: middle + 1..checks.end, then });
        self.branches.insert((fork, value), fork);
        self.runs[at] = Run { checks: checks.start..middle, then: Then::Fork { fork, address } };
    }

    fn add_leaf(&mut self, checks: &[Check], id: u32) -> u32 {
        let start = self.checks.len();
        self.checks.extend_from_slice(checks);
        self.runs.push(Run { checks: start..self.checks.len(), then: Then::Stack(id) });
        self.runs.len() as u32 - 1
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
        let origin = Origin { pc: 1, sp: 2, pragma: Pragma::default() };
        let lay = |stack: u32| -> Vec<Check> {
            let digits = (0..).map(|place| (stack / 3u32.pow(place) % 3) as usize);
            let check = |(word, value): (&Cell<usize>, usize)| {
                word.set(value);
                Check { address: word.as_ptr() as usize, value }
            };
            words.iter().zip(digits).map(check).collect()
        };
        let mut memo = Memo::default();
        let mut given = Vec::new();
        for stack in (0..81).map(|step| step * 35 % 81) {
            memo.remember(origin, &lay(stack), stack);
            given.push(stack);
            for asked in 0..81 {
                lay(asked);
                // SAFETY: every address is one of `words`.
                let recalled = unsafe { memo.recall(&origin) };
                assert_eq!(recalled, given.contains(&asked).then_some(asked));
            }
        }
    }
}
