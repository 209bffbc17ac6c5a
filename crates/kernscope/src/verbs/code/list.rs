//! `kernscope code list`.

use std::io::{self, Write};
use std::path::PathBuf;

use super::options::Which;
use crate::render::code::{document, kernels};
use crate::render::json;
use crate::render::terminal::Terminal;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope code list libsolver.so
  kernscope code list app --arch sm_90 --all")]
pub struct Arguments {
    /// A listing or a binary; `-` is standard input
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
        let program = self.which.read(&self.file)?;
        let mut functions = if self.all { program.functions() } else { program.kernels() };
        if let Some(pattern) = self.which.pattern() {
            functions = pattern.select(functions, |&function| vec![function])?;
        }
        if self.json {
            return Ok(json::write(io::stdout(), &program.warnings, &document::list(&functions))?);
        }
        super::warn(&program.warnings)?;
        Ok(io::stdout().write_all(kernels::list(&functions, Terminal::stdout()).as_bytes())?)
    }
}
