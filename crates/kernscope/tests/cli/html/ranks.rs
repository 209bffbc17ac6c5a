use serde_json::json;

use super::browser::Browser;
use super::{DETAILS, data, node, save};
use crate::sandbox::Sandbox;

/// A job in which rank `slow` takes three times as long in `pack`. Its ranks are stored backwards.
fn save_job(sandbox: &Sandbox, name: &str, ranks: u64, slow: u64) {
    let pack_ms = |rank: u64| if rank == slow { 30 } else { 10 };
    let share = |node: u32, ms: u64| json!({"node": node, "host_ns": ms * 1_000_000});
    let rank = |id: u64| json!({"id": id, "shares": [share(0, 50), share(1, pack_ms(id))]});
    let launch = |at: u64| {
        let span = json!({"start_ns": 1000, "ns": pack_ms(ranks - 1 - at) * 1_000_000});
        json!({"node": 1, "rank": at, "process": 7, "thread": 7, "host": span})
    };
    let profile = json!({
        "nodes": [
            node("kernel", "sweep", "host", 50 * ranks, None),
            node("kernel", "pack", "host", (0..ranks).map(pack_ms).sum(), None),
        ],
        "ranks": (0..ranks).rev().map(rank).collect::<Vec<_>>(),
        "trace": (0..ranks).map(launch).collect::<Vec<_>>(),
    });
    save(sandbox, &format!("{name}.ksp"), &profile);
    sandbox.ok(&format!("kernscope report {name}.ksp --html {name}.html"));
}

#[test]
fn the_heat_map_and_the_timeline_find_one_slow_rank_among_few_or_many() {
    let sandbox = Sandbox::new();
    save_job(&sandbox, "small", 4, 2);
    let mut browser = Browser::start();
    browser.open(&sandbox.path("small.html")).shows(".findings", "ank 2");
    browser.choose("Kernels").press("End").shows(".row", "60.0 ms 100.0%");
    browser.shows(DETAILS, "Per rank 15.0 ms (10.0 ms … 30.0 ms)");
    browser.choose("Overview").choose("See it in Ranks").shows(".lead", "Rank 2 is the slowest");
    browser.shows(DETAILS, "pack kernel Rank 2 30.0 ms (+100.0%)");
    browser.press("ArrowRight").shows(DETAILS, "Rank 3 10.0 ms (−33.3%)");
    browser.press("ArrowUp").shows(DETAILS, "sweep").shows(DETAILS, "Imbalance 0.0%");
    browser.choose("Timeline").shows(DETAILS, "Rank 0").press("ArrowDown ArrowDown");
    browser.shows(DETAILS, "30.0 ms Start 1 µs Track Rank 2");

    save_job(&sandbox, "large", 10_000, 6789);
    let map = data(&sandbox, "large.html")["ranks"].take();
    assert!(map["columns"].as_array().unwrap().len() <= 512 && map.to_string().len() < 60_000);
    browser.open(&sandbox.path("large.html")).choose("Ranks");
    browser.shows(DETAILS, "pack kernel Rank 6789 30.0 ms").shows(DETAILS, "ranks 6780 to 6799");
    browser.choose("Timeline").search("pack").shows(".status", "10,000 found");
}
