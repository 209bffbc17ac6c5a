use serde_json::json;

use crate::sandbox::{Report, Sandbox, line};

const LAUNCHER: &str = "gcc -O2 -g -fPIC -shared $PROGRAMS/launcher.c -o liblauncher.so";
const LINK: &str = "-L. -llauncher -Wl,-rpath,$PWD -o app";

fn built(compiler: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("{LAUNCHER} && {compiler} -c $PROGRAMS/stacks.c && gcc stacks.o {LINK}"));
    sandbox
}

fn check_sites(report: &Report) {
    report.site("stacks.c", "first", "main", 1);
    report.site("stacks.c", "second", "main", 1);
    report.site("stacks.c", "fiber", "on_fiber", 1);
    for mark in ["varying_first", "varying_second", "realigned_first", "realigned_second"] {
        report.site("stacks.c", mark, "main", 500);
    }
}

const SKIP: &str = "--skip launch --skip '*_wrapper' --skip varying,realigned";

#[test]
fn hard_stacks_get_the_right_line_or_none() {
    for compiler in [
        "gcc -O2 -g",
        "gcc -O2 -gdwarf-4 -fno-plt",
        match cfg!(target_arch = "aarch64") {
            true => "gcc -O2 -g -fomit-frame-pointer -mbranch-protection=standard",
            false => "gcc -O2 -g -fno-omit-frame-pointer -fcf-protection",
        },
        "clang-19 -O2 -g",
    ] {
        println!("{compiler}");
        let report = built(compiler).profile(&format!("{SKIP} ./app"));
        check_sites(&report);
        report.site("stacks.c", "tail", "ends_in_launch", 2);
        let either = report.kernel("either");
        assert!(
            either["function"] == "ends_in_either"
                && either["line"].is_null()
                && either["approximate"] == true,
            "{either}"
        );
        report.warns(&["1 launch from app has no line"]);
    }
}

#[test]
fn the_flags_that_warnings_suggest_give_the_line() {
    for compiler in ["gcc", "clang-19"] {
        let warning = built(&format!("{compiler} -O2 -g"))
            .profile(&format!("{SKIP} ./app"))
            .list("warnings")[0]
            .to_string();
        let mut flags = warning.split('`').nth(1).unwrap().to_owned();
        flags += " -fno-optimize-sibling-calls";
        built(&format!("{compiler} -O2 -g {flags}")).profile(&format!("{SKIP} ./app")).site(
            "stacks.c",
            "either",
            "ends_in_either",
            1,
        );
    }
}

#[test]
fn line_tables_are_enough() {
    for compiler in ["gcc -O2 -g1", "clang-19 -O2 -gline-tables-only"] {
        let report = built(compiler).profile(&format!("{SKIP} ./app"));
        check_sites(&report);
        assert_eq!(report.kernel("either")["approximate"], true);
        report.row("kernels", json!({ "name": "tail", "line": line("stacks.c", "tail") }));
    }
}

#[test]
fn split_debug_info_is_found() {
    let separate = "objcopy --only-keep-debug --compress-debug-sections app app.debug && strip app && objcopy --add-gnu-debuglink=app.debug app";
    let cases = [
        ("gcc -O2 -g -gsplit-dwarf", "true"),
        ("clang-19 -O2 -g -gsplit-dwarf", "true"),
        ("gcc -O2 -gdwarf-4 -gsplit-dwarf", "dwp -e app && rm stacks.dwo"),
        ("gcc -O2 -g", separate),
        (
            "gcc -O2 -g",
            &format!(
                "objcopy -R .note.gnu.build-id app && {separate} && mkdir .debug && mv app.debug .debug"
            ),
        ),
    ];
    for (compiler, split) in cases {
        println!("{compiler}; {split}");
        let sandbox = built(compiler);
        sandbox.ok(split);
        check_sites(&sandbox.profile(&format!("{SKIP} ./app")));
    }
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -O2 -g -gsplit-dwarf -fopenmp $PROGRAMS/openmp.c -o app");
    sandbox.profile("./app").site("openmp.c", "block", "main", 1);
}

