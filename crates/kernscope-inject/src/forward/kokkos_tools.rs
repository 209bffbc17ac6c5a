//! Other Kokkos tools: the one that follows this library in `KOKKOS_TOOLS_LIBS`, which gets what
//! Kokkos would have given it, and those of `--forward`, which get every runtime's events.
//!
//! Each hook is called with the signature that Kokkos gives it: the rule of the `unsafe` blocks.

use std::cell::Cell;
use std::collections::HashMap;
use std::env;
use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_record::hooks::{self as record, Category, Kind};

use crate::interpose::{function_at, keep_own_hooks};
use crate::library::Library;
use crate::names::KOKKOS;

const UNLOADABLE: &str =
    "A Kokkos tool could not be loaded, and got no events; check its path with `ldd`";
/// The interface of Kokkos 4.5, for a program that has no Kokkos.
const VERSION: u64 = 20240906;

const HOOKS: &str = "init_library finalize_library parse_args request_tool_settings \
    provide_tool_programming_interface declare_metadata begin_parallel_for end_parallel_for \
    begin_parallel_reduce end_parallel_reduce begin_parallel_scan end_parallel_scan begin_fence \
    end_fence push_profile_region pop_profile_region allocate_data deallocate_data begin_deep_copy \
    end_deep_copy create_profile_section start_profile_section stop_profile_section \
    destroy_profile_section profile_event dual_view_sync dual_view_modify";

pub struct KokkosTool {
    hooks: HashMap<String, usize>,
    gets_everything: bool,
}

static TOOLS: OnceLock<Vec<KokkosTool>> = OnceLock::new();
static IS_FINALISED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static DEVICE: Cell<u32> = const { Cell::new(0) };
}

/// Calls a hook of every tool with these arguments.
macro_rules! pass_on {
    ($hook:ident($($argument:ident),*)) => {
        for tool in $crate::forward::kokkos_tools::tools() {
            // SAFETY: the arguments are those that Kokkos passed to our hook of the same name.
            unsafe {
                if let Some(hook) = tool.hook::<unsafe extern "C" fn($($argument: _),*)>(stringify!($hook)) {
                    hook($($argument),*);
                }
            }
        }
    };
}
pub(crate) use pass_on;

impl KokkosTool {
    fn load(
        path: &str,
        position: c_int,
        version: u64,
        gets_everything: bool,
    ) -> Option<KokkosTool> {
        let Some(library) = Library::open(path) else {
            record::warn(UNLOADABLE);
            return None;
        };
        let find = |hook| {
            let name = format!("kokkosp_{hook}");
            // SAFETY: only its address is taken.
            let function = unsafe { library.function::<fn()>(&super::c_string(name.as_bytes())) }?;
            Some((name, function as usize))
        };
        let hooks =
            HOOKS.split_whitespace().filter(|_| !library.is_kernscope()).filter_map(find).collect();
        let tool = KokkosTool { hooks, gets_everything };
        tool.hooks.values().take(1).for_each(|&hook| keep_own_hooks(hook));
        // SAFETY: see the module's rule.
        unsafe {
            tool.hook::<unsafe extern "C" fn(c_int, u64, u32, usize)>("kokkosp_init_library")
                .inspect(|init| init(position, version, 0, 0))
        };
        Some(tool)
    }

    /// # Safety
    /// `Hook` is its type.
    pub unsafe fn hook<Hook: Copy>(&self, name: &str) -> Option<Hook> {
        // SAFETY: the caller's promise.
        unsafe { function_at(*self.hooks.get(name)?) }
    }
}

#[inline(always)]
pub fn tools() -> &'static [KokkosTool] {
    TOOLS.get().filter(|_| !IS_FINALISED.load(Relaxed)).map_or(&[], Vec::as_slice)
}

fn load(chained: Option<(String, c_int)>, version: u64) -> Vec<KokkosTool> {
    extern "C" fn at_exit() {
        if LOADED_BY.get() == Some(&std::process::id()) {
            finalise();
        }
    }
    static LOADED_BY: OnceLock<u32> = OnceLock::new();
    let forwarded = super::ASKED.get().into_iter().flat_map(|asked| &asked.kokkos_tools);
    let mut tools: Vec<KokkosTool> =
        forwarded.filter_map(|path| KokkosTool::load(path, 0, version, true)).collect();
    if !tools.is_empty() && LOADED_BY.set(std::process::id()).is_ok() {
        // SAFETY: the library is never unloaded. Registered now, it runs before the tools' destructors.
        unsafe { libc::atexit(at_exit) };
    }
    tools.extend(
        chained.and_then(|(path, position)| KokkosTool::load(&path, position, version, false)),
    );
    tools
}

