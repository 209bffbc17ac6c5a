//! Each way of starting a job gives one profile and one report, however the job ends.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use super::{Mpi, assert_one_report, call, check_job, of_ranks};
use crate::sandbox::number;

fn before_and_after_the_launcher(mpi: Mpi) {
    let sandbox = mpi.built();
    // Each takes the place of the one before, which had other ranks.
    sandbox.ok("kernscope run -o job -- true");
    assert_one_report(&sandbox.ok("$MPIRUN -n 3 kernscope run -o job --wait 1m -- ./app").err, 3);
    check_job(&sandbox.report("job"), 3);
    assert_one_report(&sandbox.ok("kernscope run -o job -- $MPIRUN -n 1 ./app : -n 1 app").err, 2);
    check_job(&sandbox.report("job"), 2);
    let csv = sandbox.ok("kernscope export job --format csv -o -").out;
    assert_eq!(csv.lines().count(), 2, "{csv}");
    sandbox.ok("kernscope env diff job job && kernscope compare job job");
    // Both ranks ran the one kernel, whose code is in neither's own file.
    assert_eq!(sandbox.ok("ls job/code-*/* | wc -l").out, "1\n");
    assert!(sandbox.ok("kernscope code show job --kernel work").out.contains("usleep"));
    assert_eq!(
        sandbox.shell("cp job/rank-1.ksp . && kernscope code show rank-1.ksp").code,
        Some(2)
    );
    sandbox.ok("kernscope run -o job -- true && test -f job");

    sandbox.ok("for job in 1 2; do $MPIRUN -n 2 kernscope run --no-report -- true; done");
    assert_eq!(sandbox.ok("ls kernscope-job-*.ksp/rank-1.ksp | wc -l").out, "2\n");
}

#[test]
fn open_mpi_before_and_after() {
    before_and_after_the_launcher(Mpi::Open);
}

#[test]
fn mpich_before_and_after() {
    before_and_after_the_launcher(Mpi::Mpich);
}

#[test]
fn slurm_steps_are_jobs_and_a_batch_script_is_not() {
    let sandbox = Mpi::Open.sandbox();
    sandbox.ok("gcc -O2 -g -w $PROGRAMS/lifetime.c -lm -o app");
    sandbox.write(
        "batch",
        "#!/bin/sh -e
        srun -e after-%t kernscope run -o after --wait 1m -- sh -c './app exit; true'
        kernscope run -o before -- srun --mpi=pmi2 -n 2 -J test --export=NONE /bin/sh -c './app exit; true'
        srun --mpi=pmix -N 1 -n 2 -e pmix-%t kernscope run --wait 1m -- true
        kernscope run -o alone -- sh -c './app exit; true'
        touch done",
    );
    let wait = "sbatch -n 3 -o log batch; until [ -e done ] || [ -z \"$(squeue -h)\" ]; do sleep 0.1; done";
    let log = sandbox.ok(&format!("bash $PROGRAMS/slurm.sh sh -c '{wait}'; cat log")).out;
    for (profile, ranks) in [("after", 3), ("before", 2), ("alone", 1)] {
        assert!(sandbox.path(profile).exists(), "{profile}: {log}");
        let report = sandbox.report(profile);
        assert_eq!((report.0["ranks"].as_u64(), report.calls("before")), (Some(ranks), 5 * ranks));
        report.warns(&["Region `all` was still open"]);
    }
    assert_one_report(&sandbox.ok("cat after-*").out, 3);
    assert_eq!(sandbox.report("kernscope-job-1.2.ksp").0["ranks"], 2);
}

