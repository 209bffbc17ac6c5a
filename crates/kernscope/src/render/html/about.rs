//! What a profile says of its run and its machine.

use kernscope_env::Environment;
use kernscope_profile::Profile;
use serde::Serialize;

use crate::render::units;

#[derive(Serialize)]
pub struct FactList {
    pub title: String,
    pub pairs: Vec<(String, String)>,
}

pub fn facts(profile: &Profile) -> Vec<FactList> {
    let run = [
        ("Command", Some(profile.command.join(" ")).filter(|command| !command.is_empty())),
        ("Read from", profile.source.clone()),
        ("Wall time", profile.wall_ns.map(|ns| units::duration(ns as f64))),
        ("Paused", profile.paused_ns.map(|ns| units::duration(ns as f64))),
    ];
    let run = run.into_iter().filter_map(|(name, value)| Some((name.into(), value?)));
    let memory = profile.memory.iter().map(|(space, usage)| {
        let allocations = units::counted(usage.allocations, "allocation", "allocations");
        (space.clone(), format!("{} at the peak, {allocations}", units::bytes(usage.peak_bytes)))
    });
    let environment = profile.environment.as_ref();
    let Environment { gpus, machine, .. } = environment.cloned().unwrap_or_default();
    let gpus = (0..).zip(gpus).filter_map(|(at, gpu)| Some((format!("GPU {at}"), gpu.name?)));
    let machine = gpus.chain(machine.into_iter().map(|fact| (fact.name, fact.value)));
    let groups: [(&str, Vec<_>); 4] = [
        ("Run", run.collect()),
        ("Memory", memory.collect()),
        ("Machine", machine.collect()),
        ("Metadata", profile.metadata.clone().into_iter().collect()),
    ];
    let groups = groups.into_iter().filter(|(_, pairs)| !pairs.is_empty());
    groups.map(|(title, pairs)| FactList { title: title.into(), pairs }).collect()
}
