//! Each kind of scope. Try `kernscope run --view tree -- cargo run --example scopes`.

use std::thread;
use std::time::Duration;

use kernscope_record::{
    Parent, auto_label, instrument, kernel, kernel_work, pop, push, region, region_work, scope,
    site_name, subkernel,
};

#[instrument]
fn step(number: u64) {
    let parent = Parent::current(); // @step
    thread::scope(|threads| {
        threads.spawn(|| {
            let _under = parent.enter();
            scope!(); // @worker
        });
    });
    region!(format!("stage {}", number % 2)); // @stage
    region_work(0, 7_000);
    let _pack = subkernel!("pack");
    kernel_work(1_000_000, 0);
    // A framework would read the device's events here, or later on another thread.
    let on_device = kernel!("stencil").device_time(); // @stencil
    on_device.finish(Duration::from_micros(250));
}

#[inline(never)]
fn launch_in_framework() -> Option<&'static str> {
    site_name("launch_in_framework")?.to_str().ok()
}

fn main() {
    push!("all");
    (0..4).for_each(step);
    pop();
    println!("{}", auto_label!()); // @label
    println!("{}", launch_in_framework().unwrap_or("no debug info")); // @named
}
