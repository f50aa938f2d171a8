//! The policy and the webhook, side by side on one API server. `PODMEND_SEED` picks other baselines and pods.

use fastrand::Rng;
use serde_json::{Value, json};

use super::plane_with_policies;
use crate::property::{BASELINES, Culprit, awkward_pod, resubmitted, seeded, sprinkle};
use crate::support::install::{self, MUTATING, Replica, install};
use crate::support::plane::{DRY_RUN, ENFORCE, MEND, Plane};
use crate::support::{ROOT, annotation, items, pod, read, wait, yaml};

const PODS: usize = 40;
const GENERATED_BASELINES: usize = 8;
const BY_POLICY: (&str, &str) = ("engine", "policy");

/// Both engines under one baseline. The policy has the namespaces labelled `engine=policy`, and the webhook the others.
struct Engines {
    replica: Replica,
    plane: Plane,
}

impl Engines {
    fn start() -> Self {
        let plane = plane_with_policies();
        let replica = install(&plane, "level: baseline", "");
        let mut webhooks = plane.get(MUTATING)["webhooks"].take();
        for entry in webhooks.as_array_mut().unwrap() {
            let others = json!({"key": BY_POLICY.0, "operator": "DoesNotExist"});
            entry["namespaceSelector"]["matchExpressions"].as_array_mut().unwrap().push(others);
        }
        plane.patch(MUTATING, "merge", &json!({"webhooks": webhooks})).ok();
        plane.named_namespace("policy-probe", &[MEND, BY_POLICY]);
        Self { replica, plane }
    }

    fn load(&self, baseline: &str) {
        let plane = &self.plane;
        install::reload(plane, &self.replica, &with_amounts_in_a_rule(baseline));
        let export = format!("export --api-version v1beta1 --config {}", install::baseline_file(plane).display());
        let objects: Vec<Value> =
            serde_saphyr::from_multiple(&plane.podmend("admin", &export, "").expect(0).out).unwrap();
        let [mut policy, mut binding] = objects.try_into().unwrap();
        // So that an error in an expression is seen.
        policy["spec"]["failurePolicy"] = "Fail".into();
        binding["spec"]["matchResources"]["namespaceSelector"]["matchLabels"] = json!({BY_POLICY.0: BY_POLICY.1});
        plane.apply("", &policy).ok();
        plane.apply("", &binding).ok();
        let (hash, probe) =
            (annotation(&policy, "config-hash"), pod("probe", "containers: [{name: probe, image: probe}]"));
        wait("the policy is in force", || {
            let admitted = plane.dry_run("policy-probe", &probe).ok();
            (annotation(&admitted, "config-hash"), annotation(&admitted, "mended-by")) == (hash, "policy")
        });
    }

    /// Two namespaces with these labels: the webhook's and the policy's.
    fn namespaces(&self, labels: &[(&str, &str)]) -> [String; 2] {
        [self.plane.namespace(labels), self.plane.namespace(&[labels, &[BY_POLICY]].concat())]
    }

    /// Holds the policy to the webhook's result. Returns the pod if it is admitted.
    fn assert_same(&self, [webhook, policy]: &[String; 2], pod: &Value) -> Option<Value> {
        let (expected, got) = (self.plane.dry_run(webhook, pod), self.plane.dry_run(policy, pod));
        assert_eq!(got.is_ok(), expected.is_ok(), "{}\n{}", got.message(), expected.message());
        if !got.is_ok() {
            assert!(got.message().contains("violates PodSecurity"), "{}", got.message());
            return None;
        }
        let (expected, got) = (expected.body, got.body);
        if pod["spec"]["resources"].is_object() {
            assert_same_record(&without_amounts(&got), &without_amounts(&expected));
            return Some(got);
        }
        for name in ["injected", "would-inject", "config-hash"] {
            assert_same_record(annotation(&got, name), annotation(&expected, name));
        }
        assert_eq!(got["spec"], expected["spec"]);
        assert_eq!(others(&got, "labels"), others(&expected, "labels"));
        assert_eq!(others(&got, "annotations"), others(&expected, "annotations"));
        Some(got)
    }

