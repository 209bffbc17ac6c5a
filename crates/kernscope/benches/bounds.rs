//! Time and memory under loads that can grow without end, each at one size and at ten times that.
//!
//! The arguments name the loads to run; with none, all run. `KERNSCOPE` names another build.

#[expect(dead_code, reason = "these runs are too long to repeat for a median")]
mod measure;

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use measure::{Cost, measure};

struct Bench {
    folder: tempfile::TempDir,
    kernscope: PathBuf,
}

impl Bench {
    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn command(&self, program: &Path, words: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env("TMPDIR", self.folder.path()).args(words.split(' '));
        command
    }

    fn tool(&self, program: &str, words: &str) {
        assert!(
            self.command(Path::new(program), words).status().unwrap().success(),
            "{program} {words}"
        );
    }

    /// Prints what kernscope costs with these words, its program included.
    fn row(&self, what: &str, size: usize, words: &str, exit_code: i32) {
        let mut command = self.command(&self.kernscope, words);
        let Cost { wall_seconds, cpu_seconds, peak_mib } =
            measure(&mut command, &self.path("output"), exit_code);
        println!("{what:34} {size:11} {wall_seconds:8.3} {cpu_seconds:8.3} {peak_mib:9.0}");
    }

    /// A fast run that lost launches would be no result.
    fn check_launches(&self, expected: usize) {
        let report = self
            .command(&self.kernscope, "export p.ksp --format csv --view kernels -o -")
            .output()
            .unwrap();
        let text = String::from_utf8(report.stdout).unwrap();
        let calls = |row: &str| row.rsplit(',').nth(5).unwrap().parse::<usize>().unwrap();
        assert_eq!(text.lines().skip(1).map(calls).sum::<usize>(), expected);
    }

    fn trace(&self, times: usize) {
        let count = 5_000_000 * times;
        self.row(
            "run --trace, launches",
            count,
            &format!("run --trace -o p.ksp ./load launches {count}"),
            0,
        );
        self.row("  report", count, "report p.ksp", 0);
        self.row("  export as Perfetto", count, "export p.ksp --format perfetto -o /dev/null", 0);
        println!(
            "  the profile has {:.1} MB",
            self.path("p.ksp").metadata().unwrap().len() as f64 / 1e6
        );
        self.check_launches(count);
    }

    fn labels(&self, times: usize) {
        let count = 1_000_000 * times;
        self.row("run, labels", count, &format!("run -o p.ksp ./load labels {count}"), 0);
        self.row("  report", count, "report p.ksp", 0);
        self.check_launches(count);
    }

    fn comparison(&self, times: usize) {
        let count = 10_000 * times;
        for side in ["before", "p"] {
            let words = format!("run --no-report -o {side}.ksp ./load kernels {count}");
            assert!(self.command(&self.kernscope, &words).output().unwrap().status.success());
        }
        self.row("compare, rows", count, "compare before.ksp p.ksp", 0);
        self.check_launches(10 * count);
    }

    fn processes(&self, times: usize) {
        let count = 18_000 * times;
        let script = format!("./load processes {count}; du -sm $KERNSCOPE_RECORDING | cut -f1");
        fs::write(self.path("script"), script).unwrap();
        self.row("run, processes", count, "run -o p.ksp sh script", 0);
        println!(
            "  TMPDIR held {} MiB at the end",
            fs::read_to_string(self.path("output")).unwrap().trim()
        );
        self.check_launches(count);
    }

    /// 1,000 sites in one large unit, which is linked with copies of its types.
    fn debug_info(&self, times: usize) {
        let mut source = String::new();
        for at in 0..6000 {
            let members: String =
                (0..60).map(|member| format!("double member_{at}_{member};")).collect();
            writeln!(source, "struct S{at} {{{members}}}; __attribute__((weak)) S{at} *g{at};")
                .unwrap();
        }
        fs::write(self.path("types.cpp"), &source).unwrap();
        for at in 0..1000 {
            let body = format!("\n#pragma omp parallel num_threads(1)\nsink = {at};\n");
            writeln!(source, "extern volatile int sink; void f{at}() {{{body}}}").unwrap();
        }
        let calls: String = (0..1000).map(|at| format!("f{at}();\n")).collect();
        fs::write(
            self.path("sites.cpp"),
            source + &format!("volatile int sink; int main() {{{calls}}}"),
        )
        .unwrap();
        self.tool("g++", "-g -O0 -fopenmp -c types.cpp sites.cpp");
        self.tool("g++", &format!("-fopenmp -o big sites.o{}", " types.o".repeat(58 * times)));
        let megabytes = self.path("big").metadata().unwrap().len() as usize / 1_000_000;
        self.row("run, 1,000 sites in a binary of MB", megabytes, "run -o p.ksp ./big", 0);
        self.check_launches(1000);
    }

