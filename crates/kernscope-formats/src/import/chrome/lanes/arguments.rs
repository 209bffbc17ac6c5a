//! What the arguments of an event of no known category say about it.

use kernscope_profile::Shape;

use crate::reading::json::Cursor;
use crate::reading::text::number::{integer, sizes};

/// No device gives a thread more. Older XLA for ROCm leaves the field uninitialised.
const MAX_REGISTERS: u32 = 512;

/// What marks an event as more than a named span.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum EventSign {
    #[default]
    None,
    /// An operation of a program that XLA compiled.
    Operation,
    /// It has a launch's size or a stream, as both a kernel and the call that launches it may.
    Launch,
    Copy,
    /// A record of rocprof's on a device's queue, from HIP's trace.
    Queued,
    /// The same from HSA's trace, which may list the kernels of HIP's again.
    Dispatched,
}

/// What many events have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Details {
    pub sign: EventSign,
    pub shape: Shape,
    pub bytes: Option<u64>,
    pub device: Option<u32>,
    pub queue: Option<u32>,
}

#[derive(Default)]
pub struct Arguments<'a> {
    pub details: Details,
    pub correlation: u64,
    /// Of a process or a thread, in the event that names it.
    pub name: &'a [u8],
    /// rocprof rounds the event's own duration down to microseconds.
    pub exact_ns: Option<u64>,
}

impl<'a> Arguments<'a> {
    pub fn read(object: &'a [u8]) -> Self {
        let mut found = Arguments::default();
        // Whatever comes before a fault is still good.
        let _ = Cursor::new(object).object(|cursor, key| {
            let is_list = cursor.peek()? == b'[';
            let value = if is_list { cursor.value()? } else { cursor.scalar()? };
            found.take(key, value);
            Ok(())
        });
        let details = &mut found.details;
        let is_launch = details.shape.block[0] > 0 || details.device.and(details.queue).is_some();
        if is_launch && matches!(details.sign, EventSign::None | EventSign::Operation) {
            details.sign = EventSign::Launch;
        }
        found
    }

    fn take(&mut self, key: &[u8], value: &'a [u8]) {
        let details = &mut self.details;
        match key {
            b"name" => self.name = value,
            b"correlation" | b"correlation_id" | b"correlationId" => {
                self.correlation = integer(value).unwrap_or(0);
            }
            b"device" | b"device_id" | b"deviceId" => details.device = integer(value),
            b"stream" | b"stream_id" | b"streamId" => details.queue = integer(value),
            b"grid" => details.shape.grid = sizes(value),
            b"block" => details.shape.block = sizes(value),
            b"bytes" => details.bytes = integer(value),
            b"hlo_op" if details.sign == EventSign::None => details.sign = EventSign::Operation,
            b"kernel_details" => {
                (details.sign, details.shape) = (EventSign::Launch, xla_shape(value))
            }
            b"memcpy_details" | b"memset_details" => {
                let size = field(value, "size").or(field(value, "num_bytes"));
                (details.sign, details.bytes) = (EventSign::Copy, size.and_then(integer));
            }
            b"DurationNs" => self.exact_ns = integer(value),
            b"dev-id" => details.sign = EventSign::Queued,
            b"gpu-id" => details.sign = EventSign::Dispatched,
            _ => {}
        }
    }
}

/// From `regs:32 static_shared:0 dynamic_shared:0 grid:64,1,1 block:128,1,1`.
fn xla_shape(text: &[u8]) -> Shape {
    let number = |key| field(text, key).and_then(integer::<u64>);
    let registers = field(text, "regs").and_then(integer).filter(|&it| it <= MAX_REGISTERS);
    let shared = number("static_shared").zip(number("dynamic_shared"));
    Shape {
        grid: sizes(field(text, "grid").unwrap_or_default()),
        block: sizes(field(text, "block").unwrap_or_default()),
        registers,
        shared_bytes: registers.and(shared).map(|(a, b)| a.saturating_add(b)),
        ..Shape::default()
    }
}

fn field<'a>(text: &'a [u8], key: &str) -> Option<&'a [u8]> {
    let mut fields = text.split(|&byte| byte == b' ');
    fields.find_map(|field| field.strip_prefix(key.as_bytes())?.strip_prefix(b":"))
}
