//! A mended pod that does not run never counts as a success.

use std::process::Command;

use serde_json::{Value, json};

use crate::check::row;
use crate::controller::reported;
use crate::kubelet::{crashed, refused, running};
use crate::support::install::{self, install};
use crate::support::plane::{ENFORCE, MEND, Plane};
use crate::support::process::{program, run};
use crate::support::{deployment, pod, stateful_set, until, wait, yaml};
use crate::{MENDABLE, UNDECLARED, assert_has, pool};

fn check(plane: &Plane, namespace: &str) -> Value {
    plane.podmend("admin", &format!("check -n {namespace} --offline -o json"), "").json()
}

fn is_safe(report: &Value) -> bool {
    report["namespaces"][0]["safeToEnforce"] == true
}

#[test]
fn a_container_that_does_not_start_is_at_risk_in_check_and_in_the_metrics_until_it_does() {
    let plane = pool::plane();
    let replica = install(&plane, "assumeNonRoot: true", "");
    wait("podmend leads", || replica.metric("leader") == 1.0);
    let mut restarted = crashed("app", "00:00:03");
    restarted["containerStatuses"][0]["state"] =
        running(&pod("app", UNDECLARED))["containerStatuses"][0]["state"].take();
    for status in [refused("app"), crashed("app", "00:00:03"), restarted] {
        let ns = plane.namespace(&[MEND]);
        let stored = plane.create(&ns, &pod("app", UNDECLARED), "").ok();
        plane.set_status(&ns, "app", &status).ok();
        let report = check(&plane, &ns);
        assert_eq!((&row(&report, "app")["verdict"], is_safe(&report)), (&json!("at-risk"), false), "{status}");
        assert_has(&row(&report, "app")["findings"].to_string(), "the pod app does not start");
        let pods = |verdict| replica.metric(&format!("pods{{namespace=\"{ns}\",verdict=\"{verdict}\"}}"));
        let not_starting = || replica.metric(&format!("pods_not_starting{{namespace=\"{ns}\"}}"));
        wait("it is counted", || (pods("at-risk"), not_starting()) == (1.0, 1.0));

        plane.set_status(&ns, "app", &running(&stored)).ok();
        assert!(is_safe(&check(&plane, &ns)));
        wait("it passes", || (pods("passes"), not_starting()) == (1.0, 0.0));
    }
}

#[test]
fn a_pod_that_does_not_run_for_a_reason_of_its_own_is_named() {
    let plane = pool::plane();
    let ns = plane.namespace(&[]);
    plane.create(&ns, &pod("db", MENDABLE), "").ok();
    plane.set_status(&ns, "db", &crashed("db", "00:00:03")).ok();
    let report = check(&plane, &ns);
    assert_eq!(row(&report, "db")["verdict"], "mendable");
    assert_has(&row(&report, "db")["notes"].to_string(), "container db does not run (CrashLoopBackOff)");
}

