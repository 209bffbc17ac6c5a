//! CPython's frames, read without the GIL.
//!
//! A thread's frames cannot change while it is in a launch, and they keep their code objects and
//! those their strings alive. That, and the layout of the running version, is the rule of the
//! `unsafe` blocks here.

use std::ffi::{CStr, c_char, c_int};
use std::hash::BuildHasher;
use std::ops::Range;
use std::slice;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, Release};

use foldhash::fast::FixedState;
use kernscope_record::beacon::BEACON;
use kernscope_record::hooks::language::{FrameReader, Return, ScriptFrame};
use kernscope_record::loaded;
use kernscope_record::peek::Peek;
use kernscope_record::python::{MAX_FRAMES, OBJECT_HASH, OBJECT_LENGTH, PythonLayout};

use super::{field, mix, peek};
use crate::interpose::{exported, exported_function};

const UNKNOWN: &str = "This Python's frames cannot be read, so launches are named by native code; \
    kernscope knows the standard builds of CPython 3.10 to 3.15";
const MAX_THREADS: usize = 1000;

const THREAD_NEXT: usize = 8;

pub struct PythonFrames {
    minor: u64,
    layout: &'static PythonLayout,
    module: Range<usize>,
    code_type: usize,
    is_initialised: unsafe extern "C" fn() -> c_int,
    this_thread: unsafe extern "C" fn() -> usize,
    interpreter: unsafe extern "C" fn() -> usize,
    first_thread: unsafe extern "C" fn(interpreter: usize) -> usize,
}

pub fn find() -> Option<Result<&'static dyn FrameReader, &'static str>> {
    exported(c"PyCode_Type")?;
    Some(known().map(|python| python as _).ok_or(UNKNOWN))
}

/// The process's Python, if it is of a version whose frames can be read.
pub fn known() -> Option<&'static PythonFrames> {
    static PYTHON: OnceLock<Option<PythonFrames>> = OnceLock::new();
    let code_type = exported(c"PyCode_Type")?;
    let python = PYTHON.get_or_init(|| PythonFrames::new(code_type)).as_ref();
    python.filter(|python| python.code_type == code_type)
}

/// Tells the sampler how to read the process's Python, if it has one.
pub fn announce() {
    if let Some(python) = (BEACON.python_minor.load(Relaxed) == 0).then(known).flatten() {
        BEACON.python_code_type.store(python.code_type as u64, Relaxed);
        BEACON.python_this_thread.store(python.this_thread as usize as u64, Relaxed);
        BEACON.python_minor.store(python.minor, Release);
    }
}

fn known_minor(version: &str) -> Option<u64> {
    let (minor, patch) = version.strip_prefix("3.")?.split(' ').next()?.split_once('.')?;
    // Layouts change until the first release candidate.
    minor.parse().ok().filter(|&it| !patch.contains(['a', 'b']) && PythonLayout::of(it).is_some())
}

/// Memory that the module's rule vouches for. Making one is as unsafe as reading through it.
struct Trusted;

impl Peek for Trusted {
    #[inline(always)]
    fn copy(&self, address: usize, into: &mut [u8]) -> Option<()> {
        // SAFETY: see the module's rule.
        into.copy_from_slice(unsafe { slice::from_raw_parts(address as *const u8, into.len()) });
        Some(())
    }
}

impl PythonFrames {
    fn new(code_type: usize) -> Option<PythonFrames> {
        // Free-threaded builds, and those that trace references, have larger objects.
        if [c"_Py_DecRefShared", c"PyModule_Create2TraceRefs"]
            .into_iter()
            .any(|name| exported(name).is_some())
        {
            return None;
        }
        // SAFETY: the C API gives the functions these types, and none needs the GIL.
        unsafe {
            let version =
                exported_function::<unsafe extern "C" fn() -> *const c_char>(c"Py_GetVersion")?();
            let minor = known_minor(CStr::from_ptr(version).to_str().ok()?)?;
            Some(PythonFrames {
                minor,
                layout: PythonLayout::of(minor)?,
                module: loaded::at(exported(c"Py_GetVersion")?, |module| module.extent())?,
                code_type,
                is_initialised: exported_function(c"Py_IsInitialized")?,
                this_thread: exported_function(c"PyGILState_GetThisThreadState")?,
                interpreter: exported_function(c"PyInterpreterState_Main")?,
                first_thread: exported_function(c"PyInterpreterState_ThreadHead")?,
            })
        }
    }

