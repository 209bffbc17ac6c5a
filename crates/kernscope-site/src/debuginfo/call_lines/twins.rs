//! Tells which of two identical functions was called, where gcc or the linker has kept only one.
//!
//! Both names then stand for one address, and the debug info gives either. The caller's source has
//! the right one.

use super::{callee_name, written_name};
use crate::debuginfo::binary::Binary;
use crate::debuginfo::source::SourceTexts;
use crate::frame::Frame;
use crate::function::FunctionName;

/// Gives `callee`, which is in `binary` and was called by `caller`, the name that it was called by.
pub(in crate::debuginfo) fn name_twin(
    binary: &Binary,
    sources: &SourceTexts,
    caller: &Frame,
    callee: &mut Frame,
) -> Option<()> {
    let address = callee.offset.filter(|&address| binary.symbols.is_folded(address))?;
    let (source, line) = (sources.get(caller.file.as_deref()?)?, caller.line?);
    let written = || source.calls_on(line).iter();
    let is_written = |symbol: &&str| {
        let name = callee_name(symbol).unwrap_or_default();
        written_name(&name, written().map(|call| call.name.as_str())).is_some()
    };
    let mut called = binary.symbols.names_at(address).filter(is_written);
    let only = called.next().filter(|&first| called.all(|other| other == first))?;
    callee.function = FunctionName::of_symbol(only).plain;
    Some(())
}
