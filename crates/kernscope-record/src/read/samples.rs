//! The samples of a recording.

use std::collections::{BTreeSet, HashMap};

use crate::format::{Place, SampleCounts, SampledFrame};

/// The trees of all threads.
#[derive(Debug, Default)]
pub struct RecordedSamples {
    pub(super) frames: HashMap<u32, SampledFrame>,
    /// The ids of scripts' frames, by address.
    pub(super) jit_names: HashMap<u64, Vec<u32>>,
}

/// The samples that one thread took with one stack, in one scope.
#[derive(Debug)]
pub struct SampledStack {
    /// The id of its innermost frame.
    pub id: u32,
    /// The id of the node that the thread was in, or 0.
    pub scope: u32,
    /// Whether it is the lead thread.
    pub is_lead: bool,
    /// Tells the threads apart that lived at one time.
    pub thread: u32,
    /// Innermost first. The first is no call, but where the thread was.
    pub levels: Vec<Place>,
    /// What they stand for.
    pub counts: SampleCounts,
}

impl RecordedSamples {
    /// Each stack that has any time, in the order in which they first came.
    pub fn stacks(&self) -> impl Iterator<Item = SampledStack> {
        let mut ends: Vec<_> = self
            .frames
            .values()
            .filter(|it| it.counts.cpu_ns > 0 || it.counts.blocked_ns > 0)
            .collect();
        ends.sort_unstable_by_key(|frame| frame.id);
        ends.into_iter().filter_map(|frame| self.stack(frame))
    }

    /// The time of all threads' page faults.
    pub fn fault_ns(&self) -> u64 {
        self.frames.values().map(|it| it.counts.fault_ns).fold(0, u64::saturating_add)
    }

    /// `None` if a running process wrote one of its callers too late for this reading.
    fn stack(&self, end: &SampledFrame) -> Option<SampledStack> {
        let SampledFrame { id, counts, .. } = *end;
        let (mut frame, mut levels, mut own_thread) = (end, Vec::new(), None);
        loop {
            let (Place { module, offset }, mut next) = (frame.place, frame.parent);
            match (module, self.jit_names.get(&offset)) {
                (Place::LEAD_SCOPE | Place::SCOPE, _) => {
                    let is_lead = module == Place::LEAD_SCOPE && own_thread.is_none();
                    let (scope, thread) = (offset as u32, own_thread.unwrap_or(frame.parent));
                    return Some(SampledStack { id, scope, is_lead, thread, levels, counts });
                }
                (Place::ON_BEHALF, _) => {
                    own_thread.get_or_insert(frame.parent);
                    next = offset as u32;
                }
                (Place::JIT, Some(names)) => {
                    levels.extend(names.iter().map(|&id| Place { module: 0, offset: id.into() }))
                }
                _ => levels.push(frame.place),
            }
            // Ids only fall on the way out, even in a damaged file.
            frame = self.frames.get(&next).filter(|_| next < frame.id)?;
        }
    }

    /// The addresses in code that Julia compiled, and has not named.
    pub fn unnamed_jit_addresses(&self) -> BTreeSet<u64> {
        let places = self.frames.values().map(|frame| frame.place);
        let addresses = places.filter(|it| it.module == Place::JIT).map(|it| it.offset);
        addresses.filter(|address| *address != 0 && !self.jit_names.contains_key(address)).collect()
    }
}
