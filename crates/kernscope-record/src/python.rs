//! Where CPython keeps a thread's frames, and what names them, for readers that do not hold the GIL.

use crate::peek::Peek;

/// The most frames that are read at a launch.
pub const MAX_FRAMES: usize = 100;
/// The offset of any object's type.
pub const OBJECT_TYPE: usize = 8;
/// The offset of the length of a string, or of bytes.
pub const OBJECT_LENGTH: usize = 16;
/// The offset of the hash of a string, or of bytes. It is -1 until Python has needed it.
pub const OBJECT_HASH: usize = 24;
/// The offset of the data of bytes.
pub const BYTES_DATA: usize = 32;
/// The offset of a string's flags.
pub const STRING_STATE: usize = 32;

/// Offsets in one minor version. The tests assert each against that version's headers.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "each is the offset that its name says")]
pub struct PythonLayout {
    /// From the thread state to its frame, through a `_PyCFrame` if there are two.
    pub thread_frame: &'static [usize],
    pub frame_previous: usize,
    pub frame_code: usize,
    /// An index in 3.10, and then a pointer.
    pub frame_instruction: usize,
    /// Owners from 3 up are the interpreter's own shims.
    pub frame_owner: Option<usize>,
    pub code_instructions: Option<usize>,
    pub code_version: Option<usize>,
    pub code_first_line: usize,
    pub code_file: usize,
    pub code_name: usize,
    pub code_qualified_name: Option<usize>,
    pub code_line_table: usize,
    pub ascii_header: usize,
    pub compact_header: usize,
}

const V10: PythonLayout = PythonLayout {
    thread_frame: &[24],
    frame_previous: 24,
    frame_code: 32,
    frame_instruction: 96,
    frame_owner: None,
    code_instructions: None,
    code_version: None,
    code_first_line: 40,
    code_file: 104,
    code_name: 112,
    code_qualified_name: None,
    code_line_table: 120,
    ascii_header: 48,
    compact_header: 72,
};
const V11: PythonLayout = PythonLayout {
    thread_frame: &[56, 8],
    frame_previous: 48,
    frame_instruction: 56,
    frame_owner: Some(69),
    code_instructions: Some(184),
    code_first_line: 72,
    code_file: 112,
    code_name: 120,
    code_qualified_name: Some(128),
    code_line_table: 136,
    ..V10
};
const V12: PythonLayout = PythonLayout {
    thread_frame: &[56, 0],
    frame_previous: 8,
    frame_code: 0,
    frame_owner: Some(70),
    code_instructions: Some(192),
    code_version: Some(92),
    code_first_line: 68,
    ascii_header: 40,
    compact_header: 56,
    ..V11
};
const V13: PythonLayout = PythonLayout { thread_frame: &[72], code_instructions: Some(200), ..V12 };
const V14: PythonLayout =
    PythonLayout { frame_owner: Some(74), code_instructions: Some(208), ..V13 };

