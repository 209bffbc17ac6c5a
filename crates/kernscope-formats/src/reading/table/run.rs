//! What the tables of one run say together.
//!
//! Tools print several tables of the same launches. The first to list a kernel or a copy is
//! believed, traces before summaries, and the others would only count it again.

use std::collections::HashMap;

use kernscope_profile::stats::either;
use kernscope_profile::{Builder, Identity, Kind, Lack, Node, Profile, merge, missing_time};

use super::summary;
use crate::reading::timeline::{HostThread, Slice, StackRole, Timeline, Work};
use crate::reading::{Cause, Options, names};

#[derive(Default)]
pub struct TableRun {
    /// The sort of table that is being read.
    pub(super) family: String,
    /// The sort of table whose kernels made those of the one being read needless.
    pub(super) preferred: Option<String>,
    /// The sort of table that each kind of device work, and each call or range, is taken from.
    sources: HashMap<(Kind, String), String>,
    timeline: Timeline,
    rows: Vec<Node>,
    /// Takes the command, the wall time and the warnings.
    pub notes: Builder,
    cropped_names: usize,
    /// How to get whole names, for a tool where a CSV or a wider terminal is not the way.
    pub against_cropping: Option<&'static str>,
    /// Whether one kernel may have several rows, so that a cut table may hold a part of it.
    has_split_rows: bool,
}

impl TableRun {
    fn admits(&mut self, identity: &Identity) -> bool {
        let is_device = matches!(identity.kind, Kind::Kernel | Kind::Copy);
        let key = (identity.kind, if is_device { String::new() } else { identity.name.clone() });
        let source = self.sources.entry(key).or_insert_with(|| self.family.clone());
        if *source != self.family && identity.kind == Kind::Kernel {
            self.preferred.get_or_insert_with(|| source.clone());
        }
        *source == self.family
    }

    /// Adds a kernel or copy of a trace, with what else `describe` knows of it.
    pub fn add_work(
        &mut self,
        identity: Identity,
        (start_ns, ns): (i64, u64),
        describe: impl FnOnce(Work) -> Work,
    ) {
        if self.admits(&identity) {
            let label = self.timeline.label(identity);
            self.timeline.add_work(describe(Work::new(label, start_ns, ns)));
        }
    }

    /// Adds a call or range of a trace. `tag` is a call's correlation id.
    pub fn add_slice(
        &mut self,
        identity: Identity,
        (start_ns, ns): (i64, u64),
        thread: HostThread,
        tag: u64,
    ) {
        if self.admits(&identity) {
            let role = StackRole::Node(self.timeline.label(identity));
            self.timeline.add_slice(thread, Slice { start_ns, ns, tag, role });
        }
    }

    /// Adds the rows of a summary, which lacks `missing_ns` of the time on the device.
    pub fn add_rows(
        &mut self,
        mut nodes: Vec<Node>,
        is_one_row_each: bool,
        missing_ns: Option<u64>,
    ) {
        nodes.retain(|node| self.admits(&node.identity));
        if nodes.iter().any(|node| node.measured.device.is_some()) {
            self.note_missing(missing_ns);
        }
        self.has_split_rows |= !is_one_row_each;
        self.cropped_names += summary::keep_apart(&mut nodes, is_one_row_each);
        self.rows.append(&mut nodes);
    }

    pub fn note_missing(&mut self, ns: Option<u64>) {
        let gaps = &mut self.notes.profile.gaps;
        gaps.missing_ns = either(gaps.missing_ns, ns, u64::saturating_add);
    }

    /// A kernel of a trace whose name is cropped gets a row to itself.
    pub fn unique_if_cropped(&mut self, mut identity: Identity) -> Identity {
        if identity.kind == Kind::Kernel && identity.name.ends_with(kernscope_profile::ELLIPSIS) {
            self.cropped_names += 1;
            if self.cropped_names > 1 {
                identity.name += &format!(" #{}", self.cropped_names);
            }
        }
        identity
    }

    pub fn finish(mut self, options: Options) -> Result<Profile, Cause> {
        let has_trace = !self.timeline.is_empty();
        let mut builder = Builder::default();
        if has_trace {
            self.timeline.wall_ns = self.notes.profile.wall_ns;
            builder = Builder::resume(self.timeline.finish(options)?);
        }
        builder.profile.is_flat = self.rows.iter().any(|node| node.identity.kind == Kind::Region);
        for node in self.rows {
            names::add_with_implied_site(&mut builder, node);
        }
        if self.cropped_names > 0 {
            self.notes.warn(format!(
                "The names of {} kernel rows are cropped in the file. They are kept apart, as they \
                 may be different kernels; {} to get them whole.",
                self.cropped_names,
                self.against_cropping.unwrap_or("save the table as CSV or from a wider terminal")
            ));
        }
        let (mut profile, notes) = (builder.finish(), self.notes.profile);
        profile.wall_ns = profile.wall_ns.or(notes.wall_ns);
        profile.gaps.missing_ns = notes.gaps.missing_ns;
        (profile.command, profile.source, profile.warnings) =
            (notes.command, notes.source, notes.warnings);
        profile.omissions.absorb(notes.omissions);
        profile.peaks.absorb(notes.peaks);
        if let Some(ns) = notes.gaps.missing_ns {
            profile.omissions.add(Lack::Rows, missing_time(ns));
        }
        if has_trace || self.has_split_rows {
            profile.omissions = profile.omissions.in_a_sum();
        }
        Ok(profile)
    }
}

/// The profile of several runs, each of which counts as a rank.
pub(super) fn sum(runs: Vec<TableRun>, options: Options) -> Result<Profile, Cause> {
    let profiles = runs.into_iter().map(|run| run.finish(options));
    Ok(merge::sum_reports(profiles.collect::<Result<_, _>>()?))
}
