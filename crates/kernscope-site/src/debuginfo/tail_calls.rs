//! Puts back the frames that tail calls take off a stack.
//!
//! A call instruction names its target. If the next frame inwards is another function, the target
//! left by a jump, and its DWARF lists the jumps that could have been that one. One candidate
//! gives the line; several give only the function, since a guess could be wrong.
//!
//! On Arm, the caller of a function that sleeps can be missing too, and is put back likewise.

use std::rc::Rc;

use object::{Object, ObjectSymbol};

use super::call_lines::is_written_near;
use super::entry::TailCall;
use super::flow::CallTarget;
use super::source::SourceText;
use super::symbols::exports;
use super::{Address, ModuleId, Symbolizer};
use crate::frame::{Doubt, Frame};
use crate::function::{FunctionName, without_clone_suffix};
use crate::known_code::{is_installed, is_reserved, is_runtime_module};
use crate::origin::Origin;
use crate::paths::is_fortran;

/// The longest chain of tail calls that is followed.
const MAX_CHAIN: usize = 6;

/// A tail call that may lead to the inner frame.
struct Lead {
    jump: u64,
    /// The function that it jumps to, if that left by a tail call too.
    through: Option<Address>,
    /// Whether it ends in a library whose own jumps are not followed, such as libc's `free`.
    is_remote: bool,
}

impl<'files> Symbolizer<'files> {
    /// The frames between the call that returns to `outer` and the frame of `inner`.
    pub(super) fn tail_called_frames(
        &mut self,
        outer: Address,
        inner: Option<Address>,
    ) -> Vec<Frame> {
        let inner_module = inner.map(|inner| inner.module);
        let inner = inner.and_then(|Address { module, offset }| {
            let may_hide_caller = self.binary(module).ok()?.may_hide_caller(offset);
            Some(JumpingFunction {
                may_hide_caller,
                ..self.function_at(module, offset.saturating_sub(1))?
            })
        });
        let Ok(binary) = self.binary(outer.module) else { return Vec::new() };
        if !self.is_users(outer.module) {
            return Vec::new();
        }
        let target = binary.target_before(outer.offset);
        if self.is_function(outer.module, target, inner) {
            return Vec::new();
        }
        let mut next = self.definition(outer.module, target);
        let mut frames = Vec::new();
        if let (None, CallTarget::Imported(name)) = (next, target) {
            frames.extend(self.entry_of_library(name, inner_module));
        }
        for _ in 0..MAX_CHAIN {
            let Some(function) = next else { break };
            let leads = self.leads(function, inner, MAX_CHAIN);
            frames.splice(..0, self.frames_leaving(function, &leads));
            next = leads.first().and_then(|lead| lead.through);
            next = next.filter(|&next| leads.iter().all(|lead| lead.through == Some(next)));
        }
        frames
    }

    /// A function that was called through a pointer, as a virtual one is, cannot be put back. The
    /// sign of one is a callee that the program calls by name, and that this line does not name.
    pub(super) fn doubt_jump_behind_pointer(
        &mut self,
        outer: Address,
        callee: &Frame,
        caller: &mut Frame,
    ) {
        let (Some(name), Some(line)) = (callee.function.as_deref(), caller.line) else { return };
        let is_c_family =
            caller.file.as_deref().is_some_and(|it| !is_fortran(it) && !it.ends_with(".rs"));
        let is_at_the_call = caller.offset == Some(outer.offset.saturating_sub(1));
        if !is_c_family
            || !is_at_the_call
            || Origin::of(caller) != Origin::User
            || Origin::of(callee) == Origin::User
        {
            return;
        }
        let Ok(binary) = self.binary(outer.module) else { return };
        let is_called_by_name = || match callee.module == caller.module {
            true => !is_reserved(name) && !name.contains("operator"),
            false => {
                binary.elf.dynamic_symbols().any(|it| it.is_undefined() && it.name() == Ok(name))
            }
        };
        let is_unwritten = |source: Rc<SourceText>| {
            !source.calls_on(line).is_empty() && !is_written_near(name, &source, line)
        };
        if binary.target_before(outer.offset) == CallTarget::Unknown
            && is_called_by_name()
            && self.source_as_built(caller).is_some_and(is_unwritten)
        {
            caller.cast_doubt(Doubt::TailCall, [line]);
        }
    }

    /// An installed library's jumps are not followed, but the function that was called is known.
    fn entry_of_library(&mut self, name: &'files str, inner: Option<ModuleId>) -> Option<Frame> {
        // An interposed function is in two modules, and the one on the stack was called.
        let module = inner.filter(|&it| self.exports(it, name)).or_else(|| self.exporter(name))?;
        let (function, doubt) = (FunctionName::of_symbol(name).plain, Some(Doubt::NoDebugInfo));
        let frame = Frame { function, doubt, ..Frame::default() };
        Some(Frame { offset: None, ..self.placed(frame, Address { module, offset: 0 }) })
    }

