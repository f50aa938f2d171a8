//! Decides whether a pod is left for the sake of its data.

use serde_json::Value;

use super::snapshot::Snapshot;
use crate::baseline::presets;
use crate::image::official;
use crate::live::LivePod;
use crate::needs::data::{ImageVolumes, directory_variable, keeps_data, lost_with, servers};
use crate::pod::{Pod, Volume, json, text};

/// Whether a container, given as JSON, may get a variable from a ConfigMap, a Secret or another variable.
fn may_get_indirectly(container: &Value, variable: &str) -> bool {
    match json::items(container, &["env"]).iter().rfind(|entry| entry["name"] == variable) {
        Some(entry) => !entry["valueFrom"].is_null() || json::string(entry, &["value"]).contains("$("),
        None => !json::items(container, &["envFrom"]).is_empty(),
    }
}

/// Each running container of which only its environment shows where it keeps its data, and the variable that does.
///
/// `whole` is the pod with all of its fields.
pub fn variables_to_read<'a>(live: &'a LivePod, whole: &Value, images: &ImageVolumes) -> Vec<(&'a str, &'static str)> {
    let pod = live.view();
    let all = || ["containers", "initContainers"].into_iter().flat_map(|list| json::items(whole, &["spec", list]));
    let running = servers(&live.spec).filter(|container| live.is_container_running(&container.name));
    running
        .filter_map(|container| Some((container.name.as_str(), directory_variable(container, &pod, images)?)))
        .filter(|(name, variable)| all().any(|it| it["name"] == *name && may_get_indirectly(it, variable)))
        .collect()
}

pub fn unread_variable(container: &str, variable: &str, why: &str) -> String {
    format!(
        "podmend cannot tell where its container {} keeps its data, since it could not read {variable} there: {why}. \
         Grant get and create on pods/exec, or give --delete-emptydir-data",
        text::name(container)
    )
}

/// Why a claim ends with the pod, if it does.
fn loss_of_claim(snapshot: Snapshot<'_>, live: &LivePod, volume: &Volume) -> Option<String> {
    let claim = snapshot.claim(volume)?;
    let name = text::name(volume.claim_name()?);
    if claim.metadata.deletion_timestamp.is_some() {
        return Some(format!("the claim {name}, which has been deleted and exists only while the pod uses it"));
    }
    let is_owned = claim.metadata.owner_references.iter().flatten().any(|owner| owner.uid == live.uid());
    is_owned.then(|| format!("the claim {name}, which the pod owns"))
}

/// An image of which podmend knows nothing, in a pod that has nowhere else to keep data, and why it was not read.
fn unread_image<'i>(live: &LivePod, images: &'i ImageVolumes) -> Option<(&'i str, &'i str)> {
    if live.spec.volumes.iter().any(keeps_data) || presets::is_operators(&live.view()) {
        return None;
    }
    servers(&live.spec).filter(|container| official::find(&container.image).is_none()).find_map(|container| {
        let (image, read) = images.get_key_value(&container.image)?;
        Some((image.as_str(), read.as_ref().err()?.as_str()))
    })
}

/// Why a pod is left for the sake of its data. `resolved` is its view, with the values of [`variables_to_read`].
pub fn reason_to_leave(
    snapshot: Snapshot<'_>,
    live: &LivePod,
    resolved: &Pod,
    images: &ImageVolumes,
) -> Option<String> {
    let losses = losses(snapshot, live, resolved, images);
    if !losses.is_empty() {
        let places = losses.join("; ");
        return Some(format!(
            "data would go with it ({places}). To replace it all the same, give --delete-emptydir-data"
        ));
    }
    if let Some((image, why)) = unread_image(live, images) {
        return Some(format!(
            "it has no claim, and podmend cannot tell whether its image {} keeps data in the container: {why}. Log in \
             to the registry or name a mirror, or give --offline to go by the pod's spec alone",
            text::name(image)
        ));
    }
    let has_claim = live.spec.volumes.iter().any(|volume| volume.claim_name().is_some());
    (has_claim && snapshot.claims.is_none()).then(|| {
        "you lack the RBAC permission to list persistentvolumeclaims, so podmend cannot tell whether its claim \
         outlives it. Grant that, or give --delete-emptydir-data"
            .to_owned()
    })
}

