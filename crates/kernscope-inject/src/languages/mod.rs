//! The frames of Python and Julia, read from the calling thread's own memory.

mod autograd;
pub mod julia;
mod python;

use kernscope_record::hooks::language;

pub fn look_for_all() {
    language::look_for(&[python::find, autograd::find, julia::find]);
}

/// Tells the sampler how to read the languages that are in the process.
pub fn announce_all() {
    python::announce();
    julia::announce();
}

/// A field of a runtime's object.
///
/// # Safety
/// The object has a `T` at that offset.
#[inline(always)]
unsafe fn field<T: Copy>(object: usize, offset: usize) -> T {
    // SAFETY: the caller's promise.
    unsafe { ((object + offset) as *const T).read() }
}

/// Copies bytes that another thread may be freeing; the kernel refuses what is not mapped.
fn peek(address: usize, into: &mut [u8]) -> Option<()> {
    let local = libc::iovec { iov_base: into.as_mut_ptr().cast(), iov_len: into.len() };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: into.len() };
    // SAFETY: it writes only to `into`, and `errno` is the calling thread's own.
    unsafe {
        let errno = *libc::__errno_location();
        let copied = libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0);
        *libc::__errno_location() = errno;
        (copied == into.len() as isize).then_some(())
    }
}

/// Folds a word into a fingerprint.
#[inline(always)]
fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}
