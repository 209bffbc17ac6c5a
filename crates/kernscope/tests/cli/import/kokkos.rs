//! The Kokkos tools' output.

use serde_json::json;

use super::support::{Report, SITE, fixture, fixture_text, pick};

#[test]
fn awkward_labels_survive_each_of_the_timers_formats() {
    for name in ["k46_odd.dat", "k46_odd.reader.txt", "k46_odd.writer.json"] {
        let report = Report::of(fixture(name));
        let (calls, ns) = report.totals("kernels");
        assert_eq!((calls, ns / 1000), (172, 415_543), "{name}");
        for label in ["two\nlines", r#"say "hi", a\b"#, "Δt"] {
            assert_eq!(
                pick(report.kernel(label), &["full_name", "calls"]),
                json!([label, 10]),
                "{name}"
            );
        }
        let largest = &report.list("kernels")[0];
        assert_eq!(pick(largest, SITE), json!(["miniapp.cpp", 26, "CalculateFluxes", false]));
        assert_eq!(report.branch(&["miniapp.cpp::80::Step"])["kind"], "region");
    }
}

#[test]
fn a_plain_label_is_not_demangled() {
    assert_eq!(Report::of(fixture("k46_odd.dat")).kernel("flux x")["name"], "flux x/y");
}

#[test]
fn a_backslash_in_valid_json_is_no_escape() {
    let text = "{\n\"kernel-data\": [{\n\"kernel-name\": \"\\theta\",\n\"call-count\": 1,\n\
                \"total-time\": 1,\n\"kernel-type\": \"PARALLEL_FOR\"}]}";
    assert_eq!(Report::piped(text).list("kernels")[0]["name"], r"\theta");
}

#[test]
fn reads_the_timers_text_of_every_period() {
    let summary = "Total Execution Time (incl. Kokkos + Non-Kokkos:   2.00000 seconds\n\
                   Total Time in Kokkos kernels:   1.50000 seconds\n";
    let entries = [
        "        flux x 1.50000 30 0.05000 100.000 75.000\n",
        "Kernels: \n\n   flux x (ParFor)  1.50000 30 0.05000 100.000 75.000\n",
        "- flux x\n (ParRed)   1.500000 30 0.050000 -nan inf\n",
        "- flux x\n\" (Single) \" 1.500000 30 0.050000 100.0 75.0\n",
        "- flux x\n (ParFor)  ;1.500000;30;0.050000;100.0;75.0\n",
    ];
    for entry in entries {
        let report = Report::piped(format!("{entry}{summary}"));
        let row = pick(&report.list("kernels")[0], &["name", "calls", "total_ns"]);
        assert_eq!(
            (row, &report.0["wall_ns"]),
            (json!(["flux x", 30, 1_500_000_000]), &json!(2_000_000_000)),
            "{entry}"
        );
    }
}

#[test]
fn reads_space_time_stack_of_every_period() {
    let rows =
        ["50.0% 0.0% 4", "1.00e+00 sec 50.0% 0.0% 4", "1.00e+00 sec 50.0% 100.0% 0.0% ------ 4"];
    for figures in rows {
        let report = Report::piped(format!(
            "TOTAL TIME: 2 seconds\nTOP-DOWN TIME TREE:\n|-> {figures} step [region]\n    \
             |-> {figures} 3 point [x] [for]\nBOTTOM-UP TIME TREE:\n|-> {figures} 3 point [x] [for]\n"
        ));
        let kernel = report.branch(&["step", "3 point [x]"]);
        assert_eq!(pick(kernel, &["calls", "total_ns"]), json!([4, 1_000_000_000]), "{figures}");
        assert_eq!(report.list("kernels").len(), 1);
    }
}

#[test]
fn a_cut_file_is_never_taken_for_whole() {
    let bytes = std::fs::read(fixture("k46_odd.dat")).unwrap();
    assert!(Report::piped(&bytes[..1000]).warns("truncated in the record at byte"));
    for name in ["k46_odd.reader.txt", "k46_clean.sts.txt"] {
        assert!(Report::piped(&fixture_text(name)[..1000]).warns("may be truncated"), "{name}");
    }
}

#[test]
fn a_file_from_a_big_endian_machine_is_read() {
    let fields: [&[u8]; 8] = [
        &2f64.to_be_bytes(),
        &33u32.to_be_bytes(),
        &1u32.to_be_bytes(),
        b"k",
        &2u64.to_be_bytes(),
        &1f64.to_be_bytes(),
        &0.5f64.to_be_bytes(),
        &9u32.to_be_bytes(),
    ];
    assert_eq!(Report::piped(fields.concat()).totals("kernels"), (2, 1_000_000_000));
}
