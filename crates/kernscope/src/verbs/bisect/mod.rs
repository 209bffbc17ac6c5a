//! `kernscope bisect`: find the version or the commit that makes a test fail.

mod cause;
mod slower;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use crate::verbs::compare::percent;
use anyhow::{Context, Result, anyhow, bail};
use clap::{ArgGroup, ValueEnum};
use kernscope_env::bisect::{
    self, BisectOptions, End, Error, ExitCodeTest, PackageTool, SearchQuestion, Test, TrialVerdict,
};

use super::Outcome;
use super::interrupt::{self, INTERRUPTED};
use super::seconds::seconds;
use crate::render::bisect::SearchProgress;
use crate::render::terminal::Terminal;
use crate::render::{self, json};
use slower::SlowerTest;

/// Find the commit or the version that makes a test fail, and the pin that keeps users from it
#[derive(clap::Args)]
#[command(
    group = ArgGroup::new("search").required(true).multiple(true)
        .args(["package", "good_lock", "versions", "commits"]),
    after_help = "\
Examples:
  kernscope bisect --commits v1.2..main --build make --slower 10 --kernel hydro.c:859 -- ./hydro
  kernscope bisect --package GPUCompiler --good 0.16.4 --bad 0.17.1 -- julia test/gpu.jl
  kernscope bisect --good-lock old/uv.lock --bad-lock uv.lock -- srun -G1 pytest
  kernscope bisect --package torch --good 2.3.1 --bad 2.6.0 --slower 10 --kernel model.py:88 -- python train.py
  kernscope bisect --versions 11.8,12.0,12.2,12.4 -- bash -lc 'module load cuda/{} && make check'"
)]
pub struct Arguments {
    /// Search the commits that BAD has and GOOD lacks; with `GOOD..`, BAD is HEAD
    #[arg(long, value_name = "GOOD..BAD", value_parser = commit_range)]
    #[arg(conflicts_with_all = ["package", "versions", "good", "bad", "good_lock"])]
    commits: Option<(String, String)>,
    /// Search the published versions of this package, direct or indirect
    #[arg(long, value_name = "NAME")]
    package: Option<String>,
    /// A version that passes
    #[arg(long, value_name = "V")]
    good: Option<String>,
    /// A version that fails
    #[arg(long, value_name = "V")]
    bad: Option<String>,
    /// Search between this lock file, which passes, and --bad-lock
    #[arg(long, value_name = "FILE", requires = "bad_lock")]
    #[arg(conflicts_with_all = ["package", "versions", "good", "bad"])]
    good_lock: Option<PathBuf>,
    /// A lock file that fails
    #[arg(long, value_name = "FILE", requires = "good_lock")]
    bad_lock: Option<PathBuf>,
    /// Search this list, oldest first; the version replaces {} and is in KERNSCOPE_VERSION
    #[arg(long, value_name = "A,B,...", value_delimiter = ',')]
    versions: Vec<String>,
    /// The project, which is copied for each trial and never changed
    #[arg(long, value_name = "DIR", default_value = ".")]
    project: PathBuf,
    /// The package manager, where the project's files leave a choice
    #[arg(long)]
    manager: Option<ManagerName>,
    /// Install a Python project with this extra
    #[arg(long, value_name = "NAME")]
    extra: Vec<String>,
    /// Run this line of shell before each test, and skip what it fails for
    #[arg(long, value_name = "COMMAND")]
    build: Option<String>,
    /// Profile the test, and call a version bad if it is this much slower than the good end
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    slower: Option<f64>,
    /// Judge only the kernels at this FILE:LINE, in this function, or with this in their name
    #[arg(long, value_name = "PATTERN", requires = "slower")]
    kernel: Option<String>,
    /// How many runs to time for each version, and again while it is in doubt
    #[arg(long, value_name = "N", default_value_t = 5, requires = "slower")]
    #[arg(value_parser = clap::value_parser!(u32).range(2..=1000))]
    repeat: u32,
    /// Repeat trials until the answer is 99% sure
    #[arg(long)]
    flaky: bool,
    /// Stop a test that takes longer than this, such as 90, 20m or 2h
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    timeout: Option<Duration>,
    /// What a test that was stopped counts as
    #[arg(long, value_name = "VERDICT", default_value = "bad", requires = "timeout")]
    on_timeout: OnTimeout,
    /// Link this file or folder of the project into the copy, instead of copying it
    #[arg(long, value_name = "PATH")]
    share: Vec<PathBuf>,
    /// Where journals and scratch copies go [default: kernscope/bisect in the user's cache]
    #[arg(long, value_name = "DIR", env = "KERNSCOPE_WORK")]
    work: Option<PathBuf>,
    /// Start over, though the same search was interrupted
    #[arg(long)]
    fresh: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// The test: exit code 0 is good, 125 skips the version, and anything else is bad
    #[arg(value_name = "TEST", last = true, required = true)]
    test: Vec<OsString>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ManagerName {
    Julia,
    Cargo,
    Pip,
    Uv,
    Conda,
    Spack,
}

#[derive(Clone, Copy, ValueEnum)]
enum OnTimeout {
    Bad,
    Skip,
}

pub fn execute(arguments: Arguments) -> Result<Outcome> {
    let (question, options) = (arguments.question()?, arguments.options()?);
    let (program, words) = arguments.test.split_first().context("name the test after `--`")?;
    let command = ExitCodeTest {
        program: program.clone(),
        arguments: words.to_vec(),
        timeout: arguments.timeout,
        on_timeout: match arguments.on_timeout {
            OnTimeout::Bad => TrialVerdict::Bad,
            OnTimeout::Skip => TrialVerdict::Skip,
        },
    };
    let mut test: Box<dyn Test> = match arguments.slower {
        Some(percent) => {
            let (kernel, repeat) = (arguments.kernel.clone(), arguments.repeat);
            Box::new(SlowerTest { command, growth: percent / 100.0, kernel, repeat })
        }
        None => Box::new(command),
    };
    let mut progress = SearchProgress::new(Terminal::stderr());
    // A closed standard error is no reason to lose a day's search.
    let mut show =
        |event: bisect::SearchEvent| drop(io::stderr().write_all(progress.line(&event).as_bytes()));
    let mut report = match bisect::run(&question, &options, &mut *test, &mut show) {
        Ok(report) => report,
        Err(Error::Interrupted) => {
            writeln!(io::stderr(), "\nInterrupted. The same command goes on from here.")?;
            return Ok(INTERRUPTED);
        }
        Err(error) => return Err(arguments.explain(error)),
    };
    let mut kernels = Vec::new();
    if arguments.slower.is_some() {
        match cause::slower_kernels(&report, arguments.kernel.as_deref()) {
            Ok(found) => kernels = found,
            Err(error) => report.warnings.push(format!("The code was not compared: {error:#}.")),
        }
    }
    if arguments.json {
        json::write(
            io::stdout().lock(),
            &report.warnings,
            &render::bisect::json(&report, &kernels),
        )?;
    } else {
        writeln!(io::stderr())?;
        for warning in &report.warnings {
            write!(io::stderr(), "{}", Terminal::stderr().warning(warning))?;
        }
        write!(io::stdout(), "{}", render::bisect::report(&report, &kernels, Terminal::stdout()))?;
    }
    Ok(Outcome::Fine)
}

fn commit_range(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once("..") {
        Some((good, bad)) if !good.is_empty() && !bad.starts_with('.') => {
            Ok((good.into(), if bad.is_empty() { "HEAD" } else { bad }.into()))
        }
        _ => Err("expected two commits with two dots between them, such as v1.2..main"),
    }
}

impl Arguments {
    fn question(&self) -> Result<SearchQuestion> {
        if let Some((good, bad)) = self.commits.clone() {
            return Ok(SearchQuestion::Commits { good, bad });
        }
        let (package, good, bad) = (self.package.clone(), self.good.clone(), self.bad.clone());
        if let Some((good, bad)) = self.good_lock.clone().zip(self.bad_lock.clone()) {
            return Ok(SearchQuestion::Locks { good, bad });
        }
        if !self.versions.is_empty() {
            let list = self.versions.iter().map(|version| version.trim().to_owned()).collect();
            return Ok(SearchQuestion::Versions { list, package, good, bad });
        }
        let (Some(name), Some(good), Some(bad)) = (package, good, bad) else {
            bail!("--package needs a version that passes and one that fails: add --good and --bad");
        };
        Ok(SearchQuestion::Package { name, good, bad })
    }