#[test]
fn a_pod_that_the_kubelet_rejects_or_that_fits_no_node_gives_start_failed() {
    let plane = pool::plane();
    let sysctl = "defaults: {pod: {securityContext: {sysctls: [{name: net.ipv4.tcp_syncookies, value: '1'}]}}}";
    let replica = install(&plane, sysctl, "");
    let ns = plane.namespace(&[MEND]);
    let failed = |reason: &str| json!({"phase": "Failed", "reason": reason, "message": "Pod was rejected"});
    let unschedulable = yaml(
        "conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: '0/1 nodes are available: 1 Insufficient memory.'}]",
    );
    for (name, status, cause) in [
        ("evicted", failed("Evicted"), ""),
        ("sysctl", failed("SysctlForbidden"), "reason SysctlForbidden. Cause (certain): securityContext.sysctls="),
        ("cpu", failed("OutOfcpu"), "Cause (likely): containers[db].resources.requests.cpu=10m"),
        ("armor", failed("AppArmor"), "No field that podmend injected is known to cause that"),
        ("room", unschedulable, "No node has enough memory for the pod"),
    ] {
        plane.create(&ns, &pod(name, MENDABLE), "").ok();
        plane.set_status(&ns, name, &status).ok();
        if !cause.is_empty() {
            plane.note(&ns, "StartFailed", &format!("Pod/{name}"), cause);
            assert_eq!(row(&check(&plane, &ns), name)["verdict"], "at-risk");
        }
    }
    assert_eq!(reported(&plane, &ns, "StartFailed"), ["armor", "cpu", "room", "sysctl"]);

    let note = plane.note(&ns, "StartFailed", "Pod/sysctl", "");
    install::reload(
        &plane,
        &replica,
        &format!("{sysctl}\nrules: [{}]", &note[note.find(r#"{"name":"start"#).unwrap()..]),
    );
    assert!(plane.dry_run(&ns, &pod("next", MENDABLE)).ok()["spec"]["securityContext"]["sysctls"].is_null());
    wait("the failed pod no longer counts", || !check(&plane, &ns).to_string().contains("SysctlForbidden"));
}

#[test]
fn a_rejected_pod_counts_only_until_its_replacement_runs() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[MEND]);
    plane.apply(&ns, &deployment("web", 1, &pod("db", MENDABLE))).ok();
    let pending =
        || until("there is a new pod", || plane.pods(&ns).into_iter().find(|pod| pod["status"]["phase"] == "Pending"));
    let set_status =
        |pod: &Value, status: &Value| plane.set_status(&ns, pod["metadata"]["name"].as_str().unwrap(), status).ok();
    set_status(&pending(), &json!({"phase": "Failed", "reason": "OutOfmemory"}));
    plane.note(&ns, "StartFailed", "Deployment/web", "OutOfmemory");
    let second = pending();
    assert_eq!(row(&check(&plane, &ns), "web")["verdict"], "at-risk");
    set_status(&second, &running(&second));
    assert_eq!(row(&check(&plane, &ns), "web")["verdict"], "passes");
}

#[test]
fn a_debug_container_in_a_copy_of_a_pod_draws_a_warning() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[MEND, ENFORCE]);
    assert_eq!(plane.create(&ns, &yaml(&crate::support::read("tests/faults/debug-copy.yaml")), "").warnings, [""; 0]);
    for profile in ["baseline", "restricted"] {
        let debug = format!(
            "debug target -n {ns} --copy-to={profile} --image=registry.invalid/root-shell:1 -c dbg --profile={profile}"
        );
        assert_has(&plane.kubectl(&debug, "").expect(0).err, "podmend: container dbg may not start");
    }
    let general =
        plane.kubectl(&format!("debug target -n {ns} --image=shell -c general --profile=general"), "").expect(1);
    assert_has(&general.err, "SYS_PTRACE");
    plane.note(&ns, "Unreconciled", "Pod/target", "give `kubectl debug` the flag `--profile=restricted`");
}

#[test]
fn a_field_that_the_server_drops_is_reported_and_asks_for_no_restart() {
    let plane = {
        // Before Kubernetes 1.31 there is no such gate, and the field is dropped anyway.
        let version = run(Command::new(program("kube-apiserver")).arg("--version"), "").out;
        let has_gate = version.split('.').nth(1).unwrap().parse::<u32>().unwrap() >= 31;
        Plane::start(if has_gate { &["--feature-gates=SupplementalGroupsPolicy=false"] } else { &[] }, false)
    };
    let _podmend = install(&plane, "defaults: {pod: {securityContext: {supplementalGroupsPolicy: Strict}}}", "");
    let ns = plane.namespace(&[MEND]);
    assert!(
        plane.create(&ns, &pod("db", MENDABLE), "").ok()["spec"]["securityContext"]["supplementalGroupsPolicy"]
            .is_null()
    );
    let reason = if plane.minor < 33 { "drops this field, which needs v1.33" } else { "the API server dropped it" };
    plane.note(&ns, "Unreconciled", "Pod/db", reason);
    assert_eq!(reported(&plane, &ns, "RestartNeeded"), [""; 0]);
}

