//! The processes and devices whose times a profile's nodes sum, other than its ranks.

use serde::{Deserialize, Serialize};

use crate::shares::Shares;

/// What did the work. A sum over things that ran side by side is work, and not elapsed time.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Workers {
    /// How many processes recorded a launch or a region. 0 where that is not known.
    pub processes: u32,
    /// How many of those did not reach `exit`. A crash, `_exit` and `exec` all look so.
    pub unfinished: u32,
    /// The most of those that were alive at once. In a job, that of one rank.
    pub processes_at_once: u32,
    /// The most devices that one process used, unless they are known to have taken turns.
    pub devices_at_once: u32,
    /// How many threads did any work. In a job, the most of one rank. 0 where that is not known,
    /// and then neither is which thread a node's time was on.
    pub threads: u32,
    /// How many lead threads were at work side by side.
    pub leads: Leads,
    /// The most memory that one process had resident. 0 where that is not known.
    pub peak_resident_bytes: u64,
    /// The sum of the processes' peaks.
    pub summed_resident_bytes: u64,
    /// The time of the processes' page faults, whatever the filters.
    pub fault_ns: u64,
    /// The part of that in which their peaks did not rise.
    pub refetch_ns: u64,
    /// Each process's or else each device's part of each node, if all are known to have run side
    /// by side. A device has no part in a host's time.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shares: Vec<Shares>,
}

/// How many lead threads were at work side by side, in thousandths. A parent counts only while it is
/// awake. 0 where that is not known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Leads {
    /// For each [`LeadState`], their summed time in it over the time of the run that this stands for.
    pub by_state_permille: [u32; LeadState::ALL.len()],
    /// How many there were around a typical one.
    pub crowd_permille: u32,
    /// The part of the run in which none was at work.
    pub none_permille: u32,
}

/// What a lead thread can be doing. One process may do it alone, and a crowd something else.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LeadState {
    /// In a kernel on the host.
    InKernels,
    /// In a call to a runtime.
    InCalls,
    /// On a core, outside those.
    InHostCode,
    /// On a core, anywhere.
    Running,
    /// Ready to run, with no core.
    Queued,
}

impl LeadState {
    /// In the order in which they are stored.
    pub const ALL: [LeadState; 5] =
        [Self::InKernels, Self::InCalls, Self::InHostCode, Self::Running, Self::Queued];
}

impl Leads {
    fn add_rank(&mut self, other: Leads) {
        self.by_state_permille =
            std::array::from_fn(|at| self.by_state_permille[at].max(other.by_state_permille[at]));
        self.crowd_permille = self.crowd_permille.max(other.crowd_permille);
        self.none_permille = self.none_permille.max(other.none_permille);
    }
}

impl Workers {
    /// Adds those of another rank. The ranks' own shares take the place of theirs.
    pub(crate) fn add_rank(&mut self, other: &Workers) {
        self.processes = self.processes.saturating_add(other.processes);
        self.unfinished = self.unfinished.saturating_add(other.unfinished);
        self.processes_at_once = self.processes_at_once.max(other.processes_at_once);
        self.devices_at_once = self.devices_at_once.max(other.devices_at_once);
        self.threads = self.threads.max(other.threads);
        self.leads.add_rank(other.leads);
        self.peak_resident_bytes = self.peak_resident_bytes.max(other.peak_resident_bytes);
        self.summed_resident_bytes =
            self.summed_resident_bytes.saturating_add(other.summed_resident_bytes);
        self.fault_ns = self.fault_ns.saturating_add(other.fault_ns);
        self.refetch_ns = self.refetch_ns.saturating_add(other.refetch_ns);
    }

    /// Without the shares, which hold for one list of nodes only.
    pub(crate) fn counts(&self) -> Workers {
        Workers { shares: Vec::new(), ..*self }
    }
}
