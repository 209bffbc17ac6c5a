//! `kernscope scaling`: what keeps a larger job from being that much faster.

use std::io::{self, Write};

use anyhow::{Result, anyhow};
use kernscope_analysis::followed::KnownRows;
use kernscope_analysis::scaling::{ScaleBy, Scaling, ScalingRun};

use super::Outcome;
use super::page_options::PageFile;
use super::store::StoreOptions;
use crate::render::compare::blocks::{self, OutputBlock};
use crate::render::terminal::Terminal;
use crate::render::{html, scaling as render};

/// Show how the run and each kernel speed up with more ranks or threads, and where time is lost
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope run -o sizes/64 -- mpirun -np 64 ./app      (for each size)
  kernscope scaling sizes
  kernscope scaling one.ksp two.ksp four.ksp --by threads --html scaling.html
  kernscope scaling sizes --by gpus --weak")]
pub struct Arguments {
    /// What a run's size is: `ranks`, `threads`, or the key of a `run --tag` [default: whichever differs]
    #[arg(long, value_name = "ranks|threads|TAG")]
    by: Option<String>,
    /// The problem grew with the job, so the ideal time stays the same
    #[arg(long)]
    weak: bool,
    /// Show this many rows in each table; 0 for all [default: 10]
    #[arg(long, value_name = "ROWS")]
    top: Option<usize>,
    /// Print JSON instead of tables
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    page: PageFile,
    #[command(flatten)]
    store: StoreOptions,
}

pub fn execute(arguments: Arguments) -> Result<Outcome> {
    let files = arguments.store.named_files();
    arguments.page.check(&files)?;
    let known = KnownRows::default();
    let mut store = arguments.store.read(|paths, runs| ScalingRun::of(paths, runs, &known))?;
    let by = arguments.by.map(|name| match &*name {
        "ranks" => ScaleBy::Ranks,
        "threads" => ScaleBy::Threads,
        _ => ScaleBy::Tag(name),
    });
    let mut warnings: Vec<String> = store.damaged.into_iter().chain(store.foreign).collect();
    // What was left out may be why there is no study.
    let scaling =
        Scaling::of(&mut store.runs, by, arguments.weak, &mut warnings).map_err(|error| {
            anyhow!("{}", [&[error.to_string()], &warnings[..]].concat().join("\n"))
        })?;
    let page = arguments.page.save(&files, |out| html::scaling::write(out, &scaling, &warnings))?;
    let written = if arguments.json {
        render::json::write(io::stdout().lock(), &scaling, &warnings)
    } else {
        let mut all = render::blocks(&scaling, arguments.top);
        all.push(OutputBlock::Gap);
        all.extend(warnings.into_iter().map(OutputBlock::Warning));
        io::stdout().write_all(blocks::text(&all, Terminal::stdout()).as_bytes())
    };
    let outcome = Outcome::of_report(written, false)?;
    page.announce();
    Ok(outcome)
}
