//! What differs between runtimes, in one table. One that is not listed is like a GPU's.

use crate::model::Identity;

/// How a runtime's launches are to be read.
#[derive(Debug, Clone, Copy)]
pub struct Runtime {
    /// What the sizes of a launch count.
    pub sizes: Sizes,
    /// Whether its kernels have no names, and are functions that the compiler made of their
    /// bodies. Such a function is the first frame of the launch's stack.
    pub has_outlined_kernels: bool,
    /// Whether a kernel with no label is called by the mangled type of its functor.
    pub names_functors: bool,
    /// Whether its calls are waits for other ranks, and so count even with no kernel beside them.
    pub is_between_ranks: bool,
    /// The functions that hold a host kernel's loop, or call what does.
    pub loops: &'static [&'static str],
}

/// What a launch's two sizes count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sizes {
    /// Blocks, and the threads of a block.
    GridAndBlock,
    /// All work-items, and those of a group.
    GlobalAndLocal,
    /// Teams, and the threads of a team.
    TeamsAndThreads,
}

const USUAL: Runtime = Runtime {
    sizes: Sizes::GridAndBlock,
    has_outlined_kernels: false,
    names_functors: false,
    is_between_ranks: false,
    loops: &[],
};

/// By the first word of their names, so that `OpenMP target` is OpenMP.
const RUNTIMES: [(&str, Runtime); 6] = [
    ("OpenCL", Runtime { sizes: Sizes::GlobalAndLocal, ..USUAL }),
    ("OpenMP", Runtime { sizes: Sizes::TeamsAndThreads, has_outlined_kernels: true, ..USUAL }),
    ("OpenACC", Runtime { has_outlined_kernels: true, ..USUAL }),
    ("MPI", Runtime { is_between_ranks: true, ..USUAL }),
    (
        "Kokkos",
        Runtime {
            names_functors: true,
            loops: &["Kokkos::parallel_for", "Kokkos::parallel_reduce", "Kokkos::parallel_scan"],
            ..USUAL
        },
    ),
    (
        "RAJA",
        Runtime {
            loops: &[
                "RAJA::forall",
                "RAJA::policy_by_value_interface::forall",
                "RAJA::kernel",
                "RAJA::launch",
            ],
            ..USUAL
        },
    ),
];

impl Runtime {
    /// The runtime of this name.
    pub fn named(name: &str) -> &'static Runtime {
        let word = name.split(' ').next().unwrap_or(name);
        RUNTIMES.iter().find(|(known, _)| *known == word).map_or(&USUAL, |(_, runtime)| runtime)
    }

    /// The runtime of a node.
    pub fn of(identity: &Identity) -> &'static Runtime {
        Runtime::named(identity.runtime.as_deref().unwrap_or_default())
    }

    /// Whether `function` holds the loop of any framework's kernel.
    pub fn is_loop(function: &str) -> bool {
        RUNTIMES.iter().any(|(_, runtime)| runtime.loops.contains(&function))
    }
}
