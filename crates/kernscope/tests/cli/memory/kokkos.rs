//! On Debian's Kokkos.

use serde_json::{Value, json};

use super::check;
use crate::sandbox::{Report, Sandbox, line};

const PROGRAM: &str = "memory/views.cpp";
/// What is held beside `tmp` and Kokkos' own scratch memory.
const BIG: u64 = 64 << 20;

pub fn with_views() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("g++ -O1 -g -w -I/usr/include/trilinos $PROGRAMS/memory/views.cpp -ltrilinos_kokkoscore -o app");
    sandbox
}

/// One test, since the program takes seconds to compile.
#[test]
fn views_have_their_lines_however_the_program_ends_and_are_compared() {
    let sandbox = with_views();
    a_whole_run(&sandbox);
    deaths(&sandbox);
    a_job(&sandbox);
    comparisons(&sandbox);
}

fn a_whole_run(sandbox: &Sandbox) {
    let report = sandbox.profile("./app 1024");
    let row = |name| report.row("allocations", json!({ "name": name }));
    assert_eq!(
        json!([row("big")["line"], row("big")["at_peak_bytes"]]),
        json!([line(PROGRAM, "big"), BIG])
    );
    check(&report, "Host", PROGRAM, "lost", [1, 4096, 4096]);
    let tmp = check(&report, "Host", PROGRAM, "tmp", [5, 8192, 0]);
    assert_eq!(tmp["total_ns"], report.kernel("Kokkos::View::initialization [tmp]")["total_ns"]);
    let at_peak: u64 =
        report.list("allocations").iter().filter_map(|it| it["at_peak_bytes"].as_u64()).sum();
    report.row("memory", json!({ "space": "Host", "peak_bytes": at_peak }));
    assert_eq!(report.0["out_of_memory"], Value::Null);

    let text = sandbox.ok("kernscope report p.ksp --view memory").out;
    let (_, repeated) = text.split_once("Allocated over and over").unwrap();
    let repeated = repeated.split("\n\n").next().unwrap();
    assert!(
        text.contains("Never freed: 4.00 KiB")
            && repeated.contains("tmp")
            && !repeated.contains("big"),
        "{text}"
    );
    for _ in 0..2 {
        sandbox.ok("kernscope export p.ksp --format csv --view allocations -o rows.csv");
    }
    assert!(sandbox.ok("cat rows.csv").out.contains(&format!(",1,{BIG},0,{BIG},0,")));
}

fn deaths(sandbox: &Sandbox) {
    let third_line = |ending: &str| {
        sandbox.shell(&format!("kernscope run -o {ending}.ksp ./app 1024 {ending}"));
        sandbox.ok(&format!("kernscope report {ending}.ksp")).out.lines().nth(2).unwrap().to_owned()
    };
    let failure = format!(
        "views.cpp:{} main asked Host for 1.00 PiB (huge) while 64.0 MiB was held.",
        line(PROGRAM, "huge")
    );
    assert_eq!(third_line("abort"), format!("Out of memory: {failure}"));
    assert!(third_line("kill").starts_with("The program was killed while it held 64.0 MiB."));
    check(&sandbox.report("kill.ksp"), "Host", PROGRAM, "tmp", [1, 8192, 8192]);
    assert!(!third_line("catch").contains("memory"));
    assert!(
        sandbox
            .ok("kernscope report catch.ksp --view memory")
            .out
            .contains(&format!("went on: {failure}"))
    );
}

fn a_job(sandbox: &Sandbox) {
    sandbox.ok("for rank in 0 1 2 3; do
        OMPI_COMM_WORLD_RANK=$rank OMPI_COMM_WORLD_SIZE=4 kernscope run --no-report -o job ./app 1024 & done; wait");
    assert_eq!(check(&sandbox.report("job"), "Host", PROGRAM, "tmp", [5, 16384, 0])["rank"], 1);
    check(&sandbox.report("job --rank 2"), "Host", PROGRAM, "tmp", [5, 8192, 0]);
}

fn comparisons(sandbox: &Sandbox) {
    sandbox.ok("kernscope run --repeat 2 -o more.ksp ./app 1048576");
    let compare = |arguments: &str| sandbox.shell(&format!("kernscope compare {arguments}"));
    let failed = compare("p.ksp more.ksp --fail-memory-over 10");
    let cause = format!("Host at +12.5%, most of it views.cpp:{} main tmp", line(PROGRAM, "tmp"));
    assert!(failed.code == Some(1) && failed.out.contains(&cause), "{}", failed.out);
    let changes = Report(serde_json::from_str(&compare("p.ksp more.ksp --json").out).unwrap());
    changes
        .row("allocations", json!({ "name": "tmp", "before_bytes": 8192, "after_bytes": 8 << 20 }));
    assert_eq!(changes.list("allocations").len(), 1);
    for (sides, percent, code) in
        [("p.ksp more.ksp", 13, 0), ("more.ksp p.ksp", 0, 0), ("p.ksp abort.ksp", 10, 2)]
    {
        assert_eq!(
            compare(&format!("{sides} --fail-memory-over {percent}")).code,
            Some(code),
            "{sides}"
        );
    }
    sandbox.ok("kernscope run -o none.ksp true");
    assert!(
        compare("none.ksp p.ksp --fail-memory-over 10")
            .err
            .contains("none.ksp has no record of Host")
    );
}