    /// The state of the calling thread; 0 if it has none.
    #[inline]
    fn own_thread(&self) -> usize {
        // SAFETY: see the module's rule. At shutdown, other threads' states are freed under them.
        unsafe { if (self.is_initialised)() == 0 { 0 } else { (self.this_thread)() } }
    }

    /// The calling thread's frames, innermost first.
    pub fn own_frames(&self) -> Vec<ScriptFrame> {
        // SAFETY: it is this thread.
        unsafe { self.frames_of(self.own_thread()) }
    }

    /// The states of the other threads whose innermost function has this name. They may be running.
    pub fn other_threads_in(&self, function: &CStr) -> Vec<usize> {
        let layout = &self.layout;
        let follow = |object: usize, offset: usize| {
            let mut word = [0; size_of::<usize>()];
            peek(object.wrapping_add(offset), &mut word)?;
            Some(usize::from_ne_bytes(word)).filter(|&pointer| pointer != 0)
        };
        let is_in_it = |&thread: &usize| {
            let mut name = vec![0; function.count_bytes() + 1];
            let frame =
                layout.thread_frame.iter().try_fold(thread, |it, &offset| follow(it, offset));
            let code = frame.and_then(|frame| follow(frame, layout.frame_code));
            let string = code.and_then(|code| follow(code & !3, layout.code_name));
            string.and_then(|it| peek(it.wrapping_add(layout.ascii_header), &mut name)).is_some()
                && name == function.to_bytes_with_nul()
        };
        // SAFETY: both only read a field, of objects that last as long as the runtime.
        let first = unsafe {
            ((self.is_initialised)() != 0).then(|| (self.first_thread)((self.interpreter)()))
        };
        let threads = std::iter::successors(first, |&thread| follow(thread, THREAD_NEXT));
        threads.take(MAX_THREADS).filter(|&it| it != self.own_thread()).filter(is_in_it).collect()
    }

    /// The frames of the thread with this state, innermost first.
    ///
    /// # Safety
    /// It is the calling thread, or cannot run before this returns.
    pub unsafe fn frames_of(&self, thread: usize) -> Vec<ScriptFrame> {
        // SAFETY: the caller's promise, and the module's rule.
        let mut frames: Vec<ScriptFrame> = unsafe {
            let frame = |(code, offset)| ScriptFrame {
                function: self.function(code),
                file: self.text(code, self.layout.code_file),
                line: self.layout.line(&Trusted, code, offset).unwrap_or(0),
                is_plumbing: false,
            };
            self.places(thread).map(frame).collect()
        };
        // `<string>` is the user's under `python -c`, and generated anywhere else.
        let is_command = frames.last().is_some_and(|outermost| outermost.file == "<string>");
        frames
            .iter_mut()
            .for_each(|frame| frame.is_plumbing = frame.file == "<string>" && !is_command);
        frames
    }

    /// Each frame's code object, and the offset of its instruction in bytes.
    ///
    /// # Safety
    /// As for [`PythonFrames::frames_of`], for as long as the result is used.
    unsafe fn places(&self, thread: usize) -> impl Iterator<Item = (usize, c_int)> {
        self.layout.frames(&Trusted, self.code_type, thread, MAX_FRAMES)
    }

