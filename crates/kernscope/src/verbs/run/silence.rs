//! Says why a run may have seen no launch, and what to try.

use std::env;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use kernscope_profile::{Identity, Kind, Profile, Runtime};
use object::read::ReadCache;
use object::{Object, ObjectSection, ObjectSymbol};

const RUNTIMES: &str = "kernscope sees CUDA, HIP, OpenCL, OpenMP, Kokkos and RAJA kernels";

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
    let reason = reason.unwrap_or_else(|| {
        format!(
            "{RUNTIMES}. {} Check too that the program got as far as one, and that no container or \
             `sudo` on the way drops LD_PRELOAD and the KERNSCOPE_* variables.",
            ScriptLanguage::of(command).advice()
        )
    });
    Some(format!("No kernel launch was seen. {reason}"))
}

#[derive(Clone, Copy)]
enum ScriptLanguage {
    Python,
    Julia,
    Rust,
    Compiled,
    Unknown,
}

impl ScriptLanguage {
    /// By the first word that names an interpreter or a script; or else by the program's file.
    fn of(command: &[String]) -> ScriptLanguage {
        let of_file = || {
            let file = File::open(which::which(command.first()?).ok()?).ok()?;
            let mut start = Vec::new();
            (&file).take(256).read_to_end(&mut start).ok()?;
            if let Some(line) = start.strip_prefix(b"#!") {
                return String::from_utf8_lossy(line)
                    .lines()
                    .next()?
                    .split(' ')
                    .find_map(ScriptLanguage::of_word);
            }
            let contents = ReadCache::new(file);
            let elf = object::File::parse(&contents).ok()?;
            let compilers =
                elf.section_by_name(".comment").and_then(|it| it.data().ok()).unwrap_or_default();
            Some(if String::from_utf8_lossy(compilers).contains("rustc") {
                ScriptLanguage::Rust
            } else {
                ScriptLanguage::Compiled
            })
        };
        command
            .iter()
            .find_map(|word| ScriptLanguage::of_word(word))
            .or_else(of_file)
            .unwrap_or(ScriptLanguage::Unknown)
    }

    fn of_word(word: &str) -> Option<ScriptLanguage> {
        let name = kernscope_site::base_name(word);
        match name.trim_end_matches(|c: char| c.is_ascii_digit() || ".-".contains(c)) {
            "python" | "ipython" | "pytest" | "torchrun" => Some(ScriptLanguage::Python),
            "julia" => Some(ScriptLanguage::Julia),
            "cargo" => Some(ScriptLanguage::Rust),
            _ if name.ends_with(".py") => Some(ScriptLanguage::Python),
            _ if name.ends_with(".jl") => Some(ScriptLanguage::Julia),
            _ => None,
        }
    }

    fn advice(self) -> &'static str {
        match self {
            ScriptLanguage::Python => {
                "Python's own code is none of these, nor is a package that works on one thread or \
                 has its own pool. Mark parts of the script with `nvtx.annotate` to time them."
            }
            ScriptLanguage::Julia => {
                "Julia's own loops and `Threads.@threads` are none of these. Mark parts of the script \
                 with the Kernscope package's `@region` to time them."
            }
            ScriptLanguage::Rust => {
                "Rust's threads and rayon are none of these. Mark functions with \
                 `#[instrument]` from the kernscope-record crate to time them."
            }
            ScriptLanguage::Compiled => "Check that OpenMP code was built with `-fopenmp`.",
            ScriptLanguage::Unknown => "Mark parts of the program as regions to time other work.",
        }
    }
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
        Some("The program uses OpenMP but reached no parallel region; check its arguments and input.".into())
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
