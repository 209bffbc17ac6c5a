//! The frame of an OpenMP pragma.
//!
//! The call into the runtime often has a neighbouring line, or none. gcc gives the pragma's line
//! to the entry of the function that it outlines; clang hands the runtime the location as text.

use super::call_lines::move_to_call_of;
use super::flow::CallTarget;
use super::{Address, Symbolizer};
use crate::frame::Frame;
use crate::function::FunctionName;
use crate::paths::{base_name, is_fortran, normalise};

/// What an OpenMP runtime was told about a construct.
#[derive(Debug, Clone, Copy, Default)]
pub struct Pragma<'a> {
    /// The entry of the outlined function.
    pub body: Option<Address>,
    /// clang's `;file;function;line;column;;`.
    pub location: Option<&'a str>,
}

struct PragmaLocation<'a> {
    file: &'a str,
    function: &'a str,
    line: u32,
}

impl Symbolizer<'_> {
    pub(super) fn pragma_frame(&mut self, pragma: Pragma, callers: &[Frame]) -> Option<Frame> {
        let outlined = pragma.body.and_then(|body| self.outlined_frame(body));
        let mut frame = match pragma.location.and_then(PragmaLocation::parse) {
            Some(location) => location.frame(outlined, callers),
            None => {
                let mut frame = outlined?;
                frame.line =
                    pragma.body.and_then(|it| self.line_of_directive(it, &frame)).or(frame.line);
                frame
            }
        };
        // An outlined function lacks the template arguments of the one that it came from.
        let source = callers.iter().find(|caller| {
            caller.file == frame.file
                && (caller.function == frame.function
                    || frame.function.is_none() && frame.file.is_some())
        });
        if let Some(source) = source {
            frame.wrapper |= source.wrapper;
            frame.function.clone_from(&source.function);
        }
        if frame.function.is_none() && frame.file.is_none() {
            frame.function = pragma.body.and_then(|body| self.function_of_stripped(body, callers));
        }
        Some(frame)
    }

    /// gfortran gives a block with an `if` or `num_threads` clause the line of its last statement,
    /// which may be the directive of a construct inside it.
    fn line_of_directive(&mut self, body: Address, frame: &Frame) -> Option<u32> {
        let (file, line) = frame.file.as_deref().filter(|it| is_fortran(it)).zip(frame.line)?;
        let (source, binary) = (self.source_as_built(frame)?, self.binary(body.module).ok()?);
        let chains = binary.debug.as_ref()?.chains(&*binary.flow_at(body.offset)?);
        let own = || chains.iter().filter_map(|chain| chain.first()).filter(|it| *it.0 == *file);
        let mut around = source.constructs().iter().rev().filter(|it| {
            (*it.directive.start()..=it.end.unwrap_or(*it.directive.end())).contains(&line)
        });
        let mut chosen = around.next()?;
        for outer in around {
            let between = outer.directive.end() + 1..*chosen.directive.start();
            if own().any(|(_, line)| between.contains(line)) {
                chosen = outer;
            }
        }
        (!chosen.directive.contains(&line)).then(|| *chosen.directive.end())
    }

    /// gcc gives the call into the runtime no place. If the wrapper with the pragma was inlined, the
    /// call can then seem to be its caller's, on whatever line came before.
    pub(super) fn mend_call_of_wrapper(&self, pragma: &Frame, callers: &mut [Frame]) {
        let Some(wrapper) = pragma.function.as_deref().filter(|_| pragma.wrapper) else { return };
        if let Some(caller) = callers.iter_mut().find(|caller| !caller.is_in_runtime())
            && caller.function != pragma.function
            && let Some(source) = self.source_as_built(caller)
        {
            move_to_call_of(wrapper, &source, caller);
        }
    }

    /// Stripping takes an outlined function's name, and may leave that of the function that hands
    /// it to the runtime. If that one has left by a jump, the frame is its caller's.
    fn function_of_stripped(&mut self, body: Address, callers: &[Frame]) -> Option<String> {
        let caller = callers.iter().find(|caller| !caller.is_in_runtime())?;
        let path = self.modules[body.module.0].path.to_string_lossy();
        let offset = caller.offset.filter(|_| caller.module.as_deref() == Some(&path))?;
        let target = self.binary(body.module).ok()?.target_before(offset + 1);
        caller.function.clone().filter(|_| matches!(target, CallTarget::Imported(_)))
    }

    fn outlined_frame(&mut self, body: Address) -> Option<Frame> {
        let frame = self.frames_at(body.module, body.offset).pop()?;
        let Ok(binary) = self.binary(body.module) else { return Some(frame) };
        let debug = binary.debug.as_ref().filter(|_| !binary.symbols.is_folded(body.offset));
        // Later rows at a function's entry are statements of its body, and a look-up gives the last.
        Some(match debug.and_then(|debug| debug.lines_at(body.offset)?.first_at(body.offset)) {
            Some((file, line)) => {
                let foreign = self.is_foreign(file, body);
                Frame { file: Some(file.into()), line: Some(line), foreign, doubt: None, ..frame }
            }
            None => Frame {
                line: None,
                doubt: frame.doubt.or(Some(crate::Doubt::MergedCalls)),
                ..frame
            },
        })
    }
}

impl<'a> PragmaLocation<'a> {
    /// Without `-g` the text is `;unknown;unknown;0;0;;`.
    fn parse(text: &'a str) -> Option<Self> {
        let mut fields = text.strip_prefix(';')?.strip_suffix(";;")?.rsplitn(4, ';').skip(1);
        let line = fields.next()?.parse().ok().filter(|&line| line > 0)?;
        Some(PragmaLocation { line, function: fields.next()?, file: fields.next()? })
    }

    /// The text has the path as the compiler was given it; debug info has it whole.
    fn frame(&self, outlined: Option<Frame>, callers: &[Frame]) -> Frame {
        let is_here =
            |frame: &&Frame| frame.file.as_deref().map(base_name) == Some(base_name(self.file));
        let neighbour = outlined.iter().chain(callers).find(is_here);
        let place = outlined.as_ref().or(neighbour).cloned().unwrap_or_default();
        Frame {
            function: FunctionName::of_text(self.function).plain,
            file: neighbour.map_or_else(|| Some(normalise(self.file)), |frame| frame.file.clone()),
            line: Some(self.line),
            wrapper: outlined.as_ref().is_some_and(|frame| frame.wrapper),
            doubt: None,
            candidates: Vec::new(),
            ..place
        }
    }
}
