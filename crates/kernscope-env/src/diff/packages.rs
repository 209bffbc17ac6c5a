//! Compares packages. One name may stand for several copies, as in Cargo and Spack.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use super::{ChangeKind, Diff, EnvChange, Environments};
use crate::{Ecosystem, Environment, Package, PackageOrigin};

type Copies<'a> = Vec<&'a Package>;

pub(super) fn compare(sides: Environments, diff: &mut Diff) {
    let unlisted = [0, 1].map(|at| unlisted(sides[at], sides[1 - at]));
    let mut one_sided: BTreeMap<Ecosystem, Vec<&str>> = BTreeMap::new();
    for (name, copies) in by_name(sides.map(|side| &side.packages[..])) {
        let ecosystem = name.0;
        let is_silent = |&at: &usize| copies[at].is_empty() && !sides[at].lists_all_of(ecosystem);
        let Some(silent) = (0..2).find(is_silent) else {
            let has_version = |at: usize| copies[at].iter().any(|copy| copy.version.is_some());
            (0..2)
                .filter(|&at| !has_version(at) && has_version(1 - at))
                .for_each(|at| diff.note_silence(sides, at));
            let [old, new] = copies;
            compare_copies(old, new, diff);
            continue;
        };
        let package = copies[1 - silent][0];
        if unlisted[silent].get(&name) == Some(&Unlisted::Surely) {
            let [old, new] = [0, 1].map(|at| (at != silent).then(|| package.label()));
            let note = Some("in only one of the two lists".to_owned());
            diff.packages.push(EnvChange { note, ..change(package, old, new) });
        } else {
            diff.stops_early[silent] |= unlisted[silent].contains_key(&name);
            diff.note_silence(sides, silent);
            one_sided.entry(ecosystem).or_default().push(&package.name);
        }
    }
    for (ecosystem, names) in one_sided {
        match names.len() {
            ..=5 => diff.unknown.extend(names.into_iter().map(str::to_owned)),
            count => diff.unknown.push(format!("{count} {ecosystem} packages")),
        }
    }
    drop_condas_repeats(&mut diff.packages);
    compare_other_targets(sides, diff);
}

/// conda lists pip's packages once more, so a report that has both lists has their changes twice.
fn drop_condas_repeats(changes: &mut Vec<EnvChange>) {
    let values =
        |it: &EnvChange| (Ecosystem::Python.key(&it.name), it.before.clone(), it.after.clone());
    let is_of = |change: &EnvChange, ecosystem| change.ecosystem == Some(ecosystem);
    let pips: BTreeSet<_> =
        changes.iter().filter(|it| is_of(it, Ecosystem::Python)).map(values).collect();
    changes.retain(|it| !is_of(it, Ecosystem::Conda) || !pips.contains(&values(it)));
}

fn by_name(lists: [&[Package]; 2]) -> BTreeMap<(Ecosystem, String), [Copies<'_>; 2]> {
    let mut by_name: BTreeMap<_, [Copies; 2]> = BTreeMap::new();
    for (side, packages) in lists.into_iter().enumerate() {
        for package in packages {
            by_name.entry((package.ecosystem, package.key())).or_default()[side].push(package);
        }
    }
    by_name
}

/// How it is known that a list lacks a package.
#[derive(PartialEq)]
enum Unlisted {
    Surely,
    /// The package would come after the line at which the text stops.
    PastTheEnd,
}

/// The packages in the lists of `other` that `side` lacks in its lists of the same kind.
fn unlisted(side: &Environment, other: &Environment) -> BTreeMap<(Ecosystem, String), Unlisted> {
    let mut found = BTreeMap::new();
    for theirs in &other.listings {
        let is_alike = |own: &&crate::PartialList| {
            own.kind == theirs.kind && own.ecosystem == theirs.ecosystem
        };
        let Some(own) = side.listings.iter().rfind(is_alike) else { continue };
        let past_the_end = match own.keys.last() {
            _ if !own.may_go_on => None,
            Some(last) => theirs.keys.iter().position(|key| key == last).map(|at| at + 1),
            None => Some(0),
        };
        for (at, key) in theirs.keys.iter().enumerate() {
            let is_past = past_the_end.is_some_and(|end| at >= end);
            let how = if is_past { Unlisted::PastTheEnd } else { Unlisted::Surely };
            found.insert((theirs.ecosystem, key.clone()), how);
        }
    }
    found
}

