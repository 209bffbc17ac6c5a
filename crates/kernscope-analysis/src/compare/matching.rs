//! Says which measures of two sides are the same thing: by site first, and then by name.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use kernscope_profile::Kind;
use kernscope_profile::stats::sum;
use rayon::prelude::*;

use super::align::{self, Launched};
use super::cropped;
use super::measure::Measure;
use super::names::{self, Stable};
use super::places::{self, FunctionKey};

/// Indices of measures, before and after.
type Sides = [Vec<usize>; 2];

#[derive(Debug, Clone, Copy)]
pub(super) struct Matcher {
    is_foreign: bool,
}

struct MatchSearch<'a> {
    measures: &'a [Vec<Measure>; 2],
    stable: &'a [Vec<Stable>; 2],
    is_foreign: bool,
    is_taken: [Vec<bool>; 2],
    found: Vec<Sides>,
}

impl Matcher {
    pub fn for_kernels(kernels: &[Vec<Measure>; 2]) -> Self {
        let [old, new] = kernels.each_ref().map(|side| {
            side.par_iter().map(|it| names::stable(&it.full_name).name).collect::<HashSet<_>>()
        });
        Matcher { is_foreign: 2 * old.intersection(&new).count() < old.len().min(new.len()) }
    }

    /// Every measure, beside its like on the other side if it has one.
    pub fn pairs(self, measures: [Vec<Measure>; 2]) -> impl Iterator<Item = [Option<Measure>; 2]> {
        let stable_names =
            |side: &Vec<Measure>| side.par_iter().map(|it| names::stable(&it.full_name)).collect();
        let stable = measures.each_ref().map(stable_names);
        let is_taken = measures.each_ref().map(|side| vec![false; side.len()]);
        let Matcher { is_foreign } = self;
        let mut search = MatchSearch {
            measures: &measures,
            stable: &stable,
            is_foreign,
            is_taken,
            found: Vec::new(),
        };
        for kind in Kind::ALL {
            search.match_kind(kind);
        }
        let MatchSearch { found, is_taken, .. } = search;
        let [removed, added] = is_taken.map(|side| (0..side.len()).filter(move |&at| !side[at]));
        let alone = removed.map(|at| [vec![at], vec![]]).chain(added.map(|at| [vec![], vec![at]]));
        let mut left = measures.map(|side| side.into_iter().map(Some).collect::<Vec<_>>());
        found.into_iter().chain(alone).map(move |members| {
            [0, 1].map(|side| {
                Measure::union(
                    members[side].iter().filter_map(|&at| left[side][at].take()).collect(),
                )
            })
        })
    }
}

impl<'a> MatchSearch<'a> {
    fn match_kind(&mut self, kind: Kind) {
        let of_kind =
            |side: &Vec<Measure>| (0..side.len()).filter(|&at| side[at].kind == kind).collect();
        let all: Sides = self.measures.each_ref().map(of_kind);
        if all.iter().any(Vec::is_empty) {
            return;
        }
        // A region is its name, wherever it is opened, unless that name is only its site.
        let is_span = matches!(kind, Kind::Region | Kind::Section | Kind::Subkernel | Kind::Mark);
        if is_span {
            for namesakes in self
                .group(&all, |measure, stable| (!stable.is_empty()).then_some(&measure.full_name))
            {
                self.accept(namesakes);
            }
        }
        self.by_site(&self.keep(&all, |measure, stable| {
            !measure.site.is_unknown() && (!is_span || stable.is_empty())
        }));
        let is_whole = |measure: &Measure, stable: &str| {
            !stable.is_empty() && !cropped::is_cropped(&measure.full_name)
        };
        for namesakes in
            self.group(&all, |measure, stable| is_whole(measure, stable).then_some(stable))
        {
            self.by_name(&namesakes, is_span);
        }
        self.by_code(&self.keep(&all, |_, _| true));
        self.by_cropped_name(&self.keep(&all, |_, _| true));
        // One tool gives `sweep` where another gives `void grid::sweep<float>(int)`.
        for namesakes in
            self.group(&all, |_, stable| Some(names::bare(stable)).filter(|it| !it.is_empty()))
        {
            let has_one_name = |side: usize| {
                let name = |at: usize| &self.measures[side][at].full_name;
                namesakes[side].iter().all(|&at| name(at) == name(namesakes[side][0]))
            };
            if !is_span && has_one_name(0) && has_one_name(1) {
                self.by_name(&namesakes, false);
            }
        }
    }

    /// Those of `among` that are not matched yet and pass the test, which is given the stable name too.
    fn keep(&self, among: &Sides, test: impl Fn(&Measure, &str) -> bool) -> Sides {
        [0, 1].map(|side| {
            let passes = |&at: &usize| {
                !self.is_taken[side][at]
                    && test(&self.measures[side][at], &self.stable[side][at].name)
            };
            among[side].iter().copied().filter(passes).collect()
        })
    }

