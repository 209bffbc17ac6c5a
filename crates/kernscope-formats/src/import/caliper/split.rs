//! Caliper's split JSON: rows of `data` under `columns`, and a list of `nodes`.
//!
//! A column that is not a value holds indices of the nodes. All nested attributes share the column
//! `path`, so that a subkernel cannot be told from a region.

use std::collections::BTreeMap;

use kernscope_profile::Profile;
use serde::Deserialize;
use serde_json::Value;

use super::metric::{Figures, ValueFormat};
use super::tally::{CaliperTally, RecordContext};
use crate::reading::input::Input;
use crate::reading::{Cause, json};

pub const KEY: &str = "column_metadata";

#[derive(Deserialize)]
struct SplitDocument {
    data: Vec<Vec<Value>>,
    columns: Vec<String>,
    column_metadata: Vec<SplitColumn>,
    nodes: Vec<SplitNode>,
    #[serde(flatten)]
    globals: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
struct SplitColumn {
    is_value: bool,
    #[serde(rename = "attribute.alias")]
    alias: Option<String>,
    #[serde(rename = "attribute.unit", alias = "time.unit")]
    unit: Option<String>,
}

#[derive(Deserialize)]
struct SplitNode {
    label: Value,
    column: Option<String>,
    parent: Option<usize>,
}

/// The data come first, and may be all that the first bytes hold.
pub fn is_start(input: &Input) -> bool {
    let start = input.head().iter().filter(|byte| !byte.is_ascii_whitespace()).take(10);
    input.has_key(KEY) || start.eq(b"{\"data\":[[")
}

pub fn read(bytes: &[u8]) -> Result<Profile, Cause> {
    let document: SplitDocument = json::parse(bytes).map_err(|error| match error.is_eof() {
        true => Cause::Truncated(format!("line {}", error.line())),
        false => Cause::at("as Caliper's split JSON", error),
    })?;
    // A profile of sampled stacks has no regions.
    let has_regions = document.columns.iter().any(|name| name == "path");
    let path_column = if has_regions { "path" } else { "source.function#callpath.address" };
    let mut tally = CaliperTally::default();
    let mut contexts: Vec<RecordContext> = Vec::new();
    for (at, node) in document.nodes.iter().enumerate() {
        let above = node
            .parent
            .map_or(Some(RecordContext::default()), |parent| contexts.get(parent).copied());
        let mut context =
            above.ok_or_else(|| Cause::at(format!("node {at}"), "it comes before its parent"))?;
        match node.column.as_deref().unwrap_or(path_column) {
            column if column == path_column => {
                context.place = Some(tally.place(context.place, "path", &text(&node.label))?)
            }
            attribute => tally.qualify(&mut context, attribute, &text(&node.label)),
        }
        contexts.push(context);
    }
    let columns = document.columns.iter().zip(&document.column_metadata);
    let columns: Vec<_> = columns
        .map(|(name, it)| {
            (name, it.is_value, ValueFormat::of(name, it.alias.as_deref(), it.unit.as_deref()))
        })
        .collect();
    for (at, row) in document.data.iter().enumerate() {
        let fault = |what: String| Cause::at(format!("row {} of `data`", at + 1), what);
        if row.len() != columns.len() {
            return Err(fault(format!(
                "it has {} values for {} columns",
                row.len(),
                columns.len()
            )));
        }
        let (mut context, mut figures) = (RecordContext::default(), Figures::default());
        for (value, &(name, is_value, reading)) in
            row.iter().zip(&columns).filter(|it| !it.0.is_null())
        {
            if !is_value {
                let node = value.as_u64().and_then(|index| contexts.get(index as usize));
                context = node
                    .ok_or_else(|| fault(format!("its `{name}` is no index of `nodes`")))?
                    .or(context);
            } else if let Some(reading) = reading {
                let number = text(value)
                    .parse()
                    .ok()
                    .filter(|number: &f64| (0.0..f64::MAX).contains(number));
                let number = number
                    .ok_or_else(|| fault(format!("its `{name}` is no number of at least 0")))?;
                tally.set(&mut figures, reading, number);
            } else {
                tally.qualify(&mut context, name, &text(value));
            }
        }
        tally.add(context, &mut figures)?;
    }
    if let Some(command) = document.globals.get("cmdline") {
        tally.qualify(&mut RecordContext::default(), "cmdline", &text(command));
    }
    let globals = document.globals.iter().filter(|(name, _)| super::is_shareable(name));
    tally.globals = globals.map(|(name, value)| (name.clone(), text(value))).collect();
    tally.finish()
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
