//! Where a run is from, as far as any part of its profile says.

use kernscope_env::git;

use crate::model::Profile;
use crate::origin::{RunOrigin, threads_asked};

impl Profile {
    /// Its origin, filled in from what an older profile or another tool's file has.
    pub fn known_origin(&self) -> RunOrigin {
        let RunOrigin { start_unix_ns, commit, is_dirty, threads, tags } = self.origin.clone();
        // These are Adiak's names, which Caliper writes.
        let launched = self.metadata.get("launchdate").and_then(|text| text.parse::<u64>().ok());
        let launched = launched.and_then(|seconds| seconds.checked_mul(1_000_000_000));
        let is_commit = |(key, value): &(&String, &String)| {
            let key = key.to_lowercase();
            let last = key.rsplit(['.', '_', '-', ' ']).next();
            git::is_hash(value) && (key.starts_with("git") || last == Some("commit"))
        };
        let declared = self.metadata.iter().find(is_commit).map(|it| it.1.to_lowercase());
        let variable =
            |name: &str| self.environment.as_ref()?.variables.as_ref()?.get(name).cloned();
        let stated = || self.metadata.get("threads")?.parse().ok().filter(|&it: &u32| it > 0);
        RunOrigin {
            start_unix_ns: start_unix_ns.or(launched).or(self.trace_start_unix_ns),
            commit: commit.or(declared),
            is_dirty,
            threads: threads.or_else(|| threads_asked(&self.command, variable)).or_else(stated),
            tags,
        }
    }

    /// The threads of one rank: as many as were asked for, or else as did any work.
    pub fn thread_count(&self) -> Option<u32> {
        let counted = (self.workers.threads > 0).then_some(self.workers.threads);
        self.known_origin().threads.or(counted)
    }
}
