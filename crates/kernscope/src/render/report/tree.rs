//! The tree view: host total and self time beside device time.

use anstyle::Style;
use kernscope_analysis::views::{self, Figure};
use kernscope_profile::Kind;
use kernscope_profile::named::{Branch, Clock};
use kernscope_site::Site;

use super::names::ShownNames;
use super::{ReportLayout, estimate, spread, time};
use crate::render::site::with_body;
use crate::render::table::{Cell, Column, Table};
use crate::render::terminal::{FAINT, HEADING};
use crate::render::{text, units};

/// Names are cropped before they are indented, so that cropping never eats the indentation.
const MAX_NAME: usize = 60;
/// The column before which those of the ranks go.
const SPREADS_AT: usize = 3;

pub fn table(names: &ShownNames, layout: ReportLayout) -> String {
    if names.named.profile.nodes.is_empty() && !names.named.profile.samples.is_empty() {
        let advice = "There are no regions or launches. `--view callers` has the tree of calls.";
        return layout.paragraph(FAINT, advice);
    }
    let mut printer =
        BranchPrinter { names, layout, rows: Vec::new(), figures: Vec::new(), has_adopted: false };
    printer.add(&names.named.tree(), &mut Vec::new());
    let mut columns = vec![
        Column::right("Host total"),
        Column::right("Host self").droppable(3),
        Column::right("Device"),
        Column::right("Calls").droppable(2),
        Column::left("Kind").droppable(1),
        names.column("Name"),
        Column::left("Site"),
    ];
    let over_ranks =
        ["Host per rank", "Device per rank"].map(|subject| spread::columns(subject, 4));
    columns.splice(SPREADS_AT..SPREADS_AT, over_ranks.into_iter().flatten());
    let mut table = Table::new(columns);
    let mut spreads = views::spreads(names.named, &printer.figures).into_iter();
    for (mut cells, figures) in printer.rows {
        let spreads = spreads.by_ref().take(figures).chain([None; 2]).take(2);
        cells.splice(SPREADS_AT..SPREADS_AT, spreads.flat_map(spread::cells));
        table.push(cells);
    }
    let mut out = table.render(layout.terminal);
    if printer.has_adopted {
        out += &layout.paragraph(
            FAINT,
            "∥ also ran on other threads than its parent, so its time is summed over them",
        );
    }
    out
}

struct BranchPrinter<'a> {
    names: &'a ShownNames<'a>,
    layout: ReportLayout,
    /// Each row's cells, and how many of `figures` are its own.
    rows: Vec<(Vec<Cell>, usize)>,
    figures: Vec<Figure>,
    has_adopted: bool,
}

impl BranchPrinter<'_> {
    /// `trail` says, for each level below the roots, whether more siblings follow there.
    fn add(&mut self, branches: &[Branch], trail: &mut Vec<bool>) {
        let (shown, hidden) = branches.split_at(branches.len().min(self.layout.limit(50)));
        for (at, branch) in shown.iter().enumerate() {
            trail.push(at + 1 < branches.len());
            // A subkernel that is just one kernel shares its row.
            let lone = match &branch.children[..] {
                [only]
                    if branch.kind == Kind::Subkernel
                        && only.kind == Kind::Kernel
                        && only.total_ns == branch.total_ns =>
                {
                    Some(only)
                }
                _ => None,
            };
            self.add_row(branch, lone, &text::tree_indent(trail));
            self.add(&lone.unwrap_or(branch).children, trail);
            trail.pop();
        }
        if !hidden.is_empty() {
            let indent = text::tree_indent(&[trail.as_slice(), &[false]].concat());
            let mut cells = vec![Cell::default(); 5];
            cells.push(Cell::styled(format!("{indent}… {} more (--top 0)", hidden.len()), FAINT));
            self.rows.push((cells, 0));
        }
    }

    fn name(&self, branch: &Branch) -> String {
        let identity = &self.names.named.profile.nodes[branch.node].identity;
        let as_site = Site::from_label(&identity.name).filter(|_| !self.layout.full_names);
        let name = match (&as_site, &identity.operation) {
            // The site column has the rest.
            (Some(site), _) if branch.kind == Kind::Subkernel => site.function.as_deref(),
            (Some(site), _)
                if branch.kind == Kind::Region && self.names.is_its_site(branch.node) =>
            {
                branch.site.unwrap_or(site).function.as_deref()
            }
            (Some(_), operation) if self.names.is_its_site(branch.node) => operation.as_deref(),
            _ => None,
        };
        let name = name.unwrap_or(self.names.name(branch.node));
        let with_body = branch
            .site
            .filter(|_| branch.kind != Kind::Subkernel)
            .map(|site| with_body(name, site));
        let name = text::printable(with_body.as_deref().unwrap_or(name));
        text::crop(&name, if self.layout.full_names { usize::MAX } else { MAX_NAME }).into_owned()
    }

    /// What a subkernel's name adds to its region's, which is all that tells it from its siblings.
    fn suffix(&self, branch: &Branch) -> Option<&str> {
        let nodes = &self.names.named.profile.nodes;
        let identity = &nodes[branch.node].identity;
        let region = identity.parent.filter(|_| branch.kind == Kind::Subkernel)?;
        let suffix = identity.name.strip_prefix(&nodes[region as usize].identity.name)?;
        suffix.starts_with('_').then_some(suffix)
    }

    fn host_time(&self, branch: &Branch, ns: Option<u64>) -> String {
        let is_sampled = self.names.named.profile.nodes[branch.node].measured.samples.is_some();
        ns.filter(|_| is_sampled).map_or_else(|| time(ns), estimate)
    }

    fn add_row(&mut self, branch: &Branch, kernel: Option<&Branch>, indent: &str) {
        let kernel_name =
            kernel.map(|kernel| format!(": {}", self.name(kernel))).unwrap_or_default();
        let adoption = if branch.is_adopted { " ∥" } else { "" };
        let label = |name: &str| format!("{indent}{name}{kernel_name}{adoption}");
        let brief = self.suffix(branch).map(|suffix| label(&format!("…{suffix}")));
        let style = if branch.kind == Kind::Region { HEADING } else { Style::new() };
        // What only a device timed took no time of the host's.
        let is_timed =
            branch.kind != Kind::Mark && (branch.total_ns > Some(0) || branch.device_ns <= Some(0));
        self.has_adopted |= branch.is_adopted;
        self.figures
            .extend([Clock::Host, Clock::Device].map(|clock| Figure::of_branch(branch, clock)));
        let cells = vec![
            self.host_time(branch, branch.total_ns.filter(|_| is_timed)).into(),
            self.host_time(branch, kernel.unwrap_or(branch).self_ns.filter(|_| is_timed)).into(),
            time(branch.device_ns.filter(|&ns| ns > 0)).into(),
            branch.calls.map(units::count).unwrap_or_default().into(),
            Cell::styled(branch.kind.name(), FAINT),
            Cell::styled(label(&self.name(branch)), style).or_briefly(brief),
            branch.site.map(|site| self.names.site(site)).unwrap_or_default(),
        ];
        self.rows.push((cells, 2));
    }
}
