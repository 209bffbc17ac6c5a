//! The page of `kernscope report`.

use std::io::{self, Write};

use kernscope_profile::Kind;
use kernscope_profile::views::{Branch, Clock, Named, Row, Spread};
use kernscope_site::Rules;
use serde::Serialize;

use super::about::{self, Facts};
use super::callers::{self, Caller};
use super::document::{self, Figure, Header};
use super::ranks::{self, HeatMap};
use super::rows::Figures;
use super::subjects::{Catalogue, Subjects};
use super::timeline::{self, Timeline};
use super::{Sources, bundle};
use crate::render::{report, units};

#[derive(Serialize)]
struct Page<'a> {
    header: Header,
    #[serde(flatten)]
    catalogue: Catalogue<'a>,
    sections: Vec<Section>,
    /// For their distributions alone: they overlap, so a table of them would mislead.
    spans: Vec<Line>,
    tree: Vec<Place>,
    functions: Vec<Place>,
    callers: Vec<Caller>,
    timeline: Option<Timeline>,
    ranks: Option<HeatMap>,
    notes: Vec<String>,
    facts: Vec<Facts>,
}

/// A table of rows on one clock.
#[derive(Serialize)]
struct Section {
    title: &'static str,
    clock: &'static str,
    total_ns: u64,
    /// What a row's time is a share of.
    whole_ns: u64,
    rows: Vec<Line>,
}

#[derive(Serialize)]
struct Line {
    subject: u32,
    #[serde(flatten)]
    figures: Figures,
    /// The least, the mean and the most of a rank.
    #[serde(skip_serializing_if = "Option::is_none")]
    ranks: Option<(Option<u64>, u64, Option<u64>)>,
}

/// A row of a tree. Parents come first.
#[derive(Default, Serialize)]
struct Place {
    parent: Option<usize>,
    subject: u32,
    calls: Option<u64>,
    total_ns: Option<u64>,
    self_ns: Option<u64>,
    device_ns: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_adopted: bool,
}

const SECTIONS: [(&str, Clock, &[Kind]); 3] = [
    ("Device work", Clock::Device, &[Kind::Kernel, Kind::Copy]),
    ("Host kernels", Clock::Host, &[Kind::Kernel]),
    ("Host calls", Clock::Host, &[Kind::Api, Kind::Copy, Kind::Fence]),
];

/// Writes the page, and returns how many source files it quotes.
pub fn write(
    out: &mut dyn Write,
    named: &Named,
    rules: &Rules,
    warnings: &[String],
    sources: Sources,
) -> io::Result<usize> {
    let mut subjects = Subjects::default();
    let sections = sections(named, &mut subjects);
    let mut tree = Vec::new();
    flatten(named, &named.tree(), None, &mut subjects, &mut tree);
    let page = Page {
        header: header(named, &sections, warnings),
        sections,
        spans: lines(
            named,
            &[Kind::Region, Kind::Section, Kind::Nested],
            Clock::Host,
            &mut subjects,
        ),
        tree,
        functions: functions(named, &mut subjects),
        callers: callers::tree(named, rules, &mut subjects),
        timeline: timeline::timeline(named, &mut subjects),
        ranks: ranks::heat_map(named, &mut subjects),
        notes: report::accounting::notes(named),
        facts: about::facts(named.profile),
        catalogue: subjects.catalogue(sources),
    };
    document::write(out, bundle::REPORT, &page)?;
    Ok(page.catalogue.quoted_files())
}

fn header(named: &Named, sections: &[Section], warnings: &[String]) -> Header {
    let profile = named.profile;
    let run = profile.wall_ns.map(|ns| Figure::new("Wall time", units::duration(ns as f64), ""));
    let wall_ns = profile.summed_wall_ns().unwrap_or(0) as f64;
    let of_section = |section: &Section| {
        let ns = section.total_ns as f64;
        let overlap = if ns > wall_ns && wall_ns > 0.0 { ", side by side" } else { "" };
        Figure::new(section.title, units::duration(ns), units::percent(ns, wall_ns) + overlap)
    };
    let program = profile.command.first().map(|path| path.rsplit('/').next().unwrap_or(path));
    Header {
        title: program.or(profile.source.as_deref()).unwrap_or("Profile").into(),
        summary: report::headline(named),
        figures: run.into_iter().chain(sections.iter().map(of_section)).collect(),
        warnings: warnings.to_vec(),
    }
}

fn sections<'a>(named: &'a Named, subjects: &mut Subjects<'a>) -> Vec<Section> {
    let section = |(title, clock, kinds): (&'static str, Clock, &[Kind])| {
        let rows = lines(named, kinds, clock, subjects);
        let total_ns = named.total_ns(kinds, clock);
        let whole_ns = named.profile.summed_wall_ns().unwrap_or(total_ns);
        Section { title, clock: clock.name(), total_ns, whole_ns, rows }
    };
    SECTIONS.into_iter().map(section).filter(|section| !section.rows.is_empty()).collect()
}

fn lines<'a>(
    named: &'a Named,
    kinds: &[Kind],
    clock: Clock,
    subjects: &mut Subjects<'a>,
) -> Vec<Line> {
    let mut rows = named.rows(kinds);
    rows.retain(|row| row.clock == clock);
    let spreads = named.spreads(&rows.iter().map(Row::figure).collect::<Vec<_>>());
    let line = |(row, spread): (&Row, Option<Spread>)| Line {
        subject: subjects.node(named, row.node),
        figures: Figures::of(row),
        ranks: spread.map(|it| (it.min_ns, it.mean_ns.round() as u64, it.max_ns)),
    };
    rows.iter().zip(spreads).map(line).collect()
}

fn flatten<'a>(
    named: &'a Named,
    level: &[Branch],
    parent: Option<usize>,
    subjects: &mut Subjects<'a>,
    places: &mut Vec<Place>,
) {
    for branch in level {
        let Branch { node, site, calls, total_ns, self_ns, device_ns, is_adopted, .. } = *branch;
        let subject = subjects.node_at(named, node, site);
        places.push(Place { parent, subject, calls, total_ns, self_ns, device_ns, is_adopted });
        flatten(named, &branch.children, Some(places.len() - 1), subjects, places);
    }
}

fn functions<'a>(named: &'a Named, subjects: &mut Subjects<'a>) -> Vec<Place> {
    let mut places = Vec::new();
    for function in named.functions() {
        let parent = Some(places.len());
        places.push(Place {
            subject: subjects.function(function.name.unwrap_or("(no site)"), function.file, None),
            total_ns: function.total_ns,
            device_ns: function.device_ns,
            ..Place::default()
        });
        places.extend(function.entries.iter().map(|entry| Place {
            parent,
            subject: subjects.node_at(named, entry.node, Some(entry.site)),
            calls: entry.calls,
            total_ns: entry.total_ns,
            self_ns: entry.self_ns,
            device_ns: entry.device_ns,
            is_adopted: false,
        }));
    }
    places
}
