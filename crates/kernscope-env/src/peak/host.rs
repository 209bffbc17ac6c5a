//! Measures the host: a thread on each processor that this process may use, all doing the same.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::sync::Barrier;
use std::time::{Duration, Instant};
use std::{fs, mem, thread};

use super::{Peak, loops};
use crate::probe::system;

/// The arrays are at least so many times the size of the caches, which then hold little of them.
const TIMES_THE_CACHES: u64 = 8;
const LEAST_BYTES: u64 = 384 << 20;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct CacheLine(#[expect(dead_code, reason = "it is only moved")] [u8; 64]);

/// Goes through three arrays of one length, and returns the bytes that it read and wrote.
pub(super) type MemoryLoop = fn([&mut [CacheLine]; 3]) -> usize;

/// With the size of a number.
#[derive(Clone, Copy)]
pub(super) enum Precision {
    Double = 8,
    Single = 4,
}

/// One thread's part in one pass.
struct Stint {
    start: Instant,
    end: Instant,
    amount: f64,
}

/// Measures for about `time`. Without the memory to get past the caches, the bandwidth is unknown.
pub fn measure(time: Duration) -> Peak {
    let processors = allowed_processors();
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let wanted = (TIMES_THE_CACHES * cache_bytes(&processors)).max(LEAST_BYTES);
    let free = system::memory_bytes(&read("/proc/meminfo"), "MemAvailable").unwrap_or(u64::MAX);
    let lines = (wanted <= free / 2).then(|| wanted as usize / processors.len() / (3 * 64));
    let memory_loops = [vec![copy as MemoryLoop, compare], loops::memory_loops()].concat();
    let team =
        MeasuringTeam { barrier: Barrier::new(processors.len()), is_over: Default::default() };
    let work = |processor: Option<usize>| {
        processor.inspect(|&it| pin_to(it));
        // Each thread is the first to touch its arrays, which puts them in the memory near it.
        let mut arrays = [(); 3].map(|()| vec![CacheLine([1; 64]); lines.unwrap_or(0)]);
        let mut of_memory = Vec::new();
        for memory_loop in memory_loops.iter().filter(|_| lines.is_some()) {
            let pass = || Some(memory_loop(arrays.each_mut().map(Vec::as_mut_slice)) as f64);
            of_memory.extend(team.repeat(time / 2 / memory_loops.len() as u32, pass));
        }
        let of = |precision| team.repeat(time / 4, || loops::multiply_add(precision));
        [of_memory, of(Precision::Double), of(Precision::Single)]
    };
    let stints: Vec<[Vec<Stint>; 3]> = thread::scope(|scope| {
        let threads = Vec::from_iter(processors.iter().map(|&it| scope.spawn(move || work(it))));
        threads.into_iter().filter_map(|thread| thread.join().ok()).collect()
    });
    let [bytes_per_s, fp64_per_s, fp32_per_s] =
        [0, 1, 2].map(|figure| best_pass(&Vec::from_iter(stints.iter().map(|it| &it[figure][..]))));
    let model = system::processors(&read("/proc/cpuinfo")).0.unwrap_or_default();
    let host = Peak::unknown(Peak::HOST, &model, Some(processors.len() as u32));
    Peak { bytes_per_s, fp64_per_s, fp32_per_s, ..host }
}

/// How many threads the machine has, whether or not this process may use them.
pub fn all_threads() -> usize {
    system::processors(&fs::read_to_string("/proc/cpuinfo").unwrap_or_default()).1
}

struct MeasuringTeam {
    barrier: Barrier,
    is_over: std::sync::Mutex<bool>,
}

impl MeasuringTeam {
    /// Every thread calls this, and all make the same number of passes, each begun together.
    fn repeat(&self, time: Duration, mut pass: impl FnMut() -> Option<f64>) -> Vec<Stint> {
        let (first, mut stints) = (Instant::now(), Vec::new());
        loop {
            if self.barrier.wait().is_leader() {
                *self.is_over.lock().unwrap() = stints.len() >= 2 && first.elapsed() >= time;
            }
            self.barrier.wait();
            if *self.is_over.lock().unwrap() {
                return stints;
            }
            let start = Instant::now();
            let Some(amount) = pass() else { return stints };
            stints.push(Stint { start, end: Instant::now(), amount });
        }
    }
}

/// A pass lasts from its first thread's start to its last one's end.
fn best_pass(threads: &[&[Stint]]) -> Option<f64> {
    let rate = |pass: usize| {
        let stints = || threads.iter().filter_map(|stints| stints.get(pass));
        let time = stints().map(|it| it.end).max()? - stints().map(|it| it.start).min()?;
        Some(stints().map(|it| it.amount).sum::<f64>() / time.as_secs_f64())
    };
    (0..threads.first()?.len()).filter_map(rate).reduce(f64::max)
}

fn copy([a, b, _]: [&mut [CacheLine]; 3]) -> usize {
    a.copy_from_slice(b);
    2 * size_of_val(black_box(a))
}

/// It only reads. The arrays are equal until a loop of the processor's own changes them.
fn compare([_, b, c]: [&mut [CacheLine]; 3]) -> usize {
    // SAFETY: both arrays have that size, and no padding.
    let order = unsafe { libc::memcmp(b.as_ptr().cast(), c.as_ptr().cast(), size_of_val(b)) };
    if order == 0 { 2 * size_of_val(b) } else { 0 }
}

/// A place for each thread. Under a quota there are fewer than processors, and the system places them.
fn allowed_processors() -> Vec<Option<usize>> {
    let threads = thread::available_parallelism().map_or(1, usize::from);
    // SAFETY: all zeros is an empty set, the size is the set's, and each index is within it.
    let allowed: Vec<usize> = unsafe {
        let mut set: libc::cpu_set_t = mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&set), &mut set);
        (0..8 * size_of_val(&set)).filter(|&it| libc::CPU_ISSET(it, &set)).collect()
    };
    match allowed.len() == threads {
        true => allowed.into_iter().map(Some).collect(),
        false => vec![None; threads],
    }
}

fn pin_to(processor: usize) {
    // SAFETY: as in `allowed_processors`, which the index is from.
    unsafe {
        let mut set: libc::cpu_set_t = mem::zeroed();
        libc::CPU_SET(processor, &mut set);
        libc::sched_setaffinity(0, size_of_val(&set), &set);
    }
}

/// The size of all the caches of these processors. One that several share counts once.
fn cache_bytes(processors: &[Option<usize>]) -> u64 {
    let mut sizes = BTreeMap::new();
    for (processor, thread) in processors.iter().zip(0..) {
        for index in 0..8 {
            let folder =
                format!("/sys/devices/system/cpu/cpu{}/cache", processor.unwrap_or(thread));
            let read = |file| fs::read_to_string(format!("{folder}/index{index}/{file}")).ok();
            let size = read("size").and_then(|it| it.trim().strip_suffix('K')?.parse::<u64>().ok());
            sizes.insert((index, read("shared_cpu_list")), 1024 * size.unwrap_or(0));
        }
    }
    sizes.values().sum()
}
