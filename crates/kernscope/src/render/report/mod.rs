//! The views of a profile, as text and JSON.

pub(super) mod accounting;
pub(super) mod breakdown;
mod callers;
pub(super) mod devices;
pub(super) mod findings;
mod functions;
mod host_memory;
mod idle;
pub mod json;
mod json_idle;
mod json_memory;
mod json_ranks;
pub(crate) mod json_rates;
mod json_subject;
mod json_time;
mod kernels;
mod lines;
pub(super) mod memory;
mod names;
mod ranks;
pub(crate) mod rates;
mod screen;
mod spread;
pub(super) mod teams;
mod trace;
mod tree;
pub mod variants;

use std::collections::HashSet;

use kernscope_analysis::views::Balance;
use kernscope_profile::named::Named;
use kernscope_profile::{Ending, Kind, Profile, Rank};

use super::terminal::{FAINT, HEADING, Terminal};
use super::{text, units};
use names::ShownNames;

/// Which view to show.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum View {
    /// One row for each site and kernel
    #[default]
    Kernels,
    /// Source lines, by the time that samples found in them
    Lines,
    /// Bytes and floating-point operations a second, beside the machine's peak
    Rates,
    /// Each function's time, with the kernels and regions in it
    Functions,
    /// Regions and what they launch, with host and device time
    Tree,
    /// Your functions by who called them, with their launches
    Callers,
    /// Each rank's time at work and in waiting, and what makes the slowest so
    Ranks,
    /// What the host was doing while a GPU had no work
    Idle,
    /// Who held each memory space at its peak, what was never freed, and who allocates over and over
    Memory,
    /// One row for each launch
    Trace,
}

/// How to lay a report out.
#[derive(Debug, Clone, Copy)]
pub struct ReportLayout {
    /// Which view.
    pub view: View,
    /// Whether names and paths are shown whole.
    pub full_names: bool,
    /// The most rows of a table, if not its own default; 0 for all.
    pub top: Option<usize>,
    /// Where it goes.
    pub terminal: Terminal,
}

impl ReportLayout {
    fn limit(&self, default: usize) -> usize {
        Some(self.top.unwrap_or(default)).filter(|&rows| rows > 0).unwrap_or(usize::MAX)
    }

    /// One line or more, wrapped to the width.
    fn paragraph(&self, style: anstyle::Style, words: &str) -> String {
        let lines = text::wrap(&text::printable(words), self.terminal.width.unwrap_or(usize::MAX));
        lines.iter().map(|line| self.terminal.paint(style, line) + "\n").collect()
    }

    fn more_rows(&self, what: &str) -> String {
        self.paragraph(FAINT, &format!("… and {what}; `--top 0` shows all"))
    }
}

