//! The code in a process, from `/proc/PID/maps`. The loader's own list needs its lock, and is of no
//! use from outside.

use std::hash::BuildHasher;

use bytemuck::{Pod, Zeroable};
use foldhash::fast::FixedState;

use crate::clock::monotonic_ns;
use crate::format::Module;
use crate::modules::build_id_in;
use crate::peek::{Copying, PAGE, Peek};
use crate::recording::LiveRecording;
use crate::system;
use crate::writer::RecordWriter;

const MOST_MAPPINGS: usize = 4096;
/// After this many readings, they may take only a small share of the time.
const FREE_READINGS: u64 = 100;
const WAIT_PER_READING: u64 = 500;
const STANDARD_LIBRARIES: [&str; 5] =
    ["/libc.so", "/libc-", "/libpthread", "/libstdc++", "/libc++"];

/// A stretch of code.
#[derive(Debug, Clone, Copy, Default, Zeroable)]
pub(super) struct Mapping {
    pub start: usize,
    pub end: usize,
    /// What is added to an address in its module's headers to get one in memory.
    pub bias: usize,
    /// The address of its `.eh_frame_hdr`, or 0.
    pub frame_index: usize,
    /// Its module's id in the recording; 0 for code that was made at run time, and the kernel's.
    pub module: u32,
    pub is_program: bool,
    /// Whether it is the compiled image of a Julia package, which only Julia can name.
    pub is_julia_package: bool,
    pub is_kernels: bool,
    /// Whether it is the C or C++ library, through which other code starts threads and sleeps.
    pub is_standard: bool,
}

#[derive(Zeroable)]
pub(super) struct CodeMap {
    pub readings: u64,
    /// What the caller had counted of libraries unloaded, at the last reading.
    pub unloads: u64,
    next_reading_ns: u64,
    count: usize,
    /// By address.
    mappings: [Mapping; MOST_MAPPINGS],
    /// The hash and the id of each module that has been written.
    written: [(u64, u32); MOST_MAPPINGS],
    text: [u8; 4 * PAGE],
}

/// A line of the file.
struct MapLine<'a> {
    start: usize,
    end: usize,
    is_code: bool,
    offset: usize,
    inode: &'a [u8],
    path: &'a [u8],
}

impl<'a> MapLine<'a> {
    fn parse(line: &'a [u8]) -> Option<MapLine<'a>> {
        let hex = |text| usize::from_str_radix(str::from_utf8(text).ok()?, 16).ok();
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut range = fields.next()?.split(|&byte| byte == b'-');
        let (start, end) = (hex(range.next()?)?, hex(range.next()?)?);
        let (is_code, offset) = (fields.next()?.contains(&b'x'), hex(fields.next()?)?);
        let (inode, path) = (fields.nth(1)?, fields.next().unwrap_or_default().trim_ascii_start());
        let path = path.strip_suffix(b" (deleted)").unwrap_or(path);
        Some(MapLine { start, end, is_code, offset, inode, path })
    }
}

/// `Elf64_Phdr`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Segment {
    kind: u32,
    flags: u32,
    offset: usize,
    address: usize,
    unused: [usize; 2],
    size: usize,
    alignment: usize,
}

/// The segments of the module whose file begins at `header`.
fn segments(memory: &impl Peek, header: usize) -> impl Iterator<Item = Segment> {
    let is_elf = memory.field(header, 0) == Some(*b"\x7fELF");
    let table = memory.field::<usize>(header, 32).unwrap_or(0).wrapping_add(header);
    let count = memory.field::<u16>(header, 56).filter(|_| is_elf).unwrap_or(0);
    (0..usize::from(count)).map_while(move |at| memory.field(table, at * size_of::<Segment>()))
}

/// The bias, if the code of `line` is that of the module whose file begins at `header`.
fn bias(memory: &impl Peek, header: usize, line: &MapLine) -> Option<usize> {
    let mut loaded = segments(memory, header).filter(|it| it.kind == libc::PT_LOAD).peekable();
    let bias = header.wrapping_sub(loaded.peek().map(|it| it.address.wrapping_sub(it.offset))?);
    let file_start = line.start.wrapping_sub(line.offset);
    let is_it = |it: Segment| {
        it.flags & libc::PF_X != 0
            && bias.wrapping_add(it.address).wrapping_sub(it.offset) == file_start
    };
    loaded.any(is_it).then_some(bias)
}

/// What a reading needs.
pub(super) struct MapSource<'a, 'copies> {
    /// Any other thread may be unloading a library.
    pub memory: &'a Copying<'copies>,
    /// Where the program's file begins.
    pub program: usize,
    pub recording: &'a LiveRecording,
    pub writer: &'a mut RecordWriter,
}

