//! The rocpd database, rocprofv3's default output since ROCm 7.
//!
//! Its tables have a different name in each file, so this reads the views over them. The column
//! `stack_id` is what the other formats call the correlation id.

use kernscope_profile::{Kind, Profile};

use super::{HIP, copying_device, host_record, shape};
use crate::reading::database::{Database, DatabaseRow};
use crate::reading::timeline::{HostThread, Label, Slice, StackRole, Timeline, Work};
use crate::reading::{Cause, Options, names};

const GRID: [&str; 3] = ["grid_x", "grid_y", "grid_z"];
const BLOCK: [&str; 3] = ["workgroup_x", "workgroup_y", "workgroup_z"];
const COMMON: [&str; 6] = ["name", "start", "end", "pid", "stack_id", "queue_id"];

pub fn is_in(database: &Database) -> Result<bool, Cause> {
    Ok(database.has("kernels")?
        && (database.has("rocpd_metadata")?
            || database.has("regions")?
            || database.has("top_kernels")?))
}

pub fn read(database: &Database, options: Options) -> Result<Profile, Cause> {
    let mut timeline = Timeline::default();
    let name =
        |record: &DatabaseRow| record.text("name").ok_or_else(|| record.fault("it has no `name`"));
    let extras = ["agent_abs_index", "lds_size", "vgpr_count", "arch_vgpr_count"];
    let mut labels = std::collections::HashMap::new();
    database.scan("kernels", &[&COMMON[..], &GRID, &BLOCK, &extras].concat(), |record| {
        let label = *labels
            .entry(name(&record)?)
            .or_insert_with_key(|name| timeline.label(names::kernel(name, HIP)));
        let registers = record.integer("vgpr_count").or(record.integer("arch_vgpr_count"));
        timeline.add_work(Work {
            device: record.integer("agent_abs_index"),
            shape: shape(
                record.sizes(GRID),
                record.sizes(BLOCK),
                registers,
                record.integer("lds_size"),
            ),
            ..work(&record, label)?
        });
        Ok(())
    })?;
    let ends = ["src_agent_abs_index", "dst_agent_abs_index"];
    database.scan("memory_copies", &[&COMMON[..], &["size"], &ends].concat(), |record| {
        let name = name(&record)?;
        let label = timeline.label(names::labelled(Kind::Copy, &name, HIP));
        let device = copying_device(&name, ends.map(|column| record.integer(column)));
        timeline.add_work(Work { device, bytes: record.integer("size"), ..work(&record, label)? });
        Ok(())
    })?;
    database.scan(
        "regions",
        &[&COMMON[..], &["tid", "category", "extdata"]].concat(),
        |record| {
            let ((start_ns, ns), domain) =
                (record.span()?, record.text("category").unwrap_or_default());
            let message = domain.starts_with("MARKER").then(|| message(&record)).flatten();
            let identity = host_record(&domain, &message.map_or_else(|| name(&record), Ok)?, ns);
            let (tag, role) = (
                record.integer("stack_id").unwrap_or(0),
                StackRole::Node(timeline.label(identity)),
            );
            let thread = HostThread { process: record.integer("pid"), id: record.integer("tid") };
            timeline.add_slice(thread, Slice { start_ns, ns, tag, role });
            Ok(())
        },
    )?;
    if timeline.is_empty() {
        return Err(Cause::Unusable(
            "it is a rocpd database with no traced records; record with `--kernel-trace`".into(),
        ));
    }
    let mut command = Vec::new();
    database.scan("processes", &["command"], |record| {
        command = record
            .text("command")
            .unwrap_or_default()
            .split_whitespace()
            .map(str::to_owned)
            .collect();
        Ok(())
    })?;
    Ok(Profile { command, source: Some("rocpd".into()), ..timeline.finish(options)? })
}

fn work(record: &DatabaseRow, label: Label) -> Result<Work, Cause> {
    let (start_ns, ns) = record.span()?;
    Ok(Work {
        correlation: record.integer("stack_id").unwrap_or(0),
        process: record.integer("pid"),
        queue: record.integer("queue_id"),
        ..Work::new(label, start_ns, ns)
    })
}

/// The label of a ROCTx range, whose `name` may be only that of the function that opened it.
fn message(record: &DatabaseRow) -> Option<String> {
    let extra: serde_json::Value = serde_json::from_str(&record.text("extdata")?).ok()?;
    extra["message"].as_str().map(str::to_owned)
}
