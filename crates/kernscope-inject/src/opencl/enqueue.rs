//! Kernels and copies. Each gets an event, whether or not the program asked for one.

use std::slice;

use kernscope_record::hooks::LaunchShape;
use kernscope_record::hooks::{self as record, Category, Instant, Kind, Launch, Role, shielded};

use super::calls::{API, Call, QueuedWork, Size, index};
use super::lower::{below, succeeded};
use super::{memory, pending, programs};
use crate::forward;
use kernscope_record::hooks::Token;

static KERNEL: Category = Category::kernel("OpenCL", "kernel", Role::CarriesOut);
static COPY: Category = Category::new("OpenCL", "copy", Kind::Copy);

/// # Safety
/// `arguments` are the program's own for `call`.
pub unsafe fn intercept(call: &Call, work: QueuedWork, arguments: &mut [usize]) -> usize {
    let event_at = arguments.len() - if matches!(work, QueuedWork::Map(_)) { 2 } else { 1 };
    let mut event = 0usize;
    let programs_event =
        std::mem::replace(&mut arguments[event_at], &raw mut event as usize) as *mut usize;
    let kernel = matches!(work, QueuedWork::Range | QueuedWork::Task).then(|| arguments[1]);
    // SAFETY: the caller's promise. It comes first, so that no compiler runs beside the kernel.
    let built = kernel.and_then(|kernel| shielded(|| unsafe { programs::of_kernel(kernel) })?);
    // SAFETY: the caller's promise.
    let forwarded = unsafe { forward_kernel(work, arguments) };
    let start = Instant::now();
    // SAFETY: the caller's promise; the one argument that changed is valid to write.
    let result = unsafe { below(call.index, arguments) };
    let end = Instant::now();
    forwarded.inspect(|&token| forward::end(token));
    let api = Launch::new(&API, call.name.as_bytes());
    if event == 0 {
        record::span(api, start);
        memory::note_failed_command(call, result);
        return result;
    }
    if !programs_event.is_null() {
        // SAFETY: the event is live, and the program's pointer is valid to write.
        unsafe {
            below(index::clRetainEvent, &[event]);
            programs_event.write(event);
        }
    }
    shielded(|| {
        let queue = arguments[0];
        let mut buffer = NameBuffer::default();
        // SAFETY: the call succeeded, so its arguments were valid.
        let (launch, shape) = unsafe { describe(work, arguments, &mut buffer) };
        let mut slot = record::enqueued(api, launch, start, end);
        if let Some(slot) = &mut slot {
            if let Some(built) = &built {
                built
                    .modules
                    .iter()
                    .for_each(|&it| slot.runs_code(it, launch.label, &built.options));
            }
            slot.shape = shape;
        }
        // SAFETY: this reference to the event is ours.
        unsafe { pending::watch(queue, event, slot) };
        if launch.category.kind == Kind::Copy {
            // It may have been a blocking one.
            pending::collect_finished();
        }
    });
    result
}

/// Other tools get the kernel as a range around its call.
///
/// # Safety
/// `arguments` are the program's own for a call that enqueues `work`.
unsafe fn forward_kernel(work: QueuedWork, arguments: &[usize]) -> Option<Token> {
    if !forward::is_on() || !matches!(work, QueuedWork::Range | QueuedWork::Task) {
        return None;
    }
    let mut buffer = NameBuffer::default();
    // SAFETY: the driver checks the kernel, as it will for the call itself.
    Some(forward::begin(Launch::new(&KERNEL, unsafe { buffer.name_of(arguments[1]) }?)))
}

/// # Safety
/// `arguments` are those of a call that enqueued `work`.
unsafe fn describe<'a>(
    work: QueuedWork,
    arguments: &[usize],
    buffer: &'a mut NameBuffer,
) -> (Launch<'a>, LaunchShape) {
    let sizes = |at: usize, count: usize| match arguments[at] {
        0 => &[][..],
        // SAFETY: the caller's promise makes each such pointer a list of that length.
        list => unsafe { slice::from_raw_parts(list as *const usize, count.min(3)) },
    };
    let mut shape = LaunchShape::default();
    let launch = match work {
        QueuedWork::Range | QueuedWork::Task => {
            if matches!(work, QueuedWork::Range) {
                let dimensions = arguments[2] as u32 as usize;
                shape
                    .grid
                    .iter_mut()
                    .zip(sizes(4, dimensions))
                    .for_each(|(to, &size)| *to = size as u64);
                shape
                    .block
                    .iter_mut()
                    .zip(sizes(5, dimensions))
                    .for_each(|(to, &size)| *to = size as u32);
            }
            // SAFETY: the second argument of both is the kernel.
            Launch::new(
                &KERNEL,
                unsafe { buffer.name_of(arguments[1]) }.unwrap_or(b"(unnamed kernel)"),
            )
        }
        QueuedWork::Native => Launch::new(&KERNEL, b"native kernel"),
        QueuedWork::Map(name) => Launch::new(&COPY, name.as_bytes()),
        QueuedWork::Copy(name, size) => {
            let bytes = match size {
                Size::Unknown => 0,
                Size::At(at) => arguments[at],
                Size::BoxAt(at) => {
                    sizes(at, 3).iter().fold(1, |all: usize, &side| all.saturating_mul(side))
                }
            };
            Launch { bytes: bytes as u64, ..Launch::new(&COPY, name.as_bytes()) }
        }
    };
    (launch, shape)
}

struct NameBuffer {
    short: [u8; 128],
    long: Vec<u8>,
}

impl Default for NameBuffer {
    fn default() -> Self {
        NameBuffer { short: [0; 128], long: Vec::new() }
    }
}

impl NameBuffer {
    /// Asked at each launch, since a handle may be reused for another kernel.
    ///
    /// # Safety
    /// `kernel` is valid.
    unsafe fn name_of(&mut self, kernel: usize) -> Option<&[u8]> {
        const FUNCTION_NAME: usize = 0x1190;
        // SAFETY: the caller's promise; each pointer is null or valid for the size given with it.
        let ask = |capacity: usize, name: *mut u8, size: *mut usize| unsafe {
            let arguments = [kernel, FUNCTION_NAME, capacity, name as usize, size as usize];
            succeeded(below(index::clGetKernelInfo, &arguments)).then_some(())
        };
        let mut size = 0;
        ask(0, std::ptr::null_mut(), &mut size)?;
        let name = self.short.get_mut(..size).unwrap_or_else(|| {
            self.long.resize(size, 0);
            &mut self.long
        });
        ask(size, name.as_mut_ptr(), std::ptr::null_mut())?;
        name.split(|&byte| byte == 0).next()
    }
}
