//! Passes regions and kernels on to other tools, with unlabelled kernels labelled by their site.

pub mod kokkos_tools;
pub mod nvtx;
mod roctx;

use std::cell::{Cell, RefCell};
use std::env;
use std::ffi::{CStr, CString};
use std::sync::OnceLock;

use kernscope_record::hooks::{self as record, Kind, Launch, Listener, Token, shielded};
use kernscope_record::settings;

use crate::names::{KOKKOS, UNNAMED_RAJA_KERNEL};

/// What `kernscope run --forward` asked for.
#[derive(Default)]
struct Asked {
    nvtx: bool,
    roctx: bool,
    kokkos_tools: Vec<String>,
    skip: String,
}

static ASKED: OnceLock<Asked> = OnceLock::new();

/// A scope that has been passed on.
struct Passed {
    token: Token,
    is_range: bool,
    in_kokkos_tools: Vec<kokkos_tools::ToolScope>,
}

thread_local! {
    static OPEN: RefCell<Vec<Passed>> = const { RefCell::new(Vec::new()) };
    static IS_FORWARDING: Cell<bool> = const { Cell::new(false) };
}

struct Forwarder;

/// Reads the settings. No tool is loaded before the first event.
pub fn configure() {
    let Ok(list) = env::var(settings::FORWARD) else { return };
    let mut asked =
        Asked { skip: env::var(settings::SKIP).unwrap_or_default(), ..Asked::default() };
    for tool in list.lines() {
        match tool {
            "nvtx" => asked.nvtx = true,
            "roctx" => asked.roctx = true,
            path => asked.kokkos_tools.push(path.to_owned()),
        }
    }
    let _ = ASKED.set(asked);
    record::listen(&Forwarder);
}

pub fn is_on() -> bool {
    ASKED.get().is_some()
}

/// Whether this thread is inside another tool on our behalf, whose events are then our own.
pub fn is_forwarding() -> bool {
    IS_FORWARDING.get()
}

/// Passes on a launch that has no scope of its own.
pub fn begin(launch: Launch) -> Token {
    const UNSCOPED: Token = Token(u64::MAX);
    Forwarder.begun(launch, UNSCOPED);
    UNSCOPED
}

pub fn end(token: Token) {
    Forwarder.ended(token);
}

fn forwarding(work: impl FnOnce()) {
    let was_forwarding = IS_FORWARDING.replace(true);
    shielded(work);
    IS_FORWARDING.set(was_forwarding);
}

impl Listener for Forwarder {
    fn begun(&self, launch: Launch, token: Token) {
        let is_range =
            matches!(launch.category.kind, Kind::Region | Kind::Kernel | Kind::Subkernel);
        if is_forwarding() || !(is_range || launch.category.kind == Kind::Fence) {
            return;
        }
        forwarding(|| {
            let own = c_string(launch.label);
            let label = site_label(launch).unwrap_or(&own);
            let is_range = is_range && is_on();
            if is_range {
                nvtx::push(label);
                roctx::push(label);
            }
            let passed = Passed {
                token,
                is_range,
                in_kokkos_tools: kokkos_tools::begin(launch.category, &own, label),
            };
            let _ = OPEN.try_with(|open| open.borrow_mut().push(passed));
        });
    }

    fn ended(&self, token: Token) {
        let take = |open: &mut Vec<Passed>| {
            Some(open.remove(open.iter().rposition(|it| it.token == token)?))
        };
        let Ok(Some(passed)) = OPEN.try_with(|open| take(&mut open.borrow_mut())) else { return };
        forwarding(|| {
            passed.in_kokkos_tools.into_iter().for_each(kokkos_tools::ToolScope::end);
            if passed.is_range {
                roctx::pop();
                nvtx::pop();
            }
        });
    }
}

fn site_label(launch: Launch) -> Option<&'static CStr> {
    let asked = ASKED.get().filter(|_| launch.category.kind == Kind::Kernel)?;
    let is_unlabelled = match launch.category.runtime {
        KOKKOS => {
            str::from_utf8(launch.label).ok().and_then(kernscope_site::kokkos_functor).is_some()
        }
        runtime => runtime.starts_with("OpenMP") || launch.label == UNNAMED_RAJA_KERNEL,
    };
    Some(&is_unlabelled.then(|| record::name_site(&asked.skip, launch.hint))??.label)
}

fn c_string(label: &[u8]) -> CString {
    CString::new(label.split(|&byte| byte == 0).next().unwrap_or_default()).unwrap_or_default()
}
