//! Sums the profiles of several ranks, keeping each rank's own figures.

use std::collections::HashSet;
use std::mem::take;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::builder::Builder;
use crate::digest::{Digest, DigestNode};
use crate::measured::Share;
use crate::model::{ELLIPSIS, Ending, Gaps, Profile, Rank};
use crate::samples;
use crate::shares::Shares;
use crate::stats::either;
use crate::trace::Trace;

/// The most inputs, and bytes of them, that are read side by side and so held at once.
const BATCH: (usize, u64) = (32, 64 << 20);

/// One profile of all of `profiles`, each of which is one rank or already several.
pub fn sum(profiles: impl IntoIterator<Item = Profile>) -> Profile {
    let mut sum = Sum::default();
    profiles.into_iter().for_each(|profile| sum.add(profile.into()));
    sum.finish()
}

/// Like [`sum`], for the reports in one text, where nothing says that they are of one job.
pub fn sum_reports(profiles: Vec<Profile>) -> Profile {
    let count = profiles.len();
    let mut profile = sum(profiles);
    profile.warnings.extend((count > 1).then(|| {
        format!("The file holds {count} reports, which are summed as ranks; split it if they are separate runs.")
    }));
    profile
}

/// The sum of tables that may be phases, steps or ranks. No slowest one can stand for them all.
pub fn sum_tables(profiles: Vec<Profile>) -> Profile {
    let count = profiles.len();
    let cpu_total_ns = profiles.iter().map(|it| it.cpu_total_ns).fold(Some(0), crate::stats::sum);
    let mut profile = sum(profiles);
    if count > 1 {
        (profile.ranks, profile.tables) = (Vec::new(), Some(count));
        profile.cpu_total_ns = cpu_total_ns;
        profile.devices.iter_mut().for_each(|device| device.rank = 0);
        for node in profile.nodes.iter_mut().filter(|it| it.identity.name.contains(ELLIPSIS)) {
            node.identity.name = node.identity.name.replace(" (rank ", " (table ");
        }
        profile.warnings.push(format!(
            "The file holds {count} tables, which are added up; split it if they are ranks or separate runs."
        ));
    }
    profile
}

/// Makes a profile of one process a profile of one rank.
fn make_rank(profile: &mut Profile) {
    if profile.ranks.is_empty() {
        let shares =
            profile.nodes.iter().zip(0..).map(|(node, at)| node.measured.share(at)).collect();
        profile.ranks.push(only_rank(profile, shares));
        profile.trace.iter_mut().for_each(|trace| trace.change(|launch| launch.rank = Some(0)));
    }
}

fn only_rank(profile: &Profile, shares: Shares) -> Rank {
    let samples = samples::as_one_ranks(&profile.samples);
    Rank { wall_ns: profile.wall_ns, shares, samples, ..Rank::default() }
}

/// Says which rank a profile of one process is.
pub fn number_rank(profile: &mut Profile, id: Option<u32>) {
    if id.is_some() && profile.ranks.is_empty() {
        make_rank(profile);
        profile.ranks[0].id = id;
    }
}

/// Puts a recorded trace on the clock that began at this time of day.
pub fn count_from(profile: &mut Profile, start_unix_ns: u64) {
    let delay_ns = profile.trace_start_unix_ns.take().unwrap_or(0).saturating_sub(start_unix_ns);
    let Some(trace) = profile.trace.as_mut().filter(|_| delay_ns > 0) else { return };
    trace.change(|launch| {
        for span in [&mut launch.host, &mut launch.device].into_iter().flatten() {
            span.start_ns = span.start_ns.saturating_add(delay_ns);
        }
    });
}

/// An input that is ready to be added.
pub struct Summand {
    /// Its profile, which has no nodes if the sum knows them all.
    pub profile: Profile,
    nodes: MergedNodes,
}

enum MergedNodes {
    /// They are in the profile, and have these fingerprints if that is known.
    Own(Vec<u64>),
    /// The sum has them all, at these indices. So do the profile's shares.
    Known(Vec<u32>, Vec<DigestNode>),
}

impl From<Profile> for Summand {
    fn from(profile: Profile) -> Summand {
        Summand { profile, nodes: MergedNodes::Own(Vec::new()) }
    }
}

