//! `kernscope code`: read, measure and diff generated code.

mod browse;
mod diff;
mod kept;
mod list;
mod options;
mod show;
mod stats;

use std::io::{self, Write};

use clap::Subcommand;

use super::Outcome;
use crate::render::terminal::Terminal;

const EXAMPLES: &str = "\
Examples:
  kernscope code list libsolver.so
  kernscope code show kernels.ptx --kernel sweep --debug source
  kernscope code show app.ksp --kernel hydro.c:859
  kernscope code stats app --arch sm_90
  kernscope code diff old.cubin new.cubin
  kernscope code diff baseline.hsaco new.hsaco --fail-on registers,spills

A file can be PTX, SASS, AMD GCN, SPIR-V, LLVM IR, Julia typed IR or host assembly; or a cubin, \
fatbin, AMD code object or offload bundle; or an object, library or program that embeds them.";

/// Read, measure and diff generated GPU code
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// List the kernels in a file
    List(list::Arguments),
    /// Print kernels, cleaned and highlighted
    Show(show::Arguments),
    /// Count registers, spills, memory and instructions, and work out occupancy
    Stats(stats::Arguments),
    /// Say which kernels changed between two builds, and how
    Diff(diff::Arguments),
    /// Explore kernels and their callees in the terminal
    Browse(browse::Arguments),
}

pub fn execute(arguments: Arguments) -> anyhow::Result<Outcome> {
    match arguments.action {
        Action::List(arguments) => arguments.execute()?,
        Action::Show(arguments) => arguments.execute()?,
        Action::Stats(arguments) => arguments.execute()?,
        Action::Browse(arguments) => arguments.execute()?,
        Action::Diff(arguments) => return arguments.execute(),
    }
    Ok(Outcome::Fine)
}

fn warn(warnings: &[String]) -> io::Result<()> {
    let terminal = Terminal::stderr();
    warnings
        .iter()
        .try_for_each(|warning| io::stderr().write_all(terminal.warning(warning).as_bytes()))
}
