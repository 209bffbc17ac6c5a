use kernscope_profile::{Ending, Identity, Kind, Measured, Node, Profile, Stats, merge};
use serde_json::Value;

use super::{fields, flux, json, refused, save, store};
use crate::sandbox::{Sandbox, line};

fn node(kind: Kind, name: &str, ms: u64) -> Node {
    let measured =
        Measured { calls: Some(1), host: Some(Stats::of(ms * 1_000_000)), ..Measured::default() };
    Node::new(Identity { kind, name: name.into(), ..Identity::default() }, measured)
}

/// 800 ms of even work, 400 ms of which rank 0 always has half, 40 ms of serial code, and an exchange
/// of 10 ms for each further rank.
pub fn job(size: u64) -> Profile {
    let uneven = |rank| if rank == 0 { 200 } else { 0 } + 200 / size;
    let rank = |rank: u64| {
        let mut nodes = vec![
            node(Kind::Kernel, "even", 800 / size),
            node(Kind::Kernel, "uneven", uneven(rank)),
        ];
        let exchange = 10 * (size - 1);
        nodes.extend(
            (size > 1)
                .then(|| node(Kind::Api, "MPI_Allreduce", exchange + uneven(0) - uneven(rank))),
        );
        let wall_ns = Some((800 / size + uneven(0) + exchange + 40) * 1_000_000);
        Profile { nodes, wall_ns, ..Profile::default() }
    };
    merge::sum((0..size).map(rank))
}

fn ms(value: &Value) -> i64 {
    value.as_i64().unwrap() / 1_000_000
}

#[test]
fn the_loss_is_split_into_parts_that_add_up() {
    let sandbox = store(3, |at| job([4, 1, 2][at as usize]));
    let found = json(&sandbox, "scaling p");
    assert_eq!(
        fields(&found["points"], "ranks wall_ns"),
        ["1 1240000000", "2 750000000", "4 520000000"]
    );
    let last = &found["points"][2];
    assert!((last["speedup"].as_f64().unwrap() - 1240.0 / 520.0).abs() < 1e-9);
    assert!((last["efficiency"].as_f64().unwrap() - 310.0 / 520.0).abs() < 1e-9);
    let parts = ["imbalance_ns", "communication_ns", "serial_ns", "kernels_ns"]
        .map(|it| ms(&last["loss"][it]));
    assert_eq!((ms(&last["lost_ns"]), parts), (210, [150, 30, 30, 0]));
    let rows = fields(&found["kernels"], "name lost_ns");
    assert_eq!(rows, ["MPI_Allreduce 230000000", "uneven 150000000", "even 0"]);
    assert_eq!(fields(&found["kernels"][2]["points"], "efficiency"), ["1.0"; 3]);
    assert!(
        sandbox
            .ok("kernscope scaling p")
            .out
            .contains("The largest part is Imbalance, with 150 ms")
    );

    let weak = json(&sandbox, "scaling p --weak");
    assert!((weak["points"][2]["efficiency"].as_f64().unwrap() - 1240.0 / 520.0).abs() < 1e-9);
}

#[test]
fn a_start_up_that_grows_has_its_own_column() {
    let sandbox = store(2, |at| {
        let size = at + 1;
        let nodes =
            vec![node(Kind::Kernel, "even", 800 / size), node(Kind::Api, "MPI_Init", 100 * size)];
        let wall_ns = Some((800 / size + 100 * size) * 1_000_000);
        merge::sum((0..size).map(|_| Profile {
            nodes: nodes.clone(),
            wall_ns,
            ..Profile::default()
        }))
    });
    assert_eq!(ms(&json(&sandbox, "scaling p")["points"][1]["loss"]["startup_ns"]), 150);
    let text = sandbox.ok("kernscope scaling p").out;
    assert!(
        text.lines().any(|it| it.contains("Efficiency") && it.contains("MPI start-up")),
        "{text}"
    );
}

