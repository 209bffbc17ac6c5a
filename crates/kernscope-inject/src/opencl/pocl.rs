//! Finds the files in PoCL's cache that hold a program's LLVM IR.
//!
//! When it is asked for a program's binary, PoCL first compiles every kernel in it, which can take
//! seconds. Only the IR in that binary is ever read, and a build has left it in the cache. No call
//! says where, but each build asks the system whether the file is there yet.

use std::cell::Cell;
use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::NonNull;

use kernscope_record::hooks::shielded;
use kernscope_record::loaded;
use memchr::memmem;

use crate::interpose;

type Access = unsafe extern "C" fn(*const c_char, c_int) -> c_int;

thread_local! {
    /// The list of the build that this thread is in.
    static FILES: Cell<Option<NonNull<Vec<PathBuf>>>> = const { Cell::new(None) };
}

/// Runs `build`, and returns a file for each device that PoCL built for.
pub fn files_of<T>(build: impl FnOnce() -> T) -> (T, Vec<PathBuf>) {
    shielded(|| {
        let is_pocl = |it: &loaded::Object| memmem::find(it.name().to_bytes(), b"/libpocl.so");
        let pocl = loaded::find(|module| is_pocl(module).map(|_| module.extent().start));
        pocl.map(|pocl| interpose::hook_calls_in(pocl, c"access", access as Access as usize))
    });
    let mut files = Vec::new();
    let outer = FILES.replace(Some(NonNull::from(&mut files)));
    let result = build();
    FILES.set(outer);
    files.dedup();
    (result, files)
}

unsafe extern "C" fn access(path: *const c_char, mode: c_int) -> c_int {
    // SAFETY: PoCL passes a path, and the list lives until the build on this thread returns.
    unsafe {
        if let Some(mut files) = FILES.get()
            && let path = CStr::from_ptr(path).to_bytes()
            && path.ends_with(b"/program.bc")
        {
            shielded(|| files.as_mut().push(OsStr::from_bytes(path).into()));
        }
        libc::access(path, mode)
    }
}
