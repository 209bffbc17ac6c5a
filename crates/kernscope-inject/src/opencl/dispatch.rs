//! Hands each of the program's calls to the handler for its effect, and records it.

use kernscope_record::hooks::{self as record, Launch, shielded};
use kernscope_record::host_calls;

use super::calls::{API, Call, Effect, Intercept};
use super::lower::below;
use super::{enqueue, memory, pending, programs, queues};

pub struct Dispatch;

impl Intercept for Dispatch {
    unsafe fn intercept(call: &Call, arguments: &mut [usize]) -> usize {
        if let Effect::Enqueues(work) = call.effect {
            // SAFETY: the caller's promise.
            return unsafe { enqueue::intercept(call, work, arguments) };
        }
        let token = record::begin(Launch::new(&API, call.name.as_bytes())).token;
        // SAFETY: the caller's promise, and each handler is for the function that names it.
        let result = unsafe {
            match call.effect {
                Effect::Builds => programs::build(arguments),
                Effect::Links => programs::link(arguments),
                Effect::CreatesQueue => queues::create(arguments),
                Effect::CreatesQueueFromList => queues::create_from_list(arguments),
                Effect::QueriesQueue => queues::query(arguments),
                Effect::QueriesTimes => queues::query_times(arguments),
                Effect::OnMemory(effect) => memory::intercept(call, effect, arguments),
                _ => below(call.index, arguments),
            }
        };
        host_calls::note(token);
        record::end(token);
        if matches!(call.effect, Effect::Waits) {
            shielded(pending::collect_finished);
        }
        result
    }
}
