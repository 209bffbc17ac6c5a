//! A progress bar on standard error, for reads that take long enough to wonder about.

use std::cell::Cell;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use super::terminal::Terminal;
use super::{text, units};

const DELAY: Duration = Duration::from_millis(300);
const INTERVAL: Duration = Duration::from_millis(100);
const BAR_CELLS: u64 = 30;
const CLEAR_LINE: &str = "\r\x1b[K";

/// Draws nothing unless standard error is a terminal, and leaves nothing when it is dropped.
pub struct Progress {
    total: Cell<Option<u64>>,
    done: Cell<u64>,
    /// When to draw next, if ever.
    due: Cell<Option<Instant>>,
    is_drawn: Cell<bool>,
}

impl Progress {
    /// Of no bytes yet.
    pub fn start() -> Self {
        let is_shown =
            io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|it| it != "dumb");
        let due = Cell::new(is_shown.then(|| Instant::now() + DELAY));
        Progress { total: Cell::new(None), done: Cell::new(0), due, is_drawn: Cell::new(false) }
    }

    /// Sets how many bytes there are, if that is known.
    pub fn expect(&self, total: Option<u64>) {
        self.total.set(total);
    }

    /// Counts more bytes as read.
    pub fn advance(&self, bytes: u64) {
        self.done.update(|done| done + bytes);
        self.say_when_due(|| line(self.done.get(), self.total.get()));
    }

    /// Shows a status, unless the work has only begun or the last one is still fresh.
    pub fn say_when_due(&self, status: impl FnOnce() -> String) {
        if self.due.get().is_some_and(|due| due <= Instant::now()) {
            self.due.set(Some(Instant::now() + INTERVAL));
            self.say(&status());
        }
    }

    /// Shows `status` in place of the bar.
    pub fn say(&self, status: &str) {
        if self.due.get().is_some() {
            let room = Terminal::stderr().width.map_or(usize::MAX, |width| width - 1);
            self.is_drawn.set(true);
            // The result does not depend on anyone's seeing this.
            let _ = write!(io::stderr(), "{CLEAR_LINE}{}", text::crop(status, room));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_drawn.get() {
            let _ = write!(io::stderr(), "{CLEAR_LINE}");
        }
    }
}

fn line(done: u64, total: Option<u64>) -> String {
    let Some(total) = total.filter(|&total| total >= done.max(1)) else {
        return format!("Reading {}", units::bytes(done));
    };
    let bar: String = (0..BAR_CELLS)
        .map(|cell| if cell * total < done * BAR_CELLS { '█' } else { '░' })
        .collect();
    format!("Reading {bar} {} of {}", units::bytes(done), units::bytes(total))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bar_needs_a_total() {
        let half = format!("Reading {}{} 1.00 MiB of 2.00 MiB", "█".repeat(15), "░".repeat(15));
        assert_eq!(line(1 << 20, Some(2 << 20)), half);
        assert_eq!(line(1 << 20, None), "Reading 1.00 MiB");
    }
}
