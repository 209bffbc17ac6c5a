//! What differs between two environments.
//!
//! What only one side speaks of is neither a difference nor a match, and is listed apart.

mod machine;
mod packages;

use serde::Serialize;

pub(crate) use self::packages::is_same_code;
use crate::{Ecosystem, Environment};

/// One thing that differs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Change {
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

impl Change {
    fn new(name: &str, before: Option<String>, after: Option<String>, gpu_stack: bool) -> Self {
        let kind = match (&before, &after) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Removed,
            _ => ChangeKind::Changed,
        };
        Change {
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

/// The comparison of two environments.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Diff {
    /// Packages that differ, the GPU stack first.
    pub packages: Vec<Change>,
    /// GPUs, facts and variables that differ, the GPU stack first.
    pub machine: Vec<Change>,
    /// How many things were compared and are the same.
    pub same: usize,
    /// What could not be compared, since at least one side does not say.
    pub unknown: Vec<String>,
}

impl Diff {
    /// Compares all that both sides say.
    pub fn between(before: &Environment, after: &Environment) -> Self {
        let mut diff = Diff::default();
        machine::compare(before, after, &mut diff);
        packages::compare(before, after, &mut diff);
        diff.machine.sort_by_key(|change| !change.gpu_stack);
        diff.packages.sort_by_key(|change| (!change.gpu_stack, change.name.to_lowercase()));
        diff
    }

    /// Whether nothing is known to differ.
    pub fn is_empty(&self) -> bool {
        self.packages.is_empty() && self.machine.is_empty()
    }
}
