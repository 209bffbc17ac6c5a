//! What `run` says on standard error, and how it exits.

use std::ffi::OsStr;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use kernscope_profile::saving::{self, Product};
use kernscope_profile::{Ending, Profile};

use crate::render::terminal::Terminal;
use crate::render::text::printable;
use crate::verbs::Outcome;
use crate::verbs::page_options::SavedPage;
use crate::verbs::view_options::ViewOptions;

pub fn exit_code(ending: Ending) -> Outcome {
    Outcome::Program(match ending {
        Ending::Signalled(signal) => 128u8.saturating_add(signal),
        Ending::Exited(code) => code,
        Ending::Running { .. } => unreachable!("the program has ended"),
    })
}

pub fn cannot_run(program: &OsStr, error: &io::Error) -> Outcome {
    say(format_args!("cannot run {}: {error}", program.display()));
    Outcome::Program(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
}

/// Where a run's result is, and the one that it has displaced.
#[derive(Default)]
pub struct Whereabouts {
    pub saved_at: Option<PathBuf>,
    pub earlier_at: Option<PathBuf>,
}

/// What is to be shown of a finished run.
#[derive(Clone, Copy)]
pub struct Showing<'a> {
    pub options: &'a ViewOptions,
    /// If not, there is only a page.
    has_report: bool,
}

impl<'a> Showing<'a> {
    /// `None` if there is nothing to show.
    pub fn of(options: &'a ViewOptions, has_report: bool) -> Option<Self> {
        (has_report || options.page.file.is_wanted()).then_some(Showing { options, has_report })
    }

    /// A closed standard error is no reason to change the exit status.
    pub fn show(self, profile: Profile, Whereabouts { saved_at, earlier_at }: Whereabouts) {
        let (options, inputs) = (self.options, saved_at.as_slice());
        let complain = |error| say(format_args!("{error:#}"));
        if !self.has_report {
            return options.save_page(profile, inputs).map_or_else(complain, SavedPage::announce);
        }
        if !options.json {
            let _ = writeln!(io::stderr());
        }
        let out = io::stderr().lock();
        let shown = options.show(profile, inputs, saved_at.as_deref(), out, Terminal::stderr());
        shown.unwrap_or_else(complain);
        if let Some(path) = saved_at.filter(|_| !options.json) {
            let name = |path: &Path| printable(&path.to_string_lossy()).to_string();
            let earlier = earlier_at.map(|it| format!("Earlier profile moved to {}\n", name(&it)));
            let earlier = earlier.unwrap_or_default();
            let _ = writeln!(io::stderr(), "\n{earlier}Profile saved to {}", name(&path));
        }
    }
}

/// Tells the user if the run did not get the name that was asked for.
pub fn say_if_moved(asked: &Path, given: &Path) {
    if asked != given {
        let (asked, given) = (asked.display(), given.display());
        say(format_args!("another run is using {asked}, so this one is saved to {given}"));
    }
}

/// Fails if saving `product` at `path` would destroy something.
pub fn check_output(path: &Path, product: Product) -> anyhow::Result<()> {
    saving::check(path, product, &[]).with_context(|| format!("cannot save to {}", path.display()))
}

pub fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "kernscope: {}", printable(&message.to_string()));
}
