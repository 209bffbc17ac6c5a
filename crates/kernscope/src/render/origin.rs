//! Where a run is from, as JSON.

use std::collections::BTreeMap;

use kernscope_profile::Profile;
use kernscope_profile::origin::RunOrigin;
use serde::Serialize;

#[derive(Serialize)]
pub struct JsonOrigin {
    time: Option<u64>,
    commit: Option<String>,
    dirty: Option<bool>,
    ranks: usize,
    threads: Option<u32>,
    tags: BTreeMap<String, String>,
}

impl JsonOrigin {
    pub fn new(origin: RunOrigin, ranks: usize, threads: Option<u32>) -> Self {
        let RunOrigin { start_unix_ns: time, commit, is_dirty: dirty, tags, .. } = origin;
        JsonOrigin { time, commit, dirty, ranks, threads, tags }
    }

    pub fn of(profile: &Profile) -> Self {
        JsonOrigin::new(profile.known_origin(), profile.rank_count(), profile.thread_count())
    }
}
