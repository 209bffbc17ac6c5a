//! Numbers that may be distances between Julia's objects. Code that differs only in them is neither
//! surely the same nor surely changed.

use std::sync::OnceLock;

use crate::Function;
use crate::model::{Item, LocalClass, MarkRole};

/// Whether a module has any such number.
#[derive(Default)]
struct HasDistances(OnceLock<bool>);

/// For two functions whose code is otherwise the same.
pub(super) fn differ(before: Function, after: Function) -> bool {
    of_function(before) != of_function(after)
}

fn of_function(function: Function<'_>) -> Vec<&str> {
    let module = function.module();
    let search = || module.items.iter().flat_map(of_item).next().is_some();
    if !module.shared::<HasDistances>().0.get_or_init(search) {
        return Vec::new();
    }
    let reached = module.reach(&[function.index], |_| false);
    reached.into_iter().flat_map(|index| of_item(module.item(index))).collect()
}

fn of_item(item: &Item) -> impl Iterator<Item = &str> {
    item.lines.iter().flat_map(|line| {
        let marks = line.marks.iter().filter(|it| it.role == MarkRole::Local(LocalClass::DISTANCE));
        marks.map(|mark| mark.name(&line.text))
    })
}
