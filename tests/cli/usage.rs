//! `check --suggest --prometheus`, with a real Prometheus that holds two days of history.

use std::fmt::Write;
use std::process::Command;
use std::sync::OnceLock;

use serde_json::{Value, json};

use crate::suggest::{unwrapped, with_every_rule_on};
use crate::support::forward::{Response, serve};
use crate::support::process::{Daemon, LastWill, Ran, free_port, program};
use crate::support::{deployment, items, pod, stateful_set, tls, wait, yaml};
use crate::{assert_has, file, podmend};

/// One sample every two minutes.
const SAMPLES: i64 = 1441;
const CLUSTER: &str = r#"a"b\c}"#;

/// Each container's namespace, pod and name, its usual cores, and its usual and peak memory in Mi.
const USAGE: [(&str, &str, &str, f64, u64, u64); 16] = [
    ("shop", "db-0", "main", 0.21, 300, 400),
    ("shop", "db-1", "main", 0.05, 300, 700),
    ("shop", "db-1", "", 9.0, 9000, 9000),
    ("shop", "web-7d4b9c8f6d-x2x9z", "main", 0.21, 50, 60),
    ("shop", "web-7d4b9c8f6d-x2x9z", "limited", 0.21, 50, 60),
    ("shop", "web-admin-7d4b9c8f6d-x2x9z", "main", 3.0, 5000, 5000),
    ("capped", "db-0", "main", 0.21, 300, 700),
    ("defaulted", "db-0", "main", 0.21, 300, 700),
    ("quota", "a-0", "main", 0.001, 300, 700),
    ("quota", "b-0", "main", 0.001, 300, 700),
    ("surge", "db-0", "main", 0.001, 300, 700),
    ("surge", "web-7d4b9c8f6d-x2x9z", "main", 0.001, 300, 700),
    ("surge", "backup-29000000-x2x9z", "main", 0.001, 300, 700),
    ("surge", "agent-x2x9z", "main", 0.001, 300, 700),
    ("twins", "a", "main", 0.001, 300, 700),
    ("twins", "b", "main", 0.001, 30, 70),
];

