//! The block that says what to look at first.

use kernscope_analysis::findings::{self, Finding, FindingPart};
use kernscope_analysis::views;

use super::ReportLayout;
use super::names::ShownNames;
use crate::render::site::Paths;
use crate::render::terminal::{FAINT, HEADING, WARM};
use crate::render::{text, units};

pub const LONGEST_NAME: usize = 48;

/// Empty if there is nothing to say.
pub fn block(names: &ShownNames, layout: ReportLayout) -> String {
    let found = findings::findings(names.named, &views::idle_rows(names.named));
    if found.is_empty() {
        return String::new();
    }
    let sites = names.named.sites().iter().chain(found.iter().flat_map(Finding::sites));
    let paths = if layout.full_names { Paths::default() } else { Paths::short(sites) };
    let gain = |finding: &Finding| format!("up to {}", units::duration(finding.gain_ns as f64));
    let gain_width = found.iter().map(|it| text::width(&gain(it))).max().unwrap_or(0);
    let indent = gain_width + 4;
    let room =
        layout.terminal.width.map_or(usize::MAX, |width| width.saturating_sub(indent).max(20));
    let longest_name = if layout.full_names { usize::MAX } else { LONGEST_NAME };
    let mut out = layout.paragraph(HEADING, "What to look at first");
    for finding in &found {
        let mut margin = layout.terminal.paint(WARM, &format!("  {:gain_width$}  ", gain(finding)));
        let evidence = sentence(finding, &paths, longest_name);
        for (style, words) in [(anstyle::Style::new(), &*evidence), (FAINT, finding.advice)] {
            for line in text::wrap(&text::printable(words), room) {
                out += &std::mem::replace(&mut margin, " ".repeat(indent));
                out += &(layout.terminal.paint(style, &line) + "\n");
            }
        }
    }
    out
}

/// The evidence, with its figures filled in.
pub fn sentence(finding: &Finding, paths: &Paths, longest_name: usize) -> String {
    let at = |site| match paths.text(site) {
        site if site.is_empty() => site,
        site => format!(" at {site}"),
    };
    let details = finding.details.iter().map(|detail| match detail {
        FindingPart::Time(ns) => units::duration(*ns as f64),
        FindingPart::Count(count) => units::count(*count),
        FindingPart::Bytes(bytes) => units::bytes(*bytes),
        FindingPart::Name(name) => text::crop(name, longest_name).into_owned(),
        FindingPart::AtSite => at(&finding.site),
        FindingPart::AtOtherSite(site) => at(site),
    });
    let words = finding.sentence.split("{}").zip(details.chain([String::new()]));
    words.map(|(words, detail)| words.to_owned() + &detail).collect()
}
