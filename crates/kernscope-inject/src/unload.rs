//! Notices when a library is unloaded, since the next one may get its addresses.

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_record::loaded;

#[unsafe(no_mangle)]
unsafe extern "C" fn dlclose(handle: *mut c_void) -> c_int {
    static REAL: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
    if REAL.load(Relaxed).is_null() {
        // SAFETY: the name is NUL-terminated.
        REAL.store(unsafe { libc::dlsym(libc::RTLD_NEXT, c"dlclose".as_ptr()) }, Relaxed);
    }
    type Close = Option<unsafe extern "C" fn(*mut c_void) -> c_int>;
    // SAFETY: it is null or the C library's `dlclose`, and the argument is our caller's.
    let status = unsafe {
        std::mem::transmute::<*mut c_void, Close>(REAL.load(Relaxed))
            .map_or(-1, |real| real(handle))
    };
    loaded::poll();
    status
}