/// The kubelet's metrics, with every sample of the past at once. CPU is ten times as high in one sample of fifty.
fn history() -> String {
    let (start, mut text) = (jiff::Timestamp::now().as_second() - SAMPLES * 120, String::new());
    for (namespace, pod, container, cores, usual, peak) in USAGE {
        let labels =
            format!(r#"{{namespace="{namespace}",pod="{pod}",container="{container}",cluster={}}}"#, json!(CLUSTER));
        let mut seconds = 0.0;
        for index in 0..SAMPLES {
            let (time, memory) = ((start + index * 120) * 1000, if index == 500 { peak } else { usual } << 20);
            seconds += 120.0 * cores * if index % 50 == 0 { 10.0 } else { 1.0 };
            writeln!(text, "container_memory_working_set_bytes{labels} {memory} {time}").unwrap();
            writeln!(text, "container_cpu_usage_seconds_total{labels} {seconds} {time}").unwrap();
        }
    }
    text + &regular_bursts() + &two_clusters()
}

/// Five containers that each use a core for two minutes in five, each a minute after the last.
fn regular_bursts() -> String {
    let now = jiff::Timestamp::now().as_second() / 60;
    let mut text = String::new();
    for shift in 0..5 {
        let labels = format!(r#"{{namespace="bursts",pod="p{shift}",container="main"}}"#);
        let mut seconds = 0;
        for minute in now - 1500..now {
            seconds += if (minute + shift) % 5 < 2 { 60 } else { 0 };
            writeln!(text, "container_memory_working_set_bytes{labels} 1000000 {}", minute * 60_000).unwrap();
            writeln!(text, "container_cpu_usage_seconds_total{labels} {seconds} {}", minute * 60_000).unwrap();
        }
    }
    text
}

fn two_clusters() -> String {
    let now = jiff::Timestamp::now().as_second() / 60;
    let mut text = String::new();
    for (site, memory) in [("test", 100_u64 << 20), ("prod", 40 << 30)] {
        let labels = format!(r#"{{namespace="shared",pod="db-0",container="main",site="{site}"}}"#);
        for minute in (now - 1500..now).step_by(2) {
            writeln!(text, "container_memory_working_set_bytes{labels} {memory} {}", minute * 60_000).unwrap();
        }
    }
    text
}

struct Prometheus {
    url: String,
    ca: String,
    http: reqwest::blocking::Client,
    _running: (Daemon, LastWill, tempfile::TempDir),
}

/// It has TLS from a CA of its own.
fn prometheus() -> &'static Prometheus {
    static SHARED: OnceLock<Prometheus> = OnceLock::new();
    SHARED.get_or_init(|| {
        // Its installation can take minutes, by which the history would be too old.
        let mut command = Command::new(program("prometheus"));
        let (folder, identity, history) = (tempfile::tempdir().unwrap(), tls::Identity::new(), history());
        identity.write(folder.path());
        let (kubelet, host) = (serve(move |_| Response::new(200, "", &history)), format!("127.0.0.1:{}", free_port()));
        let job = json!({"job_name": "kubelet", "scrape_interval": "3s", "static_configs": [{"targets": [kubelet]}]});
        let web = json!({"tls_server_config": {"cert_file": "tls.crt", "key_file": "tls.key"}});
        std::fs::write(folder.path().join("prometheus.yml"), json!({"scrape_configs": [job]}).to_string()).unwrap();
        std::fs::write(folder.path().join("web.yml"), web.to_string()).unwrap();
        command.args(["--web.config.file=web.yml", "--web.listen-address", &host]).current_dir(folder.path());
        let mut daemon = Daemon::spawn(&mut command, &folder.path().join("log"));
        let (url, http) = (format!("https://{host}"), tls::client(&identity.ca).build().unwrap());
        wait("Prometheus has the history", || {
            daemon.assert_running();
            let answer = http.get(format!("{url}/api/v1/query?query=container_memory_working_set_bytes")).send();
            answer
                .and_then(|answer| answer.json())
                .is_ok_and(|answer: Value| !items(&answer["data"]["result"]).is_empty())
        });
        let (ca, sweeper) = (folder.path().join("ca.crt"), LastWill::new("sleep 1; rm -rf \"$1\"", folder.path()));
        Prometheus { url, ca: ca.display().to_string(), http, _running: (daemon, sweeper, folder) }
    })
}

fn main_and(others: &str) -> Value {
    pod("a", &format!("securityContext: {{runAsUser: 5}}, containers: [{{name: main, image: app}}, {others}]"))
}

fn database(name: &str, replicas: u32) -> String {
    stateful_set(name, replicas, &main_and("")).to_string()
}

fn object(kind: &str, spec: &str) -> String {
    let api_version = if kind == "HorizontalPodAutoscaler" { "autoscaling/v1" } else { "v1" };
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "x"}, "spec": yaml(spec)}).to_string()
}

fn suggest(namespace: &str, baseline: &str, input: &str) -> Ran {
    let (Prometheus { url, ca, .. }, baseline) = (prometheus(), file(".yaml", baseline));
    let flags = format!("--prometheus {url} --prometheus-ca {ca} --config {}", baseline.display());
    podmend(&format!("check --offline --suggest -n {namespace} {flags} -f -"), input).expect(0)
}

/// The requests that each container gets from a baseline, as `workload/container cpu memory`.
fn requests(namespace: &str, baseline: &str, input: &str) -> Vec<String> {
    let baseline = file(".yaml", baseline);
    let mended = podmend(&format!("preview -o json -n {namespace} --config {} -", baseline.display()), input).json();
    let mut lines = Vec::new();
    for object in items(&mended["items"]) {
        for container in items(&object.pointer("/spec/template").unwrap_or(object)["spec"]["containers"]) {
            let (workload, requests) = (&object["metadata"]["name"], &container["resources"]["requests"]);
            lines.push(
                format!("{workload}/{} {} {}", container["name"], requests["cpu"], requests["memory"]).replace('"', ""),
            );
        }
    }
    lines
}

