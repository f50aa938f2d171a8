//! Pods go in, and mended pods come out.

use serde_json::{Value, json};

use crate::injector::Injector;
use crate::support::install::{self, HOME, MUTATING, Replica, VALIDATING, install};
use crate::support::plane::{DRY_RUN, ENFORCE, MEND, path_of};
use crate::support::{annotation, corpus, files_in, items, pod, stateful_set, until, wait, yaml};
use crate::{BLOCKED, MENDABLE, UNDECLARED, assert_has, pool};

#[test]
fn each_operators_pod_is_admitted_unless_check_calls_it_blocked_and_gets_what_preview_shows() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    let (enforcing, lenient) = (plane.namespace(&[MEND, ENFORCE]), plane.namespace(&[MEND]));
    let config = format!("--config {}", install::baseline_file(&plane).display());
    let mut blocked = Vec::new();
    for presets in [false, true] {
        if presets {
            install::reload(
                &plane,
                &replica,
                "presets: [mysql-operator, foundationdb, clickhouse, prometheus-operator]",
            );
        }
        for file in files_in("tests/corpus") {
            let check =
                plane.podmend("admin", &format!("check --offline -o json {config} -f tests/corpus/{file}"), "").json();
            let is_blocked = check["workloads"][0]["verdict"] == "blocked";
            let admitted = plane.dry_run(&enforcing, &corpus(&file));
            assert_eq!(admitted.is_ok(), !is_blocked, "{file}: {}", admitted.message());
            blocked.extend((is_blocked && presets).then(|| file.clone()));

            let unenforced = plane.dry_run(&lenient, &corpus(&file));
            for (reply, flag) in
                [(admitted, ""), (unenforced, "--not-enforced")].into_iter().filter(|(reply, _)| reply.is_ok())
            {
                let preview =
                    plane.podmend("admin", &format!("preview -o json {flag} {config} tests/corpus/{file}"), "").json();
                let previewed = plane.dry_run("default", &preview["items"][0]).ok();
                assert_eq!(reply.body["spec"], previewed["spec"], "{file} {flag}");
                assert_eq!(
                    reply.body["metadata"]["annotations"], previewed["metadata"]["annotations"],
                    "{file} {flag}"
                );
            }
        }
    }
    assert!(
        ["istio-sidecar", "rook-osd", "zalando-postgres"].iter().all(|name| blocked.contains(&format!("{name}.yaml"))),
        "{blocked:?}"
    );
    assert!(!blocked.iter().any(|name| name.starts_with("mysql")), "{blocked:?}");
}

#[test]
fn a_refused_stateful_set_is_told_why_in_one_series_and_runs_once_a_rule_allows() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    let ns = plane.namespace(&[MEND, ENFORCE]);
    let set = plane.apply(&ns, &stateful_set("mycluster", 1, &corpus("mysql-server"))).ok();

    let note = plane.note(
        &ns,
        "Unreconciled",
        "StatefulSet/mycluster",
        "initContainers[fixdatadir].securityContext.runAsUser",
    );
    assert_has(&note, "MySQL Operator: turn on the preset mysql-operator");
    let events = || plane.events(&ns, "Unreconciled", "");
    let series = until("the retries are counted", || {
        Some(events()).filter(|events| events.iter().all(|e| e["series"]["count"].as_i64() > Some(3)))
    });
    let distinct: std::collections::HashSet<_> = series.iter().map(|event| event["note"].to_string()).collect();
    assert_eq!(distinct.len(), series.len());
    assert_has(&plane.kubectl(&format!("describe statefulset mycluster -n {ns}"), "").expect(0).out, "fixdatadir");

    let nudge =
        |turn: &str| plane.patch(&path_of(&ns, &set), "merge", &json!({"metadata": {"labels": {"turn": turn}}})).ok();
    install::reload(
        &plane,
        &replica,
        "rules: [{name: r, match: {containers: [fixdatadir]}, override: {container: {securityContext: {runAsUser: 27, runAsNonRoot: true}}}}]",
    );
    nudge("1");
    wait("the changed finding has an Event", || {
        events().iter().any(|event| !distinct.contains(&event["note"].to_string()))
    });

    install::reload(&plane, &replica, "rules: [{name: no-chown, removeInitContainers: [fixdatadir]}]");
    nudge("2");
    plane.pod(&ns, "mycluster-0");
    let described = plane.kubectl(&format!("describe pod mycluster-0 -n {ns}"), "").expect(0).out;
    assert_has(&described, "initContainers[fixdatadir] removed (rule no-chown)");
    assert_has(&described, "securityContext.seccompProfile.type=RuntimeDefault (defaults)");
    assert_eq!(plane.get(&path_of(&ns, &set))["spec"]["template"], set["spec"]["template"]);
}

