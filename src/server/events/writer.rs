//! Writes reports to the API server, at a bounded rate.

use std::time::Duration;

use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::api::events::v1::{Event, EventSeries};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::Client;
use kube::api::{Api, ObjectMeta, Patch, PatchParams, PostParams};
use serde_json::json;
use tokio::time::MissedTickBehavior;

use super::{Events, Job, Report};
use crate::baseline::short_hash;
use crate::cluster::owners::Owners;
use crate::cluster::{Backoff, Error, NAME, call};
use crate::pod::Owner;
use crate::server::metrics::Metrics;

/// Twenty writes a second.
const PACE: Duration = Duration::from_millis(50);
/// With the back-off between them, these tries span about a minute.
const TRIES: usize = 8;

/// The same for the same report on every replica and after every restart, which is what makes a series.
fn event_name(regarding: &Owner, report: &Report) -> String {
    let readable = regarding.name.chars().map(|c| if c.is_ascii_lowercase() || c.is_ascii_digit() { c } else { '-' });
    let readable: String = readable.take(100).collect();
    let hash = short_hash(
        format!("{}\n{}\n{}\n{}", regarding.uid, regarding.name, report.reason.as_str(), report.note).as_bytes(),
    );
    format!("{}.{hash}", Some(readable.trim_matches('-')).filter(|name| !name.is_empty()).unwrap_or(NAME))
}

struct Writer {
    client: Client,
    owners: Owners,
    instance: String,
}

impl Writer {
    async fn write(&mut self, Job { report, count, .. }: &Job) -> Result<(), Error> {
        let namespace = &report.subject.namespace;
        let chain = self.owners.chain(namespace, &report.subject.object).await?;
        let regarding = chain.last().unwrap_or(&report.subject.object);
        let api: Api<Event> = Api::namespaced(self.client.clone(), namespace);
        let name = event_name(regarding, report);
        let now = MicroTime(jiff::Timestamp::now());

        if let Some(event) = call(api.get_opt(&name)).await? {
            let count = event.series.map_or(1, |series| series.count).saturating_add(*count);
            let patch = Patch::Merge(json!({"series": EventSeries { count, last_observed_time: now }}));
            return call(api.patch(&name, &PatchParams::default(), &patch)).await.map(drop);
        }
        let event = Event {
            metadata: ObjectMeta { name: Some(name), ..ObjectMeta::default() },
            regarding: Some(ObjectReference {
                api_version: Some(regarding.api_version.clone()),
                kind: Some(regarding.kind.clone()),
                namespace: Some(namespace.clone()),
                name: Some(regarding.name.clone()),
                uid: Some(regarding.uid.clone()),
                ..ObjectReference::default()
            }),
            type_: Some(if report.reason.is_warning() { "Warning" } else { "Normal" }.to_owned()),
            reason: Some(report.reason.as_str().to_owned()),
            action: Some("Mend".to_owned()),
            note: Some(report.note.to_string()),
            reporting_controller: Some(NAME.to_owned()),
            reporting_instance: Some(self.instance.clone()),
            series: (*count > 1).then(|| EventSeries { count: *count, last_observed_time: now.clone() }),
            event_time: Some(now),
            ..Event::default()
        };
        call(api.create(&PostParams::default(), &event)).await.map(drop)
    }
}

/// Whether the API server refuses this one Event, so that trying it again would only delay the others.
fn is_hopeless(error: &Error) -> bool {
    matches!(error.code(), Some(400 | 404 | 422)) || error.is_forbidden() && !error.to_string().contains("cannot ")
}

/// Writes each report as it falls due.
pub async fn write_for_ever(events: &Events, client: Client, instance: &str, metrics: &Metrics) {
    let mut writer = Writer { owners: Owners::new(client.clone()), client, instance: instance.to_owned() };
    let mut backoff = Backoff::new("writing Events");
    let mut refusals = Backoff::new("getting the API server to accept an Event");
    let mut pace = tokio::time::interval(PACE);
    pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        pace.tick().await;
        let job = events.next().await;
        for tries_left in (0..TRIES).rev() {
            match writer.write(&job).await {
                Ok(()) => {
                    backoff.end();
                    refusals.end();
                    metrics.events.get_or_create(&[("reason", job.report.reason.as_str())]).inc();
                }
                // Another replica has just created it.
                Err(error) if error.is_conflict() => continue,
                Err(error) if is_hopeless(&error) => {
                    refusals.fail(&error);
                    metrics.dropped("refused").inc();
                }
                Err(error) => {
                    tokio::time::sleep(backoff.fail(&error)).await;
                    match job.standing {
                        Some(id) => events.retry(id),
                        None if tries_left > 0 => continue,
                        None => drop(metrics.dropped("unreachable").inc()),
                    }
                }
            }
            break;
        }
    }
}