impl CodeMap {
    #[inline]
    pub fn find(&self, address: usize) -> Option<&Mapping> {
        let mappings = &self.mappings[..self.count];
        let found = mappings.get(mappings.partition_point(|it| it.end <= address))?;
        (found.start <= address).then_some(found)
    }

    /// Whether an address that it lacks is worth a reading. A bad unwind gives such addresses too.
    pub fn may_read_again(&self, now_ns: u64) -> bool {
        self.readings < FREE_READINGS || now_ns >= self.next_reading_ns
    }

    pub fn read(&mut self, mut source: MapSource) {
        let start_ns = monotonic_ns();
        (self.count, self.readings) = (0, self.readings + 1);
        self.read_lines(&mut source);
        self.next_reading_ns = start_ns + (monotonic_ns() - start_ns) * WAIT_PER_READING;
    }

    fn read_lines(&mut self, source: &mut MapSource) -> Option<()> {
        let CodeMap { count, mappings, written, text, .. } = self;
        let file = system::open_in_proc(source.memory.pid, "maps")?;
        // A small module's later segments may begin at offset 0 too, so one guess is not enough.
        let (mut headers, mut kept) = ([0; 3], 0);
        loop {
            let length = kept + file.read(&mut text[kept..]).ok().filter(|&read| read > 0)?;
            let whole =
                text[..length].iter().rposition(|&byte| byte == b'\n').map_or(0, |it| it + 1);
            for line in text[..whole].split(|&byte| byte == b'\n').filter_map(MapLine::parse) {
                if line.offset == 0 && !line.path.is_empty() {
                    headers = [line.start, headers[0], headers[1]];
                }
                if line.is_code {
                    *mappings.get_mut(*count)? = source.describe(&line, headers, written);
                    *count += 1;
                }
            }
            text.copy_within(whole..length, 0);
            kept = length - whole;
        }
    }
}

impl MapSource<'_, '_> {
    fn describe(
        &mut self,
        line: &MapLine,
        headers: [usize; 3],
        written: &mut [(u64, u32)],
    ) -> Mapping {
        let plain = Mapping { start: line.start, end: line.end, ..Mapping::default() };
        let mut candidates = headers.into_iter().rev().filter(|_| !line.path.is_empty());
        let found = candidates.find_map(|it| Some((it, bias(self.memory, it, line)?)));
        let Some((header, bias)) = found else { return plain };
        let index = segments(self.memory, header).find(|it| it.kind == libc::PT_GNU_EH_FRAME);
        let has = |part: &[u8]| line.path.windows(part.len()).any(|window| window == part);
        let (is_kernels, is_program) =
            (line.path == b"[vdso]", header == self.program & !(PAGE - 1));
        let module = (!is_kernels).then(|| self.module_id(line, header, bias, is_program, written));
        Mapping {
            bias,
            frame_index: index.map_or(0, |it| bias.wrapping_add(it.address)),
            module: module.flatten().unwrap_or(0),
            is_program,
            is_julia_package: has(b"/compiled/v1.") && !has(b"/share/julia/"),
            is_kernels,
            is_standard: STANDARD_LIBRARIES.iter().any(|name| has(name.as_bytes())),
            ..plain
        }
    }

    fn module_id(
        &mut self,
        line: &MapLine,
        header: usize,
        bias: usize,
        is_program: bool,
        written: &mut [(u64, u32)],
    ) -> Option<u32> {
        let mut notes = [0; 256];
        let mut in_notes = segments(self.memory, header).filter(|it| it.kind == libc::PT_NOTE);
        let place = in_notes.find_map(|it| {
            let bytes = &mut notes[..it.size.min(256)];
            self.memory.copy(bias.wrapping_add(it.address), bytes)?;
            build_id_in(bytes, it.alignment)
        });
        let build_id = notes.get(place.unwrap_or_default())?;
        let hash = FixedState::default().hash_one((line.path, line.inode, build_id));
        let slot = written.iter_mut().find(|(known, id)| *known == hash || *id == 0)?;
        if slot.1 == 0 {
            let record = Module {
                id: self.recording.new_id(),
                build_id_size: build_id.len() as u16,
                is_program: is_program.into(),
                is_resolved: 1,
                modified_ns: if build_id.is_empty() { system::modified_ns(line.path) } else { 0 },
            };
            self.writer.try_write(self.recording, record, &[build_id, line.path])?;
            *slot = (hash, record.id);
        }
        Some(slot.1)
    }
}
