//! Starts one isolated pod, and watches it until it has proved itself or failed.

use std::time::Duration;

use kube::Client;
use kube::api::{Api, DeleteParams};
use serde_json::Value;
use tokio::time::Instant;

use super::POLL;
use super::inputs::Copied;
use super::isolation::Isolation;
use crate::cluster::{self, call, pods};
use crate::live::LivePod;
use crate::needs;
use crate::pod::{Pod, text};
use crate::trial::Candidate;
use crate::trial::isolation::{Placement, References, isolate};
use crate::trial::progress::{self, Failure, Logs, Progress};
use crate::trial::volumes::{self, RESTART, RESTARTER, Volumes};

/// How long a pod must stay ready. One that crashes after a few seconds is ready first.
const SETTLE: Duration = Duration::from_secs(10);

/// How much of a container's log is read.
const LOG_LINES: i64 = 200;

/// What became of a pod that was run.
pub(super) enum Attempt {
    /// It became ready after this long.
    Started(Duration, Logs),
    Failed(Failure),
}

pub(super) async fn create_pod(
    client: &Client,
    namespace: &str,
    stem: &str,
    mut pod: Value,
) -> Result<LivePod, cluster::Error> {
    pod["metadata"]["generateName"] = format!("{stem}-").into();
    pods::create(client, namespace, &pod).await
}

/// Starts pods in one of the trial's namespaces.
pub(super) struct Launcher<'a> {
    pub client: &'a Client,
    pub namespace: &'a str,
    pub copied: Copied,
    pub has_placeholders: bool,
    /// `None` with `--allow-unisolated`.
    pub isolation: Option<&'a Isolation>,
    /// The image with BusyBox.
    pub helper_image: &'a str,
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
    async fn watch(&self, name: &str, runs_once: bool, is_restart: bool, limit: Duration) -> Result<Attempt, String> {
        let started = Instant::now();
        let mut ready_since = None;
        loop {
            let live = call(self.pods().get(name)).await.map_err(|error| error.to_string())?;
            let live = if is_restart { progress::without_first_run(live) } else { live };
            let fail = |mut failure: Failure| {
                failure.is_in_init =
                    live.spec.init_containers.iter().any(|it| failure.container.as_ref() == Some(&it.name));
                progress::inconclusive(&live, &failure).map_or(Ok(Attempt::Failed(failure)), Err)
            };
            match Progress::of(&live, runs_once) {
                Progress::Succeeded => return Ok(Attempt::Started(started.elapsed(), Logs::new())),
                Progress::Failed(failure) => return fail(failure),
                Progress::Starting(failure) if started.elapsed() >= limit => return fail(failure),
                Progress::Starting(_) => ready_since = None,
                Progress::Ready => {
                    let since = *ready_since.get_or_insert_with(Instant::now);
                    if since.elapsed() >= SETTLE {
                        return Ok(Attempt::Started(since - started, Logs::new()));
                    }
                }
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Takes the values of Secrets out of a text, since that goes into a report and into a baseline file's comments.
    fn hide_secrets(&self, text: &str) -> String {
        self.copied.secret_texts.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[secret]"))
    }

    /// The end of a container's log. One that never started has none.
    async fn log(&self, pod: &str, container: &str) -> String {
        let log = pods::log(self.client, self.namespace, pod, container, pods::LogPart::End(LOG_LINES)).await;
        if log.as_ref().is_err_and(cluster::Error::is_forbidden) {
            tracing::warn!("you lack the RBAC permission to get pods/log, so a trial cannot tell why a copy fails");
        }
        self.hide_secrets(&log.unwrap_or_default())
    }

    /// Adds the end of the container's log, and its ports if it is still running.
    async fn explain(&self, pod: &str, failure: &mut Failure) {
        failure.reason = self.hide_secrets(&failure.reason);
        let Some(container) = &failure.container else { return };
        failure.log = self.log(pod, container).await;
        if failure.has_run && !failure.has_ended {
            let inspection = needs::client::inspect(self.client, self.namespace, pod, container).await;
            // A client's UDP socket has a port from the range above this, and another in every run.
            failure.ports = inspection
                .into_iter()
                .flat_map(|it| it.ports)
                .map(|(port, _)| port)
                .filter(|port| *port < 32768)
                .collect();
        }
    }

    /// Gives the files of a running copy the modes that its `fsGroup` would, and watches it restart.
    async fn restart(&self, name: &str, fs_group: i64, limit: Duration) -> Result<Attempt, String> {
        let script = [RESTART, &fs_group.to_string()];
        pods::run_script(self.client, self.namespace, name, RESTARTER, &script, Duration::from_secs(60)).await?;
        self.watch(name, false, true, limit).await
    }

    /// Runs an isolated copy of `object`, and deletes it. The error says why it shows nothing.
    ///
    /// A mended copy has its view, and the volumes that it is to find.
    pub async fn run(
        &self,
        candidate: &Candidate<'_>,
        object: &Value,
        mended: Option<(&Pod, Volumes<'_>)>,
        limit: Duration,
    ) -> Result<Attempt, String> {
        let role = if mended.is_some() { "copy" } else { "control" };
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
            deadline: limit.saturating_add(SETTLE * 6).saturating_mul(2),
            priority_class: self.namespace,
            probe: self.isolation.map(|isolation| &isolation.probe),
        };
        let stem: String =
            candidate.name.chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
        let stem = format!("{role}-{}", stem.to_lowercase());
        let explain = |reason: String| format!("the {role} could not be run: {}", text::excerpt(&reason, 400));

        let mut copy = isolate(object, &placement);
        if let Some((pod, volumes)) = mended {
            volumes::prepare(&mut copy, pod, volumes, self.helper_image);
        }
        let created = create_pod(self.client, self.namespace, &stem, copy).await;
        let created = created.map_err(|error| explain(error.to_string()))?;
        let name = created.name();
        let mut attempt = self.watch(name, candidate.authored.spec.runs_once(), false, limit).await;
        if let Some((pod, Volumes::ToBeWidened)) = mended {
            attempt = match (attempt, volumes::fs_group(pod)) {
                (Ok(Attempt::Started(..)), Some(fs_group)) => self.restart(name, fs_group, limit).await,
                _ => Err("it did not start for a first time".to_owned()),
            };
        }
        match &mut attempt {
            Ok(Attempt::Failed(failure)) => self.explain(name, failure).await,
            Ok(Attempt::Started(_, logs)) => {
                for (_, container) in mended.map_or(&candidate.authored, |(pod, _)| pod).containers() {
                    logs.insert(container.name.clone(), self.log(name, &container.name).await);
                }
            }
            Err(_) => {}
        }
        // This frees its node for the next. Otherwise it goes with its namespace.
        let _ = call(self.pods().delete(name, &DeleteParams::default())).await;
        attempt.map_err(explain)
    }
}
