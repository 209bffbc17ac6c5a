//! What a report's JSON says of ranks.

use kernscope_analysis::views::{self, Basis, ExcessIn, Figure};
use kernscope_profile::named::Named;
use serde::Serialize;

use super::json_subject::{JsonSubject, host_code, subject};

#[derive(Serialize)]
pub struct JsonSpread {
    min_ns: Option<u64>,
    mean_ns: u64,
    max_ns: Option<u64>,
    max_rank: Option<u32>,
    imbalance: Option<f64>,
}

impl From<views::Spread> for JsonSpread {
    fn from(spread: views::Spread) -> JsonSpread {
        let views::Spread { min_ns, mean_ns, max_ns, max_rank } = spread;
        let mean_ns = mean_ns.round() as u64;
        JsonSpread { min_ns, mean_ns, max_ns, max_rank, imbalance: spread.imbalance() }
    }
}

/// Spreads that were found in one pass, and are taken in the order of their figures.
pub struct Spreads(std::vec::IntoIter<Option<views::Spread>>);

impl Spreads {
    pub fn of(named: &Named, figures: &[Figure]) -> Spreads {
        Spreads(views::spreads(named, figures).into_iter())
    }

    pub fn take(&mut self) -> Option<JsonSpread> {
        self.take_figures().map(JsonSpread::from)
    }

    pub fn take_figures(&mut self) -> Option<views::Spread> {
        self.0.next().flatten()
    }
}

#[derive(Serialize)]
pub struct JsonBalance<'a> {
    basis: &'static str,
    slowest_rank: u32,
    working: JsonSpread,
    waiting: Option<JsonSpread>,
    causes: Vec<JsonExcess<'a>>,
    ranks: Vec<JsonLoad<'a>>,
}

#[derive(Serialize)]
struct JsonExcess<'a> {
    #[serde(flatten)]
    subject: JsonSubject<'a>,
    clock: &'static str,
    slowest_ns: u64,
    mean_ns: u64,
}

#[derive(Serialize)]
struct JsonLoad<'a> {
    rank: u32,
    origin: Option<&'a str>,
    wall_ns: Option<u64>,
    working_ns: u64,
    core_wait_ns: Option<u64>,
    waiting_ns: Option<u64>,
    file_ns: Option<u64>,
    startup_ns: Option<u64>,
    kernel_ns: Option<u64>,
    device_ns: Option<u64>,
}

pub fn balance<'a>(named: &'a Named) -> Option<JsonBalance<'a>> {
    let found = views::balance(named)?;
    let cause = |cause: &views::Excess| JsonExcess {
        subject: match cause.subject {
            ExcessIn::Node(node) => subject(named, node, Some(named.site(node))),
            ExcessIn::HostCode(_) => host_code(cause.subject.site(named)),
        },
        clock: cause.clock.name(),
        slowest_ns: cause.ns,
        mean_ns: cause.mean_ns.round() as u64,
    };
    let load = |load: &views::Load| JsonLoad {
        rank: load.rank,
        origin: named.profile.ranks[load.index].origin.as_deref(),
        wall_ns: load.wall_ns,
        working_ns: load.working_ns,
        core_wait_ns: load.core_wait_ns,
        waiting_ns: load.waiting_ns,
        file_ns: load.file_ns,
        startup_ns: load.startup_ns,
        kernel_ns: load.kernel_ns,
        device_ns: load.device_ns,
    };
    Some(JsonBalance {
        basis: match found.basis {
            Basis::OutsideMpi => "outside_mpi",
            Basis::DeviceKernels => "device_kernels",
            Basis::HostKernels => "host_kernels",
            Basis::Regions => "regions",
        },
        slowest_rank: found.slowest.rank,
        working: found.working.into(),
        waiting: found.waiting.map(JsonSpread::from),
        causes: found.causes.iter().map(cause).collect(),
        ranks: found.loads.iter().map(load).collect(),
    })
}
