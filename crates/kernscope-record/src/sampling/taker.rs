//! Takes one sample: unwinds, adds the frames of a script, and finds the stack in the tree.

use std::ptr;
use std::sync::PoisonError;

use super::asleep::ThreadState;
use super::code_map::{CodeMap, MapSource, Mapping};
use super::frame::FrameRef;
use super::process::SampledProcess;
use super::rules::RuleCache;
use super::scripts::ScriptReader;
use super::tree::SampleTree;
use super::unwind::{FoundCallers, Searcher, Stopped, Unwinder};
use crate::beacon::{Beacon, ThreadPlace};
use crate::format::Place;
use crate::peek::{Copying, Peek};
use crate::system;

const MAX_DEPTH: usize = 256;
/// Enough of the interpreter's innermost frames to see that it is collecting garbage.
const INTERPRETER_FRAMES: usize = 8;

/// The thread that is sampled.
pub(super) struct Subject<'a, 'copies, Memory> {
    pub process: &'a SampledProcess,
    pub memory: &'a Memory,
    pub beacon: Beacon,
    /// The same memory, for reads that may stray.
    pub copied: &'a Copying<'copies>,
    pub now_ns: u64,
    /// The id of the node that it is in, or 0.
    pub scope: u32,
    pub is_lead: bool,
    /// Its state in Python, or 0.
    pub python_thread: usize,
    /// Whether it may be working for the lead thread: it is another, and is in no scope or team.
    pub may_serve: bool,
    /// The function that it was started with, or 0.
    pub routine: usize,
}

impl<'a, 'copies> Subject<'a, 'copies, Copying<'copies>> {
    /// The lead thread, as another thread or process sees it.
    pub fn sleeping_lead(
        process: &'a SampledProcess,
        memory: &'a Copying<'copies>,
        beacon: Beacon,
        place: ThreadPlace,
        now_ns: u64,
    ) -> Self {
        Subject {
            process,
            memory,
            beacon,
            copied: memory,
            now_ns,
            scope: place.innermost(),
            is_lead: true,
            python_thread: beacon.lead_python_thread as usize,
            may_serve: false,
            routine: 0,
        }
    }
}

impl<Memory> Subject<'_, '_, Memory> {
    fn root(&self) -> Place {
        let module = if self.is_lead { Place::LEAD_SCOPE } else { Place::SCOPE };
        Place { module, offset: self.scope.into() }
    }
}

pub(super) struct Taker {
    rules: RuleCache,
    found: &'static mut FoundCallers,
    /// With the process that it is in, which a `fork` changes.
    tree: Option<(SampleTree, *const SampledProcess)>,
    natives: PlaceList,
    levels: PlaceList,
    /// Holds this thread's levels while it unwinds the lead thread.
    own_levels: PlaceList,
    /// The outermost code on the stack that may be a library's.
    outermost: Option<Mapping>,
}

/// Innermost first. Once it is half full it takes no place twice, so that the callers of a deep
/// recursion still fit. What does not fit even so is left out.
struct PlaceList {
    places: &'static mut [Place],
    count: usize,
}

impl PlaceList {
    fn new() -> Option<PlaceList> {
        Some(PlaceList { places: system::leak_slice(MAX_DEPTH)?, count: 0 })
    }

    fn push(&mut self, place: Place) {
        let is_repeat =
            self.count >= MAX_DEPTH / 2 && self.all().iter().rev().any(|it| *it == place);
        if let Some(slot) = self.places.get_mut(self.count).filter(|_| !is_repeat) {
            (*slot, self.count) = (place, self.count + 1);
        }
    }

    fn all(&self) -> &[Place] {
        &self.places[..self.count]
    }
}

