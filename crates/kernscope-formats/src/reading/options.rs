//! What the caller of an import chooses, and what it is asked to do.

use std::path::Path;

use kernscope_profile::devices::RunSelection;
use kernscope_profile::job::read::{self, RankProgress};

/// The path that stands for standard input.
pub const STANDARD_INPUT: &str = "-";

/// What an import asks of the program around it.
pub trait Host: RankProgress {
    /// Says how many bytes are about to be read, if that is known.
    fn expect(&self, _bytes: Option<u64>) {}

    /// Says that so many more bytes have been read.
    fn advance(&self, _bytes: u64) {}

    /// Says how far the reading of a database's table has come, which bytes cannot tell.
    fn advance_table(&self, _table: &str, _rows: u64) {}

    /// Turns an `.nsys-rep` into an SQLite file, or says why not.
    fn export_nsys(&self, _report: &Path, _sqlite: &Path) -> Result<(), String> {
        Err("only nsys can read it".into())
    }
}

impl Host for () {}

/// How to import.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Whether to keep each launch of a trace, which takes a few bytes each.
    pub keeps_trace: bool,
    /// Whether the runs of a repeated command stay apart. If not, their mean is given.
    pub keeps_runs: bool,
    /// The one rank to give, by its number.
    pub rank: Option<u32>,
    /// The part of a trace whose devices' time is wanted. The nodes are of the whole trace.
    pub selection: RunSelection<'a>,
    /// See [`Host`].
    pub host: &'a dyn Host,
}

impl Default for Options<'_> {
    fn default() -> Self {
        let selection = RunSelection::default();
        Options { keeps_trace: false, keeps_runs: false, rank: None, selection, host: &() }
    }
}

impl<'a> Options<'a> {
    pub(crate) fn for_job(self) -> read::JobOptions<'a> {
        let Options { keeps_trace, keeps_runs, rank, host, .. } = self;
        read::JobOptions { keeps_trace, keeps_runs, rank, progress: host }
    }
}
