//! Sites as people read them.

use std::collections::HashMap;

use kernscope_site::{Site, short_paths};

use super::table::Cell;
use super::terminal::{SITE, WARM};
use super::text;

/// A site is never dropped from a table, so one that stayed mangled would push out all else.
const LONGEST_FUNCTION: usize = 100;

/// How the files of some sites are shown. By default that is whole.
#[derive(Debug, Default)]
pub struct Paths<'a>(Option<HashMap<&'a str, &'a str>>);

impl<'a> Paths<'a> {
    /// Each file as briefly as tells it from the others.
    pub fn short(sites: impl IntoIterator<Item = &'a Site>) -> Self {
        Paths::short_with(sites, [])
    }

    /// Likewise, with some more files.
    pub fn short_with(
        sites: impl IntoIterator<Item = &'a Site>,
        files: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        Paths(Some(short_paths(
            sites.into_iter().filter_map(|site| site.file.as_deref()).chain(files),
        )))
    }

    /// One file.
    pub fn path<'path>(&'path self, path: &'path str) -> &'path str {
        self.0.as_ref().and_then(|short| short.get(path).copied()).unwrap_or(path)
    }

    /// `hydro.c:859 fluxes via dgemm`, or with a `~` what is known of an approximate site.
    pub fn text(&self, site: &Site) -> String {
        if site.is_unknown() && site.line.is_none() {
            return String::new();
        }
        let file = site.file.as_deref().map(|path| self.path(path));
        let place = site.lines().map(|lines| format!("{}:{lines}", file.unwrap_or("?")));
        let place = place.as_deref().or(file);
        let room = if self.0.is_some() { LONGEST_FUNCTION } else { usize::MAX };
        let function = site.function.as_deref().map(|it| text::crop(it, room));
        let function = function.as_deref();
        let is_aside = place.or(function).is_some();
        let address = site.address().map(|it| if is_aside { format!("({it})") } else { it });
        let via = site.via.as_deref().map(|it| format!("via {}", text::crop(it, room)));
        let mark = if site.is_approximate() { "~" } else { "" };
        format!("{mark}{}", words([place, function, address.as_deref(), via.as_deref()]))
    }

    /// The same in its colour.
    pub fn cell(&self, site: &Site) -> Cell {
        Cell::styled(self.text(site), if site.line.is_some() { SITE } else { WARM })
    }
}

/// A kernel's name, and for a library's OpenMP construct which of them it is.
pub fn with_body(name: &str, site: &Site) -> String {
    site.body_text().map_or_else(|| name.to_owned(), |body| format!("{name} in {body}"))
}

fn words<const COUNT: usize>(parts: [Option<&str>; COUNT]) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_function_is_cropped_and_its_place_is_not() {
        let site = Site::from_label(&format!("a.cpp::12::{}", "f".repeat(500))).unwrap();
        let shown = Paths::short([&site]).text(&site);
        assert_eq!(Paths::default().text(&site).len(), 509);
        assert!(shown.starts_with("a.cpp:12 fff") && text::width(&shown) == 109, "{shown}");
    }
}
