//! What a person should know about a replacement that podmend is going to make.

use super::method::{self, Method, Wishes};
use super::risk;
use super::snapshot::{Snapshot, operator_of};
use crate::live::{Assessment, LivePod};
use crate::pod::resources::{limit, request};
use crate::pod::{Place, Pod, fields, text};

/// Each request and limit that is lower in the new pod, with its old value.
fn shrinking(old: &Pod, new: &Pod) -> Vec<String> {
    let mut lines = Vec::new();
    let same_place = |place| old.container(place).map_or(Some(Place::Pod), |container| new.find(&container.name));
    for (before, after) in old.places().filter_map(|place| Some((place, same_place(place)?))) {
        for resource in ["cpu", "memory", "ephemeral-storage"] {
            let path = |side| old.path(before, crate::pod::Path::new(["resources", side, resource]));
            let was = request(old, before, resource);
            let is = request(new, after, resource);
            if is < was
                && let Some(was) = was
            {
                lines.push(format!("{} shrinks from {was} to {}", path("requests"), is.unwrap_or_default()));
            }
            let was = limit(old, before, resource);
            let is = limit(new, after, resource);
            if let Some(is) = is.filter(|is| was.is_none_or(|was| *is < was)) {
                let was = was.map_or("no limit".to_owned(), |was| was.to_string());
                lines.push(format!("{} shrinks from {was} to {is}", path("limits")));
            }
        }
    }
    lines
}

/// What a new pod does to its volumes that no later pod takes back.
pub fn lasting_change(old: &Pod, new: &Pod) -> Option<String> {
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

fn is_single(snapshot: Snapshot<'_>, live: &LivePod) -> bool {
    snapshot.replicas(&snapshot.workload(live)).len() <= 1
}

/// What the way of replacing a pod means for its workload.
pub fn about_method(snapshot: Snapshot<'_>, live: &LivePod, method: Method, wishes: Wishes) -> Vec<String> {
    let mut warnings = Vec::new();
    if is_single(snapshot, live) && method != Method::RollingUpdate {
        warnings
            .push("the workload has a single replica, so it is unavailable until the replacement is Ready".to_owned());
    }
    if wishes.surge && snapshot.workload(live).kind == "Deployment" {
        let obstacle = method::obstacle_to_surge(snapshot, live, wishes);
        warnings.extend(obstacle.map(|reason| format!("--surge does not apply, since {reason}")));
    }
    if let Some(owner) = operator_of(live) {
        let members = text::count(snapshot.members(&owner).len(), "pod");
        warnings.push(format!(
            "the operator of {} {}, which has {members}, recreates the pod from that resource's current spec",
            owner.kind, owner.name
        ));
    }
    warnings
}

/// What the baseline file's rules change besides hardening.
pub fn about_changes(live: &LivePod, assessment: &Assessment, admitted: &Pod) -> Vec<String> {
    let mut warnings = assessment.next.cautions.clone();
    warnings.extend(lasting_change(&assessment.pod, admitted));
    warnings.extend(shrinking(&assessment.pod, admitted));
    for (name, uid) in assessment.changed_uids() {
        if uid.is_none() || uid != live.reported_user(name).map(|user| user.uid) {
            let uid = uid.map_or_else(|| "that of its image's user".to_owned(), |uid| uid.to_string());
            warnings.push(format!(
                "the UID of {} changes to {uid}, so it may be unable to use the files that it wrote",
                text::name(name)
            ));
        }
    }
    warnings
}

/// The flags that would shorten or prevent a workload's downtime, and were not given.
pub fn advice(
    snapshot: Snapshot<'_>,
    live: &LivePod,
    assessment: &Assessment,
    wishes: Wishes,
    has_trial: bool,
) -> Vec<String> {
    let mut advice = Vec::new();
    let can_surge = method::obstacle_to_surge(snapshot, live, wishes).is_none();
    if can_surge && wishes.surge {
        return advice;
    }
    if can_surge && is_single(snapshot, live) {
        advice.push("--surge would start the new pod before the old one stops".to_owned());
    }
    let would_hurt = is_single(snapshot, live) || !assessment.changed_uids().is_empty();
    if !has_trial && would_hurt && risk::change_that_can_stop(assessment).is_some() {
        advice.push("--trial would first show whether a copy of the new pod starts".to_owned());
    }
    advice
}
