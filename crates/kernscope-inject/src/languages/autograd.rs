//! PyTorch's backward pass on a GPU runs on threads of its own, while the thread that called
//! `backward()` waits. Their launches get that thread's Python frames after their own.

use std::cell::RefCell;
use std::ffi::{CStr, c_int};
use std::hash::BuildHasher;
use std::sync::OnceLock;

use foldhash::fast::FixedState;
use kernscope_record::hooks::language::{FrameReader, Return, ScriptFrame};

use super::python::{self, PythonFrames};
use crate::interpose::exported_function;

/// `torch::autograd::get_current_graph_task_id()`.
const CURRENT_PASS: &CStr = c"_ZN5torch8autograd25get_current_graph_task_idEv";
/// The last Python function before the engine, from PyTorch 2.3 on.
const ENTRY: &CStr = c"_engine_run_backward";
/// How the engine calls Python, for a custom function or a checkpoint.
const CALLBACK: &str = "apply";

struct Autograd {
    python: &'static PythonFrames,
    /// The number of the pass that this thread works on, or -1.
    current_pass: unsafe extern "C" fn() -> c_int,
}

/// The frames of the thread that waits for a pass.
struct WaitingCaller {
    pass: c_int,
    frames: Vec<ScriptFrame>,
    fingerprint: u64,
}

thread_local! {
    static CALLER: RefCell<Option<WaitingCaller>> = const { RefCell::new(None) };
}

pub fn find() -> Option<Result<&'static dyn FrameReader, &'static str>> {
    static AUTOGRAD: OnceLock<Autograd> = OnceLock::new();
    // SAFETY: that is its type in `torch/csrc/autograd/graph_task.h`.
    let current_pass = unsafe { exported_function(CURRENT_PASS) }?;
    let python = python::known()?;
    Some(Ok(AUTOGRAD.get_or_init(|| Autograd { python, current_pass })))
}

impl Autograd {
    fn with_caller<T: Default>(&self, read: impl FnOnce(&WaitingCaller) -> T) -> T {
        // SAFETY: it only reads a variable of this thread, and Python never unloads an extension.
        let pass = unsafe { (self.current_pass)() };
        let look = |known: &RefCell<Option<WaitingCaller>>| {
            let mut known = known.try_borrow_mut().ok()?;
            known.take_if(|caller| caller.pass != pass);
            Some(read(known.get_or_insert_with(|| self.caller_of(pass))))
        };
        (pass >= 0).then(|| CALLER.try_with(look).ok()?).flatten().unwrap_or_default()
    }

    /// It has no frames if the pass runs on the caller's own thread, or if several threads wait.
    fn caller_of(&self, pass: c_int) -> WaitingCaller {
        let own = self.python.own_frames();
        let is_caller = own.iter().any(|frame| frame.function.as_bytes() == ENTRY.to_bytes())
            && own.last().is_some_and(|outermost| outermost.function != CALLBACK);
        let frames = match self.python.other_threads_in(ENTRY)[..] {
            // SAFETY: that thread waits for the pass that this one is in the middle of.
            [only] if !is_caller => unsafe { self.python.frames_of(only) },
            _ => Vec::new(),
        };
        let fingerprint = FixedState::default().hash_one(&frames);
        WaitingCaller { pass, frames, fingerprint }
    }
}

impl FrameReader for Autograd {
    fn has_jit(&self) -> bool {
        false
    }

    fn fingerprint(&self) -> u64 {
        self.with_caller(|caller| caller.fingerprint)
    }

    fn frames(&self, returns: &[Return]) -> Vec<(usize, ScriptFrame)> {
        let frames: Vec<_> = self.with_caller(|caller| caller.frames.clone());
        frames.into_iter().map(|frame| (returns.len(), frame)).collect()
    }
}
