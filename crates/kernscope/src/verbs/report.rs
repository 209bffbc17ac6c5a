//! `kernscope report`: the views of a saved profile.

use std::io;
use std::path::PathBuf;

use super::view_options::ViewOptions;
use super::{Outcome, inputs};
use crate::render::report::View;
use crate::render::terminal::Terminal;

/// Show where the time went in a saved profile, kernscope's or another tool's
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope report app.ksp
  kernscope report app.ksp --view tree
  kernscope report app.ksp --skip 'launch_*' --json
  kernscope report report.nsys-rep
  kernscope report traces/
  nsys stats report.sqlite | kernscope report -

Other tools' files are recognised by content, gzipped or not:
  NVIDIA    Nsight Systems (.nsys-rep, SQLite, `nsys stats`), ncu's CSV, nvprof's text and CSV
  AMD       rocprof's and rocprofv3's CSV, rocprofv3's JSON, rocpd databases
  PyTorch   profiler traces, and any other Chrome trace
  Caliper   .cali and split JSON
  Kokkos    the kernel timer's .dat, text and JSON; space-time-stack's text and JSON
  Julia     the tables of CUDA.@profile")]
pub struct Arguments {
    /// A profile, a recording, a folder of either, or `-` for standard input; several are summed as ranks
    #[arg(required = true, value_name = "PROFILE")]
    profiles: Vec<PathBuf>,

    #[command(flatten)]
    options: ViewOptions,
}

pub fn execute(arguments: Arguments) -> anyhow::Result<Outcome> {
    let Arguments { profiles: paths, options } = arguments;
    let patterns = options.patterns()?;
    let needs_trace = options.view == View::Trace;
    let mut profile = inputs::open(&paths, needs_trace)?;
    if needs_trace {
        inputs::trace(&profile, &paths)?;
    }
    profile.patterns.overlay(&patterns);
    options.show(&profile, None, io::stdout().lock(), Terminal::stdout())?;
    Ok(Outcome::Fine)
}
