//! `kernscope peak`: measures the host and its OpenCL devices, and remembers the result.

use std::time::Duration;
use std::{env, io};

use anyhow::{Context, ensure};
use kernscope_env::peak::{Peak, host, opencl, remembered};
use kernscope_record::settings;

use super::Outcome;
use crate::render::peaks;
use crate::render::terminal::Terminal;

/// Measure the bandwidth and FLOP/s of this machine, which later runs on it are held against
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope peak
  srun --ntasks-per-node 1 --exclusive kernscope peak
  kernscope peak --show --json

It keeps every processor busy, and whatever else is running lowers the result. CUDA and HIP devices state their peaks.")]
pub struct Arguments {
    /// Measure nothing, and show what is remembered
    #[arg(long)]
    show: bool,

    /// Leave the OpenCL devices alone
    #[arg(long, conflicts_with = "show")]
    host_only: bool,

    /// For how long to measure the host, and each device
    #[arg(long, value_name = "TIME", default_value = "3s", value_parser = super::seconds::seconds)]
    time: Duration,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn execute(arguments: Arguments) -> anyhow::Result<Outcome> {
    let (found, closing) = if arguments.show { recall() } else { measure(&arguments)? };
    let warnings = peaks::warnings(&found, host::all_threads());
    if arguments.json {
        peaks::write_json(io::stdout(), &found, &warnings)?;
    } else {
        super::print(&peaks::text(&found, &closing, Terminal::stdout()), &warnings)?;
    }
    Ok(Outcome::Fine)
}

fn recall() -> (Vec<Peak>, String) {
    let found = remembered::recall(&remembered::this_machine());
    let closing = if found.is_empty() { "This machine has not been measured." } else { "" };
    (found, closing.into())
}

fn measure(arguments: &Arguments) -> anyhow::Result<(Vec<Peak>, String)> {
    ensure!(
        env::var_os(settings::RECORDING).is_none(),
        "this would disturb the run that is being recorded; run `kernscope peak` before `kernscope run`"
    );
    let _turn = remembered::take_turn();
    let keep = |peaks: &[Peak]| {
        remembered::remember(peaks)
            .context("cannot remember the peak; set XDG_CACHE_HOME to a writable folder")
    };
    // The host's is kept at once, since an OpenCL driver may crash.
    let mut found = vec![host::measure(arguments.time)];
    let mut path = keep(&found)?;
    if !arguments.host_only {
        found.extend(opencl::measure(arguments.time));
        path = keep(&found)?;
    }
    Ok((found, format!("Remembered for this machine in {}", path.display())))
}
