//! The OpenMP tool interface (OMPT), as LLVM's libomp and libomptarget offer it.
//!
//! Each `ompt_data_t` is a word that the runtime keeps for the tool, and passes as a pointer that
//! is null or valid: the rule of the `unsafe` blocks here.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::mem::transmute;

use kernscope_record::hooks::{self as record, Category, Hint, Launch, ThreadContext, Token};

use super::ompt_parts::{self, IS_IN_TEAM, REGION_CALL};
use super::ompt_types::{BEGIN, END, Pointer, ToolData};
use super::*;

type LookUp = unsafe extern "C" fn(*const c_char) -> *const c_void;
type SetCallback = unsafe extern "C" fn(event: c_int, callback: *const c_void) -> c_int;

const ON_PARALLEL_BEGIN: c_int = 3;
const ON_PARALLEL_END: c_int = 4;
const ON_IMPLICIT_TASK: c_int = 7;
const ON_TARGET_EMI: c_int = 33;
const ON_TARGET_DATA_OP_EMI: c_int = 34;
const ON_TARGET_SUBMIT_EMI: c_int = 35;

const PARALLEL_LEAGUE: c_int = 0x4000_0000;
const TASK_INITIAL: c_int = 1;

#[repr(C)]
struct OmptTool {
    initialize: unsafe extern "C" fn(LookUp, c_int, ToolData) -> c_int,
    finalize: extern "C" fn(ToolData),
    data: u64,
}

thread_local! {
    /// The pragma of the target construct that is open, for its data moves.
    static TARGET_PRAGMA: Cell<Option<Hint>> = const { Cell::new(None) };
}

#[unsafe(no_mangle)]
extern "C" fn ompt_start_tool(_version: c_uint, _runtime: *const c_char) -> *mut OmptTool {
    extern "C" fn finalize(_: ToolData) {}
    Box::leak(Box::new(OmptTool { initialize, finalize, data: 0 }))
}

unsafe extern "C" fn initialize(look_up: LookUp, _initial_device: c_int, _: ToolData) -> c_int {
    // SAFETY: the specification gives the entry point of this name this type.
    let set = unsafe {
        transmute::<Pointer, Option<SetCallback>>(look_up(c"ompt_set_callback".as_ptr()))
    };
    let Some(set) = set else { return 0 };
    let callbacks = [
        (ON_PARALLEL_BEGIN, parallel_begin as Pointer),
        (ON_PARALLEL_END, parallel_end as Pointer),
        (ON_IMPLICIT_TASK, implicit_task as Pointer),
        (ON_TARGET_EMI, target as Pointer),
        (ON_TARGET_DATA_OP_EMI, data_operation as Pointer),
        (ON_TARGET_SUBMIT_EMI, submit as Pointer),
    ];
    for (event, callback) in callbacks.into_iter().chain(ompt_parts::callbacks()) {
        // SAFETY: each callback has the signature that the specification gives its event.
        unsafe { set(event, callback) };
    }
    1
}

/// The pragma of the event that is beginning; `None` if it is not to be recorded.
fn take_announced() -> Option<Hint> {
    match ANNOUNCED.replace(Announced::Nothing) {
        Announced::Nothing => Some(Hint::default()),
        Announced::Pragma(pragma) => Some(pragma),
        Announced::Ignore => None,
    }
}

fn construct(flags: c_int) -> (&'static Category, &'static [u8]) {
    if flags & PARALLEL_LEAGUE == 0 { (&PARALLEL, PARALLEL_NAME) } else { (&TEAMS, TEAMS_NAME) }
}

unsafe extern "C" fn parallel_begin(
    _task: ToolData,
    _frame: Pointer,
    region: ToolData,
    _threads: c_uint,
    flags: c_int,
    call: Pointer,
) {
    REGION_CALL.set(call);
    // SAFETY: see the module's rule.
    let Some(region) = (unsafe { region.as_mut() }) else { return };
    let (category, name) = construct(flags);
    let begin =
        |pragma| record::begin(Launch { hint: pragma, ..Launch::new(category, name) }).inside;
    *region = take_announced().map(begin).unwrap_or_default().into();
}

