//! The page of `kernscope scaling`.

use std::io::{self, Write};

use kernscope_analysis::scaling::{Pace, Scaling};
use serde::Serialize;

use super::bundle;
use super::document::{self, KeyFigure, PageHeader};
use super::summary::{self, CardPart};
use crate::render::compare::wording;
use crate::render::scaling as words;
use crate::render::site::Paths;

#[derive(Serialize)]
struct ScalingPage<'a> {
    header: PageHeader,
    cards: Vec<Vec<CardPart<'a>>>,
    is_weak: bool,
    sizes: Vec<(f64, String)>,
    /// The whole run is first.
    rows: Vec<PlottedRow>,
    /// Each part of the whole run's loss, at each size.
    losses: Vec<(&'static str, Vec<Option<f64>>)>,
}

#[derive(Serialize)]
struct PlottedRow {
    name: String,
    site: String,
    /// At each size: the time, the speed-up, the efficiency and the time lost.
    paces: Vec<[Option<f64>; 4]>,
}

/// Returns how many source files it quoted, which is none.
pub fn write(out: &mut dyn Write, scaling: &Scaling, warnings: &[String]) -> io::Result<usize> {
    let (blocks, points) = (words::blocks(scaling, None), &scaling.points);
    let last = &points[points.len() - 1].pace;
    let header = PageHeader {
        title: words::headline(scaling),
        summary: words::verdict(scaling),
        figures: vec![
            KeyFigure::new("speed-up", words::speedup(last), ""),
            KeyFigure::new("efficiency", words::efficiency(last), ""),
        ],
        warnings: warnings.to_vec(),
    };
    let figures = |it: &Pace| [it.ns, it.speedup, it.efficiency, it.lost_ns];
    let paces = points.iter().map(|it| figures(&it.pace)).collect();
    let mut rows = vec![PlottedRow { name: "Whole run".into(), site: String::new(), paces }];
    let paths = Paths::short(scaling.rows.iter().map(|row| &row.measure.site));
    rows.extend(scaling.rows.iter().map(|row| PlottedRow {
        name: wording::name(&row.measure, false),
        site: paths.text(&row.measure.site),
        paces: row.paces.iter().map(figures).collect(),
    }));
    let losses =
        words::parts(&Default::default()).into_iter().enumerate().map(|(at, (name, _))| {
            (name, points.iter().map(|it| words::parts(it.loss.as_ref()?)[at].1).collect())
        });
    let page = ScalingPage {
        header,
        cards: summary::cards(&blocks),
        is_weak: scaling.is_weak,
        sizes: points.iter().map(|it| (it.size, words::size(scaling, it))).collect(),
        rows,
        losses: losses.collect(),
    };
    document::write(out, bundle::SCALING, &page).map(|()| 0)
}
