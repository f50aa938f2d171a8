//! `rollout --trial`: tries a copy of each workload's next pod, and leaves the workloads whose copy fails.

use anyhow::Result;

use super::{Entry, Left, Plan, Rollout};
use crate::assess::state::Overrides;
use crate::audit::trial::{Candidate, Ending};
use crate::evidence::trial;
use crate::pod::Pod;

impl Rollout<'_> {
    /// The workloads of a plan that can be tried, and why each of the others cannot.
    pub fn candidates<'p>(&'p self, plan: &'p Plan) -> (Vec<Candidate<'p>>, Vec<(usize, Ending)>) {
        let (mut candidates, mut left) = (Vec::new(), Vec::new());
        for (index, entry) in plan.entries.iter().enumerate() {
            let Entry::Replace(replace) = entry else { continue };
            let cx =
                |pod: &Pod| self.survey.state.context(&self.baseline, self.namespace, pod, None, Overrides::default());
            match Candidate::new(
                index,
                (&replace.workload.kind, &replace.workload.name),
                &replace.submitted,
                &self.baseline,
                cx,
            ) {
                Ok(candidate) => candidates.push(candidate),
                Err(reason) => left.push((index, Ending::Inconclusive(reason))),
            }
        }
        (candidates, left)
    }

    /// Runs the trials, and changes the plan. Returns a line about each workload, and whether its copy failed.
    pub async fn try_first(&self, plan: &mut Plan, options: &trial::Options) -> Result<Vec<(String, bool)>> {
        let (candidates, mut endings) = self.candidates(plan);
        endings.extend(trial::run(&self.client, &candidates, options).await?);
        endings.sort_by_key(|(index, _)| *index);
        let mut lines = Vec::new();
        for (index, ending) in endings {
            let Entry::Replace(replace) = &plan.entries[index] else { continue };
            let title = format!("{} {}", replace.workload.kind, replace.workload.name);
            lines.push(match ending {
                Ending::Proved(_) => (format!("a mended copy of {title} started in the trial"), false),
                Ending::Inconclusive(reason) => (
                    format!("the trial of {title} was inconclusive, so its pods are replaced as planned: {reason}"),
                    false,
                ),
                Ending::Failed(_, failure) => {
                    let names: Vec<String> = replace.pods.iter().map(|live| live.name().to_owned()).collect();
                    let reason = format!(
                        "in the trial, a copy of the pod runs unmended, but fails when mended: {}",
                        failure.line()
                    );
                    let line = format!("leave {}: {reason}", names.join(", "));
                    plan.entries[index] = Entry::Leave { names, reason: Left::Because(reason) };
                    (line, true)
                }
            });
        }
        Ok(lines)
    }
}
