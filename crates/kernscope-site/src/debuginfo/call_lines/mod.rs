//! Checks the line that the debug info gives a call, against the code around it and the source.

mod barriers;
mod joined;
mod merged;
mod misplaced;
mod twins;
mod unwritten;

use std::rc::Rc;

use super::binary::Binary;
use super::dwarf::Chain;
use super::flow::Flow;
use super::source::SourceTexts;
use crate::frame::Frame;
use crate::function::FunctionName;
use crate::origin::Origin;
use crate::paths::is_fortran;
pub(super) use twins::name_twin;
pub(super) use unwritten::{is_written_near, move_to_call_of};

/// How many instructions are followed back from a call.
const MOST_STEPS: usize = 2000;

/// A call instruction, as one of the functions that were inlined around it sees it.
struct CallSite<'a, 'files> {
    binary: &'a Binary<'files>,
    flow: &'a Flow<'files>,
    /// For each instruction.
    chains: Rc<[Chain]>,
    /// The index of the call.
    at: usize,
    /// The function's place in a chain.
    level: usize,
}

/// Mends the lines of `frames`, which are those of the call at `address`, or takes them away.
pub(super) fn check(binary: &Binary, sources: &SourceTexts, address: u64, frames: &mut [Frame]) {
    let is_checked = |frame: &Frame| frame.file.is_some() && Origin::of(frame) == Origin::User;
    let flow = frames.iter().any(is_checked).then(|| binary.flow_at(address)).flatten();
    let Some((flow, debug)) = flow.as_deref().zip(binary.debug.as_ref()) else { return };
    let Some(at) = flow.index_of(address).filter(|&at| flow.instructions[at].callee.is_some())
    else {
        return;
    };
    let chains = debug.chains(flow);
    if chains[at].len() != frames.len() {
        return;
    }
    for index in (0..frames.len()).filter(|&it| is_checked(&frames[it])).collect::<Vec<_>>() {
        let level = frames.len() - 1 - index;
        let site = CallSite { binary, flow, chains: chains.clone(), at, level };
        let callee = match index.checked_sub(1) {
            Some(inner) => frames[inner].function.as_deref().map(unscoped).map(String::from),
            None => site.callee_of(at),
        };
        let source = sources.get(site.file());
        let frame = &mut frames[index];
        let as_built = source.as_deref().filter(|it| it.is_as_built(binary.modified));
        if as_built.is_some_and(|source| barriers::mend(&site, source, frame)) {
            continue;
        }
        let is_mended = match is_fortran(site.file()) {
            true => misplaced::mend(&site, source.as_deref(), frame),
            false => as_built
                .zip(callee.as_deref())
                .is_some_and(|(source, callee)| unwritten::mend_copy(&site, source, callee, frame)),
        };
        if !is_mended {
            merged::check(&site, source.as_deref(), callee.as_deref(), frame);
        }
    }
}

impl CallSite<'_, '_> {
    fn file(&self) -> &str {
        &self.chains[self.at][self.level].0
    }

    /// 0 where the debug info has none.
    fn line(&self) -> u32 {
        self.chains[self.at][self.level].1
    }

    /// The line of another instruction, if it belongs to the same copy of the function.
    fn line_of(&self, instruction: usize) -> Option<u32> {
        let (own, other) = (&self.chains[self.at], &self.chains[instruction]);
        let (file, line) = other.get(self.level)?;
        let is_same_copy = own[..self.level] == other[..self.level] && **file == *self.file();
        (is_same_copy && *line > 0).then_some(*line)
    }

    /// Whether an instruction belongs to a function that was inlined into this one.
    fn is_inlined(&self, instruction: usize) -> bool {
        self.chains[instruction].len() > self.level + 1
    }

    /// The name of what an instruction calls, without its scopes.
    fn callee_of(&self, instruction: usize) -> Option<String> {
        callee_name(self.binary.name_of(self.flow.instructions[instruction].callee?)?)
    }
}

fn callee_name(symbol: &str) -> Option<String> {
    Some(unscoped(&FunctionName::of_symbol(symbol).plain?).to_owned())
}

fn unscoped(function: &str) -> &str {
    function.rsplit("::").next().unwrap_or(function)
}

/// Of the names that a source calls, the one that became `symbol`. Fortran adds `_`, and a generic
/// name leads to a longer one, such as `mpi_allreduce_f08_`.
fn written_name<'a>(symbol: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let fits = |name: &&str| {
        symbol.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
    };
    names.into_iter().filter(fits).max_by_key(|name| name.len())
}
