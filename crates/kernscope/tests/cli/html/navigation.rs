use serde_json::json;

use super::browser::Browser;
use super::idle::save_trace;
use super::{DETAILS, OPEN_TAB, SELECTED_ROW, node, save};
use crate::sandbox::Sandbox;

const SEARCH: &str = "document.querySelector('input').value";
const THEME: &str = "document.documentElement.dataset.theme";

/// The stretch of the timeline that is in sight, in nanoseconds.
fn zoom(browser: &mut Browser) -> Vec<f64> {
    let address = browser.address();
    let value = address.split_once("timeline.zoom=").unwrap().1.split('&').next().unwrap();
    value.split('_').map(|it| it.parse().unwrap()).collect()
}

#[test]
fn the_address_and_the_history_keep_the_readers_place() {
    let sandbox = Sandbox::new();
    save_trace(&sandbox);
    let mut browser = Browser::start();
    browser.open(&sandbox.path("t.html")).choose("Tree").search("gemm").press("End");
    let selected = browser.texts(DETAILS);
    assert_eq!(browser.choose("Name").shows("[aria-sort]", "Name").texts(DETAILS), selected);
    let (rows, address) = (browser.press("t").texts(".row"), browser.address());
    browser.visit(&address).shows(OPEN_TAB, "Tree").shows("[aria-sort=ascending]", "Name");
    assert_eq!((browser.texts(".row"), browser.texts(DETAILS)), (rows.clone(), selected.clone()));
    assert_eq!([browser.eval(SEARCH), browser.eval(THEME)], ["gemm", "dark"]);

    browser.choose("Timeline").search("cudaLaunchKernel").press("n + + t");
    let (slice, stretch) = (browser.texts(DETAILS), zoom(&mut browser));
    browser.go(-1).shows(OPEN_TAB, "Tree");
    assert_eq!([browser.eval(SEARCH), browser.eval(THEME)], ["gemm", "light"]);
    assert_eq!((browser.texts(".row"), browser.texts(DETAILS)), (rows, selected));
    let address = browser.go(1).shows(OPEN_TAB, "Timeline").address();
    assert_eq!((browser.visit(&address).texts(DETAILS), zoom(&mut browser)), (slice, stretch));

    // An address of another page's, or one that was cut, still opens.
    let (page, _) = address.split_once('#').unwrap();
    browser.visit(&format!(
        "{page}#timeline?timeline.zoom=x_1&timeline.slice=99_-1&tree.row=1e9&tree.sort=%"
    ));
    browser.shows(DETAILS, "idle for 820 µs").press("1 2 3 4 5 6 7 8");

    // So does a page in a notebook's frame, which has no address.
    let html = std::fs::read_to_string(sandbox.path("t.html")).unwrap();
    let html = html.replace('&', "&amp;").replace('"', "&quot;");
    sandbox.write("notebook.html", format!(r#"<iframe srcdoc="{html}"></iframe>"#));
    let open_tab = "(page => (page.querySelector('.findings a').click(),
        page.querySelector('[role=tab][aria-selected=true]').textContent))(frames[0].document)";
    assert_eq!(browser.open(&sandbox.path("notebook.html")).eval(open_tab), "Idle");
}

#[test]
fn the_selection_goes_with_the_reader_and_keys_work_after_a_click() {
    let sandbox = Sandbox::new();
    save_trace(&sandbox);
    let mut browser = Browser::start();
    browser.open(&sandbox.path("t.html")).choose("Kernels").search("even").press("/ Escape");
    for tab in ["Flame graph", "Timeline", "Tree", "Functions", "Kernels"] {
        browser.choose(tab).shows(DETAILS, "even_gemm kernel");
    }
    browser.choose("Host calls").press("End").shows(SELECTED_ROW, "cudaLaunchKernel");

    browser.choose("Timeline").search("cudaLaunchKernel").shows(".status", "1 of 8 found");
    browser.shows(DETAILS, "cudaLaunchKernel api").shows(DETAILS, "Start 111 µs");
    browser
        .choose("Show all")
        .press("p")
        .shows(".status", "8 of 8")
        .press("n")
        .shows(".status", "1 of 8");
    let stretch = zoom(browser.press("0 + + + + + +"));
    assert!(
        stretch[0] < 111e3 && 121e3 < stretch[1] && stretch[1] - stretch[0] < 70e3,
        "{stretch:?}"
    );
    // The same holds with the focus on a button, where a keyboard leaves it.
    browser.eval("document.querySelector('main > :not([hidden]) .zoom button').focus()");
    browser.press("n").shows(".status", "2 of 8");
}

#[test]
fn cropped_names_keep_what_tells_them_apart() {
    let sandbox = Sandbox::new();
    let shared = "Alik_Bljk_Bias_UserArgs_".repeat(8);
    let kernel = |tile| node("kernel", &format!("Cijk_{shared}{tile}_{shared}"), "device", 1, None);
    let mut nodes = ["MT16x16", "MT64x32"].map(kernel);
    nodes[0]["stack"] = 0.into();
    let frames = json!([{"function": "solve"}]);
    save(&sandbox, "p.ksp", &json!({"nodes": nodes, "frames": frames, "stacks": [[0]]}));
    sandbox.ok("kernscope report p.ksp --html p.html");
    let mut browser = Browser::start();
    let in_sight = "[...document.querySelectorAll('.row .name > *')]
        .filter(it => it.scrollWidth <= it.clientWidth && it.getBoundingClientRect().right <= innerWidth)
        .map(it => it.textContent).join(' ')";
    let shown = browser.open(&sandbox.path("p.html")).eval(in_sight).to_string();
    assert!(shown.contains("MT16x16") && shown.contains("MT64x32"), "{shown}");
    assert!(browser.texts(".place").iter().all(|place| place != "~"));
}