/// Each place with data that would go with a pod.
fn losses(snapshot: Snapshot<'_>, live: &LivePod, resolved: &Pod, images: &ImageVolumes) -> Vec<String> {
    let of_claims = live.spec.volumes.iter().filter_map(|volume| loss_of_claim(snapshot, live, volume));
    of_claims.chain(lost_with(resolved, images)).collect()
}

#[cfg(test)]
mod tests {
    use super::super::fixture::Fixture;
    use super::*;

    const CLAIM: &str = "{name: data, persistentVolumeClaim: {claimName: data}}";

    fn lost(fixture: &Fixture) -> String {
        let volumes = ["/srv/state/", "/tmp", "/var/log/app"].map(str::to_owned);
        let images = [("app:1".to_owned(), Ok(volumes.into()))].into();
        losses(fixture.snapshot(), &fixture.pods[0], &fixture.pods[0].view(), &images).join("; ")
    }

    #[test]
    fn an_empty_dir_counts_only_on_disk_in_a_pod_with_no_claim_that_is_stateful_or_names_it_for_data() {
        for (kind, volumes, expected) in [
            ("StatefulSet", "{name: a, emptyDir: {}}", "the emptyDir a"),
            ("Cluster", "{name: a}", "the emptyDir a"),
            ("StatefulSet", "{name: a, emptyDir: {medium: Memory}}", ""),
            ("StatefulSet", "{name: podmend-run, emptyDir: {}}", ""),
            ("StatefulSet", &format!("{{name: a, emptyDir: {{}}}}, {CLAIM}"), ""),
            ("Deployment", "{name: a, emptyDir: {}}", ""),
            ("Deployment", "{name: grafana-storage, emptyDir: {}}", "the emptyDir grafana-storage"),
            ("Deployment", "{name: persistent-queue-data}", "the emptyDir persistent-queue-data"),
            ("Deployment", "{name: cache-data}, {name: metadata}", ""),
            ("Deployment", "{name: a, ephemeral: {}}", "the generic ephemeral volume a"),
        ] {
            assert_eq!(lost(&Fixture::workload(kind, "", &format!("volumes: [{volumes}]"), 1)), expected, "{volumes}");
        }
        let meshed = "containers: [{name: istio-proxy}], volumes: [{name: istio-data}]";
        assert_eq!(lost(&Fixture::workload("StatefulSet", "", meshed, 1)), "");
    }

    #[test]
    fn a_preset_names_the_data_directories_of_an_image_that_was_not_read() {
        for (labels, expected) in [
            ("{clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: a}", Some("/var/lib/clickhouse")),
            ("{redis_setup_type: cluster}", Some("/node-conf")),
            ("{redis_setup_type: standalone}", None),
        ] {
            let spec = format!(
                "containers: [{{name: db, image: a, volumeMounts: [{{name: data, mountPath: /data}}]}}], volumes: [{CLAIM}]"
            );
            let mut fixture = Fixture::workload("StatefulSet", "", &spec, 1);
            fixture.pods[0].metadata.labels = serde_saphyr::from_str(labels).unwrap();
            let expected = expected.map(|path| format!("the data directory {path} of db, which no claim covers"));
            assert_eq!(lost(&fixture), expected.unwrap_or_default());
        }
    }

    #[test]
    fn a_claim_that_ends_with_the_pod_counts() {
        for (metadata, expected) in [
            ("deletionTimestamp: '2026-01-01T00:00:00Z'", "which has been deleted"),
            ("ownerReferences: [{apiVersion: v1, kind: Pod, name: db-0, uid: pod-0}]", "which the pod owns"),
        ] {
            let mut fixture = Fixture::workload("StatefulSet", "", &format!("volumes: [{CLAIM}]"), 1);
            fixture.add_claim(&format!("metadata: {{name: data, {metadata}}}"));
            assert!(lost(&fixture).contains(expected), "{metadata}");
        }
    }

