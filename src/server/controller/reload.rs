//! Reloads the baseline, and keeps the last good one in the cluster.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use kube::api::{Api, ObjectMeta, Patch, PatchParams};

use super::Shared;
use crate::baseline::Baseline;
use crate::cluster::{self, Backoff, EDITED, LAST_GOOD, NAME, call};
use crate::input::baseline::{Syntax, parse};
use crate::input::files;
use crate::server::events::{Held, Reason, Report, Subject};

/// The file is polled, since a mounted ConfigMap changes by a symlink swap that no file watch sees.
const POLL: Duration = Duration::from_millis(500);
/// How often to see that the copy has not been deleted or damaged.
const COPY_POLL: Duration = Duration::from_secs(60);

/// What a report about the baseline goes on: the ConfigMap that holds it, or else the copy.
pub(super) async fn subject(shared: &Shared) -> Result<std::sync::Arc<Subject>, cluster::Error> {
    let api: Api<ConfigMap> = Api::namespaced(shared.client.clone(), &shared.own_namespace);
    let (name, map) = match call(api.get_metadata_opt(EDITED)).await {
        Ok(Some(map)) => (EDITED, Some(map)),
        _ => (LAST_GOOD.0, call(api.get_metadata_opt(LAST_GOOD.0)).await?),
    };
    Ok(Subject::core(&shared.own_namespace, "ConfigMap", name, &map.and_then(|map| map.uid()).unwrap_or_default()))
}

async fn write_copy(shared: &Shared, only_if_missing: bool) -> Result<(), cluster::Error> {
    let (name, key) = LAST_GOOD;
    let api: Api<ConfigMap> = Api::namespaced(shared.client.clone(), &shared.own_namespace);
    let document = shared.cache.baseline().document.clone();
    let stored = call(api.get_opt(name)).await?.and_then(|copy| copy.data?.remove(key));
    if stored
        .is_some_and(|stored| stored == document || only_if_missing && parse(stored.as_bytes(), Syntax::Yaml).is_ok())
    {
        return Ok(());
    }
    let labels = BTreeMap::from([("app.kubernetes.io/name".to_owned(), NAME.to_owned())]);
    let copy = ConfigMap {
        metadata: ObjectMeta { name: Some(name.to_owned()), labels: Some(labels), ..ObjectMeta::default() },
        data: Some(BTreeMap::from([(key.to_owned(), document)])),
        ..ConfigMap::default()
    };
    call(api.patch(name, &PatchParams::apply(NAME).force(), &Patch::Apply(copy))).await.map(drop)
}

/// Copies each baseline that comes into force.
///
/// Replicas see an edit at different times, so one replaces the copy only when its own baseline changes.
pub async fn keep_copy(shared: Shared) {
    let mut baselines = shared.cache.baselines();
    let mut backoff = Backoff::new("saving the last valid baseline file in a ConfigMap");
    let mut is_copied = false;
    loop {
        let result = write_copy(&shared, is_copied).await;
        is_copied |= result.is_ok();
        if tokio::time::timeout(backoff.pace(&result, COPY_POLL), baselines.changed()).await.is_ok() {
            is_copied = false;
        }
    }
}

fn accept(shared: &Shared, baseline: Baseline) {
    shared.metrics.baseline_valid.set(1);
    if baseline.hash != shared.cache.baseline().hash {
        baseline.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        shared.cache.set_baseline(baseline);
        tracing::info!(hash = shared.cache.baseline().hash, "reloaded the baseline");
    }
}

/// Follows the file.
pub async fn follow(shared: Shared, path: PathBuf) {
    let read = || files::read_baseline_bytes(&path).map_err(|error| format!("{error:#}"));
    let mut previous = read();
    let mut handled = None;
    let (mut rejection, mut held): (Option<String>, Option<Held>) = (None, None);
    let mut backoff = Backoff::new("reporting the rejected baseline file");
    let mut pause = POLL;
    loop {
        tokio::time::sleep(std::mem::replace(&mut pause, POLL)).await;
        // A file that is being written can be valid and lack its last rules. So it must read the same twice.
        let current = read();
        if std::mem::replace(&mut previous, current.clone()) == current && handled.as_ref() != Some(&current) {
            let parse = |bytes: &Vec<u8>| files::parse_baseline(bytes, &path).map_err(|error| format!("{error:#}"));
            (rejection, held) = (None, None);
            match current.as_ref().map_err(String::clone).and_then(parse) {
                Ok(baseline) => accept(&shared, baseline),
                Err(error) => {
                    tracing::error!(error, "rejected the baseline file; podmend keeps using the last valid one");
                    shared.metrics.baseline_valid.set(0);
                    rejection = Some(format!("{error}. podmend keeps using the last valid baseline file."));
                }
            }
            handled = Some(current);
        }
        if let (Some(note), None) = (&rejection, &held) {
            match subject(&shared).await {
                Ok(subject) => held = Some(shared.events.hold(Report::new(&subject, Reason::BaselineRejected, note))),
                Err(error) => pause = backoff.fail(&error).min(4 * POLL),
            }
        }
    }
}
