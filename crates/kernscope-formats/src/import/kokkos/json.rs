//! The JSON of the kernel timer, of `kp_json_writer` and of space-time-stack.
//!
//! None of them fully escapes a name, so a quote or a line break in a label makes the file invalid. But
//! the key after a name is always the same, which tells where the name ends.

use std::collections::HashMap;

use kernscope_profile::{Builder, Profile};
use serde::Deserialize;

use super::stack::{StackRow, Tree};
use crate::reading::text;
use crate::reading::text::number::from_seconds;
use crate::reading::{Cause, json, names};

pub const KEYS: [&str; 4] =
    ["kokkos-kernel-data", "kernel-data", "region-data", "space-time-stack-data"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct KokkosDocument {
    kokkos_kernel_data: Option<Box<KokkosDocument>>,
    mpi_rank: Option<u32>,
    total_app_time: Option<f64>,
    #[serde(alias = "region-perf-info")]
    region_data: Vec<Timed>,
    #[serde(alias = "kernel-perf-info")]
    kernel_data: Vec<Timed>,
    space_time_stack_data: Option<Vec<StackBranch>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Timed {
    kernel_name: String,
    call_count: u64,
    total_time: f64,
    kernel_type: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct StackBranch {
    name: String,
    id: String,
    parent_id: String,
    average_time: f64,
    imbalance: Option<f64>,
    number_of_calls: u64,
    kernel_type: String,
}

pub fn read(bytes: &[u8]) -> Result<Profile, Cause> {
    let text = text::decode(bytes).replace("\r\n", "\n");
    // A file that a program has rewritten is valid as it is. One in which `\t` or `\b` is taken for
    // an escape only seems so, for the tools cannot have written a control character in valid JSON.
    let document = match json::parse::<KokkosDocument>(text.as_bytes()) {
        Ok(document) if !document.has_control_characters() => Ok(document),
        as_written => {
            json::parse(repaired(&text).as_bytes()).or_else(|error| as_written.map_err(|_| error))
        }
    };
    let document = document.map_err(|error| match error.is_eof() {
        true => Cause::Truncated(format!("line {}", text.lines().count())),
        false => Cause::at("as the Kokkos tools' JSON", error),
    })?;
    match document {
        KokkosDocument { space_time_stack_data: Some(branches), .. } => stack(&branches),
        KokkosDocument { kokkos_kernel_data: Some(inner), .. } => timer(*inner),
        document => timer(document),
    }
}

impl KokkosDocument {
    fn has_control_characters(&self) -> bool {
        let timed = self.region_data.iter().chain(&self.kernel_data).map(|it| &it.kernel_name);
        let mut names = timed.chain(self.space_time_stack_data.iter().flatten().map(|it| &it.name));
        names.any(|name| name.contains(char::is_control))
            || self.kokkos_kernel_data.as_ref().is_some_and(|inner| inner.has_control_characters())
    }
}

/// `text` with its names escaped, and with `null` for the `nan` and `inf` of a division by zero.
fn repaired(text: &str) -> String {
    const NEXT_KEYS: [&str; 3] = ["\"call-count\"", "\"region\"", "\"parent-id\""];
    let mut out = String::with_capacity(text.len());
    let is_of_stack = text.contains("space-time-stack-data");
    let mut name: Option<String> = None;
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        let (key, value) = line.split_once(':').unwrap_or((line, ""));
        let opening = value.trim_start().strip_prefix('"');
        match (&mut name, key.trim(), opening) {
            (Some(name), ..) => *name += &format!("\n{line}"),
            (None, "\"kernel-name\"" | "\"name\"" | "\"region\"", Some(start)) => {
                out += &format!("{key}:");
                name = Some(start.to_owned());
            }
            _ if matches!(value.trim().trim_matches([',', '-']), "nan" | "inf") => {
                out += &format!("{key}: null{}\n", if value.contains(',') { "," } else { "" });
            }
            _ => out += &format!("{line}\n"),
        }
        let is_whole = lines
            .peek()
            .is_some_and(|next| NEXT_KEYS.iter().any(|key| next.trim_start().starts_with(key)));
        if let Some(name) = name.take_if(|_| is_whole) {
            let name = name.trim_end().strip_suffix("\",").unwrap_or(&name);
            // space-time-stack escapes quotes, and nothing else.
            let name = if is_of_stack { &name.replace("\\\"", "\"") } else { name };
            // The line breaks follow the name, so that an error's line number stays true.
            out += &format!(
                "{},{}",
                serde_json::Value::from(name),
                "\n".repeat(name.lines().count().max(1))
            );
        }
    }
    out
}

fn nanoseconds(name: &str, seconds: f64) -> Result<u64, Cause> {
    let place = || format!("the entry {}", crate::reading::error::excerpt(name));
    from_seconds(seconds)
        .ok_or_else(|| Cause::at(place(), format!("{seconds} is no number of seconds")))
}

fn timer(document: KokkosDocument) -> Result<Profile, Cause> {
    let mut builder = Builder::default();
    // The timer types its regions as scans, so only their list tells.
    let regions = document.region_data.iter().map(|entry| ("region", entry));
    let kernels = document.kernel_data.iter().map(|entry| (entry.kernel_type.as_str(), entry));
    for (sort, entry) in regions.chain(kernels) {
        let stats = names::totals(
            Some(entry.call_count),
            nanoseconds(&entry.kernel_name, entry.total_time)?,
        );
        super::add(&mut builder, super::identity(sort, &entry.kernel_name), stats);
    }
    let mut profile = super::finish_timer(builder, document.total_app_time.and_then(from_seconds));
    kernscope_profile::merge::number_rank(&mut profile, document.mpi_rank);
    Ok(profile)
}

fn stack(branches: &[StackBranch]) -> Result<Profile, Cause> {
    let (mut tree, mut nodes) = (Tree::default(), HashMap::new());
    for branch in branches {
        let entry = StackRow {
            name: &branch.name,
            sort: &branch.kernel_type,
            calls: Some(branch.number_of_calls),
            ns: nanoseconds(&branch.name, branch.average_time)?,
            imbalance: branch.imbalance.unwrap_or(0.0),
        };
        // The root is not listed.
        let node = tree.add(nodes.get(&branch.parent_id).copied(), entry);
        nodes.insert(&branch.id, node);
    }
    Ok(tree.finish(None))
}
