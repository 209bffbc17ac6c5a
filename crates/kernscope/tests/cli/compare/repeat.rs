use crate::sandbox::Sandbox;

#[test]
fn a_report_is_of_the_mean_run_and_each_run_reads_the_input_anew() {
    let sandbox = Sandbox::new();
    sandbox.write("input", "text\n");
    sandbox.ok("gcc -O2 -g -fopenmp $PROGRAMS/hydro.c -o app");
    let ran =
        sandbox.ok("kernscope run --repeat 3 -o p.ksp -- sh -c 'cat; ./app >/dev/null' <input");
    assert_eq!(ran.out, "text\n".repeat(3));
    for words in ["10 launches from 2 sites", "as the mean of 3 runs"] {
        assert!(ran.err.contains(words), "{}", ran.err);
    }
    let report = sandbox.report("p.ksp");
    report.site("hydro.c", "fluxes", "fluxes", 5);
    assert_eq!((&report.0["runs"], &report.0["ranks"]), (&3.into(), &1.into()));
    sandbox.ok("mkdir all; cp p.ksp all/a.ksp; cp p.ksp all/b.ksp");
    let compared = sandbox.compare("p.ksp all");
    assert_eq!((&compared.0["before_runs"], &compared.0["after_runs"]), (&3.into(), &6.into()));
}

#[test]
fn a_run_that_fails_ends_the_series_and_is_left_out_of_the_mean() {
    let sandbox = Sandbox::new();
    let ran = sandbox.shell("kernscope run --repeat 5 -o p.ksp -- sh -c 'echo >>count; test $(wc -l <count) -lt 3 || exit 7'");
    assert_eq!((ran.code, sandbox.ok("wc -l <count").out.trim()), (Some(7), "3"));
    assert!(ran.err.contains("Run 3 of 5 failed"), "{}", ran.err);
    assert_eq!(sandbox.report("p.ksp").0["runs"], 2);
    assert_eq!(sandbox.shell("kernscope run --repeat 0 -- true").code, Some(2));
}

#[test]
fn a_series_that_is_killed_keeps_every_finished_run() {
    let sandbox = Sandbox::new();
    sandbox.shell("kernscope run --repeat 9 -o p.ksp -- sh -c 'echo >>count; test $(wc -l <count) -lt 5 || kill -9 $PPID'");
    assert_eq!(sandbox.report("p.ksp").0["runs"], 4);
}