unsafe extern "C" fn parallel_end(region: ToolData, _task: ToolData, flags: c_int, _: Pointer) {
    // SAFETY: see the module's rule.
    if unsafe { region.as_ref() }.is_some_and(|&inside| inside != 0) {
        record::end_innermost(construct(flags).0);
    }
}

unsafe extern "C" fn implicit_task(
    endpoint: c_int,
    region: ToolData,
    task: ToolData,
    size: c_uint,
    index: c_uint,
    flags: c_int,
) {
    // SAFETY: see the module's rule.
    let (Some(task), region) = (unsafe { (task.as_mut(), region.as_ref()) }) else { return };
    // The task's word is the context from before it, complemented so that 0 means none.
    let is_member = flags & TASK_INITIAL == 0;
    if endpoint == BEGIN && is_member {
        IS_IN_TEAM.set(region.is_some_and(|&inside| inside != 0));
    }
    if endpoint == END && *task != 0 {
        if is_member {
            if index == 0 { record::end_team() } else { record::leave_team() }
        }
        record::inherit(ThreadContext::from(!std::mem::take(task)));
    } else if let (BEGIN, Some(&inside @ 1..)) = (endpoint, region) {
        *task = !u64::from(record::inherit(inside.into()));
        if is_member {
            record::join_team(inside.into(), if index == 0 { size } else { 0 });
        }
        if index == 0 && record::is_traced() {
            record::reshape(|shape| match flags & TASK_INITIAL {
                0 => shape.block[0] = size,
                _ => shape.grid[0] = size.into(),
            });
        }
    }
}

unsafe extern "C" fn target(
    kind: c_int,
    endpoint: c_int,
    _device: c_int,
    _task: ToolData,
    _target_task: ToolData,
    construct: ToolData,
    _: Pointer,
) {
    const NOWAIT: c_int = 8;
    // SAFETY: see the module's rule.
    let Some(construct) = (unsafe { construct.as_mut() }) else { return };
    if endpoint == END {
        TARGET_PRAGMA.set(None);
        return record::end(Token(*construct));
    }
    let (category, name) = match kind & !NOWAIT {
        2 => (&TARGET_CALL, ENTER_DATA_NAME),
        3 => (&TARGET_CALL, EXIT_DATA_NAME),
        4 => (&TARGET_CALL, UPDATE_NAME),
        _ => (&TARGET, TARGET_NAME),
    };
    let pragma = take_announced().unwrap_or_default();
    TARGET_PRAGMA.set(Some(pragma));
    *construct = record::begin(Launch { hint: pragma, ..Launch::new(category, name) }).token.0;
}

unsafe extern "C" fn data_operation(
    endpoint: c_int,
    _target_task: ToolData,
    _construct: ToolData,
    _operation_id: ToolData,
    operation: c_int,
    from: Pointer,
    _from_device: c_int,
    to: Pointer,
    to_device: c_int,
    bytes: usize,
    _: Pointer,
) {
    const ASYNC: c_int = 16;
    let name: &[u8] = match operation & !ASYNC {
        1 => {
            return target_memory::on_allocate(endpoint, to, to_device, bytes, TARGET_PRAGMA.get());
        }
        4 => return target_memory::on_delete(endpoint, from),
        2 => b"copy to device",
        3 => b"copy from device",
        _ => return,
    };
    if endpoint != END {
        let pragma = TARGET_PRAGMA.get().unwrap_or_default();
        record::begin(Launch {
            hint: pragma,
            bytes: bytes as u64,
            ..Launch::new(&TARGET_COPY, name)
        });
    }
    if endpoint != BEGIN {
        record::end_innermost(&TARGET_COPY);
    }
}

extern "C" fn submit(
    endpoint: c_int,
    _construct: ToolData,
    _operation_id: ToolData,
    teams: c_uint,
) {
    // 0 and -1 both stand for "the runtime chooses".
    if endpoint != END && record::is_traced() && teams != c_uint::MAX {
        record::reshape(|shape| shape.grid[0] = teams.into());
    }
}