    /// Holds the policy to giving no more than the webhook, and a valid pod.
    fn assert_no_more(&self, [webhook, policy]: &[String; 2], pod: &Value) {
        let (most, got) = (self.plane.dry_run(webhook, pod).ok(), self.plane.dry_run(policy, pod).ok());
        for line in annotation(&got, "injected").lines() {
            // A field can be on the pod for one engine and on its containers for the other.
            let of_pod =
                line.split_once("].").map_or(line, |(_, field)| field).split(',').next().unwrap().trim_end_matches(')');
            let is_given =
                annotation(&most, "injected").lines().any(|given| given == line || given.starts_with(of_pod));
            assert!(is_given, "{line} is not in:\n{}", annotation(&most, "injected"));
        }
        let again = self.plane.dry_run(policy, &resubmitted(&got)).ok();
        assert_eq!((&again["spec"], annotation(&again, "injected")), (&got["spec"], annotation(&got, "injected")));
    }
}

/// A policy sets no amount of the top-level `defaults`, so the two engines get the same ones from a first rule.
fn with_amounts_in_a_rule(baseline: &str) -> String {
    // The tests' YAML parser limits the comments in a row, and a suggested baseline has more.
    let lines: Vec<&str> = baseline.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
    let mut baseline = yaml(&lines.join("\n"));
    let mut rule = yaml("{name: amounts, defaults: {container: {resources: {requests: {cpu: 10m, memory: 32Mi}}}}}");
    if let Some(own) = baseline.pointer("/defaults/container/resources") {
        json_patch::merge(&mut rule["defaults"]["container"]["resources"], own);
    }
    baseline["rules"] = [rule].into_iter().chain(items(&baseline["rules"]).iter().cloned()).collect();
    baseline.to_string()
}

#[track_caller]
fn assert_same_record(got: &str, expected: &str) {
    let same = got.lines().zip(expected.lines()).take_while(|(a, b)| a == b).count();
    let rest = |record: &str| record.lines().skip(same).take(4).collect::<Vec<_>>().join("\n");
    assert!(got == expected, "after {same} lines the policy has:\n{}\nand the webhook:\n{}", rest(got), rest(expected));
}

/// The labels or annotations that are not podmend's own.
fn others(pod: &Value, map: &str) -> Vec<(String, Value)> {
    let entries = pod["metadata"][map].as_object().cloned().unwrap_or_default();
    entries.into_iter().filter(|(name, _)| !name.starts_with("podmend.io/")).collect()
}

/// The record's other lines. The policy gives no amount to a pod that has `spec.resources`.
fn without_amounts(pod: &Value) -> String {
    let record = annotation(pod, "injected").lines().chain(annotation(pod, "would-inject").lines());
    record.filter(|line| !line.contains("].resources.")).collect::<Vec<_>>().join("\n")
}

