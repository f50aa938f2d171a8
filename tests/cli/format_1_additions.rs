//! Optional keys that format 1 has gained. As with tests/format-1, each file must go on meaning the same.

use crate::support::{annotation, items, pod, read};
use crate::{assert_has, file, podmend};

#[test]
fn except_labels_leaves_out_only_a_pod_that_has_such_a_label() {
    let is_matched = |role: Option<&str>| {
        let mut pod = pod("a", "containers: [{name: a}]");
        pod["metadata"]["labels"]["role"] = role.into();
        let args = "preview --config tests/format-1-additions/except-labels.yaml -";
        podmend(args, pod.to_string()).expect(0).out.contains("labels[matched]")
    };
    assert_eq!([None, Some("primary"), Some("replica"), Some("arbiter-0")].map(is_matched), [true, true, false, false]);
}

#[test]
fn writable_paths_and_host_users_give_the_same_record_and_that_record_is_read_whole() {
    let hardened = "image: a, resources: {limits: {cpu: 1, memory: 1Gi}},
        securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}";
    let pod = pod("a", &format!("containers: [{{name: web, {hardened}}}, {{name: sidecar, {hardened}}}]"));
    let mend = |pod: String| {
        let args = "preview -o json --config tests/format-1-additions/writable-paths.yaml -";
        podmend(args, pod).expect(0).json()["items"][0].take()
    };
    let mended = mend(pod.to_string());
    assert_eq!(annotation(&mended, "injected"), read("tests/format-1-additions/writable-paths.record").trim_end());
    assert_eq!(mend(mended.to_string()), mended);
}

#[test]
fn allow_skip_annotation_turns_the_annotation_off_and_changes_no_hash_when_it_is_on() {
    let mut pod = pod("a", "containers: [{name: a, image: a}]");
    pod["metadata"]["annotations"] = serde_json::json!({"podmend.io/skip": "true"});
    let is_mended = |flags: &str| {
        let previewed = podmend(&format!("preview -o json {flags} -"), pod.to_string()).json();
        !annotation(&previewed["items"][0], "injected").is_empty()
    };
    assert_eq!(["", "--config tests/format-1-additions/no-skip-annotation.yaml"].map(is_mended), [false, true]);

    let file = tempfile::NamedTempFile::with_suffix(".yaml").unwrap();
    std::fs::write(&file, "allowSkipAnnotation: true").unwrap();
    assert_eq!(
        podmend(&format!("config show --config {}", file.path().display()), "").out,
        podmend("config show", "").out
    );
}

#[test]
fn an_init_container_that_copies_without_a_shell_is_still_known_as_podmends() {
    let stored = "tests/format-1-additions/copier.yaml";
    let previewed =
        podmend(&format!("preview -o json --config tests/format-1-additions/writable-paths.yaml {stored}"), "");
    let mended = previewed.json()["items"][0].take();
    assert_eq!(items(&mended["spec"]["initContainers"]).len(), 1);
    assert_has(annotation(&mended, "injected"), r#"initContainers[podmend-app-www]={"copies":"/app/www"}"#);
}

fn database(image: &str, volumes: &str) -> String {
    format!(
        "{{apiVersion: apps/v1, kind: StatefulSet, metadata: {{name: db}}, spec: {{volumeClaimTemplates: [{{metadata: {{name: data}}}}],
          template: {{spec: {{volumes: [{volumes}], containers: [{{name: db, image: '{image}',
            volumeMounts: [{{name: data, mountPath: /var/lib/postgresql/data}}, {{name: key, mountPath: /key}}]}}]}}}}}}}}"
    )
}

#[test]
fn accept_with_findings_covers_those_alone_and_except_images_leaves_out_a_variant() {
    let check = |image: &str, key: &str| {
        let flags = "--fail-on unsafe --config tests/format-1-additions/accept-findings.yaml";
        podmend(&format!("check --offline -o json {flags} -f -"), database(image, &format!("{{name: key, {key}}}")))
    };
    let accepted = check("postgres:17", "emptyDir: {}").expect(0).json()["workloads"][0].take();
    assert_eq!(accepted["verdict"], "at-risk");
    assert_eq!(accepted["findings"][0]["id"], "new-volume");
    assert_eq!(accepted["accepted"]["findings"][0], "new-volume");

    let with_private_key = check("postgres:17", "secret: {secretName: key, defaultMode: 256}").expect(1).json();
    assert!(with_private_key["workloads"][0]["accepted"].is_null());
    check("postgres:17", "hostPath: {path: /key}").expect(1);
    assert_has(&check("postgres:17-alpine", "emptyDir: {}").expect(1).out, "runAsUser: 70");

    let misspelt = file(".yaml", "rules: [{name: a, accept: {findings: [new-volumes], reason: a}}]");
    assert_has(&podmend(&format!("config validate {}", misspelt.display()), "").expect(2).err, "new-volumes");
}
