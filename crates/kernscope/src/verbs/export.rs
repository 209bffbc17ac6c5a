//! `kernscope export`: a profile in a format that another tool reads.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use either::Either;
use kernscope_analysis::reshape;
use kernscope_formats::Options;
use kernscope_formats::export::{self, Sheet, cali, csv, folded, parquet, perfetto};
use kernscope_profile::named::{Clock, Named};
use kernscope_profile::reshape::each_rank;
use kernscope_profile::saving::{self, Product, SaveError};
use kernscope_profile::{Filter, Kind, Profile, Trace, runs};
use kernscope_site::Rules;

use super::filter_options::FilterOptions;
use super::view_options::SiteOptions;
use super::{Outcome, inputs};
use crate::render::sheets::ExportedTable;
use crate::render::terminal::Terminal;

const STANDARD_OUTPUT: &str = "-";

/// Write a profile in a format that another tool reads
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope export app.ksp --format perfetto -o app.json
  kernscope export report.sqlite --format folded -o - | flamegraph.pl > app.svg
  kernscope export trace.json.gz --format parquet --view trace -o launches.parquet
  kernscope export job --format csv --view api-calls --per rank --within step -o calls.csv")]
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

    /// For csv and parquet: give each rank or run its own rows, and a column that says which
    #[arg(long, value_enum, value_delimiter = ',', value_name = "WHAT")]
    per: Vec<Apart>,

    /// Export only this rank of a job
    #[arg(long, value_name = "N")]
    rank: Option<u32>,

    /// For folded: whose time to draw [default: the device's, if there is any]
    #[arg(long, value_enum)]
    clock: Option<Time>,

    #[command(flatten)]
    sites: SiteOptions,

    #[command(flatten)]
    filters: FilterOptions,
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
    /// kernscope's own profile, to keep a part of one or to save a recording
    Ksp,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Apart {
    Rank,
    Run,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Time {
    Device,
    Host,
}

pub fn execute(arguments: Arguments) -> anyhow::Result<Outcome> {
    arguments.check()?;
    let filter = arguments.filters.filter()?;
    let mut runs = arguments.open()?;
    // A rank is filtered by itself, as in `report --rank`.
    let unfiltered = arguments.splits_ranks().then(|| runs.clone());
    let mut rules = Vec::new();
    for run in &mut runs {
        let own = Rules::new(&run.patterns)?;
        reshape::apply_filter(&filter, run, &own)?;
        rules.push(own);
    }
    let mut warnings: Vec<String> = runs.iter().flat_map(|run| run.warnings.clone()).collect();
    warnings.dedup();
    if arguments.format == ExportFormat::Ksp {
        arguments.save_profile(runs)?;
    } else {
        let named: Vec<Named> =
            runs.iter().zip(&rules).map(|(run, it)| Named::new(run, it)).collect();
        let has_kernels =
            runs.iter().flat_map(|run| &run.nodes).any(|it| it.identity.kind == Kind::Kernel);
        let default = if has_kernels { ExportedTable::Kernels } else { ExportedTable::Tree };
        let view = arguments.view.unwrap_or(default);
        let of_run = |at: usize| match &unfiltered {
            Some(runs) => Either::Left(sheets_by_rank(&runs[at], &rules[at], &filter, view)),
            None => Either::Right(view.sheets(&named[at])),
        };
        let sheets = || {
            let of_all = (0..named.len()).flat_map(|at| of_run(at).map(move |sheet| (sheet, at)));
            of_all.map(|(sheet, at)| arguments.numbered(sheet, at))
        };
        write(&arguments, &named[0], sheets)?;
    }
    for warning in &warnings {
        write!(io::stderr(), "{}", Terminal::stderr().warning(warning))?;
    }
    Ok(Outcome::Fine)
}

fn sheets_by_rank<'a>(
    run: &'a Profile,
    rules: &'a Rules,
    filter: &'a Filter,
    view: ExportedTable,
) -> impl Iterator<Item = Sheet<'a>> {
    each_rank(run).flat_map(move |mut rank| {
        // The same filter has been applied to the whole run.
        let _ = reshape::apply_filter(filter, &mut rank, rules);
        let number = rank.rank_numbers().first().copied().unwrap_or(0);
        let named = Named::new(&rank, rules);
        let sheets = view.sheets(&named).map(|it| it.with_constant("rank", Some(number.into())));
        sheets.map(|sheet| -> Sheet<'a> { sheet.into_owned() }).collect::<Vec<_>>()
    })
}

