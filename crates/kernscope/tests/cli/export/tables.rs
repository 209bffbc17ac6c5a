//! Filters, the views as tables, and rows for each rank and run.

use serde_json::{Value, json};

use super::{Exports, columns, read_back};
use crate::import::support::{Report, fixture, kernscope, trouble};
use crate::sandbox::Sandbox;

#[test]
fn each_view_is_a_table_with_the_reports_filters() {
    let (exports, source) = (Exports::new(), fixture("pytorch.json"));
    let keys = ["name", "line", "calls", "total_ns"];
    for (view, key) in [("kernels", "kernels"), ("copies", "copies"), ("api-calls", "api_calls")] {
        let whole = Report::of(&source);
        let first = whole.list(key)[0]["name"].as_str().unwrap();
        let filtered = Report::with(&source, &["--exclude", first]);
        assert!(filtered.list(key).len() < whole.list(key).len());
        let table = exports.write(&source, "parquet", &["--view", view, "--exclude", first]);
        let expected = columns(&Value::from(filtered.list(key)), &keys);
        assert_eq!(columns(&read_back("polars", &table), &keys), expected, "{view}");
    }
    let table = exports.write(&source, "parquet", &["--view", "functions"]);
    let report = Report::of(&source);
    let entries = report.list("functions").iter().flat_map(|it| columns(&it["entries"], &keys));
    assert_eq!(columns(&read_back("polars", &table), &keys), Vec::from_iter(entries));
}

#[test]
fn samples_idle_time_and_findings_are_tables_as_in_the_json() {
    let (sandbox, exports) = (Sandbox::new(), Exports::new());
    sandbox
        .ok("gcc -g -O2 -fopenmp $PROGRAMS/sampled/teams.c -o app && kernscope run -o p.ksp ./app");
    let (sampled, traced) = (sandbox.path("p.ksp"), fixture("pytorch.json"));
    let tables = [
        (&sampled, "lines", "file line function via cpu_ns samples in_kernel blocked_ns"),
        (&sampled, "callers", "id parent_id kind name file line self_ns device_ns"),
        (&sampled, "breakdown", "category total_ns"),
        (&sampled, "parts", "kind name line calls total_ns samples"),
        (&sampled, "findings", "rule text advice line approximate gain_ns"),
        (&traced, "idle", "cause name line gaps total_ns"),
    ];
    for (source, view, keys) in tables {
        let keys = Vec::from_iter(keys.split(' '));
        let expected = columns(&Value::from(Report::of(source).list(view)), &keys);
        let table = exports.write(source, "parquet", &["--view", view]);
        assert!(!expected.is_empty(), "{view}");
        assert_eq!(columns(&read_back("polars", &table), &keys), expected, "{view}");
    }
    let callers = sandbox.ok("kernscope export p.ksp --format csv --view callers -o -").out;
    let callers = cells(&callers, &["parent_id", "kind", "name"]);
    assert!(callers.contains(&" function main".into()), "{callers:?}");
    assert!(callers.iter().any(|it| it.ends_with(" kernel omp parallel") && !it.starts_with(' ')));
}

/// Some columns of a table as CSV, which has no comma in a cell.
fn cells(csv: &str, names: &[&str]) -> Vec<String> {
    let mut rows = csv.lines().map(|line| Vec::from_iter(line.split(',')));
    let header = rows.next().unwrap();
    let places: Vec<usize> =
        names.iter().map(|name| header.iter().position(|it| it == name).unwrap()).collect();
    let picked = |row: Vec<&str>| Vec::from_iter(places.iter().map(|&at| row[at])).join(" ");
    rows.map(|row| picked(row).replace('"', "")).collect()
}

#[test]
fn ranks_and_runs_get_rows_and_a_trace_has_parents() {
    let (sandbox, examples) =
        (Sandbox::new(), crate::import::support::repository().join("examples"));
    sandbox.ok(&format!(
        "kernscope lib --prefix . && sed 's/< 10/< 2/' '{}/steps.c' >steps.c
         gcc -g -fopenmp -Iinclude steps.c -o steps
         kernscope run --no-report --trace --repeat 2 -o job -- mpirun.mpich -np 2 ./steps",
        examples.display()
    ));
    let csv =
        |options: &str| sandbox.ok(&format!("kernscope export {options} --format csv -o -")).out;
    assert_eq!(cells(&csv("job"), &["calls"]), ["4"]);
    assert_eq!(cells(&csv("job --rank 1"), &["rank", "calls"]), ["1 2"]);
    let apart = cells(&csv("job --per rank,run"), &["run", "rank", "calls"]);
    assert_eq!(apart, ["1 0 2", "1 1 2", "2 0 2", "2 1 2"]);
    assert_eq!(
        cells(&csv("job --view ranks --per run"), &["run", "rank"]),
        ["1 0", "1 1", "2 0", "2 1"]
    );
    let trace = cells(&csv("job --view trace --rank 0"), &["id", "name", "parent", "parent_id"]);
    let first = ["0 step  ", "1 omp parallel step 0", "2 omp thread omp parallel 1"];
    let second = ["3 step  ", "4 omp parallel step 3", "5 omp thread omp parallel 4"];
    assert_eq!(trace, [first, second].concat());
    let launches = sandbox.ok("kernscope report job --view trace --json").out;
    assert_eq!(serde_json::from_str::<Value>(&launches).unwrap()["trace"][0]["parent"], "step");

    sandbox.ok("kernscope export job --format ksp --exclude step -o part.ksp");
    let report: Value =
        serde_json::from_str(&sandbox.ok("kernscope report part.ksp --json").out).unwrap();
    assert_eq!(
        json!([report["runs"], report["ranks"], report["kernels"][0]["calls"]]),
        json!([2, 2, 4])
    );
    assert!(!report["tree"].to_string().contains("\"step\""));
    // Each table is known for an earlier export.
    let views = "ranks memory lines callers breakdown parts idle findings kernels";
    for view in views.split(' ') {
        sandbox.ok(&format!("kernscope export job --format csv --view {view} -o table.csv"));
    }
}

#[test]
fn another_tools_file_is_not_saved_as_a_profile() {
    let path = Exports::new().0.path().join("out.ksp");
    let mut export = kernscope("export");
    export.arg(fixture("pytorch.json")).args(["--format", "ksp", "-o"]).arg(path);
    assert!(trouble(export.output().unwrap()).contains("of kernscope's own"));
}
