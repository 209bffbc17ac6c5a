//! Takes out the noise that all rows of a run share, as when the machine was busy.

use rayon::prelude::*;

use super::levels::Levels;
use super::noise::{FEWEST_WITNESSES, MachineNoise, deviation};
use crate::compare::median;

/// The levels of each of `rows`, whose values are each a run's index and a time.
pub fn levels_of_all(rows: &[Vec<(usize, f64)>]) -> Vec<Levels> {
    let jitter = jitter(rows);
    let steadied = |row: &Vec<(usize, f64)>| {
        let own: Vec<f64> = row.iter().map(|it| it.1.ln()).collect();
        let without: Vec<f64> = row.iter().zip(&own).map(|(it, own)| own - jitter[it.0]).collect();
        // A GPU's kernel does not feel a busy host.
        if roughness(&without) < roughness(&own) { without } else { own }
    };
    let values: Vec<Vec<f64>> = rows.par_iter().map(steadied).collect();
    let noise = MachineNoise::of(&values);
    values.par_iter().map(|row| Levels::of(row, &noise)).collect()
}

fn roughness(values: &[f64]) -> f64 {
    values.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum::<f64>() * deviation(values, 1)
}

/// How far each run's middle row is from its level. The steps of that level stay in, since a new
/// compiler or flag can slow every row.
fn jitter(rows: &[Vec<(usize, f64)>]) -> Vec<f64> {
    let runs = rows.iter().filter_map(|row| row.last()).map(|it| it.0 + 1).max().unwrap_or(0);
    let mut distances = vec![Vec::new(); runs];
    // A row that was there for only a while has its middle at another pace than the rest.
    let longest = rows.iter().map(Vec::len).max().unwrap_or(0);
    for row in rows.iter().filter(|row| 10 * row.len() >= 9 * longest) {
        let usual = median(row.iter().map(|it| it.1).collect()).unwrap_or(1.0);
        row.iter().for_each(|&(run, ns)| distances[run].push((ns / usual).ln()));
    }
    let witnessed = distances.into_iter().enumerate().filter(|it| it.1.len() >= FEWEST_WITNESSES);
    let (known, paces): (Vec<usize>, Vec<f64>) =
        witnessed.filter_map(|(run, all)| Some((run, median(all)?))).unzip();
    let levels = Levels::of(&paces, &MachineNoise::of(std::slice::from_ref(&paces)));
    let mut jitter = vec![0.0; runs];
    for (at, run) in known.into_iter().enumerate() {
        jitter[run] = levels.at(at).map_or(0.0, |level| paces[at] - level);
    }
    jitter
}
