//! The options that the actions of `kernscope code` share.

use std::path::Path;

use anyhow::Context;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use kernscope_code::stats::LaunchChoices;
use kernscope_code::view::{Cleanup, DebugDisplay, Detail};
use kernscope_code::{Function, Language, Pattern, Program, Selection};
use kernscope_formats::{Cause, Options};
use kernscope_profile::Fault;

use super::kept::{self, KeptFunctions};
use crate::verbs::{inputs, programs};

/// A parser for the words of `choices`, each of which may come with help.
pub fn one_of<Choice: Clone + Send + Sync + 'static>(
    choices: impl IntoIterator<Item = (Choice, &'static str, Option<&'static str>)>,
) -> impl TypedValueParser<Value = Choice> {
    let choices: Vec<_> = choices.into_iter().collect();
    let words = choices.iter().map(|&(_, word, help)| PossibleValue::new(word).help(help));
    PossibleValuesParser::new(words).try_map(move |word| {
        let chosen = choices.iter().find(|choice| choice.1 == word);
        chosen.map(|choice| choice.0.clone()).ok_or("not one of the possible values")
    })
}

#[derive(clap::Args)]
pub struct Which {
    /// Only the kernels with this name, or else with this in their name; `*` stands for any text. In
    /// a profile, FILE:LINE too
    #[arg(short, long, value_name = "PATTERN")]
    kernel: Option<String>,
    /// Only the code for this target, such as sm_80 or gfx90a
    #[arg(long)]
    arch: Option<String>,
    /// Only this level, of those that the file holds
    #[arg(long, value_parser = one_of(Language::ALL.map(|(language, word)| (language, word, None))))]
    level: Option<Language>,
}

pub type Select =
    fn(&'static Program, Option<&Pattern>) -> Result<Vec<Function<'static>>, kernscope_code::Error>;

impl Which {
    /// What `select` picks in a listing or a binary, or the code behind a profile's rows.
    pub fn find(&self, path: &Path, select: Select) -> anyhow::Result<KeptFunctions> {
        self.find_with(path, select, false)
    }

    /// Like [`Which::find`], without the minutes that nvdisasm takes over a whole library.
    pub fn find_names(&self, path: &Path, select: Select) -> anyhow::Result<KeptFunctions> {
        self.find_with(path, select, self.kernel.is_none())
    }

    fn find_with(
        &self,
        path: &Path,
        select: Select,
        wants_names: bool,
    ) -> anyhow::Result<KeptFunctions> {
        let cannot_read = || format!("cannot read {}", path.display());
        let of_profile = |profile| {
            kept::functions(profile, self.kernel.as_deref(), self.selection(None))
                .with_context(cannot_read)
        };
        if path.is_dir() {
            match inputs::open(&[path], Options::default()) {
                Err(error) if matches!(error.cause, Cause::Own(Fault::NoRecording)) => {}
                opened => return of_profile(opened?),
            }
        }
        let bytes = programs::contents(path).with_context(cannot_read)?;
        if kernscope_formats::is_own(&bytes) {
            // A rank's code lies beside its file, and a pipe cannot be read again.
            return of_profile(match path.is_file() {
                true => inputs::open(&[path], Options::default())?,
                false => kernscope_formats::open_bytes(&bytes).with_context(cannot_read)?,
            });
        }
        let skips_nvdisasm = wants_names && programs::is_large(&bytes);
        let selection = Selection { skips_nvdisasm, ..self.selection(self.pattern()) };
        let parsed = programs::parse(&bytes, &selection);
        if let Err(error) = &parsed
            && matches!(error.downcast_ref(), Some(kernscope_code::Error::Unrecognised))
            && let Ok(profile) = kernscope_formats::open_bytes(&bytes)
        {
            return of_profile(profile);
        }
        let program = parsed.with_context(cannot_read)?;
        Ok(KeptFunctions {
            functions: select(program, self.pattern().as_ref())?,
            warnings: program.warnings.clone(),
        })
    }

    pub fn pattern(&self) -> Option<Pattern> {
        self.kernel.clone().map(Pattern::new)
    }

    /// The code that the options leave of the file.
    pub fn read(&self, path: &Path) -> anyhow::Result<&'static Program> {
        programs::open(path, &self.selection(self.pattern()))
    }

    /// Like [`Which::read`], with every kernel: a diff finds renamed ones by their content.
    pub fn read_all(&self, path: &Path) -> anyhow::Result<&'static Program> {
        programs::open(path, &self.selection(None))
    }

    fn selection(&self, kernel: Option<Pattern>) -> Selection {
        Selection { arch: self.arch.clone(), language: self.level, kernel, skips_nvdisasm: false }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cleanup")]
pub struct Cleaning {
    /// What to do with debug information
    #[arg(long, default_value = "drop", value_name = "MODE", value_parser = one_of([
        (DebugDisplay::Drop, "drop", Some("Leave it out")),
        (DebugDisplay::Keep, "keep", Some("Show it as the compiler wrote it")),
        (DebugDisplay::Source, "source", Some("Show source lines in its place")),
    ]))]
    debug: DebugDisplay,
    /// Cleanups to leave undone, separated by commas
    #[arg(long, value_delimiter = ',', value_name = "WHAT", value_parser = one_of(
        Detail::ALL.map(|(detail, word, help)| (Some(detail), word, Some(help)))
            .into_iter().chain([(None, "all", Some("All of these"))])
    ))]
    keep: Vec<Option<Detail>>,
}

impl Cleaning {
    pub fn cleanup(&self) -> Cleanup {
        let mut cleanup = Cleanup::default();
        cleanup.debug = self.debug;
        for (detail, ..) in Detail::ALL {
            cleanup.keep(detail, self.keep.contains(&Some(detail)) || self.keep.contains(&None));
        }
        cleanup
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Occupancy")]
pub struct Launching {
    /// Threads per block [default: the kernel's launch bound, or 256]
    #[arg(long, value_name = "THREADS", value_parser = clap::value_parser!(u64).range(1..=1024))]
    block_size: Option<u64>,
    /// Dynamic shared memory per block
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    dynamic_shared: u64,
}

impl Launching {
    pub fn launch(&self) -> LaunchChoices {
        LaunchChoices { block_size: self.block_size, dynamic_shared_bytes: self.dynamic_shared }
    }
}
