//! A report as JSON. Keys may be added here, but never changed or removed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use kernscope_analysis::memory;
use kernscope_analysis::views::{
    self, Accounting, Caller, CallerLabel, Figure, FunctionEntry, FunctionTimes, NodeSamples,
};
use kernscope_profile::named::{Branch, Clock, Named, Row};
use kernscope_profile::{Ending, Kind, Launch, Shape};
use serde::Serialize;

use super::json_idle::{self, JsonDeviceKeys};
use super::json_memory::{self, JsonMemoryKeys};
use super::json_ranks::{self, JsonBalance, JsonSpread, Spreads};
use super::json_rates::{self, JsonRateKeys};
use super::json_subject::{JsonSubject, subject};
use super::json_time::{self, JsonSystem, JsonTimes};
use super::{View, trace};

#[derive(Serialize)]
struct JsonReport<'a> {
    command: &'a [String],
    wall_ns: Option<u64>,
    paused_ns: Option<u64>,
    exit_code: Option<u8>,
    signal: Option<u8>,
    runs: u64,
    ranks: usize,
    rank: Option<u32>,
    source: Option<&'a str>,
    accounting: Accounting,
    #[serde(skip_serializing_if = "Option::is_none")]
    profile: Option<Cow<'a, str>>,
    #[serde(flatten)]
    times: JsonTimes<'a>,
    kernels: Vec<JsonRow<'a>>,
    copies: Vec<JsonRow<'a>>,
    fences: Vec<JsonRow<'a>>,
    api_calls: Vec<JsonRow<'a>>,
    #[serde(flatten)]
    rate_keys: JsonRateKeys<'a>,
    tree: Vec<JsonBranch<'a>>,
    functions: Vec<JsonFunction<'a>>,
    callers: Vec<JsonCaller<'a>>,
    #[serde(flatten)]
    memory: JsonMemoryKeys<'a>,
    metadata: &'a BTreeMap<String, String>,
    origin: crate::render::origin::JsonOrigin,
    balance: Option<JsonBalance<'a>>,
    #[serde(flatten)]
    device_keys: JsonDeviceKeys,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<JsonTrace<'a>>,
}

/// The launches, written as they are unpacked.
struct JsonTrace<'a>(&'a Named<'a>);

impl Serialize for JsonTrace<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (named, ranks) = (self.0, self.0.profile.rank_numbers());
        serializer.collect_seq(trace::launches(named.profile).map(|it| launch(named, &it, &ranks)))
    }
}

#[derive(Serialize)]
struct JsonRow<'a> {
    #[serde(flatten)]
    subject: JsonSubject<'a>,
    clock: &'static str,
    calls: Option<u64>,
    total_ns: Option<u64>,
    mean_ns: Option<u64>,
    sd_ns: Option<u64>,
    min_ns: Option<u64>,
    max_ns: Option<u64>,
    bytes: Option<u64>,
    thread_ns: Option<u64>,
    waiting_ns: Option<u64>,
    late_partner_ns: Option<u64>,
    #[serde(flatten)]
    system: JsonSystem,
    shapes: Vec<JsonShape>,
    per_rank: Option<JsonSpread>,
}

#[derive(Serialize)]
struct JsonShape {
    #[serde(skip_serializing_if = "Option::is_none")]
    global: Option<Vec<u64>>,
    grid: Option<Vec<u64>>,
    block: Option<Vec<u64>>,
    registers: Option<u32>,
    shared_bytes: Option<u64>,
    local_bytes: Option<u64>,
}

#[derive(Serialize)]
struct JsonFunction<'a> {
    file: Option<&'a str>,
    function: Option<&'a str>,
    total_ns: Option<u64>,
    samples: Option<u64>,
    cpu_ns: Option<u64>,
    kernel_ns: Option<u64>,
    device_ns: Option<u64>,
    per_rank: Option<JsonSpread>,
    entries: Vec<JsonEntry<'a>>,
}

#[derive(Serialize)]
struct JsonEntry<'a> {
    #[serde(flatten)]
    subject: JsonSubject<'a>,
    calls: Option<u64>,
    total_ns: Option<u64>,
    self_ns: Option<u64>,
    device_ns: Option<u64>,
    per_rank: Option<JsonSpread>,
}

