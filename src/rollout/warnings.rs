//! What a person should know before a pod is evicted. No I/O happens here.

use super::Rollout;
use crate::assess::{Assessment, LivePod};
use crate::audit::evidence::Mending;
use crate::pod::resources::{limit, request};
use crate::pod::{Place, Pod, Volume, fields, text};
use crate::workload::WorkloadKind;

/// Each request and limit that is lower in the new pod, with its old value.
fn shrinking(old: &Pod, new: &Pod) -> Vec<String> {
    let mut lines = Vec::new();
    let same_place = |place| old.container(place).map_or(Some(Place::Pod), |container| new.find(&container.name));
    for (before, after) in old.places().filter_map(|place| Some((place, same_place(place)?))) {
        for resource in ["cpu", "memory", "ephemeral-storage"] {
            let path = |side| old.path(before, &format!("resources.{side}.{resource}"));
            let (was, is) = (request(old, before, resource), request(new, after, resource));
            if let Some(was) = was.filter(|_| is < was) {
                lines.push(format!("{} shrinks from {was} to {}", path("requests"), is.unwrap_or_default()));
            }
            let (was, is) = (limit(old, before, resource), limit(new, after, resource));
            if let Some(is) = is.filter(|is| was.is_none_or(|was| *is < was)) {
                let was = was.map_or("no limit".to_owned(), |was| was.to_string());
                lines.push(format!("{} shrinks from {was} to {is}", path("limits")));
            }
        }
    }
    lines
}

/// What a new pod does to its volumes that no later pod takes back.
pub(super) fn lasting_change(old: &Pod, new: &Pod) -> Option<String> {
    let group =
        new.own(Place::Pod, &fields::FS_GROUP).filter(|group| old.own(Place::Pod, &fields::FS_GROUP) != Some(group))?;
    let volumes: Vec<_> = old
        .spec
        .volumes
        .iter()
        .filter(|volume| volume.is_persistent())
        .map(|volume| text::name(&volume.name))
        .collect();
    (!volumes.is_empty()).then(|| {
        format!(
            "fsGroup {group} changes the group and the mode of the files in {}, and a rollback does not change \
             them back",
            volumes.join(", ")
        )
    })
}

impl Rollout<'_> {
    fn is_single(&self, live: &LivePod) -> bool {
        self.replicas_of(live).len() <= 1
    }

    pub(super) fn warnings(
        &self,
        live: &LivePod,
        assessment: &Assessment,
        admitted: &Pod,
        may_hold: bool,
    ) -> Vec<String> {
        let mut warnings = assessment.next.cautions.clone();
        if self.is_single(live) && !self.surges(live) {
            warnings.push(
                "the workload has a single replica, so it is unavailable until the replacement is Ready".to_owned(),
            );
        }
        let is_deployment = self.workload(live).is_some_and(|workload| workload.kind == "Deployment");
        let no_surge = self.obstacle_to_surge(live).filter(|_| self.options.surge && is_deployment);
        warnings.extend(no_surge.map(|reason| format!("--surge does not apply, since {reason}")));
        let no_undo = self.obstacle_to_undo(assessment, may_hold).filter(|_| !self.surges(live));
        warnings.extend(
            no_undo.map(|reason| format!("a failed replacement will not be rolled back automatically, since {reason}")),
        );
        warnings.extend(lasting_change(&assessment.pod, admitted));
        warnings.extend(shrinking(&assessment.pod, admitted));

        let is_scratch = |volume: &&Volume| volume.source == "emptyDir";
        let scratch: Vec<_> =
            live.spec.volumes.iter().filter(is_scratch).map(|volume| text::name(&volume.name)).collect();
        if !scratch.is_empty() {
            warnings.push(format!("the data in these emptyDir volumes is lost: {}", scratch.join(", ")));
        }
        for (name, uid) in assessment.changed_uids() {
            if uid.is_none() || uid != live.reported_user(name).map(|user| user.uid) {
                let uid = uid.map_or_else(|| "that of its image's user".to_owned(), |uid| uid.to_string());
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
                "container {} declares no user, and will not start if its image's USER is root or not numeric",
                text::name(name)
            ));
        }
        if let Some(owner) = assessment.pod.owner().filter(|owner| WorkloadKind::of(owner).is_none()) {
            let members = text::count(self.pods_under(self.top_owner(live).as_ref()).len(), "pod");
            warnings.push(format!(
                "the operator of {} {} recreates the pod from that resource's current spec; check that no pod is \
                 missing now (it has {members})",
                owner.kind, owner.name
            ));
        }
        warnings
    }

    /// The flags that would help with this pod, and were not given.
    pub(super) fn advice(&self, live: &LivePod, assessment: &Assessment) -> Vec<String> {
        let could_surge = !self.options.surge && self.is_single(live) && self.obstacle_to_surge(live).is_none();
        let could_stop = !Mending::all(&assessment.authored, &assessment.next).is_empty();
        let hurts = self.is_single(live)
            || !assessment.changed_uids().is_empty()
            || self.obstacle_to_undo(assessment, true).is_some();
        let all = [
            (could_surge, "--surge would start the new pod before the old one stops"),
            (
                !self.options.trial && !self.surges(live) && could_stop && hurts,
                "--trial would first show whether a copy of the new pod starts",
            ),
        ];
        all.into_iter().filter(|(helps, _)| *helps).map(|(_, advice)| advice.to_owned()).collect()
    }
}
