//! Finds the programs on a launcher's command line, to put a supervisor in front of each.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::bail;

/// The options of one family of launchers, without their dashes.
struct LauncherOptions {
    /// These are followed by a value that could be a program's name. After any other option, a
    /// word is its value unless there is such a program.
    with_one: &'static str,
    with_two: &'static str,
    /// These take no value, so a program follows even if only the nodes have it.
    flags: &'static str,
    /// With these, the programs are not on the command line, or only the first word is sent.
    hiding: &'static str,
    /// Whether a `:` ends one program's arguments, and another's options follow.
    joins_programs: bool,
}

/// Those of Open MPI, MPICH and PALS, which have the same names. Their options do not clash, but for `-s`.
const MPIRUN: LauncherOptions = LauncherOptions {
    with_one: "n np c N x H f am wd wdir path host hosts hostfile machinefile default-hostfile rf \
        rankfile cf cartofile prefix map-by rank-by bind-to membind ppr tune output output-filename \
        xml-file stdin debugger launch-agent personality preload-files report-pid report-uri \
        launcher launcher-exec bootstrap bootstrap-exec rmk demux iface topolib localhost \
        genvlist envlist prepend-pattern outfile-pattern errfile-pattern \
        ppn soft hostlist arch file umask depth cpu-bind mem-bind gpu-bind pmi rlimits \
        include-tasks exclude-tasks procinfo-file",
    with_two: "mca gmca omca pmixmca prtemca genv env",
    flags: "oversubscribe allow-run-as-root tag-output timestamp-output report-bindings q quiet \
        v verbose use-hwthread-cpus l prepend-rank genvall genvnone envall envnone \
        transfer no-transfer label no-label line-buffer no-line-buffer exclusive shared \
        abort-on-failure no-abort-on-failure",
    hiding: "app configfile preload-binary",
    joins_programs: true,
};

const SRUN: LauncherOptions = LauncherOptions {
    with_one: "A account C constraint D chdir e error i input J job-name L licenses M clusters \
        m distribution n ntasks N nodes c cpus-per-task o output p partition q qos w nodelist \
        x exclude comment export epilog prolog task-epilog task-prolog mail-user mpi reservation \
        wckey container gres cpu-bind mem-bind gpu-bind hint profile bbf",
    with_two: "",
    flags: "l label u unbuffered v verbose Q quiet O overcommit s oversubscribe exclusive exact \
        overlap K kill-on-bad-exit pty",
    hiding: "multi-prog bcast",
    joins_programs: true,
};

const FLUX_RUN: LauncherOptions = LauncherOptions {
    with_one: "B bank q queue t time-limit urgency job-name o setopt S setattr add-file dependency \
        requires require begin-time env env-remove env-file rlimit input output error cwd flags \
        signal taskmap N nodes n ntasks c cores-per-task g gpus-per-task cores tasks-per-node \
        tasks-per-core gpus-per-node wait-event",
    with_two: "",
    flags: "u unbuffered l label-io quiet x exclusive v vv vvv verbose",
    hiding: "",
    joins_programs: false,
};

const APRUN: LauncherOptions = LauncherOptions {
    with_one: "a architecture cc cpu-binding cp cpu-binding-file d cpus-per-pe D debug \
        e environment-override E exclude-node-list exclude-node-list-file F access-mode \
        j cpus-per-cu L node-list l node-list-file m memory-per-pe mpmd-env n pes N pes-per-node \
        p protection-domain p-governor p-state r specialized-cpus R relaunch S pes-per-numa-node \
        t cpu-time-limit wdir Z zone-sort-secs procinfo-file pmi",
    with_two: "",
    flags: "b bypass-app-transfer B batch-args C reconnect q quiet silent \
        ss strict-memory-containment T sync-output z zone-sort abort-on-failure no-abort-on-failure",
    hiding: "",
    joins_programs: true,
};

const JSRUN: LauncherOptions = LauncherOptions {
    with_one: "a tasks_per_rs b bind c cpu_per_rs d launch_distribution g gpu_per_rs \
        K rs_per_socket l latency_priority m memory_per_rs n nrs p np r rs_per_host e stdio_mode \
        I stdin_rank k stdio_stderr o stdio_stdout t stdio_input h chdir erf_input erf_output \
        J use_reservation L use_spindle M smpiargs P pre_post_exec S save_resources \
        U use_resources x exclude_hosts X exit_on_error D env_no_propagate E env F env_eval",
    with_two: "",
    flags: "",
    // `--immediate` returns before the ranks have run.
    hiding: "f appfile i immediate",
    joins_programs: false,
};

