//! Sites as people read them.

use std::collections::HashMap;

use kernscope_site::{Site, short_paths};

use super::table::Cell;
use super::terminal::{SITE, WARM};

/// How the files of some sites are shown. By default that is whole.
#[derive(Debug, Default)]
pub struct Paths<'a>(HashMap<&'a str, &'a str>);

impl<'a> Paths<'a> {
    /// Each file as briefly as tells it from the others.
    pub fn short(sites: impl IntoIterator<Item = &'a Site>) -> Self {
        Paths(short_paths(sites.into_iter().filter_map(|site| site.file.as_deref())))
    }

    /// One file.
    pub fn path<'path>(&'path self, path: &'path str) -> &'path str {
        self.0.get(path).copied().unwrap_or(path)
    }

    /// `hydro.c:859 fluxes`, or with a `~` what is known of an approximate site.
    pub fn text(&self, site: &Site) -> String {
        let file = site.file.as_deref().map(|path| self.path(path));
        let function = site.function.as_deref();
        if let Some(line) = site.line {
            let place = format!("{}:{line}", file.unwrap_or("?"));
            let mark = if site.is_approximate() { "~" } else { "" };
            return format!("{mark}{}", words([Some(&place), function]));
        }
        if site.is_unknown() {
            return String::new();
        }
        let is_aside = file.or(function).is_some();
        let address = site.address().map(|it| if is_aside { format!("({it})") } else { it });
        format!("~{}", words([file, function, address.as_deref()]))
    }

    /// The same in its colour.
    pub fn cell(&self, site: &Site) -> Cell {
        Cell::styled(self.text(site), if site.line.is_some() { SITE } else { WARM })
    }
}

fn words<const COUNT: usize>(parts: [Option<&str>; COUNT]) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
