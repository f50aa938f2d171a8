//! Starts one isolated pod, and watches it until it has proved itself or failed.

use std::time::Duration;

use kube::Client;
use kube::api::{Api, DeleteParams, LogParams};
use serde_json::Value;
use tokio::time::Instant;

use super::POLL;
use super::inputs::Copied;
use super::isolation::Isolation;
use crate::cluster::{self, call};
use crate::live::LivePod;
use crate::pod::text;
use crate::trial::Candidate;
use crate::trial::isolation::{Placement, References, isolate};
use crate::trial::progress::{self, Failure, Progress};

/// How long a pod must stay ready. One that crashes after a few seconds is ready first.
const SETTLE: Duration = Duration::from_secs(10);

/// What became of a pod that was run.
pub(super) enum Attempt {
    /// It became ready after this long.
    Started(Duration),
    Failed(Failure),
}

pub(super) async fn create_pod(
    client: &Client,
    namespace: &str,
    stem: &str,
    mut pod: Value,
) -> Result<LivePod, cluster::Error> {
    pod["metadata"]["generateName"] = format!("{stem}-").into();
    cluster::pods::create(client, namespace, &pod).await
}

/// Starts pods in one of the trial's namespaces.
pub(super) struct Launcher<'a> {
    pub client: &'a Client,
    pub namespace: &'a str,
    pub copied: Copied,
    pub has_placeholders: bool,
    /// `None` with `--allow-unisolated`.
    pub isolation: Option<&'a Isolation>,
}

impl Launcher<'_> {
    pub fn has_placeholders_for(&self, candidate: &Candidate<'_>) -> bool {
        let mut references = References::default();
        references.add(candidate.object);
        self.has_placeholders && !references.secrets.is_empty()
    }

    fn pods(&self) -> Api<LivePod> {
        Api::namespaced(self.client.clone(), self.namespace)
    }

    /// The error says why the pod shows nothing.
    async fn watch(&self, name: &str, runs_once: bool, limit: Duration) -> Result<Attempt, String> {
        let started = Instant::now();
        let mut ready_since = None;
        loop {
            let live = call(self.pods().get(name)).await.map_err(|error| error.to_string())?;
            let fail = |failure| progress::inconclusive(&live, &failure).map_or(Ok(Attempt::Failed(failure)), Err);
            match Progress::of(&live, runs_once) {
                Progress::Succeeded => return Ok(Attempt::Started(started.elapsed())),
                Progress::Failed(failure) => return fail(failure),
                Progress::Starting(failure) if started.elapsed() >= limit => return fail(failure),
                Progress::Starting(_) => ready_since = None,
                Progress::Ready => {
                    let since = *ready_since.get_or_insert_with(Instant::now);
                    if since.elapsed() >= SETTLE {
                        return Ok(Attempt::Started(since - started));
                    }
                }
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// The end of a container's log. One that never started has none.
    async fn log(&self, pod: &str, container: &str) -> String {
        let pods: Api<k8s_openapi::api::core::v1::Pod> = Api::namespaced(self.client.clone(), self.namespace);
        let params = LogParams {
            container: Some(container.to_owned()),
            tail_lines: Some(40),
            limit_bytes: Some(64 << 10),
            ..LogParams::default()
        };
        call(pods.logs(pod, &params)).await.unwrap_or_else(|error| {
            if error.is_forbidden() {
                tracing::warn!("you lack the RBAC permission to get pods/log, so a trial cannot tell why a copy fails");
            }
            String::new()
        })
    }

    /// Runs an isolated copy of `pod`, and deletes it. The error says why it shows nothing.
    pub async fn run(
        &self,
        candidate: &Candidate<'_>,
        pod: &Value,
        role: &str,
        limit: Duration,
    ) -> Result<Attempt, String> {
        if let Some(isolation) = self.isolation {
            if candidate.authored.is_windows() {
                return Err(
                    "no copy was started, since the probe that tests its network cannot run in a Windows pod; to \
                            start one all the same, give --allow-unisolated"
                        .to_owned(),
                );
            }
            isolation.confirm(self.client, self.namespace).await.map_err(|error| error.to_string())?;
        }
        let placement = Placement {
            host_name: candidate.host_name(),
            pull_secrets: &self.copied.pull_secrets,
            deadline: limit.saturating_add(SETTLE * 3),
            priority_class: self.namespace,
            probe: self.isolation.map(|isolation| &isolation.probe),
        };
        let stem: String =
            candidate.name.chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
        let stem = format!("{role}-{}", stem.to_lowercase());
        let explain = |reason: String| format!("the {role} could not be run: {}", text::excerpt(&reason, 400));

        let created = create_pod(self.client, self.namespace, &stem, isolate(pod, &placement)).await;
        let created = created.map_err(|error| explain(error.to_string()))?;
        let mut attempt = self.watch(created.name(), candidate.authored.spec.runs_once(), limit).await;
        if let Ok(Attempt::Failed(failure)) = &mut attempt {
            if let Some(container) = &failure.container {
                failure.log = self.log(created.name(), container).await;
            }
            failure.hide(&self.copied.secret_texts);
        }
        // This frees its node for the next. Otherwise it goes with its namespace.
        let _ = call(self.pods().delete(created.name(), &DeleteParams::default())).await;
        attempt.map_err(explain)
    }
}
