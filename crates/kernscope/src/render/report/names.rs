//! Sites and kernel names as cells.

use std::collections::HashMap;

use kernscope_profile::views::Named;
use kernscope_site::{Site, short_paths};

use super::Layout;
use crate::render::table::{Cell, Column};
use crate::render::terminal::{FAINT, SITE, WARM};

pub struct Names<'a> {
    pub named: &'a Named<'a>,
    paths: HashMap<&'a str, &'a str>,
    is_full: bool,
}

impl<'a> Names<'a> {
    pub fn new(named: &'a Named<'a>, layout: Layout) -> Self {
        let files = named.sites().iter().filter_map(|site| site.file.as_deref());
        let paths = if layout.full_names { HashMap::new() } else { short_paths(files) };
        Names { named, paths, is_full: layout.full_names }
    }

    /// `hydro.c:859 fluxes`, or with a `~` what is known of an approximate site.
    pub fn site(&self, site: &Site) -> Cell {
        let file = site.file.as_deref().map(|path| self.path(path));
        let function = site.function.as_deref();
        if let Some(line) = site.line {
            let place = format!("{}:{line}", file.unwrap_or("?"));
            let mark = if site.is_approximate() { "~" } else { "" };
            return Cell::styled(format!("{mark}{}", words([Some(&place), function])), SITE);
        }
        if site.is_unknown() {
            return Cell::default();
        }
        let address = site.address();
        let address =
            address.map(
                |address| {
                    if file.or(function).is_some() { format!("({address})") } else { address }
                },
            );
        Cell::styled(format!("~{}", words([file, function, address.as_deref()])), WARM)
    }

    pub fn path<'path>(&'path self, path: &'path str) -> &'path str {
        self.paths.get(path).copied().unwrap_or(path)
    }

    pub fn name(&self, node: usize) -> &str {
        if self.is_full {
            &self.named.profile.nodes[node].identity.name
        } else {
            self.named.short_name(node)
        }
    }

    /// The name, unless it only repeats the site; then what sort of launch it is.
    pub fn kernel(&self, node: usize) -> Cell {
        let identity = &self.named.profile.nodes[node].identity;
        match &identity.operation {
            Some(operation) if !self.is_full && self.is_its_site(node) => {
                Cell::styled(operation, FAINT)
            }
            _ => self.name(node).into(),
        }
    }

    pub fn is_its_site(&self, node: usize) -> bool {
        let site = self.named.site(node);
        let label = Site::from_label(&self.named.profile.nodes[node].identity.name);
        label.is_some_and(|label| (&label.file, label.line) == (&site.file, site.line))
    }

    /// A column of names, which gives way on a narrow terminal unless full names were asked for.
    pub fn column(&self, heading: &str) -> Column {
        if self.is_full { Column::left(heading) } else { Column::left(heading).croppable(20) }
    }
}

fn words<const COUNT: usize>(parts: [Option<&str>; COUNT]) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
