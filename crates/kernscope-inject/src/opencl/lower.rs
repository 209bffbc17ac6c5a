//! The functions of the layer below, and how to call them.

use std::mem::transmute;
use std::sync::OnceLock;

use super::SUCCESS;

static BELOW: OnceLock<Vec<usize>> = OnceLock::new();

/// Takes `table` as the layer below, unless another loader in the process came first.
pub fn adopt(table: &[usize]) -> bool {
    BELOW.set(table.to_vec()).is_ok()
}

pub fn has(index: usize) -> bool {
    entry(index) != 0
}

fn entry(index: usize) -> usize {
    BELOW.get().and_then(|table| table.get(index)).copied().unwrap_or(0)
}

/// Calls the layer below.
///
/// # Safety
/// `arguments` are valid for the function at `index`.
pub unsafe fn below(index: usize, arguments: &[usize]) -> usize {
    const INVALID_OPERATION: i32 = -59;
    let function = entry(index);
    macro_rules! by_length {
        ($([$($word:ident)*])*) => {
            match *arguments {
                _ if function == 0 => INVALID_OPERATION as usize,
                // SAFETY: the caller's promise.
                $([$($word),*] => unsafe {
                    transmute::<usize, unsafe extern "C" fn($($word: usize),*) -> usize>(function)($($word),*)
                },)*
                _ => INVALID_OPERATION as usize,
            }
        };
    }
    by_length! {
        [a] [a b] [a b c] [a b c d] [a b c d e] [a b c d e f] [a b c d e f g] [a b c d e f g h]
        [a b c d e f g h i] [a b c d e f g h i j] [a b c d e f g h i j k] [a b c d e f g h i j k l]
        [a b c d e f g h i j k l m] [a b c d e f g h i j k l m n]
    }
}

/// Whether a result that is a status means success.
pub fn succeeded(result: usize) -> bool {
    result as i32 == SUCCESS
}

/// Asks for a value of fixed size, from a query function of the usual five arguments.
///
/// # Safety
/// `object` is valid for the function at `index`.
pub unsafe fn query<T: Default>(index: usize, object: usize, name: usize) -> Option<T> {
    let mut value = T::default();
    // SAFETY: the caller's promise; `value` is valid for its size.
    let result =
        unsafe { below(index, &[object, name, size_of::<T>(), &raw mut value as usize, 0]) };
    succeeded(result).then_some(value)
}
