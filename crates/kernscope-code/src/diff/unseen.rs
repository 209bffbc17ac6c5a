//! Finds the calls whose code is not in a module. A kernel that can reach one is never "the same".

use std::collections::VecDeque;
use std::fmt;

use kernscope_site::demangle::demangle;

use super::calls::{self, Callee};
use super::standard;
use crate::instruction::split_instruction;
use crate::model::{CodeLine, Item, ItemKind};
use crate::module::CodeModule;
use crate::{Function, Language, callees, excerpt, lex};

/// The functions of Julia's runtime that run a method which is chosen then.
const DISPATCHERS: [&str; 6] =
    ["apply_generic", "jl_invoke", "_apply_iterate", "call_latest", "invokelatest", "jl_new_task"];

/// How the runtimes of C, C++ and Julia raise an error. They never return.
const RAISERS: [&str; 9] = [
    "__assert_fail",
    "__cxa_throw",
    "__stack_chk_fail",
    "ijl_bounds_error",
    "ijl_error",
    "ijl_throw",
    "ijl_type_error",
    "ijl_undefined_var_error",
    "j_throw_",
];

/// The same in C++'s libraries, once demangled and without their inline namespaces.
const CXX_RAISERS: [&str; 4] =
    ["__throw_", "__glibcxx_assert_fail(", "__libcpp_verbose_abort(", "terminate("];

/// What the C runtime links into every program, to run before and after it.
const START_UP: [&str; 12] = [
    "_init",
    "_fini",
    "_start",
    "__do_global_ctors_aux",
    "__do_global_dtors_aux",
    "__do_init",
    "__do_fini",
    "__libc_csu_init",
    "call_weak_fn",
    "deregister_tm_clones",
    "frame_dummy",
    "register_tm_clones",
];

/// What keeps code that reads the same from being surely the same. Mostly it is code that a kernel
/// can run, and that its module lacks.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unseen {
    /// It is chosen at run time.
    Pointer,
    /// It is at an address where no known function starts.
    Nameless,
    /// A function of this name, in another library or compiled apart.
    Function(String),
    /// A method of this Julia function.
    Dispatched(String),
    /// No call, but numbers that differ and may only be distances between Julia's objects.
    Distances,
    /// No call, but data that linked AArch64 code finds by its page.
    PagedData,
}

impl fmt::Display for Unseen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Unseen::Pointer => {
                f.write_str("it calls code that is chosen at run time, through a pointer")
            }
            Unseen::Nameless => {
                f.write_str("it calls an address at which no known function starts")
            }
            Unseen::Function(name) => write!(f, "it calls `{name}`, whose code is elsewhere"),
            Unseen::Dispatched(name) => {
                write!(f, "it calls `{name}`, whose code is chosen at run time")
            }
            Unseen::PagedData => f.write_str(
                "it uses data, which is not followed in linked AArch64 code; compare its assembly",
            ),
            Unseen::Distances => f.write_str(
                "it adds other numbers to Julia's heap addresses, which may be constants or \
                 distances between objects",
            ),
        }
    }
}

/// For each item of a module, one such call that it can reach.
#[derive(Debug)]
pub(super) struct Reached {
    calls: Vec<Unseen>,
    of_items: Vec<Option<usize>>,
}

impl Reached {
    fn of(module: &CodeModule) -> Self {
        let mut reached = Reached { calls: Vec::new(), of_items: vec![None; module.items.len()] };
        let (mut users, mut pending) = (vec![Vec::new(); module.items.len()], VecDeque::new());
        for (index, item) in module.items.iter().enumerate() {
            if item.kind.is_code() && is_raiser(&item.symbol) {
                continue;
            }
            item.uses.iter().for_each(|&used| users[used as usize].push(index));
            if let Some(call) = item.kind.is_code().then(|| first_in(module, item)).flatten() {
                reached.of_items[index] = Some(reached.calls.len());
                reached.calls.push(call);
                pending.push_back(index);
            }
        }
        while let Some(callee) = pending.pop_front() {
            for &user in &users[callee] {
                if reached.of_items[user].is_none() {
                    reached.of_items[user] = reached.of_items[callee];
                    pending.push_back(user);
                }
            }
        }
        reached
    }
}

pub(super) fn reached_by<'a>(function: Function<'a>) -> Option<&'a Unseen> {
    let module = function.module();
    let reached =
        module.shared::<std::sync::OnceLock<Reached>>().get_or_init(|| Reached::of(module));
    Some(&reached.calls[reached.of_items[function.index as usize]?])
}

pub(super) fn calls_c_library(function: Function) -> bool {
    let module = function.module();
    module.reach(&[function.index], |_| false).into_iter().any(|index| {
        let lines: Vec<&CodeLine> = module.item(index).instructions().collect();
        let callees = (0..lines.len()).filter_map(|at| calls::callee(module, &lines[..=at]));
        callees.filter_map(|callee| callee.symbol()).any(standard::is_of_c_library)
    })
}