fn write<'a, Sheets: Iterator<Item = Sheet<'a>>>(
    arguments: &Arguments,
    named: &Named,
    sheets: impl Fn() -> Sheets,
) -> anyhow::Result<()> {
    let &Arguments { profiles: ref paths, format, ref output, clock, .. } = arguments;
    let has_device = named.profile.nodes.iter().any(|node| node.measured.device.is_some());
    ensure!(has_device || clock != Some(Time::Device), "the profile has no time on a device");
    let clock = if has_device && clock != Some(Time::Host) { Clock::Device } else { Clock::Host };
    let mut stacks = Vec::new();
    if format == ExportFormat::Folded {
        folded::write(&mut stacks, named, clock)?;
    }
    let write = |out: &mut dyn Write| match format {
        ExportFormat::Perfetto => {
            perfetto::write(out, named, named.profile.trace.as_ref().unwrap_or(&Trace::default()))
        }
        ExportFormat::Folded => out.write_all(&stacks),
        ExportFormat::Cali => cali::write(out, named),
        ExportFormat::Csv => csv::write(out, sheets),
        ExportFormat::Parquet => parquet::write(out, sheets()),
        ExportFormat::Ksp => unreachable!("a profile is saved by `save_profile`"),
    };
    let written = if output == Path::new(STANDARD_OUTPUT) {
        let mut out = io::BufWriter::new(io::stdout().lock());
        write(&mut out).and_then(|()| out.flush()).map_err(anyhow::Error::from)
    } else {
        let new_stacks = str::from_utf8(&stacks).unwrap_or_default();
        let is_export = &|start: &str, end: &str| export::is_export(start, end, new_stacks);
        let product = Product::Export { is_export };
        saving::save(output, product, paths, write).map_err(|error| match error {
            // Unwrapped, so that a closed pipe is known for one.
            SaveError::Io(error) => error.into(),
            refusal => refusal.into(),
        })
    };
    written.with_context(|| format!("cannot write {}", output.display()))
}

impl Arguments {
    /// The runs, which are one unless they are to stay apart.
    fn open(&self) -> anyhow::Result<Vec<Profile>> {
        let (paths, patterns) = (&self.profiles, self.sites.patterns()?);
        let is_profile = self.format == ExportFormat::Ksp;
        let needs_trace =
            self.format == ExportFormat::Perfetto || self.view == Some(ExportedTable::Trace);
        let options = Options {
            keeps_trace: needs_trace || is_profile,
            keeps_runs: is_profile,
            rank: self.rank,
            ..Options::default()
        };
        let mut runs = match self.per.contains(&Apart::Run) {
            true => inputs::open_runs_with(paths, options)?,
            false => runs::split(inputs::open(paths, options)?),
        };
        for run in &mut runs {
            run.patterns.overlay(&patterns);
            if needs_trace {
                inputs::trace(run, paths)?;
            }
            let has_shares =
                run.ranks.len() < 2 || run.ranks.iter().any(|it| !it.shares.is_empty());
            ensure!(
                has_shares || !self.splits_ranks(),
                "the profile has only sums over its ranks; if it is several runs, give `--per rank,run`"
            );
        }
        Ok(runs)
    }

    /// A trace and the table of ranks have each rank apart as they are.
    fn splits_ranks(&self) -> bool {
        self.per.contains(&Apart::Rank)
            && !matches!(self.view, Some(ExportedTable::Trace | ExportedTable::Ranks))
    }

    /// `sheet` with the columns that say whose it is, given the index of its run.
    fn numbered<'a>(&self, mut sheet: Sheet<'a>, run: usize) -> Sheet<'a> {
        if self.rank.is_some() || self.per.contains(&Apart::Rank) {
            sheet = sheet.with_constant("rank", Some(self.rank.unwrap_or(0).into()));
        }
        if self.per.contains(&Apart::Run) {
            sheet = sheet.with_constant("run", Some(run as u64 + 1));
        }
        sheet
    }

    fn save_profile(&self, runs: Vec<Profile>) -> anyhow::Result<()> {
        // The file has no room for all that is known of these.
        ensure!(
            runs.iter().all(|run| run.source.is_none() && run.sum_of.is_empty()),
            "`--format ksp` takes one profile, job or recording of kernscope's own"
        );
        let saved = saving::set_aside(&self.output, Product::Profile)
            .and_then(|_| saving::save_profile(&self.output, &runs::join(runs)));
        saved.with_context(|| format!("cannot write {}", self.output.display()))
    }

    fn check(&self) -> anyhow::Result<()> {
        let is_table = matches!(self.format, ExportFormat::Csv | ExportFormat::Parquet);
        ensure!(
            is_table || self.view.is_none(),
            "`--view` is for `--format csv` and `--format parquet`"
        );
        ensure!(
            is_table || self.per.is_empty(),
            "`--per` is for `--format csv` and `--format parquet`"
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
        let is_profile = self.format == ExportFormat::Ksp;
        ensure!(
            !is_profile || self.output != Path::new(STANDARD_OUTPUT),
            "`--format ksp` needs the name of a file"
        );
        // Reading can take minutes. Earlier stacks are recognised only beside the new ones.
        if self.output != Path::new(STANDARD_OUTPUT) && self.format != ExportFormat::Folded {
            let is_export = &|start: &str, end: &str| export::is_export(start, end, "");
            let product = if is_profile { Product::Profile } else { Product::Export { is_export } };
            saving::check(&self.output, product, &self.profiles)
                .with_context(|| format!("cannot write {}", self.output.display()))?;
        }
        Ok(())
    }
}
