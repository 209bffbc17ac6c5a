//! The entry points through which gcc's code starts a team. libgomp has no tool interface.
//!
//! Each has the signature that it has in libgomp, and passes its arguments on to that: the rule
//! of every `unsafe` block here. They are `C-unwind`, since cancelling a thread unwinds it.

use std::cell::Cell;
use std::ffi::{c_int, c_long, c_uint, c_void};
use std::mem::transmute;
use std::ptr;

use kernscope_record::hooks::{self as record, Category, Hint, Launch, ThreadContext, Token};

use super::{ANNOUNCED, Announced, PARALLEL, PARALLEL_NAME, TEAMS, TEAMS_NAME};
use crate::interpose::real;

pub type Body = unsafe extern "C-unwind" fn(*mut c_void);

thread_local! {
    /// The outlined function that this thread is running.
    pub static BODY: Cell<usize> = const { Cell::new(0) };
}

/// What the team's threads get in place of the program's data.
#[repr(C)]
struct Team {
    /// `GOMP_parallel_reductions` reads the first word of the data itself.
    first_word: usize,
    body: Body,
    data: *mut c_void,
    inside: ThreadContext,
    token: Token,
    starter: libc::pthread_t,
    /// Whether it is a team of threads, and not a league of teams.
    has_members: bool,
    /// For the entry points that return before the region is over.
    outer: *mut Team,
}

impl Team {
    #[inline(always)]
    fn begin(category: &'static Category, name: &[u8], body: Body, data: *mut c_void) -> Team {
        let opened = record::begin(Launch {
            hint: Hint::outlined(body as usize),
            ..Launch::new(category, name)
        });
        // libomp also offers these entry points, and would report the region again.
        ANNOUNCED.set(Announced::Ignore);
        // SAFETY: it takes nothing and cannot fail.
        let starter = unsafe { libc::pthread_self() };
        Team {
            first_word: 0,
            body,
            data,
            inside: opened.inside,
            token: opened.token,
            starter,
            has_members: ptr::eq(category, &PARALLEL),
            outer: ptr::null_mut(),
        }
    }

    /// Runs on the starting thread, once the team exists.
    fn started(&self) {
        ANNOUNCED.set(Announced::Nothing);
        let count = real!(omp_get_num_threads).for_caller(self.body as usize);
        // SAFETY: see the module's rule.
        let threads =
            unsafe { transmute::<usize, unsafe extern "C" fn() -> c_int>(count)() } as u32;
        if record::is_traced() {
            record::reshape(|shape| shape.block[0] = threads);
        }
        if self.has_members {
            record::join_team(self.inside, threads);
        }
    }

    /// Runs on the starting thread, once the region is over.
    fn end(&self) {
        if self.has_members {
            record::end_team();
        }
        record::end(self.token);
    }
}

unsafe extern "C-unwind" fn run_member(team: *mut c_void) {
    // SAFETY: it is the `Team` passed with this function, which lives until the region is over.
    let team = unsafe { &*team.cast::<Team>() };
    // SAFETY: it takes nothing and cannot fail.
    if team.starter == unsafe { libc::pthread_self() } {
        team.started();
    } else if team.has_members {
        record::join_team(team.inside, 0);
    }
    let (before, outer_body) = (record::inherit(team.inside), BODY.replace(team.body as usize));
    // SAFETY: the program's function and data, as libgomp would have called them.
    unsafe { (team.body)(team.data) };
    if team.has_members {
        record::leave_team();
    }
    BODY.set(outer_body);
    record::inherit(before);
}

/// Entry points that return when the region is over.
macro_rules! whole_regions {
    ($category:ident, $label:ident, [$($name:ident),+] $parameters:tt) => {
        $(whole_regions!($category, $label, $name $parameters);)+
    };
    ($category:ident, $label:ident, $name:ident ($($argument:ident: $type:ty),*)) => {
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name(body: Body, data: *mut c_void, $($argument: $type),*) {
            type Real = unsafe extern "C-unwind" fn(Body, *mut c_void, $($type),*);
            let real = real!($name).for_caller(body as usize);
            let mut team = Team::begin(&$category, $label, body, data);
            // SAFETY: see the module's rule.
            unsafe { transmute::<usize, Real>(real)(run_member, (&raw mut team).cast(), $($argument),*) };
            team.end();
        }
    };
}

