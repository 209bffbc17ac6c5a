//! A program that ran out of memory: what it asked for, and who held the rest.

use kernscope_profile::Ending;
use kernscope_profile::holdings::{MemoryHolder, RefusedRequest};
use kernscope_profile::named::Named;
use kernscope_site::Site;

use super::{AllocationRow, rank_number, rows, total};

const SIGKILL: u8 = 9;
/// A program that is killed with less than this was not killed for it.
const LEAST_BYTES_TO_BLAME: u64 = 64 << 20;

/// A request that failed.
pub struct FailedRequest<'a> {
    /// As the profile has it.
    pub refused: &'a RefusedRequest,
    /// Where it was made.
    pub site: Site,
    /// The pool that made it.
    pub pool: Option<String>,
}

/// The moment at which memory ran out, or may have.
pub struct Shortage<'a> {
    /// `None` if the program was killed, which is all that the system does when the host is full.
    pub request: Option<FailedRequest<'a>>,
    /// Whether the program is not known to have got over it.
    pub is_fatal: bool,
    /// In a job, whose it is.
    pub rank: Option<u32>,
    /// What each held then is its `at_peak_bytes`. The largest come first.
    pub holders: Vec<AllocationRow>,
    /// Their sum.
    pub held_bytes: u64,
}

/// `None` if nothing points to one.
pub fn shortage<'a>(named: &Named<'a>) -> Option<Shortage<'a>> {
    let refused = named.profile.holdings.refusal.as_ref().map(|it| of_refusal(named, it));
    match refused {
        Some(fatal) if fatal.is_fatal => Some(fatal),
        survived => of_kill(named).or(survived),
    }
}

fn of_refusal<'a>(named: &Named, refused: &'a RefusedRequest) -> Shortage<'a> {
    let holders = rows(named, refused.holders.iter().map(|(space, it)| (space.as_str(), it)));
    let (site, pool) =
        (named.site_of_stack(refused.stack), super::pools::on_stack(named, refused.stack));
    let has_gone_on =
        matches!(named.profile.ending, Some(Ending::Exited(0) | Ending::Running { .. }));
    Shortage {
        request: Some(FailedRequest { refused, site, pool }),
        is_fatal: !refused.was_made_good && !has_gone_on,
        rank: rank_number(named.profile, refused.rank),
        held_bytes: total(&holders, |it| it.at_peak_bytes),
        holders,
    }
}

fn of_kill(named: &Named) -> Option<Shortage<'static>> {
    let profile = named.profile;
    // A shell gives the signal that ended its child as 128 more.
    let kills = [Ending::Signalled(SIGKILL), Ending::Exited(128 + SIGKILL)];
    profile.ending.as_ref().filter(|ending| kills.contains(ending))?;
    let rank = profile.holdings.spaces.values().max_by_key(|space| space.peak_bytes)?.rank;
    let mut at_end = Vec::new();
    for (name, space) in profile.holdings.spaces.iter().filter(|(_, space)| space.rank == rank) {
        let held = space.holders.iter().filter(|it| it.unfreed_bytes > 0);
        at_end.extend(
            held.map(|it| (name, MemoryHolder { at_peak_bytes: it.unfreed_bytes, ..it.clone() })),
        );
    }
    let holders = rows(named, at_end.iter().map(|(space, it)| (space.as_str(), it)));
    let (held_bytes, rank) = (total(&holders, |it| it.at_peak_bytes), rank_number(profile, rank));
    (held_bytes >= LEAST_BYTES_TO_BLAME).then_some(Shortage {
        request: None,
        is_fatal: true,
        rank,
        holders,
        held_bytes,
    })
}