    fn leads(
        &mut self,
        function: Address,
        inner: Option<JumpingFunction>,
        depth: usize,
    ) -> Vec<Lead> {
        let Ok(binary) = self.binary(function.module) else { return Vec::new() };
        let Some(debug) = &binary.debug else { return Vec::new() };
        let mut leads = Vec::new();
        let mut is_matched = false;
        for call in debug.tail_calls(function.offset) {
            let (jump, target) = match call {
                TailCall::StartsAt(start) => (start, binary.target_at(start)),
                TailCall::EndsAt(end) => (end.saturating_sub(1), binary.target_before(end)),
            };
            if self.is_function(function.module, target, inner) {
                is_matched = true;
                leads.push(Lead { jump, through: None, is_remote: false });
            } else if let Some(next) = self.definition(function.module, target) {
                if depth == 0
                    || !self.has_debug_info(next)
                    || !self.leads(next, inner, depth / 2).is_empty()
                {
                    leads.push(Lead { jump, through: Some(next), is_remote: false });
                }
            } else {
                leads.push(Lead { jump, through: None, is_remote: target != CallTarget::Unknown });
            }
        }
        // Line tables list no calls, and clang leaves out those into its OpenMP runtime.
        for (jump, target) in binary.jumps_in(function.offset) {
            if self.is_function(function.module, target, inner) {
                is_matched = true;
                leads.push(Lead { jump, through: None, is_remote: false });
            }
        }
        if inner.is_some_and(|it| it.may_hide_caller) {
            // Any of its calls may be the one, so a jump that only might lead there proves nothing.
            leads.retain(|lead| lead.through.is_some());
            let flow = binary.flow_at(function.offset);
            for call in flow.iter().flat_map(|flow| &flow.instructions) {
                if call.callee.is_some_and(|it| self.is_function(function.module, it, inner)) {
                    leads.push(Lead { jump: call.address, through: None, is_remote: false });
                }
            }
        }
        leads.retain(|lead| !(is_matched && lead.is_remote));
        leads
    }

    fn frames_leaving(&mut self, function: Address, leads: &[Lead]) -> Vec<Frame> {
        let mut candidates: Vec<Vec<Frame>> =
            leads.iter().map(|lead| self.call_at(function.module, lead.jump)).collect();
        let lines = |frames: &[Frame]| frames.iter().map(|frame| frame.line).collect::<Vec<_>>();
        candidates.dedup_by_key(|frames| lines(frames));
        if candidates.len() == 1 {
            return candidates.remove(0);
        }
        let mut entry = self.frames_at(function.module, function.offset).pop().unwrap_or_default();
        let outermost = candidates.iter().filter_map(|frames| frames.last());
        let lines = outermost.flat_map(|frame| frame.line.iter().chain(&frame.candidates));
        entry.cast_doubt(entry.doubt.unwrap_or(Doubt::TailCall), lines.copied());
        vec![entry]
    }

    fn has_debug_info(&mut self, function: Address) -> bool {
        self.frames_at(function.module, function.offset).iter().any(|frame| frame.file.is_some())
    }

    fn function_at(&mut self, module: ModuleId, offset: u64) -> Option<JumpingFunction<'files>> {
        let symbol = self.binary(module).ok()?.symbols.containing(offset)?;
        Some(JumpingFunction {
            start: Address { module, offset: symbol.address },
            name: symbol.name,
            may_hide_caller: false,
        })
    }

    fn is_function(
        &mut self,
        from: ModuleId,
        target: CallTarget<'files>,
        function: Option<JumpingFunction>,
    ) -> bool {
        let Some(function) = function else { return false };
        let name = match target {
            CallTarget::Local(offset) => self.function_at(from, offset).map(|found| found.name),
            CallTarget::Imported(name) => Some(name),
            CallTarget::Unknown => None,
        };
        // A function's cold part has a symbol of its own, and a constructor has two names.
        name.map(without_clone_suffix) == Some(without_clone_suffix(function.name))
            || self.definition(from, target) == Some(function.start)
    }

    /// Where `target` is, if it is in the user's own modules.
    fn definition(&mut self, from: ModuleId, target: CallTarget<'files>) -> Option<Address> {
        match target {
            CallTarget::Local(offset) => Some(Address { module: from, offset }),
            CallTarget::Imported(name) => {
                let module = self.exporter(name).filter(|&module| self.is_users(module))?;
                Some(Address { module, offset: self.binary(module).ok()?.symbols.exported(name)? })
            }
            CallTarget::Unknown => None,
        }
    }

    /// The first module, in the loader's order, that exports `name`.
    fn exporter(&mut self, name: &'files str) -> Option<ModuleId> {
        if !self.exporters.contains_key(name) {
            let found = (0..self.modules.len()).map(ModuleId).find(|&it| self.exports(it, name));
            self.exporters.insert(name, found);
        }
        self.exporters[name]
    }

    /// Answered without sorting the module's symbols, as a Python program has hundreds of modules.
    fn exports(&mut self, module: ModuleId, name: &str) -> bool {
        let open = || self.files.elf(&self.modules[module.0].path);
        self.headers.entry(module).or_insert_with(open).as_ref().is_some_and(|it| exports(it, name))
    }

    fn is_users(&self, id: ModuleId) -> bool {
        let module = &self.modules[id.0];
        let path = module.path.to_string_lossy();
        !is_runtime_module(&path, module.is_program) && (module.is_program || !is_installed(&path))
    }
}

#[derive(Clone, Copy)]
struct JumpingFunction<'files> {
    start: Address,
    name: &'files str,
    may_hide_caller: bool,
}
