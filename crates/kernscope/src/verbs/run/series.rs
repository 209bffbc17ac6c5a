//! The runs of `--repeat`: whether there is to be another, and which of them count.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::AsFd;

use kernscope_profile::{Ending, Kind, Profile, runs};

pub struct Series {
    wanted: usize,
    runs: Vec<Profile>,
    /// Standard input and its position at the start, if it is a file that each run can read anew.
    input: Option<(File, u64)>,
}

impl Series {
    pub fn of(wanted: u32) -> Self {
        let input = || {
            let mut file = File::from(io::stdin().as_fd().try_clone_to_owned().ok()?);
            let start = file.stream_position().ok()?;
            Some((file, start))
        };
        Series { wanted: wanted as usize, runs: Vec::new(), input: input() }
    }

    pub fn is_at_start(&self) -> bool {
        self.runs.is_empty()
    }

    /// Takes a finished run, and says whether to make another.
    pub fn add(&mut self, run: Profile, was_told_to_stop: bool) -> bool {
        if run.ending == Some(Ending::Exited(0)) && !was_told_to_stop {
            self.runs.push(run);
            let goes_on = self.runs.len() < self.wanted;
            if let Some((file, start)) = self.input.as_mut().filter(|_| goes_on) {
                let _ = file.seek(SeekFrom::Start(*start));
            }
            return goes_on;
        }
        let (number, wanted) = (self.runs.len() + 1, self.wanted);
        let fate = if was_told_to_stop { "was stopped" } else { "failed" };
        let result = if self.runs.is_empty() {
            self.runs.push(run);
            "no more were made"
        } else {
            "only the runs before it are kept"
        };
        if wanted > 1 {
            self.runs[0].warnings.push(format!("Run {number} of {wanted} {fate}, so {result}."));
        }
        false
    }

    pub fn so_far(&self) -> Profile {
        runs::join(self.runs.clone())
    }

    pub fn finish(mut self) -> Profile {
        let launches = |run: &Profile| -> u64 {
            let kernels = run.nodes.iter().filter(|node| node.identity.kind == Kind::Kernel);
            kernels.filter_map(|node| node.calls).sum()
        };
        let counts = || self.runs.iter().map(launches);
        if let Some((least, most)) = counts().min().zip(counts().max())
            && most - least > most / 20
        {
            let hint = match self.input {
                Some(_) => "",
                None => {
                    " If the program reads standard input, give it a file: a pipe is read once."
                }
            };
            self.runs[0].warnings.push(format!(
                "The runs did different work: they made from {least} to {most} launches.{hint}"
            ));
        }
        runs::join(self.runs)
    }
}