#[derive(Serialize)]
struct JsonBranch<'a> {
    #[serde(flatten)]
    subject: JsonSubject<'a>,
    calls: Option<u64>,
    total_ns: Option<u64>,
    self_ns: Option<u64>,
    device_ns: Option<u64>,
    other_threads: bool,
    #[serde(flatten)]
    system: JsonSystem,
    per_rank: Option<JsonSpread>,
    device_per_rank: Option<JsonSpread>,
    children: Vec<JsonBranch<'a>>,
}

#[derive(Serialize)]
struct JsonCaller<'a> {
    id: u32,
    parent_id: Option<u32>,
    kind: &'static str,
    name: &'a str,
    file: Option<&'a str>,
    line: Option<u32>,
    self_ns: u64,
    device_ns: u64,
}

#[derive(Serialize)]
struct JsonLaunch<'a> {
    #[serde(flatten)]
    subject: JsonSubject<'a>,
    rank: Option<u32>,
    process: Option<u32>,
    thread: Option<u64>,
    start_ns: Option<u64>,
    host_ns: Option<u64>,
    device_start_ns: Option<u64>,
    device_ns: Option<u64>,
    device: Option<u32>,
    queue: Option<u32>,
    registers: Option<u32>,
    shared_bytes: Option<u64>,
    local_bytes: Option<u64>,
    grid: Option<Vec<u64>>,
    block: Option<Vec<u64>>,
    bytes: Option<u64>,
    parent: Option<&'a str>,
}

/// Writes every view but the trace, which is large and comes only when it is the one asked for.
pub fn write(
    out: impl Write,
    named: &Named,
    view: View,
    warnings: &[String],
    saved_at: Option<&Path>,
) -> io::Result<()> {
    let profile = named.profile;
    let tables = [Kind::Kernel, Kind::Copy, Kind::Fence, Kind::Api].map(|kind| named.rows(&[kind]));
    let (tree, functions, numbers) =
        (named.tree(), views::functions(named), profile.rank_numbers());
    let spreads = &mut Spreads::of(named, &figures(&tables, &tree, &functions));
    let samples = &NodeSamples::of(profile);
    let [kernels, copies, fences, api_calls] =
        tables.map(|rows| rows.iter().map(|found| row(named, found, samples, spreads)).collect());
    let (exit_code, signal) = match profile.ending {
        Some(Ending::Exited(code)) => (Some(code), None),
        Some(Ending::Signalled(signal)) => (None, Some(signal)),
        _ => (None, None),
    };
    let (spaces, shortage) = (memory::spaces(named), memory::shortage(named));
    let report = JsonReport {
        command: &profile.command,
        wall_ns: profile.wall_ns,
        paused_ns: profile.paused_ns,
        exit_code,
        signal,
        runs: profile.mean_of.unwrap_or(profile.sum_of.len().max(1) as u64),
        ranks: profile.sum_of.iter().copied().max().unwrap_or(profile.rank_count()),
        rank: profile.ranks.first().filter(|_| numbers.len() == 1).and_then(|rank| rank.id),
        source: profile.source.as_deref(),
        accounting: views::accounting(named),
        profile: saved_at.map(Path::to_string_lossy),
        times: json_time::times(named),
        kernels,
        copies,
        fences,
        api_calls,
        rate_keys: json_rates::keys(named),
        tree: branches(named, &tree, samples, spreads),
        functions: functions.iter().map(|it| function(named, it, spreads)).collect(),
        callers: callers(named),
        memory: json_memory::keys(profile, &spaces, shortage.as_ref()),
        metadata: &profile.metadata,
        origin: crate::render::origin::JsonOrigin::of(profile),
        balance: json_ranks::balance(named),
        device_keys: json_idle::keys(named),
        trace: (view == View::Trace).then_some(JsonTrace(named)),
    };
    crate::render::json::write(out, warnings, &report)
}

/// In the order in which the report takes their spreads.
fn figures(tables: &[Vec<Row>], tree: &[Branch], functions: &[FunctionTimes]) -> Vec<Figure> {
    let mut figures: Vec<Figure> = tables.iter().flatten().map(Figure::of_row).collect();
    let mut pending: Vec<&Branch> = tree.iter().rev().collect();
    while let Some(branch) = pending.pop() {
        figures.extend([Clock::Host, Clock::Device].map(|clock| Figure::of_branch(branch, clock)));
        pending.extend(branch.children.iter().rev());
    }
    for function in functions {
        figures.push(function.figure());
        figures.extend(function.entries.iter().map(FunctionEntry::figure));
    }
    figures
}

