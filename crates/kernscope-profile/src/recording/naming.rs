//! Turns recorded stacks into frames, each stack once however many processes had it.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Mutex, MutexGuard, PoisonError};

use kernscope_record::format::Place;
use kernscope_record::read::{self, Recording};
use kernscope_site::Frame;
use kernscope_site::debuginfo::{Address, Level, LoadedModule, ModuleId, Pragma, Symbolizer};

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
            let read::RecordedModule { id, path, build_id, modified_ns, is_program } = *module;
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

    /// The frames of one of its stacks, innermost first.
    pub(super) fn frames(&mut self, recording: &Recording, stack: &read::Stack) -> Vec<Frame> {
        let key = self.key(recording, stack);
        if let Some(frames) = self.names.get(key) {
            return frames;
        }
        let Some(symbolizer) = &mut self.symbolizer else {
            self.has_left_unnamed = true;
            return self.unnamed(recording, stack);
        };
        let address = |place: &Place| {
            Some(Address { module: self.modules.get(&place.module)?.id?, offset: place.offset })
        };
        let level = |place: &Place| match script_frame(recording, place) {
            Some(frame) => Some(Level::Named(frame)),
            None => address(place).map(Level::Return),
        };
        let levels = stack.levels.iter().map_while(level).collect();
        let pragma =
            Pragma { body: stack.body.as_ref().and_then(address), location: stack.location };
        let frames = symbolizer.stack(pragma, levels);
        self.names.insert(key, &frames);
        frames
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

fn script_frame(recording: &Recording, place: &Place) -> Option<Frame> {
    let frame = recording.script_frames.get(&place.offset).filter(|_| place.module == 0)?;
    Some(Frame::of_script(frame.function, frame.file, frame.line, frame.is_plumbing))
}
