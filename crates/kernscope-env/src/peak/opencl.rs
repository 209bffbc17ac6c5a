//! Measures OpenCL devices, with the kernels of `peak.cl`.
//!
//! Each function is called with the signature that the OpenCL specification gives it, on handles
//! that the driver gave and lists that are as long as is said: the rule of the `unsafe` blocks here.

use std::ffi::{CStr, CString};
use std::time::Duration;

use super::{Peak, best_of};
use crate::opencl_loader::{ClDevice, ClHandle};

const SOURCE: &str = include_str!("peak.cl");
/// Of `multiply_add`.
const CHAINS: usize = 12;
const ROUNDS: usize = 2048;

const COMPUTE_UNITS: u32 = 0x1002;
const MOST_ALLOCATION: u32 = 0x1010;
const CACHE_SIZE: u32 = 0x101e;
const MEMORY_SIZE: u32 = 0x101f;
const NATIVE_FLOAT_WIDTH: u32 = 0x103a;
const NATIVE_DOUBLE_WIDTH: u32 = 0x103b;
const PROFILING: u64 = 2;
const READ_WRITE: u64 = 1;
const TIME_START: u32 = 0x1282;
const TIME_END: u32 = 0x1283;

/// Calls a function of the loader, whose parameters have the types of the arguments.
macro_rules! call {
    ($device:expr, $name:ident($($argument:expr => $type:ty),*) -> $result:ty) => {
        // SAFETY: see the module's rule.
        unsafe {
            let function = $device.loader.get::<unsafe extern "C" fn($($type),*) -> $result>(stringify!($name));
            function.ok().map(|function| function($($argument),*))
        }
    };
}

/// Measures each device for about `time`. One whose driver refuses has no figures.
pub fn measure(time: Duration) -> Vec<Peak> {
    let mut peaks: Vec<Peak> = Vec::new();
    for device in ClDevice::all() {
        let units = u32::try_from(device.number::<u32>(COMPUTE_UNITS)).ok();
        let mut peak = Peak::unknown(Peak::OPENCL, &device.name(), units);
        if peaks.iter().any(|known| known.is_like(&peak) && known.is_known()) {
            continue;
        }
        if let Some(bench) = ClBench::on(&device) {
            peak.bytes_per_s = bench.bandwidth(time / 2);
            peak.fp64_per_s = bench.flops(("double", 8, NATIVE_DOUBLE_WIDTH), time / 4);
            peak.fp32_per_s = bench.flops(("float", 4, NATIVE_FLOAT_WIDTH), time / 4);
        }
        peaks.retain(|known| !known.is_like(&peak));
        peaks.push(peak);
    }
    peaks
}

/// A queue and three arrays on one device.
struct ClBench<'a> {
    device: &'a ClDevice,
    context: ClHandle,
    queue: ClHandle,
    arrays: Vec<ClHandle>,
    array_bytes: usize,
}

fn made(handle: Option<ClHandle>) -> Option<ClHandle> {
    handle.filter(|it| !it.is_null())
}

fn done(status: Option<i32>) -> Option<()> {
    (status? == 0).then_some(())
}

