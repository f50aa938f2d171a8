//! What an undo has to do next.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::members::{has_been_ready_for, is_surely_working, is_working, needs_switchover, others, short_workloads};
use super::method::{harm_of_eviction, has_recreate_strategy};
use super::snapshot::{Snapshot, first_ordinal, ordinal, wanted_pods};
use super::step::Restart;
use super::watch::{Watch, is_mended};
use crate::live::LivePod;
use crate::pod::Owner;

pub enum Action<'a> {
    SetHold,
    /// Under `Recreate`, the earlier ReplicaSet would not wait for a pod of its own.
    AwaitOldPod,
    RestoreTemplate(&'a Value),
    /// The way to replace failed pods that must not overlap with the next.
    Restart(&'a Value, Vec<&'a LivePod>),
    /// These pods are not Ready, so no budget counts them.
    Remove(Vec<&'a LivePod>),
    /// This pod has crashed and is Ready again, and the others can spare it.
    Evict(&'a LivePod),
    GiveUp(&'static str),
}

/// Whether a pod's StatefulSet lacks only later pods, which it does not make until this one is Ready.
fn holds_up_its_set(snapshot: Snapshot<'_>, live: &LivePod) -> bool {
    let workload = snapshot.workload(live);
    let Some((_, set)) = snapshot.object(&workload) else { return false };
    let replicas = snapshot.replicas(&workload);
    let own = ordinal(live.name());
    let earlier = replicas.iter().filter(|other| ordinal(other.name()) < own).count() as u64;
    let has_all_earlier = own == Some(first_ordinal(set) + earlier);
    let is_short = wanted_pods(set) > Some(replicas.len() as u64);
    let is_ordered = workload.kind == "StatefulSet" && set["spec"]["podManagementPolicy"] != "Parallel";
    is_ordered && !live.is_ready() && has_all_earlier && is_short
}

/// Gets rid of the failing pods, without taking down one that the others still need.
fn removal<'a>(
    watch: &Watch,
    snapshot: Snapshot<'a>,
    failing: Vec<&'a LivePod>,
    settle: Duration,
    now: Timestamp,
) -> Option<Action<'a>> {
    let would_overlap = |live: &&LivePod| {
        let is_of_another_template = Owner::of(&live.metadata).as_ref() != Some(&watch.step.owner);
        is_of_another_template && harm_of_eviction(snapshot, live, None).is_some()
    };
    if failing.iter().any(would_overlap) {
        return Some(Action::GiveUp("its workload has changed since, so that two pods could run at once"));
    }
    let down: Vec<&LivePod> = failing.iter().copied().filter(|live| !is_working(live)).collect();
    if !down.is_empty() {
        return Some(Action::Remove(down));
    }
    if failing.iter().any(|live| needs_switchover(snapshot, live)) {
        return Some(Action::GiveUp("the pod that has failed is the primary now, so switch over before you delete it"));
    }
    // A StatefulSet makes no pod while one with a lower ordinal is not Ready.
    let first = *failing.iter().min_by_key(|live| (live.is_ready(), ordinal(live.name())))?;
    let peers = snapshot.peers(first);
    let may_be_member = |other: &LivePod| {
        let workload = snapshot.workload(other);
        workload.uid == watch.step.workload.uid
            || workload.kind != "Deployment"
            || peers.iter().any(|peer| peer.uid() == other.uid())
    };
    let can_do_without_it = |other: &LivePod| {
        if other.is_ready() {
            let is_failing = failing.iter().any(|live| live.uid() == other.uid());
            return is_failing || watch.has_settled(other) || has_been_ready_for(other, settle, now);
        }
        // A pod can be unready for the same sidecar, or be a proxy that depends on this one. It would never be Ready.
        !first.is_ready() && (is_surely_working(other) && is_mended(other) || !may_be_member(other))
    };
    let mut short = short_workloads(snapshot, first);
    if holds_up_its_set(snapshot, first) {
        short.retain(|short| short.workload.uid != watch.step.workload.uid);
    } else if watch.is_incomplete(snapshot) {
        return None;
    }
    if !short.is_empty() || !others(snapshot, first).into_iter().all(can_do_without_it) {
        return None;
    }
    Some(if first.is_ready() { Action::Evict(first) } else { Action::Remove(vec![first]) })
}

pub fn next_action<'a>(watch: &Watch, snapshot: Snapshot<'a>, settle: Duration, now: Timestamp) -> Option<Action<'a>> {
    let step = &watch.step;
    let failure = step.failure.as_ref()?;
    if failure.sets_hold && !failure.has_set_hold {
        return Some(Action::SetHold);
    }
    let failing = watch.failing(snapshot, now);
    if !failing.is_empty() && watch.has_discarded_too_many() {
        return Some(Action::GiveUp("its new pods are still mended, although it is held"));
    }
    if let Some(restart @ Restart { may_overlap, .. }) = &step.restart
        && let Some((_, deployment)) = snapshot.object(&step.workload)
        && (restart.is_in(deployment) || !may_overlap && !failing.is_empty())
    {
        let is_old_pod_stopping = snapshot.pods.iter().any(|live| live.uid() == step.uid && live.is_terminating());
        return Some(if !may_overlap && !has_recreate_strategy(deployment) {
            Action::GiveUp("the Deployment no longer has the strategy Recreate, so two pods would run at once")
        } else if !may_overlap && is_old_pod_stopping {
            Action::AwaitOldPod
        } else if restart.is_in(deployment) {
            Action::RestoreTemplate(deployment)
        } else {
            Action::Restart(deployment, failing)
        });
    }
    removal(watch, snapshot, failing, settle, now)
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tokio::time::Instant;

    use super::super::fixture::Fixture;
    use super::super::step::{Existing, Failure, Step};
    use super::super::watch::Limits;
    use super::*;
    use crate::pod::names;

    /// An undo under a hold, of a workload whose pods after the first are mended replacements. The last is blamed.
    fn undoing(fixture: &mut Fixture, restart: Option<Restart>) -> Watch {
        for live in &mut fixture.pods[1..] {
            live.metadata.annotations = Some([(names::CONFIG_HASH.to_owned(), "1f".to_owned())].into());
        }
        let first = &fixture.pods[0];
        let uid = fixture.pods.last().map(|live| live.uid().to_owned());
        let step = Step {
            pod: first.name().to_owned(),
            uid: first.uid().to_owned(),
            owner: Owner::of(&first.metadata).unwrap(),
            workload: fixture.snapshot().workload(first),
            size: fixture.pods.len(),
            existing: Existing::new(&[first]),
            restart,
            failure: Some(Failure { reason: String::new(), uid, sets_hold: true, has_set_hold: true }),
            ..Step::default()
        };
        Watch::new(step, Instant::now())
    }

    /// After the pods of a fixture were created.
    fn an_hour_later() -> Timestamp {
        "2026-01-01T01:00:00Z".parse().unwrap()
    }

    /// Makes a pod the unmended replacement of itself, which has just become Ready.
    fn come_back(live: &mut LivePod) {
        live.metadata.uid = Some(format!("unmended-{}", live.name()));
        live.metadata.annotations = None;
        let ready = json!([{"type": "Ready", "status": "True", "lastTransitionTime": an_hour_later()}]);
        live.status.conditions = serde_json::from_value(ready).unwrap();
    }

    fn settle(watch: &mut Watch, fixture: &Fixture) {
        let limits = Limits { settle: Duration::ZERO, timeout: Duration::MAX / 2 };
        for _ in 0..2 {
            watch.observe(fixture.snapshot(), limits, Instant::now(), an_hour_later());
        }
    }

    fn lose_sidecar(live: &mut LivePod) {
        live.status.conditions = None;
        let database = json!([{"name": live.spec.containers[0].name, "ready": true}]);
        live.status.container_statuses = serde_json::from_value(database).unwrap();
    }

    fn next(watch: &Watch, fixture: &Fixture) -> String {
        match next_action(watch, fixture.snapshot(), Duration::from_secs(30), an_hour_later()) {
            None => "nothing".to_owned(),
            Some(Action::Remove(pods)) => format!("remove {}", pods.iter().map(|live| live.name()).collect::<String>()),
            Some(Action::Evict(live)) => format!("evict {}", live.name()),
            Some(Action::AwaitOldPod) => "wait".to_owned(),
            Some(Action::RestoreTemplate(_)) => "restore".to_owned(),
            Some(Action::GiveUp(_)) => "give up".to_owned(),
            Some(Action::SetHold | Action::Restart(..)) => "other".to_owned(),
        }
    }

    #[test]
    fn a_member_that_is_ready_again_stays_while_another_is_down() {
        let mut fixture = Fixture::workload("StatefulSet", "replicas: 3", "", 3);
        let mut watch = undoing(&mut fixture, None);
        fixture.pods[1].status.conditions = None;
        assert_eq!(next(&watch, &fixture), "remove db-1");
        watch.discard(&fixture.pods[1]);
        assert_eq!(next(&watch, &fixture), "nothing");

        come_back(&mut fixture.pods[1]);
        assert_eq!(next(&watch, &fixture), "nothing");
        settle(&mut watch, &fixture);
        assert_eq!(next(&watch, &fixture), "evict db-2");
    }

    #[test]
    fn members_whose_databases_work_go_one_at_a_time() {
        let mut fixture = Fixture::workload("StatefulSet", "replicas: 3", "", 3);
        let mut watch = undoing(&mut fixture, None);
        fixture.pods[1..].iter_mut().for_each(lose_sidecar);
        assert_eq!(next(&watch, &fixture), "remove db-1");
        watch.discard(&fixture.pods[1]);
        assert_eq!(next(&watch, &fixture), "nothing");
        come_back(&mut fixture.pods[1]);
        assert_eq!(next(&watch, &fixture), "nothing");
        settle(&mut watch, &fixture);
        assert_eq!(next(&watch, &fixture), "remove db-2");
        fixture.pods[0].status.conditions = None;
        assert_eq!(next(&watch, &fixture), "nothing");
    }

    #[test]
    fn an_unready_member_waits_for_an_earlier_pod_that_is_missing_and_not_for_a_later_one() {
        for (policy, missing, action) in
            [("OrderedReady", 2, "remove db-1"), ("OrderedReady", 1, "nothing"), ("Parallel", 2, "nothing")]
        {
            let mut fixture =
                Fixture::workload("StatefulSet", &format!("replicas: 3, podManagementPolicy: {policy}"), "", 3);
            let watch = undoing(&mut fixture, None);
            fixture.pods.remove(missing);
            lose_sidecar(&mut fixture.pods[1]);
            assert_eq!(next(&watch, &fixture), action);
        }
    }

    #[test]
    fn a_primary_whose_database_works_is_not_removed_for_its_sidecar() {
        let mut fixture = Fixture::workload("StatefulSet", "replicas: 2", "", 2);
        for (live, role) in fixture.pods.iter_mut().zip(["replica", "master"]) {
            let labels = json!({"application": "spilo", "cluster-name": "db", "spilo-role": role});
            live.metadata.labels = serde_json::from_value(labels).unwrap();
        }
        let watch = undoing(&mut fixture, None);
        assert_eq!(next(&watch, &fixture), "give up");
        lose_sidecar(&mut fixture.pods[1]);
        assert_eq!(next(&watch, &fixture), "give up");
        fixture.pods[1].status.container_statuses = Default::default();
        assert_eq!(next(&watch, &fixture), "remove db-1");
    }

    #[test]
    fn under_recreate_the_template_is_restored_only_once_the_old_pod_is_gone() {
        let mut fixture = Fixture::workload("Deployment", "replicas: 1, strategy: {type: Recreate}", "", 1);
        fixture.workloads[0].1["spec"]["template"]["metadata"] = json!({"annotations": {names::RESTARTED_AT: "now"}});
        let restart = Restart { at: "now".to_owned(), template_hash: String::new(), may_overlap: false };
        let watch = undoing(&mut fixture, Some(restart));
        fixture.pods[0].metadata.deletion_timestamp = fixture.pods[0].metadata.creation_timestamp.clone();
        assert_eq!(next(&watch, &fixture), "wait");
        fixture.pods.clear();
        assert_eq!(next(&watch, &fixture), "restore");
        fixture.workloads[0].1["spec"]["strategy"]["type"] = "RollingUpdate".into();
        assert_eq!(next(&watch, &fixture), "give up");
    }
}
