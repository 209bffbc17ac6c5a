//! Follows the program into its children: keeps the library where a script sets its own
//! `LD_PRELOAD`, and notes each program that is started without it.
//!
//! These hooks run between `vfork` and `exec`, so they take no lock and allocate nothing. They
//! may run on a small stack, and keep little on it.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io::{IoSlice, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{env, ptr};

use kernscope_record::settings;
use libc::pid_t;

use crate::interpose::function_at;

const LIBRARY: &[u8] = b"libkernscope.so";
const LONGEST_LINE: usize = 1024;

type CText = *const c_char;
type TextList = *const CText;

/// Set in a process that `kernscope run` records.
struct RecordedRun {
    /// Our entry in `LD_PRELOAD`, if the library came that way.
    library: Option<Vec<u8>>,
    /// All of `LD_PRELOAD`, and the last argument, as this process was started.
    preloaded: Vec<u8>,
    last_argument: Vec<u8>,
    unseen_file: CString,
}

static RUN: OnceLock<RecordedRun> = OnceLock::new();

/// A function of the C library. It is looked up at load, since `dlsym` takes a lock.
pub struct Next(&'static CStr, AtomicUsize);

static EXECVE: Next = Next::new(c"execve");
static EXECVPE: Next = Next::new(c"execvpe");
static SPAWN: Next = Next::new(c"posix_spawn");
static SPAWNP: Next = Next::new(c"posix_spawnp");
static SYSTEM: Next = Next::new(c"system");
static POPEN: Next = Next::new(c"popen");
static EXECL: Next = Next::new(c"execl");
static EXECLP: Next = Next::new(c"execlp");

impl Next {
    pub const fn new(name: &'static CStr) -> Next {
        Next(name, AtomicUsize::new(0))
    }

    pub fn address(&self) -> usize {
        if self.1.load(Relaxed) == 0 {
            self.1.store(self.look_up().addr(), Relaxed);
        }
        self.1.load(Relaxed)
    }

    fn look_up(&self) -> *mut c_void {
        // SAFETY: the name is NUL-terminated.
        let next = unsafe { libc::dlsym(libc::RTLD_NEXT, self.0.as_ptr()) };
        // Before glibc 2.36 that is the oldest `posix_spawn`, which runs any file as a script.
        #[cfg(all(target_arch = "x86_64", target_env = "gnu"))]
        if self.0.to_bytes().starts_with(b"posix_spawn") {
            // SAFETY: as above.
            let [oldest, newest] = [c"GLIBC_2.2.5", c"GLIBC_2.15"]
                .map(|it| unsafe { libc::dlvsym(libc::RTLD_NEXT, self.0.as_ptr(), it.as_ptr()) });
            if next == oldest && !newest.is_null() {
                return newest;
            }
        }
        next
    }
}

pub fn configure() {
    for next in [&EXECVE, &EXECVPE, &SPAWN, &SPAWNP, &SYSTEM, &POPEN, &EXECL, &EXECLP] {
        next.address();
    }
    let Some(folder) = env::var_os(settings::RECORDING).filter(|it| !it.is_empty()) else { return };
    let file = Path::new(&folder).join(settings::UNSEEN_FILE).into_os_string();
    let Ok(unseen_file) = CString::new(file.into_vec()) else { return };
    let preloaded = env::var_os("LD_PRELOAD").unwrap_or_default().into_vec();
    let library = our_entry(&preloaded).map(<[u8]>::to_vec);
    let last_argument = env::args_os().next_back().unwrap_or_default().into_vec();
    let run = RUN.get_or_init(|| RecordedRun { library, preloaded, last_argument, unseen_file });
    if run.library.is_none() {
        run.note(std::process::id().cast_signed(), b"");
    }
}

/// Whether the loader has put this library before all others.
pub fn is_preloaded() -> bool {
    static IS_PRELOADED: OnceLock<bool> = OnceLock::new();
    let look = || our_entry(&env::var_os("LD_PRELOAD").unwrap_or_default().into_vec()).is_some();
    *IS_PRELOADED.get_or_init(look)
}

fn our_entry(preloaded: &[u8]) -> Option<&[u8]> {
    preloaded.split(|byte| b": ".contains(byte)).find(|entry| entry.ends_with(LIBRARY))
}

fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

impl RecordedRun {
    /// Adds a line to the file of unseen programs, in one write. It makes the system calls itself,
    /// as the C library's can cancel the thread or be another tool's.
    #[inline(never)]
    fn note(&self, pid: pid_t, program: &[u8]) {
        let (mut number, mut folder) = ([0u8; 12], [0u8; LONGEST_LINE]);
        let _ = write!(&mut number[..], "{pid} ");
        let flags = libc::O_WRONLY | libc::O_APPEND | libc::O_CREAT | libc::O_CLOEXEC;
        let mut file_size = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: each buffer is as long as it is said to be, and the path is NUL-terminated.
        unsafe {
            let errno = *libc::__errno_location();
            if program.contains(&b'/') && !program.starts_with(b"/") {
                libc::syscall(libc::SYS_getcwd, folder.as_mut_ptr(), LONGEST_LINE - 1);
            }
            let [number, folder] = [&number[..], &folder]
                .map(|it| CStr::from_bytes_until_nul(it).unwrap_or_default().to_bytes());
            let slash: &[u8] = if folder.is_empty() { b"" } else { b"/" };
            let parts = [number, folder, slash, program, b"\n"].map(IoSlice::new);
            let path = self.unseen_file.as_ptr();
            let file = libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path, flags, 0o600);
            if file >= 0 {
                // A write that begins past `ulimit -f` would end the program.
                libc::getrlimit(libc::RLIMIT_FSIZE, &mut file_size);
                let end = libc::syscall(libc::SYS_lseek, file, 0i64, libc::SEEK_END);
                if end.cast_unsigned().saturating_add(LONGEST_LINE as u64) <= file_size.rlim_cur {
                    libc::syscall(libc::SYS_writev, file, parts.as_ptr(), parts.len());
                }
                libc::syscall(libc::SYS_close, file);
            }
            *libc::__errno_location() = errno;
        }
    }

    /// Whether this process starts itself again with the `LD_PRELOAD` that we added to. It does so
    /// until the variable is exactly its own, so adding to that once more would never end.
    ///
    /// # Safety
    /// `arguments` is null or a list of arguments.
    unsafe fn is_restart(&self, [theirs, ours]: [&[u8]; 2], arguments: TextList) -> bool {
        let added = self.preloaded.strip_prefix(theirs).and_then(|it| it.strip_prefix(b":"));
        // SAFETY: the caller's promise.
        let last = unsafe { entries(arguments) }.last().unwrap_or_default();
        added == Some(ours) && file_name(last.to_bytes()) == file_name(&self.last_argument)
    }
}

