//! `kernscope code browse`: the terminal, and the loop that hands its keys to the browser.

mod browser;
mod screen;
mod subject;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::ensure;
use crossterm::event::{self, Event, KeyEventKind};
use crossterm::{cursor, execute, queue, terminal};
use kernscope_code::diff;

use self::browser::{Browser, MenuRow};
use self::subject::Browsed;
use super::options::{Cleaning, Launching, Which};
use crate::render::terminal::Terminal;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope code browse libsolver.so
  kernscope code browse app --arch sm_90
  kernscope code browse old.cubin new.cubin

Press ? in the browser for its keys.")]
pub struct Arguments {
    /// A listing or a binary; `-` is standard input
    file: PathBuf,
    /// A second build, to browse how it differs from the first
    after: Option<PathBuf>,
    #[command(flatten)]
    which: Which,
    #[command(flatten)]
    cleaning: Cleaning,
    #[command(flatten)]
    launching: Launching,
}

impl Arguments {
    /// What the first list holds, and the warnings.
    fn kernels(&self) -> anyhow::Result<(Vec<MenuRow<'static>>, Vec<String>)> {
        let pattern = self.which.pattern();
        let Some(after) = &self.after else {
            let program = self.which.read(&self.file)?;
            let kernels = program.select(pattern.as_ref())?.into_iter();
            let choices = kernels.map(|kernel| (Browsed::One(kernel), None));
            return Ok((choices.collect(), program.warnings.clone()));
        };
        let (before, after) = (self.which.read_all(&self.file)?, self.which.read_all(after)?);
        let comparison = diff::compare(before, after, pattern.as_ref())?;
        let choices = comparison.kernels.iter().map(|it| (Browsed::of_pair(it), Some(it.verdict)));
        Ok((
            choices.collect(),
            [&before.warnings[..], &after.warnings, &comparison.warnings].concat(),
        ))
    }

    pub fn execute(self) -> anyhow::Result<()> {
        ensure!(
            io::stdout().is_terminal(),
            "`code browse` needs a terminal; use `code show` in a pipe"
        );
        let (kernels, warnings) = self.kernels()?;
        super::warn(&warnings)?;
        let mut browser = Browser::new(kernels, self.cleaning.cleanup(), self.launching.launch());
        browser.notice = warnings.first().cloned();
        let _screen = FullScreen::enter()?;
        loop {
            let (width, height) = terminal::size()?;
            let size = Terminal { width: Some(width.into()), ..Terminal::stdout() };
            draw(&screen::rows(&mut browser, size, height.into()))?;
            if let Event::Key(key) = event::read()?
                && key.kind != KeyEventKind::Release
                && browser.press(key).is_break()
            {
                return Ok(());
            }
        }
    }
}

fn draw(rows: &[String]) -> io::Result<()> {
    let mut frame = Vec::new();
    for (row, text) in (0..).zip(rows) {
        queue!(frame, cursor::MoveTo(0, row), terminal::Clear(terminal::ClearType::CurrentLine))?;
        frame.extend(text.as_bytes());
    }
    io::stdout().write_all(&frame)?;
    io::stdout().flush()
}

/// Gives the terminal back as it was, however the browser ends.
struct FullScreen;

impl FullScreen {
    fn enter() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let screen = FullScreen;
        execute!(
            io::stdout(),
            terminal::EnterAlternateScreen,
            terminal::DisableLineWrap,
            cursor::Hide
        )?;
        Ok(screen)
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        // If the terminal is gone, there is nothing left to restore.
        let _ = execute!(
            io::stdout(),
            cursor::Show,
            terminal::EnableLineWrap,
            terminal::LeaveAlternateScreen
        );
        let _ = terminal::disable_raw_mode();
    }
}
