//! The events of no known category, by the row of the trace that they are in.
//!
//! Whether such an event is the host's or a device's shows only at the end of the file, since the
//! names of processes and threads may come last. A row is a device's if it or its process is named
//! like one, or if all its events have the category or the arguments of device work.

mod arguments;
mod device;
mod title;
mod xla;

use std::collections::BTreeMap;

use kernscope_profile::{Kind, Lack, Profile};
use rustc_hash::FxHashMap;

use super::event::TraceEvent;
use super::python;
use crate::reading::json::unescape;
use crate::reading::names;
use crate::reading::text::number::integer;
use crate::reading::timeline::{HostThread, Slice, StackRole, Timeline};
use arguments::{Arguments, Details, EventSign};
use title::Title;

/// What the events of one name, category and details share.
struct EventKind {
    name: String,
    details: Details,
    has_device_category: bool,
    has_copy_category: bool,
}

/// One event. A large trace has millions, so it is kept small.
#[derive(Clone, Copy)]
pub struct EventSpan {
    start_ns: i64,
    ns: u64,
    correlation: u64,
    /// An index of the subjects.
    subject: u32,
}

impl EventSpan {
    fn end_ns(&self) -> i64 {
        self.start_ns.saturating_add_unsigned(self.ns)
    }

    /// Ends a span that began with an event of its own.
    pub fn lasting(self, ns: u64) -> EventSpan {
        EventSpan { ns, ..self }
    }
}

/// A row of the trace.
struct TraceRow {
    thread: HostThread,
    process_title: Title,
    title: Title,
    name: String,
    is_of_xla: bool,
    spans: Vec<EventSpan>,
}

#[derive(Default)]
pub struct Lanes {
    subjects: Vec<EventKind>,
    /// By category and name, with a zero between them.
    subject_indices: FxHashMap<Box<[u8]>, FxHashMap<Details, u32>>,
    key: Vec<u8>,
    spans: FxHashMap<HostThread, Vec<EventSpan>>,
    process_names: FxHashMap<Option<u32>, String>,
    thread_names: FxHashMap<HostThread, String>,
    is_of_rocprof: bool,
}

/// What became known of a trace from its rows.
#[derive(Default)]
pub struct TraceFacts {
    source: Option<&'static str>,
    is_capped: bool,
    enclosing_spans: usize,
}

impl Lanes {
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// Takes the name in an `M` event.
    pub fn name(&mut self, thread: HostThread, event: &TraceEvent) {
        let name = unescape(Arguments::read(event.arguments).name).into_owned();
        match event.name {
            b"process_name" => _ = self.process_names.insert(thread.process, name),
            b"thread_name" => _ = self.thread_names.insert(thread, name),
            _ => {}
        }
    }

    /// Whether an asynchronous event is known by now to be a device's.
    pub fn is_device_work(&self, thread: HostThread, event: &TraceEvent) -> bool {
        let title = |name: Option<&String>, id| {
            name.map_or_else(|| Title::new(&names::label_text(id)), |name| Title::new(name))
        };
        Title::new(&names::label_text(event.category)).names_device_work()
            || title(self.process_names.get(&thread.process), event.process).names_device()
            || title(self.thread_names.get(&thread), event.thread).names_device_row()
    }

    pub fn span(
        &mut self,
        thread: HostThread,
        event: &TraceEvent,
        start_ns: i64,
        ns: u64,
    ) -> EventSpan {
        // A process or a thread may have its name in place of a number.
        let is_name = |id: &[u8]| !id.is_empty() && integer::<u64>(id).is_none();
        if is_name(event.process) {
            let name = || unescape(event.process).into_owned();
            self.process_names.entry(thread.process).or_insert_with(name);
        }
        if is_name(event.thread) {
            self.thread_names.entry(thread).or_insert_with(|| unescape(event.thread).into_owned());
        }
        let Arguments { details, correlation, exact_ns, .. } = Arguments::read(event.arguments);
        self.is_of_rocprof |= exact_ns.is_some();
        let (ns, subject) = (exact_ns.unwrap_or(ns), self.subject(event, details));
        EventSpan { start_ns, ns, correlation, subject }
    }

    fn subject(&mut self, event: &TraceEvent, details: Details) -> u32 {
        self.key.clear();
        [event.category, b"\0", event.name].iter().for_each(|part| self.key.extend(*part));
        let known = self.subject_indices.get(&self.key[..]).and_then(|it| it.get(&details));
        if let Some(&index) = known {
            return index;
        }
        let category = Title::new(&names::label_text(event.category));
        let index = self.subjects.len() as u32;
        self.subjects.push(EventKind {
            name: unescape(event.name).into_owned(),
            details,
            has_device_category: category.names_device_work(),
            has_copy_category: category.is_of_copies(),
        });
        self.subject_indices.entry(self.key[..].into()).or_default().insert(details, index);
        index
    }

    pub fn add(&mut self, thread: HostThread, span: EventSpan) {
        self.spans.entry(thread).or_default().push(span);
    }

