//! The samples of the host's stacks, which say what the host did while a device was idle.

use std::collections::HashMap;

use super::call_chains::ChainTable;
use crate::reading::Cause;
use crate::reading::database::{Database, DatabaseRow};
use crate::reading::timeline::{HostThread, Timeline};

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
    let table = ChainTable::read(database, "SAMPLING_CALLCHAINS", strings, [].into_iter(), is_wanted)?;
    let mut stacks = HashMap::new();
    for (id, chain) in &table.chains {
        let stack = *stacks.entry(chain).or_insert_with(|| timeline.stack(table.frames(chain)));
        if let Some(stack) = stack {
            timeline.add_sample(samples[id].0, samples[id].1, stack);
        }
    }
    Ok(())
}
