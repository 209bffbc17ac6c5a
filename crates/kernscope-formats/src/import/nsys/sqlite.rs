//! The SQLite export of Nsight Systems, from 2022 on.
//!
//! Newer exports leave out empty tables and add columns, so everything is optional and read by name.
//! The tables that hold the process's environment, the host and the user are never read.

use std::collections::{HashMap, HashSet};

use kernscope_profile::{Identity, Kind, Lack, Profile, Shape};
use kernscope_site::Frame;

use super::call_chains::CallChains;
use super::{CUDA, NVTX};
use crate::reading::database::{Database, DatabaseRow};
use crate::reading::timeline::{HostThread, Label, Slice, StackRole, Timeline, Work};
use crate::reading::{Cause, Options, names};

const WORK: [&str; 6] = ["start", "end", "correlationId", "globalPid", "deviceId", "streamId"];
const GRID: [&str; 3] = ["gridX", "gridY", "gridZ"];
const BLOCK: [&str; 3] = ["blockX", "blockY", "blockZ"];

/// The runtime, and the NVTX domain in which older exports have its calls.
const MPI: &str = "MPI";
/// Where newer exports have them.
const MPI_TABLES: [&str; 4] =
    ["MPI_P2P_EVENTS", "MPI_COLLECTIVES_EVENTS", "MPI_START_WAIT_EVENTS", "MPI_OTHER_EVENTS"];
/// The `eventType` of a row that names an NVTX domain.
const NEW_DOMAIN: i64 = 75;

/// The value of `srcKind` and `dstKind` for memory that is not pinned.
const PAGEABLE: i64 = 0;

/// By the value of `copyKind`.
const DIRECTIONS: [&str; 14] = [
    "Unknown",
    "Host-to-Device",
    "Device-to-Host",
    "Host-to-Array",
    "Array-to-Host",
    "Array-to-Array",
    "Array-to-Device",
    "Device-to-Array",
    "Device-to-Device",
    "Host-to-Host",
    "Peer-to-Peer",
    "Unified Host-to-Device",
    "Unified Device-to-Host",
    "Unified Device-to-Device",
];

pub fn is_in(database: &Database) -> Result<bool, Cause> {
    database.has("StringIds")
}

struct NsysReader<'a> {
    database: &'a Database<'a>,
    strings: &'a HashMap<i64, String>,
    timeline: Timeline,
    kernels: HashMap<&'a str, Label>,
    warnings: Vec<String>,
}

pub fn read(database: &Database, options: Options) -> Result<Profile, Cause> {
    let mut strings = HashMap::new();
    database.scan("StringIds", &["id", "value"], |record| {
        strings.extend(record.integer::<i64>("id").zip(record.text("value")));
        Ok(())
    })?;
    let (timeline, kernels, warnings) = Default::default();
    let mut reader = NsysReader { database, strings: &strings, timeline, kernels, warnings };
    reader.read_kernels()?;
    reader.read_copies_and_graphs()?;
    reader.read_calls()?;
    reader.read_openacc_lines()?;
    reader.read_ranges()?;
    reader.read_mpi_calls()?;
    let NsysReader { mut timeline, mut warnings, .. } = reader;
    if timeline.is_empty() {
        let advice = "it is an Nsight Systems export with no CUDA or NVTX events; record with `--trace=cuda,nvtx`";
        return Err(Cause::Unusable(advice.into()));
    }
    database.scan("ANALYSIS_DETAILS", &["duration"], |record| {
        timeline.wall_ns = timeline.wall_ns.max(record.integer("duration"));
        Ok(())
    })?;
    database.scan("TARGET_INFO_GPU", &["smCount"], |record| {
        timeline.multiprocessors.extend(record.integer::<u64>("smCount"));
        Ok(())
    })?;
    super::samples::read(database, &strings, |record| thread(record, "globalTid"), &mut timeline)?;
    super::memory::read(database, thread, &mut timeline)?;
    let mut profile = timeline.finish(options)?;
    super::peaks::read(database, &mut profile)?;
    database.scan("TARGET_INFO_SESSION_START_TIME", &["utcEpochNs"], |record| {
        profile.origin.start_unix_ns = record.integer("utcEpochNs");
        Ok(())
    })?;
    let is_graph_launch = |node: &kernscope_profile::Node| {
        node.identity.kind == Kind::Api && node.identity.name.contains("GraphLaunch")
    };
    if profile.gaps.whole_graphs_ns.is_some()
        || profile.gaps.in_graphs_ns.is_none() && profile.nodes.iter().any(is_graph_launch)
    {
        let warning = "The kernels inside CUDA graphs were not recorded, so the rows lack them; record with `--cuda-graph-trace=node`.";
        profile.omissions.add(Lack::DeviceWork, warning);
        warnings.push(warning.into());
    }
    Ok(Profile {
        command: program(database)?,
        source: Some("Nsight Systems".into()),
        warnings,
        ..profile
    })
}