fn first_in(module: &CodeModule, item: &Item) -> Option<Unseen> {
    if let Some(method) = callees::of_module(module) {
        let is_method = module.roots.first().is_some_and(|&it| module.item(it).key == item.key);
        return method.dispatched.filter(|_| is_method).map(|name| match name {
            "" => Unseen::Pointer,
            name => Unseen::Dispatched(name.to_owned()),
        });
    }
    if module.language == Language::Host && START_UP.contains(&item.symbol.as_str()) {
        return None;
    }
    let lines: Vec<&CodeLine> = item.instructions().collect();
    // Backwards, so that each call is known to lead straight to an error or not.
    let first_branch = lines.iter().position(|line| is_branch(module.language, line));
    // The cold part of a function is itself reached by a branch.
    let first_branch = if item.symbol.contains(".cold") { Some(0) } else { first_branch };
    let (mut found, mut leads_to_error) = (None, false);
    for at in (0..lines.len()).rev() {
        let callee = calls::callee(module, &lines[..=at]);
        let (predicate, opcode, _) = split_instruction(&lines[at].text);
        let is_trap = matches!(opcode, "unreachable" | "ud2" | "trap" | "brk");
        let raises = callee.as_ref().and_then(Callee::symbol).is_some_and(is_raiser);
        leads_to_error = predicate.is_empty() && (is_trap || raises)
            || leads_to_error && !is_branch(module.language, lines[at]);
        // What runs every time is the function's work, however it ends.
        if !leads_to_error || first_branch.is_none_or(|first| at < first) {
            found = callee.and_then(|callee| of_callee(module, callee)).or(found);
        }
    }
    found.or(item.has_paged_data.then_some(Unseen::PagedData))
}

fn is_raiser(symbol: &str) -> bool {
    let symbol = standard::unversioned(symbol);
    let is_of_cxx = || {
        let name = demangle(symbol);
        name.strip_prefix("std::").is_some_and(|rest| {
            lex::starts_with_any(rest.strip_prefix("__1::").unwrap_or(rest), &CXX_RAISERS)
        })
    };
    symbol == "abort"
        || lex::starts_with_any(symbol, &RAISERS)
        || lex::contains_any(symbol, &["_ZSt", "_ZNSt"]) && is_of_cxx()
}

fn is_branch(language: Language, line: &CodeLine) -> bool {
    let (_, opcode, operands) = split_instruction(&line.text);
    let starts: &[&str] = match language {
        Language::Typed => &["goto", "return"],
        Language::Llvm if operands.starts_with("= invoke ") => return true,
        Language::Llvm => &["br", "ret", "switch", "indirectbr", "invoke", "resume"],
        Language::Host if matches!(opcode, "b" | "br" | "notrack") => return true,
        Language::Host => &["j", "ret", "b.", "cbz", "cbnz", "tbz", "tbnz"],
        Language::Ptx => &["bra", "brx", "ret", "exit"],
        // Their traps are not recognised, so it makes no difference.
        Language::Spirv | Language::Sass | Language::Gcn => return true,
    };
    lex::starts_with_any(opcode, starts)
}

fn of_callee(module: &CodeModule, callee: Callee) -> Option<Unseen> {
    match callee {
        Callee::Item(item) if item.kind == ItemKind::Declaration => {
            of_name(module, &item.symbol, &item.name)
        }
        Callee::Item(item) if item.kind.is_code() => None,
        Callee::Named(name) if module.language == Language::Typed => {
            Some(Unseen::Function(name.to_owned()))
        }
        Callee::Named(symbol) => of_name(module, symbol, symbol),
        Callee::Item(_) | Callee::Pointer => Some(Unseen::Pointer),
        Callee::Nameless => Some(Unseen::Nameless),
    }
}

fn of_name(module: &CodeModule, symbol: &str, name: &str) -> Option<Unseen> {
    if lex::contains_any(symbol, &DISPATCHERS) {
        return Some(Unseen::Pointer);
    }
    let is_julias_error = lex::starts_with_any(symbol, &["j_", "julia_", "j1_", "jlsys_", "gpu_"])
        && lex::contains_any(symbol, &["throw", "error", "Error", "exception"]);
    // OpenCL's built-in functions are declared like any other.
    let is_built_in = module.language == Language::Llvm
        && (symbol.starts_with("_Z")
            && lex::starts_with_any(name, &["get_", "barrier(", "mem_fence("])
            || symbol.starts_with("__amdgcn"));
    let is_harmless = is_julias_error
        || is_built_in
        || is_raiser(symbol)
        || standard::is_standard(symbol)
        // Mach-O starts every symbol with an underscore.
        || symbol.strip_prefix('_').is_some_and(standard::is_standard)
        || excerpt::is_beside_the_point(&demangle(standard::unversioned(symbol)));
    (!is_harmless).then(|| Unseen::Function(name.to_owned()))
}
