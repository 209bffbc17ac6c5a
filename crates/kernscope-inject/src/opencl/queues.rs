//! Turns profiling on for every queue, and hides that from a program that did not ask for it.

use std::collections::HashMap;
use std::ffi::{CStr, c_void};

use kernscope_record::hooks::{self as record, ForkSafe, Lane};

use super::answer;
use super::calls::index;
use super::lower::{self, below, succeeded};

const PROPERTIES: usize = 0x1093;
const PROPERTIES_ARRAY: usize = 0x1098;
const COMPUTE_UNITS: usize = 0x1002;
const DEVICE_NAME: usize = 0x102b;
const PROFILING_ENABLE: usize = 1 << 1;
const ON_DEVICE: usize = 1 << 2;

static QUEUES: ForkSafe<Queues> = ForkSafe::new();

#[derive(Default)]
struct Queues {
    created: u32,
    /// In order of their first queue.
    devices: Vec<usize>,
    /// An entry stays until a new queue gets the same handle.
    by_handle: HashMap<usize, Queue>,
}

struct Queue {
    lane: Lane,
    compute_units: u32,
    /// If profiling was forced: the property list that the program gave.
    asked: Option<Vec<usize>>,
}

/// # Safety
/// `queue` is 0, or has just been made for `device`.
unsafe fn register(queue: usize, device: usize, asked: Option<Vec<usize>>) -> usize {
    if queue != 0 {
        // SAFETY: the caller's promise makes the device valid.
        let units = unsafe { lower::query(index::clGetDeviceInfo, device, COMPUTE_UNITS) };
        // SAFETY: likewise.
        unsafe { describe(device, units.unwrap_or(0)) };
        let queues = &mut *QUEUES.lock();
        queues.created = queues.created.wrapping_add(1);
        if !queues.devices.contains(&device) {
            queues.devices.push(device);
        }
        let earlier = queues.devices.iter().take_while(|&&known| known != device).count();
        let lane = Lane { device: earlier as u32 + 1, queue: queues.created.wrapping_add(1) };
        queues.by_handle.insert(queue, Queue { lane, compute_units: units.unwrap_or(0), asked });
    }
    queue
}

/// Names the device in the recording, so that its peak can be looked up.
///
/// # Safety
/// `device` is valid.
unsafe fn describe(device: usize, compute_units: u32) {
    let mut name = [0u8; 1024];
    let arguments = [device, DEVICE_NAME, name.len() - 1, name.as_mut_ptr() as usize, 0];
    // SAFETY: the caller's promise; the buffer is larger than the size that is given.
    unsafe { below(index::clGetDeviceInfo, &arguments) };
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
    record::describe_device("OpenCL", name.to_bytes(), &[compute_units]);
}

/// The queue's lane, and its device's compute units. They are unknown if an extension made it.
pub fn place(queue: usize) -> (Lane, u32) {
    QUEUES.lock().by_handle.get(&queue).map(|it| (it.lane, it.compute_units)).unwrap_or_default()
}

fn asked(queue: usize) -> Option<Vec<usize>> {
    QUEUES.lock().by_handle.get(&queue)?.asked.clone()
}

/// # Safety
/// `arguments` are the program's own for `clCreateCommandQueue`.
pub unsafe fn create(arguments: &mut [usize]) -> usize {
    let is_forced = arguments[2] & PROFILING_ENABLE == 0;
    arguments[2] |= PROFILING_ENABLE;
    // SAFETY: the caller's promise; every device must support profiling.
    unsafe {
        register(
            below(index::clCreateCommandQueue, arguments),
            arguments[1],
            is_forced.then(Vec::new),
        )
    }
}

/// # Safety
/// `arguments` are the program's own for `clCreateCommandQueueWithProperties`.
pub unsafe fn create_from_list(arguments: &mut [usize]) -> usize {
    // SAFETY: the list is null, or pairs of key and value that end in a key of 0.
    let given = unsafe { read_list(arguments[2] as *const usize) };
    let pairs = given.chunks_exact(2);
    let flags = pairs.clone().find(|pair| pair[0] == PROPERTIES).map_or(0, |pair| pair[1]);
    let is_forced = flags & (PROFILING_ENABLE | ON_DEVICE) == 0;
    let others = pairs.filter(|pair| pair[0] != PROPERTIES).flatten().copied();
    let forced: Vec<usize> = others.chain([PROPERTIES, flags | PROFILING_ENABLE, 0]).collect();
    if is_forced {
        arguments[2] = forced.as_ptr() as usize;
    }
    // SAFETY: the caller's promise, and `forced` is a valid list.
    unsafe {
        let queue = below(index::clCreateCommandQueueWithProperties, arguments);
        register(queue, arguments[1], is_forced.then_some(given))
    }
}

/// The list with its final 0; empty for null.
unsafe fn read_list(list: *const usize) -> Vec<usize> {
    if list.is_null() {
        return Vec::new();
    }
    // SAFETY: the caller's promise that the list ends.
    unsafe {
        let end = (0..).step_by(2).find(|&at| *list.add(at) == 0).unwrap_or(0);
        std::slice::from_raw_parts(list, end + 1).to_vec()
    }
}

/// # Safety
/// `arguments` are the program's own for `clGetCommandQueueInfo`.
pub unsafe fn query(arguments: &[usize]) -> usize {
    let (queue, name, value) =
        (arguments[0], arguments[1] as u32 as usize, arguments[3] as *mut c_void);
    // SAFETY: the caller's promise; after a success `value` is null or holds the answer.
    unsafe {
        match asked(queue) {
            Some(list) if name == PROPERTIES_ARRAY => {
                let status = below(index::clGetCommandQueueInfo, &[queue, name, 0, 0, 0]);
                if succeeded(status) {
                    answer(&list, arguments[2], value, arguments[4] as *mut usize) as usize
                } else {
                    status
                }
            }
            asked => {
                let status = below(index::clGetCommandQueueInfo, arguments);
                if asked.is_some() && name == PROPERTIES && succeeded(status) && !value.is_null() {
                    let flags = value.cast::<usize>();
                    flags.write_unaligned(flags.read_unaligned() & !PROFILING_ENABLE);
                }
                status
            }
        }
    }
}

/// # Safety
/// `arguments` are the program's own for `clGetEventProfilingInfo`.
pub unsafe fn query_times(arguments: &[usize]) -> usize {
    const EVENT_QUEUE: usize = 0x11d0;
    const NOT_AVAILABLE: i32 = -7;
    // SAFETY: the caller's promise.
    unsafe {
        match lower::query(index::clGetEventInfo, arguments[0], EVENT_QUEUE).and_then(asked) {
            Some(_) => NOT_AVAILABLE as usize,
            None => below(index::clGetEventProfilingInfo, arguments),
        }
    }
}
