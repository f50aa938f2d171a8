//! The whole move to `restricted`, and the ways that a rollout stops.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::check::row;
use crate::kubelet::{await_ready, is_ready, refused, running, with_kubelet};
use crate::support::install::{self, install};
use crate::support::plane::{ENFORCE, MEND, Plane, path_of};
use crate::support::{annotation, corpus, deployment, pod, stateful_set, wait, yaml};
use crate::{MENDABLE, UNDECLARED, assert_has, pool};

fn budget(set: &str, unavailable: u32) -> Value {
    yaml(&format!(
        "{{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: {set}}}, spec: {{maxUnavailable: {unavailable}, selector: {{matchLabels: {{set: {set}}}}}}}}}"
    ))
}

fn mended(plane: &Plane, namespace: &str) -> Vec<String> {
    let pods = plane.pods(namespace).into_iter().filter(|pod| !annotation(pod, "injected").is_empty());
    pods.map(|pod| pod["metadata"]["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_running_namespace_is_taken_to_restricted_with_never_two_members_down() {
    let plane = pool::plane();
    let ns = plane.namespace(&[]);
    plane.apply(&ns, &deployment("web", 1, &pod("web", UNDECLARED))).ok();
    plane.apply(&ns, &stateful_set("db", 3, &pod("db", MENDABLE))).ok();
    plane.apply(&ns, &stateful_set("mycluster", 1, &corpus("mysql-server"))).ok();
    plane.apply(&ns, &budget("db", 1)).ok();
    let fewest_up = AtomicUsize::new(3);
    let kubelet = |pod: &Value, all: &[Value]| {
        if !annotation(pod, "injected").is_empty() {
            fewest_up.fetch_min(
                all.iter().filter(|pod| pod["metadata"]["labels"]["set"] == "db" && is_ready(pod)).count(),
                Ordering::Relaxed,
            );
        }
        running(pod)
    };
    with_kubelet(&plane, &ns, kubelet, || {
        await_ready(&plane, &ns, 5);
        let podmend = |args: &str| plane.podmend("admin", &format!("{args} -n {ns}"), "");
        let last_line = |code| podmend("check --offline").expect(code).out.lines().last().unwrap().to_owned();
        let report = podmend("check --offline -o json").expect(1).json();
        assert_eq!(
            ["web", "db", "mycluster"].map(|name| row(&report, name)["verdict"].as_str().unwrap()),
            ["at-risk", "mendable", "blocked"]
        );
        assert!(
            !plane
                .patch(
                    &format!("/api/v1/namespaces/{ns}?dryRun=All"),
                    "merge",
                    &json!({"metadata": {"labels": {ENFORCE.0: ENFORCE.1}}})
                )
                .warnings
                .is_empty()
        );

        let mut baseline = podmend("check --offline --suggest").expect(1).out;
        assert_has(&baseline, "\n  - mysql-operator\n");
        if plane.minor >= 33 {
            assert_has(&baseline, "# Evidence: the runtime reports that it is running as UID 1001.");
        } else {
            // The server drops the reported UID, so the rule is the user's to turn on.
            assert_has(&baseline, "# Your decision");
            baseline = baseline
                .replace("  # - ", "  - ")
                .replace("  #   match", "    match")
                .replace("  #   defaults", "    defaults");
        }
        let _installed = install(&plane, &baseline, "");
        assert_has(&last_line(0), &format!("Next: kubectl label --overwrite ns {ns} podmend.io/mode=mend"));
        assert_has(&podmend("rollout --yes").expect(2).err, "podmend does not mend");
        plane.label(&ns, MEND).ok();
        assert_has(
            &last_line(0),
            &format!("5 running pods would fail it until replaced. Next: podmend rollout -n {ns}"),
        );

        let plan = podmend("rollout --dry-run").expect(0).out;
        for warning in ["it is a single replica", "emptyDir volumes is lost: mycnfdata, rundir"] {
            assert_has(&plan, warning);
        }
        assert_has(&podmend("rollout").expect(1).err, "nothing was evicted");
        assert!(mended(&plane, &ns).is_empty());
        plane.podmend("admin", &format!("rollout -n {ns} -l set=db --max-pods 1 --settle 1s"), "y\n").expect(0);
        assert_eq!(mended(&plane, &ns), ["db-2"]);
        let log = podmend("rollout --yes --settle 1s").expect(0).out;
        assert_eq!(
            log.lines().filter(|line| line.starts_with("evicted db")).collect::<Vec<_>>(),
            ["evicted db-1", "evicted db-0"]
        );

        assert_has(&last_line(0), "It is safe to enforce restricted");
        assert_eq!(podmend("rollout").expect(0).out, "No pod needs a restart.\n");
        let enforced = plane.label(&ns, ENFORCE);
        assert_eq!((enforced.code, enforced.warnings), (200, vec![]));
    });
    assert_eq!(fewest_up.into_inner(), 2);
}

#[test]
fn it_stops_at_a_replacement_that_does_not_start_and_touches_no_other_member() {
    let plane = pool::plane();
    let _podmend = install(&plane, "assumeNonRoot: true", "");
    let ns = plane.namespace(&[]);
    plane.apply(&ns, &stateful_set("db", 3, &pod("db", UNDECLARED))).ok();
    let kubelet =
        |pod: &Value, _: &[Value]| if annotation(pod, "injected").is_empty() { running(pod) } else { refused("app") };
    with_kubelet(&plane, &ns, kubelet, || {
        await_ready(&plane, &ns, 3);
        let before = plane.pods(&ns);
        plane.label(&ns, MEND).ok();
        let rollout =
            || plane.podmend("admin", &format!("rollout -n {ns} --yes --settle 0s --timeout 3s"), "").expect(1).out;
        let log = rollout();
        for part in ["Stopped at db-2: its replacement db-2 does not start", "image will run as root", "To go back:"] {
            assert_has(&log, part);
        }
        assert_has(&rollout(), "Stopped at db-1: after 3s, db-2 is not Ready");
        assert_eq!(plane.pods(&ns)[..2], before[..2]);
    });
}

#[test]
fn it_stops_at_a_replacement_that_is_ready_only_at_first() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[]);
    plane.apply(&ns, &stateful_set("db", 1, &pod("db", MENDABLE))).ok();
    with_kubelet(
        &plane,
        &ns,
        |pod, _| running(pod),
        || {
            await_ready(&plane, &ns, 1);
            plane.label(&ns, MEND).ok();
            std::thread::scope(|scope| {
                let rollout = scope.spawn(|| plane.podmend("admin", &format!("rollout -n {ns} --yes --settle 2m"), ""));
                let mut restarts = 0;
                wait("the rollout notices the crashes", || {
                    for pod in
                        plane.pods(&ns).iter().filter(|pod| is_ready(pod) && !annotation(pod, "injected").is_empty())
                    {
                        let mut status = running(pod);
                        restarts += 1;
                        status["containerStatuses"][0]["restartCount"] = restarts.into();
                        plane.set_status(&ns, "db-0", &status).ok();
                    }
                    rollout.is_finished()
                });
                assert_has(&rollout.join().unwrap().expect(1).out, "its replacement did not stay Ready");
            });
        },
    );
}

