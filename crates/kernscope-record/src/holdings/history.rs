//! A space's use over time, in a fixed number of columns.

use std::ops::DerefMut;

use super::records::{BandRecord, COLUMNS, SpaceRecord, Summit};

/// Brings `space` to the column of `tick`. `moment` is the present one.
pub fn advance(
    space: &mut SpaceRecord,
    bands: &mut [impl DerefMut<Target = BandRecord>],
    tick: u64,
    moment: u64,
) {
    let level = Summit { bytes: space.held, moment };
    while tick >> space.column_shift >= COLUMNS as u64 {
        space.summits[space.column as usize + 1..].fill(level);
        for merged in 0..COLUMNS / 2 {
            let [first, second] = [2 * merged, 2 * merged + 1];
            let is_rising = space.summits[second].bytes > space.summits[first].bytes;
            let higher = if is_rising { second } else { first };
            space.summits[merged] = space.summits[higher];
            bands.iter_mut().for_each(|band| band.saved[merged] = band.saved[higher]);
        }
        (space.column, space.column_shift) = (COLUMNS as u64 / 2 - 1, space.column_shift + 1);
    }
    // Threads read the clock before they take their turn, so a tick may be of an earlier column.
    let column = (tick >> space.column_shift).max(space.column);
    space.summits[space.column as usize + 1..=column as usize].fill(level);
    space.column = column;
}

/// Saves what `band` held in the columns whose summits came since its last change.
pub fn save(band: &mut BandRecord, space: &SpaceRecord) {
    let columns = (0..=space.column as usize).rev();
    for column in columns.take_while(|&it| space.summits[it].moment >= band.changed) {
        band.saved[column] = band.held;
    }
}
