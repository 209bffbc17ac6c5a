//! The page of `kernscope report`.

use std::io::{self, Write};

use kernscope_analysis::views::{self, CallStep, Caller, Spread, TableKind, TimeTable};
use kernscope_profile::Kind;
use kernscope_profile::named::{Branch, Clock, Named, Row};
use serde::Serialize;

use super::about::{self, FactList};
use super::document::{self, KeyFigure, PageHeader};
use super::idle::{self, PageIdle};
use super::memory::{self, PageMemory};
use super::overview::{self, PageOverview};
use super::ranks::{self, HeatMap};
use super::roofline::{self, PageRates};
use super::rows::PageFigures;
use super::sampled::{self, PageLines, PageTeamPart};
use super::subjects::{Catalogue, Subjects};
use super::timeline::{self, PageTimeline};
use super::{Quoting, bundle};
use crate::render::{report, units};

#[derive(Serialize)]
struct ReportPage<'a> {
    header: PageHeader,
    #[serde(flatten)]
    catalogue: Catalogue<'a>,
    overview: PageOverview,
    idle: Option<PageIdle>,
    lines: Option<PageLines>,
    memory: Option<PageMemory>,
    team_parts: Vec<PageTeamPart>,
    /// The time of the run, summed over its ranks.
    run_ns: Option<u64>,
    sections: Vec<PageTable>,
    /// For their distributions alone: they overlap, so a table of them would mislead.
    spans: Vec<TimeRow>,
    tree: Vec<TreeRow>,
    functions: Vec<TreeRow>,
    callers: Vec<CallerFrame>,
    timeline: Option<PageTimeline>,
    ranks: Option<HeatMap>,
    rates: PageRates,
    notes: Vec<String>,
    facts: Vec<FactList>,
}

/// A table of rows on one clock.
#[derive(Serialize)]
struct PageTable {
    title: &'static str,
    clock: &'static str,
    total_ns: u64,
    /// What a row's time is a share of.
    whole_ns: u64,
    rows: Vec<TimeRow>,
}

#[derive(Serialize)]
struct TimeRow {
    subject: u32,
    #[serde(flatten)]
    figures: PageFigures,
    /// The least, the mean and the most of a rank.
    #[serde(skip_serializing_if = "Option::is_none")]
    ranks: Option<(Option<u64>, u64, Option<u64>)>,
}

/// A row of a tree. Parents come first.
#[derive(Default, Serialize)]
struct TreeRow {
    parent: Option<usize>,
    subject: u32,
    calls: Option<u64>,
    total_ns: Option<u64>,
    self_ns: Option<u64>,
    device_ns: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_adopted: bool,
    /// Whether its host time comes from samples.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_estimate: bool,
}

/// A frame of the flame graph by callers.
#[derive(Serialize)]
struct CallerFrame {
    parent: Option<u32>,
    subject: u32,
    host_ns: u64,
    device_ns: u64,
}

/// Writes the page, and returns how many source files it quotes.
pub fn write(
    out: &mut dyn Write,
    named: &Named,
    warnings: &[String],
    sources: Quoting,
) -> io::Result<usize> {
    let mut subjects = Subjects::default();
    let sections = sections(named, &mut subjects);
    let mut tree = Vec::new();
    flatten(named, &named.tree(), None, &mut subjects, &mut tree);
    let mut spans = named.rows(&[Kind::Region, Kind::Section, Kind::Nested]);
    spans.retain(|row| row.clock == Clock::Host);
    let idle_rows = views::idle_rows(named);
    let page = ReportPage {
        header: header(named, &sections, warnings),
        overview: overview::overview(named, &idle_rows, &mut subjects),
        idle: idle::idle_time(named, &idle_rows, &mut subjects),
        lines: sampled::lines(named, &mut subjects),
        memory: memory::of_run(named, &mut subjects),
        team_parts: sampled::team_parts(named, &mut subjects),
        run_ns: named.profile.summed_wall_ns(),
        sections,
        spans: lines(named, &spans, &mut subjects),
        tree,
        functions: functions(named, &mut subjects),
        callers: callers(named, &mut subjects),
        timeline: timeline::timeline(named, &mut subjects),
        ranks: ranks::heat_map(named, &mut subjects),
        rates: roofline::page_rates(named, &mut subjects),
        notes: report::accounting::notes(named),
        facts: about::facts(named.profile),
        catalogue: subjects.catalogue(sources),
    };
    document::write(out, bundle::REPORT, &page)?;
    Ok(page.catalogue.quoted_files())
}

