//! A profile's figures without its names.
//!
//! The ranks of a job have nearly the same tree, and reading names and stacks is nearly all the
//! cost of reading a profile. In a digest each node has a fingerprint instead, so only a rank that
//! brings a new node is read whole.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::holdings::Holdings;
use crate::measured::{Measured, Share};
use crate::model::{Identity, Node, Profile};
use crate::{Builder, Histogram, SampledPlace, Stats};

/// A profile's figures without its names.
pub struct Digest {
    /// The profile with no nodes and no environment. Its trace is empty if it has one.
    pub facts: Profile,
    /// In the profile's order.
    pub nodes: Vec<DigestNode>,
}

/// One node. Most have only host figures, and a whole [`Measured`] is several times their size.
pub struct DigestNode {
    /// Stands for its identity and stack, and those of its ancestors.
    pub fingerprint: u64,
    /// As in [`Measured`].
    pub calls: Option<u64>,
    /// As in [`Measured`].
    pub host: Option<Stats>,
    /// All its figures, if it has others too.
    pub whole: Option<Box<Measured>>,
}

impl DigestNode {
    pub(crate) fn share(&self, node: u32) -> Share {
        match &self.whole {
            Some(whole) => whole.share(node),
            None => {
                Measured { calls: self.calls, host: self.host, ..Measured::default() }.share(node)
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
struct PackedEntry<'a> {
    fingerprint: [u8; 8],
    calls: Option<u64>,
    host: Option<Stats>,
    /// Packed by itself, so that a reader can step over it.
    histogram: &'a [u8],
    /// Every other metric; empty if it has none.
    others: &'a [u8],
}

/// Equal values have equal fingerprints within one build. Across builds, a rank is only read whole.
pub fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Each stands for a node's identity, code and frames, and those of all its ancestors.
fn fingerprints(profile: &Profile) -> Vec<u64> {
    let frames: Vec<u64> = profile.frames.iter().map(fingerprint).collect();
    let mut nodes: Vec<u64> = Vec::with_capacity(profile.nodes.len());
    for Node { identity, code, .. } in &profile.nodes {
        let parent = identity.parent.map(|parent| nodes[parent as usize]);
        let stack = identity.stack.iter().flat_map(|&stack| &profile.stacks[stack as usize]);
        let stack: Vec<u64> = stack.map(|&frame| frames[frame as usize]).collect();
        let own = Identity { parent: None, stack: None, ..identity.clone() };
        nodes.push(fingerprint((parent, stack, own, &code[..])));
    }
    nodes
}

/// Each rank samples stacks that no other has, so these keep their names.
fn samples_alone(profile: &Profile) -> Profile {
    let mut builder = Builder::default();
    for sample in &profile.samples {
        let frames = sample.place.stack.iter().flat_map(|&at| &profile.stacks[at as usize]);
        let stack = builder.stack(frames.map(|&frame| profile.frames[frame as usize].clone()));
        builder.add_samples(SampledPlace { stack, ..sample.place }, sample.time);
    }
    builder.finish()
}

/// The digest of a profile that `kernscope run` has just made.
pub fn encode(profile: &Profile) -> postcard::Result<Vec<u8>> {
    let facts = Profile {
        wall_ns: profile.wall_ns,
        paused_ns: profile.paused_ns,
        ending: profile.ending.clone(),
        trace: profile.trace.as_ref().map(|_| Default::default()),
        devices: profile.devices.clone(),
        memory: profile.memory.clone(),
        holdings: Holdings {
            leftovers: profile.holdings.sums_of_leftovers(),
            refusal: profile.holdings.refusal.as_ref().map(|_| Default::default()),
            is_partial: profile.holdings.is_partial,
            ..Holdings::default()
        },
        metadata: profile.metadata.clone(),
        warnings: profile.warnings.clone(),
        peaks: profile.peaks.clone(),
        omissions: profile.omissions.clone(),
        code: profile.code.clone(),
        workers: profile.workers.counts(),
        ..samples_alone(profile)
    };
    let facts = serde_json::to_string(&facts).map_err(|_| postcard::Error::SerdeSerCustom)?;
    let start = (fingerprint(Measured::LAYOUT), facts, profile.nodes.len());
    let mut bytes = postcard::to_stdvec(&start)?;
    for (node, fingerprint) in profile.nodes.iter().zip(fingerprints(profile)) {
        let mut others = node.measured.clone();
        let (calls, host) = (others.calls.take(), others.host.take());
        let histogram = &postcard::to_stdvec(&std::mem::take(&mut others.histogram))?;
        let others = &if others == Measured::default() { Vec::new() } else { others.pack()? };
        let fingerprint = fingerprint.to_le_bytes();
        bytes = postcard::to_extend(
            &PackedEntry { fingerprint, calls, host, histogram, others },
            bytes,
        )?;
    }
    Ok(bytes)
}

/// Histograms are two fifths of the cost of a sum. Without them, its own are known not to be whole.
/// A digest of a build with other metrics gives `None`, and its rank is then read whole.
pub fn decode(bytes: &[u8], keeps_histograms: bool) -> Option<Digest> {
    let ((layout, facts, count), mut rest): ((u64, &str, usize), _) =
        postcard::take_from_bytes(bytes).ok()?;
    if layout != fingerprint(Measured::LAYOUT) {
        return None;
    }
    let mut nodes = Vec::with_capacity(count.min(rest.len()));
    for _ in 0..count {
        let packed;
        (packed, rest) = postcard::take_from_bytes(rest).ok()?;
        let PackedEntry { fingerprint, calls, host, histogram, others } = packed;
        let histogram = match keeps_histograms {
            true => postcard::from_bytes(histogram).ok()?,
            false => Histogram::default(),
        };
        let mut whole = None;
        if !others.is_empty() || !histogram.is_empty() {
            let others =
                if others.is_empty() { Measured::default() } else { Measured::unpack(others)? };
            whole = Some(Box::new(Measured { calls, host, histogram, ..others }));
        }
        nodes.push(DigestNode { fingerprint: u64::from_le_bytes(fingerprint), calls, host, whole });
    }
    let mut facts: Profile = serde_json::from_str(facts).ok()?;
    // A digest has only its samples' stacks, so a rank whose idle time is blamed on any is read whole.
    let devices = std::mem::take(&mut facts.devices);
    let are_sound = devices.iter().all(|it| it.rank == 0 && it.is_within(nodes.len(), 0));
    let are_sound = are_sound && facts.check_samples(nodes.len()).is_ok();
    // So is one that was refused memory.
    let are_sound = are_sound && facts.holdings.refusal.is_none();
    let samples = std::mem::take(&mut facts.samples);
    let is_sound = rest.is_empty() && are_sound && facts.check().is_ok();
    is_sound.then_some(Digest { facts: Profile { devices, samples, ..facts }, nodes })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Shape;

    /// The encoding has no field names, so a field that serde may skip would shift the rest.
    #[test]
    fn shapes_come_back_as_they_were() {
        let shapes = vec![
            Shape { grid: [4, 1, 1], block: [64, 1, 1], registers: Some(32), ..Shape::default() },
            Shape { global: Some([4096, 0, 0]), ..Shape::default() },
        ];
        let node = Node {
            measured: Measured { shapes, calls: Some(2), ..Measured::default() },
            ..Node::default()
        };
        let profile = Profile { nodes: vec![node.clone()], ..Profile::default() };
        assert_eq!(
            decode(&encode(&profile).unwrap(), true).unwrap().nodes[0].whole,
            Some(Box::new(node.measured))
        );
    }
}
