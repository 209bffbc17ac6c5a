//! Chrome traces: PyTorch's (Kineto), JAX's, rocprof's, the Kokkos tools', and any other.
//!
//! A trace is an array of events, bare or under `traceEvents`. An event's category says whether it
//! is a kernel, a call or a Python function; one of an unknown category is told by its row.

mod collector;
mod event;
mod flops;
mod hip;
mod lanes;
mod memory;
mod python;

use kernscope_profile::{Lack, Profile, merge};

use crate::reading::input::Input;
use crate::reading::json::Stream;
use crate::reading::{Cause, Options};
use collector::Collector;
use event::Events;

pub const KEY: &str = "traceEvents";
/// The source of a profile that XLA's profiler wrote.
pub const JAX: &str = "JAX/XLA trace";

/// What follows each name that the Kokkos tools write, which they do not escape.
const KOKKOS_NAME_ENDING: &str = r#"", "cat": "["#;

/// Strings that mark the traces of PyTorch and rocprof, which put names between quotes as they are.
const CARELESS_WRITERS: [&str; 4] = ["schemaVersion", "python_function", "cpu_op", "DurationNs"];

pub fn read(input: Input, options: Options) -> Result<Profile, Cause> {
    let is_kokkos =
        input.mentions(KOKKOS_NAME_ENDING) && input.mentions(r#""args": {"dummy": 1}}"#);
    let mut collector = Collector::new(is_kokkos);
    let events = Events {
        raw_name_ending: is_kokkos.then_some(KOKKOS_NAME_ENDING.as_bytes()),
        may_have_stray_quotes: CARELESS_WRITERS.iter().any(|key| input.has_key(key)),
    };
    let mut stream = Stream::new(input);
    let is_bare = stream.peek()? == Some(b'[');
    let (mut rank, mut world_size, mut has_events) = (None, None, is_bare);
    let outcome = if is_bare {
        stream.objects(&events, |event| collector.add(event))
    } else {
        stream.object(|stream, key| match key {
            KEY => {
                has_events = true;
                stream.objects(&events, |event| collector.add(event))
            }
            "distributedInfo" => {
                let job: serde_json::Value = stream.decode()?;
                let number = |key: &str| u32::try_from(job[key].as_u64()?).ok();
                (rank, world_size) = (number("rank"), number("world_size"));
                Ok(())
            }
            "deviceProperties" => {
                let devices: serde_json::Value = stream.decode()?;
                let counts =
                    devices.as_array().into_iter().flatten().map(|it| it["numSms"].as_u64());
                collector.timeline.multiprocessors.extend(counts.flatten());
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
    let is_host_alone = collector.timeline.forget_flops_of_launches();
    let mut profile = collector.finish(options)?;
    profile.warnings.extend(is_host_alone.then(|| flops::HOST_ALONE.into()));
    if let Some(place) = cut {
        profile.leave_out(
            Lack::PartOfRun,
            format!("The trace is truncated: it ends at {place}, and later events are missing."),
        );
    }
    profile.world_size = world_size;
    merge::number_rank(&mut profile, rank);
    Ok(profile)
}
