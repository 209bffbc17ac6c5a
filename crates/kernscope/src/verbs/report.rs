//! `kernscope report`: the views of a saved profile.

use std::io;
use std::path::PathBuf;

use anyhow::ensure;
use kernscope_profile::import;

use super::Outcome;
use super::view_options::ViewOptions;
use crate::render::report::View;
use crate::render::terminal::Terminal;

/// Show where the time went in a saved profile
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope report app.ksp
  kernscope report app.ksp --view tree
  kernscope report app.ksp --skip 'launch_*' --json")]
pub struct Arguments {
    /// A profile, or a recording that the library left
    profile: PathBuf,

    #[command(flatten)]
    options: ViewOptions,
}

pub fn execute(arguments: Arguments) -> anyhow::Result<Outcome> {
    let Arguments { profile: path, options } = arguments;
    let patterns = options.patterns()?;
    let mut profile = import::open(&path)?;
    ensure!(
        options.view != View::Trace || profile.trace.is_some(),
        "{} holds no trace; record one with `kernscope run --trace`",
        path.display()
    );
    profile.patterns.overlay(&patterns);
    options.show(&profile, None, io::stdout().lock(), Terminal::stdout())?;
    Ok(Outcome::Fine)
}
