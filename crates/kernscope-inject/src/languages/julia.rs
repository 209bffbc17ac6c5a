//! Julia's frames: compiled ones by their return addresses, and interpreted top-level code by the
//! states that the interpreter leaves on the task's list of roots.
//!
//! Nothing here allocates Julia objects or reaches a safepoint, so it works in any `ccall`. The
//! collector does not move objects, and a running frame keeps its code alive. That, and the layout
//! of the running version, is the rule of the `unsafe` blocks here.

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::{ptr, slice};

use kernscope_record::beacon::BEACON;
use kernscope_record::hooks::language::{FrameReader, Return, ScriptFrame};
use kernscope_record::hooks::{ForkSafe, shielded};
use kernscope_record::{loaded, sampling};

use super::{field, mix};
use crate::bytes;
use crate::interpose::{exported, exported_function, exports};

const UNKNOWN: &str = "This Julia's frames cannot be read, so launches are named by native code; \
    kernscope knows Julia 1.10 to 1.12";
const TOP_LEVEL: &str = "top-level scope";
const SYMBOL_NAME: usize = 24;
/// Macros nest no deeper in sound debug info.
const MAX_EXPANSIONS: usize = 32;

/// `jl_frame_t`.
#[repr(C)]
struct JuliaFrame {
    function: *mut c_char,
    file: *mut c_char,
    line: c_int,
    code: usize,
    is_native: c_int,
    is_inlined: c_int,
}

/// `struct jl_codeloc_t`.
#[repr(C)]
struct CodeLocation {
    line: i32,
    edge: i32,
    statement: i32,
}

struct JuliaFrames {
    roots: unsafe extern "C" fn() -> *const usize,
    type_name: unsafe extern "C" fn(usize) -> *const c_char,
    look_up: unsafe extern "C" fn(*mut *mut JuliaFrame, usize, c_int, c_int) -> c_int,
    /// From 1.12, whose line tables are compressed.
    locate: Option<unsafe extern "C" fn(usize, usize) -> CodeLocation>,
}

/// Compiled code is never freed, and a look-up can take 10 ms.
static COMPILED: ForkSafe<HashMap<usize, Vec<ScriptFrame>>> = ForkSafe::new();

static JULIA: OnceLock<Option<JuliaFrames>> = OnceLock::new();

