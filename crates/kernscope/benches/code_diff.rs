//! `kernscope code diff` against GNU diff, on two 64 MB listings of SASS, on several copies of them,
//! and on 13 MB of PTX in which every kernel changed.
//!
//! Both write their whole output to a file. Run `scripts/curand-listings` once first.

mod measure;

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use measure::{Cost, measure, median};

const ROUNDS: usize = 5;

/// Writes `copies` of `source` to `target`. It streams, since a child's peak memory starts at its parent's.
fn repeat(source: &Path, copies: u64, target: &Path) -> u64 {
    let mut out = File::create(target).unwrap();
    let open = || File::open(source).expect("run scripts/curand-listings first");
    (0..copies).map(|_| std::io::copy(&mut open(), &mut out).unwrap()).sum()
}

fn main() {
    let listings = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/curand");
    let scratch = tempfile::tempdir().unwrap();
    let [before, after, output] =
        ["before", "after", "output"].map(|name| scratch.path().join(name));
    println!("      MB a side  program     wall s   CPU s  peak MiB  output MB  speed-up");
    for (language, copies) in [("sass", 1), ("sass", 2), ("sass", 4), ("ptx", 1)] {
        let bytes = repeat(&listings.join("before").with_extension(language), copies, &before);
        repeat(&listings.join("after").with_extension(language), copies, &after);
        let programs = [
            ("diff", "diff", &[][..]),
            ("kernscope", env!("CARGO_BIN_EXE_kernscope"), &["code", "diff"]),
        ];
        let mut costs = [Vec::new(), Vec::new()];
        let mut written = [0; 2];
        // By turns, so that both meet the same load.
        for at in (0..2 * ROUNDS).map(|round| round % 2) {
            let (_, program, arguments) = programs[at];
            costs[at].push(measure(
                Command::new(program).args(arguments).args([&before, &after]),
                &output,
                1,
            ));
            written[at] = fs::metadata(&output).unwrap().len();
        }
        let costs = costs.map(median);
        for (at, Cost { wall_seconds, cpu_seconds, peak_mib }) in costs.into_iter().enumerate() {
            let (name, speed_up) = (programs[at].0, costs[0].wall_seconds / wall_seconds);
            let (size, written) = (bytes as f64 / 1e6, written[at] as f64 / 1e6);
            println!(
                "{language:5} {size:9.0}  {name:10} {wall_seconds:7.2} {cpu_seconds:7.2} {peak_mib:9.0} {written:10.1} {speed_up:8.1}×"
            );
        }
    }
}
