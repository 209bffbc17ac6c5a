use super::assert_cpu;
use crate::sandbox::Sandbox;

fn build(flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("{flags} -g -O1 -pthread $PROGRAMS/sampled/guest.cpp -o app -ldl"));
    sandbox
}

#[test]
fn the_program_cannot_tell_that_it_is_sampled() {
    let sandbox = build("g++");
    assert!(sandbox.ok("./app").out.ends_with("faults: 0\n"));
    let report = sandbox.profile_unchanged("./app");
    assert_cpu(&report, "guest.cpp", "child", 140);
    report.warns(&[]);
}

#[test]
fn it_is_sampled_under_address_sanitizer_and_left_alone_under_thread_sanitizer() {
    let report = build("g++ -fsanitize=address,undefined").profile_unchanged("./app roomy");
    assert_cpu(&report, "guest.cpp", "child", 140);

    let sandbox = Sandbox::new();
    sandbox.write("a.c", "int main(void) { for (volatile int i = 0; i < 10000000; i++); }\n");
    sandbox.ok("gcc -fsanitize=thread a.c -o app");
    sandbox.profile("setarch -R ./app").warns(&["ThreadSanitizer", "No kernel launch"]);
}