#[test]
fn each_kind_of_namespace_and_pod_gets_its_own_treatment() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let app = pod("app", UNDECLARED);
    let untouched = plane.dry_run("default", &app).ok();

    let dry = plane.dry_run(&plane.namespace(&[DRY_RUN]), &app).ok();
    assert_eq!((&dry["spec"], annotation(&dry, "injected")), (&untouched["spec"], ""));
    assert_has(annotation(&dry, "would-inject"), "containers[app].resources.requests.cpu=10m (defaults)");

    let ns = plane.namespace(&[MEND]);
    let lenient = plane.dry_run(&ns, &app);
    assert_has(&lenient.warnings.concat(), "containers[app].securityContext.runAsNonRoot: withheld");
    assert_has(annotation(&lenient.body, "unreconciled"), "containers[app].securityContext.runAsNonRoot: withheld");
    assert!(lenient.body["spec"]["containers"][0]["securityContext"].is_null());

    let annotated = |key: &str| {
        let mut pod = app.clone();
        pod["metadata"]["annotations"] = json!({key: "true"});
        pod["spec"]["nodeName"] = "node".into();
        plane.dry_run(&ns, &pod)
    };
    let ignored = annotated("podmend.io/ignore");
    assert!(ignored.warnings.is_empty() && !annotation(&ignored.body, "injected").is_empty());
    for key in ["podmend.io/skip", "kubernetes.io/config.mirror"] {
        assert_eq!(annotated(key).ok()["metadata"]["annotations"], json!({key: "true"}));
    }
    for off_limits in ["kube-system", HOME] {
        plane.label(off_limits, MEND).ok();
        plane.note(off_limits, "Unreconciled", &format!("Namespace/{off_limits}"), "never mends");
        assert_eq!(plane.dry_run(off_limits, &app).ok()["spec"], untouched["spec"]);
    }

    let mut crowded = pod("crowded", MENDABLE);
    crowded["metadata"]["annotations"] = json!({"a": "x".repeat((256 << 10) - 20)});
    let reply = plane.dry_run(&plane.namespace(&[MEND, ENFORCE]), &crowded);
    assert_has(&reply.warnings.concat(), "no room");
    assert_eq!(reply.ok()["spec"]["securityContext"]["seccompProfile"]["type"], "RuntimeDefault");
}

#[test]
fn a_dry_run_gets_a_warning_and_leaves_no_event() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[MEND, ENFORCE]);
    let owned_by = |owner: &str| {
        let mut pod = pod("db", BLOCKED);
        pod["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "example.com/v1", "kind": "Db", "name": owner, "uid": owner}]);
        pod
    };
    let refused = plane.dry_run(&ns, &owned_by("tried"));
    assert_has(&refused.warnings.concat(), "podmend: volumes[logs].hostPath: restricted allows no hostPath volume");
    assert_has(plane.create(&ns, &owned_by("made"), "").message(), "violates PodSecurity");
    plane.note(&ns, "Unreconciled", "Db/made", "volumes[logs].hostPath");
    assert_eq!(plane.events(&ns, "Unreconciled", "Db/tried"), [] as [Value; 0]);
}

#[test]
fn a_sidecar_from_a_later_webhook_is_mended_and_only_true_lines_are_kept() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[MEND, ENFORCE]);
    let patch = json!([
        {"op": "replace", "path": "/spec/containers/0/resources/requests/cpu", "value": "1"},
        {"op": "add", "path": "/spec/containers/0", "value": {"name": "proxy", "image": "proxy"}},
    ]);
    let _injector = Injector::install(&plane, &ns, &patch);
    let mended = plane.dry_run(&ns, &pod("db", MENDABLE)).ok();
    let record = annotation(&mended, "injected");
    assert_has(record, "containers[proxy].securityContext.capabilities.drop=[ALL] (defaults)");
    assert_has(record, "containers[db].resources.requests.memory=32Mi (defaults)");
    assert!(!record.contains("containers[db].resources.requests.cpu"), "{record}");
}

