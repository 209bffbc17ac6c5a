//! The `.dat` files of the kernel timer.
//!
//! A file is an `f64` of wall seconds, then records until the end, in its machine's byte order:
//!
//! `u32 size | u32 n | n name bytes | u64 calls | f64 seconds | f64 squares | u32 type`
//!
//! Nothing marks the format, so `size == 32 + n` is the only check there is.

use kernscope_profile::digest::{Digest, DigestNode, fingerprint};
use kernscope_profile::{Builder, Lack, Profile, Stats};

use crate::reading::text::number::from_seconds;
use crate::reading::{Cause, names};

/// Of a record, all but its size and its name.
const FIXED_BYTES: u64 = 32;

struct RecordFields<'a> {
    rest: &'a [u8],
    is_big_endian: bool,
}

impl<'a> RecordFields<'a> {
    /// The fields of `bytes`, in the byte order in which the first record's sizes agree.
    fn of(bytes: &'a [u8]) -> Option<Self> {
        let is_big_endian = [false, true].into_iter().find(|&is_big_endian| {
            let mut fields = RecordFields { rest: bytes, is_big_endian };
            let sizes =
                fields.real().and_then(from_seconds).and(fields.integer(4).zip(fields.integer(4)));
            sizes.is_some_and(|(size, length)| size == length + FIXED_BYTES && length < 1 << 24)
        })?;
        Some(RecordFields { rest: bytes, is_big_endian })
    }

    fn integer(&mut self, size: usize) -> Option<u64> {
        let bytes = self.rest.split_off(..size)?.iter();
        let append = |sum: u64, &byte: &u8| sum << 8 | u64::from(byte);
        Some(if self.is_big_endian { bytes.fold(0, append) } else { bytes.rfold(0, append) })
    }

    fn real(&mut self) -> Option<f64> {
        self.integer(8).map(f64::from_bits)
    }
}

pub fn is_start(head: &[u8]) -> bool {
    RecordFields::of(head).is_some()
}

pub fn read(bytes: &[u8]) -> Result<Profile, Cause> {
    let mut fields = RecordFields::of(bytes).ok_or(Cause::Foreign)?;
    let wall_ns = fields.real().and_then(from_seconds);
    let mut builder = Builder::default();
    while !fields.rest.is_empty() {
        let place = format!("byte {}", bytes.len() - fields.rest.len());
        match TimerRecord::read(&mut fields) {
            Some(outcome) => {
                let TimerRecord { name, sort, stats } =
                    outcome.map_err(|what| Cause::at(format!("the record at {place}"), what))?;
                super::add(&mut builder, super::identity(sort, &names::label_text(name)), stats);
            }
            None if builder.profile.nodes.is_empty() => {
                return Err(Cause::Truncated(format!("byte {}, in its first record", bytes.len())));
            }
            None => {
                builder.profile.leave_out(Lack::Rows, format!("The file is truncated in the record at {place}; that one and any after it are missing."));
                break;
            }
        }
    }
    Ok(super::finish_timer(builder, wall_ns))
}

/// The digest of a file that is whole and calls for no warning.
pub fn digest(bytes: &[u8]) -> Option<Digest> {
    let mut fields = RecordFields::of(bytes)?;
    let wall_ns = fields.real().and_then(from_seconds);
    let mut nodes = Vec::with_capacity(bytes.len() / 64);
    while !fields.rest.is_empty() {
        let TimerRecord { name, sort, stats } = TimerRecord::read(&mut fields)?.ok()?;
        if sort == "region" && (stats.count == Some(0) || Some(stats.total_ns) > wall_ns) {
            return None;
        }
        let fingerprint = fingerprint((sort, name));
        nodes.push(DigestNode { fingerprint, calls: stats.count, host: Some(stats), whole: None });
    }
    Some(Digest { facts: super::finish_timer(Builder::default(), wall_ns), nodes })
}

struct TimerRecord<'a> {
    name: &'a [u8],
    sort: &'static str,
    stats: Stats,
}

impl<'a> TimerRecord<'a> {
    /// `None` if the file ends within it.
    fn read(fields: &mut RecordFields<'a>) -> Option<Result<Self, &'static str>> {
        let (size, length) = (fields.integer(4)?, fields.integer(4)?);
        if size != length + FIXED_BYTES {
            return Some(Err("its size does not fit its name's; the file is damaged"));
        }
        let name = fields.rest.split_off(..length as usize)?;
        let (calls, seconds, squares) = (fields.integer(8)?, fields.real()?, fields.real()?);
        let sort =
            ["for", "reduce", "scan", "region"].get(fields.integer(4)? as usize).unwrap_or(&"");
        let Some(total_ns) = from_seconds(seconds) else {
            return Some(Err("its time is no number of seconds; the file is damaged"));
        };
        let scatter =
            Some(1e18 * (squares - seconds * seconds / calls as f64)).filter(|it| it.is_finite());
        let stats = Stats { scatter, ..names::totals(Some(calls), total_ns) };
        Some(Ok(TimerRecord { name, sort, stats }))
    }
}
