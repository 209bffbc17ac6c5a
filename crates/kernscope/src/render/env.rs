//! The block that `kernscope env` prints. `env diff` reads it back, so nothing in it is cropped.

use kernscope_env::{Environment, Gpu, LockFile, Package, heading, numbered_runs};

use super::table::{Cell, Column, Table};
use super::terminal::{FAINT, HEADING, Terminal};
use super::{prose, text};

/// The description of a machine and a project, for a bug report.
pub fn block(environment: &Environment, terminal: Terminal) -> String {
    let mut out = format!("{}{}\n", heading::TITLE, env!("CARGO_PKG_VERSION"));
    let mut section = |title: &str, body: String| {
        out += &format!("\n{}\n{body}", terminal.paint(HEADING, &text::printable(title)));
    };
    let count = environment.gpu_count.map_or("unknown".to_owned(), |count| count.to_string());
    let gpus = numbered_runs(&environment.gpus)
        .into_iter()
        .map(|(label, gpu)| vec![label.into(), gpu_line(gpu).into()]);
    section(&format!("{}: {count}", heading::GPUS), rows(gpus, terminal));
    for (kind, title) in heading::SECTIONS {
        let facts = environment.machine.iter().filter(|fact| fact.section == kind);
        let body =
            rows(facts.map(|fact| vec![(&fact.name).into(), (&fact.value).into()]), terminal);
        if !body.is_empty() {
            section(title, body);
        }
    }
    if let Some(variables) = &environment.variables {
        let lines = variables.iter().map(|(name, value)| vec![format!("{name}={value}").into()]);
        section(&format!("{}: {}", heading::VARIABLES, variables.len()), rows(lines, terminal));
    }
    for LockFile { ecosystem, file } in &environment.locks {
        let packages: Vec<&Package> =
            environment.packages.iter().filter(|p| p.ecosystem == *ecosystem).collect();
        section(
            &format!("{ecosystem}{}{file}: {}", heading::PACKAGES, packages.len()),
            package_lines(packages, terminal),
        );
    }
    if !environment.absent.is_empty() {
        section(heading::ABSENT, prose::list(&environment.absent, 2));
    }
    for warning in environment.warnings() {
        out += &format!("\n{}", terminal.warning(&warning));
    }
    out
}

fn rows(rows: impl Iterator<Item = Vec<Cell>>, terminal: Terminal) -> String {
    let mut table = Table::new([Column::left(""), Column::left(""), Column::left("")]);
    rows.for_each(|row| table.push(row));
    prose::indented(&table.render(terminal), 2)
}

fn gpu_line(gpu: &Gpu) -> String {
    let attributes = gpu.attributes().into_iter().map(|(name, value)| match name {
        "name" => value,
        _ => format!("{name}: {value}"),
    });
    attributes.collect::<Vec<_>>().join("; ")
}

/// The GPU stack and whatever is not a release get a line each; the rest share lines.
fn package_lines(mut packages: Vec<&Package>, terminal: Terminal) -> String {
    packages.sort_by_key(|package| (!package.is_gpu_stack(), package.name.to_lowercase()));
    let (notable, plain): (Vec<_>, Vec<_>) = packages
        .into_iter()
        .partition(|package| package.is_gpu_stack() || package.origin.is_unpublished());
    let notable = notable.into_iter().map(|package| {
        let version = package.version.as_deref().unwrap_or("-");
        vec![
            (&package.name).into(),
            version.into(),
            Cell::styled(package.particulars().join("; "), FAINT),
        ]
    });
    let plain: Vec<String> = plain
        .iter()
        .map(|package| {
            [Some(&*package.name), package.version.as_deref()]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" ")
        })
        .collect();
    rows(notable, terminal) + &prose::list(&plain, 2)
}
