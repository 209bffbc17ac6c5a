//! The views of a report as tables, for `export`.

use kernscope_analysis::findings::{self, Finding};
use kernscope_analysis::views::{self, Caller, FunctionEntry, FunctionTimes, IdleRow};
use kernscope_formats::export::{Columns, Sheet};
use kernscope_profile::Kind;
use kernscope_profile::named::Named;

use super::report::{findings::sentence, teams};
use super::site::Paths;

/// What a row of an exported table is.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
#[expect(missing_docs, reason = "they are the views of `report`")]
pub enum ExportedTable {
    Kernels,
    Copies,
    Fences,
    ApiCalls,
    Rates,
    Functions,
    Tree,
    Ranks,
    Memory,
    Allocations,
    Trace,
    Lines,
    Callers,
    Breakdown,
    Parts,
    Idle,
    Findings,
}

impl ExportedTable {
    /// The table, in one sheet or more.
    pub fn sheets<'a>(self, named: &'a Named) -> Box<dyn Iterator<Item = Sheet<'a>> + 'a> {
        let sheet = match self {
            ExportedTable::Kernels => Sheet::rows(named, Kind::Kernel),
            ExportedTable::Copies => Sheet::rows(named, Kind::Copy),
            ExportedTable::Fences => Sheet::rows(named, Kind::Fence),
            ExportedTable::ApiCalls => Sheet::rows(named, Kind::Api),
            ExportedTable::Rates => super::report::json_rates::sheet(named),
            ExportedTable::Functions => functions(named),
            ExportedTable::Tree => Sheet::tree(named),
            ExportedTable::Ranks => ranks(named),
            ExportedTable::Memory => memory(named),
            ExportedTable::Allocations => allocations(named),
            ExportedTable::Lines => lines(named),
            ExportedTable::Callers => callers(named),
            ExportedTable::Breakdown => breakdown(named),
            ExportedTable::Parts => parts(named),
            ExportedTable::Idle => idle(named),
            ExportedTable::Findings => findings(named),
            ExportedTable::Trace => {
                let traces = named.profile.trace.iter();
                return Box::new(traces.flat_map(|trace| Sheet::trace(named, trace)));
            }
        };
        Box::new(std::iter::once(sheet))
    }
}

fn functions<'a>(named: &'a Named) -> Sheet<'a> {
    let functions = views::functions(named);
    let rows: Vec<(&FunctionTimes, &FunctionEntry)> =
        functions.iter().flat_map(|it| it.entries.iter().map(move |entry| (it, entry))).collect();
    Columns::of(named, &rows, |(_, entry)| (entry.node, Some(entry.site)))
        .integer("calls", |(_, entry)| entry.calls)
        .integer("total_ns", |(_, entry)| entry.total_ns)
        .integer("self_ns", |(_, entry)| entry.self_ns)
        .integer("device_ns", |(_, entry)| entry.device_ns)
        .integer("function_total_ns", |(function, _)| function.total_ns)
        .integer("function_kernel_ns", |(function, _)| function.kernel_ns)
        .integer("function_device_ns", |(function, _)| function.device_ns)
        .finish()
}

fn ranks<'a>(named: &'a Named) -> Sheet<'a> {
    let loads = views::balance(named).map(|balance| balance.loads).unwrap_or_default();
    Columns::new(&loads)
        .integer("rank", |load| Some(load.rank.into()))
        .text("origin", |load| named.profile.ranks[load.index].origin.as_deref())
        .integer("wall_ns", |load| load.wall_ns)
        .integer("working_ns", |load| Some(load.working_ns))
        .integer("waiting_ns", |load| load.waiting_ns)
        .integer("file_ns", |load| load.file_ns)
        .integer("startup_ns", |load| load.startup_ns)
        .integer("kernel_ns", |load| load.kernel_ns)
        .integer("device_ns", |load| load.device_ns)
        .finish()
}

fn memory<'a>(named: &'a Named) -> Sheet<'a> {
    Columns::new(&Vec::from_iter(&named.profile.memory))
        .text("space", |&(space, _)| Some(space))
        .integer("peak_bytes", |(_, usage)| Some(usage.peak_bytes))
        .integer("allocations", |(_, usage)| Some(usage.allocations))
        .finish()
}