impl Taker {
    pub fn new() -> Option<&'static mut Taker> {
        system::leak(Taker {
            rules: RuleCache::new()?,
            found: system::zeroed()?,
            tree: None,
            natives: PlaceList::new()?,
            levels: PlaceList::new()?,
            own_levels: PlaceList::new()?,
            outermost: None,
        })
    }

    fn tree(&mut self, process: &SampledProcess) -> Option<&mut SampleTree> {
        if self.tree.as_ref().is_none_or(|(_, owner)| !ptr::eq(*owner, process)) {
            self.rules.forget();
            self.tree = Some((SampleTree::new(process)?, process));
        }
        self.tree.as_mut().map(|(tree, _)| tree)
    }

    /// The frame for time in the thread's scope that has no stack, or for a stand-in of [`Place`]'s.
    pub fn without_stack<Memory>(
        &mut self,
        subject: &Subject<Memory>,
        stand_in: Option<u64>,
    ) -> Option<FrameRef> {
        let path = match stand_in {
            Some(module) => {
                [Some(Place { offset: 0, ..subject.root() }), Some(Place { module, offset: 0 })]
            }
            None => [Some(subject.root()), None],
        };
        self.tree(subject.process)?.frame_of(subject.process, path.into_iter().flatten())
    }

    /// The frame in which a sample of the thread at `start` ends.
    pub fn take(&mut self, subject: &Subject<impl Peek>, start: Stopped) -> Option<FrameRef> {
        self.find_levels(subject, start)?;
        let served = self.lead_frame_served(subject).or_else(|| self.lead_scope_served(subject));
        self.frame_under(served.unwrap_or(subject.root()), subject.process)
    }

    fn frame_under(&mut self, root: Place, process: &SampledProcess) -> Option<FrameRef> {
        let path = [root].into_iter().chain(self.levels.all().iter().rev().copied());
        self.tree.as_mut()?.0.frame_of(process, path)
    }

    fn find_levels(&mut self, subject: &Subject<impl Peek>, start: Stopped) -> Option<()> {
        let process = subject.process;
        self.tree(process)?;
        let map = || process.code.read().unwrap_or_else(PoisonError::into_inner);
        let mut seen = map();
        let is_stale = seen.unloads != subject.beacon.unloads
            || self.unwind(subject, &seen, start)
                && (self.natives.count == 0 || seen.may_read_again(subject.now_ns));
        if is_stale {
            let readings = seen.readings;
            drop(seen);
            self.read_map(subject, readings);
            seen = map();
            self.unwind(subject, &seen, start);
        }
        self.add_scripts(subject, &seen);
        Some(())
    }

    fn read_map(&mut self, subject: &Subject<impl Peek>, readings: u64) {
        let mut map = subject.process.code.write().unwrap_or_else(PoisonError::into_inner);
        // All threads are sampled at the same tick, and one reading serves them all.
        if let Some((tree, _)) = self.tree.as_mut().filter(|_| map.readings == readings) {
            map.unloads = subject.beacon.unloads;
            map.read(MapSource {
                memory: subject.copied,
                program: subject.beacon.program as usize,
                recording: &subject.process.recording,
                writer: &mut tree.writer,
            });
        }
    }

    /// Returns whether the map may lack some of the code.
    fn unwind(&mut self, subject: &Subject<impl Peek>, map: &CodeMap, start: Stopped) -> bool {
        let has_julia = subject.beacon.julia_file != 0;
        let mut unwinder =
            Unwinder { map, memory: subject.memory, rules: &mut self.rules, has_julia };
        let mut searcher = Searcher { memory: subject.copied, found: self.found };
        let outermost = &mut self.outermost;
        let (natives, mut inner_function) = (&mut self.natives, 0);
        (natives.count, *outermost) = (0, None);
        unwinder.unwind(start, &mut searcher, |frame| {
            let Mapping { module, bias, is_julia_package, is_kernels, .. } = frame.code.mapping;
            let function = frame.code.function;
            if may_be_library(&frame.code.mapping) {
                *outermost = Some(frame.code.mapping);
            }
            // Recursion would make stacks without end, and only the innermost call has the time.
            let recurs =
                std::mem::replace(&mut inner_function, function) == function && function != 0;
            let place = match module == 0 || is_julia_package {
                // Only Julia names such code. Any other's addresses would be so many empty frames.
                true => Place {
                    module: Place::JIT,
                    offset: if has_julia { frame.address as u64 } else { 0 },
                },
                false => {
                    Place { module: module.into(), offset: frame.address.wrapping_sub(bias) as u64 }
                }
            };
            if !is_kernels && !recurs && natives.all().last() != Some(&place) {
                natives.push(place);
            }
        })
    }

    /// Python's frames take the place of the interpreter's, after its innermost few.
    fn add_scripts(&mut self, subject: &Subject<impl Peek>, map: &CodeMap) {
        let (Subject { process, memory, beacon, .. }, levels) = (subject, &mut self.levels);
        let Some((tree, _)) = &mut self.tree else { return };
        let mut scripts = ScriptReader { process, memory: *memory, beacon, tree };
        let interpreter = map.find(beacon.python_this_thread as usize).map(|it| it.module.into());
        let is_interpreter = |place: &&Place| Some(place.module) == interpreter;
        let natives = self.natives.all();
        let (inner, outer) =
            natives.split_at(natives.iter().take_while(|it| !is_interpreter(it)).count());
        levels.count = 0;
        let first_few = outer.iter().take_while(is_interpreter).take(INTERPRETER_FRAMES);
        inner.iter().chain(first_few).for_each(|&place| levels.push(place));
        scripts.python(subject.python_thread, |place| levels.push(place));
        outer.iter().filter(|it| !is_interpreter(it)).for_each(|&place| levels.push(place));
        if let Some(statement) = subject.is_lead.then(|| scripts.julia_statement()).flatten() {
            levels.push(statement);
        }
    }

    /// A pool's thread that runs nameless code, as Numba's do, works for the lead thread's scope.
    fn lead_scope_served(&self, subject: &Subject<impl Peek>) -> Option<Place> {
        let has = |module| self.levels.all().iter().any(|place| place.module == module);
        let is_nameless = subject.beacon.julia_file == 0 && has(Place::JIT) && !has(0);
        (subject.may_serve && is_nameless).then_some(())?;
        let lead: ThreadPlace = subject.memory.field(subject.beacon.lead_place as usize, 0)?;
        Some(Place { module: Place::SCOPE, offset: lead.innermost().into() })
    }

    /// A library's own thread, such as one of OpenBLAS's or XLA's, has nothing of the user's on its
    /// stack. If the lead thread is in that library at this moment, running or asleep, the thread is
    /// taken to work for that call.
    fn lead_frame_served(&mut self, subject: &Subject<impl Peek>) -> Option<Place> {
        let is_script =
            |place: &Place| place.module == 0 || place.module == Place::JIT && place.offset != 0;
        let is_librarys = subject.may_serve && !self.levels.all().iter().any(is_script);
        is_librarys.then_some(())?;
        // C++ starts every thread through its own library, so then only the stack tells whose it is.
        let map = subject.process.code.read().unwrap_or_else(PoisonError::into_inner);
        let starter = map.find(subject.routine).copied().filter(may_be_library).or(self.outermost);
        drop(map);
        let library = u64::from(starter.filter(|it| !it.is_program)?.module);
        if subject.process.takes_turn_to_look(subject.now_ns) {
            std::mem::swap(&mut self.levels, &mut self.own_levels);
            self.look_at_sleeping_lead(subject);
            std::mem::swap(&mut self.levels, &mut self.own_levels);
        }
        let frames = std::iter::successors(subject.process.lead_frame(subject.now_ns), |frame| {
            frame.caller()
        });
        let mut inside_call = frames.take_while(|frame| !is_script(&frame.place()));
        let is_in_library = |frame: &FrameRef| frame.place().module == library;
        let innermost = inside_call.find(is_in_library)?;
        let entry = inside_call.take_while(is_in_library).last().unwrap_or(innermost);
        Some(Place { module: Place::ON_BEHALF, offset: entry.id().into() })
    }

    /// Notes where the lead thread sleeps, if it does. Its time there is the watcher's to count.
    fn look_at_sleeping_lead(&mut self, subject: &Subject<impl Peek>) -> Option<()> {
        let Subject { process, copied, beacon, now_ns, .. } = *subject;
        let state = ThreadState::open(std::process::id(), beacon.lead_thread)?;
        let position = state.position()?;
        let place = copied.field(beacon.lead_place as usize, 0)?;
        let lead = Subject::sleeping_lead(process, copied, beacon, place, now_ns);
        self.find_levels(&lead, position)?;
        // What has been read is of one moment, unless the thread has moved on.
        (state.position()? == position).then_some(())?;
        process.note_lead_at(self.frame_under(lead.root(), process)?, now_ns, super::PERIOD_NS);
        Some(())
    }
}

/// Whether it tells whose a thread is. The recorder's own code begins every thread that it sees.
fn may_be_library(code: &Mapping) -> bool {
    let is_ours = (code.start..code.end).contains(&(may_be_library as *const ()).addr());
    code.module != 0 && !code.is_standard && (!is_ours || code.is_program)
}
