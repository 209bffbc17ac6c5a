//! Samples the program while it sleeps, on a thread of its own.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;

use kernscope_record::sampling::Watcher;
use kernscope_record::settings::Start;

/// The thread ends when this is dropped.
pub struct Watch {
    _alive: Sender<()>,
}

impl Watch {
    /// If the system starts no thread, blocked time has no lines.
    pub fn start(folder: &Path, program: u32, start: Option<Start>) -> Watch {
        let (folder, (alive, told)) = (folder.to_owned(), mpsc::channel());
        let _ = thread::Builder::new().spawn(move || {
            let mut watcher = Watcher::new(&folder, program, start);
            while told.recv_timeout(watcher.look()) == Err(RecvTimeoutError::Timeout) {}
        });
        Watch { _alive: alive }
    }
}