impl<'a> ClBench<'a> {
    fn on(device: &'a ClDevice) -> Option<ClBench<'a>> {
        let context = made(call!(device, clCreateContext(0 => usize, 1 => u32,
            &device.handle => *const ClHandle, 0 => usize, 0 => usize, 0 => usize) -> ClHandle))?;
        let queue = made(call!(device, clCreateCommandQueue(context => ClHandle,
            device.handle => ClHandle, PROFILING => u64, 0 => usize) -> ClHandle))?;
        let wanted = (4 * device.number::<u64>(CACHE_SIZE)).max(256 << 20);
        let room = device.number::<u64>(MOST_ALLOCATION).min(device.number::<u64>(MEMORY_SIZE) / 6);
        let array_bytes = (wanted.min(room) >> 20 << 20) as usize;
        let mut bench = ClBench { device, context, queue, arrays: Vec::new(), array_bytes };
        for _ in 0..3 {
            bench.arrays.push(made(call!(device, clCreateBuffer(context => ClHandle,
                READ_WRITE => u64, array_bytes => usize, 0 => usize, 0 => usize) -> ClHandle))?);
        }
        Some(bench)
    }

    fn bandwidth(&self, time: Duration) -> Option<f64> {
        // A GPU says that it likes single numbers, but reads four at a time fastest.
        let width = self.device.number::<u32>(NATIVE_FLOAT_WIDTH).max(4) as usize;
        let (program, items) = (self.build("float", width)?, self.array_bytes / 4 / width);
        self.run(self.kernel(program, c"fill")?, items)?;
        let rate = |name, passes: usize| {
            let (kernel, bytes) = (self.kernel(program, name)?, passes * self.array_bytes);
            best_of(time / 2, || Some(bytes as f64 / self.run(kernel, items)?))
        };
        Some(rate(c"triad", 3)?.max(rate(c"update", 6)?))
    }

    /// Of a type: its name, its size, and the attribute that gives its vectors' width.
    fn flops(&self, (real, size, width): (&str, usize, u32), time: Duration) -> Option<f64> {
        const LONG_ENOUGH_S: f64 = 0.01;
        // A device without doubles has a width of 0.
        let width = Some(self.device.number::<u32>(width) as usize).filter(|&it| it > 0)?;
        let kernel = self.kernel(self.build(real, width)?, c"multiply_add")?;
        let mut items = 256 * self.device.number::<u32>(COMPUTE_UNITS).max(1) as usize;
        let fits = |items: usize| items * width * size <= self.array_bytes;
        // The first launch may include the driver's own setting up.
        fits(items).then(|| self.run(kernel, items))??;
        while fits(2 * items) && self.run(kernel, items)? < LONG_ENOUGH_S {
            items *= 2;
        }
        let flops = (2 * CHAINS * ROUNDS * width * items) as f64;
        best_of(time, || Some(flops / self.run(kernel, items)?))
    }

    fn build(&self, real: &str, width: usize) -> Option<ClHandle> {
        let width = if width > 1 { width.to_string() } else { String::new() };
        let double = if real == "double" { "-DIS_DOUBLE" } else { "" };
        let options = format!("-w -cl-mad-enable -DREAL={real}{width} -DROUNDS={ROUNDS} {double}");
        let options = CString::new(options).ok()?;
        let program = made(call!(self.device, clCreateProgramWithSource(self.context => ClHandle,
            1 => u32, &SOURCE.as_ptr() => *const *const u8, &SOURCE.len() => *const usize,
            0 => usize) -> ClHandle))?;
        done(call!(self.device, clBuildProgram(program => ClHandle, 0 => u32, 0 => usize,
            options.as_ptr().cast() => *const u8, 0 => usize, 0 => usize) -> i32))?;
        Some(program)
    }

    fn kernel(&self, program: ClHandle, name: &CStr) -> Option<ClHandle> {
        let kernel = made(call!(self.device, clCreateKernel(program => ClHandle,
            name.as_ptr().cast() => *const u8, 0 => usize) -> ClHandle))?;
        for (array, at) in self.arrays.iter().zip(0..) {
            done(call!(self.device, clSetKernelArg(kernel => ClHandle, at => u32,
                size_of::<ClHandle>() => usize, array => *const ClHandle) -> i32))?;
        }
        Some(kernel)
    }

    /// The seconds that the device took.
    fn run(&self, kernel: ClHandle, items: usize) -> Option<f64> {
        let mut event: ClHandle = std::ptr::null_mut();
        done(
            call!(self.device, clEnqueueNDRangeKernel(self.queue => ClHandle, kernel => ClHandle,
            1 => u32, 0 => usize, &items => *const usize, 0 => usize, 0 => u32, 0 => usize,
            &mut event => *mut ClHandle) -> i32),
        )?;
        done(call!(self.device, clFinish(self.queue => ClHandle) -> i32))?;
        let [start, end] = [TIME_START, TIME_END].map(|what| {
            let mut ns = 0;
            done(call!(self.device, clGetEventProfilingInfo(event => ClHandle, what => u32,
                size_of::<u64>() => usize, &mut ns => *mut u64, 0 => usize) -> i32))?;
            Some(ns)
        });
        call!(self.device, clReleaseEvent(event => ClHandle) -> i32);
        end?.checked_sub(start?).filter(|&ns| ns > 0).map(|ns| ns as f64 / 1e9)
    }
}

/// The arrays are all that is large. The rest goes with the process, which does nothing else.
impl Drop for ClBench<'_> {
    fn drop(&mut self) {
        for &array in &self.arrays {
            call!(self.device, clReleaseMemObject(array => ClHandle) -> i32);
        }
    }
}
