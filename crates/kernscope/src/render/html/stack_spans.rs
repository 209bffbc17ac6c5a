//! The user's functions along one thread, from the stacks of its calls.
//!
//! Most traces keep a stack with each call, and none between them. So a function is drawn from the
//! first to the last of a row of calls that all have it on their stacks.

use std::collections::HashMap;
use std::ops::Range;

use kernscope_profile::Span;
use kernscope_profile::named::Named;

use super::subjects::Subjects;

#[derive(Default)]
pub struct StackSpans {
    /// Each call's span and node.
    calls: Vec<(Span, usize)>,
}

impl StackSpans {
    pub fn add(&mut self, node: usize, span: Span) {
        self.calls.push((span, node));
    }

    /// Each function's subject and stretch. Of two that coincide, the caller comes first.
    pub fn spans<'a>(
        mut self,
        named: &'a Named,
        subjects: &mut Subjects<'a>,
    ) -> Vec<(u32, Range<u64>)> {
        self.calls.sort_by_key(|(span, _)| span.start_ns);
        let mut stacks: HashMap<usize, Vec<u32>> = HashMap::new();
        // `open` has the indices in `spans` of the last call's stack, from the outside in.
        let (mut spans, mut open) = (Vec::<(u32, Range<u64>)>::new(), Vec::<usize>::new());
        for (Span { start_ns, ns }, node) in self.calls {
            let stack = stacks.entry(node).or_insert_with(|| stack_of(named, node, subjects));
            let shared = open.iter().zip(&*stack).take_while(|&(&at, &it)| spans[at].0 == it);
            open.truncate(shared.count());
            for &subject in &stack[open.len()..] {
                open.push(spans.len());
                spans.push((subject, start_ns..start_ns));
            }
            for &at in &open {
                spans[at].1.end = spans[at].1.end.max(start_ns.saturating_add(ns));
            }
        }
        spans
    }
}

/// From the outside in.
fn stack_of<'a>(named: &'a Named, node: usize, subjects: &mut Subjects<'a>) -> Vec<u32> {
    let frames = named.callers_of(node).into_iter().rev();
    let subjects = frames.filter_map(|frame| {
        // An exact line is that of one call, and would cut the function's span at each.
        let first_line = frame.line.filter(|_| frame.doubt.is_some());
        Some(subjects.function(frame.function.as_deref()?, frame.file.as_deref(), first_line))
    });
    subjects.collect()
}
