//! Names a sampled stack, which ends at any instruction and runs deep into runtimes.

use super::{Address, Level, Pragma, Symbolizer};
use crate::activity::{self, Activity};
use crate::frame::{Doubt, Frame};
use crate::known_code::is_runtime_module;
use crate::paths::base_name;

/// A sampled stack, named.
#[derive(Debug, Clone, Default)]
pub struct SampledFrames {
    /// Innermost first. Samples on one line have equal frames.
    pub frames: Vec<Frame>,
    /// What the thread was doing, if not the program's work.
    pub activity: Option<Activity>,
    /// The directive of the OpenMP loop whose source it is in.
    pub shared_loop: Option<Frame>,
}

impl<'files> Symbolizer<'files> {
    /// `levels` are innermost first. The first is where the thread was, and no call.
    pub fn sampled_stack(&mut self, mut levels: Vec<Level>) -> SampledFrames {
        // The outermost counts, and what a compiler does inside is of no use to its users.
        let entry = (0..levels.len()).rev().find_map(|at| {
            let address = levels[at].address().filter(|&it| self.is_in_runtime(it))?;
            let symbol = self.symbol_at(address);
            Some((at, Activity::inside(&self.path_of(address), symbol)?))
        });
        let activity =
            entry.map(|it| it.1).or_else(|| self.is_waiting(&levels).then_some(Activity::Waiting));
        levels.drain(..entry.map_or(0, |it| it.0));
        // Of a runtime, only the function that was called and the one that calls back tell anything.
        let module = |at: usize| Some(levels.get(at)?.address()?.module);
        let is_deep = |at: usize| {
            module(at + 1) == module(at)
                && module(at.wrapping_sub(1)) == module(at)
                && levels[at].address().is_some_and(|it| self.is_in_runtime(it))
        };
        let mut kept: Vec<Level> =
            (0..levels.len()).filter(|&at| !is_deep(at)).map(|at| levels[at].clone()).collect();
        // What a script calls is a library's function, and the interpreter's frames only lead there.
        if let Some(script) =
            kept.iter().position(|it| matches!(it, Level::Named(frame) if frame.is_script()))
        {
            let is_interpreters =
                |level: &&Level| level.address().is_some_and(|it| self.is_in_runtime(it));
            kept.drain(
                script - kept[..script].iter().rev().take_while(is_interpreters).count()..script,
            );
        }
        if let Some(&mut Level::Return(address)) = kept.first_mut() {
            kept[0] = Level::Running(address);
        }
        let mut frames = self.stack(Pragma::default(), kept);
        frames.iter_mut().for_each(|frame| self.forget_instruction(frame));
        self.drop_lines_of_macros(&mut frames);
        SampledFrames { shared_loop: self.shared_loop(&frames), frames, activity }
    }

    fn path_of(&self, address: Address) -> String {
        self.modules[address.module.0].path.to_string_lossy().into_owned()
    }

    fn is_in_runtime(&self, address: Address) -> bool {
        let module = &self.modules[address.module.0];
        is_runtime_module(&module.path.to_string_lossy(), module.is_program)
    }

