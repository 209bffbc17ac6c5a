//! The naming rule for samples, of which there are many thousands over the same few frames.

use crate::choice::Choice;
use crate::frame::Frame;
use crate::origin::Origin;
use crate::rules::Rules;
use crate::site::Site;

/// Whose code each frame of a list is. Its methods take that same list.
pub struct FrameOrigins(Vec<Origin>);

impl FrameOrigins {
    /// Judges each frame once.
    pub fn new(frames: &[Frame], rules: &Rules) -> Self {
        FrameOrigins(frames.iter().map(|frame| rules.origin(frame)).collect())
    }

    fn choose<'a>(&self, frames: &'a [Frame], stack: &[u32]) -> Choice<'a> {
        Choice::new(stack.iter().map(|&at| (&frames[at as usize], self.0[at as usize])).collect())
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