whole_regions! { PARALLEL, PARALLEL_NAME, GOMP_parallel(threads: c_uint, flags: c_uint) }
whole_regions! {
    PARALLEL, PARALLEL_NAME, GOMP_parallel_sections(threads: c_uint, count: c_uint, flags: c_uint)
}
whole_regions! {
    PARALLEL, PARALLEL_NAME, [
        GOMP_parallel_loop_static,
        GOMP_parallel_loop_dynamic,
        GOMP_parallel_loop_guided,
        GOMP_parallel_loop_nonmonotonic_dynamic,
        GOMP_parallel_loop_nonmonotonic_guided
    ] (threads: c_uint, start: c_long, end: c_long, step: c_long, chunk: c_long, flags: c_uint)
}
whole_regions! {
    PARALLEL, PARALLEL_NAME, [
        GOMP_parallel_loop_runtime,
        GOMP_parallel_loop_nonmonotonic_runtime,
        GOMP_parallel_loop_maybe_nonmonotonic_runtime
    ] (threads: c_uint, start: c_long, end: c_long, step: c_long, flags: c_uint)
}
whole_regions! { TEAMS, TEAMS_NAME, GOMP_teams_reg(teams: c_uint, threads: c_uint, flags: c_uint) }

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn GOMP_parallel_reductions(
    body: Body,
    data: *mut c_void,
    threads: c_uint,
    flags: c_uint,
) -> c_uint {
    type Real = unsafe extern "C-unwind" fn(Body, *mut c_void, c_uint, c_uint) -> c_uint;
    let real = real!(GOMP_parallel_reductions).for_caller(body as usize);
    let mut team = Team::begin(&PARALLEL, PARALLEL_NAME, body, data);
    // SAFETY: see the module's rule. This entry point's data begins with a pointer.
    let team_size = unsafe {
        team.first_word = data.cast::<usize>().read();
        transmute::<usize, Real>(real)(run_member, (&raw mut team).cast(), threads, flags)
    };
    team.end();
    team_size
}

thread_local! {
    /// The innermost region that this thread has started and not yet ended.
    static STARTED: Cell<*mut Team> = const { Cell::new(ptr::null_mut()) };
}

/// The entry points of gcc before 4.9, whose code runs the body itself and then ends the region.
macro_rules! region_starts {
    ([$($name:ident),+] $parameters:tt) => { $(region_starts!($name $parameters);)+ };
    ($name:ident ($($argument:ident: $type:ty),*)) => {
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name(body: Body, data: *mut c_void, $($argument: $type),*) {
            type Real = unsafe extern "C-unwind" fn(Body, *mut c_void, $($type),*);
            let real = real!($name).for_caller(body as usize);
            let team = Team { outer: STARTED.get(), ..Team::begin(&PARALLEL, PARALLEL_NAME, body, data) };
            let team = Box::into_raw(Box::new(team));
            STARTED.set(team);
            // SAFETY: see the module's rule. The team lives until `GOMP_parallel_end`.
            unsafe {
                transmute::<usize, Real>(real)(run_member, team.cast(), $($argument),*);
                (*team).started();
            }
        }
    };
}

region_starts! { GOMP_parallel_start(threads: c_uint) }
region_starts! { GOMP_parallel_sections_start(threads: c_uint, count: c_uint) }
region_starts! {
    GOMP_parallel_loop_runtime_start(threads: c_uint, start: c_long, end: c_long, step: c_long)
}
region_starts! {
    [
        GOMP_parallel_loop_static_start,
        GOMP_parallel_loop_dynamic_start,
        GOMP_parallel_loop_guided_start
    ] (threads: c_uint, start: c_long, end: c_long, step: c_long, chunk: c_long)
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn GOMP_parallel_end() {
    let started = STARTED.get();
    // SAFETY: it is null or a team from one of the entry points above.
    let team = unsafe { started.as_ref() };
    let real = real!(GOMP_parallel_end).for_caller(team.map_or(0, |team| team.body as usize));
    team.inspect(|_| record::leave_team());
    // SAFETY: see the module's rule.
    unsafe { transmute::<usize, unsafe extern "C-unwind" fn()>(real)() };
    if let Some(team) = team {
        team.end();
        STARTED.set(team.outer);
        // SAFETY: it came from `Box::into_raw`, and the team's threads have left it.
        drop(unsafe { Box::from_raw(started) });
    }
}
