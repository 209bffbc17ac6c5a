//! Compares GPUs, facts and variables.

use std::collections::BTreeSet;

use super::{Diff, EnvChange, Environments};
use crate::environment::{fact, is_same_fact};
use crate::gpu::{self, Gpu};
use crate::{Environment, Fact, Section, probe};

pub(super) fn compare(sides @ [before, after]: Environments, diff: &mut Diff) {
    compare_gpus(before, after, diff);
    compare_facts(before, after, diff);
    compare_variables(before, after, diff);
    for silent in [0, 1] {
        if says_less(sides[silent], sides[1 - silent]) {
            diff.note_silence(sides, silent);
        }
    }
}

/// Whether `other` says something of its machine on which `side` is silent.
fn says_less(side: &Environment, other: &Environment) -> bool {
    let lacks_fact =
        |known: &Fact| side.fact(&known.name).is_none() && !side.absent.contains(&known.name);
    let attributes = |gpus: &[Gpu]| gpus.iter().map(|gpu| gpu.attributes().len()).sum::<usize>();
    other.machine.iter().any(lacks_fact)
        || side.gpu_count.is_none() && other.gpu_count.is_some()
        || side.variables.is_none() && other.variables.is_some()
        || attributes(&side.gpus) < attributes(&other.gpus)
}

/// An attribute of a GPU, and its two values unless they cannot be compared.
type GpuDifference = (String, Option<(Option<String>, Option<String>)>);

fn compare_gpus(before: &Environment, after: &Environment, diff: &mut Diff) {
    match (before.gpu_count, after.gpu_count) {
        (None, None) => {}
        (Some(old), Some(new)) if old == new => diff.same += 1,
        (Some(old), Some(new)) => {
            let (old, new) = (Some(old.to_string()), Some(new.to_string()));
            diff.machine.push(EnvChange::new("GPU count", old, new, true));
        }
        _ => diff.unknown.push("GPU count".to_owned()),
    }
    let findings: Vec<Vec<GpuDifference>> = (0..before.gpus.len().max(after.gpus.len()))
        .map(|index| {
            let lacks = |side: &Environment| side.gpu_count.is_some_and(|count| index >= count);
            let name = |gpu: &Gpu| Some(gpu.name.clone().unwrap_or_else(|| "present".to_owned()));
            let values = match (before.gpus.get(index), after.gpus.get(index)) {
                (Some(old), Some(new)) => return compare_gpu(old, new, &mut diff.same),
                (Some(old), None) if lacks(after) => Some((name(old), None)),
                (None, Some(new)) if lacks(before) => Some((None, name(new))),
                _ => None,
            };
            vec![(String::new(), values)]
        })
        .collect();
    for (label, findings) in gpu::numbered_runs(&findings) {
        let mut unknown = Vec::new();
        for (attribute, values) in findings {
            let name = format!("{label} {attribute}");
            match values.clone() {
                Some((old, new)) => {
                    diff.machine.push(EnvChange::new(name.trim_end(), old, new, true))
                }
                None => unknown.push(attribute.as_str()),
            }
        }
        match unknown[..] {
            [] => {}
            [""] => diff.unknown.push(label),
            _ => diff.unknown.push(format!("{label} ({})", unknown.join(", "))),
        }
    }
}

fn compare_gpu(before: &Gpu, after: &Gpu, same: &mut usize) -> Vec<GpuDifference> {
    let (before, after) = (before.attributes(), after.attributes());
    let mut attributes: Vec<&str> = Vec::new();
    for (attribute, _) in before.iter().chain(&after) {
        if !attributes.contains(attribute) {
            attributes.push(attribute);
        }
    }
    let mut findings = Vec::new();
    for attribute in attributes {
        let value = |side: &[(&str, String)]| {
            side.iter().find(|(name, _)| *name == attribute).map(|(_, value)| value.clone())
        };
        let (old, new) = (value(&before), value(&after));
        let is_same = old.as_ref().zip(new.as_ref()).and_then(|(old, new)| match attribute {
            gpu::NAME => gpu::same_name(old, new),
            _ => Some(old == new),
        });
        match is_same {
            Some(true) => *same += 1,
            Some(false) => findings.push((attribute.to_owned(), Some((old, new)))),
            None => findings.push((attribute.to_owned(), None)),
        }
    }
    findings
}

fn compare_facts(before: &Environment, after: &Environment, diff: &mut Diff) {
    let only_after = after.machine.iter().filter(|fact| before.fact(&fact.name).is_none());
    let mut facts: Vec<&Fact> = before.machine.iter().chain(only_after).collect();
    facts.sort_by_key(|fact| fact.section);
    for Fact { section, name, .. } in facts {
        let (old, new) = (before.fact(name), after.fact(name));
        // A tool's build matters only where its version does not tell the sides apart.
        if let Some(tool) = name
            .strip_suffix(fact::BUILD)
            .filter(|&it| before.fact(it).is_some() || after.fact(it).is_some())
            && (before.fact(tool) != after.fact(tool)
                || old == new
                || old.is_none()
                || new.is_none())
        {
            continue;
        }
        // A side that names one gcc lacks the other side's `gcc (2)`.
        let first = name.rsplit_once(" (").map(|(first, _)| first);
        let lacks = |side: &Environment| {
            side.absent.contains(name)
                || !side.is_cut && first.is_some_and(|it| side.fact(it).is_some())
        };
        match (old, new) {
            (Some(old), Some(new)) if is_same_fact(name, old, new) => diff.same += 1,
            (None, _) if !lacks(before) => diff.unknown.push(name.clone()),
            (_, None) if !lacks(after) => diff.unknown.push(name.clone()),
            _ => {
                let (old, new) = (old.map(str::to_owned), new.map(str::to_owned));
                diff.machine.push(EnvChange::new(name, old, new, *section == Section::GpuStack));
            }
        }
    }
}

fn compare_variables(before: &Environment, after: &Environment, diff: &mut Diff) {
    let (before, after) = match (&before.variables, &after.variables) {
        (Some(before), Some(after)) => (before, after),
        (None, None) => return,
        _ => return diff.unknown.push("variables".to_owned()),
    };
    for name in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let (old, new) = (before.get(name).cloned(), after.get(name).cloned());
        if old == new {
            diff.same += 1;
        } else {
            diff.machine.push(EnvChange::new(name, old, new, probe::is_gpu_variable(name)));
        }
    }
}