/// By convention, the tool at one position of the list loads the next.
pub fn initialise_for_kokkos(position: c_int, version: u64) {
    let list = env::var("KOKKOS_TOOLS_LIBS")
        .or_else(|_| env::var("KOKKOS_PROFILE_LIBRARY"))
        .unwrap_or_default();
    let next = list.split(';').nth(position as usize + 1).filter(|path| !path.is_empty());
    super::forwarding(|| {
        if !TOOLS
            .get_or_init(|| load(next.map(|path| (path.to_owned(), position + 1)), version))
            .is_empty()
        {
            record::listen(&super::Forwarder);
        }
    });
}

pub fn finalise() {
    let tools = tools();
    IS_FINALISED.store(!tools.is_empty(), Relaxed);
    for tool in tools {
        // SAFETY: see the module's rule.
        unsafe {
            tool.hook::<unsafe extern "C" fn()>("kokkosp_finalize_library")
                .inspect(|finalise| finalise())
        };
    }
}

/// Kokkos fences for a tool unless it says otherwise.
pub fn any_needs_fences() -> bool {
    let needs_fences = |tool: &&KokkosTool| {
        let mut settings = [false; 256];
        settings[0] = true;
        // SAFETY: see the module's rule.
        unsafe {
            tool.hook::<unsafe extern "C" fn(u32, *mut bool)>("kokkosp_request_tool_settings")
                .inspect(|ask| ask(1, settings.as_mut_ptr()))
        };
        settings[0]
    };
    tools().iter().filter(needs_fences).count() > 0
}

/// Keeps the device of the kernel or fence that is about to begin.
#[inline(always)]
pub fn note_device(device: u32) {
    if TOOLS.get().is_some_and(|tools| !tools.is_empty()) {
        DEVICE.set(device);
    }
}

/// A scope that is open in one tool.
pub struct ToolScope {
    tool: &'static KokkosTool,
    /// `None` for a region.
    launch: Option<(String, u64)>,
}

pub fn begin(category: &Category, own_label: &CStr, site_label: &CStr) -> Vec<ToolScope> {
    let is_kokkos = category.runtime == KOKKOS;
    // A chained tool is loaded when Kokkos starts, which may be after a first OpenMP region.
    if super::ASKED.get().is_some_and(|asked| !asked.kokkos_tools.is_empty()) {
        TOOLS.get_or_init(|| load(None, VERSION));
    }
    let operation = match category.kind {
        Kind::Kernel | Kind::Fence if is_kokkos => Some(category.operation),
        Kind::Kernel => Some("parallel_for"),
        _ => None,
    };
    let begin = |tool: &'static KokkosTool| {
        let label = if tool.gets_everything { site_label } else { own_label }.as_ptr();
        let (device, mut id) = (if is_kokkos { DEVICE.get() } else { 0 }, 0);
        // SAFETY: see the module's rule.
        unsafe {
            match operation {
                Some(operation) => {
                    let hook = tool.hook::<unsafe extern "C" fn(*const c_char, u32, *mut u64)>(
                        &format!("kokkosp_begin_{operation}"),
                    );
                    hook.inspect(|begin| begin(label, device, &mut id));
                }
                None => {
                    _ = tool
                        .hook::<unsafe extern "C" fn(*const c_char)>("kokkosp_push_profile_region")
                        .inspect(|push| push(label))
                }
            }
        }
        ToolScope {
            tool,
            launch: operation.map(|operation| (format!("kokkosp_end_{operation}"), id)),
        }
    };
    tools().iter().filter(|tool| tool.gets_everything || is_kokkos).map(begin).collect()
}

impl ToolScope {
    pub fn end(self) {
        // SAFETY: see the module's rule.
        unsafe {
            match self.launch {
                _ if IS_FINALISED.load(Relaxed) => {}
                Some((hook, id)) => {
                    _ = self.tool.hook::<unsafe extern "C" fn(u64)>(&hook).inspect(|end| end(id))
                }
                None => {
                    _ = self
                        .tool
                        .hook::<unsafe extern "C" fn()>("kokkosp_pop_profile_region")
                        .inspect(|pop| pop())
                }
            }
        }
    }
}

/// Each tool's id for a new section.
///
/// # Safety
/// `name` is a string.
pub unsafe fn create_section(name: *const c_char) -> Vec<u32> {
    let create = |tool: &KokkosTool| {
        let mut id = 0;
        // SAFETY: see the module's rule.
        unsafe {
            tool.hook::<unsafe extern "C" fn(*const c_char, *mut u32)>(
                "kokkosp_create_profile_section",
            )
            .inspect(|create| create(name, &mut id))
        };
        id
    };
    tools().iter().map(create).collect()
}

pub fn section<'a>(hook: &str, ids: impl IntoIterator<Item = &'a u32>) {
    for (tool, &id) in tools().iter().zip(ids) {
        // SAFETY: see the module's rule.
        unsafe { tool.hook::<unsafe extern "C" fn(u32)>(hook).inspect(|call| call(id)) };
    }
}
