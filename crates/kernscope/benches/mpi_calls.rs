//! What timing adds to an MPI call, beside two reads of the cycle counter in the same run.
//!
//! `cargo bench -p kernscope --bench mpi_calls`, after `scripts/install-needs mpi`.

mod per_launch;

use std::process::Command;

use per_launch::{LAUNCHES, ROUNDS, floor, median};

const KERNSCOPE: &str = env!("CARGO_BIN_EXE_kernscope");
const LAUNCHERS: [(&str, &str); 2] = [
    (
        "openmpi",
        "mpirun.openmpi --allow-run-as-root --mca pml ob1 --mca btl self --mca oob_tcp_if_include lo",
    ),
    ("mpich", "UCX_TLS=self mpiexec.mpich -hosts 127.0.0.1 -launcher fork -iface lo"),
];

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let shell = |line: String| {
        let output = Command::new("sh").args(["-c", &line]).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    println!("ns per call alone, ns added, and that over two counter reads (median of {ROUNDS})");
    for (name, launcher) in LAUNCHERS {
        shell(format!(
            "mpicc.{name} -O2 -g {}/benches/mpi_calls.c -o app",
            env!("CARGO_MANIFEST_DIR")
        ));
        let times = |prefix: &str| -> Vec<f64> {
            let out = shell(format!("{launcher} -n 1 {prefix} ./app {LAUNCHES}"));
            out.split_whitespace().map(|ns| ns.parse().unwrap()).collect()
        };
        let round = |_| (times(""), times(&format!("{KERNSCOPE} run -o app.ksp --")), floor());
        let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
        let counted = shell(format!("{KERNSCOPE} report --json app.ksp"));
        let counted: serde_json::Value = serde_json::from_str(&counted).unwrap();
        let rows = counted["api_calls"].as_array().unwrap();
        assert!(rows.iter().any(|row| row["name"] == "MPI_Test" && row["calls"] == LAUNCHES));
        for (at, case) in ["MPI_Test", "MPI_Send and MPI_Recv in turn"].into_iter().enumerate() {
            let alone = median(rounds.iter().map(|(alone, _, _)| alone[at]));
            let added =
                || rounds.iter().map(|(alone, timed, floor)| (timed[at] - alone[at], floor));
            let ratio = median(added().map(|(ns, floor)| ns / floor));
            println!(
                "{name:<9}{case:<32}{alone:6.1} ns {:6.1} ns {ratio:5.2}×",
                median(added().map(|it| it.0))
            );
        }
    }
}
