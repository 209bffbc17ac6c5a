//! CUDA, through CUPTI. The driver loads `CUDA_INJECTION64_PATH` when it starts.
//!
//! Every pointer that CUPTI passes is valid for the call, as cupti.h says, and each of its
//! functions is called as that says: the rule of the `unsafe` blocks here.

mod attributes;
mod buffers;
mod cupti;
mod graphs;
mod julia_waits;
mod memory;
mod records;
mod rivals;
mod search;
mod session;

use std::ffi::{c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{ptr, slice};

use kernscope_record::hooks::{self as record, shielded};

use super::functions::{ApiFunction, Functions, MOST_FUNCTIONS, Purpose};
use crate::languages::julia;
use crate::library::Library;
use crate::{bytes, control};
use cupti::*;
use session::CALLS;
pub use session::flush;

const MISSING: &str = "CUDA kernels were not recorded, as CUPTI was not found. Install it (`pip install \
    nvidia-cuda-cupti`, or the toolkit's), or set KERNSCOPE_CUPTI to the path of libcupti.so";
const HELD: &str = "CUDA kernels were not recorded, as another profiler holds CUPTI";

static DRIVER: Functions = Functions::new();
static RUNTIME: Functions = Functions::new();

#[unsafe(no_mangle)]
extern "C" fn InitializeInjection() -> c_int {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    if !HAS_RUN.swap(true, Relaxed)
        && let Some(Err(reason)) = shielded(start)
    {
        record::lose_device_work(reason, 1);
    }
    1
}

fn start() -> Result<(), &'static str> {
    if rivals::has_one_come() {
        return Err(HELD);
    }
    let mut first_refusal = None;
    for path in search::candidates() {
        let Some(cupti) = Library::open_privately(&path).and_then(Cupti::of) else { continue };
        match attach(&cupti) {
            Ok(subscriber) => {
                record::declare(b"cupti", path.as_os_str().as_bytes());
                session::begin(cupti);
                session::cupti().inspect(|cupti| listen(cupti, subscriber));
                record::devices_are_timed();
                return Ok(());
            }
            Err(MULTIPLE_SUBSCRIBERS) => return Err(HELD),
            Err(status) => _ = first_refusal.get_or_insert((path, cupti.describe(status))),
        }
    }
    let (path, status) = first_refusal.ok_or(MISSING)?;
    Err(format!(
        "CUDA kernels were not recorded, as {} would not start ({status}); it may not suit this \
         driver or GPU. Set KERNSCOPE_CUPTI to a libcupti.so that does",
        path.display()
    )
    .leak())
}

/// Subscribes, and turns on the device's records. Gives the subscriber, or CUPTI's status.
fn attach(cupti: &Cupti) -> Result<usize, c_int> {
    let check = |status| if status == SUCCESS { Ok(()) } else { Err(status) };
    let mut subscriber = 0;
    // SAFETY: see the module's rule.
    unsafe {
        check((cupti.cuptiSubscribe)(&mut subscriber, on_event, ptr::null_mut()))?;
        check((cupti.cuptiActivityRegisterCallbacks)(buffers::lend, buffers::read))
            .inspect(|()| graphs::configure(cupti))
            .and_then(|()| check((cupti.cuptiActivityEnable)(records::CONCURRENT_KERNEL)))
            // The next CUPTI may suit the GPU better.
            .inspect_err(|_| _ = cupti.cuptiUnsubscribe.map(|leave| leave(subscriber)))?;
        for kind in records::TRANSFERS {
            (cupti.cuptiActivityEnable)(kind);
        }
    }
    Ok(subscriber)
}

