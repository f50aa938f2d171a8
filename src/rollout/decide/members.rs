//! In which order pods are replaced, and whether the other pods of an owner can spare one.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use serde_json::Value;

use super::snapshot::{Snapshot, is_unobserved, ordinal, wanted_pods};
use crate::baseline::presets::{Handover, Member};
use crate::live::{Assessment, LivePod};
use crate::pod::{Container, Mount, Owner, Spec, names, text};
use crate::rollout::LEASE;

/// The labels that the workloads of one application share, such as a chart's primary and its replicas.
const APPLICATION_LABELS: [&str; 4] = ["app.kubernetes.io/instance", "app.kubernetes.io/name", "release", "app"];

/// Why a pod's turn has to wait.
#[derive(Debug, PartialEq, Eq)]
pub enum Wait {
    Because(String),
    /// Another pod has yet to be Ready for long enough, which needs only time.
    Settling(String),
}

/// The containers that may be a pod's database: the first with a claim, and the first with a readiness probe too.
///
/// XtraDB has a container for its logs first, and of MongoDB's only the agent has a probe.
fn databases(spec: &Spec) -> Vec<&str> {
    let is_claim = |mount: &Mount| spec.volumes.iter().any(|it| it.name == mount.name && it.claim_name().is_some());
    let mut candidates: Vec<&Container> =
        spec.containers.iter().filter(|container| container.volume_mounts.iter().any(is_claim)).collect();
    if candidates.is_empty() {
        candidates.extend(spec.containers.first());
    }
    let probed = candidates.iter().find(|container| container.readiness_probe.is_some());
    candidates.first().into_iter().chain(probed).map(|container| container.name.as_str()).collect()
}

fn is_container_ready(live: &LivePod, name: &str) -> bool {
    !live.is_terminating() && live.statuses().any(|status| status.name == name && status.ready)
}

/// Whether a pod's database may be serving, as it does even while a sidecar keeps the pod from being Ready.
pub fn is_working(live: &LivePod) -> bool {
    live.is_ready() || databases(&live.spec).iter().any(|name| is_container_ready(live, name))
}

/// Whether it is serving, whichever of those containers it is.
pub fn is_surely_working(live: &LivePod) -> bool {
    live.is_ready() || databases(&live.spec).iter().all(|name| is_container_ready(live, name))
}

fn is_working_primary(snapshot: Snapshot<'_>, live: &LivePod) -> bool {
    is_working(live) && snapshot.is_primary(live)
}

/// The pods that need a restart, owner by owner: those that are down first, then from the highest ordinal, and the
/// primary last.
pub fn stale_pods(snapshot: Snapshot<'_>, selected: Vec<LivePod>) -> Vec<(LivePod, Assessment)> {
    let mut pods = Vec::new();
    for live in selected.into_iter().filter(|live| !live.is_finished() && !live.is_terminating()) {
        let assessment = snapshot.assess(&live);
        if !assessment.stale.is_empty() {
            pods.push((live, assessment));
        }
    }
    pods.sort_by_cached_key(|(live, _)| {
        let owner = Owner::of(&live.metadata).map(|owner| owner.name);
        let name = live.name().to_owned();
        // A StatefulSet makes no pod while one with a lower ordinal is down.
        let order = if live.is_ready() { (None, Reverse(ordinal(&name))) } else { (ordinal(&name), Reverse(None)) };
        let is_primary = is_working_primary(snapshot, live);
        (snapshot.top_owner(live), is_primary, live.is_ready(), owner, order, name)
    });
    pods
}

/// The position of the pod whose turn it is: the first, unless that has become the primary and another of its owner or
/// its cluster waits too.
pub fn next_turn<'p>(snapshot: Snapshot<'_>, waiting: impl Iterator<Item = &'p LivePod>) -> usize {
    let waiting: Vec<&LivePod> = waiting.collect();
    let Some(first) = waiting.first() else { return 0 };
    let peers = snapshot.peers(first);
    let is_related = |live: &LivePod| {
        snapshot.top_owner(live) == snapshot.top_owner(first) || peers.iter().any(|peer| peer.uid() == live.uid())
    };
    let is_primary =
        |planned: &LivePod| snapshot.pod(planned.uid()).is_some_and(|live| is_working_primary(snapshot, live));
    waiting.iter().position(|live| is_related(live) && !is_primary(live)).unwrap_or(0)
}

