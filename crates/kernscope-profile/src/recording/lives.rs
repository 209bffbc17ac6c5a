//! When each process lived, whether it reached its end, and how large it grew.

use kernscope_record::Kind;
use kernscope_record::read::Recording;
use kernscope_record::settings::DEVICES_KEY;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::{Shares, Workers};

/// Memory must not follow the number of processes, so later ones are only counted.
const MOST_LIVES: usize = 256;

#[derive(Default, Serialize, Deserialize)]
pub struct Lives {
    count: u32,
    unfinished: u32,
    most_devices: u32,
    most_threads: u32,
    peak_resident_bytes: u64,
    summed_resident_bytes: u64,
    fault_ns: u64,
    refetch_ns: u64,
    /// Of the processes that timed something.
    first: Vec<Life>,
    /// Of those that were only sampled.
    sampled: Vec<Life>,
    /// Those that found their list full, and were at work for most of their lives. Lives that overlap
    /// are joined, and their times at work are summed as their time awake.
    crowds: Vec<Life>,
    /// The time awake of the lead threads that are in none of these.
    other_leads_ns: u64,
    /// The part of that in which they waited for a core.
    other_queued_ns: u64,
    /// Those of each process, for as long as all may have run side by side.
    shares: Vec<Shares>,
}

#[derive(Serialize, Deserialize)]
struct Life {
    pid: u32,
    parent_pid: u32,
    start_ns: u64,
    end_ns: u64,
    paused_ns: u64,
    lead_awake_ns: u64,
    lead_queued_ns: u64,
    has_kernels: bool,
}

/// The lead threads' time at work, in nanoseconds.
struct LeadsAtWork {
    summed: f64,
    /// For how long any was.
    any: f64,
    /// That of parents in their own code while no child was, which is in neither of those.
    parents_alone: f64,
}

impl Life {
    fn unpaused_ns(&self) -> u64 {
        self.end_ns.saturating_sub(self.start_ns).saturating_sub(self.paused_ns)
    }
}

impl Lives {
    /// Adds a process that ended at `end_ns`, and has this part of each node.
    pub fn add(&mut self, recording: &Recording, end_ns: u64, shares: Shares, threads: u32) {
        self.most_threads = self.most_threads.max(threads);
        let Recording { pid, parent_pid, start_ns, paused_ns, peak_resident_bytes, .. } =
            *recording;
        self.add_resident(peak_resident_bytes, peak_resident_bytes);
        self.add_faults(recording.samples.fault_ns(), recording.refetch_ns);
        let lead_awake_ns = recording.samples.lead_awake_ns();
        let lead_queued_ns = recording.samples.lead_queued_ns();
        let end_ns = end_ns.saturating_add(paused_ns);
        let has_kernels = recording.nodes.iter().any(|node| node.kind == Kind::Kernel);
        let life = Life {
            pid,
            parent_pid,
            start_ns,
            end_ns,
            paused_ns,
            lead_awake_ns,
            lead_queued_ns,
            has_kernels,
        };
        if recording.nodes.is_empty() {
            return self.add_sampled(life);
        }
        let devices = recording.metadata.iter().filter(|(key, _)| *key == DEVICES_KEY);
        let devices = devices.filter_map(|(_, count)| count.first().copied()).max();
        self.most_devices = self.most_devices.max(devices.unwrap_or(0).into());
        self.count += 1;
        self.unfinished += u32::from(!recording.has_exited);
        if self.first.len() < MOST_LIVES {
            self.first.push(life);
        } else if self.is_parent(&life) {
            self.add_other(lead_awake_ns, lead_queued_ns);
        } else {
            self.add_to_crowds(Life { lead_awake_ns: life.unpaused_ns(), ..life });
        }
        self.shares.push(shares);
        if self.shares.len() != self.first.len() || self.at_once() < self.first.len() {
            self.shares.clear();
        }
    }

    /// Adds processes whose shares are of other nodes.
    pub fn absorb(&mut self, other: Lives) {
        self.most_threads = self.most_threads.max(other.most_threads);
        self.add_resident(other.peak_resident_bytes, other.summed_resident_bytes);
        self.add_faults(other.fault_ns, other.refetch_ns);
        self.add_other(other.other_leads_ns, other.other_queued_ns);
        other.sampled.into_iter().for_each(|life| self.add_sampled(life));
        other.crowds.into_iter().for_each(|crowd| self.add_to_crowds(crowd));
        if other.count > 0 {
            self.count += other.count;
            self.unfinished += other.unfinished;
            self.most_devices = self.most_devices.max(other.most_devices);
            self.first.extend(other.first);
            self.shares.clear();
        }
    }

    fn add_to_crowds(&mut self, life: Life) {
        let is_full = self.crowds.len() >= MOST_LIVES;
        match self.crowds.last_mut().filter(|last| is_full || life.start_ns <= last.end_ns) {
            Some(last) => {
                last.start_ns = last.start_ns.min(life.start_ns);
                last.end_ns = last.end_ns.max(life.end_ns);
                last.lead_awake_ns = last.lead_awake_ns.saturating_add(life.lead_awake_ns);
            }
            None => self.crowds.push(life),
        }
    }

    fn add_sampled(&mut self, life: Life) {
        if self.sampled.len() < MOST_LIVES {
            self.sampled.push(life);
        } else if life.lead_awake_ns >= life.unpaused_ns() / 2 {
            self.add_to_crowds(life);
        } else {
            self.add_other(life.lead_awake_ns, life.lead_queued_ns);
        }
    }