fn allocations(named: &Named) -> Sheet<'static> {
    Columns::new(&Vec::from_iter(&kernscope_analysis::memory::allocations(named)))
        .text("space", |&row| Some(&row.space))
        .text("name", |&row| Some(&row.sums.name))
        .site(|&row| Some(&row.site))
        .integer("count", |row| Some(row.sums.count))
        .integer("at_peak_bytes", |row| Some(row.sums.at_peak_bytes))
        .integer("unfreed_bytes", |row| Some(row.sums.unfreed_bytes))
        .integer("total_bytes", |row| Some(row.sums.total_bytes))
        .integer("repeats", |row| Some(row.sums.repeats))
        .integer("total_ns", |row| row.sums.calls_ns)
        .text("pool", |&row| row.pool.as_deref())
        .finish()
        .into_owned()
}

fn lines<'a>(named: &'a Named) -> Sheet<'a> {
    Columns::new(&views::lines(named).rows)
        .site(|row| Some(row.site))
        .integer("cpu_ns", |row| Some(row.time.cpu_ns))
        .integer("samples", |row| Some(row.time.samples))
        .flag("in_kernel", |row| row.in_kernel)
        .integer("blocked_ns", |row| Some(row.time.blocked_ns))
        .finish()
}

fn callers<'a>(named: &'a Named) -> Sheet<'a> {
    let rows: Vec<(u64, Caller)> = (0..).zip(views::callers(named)).collect();
    Columns::new(&rows)
        .integer("id", |&(id, _)| Some(id))
        .integer("parent_id", |(_, caller)| caller.parent.map(u64::from))
        .text("kind", |(_, caller)| Some(caller.label(named).kind))
        .text("name", |(_, caller)| Some(caller.label(named).name))
        .text("file", |(_, caller)| caller.label(named).file)
        .integer("line", |(_, caller)| caller.label(named).line.map(u64::from))
        .integer("self_ns", |(_, caller)| Some(caller.host_ns))
        .integer("device_ns", |(_, caller)| Some(caller.device_ns))
        .finish()
}

fn breakdown<'a>(named: &'a Named) -> Sheet<'a> {
    Columns::new(&views::breakdown(named).map(|it| it.parts).unwrap_or_default())
        .text("category", |(category, _)| Some(category.name()))
        .integer("total_ns", |&(_, ns)| Some(ns))
        .finish()
}

fn parts<'a>(named: &'a Named) -> Sheet<'a> {
    Columns::new(&views::team_parts(named))
        .text("kind", |part| Some(part.kind.name()))
        .text("name", |part| Some(teams::name(part, named)))
        .site(|part| Some(part.site))
        .text("region_file", |part| named.site(part.region).file.as_deref())
        .integer("region_line", |part| named.site(part.region).line.map(u64::from))
        .integer("calls", |part| part.calls)
        .integer("total_ns", |part| Some(part.total_ns))
        .integer("samples", |part| part.samples)
        .finish()
}

fn idle(named: &Named) -> Sheet<'static> {
    let with_cause = |row: IdleRow| (row.cause.name(), row);
    let rows = Vec::from_iter(views::idle_rows(named).into_iter().map(with_cause));
    Columns::new(&Vec::from_iter(&rows))
        .text("cause", |&(cause, _)| Some(cause))
        .text("name", |&(_, row)| Some(&row.name))
        .site(|&(_, row)| Some(&row.site))
        .integer("gaps", |(_, row)| Some(row.gaps))
        .integer("total_ns", |(_, row)| Some(row.total_ns))
        .finish()
        .into_owned()
}

fn findings(named: &Named) -> Sheet<'static> {
    let with_text = |it: Finding| (sentence(&it, &Paths::short(it.sites()), usize::MAX), it);
    let found = findings::findings(named, &views::idle_rows(named));
    let rows = Vec::from_iter(found.into_iter().map(with_text));
    Columns::new(&Vec::from_iter(&rows))
        .text("rule", |(_, finding)| Some(finding.rule))
        .text("text", |&(text, _)| Some(text))
        .text("advice", |(_, finding)| Some(finding.advice))
        .site(|&(_, finding)| Some(&finding.site))
        .integer("gain_ns", |(_, finding)| Some(finding.gain_ns))
        .finish()
        .into_owned()
}
