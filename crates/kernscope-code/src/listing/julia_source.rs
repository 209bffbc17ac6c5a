//! A Julia definition or expression, as the Julia package prints it under a heading with its name.
//!
//! ```text
//! # Julia source of scale
//! function scale(x)
//!     2x
//! end
//! ```

use crate::language::SOURCE_FORM;
use crate::model::{CodeLine, Item, ItemKind, LineKind, MarkRole, Unit};

pub const OPENER: &str = "# Julia source of ";

const INDENT: usize = 4;

pub fn parse(text: &str) -> Unit {
    let mut lines = text.lines().filter(|line| !line.trim_ascii().is_empty());
    let name = lines.next().and_then(|line| line.strip_prefix(OPENER)).unwrap_or(super::UNNAMED);
    let statement = |line: &str| {
        let code = line.trim_start_matches(' ');
        let depth = u8::try_from((line.len() - code.len()) / INDENT).unwrap_or(u8::MAX);
        CodeLine::verbatim(LineKind::Instruction, code.into()).at_depth(depth)
    };
    let mut item =
        Item::new(ItemKind::Function, name).with_lines(Vec::from_iter(lines.map(statement)));
    // Its own name is no part of its code.
    if let Some(first) = item.lines.first_mut()
        && let Some(at) = first.text.find(&format!("function {name}("))
    {
        let start = at + "function ".len();
        first.mark(start..start + name.len(), MarkRole::Symbol);
    }
    Unit { arch: Some(SOURCE_FORM.into()), items: vec![item], ..Unit::default() }
}
