//! Whose code a frame is, by the evidence in the frame itself and before the user has had a say.

use crate::frame::{Doubt, Frame};
use crate::known_code::{
    has_runtime_prefix, is_installed, is_library_scope, is_reserved, is_runtime_scope,
    is_runtime_source,
};
use crate::paths::is_source;

/// Whose code a frame is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// A runtime, generated code or a wrapper: never a site.
    Plumbing,
    /// Someone else's code that the user calls.
    Library,
    /// Code of the program that has no source. It is the user's if the program has no debug info,
    /// and otherwise a library that was linked in.
    Bare,
    /// The user's.
    User,
}

/// What a frame's file and module say. That is slow to find, and the same for many frames.
#[derive(Clone, Copy)]
pub(crate) struct PathEvidence {
    is_runtimes: bool,
    is_installed: bool,
}

impl PathEvidence {
    pub fn of(frame: &Frame) -> Self {
        let (file, library) =
            (frame.file.as_deref(), frame.module.as_deref().filter(|_| !frame.in_program));
        PathEvidence {
            is_runtimes: frame.is_in_runtime() || file.is_some_and(is_runtime_source),
            is_installed: library.is_some_and(is_installed) || file.is_some_and(is_installed),
        }
    }
}

impl Origin {
    pub fn of(frame: &Frame) -> Self {
        Origin::given(frame, PathEvidence::of(frame))
    }

    /// `paths` is what the frame's file and module say.
    pub fn given(frame: &Frame, paths: PathEvidence) -> Self {
        if paths.is_runtimes || is_runtimes(frame) {
            Origin::Plumbing
        } else if paths.is_installed || is_librarys(frame) {
            Origin::Library
        } else if frame.wrapper {
            Origin::Plumbing
        } else if frame.file.is_none() && frame.module.is_some() {
            Origin::Bare
        } else {
            Origin::User
        }
    }
}

fn is_runtimes(frame: &Frame) -> bool {
    let is_anonymous = frame.module.is_none() && frame.file.is_none() && frame.function.is_none();
    is_anonymous
        || frame.function.as_deref().is_some_and(is_runtime_scope)
        || has_runtimes_name(frame)
}

/// In a script, or in a source file of the project, a function may be called anything.
pub(crate) fn has_runtimes_name(frame: &Frame) -> bool {
    let is_written_here =
        frame.is_script() || !frame.foreign && frame.file.as_deref().is_some_and(is_source);
    let name = frame.function.as_deref().filter(|_| !is_written_here);
    name.is_some_and(|name| is_reserved(name) || has_runtime_prefix(name))
}

fn is_librarys(frame: &Frame) -> bool {
    let library = frame.module.as_deref().filter(|_| !frame.in_program);
    frame.foreign
        || library.is_some() && frame.doubt == Some(Doubt::NoDebugInfo)
        || frame.file.is_none() && frame.function.as_deref().is_some_and(is_library_scope)
}
