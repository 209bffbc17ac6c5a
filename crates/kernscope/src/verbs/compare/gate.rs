//! `--fail-over`: whether anything that matters is surely slower by a given share.

use kernscope_profile::compare::{Change, Comparison, Row};

use crate::render::compare::{Gate, wording};

/// Reads `10` or `10%`.
pub fn percent(text: &str) -> Result<f64, String> {
    let number = text.strip_suffix('%').unwrap_or(text).parse::<f64>().ok();
    number
        .filter(|it| (0.0..1e6).contains(it))
        .ok_or("expected a percentage from 0 up, such as 10".into())
}

/// What a gate looks at, by name: the `chosen` kernels, or else the totals and the rows that matter.
pub fn subjects<'a>(
    comparison: &'a Comparison,
    chosen: Option<Vec<&'a Row>>,
) -> Vec<(String, &'a Change)> {
    let paths = wording::paths(comparison);
    let totals = comparison.totals.iter().filter(|_| chosen.is_none());
    let totals: Vec<_> = totals
        .map(|it| (format!("the {}", wording::total_name(it).to_lowercase()), &it.time))
        .collect();
    let rows = chosen.unwrap_or_else(|| comparison.gated_rows()).into_iter();
    rows.map(|row| (wording::title(row, &paths), &row.time)).chain(totals).collect()
}

pub fn judge(subjects: &[(String, &Change)], percent: f64) -> Gate {
    let mut gate = Gate { percent, failures: Vec::new(), doubts: Vec::new() };
    for (name, change) in subjects {
        if let Some(growth) = change.growth().filter(|&growth| growth > percent / 100.0) {
            let list = if change.is_surely_over(percent / 100.0) {
                &mut gate.failures
            } else {
                &mut gate.doubts
            };
            list.push(format!("{name} at {}", wording::growth(growth)));
        }
    }
    gate
}
