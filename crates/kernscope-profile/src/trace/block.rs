//! Some thousands of launches, in order of start. A block is a raw deflate stream of:
//!
//! `the forms, as a JSON list | line feed | a row for each launch`
//!
//! A form is a launch with zeros for its times, so most launches share one. A row is LEB128 numbers:
//!
//! `index of its form | ns since the start of the row before | host ns | device delay | device ns`
//!
//! The last three are there only if the form has that span, and the delay only if it has both. The
//! delay is signed, and stored as `2 n` or `-2 n - 1`.

use std::io::{Read, Write};
use std::sync::Arc;

use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;
use rustc_hash::FxHashMap;

use super::launch::{Launch, Span};
use crate::checked::QUICK_COMPRESSION;
use crate::limits::MAX_RECORD_BYTES;

/// Every value of this type unpacks to at least one launch, with nothing left over.
#[derive(Clone)]
pub struct Block {
    packed: Arc<[u8]>,
    len: usize,
    start_ns: u64,
    highest_indices: (u32, Option<u32>),
}

/// The instant by which a launch is put in order.
pub fn start_ns(launch: &Launch) -> u64 {
    launch.start_ns().unwrap_or(0)
}

impl Block {
    pub const MOST_LAUNCHES: usize = 1 << 14;

    /// Sorts `launches` and packs them; `None` if there are none.
    pub fn pack(launches: &mut [Launch]) -> Option<Block> {
        launches.sort_by_cached_key(start_ns);
        let first_ns = start_ns(launches.first()?);
        let (mut forms, mut indices) = (Vec::new(), FxHashMap::default());
        let (mut rows, mut last_ns) = (Vec::new(), 0);
        for launch in launches.iter() {
            let blank = |_| Span { start_ns: 0, ns: 0 };
            let (host, device) = (launch.host.map(blank), launch.device.map(blank));
            let form = Launch { host, device, ..launch.clone() };
            let index = *indices.entry(form).or_insert_with_key(|form| {
                forms.push(form.clone());
                forms.len() as u64 - 1
            });
            let now_ns = start_ns(launch);
            let delay = launch.host.and(launch.device).map(|span| {
                let delay = span.start_ns.wrapping_sub(now_ns) as i64;
                ((delay << 1) ^ (delay >> 63)) as u64
            });
            let [host_ns, device_ns] = [launch.host, launch.device].map(|span| Some(span?.ns));
            let row = [Some(index), Some(now_ns - last_ns), host_ns, delay, device_ns];
            row.into_iter().flatten().for_each(|number| write_number(number, &mut rows));
            last_ns = now_ns;
        }
        let deflate = || {
            let mut packed = DeflateEncoder::new(Vec::new(), QUICK_COMPRESSION);
            packed.write_all(&[&serde_json::to_vec(&forms)?[..], b"\n", &rows].concat())?;
            packed.finish()
        };
        Some(Block {
            packed: deflate().expect("a vector takes any bytes").into(),
            len: launches.len(),
            start_ns: first_ns,
            highest_indices: highest_indices(&forms),
        })
    }

    /// The block that was stored as `packed`; `None` if that is no block.
    pub fn from_bytes(packed: Vec<u8>) -> Option<Block> {
        let mut launches = Unpacking::of(&packed)?;
        let (start_ns, mut len) = (start_ns(&launches.next()?), 1);
        while launches.at < launches.bytes.len() {
            launches.next()?;
            len += 1;
        }
        let highest_indices = highest_indices(&launches.forms);
        (len <= Block::MOST_LAUNCHES).then(|| Block {
            packed: packed.into(),
            len,
            start_ns,
            highest_indices,
        })
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.packed
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// When its first launch starts.
    pub fn start_ns(&self) -> u64 {
        self.start_ns
    }

    pub fn highest_indices(&self) -> (u32, Option<u32>) {
        self.highest_indices
    }

    pub fn launches(&self) -> Unpacking {
        Unpacking::of(&self.packed).expect("a block is checked when it is made")
    }
}

fn highest_indices(forms: &[Launch]) -> (u32, Option<u32>) {
    forms.iter().fold((0, None), |(node, rank), form| (node.max(form.node), rank.max(form.rank)))
}

fn write_number(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// The launches of a block.
pub struct Unpacking {
    forms: Vec<Launch>,
    bytes: Vec<u8>,
    at: usize,
    last_ns: u64,
}

impl Unpacking {
    fn of(packed: &[u8]) -> Option<Unpacking> {
        let mut bytes = Vec::new();
        DeflateDecoder::new(packed).take(MAX_RECORD_BYTES as u64).read_to_end(&mut bytes).ok()?;
        let (forms, rows) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n')?);
        let forms = serde_json::from_slice(forms).ok()?;
        Some(Unpacking { forms, bytes: rows[1..].to_vec(), at: 0, last_ns: 0 })
    }

    fn number(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = *self.bytes.get(self.at)?;
            self.at += 1;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }
}

impl Iterator for Unpacking {
    type Item = Launch;

    fn next(&mut self) -> Option<Launch> {
        let index = usize::try_from(self.number()?).ok()?;
        let mut launch = self.forms.get(index)?.clone();
        self.last_ns = self.last_ns.checked_add(self.number()?)?;
        let mut start_ns = self.last_ns;
        if let Some(host) = &mut launch.host {
            *host = Span { start_ns, ns: self.number()? };
        }
        if let Some(device) = &mut launch.device {
            if launch.host.is_some() {
                let delay = self.number()?;
                start_ns = start_ns.wrapping_add((delay >> 1) ^ (delay & 1).wrapping_neg());
            }
            *device = Span { start_ns, ns: self.number()? };
        }
        Some(launch)
    }
}
