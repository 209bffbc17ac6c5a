//! Real files, against their known totals.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::support::{Report, SITE, corpus, pick};

/// The rows of a table of expected values, without its header.
fn expectations(path: PathBuf) -> Vec<Vec<String>> {
    let text = fs::read_to_string(path).unwrap();
    text.lines().skip(1).map(|line| line.split('\t').map(str::to_owned).collect()).collect()
}

fn files(folder: &Path, endings: &[&str]) -> Vec<String> {
    let names = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names: Vec<String> =
        names.filter(|name| endings.iter().any(|it| name.ends_with(it))).collect();
    assert!(!names.is_empty());
    names
}

fn sum(rows: &[Value], key: &str) -> u64 {
    rows.iter().filter_map(|row| row[key].as_u64()).sum()
}

fn assert_near(ns: u64, seconds: f64, tolerance_ns: f64, what: &str) {
    assert!(
        (ns as f64 - seconds * 1e9).abs() <= tolerance_ns,
        "{what}: {ns} ns and not {seconds} s"
    );
}

#[test]
fn each_gpu_profile_gives_its_launches_and_totals() {
    let Some(folder) = corpus("public/profiles") else { return };
    for row in expectations(folder.join("EXPECTED.tsv")) {
        let report = Report::of(folder.join(&row[0]));
        let mut by_name: HashMap<&str, u64> = HashMap::new();
        for kernel in report.list("kernels") {
            // The table goes by cropped names, which the report numbers to keep them apart.
            let name = kernel["full_name"].as_str().unwrap().split(" #").next().unwrap();
            *by_name.entry(name).or_default() += kernel["total_ns"].as_u64().unwrap();
        }
        let (launches, ns) = report.totals("kernels");
        let found = [launches, by_name.len() as u64, ns, by_name.into_values().max().unwrap_or(0)];
        assert_eq!(found.map(|number| number.to_string()), row[1..5], "{}", row[0]);
    }
}

#[test]
fn what_the_gpu_profiles_lack_is_accounted_for() {
    let Some(folder) = corpus("public/profiles") else { return };
    let report = |name| Report::of(folder.join(name));
    assert_eq!(report("nsys-stats/cloverleaf_kern_sum_de_DE.txt").list("kernels").len(), 102);
    assert_eq!(
        report("cudajl/climaatmos_cut_off.txt").gap("missing_ns"),
        Some(11_970_000 - 5_447_080)
    );
    let saxpy = report("nsys-sqlite/saxpy_2022.2_backtraces.sqlite");
    assert_eq!(pick(saxpy.kernel("saxpy"), SITE), json!([null, null, "main", true]));
    let launched = |name| {
        let report = Report::with(folder.join(name), &["--view", "trace"]);
        report
            .list("trace")
            .iter()
            .filter(|it| it["kind"] == "kernel" && !it["host_ns"].is_null())
            .count()
    };
    assert_eq!(launched("nsys-sqlite/h100_2proc_before_2026.2.sqlite"), 3986);
    assert_eq!(launched("kineto/resnet_mi300_stack.json.gz"), 2995 - 757);
}

#[test]
fn one_model_has_the_same_sites_on_two_vendors() {
    let Some(folder) = corpus("public/profiles/kineto") else { return };
    let [nvidia, amd] = ["bert_h100_stack.json.gz", "bert_mi300_stack.json.gz"].map(|name| {
        let mut launches: BTreeMap<u64, u64> = BTreeMap::new();
        for row in Report::of(folder.join(name)).list("kernels") {
            *launches.entry(row["line"].as_u64().unwrap()).or_default() +=
                row["calls"].as_u64().unwrap();
        }
        let mut counts: Vec<(u64, u64)> =
            launches.into_iter().map(|(line, count)| (count, line)).collect();
        counts.sort();
        counts.split_off(counts.len() - 4)
    });
    assert_eq!(nvidia, amd);
}

#[test]
fn each_record_of_the_kokkos_timer_is_read_from_each_format() {
    let Some(folder) = corpus("generated/kokkos") else { return };
    let rows = expectations(folder.join("expected.tsv"));
    for records in rows.chunk_by(|a, b| a[0] == b[0]) {
        let stem = records[0][0].trim_end_matches("dat");
        let starts = ["dat", "reader", "writer"].map(|format| format!("{stem}{format}"));
        let of_kind =
            |is_region| records.iter().filter(move |record| (record[2] == "3") == is_region);
        for name in
            files(&folder, &[""]).iter().filter(|name| starts.iter().any(|it| name.starts_with(it)))
        {
            let report = Report::of(folder.join(name));
            let tolerance =
                if name.ends_with("dat") { 500.0 } else { 5000.0 * records.len() as f64 };
            assert_near(
                report.0["wall_ns"].as_u64().unwrap(),
                records[0][1].parse().unwrap(),
                tolerance,
                name,
            );
            for (kind, is_region) in [("kernel", false), ("region", true)] {
                let nodes: Vec<Value> =
                    report.list("tree").iter().filter(|it| it["kind"] == kind).cloned().collect();
                let calls: u64 =
                    of_kind(is_region).map(|record| record[3].parse::<u64>().unwrap()).sum();
                let seconds =
                    of_kind(is_region).map(|record| record[4].parse::<f64>().unwrap()).sum();
                assert_eq!(
                    (nodes.len(), sum(&nodes, "calls")),
                    (of_kind(is_region).count(), calls),
                    "{name}"
                );
                assert_near(sum(&nodes, "total_ns"), seconds, tolerance, name);
            }
        }
    }
}

