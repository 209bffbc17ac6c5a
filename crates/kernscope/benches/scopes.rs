//! The cost of a scope beside puffin, tracing and two reads of the cycle counter, and what naming
//! a launch by its Python or Julia line adds. The scripts need `scripts/install-needs`.
//!
//! `cargo bench -p kernscope --bench scopes`

mod per_launch;

use std::env;
use std::hint::black_box;
use std::path::Path;
use std::process::Command;

use per_launch::{LAUNCHES, ROUNDS, floor, median, ns_per_launch};

const KERNSCOPE: &str = env!("CARGO_BIN_EXE_kernscope");
const HERE: &str = env!("CARGO_MANIFEST_DIR");

fn main() {
    if let Some(way) = env::args().nth(1).filter(|word| word != "--bench") {
        return println!("{}", in_rust(&way));
    }
    let folder = tempfile::tempdir().unwrap();
    let flags = format!("-O2 -g -I{HERE}/install {HERE}/benches/scopes.c");
    output(
        folder.path(),
        &format!("cc {flags} -o in_c && cc -fPIC -shared {flags} -o launches.so"),
    );
    let (bench, run) = (env::current_exe().unwrap(), format!("{KERNSCOPE} run -o /dev/null"));
    let (bench, tools) = (bench.display(), format!("{HERE}/../../target/tools"));
    let python =
        |minor| format!("{run} {tools}/python3{minor}/bin/python {HERE}/benches/launches.py");
    let julia = |minor| format!("{run} {tools}/julia1{minor}/bin/julia {HERE}/benches/launches.jl");
    let cases = [
        ("Rust scope", format!("{run} {bench} kernscope")),
        ("Rust scope, recording on its own", format!("KERNSCOPE_OUTPUT=own {bench} kernscope")),
        ("Rust scope, off", format!("{bench} kernscope")),
        ("C scope", format!("{run} ./in_c")),
        ("C scope, off", "./in_c".into()),
        ("C scope with declared work", format!("{run} ./in_c work")),
        ("C scope with declared work, off", "./in_c work".into()),
        ("launch from C", format!("{run} ./in_c launch")),
        ("launch from C with declared work", format!("{run} ./in_c launch work")),
        ("puffin", format!("{bench} puffin")),
        ("tracing, with a bare registry and no clock", format!("{bench} tracing")),
        ("launch from 30 frames of Python 3.11", python(11)),
        ("launch from 30 frames of Python 3.14", python(14)),
        ("launch from 30 frames of Julia 1.10", julia(10)),
        ("launch from 30 frames of Julia 1.12", julia(12)),
    ];
    println!("ns for each, and its ratio to two counter reads (median of {ROUNDS})");
    for (title, command) in cases {
        let round = |_| (output(folder.path(), &command).trim().parse::<f64>().unwrap(), floor());
        let rounds: Vec<(f64, f64)> = (0..ROUNDS).map(round).collect();
        let ratio = median(rounds.iter().map(|(cost, floor)| cost / floor));
        println!("{title:<44}{:8.1} ns {ratio:5.2}×", median(rounds.iter().map(|(cost, _)| *cost)));
    }
}

fn output(folder: &Path, command: &str) -> String {
    let output = Command::new("sh").args(["-c", command]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// One label, inside one other scope.
fn in_rust(way: &str) -> f64 {
    fn repeat(scope: impl Fn(usize), mut between_batches: impl FnMut()) -> f64 {
        const BATCH: usize = 10_000;
        ns_per_launch(|| {
            for _ in 0..LAUNCHES / BATCH {
                (0..BATCH).for_each(&scope);
                between_batches();
            }
        })
    }
    match way {
        "kernscope" => {
            kernscope_record::region!("outer");
            let scope = |at| {
                kernscope_record::scope!();
                black_box(at);
            };
            repeat(scope, || {})
        }
        "puffin" => {
            puffin::set_scopes_on(true);
            let mut outer = puffin::profile_scope_custom!("outer");
            let scope = |at| {
                puffin::profile_scope!("inner");
                black_box(at);
            };
            // It keeps every scope until the outermost ends.
            repeat(scope, || {
                outer = None;
                puffin::GlobalProfiler::lock().new_frame();
                outer = puffin::profile_scope_custom!("outer");
            })
        }
        _ => tracing::subscriber::with_default(tracing_subscriber::registry(), || {
            let _outer = tracing::info_span!("outer").entered();
            repeat(|at| tracing::info_span!("inner").in_scope(|| _ = black_box(at)), || {})
        }),
    }
}
