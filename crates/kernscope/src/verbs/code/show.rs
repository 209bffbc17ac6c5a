//! `kernscope code show`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::bail;
use kernscope_code::view::{self, Sources};

use super::kept::KeptFunctions;
use super::options::{Cleaning, Which};
use crate::render::code::{document, highlight, kernels};
use crate::render::json;
use crate::render::terminal::Terminal;
use kernscope_code::Program;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope code show kernels.ptx --kernel sweep
  kernscope code show app --arch sm_90 --level ptx --debug source")]
pub struct Arguments {
    /// A listing, a binary or a profile; `-` is standard input
    file: PathBuf,
    #[command(flatten)]
    which: Which,
    /// Write JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    cleaning: Cleaning,
}

impl Arguments {
    pub fn execute(self) -> anyhow::Result<()> {
        let KeptFunctions { functions, warnings } =
            self.which.find(&self.file, Program::select_readable)?;
        if functions.is_empty() {
            bail!("{}", warnings.join("\n"));
        }
        let (cleanup, mut sources) = (self.cleaning.cleanup(), Sources::default());
        let sections = view::sections(&functions, cleanup);
        let sections =
            sections.iter().map(|section| (section, section.lines(cleanup, &mut sources)));
        if self.json {
            return Ok(json::write(io::stdout(), &warnings, &document::show(sections))?);
        }
        super::warn(&warnings)?;
        let (terminal, mut out) = (Terminal::stdout(), BufWriter::new(io::stdout().lock()));
        for (at, (section, lines)) in sections.filter(|(_, lines)| !lines.is_empty()).enumerate() {
            let mut text = String::from(if at > 0 { "\n" } else { "" });
            if !section.is_preamble {
                text += &kernels::comment_heading(section.function, cleanup, terminal);
            }
            for line in lines {
                highlight::write(&line.text, highlight::Tint::None, terminal, &mut text);
                text.push('\n');
            }
            out.write_all(text.as_bytes())?;
        }
        Ok(out.flush()?)
    }
}
