//! NVTX, as the tool that `NVTX_INJECTION64_PATH` names. It needs no GPU.
//!
//! Each library that has NVTX's headers compiled in asks once, and gets its own tables filled.
//! Every pointer that comes in is null or valid as those headers say: the rule of the `unsafe`
//! blocks here.

use std::cell::RefCell;
use std::collections::HashSet;
use std::ffi::{c_char, c_int};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_record::hooks::{self as record, Category, ForkSafe, Kind, Launch, Token, shielded};

use crate::forward;
use crate::nvtx_tables::{CALLBACKS_TABLE, CORE, CORE2, Callbacks};
use crate::ranges::Ranges;

static REGION: Category = Category::new("NVTX", "push", Kind::Region);
static SECTION: Category = Category::new("NVTX", "range", Kind::Section);
static MARK: Category = Category::new("NVTX", "mark", Kind::Mark);
static RANGES: Ranges = Ranges::new(&SECTION);

#[repr(C)]
struct Attributes {
    before: [u64; 4],
    message_type: i32,
    message: usize,
}

/// The handle of a domain or a registered string; null is the default domain.
type Handle = Option<&'static Vec<u8>>;

thread_local! {
    /// Each domain has a stack of its own.
    static PUSHED: RefCell<Vec<(Handle, Token)>> = const { RefCell::new(Vec::new()) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn InitializeInjectionNvtx2(
    table_of: unsafe extern "C" fn(u32) -> *const Callbacks,
) -> c_int {
    macro_rules! by_id {
        ($($id:literal $function:expr),*) => { &[$(($id, $function as *const () as usize)),*] };
    }
    let core: &[(usize, usize)] = by_id![
        1 mark::<Full>, 2 mark::<Narrow>, 3 mark::<Wide>, 4 start::<Full>, 5 start::<Narrow>,
        6 start::<Wide>, 7 end, 8 push::<Full>, 9 push::<Narrow>, 10 push::<Wide>, 11 pop
    ];
    let core2: &[(usize, usize)] = by_id![
        1 mark_in::<Full>, 2 start_in::<Full>, 3 end_in, 4 push_in::<Full>, 5 pop_in,
        10 register::<Narrow>, 11 register::<Wide>, 12 create::<Narrow>, 13 create::<Wide>
    ];
    // SAFETY: see the module's rule. Each function has the signature of its id.
    unsafe {
        let Some(callbacks) = table_of(CALLBACKS_TABLE).as_ref() else { return 0 };
        for (module, functions) in [(CORE, core), (CORE2, core2)] {
            let (mut slots, mut count) = (std::ptr::null(), 0);
            if (callbacks.slots_of)(module, &mut slots, &mut count) != 0 {
                for &(id, function) in functions.iter().filter(|(id, _)| *id < count as usize) {
                    slots.add(id).read().as_mut().into_iter().for_each(|slot| *slot = function);
                }
            }
        }
    }
    1
}

/// One of the three ways to pass a message.
trait Message {
    /// # Safety
    /// See the module's rule.
    unsafe fn text(pointer: usize) -> Vec<u8>;
}

struct Narrow;
struct Wide;
struct Full;

impl Message for Narrow {
    unsafe fn text(pointer: usize) -> Vec<u8> {
        // SAFETY: see the module's rule.
        unsafe { crate::bytes(pointer as *const c_char) }.to_vec()
    }
}

impl Message for Wide {
    unsafe fn text(pointer: usize) -> Vec<u8> {
        // SAFETY: see the module's rule.
        let units = (0..)
            .map_while(|at| (pointer != 0).then(|| unsafe { *(pointer as *const u32).add(at) }));
        let characters = units
            .take_while(|&unit| unit != 0)
            .map(|unit| char::from_u32(unit).unwrap_or('\u{fffd}'));
        characters.collect::<String>().into_bytes()
    }
}

impl Message for Full {
    unsafe fn text(pointer: usize) -> Vec<u8> {
        // SAFETY: see the module's rule. A registered string is one that `register` made.
        unsafe {
            match (pointer as *const Attributes).as_ref().map(|it| (it.message_type, it.message)) {
                Some((1, text)) => Narrow::text(text),
                Some((2, text)) => Wide::text(text),
                Some((3, handle @ 1..)) => (*(handle as *const Vec<u8>)).clone(),
                _ => b"(unnamed)".to_vec(),
            }
        }
    }
}

/// `domain:message`, as Nsight writes it.
unsafe fn label<Form: Message>(domain: Handle, message: usize) -> Vec<u8> {
    // SAFETY: see the module's rule.
    let text = unsafe { Form::text(message) };
    domain.map(|name| [name, &b":"[..], &text].concat()).unwrap_or(text)
}

/// Equal names give equal handles, so that registering in a loop takes no memory.
unsafe extern "C" fn register<Form: Message>(_domain: Handle, text: usize) -> Handle {
    static NAMES: ForkSafe<HashSet<&'static Vec<u8>>> = ForkSafe::new();
    // SAFETY: see the module's rule.
    let name = unsafe { Form::text(text) };
    let mut names = NAMES.lock();
    let handle = names.get(&name).copied().unwrap_or_else(|| Box::leak(Box::new(name)));
    names.insert(handle);
    Some(handle)
}

unsafe extern "C" fn create<Form: Message>(name: usize) -> Handle {
    // SAFETY: see the module's rule.
    unsafe { register::<Form>(None, name) }.filter(|_| name != 0)
}

unsafe extern "C" fn mark_in<Form: Message>(domain: Handle, message: usize) {
    // SAFETY: see the module's rule.
    let label = unsafe { label::<Form>(domain, message) };
    record::mark(Launch::new(&MARK, &label));
    forward::nvtx::mark(&label);
}

unsafe extern "C" fn start_in<Form: Message>(domain: Handle, message: usize) -> u64 {
    static LAST_ID: AtomicU64 = AtomicU64::new(0);
    // SAFETY: see the module's rule.
    let label = unsafe { label::<Form>(domain, message) };
    let id = forward::nvtx::start(&label).unwrap_or_else(|| LAST_ID.fetch_add(1, Relaxed) + 1);
    shielded(|| RANGES.start(id, label));
    id
}

extern "C" fn end_in(_domain: Handle, id: u64) {
    shielded(|| RANGES.end(id));
    forward::nvtx::end(id);
}

/// The depth of the new range in its domain, from 0.
unsafe extern "C" fn push_in<Form: Message>(domain: Handle, message: usize) -> c_int {
    // SAFETY: see the module's rule.
    let label = unsafe { label::<Form>(domain, message) };
    let token = record::begin(Launch::new(&REGION, &label)).token;
    let remember = |pushed: &mut Vec<_>| {
        pushed.push((domain, token));
        depth(pushed, domain) - 1
    };
    PUSHED.try_with(|pushed| remember(&mut pushed.borrow_mut())).unwrap_or(0)
}

/// The depth of the range that ended; negative if there was none.
extern "C" fn pop_in(domain: Handle) -> c_int {
    let take = |pushed: &mut Vec<(Handle, Token)>| {
        let at = pushed.iter().rposition(|(pushed_in, _)| *pushed_in == domain)?;
        Some((pushed.remove(at).1, depth(pushed, domain)))
    };
    match PUSHED.try_with(|pushed| take(&mut pushed.borrow_mut())) {
        Ok(Some((token, depth))) => {
            record::end(token);
            depth
        }
        _ => {
            record::warn("An NVTX range was popped when none was open; the pop was ignored");
            -1
        }
    }
}

/// Only as deep as the recorder follows, so that pushes without pops stay cheap.
fn depth(pushed: &[(Handle, Token)], domain: Handle) -> c_int {
    pushed
        .iter()
        .take(1000)
        .filter(|(pushed_in, _)| *pushed_in == domain)
        .count()
        .max(usize::from(pushed.len() > 1000)) as c_int
}

unsafe extern "C" fn mark<Form: Message>(message: usize) {
    // SAFETY: see the module's rule.
    unsafe { mark_in::<Form>(None, message) }
}

unsafe extern "C" fn start<Form: Message>(message: usize) -> u64 {
    // SAFETY: see the module's rule.
    unsafe { start_in::<Form>(None, message) }
}

extern "C" fn end(id: u64) {
    end_in(None, id);
}

unsafe extern "C" fn push<Form: Message>(message: usize) -> c_int {
    // SAFETY: see the module's rule.
    unsafe { push_in::<Form>(None, message) }
}

extern "C" fn pop() -> c_int {
    pop_in(None)
}
