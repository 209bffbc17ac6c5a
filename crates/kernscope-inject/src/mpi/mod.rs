//! Times MPI's calls, from C and Fortran, in any implementation.
//!
//! Handles are integers in MPICH and pointers in Open MPI, so no handle is looked into: each hook
//! takes machine words and passes them on. It calls the next function of its own name, and not
//! `PMPI_`, so that another tool or a serial stub library still gets the call.

mod functions;
mod sizes;

use std::cell::Cell;
use std::ffi::c_int;
use std::mem::transmute;

use kernscope_record::Kind;
use kernscope_record::hooks::{self as record, Category, Launch, Token};

use crate::interpose::Real;
use sizes::{FinishedCall, Payload};

static POINT_TO_POINT: Category = Category::new("MPI", "point to point", Kind::Api);
static WAIT: Category = Category::new("MPI", "wait", Kind::Api);
static COLLECTIVE: Category = Category::new("MPI", "collective", Kind::Api);
static ONE_SIDED: Category = Category::new("MPI", "one-sided", Kind::Api);
static FILE: Category = Category::new("MPI", "file", Kind::Api);
static SET_UP: Category = Category::new("MPI", "set-up", Kind::Api);

/// The most that any hooked function takes: `MPI_Rget_accumulate` in Fortran.
type Arguments = [usize; 14];

/// Every argument of MPI's is an integer or a pointer, and so has one register or stack slot. A
/// function that takes fewer leaves the rest alone. `C-unwind`, since an error handler may throw.
#[rustfmt::skip]
type MpiFunction = unsafe extern "C-unwind" fn(
    usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize,
) -> usize;

/// One symbol of one binding.
struct Hook {
    real: Real,
    category: &'static Category,
    /// The function's name in C.
    name: &'static str,
    payload: Option<Payload>,
    /// In Fortran, which argument takes the status, in a call that has a payload.
    status: Option<usize>,
}

thread_local! {
    /// MPICH's Fortran binding calls the C one, and ROMIO calls MPI itself.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// The program's own call, for as long as it lasts.
struct OwnCall(Token);

impl Drop for OwnCall {
    #[inline(always)]
    fn drop(&mut self) {
        kernscope_record::host_calls::note_beside_device(self.0);
        record::end(self.0);
        IS_INSIDE.set(false);
    }
}

impl Hook {
    /// One copy for all hooks, which keeps the library small.
    #[inline(never)]
    unsafe fn call(&self, arguments: &Arguments) -> usize {
        let real = self.real.for_caller(0);
        let outermost = match IS_INSIDE.replace(true) {
            true => None,
            false => {
                let launch = move || Launch::new(self.category, self.name.as_bytes());
                Some(OwnCall(record::begin_hot(launch).token))
            }
        };
        let [a, b, c, d, e, f, g, h, i, j, k, l, m, n] = *arguments;
        // SAFETY: the arguments are the program's for this very function; see `Function`.
        let result = unsafe {
            transmute::<usize, MpiFunction>(real)(a, b, c, d, e, f, g, h, i, j, k, l, m, n)
        };
        if let Some(payload) = self.payload.filter(|_| outermost.is_some()) {
            // SAFETY: the status is null, which `use mpi_f08` allows, or an integer. 0 is success.
            let bytes = unsafe {
                let in_fortran =
                    |at: usize| (arguments[at] as *const c_int).as_ref().map_or(0, |it| *it);
                let status = self.status.map_or(result as c_int, in_fortran);
                (status == 0)
                    .then(|| payload.bytes(&FinishedCall::new(arguments, self.status.is_some())))
            };
            if let Some(bytes) = bytes.flatten() {
                record::add_bytes(bytes);
            }
        }
        result
    }
}

/// Exports one symbol, which takes `$words` arguments.
macro_rules! hook {
    ($category:ident, $name:ident, $words:expr, $($symbol:expr),+) => {
        const _: () = {
            #[rustfmt::skip]
            #[unsafe(export_name = concat!($($symbol),+))]
            unsafe extern "C-unwind" fn hook(
                a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize,
                h: usize, i: usize, j: usize, k: usize, l: usize, m: usize, n: usize,
            ) -> usize {
                static HOOK: super::Hook = super::Hook {
                    real: crate::interpose::Real::new(concat!($($symbol),+, "\0")),
                    category: &super::$category,
                    name: concat!("MPI_", stringify!($name)),
                    payload: super::Payload::of(stringify!($name)),
                    status: match concat!($($symbol),+).as_bytes() {
                        [b'm', ..] => usize::checked_sub($words, 1),
                        _ => None,
                    },
                };
                // The other slots are never loaded: they may lie past the top of a fiber's stack.
                let mut arguments = [0; 14];
                let given = [a, b, c, d, e, f, g, h, i, j, k, l, m, n];
                arguments[..$words].copy_from_slice(&given[..$words]);
                // SAFETY: they are the arguments that the program gave this symbol.
                unsafe { HOOK.call(&arguments) }
            }
        };
    };
}
use hook;

/// Exports functions for C, for `mpif.h` and `use mpi`, and in both spellings for `use mpi_f08`.
macro_rules! hooks {
    ($category:ident: $($name:ident $lower:ident $words:literal $(+ $strings:literal)?),* $(,)?) => {
        #[cfg(test)]
        const $category: &[(&str, usize, usize)] =
            &[$((stringify!($name), $words, 0 $(+ $strings)?)),*];
        $(const _: () = {
            // One more, for the status.
            const IN_FORTRAN: usize = $words + 1 $(+ $strings)?;
            super::hook!($category, $name, $words, "MPI_", stringify!($name));
            super::hook!($category, $name, IN_FORTRAN, "mpi_", stringify!($lower), "_");
            super::hook!($category, $name, IN_FORTRAN, "mpi_", stringify!($lower), "_f08_");
            super::hook!($category, $name, IN_FORTRAN, "mpi_", stringify!($lower), "_f08ts_");
        };)*
    };
}
use hooks;
