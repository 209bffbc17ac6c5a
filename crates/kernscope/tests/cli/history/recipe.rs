//! The script for CI in the docs, run as a pull request's job would, with a stand-in for `gh`.

use super::GIT;
use crate::import::support::repository;
use crate::sandbox::Sandbox;

const PROGRAM: &str = "#include <unistd.h>
int main(void) {
#pragma omp parallel
  usleep(MS * 1000);
}
";

#[test]
fn the_recipe_keeps_profiles_comments_and_fails_on_a_regression() {
    let page = std::fs::read_to_string(repository().join("docs/history.md")).unwrap();
    let script = page.split("```").find_map(|block| block.strip_prefix("sh\n#!/bin/sh\n")).unwrap();
    let sandbox = Sandbox::new();
    sandbox.write("perf.sh", script);
    sandbox.write("app.c", PROGRAM);
    let shell = |lines: &str| {
        sandbox.shell(&format!(
            "{GIT}; export PATH=$PWD/bin:$PATH
             commit() {{ echo \"CFLAGS = -g -fopenmp -DMS=$1
                app: app.c Makefile; \\$(CC) \\$(CFLAGS) app.c -o app\" | sed 's/^ *//' >Makefile
                git add app.c Makefile; git commit -q --allow-empty -m \"sleep $1\"; }}
             {lines}"
        ))
    };
    let on_main = shell(
        "git init -q; mkdir bin; printf '#!/bin/sh\\necho \"$@\" >gh.log; cat $5 >>gh.log' >bin/gh; chmod +x bin/gh
         for n in 1 2; do commit 20; sh perf.sh; done; ls profiles",
    );
    assert_eq!(on_main.out.matches(".ksp").count(), 2, "{}{}", on_main.out, on_main.err);

    let slower = shell("commit 300; PULL_REQUEST=7 sh perf.sh");
    let comment = sandbox.ok("cat gh.log").out;
    assert_eq!(slower.code, Some(1), "{}{comment}", slower.err);
    for part in ["pr comment 7", "Failed: the newest run", "` app.c:3 main `", "sleep 300"] {
        assert!(comment.contains(part), "{part}\n{comment}");
    }
    let faster = shell("commit 1; PULL_REQUEST=7 sh perf.sh --kernel main; ls profiles");
    assert_eq!((faster.code, faster.out.matches(".ksp").count()), (Some(0), 2), "{}", faster.err);
}