#[test]
fn injected_requests_leave_room_for_a_sidecar_from_a_later_webhook() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[MEND]);
    let proxy = yaml("{name: proxy, image: proxy, resources: {requests: {cpu: 100m}}}");
    let _injector =
        Injector::install(&plane, &ns, &json!([{"op": "add", "path": "/spec/containers/-", "value": proxy}]));
    for (resources, expected) in [
        ("{limits: {memory: 1Gi}}", [None, None]),
        ("{limits: {cpu: 100m}}", [None, None]),
        ("{requests: {cpu: 110m}}", [Some("10m"), None]),
        ("{requests: {cpu: 120m}}", [Some("10m"), Some("10m")]),
    ] {
        let mut pod =
            pod("db", &format!("resources: {resources}, containers: [{{name: a, image: a}}, {{name: b, image: b}}]"));
        let mended = plane.dry_run(&ns, &pod).ok();
        // Before 1.34 the API server drops pod-level resources.
        let expected = if plane.minor < 34 { [Some("10m"); 2] } else { expected };
        for (container, request) in items(&mended["spec"]["containers"]).iter().zip(expected) {
            assert_eq!(container["resources"]["requests"]["cpu"].as_str(), request, "{resources}");
            let field = format!("containers[{}].resources.requests.cpu", container["name"].as_str().unwrap());
            let is_in = |name| annotation(&mended, name).contains(&field);
            assert_eq!(
                (is_in("injected"), is_in("unreconciled")),
                (request.is_some(), request.is_none()),
                "{resources}"
            );
        }
        pod["metadata"]["annotations"] = json!({"podmend.io/skip": "true"});
        plane.dry_run(&ns, &pod).ok();
    }
}

#[test]
fn a_field_that_a_later_webhook_makes_fatal_is_taken_back_and_reported() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[MEND]);
    let add = |path: &str, value: &str| json!({"op": "add", "path": format!("/spec/containers/0/{path}"), "value": yaml(value)});
    let patch = json!([
        add("resources/limits", "{memory: 16Mi}"),
        add("securityContext/privileged", "true"),
        add("securityContext/runAsUser", "0"),
    ]);
    let _injector = Injector::install(&plane, &ns, &patch);
    let reply = plane.dry_run(&ns, &pod("db", MENDABLE));
    assert_has(&reply.warnings.concat(), "containers[db].resources.requests.memory=32Mi is taken back");
    let mended = reply.ok();
    let container = &mended["spec"]["containers"][0];
    assert_eq!(container["resources"]["requests"], yaml("{cpu: 10m, memory: 16Mi}"));
    assert_eq!(container["securityContext"], yaml("{privileged: true, runAsUser: 0}"));
    for field in ["runAsNonRoot", "allowPrivilegeEscalation", "capabilities.drop"] {
        assert!(!annotation(&mended, "injected").contains(field), "{mended}");
        assert_has(annotation(&mended, "unreconciled"), field);
    }
}

#[test]
fn kubectl_debug_works_under_restricted_and_an_event_is_its_record() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[MEND, ENFORCE]);
    plane.create(&ns, &pod("app", UNDECLARED), "").ok();
    for name in ["first", "second"] {
        plane.kubectl(&format!("debug app -n {ns} --image=busybox --profile=baseline -c {name}"), "").expect(0);
        plane.note(&ns, "Injected", "Pod/app", &format!("ephemeralContainers[{name}].securityContext.runAsUser=65532"));
    }
    let expected =
        yaml("{runAsNonRoot: true, runAsUser: 65532, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}");
    assert_eq!(plane.pod(&ns, "app")["spec"]["ephemeralContainers"][1]["securityContext"], expected);
}

