//! The page of `kernscope compare`.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::path::Path;

use kernscope_analysis::compare::{Change, ComparedRow, Measure, PairedBranch, TotalChange};
use kernscope_analysis::conclusions::Conclusions;
use kernscope_analysis::why::{self, CodeChange};
use kernscope_code::view::Cleanup;
use kernscope_env::Diff;
use kernscope_profile::named::{Clock, Named};
use kernscope_profile::{Histogram, Kind, Stats};
use serde::Serialize;

use super::code::{self, LineBudget};
use super::document::{self, KeyFigure, PageHeader};
use super::memory::{self, PageSpaceChange};
use super::rows::PageDistribution;
use super::subjects::{Catalogue, Subjects};
use super::{Quoting, bundle};
use crate::render::compare::memory::MemoryGateWords;
use crate::render::compare::{GateWords, wording};
use crate::render::site::Paths;
use crate::render::units;

const CONTEXT_LINES: usize = 3;

#[derive(Serialize)]
struct ComparePage<'a> {
    header: PageHeader,
    sides: [String; 2],
    #[serde(flatten)]
    catalogue: Catalogue<'a>,
    kernels: Vec<ChangeRow>,
    calls: Vec<ChangeRow>,
    /// Estimated from samples.
    host_code: Vec<ChangeRow>,
    tree: Vec<ComparedBranch>,
    memory: Vec<PageSpaceChange>,
    reasons: Vec<PageReason<'a>>,
    environment: Option<&'a Diff>,
    bisect: Option<&'a str>,
    /// What a gate that passed has to say. One that failed is among the warnings.
    passed: Option<String>,
}

/// A time before and after. The words are those of the terminal.
#[derive(Serialize)]
struct Shift {
    before_ns: Option<u64>,
    after_ns: Option<u64>,
    verdict: &'static str,
    growth: Option<String>,
    interval: String,
}

#[derive(Serialize)]
struct ChangeRow {
    subject: u32,
    clock: &'static str,
    time: Shift,
    verdict: String,
    calls: String,
    part: Option<f64>,
    /// Its site and name before, if they were others.
    was: Option<String>,
    sides: [Option<PageSide>; 2],
}

#[derive(Serialize)]
struct PageSide {
    /// In all runs, like the spread.
    calls: Option<u64>,
    spread: PageDistribution,
    runs_ns: Vec<u64>,
    others: Vec<String>,
}

/// A place in both trees, or in one. Parents come first.
#[derive(Serialize)]
struct ComparedBranch {
    parent: Option<usize>,
    subject: u32,
    calls: String,
    host: Option<Shift>,
    device: Option<Shift>,
    /// Whether its time is in other places too.
    overlaps: bool,
    /// For a launch or a call: the subject of the flat row that counts it, perhaps with others.
    counted_in: Option<u32>,
    /// For those, its own times at this place.
    sides: Option<[Option<PageSide>; 2]>,
}

#[derive(Serialize)]
struct PageReason<'a> {
    /// An index of the page's kernels.
    kernel: usize,
    differences: &'a [why::Difference],
    code: String,
    diff: Option<code::PageCodeChange>,
}

struct Maker<'a> {
    conclusions: &'a Conclusions<'a>,
    runs: &'a [Vec<Named<'a>>; 2],
    subjects: Subjects<'a>,
    /// The subject of the flat row that counts a node, by whether it is after, its run and itself.
    flat_rows: HashMap<(bool, (usize, usize)), u32>,
}

