//! The command line. A new verb is one module, one variant and one match arm.

mod bisect;
mod code;
mod env;
mod export;
mod filter_options;
mod inputs;
mod interrupt;
mod lib;
mod pins;
mod report;
mod run;
mod seconds;
mod view_options;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Names every GPU and HPC kernel by the source line that launches it.
#[derive(Parser)]
#[command(name = "kernscope", version, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    Run(run::Arguments),
    Report(report::Arguments),
    Export(export::Arguments),
    Code(code::Arguments),
    Env(env::Arguments),
    Pins(pins::Arguments),
    Bisect(Box<bisect::Arguments>),
    Lib(lib::Arguments),
}

impl Cli {
    pub fn execute(self) -> anyhow::Result<Outcome> {
        match self.verb {
            Verb::Run(arguments) => run::execute(arguments),
            Verb::Report(arguments) => report::execute(arguments),
            Verb::Export(arguments) => export::execute(arguments),
            Verb::Code(arguments) => code::execute(arguments),
            Verb::Env(arguments) => env::execute(arguments),
            Verb::Pins(arguments) => pins::execute(arguments),
            Verb::Bisect(arguments) => bisect::execute(*arguments),
            Verb::Lib(arguments) => lib::execute(arguments),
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

impl From<Outcome> for ExitCode {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Fine => ExitCode::SUCCESS,
            Outcome::Different => ExitCode::FAILURE,
            Outcome::Program(code) => ExitCode::from(code),
        }
    }
}
