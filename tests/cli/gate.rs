//! `check` as a gate in CI: accepted exceptions, `--fail-on`, SARIF and JUnit. And `preview` as Helm's post-renderer.

use std::process::Command;

use serde_json::{Value, json};

use crate::podmend;
use crate::support::process::{self, Ran, program};
use crate::support::{ROOT, items};

/// A pod with a hostPath volume on its line 9.
fn agent(app: &str) -> String {
    format!(
        "---\napiVersion: v1\nkind: Pod\nmetadata: {{name: {app}, labels: {{app: {app}}}}}\nspec:\n  securityContext: {{runAsUser: 5}}\n  \
         volumes:\n    - name: logs\n      hostPath: {{path: /var/log}}\n  containers: [{{name: a, image: a}}]\n"
    )
}

fn check(flags: &str, input: &str) -> Ran {
    podmend(&format!("check --offline --config tests/format-1-additions/accept.yaml {flags} -f -"), input)
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[test]
fn an_accepted_workload_keeps_its_verdict_and_fails_only_as_unsafe() {
    let table = check("", &agent("agent")).expect(0).out;
    for part in [
        "blocked (accepted)",
        "accepted until 2999-03-31 by the rule node-agents: reads the node's <logs>",
        "rule gone matches none of the workloads",
    ] {
        assert_has(&table, part);
    }
    let report = check("-o json", &agent("agent")).expect(0).json();
    assert_eq!(report["workloads"][0]["verdict"], "blocked");
    assert_eq!(
        report["workloads"][0]["accepted"],
        json!({"rule": "node-agents", "reason": "reads the node's <logs>", "until": "2999-03-31"})
    );
    assert_eq!(report["version"], env!("CARGO_PKG_VERSION"));
    assert!(report["time"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    assert_has(
        &podmend("config validate tests/format-1-additions/accept.yaml", "").out,
        report["baselineHash"].as_str().unwrap(),
    );
    check("--fail-on unsafe", &agent("agent")).expect(1);
    podmend("preview --config tests/format-1-additions/accept.yaml -", agent("agent")).expect(0);
    check("--suggest -o sarif", &agent("agent")).expect(2);
}

#[test]
fn an_expired_exception_fails_again() {
    assert_has(&check("", &agent("old")).expect(1).out, "has expired; its last day was 2020-01-31");
}

#[test]
fn a_day_is_read_in_yaml_and_toml_and_another_spelling_is_refused() {
    let validate = |suffix: &str, text: &str| {
        let file = tempfile::NamedTempFile::with_suffix(suffix).unwrap();
        std::fs::write(&file, text).unwrap();
        podmend(&format!("config validate {}", file.path().display()), "")
    };
    let hash = |ran: Ran| ran.expect(0).out.rsplit(' ').next().unwrap().to_owned();
    let in_yaml = hash(validate(".yaml", "rules: [{name: r, accept: {reason: a, until: 2027-03-31}}]"));
    assert_eq!(hash(validate(".toml", "rules = [{name = 'r', accept = {reason = 'a', until = 2027-03-31}}]")), in_yaml);
    for day in ["03/04/2027", "2027-02-30", "27-03-31", "", "''"] {
        let refused =
            validate(".yaml", &format!("rules: [{{name: r, accept: {{reason: a, until: {day}}}}}]")).expect(2);
        assert_has(&refused.err, "rules[0].accept.until: expected a day such as 2027-03-31");
    }
}

#[test]
fn a_rules_name_may_be_in_decomposed_unicode() {
    let baseline =
        crate::file(".yaml", "rules: [{name: cafe\u{301}, defaults: {pod: {securityContext: {runAsUser: 5}}}}]");
    let preview =
        |input: &str| podmend(&format!("preview -o yaml --config {} -", baseline.display()), input).expect(0).out;
    let once = preview("{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}");
    assert_has(&once, "runAsUser=5 (rule cafe\u{301})");
    assert_eq!(preview(&once), once);
}

#[test]
fn fail_on_blocked_lets_a_risk_pass() {
    let at_risk = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}";
    check("", at_risk).expect(1);
    check("--fail-on blocked", at_risk).expect(0);
    check("--fail-on blocked", &agent("other")).expect(1);
}

#[test]
fn sarif_points_at_the_field_and_has_a_rule_with_help_for_each_result() {
    let list = "---\napiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n- apiVersion: apps/v1\n  kind: Deployment\n  \
        metadata: {name: web}\n  spec:\n    template:\n      spec:\n        containers:\n        - {name: first, image: a, securityContext: {runAsUser: 5}}\n        \
        - name: second\n          image: a\n          ports:\n          - containerPort: 80\n            hostPort: 80\n";
    let sarif = check("-o sarif", &(agent("agent") + &agent("other") + list)).expect(1).json();
    let run = &sarif["runs"][0];
    let summary =
        |result: &Value| json!([result["ruleId"], result["locations"][0]["physicalLocation"]["region"]["startLine"]]);
    assert_eq!(
        items(&run["results"]).iter().map(summary).collect::<Value>(),
        json!([["volumes", 19], ["hostPorts", 38], ["may-be-root", 34]])
    );
    for result in items(&run["results"]) {
        let rule = items(&run["tool"]["driver"]["rules"]).iter().find(|rule| rule["id"] == result["ruleId"]).unwrap();
        assert!(rule["help"]["text"].as_str().unwrap().ends_with('.'));
    }
}

#[test]
fn junit_has_a_case_for_each_workload_and_keeps_text_as_text() {
    let report = check("-o junit", &(agent("agent") + &agent("other"))).expect(1).out;
    assert_has(&report, r#"tests="2" skipped="1" errors="0" failures="1""#);
    assert_has(&report, r#"<skipped message="blocked, and accepted: reads the node&apos;s &lt;logs&gt;">"#);
    assert_has(&report, r#"<testcase name="Pod default/other" classname="standard input">"#);
    assert_has(&report, r#"<failure message="blocked">volumes[logs].hostPath"#);
}

#[test]
fn helm_runs_preview_as_a_post_renderer() {
    let home = tempfile::tempdir().unwrap();
    let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_podmend")).parent().unwrap();
    let helm = |args: &str| {
        let mut helm = Command::new(program("helm"));
        helm.env_clear()
            .env("HOME", home.path())
            .env("PATH", binaries)
            .env("KUBECONFIG", "/nonexistent")
            .current_dir(home.path());
        process::run(helm.args(args.split_whitespace()), "")
    };
    helm("create web").expect(0);
    helm(&format!("plugin install {ROOT}/deploy/helm-plugin")).expect(0);
    std::fs::write(home.path().join("baseline.yaml"), "defaults: {container: {securityContext: {runAsUser: 101}}}")
        .unwrap();
    let render = || helm("template web web --post-renderer podmend --post-renderer-args=--config=baseline.yaml");
    let rendered = render().expect(0).out;
    assert_has(&rendered, "containers[web].securityContext.runAsUser=101 (defaults)");
    assert_has(&rendered, "kind: Service");

    std::fs::write(home.path().join("baseline.yaml"), "version: 1").unwrap();
    assert_has(&render().expect(0).out, "# podmend: Deployment web: container web may not start");
    std::fs::write(home.path().join("web/templates/agent.yaml"), agent("agent")).unwrap();
    assert_has(&render().expect(1).err, "Pod agent: volumes[logs].hostPath");
    std::fs::write(home.path().join("baseline.yaml"), "rulez: []").unwrap();
    assert_has(&render().expect(1).err, "rulez: unknown key");
}
