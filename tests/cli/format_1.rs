//! What users have stored in format 1 must go on meaning the same. Neither this test nor its files may be changed.

use crate::podmend;
use crate::support::{annotation, read, yaml};

const BASELINE: &str = "--config tests/format-1/baseline.yaml";

#[test]
fn the_baseline_with_every_key_gives_the_same_pod() {
    let stored = yaml(&read("tests/format-1/pod.yaml"));
    let mended =
        podmend(&format!("preview -o json {BASELINE} tests/format-1/authored.yaml"), "").expect(0).json()["items"][0]
            .take();
    assert_eq!((&mended["spec"], &mended["metadata"]["labels"]), (&stored["spec"], &stored["metadata"]["labels"]));
}

#[test]
fn each_line_of_the_record_is_still_read() {
    let stored = yaml(&read("tests/format-1/pod.yaml"));
    // A line that was not understood would be dropped.
    let again =
        podmend(&format!("preview -o json {BASELINE} tests/format-1/pod.yaml"), "").expect(0).json()["items"][0].take();
    assert_eq!((annotation(&again, "injected"), &again["spec"]), (annotation(&stored, "injected"), &stored["spec"]));
    assert_eq!(annotation(&again, "config-hash"), annotation(&stored, "config-hash"));

    // With the record undone, the rule that asks for a pod with no fsGroup still matches.
    let without_group = read("tests/format-1/pod.yaml").replace("    runAsGroup: 27\n", "");
    assert!(
        podmend(&format!("preview {BASELINE} -"), without_group)
            .expect(0)
            .out
            .contains("+ securityContext.runAsGroup=27 (rule every-match)")
    );
}

#[test]
fn skip_and_ignore_are_still_obeyed() {
    let with = |key: &str| {
        let mut pod = yaml(&read("tests/format-1/pod.yaml"));
        pod["metadata"]["annotations"][key] = "true".into();
        pod["spec"]["hostPID"] = true.into();
        (podmend("preview -o json -", pod.to_string()).expect(1).json()["items"][0].take(), pod)
    };
    let (skipped, before) = with("podmend.io/skip");
    assert_eq!(skipped, before);
    assert_eq!(annotation(&with("podmend.io/ignore").0, "unreconciled"), "");
}