    fn symbol_at(&mut self, address: Address) -> Option<&'files str> {
        let binary = self.binary(address.module).ok()?;
        Some(binary.symbols.containing(address.offset.saturating_sub(1))?.name)
    }

    fn is_waiting(&mut self, levels: &[Level]) -> bool {
        let natives: Vec<(Address, String)> =
            levels.iter().map_while(Level::address).map(|it| (it, self.path_of(it))).collect();
        if natives.first().and_then(|it| self.symbol_at(it.0)).is_some_and(activity::spins) {
            return true;
        }
        let is_libc = |(_, path): &&(Address, String)| {
            matches!(base_name(path).split(['.', '-']).next(), Some("libc" | "libpthread"))
        };
        let in_openmp =
            natives.iter().skip_while(is_libc).take_while(|it| activity::is_openmp_runtime(&it.1));
        in_openmp
            .last()
            .is_some_and(|it| !self.symbol_at(it.0).is_some_and(activity::shares_out_work))
    }

    /// Leaves an address only where it must stand in for the function's name.
    fn forget_instruction(&self, frame: &mut Frame) {
        let offset =
            frame.offset.take().filter(|_| frame.function.is_none() && frame.line.is_none());
        let binary = || self.binary_of(frame);
        frame.offset = offset.and_then(|offset| Some(binary()?.function_at(offset)?.start));
    }

    /// Julia can give a top-level statement the line of a macro's code, with the statement's own
    /// file. The last frame says where the statement begins, and its indentation how far it goes.
    fn drop_lines_of_macros(&self, frames: &mut Vec<Frame>) -> Option<()> {
        const CONTINUATIONS: [&str; 7] = ["end", "else", "catch", "finally", ")", "]", "#"];
        let is_statement = |it: &&Frame| it.is_script() && it.doubt == Some(Doubt::Enclosing);
        let Frame { file, function, line, .. } = frames.last().filter(is_statement)?.clone();
        let (first, source) = (line?, self.sources.get(file.as_deref()?)?);
        let indent = |text: &str| text.len() - text.trim_start().len();
        let own_indent = indent(source.line(first)?);
        let goes_on = |text: &&str| {
            let start = text.trim_start();
            start.is_empty()
                || indent(text) > own_indent
                || CONTINUATIONS.iter().any(|word| start.starts_with(word))
        };
        let further = (first + 1..).map_while(|at| source.line(at)).take_while(goes_on).count();
        let lines = first..=first + further as u32;
        frames.retain(|it| {
            (&it.file, &it.function) != (&file, &function)
                || it.line.is_none_or(|line| lines.contains(&line))
        });
        Some(())
    }

    /// The innermost frame decides that lies in such a loop, up to the start of the parallel region.
    fn shared_loop(&self, frames: &[Frame]) -> Option<Frame> {
        let in_openmp =
            |frame: &Frame| frame.module.as_deref().is_some_and(activity::is_openmp_runtime);
        let in_region = &frames[..frames.iter().position(in_openmp)?];
        in_region.iter().find_map(|frame| self.directive_of_loop(frame))
    }

    /// Mends the frames from `call` on, of a call that begins a loop or waits at a barrier. gcc gives
    /// it the place of whatever came before, which may be a function that was inlined there.
    pub fn move_to_loop(&self, frames: &mut Vec<Frame>, call: usize) {
        let address = |frame: &'_ Frame| (frame.module.clone(), frame.offset);
        let inlined = frames[call..].iter().take_while(|it| address(it) == address(&frames[call]));
        let last = call + inlined.count() - 1;
        let directive = |frame: &Frame| {
            self.directive_of_loop(frame)
                .or_else(|| self.is_on_directive(frame).then(|| frame.clone()))
        };
        let found = (call..=last).find_map(|at| Some((at, directive(&frames[at])?)));
        let near = || {
            let doubt = frames[last].doubt.or(Some(Doubt::Enclosing));
            let frame = Frame { doubt, ..frames[last].clone() };
            (last > call && self.source_as_built(&frame).is_some()).then_some((last, frame))
        };
        if let Some((at, frame)) = found.or_else(near) {
            frames.splice(call..=at, [frame]);
        }
    }

    fn is_on_directive(&self, frame: &Frame) -> bool {
        let place = self.source_as_built(frame).zip(frame.line);
        place.is_some_and(|(source, line)| source.has_word(line, "omp"))
    }

    /// The frame on the line of its worksharing loop's directive, if it is in one.
    fn directive_of_loop(&self, frame: &Frame) -> Option<Frame> {
        let (line, source) = (frame.line.filter(|_| !frame.foreign)?, self.source_as_built(frame)?);
        let found = source.shared_loop_at(line)?;
        Some(Frame { line: Some(*found.start()), ..frame.clone() })
    }

    /// The same for the call that begins `sections`, to which gcc gives the line of the statement
    /// before. If the next directive is another, the frame has no line.
    pub fn directive_of_sections(&self, frame: &Frame) -> Option<Frame> {
        let (line, source) = (frame.line.filter(|_| !frame.foreign)?, self.source_as_built(frame)?);
        let mut below = (line..).take_while(|&at| source.line(at).is_some());
        let next = below.find(|&at| source.has_word(at, "omp"));
        let line = next.filter(|&at| source.has_word(at, "sections"));
        Some(Frame { line, ..frame.clone() })
    }
}
