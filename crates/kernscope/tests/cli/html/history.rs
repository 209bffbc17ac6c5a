use super::browser::Browser;
use crate::history::scaling::job;
use crate::history::{run, save, store};

#[test]
fn each_row_has_a_chart_and_each_size_a_point() {
    let hostile = "<img src=x onerror=alert(1)>";
    let sandbox = store(12, |at| {
        run(
            at,
            &[
                ("a.c", 10, hostile, if at < 6 { 100.0 } else { 200.0 }),
                ("a.c", 50, "bounds", 900.0),
            ],
        )
    });
    [1, 2, 4].into_iter().for_each(|size| save(&sandbox, &format!("s/{size}.ksp"), &job(size)));
    sandbox
        .ok("kernscope history p --html p/history.html; kernscope scaling s --html scaling.html");

    let mut browser = Browser::start();
    browser.open(&sandbox.path("p/history.html")).search("onerror").shows("aside h3", hostile);
    let count = |selector: &str| format!("document.querySelectorAll('{selector}').length");
    let counts =
        ["aside circle", "aside .mark", ".row .mark", "img"].map(|it| browser.eval(&count(it)));
    assert_eq!(counts, [12, 1, 1, 0]);
    browser.press("/ Escape 2").shows(".card h2", "at p/6.ksp").shows(".card td", hostile);

    browser.open(&sandbox.path("scaling.html")).shows(".row", "Whole run 210 ms 520 ms 2.38× 60%");
    assert_eq!(browser.texts("aside h3"), ["Time", "Speed-up", "Efficiency", "Time lost"]);
    browser.shows(".legend", "Imbalance").search("MPI_");
    assert_eq!(browser.eval(&count("aside circle")), 2);
}
