use serde_json::{Value, json};

use super::browser::Browser;
use super::{DETAILS, node, save};
use crate::sandbox::{Sandbox, line};

#[test]
fn a_real_run_can_be_read_by_keyboard_in_light_and_dark() {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -O2 -g $PROGRAMS/opencl.c -lOpenCL -o app");
    let ran = sandbox.ok("kernscope run --trace -o p.ksp --html p.html ./app new");
    assert!(ran.err.contains("Page saved to p.html, with lines from 1 source file"), "{}", ran.err);
    let site = format!("opencl.c:{}", line("opencl.c", "loop"));
    let mut browser = Browser::start();
    browser.open(&sandbox.path("p.html")).choose("Kernels").search(&site);
    assert_eq!(browser.texts(".row").len(), 1);
    browser.shows(DETAILS, "Calls 4").shows(".marked", "@loop").shows(".times", "on the device");
    let calls_in_bar = |title: &String| title.split([':', '(']).nth(1)?.trim().parse::<u64>().ok();
    assert_eq!(browser.texts(".plot rect").iter().filter_map(calls_in_bar).sum::<u64>(), 4);

    browser.choose("Timeline").press("n").shows(DETAILS, &site).shows(".status", "found");
    browser.choose("Flame graph").choose("By call stack").choose("Device time");
    browser.shows(DETAILS, "spin").press("ArrowUp").shows(DETAILS, "main function");
    browser.press("1 2 3 4 5 6 7 8").choose("About").shows(".card", "opencl.c");
    // In a live run, too, the search finds calls.
    browser.choose("Timeline").search("clFinish").shows(DETAILS, "clFinish");
    browser.choose("Longest gap").shows(DETAILS, "GPU idle for").shows(".parts", "opencl.c");

    let mut background = |scheme: &str, keys: &str| {
        let features = json!([{"name": "prefers-color-scheme", "value": scheme}]);
        browser.call("Emulation.setEmulatedMedia", json!({ "features": features }));
        browser.press("1").press(keys).eval("getComputedStyle(document.body).backgroundColor")
    };
    let (light, dark) = (background("light", "1"), background("dark", "1"));
    assert!(light != dark && background("dark", "t") == light);
}

#[test]
fn the_flame_graph_keeps_the_clocks_apart_and_zooms() {
    let sandbox = Sandbox::new();
    let mut nodes = [
        node("region", "step", "host", 10, None),
        node("kernel", "large", "device", 300, Some(0)),
        node("kernel", "small", "device", 100, Some(0)),
        node("api", "wait", "host", 4, Some(0)),
        node("section", "overlap", "host", 9, None),
    ];
    (nodes[1]["calls"], nodes[1]["device"]["count"]) = (3.into(), 3.into());
    save(&sandbox, "p.ksp", &json!({ "nodes": nodes }));
    sandbox.ok("kernscope report p.ksp --exclude-kind subkernel --html p.html");
    let mut browser = Browser::start();
    browser.open(&sandbox.path("p.html")).shows(".times", "The profile has only a summary");
    assert!(browser.texts(".plot rect").is_empty());

    browser.press("2").shows(DETAILS, "large kernel Width 300 ms (75.0%)");
    browser.click_chart(0.9, 70).shows(DETAILS, "small kernel Width 100 ms (25.0%)");
    browser.click_chart(0.1, 70).shows(DETAILS, "small");
    browser.press("0").click_chart(0.1, 70).shows(DETAILS, "large");
    browser.search("small").shows(".status", "25.0% matches").shows(DETAILS, "small kernel");
    browser.search("l").press("n").shows(DETAILS, "large").press("n").shows(DETAILS, "small");
    browser.choose("Host time").shows(DETAILS, "wait api Width 4.00 ms (40.0%)");

    browser.press("Home").shows(DETAILS, "All host time").press("End").shows(DETAILS, "wait api");

    browser.press("/ Escape 3").shows(DETAILS, "wait api");
    assert_eq!(browser.texts(".row .name"), ["step", "large", "small", "wait", "overlap"]);
    assert_eq!(browser.press("Home ArrowLeft").texts(".row .name"), ["step", "overlap"]);
    assert_eq!(browser.search("wait").texts(".row .name"), ["step", "wait"]);
}

#[test]
fn ten_thousand_kernels_sort_and_search_with_few_elements() {
    let sandbox = Sandbox::new();
    let kernel = |at: u64| node("kernel", &format!("k{at}"), "device", 1 + at * 7 % 10_000, None);
    save(&sandbox, "p.ksp", &json!({"nodes": (0..10_000).map(kernel).collect::<Vec<_>>()}));
    sandbox.ok("kernscope report p.ksp --html p.html");
    let mut browser = Browser::start();
    browser.open(&sandbox.path("p.html")).shows(".status", "10,000 rows").shows(DETAILS, "10.0 s");
    browser.press("End").shows(".row[aria-selected=true]", "1.00 ms k0");
    assert!(browser.texts(".row").len() < 50);
    browser.press("Tab Tab Tab Tab Tab Enter").shows("[aria-sort=ascending]", "Kernel");
    assert_eq!(browser.texts(".row .name")[9..12], ["k9", "k10", "k11"]);
    browser.press("Enter").shows(".row", "k9999").shows(DETAILS, "1.00 ms");
    browser.search("K123").shows(".status", "11 matches");
    browser.search("nowhere").shows(".empty", "Nothing matches");
}

#[test]
fn labels_and_source_stay_text() {
    let sandbox = Sandbox::new();
    let markup = r#"</script><!--<script><img src=x onerror="document.title='run'">&amp;"#;
    let raw = format!("{markup}\u{202e}\x1b\0\u{2028}\\");
    let shown = format!(r"{markup}\u{{202e}}\u{{1b}}\u{{0}}\u{{2028}}\");
    sandbox.write("a.c", format!("{markup}\u{202e}\n"));
    let mut kernel = node("kernel", &raw, "host", 1, None);
    (kernel["stack"], kernel["runtime"]) = (0.into(), raw.as_str().into());
    let profile = json!({
        "command": [raw], "warnings": [raw], "metadata": {&raw: raw},
        "frames": [{"function": raw, "file": sandbox.path("a.c"), "line": 1}], "stacks": [[0]],
        "nodes": [kernel], "trace": [{"node": 0, "host": {"start_ns": 0, "ns": 5}}],
    });
    save(&sandbox, "p.ksp", &profile);
    save(&sandbox, "empty.ksp", &json!({}));
    sandbox.ok("kernscope report p.ksp --html p.html && kernscope report empty.ksp --html e.html");
    let mut browser = Browser::start();
    browser.open(&sandbox.path("e.html")).shows(".empty", "Nothing was recorded").press("2");
    browser.open(&sandbox.path("p.html"));
    for selector in [".row .name", ".row .function", DETAILS, ".warnings", "header p"] {
        browser.shows(selector, &shown);
    }
    browser.shows(".marked", &format!(r"{markup}\u{{202e}}"));
    browser.press("2 3 4 5 6").shows(".card dt", &shown);
    assert_eq!(browser.eval("document.images.length"), 0);

    // The policy would stop a script that did try.
    let attempt = "try { document.body.innerHTML = '<b>' } catch (error) { error.name }";
    assert_eq!(browser.eval(attempt), "TypeError");
    let load = "fetch('data:,x').then(() => 'loaded', () => 'refused')";
    assert!(browser.complaints.iter().all(|it| it.contains("TrustedHTML")));
    assert_eq!(browser.eval(load), Value::from("refused"));
    browser.press("1").complaints.clear();
}
