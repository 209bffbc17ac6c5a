use serde_json::{Value, json};

use super::browser::Browser;
use super::{DETAILS, SELECTED_ROW, node, save};
use crate::sandbox::Sandbox;

#[test]
fn a_point_of_the_roofline_leads_to_its_kernel_and_source() {
    let sandbox = Sandbox::new();
    sandbox.write("app.c", "void step(void) {\n  launch(triad);\n  launch(dense);\n}\n");
    let rated = |name, on: &str, stack: Option<u32>, bytes: f64, flops: f64| {
        let mut node = node("kernel", name, on, 1000, None);
        node["work"] =
            json!({"calls": 1, "ns": 1_000_000_000, "bytes": bytes, "flops": flops, "on": on});
        node["stack"] = stack.into();
        node
    };
    let mut copy = node("copy", "upload", "device", 1, None);
    copy["bytes"] = 12_000_000.into();
    let frame = |line| json!({"function": "step", "file": sandbox.path("app.c"), "line": line});
    let profile = json!({
        "frames": [frame(2), frame(3)],
        "stacks": [[0], [1]],
        "nodes": [
            rated("triad", "device", Some(0), 1e12, 1e11),
            rated("dense", "device", Some(1), 1e11, 1e13),
            rated("<b>move</b>", "device", None, 5e11, 0.0),
            rated("pack", "host", None, 2e9, 1e9),
            copy,
        ],
        "peaks": [{"runtime": "CUDA", "name": "G1", "bytes_per_s": 1e12, "fp64_per_s": 1e13, "fp32_per_s": 2e13}],
    });
    save(&sandbox, "p.ksp", &profile);
    sandbox.ok("git init -q && kernscope report p.ksp --html p.html");

    let mut browser = Browser::start();
    browser.open(&sandbox.path("p.html")).choose("Kernels").shows(".row", "12.0 GB/s");
    browser.choose("Roofline").shows(".remark", "Stated peak of G1: 1.00 TB/s");
    browser.shows(".of-roof", "FP64 10.0 TFLOP/s");
    let dense = browser.click_on(".rated[aria-label^=dense]");
    browser
        .shows(SELECTED_ROW, "dense")
        .shows(DETAILS, "10.0 TFLOP/s (100.0% of FP64, 50.0% of FP32)");
    browser.shows(DETAILS, "app.c:3").shows("aside .source", "launch(dense);");
    let triad = browser.click_on(".rated[aria-label^=triad]");
    browser.shows(DETAILS, "1.00 TB/s (100.0% of peak)").shows(DETAILS, "app.c:2");

    // Each is at its peak, and so on a roof: the slope, and the lower of the flat ones.
    let roofs = browser.eval(
        "[...document.querySelectorAll('line.roof')].map(it => it.getBoundingClientRect())
            .map(box => [box.left, box.bottom, box.right, box.top])",
    );
    let corners = |roof: &Value| [0, 1, 2, 3].map(|at| roof[at].as_f64().unwrap());
    let ([left, bottom, right, top], flat) = (corners(&roofs[0]), corners(&roofs[2]));
    let on_slope = bottom + (top - bottom) * (triad.0 - left) / (right - left);
    assert!(
        (triad.1 - on_slope).abs() < 2.0 && (dense.1 - flat[1]).abs() < 2.0,
        "{roofs} {triad:?} {dense:?}"
    );

    browser.click_on(".rated.partly");
    browser.shows(DETAILS, "<b>move</b>").shows(DETAILS, "500 GB/s (50.0% of peak)");
    assert_eq!(browser.eval("document.querySelectorAll('line.guide').length"), 1);
    browser.search("triad").shows(SELECTED_ROW, "triad");
    assert_eq!(browser.eval("document.querySelectorAll('.rated.unmatched').length"), 2);
    browser.press("/ Escape").choose("Host").shows(SELECTED_ROW, "pack");
    assert_eq!(browser.eval("document.querySelectorAll('.rated, line.roof').length"), 1);
}
