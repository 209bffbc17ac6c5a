//! The views of a report as tables, for `export`.

use kernscope_analysis::views::{self, FunctionEntry, FunctionTimes};
use kernscope_formats::export::{Columns, Sheet};
use kernscope_profile::Kind;
use kernscope_profile::named::Named;

/// What a row of an exported table is.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
#[expect(missing_docs, reason = "they are the views of `report`")]
pub enum ExportedTable {
    Kernels,
    Copies,
    Fences,
    ApiCalls,
    Functions,
    Tree,
    Ranks,
    Memory,
    Trace,
}

impl ExportedTable {
    /// The table, in one sheet or more.
    pub fn sheets<'a>(self, named: &'a Named) -> Box<dyn Iterator<Item = Sheet<'a>> + 'a> {
        let sheet = match self {
            ExportedTable::Kernels => Sheet::rows(named, Kind::Kernel),
            ExportedTable::Copies => Sheet::rows(named, Kind::Copy),
            ExportedTable::Fences => Sheet::rows(named, Kind::Fence),
            ExportedTable::ApiCalls => Sheet::rows(named, Kind::Api),
            ExportedTable::Functions => functions(named),
            ExportedTable::Tree => Sheet::tree(named),
            ExportedTable::Ranks => ranks(named),
            ExportedTable::Memory => memory(named),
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