/// Writes the page, and returns how many source files it quotes. `runs` are those that were compared.
pub fn write<'a>(
    out: &mut dyn Write,
    conclusions: &'a Conclusions,
    runs: &'a [Vec<Named>; 2],
    sources: Quoting,
) -> io::Result<usize> {
    let comparison = conclusions.comparison;
    let mut maker =
        Maker { conclusions, runs, subjects: Subjects::default(), flat_rows: HashMap::new() };
    let kernels = conclusions
        .kernels()
        .into_iter()
        .chain(conclusions.chosen.sums(comparison))
        .map(|row| maker.line(row))
        .collect();
    let calls = comparison.calls.iter().map(|row| maker.line(row)).collect();
    let chosen = &conclusions.chosen;
    let is_all = chosen.kernels.len() == comparison.kernels.len() && chosen.regions.is_empty();
    let host_code = match chosen.host_code.is_empty() {
        true => comparison.host_code.iter().filter(|_| is_all).collect(),
        false => chosen.host_code.clone(),
    };
    let host_code = host_code.into_iter().map(|row| maker.line(row)).collect();
    let mut tree = Vec::new();
    maker.flatten(&comparison.tree, None, &mut tree);
    let memory = memory::changes(&conclusions.memory, &mut maker.subjects);
    let sides = super::short_names(conclusions.sides.each_ref().map(Path::new));
    let page = ComparePage {
        header: header(conclusions, &sides),
        sides,
        catalogue: maker.subjects.catalogue(sources),
        kernels,
        calls,
        host_code,
        tree,
        memory,
        reasons: reasons(conclusions),
        environment: conclusions.environment.as_ref(),
        bisect: conclusions.bisect.as_deref(),
        passed: GateWords::of(conclusions).filter(|it| it.has_passed).map(|it| it.sentence()),
    };
    document::write(out, bundle::COMPARE, &page)?;
    Ok(page.catalogue.quoted_files())
}

fn header(conclusions: &Conclusions, sides: &[String; 2]) -> PageHeader {
    let figure = |total: &TotalChange| {
        let TotalChange { time, .. } = total;
        let value = time.growth().map_or_else(|| wording::difference(time), wording::growth);
        KeyFigure::new(wording::total_name(total), minus(value), wording::verdict_of(time))
    };
    let kernels = conclusions.kernels();
    let mut verdicts: BTreeMap<&str, u64> = BTreeMap::new();
    kernels.iter().for_each(|row| *verdicts.entry(row.time.verdict.name()).or_default() += 1);
    let verdicts =
        verdicts.iter().map(|(word, &count)| format!(", {} {word}", units::count(count)));
    let [before, after] =
        conclusions.comparison.runs.map(|it| units::counted(it as u64, "run", "runs"));
    let kernels = units::counted(kernels.len() as u64, "kernel", "kernels");
    let failure = GateWords::of(conclusions).filter(|it| !it.has_passed).map(|it| it.sentence());
    PageHeader {
        title: sides.join(" → "),
        summary: format!("{before} against {after}: {kernels}{}", verdicts.collect::<String>()),
        figures: conclusions.comparison.totals.iter().map(figure).collect(),
        warnings: failure
            .into_iter()
            .chain(
                MemoryGateWords::of(conclusions)
                    .filter(|it| !it.has_passed())
                    .map(|it| it.sentence()),
            )
            .chain(crate::render::compare::notices(conclusions))
            .chain(conclusions.caveats())
            .collect(),
    }
}

fn reasons<'a>(conclusions: &'a Conclusions) -> Vec<PageReason<'a>> {
    let mut room = LineBudget::default();
    let reason = |(at, reason): &'a (usize, why::Reason)| {
        let diff = match &reason.code {
            CodeChange::Changed(pair) => {
                let pairs = pair.with_changed_callees();
                let hunks: Vec<_> = pairs
                    .iter()
                    .flat_map(|it| it.hunks(Cleanup::default(), CONTEXT_LINES))
                    .collect();
                Some(code::PageCodeChange::new(pair, Vec::new(), &hunks, &mut room))
            }
            _ => None,
        };
        let kernel = conclusions.chosen.kernels.iter().position(|selected| selected == at)?;
        let code = wording::code(&reason.code);
        Some(PageReason { kernel, differences: &reason.differences, code, diff })
    };
    conclusions.reasons.iter().filter_map(reason).collect()
}

/// A hyphen is narrower than a plus, except on a terminal.
fn minus(figure: String) -> String {
    figure.replace('-', "−")
}

impl Shift {
    fn of(change: &Change) -> Shift {
        Shift {
            before_ns: change.before_ns.map(|ns| ns.round() as u64),
            after_ns: change.after_ns.map(|ns| ns.round() as u64),
            verdict: change.verdict.name(),
            growth: change.growth().map(wording::growth).map(minus),
            interval: minus(wording::interval(change)),
        }
    }
}

