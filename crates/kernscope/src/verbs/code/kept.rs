//! The code that a profile keeps behind its rows.

use anyhow::{Result, bail};
use kernscope_analysis::compare::Measure;
use kernscope_analysis::views::Selector;
use kernscope_analysis::why::Shelf;
use kernscope_code::{Function, Language, Selection};
use kernscope_profile::named::Named;
use kernscope_profile::{Profile, runs};
use kernscope_site::Rules;

use crate::render::site::Paths;

/// The functions that were asked for.
#[derive(Default)]
pub struct KeptFunctions {
    pub functions: Vec<Function<'static>>,
    pub warnings: Vec<String>,
}

/// The code of the kernels that `pattern` names as a report shows them, or of all.
pub fn functions(
    profile: Profile,
    pattern: Option<&str>,
    selection: Selection,
) -> Result<KeptFunctions> {
    if let Some(source) = &profile.source {
        bail!(
            "it is another tool's profile ({source}), and only those of `kernscope run` keep code"
        );
    }
    let profile = runs::mean(runs::split(profile));
    let rules = Rules::new(&profile.patterns)?;
    let kernels = Measure::kernels(&[Named::new(&profile, &rules)]);
    let chosen = Selector::require(pattern, kernels.iter().collect(), |it: &&Measure| {
        vec![(&it.site, [it.name.as_str(), &it.full_name])]
    })?;
    if profile.code.is_empty() {
        bail!(
            "it keeps no code: it was made with `--no-code`, had no kernels, or was saved before its program ended"
        );
    }
    let (mut shelf, mut found) =
        (Shelf::new(vec![&profile], None, selection), KeptFunctions::default());
    let paths = Paths::short(kernels.iter().map(|kernel| &kernel.site));
    for kernel in chosen {
        match shelf.functions(kernel) {
            Ok(functions) => {
                for function in functions.into_iter().flat_map(with_host_callees) {
                    found
                        .functions
                        .extend((!found.functions.contains(&function)).then_some(function));
                }
            }
            Err(why) => found.warnings.push(format!(
                "No code for {} {}: {why}.",
                paths.text(&kernel.site),
                kernel.name
            )),
        }
    }
    found.warnings.extend(shelf.warnings());
    Ok(found)
}

/// A GPU kernel is shown with what it calls. A host function is not, though its loop may be there.
fn with_host_callees(function: Function<'static>) -> Vec<Function<'static>> {
    let (mut all, mut next) = (vec![function], 0);
    while let Some(&caller) = all.get(next).filter(|it| it.language() == Language::Host) {
        let new: Vec<Function> =
            caller.callees().into_iter().filter(|it| !all.contains(it)).collect();
        all.extend(new);
        next += 1;
    }
    all
}