/// What ties a pod to others. Two pods that have any of it in common are never replaced at the same time.
pub fn ties(snapshot: Snapshot<'_>, live: &LivePod) -> BTreeSet<String> {
    let of_owner = format!("owner {}", snapshot.top_owner(live).uid);
    let of_cluster = Member::of(&live.view()).map(|member| format!("cluster {}", member.cluster_id()));
    let of_claims = live.spec.volumes.iter().filter_map(|volume| Some(format!("claim {}", volume.claim_name()?)));
    let of_labels =
        APPLICATION_LABELS.iter().filter_map(|name| Some(format!("label {name}={}", live.labels().get(*name)?)));
    [of_owner].into_iter().chain(of_cluster).chain(of_claims).chain(of_labels).collect()
}

/// The names of the other members of a pod's cluster that are Ready and need no restart.
pub fn mended_peers<'a>(snapshot: Snapshot<'a>, live: &LivePod) -> Vec<&'a str> {
    let is_mended = |peer: &&LivePod| peer.is_ready() && snapshot.assess(peer).stale.is_empty();
    snapshot.peers(live).into_iter().filter(is_mended).map(LivePod::name).collect()
}

/// What has to happen before a pod goes, if it is a primary that is up.
pub fn handover(snapshot: Snapshot<'_>, live: &LivePod) -> Option<Handover> {
    if !is_working_primary(snapshot, live) {
        return None;
    }
    let member = Member::of(&live.view())?;
    let mended = mended_peers(snapshot, live).first().copied();
    member.handover(snapshot.namespace, mended.or(snapshot.peers(live).first().map(|peer| peer.name())))
}

/// Whether another member has to become the primary before this pod goes.
pub fn needs_switchover(snapshot: Snapshot<'_>, live: &LivePod) -> bool {
    matches!(handover(snapshot, live), Some(Handover::Patroni { .. } | Handover::Switchover(_)))
}

pub fn switch_over_yourself(command: &str) -> String {
    format!("Once the other members are mended, switch over with `{command}`, and run the rollout again")
}

/// Why a pod is left for its role or its budgets. `budget` says why those would never allow its eviction.
pub fn obstacle_to_eviction(handover: Option<&Handover>, budget: Option<String>) -> Option<String> {
    match handover {
        None => budget,
        // Its budget is for the primary alone, or else it is looked at again after the switchover.
        Some(Handover::Patroni { .. }) => None,
        Some(Handover::Switchover(command)) => Some(format!("it is the primary. {}", switch_over_yourself(command))),
        Some(Handover::Restart(command)) => {
            Some(format!("{}. It is its cluster's only member, so have its operator restart it: {command}", budget?))
        }
    }
}

/// Why a member is left without the user's own test, if a rollout could not tell when the next one may go.
pub fn need_of_test(snapshot: Snapshot<'_>, live: &LivePod) -> Option<String> {
    let unshown = Member::of(&live.view())?.ready_does_not_show()?;
    (!snapshot.peers(live).is_empty()).then(|| {
        format!(
            "the next member could go too early, since Ready does not show {unshown}. Give --verify with a command that \
             waits for that, or give --allow-at-risk and a long --settle"
        )
    })
}

/// Says that an operator has fewer pods than before, and how to make podmend forget that number.
pub fn missing_members(present: usize, before: usize, namespace: &str) -> String {
    format!(
        "its owner has {present} of the {before} pods that it had before an earlier eviction; if it was scaled down \
         on purpose, run `kubectl annotate lease {LEASE} -n {namespace} {}-`",
        names::MEMBERS
    )
}