/// Only the program's name: its arguments are stored among its environment, and stay there.
fn program(database: &Database) -> Result<Vec<String>, Cause> {
    let mut command = Vec::new();
    database.scan("META_DATA_CAPTURE", &["name", "value"], |record| {
        if record.text("name").is_some_and(|name| name == "PROCESS_0:COMMAND") {
            command.extend(
                record.text("value").map(|path| kernscope_site::base_name(&path).to_owned()),
            );
        }
        Ok(())
    })?;
    Ok(command)
}

/// A global id has 24 bits of thread, then 24 of process.
fn thread(record: &DatabaseRow, column: &str) -> HostThread {
    let id = record.integer::<i64>(column);
    HostThread {
        process: id.map(|id| (id >> 24) as u32 & 0xff_ffff),
        id: id.map(|id| id as u64 & 0xff_ffff),
    }
}

fn work(record: &DatabaseRow, label: Label) -> Result<Work, Cause> {
    let (start_ns, ns) = record.span()?;
    Ok(Work {
        correlation: record.integer("correlationId").unwrap_or(0),
        process: thread(record, "globalPid").process,
        device: record.integer("deviceId"),
        queue: record.integer("streamId"),
        bytes: record.integer("bytes"),
        ..Work::new(label, start_ns, ns)
    })
}

