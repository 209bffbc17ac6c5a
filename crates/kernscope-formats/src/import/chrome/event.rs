//! One event of a Chrome trace, as slices of its text.

use kernscope_profile::Shape;

use crate::reading::json::{Cursor, Parser, Stop};
use crate::reading::text::number::{Decimal, WrittenUnit, integer, sizes};

/// The fields that matter. One that is absent is empty.
#[derive(Default)]
pub struct TraceEvent<'a> {
    pub phase: &'a [u8],
    pub category: &'a [u8],
    pub name: &'a [u8],
    pub process: &'a [u8],
    pub thread: &'a [u8],
    pub start: &'a [u8],
    pub duration: &'a [u8],
    pub id: &'a [u8],
    pub correlation: &'a [u8],
    pub device: &'a [u8],
    pub stream: &'a [u8],
    pub bytes: &'a [u8],
    pub call_stack: &'a [u8],
    pub sequence: &'a [u8],
    pub forward_thread: &'a [u8],
    /// The whole of `args`.
    pub arguments: &'a [u8],
    /// Whether it is valid only if some of its quotes are taken as text.
    pub has_stray_quotes: bool,
    grid: &'a [u8],
    block: &'a [u8],
    registers: &'a [u8],
    shared_bytes: &'a [u8],
}

pub struct Events {
    /// What follows a name, for a writer that escapes nothing.
    pub raw_name_ending: Option<&'static [u8]>,
    /// Whether the writer is one that may leave quotes in any string unescaped.
    pub may_have_stray_quotes: bool,
}

const EVENT_KEYS: [&[u8]; 9] =
    [b"ph", b"cat", b"name", b"pid", b"tid", b"ts", b"dur", b"id", b"args"];

impl Events {
    /// Reads the event at `start` again, which was not valid. If that is no better, `fault` stands.
    #[cold]
    fn mend<'a>(
        &self,
        cursor: &mut Cursor<'a>,
        start: usize,
        fault: Stop,
    ) -> Result<TraceEvent<'a>, Stop> {
        let fault_at = std::mem::replace(&mut cursor.at, start);
        let mut event = TraceEvent { has_stray_quotes: true, ..TraceEvent::default() };
        match event.read::<true>(cursor, None) {
            Ok(()) if !event.phase.is_empty() => Ok(event),
            Err(Stop::Incomplete) => Err(Stop::Incomplete),
            _ => {
                cursor.at = fault_at;
                Err(fault)
            }
        }
    }
}

impl Parser for Events {
    type Element<'a> = TraceEvent<'a>;

    #[inline]
    fn parse<'a>(&self, cursor: &mut Cursor<'a>) -> Result<TraceEvent<'a>, Stop> {
        let (mut event, start) = (TraceEvent::default(), cursor.at);
        match event.read::<false>(cursor, self.raw_name_ending) {
            Ok(()) => Ok(event),
            Err(fault @ Stop::Expected(_)) if self.may_have_stray_quotes => {
                self.mend(cursor, start, fault)
            }
            Err(stop) => Err(stop),
        }
    }
}

impl<'a> TraceEvent<'a> {
    #[inline]
    fn read<const IS_UNESCAPED: bool>(
        &mut self,
        cursor: &mut Cursor<'a>,
        raw_name_ending: Option<&[u8]>,
    ) -> Result<(), Stop> {
        cursor.object(|cursor, key| {
            let field = match key {
                b"ph" => &mut self.phase,
                b"cat" => &mut self.category,
                b"name" if raw_name_ending.is_some() => {
                    let ending = raw_name_ending.unwrap_or_default();
                    return cursor.string_before(ending).map(|name| self.name = name);
                }
                b"name" if IS_UNESCAPED => {
                    let name = cursor.unescaped_scalar(|key| EVENT_KEYS.contains(&key));
                    return name.map(|name| self.name = name);
                }
                b"name" => &mut self.name,
                b"pid" => &mut self.process,
                b"tid" => &mut self.thread,
                b"ts" => &mut self.start,
                b"dur" => &mut self.duration,
                b"id" => &mut self.id,
                b"id2" => return cursor.value().map(|id| self.id = id),
                b"args" if cursor.peek()? == b'{' => {
                    let start = cursor.at;
                    self.read_arguments::<IS_UNESCAPED>(cursor)?;
                    self.arguments = cursor.since(start);
                    return Ok(());
                }
                _ => &mut &[][..],
            };
            cursor.scalar().map(|text| *field = text)
        })
    }

    #[inline]
    fn read_arguments<const IS_UNESCAPED: bool>(
        &mut self,
        cursor: &mut Cursor<'a>,
    ) -> Result<(), Stop> {
        cursor.object(|cursor, key| {
            let field = match key {
                b"correlation" => &mut self.correlation,
                b"device" => &mut self.device,
                b"stream" => &mut self.stream,
                b"bytes" => &mut self.bytes,
                b"Call stack" => &mut self.call_stack,
                b"Sequence number" => &mut self.sequence,
                b"Fwd thread id" => &mut self.forward_thread,
                b"registers per thread" => &mut self.registers,
                b"shared memory" => &mut self.shared_bytes,
                b"grid" => return cursor.value().map(|sizes| self.grid = sizes),
                b"block" => return cursor.value().map(|sizes| self.block = sizes),
                _ => &mut &[][..],
            };
            let text =
                if IS_UNESCAPED { cursor.unescaped_scalar(|_| true) } else { cursor.scalar() };
            text.map(|text| *field = text)
        })
    }

    pub fn shape(&self) -> Shape {
        Shape {
            global: None,
            local_bytes: None,
            grid: sizes(self.grid),
            block: sizes(self.block),
            registers: integer(self.registers),
            shared_bytes: integer(self.shared_bytes),
        }
    }
}

/// A time in `unit` as exact nanoseconds. Through a float, a time since 1970 would lose 200 ns.
#[inline]
pub fn nanoseconds(text: &[u8], unit: WrittenUnit) -> Option<i64> {
    if unit == WrittenUnit::MICROSECOND
        && let Some((whole, [b'.', fraction @ ..])) = text.split_last_chunk::<4>()
        && let Some((whole, fraction)) = integer::<i64>(whole).zip(integer::<i64>(fraction))
    {
        return whole.checked_mul(1000)?.checked_add(fraction);
    }
    let (sign, digits) = text.strip_prefix(b"-").map_or((1, text), |digits| (-1, digits));
    let ns = Decimal::plain(str::from_utf8(digits).ok()?)?.nanoseconds(unit)?;
    i64::try_from(ns).ok().map(|ns| sign * ns)
}
