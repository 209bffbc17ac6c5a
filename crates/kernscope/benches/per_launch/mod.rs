//! What the benchmarks of the recorder share.

use std::hint::black_box;

pub const LAUNCHES: usize = 1_000_000;
pub const ROUNDS: usize = 9;

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Thread time, so that being descheduled on a busy machine does not count.
pub fn ns_per_launch(work: impl FnOnce()) -> f64 {
    let now = || {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is valid to write.
        unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
        time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
    };
    let start = now();
    work();
    (now() - start) / LAUNCHES as f64
}

/// Two reads of the cycle counter.
pub fn floor() -> f64 {
    #[cfg(target_arch = "aarch64")]
    let read = || {
        let count: u64;
        // SAFETY: Linux lets every process read the virtual counter.
        unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) count, options(nomem, nostack)) };
        count
    };
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction.
    let read = || unsafe { std::arch::x86_64::_rdtsc() };
    ns_per_launch(|| (0..LAUNCHES).for_each(|_| _ = black_box(read().wrapping_sub(read()))))
}
