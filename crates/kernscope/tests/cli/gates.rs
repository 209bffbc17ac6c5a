//! The commands whose exit code is a verdict.

use crate::sandbox::Sandbox;

#[test]
fn a_reader_that_leaves_early_changes_no_verdict() {
    let sandbox = Sandbox::new();
    sandbox.write("pyproject.toml", "[project]\nname = 'a'\n");
    sandbox.write("requirements.txt", "numpy==1.26.0\n");
    sandbox.write("later.txt", "numpy==2.0.0\n");
    sandbox.ok("cp $PROGRAMS/../fixtures/format-1.ksp p.ksp; kernscope run -o q.ksp true");
    for line in
        ["env diff requirements.txt later.txt", "pins", "report --check-variants p.ksp q.ksp"]
    {
        for format in [None, Some("--json")] {
            let (reader, writer) = std::io::pipe().unwrap();
            drop(reader);
            let mut command = sandbox.command(env!("CARGO_BIN_EXE_kernscope"));
            let ran = command.args(line.split(' ').chain(format)).stdout(writer).output().unwrap();
            assert_eq!(ran.status.code(), Some(1), "{line}: {ran:?}");
        }
    }
}
