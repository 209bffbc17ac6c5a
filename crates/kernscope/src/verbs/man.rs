//! `kernscope man`: man pages, made from the command line's definition.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::{Command, CommandFactory};
use clap_mangen::Man;

use super::{Cli, Outcome};

/// Print a man page, or write them all to a folder
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope man code diff | man -l -
  kernscope man --dir ~/.local/share/man/man1")]
pub struct Arguments {
    /// The command whose page is printed [default: kernscope itself]
    command: Vec<String>,
    /// Write a page for each command here
    #[arg(long, value_name = "DIR", conflicts_with = "command")]
    dir: Option<PathBuf>,
}

pub fn execute(arguments: Arguments) -> anyhow::Result<Outcome> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    if let Some(folder) = arguments.dir {
        (fs::create_dir_all(&folder).and_then(|()| write_all(&root, &folder)))
            .with_context(|| format!("cannot write man pages in {}", folder.display()))?;
        return Ok(Outcome::Fine);
    }
    let command = arguments.command.iter().try_fold(&root, |parent, name| {
        let known = parent.get_bin_name().unwrap_or(parent.get_name());
        parent.find_subcommand(name).with_context(|| format!("`{known}` has no command `{name}`"))
    })?;
    io::stdout().write_all(page(command)?.as_bytes())?;
    Ok(Outcome::Fine)
}

fn man(command: &Command) -> Man {
    Man::new(command.clone()).source(concat!("kernscope ", env!("CARGO_PKG_VERSION")))
}

fn page(command: &Command) -> io::Result<String> {
    let mut roff = Vec::new();
    man(command).render(&mut roff)?;
    let roff = String::from_utf8_lossy(&roff);
    // By default the examples have no heading of their own, and are filled like prose.
    let Some((above, rest)) = roff.split_once(".SH EXTRA\nExamples:\n") else {
        return Ok(roff.into());
    };
    let lines = rest.split_inclusive('\n').take_while(|line| line.starts_with("  "));
    let (examples, below) = rest.split_at(lines.map(str::len).sum());
    Ok(format!("{above}.SH EXAMPLES\n.nf\n{examples}.fi\n{below}"))
}

fn write_all(command: &Command, folder: &Path) -> io::Result<()> {
    fs::write(folder.join(man(command).get_filename()), page(command)?)?;
    let mut shown = command.get_subcommands().filter(|inner| !inner.is_hide_set());
    shown.try_for_each(|inner| write_all(inner, folder))
}
