//! Finds the launch or region that each launch of a trace was made in.

use std::collections::HashMap;

use kernscope_profile::{Launch, Profile};

/// The launches that may still have children, by rank, process and node.
#[derive(Default)]
pub(super) struct Parents(HashMap<(Option<u32>, Option<u32>, u32), Vec<OpenLaunch>>);

struct OpenLaunch {
    id: u64,
    thread: Option<u64>,
    end_ns: u64,
}

impl Parents {
    /// The id of each one's parent. `launches` are the next in order of start, and count from
    /// `first_id`. If several calls of the parent's node could hold a launch, it is unknown.
    pub fn of(
        &mut self,
        profile: &Profile,
        launches: &[Launch],
        first_id: u64,
    ) -> Vec<Option<u64>> {
        // A parent's node comes before its child's, also where the two start together.
        let mut order: Vec<usize> = (0..launches.len()).collect();
        order.sort_by_key(|&at| (launches[at].start_ns(), launches[at].node));
        let mut parents = vec![None; launches.len()];
        for at in order {
            let Launch { rank, process, thread, node, host, device, .. } = launches[at];
            let Some(span) = host.or(device) else { continue };
            if let Some(parent) = profile.nodes[node as usize].identity.parent {
                let open = self.open_at((rank, process, parent), span.start_ns);
                let own = only(open.iter().filter(|it| it.thread == thread));
                parents[at] = own.or_else(|| only(open.iter()));
            }
            let (id, end_ns) = (first_id + at as u64, span.start_ns.saturating_add(span.ns));
            self.open_at((rank, process, node), span.start_ns).push(OpenLaunch {
                id,
                thread,
                end_ns,
            });
        }
        parents
    }

    fn open_at(&mut self, key: (Option<u32>, Option<u32>, u32), ns: u64) -> &mut Vec<OpenLaunch> {
        let open = self.0.entry(key).or_default();
        // Of two calls that touch, the later one has the instant between them.
        let has_later = open.iter().any(|it| it.end_ns > ns);
        open.retain(|it| it.end_ns > ns || it.end_ns == ns && !has_later);
        open
    }
}

fn only<'a>(mut open: impl Iterator<Item = &'a OpenLaunch>) -> Option<u64> {
    open.next().filter(|_| open.next().is_none()).map(|it| it.id)
}
