//! Keeps what podmend has seen of other admission plugins in its ConfigMap, and every replica in step with that.

use std::pin::pin;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::api::node::v1::RuntimeClass;
use kube::ResourceExt;
use kube::api::{Api, ListParams};
use kube::runtime::watcher::Config;

use super::Shared;
use crate::cluster::observed::{self, CONFIG_MAP, Probe};
use crate::cluster::watch::{self, Change};
use crate::cluster::{self, Backoff, Error, Item};
use crate::namespace::observed::Observed;
use crate::server::cache::Affected;

/// Exemptions are in the API server's own configuration, whose changes no watch shows.
const EXEMPTION_POLL: Duration = Duration::from_secs(60);

fn set(shared: &Shared, observed: Observed) {
    if std::mem::replace(&mut shared.cache.state_mut().observed, observed.clone()) != observed {
        shared.cache.announce(Affected::All);
    }
}

async fn follow_config_map(shared: &Shared) {
    let api: Api<Item<ConfigMap>> = Api::namespaced(shared.client.clone(), &shared.own_namespace);
    let mark_loaded = || shared.loaded.send_modify(|loaded| loaded.observed = true);
    let handle = |change: Change<'_, ConfigMap>| match change {
        Change::Applied(map) => set(shared, Observed::read(&map.data.unwrap_or_default())),
        Change::Deleted(_) => set(shared, Observed::default()),
        Change::Undecodable(_) => {}
        Change::Listed(listed) if listed.is_empty() => {
            set(shared, Observed::default());
            mark_loaded();
        }
        Change::Listed(_) | Change::Failed(_) => mark_loaded(),
    };
    watch::for_each(api, Config::default().fields(&format!("metadata.name={CONFIG_MAP}")), "configmaps", handle).await;
}

/// Stores each namespace in which this replica's webhook has seen derived limits, and drops those that have opted out.
async fn save_derived_limits(shared: &Shared) {
    let mut backoff = Backoff::new(format!("writing the ConfigMap {CONFIG_MAP}"));
    loop {
        let seen = shared.cache.take_derived_limits().await;
        let change = |observed: &mut Observed| {
            observed.derived_limits.retain(|name| shared.cache.state().namespaces.contains_key(name));
            observed.derived_limits.extend(seen.iter().cloned());
        };
        while let Err(error) = observed::update(&shared.client, &shared.own_namespace, change).await {
            tokio::time::sleep(backoff.fail(&error)).await;
        }
        backoff.end();
    }
}

pub async fn follow(shared: Shared) {
    tokio::join!(follow_config_map(&shared), save_derived_limits(&shared));
}

async fn save_exemptions(shared: &Shared, api: Api<Item<RuntimeClass>>) -> Result<(), Error> {
    let classes: Vec<String> = cluster::list(api, ListParams::default()).await?.iter().map(Item::name_any).collect();
    let exemptions = observed::exemptions(&shared.client, &shared.own_namespace, Probe::PodTemplate, &classes).await;
    observed::update(&shared.client, &shared.own_namespace, |observed| observed.take_exemptions(exemptions)).await
}

/// Finds out which RuntimeClasses Pod Security Admission exempts.
pub(super) async fn find_exemptions(shared: &Shared) {
    let api: Api<Item<RuntimeClass>> = Api::all(shared.client.clone());
    let mut changes = pin!(watch::events(api.clone(), Config::default(), "runtimeclasses").ready_chunks(100));
    let mut backoff = Backoff::new("looking for RuntimeClasses that Pod Security Admission exempts");
    loop {
        let pause = backoff.pace(&save_exemptions(shared, api.clone()).await, EXEMPTION_POLL);
        let _ = tokio::time::timeout(pause, changes.next()).await;
    }
}
