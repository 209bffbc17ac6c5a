//! What differs between two environments.
//!
//! What only one side speaks of is neither a difference nor a match, and is listed apart.
//! If the silent side was cut short, the two are not said to be the same.

mod machine;
mod packages;
mod unread;

use serde::Serialize;

pub(crate) use self::packages::is_same_code;
use crate::{Ecosystem, Environment};

/// One thing that differs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct EnvChange {
    /// The package, fact or variable.
    pub name: String,
    /// Its value before; nothing if it was absent.
    pub before: Option<String>,
    /// Its value after; nothing if it is absent.
    pub after: Option<String>,
    /// What kind of change it is.
    pub kind: ChangeKind,
    /// What the values leave out, such as the branch that the code comes from.
    pub note: Option<String>,
    /// A package's ecosystem.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ecosystem: Option<Ecosystem>,
    /// Whether it is part of what makes or runs GPU code.
    pub gpu_stack: bool,
}

/// How something changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// It is there only after.
    Added,
    /// It was there only before.
    Removed,
    /// A package has a later version.
    Upgraded,
    /// A package has an earlier version.
    Downgraded,
    /// A package has the same version number and other code.
    DifferentCode,
    /// Any other change.
    Changed,
}

impl EnvChange {
    fn new(name: &str, before: Option<String>, after: Option<String>, gpu_stack: bool) -> Self {
        let kind = match (&before, &after) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Removed,
            _ => ChangeKind::Changed,
        };
        EnvChange {
            name: name.to_owned(),
            before,
            after,
            kind,
            note: None,
            ecosystem: None,
            gpu_stack,
        }
    }
}

/// What a comparison comes to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EnvVerdict {
    /// Both sides say the same things, and agree on all of them.
    #[default]
    Same,
    /// They agree on all that both say, but something could not be compared.
    SameWhereKnown,
    /// Something differs.
    Different,
    /// Nothing is seen to differ, but a side is cut short and the other says more.
    Unknown,
}

/// The comparison of two environments.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Diff {
    /// What it all comes to.
    pub verdict: EnvVerdict,
    /// Packages that differ, the GPU stack first.
    pub packages: Vec<EnvChange>,
    /// GPUs, facts and variables that differ, the GPU stack first.
    pub machine: Vec<EnvChange>,
    /// Lines that were not understood, and hold versions that differ.
    pub unread: Vec<EnvChange>,
    /// How many things were compared and are the same.
    pub same: usize,
    /// What could not be compared, since at least one side does not say.
    pub unknown: Vec<String>,
    /// For each side, whether it seems to stop before something that the other says.
    #[serde(skip)]
    pub stops_early: [bool; 2],
}

impl Diff {
    /// Compares all that both sides say.
    pub fn between(before: &Environment, after: &Environment) -> Self {
        let sides = [before, after];
        let mut diff = Diff::default();
        machine::compare(sides, &mut diff);
        packages::compare(sides, &mut diff);
        unread::compare(sides, &mut diff);
        diff.withdraw_cut_values(sides);
        diff.machine.sort_by_key(|change| !change.gpu_stack);
        diff.packages.sort_by_key(|change| (!change.gpu_stack, change.name.to_lowercase()));
        diff.verdict = if !diff.is_empty() {
            EnvVerdict::Different
        } else if diff.stops_early.contains(&true) {
            EnvVerdict::Unknown
        } else if !diff.unknown.is_empty() || before.is_cut || after.is_cut {
            EnvVerdict::SameWhereKnown
        } else {
            EnvVerdict::Same
        };
        diff
    }

    /// Everything that differs.
    pub fn changes(&self) -> impl Iterator<Item = &EnvChange> {
        self.machine.iter().chain(&self.packages).chain(&self.unread)
    }

    /// Whether nothing is known to differ.
    pub fn is_empty(&self) -> bool {
        self.changes().next().is_none()
    }

    /// Notes that the side of index `silent` lacks something that the other says.
    fn note_silence(&mut self, sides: Environments, silent: usize) {
        self.stops_early[silent] |= sides[silent].is_cut;
    }

    /// A paste that ends in `2.3`, with no line feed, does not differ from one that has `2.3.1`.
    fn withdraw_cut_values(&mut self, sides: Environments) {
        for (at, side) in sides.into_iter().enumerate() {
            let Some(end) = &side.open_end else { continue };
            let is_cut = |change: &mut EnvChange| {
                let values = [change.before.as_deref(), change.after.as_deref()];
                let (Some(own), Some(other)) = (values[at], values[1 - at]) else { return false };
                other.starts_with(own)
                    && [end, end.trim_end_matches(['.', '+', '-'])]
                        .iter()
                        .any(|it| it.ends_with(own))
            };
            for changes in [&mut self.machine, &mut self.packages, &mut self.unread] {
                for change in changes.extract_if(.., is_cut) {
                    self.unknown.push(change.name);
                    self.stops_early[at] = true;
                }
            }
        }
    }
}

/// The environment before, and the one after.
type Environments<'a> = [&'a Environment; 2];