impl Summand {
    /// Its rank, unless it has several.
    pub fn lone_rank(&mut self) -> Option<&mut Rank> {
        make_rank(&mut self.profile);
        let [rank] = &mut self.profile.ranks[..] else { return None };
        Some(rank)
    }
}

/// A sum that grows by one input at a time, so that memory follows the shares alone.
#[derive(Default)]
pub struct Sum {
    builder: Builder,
    /// It is the result as it stands, unless another comes.
    only: Option<Summand>,
    by_fingerprint: FxHashMap<u64, u32>,
    warnings: HashSet<String>,
}

impl Sum {
    /// Whether nothing has been added.
    pub fn is_empty(&self) -> bool {
        self.only.is_none() && self.builder.profile.ranks.is_empty()
    }

    /// An input by its digest, unless that has a node that is new: then by `read_whole`.
    pub fn part<E>(
        &self,
        digest: Option<Digest>,
        read_whole: impl FnOnce() -> Result<Profile, E>,
    ) -> Result<Summand, E> {
        let Some(Digest { facts: mut profile, nodes }) = digest else {
            return Ok(read_whole()?.into());
        };
        let known = nodes.iter().map(|entry| self.by_fingerprint.get(&entry.fingerprint).copied());
        // A digest does not say who held its memory, which is kept of the rank with the highest peak.
        let is_fullest = profile.memory.iter().any(|(name, space)| {
            self.builder.profile.memory.get(name).is_none_or(|it| it.peak_bytes < space.peak_bytes)
        });
        let is_enough = !self.by_fingerprint.is_empty() && !is_fullest;
        match known.collect::<Option<Vec<u32>>>().filter(|_| is_enough) {
            Some(indices) => {
                let shares = indices.iter().zip(&nodes).map(|(&node, it)| it.share(node)).collect();
                profile.ranks = vec![only_rank(&profile, shares)];
                Ok(Summand { profile, nodes: MergedNodes::Known(indices, nodes) })
            }
            None => {
                let fingerprints = nodes.iter().map(|entry| entry.fingerprint).collect();
                Ok(Summand { profile: read_whole()?, nodes: MergedNodes::Own(fingerprints) })
            }
        }
    }

    /// Reads `inputs` on all cores, and hands each result to `take` in order, so that the sum does
    /// not depend on timing.
    pub fn read_all<Input: Sync, Read: Send, E>(
        &mut self,
        mut inputs: &[Input],
        bytes: impl Fn(&Input) -> u64,
        read: impl Fn(&Sum, &Input) -> Read + Sync,
        mut take: impl FnMut(&mut Sum, &Input, Read) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut done = 0;
        while !inputs.is_empty() {
            // The first batches are small, since they bring the nodes that make later ones cheap.
            let mut room = BATCH.1;
            let fits = |input: &&Input| {
                room = room.saturating_sub(bytes(input));
                room > 0
            };
            let count = inputs.iter().take(done.min(BATCH.0)).take_while(fits).count().max(1);
            let batch;
            (batch, inputs) = inputs.split_at(count);
            let results: Vec<Read> = match batch {
                [only] => vec![read(self, only)],
                _ => batch.par_iter().map(|input| read(self, input)).collect(),
            };
            batch.iter().zip(results).try_for_each(|(input, read)| take(self, input, read))?;
            done += count;
        }
        Ok(())
    }

    /// Adds one input.
    pub fn add(&mut self, part: Summand) {
        if self.is_empty() {
            self.only = Some(part);
            return;
        }
        self.only.take().into_iter().chain([part]).for_each(|part| self.fold(part));
    }

    /// The sum of all that was added.
    pub fn finish(self) -> Profile {
        self.only.map_or_else(|| self.builder.finish(), |only| only.profile)
    }

    fn fold(&mut self, Summand { mut profile, nodes }: Summand) {
        match nodes {
            MergedNodes::Own(fingerprints) => self.add_nodes(&mut profile, fingerprints),
            MergedNodes::Known(indices, nodes) => {
                let stacks = self.builder.add_stacks(&profile);
                self.builder.take_samples(&mut profile, &stacks, &indices);
                let moved = |node: u32| Some(indices[node as usize]);
                profile.devices.iter_mut().for_each(|device| device.renumber_nodes(moved));
                for (index, DigestNode { calls, host, whole, .. }) in indices.into_iter().zip(nodes)
                {
                    match whole {
                        Some(measured) => self.builder.add_to(index, &measured),
                        None => self.builder.add_calls_to(index, calls, host),
                    }
                }
            }
        }
        let is_new = |warning: &String| self.warnings.insert(warning.clone());
        self.builder
            .profile
            .warnings
            .extend(take(&mut profile.warnings).into_iter().filter(is_new));
        add_facts(&mut self.builder.profile, profile);
    }

