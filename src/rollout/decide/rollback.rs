//! What an undo has to do next.

use jiff::Timestamp;
use serde_json::Value;

use super::members::{needs_switchover, reason_to_wait};
use super::method::{harm_of_eviction, has_recreate_strategy};
use super::snapshot::Snapshot;
use super::step::Restart;
use super::watch::Watch;
use crate::live::LivePod;
use crate::pod::Owner;

pub enum Action<'a> {
    SetHold,
    /// Under `Recreate`, the earlier ReplicaSet would not wait for a pod of its own.
    AwaitOldPod,
    RestoreTemplate(&'a Value),
    /// The way to replace failed pods that must not overlap with the next.
    Restart(&'a Value, Vec<&'a LivePod>),
    /// These pods are down, so no budget protects them.
    Remove(Vec<&'a LivePod>),
    /// This pod has crashed and is Ready again, and the others can spare it.
    Evict(&'a LivePod),
    GiveUp(&'static str),
}

/// Gets rid of the failing pods, without taking down one that the others still need.
fn removal<'a>(watch: &Watch, snapshot: Snapshot<'a>, failing: Vec<&'a LivePod>, now: Timestamp) -> Option<Action<'a>> {
    let would_overlap = |live: &&LivePod| {
        let is_of_another_template = Owner::of(&live.metadata).as_ref() != Some(&watch.step.owner);
        is_of_another_template && harm_of_eviction(snapshot, live, None).is_some()
    };
    if failing.iter().any(would_overlap) {
        return Some(Action::GiveUp("its workload has changed since, so that two pods could run at once"));
    }
    let is_down = |live: &&LivePod| !live.is_ready() && !needs_switchover(snapshot, live);
    let down: Vec<&LivePod> = failing.iter().copied().filter(is_down).collect();
    if !down.is_empty() {
        return Some(Action::Remove(down));
    }
    if failing.iter().any(|live| needs_switchover(snapshot, live)) {
        return Some(Action::GiveUp("the pod that has failed is the primary now, so switch over before you delete it"));
    }
    let replacements = watch.replacements(snapshot);
    let is_among = |pods: &[&LivePod], live: &LivePod| pods.iter().any(|pod| pod.uid() == live.uid());
    let has_settled =
        |other: &LivePod| watch.has_settled(other) || is_among(&failing, other) || !is_among(&replacements, other);
    let first = failing.first()?;
    let can_be_spared =
        !watch.is_incomplete(snapshot) && reason_to_wait(snapshot, first, None, now, has_settled).is_none();
    can_be_spared.then_some(Action::Evict(first))
}

pub fn next_action<'a>(watch: &Watch, snapshot: Snapshot<'a>, now: Timestamp) -> Option<Action<'a>> {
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
    removal(watch, snapshot, failing, now)
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tokio::time::Instant;

    use super::super::fixture::Fixture;
    use super::super::step::{Existing, Failure, Step};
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

    fn next(watch: &Watch, fixture: &Fixture) -> String {
        match next_action(watch, fixture.snapshot(), Timestamp::UNIX_EPOCH) {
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
        let ready = fixture.pods[1].status.conditions.take();
        assert_eq!(next(&watch, &fixture), "remove db-1");
        watch.discard(&fixture.pods[1]);
        assert_eq!(next(&watch, &fixture), "nothing");

        fixture.pods[1].metadata.uid = Some("unmended".to_owned());
        fixture.pods[1].metadata.annotations = None;
        fixture.pods[1].status.conditions = ready;
        assert_eq!(next(&watch, &fixture), "nothing");
        let limits = super::super::watch::Limits { settle: Default::default(), timeout: std::time::Duration::MAX / 2 };
        for _ in 0..2 {
            watch.observe(fixture.snapshot(), limits, Instant::now(), Timestamp::UNIX_EPOCH);
        }
        assert_eq!(next(&watch, &fixture), "evict db-2");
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
        let primary = &mut fixture.pods[1];
        primary.status.conditions = None;
        let database = json!([{"name": primary.spec.containers[0].name, "ready": true}]);
        primary.status.container_statuses = serde_json::from_value(database).unwrap();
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
