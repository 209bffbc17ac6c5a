//! Busy and idle time, and the findings.

mod findings;
mod live;
mod traces;

use serde_json::{Value, json};

use crate::sandbox::{Report, Sandbox, number};

/// Writes a PyTorch trace of a host and its GPU as they go along. Times are microseconds.
#[derive(Default)]
struct Simulation {
    events: Vec<Value>,
    thread: u64,
    stream: usize,
    now: u64,
    /// When each stream will have finished its work.
    free: [u64; 2],
}

impl Simulation {
    const LAUNCH: u64 = 4;
    const LATENCY: u64 = 2;
    const WAKING: u64 = 5;

    fn of(program: impl FnOnce(&mut Simulation)) -> Simulation {
        let mut simulation = Simulation::default();
        program(&mut simulation);
        simulation
    }

    fn repeating(times: usize, step: impl Fn(&mut Simulation)) -> Simulation {
        Simulation::of(|it| (0..times).for_each(|_| step(it)))
    }

    fn span(&mut self, category: &str, name: &str, inside: impl FnOnce(&mut Simulation)) {
        let (start, tid) = (self.now, self.thread + 1);
        inside(self);
        let args = json!({ "correlation": self.events.len() + 1 });
        self.events.push(json!({ "ph": "X", "cat": category, "name": name, "pid": 1, "tid": tid,
            "ts": start, "dur": self.now - start, "args": args }));
    }

    fn python(&mut self, function: &str, us: u64) {
        self.span("python_function", function, |it| it.now += us);
    }

    fn call(&mut self, name: &str, us: u64) {
        self.span("cuda_runtime", name, |it| it.now += us);
    }

    fn wait(&mut self) {
        let us = self.free[0].max(self.free[1]).saturating_sub(self.now) + Self::WAKING;
        self.call("cudaDeviceSynchronize", us);
    }

    fn enqueue(&mut self, call: &str, (category, name): (&str, &str), us: u64, mut args: Value) {
        self.call(call, Self::LAUNCH);
        let start = (self.now + Self::LATENCY).max(self.free[self.stream]);
        self.free[self.stream] = start + us;
        args["correlation"] = self.events.len().into();
        self.events.push(json!({ "ph": "X", "cat": category, "name": name, "pid": 0,
            "tid": self.stream, "ts": start, "dur": us, "args": args }));
    }

    fn kernel(&mut self, name: &str, us: u64) {
        self.kernel_of(name, us, 1000);
    }

    fn kernel_of(&mut self, name: &str, us: u64, blocks: u64) {
        self.enqueue("cudaLaunchKernel", ("kernel", name), us, json!({ "grid": [blocks, 1, 1] }));
    }

    fn copy(&mut self, name: &str, bytes: u64, us: u64) {
        self.enqueue("cudaMemcpyAsync", ("gpu_memcpy", name), us, json!({ "bytes": bytes }));
    }

    fn save(&self, sandbox: &Sandbox, name: &str) {
        let trace = json!({ "deviceProperties": [{ "numSms": 100 }], "traceEvents": self.events });
        sandbox.write(name, trace.to_string());
    }

    fn report(&self, options: &str) -> Report {
        let sandbox = Sandbox::new();
        self.save(&sandbox, "trace.json");
        adding_up(sandbox.report(&format!("trace.json {options}")))
    }
}

fn sum(rows: &[Value], key: &str) -> u64 {
    rows.iter().map(|row| number(&row[key])).sum()
}

/// The report, once its idle rows are seen to add up to span less busy.
#[track_caller]
fn adding_up(report: Report) -> Report {
    let devices = report.list("devices");
    let idle_ns = sum(devices, "span_ns") - sum(devices, "busy_ns");
    assert_eq!(sum(report.list("idle"), "total_ns"), idle_ns);
    report
}
