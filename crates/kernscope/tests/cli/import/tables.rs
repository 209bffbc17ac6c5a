//! The tables of nsys, nvprof, ncu, rocprof and CUDA.jl.

use serde_json::json;

use super::support::{Report, SITE, fixture, fixture_text, kernscope, pick, stdout};

#[test]
fn a_kernel_in_several_tables_counts_once() {
    for name in ["nsys_stats.txt", "nvprof_summary.txt", "nvprof_summary.csv"] {
        let report = Report::of(fixture(name));
        let totals = ["kernels", "copies", "api_calls"].map(|key| report.totals(key));
        assert_eq!(totals, [(1204, 4_000_000), (2, 1_000_000), (1204, 6_020_000)], "{name}");
        assert_eq!(pick(report.kernel("stencil"), &["min_ns", "max_ns"]), json!([2000, 3000]));
        assert_eq!(pick(&report.0, &["ranks", "warnings"]), json!([1, []]), "{name}");
    }
}

#[test]
fn a_report_that_nsys_gave_with_two_options_counts_once() {
    let table = fixture_text("nsys_kern_sum.csv");
    let section = |option| {
        format!("Processing [a] with [/reports/kern_sum.py]{option}...\n ** Kernels:\n{table}")
    };
    assert_eq!(Report::piped(section("(nvtx-name)") + &section("")).totals("kernels").0, 1204);
}

#[test]
fn a_flat_list_of_ranges_has_no_self_time() {
    for name in ["nsys_stats.txt", "nvprof_summary.txt"] {
        let report = Report::of(fixture(name));
        assert_eq!(
            pick(report.branch(&["step"]), &["total_ns", "self_ns"]),
            json!([9_000_000, null])
        );
    }
}

#[test]
fn a_statistic_that_the_format_lacks_is_null() {
    assert_eq!(Report::of(fixture("nsys_kern_sum.csv")).kernel("stencil")["sd_ns"], 100);
    let report = Report::of(fixture("nvprof_summary.csv"));
    assert_eq!([&report.kernel("stencil")["sd_ns"], &report.0["wall_ns"]], [&json!(null); 2]);
}

#[test]
fn percentages_tell_that_rows_are_missing() {
    let whole = fixture_text("nsys_kern_sum.csv");
    assert_eq!(Report::piped(&whole).gap("missing_ns"), None);
    let first_row: Vec<&str> = whole.lines().take(2).collect();
    assert_eq!(Report::piped(first_row.join("\n")).gap("missing_ns"), Some(1_000_000));
}

#[test]
fn nvprofs_trace_gives_each_launch() {
    let report = Report::with(fixture("nvprof_trace.txt"), &["--view", "trace"]);
    assert_eq!((report.list("kernels").len(), report.totals("kernels")), (1, (2, 4_000_000)));
    let launches = report.list("trace");
    assert_eq!(launches[0]["bytes"], 256 << 10);
    let keys = ["start_ns", "grid", "block", "queue"];
    assert_eq!(pick(&launches[1], &keys), json!([1_000_000, [512, 2, 1], [128, 1, 1], 7]));
}

#[test]
fn each_of_ncus_pages_gives_a_launch_one_time() {
    let pages = [("details", (3, 1_599_999)), ("raw", (2, 1_100_000)), ("per_kernel", (4, 10_000))];
    for (page, totals) in pages {
        assert_eq!(
            Report::of(fixture(&format!("ncu_{page}.csv"))).totals("kernels"),
            totals,
            "{page}"
        );
    }
}

#[test]
fn rocprofv3s_files_are_joined_by_correlation_id() {
    let report = Report::with(fixture("rocprofv3"), &["--view", "trace"]);
    assert_eq!((report.totals("kernels"), &report.0["ranks"]), ((2, 304), &json!(1)));
    let inside = report.branch(&["heat.cpp::12::step", "stencil(double*, int)"]);
    assert_eq!(inside["device_ns"], 203);
    assert_eq!(pick(inside, SITE), json!(["heat.cpp", 12, "step", true]));
    assert_eq!(report.gap("no_site_ns"), Some(101));
    assert!(report.warns("7_kernel_stats.csv are left out"));
    assert_eq!(report.list("trace")[0]["grid"], json!([16, 2, 1]));
}