    #[test]
    fn a_data_directory_counts_unless_a_claim_really_holds_it() {
        const PG: &str = "/var/lib/postgresql/data";
        for (container, volume, path, expected) in [
            ("image: 'postgres:16'", "data", PG, None),
            ("image: 'postgres:16'", "temporary", PG, Some(PG)),
            ("image: 'postgres:16'", "data", "/backup", Some(PG)),
            ("image: 'postgres:16'", "data", "/var/lib/postgresql", Some(PG)),
            ("image: 'postgres:18'", "data", "/var/lib/postgresql", None),
            ("image: 'postgres:16', env: [{name: PGDATA, value: /pg/16}]", "data", "/pg", None),
            ("image: 'postgres:16', env: [{name: PGDATA, value: /pg/16}]", "data", PG, Some("/pg/16")),
            ("image: mongo, args: [--dbpath=/mnt/db]", "data", "/mnt", None),
            ("image: redis, command: [sh, -c, 'redis-server --dir /mnt']", "data", "/mnt", None),
            ("image: redis", "data", "/data/backup", Some("/data")),
            ("image: rabbitmq", "data", "/var/lib/rabbitmq/mnesia", None),
            ("image: 'app:1'", "data", "/backup", Some("/srv/state")),
            ("image: 'app:1'", "data", "/srv/state/", None),
            ("image: 'app:1'", "settings", "/srv/state", None),
            ("image: 'unread:1'", "data", "/backup", None),
        ] {
            let spec = format!(
                "containers: [{{name: db, {container}, volumeMounts: [{{name: {volume}, mountPath: {path}}}]}}],
                 volumes: [{CLAIM}, {{name: temporary}}, {{name: settings, configMap: {{}}}}]"
            );
            let expected = expected.map(|path| format!("the data directory {path} of db, which no claim covers"));
            let fixture = Fixture::workload("Deployment", "", &spec, 1);
            assert_eq!(lost(&fixture), expected.unwrap_or_default(), "{container} with {volume} at {path}");
        }
    }

    #[test]
    fn a_variable_is_read_in_the_container_only_if_the_spec_does_not_settle_it() {
        for (keys, is_indirect) in [
            ("envFrom: [{configMapRef: {name: a}}]", true),
            ("envFrom: [{secretRef: {name: a}}], env: [{name: PGDATA, value: /pg}]", false),
            ("env: [{name: PGDATA, valueFrom: {configMapKeyRef: {name: a, key: a}}}]", true),
            ("env: [{name: PGDATA, value: $(VOLUME)/pg}]", true),
            ("env: [{name: POSTGRES_PASSWORD, valueFrom: {secretKeyRef: {name: a, key: a}}}]", false),
        ] {
            let container = serde_saphyr::from_str(&format!("{{{keys}}}")).unwrap();
            assert_eq!(may_get_indirectly(&container, "PGDATA"), is_indirect, "{keys}");
        }
    }

    #[test]
    fn an_image_that_could_not_be_read_leaves_a_pod_that_has_no_claim() {
        let images = [("db:1".to_owned(), Err("401 Unauthorized".to_owned()))].into();
        let reason = |volumes: &str| {
            let fixture = Fixture::workload("Deployment", "", &format!("volumes: [{volumes}]"), 1);
            reason_to_leave(fixture.snapshot(), &fixture.pods[0], &fixture.pods[0].view(), &images)
        };
        assert!(reason("").unwrap().contains("keeps data in the container: 401 Unauthorized"));
        assert_eq!(reason(CLAIM), None);
    }

    #[test]
    fn a_client_beside_its_server_keeps_no_data() {
        let spec = format!(
            "containers: [{{name: db, image: redis, volumeMounts: [{{name: data, mountPath: /data}}]}},
               {{name: sentinel, image: redis, command: [redis-sentinel]}}], volumes: [{CLAIM}]"
        );
        assert_eq!(lost(&Fixture::workload("StatefulSet", "", &spec, 1)), "");
    }
}
