//! Gives each call whose operations were counted the time in which they were done: that of the
//! kernels that it launched, or else its own.

use kernscope_profile::stats::either;
use kernscope_profile::{DoneOn, KnownWork, Node};
use rustc_hash::FxHashMap;

use super::{HostThread, Label};

/// By the thread, start, length and label of a call.
pub type FlopCounts = FxHashMap<(HostThread, i64, u64, Label), f64>;

struct CountedCall {
    node: u32,
    flops: f64,
    host_ns: u64,
    /// The counted call that it is in, as one overload of an operator is in another.
    outer: Option<u32>,
    launches: u32,
    kernels: u32,
    device_ns: u64,
    last_kernel: u32,
}

#[derive(Default)]
pub(super) struct CountedCalls(Vec<CountedCall>);

impl CountedCalls {
    /// Adds a call of `node`, and returns what it is known by.
    pub fn begin(&mut self, node: u32, flops: f64, host_ns: u64, outer: Option<u32>) -> u32 {
        let (launches, kernels, device_ns, last_kernel) = Default::default();
        self.0.push(CountedCall {
            node,
            flops,
            host_ns,
            outer,
            launches,
            kernels,
            device_ns,
            last_kernel,
        });
        self.0.len() as u32 - 1
    }

    /// Notes that a launch was made in `call`.
    pub fn add_launch(&mut self, call: Option<u32>) {
        self.change_outwards(call, |call| call.launches += 1);
    }

    /// Notes that a kernel of the node `kernel` was launched in `call`, and took `ns`.
    pub fn add_kernel(&mut self, call: Option<u32>, kernel: u32, ns: u64) {
        self.change_outwards(call, |call| {
            (call.kernels, call.last_kernel) = (call.kernels + 1, kernel);
            call.device_ns = call.device_ns.saturating_add(ns);
        });
    }

    fn change_outwards(&mut self, mut next: Option<u32>, change: impl Fn(&mut CountedCall)) {
        while let Some(call) = next.map(|at| &mut self.0[at as usize]) {
            change(call);
            next = call.outer;
        }
    }

    /// A call's only kernel gets its operations too. Nothing says how several shared them.
    pub fn finish(self, nodes: &mut [Node]) {
        // One whose kernels are missing went into a graph, or was cut off by the trace's end.
        for call in self.0.iter().filter(|it| it.outer.is_none() && it.kernels >= it.launches) {
            let (ns, on) = match call.kernels {
                0 => (call.host_ns, DoneOn::Host),
                _ => (call.device_ns, DoneOn::Device),
            };
            let work = KnownWork::new(1, ns, [None, Some(call.flops)], on);
            for node in
                [call.node].into_iter().chain((call.kernels == 1).then_some(call.last_kernel))
            {
                let known = &mut nodes[node as usize].measured.work;
                *known = either(*known, work, KnownWork::merged);
            }
        }
    }
}
