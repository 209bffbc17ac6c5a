//! OpenMP: gcc's libgomp by interposition, and LLVM's libomp through its tool interface.

mod gomp;
mod gomp_parts;
mod gomp_target;
mod locations;
mod ompt;
mod ompt_parts;
mod ompt_types;
mod openacc;
mod parts;
mod target_memory;

use std::cell::Cell;

use kernscope_record::hooks::{Category, Hint, Kind, Role};

static PARALLEL: Category = Category::kernel("OpenMP", "parallel", Role::CarriesOut);
static TEAMS: Category = Category::kernel("OpenMP", "teams", Role::Both);
// A runtime of its own, so that a target region in a parallel region keeps its row.
const OFFLOAD: &str = "OpenMP offload";
static TARGET: Category = Category::kernel(OFFLOAD, "target", Role::Both);
static TARGET_CALL: Category = Category::new(OFFLOAD, "call", Kind::Api);
static TARGET_COPY: Category = Category::new(OFFLOAD, "copy", Kind::Copy);

const PARALLEL_NAME: &[u8] = b"omp parallel";
const TEAMS_NAME: &[u8] = b"omp teams";
const TARGET_NAME: &[u8] = b"omp target";
const ENTER_DATA_NAME: &[u8] = b"omp target enter data";
const EXIT_DATA_NAME: &[u8] = b"omp target exit data";
const UPDATE_NAME: &[u8] = b"omp target update";

/// What an interposed entry point knows about the event that libomp will report next.
#[derive(Clone, Copy)]
enum Announced {
    Nothing,
    Pragma(Hint),
    /// It is the runtime's own, or gcc's entry point has recorded it already.
    Ignore,
}

thread_local! {
    static ANNOUNCED: Cell<Announced> = const { Cell::new(Announced::Nothing) };
}
