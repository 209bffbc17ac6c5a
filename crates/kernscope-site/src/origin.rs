//! Whose code a frame is, before the user has had a say.

use crate::frame::Frame;
use crate::known_code::{is_installed, is_runtime_function, is_runtime_source};

/// Whose code a frame is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// A runtime, a toolchain header or a wrapper: never a site.
    Plumbing,
    /// An installed package: the site only where the user's own code gives no line.
    Installed,
    /// The user's.
    User,
}

impl Origin {
    pub fn of(frame: &Frame) -> Self {
        let library = frame.module.as_deref().filter(|_| !frame.in_program);
        let is_anonymous =
            frame.module.is_none() && frame.file.is_none() && frame.function.is_none();
        if frame.wrapper
            || is_anonymous
            || frame.is_in_runtime()
            || frame.file.as_deref().is_some_and(is_runtime_source)
            || frame.function.as_deref().is_some_and(is_runtime_function)
        {
            Origin::Plumbing
        } else if library.is_some_and(is_installed)
            || frame.file.as_deref().is_some_and(is_installed)
        {
            Origin::Installed
        } else {
            Origin::User
        }
    }
}
