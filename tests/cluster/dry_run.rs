//! `check --server-dry-run` shows beforehand what the cluster does to a mended pod.

use serde_json::{Value, json};

use crate::check::row;
use crate::injector::Injector;
use crate::support::install::install;
use crate::support::plane::{MEND, Plane, path_of};
use crate::support::{deployment, documents, pod, wait};
use crate::{MENDABLE, assert_has, pool};

fn check(plane: &Plane, namespace: &str, status: i32) -> Value {
    plane
        .podmend("admin", &format!("check -n {namespace} --offline -o json --server-dry-run"), "")
        .expect(status)
        .json()
}

#[test]
fn another_policys_refusal_names_podmends_field_before_and_after_opting_in() {
    let plane = pool::plane();
    plane.named_namespace("scc", &[]);
    plane.apply("scc", &deployment("web", 0, &pod("db", MENDABLE))).ok();
    plane.create("scc", &pod("bare", MENDABLE), "").ok();
    let policy = documents("tests/faults/no-seccomp-policy.yaml");
    // Before Kubernetes 1.30 this API is off by default.
    if plane.minor < 30 {
        return assert_eq!(plane.apply("", &policy[0]).code, 404);
    }
    policy.iter().for_each(|object| drop(plane.apply("", object).ok()));
    let confined =
        pod("db", "securityContext: {seccompProfile: {type: RuntimeDefault}}, containers: [{name: db, image: db}]");
    wait("the policy is in force", || plane.dry_run("scc", &confined).code == 403);
    let assert_named = || {
        let report = check(&plane, "scc", 1);
        for finding in ["web", "bare"].map(|name| &row(&report, name)["findings"][0]) {
            assert_eq!(
                (&finding["field"], &finding["kind"]),
                (&json!("securityContext.seccompProfile.type"), &json!("blocker"))
            );
            assert_has(finding["message"].as_str().unwrap(), "no seccomp profile is allowed here");
            assert_has(finding["remedy"].as_str().unwrap(), "`skipFields: [securityContext.seccompProfile]`");
        }
    };
    assert_named();
    let _podmend = install(&plane, "", "");
    plane.label("scc", MEND).ok();
    assert_named();
    policy.iter().for_each(|object| drop(plane.delete(&path_of("", object))));
}

#[test]
fn a_platform_that_makes_a_placeholder_the_limit_is_a_risk() {
    let plane = pool::plane();
    let ns = plane.namespace(&[]);
    plane.apply(&ns, &deployment("web", 0, &pod("db", MENDABLE))).ok();
    let resources = "/spec/containers/0/resources";
    let patch = json!([{"op": "copy", "from": format!("{resources}/requests"), "path": format!("{resources}/limits")}]);
    let _platform = Injector::install_where(&plane, &ns, &patch, "has(object.spec.containers[0].resources.requests)");
    let report = check(&plane, &ns, 1);
    assert_eq!(row(&report, "web")["verdict"], "at-risk");
    assert_has(
        &row(&report, "web")["findings"].to_string(),
        "the cluster also uses the request of 32Mi, which podmend sets, as the container's limit",
    );
}

#[test]
fn a_500_is_a_gap_and_no_verdict() {
    let plane = pool::plane();
    let ns = plane.namespace(&[]);
    plane.apply(&ns, &deployment("web", 0, &pod("db", MENDABLE))).ok();
    let _broken = Injector::install(&plane, &ns, &json!([{"op": "add", "path": "/no/such/parent", "value": 1}]));
    let report = check(&plane, &ns, 2);
    assert_eq!(
        (&row(&report, "web")["verdict"], &report["namespaces"][0]["safeToEnforce"]),
        (&json!("mendable"), &json!(false))
    );
    assert_has(&report["unreadable"].to_string(), "the dry run of Deployment web");
}

#[test]
fn a_policys_own_words_and_status_do_not_hide_that_it_refuses() {
    let plane = pool::plane();
    // Before Kubernetes 1.30 this API is off by default.
    if plane.minor < 30 {
        return assert_eq!(plane.apply("", &documents("tests/faults/no-seccomp-policy.yaml")[0]).code, 404);
    }
    plane.named_namespace("scc", &[]);
    plane.apply("scc", &deployment("web", 0, &pod("db", MENDABLE))).ok();
    let confined =
        pod("db", "securityContext: {seccompProfile: {type: RuntimeDefault}}, containers: [{name: db, image: db}]");
    let mut policy = documents("tests/faults/no-seccomp-policy.yaml");
    for (reason, code) in [("RequestEntityTooLarge", 413), ("Forbidden", 403)] {
        policy[0]["spec"]["validations"][0]["reason"] = reason.into();
        policy[0]["spec"]["validations"][0]["message"] = "you cannot create pods with seccomp here".into();
        policy.iter().for_each(|object| drop(plane.apply("", object).ok()));
        wait("the policy is in force", || plane.dry_run("scc", &confined).code == code);
        assert_eq!(row(&check(&plane, "scc", 1), "web")["findings"][0]["field"], "securityContext.seccompProfile.type");
    }
    policy.iter().for_each(|object| drop(plane.delete(&path_of("", object))));
    wait("the policy is gone", || plane.dry_run("scc", &confined).is_ok());
}
