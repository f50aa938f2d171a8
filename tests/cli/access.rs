//! What `check -f` says of a container that would lose access to a volume.

use serde_json::{Value, json};

use crate::support::{items, pod, stateful_set, yaml};
use crate::{file, podmend};

const CLAIM: &str = "{name: data, persistentVolumeClaim: {claimName: data}}";
const AS_POSTGRES: &str = "defaults: {container: {securityContext: {runAsUser: 999}}}";

fn risks(baseline: &str, object: &Value) -> Vec<String> {
    let baseline = file(".yaml", baseline);
    let report = podmend(&format!("check --offline -o json --config {} -f -", baseline.display()), object.to_string());
    let findings = report.json()["workloads"][0]["findings"].take();
    let risks = items(&findings).iter().filter(|finding| finding["kind"] == "risk");
    risks.map(|risk| risk["id"].as_str().unwrap().to_owned()).collect()
}

fn active_rules(baseline: &str, object: &Value) -> String {
    let baseline = file(".yaml", baseline);
    let suggested =
        podmend(&format!("check --offline --suggest --config {} -f -", baseline.display()), object.to_string());
    yaml(&suggested.expect(0).out)["rules"].to_string()
}

fn postgres_on(volume: &str) -> Value {
    let mount = "{name: data, mountPath: /var/lib/postgresql/data}";
    pod(
        "db",
        &format!("containers: [{{name: db, image: 'postgres:16', volumeMounts: [{mount}]}}], volumes: [{volume}]"),
    )
}

#[test]
fn a_backup_with_the_databases_image_has_written_as_root_and_no_fs_group_makes_up_for_seeing_its_files() {
    let backup = pod(
        "backup",
        &format!(
            "restartPolicy: Never, volumes: [{CLAIM}], containers: [{{name: dump, image: 'postgres:16',
               command: [sh, -c, 'pg_dump >/backup/x'], volumeMounts: [{{name: data, mountPath: /backup}}]}}]"
        ),
    );
    assert_eq!(risks(AS_POSTGRES, &backup), ["volume-not-seen"]);
    assert_eq!(
        risks("defaults: {pod: {securityContext: {runAsUser: 999, fsGroup: 999}}}", &backup),
        ["volume-not-seen"]
    );
}

#[test]
fn an_fs_group_for_one_container_is_left_to_a_person_where_another_has_data() {
    let mut shared = pod(
        "queue",
        &format!(
            "volumes: [{CLAIM}, {{name: key, secret: {{secretName: key, defaultMode: 288}}}}], containers: [
               {{name: cache, image: 'redis:7', volumeMounts: [{{name: key, mountPath: /key}}]}},
               {{name: queue, image: queue, securityContext: {{runAsUser: 5}}, volumeMounts: [{{name: data, mountPath: /data}}]}}]"
        ),
    );
    assert!(!active_rules("version: 1", &shared).contains("fsGroup"));
    shared["spec"]["volumes"][0] = json!({"name": "data", "emptyDir": {}});
    assert!(active_rules("version: 1", &shared).contains("fsGroup"));
}

#[test]
fn postgres_cannot_own_the_top_of_a_volume_that_is_new_in_every_pod() {
    assert_eq!(
        risks(AS_POSTGRES, &postgres_on("{name: data, ephemeral: {volumeClaimTemplate: {spec: {}}}}")),
        ["new-volume"]
    );
    let accepting = "rules: [{name: a, accept: {findings: [new-volume], reason: a}}]";
    assert!(!active_rules(accepting, &postgres_on("{name: data, emptyDir: {}}")).contains("runAsUser"));
}

