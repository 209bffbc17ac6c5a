//! Where a run is from: when it began, of which commit, and at what size.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The variables that ask for threads. A language's own goes before OpenMP's, which is often set for
/// all programs.
const THREAD_VARIABLES: [&str; 8] = [
    "JULIA_NUM_THREADS",
    "KOKKOS_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "POCL_MAX_PTHREAD_COUNT",
];

/// What `run` knew before the program started. It names no author and no remote.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunOrigin {
    /// The time of day.
    pub start_unix_ns: Option<u64>,
    /// The whole hash of the commit that was checked out.
    pub commit: Option<String>,
    /// Whether a tracked file differed from that commit.
    pub is_dirty: Option<bool>,
    /// How many threads a variable or an option asked for.
    pub threads: Option<u32>,
    /// Those of `--tag`.
    pub tags: BTreeMap<String, String>,
}

impl RunOrigin {
    /// The tag that names the commit where there is no repository to ask.
    pub const COMMIT_TAG: &str = "commit";
}

/// The threads that `command` asks for, where `variable` gives the environment's values.
pub fn threads_asked(command: &[String], variable: impl Fn(&str) -> Option<String>) -> Option<u32> {
    // A word may be a whole line of shell.
    let command: Vec<&str> = command.iter().flat_map(|word| word.split([' ', ';'])).collect();
    // `4,2` asks for four, and two more in a nested team or a second pool.
    let count = |text: &str| text.split(',').next()?.trim().parse().ok().filter(|&it: &u32| it > 0);
    let after = |prefix: &str| command.iter().find_map(|word| word.strip_prefix(prefix));
    let of_julia = || {
        let at = command.iter().position(|word| kernscope_site::base_name(word) == "julia")?;
        let mut options = command[at + 1..].iter().take_while(|word| !word.ends_with(".jl"));
        let value =
            options.find_map(|word| word.strip_prefix("--threads").or(word.strip_prefix("-t")))?;
        count(if value.is_empty() { options.next()? } else { value.trim_start_matches('=') })
    };
    let assigned = || THREAD_VARIABLES.iter().find_map(|name| count(after(&format!("{name}="))?));
    (of_julia().or_else(|| count(after("--kokkos-num-threads=")?)))
        .or_else(assigned)
        .or_else(|| THREAD_VARIABLES.iter().find_map(|name| count(&variable(name)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_line_goes_before_the_environment() {
        let asked = |line: &str| {
            let command: Vec<String> = line.split(' ').map(String::from).collect();
            threads_asked(&command, |name| (name == "OMP_NUM_THREADS").then(|| "2,8".into()))
        };
        for line in [
            "julia -t 4 a.jl",
            "/opt/bin/julia --project -t4,1 a.jl",
            "julia --threads=4 a.jl",
            "env OMP_NUM_THREADS=4 ./app",
            "./app --kokkos-num-threads=4",
        ] {
            assert_eq!(asked(line), Some(4), "{line}");
        }
        let script = ["sh", "-c", "export OMP_NUM_THREADS=4; ./app"].map(String::from);
        assert_eq!(threads_asked(&script, |_| None), Some(4));
        assert_eq!(["./app -t 4", "julia a.jl -t 4"].map(asked), [Some(2); 2]);
    }
}
