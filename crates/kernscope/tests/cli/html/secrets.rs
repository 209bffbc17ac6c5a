//! What a profile, a page or a comment must not carry to a bug report. Each secret here is `FAKEn`.

use serde_json::{Value, json};

use super::browser::Browser;
use super::{data, node, save};
use crate::sandbox::Sandbox;

const APP: &str =
    "const char *db_password = \"FAKE6\";\nint main(void) {\n#pragma omp parallel\n  ;\n}\n";

/// Everything that kernscope makes of `profile`.
fn all_outputs(sandbox: &Sandbox, profile: &str) -> String {
    let ran = sandbox.ok(&format!(
        "set -e; kernscope run -o other.ksp true
        kernscope report {profile} --json --html report.html
        for how in --json --markdown '--html compare.html'; do kernscope compare other.ksp {profile} $how; done
        kernscope export {profile} --format cali -o -; cat *.html"
    ));
    ran.out + &ran.err
}

/// The file itself, unmasked, with the code that it holds.
fn stored(sandbox: &Sandbox, name: &str) -> String {
    let profile = kernscope_formats::open(&sandbox.path(name)).unwrap();
    let code = profile.code.values().map(|module| String::from_utf8_lossy(&module.0));
    serde_json::to_string(&profile).unwrap() + &code.collect::<String>()
}

#[test]
fn arguments_are_masked_before_they_are_stored() {
    let sandbox = Sandbox::new();
    let arguments = "--token=FAKE2 --password FAKE3 postgres://bob:FAKE4@db/x --max-tokens 9";
    let command = format!("env API_KEY=FAKE1 echo {arguments}");
    let ran = sandbox.ok(&format!("kernscope run --repeat 2 -o p.ksp -- {command}"));
    assert_eq!(ran.out, format!("{arguments}\n").repeat(2));
    let kept = "env API_KEY=HIDDEN echo --token=HIDDEN --password HIDDEN postgres://HIDDEN@db/x --max-tokens 9";
    assert_eq!(sandbox.report("p.ksp").0["command"], json!(Vec::from_iter(kept.split(' '))));
    sandbox.ok(&format!("PMI_RANK=0 PMI_SIZE=2 kernscope run --no-report -o job -- {command}"));
    // A save in mid-run has them too.
    sandbox.write("copy", "until [ -s live.ksp ]; do sleep 0.02; done; cp live.ksp draft.ksp");
    sandbox.ok("kernscope run -o live.ksp sh copy --token FAKE5");
    for name in ["p.ksp", "job", "draft.ksp"] {
        assert!(
            !(stored(&sandbox, name) + &all_outputs(&sandbox, name)).contains("FAKE"),
            "{name}"
        );
    }
}

#[test]
fn opencls_build_options_are_masked() {
    let sandbox = Sandbox::new().with("OPTIONS", "-DAPI_KEY=FAKE5 -DN=4");
    sandbox.ok("gcc -g $PROGRAMS/build_options.c -o app -lOpenCL; kernscope run -o p.ksp ./app");
    let stored = stored(&sandbox, "p.ksp");
    assert!(stored.contains("-DAPI_KEY=HIDDEN -DN=4"));
    assert!(!(stored + &all_outputs(&sandbox, "p.ksp")).contains("FAKE"));
}

#[test]
fn an_older_profile_is_masked_when_it_is_shown() {
    let sandbox = Sandbox::new();
    let mut kernel = node("kernel", "k", "host", 1, None);
    kernel["code"] = json!([{"module": "a", "symbol": "k", "built_with": "-DAPI_KEY=FAKE1"}]);
    let metadata = json!({"cmdline": "./app --token FAKE2", "db_password": "FAKE3"});
    let run = json!({"command": ["app", "--token=FAKE4"], "nodes": [kernel], "metadata": metadata});
    let mut profile = run.clone();
    profile["repeats"] = json!([run]);
    save(&sandbox, "p.ksp", &profile);
    let shown = all_outputs(&sandbox, "p.ksp");
    assert!(shown.contains("--token=HIDDEN") && !shown.contains("FAKE"));
}

fn quoted_file(sandbox: &Sandbox, folder: &str) -> Value {
    let [profile, page] = ["p.ksp", "p.html"].map(|name| sandbox.path(name).display().to_string());
    sandbox.ok(&format!("cd {folder}; kernscope report {profile} --html {page}"));
    data(sandbox, "p.html")["files"][0].clone()
}

#[test]
fn a_file_is_quoted_while_it_is_the_one_that_was_profiled() {
    let sandbox = Sandbox::new();
    sandbox.write("app.c", APP);
    sandbox.ok("gcc -g -fopenmp app.c -o app; kernscope run -o p.ksp ./app; touch app.c");
    let excerpt = &quoted_file(&sandbox, "tmp")["excerpt"];
    assert_eq!(excerpt["lines"]["1"], "const char *db_password = \"HIDDEN\";");
    assert!(excerpt["lines"]["3"] == "#pragma omp parallel" && excerpt["is_newer"] == false);

    sandbox.ok("sed -i '1i // moved' app.c");
    let file = quoted_file(&sandbox, ".");
    assert!(file["excerpt"].is_null() && file["refusal"].as_str().unwrap().contains("has changed"));
    let mut browser = Browser::start();
    browser
        .open(&sandbox.path("p.html"))
        .press("2")
        .shows(".source", "has changed since it was profiled");
    // The program is now older than its source.
    sandbox.ok("kernscope run -o p.ksp ./app");
    assert_eq!(quoted_file(&sandbox, ".")["excerpt"]["is_newer"], true);
    browser.open(&sandbox.path("p.html")).press("2").shows(".source", "the lines may have moved");
    assert!(browser.texts(".marked").is_empty());
}

#[test]
fn a_strangers_profile_quotes_only_the_working_project() {
    let sandbox = Sandbox::new();
    sandbox.ok(
        "mkdir -p home/{work/{.git,src,build,.hidden},private}; ln -s ../private home/work/link",
    );
    let home = sandbox.path("home");
    let sandbox = sandbox.with("HOME", home.to_str().unwrap());
    let is_quoted = |file: &str, folder: &str, sources: Value| {
        let path = home.join(file).display().to_string();
        std::fs::write(&path, APP).unwrap();
        let kernel = node("kernel", &format!("{path}::3::main"), "host", 1, None);
        let sources = if sources.is_null() { json!({}) } else { json!({ &path: sources }) };
        save(&sandbox, "p.ksp", &json!({"nodes": [kernel], "sources": sources}));
        !quoted_file(&sandbox, folder)["excerpt"].is_null()
    };
    assert!(is_quoted("work/src/a.c", "home/work/build", Value::Null));
    for file in ["private/a.c", "work/../private/a.c", "work/link/a.c", "work/.hidden/a.c"] {
        assert!(!is_quoted(file, "home/work", Value::Null), "{file}");
    }
    assert!(
        !is_quoted("private/a.c", "home", Value::Null) && is_quoted("a.c", "home", Value::Null)
    );
    assert!(!is_quoted("private/a.c", "home/work", json!({"sha256": ""})));
}
