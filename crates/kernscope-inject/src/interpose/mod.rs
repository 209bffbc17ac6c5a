//! Finds the function that a caller would have reached if this library were not preloaded.
//!
//! `RTLD_NEXT` is not enough. A Python wheel loads a renamed runtime privately, where that cannot
//! see it, and a process may hold several copies. Each caller must get the copy that its other
//! calls go to, or its threads would ask one runtime about a team that another started.

mod dynamic;
mod redirect;

use std::ffi::{CStr, CString};
use std::io::Write;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use kernscope_record::loaded;

use dynamic::Dynamic;
pub use redirect::{hook_calls_in, hook_deeply_bound, hook_loaded_openmp_calls, keep_own_hooks};

/// A function of a runtime, and the copy of it that each calling module uses.
pub struct Real {
    name: &'static CStr,
    /// Newest first. A list needs no lock, so neither a `fork` nor another thread can hold it up.
    bindings: AtomicPtr<Binding>,
}

struct Binding {
    epoch: u64,
    caller: Range<usize>,
    function: usize,
    older: *const Binding,
}

/// A loaded module that defines the function.
struct Definition {
    module: Range<usize>,
    function: usize,
}

/// The [`Real`] function of this name.
macro_rules! real {
    ($name:ident) => {{
        static REAL: $crate::interpose::Real =
            $crate::interpose::Real::new(concat!(stringify!($name), "\0"));
        &REAL
    }};
}
pub(crate) use real;

impl Real {
    pub const fn new(name: &'static str) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { panic!("no final NUL") };
        Real { name, bindings: AtomicPtr::new(ptr::null_mut()) }
    }

    /// The function's address for the module that holds `caller`, which may be code or data.
    #[inline]
    pub fn for_caller(&self, caller: usize) -> usize {
        Some(self.find(caller))
            .filter(|&function| function != 0)
            .unwrap_or_else(|| self.fail_as_the_loader_would())
    }

    /// The function, for an interface that works without it.
    ///
    /// # Safety
    /// `Function` is its type.
    pub unsafe fn optional<Function: Copy>(&self) -> Option<Function> {
        // SAFETY: the caller's promise.
        unsafe { function_at(self.find(0)) }
    }

    /// 0 if there is none.
    #[inline]
    fn find(&self, caller: usize) -> usize {
        let epoch = loaded::epoch();
        // SAFETY: bindings are leaked, and never changed once they are in the list.
        let follow = |binding: *const Binding| unsafe { binding.as_ref() };
        std::iter::successors(follow(self.bindings.load(Acquire)), |binding| follow(binding.older))
            .take_while(|binding| binding.epoch == epoch)
            .find(|binding| binding.caller.contains(&caller))
            .map_or_else(|| self.bind(caller, epoch), |binding| binding.function)
    }

    #[cold]
    fn bind(&self, caller: usize, epoch: u64) -> usize {
        let function = self.resolve(caller).unwrap_or(0);
        let caller = loaded::at(caller, |module| module.extent()).unwrap_or(caller..caller + 1);
        let binding = Box::leak(Box::new(Binding { epoch, caller, function, older: ptr::null() }));
        let _ = self.bindings.fetch_update(AcqRel, Acquire, |newest| {
            binding.older = newest;
            Some(&raw mut *binding)
        });
        function
    }

    /// `dlsym` is the last resort: it waits for a `dlopen` whose constructor may be waiting for us.
    fn resolve(&self, caller: usize) -> Option<usize> {
        let mut copies = Vec::new();
        loaded::find(|module| {
            let is_ours = module.extent().contains(&ptr::from_ref(self).addr());
            let function =
                Dynamic::of(module).filter(|_| !is_ours).and_then(|it| it.function(self.name));
            copies
                .extend(function.map(|function| Definition { module: module.extent(), function }));
            None::<()>
        });
        if copies.len() <= 1 {
            return copies.first().map(|copy| copy.function);
        }
        let holding = |address: usize| copies.iter().find(|copy| copy.module.contains(&address));
        let already_bound =
            || loaded::at(caller, |module| Dynamic::of(module)?.imports().find_map(holding))?;
        let chosen = (holding(caller).or_else(already_bound))
            .or_else(|| {
                redirect::BINDS_DEEPLY
                    .load(Acquire)
                    .then(|| holding(self.among_dependencies(caller)?))?
            })
            .or_else(|| holding(look_up(libc::RTLD_NEXT, self.name)))
            .or_else(|| holding(self.among_dependencies(caller)?));
        Some(chosen.unwrap_or(&copies[0]).function)
    }

    fn among_dependencies(&self, caller: usize) -> Option<usize> {
        let name: CString = loaded::at(caller, |module| module.name().to_owned())?;
        // SAFETY: with `RTLD_NOLOAD` it only takes a reference to a library that is loaded.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        (!handle.is_null()).then(|| {
            let function = look_up(handle, self.name);
            // SAFETY: it gives that reference back.
            unsafe { libc::dlclose(handle) };
            function
        })
    }

    fn fail_as_the_loader_would(&self) -> ! {
        let _ = writeln!(
            std::io::stderr(),
            "symbol lookup error: undefined symbol: {}",
            self.name.to_string_lossy()
        );
        // SAFETY: it ends the process.
        unsafe { libc::_exit(127) }
    }
}

fn look_up(handle: *mut libc::c_void, name: &CStr) -> usize {
    // SAFETY: the handle is valid. The second call clears an error that is not the program's.
    unsafe {
        let function = libc::dlsym(handle, name.as_ptr());
        libc::dlerror();
        function as usize
    }
}

/// What the loader binds `name` to for any module, or 0.
pub fn look_up_globally(name: &CStr) -> usize {
    look_up(libc::RTLD_DEFAULT, name)
}

/// The function at `address`; `None` for 0.
///
/// # Safety
/// `Function` is a function pointer, of that function's type.
pub unsafe fn function_at<Function: Copy>(address: usize) -> Option<Function> {
    const { assert!(size_of::<Option<Function>>() == size_of::<usize>()) };
    // SAFETY: the caller's promise.
    unsafe { std::mem::transmute_copy(&address) }
}

/// The address of what the first module to do so exports as `name`.
pub fn exported(name: &CStr) -> Option<usize> {
    loaded::find(|module| Dynamic::of(module)?.function(name))
}

/// Like [`exported`], for a function.
///
/// # Safety
/// `Function` is its type.
pub unsafe fn exported_function<Function: Copy>(name: &CStr) -> Option<Function> {
    // SAFETY: the caller's promise.
    unsafe { function_at(exported(name)?) }
}

/// Whether `module` exports `name`.
pub fn exports(module: &loaded::Object, name: &CStr) -> bool {
    Dynamic::of(module).and_then(|it| it.function(name)).is_some()
}

/// Keeps the loader from taking `module` for a library of the same name that is needed later.
pub fn hide_name(module: &loaded::Object) {
    Dynamic::of(module).and_then(|it| it.hide_name());
}
