//! When a script's functions ran, where a trace says so. They are no nodes, and only a timeline
//! shows them.

use kernscope_site::Frame;

use crate::trace::Span;

/// The calls that one thread made of a script's functions.
#[derive(Debug, Clone, PartialEq)]
pub struct FunctionCalls {
    /// An index of [`Profile::ranks`](crate::Profile::ranks), or 0.
    pub rank: u32,
    /// As in the thread's launches.
    pub process: Option<u32>,
    /// Likewise.
    pub thread: Option<u64>,
    /// Each function, at the line where it begins.
    pub functions: Vec<Frame>,
    /// Each call's span and its index of `functions`, callers first.
    pub calls: Vec<(Span, u32)>,
    /// Whether the shortest calls are left out.
    pub is_thinned: bool,
}

impl FunctionCalls {
    /// Each call's span and function.
    pub fn iter(&self) -> impl Iterator<Item = (Span, &Frame)> {
        self.calls.iter().map(|&(span, at)| (span, &self.functions[at as usize]))
    }
}
