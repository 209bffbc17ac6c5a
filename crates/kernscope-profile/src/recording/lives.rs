//! When each process lived, whether it reached its end, and how large it grew.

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
    /// The time awake of the lead threads that are in neither.
    other_leads_ns: u64,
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
        let end_ns = end_ns.saturating_add(paused_ns);
        let life = Life { pid, parent_pid, start_ns, end_ns, paused_ns, lead_awake_ns };
        if recording.nodes.is_empty() {
            return self.add_sampled(life);
        }
        let devices = recording.metadata.iter().filter(|(key, _)| *key == DEVICES_KEY);
        let devices = devices.filter_map(|(_, count)| count.first().copied()).max();
        self.most_devices = self.most_devices.max(devices.unwrap_or(0).into());
        self.count += 1;
        self.unfinished += u32::from(!recording.has_exited);
        match self.first.len() < MOST_LIVES {
            true => self.first.push(life),
            false => self.other_leads_ns = self.other_leads_ns.saturating_add(lead_awake_ns),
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
        other.sampled.into_iter().for_each(|life| self.add_sampled(life));
        if other.count > 0 {
            self.count += other.count;
            self.unfinished += other.unfinished;
            self.most_devices = self.most_devices.max(other.most_devices);
            self.first.extend(other.first);
            self.shares.clear();
        }
    }

    fn add_sampled(&mut self, life: Life) {
        match self.sampled.len() < MOST_LIVES {
            true => self.sampled.push(life),
            false => self.other_leads_ns = self.other_leads_ns.saturating_add(life.lead_awake_ns),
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

    /// How many lead threads were at work side by side, while any was. A parent may only be waiting,
    /// so it counts while it is awake, and so does a process that timed nothing.
    fn leads_at_a_time(&self, wall_ns: u64) -> f64 {
        let all = || self.first.iter().chain(&self.sampled);
        let parents: FxHashSet<u32> = all().map(|life| life.parent_pid).collect();
        let (mut parents_ns, mut workers) = (0.0, Vec::new());
        for (at, life) in all().enumerate() {
            let life_ns = life.end_ns.saturating_sub(life.start_ns);
            match (parents.contains(&life.pid), at < self.first.len()) {
                (true, _) => parents_ns += life.lead_awake_ns as f64,
                (_, true) => workers.push((life, life_ns.saturating_sub(life.paused_ns) as f64)),
                (_, false) => workers.push((life, life.lead_awake_ns as f64)),
            }
        }
        let summed_ns = workers.iter().map(|it| it.1).sum::<f64>() + parents_ns;
        let any_ns = match self.other_leads_ns {
            0 => (time_of_busiest(&workers) + parents_ns).min(wall_ns as f64),
            _ => wall_ns as f64,
        };
        (summed_ns + self.other_leads_ns as f64) / any_ns.max(1.0)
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
            leads_permille: (1000.0 * self.leads_at_a_time(wall_ns)).round() as u32,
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
        shares.fold(0.0, f64::max) * (edges[1] - edges[0]) as f64
    };
    edges.windows(2).map(between).sum()
}