#[test]
fn a_stateful_set_that_replaces_a_rejected_pod_at_once_is_at_risk_until_one_runs() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[MEND]);
    plane.apply(&ns, &stateful_set("db", 1, &pod("db", MENDABLE))).ok();
    let first = until("there is a pod", || plane.pods(&ns).pop());
    plane.set_status(&ns, "db-0", &json!({"phase": "Failed", "reason": "OutOfmemory"})).ok();
    plane.note(&ns, "StartFailed", "StatefulSet/db", "OutOfmemory");
    let is_new = |pod: &Value| pod["metadata"]["uid"] != first["metadata"]["uid"];
    let second = until("it is replaced", || plane.pods(&ns).pop().filter(is_new));
    let report = check(&plane, &ns);
    assert_eq!((&row(&report, "db")["verdict"], is_safe(&report)), (&json!("at-risk"), false));
    assert_has(&row(&report, "db")["findings"].to_string(), "OutOfmemory");
    plane.set_status(&ns, "db-0", &running(&second)).ok();
    assert!(is_safe(&check(&plane, &ns)));
}

#[test]
fn a_namespace_is_not_safe_while_a_mended_container_that_once_ran_is_in_a_crash_loop() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[MEND]);
    plane.create(&ns, &pod("db", MENDABLE), "").ok();
    plane.set_status(&ns, "db", &crashed("db", "00:05:00")).ok();
    assert_eq!(check(&plane, &ns)["namespaces"][0]["reason"], "1 workload is mended and not running");
}

#[test]
fn a_job_that_fails_with_nothing_pointing_to_podmend_is_no_risk() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[MEND]);
    let spec = &pod("db", &format!("restartPolicy: Never, {MENDABLE}"))["spec"];
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "tests"}, "spec": {"template": {"spec": spec}}});
    plane.apply(&ns, &job).ok();
    let name = until("there is a pod", || plane.pods(&ns).pop())["metadata"]["name"].take();
    let mut status = crashed("db", "00:00:15");
    status["phase"] = "Failed".into();
    status["containerStatuses"][0]["state"] = status["containerStatuses"][0]["lastState"].take();
    plane.set_status(&ns, name.as_str().unwrap(), &status).ok();
    plane.podmend("admin", &format!("check -n {ns} --offline"), "").expect(0);
}

#[test]
fn a_namespace_is_not_safe_while_the_last_job_of_a_mended_cron_job_has_failed() {
    let plane = pool::plane();
    let _podmend = install(&plane, "defaults: {container: {securityContext: {runAsUser: 7}}}", "");
    let ns = plane.namespace(&[MEND]);
    let spec = &pod("db", &format!("restartPolicy: Never, {UNDECLARED}"))["spec"];
    let job = json!({"spec": {"backoffLimit": 0, "template": {"spec": spec}}});
    let schedule = json!({"schedule": "0 0 1 1 *", "suspend": true, "jobTemplate": job});
    plane
        .apply(
            &ns,
            &json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "backup"}, "spec": schedule}),
        )
        .ok();
    let has_finding = || check(&plane, &ns).to_string().contains(r#""id":"job-failed""#);
    let run_job = |job: &str, phase: &str, exit_code: i32| {
        plane.kubectl(&format!("-n {ns} create job {job} --from=cronjob/backup"), "").expect(0);
        let is_its_pod = |pod: &Value| pod["metadata"]["labels"]["job-name"] == job;
        let pod = until("there is a pod", || plane.pods(&ns).into_iter().find(is_its_pod));
        let ended = json!({"name": "db", "ready": false, "state": {"terminated": {"exitCode": exit_code}}});
        let status = json!({"phase": phase, "containerStatuses": [ended]});
        plane.set_status(&ns, pod["metadata"]["name"].as_str().unwrap(), &status).ok();
    };
    run_job("backup-1", "Failed", 1);
    wait("the failure is found", has_finding);
    assert!(!is_safe(&check(&plane, &ns)));
    run_job("backup-2", "Succeeded", 0);
    wait("the finding is gone", || !has_finding());
}