#[test]
fn each_container_is_sized_over_all_of_its_pods_and_a_second_run_changes_nothing() {
    let web = main_and("{name: limited, image: a, resources: {limits: {cpu: 1, memory: 1Gi}}}, {name: new, image: a}");
    let scaler = "{maxReplicas: 5, targetCPUUtilizationPercentage: 50, scaleTargetRef: {kind: Deployment, name: web}}";
    let input =
        database("db", 2) + &deployment("web", 3, &web).to_string() + &object("HorizontalPodAutoscaler", scaler);
    let Ran { out, err, .. } = suggest("shop", "{}", &input);
    assert_eq!(
        requests("shop", &out, &input),
        ["db/main 250m 896Mi", "web/main 500m 80Mi", "web/limited null null", "web/new null 32Mi"]
    );
    assert_has(
        &unwrapped(&out),
        "210m of CPU at the 95th percentile and a peak of 700Mi of memory, in 2882 samples of 2 pods from Prometheus",
    );
    // The first sample is found to within one step of the query.
    assert!(["over 2days up to", "over 1day 23h 5"].iter().any(|span| unwrapped(&out).contains(span)), "{out}");
    assert_has(&unwrapped(&out), "the autoscaler x, which adds replicas at 50% of it");
    assert!(!out.contains("Risk"), "{out}");
    assert_has(&err, "are not sized:\n  Deployment shop/web: new\n");
    // 2 × (240m, 864Mi) and 3 × (500m, 48Mi).
    assert_has(&err, "adds 1980m of CPU and 1872Mi of memory");
    assert_has(&err, "has not checked that the pods would fit");

    let again = suggest("shop", &out, &input);
    assert_eq!(again.out, out);
    assert_has(&again.err, "The requests of 2 containers already suit");
    assert_eq!(requests("shop", &out, &database("another", 1)), ["another/main 10m 32Mi"]);
}

