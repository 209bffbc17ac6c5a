use crate::import::support::repository;
use crate::sandbox::Sandbox;

#[test]
fn the_tutorials_commands_do_what_it_says() {
    let read = |path| std::fs::read_to_string(repository().join(path)).unwrap();
    let (sandbox, page) = (Sandbox::new().with("OMP_NUM_THREADS", "1"), read("docs/tutorial.md"));
    sandbox.write("heat.c", read("examples/heat.c"));
    let commands: String =
        page.split("```").filter_map(|block| block.strip_prefix("sh\n")).collect();
    let out = sandbox.ok(&format!("{}\n{commands}", crate::history::GIT)).out;
    let guilty = sandbox.ok("git rev-parse --short=9 v8").out;
    let verdict = format!("{} is the first bad commit", guilty.trim());
    for part in
        ["8 profiles, in the order of their commits", &verdict, "Swap two loops", "-  addpd"]
    {
        assert!(out.contains(part), "{part}\n{out}");
    }
}
