//! Evicts one pod, once the other pods of its owner and its disruption budget allow that.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{Api, DeleteParams, EvictParams, Preconditions};
use tokio::time::{Instant, sleep};

use super::checkpoint::LEASE;
use super::pods::{Depth, RETRY, wanted_pods};
use super::{Left, Rollout, Stop};
use crate::assess::{Assessment, LivePod};
use crate::cluster::{self, call};
use crate::pod::Owner;

/// A pod whose owner is now making its replacement.
pub(super) struct Departure {
    pub live: LivePod,
    pub assessment: Assessment,
    /// What the owner submits.
    pub submitted: serde_json::Value,
    /// Whether the pod is still running, detached from its ReplicaSet.
    pub is_detached: bool,
    /// The UIDs of the pods that existed then.
    pub known: HashSet<String>,
}

/// What became of a pod whose turn it was.
pub(super) enum Eviction {
    Done(Box<Departure>),
    /// It has gone, or no longer needs a restart.
    Needless,
    Left(Left),
}

/// The options for deleting or evicting this very pod, and not a later one of the same name.
pub(super) fn only(live: &LivePod) -> DeleteParams {
    DeleteParams::default().preconditions(Preconditions { uid: Some(live.uid().to_owned()), resource_version: None })
}

/// How long a pod has been Ready, if it is. This also covers one that an interrupted rollout had just made.
fn ready_for(live: &LivePod) -> Option<Duration> {
    let since = live.condition("Ready").filter(|_| live.is_ready())?.last_transition_time.as_ref();
    let since = since.or(live.metadata.creation_timestamp.as_ref())?;
    Some(Timestamp::now().duration_since(since.0).try_into().unwrap_or_default())
}

/// The result of one attempt to evict a pod.
enum Attempt {
    Ended(Eviction),
    /// It has to be tried again, for this reason.
    Wait(String),
    /// Another pod has yet to be Ready for long enough, which time alone will cure.
    Settling(String),
}