/// The whole report.
pub fn text(named: &Named, layout: ReportLayout, warnings: &[String]) -> String {
    let names = ShownNames::new(named, layout);
    let mut parts =
        vec![layout.paragraph(HEADING, &headline(named)), memory::shortage(&names, layout)];
    if matches!(layout.view, View::Kernels | View::Idle) {
        parts.push(breakdown::bars(named, layout) + &devices::lines(named, layout));
    }
    let warnings = warnings.iter().map(|warning| layout.terminal.warning(warning)).collect();
    let closing = [accounting::text(named, layout), warnings];
    match layout.view {
        View::Kernels => {
            parts.push(findings::block(&names, layout));
            parts.extend(screen::tables(&names, layout, &[&parts, &closing]));
        }
        View::Idle => parts.extend(idle::tables(&names, layout)),
        View::Memory => {
            parts.extend(memory::tables(&names, layout));
            parts.extend(host_memory::tables(&names, layout));
        }
        View::Lines => parts.extend(lines::tables(&names, layout)),
        View::Rates => parts.extend(rates::tables(&names, layout)),
        View::Callers => parts.push(callers::table(&names, layout)),
        View::Functions => parts.extend(functions::tables(&names, layout)),
        View::Tree => parts.push(tree::table(&names, layout)),
        View::Ranks => parts.extend(ranks::tables(&names, layout)),
        View::Trace => parts.push(trace::table(&names, layout)),
    }
    parts.extend(closing);
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

pub(super) fn headline(named: &Named) -> String {
    let rows = named.rows(&[Kind::Kernel]);
    let launches =
        rows.iter().try_fold(0u64, |sum, row| Some(sum.saturating_add(row.measured.calls?)));
    let sites: HashSet<_> =
        rows.iter().map(|row| row.site).filter(|site| !site.is_unknown()).collect();
    let mut counts = match launches {
        Some(0) if named.profile.filter.hides_nodes() => "no launches left by the filters".into(),
        Some(0) => "no launches".into(),
        Some(launches) => units::counted(launches, "launch", "launches"),
        None => units::counted(rows.len() as u64, "kernel", "kernels"),
    };
    if !sites.is_empty() {
        counts += &format!(" from {}", units::counted(sites.len() as u64, "site", "sites"));
    }
    if let threads @ 2.. = named.profile.workers.threads {
        counts += &format!(", on {} threads", units::count(threads.into()));
    }
    if let runs @ 2.. = named.profile.sum_of.len() {
        counts += &format!(", summed over {} separate runs", units::count(runs as u64));
    } else if let ranks @ 2.. = named.profile.rank_count() {
        counts += &format!(", summed over {} ranks", units::count(ranks as u64));
    }
    if let Some(runs) = named.profile.mean_of {
        counts += &format!(", as the mean of {} runs", units::count(runs));
    }
    if let [Rank { id: Some(rank), .. }] = named.profile.ranks[..] {
        counts += &format!(", on rank {rank}");
    }
    if let Some(ns) = named.profile.paused_ns {
        counts += &format!(", not counting {} paused", units::duration(ns as f64));
    }
    format!("{}: {counts}", story(named.profile))
}

pub(super) fn slowest_rank(named: &Named, balance: &Balance) -> String {
    let layout = ReportLayout {
        view: View::Ranks,
        full_names: false,
        top: None,
        terminal: Terminal::default(),
    };
    ranks::sentence(&ShownNames::new(named, layout), balance)
}

fn story(profile: &Profile) -> String {
    let program = profile.command.first().map_or("The program", String::as_str);
    let program = match &profile.source {
        Some(source) => &format!("{program} ({source})"),
        None => program,
    };
    let Some(wall) = profile.wall_ns.map(|ns| units::duration(ns as f64)) else {
        return program.into();
    };
    match profile.ending {
        _ if profile.filter.from_ns.or(profile.filter.to_ns).is_some() => {
            let from = time(profile.filter.from_ns.or(Some(0)));
            format!("{program}, for {wall} from {from}")
        }
        None | Some(Ending::Exited(0)) => format!("{program} ran for {wall}"),
        Some(Ending::Exited(code)) => {
            format!("{program} ran for {wall} and exited with status {code}")
        }
        Some(Ending::Signalled(signal)) => {
            format!("{program} ran for {wall} and was ended by {}", signal_name(signal))
        }
        Some(Ending::Running { .. }) => format!("{program} had run for {wall}"),
    }
}

fn signal_name(signal: u8) -> String {
    let name = match signal.into() {
        libc::SIGHUP => "SIGHUP",
        libc::SIGINT => "SIGINT",
        libc::SIGQUIT => "SIGQUIT",
        libc::SIGILL => "SIGILL",
        libc::SIGABRT => "SIGABRT",
        libc::SIGBUS => "SIGBUS",
        libc::SIGFPE => "SIGFPE",
        libc::SIGKILL => "SIGKILL",
        libc::SIGSEGV => "SIGSEGV",
        libc::SIGPIPE => "SIGPIPE",
        libc::SIGTERM => "SIGTERM",
        _ => return format!("signal {signal}"),
    };
    name.into()
}

/// A duration, or nothing.
fn time(ns: Option<u64>) -> String {
    ns.map(|ns| units::duration(ns as f64)).unwrap_or_default()
}

/// A duration that comes from samples.
fn estimate(ns: u64) -> String {
    format!("≈ {}", time(Some(ns)))
}
