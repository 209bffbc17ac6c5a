//! The differences between two environments.

use kernscope_env::{ChangeKind, Diff, EnvChange, EnvVerdict};

use super::table::{Cell, Column, Table};
use super::terminal::{FAINT, GOOD, HEADING, HOT, Terminal, WARM};
use super::{prose, units};

/// The GPU stack, then the rest of the machine, then the other packages, and what is unknown.
pub fn changes(diff: &Diff, terminal: Terminal) -> String {
    let groups: [(&str, Vec<&EnvChange>); 4] = [
        (
            "GPU stack",
            diff.machine.iter().chain(&diff.packages).filter(|change| change.gpu_stack).collect(),
        ),
        ("Machine", diff.machine.iter().filter(|change| !change.gpu_stack).collect()),
        ("Other packages", diff.packages.iter().filter(|change| !change.gpu_stack).collect()),
        ("Lines not understood", diff.unread.iter().collect()),
    ];
    let mut out = String::new();
    for (title, changes) in groups.iter().filter(|(_, changes)| !changes.is_empty()) {
        out += &(table(title, changes).render(terminal) + "\n");
    }
    let summary = match diff.verdict {
        EnvVerdict::Same => "No differences".to_owned(),
        EnvVerdict::SameWhereKnown => "No differences in what both sides say".to_owned(),
        EnvVerdict::Unknown => "No verdict, as a side may be cut short".to_owned(),
        EnvVerdict::Different => {
            units::counted(diff.changes().count() as u64, "difference", "differences")
        }
    };
    out += &format!(
        "{}; {} the same.\n",
        terminal.paint(HEADING, &summary),
        units::count(diff.same as u64)
    );
    if !diff.unknown.is_empty() {
        let unknown =
            format!("Not compared, as a side does not say: {}.", prose::series(&diff.unknown, 24));
        out += &prose::paragraph(&unknown, 0, terminal);
    }
    out
}

/// One row for each change, under `title`.
pub fn table(title: &str, changes: &[&EnvChange]) -> Table {
    let mut table = Table::new([title, "Before", "After", ""].map(Column::left));
    changes.iter().for_each(|change| table.push(row(change)));
    table
}

fn row(change: &EnvChange) -> [Cell; 4] {
    let value =
        |value: &Option<String>| value.as_ref().map_or(Cell::styled("none", FAINT), Cell::from);
    let (word, style) = match change.kind {
        ChangeKind::Added => ("added", GOOD),
        ChangeKind::Removed => ("removed", HOT),
        ChangeKind::Downgraded => ("downgraded", WARM),
        ChangeKind::DifferentCode => ("same version, different code", WARM),
        ChangeKind::Upgraded | ChangeKind::Changed => ("", FAINT),
    };
    let remarks: Vec<&str> =
        [word].into_iter().chain(change.note.as_deref()).filter(|text| !text.is_empty()).collect();
    [
        format!("  {}", change.name).into(),
        value(&change.before),
        value(&change.after),
        Cell::styled(remarks.join(": "), style),
    ]
}
