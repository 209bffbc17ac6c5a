use crate::import::support::repository;
use crate::sandbox::Sandbox;

#[test]
fn the_tutorials_commands_do_what_it_says() {
    let read = |path| std::fs::read_to_string(repository().join(path)).unwrap();
    let (sandbox, page) = (Sandbox::new().with("OMP_NUM_THREADS", "1"), read("docs/tutorial.md"));
    sandbox.write("heat.c", read("examples/heat.c"));
    let commands: String =
        page.split("```").filter_map(|block| block.strip_prefix("sh\n")).collect();
    let out = sandbox.ok(&format!("set -e\n{commands}")).out;
    let last_block = page.rsplit("```text\n").next().unwrap().lines().next().unwrap();
    for part in ["heat-5.c:15 diffuse", "It was at heat-1.c:14 diffuse.", "-  addpd", last_block] {
        assert!(out.contains(part), "{part}\n{out}");
    }
}
