//! The scripts and styles of each page.
//!
//! The scripts are modules, so that a linter can check each alone. A page cannot load files, so it
//! gets them as one, in order and less their `import` and `export`: top-level names must be unique.

macro_rules! files {
    ($folder:literal: $($name:literal),*) => { &[$(include_str!(concat!($folder, "/", $name))),*] };
}

const STYLES: &[&str] = files!("style":
    "theme.css", "shell.css", "table.css", "charts.css", "code.css", "cards.css", "curves.css",
    "roofline.css", "memory.css");
const SHELL: &[&str] = files!("script":
    "dom.js", "units.js", "data.js", "address.js", "theme.js", "keys.js", "shell.js", "table.js");
const PROFILE: &[&str] = files!("script":
    "cropping.js", "subjects.js", "distribution.js", "source.js", "inspector.js", "tooltip.js",
    "listing.js", "surface.js", "flame.js");

/// The scripts of `report --html`.
pub const REPORT: &[&[&str]] = &[
    SHELL,
    PROFILE,
    files!("script":
        "rates.js", "roofline.js",
        "about.js", "lanes.js", "slices.js", "timeline.js", "heatmap.js", "tables.js", "idle.js",
        "sampled.js", "memory.js", "margins.js", "overview.js", "report.js"),
];
/// The scripts of `code diff --html`.
pub const CODE: &[&[&str]] = &[SHELL, files!("script": "hunks.js", "code.js")];
/// The scripts of `compare --html`.
pub const COMPARE: &[&[&str]] = &[
    SHELL,
    PROFILE,
    files!("script": "hunks.js", "shifts.js", "why.js", "memory_changes.js", "compare.js"),
];
/// The scripts of `history --html`.
pub const HISTORY: &[&[&str]] = &[SHELL, files!("script": "summary.js", "curves.js", "history.js")];
/// The scripts of `scaling --html`.
pub const SCALING: &[&[&str]] = &[SHELL, files!("script": "summary.js", "curves.js", "scaling.js")];

pub fn style() -> String {
    STYLES.iter().flat_map(|file| file.lines()).flat_map(|line| [line, "\n"]).collect()
}

pub fn script(groups: &[&[&str]]) -> String {
    let (mut script, mut is_import) = (String::new(), false);
    for line in groups.iter().copied().flatten().flat_map(|file| file.lines()) {
        if is_import || line.starts_with("import ") {
            is_import = !line.ends_with(';');
        } else {
            script.extend([line.strip_prefix("export ").unwrap_or(line), "\n"]);
        }
    }
    script
}
