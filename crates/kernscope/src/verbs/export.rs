//! `kernscope export`: a profile in a format that another tool reads.

use std::io::{self, IsTerminal, Write};
use std::iter::once;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use either::Either;
use kernscope_formats::Options;
use kernscope_formats::export::{self, Sheet, cali, csv, folded, parquet, perfetto};
use kernscope_profile::Kind;
use kernscope_profile::named::{Clock, Named};
use kernscope_profile::saving::{self, Product, SaveError};
use kernscope_site::Rules;

use super::view_options::SiteOptions;
use super::{Outcome, inputs};
use crate::render::terminal::Terminal;

const STANDARD_OUTPUT: &str = "-";

/// Write a profile in a format that another tool reads
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope export app.ksp --format perfetto -o app.json
  kernscope export report.sqlite --format folded -o - | flamegraph.pl > app.svg
  kernscope export trace.json.gz --format parquet --view trace -o launches.parquet")]
pub struct Arguments {
    /// Whatever `kernscope report` reads
    #[arg(required = true, value_name = "PROFILE")]
    profiles: Vec<PathBuf>,

    /// What to write
    #[arg(long, value_enum)]
    format: ExportFormat,

    /// Where to write it; `-` for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// For csv and parquet: what a row is [default: kernels, or tree if there are none]
    #[arg(long, value_enum)]
    view: Option<ExportedTable>,

    /// For folded: whose time to draw [default: the device's, if there is any]
    #[arg(long, value_enum)]
    clock: Option<Time>,

    #[command(flatten)]
    sites: SiteOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum ExportFormat {
    /// A timeline for Perfetto, with arrows from launches to kernels
    Perfetto,
    /// Folded stacks, for flame graphs
    Folded,
    /// Caliper's format, for Hatchet and Thicket
    Cali,
    /// A table for spreadsheets
    Csv,
    /// A table for DuckDB, Polars or Spark
    Parquet,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum ExportedTable {
    Kernels,
    Tree,
    Trace,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Time {
    Device,
    Host,
}

pub fn execute(arguments: Arguments) -> anyhow::Result<Outcome> {
    arguments.check()?;
    let Arguments { profiles: paths, format, output, view, clock, sites } = arguments;
    let (patterns, needs_trace) =
        (sites.patterns()?, format == ExportFormat::Perfetto || view == Some(ExportedTable::Trace));
    let mut profile =
        inputs::open(&paths, Options { keeps_trace: needs_trace, ..Options::default() })?;
    profile.patterns.overlay(&patterns);
    let launches = if needs_trace { inputs::trace(&profile, &paths)? } else { &Default::default() };
    let named = Named::new(&profile, &Rules::new(&profile.patterns)?);
    let has_device = profile.nodes.iter().any(|node| node.measured.device.is_some());
    ensure!(has_device || clock != Some(Time::Device), "the profile has no time on a device");
    let clock = if has_device && clock != Some(Time::Host) { Clock::Device } else { Clock::Host };
    let has_kernels = profile.nodes.iter().any(|node| node.identity.kind == Kind::Kernel);
    let sheets = || match view {
        Some(ExportedTable::Trace) => Either::Left(Sheet::trace(&named, launches)),
        Some(ExportedTable::Kernels) => Either::Right(once(Sheet::kernels(&named))),
        None if has_kernels => Either::Right(once(Sheet::kernels(&named))),
        Some(ExportedTable::Tree) | None => Either::Right(once(Sheet::tree(&named))),
    };
    let mut stacks = Vec::new();
    if format == ExportFormat::Folded {
        folded::write(&mut stacks, &named, clock)?;
    }
    let write = |out: &mut dyn Write| match format {
        ExportFormat::Perfetto => perfetto::write(out, &named, launches),
        ExportFormat::Folded => out.write_all(&stacks),
        ExportFormat::Cali => cali::write(out, &named),
        ExportFormat::Csv => csv::write(out, sheets),
        ExportFormat::Parquet => parquet::write(out, sheets()),
    };
    let written = if output == Path::new(STANDARD_OUTPUT) {
        let mut out = io::BufWriter::new(io::stdout().lock());
        write(&mut out).and_then(|()| out.flush()).map_err(anyhow::Error::from)
    } else {
        let new_stacks = str::from_utf8(&stacks).unwrap_or_default();
        let is_export = &|start: &str, end: &str| export::is_export(start, end, new_stacks);
        let product = Product::Export { is_export };
        saving::save(&output, product, &paths, write).map_err(|error| match error {
            // Unwrapped, so that a closed pipe is known for one.
            SaveError::Io(error) => error.into(),
            refusal => refusal.into(),
        })
    };
    written.with_context(|| format!("cannot write {}", output.display()))?;
    for warning in &profile.warnings {
        write!(io::stderr(), "{}", Terminal::stderr().warning(warning))?;
    }
    Ok(Outcome::Fine)
}

impl Arguments {
    fn check(&self) -> anyhow::Result<()> {
        let is_table = matches!(self.format, ExportFormat::Csv | ExportFormat::Parquet);
        ensure!(
            is_table || self.view.is_none(),
            "`--view` is for `--format csv` and `--format parquet`"
        );
        ensure!(
            self.format == ExportFormat::Folded || self.clock.is_none(),
            "`--clock` is for `--format folded`"
        );
        let is_on_screen = self.output == Path::new(STANDARD_OUTPUT) && io::stdout().is_terminal();
        ensure!(
            !is_on_screen || self.format != ExportFormat::Parquet,
            "Parquet is not text; give `-o` a file"
        );
        // Reading can take minutes. Earlier stacks are recognised only beside the new ones.
        if self.output != Path::new(STANDARD_OUTPUT) && self.format != ExportFormat::Folded {
            let is_export = &|start: &str, end: &str| export::is_export(start, end, "");
            saving::check(&self.output, Product::Export { is_export }, &self.profiles)
                .with_context(|| format!("cannot write {}", self.output.display()))?;
        }
        Ok(())
    }
}
