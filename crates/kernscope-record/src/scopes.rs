//! Scopes for Rust code.

use std::ffi::CString;
use std::marker::PhantomData;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::interface::{self, Interface};
use crate::stack::WrittenSite;
use crate::{loaded, settings};

/// The recorder: the preloaded library's if there is one, so that all goes into one tree.
#[inline(always)]
fn recorder() -> Option<&'static Interface> {
    const UNKNOWN: *mut Interface = ptr::without_provenance_mut(1);
    static FOUND: AtomicPtr<Interface> = AtomicPtr::new(UNKNOWN);
    #[cold]
    fn find() -> *mut Interface {
        type Getter = Option<extern "C" fn() -> *const Interface>;
        // SAFETY: the library gives the symbol this type. The error is not left for the program.
        let preloaded = unsafe {
            let symbol = libc::dlsym(libc::RTLD_DEFAULT, c"kernscope_get_interface".as_ptr());
            libc::dlerror();
            std::mem::transmute::<*mut libc::c_void, Getter>(symbol)
        };
        let found = match preloaded {
            _ if !settings::is_recording_asked_for() => ptr::null(),
            Some(get) => get(),
            None => {
                stay_loaded();
                &raw const interface::INTERFACE
            }
        };
        FOUND.store(found.cast_mut(), Relaxed);
        found.cast_mut()
    }
    if cfg!(feature = "off") {
        return None;
    }
    let found = FOUND.load(Relaxed);
    // SAFETY: it is null or a static table.
    unsafe { if found == UNKNOWN { find() } else { found }.as_ref() }
}

/// Keeps a library that records on its own from being unloaded, since threads call into the
/// recorder when they end.
fn stay_loaded() {
    let here = (&raw const interface::INTERFACE).addr();
    let name = loaded::at(here, |module| module.name().to_owned());
    if let Some(name) = name.filter(|name| !name.is_empty()) {
        // SAFETY: it only marks a library that is loaded. The error is not left for the program.
        unsafe {
            libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE);
            libc::dlerror();
        }
    }
}

/// Where a macro stands. Its strings are made when it first runs with a recorder.
#[doc(hidden)]
pub struct MacroSite {
    file: &'static str,
    line: u32,
    /// The path of an item inside the function.
    marker: fn() -> &'static str,
    resolved: OnceLock<ResolvedSite>,
}

struct ResolvedSite {
    source: WrittenSite,
    label: String,
    _strings: [CString; 2],
}

// SAFETY: the source points into `_strings`, which never change.
unsafe impl Send for ResolvedSite {}
// SAFETY: as above.
unsafe impl Sync for ResolvedSite {}

impl MacroSite {
    pub const fn new(file: &'static str, line: u32, marker: fn() -> &'static str) -> Self {
        MacroSite { file, line, marker, resolved: OnceLock::new() }
    }

