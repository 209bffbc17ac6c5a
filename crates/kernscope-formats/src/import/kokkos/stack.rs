//! The text of space-time-stack: a tree drawn with `|-> `, four columns to a level.
//!
//! A row is its figures, its calls, its name and its `[type]`. The figures have changed over the
//! years, but only the calls are a plain integer, and the time is first if it is there at all.

use kernscope_profile::{Builder, Identity, Kind, Lack, MAX_DEPTH, Node, Profile, merge};

use crate::reading::text::number::{Decimal, WrittenUnit};
use crate::reading::text::{TextLine, after, first_word};
use crate::reading::{Cause, names};

const BEGIN: &str = "BEGIN KOKKOS PROFILING REPORT";
const TOP_DOWN: &str = "TOP-DOWN TIME TREE";
const BOTTOM_UP: &str = "BOTTOM-UP TIME TREE";
const ARROW: &str = "|-> ";
const TYPES: [&str; 5] = ["for", "reduce", "scan", "region", "copy"];

/// One row of the tree, in text or in JSON.
pub struct StackRow<'a> {
    pub name: &'a str,
    pub sort: &'a str,
    pub calls: Option<u64>,
    /// The mean over ranks.
    pub ns: u64,
    /// By how many percent the slowest rank exceeds the mean.
    pub imbalance: f64,
}

/// Builds the profile of one report.
#[derive(Default)]
pub struct Tree(Builder);

impl Tree {
    pub fn add(&mut self, parent: Option<u32>, entry: StackRow) -> u32 {
        let identity = Identity { parent, ..super::identity(entry.sort, entry.name) };
        let index = super::add(&mut self.0, identity, names::totals(entry.calls, entry.ns));
        if entry.imbalance > 0.0 {
            let most_ns = entry.ns as f64 * (1.0 + entry.imbalance / 100.0);
            self.0.profile.nodes[index as usize].measured.rank_max_ns = Some(most_ns as u64);
            self.0.warn("These times are means over the ranks, as space-time-stack does not say how many there were.");
        }
        index
    }

    pub fn finish(self, wall_ns: Option<u64>) -> Profile {
        let mut profile =
            Profile { wall_ns, source: Some("Kokkos space-time-stack".into()), ..self.0.finish() };
        let is_kernel = |node: &Node| node.identity.kind == Kind::Kernel;
        if profile.nodes.iter().any(is_kernel) {
            profile.warnings.push("space-time-stack rounds times to three digits, and by default hides each row under 0.1% of the run.".into());
        }
        profile
    }
}

pub fn is_in(lines: &[TextLine]) -> bool {
    lines.iter().any(|line| {
        line.text.contains(TOP_DOWN) || line.text.contains(ARROW) && split_type(line.text).is_some()
    })
}

pub fn read(lines: &[TextLine]) -> Result<Profile, Cause> {
    // A build without MPI prints a report for each rank.
    let reports = lines.split(|line| line.text.contains(BEGIN)).filter(|lines| is_in(lines));
    Ok(merge::sum_reports(reports.map(read_report).collect::<Result<_, _>>()?))
}

fn read_report(lines: &[TextLine]) -> Result<Profile, Cause> {
    let total = lines.iter().find_map(|line| after(line.text, "TOTAL TIME:"));
    let wall_ns =
        total.and_then(|text| Decimal::plain(first_word(text).0)?.nanoseconds(WrittenUnit::SECOND));
    let end = lines.iter().position(|line| line.text.contains(BOTTOM_UP));
    let lines = &lines[..end.unwrap_or(lines.len())];
    let mut tree = Tree::default();
    let mut open: Vec<(usize, u32)> = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        let Some((indent, row)) = line.text.split_once(ARROW) else { continue };
        let text = whole_row(row, &lines[at + 1..]);
        let Some(entry) = entry(&text, wall_ns) else {
            if end.is_none() && at + 1 == lines.len() {
                break;
            }
            return Err(Cause::at_line(
                line.number,
                "expected a time, a number of calls, a name and its [type]",
            ));
        };
        while open.pop_if(|(column, _)| *column >= indent.len()).is_some() {}
        if open.len() >= MAX_DEPTH {
            return Err(Cause::TooDeep);
        }
        open.push((indent.len(), tree.add(open.last().map(|&(_, node)| node), entry)));
    }
    if open.is_empty() {
        return Err(Cause::Unusable(
            "it is a report of space-time-stack with no top-down tree".into(),
        ));
    }
    let mut profile = tree.finish(wall_ns);
    if end.is_none() {
        // A kernel has a row at each place in the tree.
        profile.leave_out(
            Lack::Launches,
            "The report ends within its tree, so it may be truncated and lack rows.",
        );
    }
    Ok(profile)
}

/// `row` with the lines that a name with line breaks runs on into.
fn whole_row(row: &str, below: &[TextLine]) -> String {
    let mut text = row.to_owned();
    for line in below.iter().take(8).take_while(|line| !line.text.contains(ARROW)) {
        if split_type(&text).is_none() {
            text = text + "\n" + line.text;
        }
    }
    text
}

fn split_type(row: &str) -> Option<(&str, &str)> {
    let (rest, sort) = row.trim_end().strip_suffix(']')?.rsplit_once(" [")?;
    TYPES.contains(&sort).then_some((rest, sort))
}

fn entry(row: &str, wall_ns: Option<u64>) -> Option<StackRow<'_>> {
    let (mut rest, sort) = split_type(row)?;
    let (mut figures, mut calls) = (Vec::new(), None);
    while calls.is_none() && figures.len() < 10 {
        let (word, after) = first_word(rest);
        (calls, rest) = (word.parse().ok(), after);
        figures.push(word);
    }
    let percent =
        |word: &&str| Some(Decimal::plain(word.strip_suffix('%')?).map_or(0.0, Decimal::value));
    let percents: Vec<f64> = figures.iter().filter_map(percent).collect();
    let ns = match figures[..] {
        [seconds, "sec", ..] => Decimal::plain(seconds)?.nanoseconds(WrittenUnit::SECOND)?,
        _ => (percents.first()? / 100.0 * wall_ns? as f64) as u64,
    };
    // The share in Kokkos came later, between the share of the run and the imbalance.
    let imbalance = percents.get(2).or(percents.get(1)).copied().unwrap_or(0.0);
    Some(StackRow { name: rest, sort, calls: Some(calls?), ns, imbalance })
}
