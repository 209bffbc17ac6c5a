//! Deals the slices of a track into lanes, so that none crosses another in its lane.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use kernscope_profile::Span;

/// The room of a lane in which nothing is open: more than any end.
const EMPTY: u128 = u128::MAX;

/// Finds a slice's lane in time that grows with the logarithm of their number.
#[derive(Default)]
pub struct LaneFinder {
    /// For each lane, the ends of the slices that are open in it, outermost first.
    open: Vec<Vec<u64>>,
    /// The same ends with their lanes, earliest first.
    ends: BinaryHeap<Reverse<(u64, usize)>>,
    /// A binary tree of maxima with its root at 1. Its second half has a leaf for each lane: the
    /// latest end that fits in it.
    room: Vec<u128>,
}

impl LaneFinder {
    /// Puts `span` in the first lane that is free or, if it `may_nest`, in which it nests, and
    /// returns that lane's number. Spans must come in order of their start.
    pub fn place(&mut self, span: Span, may_nest: bool) -> usize {
        while let Some(&Reverse((end_ns, lane))) = self.ends.peek()
            && end_ns <= span.start_ns
        {
            self.ends.pop();
            self.open[lane].pop();
            self.note_room(lane);
        }
        let end_ns = span.start_ns.saturating_add(span.ns);
        let lane = self.first_with_room(if may_nest { end_ns.into() } else { EMPTY });
        self.open[lane].push(end_ns);
        self.ends.push(Reverse((end_ns, lane)));
        self.note_room(lane);
        lane
    }

    fn first_with_room(&mut self, needed: u128) -> usize {
        if self.room.get(1).is_none_or(|&most| most < needed) {
            self.open.resize((2 * self.open.len()).max(1), Vec::new());
            self.room = vec![EMPTY; 2 * self.open.len()];
            (0..self.open.len()).for_each(|lane| self.note_room(lane));
        }
        let mut at = 1;
        while at < self.open.len() {
            at = if self.room[2 * at] >= needed { 2 * at } else { 2 * at + 1 };
        }
        at - self.open.len()
    }

    fn note_room(&mut self, lane: usize) {
        let mut at = self.open.len() + lane;
        self.room[at] = self.open[lane].last().map_or(EMPTY, |&end_ns| end_ns.into());
        while at > 1 {
            at /= 2;
            self.room[at] = self.room[2 * at].max(self.room[2 * at + 1]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_slice_gets_the_first_lane_in_which_it_crosses_nothing() {
        let mut random = fastrand::Rng::with_seed(15);
        for may_nest in [false, true] {
            let (mut lanes, mut placed) = (LaneFinder::default(), Vec::<(usize, u64)>::new());
            let mut start_ns = 0;
            for _ in 0..600 {
                start_ns += random.u64(..3);
                let span = Span { start_ns, ns: random.u64(..120) };
                let end_ns = start_ns + span.ns;
                let is_in_the_way =
                    |until_ns| until_ns > start_ns && !(may_nest && end_ns <= until_ns);
                let fits =
                    |&lane: &usize| !placed.iter().any(|it| it.0 == lane && is_in_the_way(it.1));
                let expected = (0..).find(fits).unwrap();
                assert_eq!(lanes.place(span, may_nest), expected);
                placed.push((expected, end_ns));
            }
        }
    }
}