impl PythonLayout {
    /// That of Python 3.`minor`.
    pub const fn of(minor: u64) -> Option<&'static PythonLayout> {
        match minor {
            10 => Some(&V10),
            11 => Some(&V11),
            12 => Some(&V12),
            13 => Some(&V13),
            14 | 15 => Some(&V14),
            _ => None,
        }
    }

    /// The code object of the `most` innermost frames of the thread with this state, and the offset
    /// of each one's instruction in bytes.
    #[inline(always)]
    pub fn frames(
        &self,
        memory: &impl Peek,
        code_type: usize,
        thread: usize,
        most: usize,
    ) -> impl Iterator<Item = (usize, i32)> {
        let state = Some(thread).filter(|&thread| thread != 0);
        let first = self.thread_frame.iter().fold(state, |it, &offset| memory.follow(it?, offset));
        let frames = std::iter::successors(first, |&it| memory.follow(it, self.frame_previous));
        frames.take(most).filter_map(move |frame| {
            let owner: u8 = self.frame_owner.map_or(Some(0), |it| memory.field(frame, it))?;
            // From 3.14 the low bits are a tag.
            let code = (owner < 3).then(|| memory.field::<usize>(frame, self.frame_code))?? & !3;
            let offset = match self.code_instructions {
                Some(start) => (memory.field::<usize>(frame, self.frame_instruction)?)
                    .wrapping_sub(code.wrapping_add(start)) as i32,
                None => memory.field::<i32>(frame, self.frame_instruction)?.wrapping_mul(2),
            };
            (code != 0 && memory.field(code, OBJECT_TYPE) == Some(code_type))
                .then_some((code, offset))
        })
    }

    /// The string at `offset` in a code object: the address of its characters, their number and
    /// their width.
    #[inline(always)]
    pub fn string(&self, memory: &impl Peek, code: usize, offset: usize) -> Option<[usize; 3]> {
        let string = memory.follow(code, offset)?;
        let state: u8 = memory.field(string, STRING_STATE)?;
        let (width, is_compact, is_ascii) = (state >> 2 & 7, state & 32 != 0, state & 64 != 0);
        let header = if is_ascii { self.ascii_header } else { self.compact_header };
        let length = if is_compact { memory.field(string, OBJECT_LENGTH)? } else { 0 };
        Some([string + header, length, width.clamp(1, 4).into()])
    }

    /// The characters of such a string.
    pub fn text(
        &self,
        memory: &impl Peek,
        code: usize,
        offset: usize,
    ) -> impl Iterator<Item = char> {
        let [start, length, width] = self.string(memory, code, offset).unwrap_or_default();
        (0..length).map_while(move |at| {
            let mut unit = [0; 4];
            memory.copy(start + at * width, &mut unit[..width])?;
            Some(char::from_u32(u32::from_le_bytes(unit)).unwrap_or(char::REPLACEMENT_CHARACTER))
        })
    }

    /// The line of the instruction at `offset` bytes into a code object, if it has one.
    pub fn line(&self, memory: &impl Peek, code: usize, offset: i32) -> Option<u32> {
        const LONGEST_TABLE: usize = 4 << 20;
        let first: i32 = memory.field(code, self.code_first_line)?;
        let table = memory.follow(code, self.code_line_table)?;
        let length = memory.field::<usize>(table, OBJECT_LENGTH)?.min(LONGEST_TABLE);
        let mut bytes = (0..length).map_while(|at| memory.field::<u8>(table, BYTES_DATA + at));
        let (mut line, mut end) = (first, 0i32);
        // A frame that has not started has a negative offset.
        while offset >= end {
            let (size, change) = match self.code_instructions {
                Some(_) => next_location(&mut bytes)?,
                None => next_pair(&mut bytes)?,
            };
            (line, end) = (line.wrapping_add(change.unwrap_or(0)), end.saturating_add(size));
            if offset < end {
                change?;
            }
        }
        line.try_into().ok()
    }
}

/// Python 3.10's entry: the bytes of code that it covers, and the change of line if they have one.
fn next_pair(bytes: &mut impl Iterator<Item = u8>) -> Option<(i32, Option<i32>)> {
    let (size, change) = (bytes.next()?, bytes.next()?.cast_signed());
    Some((size.into(), (change != i8::MIN).then_some(change.into())))
}

/// Likewise from 3.11. Only an entry's first byte has the high bit, so its columns are skipped.
fn next_location(bytes: &mut impl Iterator<Item = u8>) -> Option<(i32, Option<i32>)> {
    let head = bytes.find(|byte| byte & 128 != 0)?;
    let change = match head >> 3 & 15 {
        15 => None,
        13 | 14 => {
            let mut number = 0;
            for (byte, shift) in bytes.take(5).zip((0..).step_by(6)) {
                number |= i32::from(byte & 63) << shift;
                if byte & 64 == 0 {
                    break;
                }
            }
            Some(if number & 1 == 0 { number >> 1 } else { -(number >> 1) })
        }
        form => Some(i32::from(form.saturating_sub(10))),
    };
    Some((2 * i32::from((head & 7) + 1), change))
}
