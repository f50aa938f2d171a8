//! Optional keys that format 1 has gained. As with tests/format-1, each file must go on meaning the same.

use crate::podmend;
use crate::support::{annotation, pod, read};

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
