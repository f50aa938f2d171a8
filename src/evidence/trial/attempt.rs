//! Starts one isolated pod, and watches it until it has proved itself or failed.

use std::time::Duration;

use kube::api::{Api, DeleteParams, LogParams, PostParams};
use kube::{Client, Resource};
use serde_json::Value;
use tokio::time::Instant;

use super::inputs::Copied;
use crate::assess::LivePod;
use crate::audit::trial::Candidate;
use crate::audit::trial::isolation::{Placement, References, isolate};
use crate::audit::trial::progress::{Failure, Progress};
use crate::cluster::{self, call};
use crate::pod::text;

/// How long a pod must stay ready. One that crashes after a few seconds is ready first.
const SETTLE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(500);

/// Starts pods in one of the trial's namespaces.
pub(super) struct Launcher {
    client: Client,
    namespace: String,
    copied: Copied,
    has_placeholders: bool,
}

impl Launcher {
    pub fn new(client: &Client, namespace: &str, copied: Copied, has_placeholders: bool) -> Self {
        Self { client: client.clone(), namespace: namespace.to_owned(), copied, has_placeholders }
    }

    pub fn has_placeholders_for(&self, candidate: &Candidate<'_>) -> bool {
        let mut references = References::default();
        references.add(candidate.object);
        self.has_placeholders && !references.secrets.is_empty()
    }

    fn pods(&self) -> Api<LivePod> {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    async fn create(&self, pod: &Value) -> Result<LivePod, cluster::Error> {
        let request = kube::core::Request::new(LivePod::url_path(&(), Some(&self.namespace)));
        let request = request.create(&PostParams::default(), pod.to_string().into_bytes());
        call(self.client.request(request.map_err(kube::Error::BuildRequest)?)).await
    }

    /// Returns how long the pod took to become ready.
    async fn watch(
        &self,
        name: &str,
        runs_once: bool,
        limit: Duration,
    ) -> Result<Result<Duration, Failure>, cluster::Error> {
        let (started, mut ready_since) = (Instant::now(), None);
        loop {
            match Progress::of(&call(self.pods().get(name)).await?, runs_once) {
                Progress::Succeeded => return Ok(Ok(started.elapsed())),
                Progress::Failed(failure) => return Ok(Err(failure)),
                Progress::Starting(failure) if started.elapsed() >= limit => return Ok(Err(failure)),
                Progress::Starting(_) => ready_since = None,
                Progress::Ready => {
                    let since = *ready_since.get_or_insert_with(Instant::now);
                    if since.elapsed() >= SETTLE {
                        return Ok(Ok(since - started));
                    }
                }
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// The end of a container's log. One that never started has none.
    async fn log(&self, pod: &str, container: &str) -> String {
        let pods: Api<k8s_openapi::api::core::v1::Pod> = Api::namespaced(self.client.clone(), &self.namespace);
        let params = LogParams {
            container: Some(container.to_owned()),
            tail_lines: Some(40),
            limit_bytes: Some(64 << 10),
            ..LogParams::default()
        };
        call(pods.logs(pod, &params)).await.unwrap_or_else(|error| {
            if error.code() == Some(403) {
                tracing::warn!("you lack the RBAC permission to get pods/log, so a trial cannot tell why a copy fails");
            }
            String::new()
        })
    }

    /// Runs an isolated copy of `pod`, and deletes it. The outer error says why it could not be run.
    pub async fn run(
        &self,
        candidate: &Candidate<'_>,
        pod: &Value,
        role: &str,
        limit: Duration,
    ) -> Result<Result<Duration, Failure>, String> {
        let deadline = limit.saturating_add(SETTLE * 3);
        let mut copy = isolate(
            pod,
            &Placement { host_name: candidate.host_name(), pull_secrets: &self.copied.pull_secrets, deadline },
        );
        let stem: String =
            candidate.name.chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
        copy["metadata"]["generateName"] = format!("{role}-{}-", stem.to_lowercase()).into();
        let explain =
            |error: cluster::Error| format!("the {role} could not be run: {}", text::excerpt(&error.to_string(), 400));

        let created = self.create(&copy).await.map_err(explain)?;
        let mut result =
            self.watch(created.name(), candidate.authored.spec.runs_once(), limit).await.map_err(explain)?;
        if let Err(Failure { container: Some(container), log, .. }) = &mut result {
            *log = self.log(created.name(), container).await;
        }
        if let Err(failure) = &mut result {
            failure.hide(&self.copied.secret_texts);
        }
        // This frees its node for the next. Otherwise it goes with its namespace.
        let _ = call(self.pods().delete(created.name(), &DeleteParams::default())).await;
        Ok(result)
    }
}
