//! Finds the peaks of what a recorded process ran on. Nothing is measured here.

use std::path::Path;

use kernscope_env::peak::{remembered, stated};
use kernscope_record::read::Recording;
use kernscope_record::settings::{MACHINE_KEY, USED_DEVICE_KEY};

use super::labels;
use crate::peaks::{NvidiaGpu, Peak};

/// Whether this metadata is for [`of`], and not for the profile.
pub(super) fn is_its_key(key: &[u8]) -> bool {
    key == MACHINE_KEY || key.starts_with(USED_DEVICE_KEY)
}

/// The host's, and that of each device that it used.
pub(super) fn of(recording: &Recording) -> Vec<Peak> {
    let machine = recording.metadata.iter().find(|(key, _)| *key == MACHINE_KEY);
    let machine = labels::text(machine.map_or(&[], |(_, name)| name));
    let measured = remembered::recall(&machine);
    let host = measured.iter().find(|peak| peak.is_host()).cloned();
    let mut peaks = vec![host.unwrap_or_else(|| Peak::unknown(Peak::HOST, "", None))];
    for (key, attributes) in &recording.metadata {
        let Some(device) = key.strip_prefix(USED_DEVICE_KEY).map(labels::text) else { continue };
        let (runtime, name) = device.split_once(' ').unwrap_or((&device, ""));
        let attributes: Vec<u32> =
            labels::text(attributes).split(' ').flat_map(str::parse).collect();
        let unknown = Peak::unknown(runtime, name, attributes.first().copied());
        peaks.push(match attributes.try_into() {
            Ok(attributes) if runtime == "CUDA" => NvidiaGpu::of_attributes(attributes).peak(name),
            _ => measured.iter().find(|it| it.is_like(&unknown)).cloned().unwrap_or(unknown),
        });
    }
    let has_used =
        |runtime| recording.awaited.iter().any(|it| it.0 == runtime && it.1.reported > 0);
    if has_used("HIP") && machine == remembered::this_machine() {
        peaks.extend(stated::of_amd_gpus(Path::new("/")));
    }
    // Another runtime's peak must not stand for a device that was not described.
    for runtime in ["CUDA", "HIP"] {
        if has_used(runtime) && peaks.iter().all(|peak| peak.runtime != runtime) {
            peaks.push(Peak::unknown(runtime, "", None));
        }
    }
    peaks
}