    pub fn label(&'static self) -> &'static str {
        &self.resolved().label
    }

    #[inline(always)]
    fn resolved(&'static self) -> &'static ResolvedSite {
        self.resolved.get_or_init(|| {
            let marker = (self.marker)();
            let function = marker.rsplit_once("::").map_or(marker, |(around, _)| around);
            let function = function.trim_end_matches("::{{closure}}");
            let strings = [self.file, function].map(|text| CString::new(text).unwrap_or_default());
            let source = WrittenSite {
                file: strings[0].as_ptr(),
                function: strings[1].as_ptr(),
                line: self.line,
            };
            ResolvedSite {
                source,
                label: format!("{}::{}::{function}", self.file, self.line),
                _strings: strings,
            }
        })
    }

    #[inline(always)]
    pub fn begin(&'static self, sort: u32, name: Option<&str>) -> Scope {
        let token = recorder().map_or(0, |recorder| {
            let ResolvedSite { source, label, .. } = self.resolved();
            let label = name.unwrap_or(label);
            // SAFETY: the source is static, and the label has that length.
            unsafe { (recorder.begin)(source, sort, label.as_ptr(), label.len()) }
        });
        Scope { token, on_this_thread: PhantomData }
    }
}

/// An open scope, which ends when it is dropped.
#[must_use = "a scope ends when it is dropped"]
pub struct Scope {
    token: u64,
    on_this_thread: PhantomData<*const ()>,
}

impl Scope {
    /// Says that a device will time this scope's work, which then counts as its time.
    pub fn device_time(&self) -> DeviceTime {
        DeviceTime(recorder().map_or(0, |recorder| (recorder.expect_device_time)(self.token)))
    }
}

impl Drop for Scope {
    #[inline(always)]
    fn drop(&mut self) {
        if self.token != 0
            && let Some(recorder) = recorder()
        {
            (recorder.end)(self.token);
        }
    }
}

/// A scope's device time, to be handed in later and from any thread.
#[must_use = "the report counts a launch whose time never came"]
pub struct DeviceTime(u64);

impl DeviceTime {
    /// Hands in what the device's events measured.
    pub fn finish(mut self, duration: Duration) {
        self.give(duration.as_nanos().try_into().unwrap_or(u64::MAX));
    }

    fn give(&mut self, ns: u64) {
        if let Some(recorder) = recorder() {
            // SAFETY: the handle is 0 or the recorder's, and is taken so that it is used once.
            unsafe { (recorder.give_device_time)(std::mem::take(&mut self.0), ns) };
        }
    }
}

impl Drop for DeviceTime {
    fn drop(&mut self) {
        self.give(u64::MAX);
    }
}

/// A place in the tree, to keep work that is passed to another thread under its parent.
#[derive(Debug, Clone, Copy)]
pub struct Parent(u64);

impl Parent {
    /// The innermost open scope of this thread.
    pub fn current() -> Parent {
        Parent(recorder().map_or(0, |recorder| (recorder.context)()))
    }

    /// Puts this thread's scopes under the parent until the result is dropped.
    pub fn enter(self) -> Scope {
        let token = recorder().map_or(0, |recorder| (recorder.enter)(self.0));
        Scope { token, on_this_thread: PhantomData }
    }
}

/// Ends this thread's innermost region of [`push!`](crate::push).
#[inline]
pub fn pop() {
    recorder().inspect(|recorder| (recorder.pop)());
}

/// Says that the innermost region repeats its work `count` times, which names its subkernels.
#[inline]
pub fn repetitions(count: u64) {
    recorder().inspect(|recorder| (recorder.repeat)(count));
}

/// Says that the next kernel that this thread launches moves `bytes` and does `flops`
/// floating-point operations. Reports then show its rates.
#[inline]
pub fn kernel_work(bytes: u64, flops: u64) {
    recorder_of_work().inspect(|it| (it.kernel_work)(signed(bytes), signed(flops), None));
}

/// Adds to the bytes and the floating-point operations of this call of the innermost region.
#[inline]
pub fn region_work(bytes: u64, flops: u64) {
    recorder_of_work().inspect(|it| (it.region_work)(signed(bytes), signed(flops)));
}

/// The table of an older kernscope ends before those entries.
#[inline(always)]
fn recorder_of_work() -> Option<&'static Interface> {
    recorder().filter(|it| it.size > std::mem::offset_of!(Interface, region_work))
}

fn signed(amount: u64) -> i64 {
    amount.try_into().unwrap_or(i64::MAX)
}

/// Leaves out what all threads do from now until [`resume`].
pub fn pause() {
    recorder().inspect(|recorder| (recorder.pause)());
}

/// Ends a [`pause`], or that of `kernscope run --start-paused`.
pub fn resume() {
    recorder().inspect(|recorder| (recorder.resume)());
}

#[doc(hidden)]
#[macro_export]
macro_rules! place {
    () => {{
        fn marker() -> &'static str {
            ::std::any::type_name_of_val(&marker)
        }
        static PLACE: $crate::MacroSite = $crate::MacroSite::new(file!(), line!(), marker);
        &PLACE
    }};
}

/// Times the rest of the block, under the label `file::line::function`.
#[macro_export]
macro_rules! scope {
    () => {
        let _scope = $crate::place!().begin($crate::interface::REGION, None);
    };
}

/// Times the rest of the block under a name.
#[macro_export]
macro_rules! region {
    ($name:expr) => {
        let _scope = $crate::place!()
            .begin($crate::interface::REGION, Some(::std::convert::AsRef::as_ref(&$name)));
    };
}

/// Begins a named region that [`pop`] ends.
#[macro_export]
macro_rules! push {
    ($name:expr) => {
        ::std::mem::forget(
            $crate::place!()
                .begin($crate::interface::PUSHED, Some(::std::convert::AsRef::as_ref(&$name))),
        )
    };
}

/// Begins a kernel, with a name or the label of this line, and gives its [`Scope`].
#[macro_export]
macro_rules! kernel {
    () => {
        $crate::place!().begin($crate::interface::KERNEL, None)
    };
    ($name:expr) => {
        $crate::place!()
            .begin($crate::interface::KERNEL, Some(::std::convert::AsRef::as_ref(&$name)))
    };
}

/// Begins a named subkernel, and gives its [`Scope`].
#[macro_export]
macro_rules! subkernel {
    ($name:expr) => {
        $crate::place!()
            .begin($crate::interface::SUBKERNEL, Some(::std::convert::AsRef::as_ref(&$name)))
    };
}

/// This line's `file::line::function`, as a `&'static str` to label a kernel with.
#[macro_export]
macro_rules! auto_label {
    () => {
        $crate::place!().label()
    };
}
