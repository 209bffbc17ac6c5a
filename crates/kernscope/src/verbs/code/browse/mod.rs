//! `kernscope code browse`: the terminal, and the loop that hands its keys to the browser.

mod browser;
mod screen;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::ensure;
use crossterm::event::{self, Event, KeyEventKind};
use crossterm::{cursor, execute, queue, terminal};

use self::browser::Browser;
use super::options::{Cleaning, Launching, Which};
use crate::render::terminal::Terminal;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope code browse libsolver.so
  kernscope code browse app --arch sm_90

Press ? in the browser for its keys.")]
pub struct Arguments {
    /// A listing or a binary; `-` is standard input
    file: PathBuf,
    #[command(flatten)]
    which: Which,
    #[command(flatten)]
    cleaning: Cleaning,
    #[command(flatten)]
    launching: Launching,
}

impl Arguments {
    pub fn execute(self) -> anyhow::Result<()> {
        ensure!(
            io::stdout().is_terminal(),
            "`code browse` needs a terminal; use `code show` in a pipe"
        );
        let program = self.which.read(&self.file)?;
        let kernels = program.select(self.which.pattern().as_ref())?;
        super::warn(&program.warnings)?;
        let mut browser = Browser::new(kernels, self.cleaning.cleanup(), self.launching.launch());
        browser.notice = program.warnings.first().cloned();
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