    fn add_other(&mut self, awake_ns: u64, queued_ns: u64) {
        self.other_leads_ns = self.other_leads_ns.saturating_add(awake_ns);
        self.other_queued_ns = self.other_queued_ns.saturating_add(queued_ns);
    }

    fn add_resident(&mut self, peak_bytes: u64, summed_bytes: u64) {
        self.peak_resident_bytes = self.peak_resident_bytes.max(peak_bytes);
        self.summed_resident_bytes = self.summed_resident_bytes.saturating_add(summed_bytes);
    }

    fn add_faults(&mut self, fault_ns: u64, refetch_ns: u64) {
        self.fault_ns = self.fault_ns.saturating_add(fault_ns);
        self.refetch_ns = self.refetch_ns.saturating_add(refetch_ns);
    }

    fn is_parent(&self, life: &Life) -> bool {
        self.first.iter().any(|it| it.parent_pid == life.pid)
    }

    /// A parent may only be waiting, so it counts while it is awake, and so does a process that timed
    /// nothing.
    fn leads_at_work(&self, wall_ns: f64) -> LeadsAtWork {
        let all = || self.first.iter().chain(&self.sampled);
        let parents: FxHashSet<u32> = all().map(|life| life.parent_pid).collect();
        let (mut unplaced_ns, mut workers) = (self.other_leads_ns as f64, Vec::new());
        for (at, life) in all().enumerate() {
            match (parents.contains(&life.pid), at < self.first.len()) {
                (true, _) => unplaced_ns += life.lead_awake_ns as f64,
                (_, true) => workers.push((life, life.unpaused_ns() as f64)),
                (_, false) => workers.push((life, life.lead_awake_ns as f64)),
            }
        }
        workers.extend(self.crowds.iter().map(|crowd| (crowd, crowd.lead_awake_ns as f64)));
        let summed_ns: f64 = workers.iter().map(|it| it.1).sum();
        let any_ns = time_of_busiest(&workers);
        // A parent that waits for a core most likely does so while its children crowd it.
        let parents = || all().filter(|it| parents.contains(&it.pid));
        let queued = parents().map(|it| it.lead_queued_ns);
        let queued_ns = queued.fold(self.other_queued_ns, u64::saturating_add) as f64;
        let overlap_ns = queued_ns.min(summed_ns - any_ns);
        let own_code = parents().filter(|it| !it.has_kernels);
        let own_ns: f64 = own_code.map(|it| (it.lead_awake_ns - it.lead_queued_ns) as f64).sum();
        let parents_alone = own_ns.min(wall_ns - any_ns).max(0.0);
        unplaced_ns -= parents_alone;
        let any = (any_ns + unplaced_ns - overlap_ns).min(wall_ns - parents_alone).max(1.0);
        LeadsAtWork { summed: summed_ns + unplaced_ns, any, parents_alone }
    }

    fn at_once(&self) -> usize {
        let edges = self.first.iter().flat_map(|it| [(it.start_ns, 1), (it.end_ns, -1)]);
        let mut edges: Vec<(u64, isize)> = edges.collect();
        edges.sort_unstable();
        let alive = edges.iter().scan(0, |alive, (_, step)| {
            *alive += step;
            Some(*alive)
        });
        alive.max().unwrap_or(0).max(1).unsigned_abs()
    }

    /// A parent may only be waiting for its child, and so may any that started long before another.
    fn began_together(&self) -> bool {
        let starts = || self.first.iter().map(|it| it.start_ns);
        let (earliest, latest) = (starts().min().unwrap_or(0), starts().max().unwrap_or(0));
        let end_ns = self.first.iter().map(|it| it.end_ns).max().unwrap_or(0);
        latest - earliest <= end_ns.saturating_sub(earliest) / 4
            && !self.first.iter().any(|life| self.is_parent(life))
    }

    pub fn workers(self, wall_ns: u64) -> Workers {
        let are_side_by_side = self.count > 1 && self.most_devices <= 1 && self.began_together();
        let wall_ns = wall_ns.max(1) as f64;
        let LeadsAtWork { summed, any, parents_alone } = self.leads_at_work(wall_ns);
        let permille = |ratio: f64| (1000.0 * ratio).round() as u32;
        Workers {
            processes: self.count,
            unfinished: self.unfinished,
            processes_at_once: self.at_once() as u32,
            devices_at_once: self.most_devices,
            threads: self.most_threads,
            leads_permille: permille(summed / any),
            parents_alone_permille: permille(parents_alone / wall_ns),
            no_lead_permille: permille(1.0 - (any + parents_alone) / wall_ns),
            peak_resident_bytes: self.peak_resident_bytes,
            summed_resident_bytes: self.summed_resident_bytes,
            fault_ns: self.fault_ns,
            refetch_ns: self.refetch_ns,
            shares: if are_side_by_side { self.shares } else { Vec::new() },
        }
    }
}

/// For how long any of these worked, if each one's time at work is spread evenly over its life, and
/// those that live together work together.
fn time_of_busiest(workers: &[(&Life, f64)]) -> f64 {
    let mut edges: Vec<u64> = workers.iter().flat_map(|(it, _)| [it.start_ns, it.end_ns]).collect();
    edges.sort_unstable();
    let between = |edges: &[u64]| {
        let alive = workers.iter().filter(|(it, _)| (it.start_ns..it.end_ns).contains(&edges[0]));
        let shares = alive.map(|(it, ns)| ns / (it.end_ns - it.start_ns) as f64);
        shares.fold(0.0, f64::max).min(1.0) * (edges[1] - edges[0]) as f64
    };
    edges.windows(2).map(between).sum()
}
