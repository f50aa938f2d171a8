//! `podmend check` against a cluster.

use serde_json::{Value, json};

use crate::sources::define;
use crate::support::install::{HOME, install};
use crate::support::plane::{ENFORCE, MEND};
use crate::support::{corpus, deployment, documents, items, pod, process, stateful_set, wait, yaml};
use crate::{BLOCKED, MENDABLE, UNDECLARED, assert_has, kubelet, pool};

pub fn row<'a>(report: &'a Value, name: &str) -> &'a Value {
    items(&report["workloads"])
        .iter()
        .find(|row| row["name"] == name)
        .unwrap_or_else(|| panic!("no row for {name} in {report:#}"))
}

#[test]
fn it_judges_live_pods_and_next_pods_with_the_installed_baseline() {
    let plane = pool::plane();
    let _podmend = install(
        &plane,
        "rules: [{name: sized, match: {containers: [db]}, defaults: {container: {resources: {requests: {cpu: 1, memory: 1Gi}}}}}]",
        "",
    );
    let ns = plane.namespace(&[]);
    plane.create(&ns, &pod("old", MENDABLE), "").ok();
    plane.label(&ns, MEND).ok();
    plane.label(&ns, ENFORCE).ok();
    plane.apply(&ns, &stateful_set("refused", 1, &pod("db", BLOCKED))).ok();
    plane.apply(&ns, &deployment("web", 2, &pod("web", UNDECLARED))).ok();
    let spec = pod("job", &format!("restartPolicy: Never, {UNDECLARED}"))["spec"].take();
    plane.apply(&ns, &yaml(&format!("{{apiVersion: batch/v1, kind: CronJob, metadata: {{name: nightly}}, spec: {{schedule: '0 0 1 1 *', jobTemplate: {{spec: {{template: {{spec: {spec}}}}}}}}}}}"))).ok();
    plane.apply(&ns, &yaml("{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: scaler},
        spec: {maxReplicas: 9, targetCPUUtilizationPercentage: 50, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}")).ok();
    kubelet::with_kubelet(&plane, &ns, |pod, _| kubelet::running(pod), || kubelet::await_ready(&plane, &ns, 3));

    let report = plane.podmend("admin", &format!("check -n {ns} --offline -o json"), "").expect(1).json();
    let verdicts: Vec<String> = items(&report["workloads"])
        .iter()
        .map(|row| format!("{} {} {} {}", row["kind"], row["name"], row["pods"], row["verdict"]).replace('"', ""))
        .collect();
    assert_eq!(
        verdicts,
        ["CronJob nightly 0 at-risk", "Deployment web 2 passes", "Pod old 1 mendable", "StatefulSet refused 0 blocked"]
    );
    assert_eq!(row(&report, "web")["dependsOnPodmend"], true);
    assert_eq!(row(&report, "refused")["findings"][0]["field"], "volumes[logs].hostPath");
    assert_has(&row(&report, "old")["changes"].to_string(), "memory=1Gi (rule sized)");

    let table = plane.podmend("admin", &format!("check -n {ns} --offline --verbose"), "").expect(1).out;
    for part in [
        "passes (depends on podmend)",
        "the autoscaler scaler would measure utilization",
        "these containers get podmend's placeholder requests: app",
        "a running pod has no memory request for: db",
    ] {
        assert_has(&table, part);
    }
    assert!(
        table
            .trim_end()
            .ends_with(&format!("1 workload is blocked. Next: podmend check -n {ns} --suggest --write baseline.yaml")),
        "{table}"
    );
    assert_has(&plane.podmend("admin", "check -n nowhere", "").expect(2).err, "there is no namespace nowhere");
}

#[test]
fn what_it_may_not_read_is_named_and_never_safe() {
    let plane = pool::plane();
    let (open, closed) = (plane.namespace(&[]), plane.namespace(&[]));
    let grant = |namespace: &str, scope: &str, rules: &str| {
        let kind = |kind: &str| {
            format!("apiVersion: rbac.authorization.k8s.io/v1, kind: {scope}{kind}, metadata: {{name: guest}}")
        };
        plane.apply(namespace, &yaml(&format!("{{{}, rules: [{rules}]}}", kind("Role")))).ok();
        let binding = format!(
            "roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: {scope}Role, name: guest}}, subjects: [{{kind: User, name: guest}}]"
        );
        plane.apply(namespace, &yaml(&format!("{{{}, {binding}}}", kind("RoleBinding")))).ok();
    };
    grant("", "Cluster", "{apiGroups: [''], resources: [namespaces], verbs: [get, list]}");
    grant(&closed, "", "{apiGroups: ['', apps], resources: ['*'], verbs: [list]}");
    grant(&open, "", "{apiGroups: ['*'], resources: ['*'], verbs: [list]}");
    wait("the rights are in force", || {
        plane.call_as("guest", reqwest::Method::GET, &format!("/api/v1/namespaces/{open}/pods"), "", None).is_ok()
    });

    let report = plane.podmend("guest", "check -A --offline -o json", "").expect(2).json();
    let is_safe = |name: &str| {
        items(&report["namespaces"])
            .iter()
            .any(|namespace| namespace["name"] == name && namespace["safeToEnforce"] == true)
    };
    assert_eq!((is_safe(&open), is_safe(&closed), is_safe("kube-system")), (true, false, false));
    assert!(items(&report["unreadable"]).contains(&json!({"namespace": closed, "resource": "cronjobs"})));
    let table = plane.podmend("guest", &format!("check -n {closed} --offline"), "").expect(2).out;
    assert!(
        table.contains(&format!("Could not read jobs in {closed}.")) && !table.contains("safe to enforce"),
        "{table}"
    );
}

#[test]
fn the_next_command_loses_nothing_and_an_unseen_podmend_is_not_taken_to_run() {
    let plane = pool::plane();
    let ns = plane.namespace(&[MEND]);
    plane.apply(&ns, &deployment("web", 0, &pod("web", MENDABLE))).ok();
    let check = |user: &str, flags: &str| plane.podmend(user, &format!("check -n {ns} --offline {flags}"), "").out;
    assert_has(&check("admin", ""), "Next: kubectl apply -f deploy/namespace.yaml && helm upgrade --install");

    let replica = install(&plane, "", "");
    wait("podmend leads", || replica.metric("leader") == 1.0);
    assert_has(&check("admin", ""), "It is safe to enforce");
    assert_has(&check("admin", "--config config/examples/baseline.yaml"), "--reset-then-reuse-values --set-file");

    let viewer = "clusterrolebinding viewer";
    plane.kubectl(&format!("create {viewer} --clusterrole=system:aggregate-to-view --user=guest"), "").expect(0);
    wait("a viewer is told what it cannot see", || check("guest", "").contains("to see that it is running"));
    plane.kubectl(&format!("delete {viewer}"), "").expect(0);

    plane.apply(&ns, &deployment("blocked", 0, &pod("db", BLOCKED))).ok();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("baseline.yaml"), "version: 1").unwrap();
    let mut command = process::podmend();
    command.current_dir(&folder).env("KUBECONFIG", plane.kubeconfig("admin")).args(["check", "--offline", "-n", &ns]);
    assert_has(&process::run(&mut command, "").out, &format!("Next: podmend check -n {ns} --config baseline.yaml\n"));
    assert_has(&process::run(command.args(["--config", "baseline.yaml"]), "").out, "--suggest --write baseline.yaml\n");
}

#[test]
fn it_suggests_no_rule_for_a_namespace_that_podmend_never_mends() {
    let plane = pool::plane();
    let suggested = |namespace: &str| {
        plane.apply(namespace, &deployment("web", 0, &pod("web", UNDECLARED))).ok();
        plane.apply(namespace, &stateful_set("db", 0, &corpus("mysql-server"))).ok();
        let out = plane.podmend("admin", &format!("check -n {namespace} --offline --suggest"), "").expect(0).out;
        plane.kubectl(&format!("delete -n {namespace} deployment/web statefulset/db"), "").expect(0);
        out
    };
    let (ordinary, off_limits) = (suggested(&plane.namespace(&[])), suggested("kube-system"));
    for entry in ["- name: ", "mysql-operator"] {
        assert_has(&ordinary, entry);
        assert!(!off_limits.contains(entry), "{off_limits}");
    }
    assert_has(&off_limits, "Deployment kube-system/web cannot be fixed by a rule");
}

#[test]
fn a_server_dry_run_finds_an_invalid_pod_and_what_other_admission_adds() {
    let plane = pool::plane();
    let ns = plane.namespace(&[]);
    plane.apply(&ns, &yaml("{apiVersion: v1, kind: LimitRange, metadata: {name: sizes}, spec: {limits: [{type: Container, defaultRequest: {cpu: 3m, memory: 3Mi}}]}}")).ok();
    let mut sound = stateful_set(
        "sound",
        0,
        &pod(
            "db",
            "securityContext: {runAsUser: 5}, containers: [{name: db, image: db, volumeMounts: [{name: data, mountPath: /d}]}]",
        ),
    );
    sound["spec"]["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}}]);
    let broken = stateful_set(
        "broken",
        0,
        &pod("db", "securityContext: {runAsUser: 5}, containers: [{name: Not_A_Name, image: db}]"),
    );
    let check = |flag: &str| {
        plane.podmend("admin", &format!("check -n {ns} --offline -o json {flag} -f -"), &format!("{sound}{broken}"))
    };
    check("").expect(0);
    let report = check("--server-dry-run").expect(1).json();
    assert_eq!(
        (&row(&report, "sound")["verdict"], &row(&report, "broken")["verdict"]),
        (&json!("mendable"), &json!("blocked"))
    );
    assert_has(
        row(&report, "broken")["findings"][0]["message"].as_str().unwrap(),
        "the API server refuses the pod: spec.containers[0].name",
    );

    let init = json!([{"op": "add", "path": "/spec/initContainers", "value": [{"name": "istio-init", "image": "proxy", "securityContext": {"runAsUser": 0}}]}]);
    let _injector = crate::injector::Injector::install(&plane, &ns, &init);
    plane.apply(&ns, &deployment("meshed", 0, &pod("db", MENDABLE))).ok();
    plane.podmend("admin", &format!("check -n {ns} --offline --fail-on at-risk"), "").expect(0);
    let report =
        plane.podmend("admin", &format!("check -n {ns} --offline -o json --server-dry-run"), "").expect(1).json();
    assert_eq!(row(&report, "meshed")["findings"][0]["field"], "initContainers[istio-init].securityContext.runAsUser");
}

#[test]
fn a_custom_owners_retired_replica_set_is_history_and_its_autoscaler_counts() {
    let plane = pool::plane();
    let ns = plane.namespace(&[]);
    documents("tests/faults/old-revision.yaml").iter().for_each(|set| drop(plane.create(&ns, set, "").ok()));
    let mut autoscaler = documents("tests/faults/hpa.yaml").remove(1);
    autoscaler["spec"]["scaleTargetRef"] =
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": "shop"});
    plane.create(&ns, &autoscaler, "").ok();
    let check = || plane.podmend("admin", &format!("check -n {ns} --offline -o json"), "").expect(0).json();
    let report = check();
    assert_eq!((items(&report["workloads"]).len(), &report["namespaces"][0]["safeToEnforce"]), (1, &json!(true)));
    assert_has(&row(&report, "shop-new")["findings"].to_string(), "the autoscaler web-scaler would measure");

    plane.kubectl(&format!("scale replicaset shop-new --replicas=0 -n {ns}"), "").expect(0);
    assert_eq!(check()["workloads"][0]["name"], "shop-new");
}

#[test]
fn check_and_rollout_say_when_the_config_maps_baseline_is_not_in_force() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    wait("podmend leads", || replica.metric("leader") == 1.0);
    let ns = plane.namespace(&[MEND]);
    plane.apply(&ns, &deployment("web", 0, &pod("web", MENDABLE))).ok();
    let edit = |baseline: &str| {
        let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "podmend-baseline"}, "data": {"baseline.yaml": baseline}});
        plane.apply(HOME, &map).ok();
        let run = |command: &str| plane.podmend("admin", &format!("{command} -n {ns}"), "").expect(0);
        (run("check --offline --fail-on at-risk").out, run("rollout --offline --dry-run").err)
    };
    let (check, rollout) = edit("assumeNonRoot: true");
    for said in [&check, &rollout] {
        assert_has(said, "the baseline file in the ConfigMap podmend-system/podmend-baseline is not yet in use");
    }
    assert!(!check.contains("It is safe"), "{check}");
    assert_has(&edit("levl: baseline").0, "since it is invalid: levl: unknown key");
    assert_has(&edit("").0, "since it is invalid: the baseline file is empty");
    let (check, rollout) = edit("version: 1 # the same as the built-in one");
    assert!(check.contains("It is safe") && !check.contains("Warning") && rollout.is_empty(), "{check}{rollout}");
    plane.kubectl(&format!("delete configmap podmend-baseline -n {HOME}"), "").expect(0);
}

