//! `podmend export`. What its policy does to pods is tested in tests/cluster/policy.

use serde_json::{Value, json};

use crate::podmend;

#[test]
fn it_prints_a_policy_and_its_binding_at_the_version_that_is_asked_for() {
    for (flags, version) in [("", "v1"), ("--api-version v1beta1", "v1beta1")] {
        let printed = podmend(&format!("export {flags}"), "").expect(0);
        let objects: Vec<Value> = serde_saphyr::from_multiple(&printed.out).unwrap();
        let kinds: Vec<Value> = objects.iter().map(|object| json!([object["apiVersion"], object["kind"]])).collect();
        let api_version = format!("admissionregistration.k8s.io/{version}");
        assert_eq!(
            kinds,
            ["MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"].map(|kind| json!([api_version, kind]))
        );
        assert!(
            printed.err.contains("cannot read LimitRanges") && !printed.err.contains("template"),
            "{}",
            printed.err
        );
    }
}

#[test]
fn a_baseline_past_the_api_servers_limits_is_refused_with_the_reason() {
    let long = json!({"defaults": {"pod": {"annotations": {"a": "x".repeat(120_000)}}}});
    let file = tempfile::NamedTempFile::with_suffix(".yaml").unwrap();
    std::fs::write(&file, long.to_string()).unwrap();
    let refused = podmend(&format!("export --config {}", file.path().display()), "").expect(2);
    assert!(refused.out.is_empty() && refused.err.contains("characters, and the limit is 100000"), "{}", refused.err);
}