#[test]
fn a_tag_can_be_the_size_and_a_crash_is_no_speed_up() {
    let sandbox = store(4, |at| {
        let mut profile = flux(at, 800.0 / (1 << at) as f64);
        profile
            .origin
            .tags
            .extend([("gpus".into(), (2 << at).to_string()), ("case".into(), "a".into())]);
        profile.ending = Some(if at == 3 { Ending::Signalled(9) } else { Ending::Exited(0) });
        profile
    });
    let found = json(&sandbox, "scaling p --by gpus");
    assert_eq!(fields(&found["points"], "size"), ["2.0", "4.0", "8.0"]);
    assert_eq!(fields(&found["kernels"], "function"), ["bounds", "flux"]);
    assert!(found["warnings"][0].as_str().unwrap().starts_with("p/3.ksp is left out"));
    refused(&sandbox, "scaling p", "--by KEY");
    refused(&sandbox, "scaling p --by nodes", "has no tag `nodes`");
    refused(&sandbox, "scaling p --by case", "must be a number");

    let mut other = flux(9, 50.0);
    other.origin.tags.insert("gpus".into(), "2".into());
    other.command.push("small".into());
    save(&sandbox, "p/other.ksp", &other);
    refused(&sandbox, "scaling p --by gpus", "ran different commands, so they are no repeats");
}

#[test]
fn threads_that_worked_count_where_all_runs_asked_for_the_same() {
    let sandbox = store(2, |at| {
        let mut profile = flux(at, 100.0);
        (profile.origin.threads, profile.workers.threads) = (Some(8), 1 + at as u32);
        profile
    });
    assert_eq!(fields(&json(&sandbox, "scaling p")["points"], "threads"), ["1", "2"]);
}

#[test]
fn real_teams_show_the_loop_that_does_not_scale() {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -O1 -g -fopenmp $PROGRAMS/scales.c -o app; mkdir p
        for n in 4 1 2; do OMP_NUM_THREADS=$n kernscope run -o p/$n.ksp ./app; done");
    let found = json(&sandbox, "scaling p");
    assert_eq!(fields(&found["points"], "ranks threads"), ["1 1", "1 2", "1 4"]);
    assert_eq!(found["kernels"][0]["line"], line("scales.c", "fixed"), "{found:#}");
    assert_eq!(fields(&found["functions"], "function"), ["main"]);
}

#[test]
fn real_jobs_are_runs_of_their_own() {
    let sandbox = Sandbox::new();
    sandbox.ok("for n in 2 1; do for rank in $(seq 0 $((n - 1))); do
        OMPI_COMM_WORLD_RANK=$rank OMPI_COMM_WORLD_SIZE=$n kernscope run --no-report --tag case=a -o p$n -- true
        done; done; mkdir p; mv p1 p2 p");
    assert_eq!(fields(&json(&sandbox, "scaling p")["points"], "ranks"), ["1", "2"]);
    assert_eq!(
        fields(&json(&sandbox, "history p")["runs"], "ranks tags"),
        [r#"2 {"case":"a"}"#, r#"1 {"case":"a"}"#]
    );
}

#[test]
fn runs_with_other_tags_are_no_repeats_and_two_repeats_count_alike_everywhere() {
    let tagged = |threads: u32, mesh: &str, ms: u64| {
        let nodes = vec![node(Kind::Kernel, "only", ms)];
        let mut profile = Profile { nodes, wall_ns: Some(ms * 1_000_000), ..Profile::default() };
        profile.origin.threads = Some(threads);
        let tags = [("mesh".into(), mesh.into()), ("team".into(), threads.to_string())];
        profile.origin.tags.extend(tags);
        profile
    };
    let sandbox =
        store(3, |at| tagged([1, 4, 4][at as usize], "small", [400, 100, 140][at as usize]));
    let found = json(&sandbox, "scaling p");
    assert_eq!(ms(&found["points"][1]["wall_ns"]), 120);
    assert_eq!(ms(&found["kernels"][0]["lost_ns"]), 20);
    assert!(!found["warnings"].to_string().contains("tag"), "{found:#}");

    save(&sandbox, "p/2.ksp", &tagged(4, "big", 400));
    refused(&sandbox, "scaling p", "differ in the tag `mesh` (small and big), so they are no");
    let warnings = json(&sandbox, "scaling p/0.ksp p/2.ksp")["warnings"].to_string();
    assert!(warnings.contains("differ in the tag `mesh` (small and big)"), "{warnings}");
}