    /// In the tree every kernel calls the top. In the chain each enters at its own link.
    fn shared_callees(&self, times: usize) {
        let count = 3000 * times;
        for (shape, fan) in [("tree", 2), ("chain", 1)] {
            for (name, edit) in [("a.ptx", 0), ("b.ptx", 1)] {
                let body = |value: usize, callees: std::ops::Range<usize>| {
                    let calls: String = callees
                        .filter(|&it| it < count)
                        .map(|it| format!("call.uni f{it}, ();\n"))
                        .collect();
                    format!("{{\n.reg .b32 %r<2>;\nmov.u32 %r1, {value};\n{calls}ret;\n}}\n")
                };
                let mut text = String::from(".version 8.0\n.target sm_80\n.address_size 64\n");
                for at in (0..count).rev() {
                    let value = if at == count - 1 { at + edit } else { at };
                    write!(
                        text,
                        ".func f{at}()\n{}",
                        body(value, fan * at + 1..fan * (at + 1) + 1)
                    )
                    .unwrap();
                }
                for at in 0..count {
                    let entry = if fan == 1 { at } else { 0 };
                    write!(text, ".visible .entry k{at}()\n{}", body(at, entry..entry + 1))
                        .unwrap();
                }
                fs::write(self.path(name), text).unwrap();
            }
            self.row(
                &format!("code diff, kernels on a {shape}"),
                count,
                "code diff a.ptx b.ptx",
                1,
            );
            self.row("  code list", count, "code list a.ptx", 0);
            self.row("  code stats", count, "code stats a.ptx", 0);
        }
    }

    /// Each slice crosses all the others, and so needs a lane of its own.
    fn overlap(&self, times: usize) {
        let count = 20_000 * times;
        let mut out = BufWriter::new(File::create(self.path("trace.json")).unwrap());
        let slice = |at| {
            format!(
                r#"{{"ph":"X","cat":"kernel","name":"k","pid":0,"tid":7,"ts":{at},"dur":{count},"args":{{"stream":7}}}}"#
            )
        };
        write!(out, r#"{{"traceEvents":[{}"#, slice(0)).unwrap();
        (1..count).for_each(|at| write!(out, ",\n{}", slice(at)).unwrap());
        write!(out, "]}}").and_then(|()| out.flush()).unwrap();
        self.row(
            "export as Perfetto, crossing slices",
            count,
            "export trace.json --format perfetto -o /dev/null",
            0,
        );
    }

    fn wrong_file(&self, times: usize) {
        let megabytes = 2000 * times;
        File::create(self.path("wrong")).unwrap().set_len(megabytes as u64 * 1_000_000).unwrap();
        self.row("env diff, a wrong file of MB", megabytes, "env diff wrong wrong", 2);
    }
}

type Load = fn(&Bench, usize);

const LOADS: [(&str, Load); 8] = [
    ("trace", Bench::trace),
    ("labels", Bench::labels),
    ("comparison", Bench::comparison),
    ("processes", Bench::processes),
    ("debug-info", Bench::debug_info),
    ("shared-callees", Bench::shared_callees),
    ("overlap", Bench::overlap),
    ("wrong-file", Bench::wrong_file),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect();
    let kernscope = std::env::var_os("KERNSCOPE").unwrap_or(env!("CARGO_BIN_EXE_kernscope").into());
    let bench = Bench { folder: tempfile::tempdir().unwrap(), kernscope: kernscope.into() };
    for (name, text) in [
        ("load.c", include_str!("../tests/programs/load.c")),
        ("hooks.h", include_str!("../tests/programs/hooks.h")),
    ] {
        fs::write(bench.path(name), text).unwrap();
    }
    bench.tool("gcc", "-O2 -g -fopenmp load.c -o load");
    println!("{:34} {:>11} {:>8} {:>8} {:>9}", "load", "size", "wall s", "CPU s", "peak MiB");
    for (name, load) in LOADS {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            [1, 10].into_iter().for_each(|times| load(&bench, times));
        }
    }
}
