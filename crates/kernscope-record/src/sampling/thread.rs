//! One thread's sampler, from the thread's start to its end. A later thread then takes it over, so
//! memory follows the number of threads at once.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use super::PERIOD_NS;
use super::process::{self, SETTINGS, SampledProcess};
use super::signal::{CpuTimer, Receiver, WHOLE_TIME, clock_of};
use super::signal_stack::SignalStack;
use super::taker::{Subject, Taker};
use super::unwind::Stopped;
use super::usage::UsageMeter;
use crate::beacon::{self, BEACON, Beacon, ThreadPlace};
use crate::clock::{monotonic_ns, system_ns};
use crate::fork::ForkSafe;
use crate::format::{Place, SampleCounts};
use crate::guest::Unnoticed;
use crate::memory::address_space_left;
use crate::peek::{Copying, PageCopies, Peek, Probing};
use crate::process::Process;
use crate::{arch, file, pause, system};

/// Each takes three of the 65,530 mappings that a process may have.
const MOST_SAMPLERS: usize = 2048;
/// Under `ulimit -v`, a program with less than this to spare is not given more to carry.
const LEAST_ADDRESS_SPACE: u64 = 256 << 20;

/// What a thread is started with.
pub type ThreadRoutine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;

/// While its timer runs, only the handler touches it.
#[repr(C)]
struct ThreadSampler {
    /// First, so that the two have one address.
    receiver: Receiver,
    signal_stack: SignalStack,
    routine: Option<(ThreadRoutine, *mut c_void)>,
    id: u32,
    place: usize,
    /// The thread's processor time up to which samples have been counted.
    counted_ns: u64,
    /// What earlier threads used after their last sample. It keeps short threads from being missed.
    carried_ns: u64,
    /// What the main thread used before it was sampled.
    loading_ns: u64,
    meter: UsageMeter,
    taker: Option<&'static mut Taker>,
    copies: &'static mut PageCopies,
    next_idle: Option<NonNull<ThreadSampler>>,
}

#[derive(Default)]
struct SamplerPool {
    idle: Option<NonNull<ThreadSampler>>,
    made: usize,
}

// SAFETY: an idle sampler is no thread's.
unsafe impl Send for SamplerPool {}

static POOL: ForkSafe<SamplerPool> = ForkSafe::new();
static EXIT_KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();

thread_local! {
    static RUNNING: Cell<Option<(NonNull<ThreadSampler>, CpuTimer)>> = const { Cell::new(None) };
}

/// A sampler for a thread that is about to be started.
pub struct NewThread(NonNull<ThreadSampler>);

impl NewThread {
    /// `None` if the thread is to go unsampled.
    pub fn new(routine: ThreadRoutine, argument: *mut c_void) -> Option<NewThread> {
        SETTINGS.get()?;
        let _unnoticed = Unnoticed::begin();
        let mut sampler = take_idle()?;
        // SAFETY: it is no thread's yet.
        unsafe { sampler.as_mut() }.routine = Some((routine, argument));
        Some(NewThread(sampler))
    }

    /// What to start the thread with, in place of the program's routine and argument.
    pub fn entry(&self) -> (ThreadRoutine, *mut c_void) {
        (enter, self.0.as_ptr().cast())
    }

    /// For a thread that could not be started.
    pub fn give_back(self) {
        give_back(self.0);
    }
}

/// Another thread's thread-locals are out of reach, so one that is found is taken to be in no scope.
static NO_PLACE: ThreadPlace = ThreadPlace { scope: 0, part: 0, scope_of_part: 0, inherited: 0 };

/// The sampler of a thread that was running already. Its samples use that thread's own stack.
pub(super) struct FoundThread(NonNull<ThreadSampler>, CpuTimer);

// SAFETY: the sampler is touched only once its thread has ended.
unsafe impl Send for FoundThread {}

impl FoundThread {
    /// The time that a thread has used so far counts if it `is_new`.
    pub fn start(id: u32, is_new: bool) -> Option<FoundThread> {
        let mut sampler = take_idle()?;
        // SAFETY: it is no thread's yet.
        let own = unsafe { sampler.as_mut() };
        (own.id, own.routine, own.place) = (id, None, ptr::from_ref(&NO_PLACE).addr());
        own.meter = UsageMeter::default();
        own.counted_ns = if is_new { 0 } else { system_ns(clock_of(id, WHOLE_TIME) as _) };
        // SAFETY: samplers are never freed.
        let Some(timer) = (unsafe { CpuTimer::start(sampler.as_ptr().cast(), id, PERIOD_NS) })
        else {
            give_back(sampler);
            return None;
        };
        Some(FoundThread(sampler, timer))
    }

