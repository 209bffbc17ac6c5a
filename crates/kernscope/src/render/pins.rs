//! The verdicts on a project's holds, and the lines that mend them.

use kernscope_env::pins::{Hold, PinLine, PinsReport, ProjectLine};

use super::table::{Cell, Column, Table};
use super::terminal::{FAINT, GOOD, HEADING, HOT, SITE, Terminal, WARM};
use super::{prose, text};

/// A Spack spec may name its compiler once for each package. The JSON has all places.
const MOST_PLACES: usize = 4;

/// A table of the holds, why the weak ones fail, and what to write instead.
pub fn report(report: &PinsReport, terminal: Terminal) -> String {
    let mut parts = vec![if report.holds.is_empty() && !report.passed_over.is_empty() {
        "No package is seen to be held in the files that were read.\n".to_owned()
    } else if report.holds.is_empty() {
        "No package is seen to be held.\n".to_owned()
    } else {
        table(&report.holds, terminal)
    }];
    // A frozen requirements file gives a hundred packages the same reason.
    let mut by_reasons: Vec<(&[String], Vec<&str>)> = Vec::new();
    for hold in report.holds.iter().filter(|hold| !hold.reasons.is_empty()) {
        match by_reasons.iter_mut().find(|(reasons, _)| *reasons == hold.reasons) {
            Some((_, names)) => names.push(&hold.package),
            None => by_reasons.push((&hold.reasons, vec![&hold.package])),
        }
    }
    for (reasons, names) in by_reasons {
        let title = terminal.paint(HEADING, &text::printable(&prose::series(&names, 4)));
        parts.push(format!("{title}\n{}", prose::paragraph(&reasons.join(" "), 2, terminal)));
    }
    let fixes: Vec<&PinLine> = report.holds.iter().flat_map(|hold| &hold.fix).collect();
    if !fixes.is_empty() {
        parts.push(lines_to_write(
            "To survive updates and reach users, put this in",
            &fixes,
            terminal,
        ));
    }
    if !report.lookalikes.is_empty() {
        let each = report
            .lookalikes
            .iter()
            .map(|each| format!("{} \"{}\"", each.package, each.requirement));
        let listed = prose::series(&each.collect::<Vec<_>>(), 12);
        let remark = format!("These look like pins, but allow later releases: {listed}.");
        parts.push(prose::paragraph(&remark, 0, terminal));
    }
    if !report.unchecked_locks.is_empty() {
        let locks = prose::series(&report.unchecked_locks, 5);
        let hint = format!(
            "A hold in {locks} alone leaves no mark. To find one, name it with --package, \
             or add --resolve."
        );
        parts.push(prose::paragraph(&hint, 0, terminal));
    }
    parts.join("\n")
}

fn table(holds: &[Hold], terminal: Terminal) -> String {
    let mut table = Table::new([
        Column::left("Package"),
        Column::left("Version"),
        Column::left("Survives an update"),
        Column::left("Reaches users"),
        Column::left("Held in"),
        Column::left("").croppable(24).droppable(0),
    ]);
    let answer = |answer| match answer {
        Some(true) => Cell::styled("yes", GOOD),
        Some(false) => Cell::styled("no", HOT),
        None => Cell::styled("some", WARM),
    };
    let place = |place: &ProjectLine| {
        let line = place.line.map_or(String::new(), |line| format!(":{line}"));
        [Cell::styled(format!("{}{line}", place.file), SITE), Cell::styled(&place.text, FAINT)]
    };
    for hold in holds {
        let version = hold.version.as_deref().unwrap_or_default();
        let mut lead = vec![
            (&hold.package).into(),
            version.into(),
            answer(Some(hold.survives_update)),
            match hold.reaches_users {
                Some(false) if hold.development => Cell::styled("no", FAINT),
                reaches => answer(reaches),
            },
        ];
        let (shown, hidden) = hold.places.split_at(hold.places.len().min(MOST_PLACES));
        let more = [Cell::styled(format!("and {} more", hidden.len()), FAINT), Cell::default()];
        let rest = (!hidden.is_empty()).then_some(more).or(shown.is_empty().then(Default::default));
        for cells in shown.iter().map(place).chain(rest) {
            table.push(
                [std::mem::replace(&mut lead, vec![Cell::default(); 4]), cells.to_vec()].concat(),
            );
        }
    }
    table.render(terminal)
}

/// Lines to paste, by file and under their headings. `lead` is a sentence up to the file's name.
pub fn lines_to_write(lead: &str, lines: &[&PinLine], terminal: Terminal) -> String {
    let mut lines = lines.to_vec();
    let order = lines.clone();
    let first = |is_like: &dyn Fn(&PinLine) -> bool| order.iter().position(|other| is_like(other));
    lines.sort_by_key(|line| {
        (first(&|other| other.file == line.file), first(&|other| other.under == line.under))
    });
    let files = lines.chunk_by(|a, b| a.file == b.file).enumerate().map(|(at, in_file)| {
        let file = terminal.paint(SITE, &text::printable(&in_file[0].file));
        let mut out = format!("{} {file}:\n", if at == 0 { lead } else { "And in" });
        for under_one in in_file.chunk_by(|a, b| a.under == b.under) {
            out +=
                &format!("\n{}", prose::indented(&text::printable_lines(&under_one[0].under), 4));
            for line in under_one.iter().flat_map(|line| line.line.lines()) {
                out += &format!("    {}\n", terminal.paint(GOOD, &text::printable(line)));
            }
        }
        out
    });
    files.collect::<Vec<_>>().join("\n")
}
