//! The run by call path, for a trace that has no samples but knows where the host was in each gap.

use std::collections::HashSet;

use kernscope_profile::devices::IdleCause;
use kernscope_profile::named::Named;
use kernscope_site::{Frame, Rules};

use super::callers::{CallStep, CallTree, Caller, callers};

/// Like [`callers`], with the host code that kept a device idle where no samples stand for it.
pub fn callers_with_idle_host<'a>(named: &'a Named) -> Vec<Caller<'a>> {
    let (profile, places) = (named.profile, callers(named));
    if places.is_empty() || !profile.samples.is_empty() {
        return places;
    }
    let indices = places.iter().enumerate().map(|(at, it)| ((it.parent, it.step), at)).collect();
    let mut tree = CallTree { places, indices };
    let rules = Rules::new(&profile.patterns).unwrap_or_default();
    // Two devices of a rank wait for the same code, which must count once.
    let mut ranks = HashSet::new();
    for device in profile.devices.iter().filter(|device| ranks.insert(device.rank)) {
        let pieces = device.idle.iter().chain(device.lead_in.iter().flat_map(|gap| &gap.pieces));
        for piece in pieces.filter(|piece| piece.blame.cause == IdleCause::HostCode) {
            let Some(stack) = piece.blame.stack else { continue };
            let indices = profile.stacks[stack as usize].iter();
            let frames: Vec<&Frame> = indices.map(|&at| &profile.frames[at as usize]).collect();
            let users = rules.users_frames(&frames);
            let called = frames.iter().take_while(|&frame| Some(frame) != users.first()).last();
            let name = match piece.blame.node {
                Some(node) => Some(named.short_name(node as usize)),
                None => called.and_then(|frame| frame.function.as_deref()),
            };
            let last = name.map(|name| CallStep::Function { name, file: None });
            tree.add(users, last, [piece.total_ns, 0]);
        }
    }
    tree.places
}