#[test]
fn the_next_step_is_never_the_command_just_run_or_a_rollout_that_would_leave_the_pod() {
    let plane = pool::plane();
    let replica = install(&plane, "", "");
    wait("podmend leads", || replica.metric("leader") == 1.0);
    let ns = plane.namespace(&[]);
    let spec = pod("job", &format!("restartPolicy: Never, {MENDABLE}"))["spec"].take();
    plane.apply(&ns, &json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job"}, "spec": {"template": {"spec": spec}}})).ok();
    wait("the Job has a pod", || plane.pods(&ns).len() == 1);
    plane.label(&ns, MEND).ok();
    let check = |flags: &str| plane.podmend("admin", &format!("check -n {ns} --offline {flags}"), "");
    assert_has(&check("").expect(1).out, "until replaced. Next: let the pod job-");
    assert_has(&plane.note(&ns, "RestartNeeded", "Job/job", "seccomp"), "Remedy: let the pod finish");

    plane.apply(&ns, &deployment("web", 0, &pod("web", UNDECLARED))).ok();
    let report = check("--suggest").expect(0).err;
    assert_has(&report, &format!("Next: podmend check -n {ns} --suggest --inspect --trial"));
    plane.apply(&ns, &deployment("web", 0, &pod("web", "containers: [{name: a, image: 'redis:7'}]"))).ok();
    let report = check("--suggest").expect(0).err;
    assert!(report.contains("Next: save and review") && !report.contains("--suggest"), "{report}");
}

#[test]
fn a_custom_workload_that_has_no_pod_now_is_judged_or_named() {
    let plane = pool::plane();
    let definitions =
        [("keda.sh", "ScaledJob"), ("argoproj.io", "CronWorkflow")].map(|(group, kind)| define(&plane, group, kind));
    let ns = plane.namespace(&[]);
    let spec = json!({"jobTargetRef": {"template": {"spec": pod("db", BLOCKED)["spec"]}}});
    plane
        .apply(
            &ns,
            &json!({"apiVersion": "keda.sh/v1", "kind": "ScaledJob", "metadata": {"name": "idle"}, "spec": spec}),
        )
        .ok();
    plane.apply(&ns, &yaml("{apiVersion: argoproj.io/v1, kind: CronWorkflow, metadata: {name: nightly}}")).ok();
    let report = plane.podmend("admin", &format!("check -n {ns} --offline -o json"), "").expect(1).json();
    assert_eq!(
        (&row(&report, "idle")["verdict"], &report["notJudged"][0]["name"]),
        (&json!("blocked"), &json!("nightly"))
    );
    plane.kubectl(&format!("delete scaledjobs.keda.sh idle -n {ns}"), "").expect(0);
    let report = plane.podmend("admin", &format!("check -n {ns} --offline"), "").expect(1).out;
    assert_has(&report, "yet: the pods of 1 resource could not be judged");
    let role = "create role guest --verb=get,list --resource=pods,replicationcontrollers,*.apps,*.batch";
    plane.kubectl(&format!("{role},namespaces -n {ns}"), "").expect(0);
    plane.kubectl(&format!("create rolebinding guest --role=guest --user=guest -n {ns}"), "").expect(0);
    wait("the kinds that may not be listed are named", || {
        let report = plane.podmend("guest", &format!("check -n {ns} --offline"), "").expect(2);
        report.out.contains("Could not read scaledjobs")
    });
    for definition in definitions {
        plane.delete(&definition);
        wait("the kind is gone", || plane.call(reqwest::Method::GET, &definition, None).code == 404);
    }
}

#[test]
fn an_accepted_workload_passes_check_has_no_events_and_leaves_its_namespace_unsafe() {
    let plane = crate::pool::plane();
    let rule = "{name: agents, match: {labels: {app: agent}}, accept: {reason: reads logs, until: 2999-01-01}}";
    let replica = crate::support::install::install(&plane, &format!("{{rejectWorkloads: true, rules: [{rule}]}}"), "");
    let (ns, mut agent) = (plane.namespace(&[MEND]), pod("agent", BLOCKED));
    agent["metadata"]["labels"] = json!({"app": "agent"});
    plane.apply(&ns, &stateful_set("agent", 1, &agent)).ok();
    plane.pod(&ns, "agent-0");
    let check = |flags: &str| plane.podmend("admin", &format!("check --offline -n {ns} {flags}"), "");
    assert_eq!(check("-o json --fail-on at-risk").expect(0).json()["namespaces"][0]["safeToEnforce"], false);
    check("").expect(1);
    crate::controller::reported(&plane, &ns, "Unreconciled");
    assert_eq!(plane.events(&ns, "Unreconciled", "StatefulSet/agent").len(), 0);
    let accepted = || replica.sample(&format!("pods_accepted{{namespace=\"{ns}\",verdict=\"blocked\"}}"));
    wait("the pod counts as accepted", || accepted() == Some(1.0));

    crate::support::install::reload(&plane, &replica, &format!("rules: [{}]", rule.replace("2999", "2020")));
    plane.note(&ns, "Unreconciled", "StatefulSet/agent", "hostPath");
    wait("the pod no longer counts as accepted", || accepted().is_none());
}

#[test]
fn a_container_that_is_known_not_to_be_root_is_no_problem_in_the_table() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[MEND, ENFORCE]);
    plane.apply(&ns, &stateful_set("db", 1, &pod("db", UNDECLARED))).ok();
    kubelet::with_kubelet(&plane, &ns, |pod, _| kubelet::running(pod), || kubelet::await_ready(&plane, &ns, 1));
    plane.kubectl(&format!("label namespace {ns} pod-security.kubernetes.io/enforce-"), "").expect(0);

    let check = |flags: &str| {
        plane.podmend("admin", &format!("check -n {ns} --offline --fail-on at-risk {flags}"), "").expect(0)
    };
    assert_has(&check("-o json").out, "\"withheld\"");
    for report in [check("").out, check("--verbose").out] {
        assert_has(&report, "known not to be root");
        assert!(!report.contains("withheld") && !report.contains("remedy"), "{report}");
    }
}
