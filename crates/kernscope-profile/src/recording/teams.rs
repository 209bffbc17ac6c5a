//! How much of a team's time its threads waited: all of it that was not work.

use kernscope_record::Kind;
use kernscope_record::read::Recording;
use kernscope_site::{Frame, Rules};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::builder::Builder;
use crate::stats::either;
use crate::{Measured, Share};

/// Gives each parallel region its threads' time and their waiting, and returns the largest team's
/// size. `index_of` gives the profile's node for one of the recording's.
pub(super) fn add(
    recording: &Recording,
    builder: &mut Builder,
    shares: &mut Vec<Share>,
    index_of: impl Fn(u32) -> Option<u32>,
) -> u32 {
    #[derive(Default)]
    struct TeamTimes {
        thread_ns: u64,
        working_ns: u64,
        members: u64,
    }
    let mut teams: FxHashMap<u32, TeamTimes> = FxHashMap::default();
    for part in recording.nodes.iter().filter(|it| matches!(it.kind, Kind::Member | Kind::Work)) {
        let team = teams.entry(part.parent).or_default();
        team.working_ns = team.working_ns.saturating_add(part.host.total_ns);
        team.thread_ns = team.thread_ns.saturating_add(part.amount);
        team.members += u64::from(part.kind == Kind::Member);
    }
    let mut counted = FxHashSet::default();
    for (&id, team) in teams.iter().filter(|(_, team)| team.thread_ns > 0) {
        let Some(index) = index_of(id) else { continue };
        let (thread_ns, waiting_ns) =
            (Some(team.thread_ns), Some(team.thread_ns.saturating_sub(team.working_ns)));
        let known = &mut builder.profile.nodes[index as usize].measured;
        known.thread_ns = either(known.thread_ns, thread_ns, u64::saturating_add);
        known.waiting_ns = either(known.waiting_ns, waiting_ns, u64::saturating_add);
        *known.processes.get_or_insert(0) += u64::from(counted.insert(index));
        let own = Measured { calls: Some(0), thread_ns, waiting_ns, ..Measured::default() };
        shares.push(own.share(index));
    }
    teams.values().map(|team| team.members).max().unwrap_or(0) as u32
}

/// Whether a loop or a wait says more than its region does. One of `parallel for` has the region's
/// own line, and one in a library has no line of the user's.
pub(super) fn deserves_row(part: &[&Frame], region: &[&Frame]) -> bool {
    let Some(own) = Rules::default().users_frames(part).first().copied() else { return false };
    own.line.is_none()
        || region.first().is_none_or(|it| (&it.file, it.line) != (&own.file, own.line))
}
