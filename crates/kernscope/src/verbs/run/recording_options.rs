//! The options that steer the library in the program.

use std::path::Path;
use std::time::Duration;

use clap::builder::FalseyValueParser;
use kernscope_record::monotonic_ns;
use kernscope_record::settings::{self, Start};
use serde::{Deserialize, Serialize};

use crate::verbs::seconds::in_seconds;

#[derive(clap::Args, Clone, Serialize, Deserialize)]
pub struct RecordingOptions {
    /// Also keep each launch, for `--view trace`
    #[arg(long, value_parser = FalseyValueParser::new(), env = settings::TRACE)]
    pub trace: bool,

    /// Take no samples of the threads' stacks
    #[arg(long, value_parser = FalseyValueParser::new(), env = "KERNSCOPE_NO_SAMPLING")]
    pub no_sampling: bool,

    /// Keep no kernel's code in the profile
    #[arg(long, value_parser = FalseyValueParser::new(), env = "KERNSCOPE_NO_CODE")]
    pub no_code: bool,

    /// Label the profile, for `history` and `scaling`; may be given several times
    #[arg(long = "tag", value_name = "KEY=VALUE", value_parser = super::origin::parse_tag)]
    #[arg(env = "KERNSCOPE_TAG")]
    pub tags: Vec<(String, String)>,

    /// Leave out the start: a time (`5s`, `200ms`), or a region's or kernel's first entries (`step:3`)
    #[arg(long, value_name = "WHEN", value_parser = parse_warm_up, env = "KERNSCOPE_START_AFTER")]
    start_after: Option<WarmUp>,

    /// Leave out everything until the program resumes, as with cudaProfilerStart or MPI_Pcontrol(1)
    #[arg(long, value_parser = FalseyValueParser::new(), env = "KERNSCOPE_START_PAUSED")]
    start_paused: bool,

    /// Pass regions and kernels on to `nvtx`, `roctx` or a Kokkos tool's library, labelled by site
    #[arg(long, value_name = "TOOL", value_parser = parse_tool, value_delimiter = ',', env = "KERNSCOPE_FORWARD")]
    pub forward: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum WarmUp {
    Time(Duration),
    Entries(String, u64),
}

impl RecordingOptions {
    /// For a program that starts now.
    pub fn start(&self) -> Option<Start> {
        match self.start_after.clone() {
            Some(WarmUp::Time(time)) => Some(Start::At(
                monotonic_ns().saturating_add(time.as_nanos().try_into().unwrap_or(u64::MAX)),
            )),
            Some(WarmUp::Entries(name, entries)) => Some(Start::After { name, entries }),
            None => self.start_paused.then_some(Start::Paused),
        }
    }
}

fn parse_warm_up(text: &str) -> Result<WarmUp, String> {
    if let Some(seconds) = in_seconds(text) {
        return Duration::try_from_secs_f64(seconds)
            .map(WarmUp::Time)
            .map_err(|error| error.to_string());
    }
    let counted = text.rsplit_once(':').filter(|(name, _)| !name.ends_with(':'));
    match counted.and_then(|(name, count)| Some((name, count.parse().ok()?))).unwrap_or((text, 1)) {
        ("", _) | (_, 0) => {
            Err("give a time such as `5s`, or a name and a count from 1 such as `step:3`".into())
        }
        (name, count) => Ok(WarmUp::Entries(name.into(), count)),
    }
}

fn parse_tool(text: &str) -> Result<String, String> {
    if matches!(text, "nvtx" | "roctx") {
        return Ok(text.into());
    }
    let path = Path::new(text).canonicalize().ok().filter(|path| path.is_file());
    let path = path
        .and_then(|path| path.into_os_string().into_string().ok())
        .filter(|path| !path.contains('\n'));
    path.ok_or_else(|| "it is not `nvtx`, `roctx` or the path of a Kokkos tool's library".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warm_up_is_a_time_or_a_count_of_entries() {
        let time = |ms| Ok(WarmUp::Time(Duration::from_millis(ms)));
        let entries = |name: &str, count| Ok(WarmUp::Entries(name.into(), count));
        assert_eq!(
            ["2", "1.5s", "250ms", "2min"].map(parse_warm_up),
            [time(2000), time(1500), time(250), time(120_000)]
        );
        assert_eq!(
            ["steps", "a::b:3", "a.c::3", "inf"].map(parse_warm_up),
            [entries("steps", 1), entries("a::b", 3), entries("a.c::3", 1), entries("inf", 1)]
        );
        assert!(["-1s", "step:0", ""].map(parse_warm_up).iter().all(Result::is_err));
    }
}