    /// For a thread that has ended.
    pub fn release(self) {
        self.1.stop();
        give_back(self.0);
    }
}

fn take_idle() -> Option<NonNull<ThreadSampler>> {
    let mut pool = POOL.lock();
    if let Some(idle) = pool.idle {
        // SAFETY: the pool's lock is held.
        pool.idle = unsafe { idle.as_ref() }.next_idle;
        return Some(idle);
    }
    let has_room =
        pool.made < MOST_SAMPLERS && address_space_left().is_none_or(|it| it > LEAST_ADDRESS_SPACE);
    pool.made += usize::from(has_room);
    let make = || {
        system::leak(ThreadSampler {
            receiver: Receiver { on_signal, samples: 0 },
            signal_stack: SignalStack::new()?,
            routine: None,
            id: 0,
            place: 0,
            counted_ns: 0,
            carried_ns: 0,
            loading_ns: 0,
            meter: UsageMeter::default(),
            taker: None,
            copies: system::zeroed()?,
            next_idle: None,
        })
    };
    let made = has_room.then(make).flatten().map(NonNull::from);
    if made.is_none() {
        process::note_unsampled_thread();
    }
    made
}

fn give_back(mut sampler: NonNull<ThreadSampler>) {
    let mut pool = POOL.lock();
    // SAFETY: its timer does not run.
    unsafe { sampler.as_mut() }.next_idle = pool.idle.replace(sampler);
}

unsafe extern "C-unwind" fn enter(sampler: *mut c_void) -> *mut c_void {
    // SAFETY: it is from `NewThread::entry`, and the routine is called as the program asked.
    unsafe {
        let sampler = NonNull::new_unchecked(sampler.cast::<ThreadSampler>());
        let (routine, argument) = sampler.as_ref().routine.unwrap_unchecked();
        if let Some(&key) = EXIT_KEY.get() {
            libc::pthread_setspecific(key, sampler.as_ptr().cast());
            start(sampler);
        }
        routine(argument)
    }
}

pub(super) fn start_main() -> Option<()> {
    unsafe extern "C" fn leave(sampler: *mut c_void) {
        stop();
        if let Some(sampler) = NonNull::new(sampler.cast::<ThreadSampler>()) {
            // SAFETY: it is the one that `enter` was given, and its timer has stopped.
            unsafe { sampler.as_ref() }.signal_stack.put_down();
            give_back(sampler);
        }
    }
    let mut key = 0;
    // SAFETY: `key` is valid to write, and the library is never unloaded.
    if unsafe { libc::pthread_key_create(&mut key, Some(leave)) } == 0 {
        EXIT_KEY.get_or_init(|| key);
    }
    let mut sampler = take_idle()?;
    // SAFETY: its timer does not run yet.
    let main = unsafe { sampler.as_mut() };
    main.loading_ns = system::thread_cpu_ns();
    start(sampler)
}

fn start(mut sampler: NonNull<ThreadSampler>) -> Option<()> {
    // SAFETY: its timer does not run yet.
    let own = unsafe { sampler.as_mut() };
    (own.id, own.counted_ns) = (system::thread_id(), own.loading_ns);
    (own.place, own.meter) = (ptr::from_ref(beacon::own_place()).addr(), UsageMeter::default());
    let first_ns = PERIOD_NS.saturating_sub(own.carried_ns);
    // SAFETY: samplers are never freed.
    let start_timer = |()| unsafe { CpuTimer::start(sampler.as_ptr().cast(), own.id, first_ns) };
    let Some(timer) = own.signal_stack.take_up().and_then(start_timer) else {
        process::note_unsampled_thread();
        return None;
    };
    RUNNING.set(Some((sampler, timer)));
    Some(())
}

fn stop() -> Option<&'static mut ThreadSampler> {
    let (mut sampler, timer) = RUNNING.take()?;
    timer.stop();
    // SAFETY: its timer has stopped.
    let own = unsafe { sampler.as_mut() };
    own.carried_ns += system::thread_cpu_ns().saturating_sub(own.counted_ns);
    Some(own)
}

/// What the thread has used since its last sample is counted too, with no stack.
pub(super) fn stop_at_exit() {
    if let Some(own) = stop().filter(|_| file::existing().is_some()) {
        own.counted_ns = system::thread_cpu_ns();
        own.sample(None);
    }
}

