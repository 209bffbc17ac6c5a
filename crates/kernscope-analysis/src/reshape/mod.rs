//! Changes to the tree that are made for a report, and never saved.

mod filter;
mod stretch;
mod subkernels;

use kernscope_profile::Profile;
use kernscope_site::Rules;

pub use filter::{FilterError, apply_filter, check_filter};
pub use subkernels::insert_subkernels;

/// Gives `profile` its subkernels and applies its filter, and returns its naming rule.
pub fn prepare(profile: &mut Profile) -> Result<Rules, FilterError> {
    let rules = Rules::new(&profile.patterns)?;
    let filter = profile.filter.clone();
    stretch::select_devices(profile, filter.selection());
    if filter.from_ns.or(filter.to_ns).is_some() {
        stretch::keep_stretch(profile, filter.selection().stretch());
    }
    insert_subkernels(profile, &rules);
    apply_filter(&filter, profile, &rules)?;
    Ok(rules)
}
