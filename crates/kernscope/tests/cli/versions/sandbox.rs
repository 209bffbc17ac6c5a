//! A home folder, a project and a registry of a test's own, and the command run among them.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use serde_json::Value;

pub const COMMIT: &str =
    "git add .; git -c user.name=test -c user.email=test@example.org commit -qm change";

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// The programs of a tool that `scripts/install-needs` installs.
pub fn tool(name: &str) -> PathBuf {
    let folder = repository().join("target/tools").join(name).join("bin");
    assert!(folder.is_dir(), "{} is missing; run scripts/install-needs", folder.display());
    folder
}

/// A folder of other projects' files, which a clone may lack.
pub fn corpus(folder: &str) -> Option<PathBuf> {
    let path = repository().join("../shared/corpus/public").join(folder);
    if !path.is_dir() {
        // The test harness would hide `eprintln!`.
        _ = writeln!(std::io::stderr(), "skipped: {} is not here", path.display());
    }
    path.is_dir().then_some(path)
}

pub struct Sandbox {
    root: tempfile::TempDir,
    variables: BTreeMap<&'static str, OsString>,
}

impl Sandbox {
    pub fn new() -> Self {
        let mut sandbox =
            Sandbox { root: tempfile::tempdir().unwrap(), variables: BTreeMap::new() };
        for folder in ["home", "project", "bin"] {
            fs::create_dir(sandbox.path(folder)).unwrap();
        }
        sandbox.set("HOME", sandbox.path("home"));
        sandbox.set("PATH", env::var_os("PATH").unwrap());
        sandbox.set(
            "RUSTUP_HOME",
            env::var_os("RUSTUP_HOME").unwrap_or(env::home_dir().unwrap().join(".rustup").into()),
        );
        sandbox.put_on_path(&tool("python"));
        sandbox.put_on_path(&sandbox.path("bin"));
        sandbox
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.variables.insert(name, value.into());
    }

    pub fn put_on_path(&mut self, folder: &Path) {
        let folders =
            std::iter::once(folder.to_owned()).chain(env::split_paths(&self.variables["PATH"]));
        self.set("PATH", env::join_paths(folders).unwrap());
    }

    /// Writes a file, by its path from the project.
    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        let path = self.path("project").join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path("project").join(file)).unwrap()
    }

    /// Puts a shell script on `PATH`. A shell writes it, as a file that this process has had open
    /// for writing may still be open in another test's child, and then will not run.
    pub fn stand_in(&self, name: &str, script: &str) {
        let path = self.path("bin").join(name);
        let write = ["-c", r#"printf '#!/bin/sh\n%s\n' "$1" >"$0""#];
        assert!(Command::new("sh").args(write).arg(&path).arg(script).status().unwrap().success());
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Writes the registry of GPUCompiler's history, and returns its folder.
    pub fn registry(&self, kind: &str) -> PathBuf {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/versions/registry.py");
        succeeded(self.command("python3").arg(script).arg(kind).arg(self.path("registry")));
        self.path("registry")
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables).current_dir(self.path("project"));
        command
    }

    /// Runs a script in the project. It has to succeed.
    pub fn shell(&self, script: &str) -> String {
        succeeded(self.command("sh").args(["-ec", script]))
    }

    /// Runs kernscope with the arguments that a shell makes of `arguments`.
    pub fn kernscope(&self, arguments: &str) -> Ran {
        Ran::from(self.kernscope_command(arguments).output().unwrap())
    }

    pub fn kernscope_command(&self, arguments: &str) -> Command {
        let mut command = self.command("/bin/sh");
        command.args(["-c", &format!("exec \"$0\" {arguments}"), env!("CARGO_BIN_EXE_kernscope")]);
        command
    }

    /// Runs a search that has to succeed, and to leave the project as it was.
    pub fn bisect(&self, arguments: &str) -> Value {
        let before = self.fingerprint(".");
        let report = self.kernscope(&format!("bisect --json {arguments}")).json(0);
        assert_eq!(self.fingerprint("."), before, "the project has changed");
        report
    }

    /// The names and checksums of all files under a folder.
    pub fn fingerprint(&self, folder: &str) -> String {
        self.shell(&format!(
            "find {folder} | sort; find {folder} -type f -exec cksum {{}} + | sort"
        ))
    }

    /// What `pins` says of one package: whether it survives, whether it reaches users, and the fix.
    pub fn pin_verdict(&self, package: &str) -> (bool, Option<bool>, Vec<String>) {
        let ran = self.kernscope(&format!("pins --json --package {package}"));
        let hold = ran.json(ran.code.min(1))["holds"][0].clone();
        let verdict = (hold["survives_update"].as_bool().unwrap(), hold["reaches_users"].as_bool());
        assert_eq!(ran.code, i32::from(!verdict.0 || verdict.1 == Some(false)));
        (verdict.0, verdict.1, lines(&hold["fix"]))
    }
}

fn succeeded(command: &mut Command) -> String {
    let ran = Ran::from(command.output().unwrap());
    assert_eq!(ran.code, 0, "{command:?}\n{}{}", ran.stdout, ran.stderr);
    ran.stdout
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            code: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    /// The standard output of a command that has to have exited with `code`.
    #[track_caller]
    pub fn text(&self, code: i32) -> &str {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        &self.stdout
    }

    #[track_caller]
    pub fn json(&self, code: i32) -> Value {
        let document: Value = serde_json::from_str(self.text(code)).unwrap();
        assert!(document["schema"] == 1 && document["warnings"].is_array());
        document
    }

    #[track_caller]
    pub fn assert_refused(&self, words: &str) {
        assert!(
            self.text(2).is_empty() && self.stderr.contains(words),
            "expected `{words}` in: {}",
            self.stderr
        );
    }
}

/// The lines of a pin or a fix.
pub fn lines(pin: &Value) -> Vec<String> {
    pin.as_array()
        .unwrap()
        .iter()
        .map(|line| line["line"].as_str().unwrap().trim().to_owned())
        .collect()
}

/// Each row of a JSON table as its chosen fields, with `-` for null.
pub fn rows(table: &Value, fields: [&str; 3]) -> Vec<String> {
    let row = |row: &Value| fields.map(|field| row[field].as_str().unwrap_or("-")).join(" | ");
    table.as_array().unwrap().iter().map(row).collect()
}

pub fn changes(table: &Value) -> Vec<String> {
    rows(table, ["name", "before", "after"])
}

pub fn culprits(report: &Value) -> Vec<String> {
    rows(&report["culprits"], ["package", "last_good", "first_bad"])
}

/// Checks a search over GPUCompiler's history from 0.16.4 to 0.17.1, which is seven versions.
#[track_caller]
pub fn assert_history_found(report: &Value, name: &str, pin: &[&str]) {
    assert_eq!(culprits(report), [format!("{name} | 0.16.4 | 0.16.5")], "{report:#}");
    let culprit = &report["culprits"][0];
    assert_eq!(culprit["confirmation"], "confirmed");
    assert_eq!(culprit["fixed_in"], serde_json::json!(["0.16.8", "0.17.2"]), "{report:#}");
    assert_eq!(lines(&culprit["pin"]), pin);
}