pub(super) fn restart_in_child() {
    if let Some((mut sampler, _parents_timer)) = RUNNING.take() {
        // SAFETY: no timer runs in a new process.
        let own = unsafe { sampler.as_mut() };
        (own.carried_ns, own.loading_ns) = (0, 0);
        own.signal_stack.put_down();
        start(sampler);
    }
}

unsafe fn on_signal(receiver: *mut Receiver, context: &libc::ucontext_t) -> Option<u64> {
    // SAFETY: the receiver is the start of a sampler whose timer runs, and this is the handler.
    let sampler = unsafe { &mut *receiver.cast::<ThreadSampler>() };
    sampler.sample(Some(context)).map(|()| sampler.counted_ns)
}

impl ThreadSampler {
    /// If it gives up, the time goes to the next sample.
    fn sample(&mut self, context: Option<&libc::ucontext_t>) -> Option<()> {
        let (now_ns, cpu_ns) = (monotonic_ns(), system::thread_cpu_ns());
        let start = SETTINGS.get()?.start.as_ref();
        if pause::leaves_out_sample(start, pause::is_paused_at(now_ns), now_ns) {
            (self.counted_ns, self.carried_ns, self.loading_ns) = (cpu_ns, 0, 0);
            self.meter = UsageMeter::default();
            return None;
        }
        self.counted_ns = self.counted_ns.max(pause::cpu_before_resume(self.id, now_ns, cpu_ns));
        let (process, memory) = (SampledProcess::own()?, Probing::default());
        let beacon: Beacon = memory.field((&raw const BEACON).addr(), 0)?;
        let is_lead = beacon.lead_thread == u64::from(self.id);
        let place: ThreadPlace = memory.field(self.place, 0)?;
        let subject = Subject {
            process,
            memory: &memory,
            beacon,
            copied: &Copying::new(None, self.copies),
            now_ns,
            scope: match place.innermost() {
                0 => Process::started().map_or(0, |it| match it.lead_region.load(Relaxed) {
                    0 => it.lead_task_region.load(Relaxed),
                    region => region,
                }),
                node => node,
            },
            is_lead,
            python_thread: own_python_thread(),
            may_serve: !is_lead && place.innermost() == 0,
            routine: self.routine.map_or(0, |it| it.0 as usize),
        };
        if self.taker.is_none() {
            self.taker = Taker::new();
        }
        let taker = self.taker.as_mut()?;
        if self.loading_ns > 0 {
            let before_exec =
                file::existing()?.name.earlier_header().map_or(0, |it| it.lead_cpu_ns);
            let loading = taker.without_stack(&subject, Some(Place::LOADING))?;
            let cpu_ns = std::mem::take(&mut self.loading_ns).saturating_sub(before_exec);
            loading.add(SampleCounts { cpu_ns, ..SampleCounts::default() });
        }
        let frame = match &context.map(arch::interrupted) {
            Some(arch::Registers { pc, sp, fp }) => {
                let place_of =
                    |it: &usize| ptr::from_ref(std::hint::black_box(it)).expose_provenance();
                let fp_at = Some(place_of(fp));
                let link = context.and_then(arch::interrupted_link);
                let link_at = link.as_ref().map(place_of);
                taker.take(&subject, Stopped { address: pc + 1, sp: *sp, fp_at, link_at })?
            }
            None => taker.without_stack(&subject, None)?,
        };
        let used_ns = cpu_ns.saturating_sub(std::mem::replace(&mut self.counted_ns, cpu_ns));
        let entry = context.map(|it| arch::kernel_entry(it, |address| memory.field(address, 0)));
        frame.add(SampleCounts {
            samples: context.is_some().into(),
            cpu_ns: used_ns + std::mem::take(&mut self.carried_ns),
            ..self.meter.measure(entry, (now_ns, used_ns), is_lead, &process.recording)
        });
        if is_lead {
            BEACON.lead_python_thread.store(subject.python_thread as u64, Relaxed);
            process.note_lead_at(frame, now_ns, super::period_after(self.receiver.samples));
            process.recording.note_lead_cpu(cpu_ns);
            process.recording.recent?.running.push(now_ns, frame.id(), used_ns);
        }
        process.recording.note_life(now_ns);
        Some(())
    }
}

pub(super) fn own_python_thread() -> usize {
    if BEACON.python_minor.load(Acquire) == 0 {
        return 0;
    }
    let function = BEACON.python_this_thread.load(Relaxed) as usize;
    // SAFETY: that is its type. It only reads a key of this thread's, even before Python starts.
    unsafe { std::mem::transmute::<usize, unsafe extern "C" fn() -> usize>(function)() }
}
