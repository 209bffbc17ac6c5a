//! Caliper's output.

use serde_json::json;

use super::support::{Report, fixture, fixture_text, pick};

const SECOND_LOOP: [&str; 4] =
    ["RAJAPerf", "Polybench", "Polybench_JACOBI_1D", "POLYBENCH_JACOBI_1D_2"];

const ATTRIBUTES: &str = "\
__rec=node,id=12,attr=10,data=276,parent=3
__rec=node,id=13,attr=8,data=region,parent=12
__rec=node,id=14,attr=10,data=2113,parent=5
__rec=node,id=15,attr=8,data=scale#sum#time.duration.ns,parent=14
__rec=node,id=16,attr=10,data=1612,parent=3
";

#[test]
fn a_trace_and_split_json_give_the_same_tree() {
    for name in ["api.trace.cali", "api.split.json"] {
        let report = Report::of(fixture(name));
        let times = pick(report.branch(&SECOND_LOOP), &["total_ns", "self_ns"]);
        assert_eq!(times, json!([10_500_000, 10_000_000]), "{name}");
        assert_eq!(report.totals("api_calls").1, 2_400_000);
        assert_eq!(report.0["metadata"]["variant"], "Base_Seq");
    }
}

#[test]
fn a_region_keeps_the_name_of_its_attribute() {
    let report = Report::of(fixture("api.trace.cali"));
    let seen = pick(report.branch(&SECOND_LOOP), &["kind", "operation", "calls"]);
    assert_eq!(seen, json!(["subkernel", "subkernel", 5]));
}

#[test]
fn a_kokkos_kernel_is_a_kernel() {
    let report = Report::piped(format!(
        "{ATTRIBUTES}__rec=node,id=20,attr=8,data=kernel_type,parent=3
__rec=node,id=21,attr=13,data=flux\\,x\\=1
__rec=node,id=22,attr=20,data=kokkos.parallel_for,parent=21
__rec=ctx,ref=22,attr=15,data=1.5e-3
"
    ));
    assert_eq!(report.kernel("flux,x=1")["total_ns"], 1_500_000);
}

#[test]
fn whole_numbers_with_no_unit_are_microseconds() {
    let report = Report::piped(
        r#"{"data": [[2500.0, 0]], "columns": ["sum#time.duration", "path"],
            "column_metadata": [{"is_value": true}, {"is_value": false}], "nodes": [{"label": "main"}]}"#,
    );
    assert_eq!(report.branch(&["main"])["total_ns"], 2_500_000);
    assert!(report.warns("taken to be microseconds"));
}

#[test]
fn a_calls_own_time_stays_apart_from_what_it_launched() {
    let report = Report::piped(format!(
        "{ATTRIBUTES}__rec=node,id=20,attr=8,data=cupti.runtimeAPI,parent=12
__rec=node,id=21,attr=8,data=sum#scale#cupti.activity.duration,parent=14
__rec=node,id=22,attr=20,data=cudaLaunchKernel
__rec=ctx,ref=22,attr=15=21,data=1=2
"
    ));
    assert_eq!(report.totals("api_calls").1, 1_000_000_000);
    assert_eq!(report.branch(&["[kernels and copies]"])["device_ns"], 2_000_000_000);
}

#[test]
fn globals_about_the_user_and_the_environment_are_dropped() {
    let names = ["user", "MY_TOKEN", "variant"];
    let globals = names
        .iter()
        .zip(30..)
        .map(|(name, id)| format!("__rec=node,id={id},attr=8,data={name},parent=16\n"));
    let report = Report::piped(format!(
        "{ATTRIBUTES}__rec=node,id=21,attr=13,data=main\n__rec=ctx,ref=21,attr=15,data=1\n{}\
         __rec=globals,attr=30=31=32,data=someone=hunter2=Base\n",
        globals.collect::<String>()
    ));
    assert_eq!(report.0["metadata"], json!({"variant": "Base"}));
}

#[test]
fn a_cut_file_is_never_taken_for_whole() {
    let text = fixture_text("api.trace.cali");
    let line_end = text[..6000].rfind('\n').unwrap() + 1;
    for length in [line_end, line_end + 3, line_end - 2] {
        assert!(Report::piped(&text[..length]).warns("may be truncated"), "{length}");
    }
}
