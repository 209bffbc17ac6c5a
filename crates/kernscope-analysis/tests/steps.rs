//! Changes of level in seeded series. The `steps` benchmark has many more, and other noise.

use kernscope_analysis::history::{Movement, levels_of_all};

/// The movements of each of `rows` series of 100 runs with 3% noise, whose levels `level` gives.
fn found(seed: u64, rows: usize, level: impl Fn(usize, usize) -> f64) -> Vec<Vec<Movement>> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut time = |row, run| {
        let normal = (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
        (run, level(row, run) * (0.03 * normal).exp())
    };
    let rows: Vec<Vec<_>> =
        (0..rows).map(|row| (0..100).map(|run| time(row, run)).collect()).collect();
    levels_of_all(&rows).into_iter().map(|levels| levels.movements).collect()
}

#[test]
fn small_steps_are_placed_and_steady_rows_are_left_alone() {
    let step = |row: usize| 10 + 2 * row;
    let mut near = 0;
    for seed in 0..3 {
        let all = found(seed, 200, |row, run| if row < 40 && run >= step(row) { 1.1 } else { 1.0 });
        assert!(all[40..].iter().all(Vec::is_empty), "seed {seed}");
        near += (0..40)
            .filter(|&row| matches!(&all[row][..], [it] if it.to.abs_diff(step(row)) <= 1))
            .count();
    }
    assert!(near >= 114, "{near} of 120");
}

#[test]
fn a_step_in_every_row_is_not_taken_for_the_machine() {
    let all = found(1, 30, |_, run| if run >= 60 { 1.2 } else { 1.0 });
    assert!(all.iter().all(|row| matches!(&row[..], [it] if it.to == 60)), "{all:?}");
}

#[test]
fn creep_may_begin_midway_and_a_step_may_follow_it() {
    let level = |_, run: usize| {
        (1.0 + 0.008 * (run.clamp(30, 80) - 30) as f64) * if run >= 90 { 1.5 } else { 1.0 }
    };
    let all = found(2, 20, level);
    let is_right = |row: &&Vec<Movement>| {
        let [creep, step] = &row[..] else { return false };
        creep.is_creep
            && creep.levels[1] - creep.levels[0] > 0.25
            && !step.is_creep
            && step.to == 90
    };
    let wrong: Vec<_> = all.iter().filter(|row| !is_right(row)).collect();
    assert!(wrong.len() <= 2, "{wrong:?}");
}
