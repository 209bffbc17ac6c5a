//! Chrome traces: PyTorch's (Kineto), the Kokkos tools', and any other.
//!
//! A trace is an array of events, bare or under `traceEvents`. An event's category says whether it
//! is a kernel, a call or a Python function; one of an unknown category is a region.

mod collector;
mod event;
mod python;

use std::io::Read;

use super::input::Input;
use super::json::Stream;
use super::{Cause, merge};
use crate::model::Profile;
use collector::Collector;
use event::Event;

pub const KEY: &str = "traceEvents";

/// What follows each name that the Kokkos tools write, which they do not escape.
const KOKKOS_NAME_ENDING: &str = r#"", "cat": "["#;

pub fn read(input: Input, keeps_trace: bool) -> Result<Profile, Cause> {
    let is_kokkos =
        input.mentions(KOKKOS_NAME_ENDING) && input.mentions(r#""args": {"dummy": 1}}"#);
    let mut collector = Collector::new(is_kokkos);
    let mut stream = Stream::new(input);
    let is_bare = stream.peek()? == Some(b'[');
    let (mut rank, mut has_events) = (None, is_bare);
    let outcome = if is_bare {
        read_events(&mut stream, &mut collector)
    } else {
        stream.object(|stream, key| match key {
            KEY => {
                has_events = true;
                read_events(stream, &mut collector)
            }
            "distributedInfo" => {
                let job: serde_json::Value = stream.decode()?;
                rank = job["rank"].as_u64().and_then(|rank| rank.try_into().ok());
                Ok(())
            }
            _ => stream.skip(),
        })
    };
    let cut = match outcome {
        // A program that was killed leaves such a file, and its events are still good.
        Err(Cause::Truncated(place)) if !collector.is_empty() => Some(place),
        Ok(()) if !has_events => return Err(Cause::Foreign),
        Ok(()) if matches!(stream.peek()?, Some(b'{' | b'[')) => {
            let what = "a second document follows the trace; give each as a file of its own";
            return Err(Cause::at(stream.here(), what));
        }
        other => other.map(|()| None)?,
    };
    let mut profile = collector.finish(keeps_trace)?;
    profile.warnings.extend(cut.map(|place| {
        format!("The trace is truncated: it ends at {place}, and later events are missing.")
    }));
    merge::number_rank(&mut profile, rank);
    Ok(profile)
}

fn read_events(stream: &mut Stream<impl Read>, collector: &mut Collector) -> Result<(), Cause> {
    let raw_name_ending = collector.has_raw_names.then_some(KOKKOS_NAME_ENDING.as_bytes());
    stream.array(|stream| {
        let added = stream.read(|cursor| {
            let mut event = Event::default();
            event.read(cursor, raw_name_ending)?;
            Ok(collector.add(&event))
        })?;
        added.map_err(|what| Cause::at(format!("the event before {}", stream.here()), what))
    })
}
