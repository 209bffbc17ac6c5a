//! `kernscope report`: the views of a saved profile.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::ensure;
use kernscope_analysis::{reshape, views};
use kernscope_formats::Options;
use kernscope_profile::named::Named;
use kernscope_profile::{Filter, Profile};

use super::view_options::ViewOptions;
use super::{Outcome, inputs, seconds};
use crate::render::report::{View, variants};
use crate::render::terminal::Terminal;

/// Show where the time went in a saved profile, kernscope's or another tool's
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope report app.ksp
  kernscope report app.ksp --view tree
  kernscope report trace.json --view idle --from 12ms --to 15ms
  kernscope report app.ksp --skip 'launch_*' --json
  kernscope report app.ksp --html app.html
  kernscope report --check-variants seq.ksp cuda.ksp hip.ksp
  kernscope report job --view ranks
  kernscope report report.nsys-rep
  kernscope report traces/
  nsys stats report.sqlite | kernscope report -

Other tools' files are recognised by content, gzipped or not:
  NVIDIA    Nsight Systems (.nsys-rep, SQLite, `nsys stats`), ncu's and nvprof's text and CSV
  AMD       rocprof's and rocprofv3's CSV and JSON, rocpd databases, rocprof-compute's top kernels
  PyTorch   profiler traces, the table of key_averages()
  JAX       a trace or its log folder; any other Chrome trace is read too
  Caliper   .cali, split JSON, the runtime report
  Kokkos    the kernel timer's .dat, text and JSON; space-time-stack's text and JSON
  Julia     the tables of CUDA.@profile")]
pub struct Arguments {
    /// A profile, a recording, a folder of either, or `-` for standard input; several are summed as ranks
    #[arg(required = true, value_name = "PROFILE")]
    profiles: Vec<PathBuf>,

    /// List the regions and subkernels that some of the profiles have and others lack; exit 1 if any
    #[arg(long, conflicts_with = "html")]
    check_variants: bool,

    /// Show what the filters given to `kernscope run` left out
    #[arg(long)]
    unfiltered: bool,

    /// Show only what happened from this time on, counted from the start of the trace
    #[arg(long, value_name = "TIME", value_parser = seconds::instant_ns)]
    from: Option<u64>,

    /// Show only what happened up to this time
    #[arg(long, value_name = "TIME", value_parser = seconds::instant_ns)]
    to: Option<u64>,

    #[command(flatten)]
    options: ViewOptions,
}

pub fn execute(arguments: Arguments) -> anyhow::Result<Outcome> {
    if arguments.check_variants {
        return check_variants(&arguments);
    }
    arguments.options.page.file.check(&arguments.profiles)?;
    let profile = arguments.open(&arguments.profiles)?;
    arguments.options.show(
        profile,
        &arguments.profiles,
        None,
        io::stdout().lock(),
        Terminal::stdout(),
    )?;
    Ok(Outcome::Fine)
}

impl Arguments {
    fn open(&self, paths: &[PathBuf]) -> anyhow::Result<Profile> {
        let (patterns, filter) = (self.options.patterns()?, self.options.filters.filter()?);
        let filter = Filter { from_ns: self.from, to_ns: self.to, ..filter };
        let selection = filter.selection();
        ensure!(!selection.stretch().is_empty(), "`--to` must be later than `--from`");
        let usual = self.options.for_opening();
        let keeps_trace = usual.keeps_trace || selection != Default::default();
        let mut profile = inputs::open(paths, Options { keeps_trace, selection, ..usual })?;
        if self.options.view == View::Trace || self.from.or(self.to).is_some() {
            inputs::trace(&profile, paths)?;
        }
        profile.patterns.overlay(&patterns);
        if self.unfiltered || filter != Filter::default() {
            profile.filter = filter;
        }
        Ok(profile)
    }
}

fn check_variants(arguments: &Arguments) -> anyhow::Result<Outcome> {
    ensure!(
        arguments.profiles.len() > 1,
        "`--check-variants` needs a profile for each of two or more variants"
    );
    let mut profiles = Vec::new();
    for path in arguments.profiles.chunks(1) {
        let mut profile = arguments.open(path)?;
        let rules = reshape::prepare(&mut profile)?;
        profiles.push((profile, rules));
    }
    let named: Vec<Named> =
        profiles.iter().map(|(profile, rules)| Named::new(profile, rules)).collect();
    let names: Vec<String> =
        arguments.profiles.iter().map(|path| path.display().to_string()).collect();
    let of_variant = |(name, it): (&String, &Named)| {
        it.profile.warnings.iter().map(|text| format!("{name}: {text}")).collect::<Vec<_>>()
    };
    let warnings: Vec<String> = names.iter().zip(&named).flat_map(of_variant).collect();
    let (found, terminal) = (views::uneven(&named), Terminal::stdout());
    let written = if arguments.options.json {
        variants::json(io::stdout().lock(), &names, &found, &warnings)
    } else {
        let warnings: String = warnings.iter().map(|text| terminal.warning(text)).collect();
        write!(io::stdout(), "{}{warnings}", variants::text(&names, &found, terminal))
    };
    Ok(Outcome::of_report(written, !found.is_empty())?)
}
