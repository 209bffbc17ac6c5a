//! Finds the programs on a launcher's command line, to put a supervisor in front of each.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::bail;

/// The options of one family of launchers, without their dashes.
struct Dialect {
    /// These are followed by a value that could be a program's name. After any other option, a
    /// word is its value unless there is such a program.
    with_one: &'static str,
    with_two: &'static str,
    /// These take no value, so a program follows even if only the nodes have it.
    flags: &'static str,
    /// With these, the programs are not on the command line, or only the first word is sent.
    hiding: &'static str,
}

/// Open MPI's and MPICH's, which have the same names. Their options do not clash, but for `-s`.
const MPIRUN: Dialect = Dialect {
    with_one: "n np c N x H f am wd wdir path host hosts hostfile machinefile default-hostfile rf \
        rankfile cf cartofile prefix map-by rank-by bind-to membind ppr tune output output-filename \
        xml-file stdin debugger launch-agent personality preload-files report-pid report-uri \
        launcher launcher-exec bootstrap bootstrap-exec rmk demux iface topolib localhost \
        genvlist envlist prepend-pattern outfile-pattern errfile-pattern",
    with_two: "mca gmca omca pmixmca prtemca genv env",
    flags: "oversubscribe allow-run-as-root tag-output timestamp-output report-bindings q quiet \
        v verbose use-hwthread-cpus l prepend-rank genvall genvnone envall envnone",
    hiding: "app configfile preload-binary",
};

const SRUN: Dialect = Dialect {
    with_one: "A account C constraint D chdir e error i input J job-name L licenses M clusters \
        m distribution n ntasks N nodes c cpus-per-task o output p partition q qos w nodelist \
        x exclude comment export epilog prolog task-epilog task-prolog mail-user mpi reservation \
        wckey container gres cpu-bind mem-bind gpu-bind hint profile bbf",
    with_two: "",
    flags: "l label u unbuffered v verbose Q quiet O overcommit s oversubscribe exclusive exact \
        overlap K kill-on-bad-exit pty",
    hiding: "multi-prog bcast",
};

/// The indices in `words` at which a program begins; none if `words` is no launcher's.
pub fn programs(
    words: &[OsString],
    is_program: impl Fn(&OsStr) -> bool,
) -> anyhow::Result<Vec<usize>> {
    let name = Path::new(&words[0]).file_name().unwrap_or_default().to_string_lossy();
    // Debian has `mpirun.openmpi` and `mpiexec.mpich`.
    let dialect = match name.split('.').next() {
        Some("mpirun" | "mpiexec" | "orterun" | "prterun") => &MPIRUN,
        Some("srun") => &SRUN,
        _ => return Ok(Vec::new()),
    };
    let (mut found, mut at, mut may_be_value) = (Vec::new(), 1, false);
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
                words[at..].iter().position(|it| it == ":").unwrap_or(words.len())
            }
        };
    }
    Ok(found)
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
