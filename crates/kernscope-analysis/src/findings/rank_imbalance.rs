//! One rank has more to do than the others, which then wait for it.

use super::evidence::RunEvidence;
use super::finding::{Finding, FindingPart};
use crate::views::{self, Balance, ExcessIn};

pub fn find(evidence: &RunEvidence) -> Vec<Finding> {
    Vec::from_iter(views::balance(evidence.named).and_then(|it| of_balance(evidence, &it)))
}

fn of_balance(evidence: &RunEvidence, balance: &Balance) -> Option<Finding> {
    let (slowest_ns, mean_ns) = (balance.slowest.working_ns, balance.working.mean_ns as u64);
    // Ranks that exchange data lose no more than they wait. Others end when the slowest does.
    let waiting_ns = balance.waiting.as_ref().map_or(u64::MAX, |waiting| waiting.mean_ns as u64);
    let gain_ns = slowest_ns.checked_sub(mean_ns)?.min(waiting_ns);
    let rank = FindingPart::Count(balance.slowest.rank.into());
    let mut finding = Finding {
        rule: "rank_imbalance",
        gain_ns,
        site: Default::default(),
        sentence: "Rank {} works for {}, and the mean rank for {}.",
        details: vec![rank, FindingPart::Time(slowest_ns), FindingPart::Time(mean_ns)],
        advice: "Share the work out more evenly; see `--view ranks`.",
    };
    if let Some((own_ns, mean_ns)) = balance.lack_of_cores() {
        finding.sentence = "Rank {} works for {}, and the mean rank for {}. It waits for a core for {} of that, and the mean rank for {}.";
        finding.details.extend([own_ns, mean_ns as u64].map(FindingPart::Time));
        finding.advice =
            "Give each rank a core to itself: see how they are bound, and what else runs there.";
        return Some(finding);
    }
    let explains_it =
        |cause: &&views::Excess| cause.ns as f64 - cause.mean_ns >= gain_ns as f64 / 4.0;
    if let Some(cause) = balance.causes.first().filter(explains_it) {
        finding.site = cause.subject.site(evidence.named).clone();
        finding.sentence =
            "Rank {} works for {}, and the mean rank for {}. They differ most in {}{}.";
        let name = match cause.subject {
            ExcessIn::Node(node) => evidence.name_of_node(node),
            ExcessIn::HostCode(_) => FindingPart::Name("host code".into()),
        };
        finding.details.extend([name, FindingPart::AtSite]);
    }
    Some(finding)
}
