//! What the operating system did for a thread between two samples: page faults, system calls, and
//! making it wait for a core.
//!
//! The system's counters say how much, and not where. A sample's own instant says where: it was
//! taken in a fault, in a call or in the program's code, and it stands for time of that sort.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::{LONGEST_PERIOD_NS, PERIOD_NS};
use crate::arch::KernelEntry;
use crate::format::SampleCounts;
use crate::recording::LiveRecording;
use crate::system;

/// Faults that no sample has met for this long were elsewhere, and too brief to matter.
const LONGEST_UNPLACED_NS: u64 = 100 * PERIOD_NS;

/// An `exec` keeps the peak of the program before it, which may be a large parent's.
static INHERITED_PEAK_BYTES: AtomicU64 = AtomicU64::new(0);

/// The peak at the `exec` or the `fork`. Below twice that, the peak says little of the program's faults.
static STARTING_PEAK_BYTES: AtomicU64 = AtomicU64::new(0);

/// The calling thread's counters.
#[derive(Clone, Copy)]
struct Usage {
    user_ns: u64,
    system_ns: u64,
    faults: u64,
    /// How often it has given up its core, and how often that was taken from it.
    switches: [u64; 2],
    /// Of the whole process.
    peak_bytes: u64,
}

impl Usage {
    fn now() -> Usage {
        // SAFETY: zeros are a `rusage`, which the call fills.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            let arguments = [libc::RUSAGE_THREAD as usize, (&raw mut usage).expose_provenance()];
            let _ = system::call(libc::SYS_getrusage, arguments);
            usage
        };
        let ns = |time: libc::timeval| (time.tv_sec * 1_000_000 + time.tv_usec) as u64 * 1000;
        Usage {
            user_ns: ns(usage.ru_utime),
            system_ns: ns(usage.ru_stime),
            faults: (usage.ru_minflt + usage.ru_majflt) as u64,
            switches: [usage.ru_nvcsw as u64, usage.ru_nivcsw as u64],
            peak_bytes: usage.ru_maxrss as u64 * 1024,
        }
    }
}

pub(super) fn note_inherited_peak() {
    INHERITED_PEAK_BYTES.store(Usage::now().peak_bytes, Relaxed);
    note_starting_peak();
}

pub(super) fn note_starting_peak() {
    STARTING_PEAK_BYTES.store(Usage::now().peak_bytes, Relaxed);
}

/// This program's own, whatever ran in the process before.
pub(super) fn peak_resident_bytes() -> Option<u64> {
    let buffer = &mut [0; 4096];
    let status = system::read_start(c"/proc/thread-self/status", buffer)?;
    let kibibytes = status.split_once("\nVmHWM:")?.1.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? * 1024)
}

/// One thread's counters at its last sample. Its first sample only reads them.
#[derive(Default)]
pub(super) struct UsageMeter {
    last: Option<Usage>,
    /// The faults since the last sample that was in one, and the time in which they came.
    unplaced: (u64, u64),
    sampled_ns: u64,
    /// Its whole wait for a core so far, once that has been read.
    queued_ns: Option<u64>,
}

impl UsageMeter {
    /// The system's part of a sample at `now_ns` that stands for `used_ns`.
    pub fn measure(
        &mut self,
        entry: Option<KernelEntry>,
        (now_ns, used_ns): (u64, u64),
        is_lead: bool,
        recording: &LiveRecording,
    ) -> SampleCounts {
        let now = Usage::now();
        let elapsed_ns = now_ns.saturating_sub(std::mem::replace(&mut self.sampled_ns, now_ns));
        let queued_ns = self.queued_of(elapsed_ns.saturating_sub(used_ns), now, is_lead);
        SampleCounts { queued_ns, ..self.in_system(entry, used_ns, now, recording) }
    }

    fn in_system(
        &mut self,
        entry: Option<KernelEntry>,
        used_ns: u64,
        now: Usage,
        recording: &LiveRecording,
    ) -> SampleCounts {
        if now.peak_bytes > INHERITED_PEAK_BYTES.load(Relaxed) {
            recording.note_resident(now.peak_bytes);
        }
        let last = self.last.replace(now).unwrap_or(now);
        let new_faults = now.faults.saturating_sub(last.faults);
        let (faults, ns) =
            Some(self.unplaced).filter(|it| it.1 < LONGEST_UNPLACED_NS).unwrap_or_default();
        self.unplaced = (faults + new_faults, ns + used_ns);
        let fault_ns = match entry {
            // A long call puts the signal off, so it fills the time since the last sample.
            Some(KernelEntry::SystemCall) => {
                let faults = if used_ns > 2 * LONGEST_PERIOD_NS { new_faults } else { 0 };
                self.unplaced.0 -= faults;
                return SampleCounts { system_ns: used_ns, faults, ..SampleCounts::default() };
            }
            Some(KernelEntry::Fault) => used_ns,
            Some(KernelEntry::InterruptOrFault) => {
                let system_ns = now.system_ns.saturating_sub(last.system_ns);
                let all_ns = system_ns + now.user_ns.saturating_sub(last.user_ns);
                (u128::from(used_ns) * u128::from(system_ns) / u128::from(all_ns.max(1))) as u64
            }
            Some(KernelEntry::Interrupt) | None => 0,
        };
        // A virtual machine's host has faults of its own, which look the same and are not counted.
        if fault_ns == 0 || new_faults == 0 {
            return SampleCounts::default();
        }
        // Faults that leave the peak as it was take the place of memory that went back.
        if now.peak_bytes == last.peak_bytes
            && now.peak_bytes / 2 > STARTING_PEAK_BYTES.load(Relaxed)
        {
            recording.note_refetch(fault_ns);
        }
        let (faults, _) = std::mem::take(&mut self.unplaced);
        SampleCounts { system_ns: fault_ns, fault_ns, faults, ..SampleCounts::default() }
    }

    /// For how much of `off_core_ns`, since its last sample, the thread was ready to run. Asking the
    /// system costs as much as the rest of a sample, so that is left for when the switches do not tell.
    fn queued_of(&mut self, off_core_ns: u64, now: Usage, is_lead: bool) -> u64 {
        let has_switched =
            |sort: usize| self.last.is_none_or(|it| it.switches[sort] != now.switches[sort]);
        let (has_slept, was_preempted) = (has_switched(0), has_switched(1));
        // Waking can mean a wait too, but a team's other threads sleep far too often to ask each time.
        if off_core_ns < PERIOD_NS / 8 || !(was_preempted || has_slept && is_lead) {
            return 0;
        }
        if let Some(all_ns) = self.queued_ns.as_mut().filter(|_| !has_slept) {
            *all_ns += off_core_ns;
            return off_core_ns;
        }
        let buffer = &mut [0; 96];
        let figures = system::read_start(c"/proc/thread-self/schedstat", buffer);
        let all_ns: Option<u64> = figures.and_then(|it| it.split(' ').nth(1)?.parse().ok());
        let before_ns = std::mem::replace(&mut self.queued_ns, all_ns);
        all_ns.zip(before_ns).map_or(0, |(all, before)| all.saturating_sub(before))
    }
}