/// Two loopback addresses stand for nodes, and a script for `ssh`.
#[test]
fn nodes_share_only_the_output_and_inherit_no_environment() {
    let sandbox = Mpi::Mpich.built().with("KERNSCOPE_TRACE", "1").with("KERNSCOPE_SKIP", "work");
    sandbox.write(
        "ssh",
        "#!/bin/sh
        while [ \"${1#-}\" != \"$1\" ]; do shift; done
        node=$PWD/$1; shift; mkdir $node; cd /
        exec env -i PATH=/usr/bin:/bin HOME=$node TMPDIR=$node UCX_TLS=self,posix MPIR_CVAR_NUM_CLIQUES=1 sh -c \"$*\"",
    );
    let ran = sandbox
        .ok("chmod +x ssh; kernscope run -o job -- mpiexec.mpich -genvnone -iface lo \
        -launcher ssh -launcher-exec $PWD/ssh -hosts 127.0.0.2,127.0.0.3 -n 2 ./app");
    assert_one_report(&ran.err, 2);
    assert_eq!(sandbox.ok("ls 127.0.0.?/.cache/kernscope/*/* | wc -l").out, "2\n");
    let json = sandbox.ok("env -u KERNSCOPE_SKIP kernscope report --json --view trace job").out;
    let report = crate::sandbox::Report(serde_json::from_str(&json).unwrap());
    assert_eq!(report.list("trace").len(), 3);
    assert!(report.list("kernels").iter().all(|row| row["function"] == "main"), "{json}");
}

#[test]
fn a_job_is_repeated_from_outside_the_launcher() {
    let sandbox = Mpi::Mpich.built();
    let ran = sandbox.ok("kernscope run --repeat 3 -o job -- $MPIRUN -n 2 ./app");
    assert!(ran.err.contains("3 runs"), "{}", ran.err);
    let report = sandbox.report("job");
    check_job(&report, 2);
    assert!(report.list("kernels")[0]["per_rank"].is_object());
    assert_eq!(sandbox.report("job --rank 1").list("kernels")[0]["calls"], 2);
    let ran = sandbox.shell("$MPIRUN -n 2 kernscope run --repeat 3 -o job -- ./app");
    assert!(ran.code != Some(0) && ran.err.contains("before the launcher"), "{}", ran.err);
}

#[test]
fn ranks_that_a_script_starts_are_told_apart() {
    let sandbox = Mpi::Mpich.built();
    let report = sandbox.profile("-- sh -c \"$MPIRUN -n 2 ./app\"");
    report.warns(&["any on other nodes are missing"]);
    assert_eq!(of_ranks(&report, "rank"), [0, 1]);
    assert_eq!(sandbox.report("p.ksp --rank 1").list("kernels")[0]["calls"], 2);
}

#[test]
fn a_rank_that_crashes_is_named_and_the_others_keep_their_counts() {
    for mpi in [Mpi::Open, Mpi::Mpich] {
        let sandbox = mpi.built();
        let ran = sandbox.shell("ulimit -c 0; kernscope run -o job -- $MPIRUN -n 2 ./app crash");
        assert_ne!(ran.code, Some(0));
        assert!(ran.err.contains("Rank 1: ended by signal 11"), "{}", ran.err);
        let report = sandbox.report("job");
        assert_eq!(report.0["signal"], 11);
        report.site("mpi.c", "work", "work", 3);
    }
}

#[test]
fn a_running_job_is_reported_and_a_time_limit_loses_nothing() {
    let sandbox = Mpi::Mpich.built();
    let mut command = sandbox.command("bash");
    command.args(["-c", "exec $MPIRUN -n 2 kernscope run -o job -- ./app hang"]).process_group(0);
    let mut launcher = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(launcher.stdout.take().unwrap()).lines();
    let programs = [(); 2].map(|()| lines.next().unwrap().unwrap()).join(" ");
    // A rank says that it has begun just after it starts its program.
    sandbox.ok(
        "timeout 60 sh -c 'until [ -e job/rank-0.ksp -a -e job/rank-1.ksp ]; do sleep 0.05; done'",
    );
    sandbox.ok(
        "timeout 60 sh -c 'until kernscope report job | grep -q MPI_Wait; do sleep 0.05; done'",
    );
    let running = sandbox.report("job");
    running.warns(&["Ranks 0-1: still running", "Rank 0: A call of `MPI_Wait` had not finished"]);
    running.site("mpi.c", "work", "work", 3);

    // The scheduler's two signals, and then the nodes are out of reach.
    sandbox.ok(&format!(
        "supervisors=$(for pid in {programs}; do cut -d' ' -f4 /proc/$pid/stat; done)
        kill -TERM $supervisors {programs}
        until [ $(grep -la '\"wall_ns\":[0-9]' job/rank-* | wc -l) = 2 ] && grep -qa MPI_Wait job/rank-0.ksp || ((SECONDS > 60)); do sleep 0.05; done
        kill -KILL $supervisors {programs}; rm -r tmp/*"
    ));
    launcher.wait().unwrap();
    let kept = sandbox.report("job");
    kept.warns(&["counted up to the last save", "Rank 0: A call of `MPI_Wait`"]);
    assert!(of_ranks(&kept, "waiting_ns")[0] >= number(&call(&kept, "MPI_Wait")["total_ns"]));
    kept.site("mpi.c", "work", "work", 3);
    assert_eq!(call(&kept, "MPI_Barrier")["calls"], 2);
}