    /// The bytes of the string at `offset` in a code object.
    unsafe fn characters(&self, code: usize, offset: usize) -> &[u8] {
        match self.layout.string(&Trusted, code, offset) {
            // SAFETY: see the module's rule.
            Some([start, length, width]) => unsafe {
                slice::from_raw_parts(start as *const u8, length * width)
            },
            None => &[],
        }
    }

    unsafe fn text(&self, code: usize, offset: usize) -> String {
        self.layout.text(&Trusted, code, offset).collect()
    }

    /// The fingerprint of the calling thread's frames. With a constant `layout`, its tests fold away.
    #[inline(always)]
    fn fingerprint_by(&self, layout: &PythonLayout) -> u64 {
        let places = layout.frames(&Trusted, self.code_type, self.own_thread(), MAX_FRAMES);
        let mut last_file = (0, 0);
        // SAFETY: see the module's rule.
        let place = |(code, offset)| unsafe {
            self.identity(layout, code, &mut last_file).wrapping_add(offset as u64)
        };
        places.map(place).fold(0, mix)
    }

    /// An address will not do: a notebook's next cell gets that of the last one's code. `last_file`
    /// has the name and the hash of the file of the frame before, which is often the same.
    #[inline(always)]
    unsafe fn identity(
        &self,
        layout: &PythonLayout,
        code: usize,
        last_file: &mut (usize, u64),
    ) -> u64 {
        // SAFETY: see the module's rule.
        unsafe {
            if let Some(version @ 1..) =
                layout.code_version.map(|offset| field::<u32>(code, offset))
            {
                return mix(code as u64, u64::from(version) << 32);
            }
            let [file, name, table] = [layout.code_file, layout.code_name, layout.code_line_table]
                .map(|offset| field::<usize>(code, offset));
            if file != last_file.0 {
                *last_file =
                    (file, FixedState::default().hash_one(self.characters(code, layout.code_file)));
            }
            // The compiler has hashed a name and a table of lines. Code from a module's cache lacks
            // the second, but is not made anew with other lines while the program runs.
            let hash_of = |object: usize| match field::<i64>(object, OBJECT_HASH) {
                -1 => object as u64 ^ field::<u64>(object, OBJECT_LENGTH) << 48,
                known => known as u64,
            };
            let first_line = field::<c_int>(code, layout.code_first_line) as u64;
            mix(last_file.1 ^ hash_of(name), hash_of(table).rotate_left(21) ^ first_line)
        }
    }

    /// A lambda or comprehension takes the name of the function around it, where that is known.
    unsafe fn function(&self, code: usize) -> String {
        // SAFETY: see the module's rule.
        let text = |offset| unsafe { self.text(code, offset) };
        let name = text(self.layout.code_name);
        if !name.starts_with('<') || name == "<module>" {
            return name;
        }
        let Some(qualified) = self.layout.code_qualified_name.map(text) else {
            return String::new();
        };
        qualified.rsplit('.').find(|scope| !scope.starts_with('<')).unwrap_or("<module>").to_owned()
    }
}

impl FrameReader for PythonFrames {
    fn has_jit(&self) -> bool {
        false
    }

    fn fingerprint(&self) -> u64 {
        match self.minor {
            10 => self.fingerprint_by(const { PythonLayout::of(10).unwrap() }),
            11 => self.fingerprint_by(const { PythonLayout::of(11).unwrap() }),
            12 => self.fingerprint_by(const { PythonLayout::of(12).unwrap() }),
            13 => self.fingerprint_by(const { PythonLayout::of(13).unwrap() }),
            14 => self.fingerprint_by(const { PythonLayout::of(14).unwrap() }),
            _ => self.fingerprint_by(self.layout),
        }
    }

    fn frames(&self, returns: &[Return]) -> Vec<(usize, ScriptFrame)> {
        let at = returns
            .iter()
            .position(|frame| self.module.contains(&frame.address))
            .unwrap_or(returns.len());
        self.own_frames().into_iter().map(|frame| (at, frame)).collect()
    }
}

