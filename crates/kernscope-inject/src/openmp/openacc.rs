//! gcc's OpenACC compute constructs, which go through libgomp too.

use std::mem::transmute;

use kernscope_record::hooks::{self as record, Category, Hint, Launch, Role};

use crate::interpose::real;

static COMPUTE: Category = Category::kernel("OpenACC", "parallel", Role::Both);

/// The arguments on the stack: the end of a list of launch sizes and queues, which 0 closes.
#[derive(Clone, Copy)]
#[repr(C)]
struct Clauses([usize; 32]);

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn GOACC_parallel_keyed(
    flags: usize,
    body: usize,
    count: usize,
    addresses: usize,
    sizes: usize,
    kinds: usize,
    clauses: Clauses,
) {
    type Function = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize, Clauses);
    let real = real!(GOACC_parallel_keyed).for_caller(body);
    let launch = Launch { hint: Hint::outlined(body), ..Launch::new(&COMPUTE, b"acc parallel") };
    let token = record::begin(launch).token;
    // SAFETY: every argument is an integer or a pointer, and stays in its place.
    unsafe {
        transmute::<usize, Function>(real)(flags, body, count, addresses, sizes, kinds, clauses)
    };
    record::end(token);
}
