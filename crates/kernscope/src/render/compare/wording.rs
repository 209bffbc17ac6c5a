//! The words for rows and their changes, which every form of the report shares.

use std::cmp::Ordering;

use kernscope_analysis::compare::{
    Change, ComparedRow, Comparison, MOST_MORE_RUNS, Measure, PairedBranch, TotalChange, Verdict,
    Whole,
};
use kernscope_analysis::gate::Watched;
use kernscope_analysis::why::CodeChange;
use kernscope_code::{Function, Language};
use kernscope_profile::named::Clock;
use kernscope_site::Site;

use crate::render::site::{Paths, with_body};
use crate::render::{text, units};

/// Some vendors' names run to hundreds of characters.
const LONGEST_NAME: usize = 60;

/// Why a gate cannot pass what `--kernel` names.
pub const CHOSEN_WORK_MOVED: &str = "Some of the chosen work moved into or out of sight, or between \
    host and device. Only the whole run says how fast it is; leave out `--kernel` to judge that.";

/// Short paths for the sites that a comparison shows.
pub fn paths(comparison: &Comparison) -> Paths<'_> {
    let in_tree = comparison.tree.iter().flat_map(PairedBranch::all).map(|branch| &branch.row);
    let rows = comparison
        .kernels
        .iter()
        .chain(&comparison.calls)
        .chain(&comparison.host_code)
        .chain(in_tree);
    Paths::short(rows.map(site))
}

/// Its site after; or before, if only that side knows one.
pub fn site(row: &ComparedRow) -> &Site {
    let mut sites = [&row.after, &row.before].into_iter().flatten().map(|it| &it.site);
    sites.find(|site| !site.is_unknown()).unwrap_or(&row.latest().site)
}

/// A measure's name, unless it only repeats the site; then what sort of launch it is.
pub fn name(measure: &Measure, is_full: bool) -> String {
    let label = Site::from_label(&measure.full_name).filter(|_| !is_full);
    let own = match (&label, &measure.operation) {
        _ if is_full => &measure.full_name,
        (Some(_), Some(operation)) if measure.kind == kernscope_profile::Kind::Kernel => operation,
        (Some(Site { function: Some(function), .. }), _) => function,
        _ => &measure.name,
    };
    let own = with_body(own, &measure.site);
    let own = text::printable(&own);
    let own = text::crop(&own, if is_full { usize::MAX } else { LONGEST_NAME });
    measure.with_others(&own)
}

/// What it is, in JSON.
pub fn kind(measure: &Measure) -> &'static str {
    if measure.is_function_sum { "function" } else { measure.kind.name() }
}

/// Its site and name together.
pub fn title(row: &ComparedRow, paths: &Paths) -> String {
    match (paths.text(site(row)), name(row.latest(), false)) {
        (site, name) if site.is_empty() => name,
        (site, name) => format!("{site} ({name})"),
    }
}

/// What a total sums.
pub fn total_name(total: &TotalChange) -> &'static str {
    whole_name(total.of)
}

/// Likewise.
pub fn whole_name(whole: Whole) -> &'static str {
    match whole {
        Whole::Run => "Whole run",
        Whole::Cpu => "CPU total",
        Whole::Kernels(Clock::Device) => "Device kernels",
        Whole::Kernels(Clock::Host) => "Host kernels",
        Whole::OutsideKernels => "Outside kernels",
    }
}

/// What a gate looks at.
pub fn watched(watched: &Watched, paths: &Paths) -> String {
    match watched {
        Watched::Row(row) => title(row, paths),
        Watched::OnDevice(region, _) => format!("{} on the device", title(region, paths)),
        Watched::Total(TotalChange { of: Whole::Cpu, .. }) => "the CPU total".into(),
        Watched::Total(total) => format!("the {}", total_name(total).to_lowercase()),
        Watched::Selection(clock, _) => {
            format!("the sum of the chosen rows on the {}", clock.name())
        }
    }
}

/// A sentence for each thing that a side lacks.
pub fn unseen(comparison: &Comparison, sides: &[String; 2]) -> Vec<String> {
    let lacks = sides.iter().zip(&comparison.coverage.sides);
    lacks
        .flat_map(|(side, lacks)| lacks.iter().map(move |(_, reason)| format!("{side}: {reason}")))
        .collect()
}