#[cfg(test)]
mod tests {
    use kernscope_record::python::{BYTES_DATA, OBJECT_TYPE, STRING_STATE};

    use super::*;
    use crate::header_check::{assert_in_c, tools};

    #[test]
    fn layouts_agree_with_each_versions_headers() {
        for minor in 10..=15 {
            let layout =
                PythonLayout::of(known_minor(&format!("3.{minor}.1 (main)")).unwrap()).unwrap();
            let (thread, frame, code, instruction) = match minor {
                10 => (&["PyThreadState, frame"][..], "PyFrameObject", "f_code", "f_lasti"),
                11 | 12 => (
                    &["PyThreadState, cframe", "_PyCFrame, current_frame"][..],
                    "_PyInterpreterFrame",
                    "f_code",
                    "prev_instr",
                ),
                _ => (
                    &["PyThreadState, current_frame"][..],
                    "_PyInterpreterFrame",
                    "f_executable",
                    "instr_ptr",
                ),
            };
            let mut offsets: Vec<(String, Option<usize>)> = vec![
                (
                    format!("{frame}, {}", if minor == 10 { "f_back" } else { "previous" }),
                    Some(layout.frame_previous),
                ),
                (format!("{frame}, {code}"), Some(layout.frame_code)),
                (format!("{frame}, {instruction}"), Some(layout.frame_instruction)),
                (format!("{frame}, owner"), layout.frame_owner),
                ("PyCodeObject, co_code_adaptive".into(), layout.code_instructions),
                ("PyCodeObject, co_version".into(), layout.code_version),
                ("PyCodeObject, co_firstlineno".into(), Some(layout.code_first_line)),
                ("PyCodeObject, co_filename".into(), Some(layout.code_file)),
                ("PyCodeObject, co_name".into(), Some(layout.code_name)),
                ("PyCodeObject, co_qualname".into(), layout.code_qualified_name),
                ("PyCodeObject, co_linetable".into(), Some(layout.code_line_table)),
                ("PyThreadState, next".into(), Some(THREAD_NEXT)),
                ("PyObject, ob_type".into(), Some(OBJECT_TYPE)),
                ("PyASCIIObject, length".into(), Some(OBJECT_LENGTH)),
                ("PyASCIIObject, state".into(), Some(STRING_STATE)),
                ("PyASCIIObject, hash".into(), Some(OBJECT_HASH)),
                ("PyBytesObject, ob_shash".into(), Some(OBJECT_HASH)),
                ("PyBytesObject, ob_sval".into(), Some(BYTES_DATA)),
            ];
            offsets.extend(
                thread
                    .iter()
                    .zip(layout.thread_frame)
                    .map(|(&field, &at)| (field.into(), Some(at))),
            );
            let mut facts: Vec<_> = offsets
                .into_iter()
                .filter_map(|(field, at)| Some((format!("offsetof({field})"), at?)))
                .collect();
            facts.push(("sizeof(PyASCIIObject)".into(), layout.ascii_header));
            facts.push(("sizeof(PyCompactUnicodeObject)".into(), layout.compact_header));
            let internal = match minor {
                10 => "frameobject.h",
                11..=13 => "internal/pycore_frame.h",
                _ => "internal/pycore_interpframe_structs.h",
            };
            let folder = tools().join(format!("python3{minor}/include/python3.{minor}"));
            let preamble =
                format!("#define Py_BUILD_CORE\n#include <Python.h>\n#include <{internal}>");
            assert_in_c(&[folder.join("internal"), folder], &preamble, &facts);
        }
    }

    #[test]
    fn other_versions_are_refused() {
        assert!(
            ["3.9.18 (main)", "3.16.0 (main)", "3.15.0a2 (main)", "2.7.18", ""]
                .iter()
                .all(|it| known_minor(it).is_none())
        );
    }
}
