//! The command line. A new verb is one module, one variant and one match arm.

mod bisect;
mod code;
mod compare;
mod completions;
mod env;
#[cfg(test)]
mod examples;
mod export;
mod filter_options;
mod history;
mod inputs;
mod interrupt;
mod lib;
mod man;
mod page_options;
mod peak;
mod pins;
mod programs;
mod report;
mod run;
mod scaling;
mod seconds;
mod store;
mod view_options;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::render::terminal::Terminal;

/// Names every GPU and HPC kernel by the source line that launches it.
#[derive(Parser)]
#[command(name = "kernscope", version, max_term_width = 110)]
#[command(after_help = "\
Examples:
  kernscope run -- ./app input.txt
  kernscope report report.nsys-rep --view tree
  kernscope code diff before.cubin after.cubin
  kernscope bisect --package GPUCompiler --good 0.16.4 --bad 0.17.1 -- julia test.jl

Exits with 0 if all is fine, 1 on a difference or a failed gate, and 2 on trouble; `run` exits as its program did.")]
pub struct Cli {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    Run(Box<run::Arguments>),
    Report(report::Arguments),
    Compare(compare::Arguments),
    History(history::Arguments),
    Scaling(scaling::Arguments),
    Export(export::Arguments),
    Code(code::Arguments),
    Peak(peak::Arguments),
    Env(env::Arguments),
    Pins(pins::Arguments),
    Bisect(Box<bisect::Arguments>),
    Lib(lib::Arguments),
    Completions(completions::Arguments),
    Man(man::Arguments),
}

impl Cli {
    pub fn execute(self) -> anyhow::Result<Outcome> {
        match self.verb {
            Verb::Run(arguments) => run::execute(*arguments),
            Verb::Report(arguments) => report::execute(arguments),
            Verb::Compare(arguments) => compare::execute(arguments),
            Verb::History(arguments) => history::execute(arguments),
            Verb::Scaling(arguments) => scaling::execute(arguments),
            Verb::Export(arguments) => export::execute(arguments),
            Verb::Code(arguments) => code::execute(arguments),
            Verb::Peak(arguments) => peak::execute(arguments),
            Verb::Env(arguments) => env::execute(arguments),
            Verb::Pins(arguments) => pins::execute(arguments),
            Verb::Bisect(arguments) => bisect::execute(*arguments),
            Verb::Lib(arguments) => lib::execute(arguments),
            Verb::Completions(arguments) => completions::execute(arguments),
            Verb::Man(arguments) => man::execute(arguments),
        }
    }
}

/// How a verb ended, short of trouble (which is an error, and exit code 2).
pub enum Outcome {
    /// Fine, or no difference.
    Fine,
    /// A difference, or a failed gate.
    Different,
    /// The exit code of the program that was run.
    Program(u8),
}

impl Outcome {
    /// The verdict of a report that was `written`. A reader that has seen enough does not change it.
    fn of_report(written: io::Result<()>, has_failed: bool) -> io::Result<Outcome> {
        match written {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
            _ => Ok(if has_failed { Outcome::Different } else { Outcome::Fine }),
        }
    }
}

/// Writes a report to standard output, and then its warnings to standard error.
fn print(report: &str, warnings: &[String]) -> io::Result<()> {
    io::stdout().write_all(report.as_bytes())?;
    warnings.iter().try_for_each(|it| write!(io::stderr(), "{}", Terminal::stderr().warning(it)))
}

impl From<Outcome> for ExitCode {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Fine => ExitCode::SUCCESS,
            Outcome::Different => ExitCode::FAILURE,
            Outcome::Program(code) => ExitCode::from(code),
        }
    }
}
