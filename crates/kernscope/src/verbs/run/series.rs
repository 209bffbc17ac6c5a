//! The runs of `--repeat`: whether there is to be another, and which of them count.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::AsFd;

use kernscope_profile::{Ending, Lack, Profile, runs};

pub struct Repeats {
    wanted: usize,
    runs: Vec<Profile>,
    input: RewindableInput,
}

/// Standard input and its position at the start, if it is a file that each run can read anew.
pub struct RewindableInput(Option<(File, u64)>);

impl RewindableInput {
    pub fn note() -> Self {
        let position = |mut file: File| Some((file.stream_position().ok()?, file));
        let file = io::stdin().as_fd().try_clone_to_owned().ok().map(File::from);
        RewindableInput(file.and_then(position).map(|(start, file)| (file, start)))
    }

    pub fn rewind(&mut self) {
        if let Some((file, start)) = &mut self.0 {
            let _ = file.seek(SeekFrom::Start(*start));
        }
    }
}

/// What becomes of a series that the run of this number, from 1, has cut short.
pub fn what_is_kept(number: usize) -> &'static str {
    if number == 1 { "no more were made" } else { "only the runs before it are kept" }
}

/// Whether a run that ended so belongs to a series. Some programs always end with a status other than 0.
pub fn is_usual(ending: &Ending, first: Option<&Ending>) -> bool {
    ending.is_orderly() && first.is_none_or(|first| first == ending)
}

impl Repeats {
    pub fn of(wanted: u32) -> Self {
        Repeats { wanted: wanted as usize, runs: Vec::new(), input: RewindableInput::note() }
    }

    pub fn is_at_start(&self) -> bool {
        self.runs.is_empty()
    }

    /// Takes a finished run, and says whether to make another.
    pub fn add(&mut self, mut run: Profile, was_told_to_stop: bool) -> bool {
        let first = self.runs.first().and_then(|first| first.ending.as_ref());
        if run.ending.as_ref().is_some_and(|ending| is_usual(ending, first)) && !was_told_to_stop {
            self.runs.push(run);
            let goes_on = self.runs.len() < self.wanted;
            if goes_on {
                self.input.rewind();
            }
            return goes_on;
        }
        let (number, wanted) = (self.runs.len() + 1, self.wanted);
        let fate = match run.ending {
            _ if was_told_to_stop => "was stopped",
            Some(Ending::Exited(0)) => "ended with another status than the first",
            _ => "failed",
        };
        let result = what_is_kept(number);
        if self.runs.is_empty() {
            if was_told_to_stop {
                run.omissions.add(Lack::PartOfRun, "The program was told to stop.");
            }
            self.runs.push(run);
        }
        if wanted > 1 {
            self.runs[0]
                .leave_out(Lack::Runs, format!("Run {number} of {wanted} {fate}, so {result}."));
        }
        false
    }

    pub fn so_far(&self) -> &[Profile] {
        &self.runs
    }

    pub fn finish(mut self) -> Profile {
        if let Some((least, most)) = runs::launches(&self.runs)
            && most - least > most / 20
        {
            let hint = match self.input.0 {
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
