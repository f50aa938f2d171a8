//! `rollout --trial`: tries a copy of each workload's next pod, and leaves the workloads whose copy fails.

use anyhow::Result;

use super::{Entry, Left, Rollout, RolloutPlan};
use crate::cluster::interrupts::Interrupts;
use crate::cluster::state::Overrides;
use crate::pod::Pod;
use crate::trial::{Candidate, TrialEnding, client};

/// The workloads of a plan that can be tried, and why each of the others cannot.
pub fn candidates<'p>(
    rollout: &'p Rollout<'_>,
    plan: &'p RolloutPlan,
) -> (Vec<Candidate<'p>>, Vec<(usize, TrialEnding)>) {
    let baseline = &rollout.baseline;
    let cx = |pod: &Pod| rollout.survey.state.context(baseline, rollout.namespace, pod, None, Overrides::default());
    let mut candidates = Vec::new();
    let mut untried = Vec::new();
    for (index, entry) in plan.entries.iter().enumerate() {
        let Entry::Replace(replace) = entry else { continue };
        match Candidate::new(index, (&replace.workload.kind, &replace.workload.name), &replace.submitted, baseline, cx)
        {
            Ok(mut candidate) => {
                candidate.search.tries_wider_modes = replace.tries_wider_modes;
                candidates.push(candidate);
            }
            Err(reason) => untried.push((index, TrialEnding::Inconclusive(reason))),
        }
    }
    (candidates, untried)
}

/// Changes an entry of the plan by its trial. Returns a line about that, and whether its pods are now left.
fn take_in(entry: &mut Entry, ending: TrialEnding) -> Option<(String, bool)> {
    let Entry::Replace(replace) = entry else { return None };
    let title = format!("{} {}", replace.workload.kind, replace.workload.name);
    let ending = match ending {
        TrialEnding::Started { wider_modes: None, .. } if replace.tries_wider_modes => {
            TrialEnding::Inconclusive("no copy could be restarted with the modes that its fsGroup gives".to_owned())
        }
        other => other,
    };
    let reason = match (ending, &replace.needs_trial) {
        (TrialEnding::Started { wider_modes: Some(Err(failure)), .. }, risk) => format!(
            "in the trial, a copy did not restart with the modes that its fsGroup gives: {}. So {}",
            failure.line(),
            risk.as_deref().unwrap_or_default()
        ),
        (TrialEnding::Started { .. }, _) => {
            replace.has_passed_trial = true;
            return Some((format!("a mended copy of {title} started in the trial"), false));
        }
        (TrialEnding::Inconclusive(why) | TrialEnding::AsFarAsControl { why, .. }, None) => {
            return Some((
                format!("the trial of {title} was inconclusive, so it is replaced as without one: {why}"),
                false,
            ));
        }
        (TrialEnding::Inconclusive(why) | TrialEnding::AsFarAsControl { why, .. }, Some(risk)) => {
            format!("{risk}. Its trial was inconclusive: {why}. To replace it all the same, give --allow-at-risk")
        }
        (TrialEnding::Failed(_, failure), _) => {
            format!("in the trial, a copy of the pod runs unmended, but fails when mended: {}", failure.line())
        }
    };
    let names: Vec<String> = replace.pods.iter().map(|live| live.name().to_owned()).collect();
    let line = format!("leave {}: {reason}", names.join(", "));
    *entry = Entry::Leave { names, reason: Left::Because(reason) };
    Some((line, true))
}

/// Runs the trials, and changes the plan. Returns a line about each workload, and whether its pods are now left.
pub async fn run(
    rollout: &Rollout<'_>,
    plan: &mut RolloutPlan,
    options: &client::Options,
    interrupts: &Interrupts,
) -> Result<Vec<(String, bool)>> {
    let (candidates, mut endings) = candidates(rollout, plan);
    endings.extend(client::run(&rollout.cluster.client, &candidates, options, interrupts).await?);
    endings.sort_by_key(|(index, _)| *index);
    Ok(endings.into_iter().filter_map(|(index, ending)| take_in(&mut plan.entries[index], ending)).collect())
}
