//! What a thread is doing when that is not the program's own work.

use serde::{Deserialize, Serialize};

use crate::paths::base_name;

/// What a sampled thread is doing, if not the work that the program's source asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    /// It spins in a runtime until there is work, or until other threads arrive.
    Waiting,
    /// Julia compiles.
    Compiling,
    /// Julia or Python collects garbage.
    CollectingGarbage,
    /// The program and its libraries are being loaded.
    Loading,
}

/// The functions of a language's runtime through which it begins each, without Julia's `i`.
const ENTRIES: [(Activity, &[&str]); 4] = [
    (
        Activity::Compiling,
        &[
            "jl_compile_",
            "jl_type_infer",
            "jl_generate_fptr",
            "jl_expand",
            "jl_lower",
            "jl_fl_lower",
        ],
    ),
    (
        Activity::CollectingGarbage,
        &[
            "jl_gc_collect",
            "jl_safepoint_wait_gc",
            "jl_gc_mark_threadfun",
            "jl_gc_sweep_threadfun",
            "jl_parallel_gc_threadfun",
            "jl_concurrent_gc_threadfun",
            "gc_collect",
            "_PyGC_Collect",
            "PyGC_Collect",
            "_Py_RunGC",
        ],
    ),
    (Activity::Loading, &["jl_restore_system_image"]),
    (Activity::Waiting, &["jl_task_get_next"]),
];

impl Activity {
    /// Its name in reports, where it stands in for a library's function.
    pub fn name(self) -> &'static str {
        match self {
            Activity::Waiting => "waiting",
            Activity::Compiling => "compiling",
            Activity::CollectingGarbage => "garbage collection",
            Activity::Loading => "loading the program",
        }
    }

    /// What all the time inside this function of a runtime's module is.
    pub(crate) fn inside(module: &str, symbol: Option<&str>) -> Option<Activity> {
        if base_name(module).starts_with("libjulia-codegen") {
            return Some(Activity::Compiling);
        }
        let name = symbol?.strip_prefix('i').or(symbol)?;
        let is_entry = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        ENTRIES.iter().find(|(_, starts)| is_entry(starts)).map(|&(activity, _)| activity)
    }
}

pub(crate) fn is_openmp_runtime(module: &str) -> bool {
    matches!(base_name(module).split(['.', '-']).next(), Some("libgomp" | "libomp" | "libiomp5"))
}

/// Whether this way into an OpenMP runtime hands out work or makes a task. All the others wait.
pub(crate) fn shares_out_work(entry: &str) -> bool {
    let has = |words: &[&str]| words.iter().any(|word| entry.contains(word));
    has(&["_next", "_init", "_alloc", "omp_get_", "task", "GOMP_loop"])
        && !has(&["wait", "group", "_end", "execute", "invoke"])
}

/// Whether a thread that is in this very function only spins.
pub(crate) fn spins(symbol: &str) -> bool {
    matches!(
        symbol.trim_start_matches('_'),
        "sched_yield" | "pthread_spin_lock" | "blas_thread_server" | "exec_blas_async_wait"
    )
}
