//! What a report's JSON says of memory.

use kernscope_analysis::memory::{AllocationRow, Shortage, SpaceView};
use kernscope_profile::Profile;
use serde::Serialize;

use super::json_subject::{JsonSite, site};

#[derive(Serialize)]
pub struct JsonMemoryKeys<'a> {
    memory: Vec<JsonSpace<'a>>,
    allocations: Vec<JsonAllocation<'a>>,
    out_of_memory: Option<JsonShortage<'a>>,
}

#[derive(Serialize)]
struct JsonSpace<'a> {
    space: &'a str,
    peak_bytes: u64,
    allocations: u64,
    rank: Option<u32>,
    peak_ns: Option<u64>,
    pool_bytes: Option<u64>,
}

#[derive(Serialize)]
struct JsonAllocation<'a> {
    space: &'a str,
    name: &'a str,
    #[serde(flatten)]
    site: JsonSite<'a>,
    count: u64,
    at_peak_bytes: u64,
    unfreed_bytes: u64,
    total_bytes: u64,
    repeats: u64,
    total_ns: Option<u64>,
    pool: Option<&'a str>,
    rank: Option<u32>,
}

#[derive(Serialize)]
struct JsonShortage<'a> {
    request: Option<JsonHeld<'a>>,
    fatal: bool,
    rank: Option<u32>,
    held_bytes: u64,
    holders: Vec<JsonHeld<'a>>,
}

#[derive(Serialize)]
struct JsonHeld<'a> {
    space: &'a str,
    name: &'a str,
    #[serde(flatten)]
    site: JsonSite<'a>,
    bytes: Option<u64>,
}

pub fn keys<'a>(
    profile: &'a Profile,
    spaces: &'a [SpaceView],
    shortage: Option<&'a Shortage>,
) -> JsonMemoryKeys<'a> {
    let memory = profile.memory.iter().map(|(name, usage)| {
        let view = spaces.iter().find(|space| space.name == name);
        JsonSpace {
            space: name,
            peak_bytes: usage.peak_bytes,
            allocations: usage.allocations,
            rank: view.and_then(|it| it.rank),
            peak_ns: view.map(|it| it.holdings.peak_ns),
            pool_bytes: view.and_then(|it| it.holdings.pool_bytes),
        }
    });
    let rows =
        spaces.iter().flat_map(|space| space.rows.iter().map(|row| allocation(row, space.rank)));
    JsonMemoryKeys {
        memory: memory.collect(),
        allocations: rows.collect(),
        out_of_memory: shortage.map(out_of_memory),
    }
}

fn allocation(row: &AllocationRow, rank: Option<u32>) -> JsonAllocation<'_> {
    JsonAllocation {
        space: &row.space,
        name: &row.sums.name,
        site: site(Some(&row.site)),
        count: row.sums.count,
        at_peak_bytes: row.sums.at_peak_bytes,
        unfreed_bytes: row.sums.unfreed_bytes,
        total_bytes: row.sums.total_bytes,
        repeats: row.sums.repeats,
        total_ns: row.sums.calls_ns,
        pool: row.pool.as_deref(),
        rank,
    }
}

fn out_of_memory<'a>(shortage: &'a Shortage) -> JsonShortage<'a> {
    let held = |row: &'a AllocationRow| JsonHeld {
        space: &row.space,
        name: &row.sums.name,
        site: site(Some(&row.site)),
        bytes: Some(row.sums.at_peak_bytes),
    };
    JsonShortage {
        request: shortage.request.as_ref().map(|request| JsonHeld {
            space: &request.refused.space,
            name: request.pool.as_ref().unwrap_or(&request.refused.name),
            site: site(Some(&request.site)),
            bytes: request.refused.bytes,
        }),
        fatal: shortage.is_fatal,
        rank: shortage.rank,
        held_bytes: shortage.held_bytes,
        holders: shortage.holders.iter().map(held).collect(),
    }
}