#[test]
fn with_a_url_it_registers_what_the_chart_would() {
    for (flag, baseline) in [("", "version: 1"), ("--enforced-by-default", "rules: [{name: t, templates: true}]")] {
        let plane = pool::plane();
        plane.named_namespace(HOME, &[]);
        install::write_baseline(&plane, baseline);
        let replica = Replica::spawn(&plane, "admin", &format!("--url https://127.0.0.1:0 {flag}"));
        install::await_mending(&plane, &replica);

        let comparable = |configuration: &Value| {
            let mut entries = items(&configuration["webhooks"]).to_vec();
            for entry in &mut entries {
                let client = entry["clientConfig"].take();
                let url = client["url"]
                    .as_str()
                    .map(|url| url.replace(&format!("https://127.0.0.1:{}", replica.port), "").into());
                entry["clientConfig"] = url.unwrap_or_else(|| client["service"]["path"].clone());
            }
            entries.sort_by_key(|entry| entry["name"].to_string());
            (entries, configuration["metadata"]["annotations"].clone())
        };
        let charted = install::render(&plane, "webhooks", &format!("enforcedByDefault={}", !flag.is_empty()));
        for (path, mut charted) in [MUTATING, VALIDATING].into_iter().zip(charted) {
            charted["metadata"]["name"] = "charted".into();
            assert_eq!(comparable(&plane.get(path)), comparable(&plane.dry_run("", &charted).ok()));
        }
    }
}

#[test]
fn kubectl_and_podmend_read_each_others_yaml_alike() {
    let plane = pool::plane();
    let strings = [
        "yes",
        "No",
        "on",
        "y",
        "n",
        "~",
        "null",
        "0755",
        "0o7",
        "0x1f",
        "1e3",
        "1_000",
        "1:30",
        ".5",
        "+1",
        ".inf",
        "2001-01-01",
        "=",
        "<<",
        "",
        " a",
        "a ",
        "a: b",
        "a #b",
        "- a",
        "*a",
        "!a",
        "%a",
        "@a",
        "a\nb",
        "a\n",
        "\n a\n\n",
        "\ta",
        "\tfoo\n",
        "\n\tfoo\n",
        "é\u{85}\u{2028}",
        "\u{1b}[0m",
        "---",
        "a\r\nb",
    ];
    let mut manifest = pod("odd", MENDABLE);
    let long = "word  ".repeat(60);
    manifest["spec"]["containers"][0]["args"] = strings.iter().copied().chain([long.as_str(), long.trim()]).collect();
    manifest["metadata"]["labels"] = json!({"on": "off", "y": "n", "010": "1"});
    let written = plane.podmend("admin", "preview -o yaml -", &manifest.to_string()).expect(0).out;
    let stored = plane.kubectl("create --dry-run=server -o json -f -", &written).expect(0).json();
    assert_eq!(stored["spec"]["containers"][0]["args"], manifest["spec"]["containers"][0]["args"]);
    assert_eq!(stored["metadata"]["labels"], manifest["metadata"]["labels"]);

    let awkward = "---\n# Source: chart/pod.yaml\n---\napiVersion: v1\nkind: Pod\nmetadata: {name: odd, labels: ~}\nspec:\n  hostNetwork: off\n  securityContext:\n  containers:\n  - &first\n    name: a\n    image: a\n    securityContext: {runAsUser: 033, readOnlyRootFilesystem: Yes}\n    resources: {limits: {cpu: 0.5, memory: 1e9}, requests: }\n  - <<: *first\n    name: b\n  - name: c\n    image: c\n    tty: no\n    <<: {tty: yes, stdin: yes}\n    <<: {workingDir: /w}\n    args: [123e4567, -]# note\n  volumes: [{name: v, secret: {secretName: s, defaultMode: 0440}}]\n---# Source: chart/empty.yaml\n";
    let through = |yaml: &str| plane.kubectl("create --dry-run=server -o json -f -", yaml).expect(0).json();
    let preview = |text: &str| through(&plane.podmend("admin", "preview -o yaml -", text).expect(0).out)["spec"].take();
    let unset_limit =
        preview(&pod("a", "containers: [{name: a, image: a, resources: {limits: {cpu: ~}}}]").to_string());
    assert_eq!(unset_limit["containers"][0]["resources"]["requests"]["cpu"], "10m");
    assert_eq!(preview(awkward), preview(&through(awkward).to_string()));
}
