//! Shows that the cluster enforces a NetworkPolicy, before any copy relies on one.

use std::time::Duration;

use anyhow::Result;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use kube::Client;
use kube::api::{Api, ListParams};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::POLL;
use super::attempt::create_pod;
use super::namespace::{self, Namespaces};
use crate::cluster::{self, call};
use crate::live::LivePod;
use crate::trial::isolation::{Placement, isolate};
use crate::trial::probe::{self, Probe};
use crate::trial::progress::{Failure, Progress};

/// How long a network plugin may take to enforce a new policy, with the time that the probe needs to be sure.
const ENFORCEMENT: Duration = Duration::from_secs(30);
/// How long the listener and the probe run if the trial is killed.
const LIFETIME: Duration = Duration::from_hours(24);

#[derive(Debug, thiserror::Error)]
#[error(
    "no copy was started, since {0}. A copy could reach real services with the credentials in its environment; to \
     start it all the same, give --allow-unisolated"
)]
pub struct NotIsolated(String);

/// One of the trial's own pods.
struct OwnPod {
    api: Api<LivePod>,
    name: String,
}

impl OwnPod {
    async fn start(client: &Client, namespace: &str, role: &str, pod: &Value) -> Result<Self, NotIsolated> {
        let placement = Placement {
            host_name: None,
            pull_secrets: &[],
            deadline: LIFETIME,
            priority_class: namespace,
            probe: None,
        };
        let created = create_pod(client, namespace, role, isolate(pod, &placement)).await;
        let created =
            created.map_err(|error| NotIsolated(format!("the {role} that tests the network was refused: {error}")))?;
        Ok(Self { api: Api::namespaced(client.clone(), namespace), name: created.name().to_owned() })
    }

    async fn get(&self) -> Result<LivePod, NotIsolated> {
        let read = call(self.api.get(&self.name)).await;
        read.map_err(|error| {
            NotIsolated(format!("the pod {} that tests the network cannot be read: {error}", self.name))
        })
    }

    /// Waits until the pod passes a test. `explain` gets what the pod's status says if it does not.
    async fn until(
        &self,
        limit: Duration,
        test: impl Fn(&LivePod) -> bool,
        explain: impl Fn(Failure) -> String,
    ) -> Result<LivePod, NotIsolated> {
        let deadline = Instant::now() + limit;
        loop {
            let live = self.get().await?;
            if test(&live) {
                return Ok(live);
            }
            match Progress::of(&live, true) {
                Progress::Failed(failure) => return Err(NotIsolated(explain(failure))),
                Progress::Starting(failure) if Instant::now() >= deadline => return Err(NotIsolated(explain(failure))),
                _ if Instant::now() >= deadline => return Err(NotIsolated(explain(Failure::default()))),
                _ => sleep(POLL).await,
            }
        }
    }
}

/// The evidence that a NetworkPolicy closes a pod's network here.
pub(super) struct Isolation {
    pub probe: Probe,
    listener: OwnPod,
}

impl Isolation {
    /// Starts a listener, and shows that one pod reaches it without the policy and not under it.
    ///
    /// Returns the probe's namespace too, which is no longer needed.
    pub async fn show(
        client: &Client,
        namespaces: &Namespaces<'_>,
        image: &str,
        limit: Duration,
    ) -> Result<(Self, String)> {
        tracing::info!("testing whether the cluster enforces NetworkPolicies");
        let listener = OwnPod::start(client, &namespaces.create().await?, "listener", &probe::listener(image)).await?;
        let does_not_run = |failure: Failure| {
            format!(
                "the listener that tests the network does not run ({}); --probe-image names its image",
                failure.line()
            )
        };
        let address = listener.until(limit, LivePod::is_ready, does_not_run).await?.status.pod_ip.unwrap_or_default();
        let isolation = Self { probe: Probe { image: image.to_owned(), address }, listener };

        let namespace = namespaces.create().await?;
        let pod = OwnPod::start(client, &namespace, "probe", &isolation.probe.pod()).await?;
        let cannot_reach = |failure: Failure| {
            format!(
                "a probe could not reach its listener even without a NetworkPolicy, which shows nothing ({})",
                failure.line()
            )
        };
        pod.until(limit, |live| live.has_started(probe::GATE), cannot_reach).await?;
        namespace::seal(client, &namespace).await?;
        let is_not_blocked =
            |_| "this cluster does not enforce the trial's NetworkPolicy: a probe was not blocked by it".to_owned();
        pod.until(ENFORCEMENT, LivePod::has_succeeded, is_not_blocked).await?;
        isolation.confirm(client, &namespace).await?;
        Ok((isolation, namespace))
    }

    /// Fails unless a pod of this namespace that cannot reach the listener can reach nothing else either.
    pub async fn confirm(&self, client: &Client, namespace: &str) -> Result<(), NotIsolated> {
        if !self.listener.get().await?.is_ready() {
            return Err(NotIsolated("the listener that tests the network has stopped".to_owned()));
        }
        let policies =
            cluster::list(Api::<NetworkPolicy>::namespaced(client.clone(), namespace), ListParams::default()).await;
        let policies =
            policies.map_err(|error| NotIsolated(format!("the trial's NetworkPolicies cannot be listed: {error}")))?;
        match probe::opening(&policies) {
            Some(name) => {
                Err(NotIsolated(format!("the cluster has added the NetworkPolicy {name}, which lets traffic out")))
            }
            None => Ok(()),
        }
    }
}
