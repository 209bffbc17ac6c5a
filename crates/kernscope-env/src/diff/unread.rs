//! Compares the versions in lines that were not understood, by the words that name them.
//!
//! The other side's line may be one that was understood, as where stray text kept a reader from
//! finding its tool's output on one side alone.

use std::collections::{BTreeMap, BTreeSet};

use super::{Diff, EnvChange, Environments};
use crate::InputLine;
use crate::unread::{Mention, mentions, shareable};

/// One side's mentions under a label, with their lines, by version.
type Versions<'a> = BTreeMap<String, Vec<(Mention, &'a InputLine)>>;

pub(super) fn compare(sides: Environments, diff: &mut Diff) {
    if !sides.iter().any(|side| side.has_unread_versions()) {
        return;
    }
    let (mut differing, mut one_sided) = (BTreeMap::new(), BTreeMap::new());
    let by_label = by_label(sides);
    for versions in by_label.values() {
        let [old, new] = [0, 1].map(|at| unmatched(&versions[at], &versions[1 - at]));
        let mut seen = BTreeSet::new();
        for (&(a, before), &(b, after)) in old.iter().zip(&new) {
            // A traceback names one folder on every line.
            let is_new = seen.insert((&a.version, &b.version));
            if !before.has_form_of(after) {
                let lines = [(0, before), (1, after)].into_iter().filter(|it| !it.1.is_understood);
                one_sided.extend(lines.map(|(at, line)| ((at, line.number), line)));
            } else if is_new && !(before.is_understood && after.is_understood) {
                differing.entry((before.number, after.number)).or_insert((a, before, after));
            }
        }
        let paired = old.len().min(new.len());
        for (at, rest) in [&old[paired..], &new[paired..]].into_iter().enumerate() {
            let lines = rest.iter().map(|&(_, line)| line).filter(|line| !line.is_understood);
            one_sided.extend(lines.map(|line| ((at, line.number), line)));
        }
    }
    for (&(old, new), (mention, before, after)) in &differing {
        one_sided.remove(&(0, old));
        one_sided.remove(&(1, new));
        let [before, after] = [before, after].map(|line| Some(shareable(&line.text)));
        let note = Some(format!("lines {old} and {new}"));
        let change = EnvChange::new(&shareable(&mention.label), before, after, false);
        diff.unread.push(EnvChange { note, ..change });
    }
    let quoted: BTreeSet<String> =
        one_sided.values().map(|line| format!("`{}`", shareable(&line.text))).collect();
    match quoted.len() {
        ..=3 => diff.unknown.extend(quoted),
        count => diff.unknown.push(format!("{count} lines with versions that were not understood")),
    }
}

fn by_label(sides: Environments<'_>) -> BTreeMap<String, [Versions<'_>; 2]> {
    let mut by_label: BTreeMap<String, [Versions; 2]> = BTreeMap::new();
    for (at, side) in sides.into_iter().enumerate() {
        let mut above = "";
        for line in &side.lines {
            for mention in mentions(&line.text, above) {
                let versions = &mut by_label.entry(mention.label.to_lowercase()).or_default()[at];
                versions.entry(mention.version.clone()).or_default().push((mention, line));
            }
            above = &line.text;
        }
    }
    by_label
}

/// The mentions of `own` for which `other` has none of the same version. Those that were understood
/// come first, so that they pair with each other.
fn unmatched<'a>(own: &'a Versions, other: &Versions) -> Vec<(&'a Mention, &'a InputLine)> {
    let spare = own
        .iter()
        .flat_map(|(version, found)| found.iter().skip(other.get(version).map_or(0, Vec::len)));
    let mut spare: Vec<_> = spare.map(|(mention, line)| (mention, *line)).collect();
    spare.sort_by_key(|(_, line)| (!line.is_understood, line.number));
    spare
}
