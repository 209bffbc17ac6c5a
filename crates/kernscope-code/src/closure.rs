//! Answers questions about all that a kernel uses, without walking it anew for each kernel.
//!
//! Many kernels may share one large graph of device functions. The items are therefore laid out in
//! depth-first order, in which all that an item reaches, short of other roots, is a few runs of
//! positions. A total over a run is the difference of two running sums.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::Dfs;

use crate::module::CodeModule;

#[derive(Debug)]
struct ItemOrder {
    /// The item at each position.
    items: Vec<u32>,
    /// For each item, an index of `runs`. Items that use each other in a ring share one.
    rings: Vec<usize>,
    runs: Vec<Vec<Range<usize>>>,
}

/// The graph of a module's items, with only the uses for which `is_followed` holds.
pub fn graph(module: &CodeModule, is_followed: impl Fn(u32) -> bool) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    module.items.iter().for_each(|_| _ = graph.add_node(()));
    for (item, index) in module.items.iter().zip(0u32..) {
        let used = item.uses.iter().copied().filter(|&used| is_followed(used));
        graph.extend_with_edges(used.map(|used| (index, used)));
    }
    graph
}

impl ItemOrder {
    fn of(module: &CodeModule) -> &ItemOrder {
        module.shared::<OnceLock<ItemOrder>>().get_or_init(|| ItemOrder::new(module))
    }

    fn new(module: &CodeModule) -> ItemOrder {
        let graph = graph(module, |used| !module.is_root(used));
        // Callees come before their callers.
        let rings = kosaraju_scc(&graph);
        // Roots go last, where they cut no run in two.
        let (roots, others): (Vec<NodeIndex>, Vec<_>) =
            rings.iter().rev().flatten().partition(|node| module.is_root(node.index() as u32));
        let (mut search, mut items) = (Dfs::empty(&graph), Vec::new());
        let mut positions = vec![0; module.items.len()];
        for start in others.into_iter().chain(roots) {
            search.move_to(start);
            while let Some(node) = search.next(&graph) {
                positions[node.index()] = items.len();
                items.push(node.index() as u32);
            }
        }
        let mut layout = ItemOrder { items, rings: vec![0; positions.len()], runs: Vec::new() };
        for (at, ring) in rings.iter().enumerate() {
            ring.iter().for_each(|node| layout.rings[node.index()] = at);
            let own = ring.iter().map(|node| positions[node.index()]).map(|at| at..at + 1);
            let used = ring.iter().flat_map(|&node| graph.neighbors(node));
            // The ring itself has no runs yet.
            let below = used.filter_map(|used| layout.runs.get(layout.rings[used.index()]));
            layout.runs.push(joined(own.chain(below.flatten().cloned()).collect()));
        }
        layout
    }

    fn runs_of(&self, index: u32) -> &[Range<usize>] {
        &self.runs[self.rings[index as usize]]
    }
}

fn joined(mut runs: Vec<Range<usize>>) -> Vec<Range<usize>> {
    runs.sort_by_key(|run| run.start);
    runs.dedup_by(|later, kept| {
        let touches = later.start <= kept.end;
        if touches {
            kept.end = kept.end.max(later.end);
        }
        touches
    });
    runs.shrink_to_fit();
    runs
}

/// Amounts that one item adds to some totals. They wrap, so that they can be hashes.
pub type Addends<Key> = Vec<(Key, u128)>;

/// Totals over a function's own items. Each value is for one module and one way of measuring.
#[derive(Debug)]
pub struct Totals<Key> {
    of_items: OnceLock<Vec<OnceLock<Addends<Key>>>>,
    /// The positions that add to each total, with the sum up to and including each.
    running: OnceLock<BTreeMap<Key, Vec<(usize, u128)>>>,
}

impl<Key> Default for Totals<Key> {
    fn default() -> Self {
        Totals { of_items: OnceLock::new(), running: OnceLock::new() }
    }
}

