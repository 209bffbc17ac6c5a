//! Finds the work among the spans on a device's rows, so that each piece counts once.
//!
//! Tools draw the same time again as steps, modules, ranges and rows of all streams together.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kernscope_profile::Kind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::arguments::{Details, EventSign};
use super::{EventKind, EventSpan, TraceRow, xla};
use crate::reading::names;
use crate::reading::timeline::{Timeline, Work};

/// Adds the work in `lanes` to `timeline`. Returns how many spans were left out by their extent
/// alone.
pub fn place(mut lanes: Vec<TraceRow>, subjects: &[EventKind], timeline: &mut Timeline) -> usize {
    let subject = |span: &EventSpan| &subjects[span.subject as usize];
    let is_queued_kernel =
        |it: &EventKind| it.details.sign == EventSign::Queued && !names::is_copy(&it.name);
    if subjects.iter().any(is_queued_kernel) {
        for lane in &mut lanes {
            lane.spans.retain(|span| subject(span).details.sign != EventSign::Dispatched);
        }
    }
    let mut enclosing = without_ranges_over_known_work(&mut lanes, timeline);
    let mut devices: BTreeMap<_, Vec<TraceRow>> = BTreeMap::new();
    for mut lane in lanes {
        lane.spans.sort_by_key(|span| (span.start_ns, Reverse(span.ns)));
        let number = lane.process_title.device_number().or(lane.title.device_number());
        // One device may be drawn as several processes, and several hosts' devices in one file.
        let is_part = lane.process_title.names_queue() || lane.process_title.is_of_echoes();
        let process = lane.thread.process.filter(|_| number.is_none() || !is_part);
        devices.entry((number, process)).or_default().push(lane);
    }
    let mut labels = FxHashMap::default();
    for ((device, _), lanes) in devices {
        for lane in without_echoes(lanes, subjects, &mut enclosing) {
            let is_of_copies = lane.title.is_of_copies() || lane.process_title.is_of_copies();
            let queue = lane.title.queue_number().or(lane.process_title.queue_number());
            let queue = queue.or(lane.thread.id.and_then(|id| id.try_into().ok()));
            for span in &lane.spans {
                let EventKind { name, details, has_copy_category, .. } = subject(span);
                let label = *labels.entry((span.subject, is_of_copies)).or_insert_with(|| {
                    let is_copy = is_of_copies
                        || *has_copy_category
                        || details.sign == EventSign::Copy
                        || details.shape.block[0] == 0 && names::is_copy(name);
                    timeline.label(match is_copy {
                        true => names::labelled(Kind::Copy, name, None),
                        false => names::kernel(name, None),
                    })
                });
                let Details { shape, bytes, .. } = *details;
                timeline.add_work(Work {
                    correlation: span.correlation,
                    device: device.or(details.device),
                    queue: details.queue.or(queue),
                    bytes,
                    shape,
                    ..Work::new(label, span.start_ns, span.ns)
                });
            }
        }
    }
    enclosing
}

/// Takes out the spans that enclose work of a known category, and returns how many they are.
fn without_ranges_over_known_work(lanes: &mut [TraceRow], timeline: &mut Timeline) -> usize {
    if lanes.is_empty() {
        return 0;
    }
    let span = |work: &Work| EventSpan {
        start_ns: work.start_ns,
        ns: work.ns,
        correlation: 0,
        subject: 0,
    };
    let mut known: Vec<EventSpan> = timeline.work_mut().iter().map(span).collect();
    known.sort_by_key(|span| span.start_ns);
    let ranges =
        |lane: &mut TraceRow| lane.spans.extract_if(.., |it| encloses_any(it, &known)).count();
    lanes.iter_mut().map(ranges).sum()
}

/// The rows of one device, with only the spans that are work.
fn without_echoes(
    lanes: Vec<TraceRow>,
    subjects: &[EventKind],
    enclosing: &mut usize,
) -> Vec<TraceRow> {
    let is_marked = |span: &EventSpan| {
        let subject = &subjects[span.subject as usize];
        subject.has_device_category
            || !matches!(subject.details.sign, EventSign::None | EventSign::Operation)
    };
    let is_echo = |lane: &TraceRow| lane.title.is_of_echoes() || lane.process_title.is_of_echoes();
    // The row of all streams together is work where it is the only one.
    let is_sum = |lane: &TraceRow| lane.title.names_queue() || lane.process_title.names_queue();
    let has_others = !lanes.iter().all(is_echo);
    let lanes = lanes.into_iter().filter(|lane| !is_echo(lane) || !has_others && is_sum(lane));
    let (mut queues, mut others): (Vec<TraceRow>, Vec<TraceRow>) = lanes.partition(|lane| {
        lane.title.names_queue()
            || lane.process_title.names_queue()
            || lane.spans.iter().any(is_marked)
    });
    let has_queues = !queues.is_empty();
    let has_operations = others.iter().any(|lane| xla::lists_operations(&lane.name));
    if has_queues || has_operations {
        others.retain(|lane| !lane.is_of_xla || !has_queues && xla::lists_operations(&lane.name));
    }
    for lane in queues.iter_mut().chain(&mut others) {
        let spans = std::mem::take(&mut lane.spans);
        let is_range = |at: usize| {
            let next = spans.get(at + 1).filter(|next| next.ns > 0);
            !is_marked(&spans[at]) && next.is_some_and(|next| next.end_ns() <= spans[at].end_ns())
        };
        lane.spans = (0..spans.len()).filter(|&at| !is_range(at)).map(|at| spans[at]).collect();
        *enclosing += spans.len() - lane.spans.len();
    }
    if !others.is_empty() {
        let mut work: Vec<EventSpan> =
            queues.iter().flat_map(|lane| &lane.spans).copied().collect();
        work.sort_by_key(|span| span.start_ns);
        // Work on two queues may overlap by chance, but not in most of a row's spans.
        others.retain(|lane| {
            let count = lane.spans.iter().filter(|span| encloses_any(span, &work)).count();
            let is_of_ranges = 2 * count > lane.spans.len();
            *enclosing += if is_of_ranges { lane.spans.len() } else { 0 };
            !is_of_ranges
        });
    }
    if others.len() > 1 {
        let mut seen = FxHashSet::default();
        for lane in &mut others {
            let name = |span: &EventSpan| subjects[span.subject as usize].name.as_str();
            lane.spans.retain(|span| seen.insert((span.start_ns, span.ns, name(span))));
        }
    }
    queues.into_iter().chain(others).collect()
}

/// Whether the first of `work` to begin within `span` ends there too.
fn encloses_any(span: &EventSpan, work: &[EventSpan]) -> bool {
    let first = work.get(work.partition_point(|it| it.start_ns < span.start_ns));
    first.is_some_and(|it| it.end_ns() <= span.end_ns())
}