/// Turns on the callbacks. Those of trivial functions stay off, so that they cost nothing.
fn listen(cupti: &Cupti, subscriber: usize) {
    // SAFETY: see the module's rule. The names are constants.
    unsafe {
        let switch = |is_on, domain, id| (cupti.cuptiEnableCallback)(is_on, subscriber, domain, id);
        for domain in [DOMAIN_DRIVER, DOMAIN_RUNTIME] {
            (cupti.cuptiEnableDomain)(1, subscriber, domain);
            let Some(name_of) = cupti.cuptiGetCallbackName else { continue };
            for id in 1..MOST_FUNCTIONS {
                let mut name = ptr::null();
                if name_of(domain, id, &mut name) == SUCCESS
                    && ApiFunction::named(bytes(name)).purpose == Purpose::Trivial
                {
                    switch(0, domain, id);
                }
            }
        }
        for id in [MODULE_LOADED, NODE_CREATED, NODE_CLONED] {
            switch(1, DOMAIN_RESOURCE, id);
        }
        for id in [FATAL_ERROR, ERROR] {
            switch(1, DOMAIN_STATE, id);
        }
    }
}

unsafe extern "C" fn on_event(_: *mut c_void, domain: c_int, id: u32, data: *const c_void) {
    // SAFETY: see the module's rule; the domain says what the data is.
    shielded(|| unsafe {
        match domain {
            DOMAIN_DRIVER | DOMAIN_RUNTIME => on_call(domain, id, &*data.cast()),
            _ => _ = on_rare_event(domain, id, data),
        }
    });
}

#[inline(always)]
unsafe fn on_call(domain: c_int, id: u32, call: &CallbackData) {
    let functions = if domain == DOMAIN_DRIVER { &DRIVER } else { &RUNTIME };
    // SAFETY: see the module's rule. The name is a constant.
    let function = functions.get(id, || unsafe { bytes(call.function_name) });
    // SAFETY: see the module's rule. It is read only at the exit of a function that has a status.
    let has_succeeded = || unsafe { call.result.as_ref() }.is_none_or(|&status| status == 0);
    match (function.purpose, call.site == API_ENTER) {
        (Purpose::Trivial | Purpose::Memory | Purpose::Teardown, _) => {
            if function.purpose != Purpose::Trivial {
                // SAFETY: see the module's rule.
                unsafe { memory::on_call(function, call) };
            }
        }
        (purpose, true) => {
            if matches!(purpose, Purpose::StartProfiling | Purpose::StopProfiling) {
                control::switch(purpose == Purpose::StartProfiling);
            }
            if purpose == Purpose::Wait
                && julia::is_in_process()
                // SAFETY: see the module's rule.
                && let Some(stack) = unsafe { julia_waits::waiting_stack(function.name, call) }
            {
                return CALLS.enter_for(stack, function);
            }
            CALLS.enter(function, call.correlation, purpose == Purpose::Launch);
        }
        (purpose, false) => {
            if purpose == Purpose::CopyGraph
                && let Some(cupti) = session::cupti().filter(|_| has_succeeded())
            {
                // SAFETY: see the module's rule.
                unsafe { graphs::on_copied(cupti, function.name, call) };
            }
            CALLS.exit(has_succeeded);
            if julia::is_in_process() {
                // SAFETY: see the module's rule.
                unsafe { julia_waits::on_exit(function.name, call) };
            }
        }
    }
}

#[inline(never)]
unsafe fn on_rare_event(domain: c_int, id: u32, data: *const c_void) -> Option<()> {
    let cupti = session::cupti()?;
    // SAFETY: see the module's rule; the domain and the id say what the data is.
    unsafe {
        let descriptor = || Some(data.cast::<ResourceData>().as_ref()?.descriptor);
        match (domain, id) {
            (DOMAIN_STATE, _) => session::on_error(cupti, id, data.cast::<StateData>().as_ref()?),
            (DOMAIN_RESOURCE, NODE_CREATED | NODE_CLONED) => {
                graphs::on_node(cupti, id, descriptor()?.cast::<GraphData>().as_ref()?);
            }
            // A kernel's record does not name its module, so each is kept, and `run` finds the
            // kernel in them.
            (DOMAIN_RESOURCE, MODULE_LOADED) => {
                let module = descriptor()?.cast::<ModuleData>().as_ref()?;
                let cubin = (!module.cubin.is_null()).then_some(module.cubin)?;
                kernscope_record::code::keep(slice::from_raw_parts(cubin, module.size));
            }
            _ => {}
        }
    }
    Some(())
}
