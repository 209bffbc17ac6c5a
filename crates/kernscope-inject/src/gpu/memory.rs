//! Enters what a program gets from CUDA and HIP. Only its own call counts, and not the driver's
//! inside the runtime's.
//!
//! A call's parameters are those that its [`MemoryCall`] lists, and what they point to is valid
//! once it has succeeded: the rule of the `unsafe` blocks here.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::c_int;

use kernscope_record::allocations::{self, CallSpan, MemoryLayer, MemoryRequest};
use kernscope_record::hooks::{ForkSafe, Hint, Instant};

use super::calls;
use super::memory_calls::{MemoryCall, MemorySort};
use crate::references::References;

/// The same in all three APIs.
const OUT_OF_MEMORY: c_int = 2;
/// Keeps handles apart from addresses.
const HANDLE: u64 = 1 << 63;

/// The names of a runtime's spaces.
pub struct GpuSpaces {
    pub device: &'static str,
    pub managed: &'static str,
    pub pinned: &'static str,
}

/// One of the program's calls that has returned.
pub struct ReturnedCall<'a> {
    pub name: &'static [u8],
    pub spaces: &'a GpuSpaces,
    /// The words of its parameters.
    pub parameters: *const u64,
    pub status: c_int,
    pub span: CallSpan,
    /// The device that it is for, or `None` for the host.
    pub device: Option<u32>,
    /// Its context.
    pub owner: u64,
}

/// Virtual memory lives until its handle is released and its last mapping is gone.
#[derive(Default)]
struct VirtualMemory {
    references: References,
    /// The handle that is mapped at each address.
    mappings: BTreeMap<u64, u64>,
}

static VIRTUAL: ForkSafe<VirtualMemory> = ForkSafe::new();

thread_local! {
    static ENTERED_AT: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Runs `enter`, which enters a call of `name`, and notes the time if that is the program's own.
///
/// # Safety
/// `parameters` are null, or the call's.
pub unsafe fn on_entry(name: &[u8], parameters: *const u64, enter: impl FnOnce()) {
    let is_outermost = !calls::is_in_call();
    if is_outermost && MemoryCall::of(name) == Some(MemoryCall::Free) {
        // SAFETY: the caller's promise.
        unsafe { parameters.as_ref() }.inspect(|&&it| allocations::freed(MemoryLayer::Driver, it));
    }
    enter();
    if is_outermost {
        ENTERED_AT.set(Some(Instant::now()));
    }
}

/// Runs `exit`, which ends a call, and gives its span if it was the program's own.
pub fn time_exit(exit: impl FnOnce()) -> CallSpan {
    let end = Instant::now();
    exit();
    let start = if calls::is_in_call() { None } else { ENTERED_AT.take() };
    start.map(|start| [start, end])
}

impl ReturnedCall<'_> {
    /// # Safety
    /// The parameters are those of `call`.
    pub unsafe fn enter_in_book(&self, call: MemoryCall) {
        // SAFETY: see the module's rule.
        let word = |at: usize| unsafe { self.parameters.add(at).read() };
        let has_succeeded = self.status == 0;
        // SAFETY: see the module's rule.
        let result = |parameter: usize, at: usize| unsafe {
            has_succeeded.then(|| (word(parameter) as *const u64).add(at).read())
        };
        match call {
            MemoryCall::Allocate(sort) => self.request(sort, result(0, 0), word(1)),
            MemoryCall::AllocateRows => {
                let pitch = result(1, 0).unwrap_or(word(2));
                self.request(MemorySort::Device, result(0, 0), pitch.saturating_mul(word(3)));
            }
            MemoryCall::AllocateBox => {
                let (pitch, rows) =
                    (result(0, 1).unwrap_or(word(1)), word(2).saturating_mul(word(3)));
                self.request(MemorySort::Device, result(0, 0), pitch.saturating_mul(rows));
            }
            MemoryCall::Pin => {
                self.request(MemorySort::Pinned, has_succeeded.then(|| word(0)), word(1))
            }
            MemoryCall::Create => {
                let handle = result(0, 0).inspect(|&it| VIRTUAL.lock().references.add(it, None));
                let sort =
                    if self.device.is_some() { MemorySort::Device } else { MemorySort::Pinned };
                // It outlives its context.
                let call = ReturnedCall { owner: HANDLE, ..*self };
                call.request(sort, handle.map(|it| it | HANDLE), word(1));
            }
            _ if !has_succeeded => {}
            MemoryCall::Free => allocations::spent_freeing(word(0), self.span),
            MemoryCall::Retain => {
                _ = result(0, 0).inspect(|&it| VIRTUAL.lock().references.retain(it))
            }
            MemoryCall::Release => release(&mut VIRTUAL.lock().references, word(0), self.span),
            MemoryCall::Map => {
                let mut all = VIRTUAL.lock();
                all.references.retain(word(3));
                all.mappings.insert(word(0), word(3));
            }
            MemoryCall::Unmap => {
                let VirtualMemory { references, mappings } = &mut *VIRTUAL.lock();
                let (range, mut span) = (word(0)..word(0).saturating_add(word(1)), self.span);
                for (_, handle) in mappings.extract_if(range, |_, _| true) {
                    release(references, handle, span.take());
                }
            }
            MemoryCall::ResetDevice => allocations::owner_destroyed(self.owner),
            MemoryCall::DestroyContext => allocations::owner_destroyed(word(0)),
            MemoryCall::SelectDevice => {}
        }
    }

    fn request(&self, sort: MemorySort, address: Option<u64>, bytes: u64) {
        let (space, device) = match sort {
            MemorySort::Device => (self.spaces.device, self.device),
            MemorySort::Managed => (self.spaces.managed, None),
            MemorySort::Pinned => (self.spaces.pinned, None),
        };
        let (layer, space, owner) = (MemoryLayer::Driver, space.as_bytes(), self.owner);
        let request = MemoryRequest { layer, space, device, label: self.name, bytes, owner };
        match address {
            Some(address) => allocations::allocated(request, address, Hint::default(), self.span),
            None if self.status == OUT_OF_MEMORY => allocations::refused(request, Hint::default()),
            None => {}
        }
    }
}

fn release(references: &mut References, handle: u64, span: CallSpan) {
    if let Some(handle) = references.release(handle) {
        allocations::freed(MemoryLayer::Driver, handle | HANDLE);
        allocations::spent_freeing(handle | HANDLE, span);
    }
}
