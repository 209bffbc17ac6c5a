//! Stacks as a tree, so that entering a function costs one look-up however deep it is.

use kernscope_site::Frame;
use rustc_hash::FxHashMap;

/// Frames beyond these, counted from the innermost, never name a site.
const MAX_FRAMES: usize = 256;

/// A stack of one frame or more.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct StackId(pub(super) u32);

#[derive(Default)]
pub struct TraceStacks {
    frames: Vec<Frame>,
    frame_indices: FxHashMap<Frame, u32>,
    /// Each stack's callers and innermost frame.
    links: Vec<(Option<StackId>, u32)>,
    ids: FxHashMap<(Option<StackId>, u32), StackId>,
}

impl TraceStacks {
    /// `frames` are innermost first.
    pub fn of(&mut self, frames: Vec<Frame>) -> Option<StackId> {
        frames.into_iter().rev().fold(None, |callers, frame| {
            let index = *self.frame_indices.entry(frame).or_insert_with_key(|frame| {
                self.frames.push(frame.clone());
                self.frames.len() as u32 - 1
            });
            Some(self.link(callers, index))
        })
    }

    /// `callers` with the innermost frame of `function` on top.
    pub fn enter(&mut self, callers: Option<StackId>, function: StackId) -> StackId {
        self.link(callers, self.links[function.0 as usize].1)
    }

    fn link(&mut self, callers: Option<StackId>, frame: u32) -> StackId {
        *self.ids.entry((callers, frame)).or_insert_with(|| {
            self.links.push((callers, frame));
            StackId(self.links.len() as u32 - 1)
        })
    }

    pub fn innermost(&self, stack: StackId) -> &Frame {
        &self.frames[self.links[stack.0 as usize].1 as usize]
    }

    /// Innermost first.
    pub fn frames(&self, stack: StackId) -> impl Iterator<Item = Frame> {
        let link = |stack: StackId| self.links[stack.0 as usize];
        let chain = std::iter::successors(Some(link(stack)), move |(callers, _)| callers.map(link));
        chain.take(MAX_FRAMES).map(|(_, frame)| self.frames[frame as usize].clone())
    }
}
