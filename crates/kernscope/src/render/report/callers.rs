//! The callers view: the run as a tree of the user's own functions.

use std::cmp::Reverse;

use kernscope_analysis::views::{self, CallStep, Caller};

use super::kernels::share;
use super::names::ShownNames;
use super::{ReportLayout, time};
use crate::render::table::{Cell, Column, Table};
use crate::render::terminal::FAINT;
use crate::render::text;

/// Unless `--top` says otherwise, a row needs one part in so many of the time.
const LEAST_PART: u64 = 200;
const LONGEST_NAME: usize = 60;

pub fn table(names: &ShownNames, layout: ReportLayout) -> String {
    let callers = views::callers(names.named);
    if callers.is_empty() {
        return layout.paragraph(
            anstyle::Style::new(),
            "No launch or sample has a stack with a function of yours.",
        );
    }
    let mut totals: Vec<[u64; 2]> = callers.iter().map(|it| [it.host_ns, it.device_ns]).collect();
    let (mut children, mut roots) = (vec![Vec::new(); callers.len()], Vec::new());
    for (at, caller) in callers.iter().enumerate().rev() {
        let Some(parent) = caller.parent.map(|it| it as usize) else {
            roots.push(at);
            continue;
        };
        totals[parent] =
            [0, 1].map(|clock| totals[parent][clock].saturating_add(totals[at][clock]));
        children[parent].push(at);
    }
    let on_host: u64 = roots.iter().map(|&at| totals[at][0]).sum();
    let whole_ns = names.named.profile.summed_wall_ns().unwrap_or(0).max(on_host);
    let table = Table::new([
        Column::right("  Time").droppable(2),
        Column::right("Host total"),
        Column::right("Host self").droppable(3),
        Column::right("Device"),
        names.column("Name"),
        Column::left("Site").droppable(1),
    ]);
    let mut printer = CallerPrinter { names, layout, callers, totals, children, whole_ns, table };
    printer.add(roots, &mut Vec::new());
    let note = "A function's own time is an estimate, from samples.";
    let note = (!names.named.profile.samples.is_empty()).then(|| layout.paragraph(FAINT, note));
    printer.table.render(layout.terminal) + &note.unwrap_or_default()
}

struct CallerPrinter<'a> {
    names: &'a ShownNames<'a>,
    layout: ReportLayout,
    callers: Vec<Caller<'a>>,
    /// On the host and on the device, callees included.
    totals: Vec<[u64; 2]>,
    children: Vec<Vec<usize>>,
    whole_ns: u64,
    table: Table,
}

impl CallerPrinter<'_> {
    fn add(&mut self, mut siblings: Vec<usize>, trail: &mut Vec<bool>) {
        let size = |at: usize| self.totals[at][0].max(self.totals[at][1]);
        siblings.sort_by_key(|&at| (Reverse(size(at)), at));
        siblings.retain(|&at| self.layout.top.is_some() || size(at) >= self.whole_ns / LEAST_PART);
        siblings.truncate(self.layout.limit(50));
        for (place, &at) in siblings.iter().enumerate() {
            trail.push(place + 1 < siblings.len());
            self.add_row(at, &text::tree_indent(trail));
            let children = std::mem::take(&mut self.children[at]);
            self.add(children, trail);
            trail.pop();
        }
    }

    fn add_row(&mut self, at: usize, indent: &str) {
        let (Caller { step, line, host_ns, .. }, names) = (&self.callers[at], self.names);
        let (name, site) = match *step {
            CallStep::Launch { node } => {
                (names.kernel(node).text().to_owned(), names.site(names.named.site(node)))
            }
            CallStep::Function { name, file } => {
                let line = line.map(|line| format!(":{line}")).unwrap_or_default();
                let place = file.map(|file| format!("{}{line}", names.path(file)));
                (text::printable(name).into_owned(), Cell::styled(place.unwrap_or_default(), FAINT))
            }
        };
        let name =
            text::crop(&name, if self.layout.full_names { usize::MAX } else { LONGEST_NAME });
        let ([total_ns, device_ns], some) =
            (self.totals[at], |ns: u64| time((ns > 0).then_some(ns)).into());
        let share = share(total_ns as f64, self.whole_ns as f64);
        self.table.push([
            share,
            some(total_ns),
            some(*host_ns),
            some(device_ns),
            format!("{indent}{name}").into(),
            site,
        ]);
    }
}
