//! Turns recorded stacks into frames, each stack once however many processes had it.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Mutex, MutexGuard, PoisonError};

use kernscope_record::format::Place;
use kernscope_record::read::{self, Recording};
use kernscope_site::debuginfo::{
    Address, Level, LoadedModule, ModuleId, Pragma, SampledFrames, Symbolizer,
};
use kernscope_site::{Activity, Doubt, Frame};

use crate::builder::Builder;
use crate::digest::fingerprint;

/// The stacks that have been named. One thread can use them while another is held up in debug info.
#[derive(Default)]
pub struct NamedStacks(Mutex<Store>);

#[derive(Default)]
struct Store {
    /// By the hash of a recorded stack.
    stacks: HashMap<u64, Option<u32>>,
    frames: Builder,
    /// For a sampled stack, by the same hash: its activity, and the directive of its loop.
    sampled: HashMap<u64, (Option<Activity>, Option<Frame>)>,
}

impl NamedStacks {
    fn lock(&self) -> MutexGuard<'_, Store> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get(&self, key: u64) -> Option<Vec<Frame>> {
        let store = self.lock();
        let profile = &store.frames.profile;
        let indices = store.stacks.get(&key)?.map_or(&[][..], |at| &profile.stacks[at as usize]);
        Some(indices.iter().map(|&frame| profile.frames[frame as usize].clone()).collect())
    }

    fn insert(&self, key: u64, frames: &[Frame]) {
        let mut store = self.lock();
        let stack = store.frames.stack(frames.iter().cloned());
        store.stacks.insert(key, stack);
    }
}

/// Names stacks from what is known, and else from debug info.
pub struct Namer<'a> {
    names: &'a NamedStacks,
    /// Without one, a new stack has only its modules and addresses.
    pub symbolizer: Option<Symbolizer<'a>>,
    /// Whether there has been such a stack.
    pub has_left_unnamed: bool,
    /// Those of the recording in hand, by its ids.
    modules: HashMap<u64, NamedModule>,
    /// The hash of its program, which decides whose a frame is.
    program: Option<u64>,
}

struct NamedModule {
    module: LoadedModule,
    hash: u64,
    id: Option<ModuleId>,
}

impl<'a> Namer<'a> {
    /// One that adds to `names`.
    pub fn new(names: &'a NamedStacks, symbolizer: Option<Symbolizer<'a>>) -> Self {
        Namer { names, symbolizer, has_left_unnamed: false, modules: HashMap::new(), program: None }
    }

    /// Comes before the stacks of each recording.
    pub(super) fn turn_to(&mut self, recording: &Recording) {
        let loaded = |module: &read::RecordedModule| {
            let read::RecordedModule { id, build_id, modified_ns, is_program, .. } = *module;
            // The sampler and the hooks may have two names for one file, which is to be read once.
            let is_twin = |other: &&read::RecordedModule| {
                !other.is_resolved && other.build_id == build_id && other.is_program == is_program
            };
            let may_have_twin = module.is_resolved && !build_id.is_empty();
            let twin = may_have_twin.then(|| recording.modules.iter().find(is_twin)).flatten();
            let path = twin.unwrap_or(module).path;
            let module = LoadedModule {
                path: path.to_owned(),
                build_id: build_id.to_vec(),
                modified_ns,
                is_program,
            };
            let known = self.symbolizer.as_mut().map(|it| it.add_module(module.clone()));
            (u64::from(id), NamedModule { hash: fingerprint(&module), module, id: known })
        };
        self.modules = recording.modules.iter().map(loaded).collect();
        self.program = self.modules.values().find(|it| it.module.is_program).map(|it| it.hash);
    }

