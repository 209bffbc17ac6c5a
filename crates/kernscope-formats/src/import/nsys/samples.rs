//! The samples of the host's stacks, which say what the host did while a device was idle.

use std::collections::HashMap;

use kernscope_profile::devices::IdleCause;
use kernscope_site::{Frame, base_name};

use super::call_chains::ChainTable;
use crate::reading::Cause;
use crate::reading::database::{Database, DatabaseRow};
use crate::reading::timeline::{HostThread, Timeline, TracedStack};

/// Adds those of the threads that `timeline` knows. `thread_of` reads a row's thread.
pub fn read(
    database: &Database,
    strings: &HashMap<i64, String>,
    thread_of: impl Fn(&DatabaseRow) -> HostThread,
    timeline: &mut Timeline,
) -> Result<(), Cause> {
    let mut samples = HashMap::new();
    database.scan("COMPOSITE_EVENTS", &["id", "start", "globalTid", "cpuCycles"], |record| {
        // A row with no cycles is of a thread that was leaving its processor.
        if record.integer("cpuCycles") != Some(0) && timeline.has_thread(thread_of(&record)) {
            let taken = record.integer::<i64>("start").map(|ns| (thread_of(&record), ns));
            samples.extend(record.integer::<i64>("id").zip(taken));
        }
        Ok(())
    })?;
    if samples.is_empty() {
        return Ok(());
    }
    let is_wanted = |id| samples.contains_key(&id);
    let table =
        ChainTable::read(database, "SAMPLING_CALLCHAINS", strings, [].into_iter(), is_wanted)?;
    let mut stacks = HashMap::new();
    for (id, chain) in &table.chains {
        let known = *stacks.entry(chain).or_insert_with(|| {
            let mut frames = table.frames(chain);
            frames.retain(|frame| frame.module.is_some() || frame.function.is_some());
            let cause =
                if frames.iter().any(is_in_mpi) { IdleCause::Mpi } else { IdleCause::HostCode };
            Some((timeline.stack(frames)?, cause))
        });
        if let Some((stack, cause)) = known {
            let (thread, at_ns) = samples[id];
            timeline.add_sample(thread, TracedStack { at_ns, stack, cause });
        }
    }
    Ok(())
}

/// A stack often breaks off inside the library, before it gets to the `MPI_` function.
fn is_in_mpi(frame: &Frame) -> bool {
    frame.module.as_deref().is_some_and(|path| base_name(path).starts_with("libmpi"))
        || frame
            .function
            .as_deref()
            .is_some_and(|name| name.trim_start_matches('P').starts_with("MPI_"))
}
