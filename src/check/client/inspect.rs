//! `check --inspect`: gathers what running containers, their logs and their volumes show.

use std::collections::{BTreeMap, HashMap};

use futures::{StreamExt, stream};
use kube::Client;

use crate::check::evidence::{ContainerKey, Volumes};
use crate::check::observed::Observed;
use crate::cluster::pods;
use crate::needs::client::{LOG_LINES, inspect, list};
use crate::needs::log::KnownErrors;
use crate::needs::{ClaimId, Inspection, Mounter, VolumeEvidence};
use crate::storage::{Effects, FsGroupEffect};

/// How many containers or volumes are looked into at once.
const CONCURRENCY: usize = 4;

/// Which containers to look into.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Inspect {
    #[default]
    None,
    /// Those that mount a PersistentVolumeClaim.
    WithClaims,
    All,
}

/// Looks into each container that podmend could stop and that does not yet run as mended, in one pod of its workload.
pub(super) async fn containers(
    client: &Client,
    workloads: &[Observed],
    which: Inspect,
) -> BTreeMap<ContainerKey, Result<Inspection, String>> {
    let mut wanted = Vec::new();
    for (index, workload) in workloads.iter().enumerate() {
        for (key, container) in workload.containers_in_question() {
            let is_wanted = which == Inspect::All || which == Inspect::WithClaims && !container.seen.claims.is_empty();
            if is_wanted && !container.seen.runs_as(&container.planned) {
                wanted.push(((index, key.clone()), &workload.name, &container.seen.running_in));
            }
        }
    }
    let inspections = stream::iter(wanted).map(async |(key, workload, pod)| {
        tracing::info!("inspecting {}", workload.title());
        let (_, (container, _)) = &key;
        let inspection = match pod {
            Some(pod) => inspect(client, &workload.namespace, pod, container).await,
            None => Err("it is not running".to_owned()),
        };
        (key, inspection)
    });
    inspections.buffer_unordered(CONCURRENCY).collect().await
}

/// For each container whose user podmend has changed, a pod in whose log it has a permission error, and that line.
pub(super) async fn permission_errors(
    client: &Client,
    workloads: &[Observed],
) -> HashMap<ContainerKey, (String, String)> {
    let mut wanted = Vec::new();
    for (index, workload) in workloads.iter().enumerate() {
        for (key, container) in &workload.containers {
            let pods = container.seen.changed_in.iter();
            wanted.extend(pods.map(|pod| ((index, key.clone()), &workload.name.namespace, pod)));
        }
    }
    let errors = stream::iter(wanted).map(async |(key, namespace, pod)| {
        let (_, (container, _)) = &key;
        let log = pods::log(client, namespace, pod, container, pods::LogPart::End(LOG_LINES)).await;
        let log = log.inspect_err(|error| tracing::warn!("cannot read the log of the pod {namespace}/{pod}: {error}"));
        let line = KnownErrors::default().other_in(&log.ok()?)?.to_owned();
        Some((key, (pod.clone(), line)))
    });
    errors.buffered(CONCURRENCY).filter_map(async |error| error).collect().await
}

/// What is known of each volume of the containers that podmend could stop. Any pod that mounts one can list its files.
pub(super) async fn volumes(
    client: &Client,
    workloads: &[Observed],
    effects: Option<&Effects>,
    lists_files: bool,
) -> Volumes {
    let mut mounters: HashMap<(&str, &ClaimId), Vec<&Mounter>> = HashMap::new();
    let mut users: HashMap<(&str, &str), Vec<usize>> = HashMap::new();
    let mut wanted = Volumes::new();
    for (index, workload) in workloads.iter().enumerate() {
        let namespace = &workload.name.namespace;
        for (claim, running) in &workload.claims {
            mounters.entry((namespace, claim)).or_default().extend(running);
            users.entry((namespace, &claim.name)).or_default().push(index);
        }
        let claims = workload.containers_in_question().flat_map(|(_, container)| container.seen.claims.keys());
        wanted.extend(claims.map(|(_, claim)| ((namespace.clone(), claim.clone()), VolumeEvidence::default())));
    }
    let complete = stream::iter(&mut wanted).for_each_concurrent(CONCURRENCY, async |((namespace, claim), volume)| {
        volume.effect = match effects {
            Some(effects) => effects.get(&(namespace.clone(), claim.name.clone())).cloned(),
            None => Some(FsGroupEffect::Unknown("you lack the RBAC permission to list PersistentVolumes".to_owned())),
        };
        let mounters = mounters.get(&(namespace, claim)).map_or(&[][..], Vec::as_slice);
        let has_several_workloads =
            users.get(&(namespace, &claim.name)).is_some_and(|users| users.first() != users.last());
        volume.is_shared = has_several_workloads || mounters.iter().any(|mounter| mounter.pod != mounters[0].pod);
        if lists_files {
            volume.listing = Some(list(client, namespace, mounters).await);
        }
    });
    complete.await;
    wanted
}
