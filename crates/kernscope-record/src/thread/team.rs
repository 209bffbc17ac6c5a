//! What one thread does inside a team: loops, tasks and waits.
//!
//! Tasks nest in waits and in each other without end, so each part is a child of the team's node,
//! whatever it ran inside, and has only its own time.

use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::Relaxed;

use super::{Launch, Thread, ThreadContext, stamp};
use crate::category::{Category, Kind};
use crate::clock::{self, Instant};
use crate::format::Event;
use crate::nodes::NodeRef;
use crate::stack::Known;

static MEMBER: Category = Category::new("OpenMP", "thread", Kind::Member);

#[derive(Default)]
pub(super) struct Teamwork {
    current: Membership,
    /// The teams that the thread was in when it started others.
    outer: Vec<Membership>,
    open: Vec<OpenPart>,
}

/// The team that a thread is in.
#[derive(Clone, Copy, Default)]
struct Membership {
    /// Its node, or 0 outside any team.
    node: u32,
    /// How many parts were open when the thread joined.
    depth: usize,
    /// For the thread that started a team of several: its own node, its start, and the team's size.
    starter: Option<(NodeRef, u64, u32)>,
}

struct OpenPart {
    category: &'static Category,
    /// `None` if it began in a pause.
    node: Option<NodeRef>,
    event: Option<NonNull<Event>>,
    start: u64,
    /// The ticks of the parts inside it.
    inner: u64,
    /// The thread's place before it.
    outer: (u32, u32),
}

impl Thread {
    pub fn join_team(&mut self, inside: ThreadContext, size: u32) {
        let team = Membership { node: inside.parent, depth: self.team.open.len(), starter: None };
        let outer = std::mem::replace(&mut self.team.current, team);
        if size > 0 && self.team.outer.try_reserve(1).is_ok() {
            self.team.outer.push(outer);
        }
        // A lone thread waits for nobody, which saves timing it.
        if size != 1 && team.node != 0 {
            self.open_part(Launch::new(&MEMBER, b"omp thread"), Known::default());
            let member = self.team.open.get(team.depth).filter(|_| size > 1);
            self.team.current.starter = member.and_then(|it| Some((it.node?, it.start, size)));
        }
    }

    /// A part is left open only if the team was cancelled.
    pub fn leave_team(&mut self) {
        while self.team.open.len() > self.team.current.depth {
            self.close_part(Instant::now());
        }
    }

    pub fn end_team(&mut self) {
        self.leave_team();
        if let Some((node, start, size)) = self.team.current.starter {
            node.add_amount(Instant::now().0.saturating_sub(start).saturating_mul(size.into()));
        }
        self.team.current = self.team.outer.pop().unwrap_or_default();
    }

    pub fn begin_part(&mut self, part: Launch) {
        if self.team.current.node != 0 {
            let stack = self.stack(part.hint);
            self.open_part(part, stack);
        }
    }

    pub fn end_part(&mut self, category: &'static Category, now: Instant) {
        if self.innermost_part().is_some_and(|part| ptr::eq(part.category, category)) {
            self.close_part(now);
        }
    }

    pub fn add_finished_part(&mut self, part: Launch, start: Instant, end: Instant) {
        if self.team.current.node != 0 {
            let stack = self.stack(part.hint);
            self.finished(self.team.current.node, stack, part, start.0..end.0);
            self.add_inner(end.0.saturating_sub(start.0));
        }
    }

    fn innermost_part(&mut self) -> Option<&mut OpenPart> {
        self.team.open.get_mut(self.team.current.depth..)?.last_mut()
    }

    fn add_inner(&mut self, ticks: u64) {
        if let Some(outer) = self.innermost_part() {
            outer.inner += ticks;
        }
    }

    fn open_part(&mut self, part: Launch, stack: Known) {
        if self.team.open.try_reserve(1).is_err() {
            return;
        }
        let node = (!clock::is_stopped()).then(|| self.node(self.team.current.node, stack, part));
        let event = node.and_then(|node| self.event(node.id(), 0));
        let place = self.place;
        let outer = (place.part.load(Relaxed), place.scope_of_part.load(Relaxed));
        place.part.store(node.map_or(0, NodeRef::id), Relaxed);
        place.scope_of_part.store(place.scope.load(Relaxed), Relaxed);
        let (category, Instant(start)) = (part.category, Instant::now());
        self.team.open.push(OpenPart { category, node, event, start, inner: 0, outer });
    }

    fn close_part(&mut self, Instant(now): Instant) {
        let Some(OpenPart { node, event, start, inner, outer, .. }) = self.team.open.pop() else {
            return;
        };
        self.place.part.store(outer.0, Relaxed);
        self.place.scope_of_part.store(outer.1, Relaxed);
        if let Some(node) = node {
            stamp(event, start, now);
            self.nodes.close(&self.process.recording, node, start + inner, now);
        }
        self.add_inner(now.saturating_sub(start));
    }
}