thread_local! {
    static HAS_SEEN_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// Whether a stack that was looked at has shown Julia to be loaded.
#[inline(always)]
pub fn is_in_process() -> bool {
    JULIA.get().is_some()
}

/// A number that tells the running task from all other live ones.
pub fn current_task() -> Option<usize> {
    // SAFETY: it only reads a variable of this thread. Each task has a list of roots of its own.
    let roots = unsafe { (JULIA.get()?.as_ref()?.roots)() };
    (!roots.is_null()).then(|| roots.addr())
}

/// Whether this thread has learnt a stack of CUDA.jl's waiting thread, since this was last asked.
pub fn has_seen_worker() -> bool {
    HAS_SEEN_WORKER.take()
}

pub fn find() -> Option<Result<&'static dyn FrameReader, &'static str>> {
    // The runtime proper, which the stubs in libjulia jump to.
    exported(c"ijl_ver_minor")?;
    Some(JULIA.get_or_init(JuliaFrames::new).as_ref().map(|julia| julia as _).ok_or(UNKNOWN))
}

/// Names the sampled code when it is dropped. `exit` drops the calling thread's locals first, while
/// Julia's compiler is still whole.
struct NamesAtExit;

impl Drop for NamesAtExit {
    fn drop(&mut self) {
        shielded(name_sampled_code);
    }
}

/// Tells the sampler of the process's Julia, if it has one.
pub fn announce() {
    thread_local! {
        static NAMES_AT_EXIT: NamesAtExit = const { NamesAtExit };
    }
    let is_new = BEACON.julia_file.load(Relaxed) == 0;
    if let Some(file) = is_new.then(|| exported(c"jl_filename")).flatten() {
        BEACON.julia_line.store(exported(c"jl_lineno").unwrap_or(0) as u64, Relaxed);
        BEACON.julia_file.store(file as u64, Relaxed);
        NAMES_AT_EXIT.with(|_| {});
    }
}

/// Has Julia name the addresses in its code that have been sampled so far.
pub fn name_sampled_code() {
    if let Some(julia) = find().and_then(|_| JULIA.get()?.as_ref()) {
        // A sample has the statement that was being evaluated, which says more than one with no line.
        let says_more = |frame: &ScriptFrame| frame.function != TOP_LEVEL || frame.line > 0;
        sampling::name_jit_code(|at| {
            julia.compiled_frames(at).into_iter().filter(says_more).collect()
        });
    }
}

impl JuliaFrames {
    fn new() -> Option<JuliaFrames> {
        // SAFETY: Julia's sources give the functions these types.
        unsafe {
            let locate =
                match exported_function::<unsafe extern "C" fn() -> c_int>(c"ijl_ver_minor")?() {
                    10 | 11 => None,
                    12 => Some(exported_function(c"jl_uncompress1_codeloc")?),
                    _ => return None,
                };
            Some(JuliaFrames {
                roots: exported_function(c"jl_get_pgcstack")?,
                type_name: exported_function(c"ijl_typeof_str")?,
                look_up: exported_function(c"jl_getFunctionInfo")?,
                locate,
            })
        }
    }

    unsafe fn is_a(&self, object: usize, name: &CStr) -> bool {
        // SAFETY: see the module's rule.
        object != 0 && unsafe { CStr::from_ptr((self.type_name)(object)) } == name
    }

    /// Calls `visit` with the stack address, file symbol and line of each interpreted frame and
    /// of the macros expanded in it, innermost first, and whether it is the frame itself.
    fn visit_interpreted(&self, mut visit: impl FnMut(usize, usize, i32, bool)) {
        // SAFETY: see the module's rule. A root frame is a count and a link; one of the
        // interpreter's has 2 in its low bits, and follows a marker and the `interpreter_state`.
        unsafe {
            let mut roots = (self.roots)().as_ref().copied().unwrap_or(0);
            while roots != 0 {
                let end = roots - 8;
                if field::<usize>(roots, 0) & 3 == 2 && field::<usize>(end, 0) != 0 {
                    let state = end - if self.locate.is_some() { 64 } else { 56 };
                    let (code, statement): (usize, usize) = (field(state, 0), field(end - 16, 0));
                    if self.is_a(code, c"CodeInfo") {
                        let visit =
                            &mut |file, line, is_outermost| visit(roots, file, line, is_outermost);
                        match self.locate {
                            Some(_) => {
                                self.visit_debug_info(field(code, 8), statement + 1, 0, visit)
                            }
                            None => self.visit_line_table(code, statement, visit),
                        }
                    }
                }
                roots = field(roots, 8);
            }
        }
    }

    /// A `DebugInfo` is its file, another that its lines are statements of, its macros' ones, and
    /// the compressed locations.
    unsafe fn visit_debug_info(
        &self,
        info: usize,
        statement: usize,
        depth: usize,
        visit: &mut dyn FnMut(usize, i32, bool),
    ) {
        // SAFETY: see the module's rule.
        unsafe {
            let Some(locate) =
                self.locate.filter(|_| depth < MAX_EXPANSIONS && self.is_a(info, c"DebugInfo"))
            else {
                return;
            };
            let (file, inner, edges): (usize, usize, usize) =
                (field(info, 0), field(info, 8), field(info, 16));
            let location = locate(field(info, 24), statement);
            if location.edge > 0 && location.edge as usize <= field(edges, 0) {
                self.visit_debug_info(
                    field(edges, 8 * location.edge as usize),
                    location.statement.max(0) as usize,
                    depth + 1,
                    visit,
                );
            }
            if location.line > 0 && self.is_a(inner, c"DebugInfo") {
                self.visit_debug_info(inner, location.line as usize, depth + 1, visit);
            } else if self.is_a(file, c"Symbol") {
                visit(file, location.line, depth == 0);
            }
        }
    }

    /// Up to 1.11, a `CodeInfo` has a list of `LineInfoNode`s and each statement's index in it.
    unsafe fn visit_line_table(
        &self,
        code: usize,
        statement: usize,
        visit: &mut dyn FnMut(usize, i32, bool),
    ) {
        // SAFETY: see the module's rule. An array begins with a pointer to its elements.
        unsafe {
            let (indices, table): (usize, usize) = (field(code, 8), field(code, 40));
            if !self.is_a(indices, c"Array") || !self.is_a(table, c"Array") {
                return;
            }
            let mut index: i32 = field(field(indices, 0), 4 * statement);
            for _ in 0..MAX_EXPANSIONS {
                let node =
                    if index > 0 { field(field(table, 0), 8 * (index as usize - 1)) } else { 0 };
                if !self.is_a(node, c"LineInfoNode") {
                    return;
                }
                index = field(node, 28);
                visit(field(node, 16), field(node, 24), index == 0);
            }
        }
    }

    fn compiled_frames(&self, address: usize) -> Vec<ScriptFrame> {
        let (mut found, skip_native, no_inlines) = (ptr::null_mut(), 1, 0);
        // SAFETY: it takes any address, and returns memory from `malloc` for the caller to free.
        unsafe {
            let count = (self.look_up)(&mut found, address - 1, skip_native, no_inlines);
            let entries = if found.is_null() {
                &[]
            } else {
                slice::from_raw_parts(found, count.max(0) as usize)
            };
            let named = entries
                .iter()
                .filter(|it| it.is_native == 0 && !it.file.is_null() && !it.function.is_null());
            let mut frames: Vec<ScriptFrame> =
                named.map(|it| frame(bytes(it.function), bytes(it.file), it.line)).collect();
            forget_macros_line(&mut frames);
            entries
                .iter()
                .flat_map(|it| [it.function, it.file])
                .for_each(|text| libc::free(text.cast()));
            libc::free(found.cast());
            frames
        }
    }
}

/// A top-level statement that is a macro's call has its own file, but the line at which the macro's
/// code begins. That is the line of the expansion inside it, or one shortly before.
fn forget_macros_line(frames: &mut [ScriptFrame]) {
    const LONGEST_MACRO: u32 = 50;
    if let [.., expansion, statement] = frames
        && statement.function == TOP_LEVEL
        && expansion.function.is_empty()
        && expansion.file != statement.file
        && expansion.line.wrapping_sub(statement.line) < LONGEST_MACRO
    {
        statement.line = 0;
    }
}

/// Whether `address` is in the compiled image of something other than Julia's own libraries.
fn is_in_package_image(address: usize) -> bool {
    let is_package = |module: &loaded::Object| {
        let path = module.name().to_string_lossy();
        exports(module, c"jl_image_pointers")
            && !path.ends_with("/julia/sys.so")
            && !path.contains("/share/julia/compiled/")
    };
    loaded::at(address, is_package) == Some(true)
}

fn frame(function: &[u8], file: &[u8], line: i32) -> ScriptFrame {
    let file = String::from_utf8_lossy(file).into_owned();
    // Only Base has relative paths, since `include` makes every other one absolute.
    let is_base = file.ends_with(".jl") && !file.starts_with('/');
    let is_plumbing = is_base
        || file.is_empty()
        // A comprehension's own function; the code of `julia -e` has that file too, but has lines.
        || file.trim_start_matches("./") == "none" && line <= 0
        || file.contains("/share/julia/")
        || file.contains("/Kernscope/src/")
        || file.split_once("/packages/Kernscope/").is_some_and(|(_, rest)| rest.contains("/src/"));
    ScriptFrame {
        function: authors_name(&String::from_utf8_lossy(function)).into(),
        file,
        line: line.max(0) as u32,
        is_plumbing,
    }
}

/// `#solve#3` is the keyword body of `solve`, and `#solve##0` a closure in it. `#3` and a macro's
/// expansion have no name of their own.
fn authors_name(function: &str) -> &str {
    match function {
        "macro expansion" => "",
        _ => function
            .split('#')
            .find(|part| part.starts_with(|first: char| !first.is_ascii_digit()))
            .unwrap_or_default(),
    }
}

impl FrameReader for JuliaFrames {
    fn has_jit(&self) -> bool {
        true
    }

    fn fingerprint(&self) -> u64 {
        let mut hash = 0;
        // Symbols are never freed.
        self.visit_interpreted(|_, file, line, _| hash = mix(mix(hash, file as u64), line as u64));
        hash
    }

    fn frames(&self, returns: &[Return]) -> Vec<(usize, ScriptFrame)> {
        let mut frames = Vec::new();
        for (at, native) in returns.iter().enumerate() {
            let known = COMPILED.lock().get(&native.address).cloned();
            let found = known.unwrap_or_else(|| {
                let is_julia = native.is_jit || is_in_package_image(native.address);
                let found =
                    if is_julia { self.compiled_frames(native.address) } else { Vec::new() };
                COMPILED.lock().insert(native.address, found.clone());
                found
            });
            frames.extend(found.into_iter().map(|frame| (at, frame)));
        }
        if frames.iter().any(|(_, frame)| frame.function == "synchronization_worker") {
            HAS_SEEN_WORKER.set(true);
        }
        self.visit_interpreted(|address, file, line, is_outermost| {
            let at = returns.iter().position(|native| native.sp > address).unwrap_or(returns.len());
            // SAFETY: a symbol's name follows its header.
            let file = unsafe { bytes((file + SYMBOL_NAME) as *const c_char) };
            frames.push((
                at.saturating_sub(1),
                frame(if is_outermost { TOP_LEVEL.as_bytes() } else { b"" }, file, line),
            ));
        });
        frames
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_names_give_their_authors() {
        let names =
            ["step!", "#kw#1", "#user##0", "##kw#1", "#1", "#3#4", "macro expansion", TOP_LEVEL];
        assert_eq!(names.map(authors_name), ["step!", "kw", "user", "kw", "", "", "", TOP_LEVEL]);
    }
}
