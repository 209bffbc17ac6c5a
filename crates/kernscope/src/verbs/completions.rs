//! `kernscope completions`: a shell's completion script, made from the command line's definition.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Outcome};

/// Print the script that makes a shell complete kernscope's commands and options
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(kernscope completions bash)
  kernscope completions zsh > ~/.zfunc/_kernscope
  kernscope completions fish > ~/.config/fish/completions/kernscope.fish")]
pub struct Arguments {
    /// The shell to complete in
    shell: Shell,
}

pub fn execute(arguments: Arguments) -> anyhow::Result<Outcome> {
    // The generator panics when it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Cli::command(), "kernscope", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Outcome::Fine)
}
