//! Says, once for each cause, why some kernels have no line and what would give them one.

use std::collections::{BTreeMap, BTreeSet};

use kernscope_site::Doubt;

use super::Named;
use crate::model::Kind;

impl Named<'_> {
    /// Warnings about the kernels whose sites are approximate.
    pub fn doubts(&self) -> Vec<String> {
        let mut causes: BTreeMap<Doubt, (u64, BTreeSet<&str>)> = BTreeMap::new();
        for row in self.rows(&[Kind::Kernel]) {
            if let Some(doubt) = row.site.doubt {
                let (launches, modules) = causes.entry(doubt).or_default();
                *launches = launches.saturating_add(row.calls.unwrap_or(0));
                modules.extend(row.site.module.as_deref().or(row.site.file.as_deref()));
            }
        }
        let warning = |(doubt, (launches, modules)): (Doubt, (u64, BTreeSet<&str>))| {
            let modules = modules.into_iter().collect::<Vec<_>>().join(", ");
            let (noun, verb) = if launches == 1 { ("launch", "has") } else { ("launches", "have") };
            if doubt == Doubt::Enclosing {
                return format!("A line marked ~ is {}", remedy(doubt));
            }
            format!("{launches} {noun} from {modules} {verb} no line, {}", remedy(doubt))
        };
        causes.into_iter().map(warning).collect()
    }
}

fn remedy(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::Enclosing => {
            "where the function or range around the launch begins; the file does not give the launch's own line."
        }
        Doubt::NoDebugInfo => {
            "for want of debug info. Rebuild with `-g` to get file and line; optimisation can stay on."
        }
        Doubt::MergedCalls => {
            "as the compiler merged calls from several lines. With clang, `-mllvm -simplifycfg-sink-common=false -mllvm -simplifycfg-hoist-common=false -mllvm -enable-tail-merge=false` keeps them apart; so does linking without `--icf`, or `-O0` for Julia."
        }
        Doubt::TailCall => {
            "as the function ends in a tail call. Rebuild with `-fno-optimize-sibling-calls` to get it."
        }
        Doubt::ModuleMissing => {
            "as the file could not be read when the sites were named. Keep it until the run is over."
        }
        Doubt::ModuleChanged => {
            "as the file was rebuilt after the program loaded it. Run the program again."
        }
    }
}