/// Why an operator would not bring back just the pod that goes, as far as its resource shows.
pub fn obstacle_in_operator(snapshot: Snapshot<'_>, owner: &Owner, resource: &Value) -> Option<String> {
    let title = format!("{} {}", owner.kind, text::name(&owner.name));
    if is_unobserved(resource) {
        return Some(format!("its operator has not yet acted on the latest change of {title}"));
    }
    // Operators have no common field for their number of pods. These are the usual ones.
    let spec = &resource["spec"];
    let listed = spec["pods"].as_array().map(|pods| pods.len() as u64);
    let wanted = ["replicas", "instances", "size"].into_iter().find_map(|key| spec[key].as_u64()).or(listed)?;
    let present = snapshot.members(owner).len() as u64;
    (present < wanted).then(|| format!("{title} has {present} of its {wanted} pods, so it cannot spare another"))
}

/// A workload that has fewer pods than it asks for.
pub struct Short<'a> {
    pub workload: &'a Owner,
    present: u64,
    wanted: u64,
}

/// Each such workload of a pod's top owner, or of its cluster.
pub fn short_workloads<'a>(snapshot: Snapshot<'a>, live: &LivePod) -> Vec<Short<'a>> {
    let member = Member::of(&live.view());
    let pods = snapshot.peers(live).into_iter().chain([live]);
    let top_owners: BTreeSet<String> = pods.map(|pod| snapshot.top_owner(pod).uid).collect();
    let short = snapshot.workloads.iter().filter_map(|(workload, object)| {
        let has_same_owner = top_owners.contains(&snapshot.state.chain(Some(&workload.this)).last()?.uid);
        // A workload that has no pod at all is known only by its template.
        if !has_same_owner && !member.as_ref().is_some_and(|member| member.shares_cluster_with(&workload.pod)) {
            return None;
        }
        let wanted = wanted_pods(object)?;
        let present = snapshot.replicas(&workload.this).len() as u64;
        (present < wanted).then_some(Short { workload: &workload.this, present, wanted })
    });
    short.collect()
}

/// The other pods of the same top owner, or of the same cluster.
pub fn others<'a>(snapshot: Snapshot<'a>, live: &LivePod) -> Vec<&'a LivePod> {
    let members = snapshot.members(&snapshot.top_owner(live));
    members.into_iter().chain(snapshot.peers(live)).filter(|other| other.uid() != live.uid()).collect()
}

/// Whether a pod's own condition shows that it has been Ready for this long.
pub fn has_been_ready_for(live: &LivePod, duration: Duration, now: Timestamp) -> bool {
    let Some(ready) = live.condition("Ready") else { return false };
    let since = ready.last_transition_time.as_ref().or(live.metadata.creation_timestamp.as_ref());
    since.is_some_and(|since| now.duration_since(since.0).try_into().unwrap_or(Duration::ZERO) >= duration)
}