fn generated_baseline(rng: &mut Rng) -> String {
    let parts = [
        (30, "match: {containers: [c0, 'i?']}"),
        (15, "match: {containers: ['c{1,2}'], images: ['im*e']}"),
        (10, "match: {images: ['*other*']}"),
        (10, "match: {exceptImages: ['*{other,m}*']}"),
        (15, "match: {labels: {tier: ['d*', web]}}"),
        (10, "match: {exceptLabels: {tier: db}}"),
        (10, "match: {ownerKinds: [StatefulSet]}"),
        (10, "match: {hasFsGroup: false, namespaces: ['ns-*']}"),
        (30, "defaults: {container: {securityContext: {runAsUser: 27}}}"),
        (15, "defaults: {container: {securityContext: {runAsGroup: 3, readOnlyRootFilesystem: true}}}"),
        (10, "defaults: {container: {securityContext: {capabilities: {add: [NET_BIND_SERVICE]}}}}"),
        (10, "defaults: {container: {securityContext: {seccompProfile: {type: Localhost, localhostProfile: '1'}}}}"),
        (20, "defaults: {container: {resources: {requests: {memory: 200Mi}}}}"),
        (15, "defaults: {container: {resources: {limits: {cpu: 100m, ephemeral-storage: 1Gi}}}}"),
        (15, "defaults: {container: {writablePaths: [/run, {path: /app/x, copy: true}, /Run]}}"),
        (20, "defaults: {pod: {securityContext: {fsGroup: 9, supplementalGroups: [1, 2]}}}"),
        (15, "defaults: {pod: {securityContext: {runAsUser: 8, runAsNonRoot: true}}}"),
        (10, "defaults: {pod: {securityContext: {seLinuxOptions: {type: container_t, level: 's0:c1,c2'}}}}"),
        (15, r#"defaults: {pod: {labels: {tier: db}, annotations: {a/b: "\"') || true\n\\ variables.x é"}}}"#),
        (15, "override: {container: {securityContext: {runAsUser: 1001, runAsNonRoot: true}}}"),
        (10, "override: {container: {securityContext: {capabilities: {drop: [KILL], add: []}}}}"),
        (10, "override: {container: {securityContext: {seccompProfile: {type: RuntimeDefault}}}}"),
        (15, "override: {container: {resources: {requests: {memory: 20Mi}}}}"),
        (10, "override: {container: {resources: {limits: {cpu: 1m}}}}"),
        (
            10,
            "override: {pod: {securityContext: {runAsUser: 6, sysctls: [{name: net.ipv4.tcp_syncookies, value: '0'}]}}}",
        ),
        (10, "override: {pod: {labels: {team: '007'}}}"),
        (15, "removeInitContainers: ['i*']"),
        (20, "assumeNonRoot: true"),
        (10, "skipFields: [resources.requests.cpu, securityContext.runAsUser]"),
        (5, "skipFields: [writablePaths, labels]"),
    ];
    let rule = |number| {
        let mut rule = json!({"name": format!("rule {number}")});
        sprinkle(rng, &mut rule, &parts);
        rule
    };
    let skip = yaml("{name: skip, match: {labels: {tier: other}}, skipPod: true}");
    let rules: Vec<Value> = (0..4).map(rule).chain([skip]).collect();
    json!({"level": if rng.bool() { "restricted" } else { "baseline" }, "rules": rules}).to_string()
}

/// An awkward pod, with what rules match on.
fn labelled_pod(rng: &mut Rng, minor: u32) -> Value {
    let mut pod = awkward_pod(rng, minor);
    sprinkle(
        rng,
        &mut pod,
        &[
            (30, "metadata: {labels: {tier: db}}"),
            (15, "metadata: {labels: {tier: web, team: a}}"),
            (4, "metadata: {labels: {tier: other}}"),
            (3, "metadata: {annotations: {podmend.io/skip: 'true'}}"),
            (
                40,
                "metadata: {ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: '1', controller: true}]}",
            ),
        ],
    );
    pod
}

#[test]
fn the_policy_agrees_with_the_webhook_on_awkward_pods() {
    let engines = Engines::start();
    let (plane, mut rng) = (&engines.plane, seeded());
    let (enforced, lenient) = (engines.namespaces(&[MEND, ENFORCE]), engines.namespaces(&[MEND]));
    let pinned = engines.namespaces(&[MEND, ENFORCE, ("pod-security.kubernetes.io/enforce-version", "v1.21")]);
    let dry = engines.namespaces(&[DRY_RUN]);
    let is_valid = |baseline: &String| {
        std::fs::write(plane.file("candidate.yaml"), baseline).unwrap();
        plane
            .podmend("admin", &format!("config validate {}", plane.file("candidate.yaml").display()), "")
            .out
            .contains("is valid")
    };
    let generated = std::iter::repeat_with(|| generated_baseline(&mut rng)).filter(is_valid);
    let generated: Vec<String> = generated.take(GENERATED_BASELINES).collect();
    let mut admitted = 0;
    for baseline in generated.iter().map(String::as_str).chain(BASELINES.map(|(baseline, _)| baseline)) {
        engines.load(baseline);
        let pods = std::iter::repeat_with(|| labelled_pod(&mut rng, plane.minor));
        for pod in pods.filter(|pod| plane.dry_run("default", pod).is_ok()).take(PODS) {
            let _culprit = Culprit(&pod, baseline);
            admitted += usize::from(engines.assert_same(&enforced, &pod).is_some());
            engines.assert_same(&pinned, &pod);
            engines.assert_no_more(&lenient, &pod);
            let (seen, mended) = (plane.dry_run(&dry[1], &pod).ok(), plane.dry_run(&lenient[1], &pod).ok());
            assert_eq!(seen["spec"], plane.dry_run("default", &pod).ok()["spec"]);
            assert_eq!(annotation(&seen, "would-inject"), annotation(&mended, "injected"));
        }
    }
    assert!(admitted > PODS * (BASELINES.len() + GENERATED_BASELINES) / 5, "only {admitted} pods were compared");
}

/// Compares the pods of a folder: as they are, with every preset, and with the baseline that `check` suggests.
fn assert_agreement_on(folder: &str) {
    let engines = Engines::start();
    let enforced = engines.namespaces(&[MEND, ENFORCE]);
    let suggested = engines.plane.podmend("admin", &format!("check --offline --suggest -f {folder}"), "").out;
    for baseline in
        ["version: 1", "presets: [mysql-operator, clickhouse, foundationdb, prometheus-operator, istio]", &suggested]
    {
        engines.load(baseline);
        let files =
            std::fs::read_dir(folder).unwrap().map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap());
        let objects = files.flat_map(|text| serde_saphyr::from_multiple::<Value>(&text).unwrap());
        let mut admitted = 0;
        for mut pod in objects.filter(|object| object["kind"] == "Pod") {
            pod["metadata"]["namespace"] = Value::Null;
            for index in 0..items(&pod["metadata"]["ownerReferences"]).len() {
                pod["metadata"]["ownerReferences"][index]["uid"] = "1".into();
            }
            let _culprit = Culprit(&pod, baseline);
            admitted += usize::from(engines.assert_same(&enforced, &pod).is_some());
        }
        println!("both admit {admitted} pods, with the same spec and record");
        assert!(admitted > 0);
    }
}