#[test]
fn it_names_and_leaves_the_pods_that_it_should_not_evict() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[]);
    plane.create(&ns, &pod("bare", MENDABLE), "").ok();
    let spec = pod("job", &format!("restartPolicy: Never, {MENDABLE}"))["spec"].take();
    plane.apply(&ns, &json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job"}, "spec": {"template": {"spec": spec}}})).ok();
    let mut pending = stateful_set("pending", 1, &pod("db", MENDABLE));
    pending["spec"]["updateStrategy"] = json!({"type": "OnDelete"});
    plane.apply(&ns, &pending).ok();
    let shard = |name: &str| {
        let mut set = stateful_set(name, 1, &pod("db", MENDABLE));
        set["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "example.com/v1", "kind": "Cluster", "name": "one", "uid": "1", "controller": true}]);
        set
    };
    for set in [
        shard("shard-a"),
        shard("shard-b"),
        stateful_set("debugged", 1, &pod("db", MENDABLE)),
        stateful_set("guarded", 1, &pod("db", MENDABLE)),
    ] {
        plane.apply(&ns, &set).ok();
    }
    plane.apply(&ns, &budget("guarded", 0)).ok();
    with_kubelet(&plane, &ns, |pod, _| running(pod), || await_ready(&plane, &ns, 7));
    pending["spec"]["template"]["spec"]["containers"][0]["args"] = json!(["--upgrade"]);
    plane.apply(&ns, &pending).ok();
    plane.kubectl(&format!("annotate pod debugged-0 podmend.io/ignore=true -n {ns}"), "").expect(0);
    plane.set_status(&ns, "shard-b-0", &json!({"conditions": [{"type": "Ready", "status": "False"}]})).ok();
    plane.label(&ns, MEND).ok();
    wait("the budget is known", || plane.get(&path_of(&ns, &budget("guarded", 0)))["status"]["currentHealthy"] == 1);
    let before = plane.pods(&ns);

    let rollout = |flags: &str| {
        plane.podmend("admin", &format!("rollout -n {ns} --yes --settle 0s --timeout 2s {flags}"), "").expect(1).out
    };
    let plan = rollout("--dry-run");
    for part in [
        "leave bare: nothing would recreate it",
        ": it is a Job's pod",
        "leave debugged-0: it is annotated",
        "leave pending-0: evicting it would also deploy a pending change",
    ] {
        assert_has(&plan, part);
    }
    assert_has(
        &rollout("-l set=guarded"),
        "the eviction was still refused: Cannot evict pod as it would violate the pod's disruption budget",
    );
    assert_has(&rollout("-l set=shard-a"), "shard-b-0 is not Ready");
    let gone = plane.patch(install::MUTATING, "merge", &json!({"webhooks": []})).ok();
    assert!(gone["webhooks"].is_null());
    wait("nothing is mended", || !install::is_mending(&plane));
    assert_has(&rollout("-l set=guarded"), "leave guarded-0: its replacement would be no better");
    plane.label(&ns, ENFORCE).ok();
    assert_has(
        &rollout("-l set=guarded"),
        "leave guarded-0: a dry run of its replacement was refused: violates PodSecurity",
    );
    assert_eq!(plane.pods(&ns), before);
}

#[test]
fn an_operators_own_pods_are_evicted_only_while_all_of_them_are_up() {
    let plane = pool::plane();
    let definition = crate::sources::define(&plane, "example.com", "Database");
    let replica = install(&plane, "rules: [{name: r, removeInitContainers: [chown]}]", "");
    let ns = plane.namespace(&[]);
    let uid = plane.apply(&ns, &yaml("{apiVersion: example.com/v1, kind: Database, metadata: {name: main}}")).ok()["metadata"]["uid"].take();
    let make = |name: &str, extra: &str| {
        let mut member = pod(
            name,
            &format!(
                "{extra} initContainers: [{{name: chown, image: a, securityContext: {{runAsUser: 0}}}}], {MENDABLE}"
            ),
        );
        member["metadata"]["ownerReferences"] = json!([{"apiVersion": "example.com/v1", "kind": "Database", "name": "main", "uid": uid, "controller": true}]);
        plane.set_status(&ns, name, &running(&plane.create(&ns, &member, "").ok())).ok();
    };
    ["p-0", "p-1", "p-2"].into_iter().for_each(|name| make(name, ""));
    make("restore", "restartPolicy: Never,");
    plane.label(&ns, MEND).ok();
    let rollout =
        || plane.podmend("admin", &format!("rollout -n {ns} --yes --settle 0s --timeout 1s"), "").expect(1).out;
    let first = rollout();
    assert_has(&first, "leave restore: it runs once");
    assert_has(&first, "Stopped at p-2: after 1s, no replacement has appeared");
    assert_has(&rollout(), "Stopped at p-1: after 1s, its owner has 2 of the 3 pods");
    make("p-2", "");
    plane.set_status(&ns, "p-0", &json!({"phase": "Failed", "conditions": []})).ok();
    assert_has(&rollout(), "Stopped at p-1: after 1s, p-0 is not Ready");

    for name in ["p-0", "p-1", "restore"] {
        plane.delete(&format!("/api/v1/namespaces/{ns}/pods/{name}")).ok();
    }
    let check = |flags: &str| plane.podmend("admin", &format!("check -n {ns} --offline {flags}"), "");
    assert_has(&check("").expect(0).out, "It is safe to enforce");
    std::fs::write(plane.file("no-rule.yaml"), "version: 1").unwrap();
    assert_has(
        &check(&format!("--config {}", plane.file("no-rule.yaml").display())).expect(1).out,
        "initContainers[chown]: no rule removes it any more",
    );
    replica.daemon.terminate();
    wait("the Lease is given up", || plane.get(install::LEASE)["spec"]["holderIdentity"].is_null());
    assert_has(&check("").out, "pods need podmend, which is not running");
    plane.delete(&definition).ok();
}

#[test]
fn a_template_that_changes_while_a_budget_holds_the_eviction_is_not_deployed() {
    let plane = pool::plane();
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[]);
    let mut set = stateful_set("db", 1, &pod("db", MENDABLE));
    set["spec"]["updateStrategy"] = json!({"type": "OnDelete"});
    plane.apply(&ns, &set).ok();
    plane.apply(&ns, &budget("db", 0)).ok();
    with_kubelet(&plane, &ns, |pod, _| running(pod), || await_ready(&plane, &ns, 1));
    plane.label(&ns, MEND).ok();
    let mut command = crate::support::process::podmend();
    command.env("KUBECONFIG", plane.kubeconfig("admin")).args(["rollout", "-n", &ns, "--yes"]);
    let mut rollout = crate::support::process::Daemon::spawn(&mut command, &plane.file("rollout.log"));
    wait("the plan is made", || rollout.log().contains("replace db-0"));
    set["spec"]["template"]["spec"]["containers"][0]["args"] = json!(["--upgrade"]);
    plane.apply(&ns, &set).ok();
    wait("the rollout ends", || rollout.exited().is_some());
    assert_has(&rollout.log(), "leave db-0: evicting it would also deploy a pending change");
}