/// The indices in `words` at which a program begins; none if `words` is no launcher's.
pub fn programs(
    words: &[OsString],
    is_program: impl Fn(&OsStr) -> bool,
) -> anyhow::Result<Vec<usize>> {
    let name = Path::new(&words[0]).file_name().unwrap_or_default().to_string_lossy();
    // Debian has `mpirun.openmpi` and `mpiexec.mpich`.
    let (dialect, mut at) = match name.split('.').next() {
        Some("mpirun" | "mpiexec" | "orterun" | "prterun") => (&MPIRUN, 1),
        Some("srun") => (&SRUN, 1),
        Some("aprun") => (&APRUN, 1),
        Some("jsrun") => (&JSRUN, 1),
        // Flux's own options, before its subcommand, take no values.
        Some("flux") => match (1..words.len()).find(|&at| !is_option(&words[at])) {
            Some(at) if words[at] == "run" => (&FLUX_RUN, at + 1),
            _ => return Ok(Vec::new()),
        },
        _ => return Ok(Vec::new()),
    };
    let (mut found, mut may_be_value) = (Vec::new(), false);
    while let Some(word) = words.get(at) {
        let text = word.to_string_lossy();
        let option = text.strip_prefix('-').map(|it| it.trim_start_matches('-'));
        let is_in = |list: &str, name: &str| list.split_whitespace().any(|known| known == name);
        let was_open = std::mem::take(&mut may_be_value);
        at += match option {
            Some(option) if is_in(dialect.hiding, option.split('=').next().unwrap_or(option)) => {
                bail!(
                    "with `{text}`, kernscope cannot put itself in front of each rank; give {name} \
                 `kernscope run -o JOB -- PROGRAM` as each rank's command instead"
                )
            }
            // MPICH also takes `-env NAME=VALUE`.
            Some(option) if is_in(dialect.with_two, option) => {
                let is_joined =
                    words.get(at + 1).is_some_and(|it| it.as_encoded_bytes().contains(&b'='));
                if is_joined { 2 } else { 3 }
            }
            Some(option) if is_in(dialect.with_one, option) => 2,
            Some(option) => {
                may_be_value =
                    !(option.is_empty() || option.contains('=') || is_in(dialect.flags, option));
                1
            }
            None if text == ":" || was_open && !is_program(word) => 1,
            None => {
                found.push(at);
                let next = words[at..].iter().position(|it| dialect.joins_programs && it == ":");
                next.unwrap_or(words.len())
            }
        };
    }
    Ok(found)
}

pub fn is_option(word: &OsStr) -> bool {
    word.as_encoded_bytes().starts_with(b"-")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The line, with `@` before each program.
    fn marked(line: &str) -> String {
        let words: Vec<OsString> = line.split(' ').map(OsString::from).collect();
        let exists = |word: &OsStr| ["./app", "node", "test", "env"].iter().any(|it| word == *it);
        let found = programs(&words, exists).unwrap();
        let mark = |(at, word)| format!("{}{word}", if found.contains(&at) { "@" } else { "" });
        line.split(' ').enumerate().map(mark).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn finds_each_program_among_the_options() {
        for line in [
            "mpirun -np 4 @./app -np 2 test",
            "/opt/mpirun.openmpi --map-by node --mca btl test -x env --oversubscribe @remote",
            "mpiexec -genv A test -env B=1 -ppn 2 -print-all-exitcodes @./app",
            "mpiexec -n 1 @./app a : -n 3 @env A=1 ./app",
            "srun -N2 -J test --time 5 --mem=1G -l @remote",
            "srun --new-option 3 --new-flag @./app",
            "mpirun -n 2 -- @./app",
            "mpiexec -n 24 -ppn 12 -d 8 --cpu-bind test --env A=1 --no-transfer @remote",
            "mpiexec -n 2 -- @./app : -n 1 -- @env ./app",
            "flux run -N2 -n 4 -o cpu-affinity=per-task --job-name test -x @remote : test",
            "flux --parent run -n4 @./app",
            "flux jobs test",
            "flux",
            "aprun -n 8 -N 4 -cc node -e A=1 -b @remote : -n 2 -ss @./app",
            "jsrun -n6 -a 1 --smpiargs -gpu -b test -E A=1 @./app : test",
            "mpirun --version",
            "mpirun -np",
            "./app -n 2 test",
        ] {
            assert_eq!(marked(&line.replace('@', "")), line);
        }
    }

    #[test]
    fn programs_that_are_in_a_file_are_refused() {
        let words = ["srun", "--multi-prog", "tasks"].map(OsString::from);
        assert!(programs(&words, |_| true).unwrap_err().to_string().contains("`--multi-prog`"));
    }
}
