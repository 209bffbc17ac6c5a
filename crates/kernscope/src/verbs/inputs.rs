//! Opens the profiles on a command line, with a progress bar and with nsys at hand.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Context;
use kernscope_formats::{Host, OpenError, Options};
use kernscope_profile::job::read::RankProgress;
use kernscope_profile::{Profile, Trace};

use crate::render::progress::Progress;
use crate::render::units;

/// The sum of the profiles in `paths`, for any verb.
pub fn open(paths: &[impl AsRef<Path>], options: Options) -> Result<Profile, OpenError> {
    kernscope_formats::open_all(paths, Options { host: &Progress::start(), ..options })
}

/// Like [`open`], but each run stays apart.
pub fn open_runs(paths: &[impl AsRef<Path>]) -> Result<Vec<Profile>, OpenError> {
    open_runs_with(paths, Options::default())
}

/// Likewise, with options.
pub fn open_runs_with(
    paths: &[impl AsRef<Path>],
    options: Options,
) -> Result<Vec<Profile>, OpenError> {
    kernscope_formats::open_runs(paths, Options { host: &Progress::start(), ..options })
}

/// The launches of a profile that was opened from `paths`.
pub fn trace<'a>(profile: &'a Profile, paths: &[PathBuf]) -> anyhow::Result<&'a Trace> {
    profile.trace.as_ref().with_context(|| {
        let subject = match paths {
            [path] => path.display().to_string(),
            _ => "one of the profiles".into(),
        };
        match profile.source {
            Some(_) => format!("{subject} holds no trace, only sums"),
            None => format!("{subject} holds no trace; record one with `kernscope run --trace`"),
        }
    })
}

impl RankProgress for Progress {
    fn advance_ranks(&self, rank: u32, size: Option<u32>) {
        let of = |size: u32| format!(" of {}", units::count(size.into()));
        self.say_when_due(|| {
            format!(
                "Reading rank {}{}",
                units::count(rank.into()),
                size.map(of).unwrap_or_default()
            )
        });
    }
}

impl Host for Progress {
    fn expect(&self, bytes: Option<u64>) {
        Progress::expect(self, bytes);
    }

    fn advance(&self, bytes: u64) {
        Progress::advance(self, bytes);
    }

    fn advance_table(&self, table: &str, rows: u64) {
        self.say_when_due(|| format!("Reading {table}: {} rows", units::count(rows)));
    }

    fn export_nsys(&self, report: &Path, sqlite: &Path) -> Result<(), String> {
        self.say("Converting the report with `nsys export`");
        // An absolute path cannot be taken for an option.
        let output = std::path::absolute(report).and_then(|report| {
            let mut nsys = Command::new("nsys");
            nsys.args(["export", "--type", "sqlite", "--output"]).arg(sqlite).arg(report);
            nsys.stdin(Stdio::null()).output()
        });
        match output {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err("nsys is not on the PATH".into())
            }
            Err(error) => Err(format!("nsys did not start ({error})")),
            Ok(output) if output.status.success() && sqlite.is_file() => Ok(()),
            Ok(output) => {
                let said =
                    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
                let last = said.lines().rfind(|line| !line.trim().is_empty());
                Err(format!(
                    "`nsys export` failed ({})",
                    last.map_or(output.status.to_string(), |it| it.trim().into())
                ))
            }
        }
    }
}