impl Maker<'_> {
    fn subject(&mut self, row: &ComparedRow) -> u32 {
        let site = wording::site(row);
        let is_current = row.after.as_ref().is_some_and(|after| after.site == *site);
        // Host code is no node.
        let Some(&(run, node)) = row.latest().nodes.first() else {
            let (kind, name) = (row.latest().kind.name(), wording::name(row.latest(), false));
            return match is_current {
                true => self.subjects.other(kind, name, site),
                false => self.subjects.former_other(kind, name, site),
            };
        };
        let named = &self.runs[usize::from(row.after.is_some())][run];
        let subject = match is_current {
            true => self.subjects.node_at(named, node, Some(site)),
            false => self.subjects.former(named, node, site),
        };
        let name = match row.latest() {
            sum if sum.is_function_sum => wording::name(sum, false),
            // The page crops names itself, by the room that it has.
            group => group.with_others(self.subjects.name(subject)),
        };
        self.subjects.renamed(subject, name)
    }

    fn line(&mut self, row: &ComparedRow) -> ChangeRow {
        let title = |it: &Measure| {
            let site = Paths::short([&it.site]).text(&it.site);
            format!("{site} {}", wording::name(it, false)).trim_start().to_owned()
        };
        let both = row.before.as_ref().zip(row.after.as_ref());
        let titles = both.map(|(before, after)| (title(before), title(after)));
        let subject = self.subject(row);
        if !row.latest().is_function_sum {
            for (is_after, measure) in [(false, &row.before), (true, &row.after)] {
                let nodes = measure.iter().flat_map(|it| &it.nodes);
                self.flat_rows.extend(nodes.map(|&node| ((is_after, node), subject)));
            }
        }
        ChangeRow {
            subject,
            clock: row.latest().clock.name(),
            time: Shift::of(&row.time),
            verdict: wording::verdict(row),
            calls: wording::calls(row),
            part: self.conclusions.comparison.part(row).filter(|_| !row.latest().is_function_sum),
            was: titles.filter(|(before, after)| before != after).map(|(before, _)| before),
            sides: self.sides(row),
        }
    }

    fn sides(&self, row: &ComparedRow) -> [Option<PageSide>; 2] {
        [(&row.before, &self.runs[0]), (&row.after, &self.runs[1])]
            .map(|(measure, runs)| measure.as_ref().map(|it| side(it, runs)))
    }

    fn flatten(
        &mut self,
        level: &[PairedBranch],
        parent: Option<usize>,
        places: &mut Vec<ComparedBranch>,
    ) {
        let is_flat = self.runs.iter().flatten().any(|run| run.profile.is_flat);
        for PairedBranch { row, device, children } in level {
            let Measure { clock, kind, .. } = *row.latest();
            let on = |wanted| Some(&row.time).filter(|_| clock == wanted);
            let flat_row = |&node| self.flat_rows.get(&(row.after.is_some(), node)).copied();
            let counted_in = row.latest().nodes.first().and_then(flat_row);
            places.push(ComparedBranch {
                counted_in,
                sides: counted_in.map(|_| self.sides(row)),
                parent,
                subject: self.subject(row),
                calls: wording::calls(row),
                host: on(Clock::Host).map(Shift::of),
                device: on(Clock::Device).or(device.as_ref()).map(Shift::of),
                overlaps: kind == Kind::Section
                    || kind.is_team_part()
                    || is_flat && kind == Kind::Region && children.is_empty(),
            });
            self.flatten(children, Some(places.len() - 1), places);
        }
    }
}

fn side(measure: &Measure, runs: &[Named]) -> PageSide {
    let times = measure.samples.iter().map(|it| it.each).fold(Stats::EMPTY, Stats::merged);
    let add = |all, &(run, node): &(usize, usize)| runs[run].with_histogram(all, node);
    PageSide {
        calls: measure.samples.iter().try_fold(0u64, |sum, it| sum.checked_add(it.calls?)),
        spread: PageDistribution::of(
            times,
            measure.nodes.iter().try_fold(Histogram::default(), add),
        ),
        runs_ns: measure.times(measure.clock).into_iter().map(|ns| ns as u64).collect(),
        others: measure.others.clone(),
    }
}