#[test]
fn a_regular_burst_counts_whenever_it_comes() {
    let named = |shift| main_and("").to_string().replace(r#""name":"a""#, &format!(r#""name":"p{shift}""#));
    let out = unwrapped(&suggest("bursts", "{}", &(0..5).map(named).collect::<String>()).out);
    assert_eq!(out.matches("1000m of CPU at the 95th percentile").count(), 5, "{out}");
}

#[test]
fn series_of_two_clusters_give_no_active_rule_until_one_is_chosen() {
    let input = database("db", 1);
    let Ran { out, err, .. } = suggest("shared", "{}", &input);
    assert_eq!(requests("shared", &out, &input), ["db/main 10m 32Mi"]);
    assert_has(&err, r#"the label site ("prod", "test")"#);
    let chosen = suggest("shared --prometheus-label site=test", "{}", &input).out;
    assert_eq!(requests("shared", &chosen, &input), ["db/main 10m 128Mi"]);
}

#[test]
fn a_request_is_raised_only_if_far_too_small_and_lowered_only_by_the_user() {
    let given = |cpu, memory| {
        let rule = format!(
            "{{name: own, defaults: {{container: {{resources: {{requests: {{cpu: {cpu}, memory: {memory}}}}}}}}}}}"
        );
        suggest("shop", &format!("rules: [{rule}]"), &database("db", 2)).out
    };
    let sized = |baseline: &str| requests("shop", baseline, &database("db", 2)).remove(0);
    assert!(!given("190m", "720Mi").contains("db-main-requests"));
    assert_eq!(sized(&given("190m", "512Mi")), "db/main 190m 896Mi");
    let generous = given("2", "1Gi");
    assert_eq!(sized(&generous), "db/main 2 1Gi");
    assert_eq!(sized(&with_every_rule_on(&generous)), "db/main 250m 1Gi");
}

#[test]
fn a_request_stays_within_a_limit_and_a_limit_range() {
    let input = database("db", 1) + &object("LimitRange", "{limits: [{type: Pod, max: {cpu: 100m}}]}");
    let first = suggest("capped", "defaults: {container: {resources: {limits: {memory: 600Mi}}}}", &input).out;
    assert_eq!(requests("capped", &first, &input), ["db/main 100m 512Mi"]);
    assert_has(
        &unwrapped(&first),
        "it needs 896Mi of memory, but the request of 896Mi would be above the limit of 600Mi",
    );
    let second = suggest("capped", &first, &input);
    assert_eq!(second.out, first);
    assert_has(&second.err, "cpu: it needs 250m, but the LimitRange x allows at most 100m for a pod");

    let input =
        database("db", 1) + &object("LimitRange", "{limits: [{type: Container, defaultRequest: {memory: 64Mi}}]}");
    let Ran { out, err, .. } = suggest("defaulted", "{}", &input);
    assert_eq!(requests("defaulted", &out, &input), ["db/main 250m null"]);
    assert_has(&err, "memory: it needs 896Mi, but a LimitRange gives it 64Mi");
    let skipping = suggest("defaulted", "rules: [{name: r, skipFields: [resources]}]", &database("db", 1));
    assert_has(&skipping.err, "memory: the baseline file skips or overrides this request");
    let mut limited = stateful_set("db", 1, &main_and(""));
    limited["spec"]["template"]["spec"]["resources"] = json!({"limits": {"memory": "2Gi"}});
    let report = suggest("defaulted", "{}", &limited.to_string()).err;
    assert!(!report.contains("skips or overrides"), "{report}");
}

#[test]
fn a_rule_that_would_exceed_a_quota_or_cover_another_workload_is_left_to_the_user() {
    let input = database("a", 2) + &database("b", 1) + &object("ResourceQuota", "{hard: {requests.memory: 2Gi}}");
    let out = suggest("quota", "{}", &input).out;
    assert_eq!(requests("quota", &out, &input), ["a/main 10m 896Mi", "b/main 10m 32Mi"]);
    assert_has(&unwrapped(&out), "raise the ResourceQuota x first. It has 224Mi of memory left");

    let scaler = object("HorizontalPodAutoscaler", "{maxReplicas: 3, scaleTargetRef: {kind: StatefulSet, name: a}}");
    let input = input + &scaler;
    let out = suggest("quota", "{}", &input).out;
    assert_eq!(requests("quota", &out, &input), ["a/main null 32Mi", "b/main 10m 896Mi"]);

    let twins = main_and("").to_string() + &main_and("").to_string().replace(r#""a""#, r#""b""#);
    let out = suggest("twins", "{}", &twins).out;
    assert_eq!(requests("twins", &out, &twins), ["a/main 10m 32Mi", "b/main 10m 32Mi"]);
    assert_has(&unwrapped(&out), "narrow this rule's `match`");
}

#[test]
fn a_rule_leaves_room_in_a_quota_for_every_pod_that_can_start() {
    let quota = object("ResourceQuota", "{hard: {requests.memory: 2Gi}}");
    let decision = |input: String| {
        let out = unwrapped(&suggest("surge", "{}", &(input + &quota)).out);
        out.split_once("Your decision: ").map(|(_, decision)| decision.to_owned()).unwrap_or_default()
    };
    let api = |memory| {
        let containers = format!("[{{name: c, image: c, resources: {{limits: {{cpu: 1, memory: {memory}}}}}}}]");
        let spec = format!("securityContext: {{runAsUser: 5}}, containers: {containers}");
        deployment("api", 1, &pod("a", &spec)).to_string()
    };
    assert_eq!(decision(database("db", 1) + &api("512Mi")), "");
    assert_has(&decision(database("db", 1) + &api("1Gi")), "less than the 1024Mi that Deployment surge/api needs");

    let like = |api_version: &str, kind: &str, name: &str, spec: Value| {
        let mut object = deployment(name, 2, &main_and(""));
        json_patch::merge(&mut object, &json!({"apiVersion": api_version, "kind": kind, "spec": spec}));
        object.to_string()
    };
    let rollout = |strategy| like("argoproj.io/v1alpha1", "Rollout", "web", json!({"strategy": yaml(strategy)}));
    assert_eq!(decision(rollout("canary: {maxSurge: 0}")), "");
    assert_has(&decision(rollout("canary: {}")), "more with 3 pods");
    assert_has(&decision(rollout("blueGreen: {activeService: a}")), "more with 4 pods");

    let template = json!({"spec": {"restartPolicy": "Never", "containers": main_and("")["spec"]["containers"]}});
    let mut job = json!({"spec": {"parallelism": 8, "template": template}});
    job["spec"]["template"]["spec"]["securityContext"] = json!({"runAsUser": 5});
    let cron = json!({"schedule": "@daily", "jobTemplate": job, "replicas": null, "selector": null, "template": null});
    assert_has(&decision(like("batch/v1", "CronJob", "backup", cron)), "more with 8 pods");

    let agent = like("apps/v1", "DaemonSet", "agent", json!({"replicas": null}));
    assert_has(&suggest("surge", "{}", &agent).err, "counts one pod for DaemonSet surge/agent");
    assert_has(&decision(agent), "more for each node that it runs on");
}

#[test]
fn a_commented_rule_is_offered_again_only_for_a_large_difference() {
    let input = database("a", 3) + &object("ResourceQuota", "{hard: {requests.memory: 2Gi}}");
    let first = suggest("quota", "{}", &input).out;
    let offers = |earlier| suggest("quota", &first.replace("896Mi", earlier), &input).out.matches("# - name: ").count();
    assert_eq!(["768Mi", "896Mi", "1Gi", "512Mi"].map(offers), [1, 1, 1, 2]);
}

#[test]
fn a_token_and_labels_are_sent_and_each_failure_names_its_cause() {
    let Prometheus { url, ca, http, .. } = prometheus();
    let guard = serve(move |request| match (request.header("authorization"), request.target.starts_with("/api/")) {
        ("Bearer secret", true) => request.pass_on(http, url),
        ("Bearer secret", false) => Response::new(200, "", "<html>Log in</html>"),
        _ if request.header("x-scope-orgid") == "a=b" => request.pass_on(http, url),
        _ => Response::new(401, "", "no org id"),
    });
    let (token, empty) = (file("", "secret\n"), file("", ""));
    let [token, empty] = [&token, &empty].map(|path| format!("--prometheus-token-file {}", path.display()));
    let check = |flags: &str| {
        podmend(&format!("check --offline --suggest -n shop -f - --prometheus {flags}"), database("db", 2))
    };

    assert_has(&check(&format!("http://{guard}/ {token} --prometheus-label cluster={CLUSTER}")).expect(0).out, "896Mi");
    assert_has(&check(&format!("http://{guard} {token} --prometheus-history 1h")).expect(0).out, "384Mi");
    assert_has(&check(&format!("http://{guard} --prometheus-header X-Scope-OrgID=a=b")).expect(0).out, "896Mi");
    let other = check(&format!("http://{guard} {token} --prometheus-label cluster=other")).expect(0).err;
    assert_has(&other, r#"Prometheus has no container_memory_working_set_bytes with cluster="other""#);
    assert_has(&other, "StatefulSet shop/db: main");

    for (flags, cause) in [
        (format!("http://{guard}"), "401 Unauthorized: \"no org id\"; give --prometheus-token-file"),
        (format!("http://{guard} {empty}"), "must hold one token"),
        (format!("http://{guard}/graph {token}"), "not from the Prometheus API: \"<html>Log in"),
        (format!("http://prometheus.invalid {token}"), "only over TLS"),
        (format!("http://user:secret@127.0.0.1:{}", free_port()), "Connection refused"),
        ("http://prometheus.invalid --prometheus-header authorization=secret".to_owned(), "only over TLS"),
        (url.clone(), "give its CA with --prometheus-ca"),
        (format!("{url} --prometheus-ca {ca} --prometheus-history 900y"), "the query failed"),
        (format!("{url} --prometheus-label a}}=b"), "expected NAME=VALUE"),
        ("prometheus:9090".to_owned(), "starts with http://"),
    ] {
        let ran = check(&flags).expect(2);
        assert_has(&ran.err, cause);
        assert!(ran.out.is_empty() && !ran.err.contains("secret"), "{ran:?}");
    }
}
