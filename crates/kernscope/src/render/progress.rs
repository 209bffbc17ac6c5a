//! A progress bar on standard error, for reads that take long enough to wonder about.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::terminal::Terminal;
use super::{text, units};

const DELAY: Duration = Duration::from_millis(300);
const INTERVAL: Duration = Duration::from_millis(100);
const BAR_CELLS: u64 = 30;
const CLEAR_LINE: &str = "\r\x1b[K";

/// Draws nothing unless standard error is a terminal, and leaves nothing when it is dropped.
pub struct Progress(Mutex<State>);

#[derive(Default)]
struct State {
    total: Option<u64>,
    done: u64,
    /// When to draw next, if ever.
    due: Option<Instant>,
    is_drawn: bool,
}

impl Progress {
    /// Of no bytes yet.
    pub fn start() -> Self {
        let is_shown =
            io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|it| it != "dumb");
        let due = is_shown.then(|| Instant::now() + DELAY);
        Progress(Mutex::new(State { due, ..State::default() }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sets how many bytes there are, if that is known.
    pub fn expect(&self, total: Option<u64>) {
        self.state().total = total;
    }

    /// Counts more bytes as read.
    pub fn advance(&self, bytes: u64) {
        let mut state = self.state();
        state.done += bytes;
        let (done, total) = (state.done, state.total);
        drop(state);
        self.say_when_due(|| line(done, total));
    }

    /// Shows a status, unless the work has only begun or the last one is still fresh.
    pub fn say_when_due(&self, status: impl FnOnce() -> String) {
        let now = Instant::now();
        if self
            .state()
            .due
            .as_mut()
            .filter(|due| **due <= now)
            .map(|due| *due = now + INTERVAL)
            .is_some()
        {
            self.say(&status());
        }
    }

    /// Shows `status` in place of the bar.
    pub fn say(&self, status: &str) {
        let mut state = self.state();
        if state.due.is_some() {
            let room = Terminal::stderr().width.map_or(usize::MAX, |width| width - 1);
            state.is_drawn = true;
            // The result does not depend on anyone's seeing this.
            let _ = write!(io::stderr(), "{CLEAR_LINE}{}", text::crop(status, room));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.state().is_drawn {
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
