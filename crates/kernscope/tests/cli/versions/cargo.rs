//! Against the real Cargo, with a registry on disk or on the loopback.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;

use super::sandbox::{Sandbox, culprits, lines};

const TEST: &str = "-- cargo run --quiet";

fn sandbox(source: impl Fn(PathBuf) -> String) -> Sandbox {
    let sandbox = Sandbox::new();
    let source = source(sandbox.registry("cargo"));
    sandbox.write(
        "../home/.cargo/config.toml",
        format!("[source.crates-io]\nreplace-with = \"test\"\n[source.test]\n{source}\n"),
    );
    sandbox
}

fn on_disk(folder: PathBuf) -> String {
    format!("local-registry = {folder:?}")
}

fn served(folder: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    fs::write(
        folder.join("index/config.json"),
        format!(r#"{{"dl": "http://{address}/{{crate}}-{{version}}.crate"}}"#),
    )
    .unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let request: Vec<String> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let path = request.first().and_then(|line| line.split(' ').nth(1)).unwrap_or("/");
            let (status, body) =
                fs::read(folder.join(&path[1..])).map_or((404, Vec::new()), |body| (200, body));
            let head = format!(
                "HTTP/1.1 {status} -\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    format!("registry = \"sparse+http://{address}/index/\"")
}

fn write_crate(sandbox: &Sandbox, folder: &str, name: &str, dependencies: &str) {
    let head = format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
    sandbox
        .write(&format!("{folder}/Cargo.toml"), format!("{head}[dependencies]\n{dependencies}\n"));
    sandbox.write(&format!("{folder}/src/lib.rs"), "");
    sandbox
        .write(&format!("{folder}/src/main.rs"), "fn main() { std::process::exit(cuda::BROKEN) }");
}

#[test]
fn bisects_an_indirect_dependency_of_a_workspace_member() {
    let sandbox = sandbox(served);
    sandbox.write("Cargo.toml", "[workspace]\nresolver = \"2\"\nmembers = [\"app\"]\n");
    write_crate(&sandbox, "app", "app", "cuda = \"=3.12.2\"\nbeside = { path = \"../../beside\" }");
    write_crate(&sandbox, "../beside", "beside", "");
    sandbox.shell("cargo generate-lockfile");
    let report = sandbox
        .bisect(&format!("--project app --package gpucompiler --good 0.16.4 --bad 0.17.1 {TEST}"));
    super::sandbox::assert_history_found(&report, "gpucompiler", &["gpucompiler = \"0.16.8\""]);
}

#[test]
fn bisects_past_the_projects_own_pin_and_keeps_its_features() {
    let sandbox = sandbox(on_disk);
    write_crate(
        &sandbox,
        ".",
        "app",
        "gpucompiler = { version = \"=0.16.4\", default-features = false }",
    );
    sandbox.write("src/main.rs", "fn main() { std::process::exit(gpucompiler::BROKEN) }");
    let report =
        sandbox.bisect(&format!("--package gpucompiler --good 0.16.4 --bad 0.16.7 {TEST}"));
    let pin = "gpucompiler = { version = \"0.16.8\", default-features = false }";
    super::sandbox::assert_history_found(&report, "gpucompiler", &[pin]);
}

#[test]
fn bisects_between_lock_files() {
    let sandbox = sandbox(on_disk);
    write_crate(&sandbox, ".", "app", "cuda = \"3\"\nadapt = \"1\"");
    sandbox.shell(
        "cargo update gpucompiler --precise 0.17.1; cp Cargo.lock ../bad
         cargo update cuda --precise 3.12.2; cargo update gpucompiler --precise 0.16.4
         cargo update adapt --precise 1.0.0; cp Cargo.lock ../good",
    );
    let report = sandbox.bisect(&format!("--good-lock ../good --bad-lock ../bad {TEST}"));
    assert_eq!(culprits(&report), ["gpucompiler | 0.16.4 | 0.16.5"], "{report:#}");
    assert_eq!(lines(&report["culprits"][0]["pin"]), ["gpucompiler = \"0.16.8\""]);
}

#[test]
fn pins_agree_with_cargo() {
    let sandbox = sandbox(on_disk);
    write_crate(&sandbox, "../user", "user", "library = { path = \"../project\" }");
    sandbox
        .write("../fork/Cargo.toml", "[package]\nname = \"gpucompiler\"\nversion = \"0.16.4\"\n");
    sandbox.write("../fork/src/lib.rs", "");
    let mut sound = 0;
    for dependencies in [
        "gpucompiler = \"0.16.4\"",
        "gpucompiler = \"~0.16.4\"",
        "gpucompiler = \"=0.16\"",
        "gpucompiler = \"0.16.*\"",
        "gpucompiler = \"=0.16.4\"",
        "gpucompiler = \">=0.16, <0.16.5\"",
        "renamed = { package = \"gpucompiler\", version = \"<=0.16.4\" }",
        "gpucompiler = \"0.16\"\n[dev-dependencies]\ngpucompiler = \"=0.16.4\"",
        "gpucompiler = \"0.16\"\n[workspace.dependencies]\ngpucompiler = \"=0.16.4\"",
        "gpucompiler.workspace = true\n[workspace.dependencies]\ngpucompiler = \"=0.16.4\"",
        "gpucompiler = \"0.16\"\n[patch.crates-io]\ngpucompiler = { path = \"../fork\" }",
    ] {
        write_crate(&sandbox, ".", "library", dependencies);
        sandbox
            .shell("rm -f Cargo.lock; cargo update gpucompiler --precise 0.16.4 || cargo update");
        let (survives, reaches, _) = sandbox.pin_verdict("gpucompiler");
        let is_held_in = |folder| {
            sandbox
                .shell(&format!("cd {folder}; cargo update; cargo pkgid gpucompiler"))
                .contains("0.16.4")
        };
        assert_eq!(
            (survives, reaches),
            (is_held_in("."), Some(is_held_in("../user"))),
            "{dependencies}"
        );
        sound += usize::from(reaches == Some(true));
    }
    assert_eq!(sound, 4);
}