/// Why the other pods of the same top owner, or of the same cluster, cannot spare this one now.
///
/// `before` is how many there were before an eviction whose replacement was never seen.
pub fn reason_to_wait(
    snapshot: Snapshot<'_>,
    live: &LivePod,
    before: Option<usize>,
    is_already_down: impl Fn(&LivePod) -> bool,
    has_settled: impl Fn(&LivePod) -> bool,
) -> Option<Wait> {
    let mut others = others(snapshot, live);
    // Pods that podmend's changes keep from running would wait for each other for ever.
    if is_already_down(live) {
        others.retain(|other| !is_already_down(other));
    }
    if let Some(down) = others.iter().find(|other| !other.is_ready()) {
        return Some(Wait::Because(format!("{} is not Ready", down.name())));
    }
    let present = snapshot.members(&snapshot.top_owner(live)).len();
    if let Some(before) = before.filter(|before| present < *before) {
        return Some(Wait::Because(missing_members(present, before, snapshot.namespace)));
    }
    // A StatefulSet makes no further pod while one is down, so a pod that is down does not wait for missing ones.
    if live.is_ready()
        && let Some(Short { workload, present, wanted }) = short_workloads(snapshot, live).first()
    {
        return Some(Wait::Because(format!("{} {} has {present} of its {wanted} pods", workload.kind, workload.name)));
    }
    let unsettled = others.iter().find(|other| !has_settled(other))?;
    Some(Wait::Settling(format!("{} has not yet been Ready for the --settle time", unsettled.name())))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::fixture::Fixture;
    use super::*;

    #[test]
    fn a_pod_waits_for_a_member_that_is_down_missing_or_new() {
        let mut fixture = Fixture::workload("StatefulSet", "replicas: 2", "", 2);
        let wait = |fixture: &Fixture, before, has_settled| {
            reason_to_wait(fixture.snapshot(), &fixture.pods[0], before, |_| false, |_| has_settled)
        };
        assert_eq!(wait(&fixture, None, true), None);
        assert!(matches!(wait(&fixture, None, false), Some(Wait::Settling(_))));
        assert_eq!(wait(&fixture, Some(3), true), Some(Wait::Because(missing_members(2, 3, "db"))));
        fixture.pods[1].status.conditions = None;
        assert_eq!(wait(&fixture, None, true), Some(Wait::Because("db-1 is not Ready".to_owned())));
        fixture.pods.pop();
        assert_eq!(wait(&fixture, None, true), Some(Wait::Because("StatefulSet db has 1 of its 2 pods".to_owned())));
    }

    #[test]
    fn the_database_need_not_be_the_first_container() {
        let [mount, probe] = ["volumeMounts: [{name: data, mountPath: /data}]", "readinessProbe: {}"];
        for containers in [
            format!("{{name: logs, {mount}}}, {{name: db, {mount}, {probe}}}"),
            format!("{{name: proxy, {probe}}}, {{name: db, {mount}}}"),
            format!("{{name: db, {mount}}}, {{name: agent, {mount}, {probe}}}"),
            format!("{{name: db, {mount}}}, {{name: backup, {mount}}}"),
        ] {
            let spec = format!(
                "containers: [{containers}], volumes: [{{name: data, persistentVolumeClaim: {{claimName: a}}}}]"
            );
            let fixture = Fixture::workload("StatefulSet", "", &spec, 1);
            let found = databases(&fixture.pods[0].spec);
            assert!(found.contains(&"db") && !found.contains(&"proxy") && !found.contains(&"backup"), "{containers}");
        }
    }

    #[test]
    fn a_pod_with_one_of_two_possible_databases_up_may_work_and_is_not_relied_on() {
        let mount = "volumeMounts: [{name: data, mountPath: /data}]";
        let spec = format!(
            "containers: [{{name: logs, {mount}}}, {{name: db, {mount}, readinessProbe: {{}}}}],
             volumes: [{{name: data, persistentVolumeClaim: {{claimName: a}}}}]"
        );
        let mut live = Fixture::workload("StatefulSet", "", &spec, 1).pods.remove(0);
        live.status.conditions = None;
        live.status.container_statuses = serde_json::from_value(json!([{"name": "logs", "ready": true}])).unwrap();
        assert_eq!((is_working(&live), is_surely_working(&live)), (true, false));
    }

    #[test]
    fn an_operator_that_lacks_a_pod_or_has_a_change_pending_cannot_spare_one() {
        let fixture = Fixture::workload("Cluster", "", "", 2);
        let owner = fixture.snapshot().workload(&fixture.pods[0]);
        let obstacle = |resource| obstacle_in_operator(fixture.snapshot(), &owner, &resource);
        assert_eq!(obstacle(json!({"spec": {"instances": 2}})), None);
        assert_eq!(obstacle(json!({"spec": {"size": "large"}})), None);
        assert!(obstacle(json!({"spec": {"instances": 3}})).unwrap().contains("has 2 of its 3 pods"));
        assert!(obstacle(json!({"spec": {"pods": [{}, {}, {}]}})).unwrap().contains("has 2 of its 3 pods"));
        let pending = json!({"metadata": {"generation": 2}, "status": {"observedGeneration": 1}});
        assert!(obstacle(pending).unwrap().contains("not yet acted"));
    }
}
