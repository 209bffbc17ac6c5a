//! Picks rows by what a report shows of them.

use kernscope_site::{Site, wildcard};

/// `hydro.c:859`, a file, a function, or a kernel's name or a part of it. `*` stands for any text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Selector(pub String);

/// A [`Selector`] that picks nothing.
#[derive(Debug, thiserror::Error)]
#[error(
    "no kernel or region is at or named `{0}`; give FILE:LINE, a function or a name as `report` shows it"
)]
pub struct NoSuchKernel(String);

impl Selector {
    /// Like [`Selector::select`], where there must be some. With no pattern, all of `rows`.
    pub fn require<'a, Row>(
        pattern: Option<&str>,
        rows: Vec<Row>,
        describe: impl Fn(&Row) -> Vec<(&'a Site, [&'a str; 2])>,
    ) -> Result<Vec<Row>, NoSuchKernel> {
        let Some(pattern) = pattern else { return Ok(rows) };
        let found = Selector(pattern.into()).select(rows, describe);
        if found.is_empty() { Err(NoSuchKernel(pattern.into())) } else { Ok(found) }
    }

    /// The `rows` that it names in full; failing that, those in whose names it occurs.
    pub fn select<'a, Row>(
        &self,
        rows: Vec<Row>,
        describe: impl Fn(&Row) -> Vec<(&'a Site, [&'a str; 2])>,
    ) -> Vec<Row> {
        for test in [Self::names, Self::occurs_in] {
            let passes =
                |row: &Row| describe(row).into_iter().any(|(site, names)| test(self, site, names));
            if rows.iter().any(passes) {
                return rows.into_iter().filter(passes).collect();
            }
        }
        Vec::new()
    }

    /// The line, if it has the form `FILE:LINE`.
    pub fn line(&self) -> Option<u32> {
        self.0.rsplit_once(':')?.1.parse().ok()
    }

    fn names(&self, site: &Site, names: [&str; 2]) -> bool {
        let text = self.0.trim_start_matches('~');
        let is_ending = |whole: &Option<String>, ending: &str, separator| {
            let before = whole.as_deref().and_then(|whole| whole.strip_suffix(ending));
            before.is_some_and(|before| before.is_empty() || before.ends_with(separator))
        };
        let is_line = |(file, line): (&str, &str)| {
            is_ending(&site.file, file, "/")
                && (site.lines().is_some_and(|shown| shown == line)
                    || line.parse().is_ok_and(|line| site.candidates.contains(&line)))
        };
        names.contains(&text)
            || text.rsplit_once(':').is_some_and(is_line)
            || is_ending(&site.file, text, "/")
            || is_ending(&site.function, text, "::")
            || is_ending(&site.via, text, "::")
            || site.address().is_some_and(|address| address == text)
    }

    fn occurs_in(&self, site: &Site, names: [&str; 2]) -> bool {
        let occurs = |text| wildcard::occurs_in(&self.0, text);
        names.into_iter().chain(site.function.as_deref()).any(occurs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_name_or_line_wins_over_a_part() {
        let sites =
            ["src/hydro.c::85::ns::flux", "src/hydro.c::859::ns::fluxes", "myhydro.c::85::f"];
        let sites = sites.map(|label| Site::from_label(label).unwrap());
        let picked = |text: &str| {
            Selector(text.into()).select(vec![0, 1, 2], |&at| vec![(&sites[at], ["k", "k<1>"])])
        };
        assert_eq!(picked("hydro.c:85"), [0]);
        assert_eq!(picked("hydro.c"), [0, 1]);
        assert_eq!(picked("flux"), [0]);
        assert_eq!(picked("fl*x"), [0, 1]);
        assert_eq!(picked("k<1>"), [0, 1, 2]);
        assert!(picked("hydro.c:8").is_empty());
    }
}
