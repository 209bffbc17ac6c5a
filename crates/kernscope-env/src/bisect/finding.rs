//! A culprit as the search finds it, and the pin that keeps it out.

use std::path::Path;
use std::rc::Rc;

use super::{Confirmation, Culprit};
use crate::install::Lock;
use crate::manager::Manager;
use crate::pin::{Allowed, Pin};
use crate::{Ecosystem, Package};

/// A culprit, with what it takes to write its pin.
pub(super) struct FoundCulprit {
    pub culprit: Culprit,
    /// The package, where its last good version is a release that can be pinned.
    pub package: Option<Package>,
    pub is_backwards: bool,
    /// What the first bad trial installed.
    pub installed: Option<Rc<Lock>>,
}

impl From<Culprit> for FoundCulprit {
    fn from(culprit: Culprit) -> Self {
        FoundCulprit { culprit, package: None, is_backwards: false, installed: None }
    }
}

impl FoundCulprit {
    /// The culprit, with the lines that pin its last good version where one can.
    pub fn with_pin(self, manager: Option<&dyn Manager>, project: &Path) -> Culprit {
        let FoundCulprit { mut culprit, package, is_backwards, .. } = self;
        culprit.cause = culprit.cause.max(1);
        // A compat entry cannot tell one build of a JLL from the next.
        let [good, bad] = [&culprit.last_good, &culprit.first_bad]
            .map(|version| version.as_ref()?.split_once('+').map(|split| split.0));
        let is_rebuild = good.is_some()
            && good == bad
            && package.as_ref().is_some_and(|p| p.ecosystem == Ecosystem::Julia);
        let can_pin = culprit.confirmation != Confirmation::Unsure && !is_rebuild;
        if let (Some(manager), Some(package), Some(last_good), true) =
            (manager, package, &culprit.last_good, can_pin)
        {
            // A change of code within one version is labelled with its hash after the version.
            let version = last_good.split(' ').next().unwrap_or(last_good);
            let floor = format!(">={version}");
            let allowed = if is_backwards {
                Allowed::Written(&floor)
            } else {
                Allowed::Good { version, later: &culprit.later }
            };
            culprit.pin = manager.pin_lines(project, &Pin { package: &package, allowed });
        }
        culprit
    }
}
