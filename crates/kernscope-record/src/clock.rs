//! The host clock: the cycle counter where it is steady, else `CLOCK_MONOTONIC`.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

use crate::{arch, rarely};

const UNDECIDED: u8 = 0;
const CYCLES: u8 = 1;
const MONOTONIC: u8 = 2;

static SOURCE: AtomicU8 = AtomicU8::new(UNDECIDED);

/// The ticks that have been left out; or, with `STOPPED`, the reading at which the clock stands.
static SKIPPED: AtomicU64 = AtomicU64::new(0);
const STOPPED: u64 = 1 << 63;

/// A reading of the recorder's clock, which stands still during a pause.
#[derive(Debug, Clone, Copy)]
pub struct Instant(pub(crate) u64);

impl Instant {
    /// The present.
    #[inline(always)]
    pub fn now() -> Self {
        let skipped = SKIPPED.load(Relaxed);
        Instant(if skipped & STOPPED == 0 {
            tick().wrapping_sub(skipped)
        } else {
            rarely();
            skipped & !STOPPED
        })
    }
}

#[inline(always)]
pub(crate) fn is_stopped() -> bool {
    SKIPPED.load(Relaxed) & STOPPED != 0
}

pub(crate) fn stop() {
    SKIPPED.store(Instant::now().0 | STOPPED, Relaxed);
}

/// As if it had been done `ticks_ago`.
pub(crate) fn restart(ticks_ago: u64) {
    if is_stopped() {
        SKIPPED.store(tick().saturating_sub(ticks_ago).saturating_sub(Instant::now().0), Relaxed);
    }
}

#[inline(always)]
fn tick() -> u64 {
    if SOURCE.load(Relaxed) == CYCLES { arch::cycles() } else { slow_tick() }
}

#[cold]
fn slow_tick() -> u64 {
    if SOURCE.load(Relaxed) == UNDECIDED {
        SOURCE.store(if cycles_can_be_trusted() { CYCLES } else { MONOTONIC }, Relaxed);
        return tick();
    }
    monotonic_ns()
}

/// The present on `CLOCK_MONOTONIC`, which is what the instants of a recording are on.
pub fn monotonic_ns() -> u64 {
    system_ns(libc::CLOCK_MONOTONIC)
}

pub(crate) fn system_ns(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid to write.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// One instant on both the unstopped ticks and `CLOCK_MONOTONIC`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Fix {
    pub tick: u64,
    pub ns: u64,
}

impl Fix {
    /// The same instant on the recorder's clock, if that has not stopped or started since.
    pub fn instant(self) -> Instant {
        if is_stopped() {
            Instant::now()
        } else {
            Instant(self.tick.wrapping_sub(SKIPPED.load(Relaxed)))
        }
    }

    /// The tightest of a few tries, since any one may be interrupted.
    pub fn now() -> Self {
        let attempt = |_| {
            let before = tick();
            let ns = monotonic_ns();
            let gap = tick().wrapping_sub(before);
            (gap, before.wrapping_add(gap / 2), ns)
        };
        let (_, tick, ns) = (0..4).map(attempt).min().unwrap_or_default();
        Fix { tick, ns }
    }

    /// Nanoseconds per tick since this fix, times 2^32. It waits until enough time has passed
    /// for an error of about 0.01%, which is all that a killed process will have.
    pub fn tick_length(self) -> u64 {
        const LEAST_NS: u64 = 300_000;
        // Some Arm counters tick only 25 times a microsecond.
        const LEAST_TICKS: u64 = 10_000;
        let is_late = |now: &Fix| {
            now.ns.saturating_sub(self.ns) >= LEAST_NS
                && now.tick.saturating_sub(self.tick) >= LEAST_TICKS
        };
        // Bounded, for a program under a tool that fakes the time.
        let mut fixes = std::iter::repeat_with(Fix::now).take(20_000);
        let end = fixes.find(is_late).unwrap_or_else(Fix::now);
        let (ns, ticks) = (end.ns.saturating_sub(self.ns), end.tick.saturating_sub(self.tick));
        ((u128::from(ns) << 32) / u128::from(ticks.max(1))) as u64
    }
}

/// The kernel drops the counter from its list when it finds that cores disagree.
fn cycles_can_be_trusted() -> bool {
    let path = c"/sys/devices/system/clocksource/clocksource0/available_clocksource";
    let has_it = |sources: &str| sources.split_whitespace().any(|name| name == arch::CLOCK_SOURCE);
    arch::cycles_are_steady() && crate::system::read_start(path, &mut [0; 256]).is_none_or(has_it)
}