fn row<'a>(
    named: &'a Named,
    row: &Row<'a>,
    samples: &NodeSamples,
    spreads: &mut Spreads,
) -> JsonRow<'a> {
    let (per_call, over_ranks) = (row.per_call(), spreads.take_figures());
    let whole = |ns: f64| ns.round() as u64;
    JsonRow {
        subject: subject(named, row.node, Some(row.site)),
        clock: row.clock.name(),
        calls: row.measured.calls,
        total_ns: row.total_ns(),
        mean_ns: per_call.mean_ns().map(whole),
        sd_ns: per_call.sd_ns().map(whole),
        min_ns: per_call.min_ns,
        max_ns: per_call.max_ns,
        bytes: row.measured.bytes,
        thread_ns: row.measured.thread_ns,
        waiting_ns: row.measured.waiting_ns,
        late_partner_ns: views::late_partner_ns(named, row, over_ranks),
        system: samples.in_any(&row.nodes).into(),
        shapes: row.measured.shapes.iter().map(shape).collect(),
        per_rank: over_ranks.map(JsonSpread::from),
    }
}

fn branches<'a>(
    named: &'a Named,
    level: &[Branch<'a>],
    samples: &NodeSamples,
    spreads: &mut Spreads,
) -> Vec<JsonBranch<'a>> {
    let convert = |branch: &Branch<'a>| JsonBranch {
        subject: subject(named, branch.node, branch.site),
        calls: branch.calls,
        total_ns: branch.total_ns,
        self_ns: branch.self_ns,
        device_ns: branch.device_ns,
        other_threads: branch.is_adopted,
        system: samples.in_any(&branch.nodes).into(),
        per_rank: spreads.take(),
        device_per_rank: spreads.take(),
        children: branches(named, &branch.children, samples, spreads),
    };
    level.iter().map(convert).collect()
}

fn callers<'a>(named: &'a Named) -> Vec<JsonCaller<'a>> {
    let convert = |(id, caller): (u32, Caller<'a>)| {
        let CallerLabel { kind, name, file, line } = caller.label(named);
        let Caller { parent: parent_id, host_ns: self_ns, device_ns, .. } = caller;
        JsonCaller { id, parent_id, kind, name, file, line, self_ns, device_ns }
    };
    (0..).zip(views::callers(named)).map(convert).collect()
}

fn launch<'a>(named: &'a Named, launch: &Launch, ranks: &[u32]) -> JsonLaunch<'a> {
    let node = launch.node as usize;
    JsonLaunch {
        subject: subject(named, node, Some(named.site(node))),
        rank: launch.rank.map(|at| ranks[at as usize]),
        process: launch.process,
        thread: launch.thread,
        start_ns: launch.start_ns(),
        host_ns: launch.host.map(|span| span.ns),
        device_start_ns: launch.device.map(|span| span.start_ns),
        device_ns: launch.device.map(|span| span.ns),
        device: launch.device_id,
        queue: launch.queue,
        registers: launch.registers,
        shared_bytes: launch.shared_bytes,
        local_bytes: launch.local_bytes,
        grid: trace::dimensions(launch.grid),
        block: trace::dimensions(launch.block),
        bytes: launch.bytes,
        parent: named.profile.nodes[node].identity.parent.map(|it| named.short_name(it as usize)),
    }
}

fn function<'a>(
    named: &'a Named,
    function: &FunctionTimes<'a>,
    spreads: &mut Spreads,
) -> JsonFunction<'a> {
    let per_rank = spreads.take();
    let entry =
        |&FunctionEntry { node, site, calls, total_ns, self_ns, device_ns, .. }: &FunctionEntry<
            'a,
        >| JsonEntry {
            subject: subject(named, node, Some(site)),
            calls,
            total_ns,
            self_ns,
            device_ns,
            per_rank: spreads.take(),
        };
    let FunctionTimes { file, name, total_ns, samples, cpu_ns, kernel_ns, device_ns, .. } =
        *function;
    JsonFunction {
        file,
        function: name,
        total_ns,
        samples,
        cpu_ns,
        kernel_ns,
        device_ns,
        per_rank,
        entries: function.entries.iter().map(entry).collect(),
    }
}

fn shape(
    &Shape { grid, block, global, registers, shared_bytes, local_bytes }: &Shape,
) -> JsonShape {
    JsonShape {
        global: global.and_then(trace::dimensions),
        grid: trace::dimensions(grid),
        block: trace::dimensions(block),
        registers,
        shared_bytes,
        local_bytes,
    }
}
