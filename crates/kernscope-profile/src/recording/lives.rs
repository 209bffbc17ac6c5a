//! When each process lived, whether it reached its end, and how large it grew.

use kernscope_record::read::Recording;
use kernscope_record::settings::DEVICES_KEY;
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
    /// The time awake of the lead threads that are not in `first`.
    other_leads_ns: u64,
    first: Vec<Life>,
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
        if recording.nodes.is_empty() || self.first.len() >= MOST_LIVES {
            self.other_leads_ns = self.other_leads_ns.saturating_add(lead_awake_ns);
        }
        if recording.nodes.is_empty() {
            return;
        }
        let devices = recording.metadata.iter().filter(|(key, _)| *key == DEVICES_KEY);
        let devices = devices.filter_map(|(_, count)| count.first().copied()).max();
        self.most_devices = self.most_devices.max(devices.unwrap_or(0).into());
        self.count += 1;
        self.unfinished += u32::from(!recording.has_exited);
        if self.first.len() < MOST_LIVES {
            let end_ns = end_ns.saturating_add(paused_ns);
            self.first.push(Life { pid, parent_pid, start_ns, end_ns, paused_ns, lead_awake_ns });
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
        self.other_leads_ns = self.other_leads_ns.saturating_add(other.other_leads_ns);
        if other.count > 0 {
            self.count += other.count;
            self.unfinished += other.unfinished;
            self.most_devices = self.most_devices.max(other.most_devices);
            self.first.extend(other.first);
            self.shares.clear();
        }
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

    /// The time of all lead threads. One that may only be waiting for others counts while it is awake.
    fn leads_ns(&self) -> u64 {
        let own_ns = |life: &Life| match self.is_parent(life) {
            true => life.lead_awake_ns,
            false => life.end_ns.saturating_sub(life.start_ns).saturating_sub(life.paused_ns),
        };
        self.first.iter().map(own_ns).fold(self.other_leads_ns, u64::saturating_add)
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
        Workers {
            processes: self.count,
            unfinished: self.unfinished,
            processes_at_once: self.at_once() as u32,
            devices_at_once: self.most_devices,
            threads: self.most_threads,
            leads_permille: (1000.0 * self.leads_ns() as f64 / wall_ns.max(1) as f64) as u32,
            peak_resident_bytes: self.peak_resident_bytes,
            summed_resident_bytes: self.summed_resident_bytes,
            fault_ns: self.fault_ns,
            refetch_ns: self.refetch_ns,
            shares: if are_side_by_side { self.shares } else { Vec::new() },
        }
    }
}
