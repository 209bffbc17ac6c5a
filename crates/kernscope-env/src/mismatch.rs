//! Known ways in which a toolkit, a driver and a GPU do not fit together.

use crate::cuda::{self, Release};
use crate::environment::fact;
use crate::{Ecosystem, Environment, Package};

/// A CUDA toolkit that code may be built with or run on.
struct Toolkit {
    /// Where it was found, as words that follow the version.
    place: String,
    release: Release,
    /// CUDA.jl can bring a newer driver library of its own.
    in_cuda_jl: bool,
}

impl Environment {
    /// What could not be learnt, then the known mismatches between toolkit, driver and GPU.
    pub fn warnings(&self) -> Vec<String> {
        self.gaps.iter().cloned().chain(find(self)).collect()
    }
}

fn find(environment: &Environment) -> Vec<String> {
    let mut warnings = Vec::new();
    for toolkit in toolkits(environment) {
        let mut found: Vec<String> = (environment.gpus.iter())
            .filter_map(|gpu| {
                let capability = cuda::release(gpu.compute_capability.as_deref()?)?;
                against_gpu(&toolkit, gpu.name.as_deref().unwrap_or("GPU"), capability)
            })
            .collect();
        found.dedup();
        warnings.extend(found);
        warnings.extend(against_driver(&toolkit, environment));
    }
    warnings
}

fn toolkits(environment: &Environment) -> Vec<Toolkit> {
    let facts = [
        (fact::CUDA_TOOLKIT, "the toolkit", false),
        (fact::CUDA_RUNTIME, "CUDA.jl's runtime", true),
        (fact::CUDA_COMPILER, "CUDA.jl's compiler", true),
    ];
    let of_facts = facts.into_iter().filter_map(|(name, place, in_cuda_jl)| {
        let release = cuda::release(environment.fact(name)?)?;
        Some(Toolkit { place: place.to_owned(), release, in_cuda_jl })
    });
    let of_packages = environment.packages.iter().filter(|p| is_toolkit(p)).filter_map(|package| {
        let release = cuda::release(package.version.as_deref()?)?;
        Some(Toolkit { place: format!("package {}", package.name), release, in_cuda_jl: false })
    });
    let mut distinct: Vec<Toolkit> = Vec::new();
    for toolkit in of_facts.chain(of_packages) {
        if distinct.iter().all(|known| known.release != toolkit.release) {
            distinct.push(toolkit);
        }
    }
    distinct
}

/// Whether a package's version is that of the toolkit it brings.
fn is_toolkit(package: &Package) -> bool {
    let name = package.key();
    match package.ecosystem {
        Ecosystem::Python => name.starts_with("nvidia-cuda-runtime"),
        Ecosystem::Conda => matches!(&*name, "cuda-cudart" | "cuda-nvcc" | "cudatoolkit"),
        Ecosystem::Spack => name == "cuda",
        Ecosystem::Julia | Ecosystem::Cargo => false,
    }
}

fn shown((major, minor): Release) -> String {
    format!("{major}.{minor}")
}

fn against_gpu(toolkit: &Toolkit, name: &str, capability: Release) -> Option<String> {
    let subject = format!("CUDA {} ({})", shown(toolkit.release), toolkit.place);
    let gpu = format!("the {name} (compute capability {})", shown(capability));
    if let Some(dropped) = cuda::dropped_in(capability).filter(|&at| toolkit.release >= at) {
        return Some(format!(
            "{subject} has dropped {gpu} and cannot build code for it. Use a toolkit older \
             than {}.",
            shown(dropped)
        ));
    }
    let added = cuda::added_in(capability).filter(|&at| toolkit.release < at)?;
    Some(format!(
        "{subject} is older than {gpu}, so only code built for an earlier GPU can run on it. \
         Use CUDA {} or newer.",
        shown(added)
    ))
}

fn against_driver(toolkit: &Toolkit, environment: &Environment) -> Option<String> {
    let stated = |name| environment.fact(name).and_then(cuda::release);
    let supported = (stated(fact::LOADED_CUDA).filter(|_| toolkit.in_cuda_jl))
        .or_else(|| stated(fact::DRIVER_CUDA))
        .or_else(|| cuda::supported_by_driver(environment.fact(fact::NVIDIA_DRIVER)?))
        .filter(|&supported| toolkit.release > supported)?;
    // From CUDA 11 on, a driver runs any toolkit of its own major version.
    let effect = if toolkit.release.0 == supported.0 && supported.0 >= 11 {
        "Compiled kernels still run, but the driver cannot compile this toolkit's PTX"
    } else {
        "Its programs will not start without a forward-compatibility package"
    };
    Some(format!(
        "CUDA {} ({}) is newer than the driver, which supports up to CUDA {}. {effect}. Update \
         the driver, or use an older toolkit.",
        shown(toolkit.release),
        toolkit.place,
        shown(supported)
    ))
}
