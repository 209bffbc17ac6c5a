use super::{GIT, changes, fields, flux, json, refused, save, store};
use crate::sandbox::Sandbox;

#[test]
fn a_profile_knows_its_commit_time_threads_and_tags() {
    let sandbox = Sandbox::new();
    let record = "kernscope run -o p.ksp --tag size=5=6 --tag api_key=hunter2 true";
    let head = sandbox.ok(&format!(
        "{GIT}; git init -q; git remote add origin /somewhere/private; echo 1 >a; git add a
         git commit -qm one; mkdir build; cd build; {record}; git rev-parse HEAD"
    ));
    let origin = sandbox.report("build/p.ksp").0["origin"].take();
    let tags = serde_json::json!({"size": "5=6", "api_key": "HIDDEN"});
    assert!(origin["commit"] == head.out.trim() && origin["tags"] == tags, "{origin}");
    assert!(
        origin["dirty"] == false
            && origin["threads"] == 2
            && origin["time"].as_u64() > Some(1 << 60)
    );
    let text = sandbox.ok("tail -n +2 build/p.ksp | zcat").out;
    assert!(
        !text.contains("example.org") && !text.contains("private") && !text.contains("hunter2")
    );

    sandbox.ok("echo 2 >a");
    assert_eq!(sandbox.profile("true").0["origin"]["dirty"], true);
    assert_eq!(sandbox.profile("--tag commit=ABCDEF0 true").0["origin"]["commit"], "abcdef0");
    refused(&sandbox, "run --tag size true", "KEY=VALUE");
}

#[test]
fn ancestry_goes_before_time_and_other_branches_make_no_steps() {
    let sandbox = Sandbox::new();
    let hashes = sandbox.ok(&format!(
        "{GIT}; git init -q -b main; commit() {{ git commit -q --allow-empty -m $1; git rev-parse HEAD; }}
         for n in $(seq 0 11); do commit main$n; done
         git checkout -q -b side main~9; for n in 12 13 14; do commit side$n; done
         git checkout -q main; git merge -q -m merge side; git rev-parse HEAD; commit last"
    ));
    let hashes: Vec<&str> = hashes.out.lines().collect();
    // Commit 6 was not run. The rest were run backwards, and the branch forked before the slowdown.
    for (at, hash) in hashes.iter().enumerate().filter(|it| it.0 != 6) {
        let is_slow = (6..12).contains(&at) || at >= 15;
        let mut profile = flux(100 - at as u64, if is_slow { 150.0 } else { 100.0 });
        profile.origin.commit = Some(hash[..if at == 7 { 8 } else { 40 }].into());
        save(&sandbox, &format!("p/{hash}.ksp"), &profile);
    }
    let found = json(&sandbox, "history p");
    let order = fields(&found["runs"], "commit");
    assert_eq!([&order[0], &order[15]], [hashes[0], hashes[16]]);
    assert_eq!(changes(&sandbox, "p", "commit"), [hashes[7]]);
    let text = sandbox.ok("kernscope history p").out;
    let search = format!(
        "--commits {}..{} --build BUILD --slower 25 --kernel a.c:10 -- ./app",
        &hashes[5][..9],
        &hashes[7][..9]
    );
    assert!(text.contains("In the 2 commits after") && text.contains(&search), "{text}");

    // Without the repository there is only time.
    sandbox.ok("mv .git git");
    assert_eq!(json(&sandbox, "history p")["runs"][0]["commit"], hashes[16]);
}

#[test]
fn profiles_with_no_origin_keep_the_order_given() {
    let sandbox = store(12, |at| {
        let mut profile = flux(at, if at < 8 { 100.0 } else { 150.0 });
        profile.origin = Default::default();
        profile
    });
    assert_eq!(changes(&sandbox, "p", "profile commit"), ["p/8.ksp null"]);
    assert_eq!(changes(&sandbox, "p/{11..0}.ksp", "profile"), ["p/7.ksp"]);
}
