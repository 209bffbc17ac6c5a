//! When each process lived, whether it reached its end, and how large it grew.

use std::ops::Range;

use kernscope_record::read::Recording;
use kernscope_record::settings::DEVICES_KEY;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::lead_times::LeadTimes;
use super::side_by_side::{self, Working};
use crate::{Leads, Shares, Workers};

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
    /// are joined.
    crowds: Vec<Working>,
    /// Of the lead threads that are in none of these.
    others: LeadTimes,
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
    times: LeadTimes,
}

impl Life {
    fn unpaused_ns(&self) -> u64 {
        self.end_ns.saturating_sub(self.start_ns).saturating_sub(self.paused_ns)
    }

    fn working_for(&self, ns: u64) -> Working {
        Working { life_ns: self.start_ns..self.end_ns, at_work_ns: ns as f64, times: self.times }
    }
}

impl Lives {
    /// Adds a process that ended at `end_ns`, and has this part of each node.
    pub fn add(
        &mut self,
        recording: &Recording,
        end_ns: u64,
        shares: Shares,
        threads: u32,
        times: LeadTimes,
    ) {
        self.most_threads = self.most_threads.max(threads);
        let Recording { pid, parent_pid, start_ns, paused_ns, peak_resident_bytes, .. } =
            *recording;
        self.add_resident(peak_resident_bytes, peak_resident_bytes);
        self.add_faults(recording.samples.fault_ns(), recording.refetch_ns);
        let end_ns = end_ns.saturating_add(paused_ns);
        let life = Life { pid, parent_pid, start_ns, end_ns, paused_ns, times };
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
            self.others.absorb(times);
        } else {
            self.add_to_crowds(life.working_for(life.unpaused_ns()));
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
        self.others.absorb(other.others);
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

    fn add_to_crowds(&mut self, new: Working) {
        let (is_full, Range { start, end }) =
            (self.crowds.len() >= MOST_LIVES, new.life_ns.clone());
        match self.crowds.last_mut().filter(|last| is_full || start <= last.life_ns.end) {
            Some(last) => {
                last.life_ns = last.life_ns.start.min(start)..last.life_ns.end.max(end);
                last.at_work_ns += new.at_work_ns;
                last.times.absorb(new.times);
            }
            None => self.crowds.push(new),
        }
    }

    fn add_sampled(&mut self, life: Life) {
        if self.sampled.len() < MOST_LIVES {
            self.sampled.push(life);
        } else if life.times.awake_ns() >= life.unpaused_ns() / 2 {
            self.add_to_crowds(life.working_for(life.times.awake_ns()));
        } else {
            self.others.absorb(life.times);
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

    /// A parent may only be waiting, so it counts while it is awake, and so does a process that timed
    /// nothing.
    fn leads(&self, wall_ns: u64) -> Leads {
        let all = || self.first.iter().chain(&self.sampled);
        let parents: FxHashSet<u32> = all().map(|life| life.parent_pid).collect();
        let (mut unplaced, mut working) = (self.others, self.crowds.clone());
        for (at, life) in all().enumerate() {
            match (parents.contains(&life.pid), at < self.first.len()) {
                (true, _) => unplaced.absorb(life.times),
                (_, true) => working.push(life.working_for(life.unpaused_ns())),
                (_, false) => working.push(life.working_for(life.times.awake_ns())),
            }
        }
        side_by_side::leads(&working, unplaced, wall_ns.max(1) as f64)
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
            leads: self.leads(wall_ns),
            peak_resident_bytes: self.peak_resident_bytes,
            summed_resident_bytes: self.summed_resident_bytes,
            fault_ns: self.fault_ns,
            refetch_ns: self.refetch_ns,
            shares: if are_side_by_side { self.shares } else { Vec::new() },
        }
    }
}
