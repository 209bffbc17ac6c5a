//! The work that RAJAPerf states of each of its kernels.
//!
//! Caliper keeps the largest value that an attribute had in a region or below it. So the values
//! are a kernel's own only in the kernel's region, and not in its group's or its subkernels'.

use kernscope_profile::{DoneOn, KnownWork};

pub const SEVERAL_PASSES: &str = "RAJAPerf ran with `--npasses`, and states its kernels' work only in \
    the first pass, so they have no rates.";

/// The bytes and operations of one repetition, and how many repetitions there were.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct RepeatedWork([Option<f64>; 3]);

impl RepeatedWork {
    /// Takes the value if the attribute is one of those, such as `any#any#max#Bytes/Rep`.
    pub fn note(&mut self, attribute: &str, value: &str) {
        let quantity = attribute.rsplit('#').next();
        if let Some(at) =
            ["Bytes/Rep", "Flops/Rep", "Reps"].iter().position(|&it| quantity == Some(it))
        {
            self.0[at] = value.trim().parse().ok();
        }
    }

    /// The work of so many `ranks`, which took `ns` between them. The file does not say on what.
    pub fn of(self, ranks: u64, ns: u64) -> Option<KnownWork> {
        let [bytes, flops, repetitions] = self.0;
        let all = |each: Option<f64>| Some(each? * repetitions? * ranks as f64);
        let work = KnownWork::new(ranks, ns, [all(bytes), all(flops)], DoneOn::Unknown)?;
        // The one call is all the repetitions, of which the fastest is not known.
        Some(KnownWork { best: None, ..work })
    }
}

/// Whether a region with these around it, innermost first, is a kernel's.
pub fn is_kernel<'a>(mut around: impl Iterator<Item = &'a str>) -> bool {
    around.nth(1) == Some("RAJAPerf")
}

/// Whether a command line such as `[raja-perf.exe,--npasses,3]` asks for more than one pass.
pub fn has_several_passes(command: &str) -> bool {
    let mut words = command.split([',', '[', ']', ' ', '"']).filter(|word| !word.is_empty());
    words.find(|&word| word == "--npasses").is_some() && words.next() != Some("1")
}
