//! Kernels and their statistics, as tables.

use kernscope_code::Function;
use kernscope_code::stats::{CodeStats, LaunchChoices, Limit, Occupancy, Resources};
use kernscope_code::view::{Cleanup, Detail};
use rayon::prelude::*;

use crate::render::table::{Cell, Column, Table};
use crate::render::terminal::{FAINT, HEADING, HOT, SITE, Terminal};
use crate::render::text::{self, printable};
use crate::render::units;

const NO_SPILLS: &str = "none";

fn count(figure: Option<u64>) -> String {
    figure.map_or(String::new(), units::count)
}

fn bytes(figure: Option<u64>) -> String {
    figure.map_or(String::new(), |bytes| format!("{} B", units::count(bytes)))
}

/// Bytes, and whether there are more that only the launch decides.
fn growing(fixed: Option<u64>, is_dynamic: Option<bool>) -> String {
    match (fixed, is_dynamic) {
        (None | Some(0), Some(true)) => "dynamic".to_owned(),
        (_, Some(true)) => bytes(fixed) + " + dynamic",
        _ => bytes(fixed),
    }
}

fn spills(resources: &Resources) -> String {
    let in_bytes = resources
        .spill_store_bytes
        .zip(resources.spill_load_bytes)
        .filter(|&(stored, loaded)| stored.max(loaded) > 0);
    let in_registers = [(resources.vector_spills, "VGPRs"), (resources.scalar_spills, "SGPRs")];
    let in_registers = in_registers
        .into_iter()
        .filter_map(|(spilled, kind)| Some(format!("{} {kind}", spilled.filter(|&n| n > 0)?)));
    let parts: Vec<String> = in_registers
        .chain(in_bytes.map(|(stored, loaded)| format!("{stored} B stored, {loaded} B loaded")))
        .collect();
    match resources.spill_store_bytes {
        _ if !parts.is_empty() => parts.join(", "),
        Some(_) => NO_SPILLS.to_owned(),
        None => String::new(),
    }
}

fn occupancy(occupancy: &Occupancy) -> String {
    match occupancy.limit {
        Limit::Warps if occupancy.warps == occupancy.max_warps => "100%".to_owned(),
        limit => format!("{}% ({limit})", occupancy.percent()),
    }
}

/// A row for each function, with its full name.
pub fn list(functions: &[Function], terminal: Terminal) -> String {
    let mut table = Table::new([
        Column::left("Code"),
        Column::left("Kind").droppable(0),
        Column::right("Instructions").droppable(1),
        Column::left("Source").droppable(2),
        Column::left("Name").croppable(40),
    ]);
    let stats: Vec<CodeStats> =
        functions.par_iter().map(|function| function.stats(LaunchChoices::default())).collect();
    let room = terminal.width.map_or(usize::MAX, |width| width.saturating_sub(50).max(40));
    for (function, stats) in functions.iter().zip(stats) {
        table.push([
            Cell::styled(function.target(), FAINT),
            function.kind().into(),
            count(stats.instructions).into(),
            Cell::styled(
                function.locations().next().map_or(String::new(), ToString::to_string),
                SITE,
            ),
            if text::width(function.name()) <= room {
                function.name()
            } else {
                function.short_name()
            }
            .into(),
        ]);
    }
    table.render(terminal)
}

/// The main figures, a row for each kernel. A figure that the input does not give is blank.
pub fn summary(rows: &[(Function, CodeStats)], terminal: Terminal) -> String {
    let mut table = Table::new([
        Column::left("Code").droppable(
            if rows.iter().all(|row| row.0.target() == rows[0].0.target()) { 0 } else { 9 },
        ),
        Column::right("Regs"),
        Column::right("SGPRs").droppable(6),
        Column::right("AGPRs").droppable(2),
        Column::left("Spills"),
        Column::right("Stack").droppable(8),
        Column::right("Shared"),
        Column::right("Const").droppable(1),
        Column::right("Params").droppable(1),
        Column::right("Instrs").droppable(7),
        Column::right("Barriers").droppable(5),
        Column::right("Branches").droppable(3),
        Column::right("Calls").droppable(3),
        Column::left("Occupancy"),
        Column::left("Kernel").croppable(20),
    ]);
    for (function, stats) in rows {
        let resources = &stats.resources;
        table.push([
            Cell::styled(function.target(), FAINT),
            count(resources.registers).into(),
            count(resources.scalar_registers).into(),
            count(resources.accumulator_registers).into(),
            Some(spills(resources))
                .filter(|text| text != NO_SPILLS)
                .map_or(NO_SPILLS.into(), |text| Cell::styled(text, HOT)),
            growing(resources.stack_bytes, resources.dynamic_stack).into(),
            growing(resources.shared_bytes, resources.dynamic_shared).into(),
            bytes(resources.constant_bytes).into(),
            bytes(resources.parameter_bytes).into(),
            count(stats.instructions).into(),
            count(stats.barriers).into(),
            count(stats.branches).into(),
            count(stats.calls).into(),
            stats.occupancy.as_ref().map_or(String::new(), occupancy).into(),
            function.short_name().into(),
        ]);
    }
    let mut sizes: Vec<u64> =
        rows.iter().filter_map(|(_, stats)| Some(stats.occupancy.as_ref()?.block_size)).collect();
    sizes.dedup();
    let assumption = match sizes[..] {
        [] => return table.render(terminal),
        [size] => format!("blocks of {size} threads"),
        _ => "each kernel's launch bound, or else 256 threads".to_owned(),
    };
    format!(
        "{}\n{}\n",
        table.render(terminal),
        terminal.paint(FAINT, &format!("Occupancy is for {assumption}; see --block-size."))
    )
}

