use super::browser::Browser;
use crate::sandbox::Sandbox;

#[test]
fn a_code_diff_is_side_by_side_with_the_changed_tokens_marked() {
    let sandbox = Sandbox::new();
    let module = |factor: u32, padding: usize| {
        let steps =
            (0..padding).map(|at| format!("  store volatile i32 {}, ptr %p\n", at as u32 * factor));
        let spot = |at: u32| if at % 400 == 1 { at + 1000 * factor } else { at };
        let spots = (0..900).map(|at| format!("  store volatile i32 {}, ptr %p\n", spot(at)));
        format!(
            "define void @scale(ptr %p) {{\n  call void asm \"</script>é\", \"\"(i32 {factor})\n  ret void\n}}\n\
             define void @wide(ptr %p) {{\n{}  ret void\n}}\n\
             define void @spotty(ptr %p) {{\n{}  ret void\n}}\n\
             define i32 @still() {{\n  ret i32 1\n}}\n",
            steps.collect::<String>(),
            spots.collect::<String>()
        )
    };
    sandbox.write("a.ll", module(2, 700));
    sandbox.write("b.ll", module(1001, 700));
    let ran = sandbox.shell("kernscope code diff a.ll b.ll --html d.html");
    assert!(ran.code == Some(1) && ran.out.contains("3 changed, 1 same"), "{}{}", ran.out, ran.err);
    let mut browser = Browser::start();
    browser.open(&sandbox.path("d.html")).shows("h1", "a.ll → b.ll").search("scale");
    assert_eq!(browser.texts(".sides mark"), ["2", "1001"]);
    browser.shows("code.removed", "</script>é");
    let tops = "['removed', 'added'].map(it => document.querySelector('code.' + it).getBoundingClientRect())";
    assert_eq!(
        browser.eval(&format!("(([a, b]) => a.top == b.top && a.right <= b.left)({tops})")),
        true
    );

    browser.search("wide").shows(".row", "+699");
    assert!(browser.texts("code.added").len() < 699);
    let rows_are_added = "new Promise(done => {
        new MutationObserver(() => done()).observe(document.querySelector('.rows'), {childList: true});
        document.querySelector('.lines').scrollTop = 1e6;
    })";
    browser.eval(rows_are_added);
    assert!(browser.texts("code.added").len() > 300);

    browser.search("spotty").shows(".stepper", "Change 1 of 3").shows(".current", "i32 2001,");
    browser.choose("Next").shows(".stepper", "Change 2 of 3").shows(".current", "i32 2401,");
    browser.press("n").shows(".current", "i32 2801,").press("n").shows(".stepper", "Change 1 of 3");
    assert_eq!(browser.press("p").texts(".current mark"), ["2801", "1001801"]);
    browser.search("still").shows(".diff", "The code is the same");
}