#[test]
fn the_other_kokkos_files_give_their_totals() {
    let Some(folder) = corpus("generated/kokkos") else { return };
    let walls = [
        ("mpi2.reader.txt", 1.21871, 124),
        ("k46_full.timer.json", 0.350, 112),
        ("old_k34_full.timer.json", 0.366, 112),
        ("k46_odd.timer.json", 0.542, 172),
        ("k46_full.sts_threshold0.txt", 0.345016, 112),
        ("mpi2.sts.txt", 0.723369, 60),
        ("mpi2_nompibuild.sts.txt", 0.675205, 120),
        ("k46_clean.sts.txt", 0.291273, 60),
        ("k46_full.sts.txt", 0.337902, 110),
        ("k46_odd.sts.txt", 0.604696, 180),
        ("k34_clean.sts.txt", 0.292256, 60),
        ("k34_full.sts.txt", 0.331746, 110),
        ("k34_odd.sts.txt", 0.554282, 180),
    ];
    for (name, seconds, launches) in walls {
        let report = Report::of(folder.join(name));
        assert_near(report.0["wall_ns"].as_u64().unwrap(), seconds, 1.0, name);
        assert_eq!(report.totals("kernels").0, launches, "{name}");
    }
    assert_eq!(count(Report::of(folder.join("k46_full.sts.json")).list("tree")), 18);
    let chrome = Report::of(folder.join("k46_full.chrome.json"));
    assert_eq!(chrome.branch(&["miniapp.cpp::80::Step"])["total_ns"], 357_792_949);
    for name in ["k46_odd.chrome.json", "k46_odd.sts.json"] {
        assert_eq!(Report::of(folder.join(name)).kernel(r#"say "hi", a\b"#)["calls"], 10);
    }
    for name in files(&folder.join("edited"), &[".txt"]) {
        assert!(Report::of(folder.join("edited").join(&name)).totals("kernels").0 >= 20, "{name}");
    }
}

fn count(level: &[Value]) -> usize {
    let is_in_file = |branch: &Value| usize::from(branch["kind"] != "subkernel");
    level
        .iter()
        .map(|branch| is_in_file(branch) + count(branch["children"].as_array().unwrap()))
        .sum()
}

#[test]
fn each_of_calipers_formats_gives_the_exact_times() {
    let Some(folder) = corpus("generated/caliper") else { return };
    let totals =
        [("sub", 26_000), ("api", 28_400), ("threads", 12_000), ("odd", 3400), ("unclosed", 1000)];
    for name in files(&folder, &[".cali", ".json"]) {
        let report = Report::of(folder.join(&name));
        let (program, microseconds) =
            totals.iter().find(|(program, _)| name.starts_with(program)).unwrap();
        assert_eq!(sum(report.list("tree"), "total_ns"), 1000 * microseconds, "{name}");
        assert!(*program != "odd" || count(report.list("tree")) == 18, "{name}");
        assert_eq!(report.list("warnings").len(), usize::from(*program == "unclosed"), "{name}");
    }
    for name in files(&folder.join("minimal"), &[".cali", ".json"]) {
        let report = Report::of(folder.join("minimal").join(&name));
        assert_near(
            sum(report.list("tree"), "total_ns"),
            if name.contains("_b") { 4.5 } else { 3.75 },
            0.0,
            &name,
        );
    }
}

#[test]
fn real_caliper_runs_give_their_totals() {
    let Some(folder) = corpus("public/caliper") else { return };
    for line in fs::read_to_string(folder.join("TOTALS.txt")).unwrap().lines() {
        let words: Vec<&str> = line
            .split([' ', '[', ']', '{', '}', ',', ':', '\''])
            .filter(|it| !it.is_empty())
            .collect();
        let stated = |key| {
            words
                .iter()
                .position(|&word| word == key)
                .map(|at| words[at + 1].parse::<f64>().unwrap())
        };
        let (name, report) = (words[0], Report::of(folder.join(format!("{}.cali", words[0]))));
        let (outside, ranks) =
            (report.gap("outside_regions_ns").unwrap(), report.0["ranks"].as_u64().unwrap());
        if let Some(mean) = stated("root_incl_avg") {
            assert_near(
                report.list("tree")[0]["total_ns"].as_u64().unwrap() / ranks,
                mean,
                1000.0,
                name,
            );
            assert_near(outside / ranks, stated("pathless").unwrap(), 1000.0, name);
            continue;
        }
        let found = [
            sum(report.list("tree"), "total_ns"),
            outside,
            report.totals("kernels").1,
            report.totals("copies").1,
        ];
        for (ns, key) in
            found.into_iter().zip(["host_in_paths", "host_pathless", "kernel", "memcpy"])
        {
            assert_near(ns, stated(key).unwrap(), 1000.0, name);
        }
        assert_eq!(Some(report.list("kernels").len() as f64), stated("kernel_names"), "{name}");
    }
}
