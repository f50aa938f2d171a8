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