#[test]
fn the_policy_agrees_with_the_webhook_on_the_corpus() {
    assert_agreement_on(&format!("{ROOT}/tests/corpus"));
}

#[test]
#[ignore = "needs PODMEND_OPERATOR_PODS, a folder of manifests"]
fn the_policy_agrees_with_the_webhook_on_real_operators_pods() {
    assert_agreement_on(&std::env::var("PODMEND_OPERATOR_PODS").expect("PODMEND_OPERATOR_PODS is set"));
}

#[test]
fn the_policy_agrees_on_holds_templates_records_many_rules_and_many_containers() {
    let engines = Engines::start();
    let (plane, enforced) = (&engines.plane, engines.namespaces(&[MEND, ENFORCE]));
    let with_containers = |count: usize| {
        let mut pod = pod("p", "containers: []");
        pod["spec"]["containers"] = (0..count)
            .map(|n| json!({"name": format!("c{n}"), "image": format!("registry.example/team/app-{n}:1")}))
            .collect();
        pod
    };
    let rule = |n| json!({"name": format!("app-{n}"), "match": {"images": [format!("*/app-{n}:*")]}, "defaults": {"container": {"securityContext": {"runAsUser": 1000 + n}}}});
    engines.load(&json!({"rules": (0..499).map(rule).collect::<Vec<_>>()}).to_string());
    assert!(engines.assert_same(&enforced, &with_containers(30)).is_some());
    engines.load("allowSkipAnnotation: false");
    assert!(engines.assert_same(&enforced, &with_containers(300)).is_some());

    let mut from_template = pod("p", "securityContext: {fsGroup: 5}, containers: [{name: a, image: a}]");
    from_template["metadata"]["annotations"] =
        json!({"podmend.io/injected": "securityContext.fsGroup=5 (rule r)", "podmend.io/skip": "true"});
    assert!(engines.assert_same(&enforced, &from_template).is_some());

    let mut owned = with_containers(1);
    owned["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db", "uid": "1"}]);
    assert!(engines.assert_same(&enforced, &owned).is_some());
    for namespace in &enforced {
        plane.kubectl(&format!("annotate ns {namespace} podmend.io/hold=Job/other,StatefulSet/db"), "").expect(0);
        wait("the owner is held", || plane.dry_run(namespace, &owned).message().contains("violates PodSecurity"));
    }
}

#[test]
fn a_hold_on_a_deployment_or_a_cron_job_reaches_the_same_pods() {
    let engines = Engines::start();
    let namespaces = engines.namespaces(&[MEND]);
    engines.load("rules: []");
    let long = "a".repeat(250);
    let owned_by = |kind: &str, name: &str| {
        let mut owned = pod("p", crate::MENDABLE);
        owned["metadata"]["labels"] = json!({"pod-template-hash": "5d8f"});
        owned["metadata"]["ownerReferences"] = json!([{"apiVersion": "v1", "kind": kind, "name": name, "uid": "1"}]);
        owned
    };
    let mut ignoring = owned_by("ReplicaSet", "web-5d8f");
    ignoring["metadata"]["annotations"] = json!({"podmend.io/ignore-hold": "true"});
    for namespace in &namespaces {
        let is_held = |pod: &Value| annotation(&engines.plane.dry_run(namespace, pod).ok(), "injected").is_empty();
        let holds = format!("podmend.io/hold=Deployment/web,CronJob/dump,Deployment/{long}");
        engines.plane.kubectl(&format!("annotate ns {namespace} {holds}"), "").expect(0);
        wait("the Deployment is held", || is_held(&owned_by("ReplicaSet", "web-5d8f")));
        assert!(is_held(&owned_by("Job", "dump-29970000")));
        assert!(is_held(&owned_by("ReplicaSet", &format!("{}-5d8f", &long[..248]))));
        assert!(!is_held(&ignoring));
        for (kind, name) in
            [("ReplicaSet", "web-api-5d8f"), ("ReplicaSet", "web-api"), ("ReplicaSet", "web"), ("Job", "dump-2")]
        {
            assert!(!is_held(&owned_by(kind, name)), "{name}");
        }
    }
}