/// Adds the changes that only a lock file's other platforms and environments have, each once.
fn compare_other_targets([before, after]: Environments, diff: &mut Diff) {
    let mut changes: Vec<(EnvChange, Vec<&str>)> = Vec::new();
    let is_like = |a: &EnvChange, b: &EnvChange| {
        (&a.name, &a.before, &a.after) == (&b.name, &b.before, &b.after)
    };
    let targets: BTreeSet<&String> =
        before.other_targets.keys().chain(after.other_targets.keys()).collect();
    for target in targets {
        let (Some(old), Some(new)) =
            (before.other_targets.get(target), after.other_targets.get(target))
        else {
            diff.unknown.push(target.clone());
            continue;
        };
        let mut own = Diff::default();
        by_name([old, new]).into_values().for_each(|[old, new]| compare_copies(old, new, &mut own));
        own.packages.retain(|change| !diff.packages.iter().any(|shown| is_like(shown, change)));
        for change in own.packages {
            match changes.iter_mut().find(|(known, _)| is_like(known, &change)) {
                Some((_, targets)) => targets.push(target),
                None => changes.push((change, vec![target])),
            }
        }
    }
    diff.packages.extend(changes.into_iter().map(|(change, targets)| {
        let place = format!("in {}", targets.join(", "));
        let note = change.note.as_ref().map_or(place.clone(), |note| format!("{note}, {place}"));
        EnvChange { note: Some(note), ..change }
    }));
}

fn compare_copies<'a>(mut before: Copies<'a>, mut after: Copies<'a>, diff: &mut Diff) {
    for copies in [&mut before, &mut after] {
        copies.sort_by(|a, b| a.ecosystem.compare(&b.label(), &a.label()));
    }
    // The likest are paired first; what is left pairs up newest to newest.
    let likenesses: [fn(&Package, &Package) -> bool; 4] =
        [is_same_code, is_same_version, is_compatible_version, |_, _| true];
    for is_like in likenesses {
        before.retain(|old| {
            let at = after.iter().position(|new| is_like(old, new));
            at.map(|at| compare_pair(old, after.remove(at), diff)).is_none()
        });
    }
    for old in before {
        diff.packages.push(change(old, Some(old.label()), None));
    }
    for new in after {
        diff.packages.push(change(new, None, Some(new.label())));
    }
}

fn change(package: &Package, before: Option<String>, after: Option<String>) -> EnvChange {
    let change = EnvChange::new(&package.name, before, after, package.is_gpu_stack());
    EnvChange { ecosystem: Some(package.ecosystem), ..change }
}

fn is_same_version(a: &Package, b: &Package) -> bool {
    b.version.as_ref().map_or(a.version.is_none(), |version| a.has_version(version))
}

fn is_compatible_version(a: &Package, b: &Package) -> bool {
    let [a, b] = [a, b].map(|package| crate::dotted::numbers(&package.label()));
    crate::dotted::caret_prefix(&a) == crate::dotted::caret_prefix(&b)
}

/// Whether nothing that both say tells the two apart.
pub(crate) fn is_same_code(a: &Package, b: &Package) -> bool {
    is_same_version(a, b) && code_difference(a, b).is_none()
}

