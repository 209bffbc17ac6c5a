//! Whether a project's holds survive an update, and whether they reach its users: those who
//! install it as a dependency.

mod history;
mod judge;
mod passed_over;
mod project;
mod report;
mod survey;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use self::project::ManagedProject;
pub use self::report::{Hold, Lookalike, PassedOver, PinsReport, ProjectLine};
pub use crate::pin::{PinLine, Stretch};
use crate::{InputError, Package, managers};

/// How many files a warning names. The report has them all.
const MOST_NAMED: usize = 12;

/// What to look for.
#[derive(Debug, Clone, Default)]
pub struct PinOptions {
    /// The one package to judge, held or not.
    pub package: Option<String>,
    /// Whether to run the manager's update in a scratch copy, to see what the lock file holds back.
    pub resolve: bool,
    /// Set this to interrupt that update.
    pub stop: Arc<AtomicBool>,
}

/// Judges the holds of every project in `folder`.
pub fn check(folder: &Path, options: &PinOptions) -> Result<PinsReport, InputError> {
    let shown = folder;
    let folder = folder.canonicalize().map_err(|error| InputError::new(folder, error))?;
    let folder = if folder.is_file() { folder.parent().unwrap_or(&folder) } else { &folder };
    let mut report = PinsReport::default();
    let mut projects = Vec::new();
    for manager in managers::ALL {
        let project = ManagedProject::read(manager, folder)?;
        if !project.files.is_empty() || project.lock.is_some() || !project.claims.is_empty() {
            survey::add_holds(&project, options, &mut report);
            projects.push(project);
        }
    }
    report.passed_over = passed_over::find(folder, &projects);
    let passed_over = report.passed_over.chunk_by(|a, b| a.reason == b.reason).map(|alike| {
        let (named, rest) = alike.split_at(alike.len().min(MOST_NAMED));
        let more = (!rest.is_empty()).then(|| format!("{} more", rest.len()));
        let files: Vec<String> = named.iter().map(|it| it.file.clone()).chain(more).collect();
        format!("Passed over {}: {}.", files.join(", "), alike[0].reason)
    });
    let passed_over: Vec<String> = passed_over.collect();
    let refusal = |message: &str| {
        let sentences = passed_over.iter().map(String::as_str);
        InputError::new(shown, Vec::from_iter([message].into_iter().chain(sentences)).join("\n"))
    };
    if projects.is_empty() {
        return Err(refusal(
            "no project is here: expected Project.toml, Cargo.toml, pyproject.toml, \
             requirements.txt, environment.yml, pixi.toml, a conda recipe, spack.yaml or package.py",
        ));
    }
    if let (Some(name), true) = (&options.package, report.holds.is_empty()) {
        return Err(refusal(&unknown_package(name, &projects)));
    }
    report.warnings.extend(passed_over);
    // conda and Python share a pixi.lock.
    report.unchecked_locks.dedup();
    let is_gpu_stack =
        |hold: &Hold| Package::new(hold.ecosystem, &hold.package, None).is_gpu_stack();
    report.holds.sort_by_key(|hold| (!hold.is_weak(), !is_gpu_stack(hold)));
    Ok(report)
}

fn unknown_package(name: &str, projects: &[ManagedProject]) -> String {
    let names = projects
        .iter()
        .flat_map(|project| survey::cases(project).into_values())
        .map(|case| case.package.name);
    let similar: Vec<String> =
        names.filter(|known| known.to_lowercase().contains(&name.to_lowercase())).take(5).collect();
    let hint = match similar.is_empty() {
        true => String::new(),
        false => format!("; there is {}", similar.join(", ")),
    };
    format!("neither the project nor its lock file has a package `{name}`{hint}")
}
