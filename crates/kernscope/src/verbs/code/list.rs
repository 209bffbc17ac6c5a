//! `kernscope code list`.

use std::io::{self, Write};
use std::path::PathBuf;

use super::kept::KeptFunctions;
use super::options::{Select, Which};
use crate::render::code::{document, kernels};
use crate::render::json;
use crate::render::terminal::Terminal;
use kernscope_code::{Error, Function, Pattern};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope code list libsolver.so
  kernscope code list app --arch sm_90 --all")]
pub struct Arguments {
    /// A listing, a binary or a profile; `-` is standard input
    file: PathBuf,
    #[command(flatten)]
    which: Which,
    /// List the functions that kernels call too
    #[arg(long)]
    all: bool,
    /// Write JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn execute(self) -> anyhow::Result<()> {
        let select: Select = match self.all {
            true => |program, pattern| among(program.functions(), pattern),
            false => |program, pattern| among(program.kernels(), pattern),
        };
        let find = if self.json { Which::find } else { Which::find_names };
        let KeptFunctions { functions, warnings } = find(&self.which, &self.file, select)?;
        if self.json {
            return Ok(json::write(io::stdout(), &warnings, &document::list(&functions))?);
        }
        super::warn(&warnings)?;
        Ok(io::stdout().write_all(kernels::list(&functions, Terminal::stdout()).as_bytes())?)
    }
}

fn among<'a>(
    functions: Vec<Function<'a>>,
    pattern: Option<&Pattern>,
) -> Result<Vec<Function<'a>>, Error> {
    match pattern {
        Some(pattern) => pattern.select(functions, |&function| vec![function]),
        None => Ok(functions),
    }
}
