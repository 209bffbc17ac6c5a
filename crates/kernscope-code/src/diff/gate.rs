//! Gates for CI: a change passes unless a chosen resource got worse.

use serde::Serialize;

use super::{CodeComparison, Pair};
use crate::stats::LaunchChoices;
use crate::{Error, Function};

/// A resource that must not get worse.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "the names say it")]
pub enum ResourceGate {
    Registers,
    Spills,
    Stack,
    Shared,
    Occupancy,
}

/// A kernel that failed a gate.
#[derive(Debug, Clone)]
pub struct Regression<'a> {
    /// The gate.
    pub gate: ResourceGate,
    /// The kernel, in the second build.
    pub kernel: Function<'a>,
    /// The figure that got worse.
    pub change: super::FigureChange,
}

impl ResourceGate {
    /// Every gate, with the word that names it.
    pub const ALL: [(ResourceGate, &str); 5] = [
        (ResourceGate::Registers, "registers"),
        (ResourceGate::Spills, "spills"),
        (ResourceGate::Stack, "stack"),
        (ResourceGate::Shared, "shared"),
        (ResourceGate::Occupancy, "occupancy"),
    ];

    /// The word that names it.
    pub fn word(self) -> &'static str {
        ResourceGate::ALL[self as usize].1
    }

    fn watches(self, figure: &str) -> bool {
        figure.contains(self.word().trim_end_matches('s'))
    }

    fn check<'a>(
        self,
        pair: &Pair<'a>,
        launch: LaunchChoices,
    ) -> Result<Vec<Regression<'a>>, Error> {
        // A new kernel has no baseline, but it had no spills before either.
        let Some(kernel) =
            pair.after.filter(|_| pair.before.is_some() || self == ResourceGate::Spills)
        else {
            return Ok(Vec::new());
        };
        let after = kernel.stats(launch).figures();
        let before = pair.before.map(|before| before.stats(launch).figures());
        let known =
            after.iter().enumerate().filter(|(_, (figure, _))| self.watches(figure)).filter_map(
                |(at, &(figure, after))| {
                    Some(super::FigureChange {
                        figure,
                        before: before.as_ref().map_or(Some(0), |before| before[at].1)?,
                        after: after?,
                    })
                },
            );
        let known: Vec<_> = known.collect();
        if known.is_empty() {
            let gate = self.word();
            return Err(Error::UnknownFigure {
                gate,
                kernel: kernel.short_name().to_owned(),
                language: kernel.language(),
            });
        }
        let is_worse = |change: &super::FigureChange| {
            if self == ResourceGate::Occupancy {
                change.after < change.before
            } else {
                change.after > change.before
            }
        };
        Ok(known
            .into_iter()
            .filter(is_worse)
            .map(|change| Regression { gate: self, kernel, change })
            .collect())
    }
}

impl<'a> CodeComparison<'a> {
    /// The kernels that fail any of `gates`. A figure that is not known is an error, never a pass.
    pub fn regressions(
        &self,
        gates: &[ResourceGate],
        launch: LaunchChoices,
    ) -> Result<Vec<Regression<'a>>, Error> {
        let mut pairs: Vec<&Pair> = self.kernels.iter().filter(|pair| !pair.is_module()).collect();
        // Resources belong to kernels in machine code, so where there are such, only they count.
        let preferences: [fn(Function) -> bool; 2] =
            [|it| it.language().is_gpu_machine_code(), |it| it.is_kernel()];
        for is_preferred in preferences {
            if pairs.iter().any(|pair| is_preferred(pair.latest)) {
                pairs.retain(|pair| is_preferred(pair.latest));
            }
        }
        let checks =
            pairs.iter().flat_map(|pair| gates.iter().map(move |gate| gate.check(pair, launch)));
        Ok(checks.collect::<Result<Vec<_>, _>>()?.concat())
    }
}
