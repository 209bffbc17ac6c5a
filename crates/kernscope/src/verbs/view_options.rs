//! The options that `run` and `report` share.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::builder::FalseyValueParser;
use kernscope_analysis::{reshape, views};
use kernscope_formats::Options;
use kernscope_profile::Profile;
use kernscope_profile::named::Named;
use kernscope_site::{Patterns, Rules};

use super::filter_options::FilterOptions;
use super::page_options::{PageOptions, SavedPage};
use crate::config;
use crate::render::html;
use crate::render::report::{self, ReportLayout, View};
use crate::render::terminal::Terminal;

#[derive(clap::Args)]
#[command(next_help_heading = "View options")]
pub struct ViewOptions {
    /// What to show
    #[arg(long, value_enum, default_value_t, env = "KERNSCOPE_VIEW")]
    pub view: View,

    /// Show only this rank of a job
    #[arg(long, value_name = "N", env = "KERNSCOPE_RANK")]
    pub rank: Option<u32>,

    #[command(flatten)]
    sites: SiteOptions,

    /// Show kernel names and paths in full
    #[arg(long, value_parser = FalseyValueParser::new(), env = "KERNSCOPE_FULL_NAMES")]
    full_names: bool,

    /// Show at most this many rows in each table; 0 for all [default: what fits one screen]
    #[arg(long, value_name = "ROWS", env = "KERNSCOPE_TOP")]
    top: Option<usize>,

    /// Print JSON instead of tables
    #[arg(long, value_parser = FalseyValueParser::new(), env = "KERNSCOPE_JSON")]
    pub json: bool,

    #[command(flatten)]
    pub page: PageOptions,

    #[command(flatten)]
    pub filters: FilterOptions,
}

/// Which frames may name a launch.
#[derive(clap::Args)]
pub struct SiteOptions {
    /// Never name a launch by a function, file or library that matches this glob
    #[arg(long, value_name = "PATTERN", value_delimiter = ',', env = "KERNSCOPE_SKIP")]
    skip: Vec<String>,

    /// Count what matches this glob as your own code, even if it looks like a wrapper or a library
    #[arg(long, value_name = "PATTERN", value_delimiter = ',', env = "KERNSCOPE_KEEP")]
    keep: Vec<String>,

    /// Read patterns from this file instead of the nearest kernscope.toml
    #[arg(long, value_name = "FILE", env = "KERNSCOPE_CONFIG")]
    config: Option<PathBuf>,
}

impl SiteOptions {
    /// The patterns of the project's file, overlaid with those of the command line.
    pub fn patterns(&self) -> anyhow::Result<Patterns> {
        let mut patterns = config::patterns(self.config.as_deref())?;
        patterns.overlay(&self.given_patterns());
        Rules::new(&patterns)?;
        Ok(patterns)
    }

    fn given_patterns(&self) -> Patterns {
        let given =
            |list: &[String]| list.iter().filter(|text| !text.is_empty()).cloned().collect();
        Patterns { skip: given(&self.skip), keep: given(&self.keep) }
    }
}

impl ViewOptions {
    /// See [`SiteOptions::patterns`].
    pub fn patterns(&self) -> anyhow::Result<Patterns> {
        self.sites.patterns()
    }

    /// Whether what is shown has single launches in it.
    pub fn needs_trace(&self) -> bool {
        self.view == View::Trace || self.page.file.is_wanted()
    }

    /// How to open a profile that is to be shown in this way.
    pub fn for_opening(&self) -> Options<'static> {
        Options { keeps_trace: self.needs_trace(), rank: self.rank, ..Options::default() }
    }

    /// Writes only the page on `profile`, if one is wanted.
    pub fn save_page(&self, mut profile: Profile, inputs: &[PathBuf]) -> anyhow::Result<SavedPage> {
        let rules = reshape::prepare(&mut profile)?;
        let named = Named::new(&profile, &rules);
        self.write_page(&named, &self.warnings(&named), inputs)
    }

    fn write_page(
        &self,
        named: &Named,
        warnings: &[String],
        inputs: &[PathBuf],
    ) -> anyhow::Result<SavedPage> {
        self.page.file.save(inputs, |out| {
            let sources = self.page.sources(inputs, std::slice::from_ref(named.profile));
            html::report::write(out, named, warnings, sources)
        })
    }

    fn warnings(&self, named: &Named) -> Vec<String> {
        let profile = named.profile;
        let mut warnings = [profile.warnings.clone(), views::doubts(named)].concat();
        if !profile.nodes.is_empty() {
            let given = self.sites.given_patterns();
            let idle = Rules::unmatched(&given, &profile.frames).into_iter();
            warnings.extend(idle.map(|pattern| {
                format!(
                    "The pattern `{pattern}` matches no function, file or library on any stack."
                )
            }));
        }
        warnings
    }

    /// Writes the report on `profile`, by the profile's own patterns and filter. `inputs` are
    /// the files that it was read from.
    pub fn show(
        &self,
        mut profile: Profile,
        inputs: &[PathBuf],
        saved_at: Option<&Path>,
        out: impl Write,
        terminal: Terminal,
    ) -> anyhow::Result<()> {
        let is_whole_run = profile.filter.selection() == Default::default();
        profile.trace.take_if(|_| is_whole_run && !self.needs_trace());
        let rules = reshape::prepare(&mut profile)?;
        let named = Named::new(&profile, &rules);
        let warnings = self.warnings(&named);
        // The page comes first, since a reader of the text may leave early.
        let page = self.write_page(&named, &warnings, inputs);
        let layout =
            ReportLayout { view: self.view, full_names: self.full_names, top: self.top, terminal };
        if self.json {
            report::json::write(out, &named, self.view, &warnings, saved_at)?;
            return page.map(drop);
        }
        let mut out = io::BufWriter::new(out);
        out.write_all(report::text(&named, layout, &warnings).as_bytes())?;
        out.flush()?;
        page.map(SavedPage::announce)
    }
}