    fn options(&self) -> Result<BisectOptions> {
        // The home folder, unlike /tmp, can be seen from a cluster's compute nodes.
        let cache =
            env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
        let work = self.work.clone().or(cache.map(|cache| cache.join("kernscope/bisect")));
        Ok(BisectOptions {
            project: self.project.clone(),
            work: work.context("there is no home folder; name a folder with --work")?,
            tool: self.manager.map(|manager| match manager {
                ManagerName::Julia => PackageTool::Julia,
                ManagerName::Cargo => PackageTool::Cargo,
                ManagerName::Pip => PackageTool::Pip,
                ManagerName::Uv => PackageTool::Uv,
                ManagerName::Conda => PackageTool::Conda,
                ManagerName::Spack => PackageTool::Spack,
            }),
            extras: self.extra.clone(),
            shared: self.share.clone(),
            build: self.build.clone(),
            flaky: self.flaky,
            fresh: self.fresh,
            stop: interrupt::flag()?,
        })
    }

    /// Adds what to try next, and the end of the log, to an end that is not as the user said.
    fn explain(&self, error: Error) -> anyhow::Error {
        let Error::WrongEnd { end, verdict, log, .. } = &error else { return error.into() };
        let advice = match (end, verdict) {
            (End::Good, _) | (_, TrialVerdict::Skip) if self.commits.is_some() => {
                "Each commit is tried in a copy with nothing built, so the test or --build has to \
                 build it. --share FILE gives every commit today's script or data."
            }
            (_, TrialVerdict::Skip) => "Choose an end that installs and runs.",
            (End::Good, _) => {
                "The test runs in a copy of the project, without its build folders and \
                 virtual environments."
            }
            (End::Bad, _) if self.slower.is_some() => {
                "It is not surely that much slower than the good end. Try a lower --slower, a \
                 higher --repeat, or --kernel."
            }
            (End::Bad, _) if self.bad.is_none() && !self.versions.is_empty() => {
                "If the fault is fixed by then, name a version that has it with --bad; if it \
                 shows only at times, add --flaky."
            }
            (End::Bad, _) => {
                "If it fails only at times, add --flaky. A path in the test that leads to the \
                 real project bypasses the copy."
            }
        };
        anyhow!("{error}\n{advice}{}", log.as_deref().map(tail).unwrap_or_default())
    }
}

fn tail(log: &Path) -> String {
    let text = String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).into_owned();
    let mut lines: Vec<&str> =
        text.lines().rev().filter(|line| !line.trim().is_empty()).take(12).collect();
    lines.reverse();
    match lines.is_empty() {
        true => String::new(),
        false => format!("\n\nThe end of {}:\n  {}", log.display(), lines.join("\n  ")),
    }
}
