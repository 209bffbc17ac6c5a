//! Ends a thread's open scopes, in turn or out of it.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::{LEFT_OUT, MAX_DEPTH, OpenScope, Thread, Token, stamp};
use crate::category::{Category, Kind};
use crate::clock::Instant;
use crate::nodes::NodeRef;
use crate::{pause, rarely};

const EXTRA_POP: &str =
    "A region was popped when none was open on that thread; the pop was ignored";
const STRAY_END: &str = "Something ended that had not begun on that thread; the end was ignored";
const OVERLAP: &str =
    "A scope ended before one that began inside it, so self times there are too low";

impl Thread {
    #[inline(always)]
    pub fn end(&mut self, token: Token, now: Instant) {
        if token == LEFT_OUT {
            rarely();
            self.regions_left_out = self.regions_left_out.saturating_sub(1);
        } else {
            self.close(move |scope| scope.token == token, now, STRAY_END);
        }
    }

    /// Returns the token of the scope that it ended.
    #[inline(always)]
    pub fn end_innermost(&mut self, category: &'static Category, now: Instant) -> Token {
        let is_region = category.kind == Kind::Region;
        if is_region && self.regions_left_out > 0 {
            rarely();
            self.regions_left_out -= 1;
            return LEFT_OUT;
        }
        let complaint = if is_region { EXTRA_POP } else { STRAY_END };
        self.close(move |scope| ptr::eq(scope.category, category), now, complaint)
    }

    #[inline(always)]
    fn close(
        &mut self,
        is_it: impl Fn(&OpenScope) -> bool,
        now: Instant,
        complaint: &'static str,
    ) -> Token {
        let Some(innermost) = self.open.last().filter(|it| is_it(it) && !it.ends_unusually) else {
            return self.close_unusual(is_it, now, complaint);
        };
        let OpenScope { token, category, node, event, start, .. } = *innermost;
        self.open.pop();
        self.publish_after(category);
        if let Some(node) = node {
            stamp(event, start, now.0);
            self.nodes.close(&self.process.recording, node, start, now.0);
        }
        token
    }

    #[inline(always)]
    fn publish_after(&self, closed: &Category) {
        self.publish_scope();
        if closed.kind == Kind::Region {
            self.publish(self.region());
        }
    }

    #[inline(always)]
    pub(super) fn publish_scope(&self) {
        let scope = self.open.last().map_or(self.task_region, |scope| scope.inside.parent);
        self.place.scope.store(scope, Relaxed);
    }

    /// Ends a scope that is not the innermost, that began in a pause, or that declared its work.
    #[cold]
    #[inline(never)]
    fn close_unusual(
        &mut self,
        is_it: impl Fn(&OpenScope) -> bool,
        now: Instant,
        complaint: &'static str,
    ) -> Token {
        let closed = self.open.pop_if(|scope| is_it(scope));
        let Some(scope) = closed.or_else(|| self.take_out_of_turn(&is_it, complaint)) else {
            return Token::default();
        };
        let is_overdue =
            scope.began_paused && now.0 == scope.start && !pause::leaves_out(self.process);
        let now = if is_overdue { Instant::now() } else { now };
        match scope.node {
            // What began in a pause keeps the rest of its time, if it is a region or the pause a warm-up.
            Some(node)
                if scope.began_paused
                    && (now.0 == scope.start
                        || scope.category.kind != Kind::Region && !pause::has_warm_up()) =>
            {
                node.abandon(now.0);
                pause::count_entry(self.process, node.label());
            }
            Some(node) => {
                self.nodes.close(&self.process.recording, node, scope.start, now.0);
                stamp(scope.event, scope.start, now.0);
                self.count_region_work(scope.token, node.id(), now.0.saturating_sub(scope.start));
            }
            None => {}
        }
        self.publish_after(scope.category);
        scope.token
    }

    /// The scopes inside it stay open, since their own ends may still come.
    #[cold]
    fn take_out_of_turn(
        &mut self,
        is_it: &dyn Fn(&OpenScope) -> bool,
        complaint: &'static str,
    ) -> Option<OpenScope> {
        let reach = self.open.len().saturating_sub(2 * MAX_DEPTH);
        let Some(at) = self.open[reach..].iter().rposition(is_it).map(|at| reach + at) else {
            self.warn(complaint);
            return None;
        };
        self.warn(OVERLAP);
        let scope = self.open.remove(at);
        let id = scope.node.map(NodeRef::id);
        let outer = at.checked_sub(1).map(|outer| self.open[outer]);
        for inner in &mut self.open[at..] {
            if Some(inner.inside.owner) == id {
                inner.inside.owner = outer.map_or(0, |outer| outer.inside.owner);
            }
            if Some(inner.region) == id {
                inner.region = outer.map_or(0, |outer| outer.region);
            }
        }
        Some(scope)
    }
}
