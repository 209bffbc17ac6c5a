//! What an output stream can show: colour and width.

use std::env;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;

use anstyle::{AnsiColor, Style};

/// Titles and column headings.
pub const HEADING: Style = Style::new().bold();
/// Detail that the eye may pass over.
pub const FAINT: Style = Style::new().dimmed();
/// A place in the user's source.
pub const SITE: Style = AnsiColor::Cyan.on_default();
/// Worth a look.
pub const WARM: Style = AnsiColor::Yellow.on_default();
/// Most of the time, a regression or a removal.
pub const HOT: Style = AnsiColor::Red.on_default();
/// An improvement or an addition.
pub const GOOD: Style = AnsiColor::Green.on_default();

/// The abilities of one output stream. The default is a file: no colour, no width.
#[derive(Debug, Clone, Copy, Default)]
pub struct Terminal {
    /// Whether styles are shown.
    pub colour: bool,
    /// Columns to fit into, if there is a limit.
    pub width: Option<usize>,
}

impl Terminal {
    /// The abilities of standard output.
    pub fn stdout() -> Self {
        Self::of(io::stdout())
    }

    /// The abilities of standard error.
    pub fn stderr() -> Self {
        Self::of(io::stderr())
    }

    fn of(stream: impl AsFd + IsTerminal) -> Self {
        let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
        let is_dumb = env::var_os("TERM").is_some_and(|term| term == "dumb");
        let colour =
            !is_set("NO_COLOR") && (is_set("CLICOLOR_FORCE") || stream.is_terminal() && !is_dumb);
        let asked = env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let actual = terminal_size::terminal_size_of(stream).map(|(width, _)| width.0.into());
        Terminal { colour, width: asked.or(actual).filter(|&width| width > 0) }
    }

    /// `text` in `style` where colour is on. The text must already be printable.
    pub fn paint(self, style: Style, text: &str) -> String {
        if self.colour && !style.is_plain() && !text.is_empty() {
            format!("{style}{text}{style:#}")
        } else {
            text.to_owned()
        }
    }

    /// One warning, made printable and wrapped to the width, with its final newline.
    pub fn warning(self, message: &str) -> String {
        const PREFIX: &str = "warning:";
        let indent = PREFIX.len() + 1;
        let room = self.width.map_or(usize::MAX, |width| width.saturating_sub(indent).max(20));
        let lines = super::text::wrap(&super::text::printable(message), room);
        format!("{} {}\n", self.paint(WARM, PREFIX), lines.join(&format!("\n{:indent$}", "")))
    }
}
