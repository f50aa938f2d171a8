//! Keeps a rollout's view of the namespace current, and tells which pods belong together.

use std::time::Duration;

use kube::api::{Api, ListParams};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::{Rollout, Stop};
use crate::assess::LivePod;
use crate::cluster;
use crate::pod::Owner;
use crate::workload::{Workload, WorkloadKind};

/// How often the pods are listed, at most. A large namespace is listed less often.
pub(super) const POLL: Duration = Duration::from_millis(300);
/// How long to wait after a refusal.
pub(super) const RETRY: Duration = Duration::from_secs(1);

/// How much to read again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    Pods,
    /// The namespace and the workloads too.
    Everything,
}

pub(super) fn ordinal(name: &str) -> Option<u64> {
    name.rsplit_once('-')?.1.parse().ok()
}

/// How many pods a workload asks for.
pub(super) fn wanted_pods(object: &Value) -> Option<u64> {
    object["spec"]["replicas"].as_u64().or(object["status"]["desiredNumberScheduled"].as_u64())
}

impl Rollout<'_> {
    pub(super) fn deadline(&self) -> Instant {
        Instant::now() + self.options.timeout
    }

    pub(super) fn timed_out(&self, what: &str) -> String {
        format!("after {}, {what}", humantime::format_duration(self.options.timeout))
    }

    pub(super) async fn list_pods(&self, selector: Option<&str>) -> Result<Vec<LivePod>, cluster::Error> {
        let params = ListParams { label_selector: selector.map(str::to_owned), ..ListParams::default() };
        cluster::list_whole(Api::namespaced(self.client.clone(), self.namespace), params).await
    }

    async fn read(&mut self, depth: Depth) -> anyhow::Result<()> {
        let start = Instant::now();
        self.checkpoint.renew().await;
        if depth == Depth::Everything {
            self.survey.read_owners().await?;
        }
        self.pods = self.list_pods(None).await?;
        self.pause = POLL.max(4 * start.elapsed()).min(4 * RETRY);
        Ok(())
    }

    /// Reads again. A watch is not used, since one that has silently stalled would show a pod that is down as Ready.
    pub(super) async fn refresh(&mut self, depth: Depth, deadline: Instant) -> Result<(), Stop> {
        while let Err(error) = self.read(depth).await {
            if let Some(error) = error.downcast_ref::<cluster::Error>().filter(|error| error.code() == Some(401)) {
                return Err(Stop::failed_call("list the pods", error));
            }
            if Instant::now() >= deadline {
                return Err(self.timed_out(&format!("the pods cannot be read: {error:#}")).into());
            }
            tracing::info!("waiting: the pods cannot be read: {error:#}");
            sleep(RETRY).await;
        }
        Ok(())
    }

    /// The top-most known owner. Its pods may form one cluster, so only one of them may be down at a time.
    pub(super) fn top_owner(&self, live: &LivePod) -> Option<Owner> {
        self.survey.chain(Owner::of(&live.metadata).as_ref()).last().cloned()
    }

    /// The highest built-in workload above a pod, or else its direct owner.
    pub(super) fn workload(&self, live: &LivePod) -> Option<Owner> {
        self.survey.workload_above(Owner::of(&live.metadata).as_ref()).cloned()
    }

    pub(super) fn is_in(&self, live: &LivePod, workload: Option<&Owner>) -> bool {
        self.workload(live).map(|own| own.uid).as_ref() == workload.map(|workload| &workload.uid)
    }

    /// That workload as last read, if it is a built-in one.
    pub(super) fn workload_object(&self, live: &LivePod) -> Option<&(Workload, Value)> {
        let uid = self.workload(live)?.uid;
        self.survey.workloads.iter().find(|(workload, _)| workload.this.uid == uid)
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

    /// Those of them that are in the same workload as this pod.
    pub(super) fn replicas_of(&self, live: &LivePod) -> Vec<&LivePod> {
        let (mut pods, workload) = (self.pods_under(self.top_owner(live).as_ref()), self.workload(live));
        pods.retain(|other| self.is_in(other, workload.as_ref()));
        pods
    }
}
