//! `--html`: the pages in a real browser, and the files that they come from and go to.

mod browser;
mod code;
mod compare;
mod files;
mod histograms;
mod history;
mod idle;
mod memory;
mod navigation;
mod ranks;
mod report;
mod roofline;
mod sampled;
mod secrets;

use std::fs::{self, File};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const DETAILS: &str = "aside .identity";
const OPEN_TAB: &str = "[role=tab][aria-selected=true]";
const SELECTED_ROW: &str = ".row[aria-selected=true]";

fn save(sandbox: &Sandbox, name: &str, profile: &Value) {
    sandbox.write(name, "kernscope profile 1\n");
    let file = File::options().append(true).open(sandbox.path(name)).unwrap();
    let mut stream = GzEncoder::new(file, Compression::fast());
    std::io::Write::write_all(&mut stream, profile.to_string().as_bytes()).unwrap();
    stream.finish().unwrap();
}

/// A node that took `ms` on one clock, in one call.
fn node(kind: &str, name: &str, clock: &str, ms: u64, parent: Option<u32>) -> Value {
    let time = json!({"count": 1, "total_ns": ms * 1_000_000});
    json!({"kind": kind, "name": name, "calls": 1, clock: time, "parent": parent})
}

/// The data in a page.
fn data(sandbox: &Sandbox, page: &str) -> Value {
    let page = fs::read_to_string(sandbox.path(page)).unwrap();
    let (_, rest) = page.split_once(r#"id="data">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}
