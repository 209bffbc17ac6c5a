//! The peaks of the GPUs that an export describes.

use kernscope_profile::Profile;
use kernscope_profile::peaks::NvidiaGpu;

use crate::reading::Cause;
use crate::reading::database::Database;

pub(super) fn read(database: &Database, profile: &mut Profile) -> Result<(), Cause> {
    let columns =
        ["name", "computeMajor", "computeMinor", "smCount", "clockRate", "memoryBandwidth"];
    database.scan("TARGET_INFO_GPU", &columns, |record| {
        let count = |column| record.integer(column).unwrap_or(0);
        let rate = |column| record.integer::<u64>(column).unwrap_or(0) as f64;
        let gpu = NvidiaGpu {
            capability: (count("computeMajor"), count("computeMinor")),
            multiprocessors: count("smCount"),
            clock_hz: rate("clockRate"),
            bytes_per_s: rate("memoryBandwidth"),
        };
        profile.peaks.add(gpu.peak(&record.text("name").unwrap_or_default()));
        Ok(())
    })
}