/// # Safety
/// `list` is null or a list of arguments or variables, which outlives the result.
unsafe fn entries<'a>(list: TextList) -> impl Iterator<Item = &'a CStr> {
    // SAFETY: the caller's promise. Nothing is read past the null that ends the list.
    (0..).map_while(move |at| unsafe {
        (!list.is_null() && !(*list.add(at)).is_null()).then(|| CStr::from_ptr(*list.add(at)))
    })
}

fn value_of<'a>(variable: &'a CStr, name: &str) -> Option<&'a [u8]> {
    variable.to_bytes().strip_prefix(name.as_bytes())?.strip_prefix(b"=")
}

/// The `LD_PRELOAD` of an environment that still names the recording. One that is cleared, or
/// preloads nothing at all, is taken to be meant so.
///
/// # Safety
/// `given` is null or an environment, which outlives the result.
unsafe fn preloaded_in<'a>(given: TextList) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    let get = |name| unsafe { entries(given) }.filter_map(|it| value_of(it, name)).last();
    get("LD_PRELOAD").filter(|it| !it.is_empty() && get(settings::RECORDING).is_some())
}

type Starter<'a> = &'a dyn Fn(TextList, Option<&RecordedRun>) -> c_int;

/// Calls `start` with the child's environment, and with the run if the child will not be seen.
///
/// # Safety
/// The lists are null, or as `execve` takes them.
unsafe fn with_environment(arguments: TextList, given: TextList, start: Starter) -> c_int {
    let Some((run, library)) = RUN.get().and_then(|run| Some((run, run.library.as_ref()?))) else {
        return start(given, None);
    };
    // SAFETY: the caller's promise.
    unsafe {
        let result = match preloaded_in(given) {
            Some(theirs) if our_entry(theirs).is_some() => Some(start(given, None)),
            Some(theirs) if !run.is_restart([theirs, library], arguments) => {
                with_preloaded::<256>(given, [theirs, library], start)
                    .or_else(|| with_preloaded::<2048>(given, [theirs, library], start))
            }
            _ => None,
        };
        result.unwrap_or_else(|| start(given, Some(run)))
    }
}

