//! Calls that pause and resume a profiler.

use std::ffi::c_int;

use kernscope_record::{hooks, settings};

use crate::interpose::real;

pub fn switch(is_on: bool) {
    if settings::is_recording_asked_for() {
        if is_on { hooks::resume() } else { hooks::pause() }
    }
}

/// For languages that call C by name, such as Python through `ctypes`.
#[unsafe(no_mangle)]
extern "C" fn kernscope_pause() {
    switch(false);
}

#[unsafe(no_mangle)]
extern "C" fn kernscope_resume() {
    switch(true);
}

/// CUPTI reports these too, which covers a runtime that is linked statically.
macro_rules! cuda_switches {
    ($($name:ident: $is_on:literal),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> c_int {
            switch($is_on);
            // SAFETY: it takes nothing and returns a status.
            unsafe { real!($name).optional::<unsafe extern "C" fn() -> c_int>().map_or(0, |real| real()) }
        }
    )*};
}

cuda_switches!(cudaProfilerStart: true, cudaProfilerStop: false, cuProfilerStart: true, cuProfilerStop: false);

/// MPI gives levels 0 and 1 these meanings, and leaves the rest to each tool.
fn set_level(level: c_int) {
    if matches!(level, 0 | 1) {
        switch(level == 1);
    }
}

/// It is variadic. The arguments that are in registers are passed on, for another tool.
#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Pcontrol(
    level: c_int,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
) -> c_int {
    set_level(level);
    // SAFETY: MPI gives it this type.
    unsafe {
        real!(MPI_Pcontrol)
            .optional::<unsafe extern "C" fn(c_int, ...) -> c_int>()
            .map_or(0, |real| real(level, a, b, c, d, e))
    }
}

macro_rules! fortran_pcontrol {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(level: *const c_int, status: *mut c_int) {
            // SAFETY: Fortran passes the level by reference. The status is passed on untouched.
            unsafe {
                set_level(*level);
                real!($name).optional::<unsafe extern "C" fn(*const c_int, *mut c_int)>().inspect(|real| real(level, status));
            }
        }
    )*};
}

fortran_pcontrol!(mpi_pcontrol_, mpi_pcontrol_f08_);
