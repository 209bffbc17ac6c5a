//! Kokkos' allocations, and those that fail.
//!
//! The tool interface does not report a failure. Kokkos throws an exception whose message has the
//! space, size and label, so the throws of the module that holds Kokkos are looked at on their way.

use std::ffi::{CStr, c_char, c_void};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::transmute;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_record::allocations::{self, MemoryLayer, MemoryRequest};
use kernscope_record::hooks::{Hint, shielded};
use kernscope_record::loaded;

use crate::bytes;
use crate::interpose::{self, real};

const LAYER: MemoryLayer = MemoryLayer::Framework;
const THROW: &CStr = c"__cxa_throw";

static REAL_THROW: AtomicUsize = AtomicUsize::new(0);

pub fn allocated(space: &[u8], label: &[u8], address: *const c_void, bytes: u64) {
    let request = MemoryRequest { layer: LAYER, space, label, bytes, ..MemoryRequest::default() };
    allocations::allocated(request, identity(address, label, bytes), Hint::default(), None);
}

pub fn freed(label: &[u8], address: *const c_void, bytes: u64) {
    allocations::freed(LAYER, identity(address, label, bytes));
}

/// A caller of the tool interface need not give an address.
fn identity(address: *const c_void, label: &[u8], bytes: u64) -> u64 {
    if !address.is_null() {
        return address.addr() as u64;
    }
    let mut hasher = DefaultHasher::new();
    (label, bytes).hash(&mut hasher);
    hasher.finish()
}

/// The start of a `std::type_info`.
#[repr(C)]
struct TypeInfo {
    methods: usize,
    name: *const c_char,
}

/// The start of the table of a `std::exception`'s methods.
#[repr(C)]
struct ExceptionMethods {
    destructors: [usize; 2],
    what: unsafe extern "C" fn(Exception) -> *const c_char,
}

type Exception = *const &'static ExceptionMethods;
type Throw = unsafe extern "C-unwind" fn(Exception, &TypeInfo, usize) -> !;

pub fn watch_for_failures() {
    // A program that has Kokkos linked into it need not export anything, and it is the first module.
    let program = || loaded::find(|module| Some(module.extent().start));
    let Some(kokkos) = interpose::exported(c"_ZN6Kokkos8finalizeEv").or_else(program) else {
        return;
    };
    if let Some(first) = interpose::exported(THROW) {
        // The first copy is the one that all modules use, such as a sanitizer's, unless it is private.
        let is_shared = interpose::look_up_globally(THROW) == first;
        REAL_THROW
            .store(if is_shared { first } else { real!(__cxa_throw).for_caller(kokkos) }, Relaxed);
        interpose::hook_calls_in(kokkos, THROW, throw as Throw as usize);
    }
}

unsafe extern "C-unwind" fn throw(exception: Exception, sort: &TypeInfo, destructor: usize) -> ! {
    // SAFETY: these are the arguments of `__cxa_throw`, and both types derive from `std::exception` alone.
    shielded(|| unsafe {
        let name = bytes(sort.name);
        if matches!(name, b"St13runtime_error" | b"N6Kokkos12Experimental8BadAllocE")
            && let Ok(message) = str::from_utf8(bytes(((*exception).what)(exception)))
            && let Some(request) = failed_request(message)
        {
            allocations::refused(request, Hint::default());
        }
    });
    // SAFETY: it is `__cxa_throw`, with its own arguments.
    unsafe { transmute::<usize, Throw>(REAL_THROW.load(Relaxed))(exception, sort, destructor) }
}

/// Reads the message of Kokkos 4.4 and later, or that of earlier ones.
fn failed_request(message: &str) -> Option<MemoryRequest<'_>> {
    let newer = || {
        let rest = message.strip_prefix("Kokkos ERROR: ")?;
        let (space, rest) = rest.split_once(" memory space failed to allocate ")?;
        let (size, label) = rest.split_once(" (label=\"")?;
        Some((space, label.rsplit_once("\")")?.0, size))
    };
    let older = || {
        let rest = message.strip_prefix("Kokkos failed to allocate memory for label \"")?;
        let (label, rest) = rest.rsplit_once("\".  Allocation using MemorySpace named \"")?;
        let (space, rest) = rest.split_once('"')?;
        Some((space, label, rest.split_once("Allocation of size ")?.1))
    };
    let (space, label, size) = newer().or_else(older)?;
    let (space, label) = (space.as_bytes(), label.as_bytes());
    let bytes = read_size(size).unwrap_or(0);
    Some(MemoryRequest { layer: LAYER, space, label, bytes, ..MemoryRequest::default() })
}

/// Such as `1.5 GiB` or `7.451e+04 G`. It is read in integers, so that the program's floating-point
/// flags stay as they are.
fn read_size(text: &str) -> Option<u64> {
    let (number, unit) = text.split_once(' ')?;
    let power = "BKMGTPE".find(unit.chars().next()?)? as u32;
    let (digits, exponent) = number.split_once('e').unwrap_or((number, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let ten_to = |power: u32| 10u128.checked_pow(power);
    let scale = ten_to(fraction.len() as u32)?;
    let digits: u128 = [whole, fraction].concat().parse().ok()?;
    let scaled =
        digits.checked_mul(ten_to(exponent.parse().ok()?)?)?.checked_mul(1 << (10 * power))?;
    Some((scaled / scale).try_into().unwrap_or(u64::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_messages_of_old_and_new_kokkos_give_the_request() {
        let read = |message| failed_request(message).map(|it| (it.space, it.label, it.bytes));
        let newer = r#"Kokkos ERROR: Cuda memory space failed to allocate 1.5 GiB (label="a")b")."#;
        assert_eq!(read(newer), Some((&b"Cuda"[..], &br#"a")b"#[..], 3 << 29)));
        let older = "Kokkos failed to allocate memory for label \"u\".  Allocation using MemorySpace \
            named \"Host\" failed with the following error:  Allocation of size 7.451e+04 G failed, likely";
        assert_eq!(read(older), Some((&b"Host"[..], &b"u"[..], 74510 << 30)));
        assert_eq!(read("Kokkos ERROR: something else"), None);
    }
}