impl Rollout<'_> {
    /// Names a workload under the pod's top owner that has fewer pods than it asks for.
    fn short_workload(&self, top_owner: Option<&Owner>, pods: &[&LivePod]) -> Option<String> {
        self.survey.workloads.iter().find_map(|(workload, object)| {
            let its_top_owner = self.survey.chain(Some(&workload.this)).last()?;
            top_owner.filter(|owner| owner.uid == its_top_owner.uid)?;
            let is_its = |pod: &&&LivePod| {
                self.survey.chain(Owner::of(&pod.metadata).as_ref()).any(|owner| owner.uid == workload.this.uid)
            };
            let wanted = wanted_pods(object)?;
            let present = pods.iter().filter(is_its).count() as u64;
            let Owner { kind, name, .. } = &workload.this;
            (present < wanted).then(|| format!("{kind} {name} has {present} of its {wanted} pods"))
        })
    }

    /// Why the other pods of the same top owner cannot spare this one now.
    fn reason_to_wait(&self, live: &LivePod) -> Option<Attempt> {
        let top_owner = self.top_owner(live);
        let pods = self.pods_under(top_owner.as_ref());
        let others = || pods.iter().filter(|other| other.uid() != live.uid());
        if let Some(down) = others().find(|other| !other.is_ready()) {
            return Some(Attempt::Wait(format!("{} is not Ready", down.name())));
        }
        if let Some((size, remedy)) = self.checkpoint.expected(live).filter(|(size, _)| pods.len() < *size) {
            return Some(Attempt::Wait(format!(
                "its owner has {} of the {size} pods that it had before an earlier eviction; if it was scaled \
                 down on purpose, {remedy}",
                pods.len(),
            )));
        }
        // A StatefulSet makes no further pod while one is down, so a pod that is down does not wait for missing ones.
        if let Some(reason) = self.short_workload(top_owner.as_ref(), &pods).filter(|_| live.is_ready()) {
            return Some(Attempt::Wait(reason));
        }
        let is_settling =
            |other: &&&LivePod| !self.settled.contains(other.uid()) && ready_for(other) < Some(self.options.settle);
        others()
            .find(is_settling)
            .map(|other| Attempt::Settling(format!("{} has not yet been Ready for the --settle time", other.name())))
    }

    /// The pod with this UID as last listed, if it is still running and still needs a restart.
    fn stale_pod(&self, uid: &str) -> Option<(LivePod, Assessment)> {
        let live = self.pods.iter().find(|live| live.uid() == uid && !live.is_terminating() && !live.is_finished())?;
        Some((live.clone(), self.assess(live))).filter(|(_, assessment)| !assessment.stale.is_empty())
    }

    pub(super) async fn request_eviction(&self, live: &LivePod) -> Result<(), cluster::Error> {
        let api: Api<Pod> = Api::namespaced(self.evictor.clone(), self.namespace);
        let params = EvictParams { delete_options: Some(only(live)), ..EvictParams::default() };
        call(api.evict(live.name(), &params)).await.map(drop)
    }

    /// Evicts or detaches the pod. `Ok(None)` means that it has.
    async fn send_away(&mut self, live: &LivePod, detaches: bool) -> Result<Option<Attempt>, Stop> {
        let sent = if detaches { self.detach(live).await } else { self.request_eviction(live).await };
        let Err(error) = sent else { return Ok(None) };
        // With no answer the pod may have been evicted, so the checkpoint stays.
        if error.code().is_some_and(|code| code != 404 && code != 409) {
            self.checkpoint.clear(live).await;
        }
        match error.code() {
            Some(404 | 409) => Ok(Some(Attempt::Wait(format!("the pod kept changing: {error}")))),
            Some(429) => {
                sleep(RETRY).await;
                Ok(Some(Attempt::Wait(format!("the eviction was still refused: {error}{}", error.details()))))
            }
            _ => Err(Stop::failed_call(
                if detaches { "remove its pod-template-hash label for --surge" } else { "evict it" },
                &error,
            )),
        }
    }

    /// Judges everything anew, and evicts the pod if nothing speaks against that.
    async fn attempt_eviction(&mut self, uid: &str, deadline: Instant) -> Result<Attempt, Stop> {
        let other_rollout = || Attempt::Wait(format!("another rollout holds the Lease {LEASE}"));
        let without_lease = |error| Stop::failed_call("acquire the rollout's Lease", &error);
        if !self.checkpoint.claim().await.map_err(without_lease)? {
            return Ok(other_rollout());
        }
        self.refresh(Depth::Everything, deadline).await?;
        let Some((live, assessment)) = self.stale_pod(uid) else {
            return Ok(Attempt::Ended(Eviction::Needless));
        };
        if let Some(wait) = self.reason_to_wait(&live) {
            return Ok(wait);
        }
        let failed_dry_run = |error: anyhow::Error| match error.downcast_ref() {
            Some(error) => Stop::failed_call("dry-run its replacement", error),
            None => format!("{error:#}").into(),
        };
        let submitted = match self.preflight(&live, &assessment, false).await.map_err(failed_dry_run)? {
            Ok(replacement) => replacement.submitted,
            Err(left) => return Ok(Attempt::Ended(Eviction::Left(left))),
        };
        let size = self.pods_under(self.top_owner(&live).as_ref()).len();
        if !self.checkpoint.note(&live, size).await.map_err(without_lease)? {
            return Ok(other_rollout());
        }
        // A dry run can take seconds, so the last look comes after it.
        self.refresh(Depth::Pods, deadline).await?;
        if let Some(wait) = self.reason_to_wait(&live) {
            return Ok(wait);
        }
        let (is_detached, known) = (self.surges(&live), self.pods.iter().map(|live| live.uid().to_owned()).collect());
        let refusal = self.send_away(&live, is_detached).await?;
        let departure = Departure { live, assessment, submitted, is_detached, known };
        Ok(refusal.unwrap_or_else(|| Attempt::Ended(Eviction::Done(Box::new(departure)))))
    }

    /// Tries to evict the pod with this UID until that ends one way or another, or the time is up.
    pub(super) async fn evict(&mut self, uid: &str) -> Result<Eviction, Stop> {
        let deadline = self.deadline();
        loop {
            let (reason, until) = match self.attempt_eviction(uid, deadline).await? {
                Attempt::Ended(eviction) => return Ok(eviction),
                Attempt::Wait(reason) => (reason, deadline),
                Attempt::Settling(reason) => (reason, deadline + self.options.settle),
            };
            if Instant::now() >= until {
                return Err(self.timed_out(&reason).into());
            }
            tracing::info!("waiting: {reason}");
            sleep(self.pause).await;
        }
    }

    /// Evicts a detached pod, whose replacement is serving.
    pub(super) async fn evict_detached(&mut self, live: &LivePod) -> Result<(), Stop> {
        let deadline = self.deadline();
        loop {
            match self.request_eviction(live).await {
                Err(error) if error.code() == Some(429) && Instant::now() < deadline => sleep(RETRY).await,
                Err(error) if !matches!(error.code(), Some(404 | 409)) => {
                    return Err(Stop::failed_call("evict it", &error));
                }
                _ => return Ok(()),
            }
            self.checkpoint.renew().await;
        }
    }
}