/// Nothing if the environment has `ROOM` variables or more.
///
/// # Safety
/// `given` is an environment.
#[inline(never)]
unsafe fn with_preloaded<const ROOM: usize>(
    given: TextList,
    [theirs, ours]: [&[u8]; 2],
    start: Starter,
) -> Option<c_int> {
    let mut line = [0u8; LONGEST_LINE];
    let mut rest = &mut line[..];
    [b"LD_PRELOAD=", theirs, b":", ours, b"\0"]
        .iter()
        .try_for_each(|it| rest.write_all(it))
        .ok()?;
    let mut list: [CText; ROOM] = [ptr::null(); _];
    // SAFETY: the caller's promise.
    for (at, variable) in unsafe { entries(given) }.enumerate() {
        let is_replaced = value_of(variable, "LD_PRELOAD").is_some();
        *list[..ROOM - 1].get_mut(at)? =
            if is_replaced { line.as_ptr().cast() } else { variable.as_ptr() };
    }
    Some(start(list.as_ptr(), None))
}

/// # Safety
/// The arguments are those of `execve`, and `next` has its type.
unsafe fn exec(next: &Next, program: CText, arguments: TextList, environment: TextList) -> c_int {
    type Exec = unsafe extern "C" fn(CText, TextList, TextList) -> c_int;
    // SAFETY: the caller's promise.
    unsafe {
        let Some(real) = function_at::<Exec>(next.address()) else {
            *libc::__errno_location() = libc::ENOSYS;
            return -1;
        };
        with_environment(arguments, environment, &|environment, unseen| {
            unseen.inspect(|run| run.note(libc::getpid(), crate::bytes(program)));
            real(program, arguments, environment)
        })
    }
}

unsafe extern "C" {
    static mut environ: TextList;
}

macro_rules! exec_hooks {
    ($next:ident: $with_environment:ident, $without:ident) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $with_environment(
            program: CText,
            words: TextList,
            given: TextList,
        ) -> c_int {
            // SAFETY: the arguments are our caller's.
            unsafe { exec(&$next, program, words, given) }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $without(program: CText, words: TextList) -> c_int {
            // SAFETY: the arguments are our caller's, and the environment is the process's.
            unsafe { exec(&$next, program, words, environ) }
        }
    };
}
exec_hooks!(EXECVE: execve, execv);
exec_hooks!(EXECVPE: execvpe, execvp);

type Opaque = *const c_void;

macro_rules! spawn_hook {
    ($next:ident: $name:ident) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            pid: *mut pid_t,
            program: CText,
            actions: Opaque,
            attributes: Opaque,
            words: TextList,
            given: TextList,
        ) -> c_int {
            type Spawn = unsafe extern "C" fn(
                *mut pid_t,
                CText,
                Opaque,
                Opaque,
                TextList,
                TextList,
            ) -> c_int;
            // SAFETY: that is the function's type, and the arguments are our caller's.
            unsafe {
                let Some(real) = function_at::<Spawn>($next.address()) else { return libc::ENOSYS };
                with_environment(words, given, &|environment, unseen| {
                    let error = real(pid, program, actions, attributes, words, environment);
                    if let Some(run) = unseen.filter(|_| error == 0) {
                        run.note(pid.as_ref().copied().unwrap_or(0), crate::bytes(program));
                    }
                    error
                })
            }
        }
    };
}
spawn_hook!(SPAWN: posix_spawn);
spawn_hook!(SPAWNP: posix_spawnp);

/// These take the process's own environment, which another thread may be reading. So they only
/// note an unseen child, and then jump to the real function, which leaves no frame of ours.
mod noting {
    use super::{CText, EXECL, EXECLP, POPEN, RUN, SYSTEM, environ, our_entry, preloaded_in};

    /// The program of a shell's command line, or the shell if that is not plain to see.
    fn program_of(line: &[u8]) -> &[u8] {
        let first = line.trim_ascii().split(u8::is_ascii_whitespace).next().unwrap_or_default();
        let is_plain = !line.iter().any(|byte| b";|&`(\n".contains(byte))
            && !first.iter().any(|byte| b"=$~'\"".contains(byte))
            && first != b"exec";
        if is_plain { first } else { b"/bin/sh" }
    }

    fn note_if_unseen(program: &[u8]) {
        // SAFETY: that is the process's environment.
        let is_kept = unsafe { preloaded_in(environ) }.and_then(our_entry).is_some();
        if let Some(run) = RUN.get().filter(|run| run.library.is_some() && !is_kept) {
            run.note(0, program);
        }
    }

    macro_rules! hook {
        ($next:ident: $name:ident, $program:expr) => {
            const _: () = {
                unsafe extern "C" fn note(first: CText) -> usize {
                    if !first.is_null() {
                        // SAFETY: the first argument is a string.
                        note_if_unseen($program(unsafe { crate::bytes(first) }));
                    }
                    $next.address()
                }
                crate::arch::jump_after!($name, note);
            };
        };
    }
    hook!(SYSTEM: system, program_of);
    hook!(POPEN: popen, program_of);
    hook!(EXECL: execl, std::convert::identity);
    hook!(EXECLP: execlp, std::convert::identity);
}
