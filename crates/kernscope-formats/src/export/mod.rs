//! Writes a profile in the formats that other tools read. In each of them a label stays text.

pub mod cali;
pub mod csv;
pub mod folded;
mod lanes;
mod parents;
pub mod parquet;
pub mod perfetto;
mod recognise;
mod sheet;

use kernscope_profile::named::{Branch, Named};
use kernscope_site::{Site, base_name};

pub use recognise::is_export;
pub use sheet::{Columns, Sheet};

/// `hydro.c:859 fluxes`, or as much of it as is known, after a `~` if it is approximate.
fn site_text(site: &Site) -> Option<String> {
    let file = site.file.as_deref().map(base_name);
    let lines = site.lines().map(|lines| format!("{}:{lines}", file.unwrap_or("?")));
    let via = site.via.as_ref().map(|function| format!("via {function}"));
    let body = site.body_text().map(|body| format!("in {body}"));
    let words =
        [lines.or(file.map(str::to_owned)), site.function.clone(), site.address(), via, body];
    let words: Vec<String> = words.into_iter().flatten().collect();
    let mark = if site.is_approximate() { "~" } else { "" };
    (!words.is_empty()).then(|| format!("{mark}{}", words.join(" ")))
}

/// A different title for each of `siblings`, for formats in which the title is all that a node has.
fn titles(named: &Named, siblings: &[Branch]) -> Vec<String> {
    let mut seen = std::collections::HashMap::<String, usize>::new();
    let title = |branch: &Branch| {
        let name = Some(named.short_name(branch.node)).filter(|name| !name.trim().is_empty());
        let name = name.unwrap_or("(unnamed)");
        // A region is known by its name alone, and some names are their own site.
        let is_sited =
            branch.kind != kernscope_profile::Kind::Region && Site::from_label(name).is_none();
        let site = branch.site.filter(|_| is_sited).and_then(site_text);
        let title = site.map_or_else(|| name.to_owned(), |site| format!("{name} [{site}]"));
        let count = seen.entry(title.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 { format!("{title} #{count}") } else { title }
    };
    siblings.iter().map(title).collect()
}

/// The device time of `branch` itself, without its children's.
fn own_device_ns(branch: &Branch) -> Option<u64> {
    let inside = branch.children.iter().filter_map(|child| child.device_ns);
    Some(inside.fold(branch.device_ns?, u64::saturating_sub))
}
