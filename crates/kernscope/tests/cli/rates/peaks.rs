use std::fs;

use serde_json::{Value, json};

use super::{assert_near, host_program, real};
use crate::sandbox::Report;

#[test]
fn a_measured_peak_goes_into_later_profiles_of_that_machine() {
    let sandbox = host_program();
    assert!(sandbox.ok("kernscope peak --show").out.contains("has not been measured"));
    let refused = sandbox.shell("kernscope run --no-report -o p.ksp -- kernscope peak");
    assert!(refused.code == Some(2) && refused.err.contains("would disturb"), "{}", refused.err);
    assert_eq!(sandbox.profile("./app").list("peaks").len(), 0);

    let measured =
        Report(serde_json::from_str(&sandbox.ok("kernscope peak --time 10ms --json").out).unwrap());
    let [host, device] =
        ["host", "OpenCL"].map(|it| measured.row("peaks", json!({ "runtime": it })));
    for (peak, key) in [host, device]
        .into_iter()
        .flat_map(|it| ["bytes_per_s", "fp64_per_s", "fp32_per_s"].map(|key| (it, key)))
    {
        assert!((1e7..1e14).contains(&real(&peak[key])), "{peak}");
    }

    sandbox.write("k.cl", "kernel void flux(global float *x) { x[get_global_id(0)] += 1; }\nkernel void halo(global float *x) {}");
    sandbox.ok(
        "sed 's/^ *clEnqueueNDRangeKernel(queue, flux/if (step) KERNSCOPE_KERNEL_WORK(8 * cells, cells); &/' $PROGRAMS/opencl_file.c |
         gcc -g -include kernscope.h -xc - -lOpenCL -o opencl && kernscope run -o opencl.ksp ./opencl k.cl",
    );
    sandbox.ok("kernscope run -o p.ksp ./app");
    // Two ranks on one node, as Slurm starts them.
    sandbox.ok(
        "for rank in 1 0; do SLURM_JOB_ID=1 SLURM_STEP_ID=0 SLURM_PROCID=$rank SLURM_NTASKS=2 kernscope run --no-report -o job ./app & done; wait",
    );

    // From here on it is another machine with the same home, or else the same name.
    let folder = sandbox.path("cache/kernscope/peaks");
    let mut files = folder.read_dir().unwrap().map(|it| it.unwrap().path());
    let file = files.find(|it| it.extension().unwrap() == "json").unwrap();
    let mut remembered: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    fs::rename(&file, folder.join("another-node.json")).unwrap();
    remembered["hardware"]["threads"] = 9999.into();
    fs::write(file, remembered.to_string()).unwrap();

    for (input, row, peak, ranks) in [
        (
            "opencl.ksp",
            json!({ "name": "flux", "on": "device", "calls": 3, "all_calls": 4 }),
            device,
            1.0,
        ),
        ("p.ksp", json!({ "name": "worker", "bytes": 2100.0 }), host, 1.0),
        ("job", json!({ "name": "worker", "bytes": 4200.0 }), host, 2.0),
        ("job --rank 1", json!({ "name": "worker", "bytes": 2100.0 }), host, 2.0),
    ] {
        let report = sandbox.report(input);
        let row = report.row("rates", row);
        assert_near(
            &row["bandwidth_share"],
            ranks * real(&row["bytes_per_s"]) / real(&peak["bytes_per_s"]),
        );
        assert_eq!(report.0["metadata"], json!({}));
    }
    assert_eq!(sandbox.profile("./app").list("peaks").len(), 0);
}
