use crate::sandbox::Sandbox;

/// A region with a labelled kernel, an unlabelled one that OpenMP carries out, and a bare OpenMP region.
fn built() -> (Sandbox, [String; 2]) {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -O2 -g -fopenmp $PROGRAMS/replay.c -o replay
        gcc -shared -fPIC -I$PACKAGES/nvidia/cu13/include $PROGRAMS/printing_tool.c -o tool.so");
    let kernel = |name, inside| {
        format!("begin_parallel_for id=1 dev=0 ptr=0 {name}\n{inside}end_parallel_for id=1\n")
    };
    let kernels = [kernel("labelled", ""), kernel("6Smooth", "openmp\n")].concat();
    sandbox.write("log", format!("init seq=0 version=1\nsettings\nmetadata a=b\npush step\n{kernels}openmp\npop\nfinalize\n"));
    let report = sandbox.profile("./replay < log");
    let sites = ["Smooth", "omp parallel"]
        .map(|name| format!("replay.c::{}::main", report.kernel(name)["line"]));
    (sandbox, sites)
}

#[test]
fn a_kokkos_tool_that_was_set_sees_what_it_would_have() {
    let (sandbox, _) = built();
    let expected = "init 1\nglobal fencing 1\na is b\npush step\nfor labelled\nend 42\nfor 6Smooth\nend 42\npop\nfinalize\n";
    for variable in ["KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"] {
        assert_eq!(
            sandbox.ok(&format!("{variable}=./tool.so kernscope run -o p.ksp ./replay < log")).out,
            expected
        );
        assert_eq!(sandbox.report("p.ksp").calls("labelled"), 1);
    }
    let own_call = sandbox.ok(
        "(head -1 log; echo event e) | KOKKOS_TOOLS_LIBS=./tool.so kernscope run -o p.ksp ./replay",
    );
    assert_eq!(own_call.out, "init 1\npush e\n");
    sandbox
        .with("KOKKOS_TOOLS_LIBS", "./absent.so")
        .profile("./replay < log")
        .warns(&["could not be loaded"]);
}

#[test]
fn forwarded_kernels_are_labelled_by_their_sites() {
    let (sandbox, [functor, pragma]) = built();
    let out = sandbox.ok("kernscope run -o p.ksp --forward tool.so ./replay < log").out;
    assert!(out.ends_with(&format!("push step\nfor labelled\nend 42\nfor {functor}\nend 42\nfor {pragma}\nend 42\npop\nfinalize\n")), "{out}");

    let ranges = format!(
        "global fencing 0\npush step\npush labelled\npop\npush {functor}\npop\npush {pragma}\npop\npop\n"
    );
    sandbox.ok("cp tool.so libroctx64.so");
    for (variable, tool) in
        [("NVTX_INJECTION64_PATH=./tool.so", "nvtx"), ("LD_LIBRARY_PATH=.", "roctx")]
    {
        assert_eq!(
            sandbox
                .ok(&format!("{variable} kernscope run -o p.ksp --forward {tool} ./replay < log"))
                .out,
            ranges
        );
        sandbox
            .profile(&format!("--forward {tool} ./replay < log"))
            .warns(&["Nothing was forwarded"]);
    }
    assert_eq!(sandbox.shell("kernscope run --forward absent.so true").code, Some(2));
}

#[test]
fn a_program_without_kokkos_can_feed_a_kokkos_tool() {
    let (sandbox, _) = built();
    let out = sandbox.ok("gcc -O2 -g -fopenmp $PROGRAMS/openmp.c && kernscope run -o p.ksp --forward tool.so ./a.out").out;
    assert!(
        out.starts_with("init 0\nfor openmp.c::10::in_tail_position\nend 42\n")
            && out.ends_with("finalize\n"),
        "{out}"
    );
}
