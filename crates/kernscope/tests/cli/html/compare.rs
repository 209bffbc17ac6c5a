use serde_json::json;

use super::browser::Browser;
use super::{DETAILS, OPEN_TAB, SELECTED_ROW, node, save};
use crate::sandbox::Sandbox;

#[test]
fn a_comparison_leads_from_the_slower_kernel_to_its_code() {
    let sandbox = Sandbox::new();
    for (side, scale_ms, gone_or_new, factor) in [("a", 100, "old", 2), ("b", 300, "new", 77)] {
        let run = |jitter: u64| {
            let nodes = [
                node("region", "step", "host", 10, None),
                node("kernel", "scale", "device", scale_ms + jitter, Some(0)),
                node("kernel", "sweep", "device", 500 - scale_ms / 2 * 3 + 150 + jitter, Some(0)),
                node("kernel", "steady", "device", 150 + jitter, Some(0)),
                node("kernel", gone_or_new, "device", scale_ms / 10, None),
            ];
            json!({ "nodes": nodes })
        };
        let mut profile = run(1);
        profile["repeats"] = json!([run(0), run(2), run(1), run(1)]);
        save(&sandbox, &format!("{side}.ksp"), &profile);
        let body = format!("store i32 {factor}, ptr %p\n  ret void");
        let code = format!("define ptx_kernel void @scale(ptr %p) {{\n  {body}\n}}\n");
        sandbox.write(&format!("{side}.ll"), code);
    }
    let compare = "kernscope compare a.ksp b.ksp --code a.ll b.ll --fail-over 10 --html";
    assert!(sandbox.shell(&format!("{compare} b.ll")).err.contains("one of the inputs"));
    assert_eq!(sandbox.shell(&format!("{compare} c.html")).code, Some(1));

    let mut browser = Browser::start();
    browser.open(&sandbox.path("c.html")).shows(".warnings", "Failed: surely slower");
    assert_eq!(browser.texts(".row .name")[..3], ["sweep", "scale", "new"]);
    browser.search("slower").shows(".row", "101 ms 301 ms +200 ms").shows(DETAILS, "Code differs");
    browser.shows(".landmarks", "Before").shows(".landmarks", "After");
    browser.choose("differs").shows(OPEN_TAB, "Why").shows(".reason.current h2", "scale");
    assert_eq!(browser.shows(".stepper", "Change 1 of 1").texts(".reason mark"), ["2", "77"]);

    // The widest frame is the slower one after, and the faster one before.
    let redness = "(canvas => (([red, , blue]) => red - blue)(canvas.getContext('2d')
        .getImageData(canvas.width / 4, 70, 1, 1).data))(document.querySelector('canvas'))";
    browser.press("3").shows(DETAILS, "scale");
    assert!(browser.eval(redness).as_i64() > Some(50));
    browser.choose("Widths before").shows(DETAILS, "sweep");
    assert!(browser.eval(redness).as_i64() < Some(-50));
    browser
        .press("4")
        .shows(".row", "removed")
        .choose("Host time")
        .shows(".row", "step 10.0 ms 10.0 ms");
}

#[test]
fn a_place_in_the_tree_has_its_own_launches_and_names_the_row_that_sums_it() {
    let sandbox = Sandbox::new();
    for (side, inner_ms) in [("a", 10), ("b", 40)] {
        let mut nodes = [
            node("region", "attention", "host", 1, None),
            node("kernel", "gemm", "device", inner_ms, Some(0)),
            node("region", "dense", "host", 1, None),
            node("kernel", "gemm", "device", 900, Some(2)),
        ];
        (nodes[3]["calls"], nodes[3]["device"]["count"]) = (3.into(), 3.into());
        save(&sandbox, &format!("{side}.ksp"), &json!({ "nodes": nodes }));
    }
    sandbox.ok("kernscope compare a.ksp b.ksp --html c.html");
    let mut browser = Browser::start();
    browser.open(&sandbox.path("c.html")).shows(DETAILS, "Calls 4 Sum of gemm 1 call");
    browser.choose("gemm").shows(OPEN_TAB, "Tree").shows(SELECTED_ROW, "10.0 ms 40.0 ms");
    browser.shows(DETAILS, "Calls here 1 Part of gemm 4 calls");
    browser.shows(".landmarks", "Before 10.0 ms After 40.0 ms");
    browser.choose("Flame graph").shows(".landmarks", "Before 300 ms After 300 ms");
}