#[test]
fn without_debug_info_a_site_is_its_function_and_then_its_address() {
    let sandbox = built("gcc -O2");
    for (strip, function) in [("true", json!("main")), ("strip app", json!(null))] {
        sandbox.ok(strip);
        let report = sandbox.profile("--skip liblauncher.so ./app");
        let rows: Vec<_> =
            report.list("kernels").iter().filter(|row| row["name"] == "same").collect();
        assert!(rows.len() == 2 && rows[0]["address"] != rows[1]["address"]);
        assert!(rows.iter().all(|row| row["function"] == function
            && row["line"].is_null()
            && row["approximate"] == true));
        report.warns(&["Rebuild with `-g`"]);
    }
    assert!(sandbox.ok("kernscope report p.ksp").out.contains(" ~app+0x"));
}

#[test]
fn a_saved_profile_is_named_anew_without_its_binaries() {
    let sandbox = built("gcc -O2 -g");
    let report = sandbox.profile("./app");
    report.row(
        "kernels",
        json!({ "name": "same", "line": line("launcher.c", "in_launcher"), "calls": 2 }),
    );
    sandbox.ok("rm app liblauncher.so");
    sandbox
        .report("p.ksp --skip launcher.c")
        .row("kernels", json!({ "name": "same", "line": line("stacks.c", "in_wrapper") }));
    check_sites(&sandbox.report(&format!("p.ksp {SKIP}")));
    sandbox.report("p.ksp --skip 'lunch*'").warns(&["`lunch*` matches no function"]);
}

#[test]
fn the_projects_file_names_its_wrappers_and_goes_with_the_profile() {
    let sandbox = built("gcc -O2 -g");
    sandbox.write(
        "kernscope.toml",
        "skip = ['programs/launch*', '*_wrapper', 'varying', 'realigned']",
    );
    sandbox.ok("mkdir deep && cd deep && kernscope run -o ../p.ksp ../app && rm ../kernscope.toml");
    check_sites(&sandbox.report("p.ksp"));
    assert_eq!(
        sandbox.report("p.ksp --keep '*_wrapper'").kernel("same")["function"],
        "inlined_wrapper"
    );

    for (text, cause) in
        [("\nskips = []", "line 2"), ("skip = ['a[']", "`a[` is not a valid pattern")]
    {
        sandbox.write("kernscope.toml", text);
        let ran = sandbox.shell("kernscope run ./app");
        assert!(
            ran.code == Some(2) && ran.err.contains("kernscope.toml") && ran.err.contains(cause),
            "{}",
            ran.err
        );
    }
}

#[test]
fn a_plugin_is_not_taken_for_the_one_that_had_its_addresses() {
    let sandbox = Sandbox::new();
    sandbox.ok("set -e; gcc $PROGRAMS/plugin_host.c -Wl,--no-as-needed -lgomp -o host
        for name in a b; do
            cp $PROGRAMS/plugin.c $name.c
            gcc -O2 -g -fopenmp -fPIC -shared $name.c -o $name.so
        done");
    let report =
        sandbox.profile_unchanged("./host unload ./a.so unload ./a.so unload ./b.so unload ./a.so");
    for (file, calls) in [("a.c", 3), ("b.c", 1)] {
        report.row("kernels", json!({ "file": sandbox.path(file), "calls": calls }));
    }
}

#[test]
fn a_binary_that_changed_gives_no_line() {
    for link in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        let sandbox = Sandbox::new();
        let build = format!("gcc -g -fopenmp {link} $PROGRAMS/openmp.c -o app");
        sandbox.ok(&build);
        let report = sandbox.profile(&format!("sh -c \"./app && {build} -O2\""));
        assert!(report.list("kernels").iter().all(|row| row["approximate"] == true));
        report.warns(&["was rebuilt"]);
        sandbox.profile("sh -c './app && rm app'").warns(&["could not be read"]);
    }
}

#[test]
fn functions_that_the_linker_folded_have_no_line() {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -O2 -g -fopenmp -fno-ipa-icf -ffunction-sections -fuse-ld=gold -Wl,--icf=all $PROGRAMS/openmp.c -o app");
    let report = sandbox.profile("./app");
    report.row("kernels", json!({ "calls": 4, "approximate": true }));
    report.site("openmp.c", "dynamic", "main", 1);
}
