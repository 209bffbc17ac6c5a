//! Fits the tables of the default view on one screen, by showing fewer rows.

use kernscope_analysis::views;
use kernscope_profile::Kind;

use super::names::ShownNames;
use super::{ReportLayout, kernels, lines, rates, teams, tree};

const SCREEN_LINES: usize = 40;
/// The rows of a table to try, in turn. The last is shown even if it does not fit.
const ROWS: [usize; 11] = [34, 28, 24, 20, 16, 13, 10, 8, 6, 5, 4];

/// With the most rows that fit beside the report's `other_parts`, unless `--top` says how many.
pub fn tables(names: &ShownNames, layout: ReportLayout, other_parts: &[&[String]]) -> Vec<String> {
    let (times, memory) = (views::time_tables(names.named), kernels::memory(names, layout));
    let regions = regions(names, layout);
    let (parts, sampled) = (views::team_parts(names.named), views::lines(names.named));
    let rated = rates::of_work(names);
    let mut shown = Vec::new();
    for rows in ROWS {
        let tables = times.iter().map(|it| kernels::table(it, names, layout, rows));
        let regions = regions.as_deref().map(|table| first_rows(table, rows, layout));
        shown = regions.into_iter().chain(tables).collect();
        shown.push(kernels::regions(names, layout, rows / 2));
        shown.push(rates::with_peaks(&rated, (rows / 2).max(5), names, layout));
        shown.push(teams::table(&parts, rows / 2, names, layout));
        shown.extend(lines::first_lines(&sampled, rows / 2, names, layout));
        shown.push(memory.clone());
        let parts = other_parts.iter().copied().flatten().chain(&shown).filter(|it| !it.is_empty());
        // A blank line parts each from the next.
        let lines: usize = parts.map(|part| part.lines().count() + 1).sum();
        if layout.top.is_some() || lines <= SCREEN_LINES + 1 {
            break;
        }
    }
    shown
}

/// Some programs and tools time only regions, and an empty table would hide them.
fn regions(names: &ShownNames, layout: ReportLayout) -> Option<String> {
    let kinds = || names.named.profile.nodes.iter().map(|node| node.identity.kind);
    let has_regions = kinds().any(|kind| !matches!(kind, Kind::Api | Kind::Copy));
    (has_regions && kinds().all(|kind| kind != Kind::Kernel)).then(|| tree::table(names, layout))
}

fn first_rows(tree: &str, rows: usize, layout: ReportLayout) -> String {
    let (kept, lines) = (rows + 1, tree.lines().count());
    if layout.top.is_some() || lines <= kept + 1 {
        return tree.to_owned();
    }
    let first: String = tree.split_inclusive('\n').take(kept).collect();
    first + &layout.more_rows(&format!("{} more lines", lines - kept))
}