#[test]
fn cuda_jls_cropped_names_stay_apart() {
    let report = Report::of(fixture("cuda_jl.txt"));
    let times: Vec<_> = report.list("kernels").iter().map(|row| &row["total_ns"]).collect();
    assert_eq!(times, [6_000_000, 3_000_000, 1_000_000]);
    assert_eq!(pick(report.kernel("step"), SITE), json!(["Heat.jl/src/run.jl", 41, "step", false]));
    assert_eq!(pick(report.kernel("step"), &["sd_ns", "max_ns"]), json!([100_000, 1_600_000]));
    assert_eq!((report.totals("copies"), report.gap("missing_ns")), ((1, 500_000), None));
    assert_eq!(report.branch(&["Main.step"])["kind"], "region");
    assert!(report.warns("cropped"));
}

#[test]
fn a_paste_that_stops_within_a_line_number_gives_no_line() {
    let text = fixture_text("cuda_jl.txt");
    let report = Report::piped(&text[..text.find("_L41").unwrap() + 3]);
    assert_eq!(pick(report.kernel("step"), &["line", "calls"]), json!([null, 4]));
}

#[test]
fn launches_under_one_cropped_name_stay_apart() {
    let header = "Start (ns),Duration (ns),CorrId,GrdX,Name";
    let report = Report::piped(format!("{header}\n0,5,1,1,void k<Fun...\n9,7,2,1,void k<Fun...\n"));
    assert_eq!((report.list("kernels").len(), report.totals("kernels")), (2, (2, 12)));
}

#[test]
fn nvprofs_two_tables_of_old_are_one_run() {
    let header = "Time(%)      Time     Calls       Avg       Min       Max  Name";
    let report = Report::piped(format!(
        "==7== Profiling result:\n{header}\n100.00%  2.0000ms  2  1.0000ms  1.0000ms  1.0000ms  k(int)\n\n\
         ==7== API calls:\n{header}\n100.00%  8.0000us  2  4.0000us  4.0000us  4.0000us  cudaLaunch\n"
    ));
    assert_eq!([report.totals("kernels"), report.totals("api_calls")], [(2, 2_000_000), (2, 8000)]);
    assert_eq!(report.0["ranks"], 1);
}

#[test]
fn the_text_says_what_a_cut_paste_lacks() {
    let folder = tempfile::tempdir().unwrap();
    let (text, path) = (fixture_text("cuda_jl.txt"), folder.path().join("paste.txt"));
    std::fs::write(&path, &text[..text.find("│    8.00%").unwrap()]).unwrap();
    let shown = stdout(kernscope("report").arg(path).output().unwrap());
    assert!(shown.contains("3.00 ms of kernel time (33.3%) has no site."), "{shown}");
    assert!(
        shown.contains("1.50 ms or so is in the tool's own total but missing from its rows."),
        "{shown}"
    );
}

#[test]
fn a_last_cell_that_may_be_cut_brings_a_warning() {
    let csv = "Name,Calls,TotalDurationNs\na,1,500\nb,2,1234";
    let text = fixture_text("nvprof_trace.txt");
    for cut in [csv, &csv[..csv.len() - 2], &text[..text.rfind("stencil").unwrap() + 4]] {
        assert!(Report::piped(cut).warns("may be cut short"), "{cut}");
    }
    for whole in ["\n", "\r\n", "\nDone", "\nc,1,\"7\""] {
        assert_eq!(Report::piped(format!("{csv}{whole}")).0["warnings"], json!([]), "{whole}");
    }
}

#[test]
fn a_row_named_total_is_a_kernel_unless_it_is_a_sum() {
    let header = "Name,Calls,TotalDurationNs,AverageNs";
    for (rows, totals, warnings) in [
        ("Total,3,900,300", (3, 900), 0),
        ("a,1,500,500|b,2,100,50|Total,3,900,300", (6, 1500), 0),
        ("sum,3,900,300|a,1,500,500|Total,4,1400,350", (4, 1400), 1),
        ("a,1,500,500|b,2,100,50|Total,3,600,200", (3, 600), 0),
        ("TOTAL,3,600,550|a,1,500,500|b,2,100,50", (3, 600), 0),
        ("a,1,500,500|Total,1,900,900|Total:,,1400,", (2, 1400), 0),
        ("a,1,500,500|Total,1,500,500", (1, 500), 1),
    ] {
        let report = Report::piped(format!("{header}\n{}\n", rows.replace('|', "\n")));
        let found = (report.totals("kernels"), report.list("warnings").len());
        assert_eq!(found, (totals, warnings), "{rows}");
    }
    let trace = "Kernel_Name,Start_Timestamp,End_Timestamp\nk,10,20\nTotal,30,45\nTotal,50,55\n";
    assert_eq!(Report::piped(trace).totals("kernels"), (3, 30));
}
