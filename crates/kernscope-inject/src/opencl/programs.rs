//! The binaries of the programs whose kernels are launched.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use kernscope_record::code::{self, CodeHash};
use kernscope_record::hooks::{self as record, ForkSafe, Launch, shielded};

use super::calls::{API, index};
use super::lower::{below, query, succeeded};
use super::pocl;

const KERNEL_PROGRAM: usize = 0x1194;
const DEVICES: usize = 0x1163;
const BINARY_SIZES: usize = 0x1165;
const BINARIES: usize = 0x1166;
const BUILD_OPTIONS: usize = 0x1182;

/// A driver may compile when it is asked, so the time has a row of its own.
const ASKING: &[u8] = b"keeping the code (kernscope; --no-code declines)";

#[derive(Default)]
pub struct Built {
    /// One for each device whose binary differs.
    pub modules: Vec<CodeHash>,
    pub options: Vec<u8>,
}

static KNOWN: ForkSafe<HashMap<usize, Arc<Built>>> = ForkSafe::new();

/// The files that PoCL built each program into, until one of its kernels is launched.
static CACHED: ForkSafe<HashMap<usize, Vec<PathBuf>>> = ForkSafe::new();

/// # Safety
/// `arguments` are the program's own for `clBuildProgram`.
pub unsafe fn build(arguments: &[usize]) -> usize {
    // SAFETY: the caller's promise.
    let build = || unsafe { below(index::clBuildProgram, arguments) };
    if !code::is_wanted() {
        return build();
    }
    // The build's callback may launch a kernel already.
    shielded(|| forget(arguments[0]));
    let (result, files) = pocl::files_of(build);
    if succeeded(result) && !files.is_empty() {
        shielded(|| CACHED.lock().insert(arguments[0], files));
    }
    result
}

/// # Safety
/// `arguments` are the program's own for `clLinkProgram`.
pub unsafe fn link(arguments: &[usize]) -> usize {
    // SAFETY: the caller's promise.
    let program = unsafe { below(index::clLinkProgram, arguments) };
    shielded(|| forget(program));
    program
}

/// A handle stands for other code after each build, and may be that of a released program.
fn forget(program: usize) {
    KNOWN.lock().remove(&program);
    CACHED.lock().remove(&program);
}

/// What the program of `kernel` was built into. It is kept the first time.
///
/// # Safety
/// `kernel` is what the program passed as one.
pub unsafe fn of_kernel(kernel: usize) -> Option<Arc<Built>> {
    if !code::is_wanted() || kernel == 0 {
        return None;
    }
    // SAFETY: the driver checks the kernel, as it will for the launch.
    let program: usize = unsafe { query(index::clGetKernelInfo, kernel, KERNEL_PROGRAM) }?;
    if let Some(known) = KNOWN.lock().get(&program) {
        return Some(known.clone());
    }
    let token = record::begin(Launch::new(&API, ASKING)).token;
    // SAFETY: the kernel holds its program.
    let built = Arc::new(unsafe { keep(program) }.unwrap_or_default());
    record::end(token);
    KNOWN.lock().insert(program, built.clone());
    Some(built)
}

/// # Safety
/// `program` is valid.
unsafe fn keep(program: usize) -> Option<Built> {
    // SAFETY: the caller's promise. Each query answers with a list of the type that it is read as.
    unsafe {
        let devices: Vec<usize> = list(index::clGetProgramInfo, &[program, DEVICES])?;
        let files = CACHED.lock().remove(&program).filter(|files| files.len() == devices.len());
        let cached = files.and_then(|files| files.iter().map(|it| fs::read(it).ok()).collect());
        let binaries: Vec<Vec<u8>> = cached.or_else(|| ask_for_binaries(program))?;
        let mut modules: Vec<CodeHash> = binaries.iter().filter_map(|it| code::keep(it)).collect();
        modules.dedup();
        let options =
            list(index::clGetProgramBuildInfo, &[program, *devices.first()?, BUILD_OPTIONS]);
        let mut options: Vec<u8> = options.unwrap_or_default();
        options.retain(|&byte| byte != 0);
        // No options is a fact too.
        options.push(b' ');
        Some(Built { modules, options })
    }
}

/// # Safety
/// `program` is valid.
unsafe fn ask_for_binaries(program: usize) -> Option<Vec<Vec<u8>>> {
    // SAFETY: the caller's promise, and each binary has a buffer of the size that the driver gave.
    unsafe {
        let sizes: Vec<usize> = list(index::clGetProgramInfo, &[program, BINARY_SIZES])?;
        let mut binaries: Vec<Vec<u8>> = sizes.iter().map(|&size| vec![0; size]).collect();
        let start = |it: &mut Vec<u8>| if it.is_empty() { 0 } else { it.as_mut_ptr() as usize };
        let starts: Vec<usize> = binaries.iter_mut().map(start).collect();
        let arguments = [program, BINARIES, size_of_val(&starts[..]), starts.as_ptr() as usize, 0];
        succeeded(below(index::clGetProgramInfo, &arguments)).then_some(binaries)
    }
}

/// Asks a query for its size and then for its answer.
///
/// # Safety
/// `subject` holds valid first arguments of the query at `index`, whose answer is a list of `T`.
unsafe fn list<T: Default + Clone>(index: usize, subject: &[usize]) -> Option<Vec<T>> {
    let ask = |rest: [usize; 3]| {
        // SAFETY: the caller's promise; each pointer is null or valid for the size given with it.
        succeeded(unsafe { below(index, &[subject, &rest].concat()) }).then_some(())
    };
    let mut size = 0usize;
    ask([0, 0, &raw mut size as usize])?;
    let mut items = vec![T::default(); size / size_of::<T>()];
    ask([size_of_val(&items[..]), items.as_mut_ptr() as usize, 0])?;
    Some(items)
}