    fn group<Key: Ord>(
        &self,
        among: &Sides,
        key: impl Fn(&'a Measure, &'a str) -> Option<Key>,
    ) -> Vec<Sides> {
        let mut groups: BTreeMap<Key, Sides> = BTreeMap::new();
        for (side, members) in among.iter().enumerate() {
            for &at in members {
                if let Some(key) = key(&self.measures[side][at], &self.stable[side][at].name) {
                    groups.entry(key).or_default()[side].push(at);
                }
            }
        }
        groups.into_values().filter(|sides| sides.iter().all(|side| !side.is_empty())).collect()
    }

    fn accept(&mut self, sides: Sides) {
        if sides.iter().all(|side| !side.is_empty()) {
            for (side, members) in sides.iter().enumerate() {
                members.iter().for_each(|&at| self.is_taken[side][at] = true);
            }
            self.found.push(sides);
        }
    }

    fn stop(&self, side: usize, members: Vec<usize>, position: u64) -> Launched<'a> {
        let (measures, stable) = (&self.measures[side], &self.stable[side]);
        let each = || members.iter().map(|&at| &measures[at]);
        let mut names: Vec<&str> = members.iter().map(|&at| stable[at].name.as_str()).collect();
        // A library's constructs have no names, and are known by the function that leads to them.
        if let Some(via) =
            each().find(|it| it.site.body.is_some()).and_then(|it| it.site.via.as_deref())
        {
            names = vec![via];
        }
        names.sort_unstable();
        Launched {
            position,
            names,
            fingerprints: each()
                .flat_map(|it| it.code.iter())
                .filter_map(|it| it.fingerprint.as_deref())
                .collect(),
            shapes: each().flat_map(|it| &it.shapes).copied().collect(),
            calls: each().map(Measure::calls).fold(Some(0), sum),
            ns: each().map(Measure::total_ns).sum(),
            members,
        }
    }

    /// The functions of one side, each with its sites in order.
    fn functions(
        &self,
        side: usize,
        members: &[usize],
    ) -> (Vec<FunctionKey<'a>>, Vec<Vec<Launched<'a>>>) {
        let site_of = |at: usize| &self.measures[side][at].site;
        let mut members = members.to_vec();
        members.sort_by_key(|&at| site_of(at));
        let mut functions: BTreeMap<FunctionKey, Vec<Launched>> = BTreeMap::new();
        for members in members.chunk_by(|&a, &b| site_of(a).is_same_launch(site_of(b))) {
            let mut members = members.to_vec();
            members.sort_unstable();
            let site = site_of(members[0]);
            let position = site.line.map(u64::from).or(site.offset).unwrap_or(0);
            functions
                .entry(FunctionKey::of(site))
                .or_insert_with(|| Vec::with_capacity(1))
                .push(self.stop(side, members, position));
        }
        // One line may call several of a library's functions.
        let order = |stop: &Launched| (stop.position, site_of(stop.members[0]), stop.members[0]);
        functions.values_mut().for_each(|stops| stops.sort_by_key(order));
        functions.into_iter().unzip()
    }

    fn by_site(&mut self, among: &Sides) {
        let ((old_places, old), (new_places, new)) =
            rayon::join(|| self.functions(0, &among[0]), || self.functions(1, &among[1]));
        let likeness = |a: usize, b: usize| {
            let signs = |(x, y): (&Launched, &Launched)| {
                [x.position == y.position, x.calls == y.calls, x.shares_a_name(y)]
                    .into_iter()
                    .filter(|&it| it)
                    .count()
            };
            let agreed: usize = old[a].iter().zip(&new[b]).map(signs).sum();
            agreed as f64 / (3 * old[a].len().max(new[b].len())) as f64
        };
        let mut functions = places::pair([&old_places, &new_places], likeness);
        functions.extend(renamed([&old, &new], &functions));
        for (a, b) in functions {
            for (x, y) in align::pair(&old[a], &new[b], self.is_foreign) {
                self.within_site([old[a][x].members.clone(), new[b][y].members.clone()]);
            }
        }
    }

    /// What a site launches under other names, as on another vendor's device, is compared as one.
    fn within_site(&mut self, launched: Sides) {
        self.by_body(&self.keep(&launched, |measure, _| measure.site.body.is_some()));
        let launched = self.keep(&launched, |_, _| true);
        for namesakes in self.group(&launched, |_, stable| Some(stable)) {
            self.by_ordinal(&namesakes);
        }
        let rest = self.keep(&launched, |_, _| true);
        let clocks = [0, 1].map(|side| {
            rest[side].iter().map(|&at| self.measures[side][at].clock).collect::<HashSet<_>>()
        });
        match clocks.iter().all(|clocks| clocks.len() == 1) {
            true => self.accept(rest),
            false => {
                self.group(&rest, |it, _| Some(it.clock)).into_iter().for_each(|it| self.accept(it))
            }
        }
    }

    /// The constructs of a library that one line reaches. Another version of the library may have
    /// them at other places, or share the work out differently among them. So they are told apart only
    /// by what both sides have all of: their places, or else their functions. Failing that they are summed.
    fn by_body(&mut self, constructs: &Sides) {
        let body = |it: &'a Measure| it.site.body.as_deref();
        let code = |it: &'a Measure| it.code.first().and_then(|code| code.fingerprint.as_deref());
        let has_all = |groups: &Vec<Sides>| {
            [0, 1].iter().all(|&side| {
                groups.iter().map(|it| it[side].len()).sum::<usize>() == constructs[side].len()
            })
        };
        let ways = [
            self.group(constructs, |it, _| code(it)),
            self.group(constructs, |it, _| Some((body(it)?, &it.full_name))),
            self.group(constructs, |it, _| body(it)?.function.as_deref()),
        ];
        let groups = ways.into_iter().find(has_all).unwrap_or_else(|| vec![constructs.clone()]);
        groups.into_iter().for_each(|group| self.accept(group));
    }

    /// Code that only one kernel has on each side follows it to another function.
    fn by_code(&mut self, left: &Sides) {
        for same in self.group(left, |it, _| it.code.first()?.fingerprint.as_deref()) {
            if same.iter().all(|side| side.len() == 1) {
                self.accept(same);
            }
        }
    }

    /// Names that cannot be told apart are summed, unless each has a number of calls of its own.
    fn by_cropped_name(&mut self, left: &Sides) {
        let measures = self.measures;
        let names = [0, 1].map(|side| {
            left[side].iter().map(|&at| (at, measures[side][at].full_name.as_str())).collect()
        });
        for alike in cropped::groups(names) {
            let by_calls = self.group(&alike, |it, _| it.calls());
            match alike.iter().all(|side| side.len() == by_calls.len()) {
                true => by_calls.into_iter().for_each(|pair| self.accept(pair)),
                false => self.accept(alike),
            }
        }
    }

    /// `namesakes` are all that have one name, matched or not.
    fn by_name(&mut self, namesakes: &Sides, is_span: bool) {
        let left = self.keep(namesakes, |_, _| true);
        let placed = self.keep(&left, |measure, _| !measure.site.is_unknown());
        let is_anonymous = left[1].iter().any(|&at| self.measures[1][at].is_anonymous);
        if is_span || placed.iter().all(Vec::is_empty) {
            self.by_ordinal(&left);
        } else if placed.iter().all(|side| !side.is_empty()) {
            // A name that only one kernel has follows it to another function.
            if !is_anonymous && namesakes.iter().all(|side| side.len() == 1) {
                self.accept(left);
            }
            self.by_ordinal(&self.keep(namesakes, |measure, _| measure.site.is_unknown()));
        } else {
            // One side has no sites, so the other's are summed.
            let ordinals = |measure: &Measure, _| Some(names::stable(&measure.full_name).ordinals);
            let has_several = [0, 1].iter().any(|&side| {
                left[side]
                    .iter()
                    .any(|&at| self.stable[side][at] != self.stable[side][left[side][0]])
            });
            match has_several {
                true => self.group(&left, ordinals).into_iter().for_each(|it| self.accept(it)),
                false => self.accept(left),
            }
        }
    }

    /// Pairs namesakes that differ only in their numbers, such as the lambdas of one function.
    fn by_ordinal(&mut self, namesakes: &Sides) {
        let [old, new] = [0, 1].map(|side| {
            let ordinals = |at: usize| &self.stable[side][at].ordinals;
            let mut members = namesakes[side].clone();
            members.sort_by_key(|&at| (ordinals(at), self.measures[side][at].clock));
            let position = |at| {
                ordinals(at).iter().fold(0u64, |all, &it| all.wrapping_mul(1000).wrapping_add(it))
            };
            members
                .into_iter()
                .map(|at| self.stop(side, vec![at], position(at)))
                .collect::<Vec<_>>()
        });
        if let ([only], [other]) = (&old[..], &new[..]) {
            return self.accept([only.members.clone(), other.members.clone()]);
        }
        for (a, b) in align::pair(&old, &new, false) {
            self.accept([old[a].members.clone(), new[b].members.clone()]);
        }
    }
}

/// Pairs the functions that `paired` leaves out, where only they have some code in common.
fn renamed(sides: [&[Vec<Launched>]; 2], paired: &[(usize, usize)]) -> Vec<(usize, usize)> {
    let mut taken: [HashSet<usize>; 2] =
        [paired.iter().map(|it| it.0).collect(), paired.iter().map(|it| it.1).collect()];
    let mut holders: BTreeMap<&str, [BTreeSet<usize>; 2]> = BTreeMap::new();
    for (side, functions) in sides.iter().enumerate() {
        for (at, stops) in functions.iter().enumerate().filter(|(at, _)| !taken[side].contains(at))
        {
            for code in stops.iter().flat_map(|stop| &stop.fingerprints) {
                holders.entry(code).or_default()[side].insert(at);
            }
        }
    }
    let unique = holders.into_values().filter(|sides| sides.iter().all(|side| side.len() == 1));
    let mut pairs = Vec::new();
    for (a, b) in unique.flat_map(|[old, new]| old.into_iter().zip(new)) {
        if !taken[0].contains(&a) && taken[1].insert(b) {
            taken[0].insert(a);
            pairs.push((a, b));
        }
    }
    pairs
}
