//! The links in the docs lead somewhere. `verbs/examples.rs` checks their commands.

use std::fs;
use std::path::Path;

use crate::import::support::repository;

/// A page without its blocks of code.
fn prose(path: &Path) -> String {
    fs::read_to_string(path).unwrap().split("```").step_by(2).collect()
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let is_kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
    let kept: String = heading.chars().filter(is_kept).collect();
    kept.trim().to_lowercase().replace(' ', "-")
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let folders = [repository(), repository().join("docs")];
    let paths = folders.iter().flat_map(|it| it.read_dir().unwrap()).map(|it| it.unwrap().path());
    for page in paths.filter(|path| path.extension().is_some_and(|it| it == "md")) {
        let text: String = prose(&page).split('`').step_by(2).collect();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_wanted = |line: &str| line.starts_with('#') && anchor(line) == wanted;
            let is_there =
                target.exists() && (wanted.is_empty() || prose(&target).lines().any(is_wanted));
            assert!(is_there, "{}: {link}", page.display());
        }
    }
}
