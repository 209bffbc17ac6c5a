//! The union of a device's work, which is reported out of order, in bounded memory.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

/// Work that is reported later than this many gaps cannot be set against those before them.
const MOST_GAPS: usize = (1 << 14) - 1;

/// What new work does to the gaps. Each comes with the work that ends it.
pub(super) enum GapChange<Ender> {
    Opened(Range<u64>, Ender),
    Withdrawn(Range<u64>, Ender),
}

#[derive(Default)]
pub(super) struct WorkUnion<Ender> {
    /// From the first work to the last, with the first.
    whole: Option<(Range<u64>, Ender)>,
    /// Recent gaps by their end, each with its start.
    gaps: BTreeMap<u64, (u64, Ender)>,
    /// Those after them. Work that comes in order never needs the map, which is slower.
    newest: VecDeque<(u64, (u64, Ender))>,
    forgotten_until_ns: u64,
    idle_ns: u64,
    /// Whether some work began among the gaps that were forgotten.
    pub has_late_work: bool,
}

impl<Ender: Copy> WorkUnion<Ender> {
    pub fn end_ns(&self) -> Option<u64> {
        self.whole.as_ref().map(|(whole, _)| whole.end)
    }

    pub fn span_ns(&self) -> u64 {
        self.whole.as_ref().map_or(0, |(whole, _)| whole.end - whole.start)
    }

    pub fn busy_ns(&self) -> u64 {
        self.span_ns() - self.idle_ns
    }

    /// Without `may_grow`, it takes no more memory than it has.
    pub fn add(
        &mut self,
        work: Range<u64>,
        ender: Ender,
        may_grow: bool,
        mut tell: impl FnMut(GapChange<Ender>),
    ) {
        let room = if may_grow { MOST_GAPS } else { self.gaps.len() + self.newest.len() };
        let (whole, first) = self.whole.get_or_insert_with(|| (work.clone(), ender));
        let (before, gap) = (work.end..whole.start, whole.end..work.start);
        whole.end = whole.end.max(work.end);
        if work.start < whole.start {
            whole.start = work.start;
            let first = std::mem::replace(first, ender);
            self.open(before, first, &mut tell);
        }
        if !gap.is_empty() {
            self.idle_ns += gap.end - gap.start;
            self.newest.push_back((gap.end, (gap.start, ender)));
            tell(GapChange::Opened(gap, ender));
        } else if work.start < gap.start && !work.is_empty() {
            self.fill(work, ender, &mut tell);
        }
        while self.gaps.len() + self.newest.len() > room
            && let Some((end_ns, _)) = self.gaps.pop_first().or_else(|| self.newest.pop_front())
        {
            self.forgotten_until_ns = self.forgotten_until_ns.max(end_ns);
        }
    }

    /// Takes work that began before other work ended out of the gaps that it covers.
    #[inline(never)]
    fn fill(&mut self, work: Range<u64>, ender: Ender, tell: &mut impl FnMut(GapChange<Ender>)) {
        self.has_late_work |= work.start < self.forgotten_until_ns;
        if self.newest.back().is_some_and(|&(end_ns, _)| end_ns > work.start) {
            self.gaps.extend(self.newest.drain(..));
        }
        while let Some((&end_ns, gap)) = self.gaps.range_mut(work.start + 1..).next()
            && gap.0 < work.end
        {
            let (start_ns, old) = *gap;
            tell(GapChange::Withdrawn(start_ns..end_ns, old));
            self.idle_ns -= end_ns.min(work.end) - start_ns;
            // What is left after the work has the same end, and so keeps its place in the map.
            if work.end < end_ns {
                gap.0 = work.end;
                tell(GapChange::Opened(work.end..end_ns, old));
            } else {
                self.gaps.remove(&end_ns);
            }
            self.open(start_ns..work.start, ender, tell);
            if work.end <= end_ns {
                break;
            }
        }
    }

    /// Adds a gap that is not the latest.
    fn open(&mut self, gap: Range<u64>, ender: Ender, tell: &mut impl FnMut(GapChange<Ender>)) {
        if !gap.is_empty() {
            self.gaps.insert(gap.end, (gap.start, ender));
            self.idle_ns += gap.end - gap.start;
            tell(GapChange::Opened(gap, ender));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_in_any_order_gives_the_union_and_the_gaps_that_are_left() {
        for seed in 1..200u64 {
            let (mut union, mut is_busy, mut told_ns) = (WorkUnion::default(), [false; 300], 0);
            for turn in 0..20 {
                let mixed = (seed * 31 + turn).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20;
                let work = mixed % 280..mixed % 280 + 1 + (mixed >> 16) % 19;
                is_busy[work.start as usize..work.end as usize].fill(true);
                union.add(work, (), true, |change| match change {
                    GapChange::Opened(gap, ()) => told_ns += gap.end - gap.start,
                    GapChange::Withdrawn(gap, ()) => told_ns -= gap.end - gap.start,
                });
                assert_eq!(union.busy_ns(), is_busy.iter().filter(|&&it| it).count() as u64);
                assert_eq!(told_ns, union.span_ns() - union.busy_ns());
            }
        }
    }

    #[test]
    fn old_gaps_are_forgotten_and_work_among_them_is_noticed() {
        let mut union = WorkUnion::default();
        (0..2 * MOST_GAPS as u64).for_each(|at| union.add(2 * at..2 * at + 1, (), true, drop));
        assert_eq!((union.newest.len(), union.has_late_work), (MOST_GAPS, false));
        union.add(1..2, (), true, drop);
        assert!(union.has_late_work);
    }
}