impl<Key: Ord + Clone> Totals<Key> {
    /// The totals that are not 0. Each item is measured once at most.
    pub fn of(
        &self,
        module: &CodeModule,
        start: u32,
        measure: impl Fn(u32) -> Addends<Key>,
    ) -> BTreeMap<Key, u128> {
        let known = self.of_items.get_or_init(|| vec![OnceLock::new(); module.items.len()]);
        let amounts = |index: u32| known[index as usize].get_or_init(|| measure(index));
        let mut totals = BTreeMap::new();
        let mut add = |key: &Key, amount: u128| {
            let total: &mut u128 = totals.entry(key.clone()).or_default();
            *total = total.wrapping_add(amount);
        };
        if let Some(items) = module.own_items_if_few(start) {
            items.into_iter().flat_map(amounts).for_each(|(key, amount)| add(key, *amount));
        } else {
            let layout = ItemOrder::of(module);
            for (key, sums) in self.running.get_or_init(|| running_sums(layout, amounts)) {
                let before = |position| {
                    let count = sums.partition_point(|&(at, _)| at < position);
                    sums[..count].last().map_or(0, |&(_, sum)| sum)
                };
                let over = |run: &Range<usize>| before(run.end).wrapping_sub(before(run.start));
                add(key, layout.runs_of(start).iter().map(over).fold(0, u128::wrapping_add));
            }
        }
        totals.retain(|_, total| *total != 0);
        totals
    }
}

impl Totals<()> {
    /// Like [`Totals::of`], where there is only one total.
    pub fn sum(&self, module: &CodeModule, start: u32, measure: impl Fn(u32) -> u128) -> u128 {
        self.of(module, start, |index| vec![((), measure(index))]).into_values().sum()
    }
}

fn running_sums<'a, Key: Ord + Clone + 'a>(
    layout: &ItemOrder,
    amounts: impl Fn(u32) -> &'a Addends<Key>,
) -> BTreeMap<Key, Vec<(usize, u128)>> {
    let mut running = BTreeMap::<Key, Vec<(usize, u128)>>::new();
    for (position, &index) in layout.items.iter().enumerate() {
        for (key, amount) in amounts(index) {
            let sums = running.entry(key.clone()).or_default();
            sums.push((position, sums.last().map_or(0, |&(_, sum)| sum).wrapping_add(*amount)));
        }
    }
    running
}

/// Picks among a function's own items. Each value is for one module and one test.
#[derive(Debug, Default)]
pub struct Picker(OnceLock<Vec<usize>>);

impl Picker {
    /// Those that pass `test`, in no particular order, in time that follows their number.
    pub fn among(&self, module: &CodeModule, start: u32, test: impl Fn(u32) -> bool) -> Vec<u32> {
        if let Some(mut items) = module.own_items_if_few(start) {
            items.retain(|&index| test(index));
            return items;
        }
        let layout = ItemOrder::of(module);
        let passing = self
            .0
            .get_or_init(|| (0..layout.items.len()).filter(|&at| test(layout.items[at])).collect());
        let count_before = |position| passing.partition_point(|&at| at < position);
        let within = |run: &Range<usize>| &passing[count_before(run.start)..count_before(run.end)];
        layout.runs_of(start).iter().flat_map(within).map(|&at| layout.items[at]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Program, Selection};

    /// Random calls make chains, rings, diamonds and calls of kernels.
    #[test]
    fn totals_and_picks_are_those_of_a_plain_walk() {
        let mut random = fastrand::Rng::with_seed(15);
        let mut text = String::from(".version 8.0\n.target sm_80\n.address_size 64\n");
        for at in 0..900 {
            let kind = if at % 30 == 0 { ".visible .entry" } else { ".func" };
            let callees = [at + 2, at + random.usize(1..40), at + 3 - random.usize(..6).min(at)];
            let calls: String =
                callees.map(|it| format!("call.uni f{}, ();\n", it.min(899))).concat();
            text += &format!("{kind} f{at}()\n{{\n{calls}ret;\n}}\n");
        }
        let program = Program::read(text.as_bytes(), &Selection::default()).unwrap();
        let (module, totals, picker) = (&program.modules[0], Totals::default(), Picker::default());
        let starts = (0..module.remainder()).step_by(5);
        let large =
            starts.clone().filter(|&start| module.own_items_if_few(start).is_none()).count();
        assert!((50..170).contains(&large), "{large}");
        for start in starts {
            let mut walked = module.own_items(start);
            let sum: u128 = walked.iter().map(|&index| u128::from(index).pow(3)).sum();
            assert_eq!(totals.sum(module, start, |index| u128::from(index).pow(3)), sum);
            let mut picked = picker.among(module, start, |index| index % 3 == 0);
            walked.retain(|index| index % 3 == 0);
            walked.sort_unstable();
            picked.sort_unstable();
            assert_eq!(picked, walked);
        }
    }
}
