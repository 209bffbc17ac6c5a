//! Other people's libraries, opened at run time and never closed.

use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::OsStrExt;

use crate::interpose::function_at;

#[derive(Clone, Copy)]
pub struct Library(usize);

impl Library {
    pub fn open(path: impl AsRef<OsStr>) -> Option<Library> {
        let path = CString::new(path.as_ref().as_bytes()).ok().filter(|path| !path.is_empty())?;
        // SAFETY: the path is NUL-terminated. The error is not left for the program.
        unsafe {
            let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY);
            libc::dlerror();
            (!handle.is_null()).then_some(Library(handle as usize))
        }
    }

    /// # Safety
    /// `Function` is the function's type.
    pub unsafe fn function<Function: Copy>(self, name: &CStr) -> Option<Function> {
        // SAFETY: the handle is open, and the caller's promise.
        unsafe {
            let address = libc::dlsym(self.0 as *mut libc::c_void, name.as_ptr());
            libc::dlerror();
            function_at(address as usize)
        }
    }

    /// Whether it is a kernscope's, which must not be handed its own events.
    pub fn is_kernscope(self) -> bool {
        // SAFETY: it is never called.
        unsafe { self.function::<fn()>(c"kernscope_get_interface") }.is_some()
    }
}
