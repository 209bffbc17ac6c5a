//! Data passes between ranks while the device computes nothing.

use kernscope_profile::devices::{IdleCause, is_collective};
use kernscope_profile::named::Row;

use super::evidence::RunEvidence;
use super::finding::{Finding, FindingPart};

const RULE: &str = "exposed_communication";

pub fn find(evidence: &RunEvidence) -> Vec<Finding> {
    [in_collectives(evidence), in_mpi(evidence)].into_iter().flatten().collect()
}

fn in_collectives(evidence: &RunEvidence) -> Option<Finding> {
    let communicates = |row: &&Row| is_collective(evidence.identity(row).name.as_bytes());
    let rows: Vec<&Row> = evidence.kernels.iter().filter(communicates).collect();
    let most = rows.first()?;
    let exposed = evidence.named.profile.devices.iter().filter_map(|device| device.exposed_ns);
    let gain_ns = evidence.per_device(exposed);
    Some(Finding {
        rule: RULE,
        gain_ns,
        site: most.site.clone(),
        sentence: "Collectives run for {} with no compute beside them. The longest is {}{}.",
        details: vec![FindingPart::Time(gain_ns), evidence.name(most), FindingPart::AtSite],
        advice: "Overlap them with compute, or look for a rank that comes late.",
    })
}

fn in_mpi(evidence: &RunEvidence) -> Option<Finding> {
    let rows = || evidence.idle.iter().filter(|row| row.cause == IdleCause::Mpi);
    let most = rows().next()?;
    Some(Finding {
        rule: RULE,
        gain_ns: evidence.per_device(rows().map(|row| row.total_ns)),
        site: most.site.clone(),
        sentence: "The GPU is idle while the host is in MPI, mostly in {}{}.",
        details: vec![FindingPart::Name(most.name.clone()), FindingPart::AtSite],
        advice: "Launch the work that needs no messages before waiting for them.",
    })
}
