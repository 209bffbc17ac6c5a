//! `kernscope env`. There is no GPU here, so scripts stand in for the vendor's tools.

use super::sandbox::{Sandbox, changes};

const NVIDIA_SMI: &str = r#"
case $1 in --query-gpu=*) echo 6.1; echo 6.1; exit; esac
gpu='<gpu><product_name>Quadro Q</product_name><serial>0324917</serial><uuid>GPU-8932f937</uuid></gpu>'
echo "<nvidia_smi_log><driver_version>535.54.03</driver_version><cuda_version>12.2</cuda_version>"
echo "<attached_gpus>2</attached_gpus>$gpu$gpu</nvidia_smi_log>""#;

fn with_toolkit(release: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.stand_in("nvidia-smi", NVIDIA_SMI);
    sandbox.stand_in(
        "nvcc",
        &format!("echo 'Cuda compilation tools, release {release}, V{release}.48'"),
    );
    sandbox
}

#[test]
fn warns_of_a_toolkit_that_does_not_fit() {
    let warnings = |release| {
        with_toolkit(release).kernscope("env --timeout 60 --json").json(0)["warnings"].to_string()
    };
    assert!(!warnings("12.2").contains("CUDA"));
    assert!(warnings("12.6").contains(
        "newer than the driver, which supports up to CUDA 12.2. Compiled kernels still run"
    ));
    let dropped = warnings("13.0");
    assert_eq!(dropped.matches("has dropped the Quadro Q (compute capability 6.1)").count(), 1);
    assert!(dropped.contains("will not start"));
}

#[test]
fn no_secret_serial_number_or_user_name_gets_in() {
    let mut sandbox = with_toolkit("12.2");
    sandbox.set("USER", "lovelace");
    sandbox.set("OMP_NUM_THREADS", "8");
    sandbox.set("CUDA_API_TOKEN", "hunter2");
    sandbox.set("CFLAGS", "-O2 -DAPI_KEY=hunter2");
    sandbox.set("CUDA_VISIBLE_DEVICES", "GPU-8932f937-d72c");
    sandbox.set(
        "LD_LIBRARY_PATH",
        format!("{}/lib:/scratch/lovelace/lib", sandbox.path("home").display()),
    );
    sandbox.write(
        "requirements.txt",
        "a @ git+https://lovelace:hunter2@example.org/lovelace/a.git@abcdef12\n",
    );
    for arguments in ["env --timeout 60", "env --timeout 60 --json"] {
        let ran = sandbox.kernscope(arguments);
        for private in
            ["hunter2", "lovelace", "8932f937", "0324917", &sandbox.path("").display().to_string()]
        {
            assert!(!ran.text(0).contains(private), "{private} is in {}", ran.stdout);
        }
        for public in
            ["OMP_NUM_THREADS", "~/lib:/scratch/USER/lib", "example.org/USER/a.git", "535.54.03"]
        {
            assert!(ran.stdout.contains(public), "{public} is not in {}", ran.stdout);
        }
    }
}

#[test]
fn the_block_and_the_json_say_the_same_and_both_compare() {
    let mut sandbox = with_toolkit("13.0");
    sandbox.set("OMP_PLACES", "{0,1}, {2}");
    sandbox.write(
        "requirements.txt",
        "torch==2.1.0+cu118\nsix==1.16.0\nb @ git+https://example.org/b.git@abcdef1234567890\n",
    );
    sandbox.kernscope("env --timeout 60 --json >../before.json").text(0);
    let block = sandbox.kernscope("env --timeout 60").text(0).to_owned();
    assert!(block.contains("GPUs: 2\n  GPUs 0-1  Quadro Q; compute capability: 6.1\n"), "{block}");
    sandbox.write("../before.md", format!("It fails here:\n\n```\n{block}```\n"));
    let same = sandbox.kernscope("env diff --json ../before.json ../before.md").json(0);
    assert_eq!(same["unknown"], serde_json::json!([]));

    sandbox.set("CUDA_LAUNCH_BLOCKING", "1");
    sandbox
        .stand_in("icpx", "echo 'Intel(R) oneAPI DPC++/C++ Compiler 2024.1.0 (2024.1.0.20240308)'");
    sandbox.write(
        "requirements.txt",
        "torch==2.2.0\nb @ git+https://example.org/b.git@abcdef1234567890\n",
    );
    sandbox.kernscope("env --timeout 60 --json >../after.json").text(0);
    for before in ["json", "md"] {
        let diff =
            sandbox.kernscope(&format!("env diff --json ../before.{before} ../after.json")).json(1);
        assert_eq!(
            changes(&diff["machine"]),
            ["CUDA_LAUNCH_BLOCKING | - | 1", "icpx | - | 2024.1.0"]
        );
        assert_eq!(changes(&diff["packages"]), ["torch | 2.1.0+cu118 | 2.2.0", "six | 1.16.0 | -"]);
    }
}

#[test]
fn a_stuck_tool_costs_only_its_own_answer() {
    let sandbox = Sandbox::new();
    sandbox.stand_in("nvidia-smi", "trap '' TERM; exec sleep 600");
    sandbox.write("Cargo.lock", "[[package]]\nname = \n");
    let snapshot = sandbox.kernscope("env --json --timeout 1").json(0);
    let warnings = snapshot["warnings"].to_string();
    assert!(
        warnings.contains("No answer in time from nvidia-smi") && warnings.contains("Cargo.lock:2"),
        "{warnings}"
    );
    assert!(snapshot["gpu_count"].is_null() && snapshot["machine"].to_string().contains("Kernel"));
}

#[test]
fn profiles_hold_the_environment_though_a_tool_is_stuck() {
    let mut sandbox = Sandbox::new();
    sandbox.stand_in("nvidia-smi", "exec sleep 600");
    for (name, threads, torch) in [("before", "2", "2.1.0"), ("after", "4", "2.2.0")] {
        sandbox.set("OMP_NUM_THREADS", threads);
        sandbox.write("requirements.txt", format!("torch=={torch}\n"));
        sandbox.kernscope(&format!("run -o {name}.ksp -- sleep 0.3")).text(0);
    }
    sandbox.shell("mkdir ranks; mv after.ksp ranks");
    let diff = sandbox.kernscope("env diff --json before.ksp ranks").json(1);
    assert_eq!(changes(&diff["machine"]), ["OMP_NUM_THREADS | 2 | 4"]);
    assert_eq!(changes(&diff["packages"]), ["torch | 2.1.0 | 2.2.0"]);
}
