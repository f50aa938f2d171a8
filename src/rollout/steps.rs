//! The order of a rollout, and the warnings that go with each pod. No I/O happens here.

use std::cmp::Reverse;

use super::Rollout;
use crate::assess::{Assessment, LivePod};
use crate::pod::{Owner, text};
use crate::workload::WorkloadKind;

/// One pod that needs a restart.
pub struct Step {
    pub live: LivePod,
    pub assessment: Assessment,
}

fn ordinal(name: &str) -> Option<u64> {
    name.rsplit_once('-')?.1.parse().ok()
}

impl Rollout<'_> {
    /// The top-most known owner. Its pods may form one cluster, so only one of them may be down at a time.
    pub(super) fn top_owner(&self, live: &LivePod) -> Option<Owner> {
        self.survey.chain(Owner::of(&live.metadata).as_ref()).last().cloned()
    }

    /// The UID of the highest built-in workload above a pod, or else of its direct owner.
    pub(super) fn workload(&self, live: &LivePod) -> Option<String> {
        self.survey.workload_above(Owner::of(&live.metadata).as_ref()).map(|owner| owner.uid.clone())
    }

    /// The pods under a top owner that are meant to keep running.
    pub(super) fn pods_under(&self, top_owner: Option<&Owner>) -> Vec<&LivePod> {
        // A built-in workload replaces a failed pod and may leave it lying. Under an operator it is a member that is down.
        let is_replaced = |live: &LivePod| {
            live.is_finished() && Owner::of(&live.metadata).is_some_and(|owner| WorkloadKind::of(&owner).is_some())
        };
        let has_same_owner =
            |live: &LivePod| self.top_owner(live).map(|top| top.uid).as_ref() == top_owner.map(|top| &top.uid);
        self.pods.iter().filter(|live| !live.spec.runs_once() && !is_replaced(live) && has_same_owner(live)).collect()
    }

    /// The pods that need a restart, owner by owner: those that are down first, then from the highest ordinal.
    pub(super) fn steps(&self, selected: &[LivePod]) -> Vec<Step> {
        let step = |live: &LivePod| Step { assessment: self.assess(live), live: live.clone() };
        let mut steps: Vec<Step> =
            selected.iter().filter(|live| !live.is_finished() && !live.is_terminating()).map(step).collect();
        steps.retain(|step| !step.assessment.stale.is_empty());
        steps.sort_by_cached_key(|Step { live, .. }| {
            let owner = Owner::of(&live.metadata).map(|owner| owner.name);
            (self.top_owner(live), live.is_ready(), owner, Reverse(ordinal(live.name())), live.name().to_owned())
        });
        steps
    }

    /// What a person should know before this pod is evicted.
    pub(super) fn warnings(&self, Step { live, assessment }: &Step) -> Vec<String> {
        let mut warnings = assessment.next.cautions.clone();

        if self
            .pods_under(self.top_owner(live).as_ref())
            .iter()
            .filter(|member| self.workload(member) == self.workload(live))
            .count()
            <= 1
        {
            warnings.push("it is a single replica, which is down until its replacement is Ready".to_owned());
        }
        let scratch: Vec<_> = live
            .spec
            .volumes
            .iter()
            .filter(|v| v.source == "emptyDir")
            .map(|volume| text::name(&volume.name))
            .collect();
        if !scratch.is_empty() {
            warnings.push(format!("the data in these emptyDir volumes is lost: {}", scratch.join(", ")));
        }
        for (name, uid) in assessment.changed_uids() {
            if uid.is_none() || uid != live.reported_user(name).map(|user| user.uid) {
                let uid = uid.map_or_else(|| "its image's".to_owned(), |uid| uid.to_string());
                warnings.push(format!(
                    "the UID of {} changes to {uid}, so it may be unable to use the files that it wrote",
                    text::name(name)
                ));
            }
        }
        let newly_runs_as_non_root =
            |name: &&String| assessment.pod.find(name).is_some_and(|place| !assessment.pod.runs_as_non_root(place));
        for name in assessment.next.unverified.iter().filter(newly_runs_as_non_root) {
            warnings.push(format!(
                "{} declares no user, and will not start if its image's is root or a name",
                text::name(name)
            ));
        }
        if let Some(owner) = assessment.pod.owner().filter(|owner| WorkloadKind::of(owner).is_none()) {
            let members = text::count(self.pods_under(self.top_owner(live).as_ref()).len(), "pod");
            warnings.push(format!("the operator of {} {} recreates it from its current spec; make sure that {members} is all that it should have", owner.kind, owner.name));
        }
        warnings
    }
}
