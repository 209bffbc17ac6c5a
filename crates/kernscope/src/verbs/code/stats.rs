//! `kernscope code stats`.

use std::io::{self, Write};
use std::path::PathBuf;

use rayon::prelude::*;

use super::kept::KeptFunctions;
use super::options::{Launching, Which};
use crate::render::code::{document, kernels};
use crate::render::json;
use crate::render::terminal::Terminal;
use kernscope_code::Program;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope code stats kernels.cubin
  kernscope code stats app --kernel sweep --block-size 128")]
pub struct Arguments {
    /// A listing, a binary or a profile; `-` is standard input
    file: PathBuf,
    #[command(flatten)]
    which: Which,
    /// Break each kernel down by instruction class and memory space [default: with --kernel, or for
    /// a lone kernel]
    #[arg(long)]
    detail: bool,
    /// Write JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    launching: Launching,
}

impl Arguments {
    pub fn execute(self) -> anyhow::Result<()> {
        let KeptFunctions { functions, warnings } = self.which.find(&self.file, Program::select)?;
        let (functions, pattern) = (functions.into_par_iter(), self.which.pattern());
        let rows: Vec<_> =
            functions.map(|function| (function, function.stats(self.launching.launch()))).collect();
        if self.json {
            return Ok(json::write(io::stdout(), &warnings, &document::stats(&rows))?);
        }
        super::warn(&warnings)?;
        let terminal = Terminal::stdout();
        let text = if self.detail || pattern.is_some() || rows.len() == 1 {
            let details = rows.iter().map(|(function, stats)| {
                kernels::heading(*function, terminal) + &kernels::detail(stats, terminal)
            });
            details.collect::<Vec<_>>().join("\n")
        } else {
            kernels::summary(&rows, terminal)
        };
        Ok(io::stdout().write_all(text.as_bytes())?)
    }
}
