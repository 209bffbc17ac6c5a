use serde_json::json;

use super::browser::Browser;
use super::{DETAILS, OPEN_TAB, SELECTED_ROW, node, save};
use crate::sandbox::{Sandbox, line};

#[test]
fn a_run_with_no_launches_has_its_lines_as_estimates_and_compares_its_host_code() {
    let sandbox = Sandbox::new();
    for (side, ms) in [("a", 100), ("b", 500)] {
        sandbox.ok(&format!("gcc -g -O2 -DHOST_MS={ms} $PROGRAMS/sampled/pragma.c -o app"));
        sandbox.ok(&format!("kernscope run -o {side}.ksp --html {side}.html ./app"));
    }
    let mut browser = Browser::start();
    browser.open(&sandbox.path("b.html")).shows(OPEN_TAB, "Overview");
    browser.shows(".card", "Blocked").shows(".card", "Where the main thread slept");
    browser.choose("assemble").shows(OPEN_TAB, "Lines").shows(SELECTED_ROW, "≈");
    browser
        .shows(".marked", "BURN(HOST_MS)")
        .shows(".marked .margin", "≈")
        .shows(".margined", "Processor");
    browser.choose("Flame graph").shows(DETAILS, "assemble function").shows(DETAILS, "Width ≈");

    sandbox.ok("kernscope compare a.ksp b.ksp --html c.html");
    browser.open(&sandbox.path("c.html")).search("assemble").shows(SELECTED_ROW, "≈");
    browser.shows(DETAILS, "assemble host code").shows(".marked", "BURN(HOST_MS)");
}

#[test]
fn an_imbalance_links_to_the_wait_in_its_region() {
    let sandbox = Sandbox::new();
    sandbox
        .ok("gcc -g -O2 -fopenmp -DSERIAL_MS=0 -DSHORTER_US=0 $PROGRAMS/sampled/findings.c -o app");
    sandbox.ok("kernscope run -o p.ksp --html p.html ./app");
    let site = format!("findings.c:{}", line("sampled/findings.c", "region"));
    let mut browser = Browser::start();
    browser.open(&sandbox.path("p.html")).choose("See it in Threads");
    browser.shows(SELECTED_ROW, &format!("{site} main closing barrier"));
}

#[test]
fn the_parts_of_a_team_do_not_widen_the_flame_graph() {
    let sandbox = Sandbox::new();
    let nodes = [
        node("kernel", "team", "host", 100, None),
        node("work", "omp for", "host", 300, Some(0)),
        node("wait", "omp barrier", "host", 90, Some(0)),
    ];
    save(&sandbox, "p.ksp", &json!({"nodes": nodes, "wall_ns": 250_000_000}));
    sandbox.ok("kernscope report p.ksp --html p.html");
    let mut browser = Browser::start();
    browser.open(&sandbox.path("p.html")).choose("Flame graph").search("team");
    browser
        .shows(DETAILS, "Width 100 ms (40.0%)")
        .press("Home")
        .shows(DETAILS, "The whole run Width 250 ms");
}

#[test]
fn the_overview_has_the_wait_for_a_core() {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -g -fopenmp $PROGRAMS/sampled/elsewhere.c -o app");
    sandbox.ok("kernscope run -o p.ksp --html p.html ./app crowded");
    Browser::start().open(&sandbox.path("p.html")).shows(".card", "Waiting for a core");
}