#[test]
fn accepting_one_finding_neither_hides_another_nor_takes_the_user_out_of_a_rule() {
    let accepting = |id: &str| format!("rules: [{{name: a, accept: {{findings: [{id}], reason: a}}}}]");
    let web = pod("web", "containers: [{name: web, image: web, ports: [{containerPort: 80}]}]");
    assert_eq!(risks(&accepting("may-be-root"), &web), ["may-be-root", "unmet-need"]);
    let cache = pod("cache", "containers: [{name: cache, image: 'redis:7'}]");
    assert!(active_rules(&accepting("unmet-need"), &cache).contains(r#""runAsUser":999"#));
}

const WITH_GROUP: &str = "defaults: {pod: {securityContext: {runAsUser: 999, fsGroup: 999}}}";

#[test]
fn postgres_may_have_its_data_at_the_top_of_a_claim_however_its_pod_says_so() {
    let risks_with = |keys: &str| {
        let container =
            format!("{{name: db, image: 'postgres:16', volumeMounts: [{{name: data, mountPath: /pg}}], {keys}}}");
        let mut set = stateful_set("db", 1, &pod("db", &format!("containers: [{container}]")));
        set["spec"]["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}}]);
        risks(WITH_GROUP, &set)
    };
    for keys in [
        "env: [{name: PGDATA, value: /pg}], command: [docker-entrypoint.sh, postgres]",
        "env: [{name: PGDATA, value: /pg}], command: [sh, -c, 'date; exec docker-entrypoint.sh postgres']",
        "env: [{name: D, value: /pg}, {name: PGDATA, value: $(D)}]",
        "env: [{name: PGDATA, valueFrom: {configMapKeyRef: {name: a, key: a}}}]",
        "envFrom: [{configMapRef: {name: a}}]",
    ] {
        assert_eq!(risks_with(keys), ["new-volume"], "{keys}");
    }
    for below in ["/pg/data", "$(D)/data"] {
        assert_eq!(risks_with(&format!("env: [{{name: D, value: /pg}}, {{name: PGDATA, value: {below}}}]")), [""; 0]);
    }
}

#[test]
fn a_new_user_cannot_make_a_data_directory_outside_the_volumes() {
    let at = |path: &str| {
        pod("db", &format!("containers: [{{name: db, image: 'postgres:16', env: [{{name: PGDATA, value: {path}}}]}}]"))
    };
    assert_eq!(risks(AS_POSTGRES, &at("/pgdata")), ["unmet-need"]);
    assert!(!active_rules("version: 1", &at("/pgdata")).contains("runAsUser"));
    for open in ["/var/lib/postgresql/pgdata", "/dev/shm/pg"] {
        assert_eq!(risks(AS_POSTGRES, &at(open)), [""; 0]);
    }
}

#[test]
fn a_persistent_volume_among_the_files_shows_that_an_fs_group_has_no_effect() {
    let app = pod(
        "app",
        &format!(
            "volumes: [{CLAIM}], containers: [{{name: a, image: a, volumeMounts: [{{name: data, mountPath: /data}}]}}]"
        ),
    );
    let risks_with = |volume: &str, claim: &str| {
        let volume =
            yaml(&format!("{{apiVersion: v1, kind: PersistentVolume, metadata: {{name: disk}}, spec: {{{volume}}}}}"));
        let claim = yaml(&format!(
            "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: data}}, spec: {{{claim}}}}}"
        ));
        risks(WITH_GROUP, &json!({"apiVersion": "v1", "kind": "List", "items": [app, volume, claim]}))
    };
    let on_host = |keys: &str| format!("hostPath: {{path: /a}}, {keys}");
    assert_eq!(risks_with(&on_host(""), "volumeName: disk"), ["fs-group-ignored"]);
    assert_eq!(risks_with(&on_host("claimRef: {namespace: default, name: data}"), ""), ["fs-group-ignored"]);
    assert_eq!(risks_with(&on_host("storageClassName: manual"), "storageClassName: manual"), ["fs-group-ignored"]);
    assert_eq!(risks_with(&on_host("storageClassName: manual"), "storageClassName: fast"), [""; 0]);
    assert_eq!(risks_with(&on_host("storageClassName: ''"), ""), [""; 0]);
    assert_eq!(risks_with("local: {path: /a}", "volumeName: disk"), [""; 0]);
}
