//! MPI's calls, seen by one library in both implementations and every binding.

use std::collections::BTreeSet;
use std::fs;

use serde_json::json;

use super::{Mpi, call};
use crate::sandbox::{Report, Sandbox, programs};

/// Runs `command` on two ranks, and checks that it prints and writes what it does by itself.
fn profiled(sandbox: &Sandbox, command: &str) -> Report {
    let outcome = |line: String| {
        let out = sandbox.ok(&format!("rm -f numbers; {line}")).out;
        (out, fs::read(sandbox.path("numbers")).unwrap())
    };
    let alone = outcome(format!("$MPIRUN -n 2 {command}"));
    assert_eq!(alone.0, "2323\n");
    assert_eq!(outcome(format!("$MPIRUN -n 2 kernscope run -o job -- {command}")), alone);
    sandbox.report("job")
}

/// Checks that each marked call has one row, at its line, and that `others` are all the rest.
fn check_calls(report: &Report, program: &str, marked: &[(&str, &str, u64)], others: &[&str]) {
    for &(name, mark, calls) in marked {
        let (row, line) = (call(report, name), crate::sandbox::line(program, mark));
        let expected = json!([programs().join(program), line, 2 * calls]);
        assert_eq!(json!([row["file"], row["line"], row["calls"]]), expected, "{name}");
    }
    // MPICH looks for OpenCL devices as it starts.
    let rows = report.list("api_calls").iter().filter(|row| row["runtime"] != "OpenCL");
    let names = rows.map(|row| row["name"].as_str().unwrap());
    let expected = marked.iter().map(|it| it.0).chain(others.iter().copied());
    assert_eq!(BTreeSet::from_iter(names), BTreeSet::from_iter(expected));
    report.warns(&[]);
}

fn from_c(mpi: Mpi) {
    let report = profiled(&mpi.built(), "./app calls");
    let marked = [
        ("MPI_Irecv", "irecv", 3),
        ("MPI_Isend", "isend", 3),
        ("MPI_Waitall", "waitall", 3),
        ("MPI_Sendrecv", "sendrecv", 1),
        ("MPI_Rget_accumulate", "rget", 1),
        ("MPI_File_write_at_all", "write", 1),
        ("MPI_Allreduce", "allreduce", 1),
    ];
    let others = "MPI_Init MPI_Barrier MPI_Win_allocate MPI_Win_lock MPI_Wait MPI_Win_unlock \
                  MPI_Win_free MPI_File_open MPI_File_close MPI_Send MPI_Finalize";
    check_calls(&report, "mpi.c", &marked, &Vec::from_iter(others.split(' ')));
    let node = report.node(&["MPI_Allreduce"]);
    assert_eq!(
        json!([node["kind"], node["operation"], node["function"]]),
        json!(["api", "collective", "exchange"])
    );
}

#[test]
fn open_mpi_from_c() {
    from_c(Mpi::Open);
}

#[test]
fn mpich_from_c() {
    from_c(Mpi::Mpich);
}

fn from_fortran(mpi: Mpi) {
    let sandbox = mpi.sandbox();
    for binding in [77, 90, 2008] {
        sandbox.ok(&format!(
            "$MPIFORT -O1 -g -w -fallow-argument-mismatch -ffree-line-length-none -DBINDING={binding} $PROGRAMS/mpi.F90 -o app"
        ));
        let ran = sandbox.ok("rm -f numbers; kernscope run -o job -- $MPIRUN -n 2 ./app");
        assert_eq!(ran.out, "21\n");
        assert_eq!(fs::read(sandbox.path("numbers")).unwrap(), [1, 0, 0, 0, 0, 0, 0, 0]);
        let marked = [
            ("MPI_Irecv", "irecv", 3),
            ("MPI_Send", "send", 3),
            ("MPI_Wait", "wait", 3),
            ("MPI_Sendrecv", "sendrecv", 1),
            ("MPI_Put", "put", 1),
            ("MPI_File_open", "open", 1),
            ("MPI_Allreduce", "allreduce", 1),
        ];
        let others = "MPI_Init MPI_Win_create MPI_Win_fence MPI_Win_free MPI_File_write_at_all \
                      MPI_File_close MPI_Finalize";
        check_calls(&sandbox.report("job"), "mpi.F90", &marked, &Vec::from_iter(others.split(' ')));
    }
}

#[test]
fn open_mpi_from_fortran() {
    from_fortran(Mpi::Open);
}

#[test]
fn mpich_from_fortran() {
    from_fortran(Mpi::Mpich);
}

/// A hook passes on 14 words, of which Fortran takes one for the status.
#[test]
fn every_hook_is_in_both_headers_and_takes_only_words() {
    for mpi in [Mpi::Open, Mpi::Mpich] {
        let sandbox = mpi.sandbox();
        let header = sandbox.ok("echo '#include <mpi.h>' | $MPICC -E -P -x c -").out;
        let symbols = sandbox.ok("nm -D --defined-only --format=just-symbols $(kernscope lib)").out;
        let hooks: Vec<&str> =
            symbols.lines().filter(|it| it.starts_with("MPI_") && *it != "MPI_Pcontrol").collect();
        assert!(hooks.len() > 150);
        for hook in hooks {
            let (_, rest) = header.split_once(&format!("int {hook}(")).expect(hook);
            let parameters = rest.split(')').next().unwrap();
            let is_odd = ["double", "float", "..."].iter().any(|it| parameters.contains(it));
            assert!(parameters.split(',').count() <= 13 && !is_odd, "{hook}({parameters})");
        }
    }
}
