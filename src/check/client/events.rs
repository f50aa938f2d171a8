//! Reads podmend's own `StartFailed` Events.
//!
//! A StatefulSet deletes a pod that the kubelet has rejected and makes another at once, so only an Event shows it.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Event;
use kube::Client;
use kube::api::{Api, ListParams};

use crate::cluster;
use crate::live::start::FAILED_POD_LIFETIME;

/// The recent Events of each namespace that has been asked about.
pub struct StartFailedEvents {
    client: Client,
    by_namespace: HashMap<String, Vec<Event>>,
}

fn last_seen(event: &Event) -> Option<Timestamp> {
    let renewed = event.series.as_ref().and_then(|series| series.last_observed_time.as_ref());
    renewed.or(event.event_time.as_ref()).map(|time| time.0)
}

impl StartFailedEvents {
    pub fn new(client: Client) -> Self {
        Self { client, by_namespace: HashMap::new() }
    }

    async fn list(&self, namespace: &str) -> Result<Vec<Event>> {
        let api: Api<Event> = Api::namespaced(self.client.clone(), namespace);
        let selector = format!("reason=StartFailed,reportingComponent={}", cluster::NAME);
        let mut events = match cluster::list(api, ListParams::default().fields(&selector)).await {
            Err(error) if error.is_forbidden() => {
                tracing::warn!(
                    "you lack the RBAC permission to list events in {namespace}, so podmend cannot tell why a \
                     pod there is pending"
                );
                Vec::new()
            }
            other => other.context("cannot list events")?,
        };
        events.retain(|event| last_seen(event) > Some(Timestamp::now() - FAILED_POD_LIFETIME));
        Ok(events)
    }

    /// The note of the latest Event about an object with one of these UIDs.
    pub async fn about(&mut self, namespace: &str, uids: &BTreeSet<String>) -> Result<Option<&str>> {
        if !uids.is_empty() && !self.by_namespace.contains_key(namespace) {
            let events = self.list(namespace).await?;
            self.by_namespace.insert(namespace.to_owned(), events);
        }
        let is_about = |event: &&Event| event.involved_object.uid.as_ref().is_some_and(|uid| uids.contains(uid));
        let events = self.by_namespace.get(namespace).into_iter().flatten().filter(is_about);
        Ok(events.max_by_key(|event| last_seen(event)).and_then(|event| event.message.as_deref()))
    }
}