impl<'a> NsysReader<'a> {
    fn string(&self, record: &DatabaseRow, column: &str) -> Option<&'a str> {
        self.strings.get(&record.integer(column)?).map(String::as_str)
    }

    fn name(&self, record: &DatabaseRow, column: &str) -> Result<&'a str, Cause> {
        self.string(record, column)
            .ok_or_else(|| record.fault(&format!("its `{column}` is not in `StringIds`")))
    }

    fn read_kernels(&mut self) -> Result<(), Cause> {
        // `shortName` is not read: it gives many kernels one name.
        let own =
            ["demangledName", "registersPerThread", "staticSharedMemory", "dynamicSharedMemory"];
        self.database.scan(
            "CUPTI_ACTIVITY_KIND_KERNEL",
            &[&WORK[..], &GRID, &BLOCK, &own].concat(),
            |record| {
                let name = self.name(&record, "demangledName")?;
                let label = *self
                    .kernels
                    .entry(name)
                    .or_insert_with(|| self.timeline.label(names::kernel(name, CUDA)));
                let shared =
                    record.integer("staticSharedMemory").zip(record.integer("dynamicSharedMemory"));
                let shape = Shape {
                    global: None,
                    local_bytes: None,
                    grid: record.sizes(GRID),
                    block: record.sizes(BLOCK),
                    registers: record.integer("registersPerThread"),
                    shared_bytes: shared
                        .map(|(fixed, dynamic)| u64::saturating_add(fixed, dynamic)),
                };
                self.timeline.add_work(Work { shape, ..work(&record, label)? });
                Ok(())
            },
        )
    }

    fn read_copies_and_graphs(&mut self) -> Result<(), Cause> {
        let columns = [&WORK[..], &["bytes", "copyKind", "srcKind", "dstKind", "graphId"]].concat();
        let mut read = |table, identity: fn(&DatabaseRow) -> Identity| {
            self.database.scan(table, &columns, |record| {
                let label = self.timeline.label(identity(&record));
                work(&record, label).map(|work| self.timeline.add_work(work))
            })
        };
        read("CUPTI_ACTIVITY_KIND_MEMCPY", |record| {
            let direction =
                record.integer::<usize>("copyKind").and_then(|kind| DIRECTIONS.get(kind));
            let name = format!("[CUDA memcpy {}]", direction.unwrap_or(&DIRECTIONS[0]));
            let is_pageable =
                ["srcKind", "dstKind"].iter().any(|it| record.integer(it) == Some(PAGEABLE));
            let operation = is_pageable.then(|| "pageable copy".into());
            Identity { operation, ..names::labelled(Kind::Copy, &name, CUDA) }
        })?;
        read("CUPTI_ACTIVITY_KIND_MEMSET", |_| names::labelled(Kind::Copy, "[CUDA memset]", CUDA))?;
        read("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", |record| {
            let name = format!("[CUDA graph {}]", record.integer("graphId").unwrap_or(0));
            names::labelled(Kind::Region, &name, CUDA)
        })
    }

    fn read_calls(&mut self) -> Result<(), Cause> {
        let mut labels = HashMap::new();
        let (mut chained, mut places) = (Vec::new(), Vec::new());
        let columns = ["start", "end", "globalTid", "correlationId", "nameId", "callchainId"];
        self.database.scan("CUPTI_ACTIVITY_KIND_RUNTIME", &columns, |record| {
            let (name, (start_ns, ns)) = (self.name(&record, "nameId")?, record.span()?);
            let label =
                *labels.entry(name).or_insert_with(|| self.timeline.label(names::api(name, CUDA)));
            let tag = record.integer("correlationId").unwrap_or(0);
            let (thread, slice) = (
                thread(&record, "globalTid"),
                Slice { start_ns, ns, tag, role: StackRole::Node(label) },
            );
            self.timeline.add_slice(thread, slice);
            if let Some(id) = record.integer::<i64>("callchainId") {
                chained.push((id, name.split('_').next().unwrap_or(name)));
                places.push((thread, slice));
            }
            Ok(())
        })?;
        let chains = CallChains::read(self.database, self.strings, self.kernels.keys().copied())?;
        let shift = chains.shift(&chained);
        for ((id, name), (thread, slice)) in chained.into_iter().zip(places) {
            let frames =
                chains.of_call(id.saturating_add(shift), name).cloned().unwrap_or_default();
            if let Some(role) = self.timeline.stack(frames).map(StackRole::Stack) {
                self.timeline.add_slice(thread, Slice { role, ..slice });
            }
        }
        Ok(())
    }

    /// OpenACC's runtime gives the directive's line for each launch that it makes.
    fn read_openacc_lines(&mut self) -> Result<(), Cause> {
        let columns = ["start", "end", "globalTid", "srcFile", "funcName", "lineNo"];
        self.database.scan("CUPTI_ACTIVITY_KIND_OPENACC_LAUNCH", &columns, |record| {
            let [file, function] =
                ["srcFile", "funcName"].map(|it| self.string(&record, it).map(str::to_owned));
            let line = record.integer("lineNo").filter(|&line| line > 0);
            let frames = vec![Frame { file, function, line, ..Frame::default() }];
            if let Some(role) = self.timeline.stack(frames).map(StackRole::Stack) {
                let (start_ns, ns) = record.span()?;
                self.timeline
                    .add_slice(thread(&record, "globalTid"), Slice { start_ns, ns, tag: 0, role });
            }
            Ok(())
        })
    }

    fn read_mpi_calls(&mut self) -> Result<(), Cause> {
        // A call has a row for each of its requests or messages.
        let mut seen = HashSet::new();
        for table in MPI_TABLES {
            self.database.scan(table, &["start", "end", "textId", "globalTid"], |record| {
                let name = record.integer::<i64>("end").and(self.string(&record, "textId"));
                let Some(name) = name else { return Ok(()) };
                let (thread, (start_ns, ns)) = (thread(&record, "globalTid"), record.span()?);
                if seen.insert((thread, start_ns)) {
                    let role = StackRole::Node(self.timeline.label(names::api(name, Some(MPI))));
                    self.timeline.add_slice(thread, Slice { start_ns, ns, tag: 0, role });
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    fn read_ranges(&mut self) -> Result<(), Cause> {
        let mut unended = 0;
        let columns = ["start", "end", "eventType", "text", "textId", "globalTid", "domainId"];
        let domain = |record: &DatabaseRow| {
            (thread(record, "globalTid").process, record.integer::<i64>("domainId"))
        };
        let mut mpi_domains = HashSet::new();
        self.database.scan("NVTX_EVENTS", &columns, |record| {
            if record.integer("eventType") == Some(NEW_DOMAIN)
                && self.string(&record, "textId").or(record.text("text").as_deref()) == Some(MPI)
            {
                mpi_domains.insert(domain(&record));
            }
            Ok(())
        })?;
        self.database.scan("NVTX_EVENTS", &columns, |record| {
            let kind = match record.integer("eventType") {
                Some(59 | 70) => Kind::Region,
                Some(60 | 71) => Kind::Section,
                Some(34 | 65) => Kind::Mark,
                _ => return Ok(()),
            };
            let (start_ns, ns) = match (kind, record.integer::<i64>("end")) {
                (Kind::Mark, _) => (record.integer("start").unwrap_or(0), 0),
                (_, Some(_)) => record.span()?,
                (_, None) => {
                    unended += 1;
                    return Ok(());
                }
            };
            let text = record.text("text");
            let label = self.string(&record, "textId").or(text.as_deref()).unwrap_or_default();
            let is_call = kind == Kind::Region && label.starts_with("MPI_");
            let identity = match is_call && mpi_domains.contains(&domain(&record)) {
                true => names::api(label, Some(MPI)),
                false => Identity { kind, ..names::numbered_range(label, NVTX) },
            };
            let role = StackRole::Node(self.timeline.label(identity));
            self.timeline
                .add_slice(thread(&record, "globalTid"), Slice { start_ns, ns, tag: 0, role });
            Ok(())
        })?;
        self.warnings.extend((unended > 0).then(|| {
            format!("NVTX ranges that never ended are left out ({unended} of them); what ran inside them is counted.")
        }));
        Ok(())
    }
}
