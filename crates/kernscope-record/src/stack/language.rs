//! Languages whose frames are not in any module's debug info, such as Python and Julia.

use std::sync::OnceLock;

use super::WalkedLevel;

/// A native frame.
#[derive(Debug, Clone, Copy)]
pub struct Return {
    /// The return address into it.
    pub address: usize,
    /// Its stack pointer.
    pub sp: usize,
    /// Whether its code is outside every module.
    pub is_jit: bool,
}

/// A frame that is named in the process itself.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ScriptFrame {
    /// Empty if it is anonymous.
    pub function: String,
    /// The source file.
    pub file: String,
    /// 0 if it is not known.
    pub line: u32,
    /// Whether it is the language's own, or generated.
    pub is_plumbing: bool,
}

/// Reads the calling thread's frames. It must neither wait for the language's runtime nor change it.
pub trait FrameReader: Sync {
    /// Whether code outside every module is the language's, with frame pointers to unwind by.
    fn has_jit(&self) -> bool;
    /// A hash of the frames that the native stack does not determine. It is asked at each launch.
    fn fingerprint(&self) -> u64;
    /// The frames, innermost first, each with the index of the native frame that it goes before.
    fn frames(&self, returns: &[Return]) -> Vec<(usize, ScriptFrame)>;
}

/// Looks for a language in the process. The error is a warning that it cannot be read.
pub type Finder = fn() -> Option<Result<&'static dyn FrameReader, &'static str>>;

static FINDERS: OnceLock<&'static [Finder]> = OnceLock::new();

/// Sets the languages to look for.
pub fn look_for(finders: &'static [Finder]) {
    let _ = FINDERS.set(finders);
}

#[derive(Default)]
pub(super) struct Languages {
    found: Vec<&'static dyn FrameReader>,
    refused: Vec<&'static str>,
    searched_at: u64,
}

impl Languages {
    /// Looks again if the loader has done anything. Returns whether more or fewer were found.
    pub fn refresh(&mut self, loader_changes: u64, mut warn: impl FnMut(&'static str)) -> bool {
        if std::mem::replace(&mut self.searched_at, loader_changes) == loader_changes {
            return false;
        }
        let before = std::mem::take(&mut self.found).len();
        for result in FINDERS.get().into_iter().copied().flatten().filter_map(|find| find()) {
            match result {
                Ok(language) => self.found.push(language),
                Err(reason) if self.refused.contains(&reason) => {}
                Err(reason) => {
                    self.refused.push(reason);
                    warn(reason);
                }
            }
        }
        self.found.len() != before
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    #[inline(always)]
    pub fn fingerprint(&self) -> u64 {
        self.found.iter().fold(0, |all, language| all.rotate_left(21) ^ language.fingerprint())
    }

    pub fn have_jit(&self) -> bool {
        self.found.iter().any(|language| language.has_jit())
    }

    pub fn weave(&self, returns: &[Return]) -> Vec<WalkedLevel> {
        let scripts = self.found.iter().flat_map(|language| language.frames(returns));
        let natives = returns.iter().enumerate().filter(|(_, frame)| !frame.is_jit);
        let mut levels: Vec<(usize, WalkedLevel)> = (scripts
            .map(|(at, frame)| (at, WalkedLevel::Script(frame))))
        .chain(natives.map(|(at, frame)| (at, WalkedLevel::Return(frame.address))))
        .collect();
        levels.sort_by_key(|&(at, _)| at);
        levels.into_iter().map(|(_, level)| level).collect()
    }
}
