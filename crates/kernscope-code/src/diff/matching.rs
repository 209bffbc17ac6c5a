//! Decides which kernel of one build is which of the other, by content as well as by name.
//!
//! Names alone mislead: an added lambda hands each later lambda the name of its neighbour.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::hash::Hash;

use kernscope_site::ordinals::without_ordinals;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Pair;
use super::fingerprint::fingerprint;
use crate::{Function, Language, Program, digest, names};

/// How alike two kernels with unrelated names must be to count as one.
const LEAST_SIMILARITY: f64 = 0.7;
/// Each kernel is weighed against this many, the nearest in length.
const MOST_CANDIDATES: usize = 64;
/// Of what a kernel uses, only so many lines are weighed.
const MOST_USED_LINES: usize = 2000;

struct MatchCandidate<'a> {
    function: Function<'a>,
    fingerprint: u128,
    /// Its name without the numbers of lambdas.
    family: String,
}

/// The kernels and module remainders of one target, before and after.
#[derive(Default)]
struct TargetGroup<'a> {
    kernels: [Vec<Function<'a>>; 2],
    remainders: [Vec<Function<'a>>; 2],
}

pub fn pair_up<'a>(before: &'a Program, after: &'a Program) -> Vec<Pair<'a>> {
    let archs = |program: &'a Program, language| -> BTreeSet<_> {
        program
            .modules
            .iter()
            .filter(|module| module.language == language)
            .map(|module| &module.arch)
            .collect()
    };
    // With one target a side there is no doubt about what to compare, even if the targets differ.
    let is_single: FxHashSet<Language> = (Language::ALL.iter().map(|&(language, _)| language))
        .filter(|&language| archs(before, language).len() == 1 && archs(after, language).len() == 1)
        .collect();
    let mut groups: BTreeMap<_, TargetGroup> = BTreeMap::new();
    for (side, program) in [before, after].into_iter().enumerate() {
        for (at, module) in program.modules.iter().enumerate() {
            let arch = module.arch.as_deref().filter(|_| !is_single.contains(&module.language));
            let group = groups.entry((module.language, arch)).or_default();
            let function = |index| Function { program, module: at, index };
            group.kernels[side].extend(module.roots.iter().copied().map(function));
            group.remainders[side].push(function(module.remainder()));
        }
    }
    let pairs = |group: TargetGroup<'a>| {
        [pair_kernels(group.kernels), changed_remainders(group.remainders)].concat()
    };
    groups.into_values().flat_map(pairs).collect()
}