fn compare_pair(old: &Package, new: &Package, diff: &mut Diff) {
    if let (Some(a), Some(b), false) = (&old.version, &new.version, is_same_version(old, new)) {
        let is_upgrade = old.ecosystem.compare(a, b).is_lt();
        return diff.packages.push(EnvChange {
            kind: if is_upgrade { ChangeKind::Upgraded } else { ChangeKind::Downgraded },
            note: origin_difference(old, new),
            ..change(new, Some(a.clone()), Some(b.clone()))
        });
    }
    if let Some((marks, note)) = code_difference(old, new) {
        let label = |package: &Package, mark: &str| match &package.version {
            Some(version) => Some(format!("{version} ({mark})")),
            None => Some(mark.to_owned()),
        };
        let is_same = old.version.is_some() && is_same_version(old, new);
        return diff.packages.push(EnvChange {
            kind: if is_same { ChangeKind::DifferentCode } else { ChangeKind::Changed },
            note,
            ..change(new, label(old, &marks[0]), label(new, &marks[1]))
        });
    }
    let is_open = |package: &Package| match package.origin {
        PackageOrigin::Path(_) | PackageOrigin::Git(_) => package.code.is_empty(),
        PackageOrigin::Bundled => false,
        _ => package.version.is_none() && package.code.is_empty(),
    };
    if !is_same_version(old, new) {
        diff.unknown.push(format!("{} version", new.name));
    } else if is_open(old) || is_open(new) {
        diff.unknown.push(format!("{} code", new.name));
    } else {
        diff.same += 1;
    }
}

/// What tells the code of two packages apart: a short mark for each, and a longer note.
fn code_difference(old: &Package, new: &Package) -> Option<([String; 2], Option<String>)> {
    if let Some((a, b)) =
        old.id.as_ref().zip(new.id.as_ref()).filter(|(a, b)| !one_starts_other(a, b))
    {
        let note = "another package of the same name".to_owned();
        return Some(([a, b].map(|id| format!("uuid {id}")), Some(note)));
    }
    let origins = origin_difference(old, new);
    let builds = old.build.get("build").zip(new.build.get("build"));
    if let Some((a, b)) = builds.filter(|(a, b)| a != b) {
        return Some(([a.clone(), b.clone()], origins));
    }
    for (name, a) in &old.files {
        if let Some(b) = new.files.get(name).filter(|&b| a != b) {
            return Some((hash_marks(a, b), origins.or_else(|| Some(name.clone()))));
        }
    }
    match compare_hashes(old, new) {
        Some(None) => None,
        Some(Some(marks)) => Some((marks, build_difference(old, new).or(origins))),
        None => origins.map(|_| ([old, new].map(|package| package.origin.to_string()), None)),
    }
}

/// The text form of a snapshot shortens hashes, and `pkg> status` UUIDs and commits.
fn one_starts_other(a: &str, b: &str) -> bool {
    a.starts_with(b) || b.starts_with(a)
}

/// Nothing if no kind of hash is on both sides; else the two that differ, if they do.
fn compare_hashes(old: &Package, new: &Package) -> Option<Option<[String; 2]>> {
    let is_in = |all: &[&String], a: &str| all.iter().any(|b| one_starts_other(a, b));
    // Files that are known by name may come and go: those of one name have been compared.
    let are_named = !old.files.is_empty() && !new.files.is_empty();
    let kinds: BTreeSet<&str> =
        old.code.iter().filter_map(|h| h.split_inclusive(':').next()).collect();
    let mut different = None;
    for kind in kinds {
        let [a, b] = [old, new].map(|side| {
            let all = side.code.iter().chain(side.files.values());
            all.filter(|hash| hash.starts_with(kind)).collect::<Vec<_>>()
        });
        if b.is_empty() {
            continue;
        }
        if are_named && a.iter().any(|hash| is_in(&b, hash)) {
            return Some(None);
        }
        match (a.iter().find(|hash| !is_in(&b, hash)), b.iter().find(|hash| !is_in(&a, hash))) {
            (Some(a), Some(b)) => different = different.or_else(|| Some(hash_marks(a, b))),
            _ => return Some(None),
        }
    }
    different.map(Some)
}

/// Two hashes of one kind, just long enough to tell apart.
fn hash_marks(a: &str, b: &str) -> [String; 2] {
    let [(kind, a), (_, b)] = [a, b].map(|hash| hash.split_once(':').unwrap_or(("hash", hash)));
    let shared = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
    let short = |hash: &str| hash.chars().take(7.max(shared + 1)).collect::<String>();
    [a, b].map(|hash| format!("{kind} {}", short(hash)))
}

