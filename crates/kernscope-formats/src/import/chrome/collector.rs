//! Puts the events of a Chrome trace on a timeline, by phase and category.

use kernscope_profile::{Identity, Kind, Lack, Profile};
use rustc_hash::FxHashMap;

use super::event::{TraceEvent, nanoseconds};
use super::lanes::{EventSpan, Lanes};
use super::{hip, memory, python};
use crate::import::kokkos;
use crate::reading::error::excerpt;
use crate::reading::json::unescape;
use crate::reading::text::number::{WrittenUnit, integer};
use crate::reading::timeline::{HostThread, Slice, StackId, StackRole, Timeline, Work};
use crate::reading::{Cause, Options, names};

/// What an event's category says that it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum EventClass {
    Kernel,
    Copy,
    Api,
    Python,
    Operator,
    /// With the type that its category names.
    Kokkos(&'static str),
    /// Its row tells; see [`Lanes`].
    Unknown,
    /// A span that need not nest.
    Asynchronous,
    /// It repeats time that other events hold.
    Echo,
}

impl EventClass {
    #[inline]
    fn of(event: &TraceEvent) -> EventClass {
        match event.category {
            b"python_function" => EventClass::Python,
            b"cpu_op" | b"Operator" | b"user_annotation" => EventClass::Operator,
            b"kernel" | b"Kernel" => EventClass::Kernel,
            b"gpu_memcpy" | b"gpu_memset" | b"Memcpy" | b"Memset" => EventClass::Copy,
            b"cuda_runtime"
            | b"cuda_driver"
            | b"Runtime"
            | b"xpu_runtime"
            | b"xpu_driver"
            | b"mtia_runtime"
            | b"privateuse1_runtime"
            | b"privateuse1_driver" => EventClass::Api,
            b"gpu_user_annotation" | b"cuda_sync" | b"overhead" => EventClass::Echo,
            b"Trace" if event.name.starts_with(b"PyTorch Profiler") => EventClass::Echo,
            b"[for]" => EventClass::Kokkos("for"),
            b"[reduce]" => EventClass::Kokkos("reduce"),
            b"[scan]" => EventClass::Kokkos("scan"),
            b"[copy]" => EventClass::Kokkos("copy"),
            b"[region]" => EventClass::Kokkos("region"),
            _ => EventClass::Unknown,
        }
    }
}

/// Keeps the ids of operators' sequence numbers apart from those of flows.
const SEQUENCE_TAG: u64 = 1 << 63;

/// A `B` or `b` event that awaits its end.
struct Begun {
    start_ns: i64,
    what: AwaitedRole,
}

enum AwaitedRole {
    Known(Option<StackRole>),
    Unknown(EventSpan),
}

#[derive(Default)]
pub struct Collector {
    has_raw_names: bool,
    pub timeline: Timeline,
    lanes: Lanes,
    hip_launches: hip::HipLaunches,
    roles: FxHashMap<EventClass, FxHashMap<Box<[u8]>, Option<StackRole>>>,
    call_stacks: FxHashMap<Box<[u8]>, Option<StackId>>,
    named_ids: FxHashMap<Box<[u8]>, u32>,
    /// By thread, or for an asynchronous span by process, category and id.
    begun: FxHashMap<(HostThread, Vec<u8>), Vec<Begun>>,
    unmatched_ends: u64,
    untimed: u64,
    unread_memory_events: u64,
    with_stray_quotes: u64,
}