fn candidates(functions: Vec<Function<'_>>) -> Vec<MatchCandidate<'_>> {
    let candidate = |function| MatchCandidate {
        function,
        fingerprint: fingerprint(function),
        family: without_ordinals(function.name()),
    };
    functions.into_par_iter().map(candidate).collect()
}

fn pair_kernels(sides: [Vec<Function<'_>>; 2]) -> Vec<Pair<'_>> {
    let mut pool = Pool { sides: sides.map(candidates), pairs: Vec::new() };
    pool.pair_equal(|it| it.function.method_number());
    pool.pair_equal(|it| Some((it.fingerprint, it.function.name())));
    pool.pair_equal(|it| Some((it.fingerprint, it.family.clone())));
    // Two kernels that swapped bodies have changed, so a name that lives on cannot have been
    // renamed.
    let families = |side: &[MatchCandidate]| -> FxHashSet<String> {
        side.iter().map(|it| it.family.clone()).collect()
    };
    let lasting = &families(&pool.sides[0]) & &families(&pool.sides[1]);
    pool.pair_equal(|it| (!lasting.contains(&it.family)).then_some(it.fingerprint));
    pool.pair_similar(|it| it.family.clone(), 0.0);
    pool.pair_equal(|it| Some(it.fingerprint));
    pool.pair_similar(|it| names::base(it.function.name()), 0.0);
    pool.pair_similar(|_| (), LEAST_SIMILARITY);
    let Pool { sides: [removed, added], mut pairs } = pool;
    if let ([before], [after], []) = (removed.as_slice(), added.as_slice(), pairs.as_slice()) {
        // One function a side: whoever asked wants to see them compared.
        return vec![Pair::judged(before.function, after.function, false)];
    }
    pairs.extend(removed.iter().map(|it| Pair::removed(it.function)));
    pairs.extend(added.iter().map(|it| Pair::added(it.function)));
    pairs
}

/// Remainders form a set, since how code is spread over translation units does not matter.
fn changed_remainders(sides: [Vec<Function<'_>>; 2]) -> Vec<Pair<'_>> {
    let firsts = [0, 1].map(|side| sides[side].first().copied());
    let sides = sides.map(candidates);
    let known = [1, 0]
        .map(|other| -> FxHashSet<u128> { sides[other].iter().map(|it| it.fingerprint).collect() });
    let mut pool = Pool { sides, pairs: Vec::new() };
    for (side, mut known) in pool.sides.iter_mut().zip(known) {
        side.retain(|it| known.insert(it.fingerprint));
    }
    pool.pair_similar(|_| (), 0.0);
    let Pool { sides: [removed, added], mut pairs } = pool;
    // A target that came or went with its kernels needs no row of its own.
    let is_empty = |it: &&MatchCandidate| it.function.module().roots.is_empty();
    match firsts {
        [Some(before), Some(after)] => {
            pairs.extend(removed.iter().map(|it| Pair::judged(it.function, after, false)));
            pairs.extend(added.iter().map(|it| Pair::judged(before, it.function, false)));
        }
        _ => {
            pairs.extend(removed.iter().filter(is_empty).map(|it| Pair::removed(it.function)));
            pairs.extend(added.iter().filter(is_empty).map(|it| Pair::added(it.function)));
        }
    }
    pairs
}

/// The kernels that are still unpaired, and the pairs so far.
struct Pool<'a> {
    sides: [Vec<MatchCandidate<'a>>; 2],
    pairs: Vec<Pair<'a>>,
}

impl<'a> Pool<'a> {
    /// Pairs kernels with equal keys, in order.
    fn pair_equal<Key: Hash + Eq>(&mut self, key: impl Fn(&MatchCandidate<'a>) -> Option<Key>) {
        let mut waiting: FxHashMap<Key, VecDeque<usize>> = FxHashMap::default();
        for (at, key) in
            self.sides[1].iter().enumerate().filter_map(|(at, it)| Some((at, key(it)?)))
        {
            waiting.entry(key).or_default().push_back(at);
        }
        let partner = |(at, it)| Some((at, waiting.get_mut(&key(it)?)?.pop_front()?));
        let matches: Vec<_> = self.sides[0].iter().enumerate().filter_map(partner).collect();
        self.take(matches);
    }

    /// Among kernels with equal keys, pairs the most alike first.
    fn pair_similar<Key: Hash + Eq>(
        &mut self,
        key: impl Fn(&MatchCandidate<'a>) -> Key,
        least: f64,
    ) {
        while self.pair_nearest(&key, least) {}
    }

    /// Says whether another round could pair more.
    fn pair_nearest<Key: Hash + Eq>(
        &mut self,
        key: impl Fn(&MatchCandidate<'a>) -> Key,
        least: f64,
    ) -> bool {
        let mut groups: FxHashMap<Key, [Vec<usize>; 2]> = FxHashMap::default();
        for (side, candidates) in self.sides.iter().enumerate() {
            candidates
                .iter()
                .enumerate()
                .for_each(|(at, it)| groups.entry(key(it)).or_default()[side].push(at));
        }
        let groups: Vec<_> = groups
            .into_values()
            .filter(|[before, after]| !before.is_empty() && !after.is_empty())
            .collect();
        let is_crowded = groups.iter().any(|[_, after]| after.len() > MOST_CANDIDATES);
        let mut scored: Vec<_> =
            groups.par_iter().flat_map_iter(|group| self.score(group, least)).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0).then((a.1, a.2).cmp(&(b.1, b.2))));
        let matches = self.take(scored.into_iter().map(|(_, before, after)| (before, after)));
        is_crowded && matches > 0
    }

    fn score(&self, [before, after]: &[Vec<usize>; 2], least: f64) -> Vec<(f64, usize, usize)> {
        if let ([before], [after], 0.0) = (before.as_slice(), after.as_slice(), least) {
            return vec![(1.0, *before, *after)];
        }
        let sketches = |side: usize, members: &[usize]| {
            let mut sketches: Vec<_> =
                members.iter().map(|&at| (at, sketch(self.sides[side][at].function))).collect();
            sketches.sort_by_key(|(_, sketch)| sketch.len());
            sketches
        };
        let (before, after) = (sketches(0, before), sketches(1, after));
        let mut scored = Vec::new();
        for (rank, (a, a_sketch)) in before.iter().enumerate() {
            // Among many of one length, the rank spreads the candidates out.
            let shorter = after.partition_point(|(_, sketch)| sketch.len() < a_sketch.len());
            let longer = after.partition_point(|(_, sketch)| sketch.len() <= a_sketch.len());
            let middle = (rank * after.len() / before.len()).clamp(shorter, longer);
            let start = middle
                .saturating_sub(MOST_CANDIDATES / 2)
                .min(after.len().saturating_sub(MOST_CANDIDATES));
            for (b, b_sketch) in after[start..].iter().take(MOST_CANDIDATES) {
                let has_same_name =
                    self.sides[0][*a].function.name() == self.sides[1][*b].function.name();
                let similarity =
                    similarity(a_sketch, b_sketch) + if has_same_name { 1e-3 } else { 0.0 };
                scored.extend((similarity >= least).then_some((similarity, *a, *b)));
            }
        }
        scored
    }

    /// Makes each of `matches` a pair, unless one of its two is taken. Returns how many.
    fn take(&mut self, matches: impl IntoIterator<Item = (usize, usize)>) -> usize {
        let mut taken = [0, 1].map(|side| vec![false; self.sides[side].len()]);
        let earlier = self.pairs.len();
        for (a, b) in matches {
            if !taken[0][a] && !taken[1][b] {
                (taken[0][a], taken[1][b]) = (true, true);
                let (before, after) = (&self.sides[0][a], &self.sides[1][b]);
                self.pairs.push(Pair::judged(
                    before.function,
                    after.function,
                    before.fingerprint == after.fingerprint,
                ));
            }
        }
        for (side, taken) in self.sides.iter_mut().zip(taken) {
            let mut taken = taken.into_iter();
            side.retain(|_| taken.next() == Some(false));
        }
        self.pairs.len() - earlier
    }
}

/// The sorted hashes of each line without its names, and of each line's opcode.
fn sketch(function: Function) -> Vec<u64> {
    let (module, mut spelled) = (function.module(), Vec::new());
    // A large graph is mostly shared with other kernels, and so says little about this one.
    let nearest = || [&[function.index][..], &function.item().uses].concat();
    let items = module.own_items_if_few(function.index).unwrap_or_else(nearest);
    let used = items[1..].iter().flat_map(|&index| module.item(index).compared());
    let lines = function.item().compared().chain(used.take(MOST_USED_LINES));
    let mut hashes: Vec<u64> = (lines
        .filter(|line| line.kind != crate::model::LineKind::Attribute))
    .flat_map(|line| {
        spelled.clear();
        digest::spell(line, &mut spelled, |_| 0);
        [xxhash_rust::xxh3::xxh3_64(&spelled), super::align::opcode(line)]
    })
    .collect();
    hashes.sort_unstable();
    hashes
}

/// The share of two sorted lists that they have in common.
fn similarity(a: &[u64], b: &[u64]) -> f64 {
    let (mut i, mut j, mut common) = (0, 0, 0);
    while let (Some(x), Some(y)) = (a.get(i), b.get(j)) {
        (i, j, common) =
            (i + usize::from(x <= y), j + usize::from(y <= x), common + usize::from(x == y));
    }
    2.0 * common as f64 / (a.len() + b.len()).max(1) as f64
}
