use super::browser::Browser;
use super::{DETAILS, OPEN_TAB, SELECTED_ROW, data};
use crate::memory::with_views;
use crate::sandbox::{line, number};

#[test]
fn memory_is_drawn_by_line_opens_the_page_when_it_ran_out_and_is_compared() {
    let sandbox = with_views();
    sandbox.ok(
        "kernscope run -o a.ksp ./app 1024 && kernscope run -o b.ksp --html b.html ./app 4194304",
    );
    let chart = &data(&sandbox, "b.html")["memory"]["tables"][0]["chart"];
    let bands = chart["bands"].as_array().unwrap();
    let columns = 0..bands[0][1].as_array().unwrap().len();
    let stacked = columns.map(|at| bands.iter().map(|band| number(&band[1][at])).sum::<u64>());
    assert_eq!(stacked.max(), Some(number(&chart["peak_bytes"])));

    let place = format!("views.cpp:{}", line("memory/views.cpp", "tmp"));
    let mut browser = Browser::start();
    browser.open(&sandbox.path("b.html")).choose("Memory").shows(SELECTED_ROW, "64.0 MiB");
    browser.shows(".memory .legend", &place).shows(".remark", "96.0 MiB at the peak");
    let band = browser.texts(".memory .legend span").iter().position(|it| *it == place).unwrap();
    let click = "dispatchEvent(new MouseEvent('click'))";
    browser.eval(&format!("document.querySelectorAll('path.band')[{band}].{click}"));
    browser.shows(SELECTED_ROW, &place).shows(DETAILS, "Allocations 5, of 160 MiB in all");
    browser.shows(".marked", "Field tmp");

    sandbox.shell("kernscope run -o c.ksp --html c.html ./app 1024 abort");
    browser
        .open(&sandbox.path("c.html"))
        .shows(OPEN_TAB, "Memory")
        .shows(".remark", "Out of memory");

    sandbox.ok("kernscope compare a.ksp b.ksp --html d.html");
    browser.open(&sandbox.path("d.html")).choose("Memory").shows(SELECTED_ROW, "+32.0 MiB");
}
