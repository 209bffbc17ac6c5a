//! A scratch folder in which to build programs, run kernscope, and read its reports.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const KERNSCOPE: &str = env!("CARGO_BIN_EXE_kernscope");

/// The last of `$TOOLS/python310` and so on. conda-forge has no 3.15 for aarch64.
pub const NEWEST_PYTHON: u32 = if cfg!(target_arch = "aarch64") { 14 } else { 15 };

pub struct Sandbox {
    folder: TempDir,
    variables: Vec<(String, String)>,
}

/// A finished command.
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Ran {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ran { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }
}

pub fn programs() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs")
}

/// The line of a test program that ends in the comment `@mark`.
pub fn line(program: &str, mark: &str) -> u64 {
    let source = fs::read_to_string(programs().join(program)).unwrap();
    let found = source.lines().position(|line| line.ends_with(&format!(" @{mark}")));
    found.unwrap_or_else(|| panic!("{program} has no mark {mark}")) as u64 + 1
}

impl Sandbox {
    pub fn new() -> Sandbox {
        let sandbox = Sandbox { folder: TempDir::new().unwrap(), variables: Vec::new() };
        fs::create_dir(sandbox.path("tmp")).unwrap();
        sandbox
    }

    pub fn with(mut self, name: &str, value: &str) -> Sandbox {
        self.variables.push((name.into(), value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            if name.to_string_lossy().starts_with("KERNSCOPE_") {
                command.env_remove(name);
            }
        }
        let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/tools");
        let python = tools
            .join("python/lib")
            .read_dir()
            .expect("run scripts/install-needs")
            .flatten()
            .find(|entry| entry.path().join("site-packages").is_dir())
            .unwrap();
        let tool_folder = Path::new(KERNSCOPE).parent().unwrap().display();
        command
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .env("PATH", format!("{tool_folder}:{}", std::env::var("PATH").unwrap()))
            .env("PROGRAMS", programs())
            .env("TOOLS", &tools)
            .env("PACKAGES", python.path().join("site-packages"))
            .env("TMPDIR", self.path("tmp"))
            .env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"))
            // Tests share the cores, and a spinning team would hold the others up.
            .envs([("OMP_NUM_THREADS", "2"), ("OMP_WAIT_POLICY", "passive")])
            .env_remove("COLUMNS")
            .env_remove("NO_COLOR")
            .env_remove("CLICOLOR_FORCE")
            .envs(self.variables.iter().cloned());
        command
    }

    /// Runs a shell line, with `kernscope` on the path, the test programs in `$PROGRAMS`, and
    /// what was installed for the tests in `$TOOLS` and `$PACKAGES`.
    pub fn shell(&self, line: &str) -> Ran {
        self.command("bash").args(["-c", line]).output().unwrap().into()
    }

    /// Like [`Sandbox::shell`], for a line that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> Ran {
        let ran = self.shell(line);
        assert_eq!(ran.code, Some(0), "{line}\n{}{}", ran.out, ran.err);
        ran
    }

    /// Profiles a command into `p.ksp`.
    #[track_caller]
    pub fn profile(&self, command: &str) -> Report {
        self.ok(&format!("kernscope run -o p.ksp {command}"));
        self.report("p.ksp")
    }

    /// Like [`Sandbox::profile`], and checks that the output is as it is without kernscope.
    #[track_caller]
    pub fn profile_unchanged(&self, command: &str) -> Report {
        let alone = self.ok(command);
        let profiled = self.ok(&format!("kernscope run -o p.ksp -- {command}"));
        assert_eq!(profiled.out, alone.out);
        assert!(profiled.err.starts_with(&format!("{}\n", alone.err)), "{}", profiled.err);
        self.report("p.ksp")
    }

    #[track_caller]
    pub fn report(&self, arguments: &str) -> Report {
        Report(
            serde_json::from_str(&self.ok(&format!("kernscope report --json {arguments}")).out)
                .unwrap(),
        )
    }
}

/// The JSON of `kernscope report`.
pub struct Report(pub Value);

impl Report {
    pub fn list(&self, key: &str) -> &[Value] {
        self.0[key].as_array().unwrap()
    }

    /// The one row of a list that has these values.
    #[track_caller]
    pub fn row(&self, key: &str, values: Value) -> &Value {
        only(self.list(key), &values)
    }

    /// The one kernel of this name.
    #[track_caller]
    pub fn kernel(&self, name: &str) -> &Value {
        self.row("kernels", serde_json::json!({ "name": name }))
    }

    /// The calls of all kernels of this name.
    pub fn calls(&self, name: &str) -> u64 {
        self.list("kernels")
            .iter()
            .filter(|row| row["name"] == name)
            .map(|row| number(&row["calls"]))
            .sum()
    }

    /// Checks the function and calls of the one kernel at a marked line.
    #[track_caller]
    pub fn site(&self, program: &str, mark: &str, function: &str, calls: u64) -> &Value {
        let file = programs().join(program);
        let row =
            self.row("kernels", serde_json::json!({ "file": file, "line": line(program, mark) }));
        assert!(
            row["function"] == function && row["calls"] == calls && row["approximate"] == false,
            "{mark}: {row}"
        );
        row
    }

    /// The node at a path of names.
    #[track_caller]
    pub fn node(&self, path: &[&str]) -> &Value {
        let mut level = self.list("tree");
        let mut node = &Value::Null;
        for name in path {
            node = only(level, &serde_json::json!({ "name": name }));
            level = node["children"].as_array().unwrap();
        }
        node
    }

    #[track_caller]
    pub fn warns(&self, parts: &[&str]) {
        let warnings = self.list("warnings");
        let has =
            |part: &&str| warnings.iter().any(|warning| warning.as_str().unwrap().contains(part));
        assert!(warnings.len() == parts.len() && parts.iter().all(has), "{warnings:#?}");
    }
}

#[track_caller]
pub fn only<'a>(rows: &'a [Value], values: &Value) -> &'a Value {
    let matches =
        |row: &&Value| values.as_object().unwrap().iter().all(|(key, value)| row[key] == *value);
    let found: Vec<&Value> = rows.iter().filter(matches).collect();
    let brief = |row: &Value| {
        format!(
            "{} {}:{} {} ×{}",
            row["name"], row["file"], row["line"], row["function"], row["calls"]
        )
    };
    assert_eq!(found.len(), 1, "{values} in {:#?}", rows.iter().map(brief).collect::<Vec<_>>());
    found[0]
}

#[track_caller]
pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is no whole number"))
}
