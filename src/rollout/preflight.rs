//! Whether one pod should be evicted: something must recreate it, with nothing else changed, and better.

use anyhow::Result;
use serde_json::Value;

use super::Rollout;
use crate::assess::replacement::NotEvictable;
use crate::assess::{Assessment, LivePod, ratchet};
use crate::cluster::survey;
use crate::pod::{Container, Pod, text};
use crate::standards;

/// Why a pod that needs a restart is left.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Left {
    /// Such a pod is never evicted.
    ByDesign(&'static str),
    /// Something has to be put right first.
    Because(String),
}

impl Left {
    pub fn reason(&self) -> &str {
        match self {
            Self::ByDesign(reason) => reason,
            Self::Because(reason) => reason,
        }
    }
}

/// The pod that would take another's place.
pub(super) struct Replacement {
    /// As its owner would submit it.
    pub submitted: Value,
    /// As the API server would store it.
    pub admitted: Pod,
}

impl Rollout<'_> {
    /// Whether a new pod has more of what the baseline gives than an old one.
    pub(super) fn is_better(new: &Assessment, old: &Assessment) -> bool {
        new.stale.len() < old.stale.len()
    }

    /// What speaks against the pod that a dry run gave.
    fn fault_in(&self, new: &Assessment, live: &LivePod, old: &Assessment) -> Option<String> {
        let has_other_image = |(_, container): &(_, &Container)| {
            old.pod
                .find(&container.name)
                .and_then(|at| old.pod.container(at))
                .is_some_and(|was| was.image != container.image)
        };
        if let Some((_, container)) = new.pod.containers().find(has_other_image) {
            let (name, image) = (text::name(&container.name), text::name(&container.image));
            return Some(format!("its replacement would also change the image of {name} to {image}"));
        }
        let cx = self.context(live);
        // The dry run passes for a user who is exempt from Pod Security, and the owner's controller is not.
        if let Some(violation) =
            self.policy().enforced_level().and_then(|level| standards::check(&new.pod, level, cx.version).pop())
        {
            return Some(format!("Pod Security would refuse its replacement: {}", violation.line()));
        }
        let violations = |pod| standards::check(pod, cx.level, cx.version);
        if let Some(added) = ratchet::added(&violations(&new.pod), &violations(&old.pod)).first() {
            return Some(format!("its replacement would have a new Pod Security violation: {}", added.line()));
        }
        (!Self::is_better(new, old)).then(|| {
            "its replacement would not be mended in a dry run; check that podmend is running and uses this \
             baseline file"
                .to_owned()
        })
    }

    /// A pod's replacement, or why the pod is to be left, going by a dry run on the API server.
    ///
    /// With `as_if_lifted`, a hold that this run is going to lift does not count.
    pub(super) async fn preflight(
        &mut self,
        live: &LivePod,
        assessment: &Assessment,
        as_if_lifted: bool,
    ) -> Result<Result<Replacement, Left>> {
        if let Some(reason) = NotEvictable::of(&assessment.pod) {
            return Ok(Err(Left::ByDesign(reason.reason())));
        }
        let left = |reason: String| Ok(Err(Left::Because(reason)));
        let holds = self.policy().holds;
        let held = holds.of(&assessment.pod);
        if let Some(owner) = held.as_ref().filter(|owner| !as_if_lifted || !self.holds_to_lift().contains(owner)) {
            return left(holds.explain(owner, self.namespace));
        }
        let submitted = match self.next_pod(live, assessment).await? {
            Ok(submitted) => submitted,
            Err(reason) => return left(reason),
        };
        let mut sent = submitted.clone();
        if let Some(name) = sent.pointer_mut("/metadata/ownerReferences/0/name").filter(|_| held.is_some()) {
            *name = "not-held".into();
        }
        let mut next = match survey::dry_run(&self.client, self.namespace, &sent).await {
            Ok(next) => next,
            Err(error) if error.code().is_some_and(|code| code != 401) => {
                let refusal = survey::without_generated_name(&error);
                let is_full = refusal.contains("exceeded quota");
                let hint = if is_full {
                    "; the dry run counts against the quota in addition to the old pod, so raise the quota to \
                     fit one more pod"
                } else {
                    ""
                };
                return left(format!("a dry run of its replacement was refused: {refusal}{hint}"));
            }
            Err(error) => return Err(error.into()),
        };
        next.status.phase.clone_from(&live.status.phase);
        let new = self.assess(&next);
        match self.fault_in(&new, live, assessment) {
            Some(fault) => left(fault),
            None => Ok(Ok(Replacement { submitted, admitted: new.pod })),
        }
    }
}
