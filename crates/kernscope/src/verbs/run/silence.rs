//! Says why a run may have seen no launch, and what to try.

use std::env;
use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use kernscope_profile::{
    FEWEST_SAMPLES_TO_JUDGE, Identity, Kind, Lack, Profile, Runtime, SampledTime,
};
use object::read::ReadCache;
use object::{Object, ObjectSymbol};

const ELSEWHERE: &str = "kernscope sees CUDA, HIP, OpenCL, OpenMP, Kokkos and RAJA kernels, and \
    there are too few samples to show other work. Check that OpenMP code was built with `-fopenmp`, \
    that the program got as far as a kernel, and that no container or `sudo` on the way drops \
    LD_PRELOAD and the KERNSCOPE_* variables.";

const NO_REGION: &str =
    "The program uses OpenMP but reached no parallel region; check its arguments and input.";

/// A warning, if `profile` has no kernel.
pub fn explain(profile: &Profile, command: &[String]) -> Option<String> {
    // A program with regions or MPI calls alone has been seen, and one that was paused has said why.
    let is_work = |kind| matches!(kind, Kind::Kernel | Kind::Region | Kind::Subkernel);
    let is_seen = |it: &Identity| is_work(it.kind) || Runtime::of(it).is_between_ranks;
    if profile.nodes.iter().any(|node| is_seen(&node.identity)) || profile.paused_ns.is_some() {
        return None;
    }
    let reason = from_recording(profile)
        .or_else(from_environment)
        .or_else(|| from_program(&which::which(command.first()?).ok()?));
    // It may have ended inside its first region, which another warning tells.
    if reason.as_deref() == Some(NO_REGION) && profile.omissions.has(Lack::Launches) {
        return None;
    }
    // A program that has no kernels to launch is explained by its samples.
    let samples: SampledTime = profile.samples.iter().map(|it| it.time).sum();
    let reason = reason.or((samples.count() < FEWEST_SAMPLES_TO_JUDGE).then(|| ELSEWHERE.into()))?;
    Some(format!("No kernel launch was seen. {reason}"))
}

fn from_recording(profile: &Profile) -> Option<String> {
    let first = profile.nodes.first()?;
    let runtime = first.identity.runtime.as_deref()?;
    Some(format!(
        "The program used {runtime} but launched nothing through it; try `--view tree` for what it did."
    ))
}

fn from_environment() -> Option<String> {
    let is_disabled =
        env::var_os("OMP_TOOL").is_some_and(|value| value.eq_ignore_ascii_case("disabled"));
    is_disabled
        .then(|| "OMP_TOOL=disabled keeps LLVM's OpenMP runtime from reporting; unset it.".into())
}

fn from_program(path: &Path) -> Option<String> {
    let file = File::open(path).ok()?;
    if file.metadata().ok()?.permissions().mode() & 0o6000 != 0 {
        return Some(
            "The loader adds no library to a set-user-id program; try a copy without that bit."
                .into(),
        );
    }
    let contents = ReadCache::new(file);
    let elf = object::File::parse(&contents).ok()?;
    if elf.section_by_name(".interp").is_none() {
        return Some("The program is linked statically, so no library can be added to it; link it without `-static`.".into());
    }
    let defines =
        |name| elf.symbols().any(|symbol| symbol.is_definition() && symbol.name() == Ok(name));
    let imports = |prefix| {
        elf.dynamic_symbols().any(|symbol| symbol.name().is_ok_and(|name| name.starts_with(prefix)))
    };
    if defines("GOMP_parallel") {
        Some("The program has its own copy of libgomp; link it against the shared one.".into())
    } else if defines("ompt_start_tool") && imports("__kmpc_") {
        Some("The program has an OpenMP tool of its own, and the runtime takes only one; build it without.".into())
    } else if imports("GOMP_") || imports("__kmpc_") {
        Some(NO_REGION.into())
    } else if imports("clEnqueue") {
        Some(
            "The program uses OpenCL. Its loader must support layers, as ocl-icd 2.3 does and the \
              one in NVIDIA's toolkit does not; try putting the system's libOpenCL.so.1 first."
                .into(),
        )
    } else {
        None
    }
}
