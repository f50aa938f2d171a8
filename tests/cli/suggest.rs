//! `check --suggest`, without a registry.

use serde_json::{Value, json};

use crate::support::{corpus, items, yaml};
use crate::{assert_has, file, podmend};

fn verdicts(baseline: &str) -> Vec<String> {
    let baseline = file(".yaml", baseline);
    let report =
        podmend(&format!("check --offline -o json -f tests/corpus --config {}", baseline.display()), "").json();
    let unsettled =
        items(&report["workloads"]).iter().filter(|row| row["verdict"] == "blocked" || row["verdict"] == "at-risk");
    unsettled
        .map(|row| format!("{} {}", row["file"], row["verdict"]).replace('"', "").replace("tests/corpus/", ""))
        .collect()
}

#[test]
fn the_suggestion_unblocks_what_the_evidence_allows_and_leaves_decisions_to_a_person() {
    let ran = podmend("check --offline --suggest -f tests/corpus", "").expect(1);
    assert_has(&ran.err, "VERDICT");
    let suggested = ran.out;
    assert_eq!(
        verdicts(&suggested),
        [
            "istio-sidecar.yaml blocked",
            "rook-osd.yaml blocked",
            "strimzi-kafka.yaml at-risk",
            "zalando-postgres.yaml blocked"
        ]
    );
    assert_has(&suggested, "cannot be done by a rule");
    assert_has(&suggested, "and not run against the");

    let is_rule_line = |line: &&str| {
        line.starts_with("  # - ")
            || ["match", "override", "defaults", "removeInit", "  "]
                .iter()
                .any(|key| line.starts_with(&format!("  #   {key}")))
    };
    let decided: String = suggested
        .lines()
        .map(|line| if is_rule_line(&line) { line.replacen("# ", "", 1) } else { line.to_owned() } + "\n")
        .collect();
    assert_eq!(
        verdicts(&decided),
        ["istio-sidecar.yaml at-risk", "rook-osd.yaml blocked", "zalando-postgres.yaml at-risk"]
    );
}

#[test]
fn a_preset_that_would_leave_a_pod_blocked_is_not_turned_on() {
    let presets = |pod: &Value| {
        let suggested = podmend("check --offline --suggest -f -", pod.to_string()).out;
        assert_has(&suggested, "Evidence: it recognises Pod");
        (yaml(&suggested)["presets"].take(), suggested.contains("\n  # - clickhouse\n"))
    };
    let mut pod = corpus("clickhouse");
    assert_eq!(presets(&pod), (json!(["clickhouse"]), false));
    pod["spec"]["volumes"].as_array_mut().unwrap().push(json!({"name": "data", "hostPath": {"path": "/data"}}));
    assert_eq!(presets(&pod), (Value::Null, true));
}

#[test]
fn a_baseline_that_a_redirection_has_emptied_draws_a_warning() {
    let empty = file(".yaml", "");
    let ran =
        podmend(&format!("check --offline --suggest --config {} -f tests/corpus/rabbitmq.yaml", empty.display()), "");
    assert_has(&ran.err, "is empty, so the built-in baseline applies");
}

#[test]
fn the_users_own_baseline_is_kept_whole() {
    let own = "--config tests/format-1/baseline.yaml";
    let suggested =
        file(".yaml", podmend(&format!("check --offline --suggest {own} -f tests/corpus/rabbitmq.yaml"), "").out);
    assert_eq!(
        podmend(&format!("config show --config {}", suggested.display()), "").expect(0).out,
        podmend(&format!("config show {own}"), "").out
    );
}