fn header(named: &Named, sections: &[PageTable], warnings: &[String]) -> PageHeader {
    let profile = named.profile;
    let run = profile.wall_ns.map(|ns| KeyFigure::new("Wall time", units::duration(ns as f64), ""));
    let wall_ns = profile.summed_wall_ns().unwrap_or(0) as f64;
    let usage = views::device_use(named);
    let of_section = |section: &PageTable| {
        if let Some(usage) = usage.as_ref().filter(|_| section.clock == Clock::Device.name()) {
            let ns = (usage.busy_ns / usage.devices) as f64;
            let share = report::devices::busy_share(named, usage);
            let label = if usage.devices > 1 { "Each GPU busy" } else { "GPU busy" };
            return KeyFigure::new(label, units::duration(ns), share.unwrap_or_default());
        }
        let ns = section.total_ns as f64;
        // A sum over things that ran side by side is no share of the run.
        let is_of_run = section.whole_ns as f64 == wall_ns;
        let share = if is_of_run { units::percent(ns, wall_ns) } else { String::new() };
        KeyFigure::new(section.title, units::duration(ns), share)
    };
    let program = profile.command.first().map(|path| path.rsplit('/').next().unwrap_or(path));
    PageHeader {
        title: program.or(profile.source.as_deref()).unwrap_or("Profile").into(),
        summary: report::headline(named),
        figures: run.into_iter().chain(sections.iter().map(of_section)).collect(),
        warnings: memory::alarm(named).into_iter().chain(warnings.iter().cloned()).collect(),
    }
}

fn sections<'a>(named: &'a Named, subjects: &mut Subjects<'a>) -> Vec<PageTable> {
    let section = |TimeTable { work, clock, rows, total_ns, whole_ns, .. }| {
        let title = match work {
            TableKind::Device => "Device work",
            TableKind::HostKernels => "Host kernels",
            TableKind::HostCalls => "Host calls",
        };
        PageTable {
            title,
            clock: clock.name(),
            total_ns,
            whole_ns,
            rows: lines(named, &rows, subjects),
        }
    };
    views::time_tables(named).into_iter().map(section).collect()
}

fn lines<'a>(named: &'a Named, rows: &[Row], subjects: &mut Subjects<'a>) -> Vec<TimeRow> {
    let spreads =
        views::spreads(named, &rows.iter().map(views::Figure::of_row).collect::<Vec<_>>());
    let line = |(row, spread): (&Row, Option<Spread>)| TimeRow {
        subject: subjects.node(named, row.node),
        figures: PageFigures::of(row),
        ranks: spread.map(|it| (it.min_ns, it.mean_ns.round() as u64, it.max_ns)),
    };
    rows.iter().zip(spreads).map(line).collect()
}

fn flatten<'a>(
    named: &'a Named,
    level: &[Branch],
    parent: Option<usize>,
    subjects: &mut Subjects<'a>,
    places: &mut Vec<TreeRow>,
) {
    for branch in level {
        let Branch { node, site, calls, total_ns, self_ns, device_ns, is_adopted, .. } = *branch;
        let subject = subjects.node_at(named, node, site);
        let is_estimate = named.profile.nodes[node].measured.samples.is_some();
        places.push(TreeRow {
            parent,
            subject,
            calls,
            total_ns,
            self_ns,
            device_ns,
            is_adopted,
            is_estimate,
        });
        flatten(named, &branch.children, Some(places.len() - 1), subjects, places);
    }
}

fn functions<'a>(named: &'a Named, subjects: &mut Subjects<'a>) -> Vec<TreeRow> {
    let mut places = Vec::new();
    for function in views::functions(named) {
        let parent = Some(places.len());
        places.push(TreeRow {
            subject: subjects.function(function.name.unwrap_or("(no site)"), function.file, None),
            total_ns: function.total_ns,
            device_ns: function.device_ns,
            is_estimate: function.samples.is_some(),
            ..TreeRow::default()
        });
        places.extend(function.entries.iter().map(|entry| TreeRow {
            parent,
            subject: subjects.node_at(named, entry.node, Some(entry.site)),
            calls: entry.calls,
            total_ns: entry.total_ns,
            self_ns: entry.self_ns,
            device_ns: entry.device_ns,
            ..TreeRow::default()
        }));
    }
    places
}

fn callers<'a>(named: &'a Named, subjects: &mut Subjects<'a>) -> Vec<CallerFrame> {
    let frame = |Caller { parent, step, line, host_ns, device_ns }| {
        let subject = match step {
            CallStep::Function { name, file } => subjects.function(name, file, line),
            CallStep::Launch { node } => subjects.node(named, node),
        };
        CallerFrame { parent, subject, host_ns, device_ns }
    };
    views::callers_with_idle_host(named).into_iter().map(frame).collect()
}
