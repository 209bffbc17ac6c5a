//! gcc's OpenACC compute constructs, which go through libgomp too.

use std::mem::transmute;

use kernscope_record::hooks::{self as record, Category, Hint, Launch, Role};

use crate::interpose::real;

static COMPUTE: Category = Category::kernel("OpenACC", "parallel", Role::Both);

/// The function takes a list of launch sizes and queues, which 0 closes. Each word that may be of
/// that list is passed on as an argument of its own, so that it stays in its register or stack slot.
macro_rules! entry_point {
    ($($word:ident)+) => {
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn GOACC_parallel_keyed(flags: usize, body: usize, $($word: usize),+) {
            type Function = unsafe extern "C-unwind" fn(usize, usize, $($word: usize),+);
            let real = real!(GOACC_parallel_keyed).for_caller(body);
            let launch =
                Launch { hint: Hint::outlined(body), ..Launch::new(&COMPUTE, b"acc parallel") };
            let token = record::begin(launch).token;
            // SAFETY: every argument is an integer or a pointer, and stays in its place.
            unsafe { transmute::<usize, Function>(real)(flags, body, $($word),+) };
            record::end(token);
        }
    };
}

entry_point! {
    count addresses sizes kinds
    a0 a1 a2 a3 a4 a5 a6 a7 b0 b1 b2 b3 b4 b5 b6 b7 c0 c1 c2 c3 c4 c5 c6 c7 d0 d1 d2 d3 d4 d5 d6 d7
}
