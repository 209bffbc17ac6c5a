//! Sites and kernel names as cells.

use kernscope_profile::named::Named;
use kernscope_site::Site;

use super::ReportLayout;
use crate::render::site::{Paths, with_body};
use crate::render::table::{Cell, Column};
use crate::render::terminal::FAINT;

pub struct ShownNames<'a> {
    pub named: &'a Named<'a>,
    paths: Paths<'a>,
    is_full: bool,
}

impl<'a> ShownNames<'a> {
    pub fn new(named: &'a Named<'a>, layout: ReportLayout) -> Self {
        let files = named
            .samples()
            .flat_map(|it| named.users_frames(&it))
            .filter_map(|it| it.file.as_deref());
        let sites = named.sites().iter().chain(named.samples().map(|it| it.site));
        let paths =
            if layout.full_names { Paths::default() } else { Paths::short_with(sites, files) };
        ShownNames { named, paths, is_full: layout.full_names }
    }

    pub fn site(&self, site: &Site) -> Cell {
        self.paths.cell(site)
    }

    pub fn path<'path>(&'path self, path: &'path str) -> &'path str {
        self.paths.path(path)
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
            _ => Cell::from(with_body(self.name(node), self.named.site(node)))
                .or_briefly(view_first(self.name(node))),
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

/// Kokkos' own kernels differ in the view that they name, which is where a crop would fall.
fn view_first(name: &str) -> Option<String> {
    let (operation, rest) = name.strip_prefix("Kokkos::")?.split_once(" [")?;
    let (view, how) = rest.rsplit_once(']')?;
    Some(format!("[{view}] {}{how}", operation.rsplit("::").next()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cropped_kernel_of_kokkos_keeps_its_view() {
        let brief = view_first("Kokkos::View::initialization [flux[0]] via memset");
        assert_eq!(brief.as_deref(), Some("[flux[0]] initialization via memset"));
        assert_eq!(view_first("solve [x]"), None);
    }
}