    /// Moves the nodes of `part` to the sum, and points its shares and launches there.
    fn add_nodes(&mut self, part: &mut Profile, mut fingerprints: Vec<u64>) {
        make_rank(part);
        // Nothing says that two ranks' cropped names stand for one kernel.
        for node in part.nodes.iter_mut().filter(|_| part.source.is_some()) {
            if node.identity.name.contains(ELLIPSIS) {
                node.identity.name += &format!(" (rank {})", self.builder.profile.ranks.len());
                fingerprints.clear();
            }
        }
        let nodes = self.builder.add_tree(part);
        if fingerprints.len() == nodes.len() {
            self.by_fingerprint.extend(fingerprints.into_iter().zip(nodes.iter().copied()));
        }
        for rank in &mut part.ranks {
            let moved = |share: Share| Share { node: nodes[share.node as usize], ..share };
            rank.shares = rank.shares.iter().map(moved).collect();
        }
        part.trace.iter_mut().for_each(|trace| trace.renumber(&nodes));
    }
}

fn add_facts(whole: &mut Profile, mut part: Profile) {
    let position = whole.ranks.len() as u32;
    if position == 0 {
        (whole.command, whole.ending, whole.source) = (part.command, part.ending, part.source);
        (whole.metadata, whole.patterns, whole.filter) =
            (part.metadata, part.patterns, part.filter);
        whole.origin = part.origin;
        (whole.environment, whole.trace) = (part.environment, Some(Trace::default()));
    } else {
        whole.metadata.retain(|key, value| part.metadata.get(key) == Some(value));
        if part.ending.as_ref().is_some_and(|it| *it != Ending::Exited(0))
            && whole.ending.as_ref().is_none_or(Ending::is_orderly)
        {
            whole.ending = part.ending;
        }
    }
    whole.peaks.absorb(part.peaks);
    whole.code.append(&mut part.code);
    whole.sources.append(&mut part.sources);
    part.devices.iter_mut().for_each(|device| device.rank += position);
    whole.devices.append(&mut part.devices);
    for mut calls in part.function_calls {
        (calls.rank, calls.process) = (calls.rank + position, calls.process.or(Some(position)));
        whole.function_calls.push(calls);
    }
    if let ([only], peak @ 1..) = (&mut part.ranks[..], part.workers.peak_resident_bytes) {
        only.peak_resident_bytes = Some(peak);
    }
    whole.ranks.append(&mut part.ranks);
    whole.trace = whole.trace.take().zip(part.trace).map(|(mut trace, mut more)| {
        more.change(|launch| {
            launch.process = launch.process.or(Some(position));
            launch.rank = launch.rank.map(|rank| position + rank);
        });
        trace.append(more);
        trace
    });
    for (space, memory) in part.memory {
        whole.memory.entry(space).or_default().merge(memory);
    }
    whole.holdings.absorb(part.holdings, position);
    whole.wall_ns = whole.wall_ns.max(part.wall_ns);
    whole.paused_ns = whole.paused_ns.max(part.paused_ns);
    whole.gaps = add_gaps(whole.gaps, part.gaps);
    whole.workers.add_rank(&part.workers);
    whole.world_size = whole.world_size.max(part.world_size);
    whole.tables = whole.tables.max(part.tables);
    whole.cpu_total_ns = whole.cpu_total_ns.max(part.cpu_total_ns);
    whole.is_flat |= part.is_flat;
    whole.omissions.absorb(part.omissions.in_a_sum());
}

fn add_gaps(a: Gaps, b: Gaps) -> Gaps {
    let add = |field: fn(Gaps) -> Option<u64>| either(field(a), field(b), u64::saturating_add);
    Gaps {
        without_launch_ns: add(|gaps| gaps.without_launch_ns),
        in_graphs_ns: add(|gaps| gaps.in_graphs_ns),
        whole_graphs_ns: add(|gaps| gaps.whole_graphs_ns),
        missing_ns: add(|gaps| gaps.missing_ns),
        outside_regions_ns: add(|gaps| gaps.outside_regions_ns),
    }
}