    /// The frames of one of its stacks, innermost first. `openmp_part` is the operation, if the call
    /// is one that a compiler wrote for OpenMP.
    pub(super) fn frames(
        &mut self,
        recording: &Recording,
        stack: &read::Stack,
        openmp_part: Option<&str>,
    ) -> Vec<Frame> {
        let key = self.key(recording, stack);
        if let Some(frames) = self.names.get(key) {
            return frames;
        }
        let levels = self.levels(recording, stack);
        let body = stack.body.as_ref().and_then(|body| self.address(body));
        let Some(symbolizer) = &mut self.symbolizer else {
            self.has_left_unnamed = true;
            return self.unnamed(recording, stack);
        };
        let mut frames = symbolizer.stack(Pragma { body, location: stack.location }, levels);
        let has_lines = |frame: &Frame| frame.line.is_some() || !frame.candidates.is_empty();
        if let Some(call) = frames.iter().position(has_lines) {
            match openmp_part {
                Some("for" | "barrier") => symbolizer.move_to_loop(&mut frames, call),
                Some("sections") => {
                    let directive = symbolizer.directive_of_sections(&frames[call]);
                    frames[call] = directive.unwrap_or(frames[call].clone());
                }
                _ => {}
            }
        }
        self.names.insert(key, &frames);
        frames
    }

    /// The same for a sampled stack.
    pub(super) fn sampled(&mut self, recording: &Recording, levels: Vec<Place>) -> SampledFrames {
        if levels.first().is_some_and(|place| place.module == Place::LOADING) {
            return SampledFrames { activity: Some(Activity::Loading), ..SampledFrames::default() };
        }
        let stack = &read::Stack { levels, body: None, location: Some("sampled") };
        let key = self.key(recording, stack);
        if let Some(frames) = self.names.get(key) {
            let (activity, shared_loop) =
                self.names.lock().sampled.get(&key).cloned().unwrap_or_default();
            return SampledFrames { frames, activity, shared_loop };
        }
        let levels = self.levels(recording, stack);
        let Some(symbolizer) = &mut self.symbolizer else {
            self.has_left_unnamed = true;
            return SampledFrames {
                frames: self.unnamed(recording, stack),
                ..SampledFrames::default()
            };
        };
        let named = symbolizer.sampled_stack(levels);
        if named.activity.is_some() || named.shared_loop.is_some() {
            self.names.lock().sampled.insert(key, (named.activity, named.shared_loop.clone()));
        }
        self.names.insert(key, &named.frames);
        named
    }

    fn address(&self, place: &Place) -> Option<Address> {
        Some(Address { module: self.modules.get(&place.module)?.id?, offset: place.offset })
    }

    fn levels(&self, recording: &Recording, stack: &read::Stack) -> Vec<Level> {
        let level = |place: &Place| match script_frame(recording, place) {
            Some(frame) => Some(Level::Named(frame)),
            None => self.address(place).map(Level::Return),
        };
        stack.levels.iter().map_while(level).collect()
    }

    /// The same for equal stacks of different processes, whose ids differ.
    fn key(&self, recording: &Recording, stack: &read::Stack) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.program, stack.location, stack.body.is_some()).hash(&mut hasher);
        for place in stack.body.iter().chain(&stack.levels) {
            match self.modules.get(&place.module) {
                Some(loaded) => (loaded.hash, place.offset).hash(&mut hasher),
                None => script_frame(recording, place).hash(&mut hasher),
            }
        }
        hasher.finish()
    }

    fn unnamed(&self, recording: &Recording, stack: &read::Stack) -> Vec<Frame> {
        let frame = |module: u64, offset: u64| {
            let LoadedModule { path, is_program, .. } = &self.modules.get(&module)?.module;
            let module = Some(path.to_string_lossy().into_owned());
            Some(Frame {
                module,
                offset: Some(offset),
                in_program: *is_program,
                ..Frame::default()
            })
        };
        // A call is the instruction before its return address.
        let call = |place: &Place| {
            script_frame(recording, place)
                .or_else(|| frame(place.module, place.offset.saturating_sub(1)))
        };
        let body = stack.body.and_then(|body| frame(body.module, body.offset));
        body.into_iter().chain(stack.levels.iter().map_while(call)).collect()
    }
}

/// A frame that needs no debug info.
fn script_frame(recording: &Recording, place: &Place) -> Option<Frame> {
    if place.module == Place::JIT {
        let function = Some("code made at run time".into());
        return Some(Frame { function, foreign: true, ..Frame::default() });
    }
    let read = recording.script_frames.get(&place.offset).filter(|_| place.module == 0)?;
    let frame = Frame::of_script(read.function, read.file, read.line, read.is_plumbing);
    Some(Frame { doubt: frame.doubt.or(read.is_enclosing.then_some(Doubt::Enclosing)), ..frame })
}