/// What became of work that moved into or out of sight.
pub fn moved(comparison: &Comparison) -> Option<String> {
    let row = comparison.kernels.iter().find(|row| row.time.verdict == Verdict::Moved)?;
    let way = match row.after {
        Some(_) => "into sight, as when a loop gains a pragma or a library starts to use threads",
        None => "out of sight, as when a loop loses its pragma or a library stops using threads",
    };
    let outside = comparison.totals.iter().find(|total| total.of == Whole::OutsideKernels);
    let outside =
        outside.map(|it| format!(" The time outside kernels changed by {}.", difference(&it.time)));
    let is_seen = comparison.host_code.iter().any(|it| it.time.verdict == Verdict::Moved);
    if is_seen {
        let way =
            if row.after.is_some() { "host code into a kernel" } else { "a kernel into host code" };
        return Some(format!(
            "Work moved from {way}, as when a loop gains or loses a pragma.{}",
            outside.unwrap_or_default()
        ));
    }
    Some(format!(
        "Work moved {way}.{} Only the whole run says how fast that work now is.",
        outside.unwrap_or_default()
    ))
}

/// `about 5 more runs`.
pub fn more_runs(runs: usize) -> String {
    match runs {
        MOST_MORE_RUNS.. => "hundreds more runs".into(),
        _ => format!("about {}", units::counted(runs as u64, "more run", "more runs")),
    }
}

/// The verdict, and what it would take to settle an unsure one.
pub fn verdict_of(change: &Change) -> String {
    let name = change.verdict.name();
    change.more_runs.map_or(name.into(), |runs| format!("{name}: {}", more_runs(runs)))
}

/// The verdict, with "more launches" told apart from "slower per launch".
pub fn verdict(row: &ComparedRow) -> String {
    let whole = row.time.verdict;
    // A function's sum is of other kernels on each side, so its count says nothing.
    let count =
        match row.launches().filter(|_| !whole.is_withheld() && !row.latest().is_function_sum) {
            Some(Ordering::Greater) => "more launches",
            Some(Ordering::Less) => "fewer launches",
            Some(Ordering::Equal) if matches!(whole, Verdict::Slower | Verdict::Faster) => {
                return format!("{} per launch", whole.name());
            }
            _ => return verdict_of(&row.time),
        };
    match row.per_launch.as_ref().map(|each| each.verdict) {
        Some(each @ (Verdict::Slower | Verdict::Faster)) => {
            format!("{count}, each {}", each.name())
        }
        _ => count.into(),
    }
}

/// `+24.7%`, or `×12.0` where a percentage is hard to read.
pub fn growth(growth: f64) -> String {
    match growth {
        9.0.. => format!("×{:.1}", 1.0 + growth),
        _ if growth.abs() < 0.0005 => "0.0%".into(),
        _ => format!("{:+.1}%", 100.0 * growth),
    }
}

/// `+331 ms`.
pub fn difference(change: &Change) -> String {
    if change.verdict == Verdict::Unknown {
        return String::new();
    }
    let ns = change.difference_ns();
    format!(
        "{}{}",
        if ns >= 0.5 { "+" } else { "" },
        units::duration(if ns.abs() < 0.5 { 0.0 } else { ns })
    )
}

/// `(+21.2% … +28.3%)`, or nothing.
pub fn interval(change: &Change) -> String {
    change
        .interval
        .map(|(low, high)| format!("({} … {})", growth(low), growth(high)))
        .unwrap_or_default()
}

/// `400`, or `400 → 800`.
pub fn calls(row: &ComparedRow) -> String {
    match [&row.before, &row.after].map(|side| side.as_ref()?.calls()) {
        [Some(before), Some(after)] if before != after => {
            format!("{} → {}", units::count(before), units::count(after))
        }
        [before, after] => after.or(before).map(units::count).unwrap_or_default(),
    }
}

/// Whether the code changed.
pub fn code(change: &CodeChange) -> String {
    let target = change
        .functions()
        .map(|[_, after]| format!(" ({} of `{}`)", after.target(), after.short_name()));
    let target = target.unwrap_or_default();
    match change {
        CodeChange::Same(_) => format!("The code is the same{target}."),
        CodeChange::Changed(pair) if is_inlined(pair.latest()) => {
            format!("The code differs{target}; that function may hold more than this kernel.")
        }
        CodeChange::Changed(_) => format!("The code differs{target}."),
        CodeChange::Unknown(why) => format!("Whether the code changed is unknown: {why}."),
    }
}

fn is_inlined(function: Function) -> bool {
    function.language() == Language::Host && !kernscope_analysis::why::is_outlined(function)
}
