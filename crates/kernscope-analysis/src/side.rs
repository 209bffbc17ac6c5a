//! The runs of one side of a comparison.

use kernscope_profile::named::Named;
use kernscope_profile::{Filter, Profile};
use kernscope_site::{Patterns, Rules};

use crate::reshape::{FilterError, apply_filter};

/// The runs of one side of a comparison, and the rule that names their sites.
pub struct Side {
    /// In order.
    pub runs: Vec<Profile>,
    rules: Rules,
}

impl Side {
    /// A side with the default rule, until [`Side::prepare`] gives it the real one.
    pub fn of(runs: Vec<Profile>) -> Side {
        Side { runs, rules: Rules::default() }
    }

    /// Names and filters both sides alike, or rows would differ for no reason in the program. What
    /// the second side was recorded with holds, unless the command line says otherwise.
    pub fn prepare<const COUNT: usize>(
        sides: [&mut Side; COUNT],
        given: &Patterns,
        filter: Filter,
    ) -> Result<(), FilterError> {
        let firsts = || sides.iter().filter_map(|side| side.runs.first());
        let mut patterns = Patterns::default();
        firsts().map(|run| &run.patterns).chain([given]).for_each(|it| patterns.overlay(it));
        let is_set = |it: &&Filter| **it != Filter::default();
        let filter = firsts().map(|run| &run.filter).chain([&filter]).rfind(is_set).cloned();
        let filter = filter.unwrap_or_default();
        let rules = Rules::new(&patterns)?;
        for side in sides {
            side.runs.iter_mut().try_for_each(|run| apply_filter(&filter, run, &rules))?;
            side.rules = rules.clone();
        }
        Ok(())
    }

    /// Each run with its sites.
    pub fn named(&self) -> Vec<Named<'_>> {
        self.runs.iter().map(|run| Named::new(run, &self.rules)).collect()
    }
}
