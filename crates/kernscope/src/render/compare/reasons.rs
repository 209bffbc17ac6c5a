//! What changed along with the times.

use std::collections::BTreeSet;

use kernscope_analysis::compare::ComparedRow;
use kernscope_analysis::why::{CodeChange, Reason};
use kernscope_code::diff::Pair;
use kernscope_code::view::Cleanup;
use kernscope_env::Diff;

use super::blocks::OutputBlock;
use super::{CompareLayout, wording};
use crate::render::code::hunks;
use crate::render::site::Paths;
use crate::render::terminal::{FAINT, Terminal};
use crate::render::{env_diff, units};

/// More differences than this are left to `env diff`.
const MOST_CHANGES: usize = 12;

pub fn of_kernel(
    row: &ComparedRow,
    reason: &Reason,
    paths: &Paths,
    layout: CompareLayout,
) -> Vec<OutputBlock> {
    let growth = row.time.growth().map(wording::growth).unwrap_or_default();
    let heading = format!("{}: {growth}, {}", wording::title(row, paths), wording::verdict(row));
    let mut items = Vec::new();
    if let Some((before, after)) = row.before.as_ref().zip(row.after.as_ref()) {
        let [old, new] = [before, after].map(|it| Paths::short([&it.site]).text(&it.site));
        items.extend((old != new && !old.is_empty()).then(|| format!("It was at {old}.")));
        let [old, new] = [before, after].map(|it| wording::name(it, layout.full_names));
        items.extend((old != new).then(|| format!("It was called `{old}`.")));
    }
    if let Some((before, after)) =
        row.per_launch.as_ref().and_then(|it| it.before_ns.zip(it.after_ns))
    {
        let [before, after] = [before, after].map(units::duration);
        items.push(format!("Launches {}, each taking {before} → {after}.", wording::calls(row)));
    }
    let facts: Vec<String> = reason
        .differences
        .iter()
        .map(|it| format!("{} {} → {}", it.figure, it.before, it.after))
        .collect();
    items.extend((!facts.is_empty()).then(|| format!("Differences: {}.", facts.join(", "))));
    let mut code = wording::code(&reason.code);
    let mut lines = String::new();
    match &reason.code {
        CodeChange::Changed(pair) if layout.shows_diffs => lines = diff(*pair, layout.terminal),
        CodeChange::Changed(_) => code += " `--diff` shows how.",
        _ => {}
    }
    items.extend((!matches!(reason.code, CodeChange::Unknown(_))).then_some(code));
    if items.is_empty() {
        return Vec::new();
    }
    let mut blocks = vec![OutputBlock::Heading(heading)];
    blocks.extend(items.into_iter().map(OutputBlock::Item));
    blocks.extend((!lines.is_empty()).then_some(OutputBlock::Code("diff", lines)));
    blocks
}

/// The hunks of a kernel, and of the changed functions that it calls.
pub fn diff(pair: Pair, terminal: Terminal) -> String {
    let (cleanup, mut lines) = (Cleanup::default(), String::new());
    for pair in pair.with_changed_callees() {
        hunks::write(
            &pair.hunks(cleanup, 3),
            hunks::DiffLayout::Unified,
            cleanup,
            terminal,
            &mut lines,
        );
    }
    lines
}

/// Each reason for which some kernel's code was not compared, once.
pub fn of_unknown_code(reasons: &[(usize, Reason)]) -> Vec<OutputBlock> {
    let unknown = reasons.iter().filter_map(|(_, reason)| match &reason.code {
        CodeChange::Unknown(why) => Some(why),
        _ => None,
    });
    let sentence =
        |why| OutputBlock::Sentence(FAINT, format!("Some code was not compared: {why}."));
    unknown.collect::<BTreeSet<_>>().into_iter().map(sentence).collect()
}

pub fn of_environment(diff: Option<&Diff>) -> Vec<OutputBlock> {
    let Some(diff) = diff else { return Vec::new() };
    let mut changes: Vec<_> = diff.changes().collect();
    if changes.is_empty() {
        let words = "No package, compiler, driver or variable that both profiles record differs.";
        return vec![OutputBlock::Sentence(FAINT, words.into())];
    }
    changes.sort_by_key(|change| !change.gpu_stack);
    let (shown, hidden) = changes.split_at(changes.len().min(MOST_CHANGES));
    let mut blocks = vec![OutputBlock::Table(env_diff::table("The environment differs", shown))];
    let more = format!("… and {} more; `kernscope env diff` shows all", hidden.len());
    blocks.extend((!hidden.is_empty()).then_some(OutputBlock::Sentence(FAINT, more)));
    blocks
}
