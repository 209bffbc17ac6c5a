//! Which thread of a trace leads, and which of its regions the others work for.

use kernscope_profile::{Identity, Kind};

use super::{HostThread, Slice, StackRole};
use crate::reading::names;

/// The thread that holds the region `within`, or the steps, or else the most launches. A thread
/// holds its own launches, and those that others make while it is in a region.
pub fn choose(
    identities: &[Identity],
    threads: &[(HostThread, Vec<Slice>)],
    within: Option<&str>,
) -> Option<HostThread> {
    if let [(only, _)] = threads {
        return Some(*only);
    }
    let calls =
        threads.iter().flat_map(|(_, slices)| slices).filter(|slice| slice.is_tagged_call());
    let mut calls: Vec<i64> = calls.map(|slice| slice.start_ns).collect();
    calls.sort_unstable();
    let claim = |(thread, slices): &&(HostThread, Vec<Slice>)| {
        let (mut is_asked_for, mut has_steps) = (false, false);
        let (mut own, mut held, mut covered_ns, mut until_ns) = (0, 0, 0u64, i64::MIN);
        for slice in slices {
            own += usize::from(slice.is_tagged_call());
            let StackRole::Node(label) = slice.role else { continue };
            let Identity { kind, name, .. } = &identities[label.0 as usize];
            is_asked_for |= *kind == Kind::Region && within == Some(name);
            has_steps |= name.starts_with(names::STEP);
            if *kind != Kind::Section && slice.start_ns >= until_ns {
                until_ns = slice.end_ns();
                covered_ns = covered_ns.saturating_add(slice.ns);
                let before = |ns: i64| calls.partition_point(|&start_ns| start_ns < ns);
                held += match kind {
                    Kind::Region => before(until_ns) - before(slice.start_ns),
                    _ => usize::from(slice.is_tagged_call()),
                };
            }
        }
        (
            is_asked_for,
            has_steps,
            !assists(slices),
            held,
            own,
            covered_ns,
            std::cmp::Reverse(*thread),
        )
    };
    threads.iter().max_by_key(claim).map(|(thread, _)| *thread)
}

/// Whether the thread goes by other threads' stacks, as that of a backward pass does.
pub fn assists(slices: &[Slice]) -> bool {
    let has = |roles: [StackRole; 2]| slices.iter().any(|slice| roles.contains(&slice.role));
    has([StackRole::Borrow, StackRole::Assist]) && !has([StackRole::Lend, StackRole::Await])
}

/// The lead thread's regions, in order of their start.
#[derive(Default)]
pub struct LeadRegions(Vec<LeadRegion>);

struct LeadRegion {
    start_ns: i64,
    end_ns: i64,
    node: u32,
    /// The index of the one around it.
    outer: Option<usize>,
}

impl LeadRegions {
    pub fn add(&mut self, slice: Slice, identity: &Identity, node: u32) {
        // An operator does its own work, whatever another thread happens to do meanwhile.
        let is_operator =
            identity.runtime.as_deref() == Some("PyTorch") && identity.name.contains("::");
        if identity.kind == Kind::Region && !is_operator {
            let outer = self.enclosing(slice);
            self.0.push(LeadRegion {
                start_ns: slice.start_ns,
                end_ns: slice.end_ns(),
                node,
                outer,
            });
        }
    }

    /// The node of the innermost one that was open for the whole of `slice`.
    pub fn around(&self, slice: Slice) -> Option<u32> {
        self.enclosing(slice).map(|at| self.0[at].node)
    }

    fn enclosing(&self, slice: Slice) -> Option<usize> {
        let latest = self.0.partition_point(|it| it.start_ns <= slice.start_ns).checked_sub(1);
        let mut outwards = std::iter::successors(latest, |&at| self.0[at].outer);
        outwards.find(|&at| self.0[at].end_ns >= slice.end_ns())
    }
}
