//! The naming rule for a whole profile, whose many thousands of stacks share the same few frames.

use std::collections::HashMap;

use crate::choice::Choice;
use crate::frame::Frame;
use crate::origin::{Origin, PathEvidence};
use crate::rules::Rules;
use crate::site::Site;

/// Whose code each frame of a list is. Its methods take that same list.
pub struct FrameOrigins(Vec<Origin>);

impl FrameOrigins {
    /// Judges each frame once.
    pub fn new(frames: &[Frame], rules: &Rules) -> Self {
        let mut by_paths = HashMap::new();
        let origins = frames.iter().map(|frame| {
            let paths = by_paths.entry((&frame.file, &frame.module, frame.in_program));
            rules.origin(frame, *paths.or_insert_with(|| PathEvidence::of(frame)))
        });
        FrameOrigins(origins.collect())
    }

    fn choose<'a>(&self, frames: &'a [Frame], stack: &[u32]) -> Choice<'a> {
        Choice::new(stack.iter().map(|&at| (&frames[at as usize], self.0[at as usize])).collect())
    }

    /// As [`Rules::site`], with the `rules` that the frames were judged by.
    pub fn launch_site(&self, frames: &[Frame], stack: &[u32], label: &str, rules: &Rules) -> Site {
        let levels: Vec<&Frame> = stack.iter().map(|&at| &frames[at as usize]).collect();
        rules.site_by(label, &levels, || self.choose(frames, stack))
    }

    /// The site of a sample with this stack of indices, innermost first.
    pub fn site(&self, frames: &[Frame], stack: &[u32]) -> Site {
        self.choose(frames, stack).sampled_site()
    }

    /// As [`Rules::users_frames`].
    pub fn users_frames<'a>(&self, frames: &'a [Frame], stack: &[u32]) -> Vec<&'a Frame> {
        self.choose(frames, stack).users_frames().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_that_lost_its_lines_is_named_and_not_put_in_the_macro_that_made_it() {
        let frames = [
            Frame::of_script("emit_cpu", "/depot/packages/Kernels/Ab3dE/src/macros.jl", 314, false),
            Frame::of_script("cpu_wave!", "none", 0, true),
            Frame::of_script("main", "/app/run.jl", 22, false),
        ];
        let origins = FrameOrigins::new(&frames, &Rules::default());
        let [on_worker, on_lead] = [&[0, 1][..], &[0, 1, 2]].map(|it| origins.site(&frames, it));
        assert_eq!((on_worker.function.as_deref(), on_worker.file), (Some("cpu_wave!"), None));
        assert_eq!(on_lead.line, Some(22));
    }
}
