//! Decides which labels get nodes of their own.
//!
//! A program that puts its step's number in a label would have a tree that grows without end. Past
//! a limit, such calls share one node for their site. Each site's first few labels are kept
//! whatever the others have used, so a kernel with a fixed name never loses it.

use std::collections::HashMap;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

/// How many labels a process keeps, beyond the first few of each site.
pub const MAX_LABELS: usize = 100_000;
/// The size of one thread's tree at which only those first few get new nodes.
pub const MAX_NODES: usize = 400_000;
/// The label of the node that the others share.
pub const FOLDED: &str = "(other labels)";

const FIRST_FEW: u32 = 32;

/// A stack's id, and the address of a category.
pub(crate) type LabelSite = (u32, usize);

/// Where a label stands among those of the site that first used it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    FirstFew,
    Later,
    PastLimit,
}

#[derive(Default)]
pub(crate) struct Labels {
    /// By hash. Two labels with one hash only share a standing.
    known: HashMap<u64, Standing, FixedState>,
    counts: HashMap<LabelSite, u32, FixedState>,
    later: usize,
}

impl Labels {
    /// `None` if there is no memory to note a new label. Without room, the limit is where it stands now.
    pub fn standing(&mut self, site: LabelSite, label: &[u8], has_room: bool) -> Option<Standing> {
        let hash = FixedState::default().hash_one(label);
        if let Some(&standing) = self.known.get(&hash) {
            return Some(standing);
        }
        self.counts.try_reserve(1).ok()?;
        let count = self.counts.entry(site).or_default();
        let standing = match *count {
            ..FIRST_FEW => Standing::FirstFew,
            _ if has_room && self.later < MAX_LABELS => Standing::Later,
            _ => return Some(Standing::PastLimit),
        };
        self.known.try_reserve(1).ok()?;
        self.known.insert(hash, standing);
        *count += 1;
        self.later += usize::from(standing == Standing::Later);
        Some(standing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_limit_known_labels_and_a_new_sites_first_are_kept() {
        let mut labels = Labels::default();
        let mut standing =
            |stack, label: usize| labels.standing((stack, 0), &label.to_le_bytes(), true);
        let kept = (0..).take_while(|&step| standing(1, step) != Some(Standing::PastLimit)).count();
        assert_eq!(kept, MAX_LABELS + FIRST_FEW as usize);
        assert_eq!(
            [standing(1, 0), standing(2, 99)],
            [Some(Standing::FirstFew), Some(Standing::Later)]
        );
        assert_eq!(standing(2, usize::MAX), Some(Standing::FirstFew));
    }
}