impl Collector {
    pub fn new(has_raw_names: bool) -> Self {
        Collector { has_raw_names, ..Collector::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.timeline.is_empty() && self.lanes.is_empty()
    }

    #[inline]
    pub fn add(&mut self, event: &TraceEvent) -> Result<(), String> {
        let class = EventClass::of(event);
        // The Kokkos tools write nanoseconds where the format means microseconds.
        let unit = if let EventClass::Kokkos(_) = class {
            WrittenUnit::NANOSECOND
        } else {
            WrittenUnit::MICROSECOND
        };
        let time = |key: &str, text| {
            let found = || excerpt(&String::from_utf8_lossy(text));
            nanoseconds(text, unit)
                .ok_or_else(|| format!("expected a time in `{key}`, found {}", found()))
        };
        match event.phase {
            _ if class == EventClass::Echo => {}
            b"X" if event.duration.is_empty() => self.untimed += 1,
            b"X" => match u64::try_from(time("dur", event.duration)?) {
                Ok(ns) => self.add_complete(event, class, time("ts", event.start)?, ns),
                Err(_) => self.untimed += 1,
            },
            b"B" | b"E" | b"b" | b"e" | b"S" | b"F" => {
                self.add_edge(event, class, time("ts", event.start)?);
            }
            b"s" | b"f" if matches!(event.category, b"fwdbwd" | b"forward_backward") => {
                let role = if event.phase == b"s" { StackRole::Lend } else { StackRole::Borrow };
                let (start_ns, thread) = (time("ts", event.start)?, self.thread(event));
                if let Some(tag) = integer(event.id) {
                    self.timeline.add_slice(thread, Slice { start_ns, ns: 0, tag, role });
                }
            }
            b"i" | b"I" if matches!(event.name, memory::CHANGE | memory::REFUSAL) => {
                let (at_ns, thread) = (time("ts", event.start)?, self.thread(event));
                match memory::read(event, thread, at_ns) {
                    Some(read) => self.timeline.memory.push(read),
                    None => self.unread_memory_events += 1,
                }
            }
            b"M" => {
                let thread = self.thread(event);
                self.lanes.name(thread, event);
            }
            _ => {}
        }
        self.with_stray_quotes += u64::from(event.has_stray_quotes);
        Ok(())
    }

    #[inline]
    fn add_complete(&mut self, event: &TraceEvent, class: EventClass, start_ns: i64, ns: u64) {
        if class == EventClass::Unknown {
            let thread = self.thread(event);
            let span = self.lanes.span(thread, event, start_ns, ns);
            return self.lanes.add(thread, span);
        }
        let Some(role) = self.role(class, event.name) else { return };
        let correlation = integer(event.correlation).unwrap_or(0);
        if let (EventClass::Kernel | EventClass::Copy, StackRole::Node(label)) = (class, role) {
            return self.timeline.add_work(Work {
                correlation,
                device: integer(event.device).or(integer(event.process)),
                queue: integer(event.stream).or(integer(event.thread)),
                bytes: integer(event.bytes),
                shape: event.shape(),
                ..Work::new(label, start_ns, ns)
            });
        }
        let (thread, tag) =
            (self.thread(event), if class == EventClass::Api { correlation } else { 0 });
        self.timeline.add_slice(thread, Slice { start_ns, ns, tag, role });
        self.hip_launches.note(tag, event);
        let in_backward_pass = match class {
            EventClass::Python => {
                python::starts_backward_pass(event.name).then_some(StackRole::Await)
            }
            EventClass::Operator => {
                event.name.starts_with(b"autograd::engine::").then_some(StackRole::Assist)
            }
            _ => None,
        };
        if let Some(role) = in_backward_pass {
            self.timeline.add_slice(thread, Slice { start_ns, ns, tag: 0, role });
        }
        if class == EventClass::Operator {
            self.add_call_stack(event, thread, start_ns, ns);
            if let Some(flops) = super::flops::of_call(event.name, event.arguments) {
                self.timeline.count_flops(thread, Slice { start_ns, ns, tag, role }, flops);
            }
        }
    }

    /// In 2021 an operator carried its stack, and a backward one only its forward one's number.
    fn add_call_stack(&mut self, event: &TraceEvent, thread: HostThread, start_ns: i64, ns: u64) {
        let stack = match self.call_stacks.get(event.call_stack) {
            _ if event.call_stack.is_empty() => None,
            Some(&stack) => stack,
            None => {
                let stack =
                    self.timeline.stack(python::call_stack(&python::text(event.call_stack)));
                *self.call_stacks.entry(event.call_stack.into()).or_insert(stack)
            }
        };
        if let Some(role) = stack.map(StackRole::Stack) {
            self.timeline.add_slice(thread, Slice { start_ns, ns, tag: 0, role });
        }
        let role = match (integer::<u64>(event.forward_thread), stack) {
            (Some(1..), _) if !self.call_stacks.is_empty() => StackRole::Borrow,
            (_, Some(_)) => StackRole::Lend,
            _ => return,
        };
        if let Some(tag) = integer(event.sequence).map(|number: u64| number | SEQUENCE_TAG) {
            self.timeline.add_slice(thread, Slice { start_ns, ns: 0, tag, role });
        }
    }

    fn add_edge(&mut self, event: &TraceEvent, class: EventClass, at_ns: i64) {
        let thread = self.thread(event);
        let (class, key) = match event.phase {
            b"B" | b"E" => (class, (thread, Vec::new())),
            _ => (
                if self.lanes.is_device_work(thread, event) {
                    EventClass::Unknown
                } else {
                    EventClass::Asynchronous
                },
                (HostThread { id: None, ..thread }, [event.category, b"/", event.id].concat()),
            ),
        };
        if matches!(event.phase, b"B" | b"b" | b"S") {
            let what = match class {
                EventClass::Unknown | EventClass::Kernel | EventClass::Copy => {
                    AwaitedRole::Unknown(self.lanes.span(thread, event, at_ns, 0))
                }
                _ => AwaitedRole::Known(self.role(class, event.name)),
            };
            return self.begun.entry(key).or_default().push(Begun { start_ns: at_ns, what });
        }
        match self.begun.get_mut(&key).and_then(Vec::pop).filter(|it| it.start_ns <= at_ns) {
            Some(Begun { start_ns, what: AwaitedRole::Known(Some(role)) }) => {
                let ns = at_ns.abs_diff(start_ns);
                self.timeline.add_slice(thread, Slice { start_ns, ns, tag: 0, role });
            }
            Some(Begun { start_ns, what: AwaitedRole::Unknown(span) }) => {
                self.lanes.add(thread, span.lasting(at_ns.abs_diff(start_ns)));
            }
            Some(_) => {}
            None => self.unmatched_ends += 1,
        }
    }

    #[inline]
    fn thread(&mut self, event: &TraceEvent) -> HostThread {
        HostThread { process: self.id(event.process), id: self.id(event.thread) }
    }

    /// A process or thread may go by a name, which gets a number beyond any of Linux's.
    #[inline]
    fn id<Id: TryFrom<u64> + From<u32>>(&mut self, text: &[u8]) -> Option<Id> {
        integer(text).or_else(|| {
            let next = (1 << 30) + self.named_ids.len() as u32;
            (!text.is_empty()).then(|| (*self.named_ids.entry(text.into()).or_insert(next)).into())
        })
    }

    #[inline]
    fn role(&mut self, class: EventClass, name: &[u8]) -> Option<StackRole> {
        if let Some(&role) = self.roles.get(&class).and_then(|roles| roles.get(name)) {
            return role;
        }
        let text = match class {
            EventClass::Python => python::text(name),
            _ if self.has_raw_names => kokkos::label(name),
            _ => unescape(name),
        };
        let role = match identity(class, &text) {
            Some(identity) => Some(StackRole::Node(self.timeline.label(identity))),
            None => self
                .timeline
                .stack(python::function(&text).into_iter().collect())
                .map(StackRole::Function),
        };
        *self.roles.entry(class).or_default().entry(name.into()).or_insert(role)
    }

    pub fn finish(mut self, options: Options) -> Result<Profile, Cause> {
        self.timeline.work_mut().iter_mut().for_each(|work| self.hip_launches.correct(work));
        let findings = self.lanes.place(&mut self.timeline);
        if self.timeline.is_empty() {
            return Err(Cause::Unusable(
                "it is JSON with no trace event that has a duration".into(),
            ));
        }
        let has = |class| self.roles.contains_key(&class);
        let is_pytorch =
            has(EventClass::Operator) || has(EventClass::Api) || has(EventClass::Python);
        let lacks_stacks = is_pytorch
            && has(EventClass::Kernel)
            && !has(EventClass::Python)
            && self.call_stacks.is_empty();
        let mut profile = self.timeline.finish(options)?;
        profile.source = Some(if is_pytorch { "PyTorch trace" } else { "Chrome trace" }.into());
        findings.tell(&mut profile);
        if let count @ 1.. = self.with_stray_quotes {
            profile.warnings.push(format!(
                "The trace is not valid JSON: some names have unescaped quotes, which were read as \
                 part of them ({count} of its events)."
            ));
        }
        if let count @ 1.. = self.unread_memory_events {
            profile.holdings.is_partial = true;
            profile.warnings.push(format!(
                "Memory events that lack a device, an address or a size are left out ({count} of them)."
            ));
        }
        if lacks_stacks {
            let warning =
                "The trace has no Python stacks; profile with `with_stack=True` to get sites.";
            profile.warnings.push(warning.into());
        }
        let unended = self.begun.values().map(Vec::len).sum::<usize>() as u64;
        if let count @ 1.. = unended + self.unmatched_ends + self.untimed {
            profile.leave_out(
                Lack::Launches,
                format!("Events that lack a beginning or an end are left out ({count} of them)."),
            );
        }
        Ok(profile)
    }
}

/// The node that an event counts towards. A Python function is a frame instead.
fn identity(class: EventClass, name: &str) -> Option<Identity> {
    Some(match class {
        EventClass::Python | EventClass::Echo | EventClass::Unknown => return None,
        EventClass::Kernel => names::kernel(name, None),
        EventClass::Copy => names::labelled(Kind::Copy, name, None),
        EventClass::Api => names::api(name, None),
        EventClass::Operator => names::numbered_range(name, Some("PyTorch")),
        EventClass::Kokkos(sort) => kokkos::identity(sort, name),
        EventClass::Asynchronous => names::labelled(Kind::Section, name, None),
    })
}
