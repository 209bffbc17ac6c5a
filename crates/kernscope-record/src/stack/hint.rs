//! What a caller knows about its own place in the source, beyond its stack.

use std::ffi::{CStr, c_char};

use super::WalkedLevel;
use super::language::ScriptFrame;

/// A place that a macro has written down. It is `kernscope_source` in the C header.
#[derive(Debug)]
#[repr(C)]
pub struct WrittenSite {
    /// The file, as the compiler was given it.
    pub file: *const c_char,
    /// The function.
    pub function: *const c_char,
    /// The line.
    pub line: u32,
}

impl WrittenSite {
    fn frame(&self) -> ScriptFrame {
        let text =
            |pointer: *const c_char| String::from_utf8_lossy(text_at(pointer.addr())).into_owned();
        ScriptFrame {
            function: text(self.function),
            file: text(self.file),
            line: self.line,
            is_plumbing: false,
        }
    }
}

/// What a caller knows about its own place in the source. The default is nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Hint {
    /// An outlined function, or one of the marks below.
    body: usize,
    location: usize,
}

/// In place of a body: the location is a [`WrittenSite`].
const DECLARED: usize = usize::MAX;
/// The location is a return address, which stands in for the stack.
const CALLED_FROM: usize = usize::MAX - 1;
/// The location is an outlined function, which stands in for the stack.
const BODY_ALONE: usize = usize::MAX - 2;

impl Hint {
    /// An OpenMP construct, known by the address of its outlined function.
    pub fn outlined(body: usize) -> Self {
        Hint { body, location: 0 }
    }

    /// A call that is known by its return address alone.
    pub fn called_from(address: usize) -> Self {
        Hint { body: CALLED_FROM, location: address }
    }

    /// A task, which is known by its outlined function alone.
    pub fn task(body: usize) -> Self {
        Hint { body: BODY_ALONE, location: body }
    }

    /// Adds clang's location text for an OpenMP construct.
    ///
    /// # Safety
    /// `location` is null, or a string that stays unchanged for as long as its module is loaded.
    pub unsafe fn at(self, location: *const c_char) -> Self {
        Hint { location: location as usize, ..self }
    }

    /// A place that stands in for the whole stack.
    ///
    /// # Safety
    /// `source` is null, or it and its strings stay unchanged for as long as its module is loaded.
    #[inline(always)]
    pub unsafe fn declared(source: *const WrittenSite) -> Self {
        if source.is_null() {
            Hint::default()
        } else {
            Hint { body: DECLARED, location: source as usize }
        }
    }

    /// The construct as an entry point that is not given its function would know it.
    pub fn without_body(self) -> Self {
        Hint { body: 0, ..self }
    }

    #[inline(always)]
    pub(super) fn stands_in_for_stack(&self) -> bool {
        self.body >= BODY_ALONE
    }

    /// The stack that it stands in for.
    pub(super) fn levels(&self) -> Vec<WalkedLevel> {
        match self.body {
            DECLARED => {
                // SAFETY: the contract of `declared`.
                let written = unsafe { &*(self.location as *const WrittenSite) };
                vec![WalkedLevel::Script(written.frame())]
            }
            CALLED_FROM => vec![WalkedLevel::Return(self.location)],
            _ => Vec::new(),
        }
    }

    pub(crate) fn body(&self) -> Option<usize> {
        match self.body {
            0 | DECLARED | CALLED_FROM => None,
            BODY_ALONE => Some(self.location),
            body => Some(body),
        }
    }

    pub(crate) fn location(&self) -> &[u8] {
        text_at(if self.stands_in_for_stack() { 0 } else { self.location })
    }
}

fn text_at<'a>(address: usize) -> &'a [u8] {
    match address {
        0 => &[],
        // SAFETY: the contracts of `at` and `declared`.
        text => unsafe { CStr::from_ptr(text as *const c_char) }.to_bytes(),
    }
}