#[test]
fn a_second_call_matches_the_same_rules_and_a_forged_line_hides_no_label() {
    let engines = Engines::start();
    let (enforced, lenient) = (engines.namespaces(&[MEND, ENFORCE]), engines.namespaces(&[MEND]));
    engines.load(
        "{level: baseline, defaults: {pod: {labels: {tier: std}, securityContext: {fsGroup: 5}}}, rules: [
          {name: db, match: {labels: {tier: db}}, override: {container: {securityContext: {runAsUser: 27}}}},
          {name: moved, match: {labels: {tier: old}}, override: {pod: {labels: {tier: new}}}, skipFields: [securityContext.fsGroup]},
          {name: fix, match: {containers: [fix]}, removeInitContainers: [fix], skipFields: [securityContext.fsGroup]},
          {name: root, match: {labels: {tier: root}},
           override: {pod: {securityContext: {runAsNonRoot: true}}, container: {securityContext: {runAsUser: 0}}}},
          {name: paths, match: {labels: {tier: paths}}, defaults: {container: {writablePaths: [/a, /b, {path: /c, copy: true}]}}}]}",
    );
    let labelled = |tier: &str, spec: &str| {
        let mut pod = pod("p", &format!("containers: [{{name: a, image: a}}], {spec}"));
        pod["metadata"]["labels"] = json!({"tier": tier});
        pod
    };
    let mut forged = labelled("db", "");
    forged["metadata"]["annotations"] = json!({"podmend.io/injected": "metadata.labels[tier]=db (defaults)"});
    assert_eq!(
        engines.assert_same(&enforced, &forged).unwrap()["spec"]["containers"][0]["securityContext"]["runAsUser"],
        27
    );
    for pod in [labelled("old", ""), labelled("web", "initContainers: [{name: fix, image: a}]"), labelled("root", "")] {
        engines.assert_no_more(&lenient, &pod);
    }
    let mesh = "initContainers: [{name: mesh, image: a, securityContext: {capabilities: {add: [NET_ADMIN]}}}]";
    let mut large = labelled("paths", "");
    large["spec"]["containers"] = (0..40).map(|number| json!({"name": format!("c{number}"), "image": "a"})).collect();
    assert!(engines.assert_same(&enforced, &large).is_some());

    engines.load(&read("tests/faults/two-chowns-baseline.yaml"));
    let postgres = yaml(&read("tests/faults/two-chowns-pod.yaml"));
    let mended = engines.assert_same(&enforced, &postgres).unwrap();
    assert_eq!(mended["spec"]["securityContext"]["fsGroup"], Value::Null);
    engines.assert_no_more(&lenient, &postgres);

    engines.load("defaults: {pod: {securityContext: {runAsUser: 5}}}");
    let mended = engines.assert_same(&lenient, &labelled("web", mesh)).unwrap();
    assert_eq!(mended["spec"]["securityContext"]["runAsUser"], Value::Null);
    assert_eq!(mended["spec"]["containers"][0]["securityContext"]["runAsUser"], 5);
}

#[test]
fn neither_changes_a_pod_that_fix_has_written() {
    let engines = Engines::start();
    engines.load("rules: [{name: r, defaults: {container: {writablePaths: [{path: /www, copy: true}]}}}]");
    let manifest = engines.plane.file("pod.json");
    std::fs::write(&manifest, pod("web", crate::MENDABLE).to_string()).unwrap();
    let baseline = install::baseline_file(&engines.plane);
    let fix = format!("fix --offline --write --config {} -f {}", baseline.display(), manifest.display());
    engines.plane.podmend("admin", &fix, "").expect(0);
    let fixed = yaml(&std::fs::read_to_string(manifest).unwrap());
    assert_eq!(items(&fixed["spec"]["initContainers"]).len(), 1);
    let admitted = engines.assert_same(&engines.namespaces(&[MEND, ENFORCE]), &fixed).unwrap();
    assert_eq!(annotation(&admitted, "injected"), "");
}
