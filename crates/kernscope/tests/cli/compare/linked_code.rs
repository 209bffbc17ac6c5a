//! What a linked program reaches through its pointers and stubs, in `compare` and in `code diff`.

use crate::sandbox::Sandbox;

impl Sandbox {
    /// The exit code and the output of `code diff`.
    fn code_diff(&self, arguments: &str) -> (i32, String) {
        let ran = self.shell(&format!("kernscope code diff -q {arguments}"));
        (ran.code.unwrap(), ran.out + &ran.err)
    }
}

#[test]
fn tables_of_pointers_and_ifuncs_are_followed() {
    for build in [
        "gcc $IN -o $OUT",
        "gcc -no-pie -fno-pie $IN -o $OUT",
        match cfg!(target_arch = "aarch64") {
            true => "gcc -mbranch-protection=standard $IN -o $OUT",
            false => "gcc -Wl,-z,pack-relative-relocs -fcf-protection -Wl,-z,ibtplt $IN -o $OUT",
        },
        "gcc -shared -fPIC $IN -o $OUT && gcc ./$OUT -o $OUT.main",
    ] {
        let sandbox = Sandbox::new();
        for (name, flags) in [("a", "-DVALUE=5"), ("b", "-DVALUE=5 -DMOVED"), ("c", "-DVALUE=7")] {
            let program = if build.contains("-shared") { "$OUT.main" } else { "$OUT" };
            sandbox.ok(&format!(
                "IN=\"-g -O2 -fopenmp {flags} $PROGRAMS/verdicts/reached.c\" OUT={name}
                 {build} && kernscope run -o {name}.ksp ./{program}"
            ));
        }
        for (function, unedited) in [("by_table", "same"), ("by_clones", "unknown")] {
            for (other, verdict) in [("b", unedited), ("c", "changed")] {
                let why = sandbox.why(&format!("a.ksp {other}.ksp"), function);
                assert_eq!(why["code"], verdict, "{build}: {function} of {other}: {why}");
                let (code, out) = sandbox.code_diff(&format!("a {other} -k {function}._omp_fn.0"));
                // Data is not followed in a linked program for Arm, and may have moved.
                if cfg!(target_arch = "aarch64") {
                    assert!(
                        ["unknown", "changed"]
                            .iter()
                            .any(|it| out.contains(&format!("1 kernel: 1 {it}"))),
                        "{out}"
                    );
                    continue;
                }
                assert!(out.contains(&format!("1 kernel: 1 {verdict}")), "{build}\n{out}");
                assert_eq!(code, i32::from(verdict == "changed"));
            }
        }
    }
}

#[test]
#[cfg(target_arch = "aarch64")]
fn constants_behind_anchors_slots_and_vectors_are_kept() {
    let has_sve = std::arch::is_aarch64_feature_detected!("sve");
    let vectors = if has_sve { "gcc -O3 -march=armv8.2-a+sve" } else { "gcc -O3" };
    for compiler in [vectors, "clang-19 -O2"] {
        let sandbox = Sandbox::new();
        for (name, flags) in [("a", "-DVALUE=5"), ("b", "-DVALUE=5 -DMOVED"), ("c", "-DVALUE=7")] {
            sandbox.ok(&format!(
                "CC=\"{compiler} -g -fopenmp {flags} $PROGRAMS/verdicts/anchored.c\"
                 $CC -DTABLE -c -o table.o && $CC table.o -o app && kernscope run -o {name}.ksp ./app"
            ));
        }
        for function in ["by_anchor", "by_slot", "by_lanes"] {
            for (other, verdict) in [("b", "same"), ("c", "changed")] {
                let why = sandbox.why(&format!("a.ksp {other}.ksp"), function);
                assert_eq!(why["code"], verdict, "{compiler}: {function} of {other}: {why}");
            }
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn start_up_code_and_reports_of_errors_leave_a_program_the_same() {
    let sandbox = Sandbox::new();
    sandbox.ok("echo 'int main() {}' | gcc -O2 -x c - -o empty &&
         g++ -O2 -fPIC -shared $PROGRAMS/verdicts/errors.cpp -o errors.so");
    for file in ["empty", "errors.so"] {
        let (code, out) = sandbox.code_diff(&format!("{file} {file} --fail-on unknown"));
        assert_eq!(code, 0, "{out}");
    }
}