    /// Puts every span on `timeline`, as the host's or as a device's.
    pub fn place(self, timeline: &mut Timeline) -> TraceFacts {
        let Lanes { subjects, spans, process_names, thread_names, is_of_rocprof, .. } = self;
        let is_xla = process_names.values().any(|name| xla::is_plane(name));
        let is_capped = is_xla && xla::is_capped(spans.values().map(Vec::len).sum());
        let lane = |(thread, spans): (HostThread, Vec<EventSpan>)| {
            let process = process_names.get(&thread.process).map_or("", String::as_str);
            let name = thread_names.get(&thread).cloned().unwrap_or_default();
            let (process_title, title) = (Title::new(xla::plane(process)), Title::new(&name));
            TraceRow {
                thread,
                process_title,
                title,
                name,
                is_of_xla: xla::is_plane(process),
                spans,
            }
        };
        let has_device = process_names.values().any(|it| Title::new(xla::plane(it)).names_device());
        let lanes = BTreeMap::from_iter(spans).into_iter().map(lane);
        let (on_devices, mut on_host): (Vec<TraceRow>, Vec<TraceRow>) =
            lanes.partition(|lane| lane.is_of_device(&subjects, has_device));
        let has_device = has_device || !on_devices.is_empty();
        let mut host =
            HostRows { timeline, subjects: &subjects, has_device, roles: <_>::default() };
        if is_xla && !has_device {
            let spare = xla::finish_operations(&mut on_host, &subjects);
            on_host.extend(spare);
        }
        let mut strays = Vec::new();
        for mut lane in on_host {
            strays.extend(lane.take_device_work(&subjects));
            host.place(lane);
        }
        let on_devices = on_devices.into_iter().chain(strays).collect();
        let enclosing_spans = device::place(on_devices, &subjects, timeline);
        let source = is_xla.then_some(super::JAX).or(is_of_rocprof.then_some("rocprof JSON"));
        TraceFacts { source, is_capped, enclosing_spans }
    }
}

impl TraceRow {
    /// An empty row in the same place.
    fn sibling(&self) -> TraceRow {
        let (process_title, title, name, spans) = Default::default();
        TraceRow { process_title, title, name, spans, ..*self }
    }

    fn is_of_device(&self, subjects: &[EventKind], has_device: bool) -> bool {
        let is_launch = |span: &EventSpan| {
            let EventKind { name, details, .. } = &subjects[span.subject as usize];
            !matches!(details.sign, EventSign::None | EventSign::Operation) && !names::is_api(name)
        };
        if self.process_title.names_device() || has_device && self.process_title.is_of_copies() {
            return !self.title.names_host_row() || self.is_of_xla;
        }
        // A row for a stream may be drawn in the process that uses it.
        self.title.names_device_row()
            || !self.process_title.is_of_host()
                && !self.title.is_of_host()
                && self.spans.iter().all(is_launch)
    }

    /// The spans of a host's row whose category says that they ran on a device.
    fn take_device_work(&mut self, subjects: &[EventKind]) -> Option<TraceRow> {
        let is_work = |span: &mut EventSpan| subjects[span.subject as usize].has_device_category;
        let spans: Vec<EventSpan> = self.spans.extract_if(.., is_work).collect();
        (!spans.is_empty()).then(|| TraceRow { spans, ..self.sibling() })
    }
}

/// Places the spans of the host's rows.
struct HostRows<'a> {
    timeline: &'a mut Timeline,
    subjects: &'a [EventKind],
    has_device: bool,
    /// A node and a Python frame, by subject and by whether the span is known to be a call.
    roles: FxHashMap<(u32, bool), [Option<StackRole>; 2]>,
}

impl HostRows<'_> {
    fn place(&mut self, lane: TraceRow) {
        let is_of_calls = lane.process_title.is_of_calls() || lane.title.is_of_calls();
        for EventSpan { start_ns, ns, correlation, subject } in lane.spans {
            let is_call = is_of_calls || lane.is_of_xla && correlation != 0;
            let roles = match self.roles.get(&(subject, is_call)) {
                Some(&roles) => roles,
                None => {
                    let roles = self.roles_of(subject, is_call, lane.is_of_xla);
                    *self.roles.entry((subject, is_call)).or_insert(roles)
                }
            };
            for role in roles.into_iter().flatten() {
                let tag = if self.has_device { correlation } else { 0 };
                self.timeline.add_slice(lane.thread, Slice { start_ns, ns, tag, role });
            }
        }
    }

    fn roles_of(&mut self, subject: u32, is_call: bool, is_of_xla: bool) -> [Option<StackRole>; 2] {
        let subject = &self.subjects[subject as usize];
        let name = subject.name.as_str();
        let region = names::labelled(Kind::Region, name, None);
        let (identity, frame) = if is_of_xla && name.starts_with('$') {
            let frame = python::jax_function(name);
            (frame.as_ref().is_some_and(|frame| !frame.wrapper).then_some(region), frame)
        } else if is_of_xla {
            (xla::host_event(subject, is_call, self.has_device), None)
        } else if is_call || self.has_device && names::is_api(name) {
            (Some(names::api(name, None)), None)
        } else {
            (Some(region), None)
        };
        let frame = self.timeline.stack(frame.into_iter().collect());
        [
            identity.map(|it| StackRole::Node(self.timeline.label(it))),
            frame.map(StackRole::Function),
        ]
    }
}

impl TraceFacts {
    pub fn tell(self, profile: &mut Profile) {
        profile.source = self.source.map(str::to_owned).or(profile.source.take());
        if self.is_capped {
            profile.leave_out(Lack::PartOfRun, xla::CAPPED);
        }
        if let count @ 1.. = self.enclosing_spans {
            profile.warnings.push(format!(
                "Spans on a device that enclose other work there are taken for ranges, and are not \
                 counted again ({count} of them)."
            ));
        }
    }
}
