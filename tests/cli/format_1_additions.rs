//! Optional keys that format 1 has gained. As with tests/format-1, each file must go on meaning the same.

use crate::podmend;
use crate::support::pod;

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
