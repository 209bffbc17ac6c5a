//! What a check of a project's holds reports.

use serde::Serialize;

use crate::Ecosystem;
use crate::pin::PinLine;

/// A line of a project's file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ProjectLine {
    /// The file, from the project's folder.
    pub file: String,
    /// The line's number.
    pub line: Option<usize>,
    /// The line.
    pub text: String,
}

/// The verdict on one held package.
#[derive(Debug, Clone, Serialize)]
pub struct Hold {
    /// Its name.
    pub package: String,
    /// Whose rules apply.
    pub ecosystem: Ecosystem,
    /// The version that it has.
    pub version: Option<String>,
    /// Whether the hold outlasts the manager's own update.
    pub survives_update: bool,
    /// Whether it binds the project's users; nothing if it binds only some.
    pub reaches_users: Option<bool>,
    /// Whether it is only for working on the project, and so need not reach users.
    pub development: bool,
    /// Whether it does what a hold of its kind is for.
    #[serde(skip)]
    pub(super) is_sound: bool,
    /// What holds it, or tries to.
    pub places: Vec<ProjectLine>,
    /// Why, in sentences.
    pub reasons: Vec<String>,
    /// The lines that would make it survive and reach users.
    pub fix: Vec<PinLine>,
}

impl Hold {
    /// Whether it fails to survive, or to reach users whom it is meant for.
    pub fn is_weak(&self) -> bool {
        !self.is_sound
    }
}

/// A requirement that reads like a pin, lets later releases in, and may well be meant to.
#[derive(Debug, Clone, Serialize)]
pub struct Lookalike {
    /// The package.
    pub package: String,
    /// The requirement.
    pub requirement: String,
    /// Where it is.
    pub place: ProjectLine,
}

/// A file that may hold versions, of which some or all was not read.
#[derive(Debug, Clone, Serialize)]
pub struct PassedOver {
    /// The file, from the project's folder.
    pub file: String,
    /// Why, or which part.
    pub reason: String,
}

/// All holds of a project.
#[derive(Debug, Clone, Default, Serialize)]
pub struct PinsReport {
    /// The held packages: weak holds first, and among them the GPU stack.
    pub holds: Vec<Hold>,
    /// Requirements that are not pins, in case they were meant as such.
    pub lookalikes: Vec<Lookalike>,
    /// Lock files that may hold more, since a hold leaves no mark in one.
    pub unchecked_locks: Vec<String>,
    /// Files that may hold more, since they were not read.
    pub passed_over: Vec<PassedOver>,
    /// What could not be checked.
    #[serde(skip)]
    pub warnings: Vec<String>,
}
