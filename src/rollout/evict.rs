//! Evicts one pod, once the other pods of its owner and its disruption budget allow that.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{Api, DeleteParams, EvictParams, Preconditions};
use tokio::time::{Instant, sleep};

use super::preflight::Left;
use super::replace::{RETRY, Stop};
use super::{Rollout, checkpoint};
use crate::assess::{Assessment, LivePod};
use crate::cluster::call;
use crate::pod::Owner;

/// What became of a pod whose turn it was.
pub enum Eviction {
    Done(Box<LivePod>),
    /// It has gone, or no longer needs a restart.
    Needless,
    Left(Left),
    Stopped(Stop),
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
            let wanted = object["spec"]["replicas"].as_u64().or(object["status"]["desiredNumberScheduled"].as_u64())?;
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
        if let Some((size, file)) = checkpoint::expected(live).filter(|(size, _)| pods.len() < *size) {
            return Some(Attempt::Wait(format!(
                "its owner has {} of the {size} pods that it had before an earlier eviction; if that is right, delete {}",
                pods.len(),
                file.display()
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
            .map(|other| Attempt::Settling(format!("{} has not been Ready for long", other.name())))
    }

    /// The pod with this UID as last listed, if it is still running and still needs a restart.
    fn stale_pod(&self, uid: &str) -> Option<(LivePod, Assessment)> {
        let live = self.pods.iter().find(|live| live.uid() == uid && !live.is_terminating() && !live.is_finished())?;
        Some((live.clone(), self.assess(live))).filter(|(_, assessment)| !assessment.stale.is_empty())
    }

    /// Asks the API server to evict this very pod, and not a later one of the same name.
    async fn request_eviction(&self, live: LivePod) -> Result<Attempt> {
        let preconditions = Some(Preconditions { uid: Some(live.uid().to_owned()), resource_version: None });
        let delete_options = Some(DeleteParams { preconditions, ..DeleteParams::default() });
        let api: Api<Pod> = Api::namespaced(self.evictor.clone(), self.namespace);
        checkpoint::note(&live, self.pods_under(self.top_owner(&live).as_ref()).len());
        let error = match call(api.evict(live.name(), &EvictParams { delete_options, ..EvictParams::default() })).await
        {
            Ok(_) => return Ok(Attempt::Ended(Eviction::Done(Box::new(live)))),
            Err(error) => error,
        };
        match error.code() {
            // With no answer the pod may have been evicted, so the checkpoint stays.
            None => Err(error.into()),
            Some(404 | 409) => Ok(Attempt::Wait(format!("the pod kept changing: {error}"))),
            Some(429) => {
                checkpoint::clear(&live);
                sleep(RETRY).await;
                Ok(Attempt::Wait(format!("the eviction was still refused: {error}")))
            }
            Some(_) => {
                checkpoint::clear(&live);
                Ok(Attempt::Ended(Eviction::Stopped(format!("the eviction was refused: {error}"))))
            }
        }
    }

    /// Judges everything anew, and evicts the pod if nothing speaks against that.
    async fn attempt_eviction(&mut self, uid: &str, deadline: Instant) -> Result<Attempt> {
        if let Err(stop) = self.refresh(deadline).await {
            return Ok(Attempt::Ended(Eviction::Stopped(stop)));
        }
        let Some((live, assessment)) = self.stale_pod(uid) else {
            return Ok(Attempt::Ended(Eviction::Needless));
        };
        if let Some(wait) = self.reason_to_wait(&live) {
            return Ok(wait);
        }
        match self.preflight(&live, &assessment).await? {
            Some(left) => Ok(Attempt::Ended(Eviction::Left(left))),
            None => self.request_eviction(live).await,
        }
    }

    /// Tries to evict the pod with this UID until that ends one way or another, or the time is up.
    pub(super) async fn evict(&mut self, uid: &str) -> Result<Eviction> {
        let deadline = self.deadline();
        loop {
            let (reason, until) = match self.attempt_eviction(uid, deadline).await? {
                Attempt::Ended(eviction) => return Ok(eviction),
                Attempt::Wait(reason) => (reason, deadline),
                Attempt::Settling(reason) => (reason, deadline + self.options.settle),
            };
            if Instant::now() >= until {
                return Ok(Eviction::Stopped(self.timed_out(&reason)));
            }
            tracing::info!("waiting: {reason}");
            sleep(self.pause).await;
        }
    }
}
