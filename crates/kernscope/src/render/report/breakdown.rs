//! The bars that open a report: where the lead thread's time went.

use kernscope_analysis::views::{self, TimeCategory};
use kernscope_profile::named::Named;

use super::ReportLayout;
use crate::render::terminal::FAINT;
use crate::render::units;

const LONGEST_BAR: f64 = 30.0;
/// A part with less of the run than this would be shown as 0%.
const LEAST_SHARE: f64 = 0.005;

/// Empty unless the profile knows which time was the lead thread's.
pub fn bars(named: &Named, layout: ReportLayout) -> String {
    let Some(breakdown) = views::breakdown(named) else { return String::new() };
    let shares = breakdown
        .parts
        .iter()
        .map(|&(it, ns)| (title(it, named), ns, ns as f64 / breakdown.total_ns as f64));
    let shown: Vec<_> = shares.filter(|&(.., share)| share >= LEAST_SHARE).collect();
    let width = shown.iter().map(|(title, ..)| title.len()).max().unwrap_or(0);
    let room = layout.terminal.width.map_or(LONGEST_BAR, |it| it.saturating_sub(width + 20) as f64);
    let line = |&(title, ns, share): &(&str, u64, f64)| {
        let bar = "█".repeat((share * room.min(LONGEST_BAR)).round() as usize);
        let time = layout.terminal.paint(FAINT, &format!("{:>7}", units::duration(ns as f64)));
        format!("  {title:width$}  {:>3.0}%  {time}  {bar}", 100.0 * share).trim_end().to_owned()
            + "\n"
    };
    shown.iter().map(line).collect()
}

/// What a part is called.
pub fn title(category: TimeCategory, named: &Named) -> &'static str {
    match category {
        TimeCategory::Kernels => "Kernels",
        TimeCategory::HostCode if named.profile.samples.is_empty() => "Host code or blocked",
        TimeCategory::HostCode => "Host code",
        TimeCategory::DeviceWait => "Waiting for the GPU",
        TimeCategory::Mpi => "MPI",
        TimeCategory::Api => "API calls",
        TimeCategory::Blocked => "Blocked",
        TimeCategory::CoreWait => "Waiting for a core",
        TimeCategory::Compiling => "Compiling",
        TimeCategory::GarbageCollection => "Garbage collection",
    }
}
