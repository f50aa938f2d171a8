//! Chooses the workloads that a trial starts copies of.

use super::Reading;
use super::criteria::Criteria;
use super::evidence::Evidence;
use super::observed::Observed;
use crate::live::Verdict;
use crate::pod::Pod;
use crate::trial::{Candidate, TrialEnding};

/// A workload as under enforcement, with the settings that the evidence so far asks for.
fn candidate<'a>(
    index: usize,
    criteria: &'a Criteria,
    reading: &'a Reading,
    evidence: &Evidence,
) -> Result<Candidate<'a>, String> {
    let Observed { name, next, containers, remarks, .. } = &reading.workloads[index];
    if remarks.verdict() == Verdict::Blocked {
        return Err("no copy was started, since the workload is blocked".to_owned());
    }
    let object = next.object.as_ref().ok_or("podmend cannot tell which pod the workload would create next")?;
    let cx = |pod: &Pod| criteria.context(&reading.state, &name.namespace, pod, name.owner.as_ref()).as_enforced();
    let mut candidate = Candidate::new(index, (&name.kind, &name.name), object, &criteria.baseline, cx)?;
    for ((name, image), container) in &evidence.completed(index, &name.namespace, containers.clone()) {
        if candidate.authored.containers().any(|(_, own)| own.name == *name && own.image == image.name) {
            candidate.search.add(name, image, container.needs(image, evidence.images.get(image)));
        }
    }
    Ok(candidate)
}

/// The workloads with a container that podmend could keep from its work.
///
/// Those that cannot be tried come second, each with its position and the reason.
pub(super) fn candidates<'a>(
    criteria: &'a Criteria,
    reading: &'a Reading,
    evidence: &Evidence,
) -> (Vec<Candidate<'a>>, Vec<(usize, TrialEnding)>) {
    let mut candidates = Vec::new();
    let mut untried = Vec::new();
    for (index, workload) in reading.workloads.iter().enumerate() {
        let has_error = evidence.permission_errors.keys().any(|(own, _)| *own == index);
        let is_in_question = workload.containers_in_question().next().is_some() || has_error;
        if is_in_question && workload.name.on_demand.is_none() {
            match candidate(index, criteria, reading, evidence) {
                Ok(candidate) => candidates.push(candidate),
                Err(reason) => untried.push((index, TrialEnding::Inconclusive(reason))),
            }
        }
    }
    (candidates, untried)
}
