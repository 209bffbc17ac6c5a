//! One level of a call stack, inlined or not.

use serde::{Deserialize, Serialize};

use crate::known_code::is_runtime_module;

/// One level of a call stack. What is not known is `None`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Frame {
    /// The qualified name, without parameters or template arguments.
    pub function: Option<String>,
    /// The source file.
    pub file: Option<String>,
    /// The line of the call, from 1.
    pub line: Option<u32>,
    /// The path of the executable or library.
    pub module: Option<String>,
    /// An address within the call, as the module's own headers count.
    pub offset: Option<u64>,
    /// Whether the module is the program itself, which is the user's wherever it is installed.
    pub in_program: bool,
    /// Whether it only passes launches on: a template on a lambda or functor, a framework's code.
    pub wrapper: bool,
    /// Whether its source was found to lie outside the user's project.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub foreign: bool,
    /// Why there is no line.
    pub doubt: Option<Doubt>,
    /// Where there is no line: those that it may be, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<u32>,
}

impl Frame {
    /// A frame that a script's runtime or a macro has named. Empty text and line 0 are unknown.
    pub fn of_script(function: &str, file: &str, line: u32, is_plumbing: bool) -> Frame {
        Frame {
            // C++ macros give the whole signature, and after it the template's arguments.
            function: match function.contains('(') {
                true => {
                    crate::function::FunctionName::of_text(
                        function.split(" [").next().unwrap_or(function),
                    )
                    .plain
                }
                false => (!function.is_empty()).then(|| function.to_owned()),
            },
            doubt: (line == 0).then_some(Doubt::MergedCalls),
            file: (!file.is_empty()).then(|| crate::paths::normalise(file)),
            line: (line > 0).then_some(line),
            wrapper: is_plumbing,
            ..Frame::default()
        }
    }

    /// Whether its code is in a runtime's library.
    pub fn is_in_runtime(&self) -> bool {
        self.module.as_deref().is_some_and(|path| is_runtime_module(path, self.in_program))
    }

    /// Takes its line away, as it could be any of `candidates`.
    pub(crate) fn cast_doubt(&mut self, doubt: Doubt, candidates: impl IntoIterator<Item = u32>) {
        self.candidates = candidates.into_iter().collect();
        self.candidates.sort_unstable();
        self.candidates.dedup();
        (self.line, self.doubt) = (None, Some(doubt));
    }

    /// Whether it has a source but no machine code, as in Python and Julia.
    pub fn is_script(&self) -> bool {
        self.module.is_none() && self.file.is_some()
    }
}

/// Why a frame has no line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// The code has no debug info.
    NoDebugInfo,
    /// The compiler has made one call of those on several lines.
    MergedCalls,
    /// The debug info puts the call on a line that has none, as gfortran does with MPI's.
    Misplaced,
    /// The stack has no code of the user's, as on a library's own thread.
    NoCaller,
    /// The function left through one of several tail calls.
    TailCall,
    /// The module could not be read when the stack was named.
    ModuleMissing,
    /// The module was rebuilt after it was loaded.
    ModuleChanged,
    /// The line that is given is the first of the function or range around the call.
    Enclosing,
}
