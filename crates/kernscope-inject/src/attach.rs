//! For an interpreter that loads the library while it runs, and takes profiles of itself.

use kernscope_record::hooks::{self, shielded};
use kernscope_record::sampling::SamplingHelper;

use crate::{children, interpose, languages, signals, threads};

/// Makes up for the preloading, as far as can be: it hooks the OpenMP calls of the libraries that
/// are there, and samples all threads. The result, which may be null, is for `kernscope_end_profile`.
#[unsafe(no_mangle)]
extern "C" fn kernscope_begin_profile() -> Option<Box<SamplingHelper>> {
    let begin = || {
        interpose::hook_loaded_openmp_calls();
        languages::announce_all();
        hooks::start_sampling(threads::is_sanitized);
        signals::while_blocked(SamplingHelper::start).map(Box::new)
    };
    shielded(|| (!children::is_preloaded()).then(begin)?)?
}

#[unsafe(no_mangle)]
extern "C" fn kernscope_end_profile(helper: Option<Box<SamplingHelper>>) {
    shielded(|| helper.map(|helper| helper.stop()));
}
