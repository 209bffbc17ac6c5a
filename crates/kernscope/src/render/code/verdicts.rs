//! What became of each kernel: the table that opens a diff, each change's heading, and the last
//! word.

use anstyle::Style;
use kernscope_code::diff::{
    CodeComparison, CodeVerdict, FigureChange, Pair, Regression, ResourceGate,
};

use crate::render::table::{Cell, Column, Table};
use crate::render::terminal::{FAINT, GOOD, HEADING, HOT, Terminal, WARM};
use crate::render::text::{self, printable};
use crate::render::units;

fn style(verdict: CodeVerdict) -> Style {
    match verdict {
        CodeVerdict::Changed | CodeVerdict::Unknown => WARM,
        CodeVerdict::Added => GOOD,
        CodeVerdict::Removed => HOT,
        CodeVerdict::Renamed => Style::new(),
        CodeVerdict::Same => FAINT,
    }
}

/// `before → after`, or just one if they are the same.
fn transition(before: Option<&str>, after: &str) -> String {
    before
        .filter(|&before| before != after)
        .map_or(after.to_owned(), |before| format!("{before} → {after}"))
}

/// The kernel's name, or both if it was renamed.
pub fn name(pair: &Pair) -> String {
    match pair.before.zip(pair.after).filter(|(before, after)| before.name() != after.name()) {
        Some((before, after)) => {
            let (before, after) = before.short_names_beside(after);
            transition(Some(&before), &after)
        }
        None => pair.latest().short_name().to_owned(),
    }
}

/// Its language and architecture, likewise.
pub fn target(pair: &Pair) -> String {
    transition(pair.before.map(|before| before.target()).as_deref(), &pair.latest().target())
}

/// A row for each kernel.
pub fn table(comparison: &CodeComparison, terminal: Terminal) -> String {
    let mut table = Table::new([
        Column::left("Verdict"),
        Column::left("Code").droppable(0),
        Column::left("Kernel").croppable(24),
    ]);
    for pair in &comparison.kernels {
        table.push([
            Cell::styled(pair.verdict.to_string(), style(pair.verdict)),
            Cell::styled(target(pair), FAINT),
            name(pair).into(),
        ]);
    }
    table.render(terminal)
}

/// Such as `registers 32 → 40`.
pub fn describe(change: &FigureChange) -> String {
    let (before, after) = (units::count(change.before), units::count(change.after));
    match change.figure.strip_suffix(" percent") {
        Some(figure) => format!("{figure} {before}% → {after}%"),
        None => format!("{} {before} → {after}", change.figure),
    }
}

/// What changed about a kernel that neither its figures nor its hunks show.
pub fn notes(pair: &Pair) -> Vec<String> {
    let callees = pair
        .changed_callees()
        .into_iter()
        .map(|callee| format!("calls {}, which changed", printable(callee.short_name())));
    let schedule =
        pair.is_rescheduled.then(|| "the same instructions, with other scheduling bits".to_owned());
    callees.chain(schedule).collect()
}

/// What goes above a changed kernel's hunks.
pub fn heading(pair: &Pair, changes: &[FigureChange], terminal: Terminal) -> String {
    let title = terminal.paint(HEADING, &printable(&name(pair)));
    let mut heading = format!("\n{title}  {}\n", terminal.paint(FAINT, &printable(&target(pair))));
    let mut lines: Vec<String> = Vec::new();
    for fact in changes.iter().map(describe).chain(notes(pair)) {
        match lines.last_mut().filter(|line| {
            text::width(line) + text::width(&fact) + 4 <= terminal.width.unwrap_or(100)
        }) {
            Some(line) => *line += &format!(", {fact}"),
            None => lines.push(fact),
        }
    }
    heading.extend(lines.iter().map(|line| format!("  {}\n", terminal.paint(WARM, line))));
    heading
}

/// The kernel that failed a gate, and how.
pub fn failure(Regression { kernel, change, .. }: &Regression) -> String {
    let place = format!("{} ({})", kernel.short_name(), kernel.target());
    format!("{}: {}", printable(&place), describe(change))
}

/// The count of each verdict, and how the gates went.
pub fn summary(
    comparison: &CodeComparison,
    gates: &[ResourceGate],
    regressions: &[Regression],
    terminal: Terminal,
) -> String {
    let kernels: Vec<_> = comparison.kernels.iter().filter(|pair| !pair.is_module()).collect();
    let counts = kernels.chunk_by(|a, b| a.verdict == b.verdict).map(|alike| {
        terminal.paint(
            style(alike[0].verdict),
            &format!("{} {}", units::count(alike.len() as u64), alike[0].verdict),
        )
    });
    let rest = if kernels.len() < comparison.kernels.len() {
        "; the rest of the module changed"
    } else {
        ""
    };
    let mut summary = format!(
        "\n{}: {}{rest}\n",
        units::counted(kernels.len() as u64, "kernel", "kernels"),
        counts.collect::<Vec<_>>().join(", ")
    );
    const MOST_EXPLAINED: usize = 10;
    for (pair, why) in
        kernels.iter().filter_map(|pair| Some((pair, pair.unseen()?))).take(MOST_EXPLAINED)
    {
        let text = format!("{} reads the same, but {why}", name(pair));
        summary += &format!("{} {}\n", terminal.paint(WARM, "unknown:"), printable(&text));
    }
    for regression in regressions {
        summary += &format!("{} {}\n", terminal.paint(HOT, "failed:"), failure(regression));
    }
    if regressions.is_empty() && !gates.is_empty() {
        let gates: Vec<&str> = gates.iter().map(|gate| gate.word()).collect();
        let gates = gates.join(", ");
        summary += &match comparison.unknown() as u64 {
            0 => format!("{} no kernel got worse in {gates}\n", terminal.paint(GOOD, "passed:")),
            count => format!(
                "No kernel got worse in {gates}, but {} unknown\n",
                units::counted(count, "kernel is", "kernels are")
            ),
        };
    }
    summary
}