fn origin_difference(old: &Package, new: &Package) -> Option<String> {
    let is_from_status = |it: &Package| it.ecosystem == Ecosystem::Julia && it.code.is_empty();
    let ends_in_commit =
        |place: &str| place.rsplit_once('#').is_some_and(|(_, end)| crate::dotted::is_commit(end));
    let differs = match (&old.origin, &new.origin) {
        (PackageOrigin::Unknown, _) | (_, PackageOrigin::Unknown) => false,
        // conda names a channel now by its URL, now by the end of it.
        (PackageOrigin::Registry(Some(a)), PackageOrigin::Registry(Some(b))) => {
            a != b && !a.ends_with(&format!("/{b}")) && !b.ends_with(&format!("/{a}"))
        }
        // `pkg> status` shows a standard library as it does a release.
        (PackageOrigin::Registry(None), PackageOrigin::Bundled) if is_from_status(old) => false,
        (PackageOrigin::Bundled, PackageOrigin::Registry(None)) if is_from_status(new) => false,
        (PackageOrigin::Git(a), PackageOrigin::Git(b))
            if ends_in_commit(a) && ends_in_commit(b) =>
        {
            !one_starts_other(a, b)
        }
        (a @ PackageOrigin::Registry(_), b) => discriminant(a) != discriminant(b),
        (a, b) => a != b,
    };
    differs.then(|| format!("{} → {}", old.origin, new.origin))
}

/// The build settings that differ. In Spack, a hash also covers the dependencies.
fn build_difference(old: &Package, new: &Package) -> Option<String> {
    let names: BTreeSet<&String> = old.build.keys().chain(new.build.keys()).collect();
    let changes: Vec<String> = (names.into_iter())
        .filter(|&name| old.build.get(name) != new.build.get(name))
        .map(|name| {
            let [a, b] = [old, new].map(|side| side.build.get(name).map_or("none", String::as_str));
            format!("{name} {a} → {b}")
        })
        .collect();
    match changes.is_empty() {
        _ if old.ecosystem != Ecosystem::Spack || old.build.is_empty() || new.build.is_empty() => {
            None
        }
        true => Some("built with other dependencies".to_owned()),
        false => Some(changes.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{InputText, managers};

    fn locked(sdist: bool, wheels: &[(&str, &str)]) -> Package {
        let file = |(name, hash): &(&str, &str)| {
            format!("{{ url = \"https://example.org/{name}\", hash = \"sha256:{hash}\" }}")
        };
        let sdist = if sdist { format!("sdist = {}", file(&("t.tgz", "00"))) } else { "".into() };
        let wheels = wheels.iter().map(file).collect::<Vec<_>>().join(",");
        let text =
            format!("[[package]]\nname = \"t\"\nversion = \"1\"\n{sdist}\nwheels = [{wheels}]");
        let source = InputText::new("uv.lock", text);
        managers::of(Ecosystem::Python).read_lock(&source).unwrap().packages.remove(0)
    }

    #[test]
    fn a_replaced_wheel_is_other_code_but_wheels_may_come_and_go() {
        for sdist in [false, true] {
            let old = locked(sdist, &[("a.whl", "aa"), ("b.whl", "ff")]);
            assert!(!is_same_code(&old, &locked(sdist, &[("a.whl", "bb"), ("b.whl", "ff")])));
            assert!(is_same_code(&old, &locked(sdist, &[("c.whl", "cc"), ("b.whl", "ff")])));
        }
    }

    #[test]
    fn nameless_hashes_differ_when_each_side_has_its_own() {
        let listed = |hashes: &[&str]| Package {
            code: hashes.iter().map(|hash| format!("sha256:{hash}")).collect(),
            ..Package::new(Ecosystem::Python, "t", Some("1"))
        };
        assert!(!is_same_code(&listed(&["aa", "ff"]), &listed(&["bb", "ff"])));
        assert!(is_same_code(&listed(&["aa", "ff"]), &listed(&["ff"])));
        assert!(is_same_code(&listed(&["aa"]), &locked(true, &[("a.whl", "aa")])));
    }
}