/// The function's full name and its target, on a line.
pub fn heading(function: Function, terminal: Terminal) -> String {
    format!(
        "{}  {}\n",
        terminal.paint(HEADING, &printable(function.name())),
        terminal.paint(FAINT, &printable(&function.target()))
    )
}

/// The same as a comment in the function's language.
pub fn comment_heading(function: Function, cleanup: Cleanup, terminal: Terminal) -> String {
    let name = if cleanup.keeps(Detail::Mangling) { function.symbol() } else { function.name() };
    let line = format!("{} {name}  [{}]", function.language().comment_marker(), function.target());
    terminal.paint(HEADING, &printable(&line)) + "\n"
}

/// Every figure of one kernel.
pub fn detail(stats: &CodeStats, terminal: Terminal) -> String {
    let resources = &stats.resources;
    let joined = |parts: &[(Option<u64>, &str)]| {
        parts
            .iter()
            .filter_map(|(figure, kind)| Some(format!("{}{kind}", units::count((*figure)?))))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let registers = joined(&[
        (resources.registers, if resources.scalar_registers.is_some() { " vector" } else { "" }),
        (resources.scalar_registers, " scalar"),
        (resources.accumulator_registers, " accumulator"),
        (stats.virtual_registers, " virtual"),
    ]);
    let occupancy = stats.occupancy.as_ref().map_or(String::new(), |it| {
        let Occupancy { warps, max_warps, block_size, limit, .. } = it;
        let blocks = units::counted(it.blocks, "block", "blocks");
        let resident = format!("{warps} of {max_warps} warps, in {blocks} of {block_size} threads");
        format!("{}%: {resident}; limited by {limit}", it.percent())
    });
    let mut figures = Table::new([Column::left(""), Column::left("")]);
    let rows = [
        ("Registers", registers),
        ("Spills", spills(resources)),
        ("Stack", growing(resources.stack_bytes, resources.dynamic_stack)),
        ("Shared", growing(resources.shared_bytes, resources.dynamic_shared)),
        ("Constant", bytes(resources.constant_bytes)),
        ("Parameters", bytes(resources.parameter_bytes)),
        ("Code", bytes(resources.code_bytes)),
        (
            "Instructions",
            joined(&[
                (stats.instructions, ""),
                (stats.scalar_instructions, " scalar"),
                (stats.vector_instructions, " vector"),
            ]),
        ),
        ("Barriers", count(stats.barriers)),
        ("Waits", count(stats.waits)),
        ("Branches", count(stats.branches)),
        ("Calls", count(stats.calls)),
        ("Occupancy", occupancy),
    ];
    for (label, value) in rows.into_iter().filter(|(_, value)| !value.is_empty()) {
        figures.push([Cell::styled(label, FAINT), value.into()]);
    }
    let mut classes =
        Table::new([Column::left("Class"), Column::right("Count"), Column::right("Share")]);
    for (class, &number) in stats.classes.iter().flatten() {
        classes.push(
            [
                class.to_string(),
                units::count(number),
                units::percent(number as f64, stats.instructions.unwrap_or(0) as f64),
            ]
            .map(Cell::from),
        );
    }
    let mut memory = Table::new([
        Column::left("Space"),
        Column::left("Type").croppable(12),
        Column::right("Loads"),
        Column::right("Stores"),
    ]);
    for access in stats.memory.iter().flatten() {
        memory.push(
            [
                access.space,
                &access.data_type,
                &units::count(access.loads),
                &units::count(access.stores),
            ]
            .map(Cell::from),
        );
    }
    let tables = [figures, classes, memory].into_iter().filter(|table| !table.is_empty());
    let indented = tables.map(|table| {
        table.render(terminal).lines().map(|line| format!("  {line}\n")).collect::<String>()
    });
    indented.collect::<Vec<_>>().join("\n")
}
