mod writable;

use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::baseline::Fragment;
use crate::pod::from_yaml;
use crate::standards::Version;

fn context(enforced: bool, baseline: &Baseline) -> Context<'static> {
    Context::for_test(enforced, baseline)
}

/// The annotated plan, having checked that mending its pod again changes nothing.
fn mend_in(cx: &Context<'_>, baseline: &Baseline, pod: &Pod) -> Plan {
    let mut first = plan(pod, baseline, cx);
    first.annotate(&baseline.hash);
    let mut second = plan(&first.pod, baseline, cx);
    second.annotate(&baseline.hash);
    assert_eq!(str::from_utf8(patch::patch(&first.pod, &second.pod, &[], true).as_bytes()), Ok(""));
    first
}

fn mend(enforced: bool, baseline: &str, spec: &str) -> Plan {
    let baseline = Baseline::from_yaml(baseline);
    mend_in(&context(enforced, &baseline), &baseline, &from_yaml(&format!("spec: {{{spec}}}")))
}

/// The record's lines that mention `word`.
fn lines(plan: &Plan, word: &str) -> Vec<String> {
    plan.changes.iter().map(Change::to_string).filter(|line| line.contains(word)).collect()
}

fn findings(plan: &Plan, kind: Kind) -> Vec<String> {
    plan.of_kind(kind).map(Finding::line).collect()
}

#[test]
fn a_bare_pod_gets_everything_where_restricted_is_enforced() {
    let plan = mend(true, "", "containers: [{name: a}]");
    assert_eq!(
        plan.pod.annotation(names::INJECTED).unwrap(),
        "securityContext.seccompProfile.type=RuntimeDefault (defaults)
containers[a].securityContext.runAsNonRoot=true (defaults, assumed non-root)
containers[a].securityContext.allowPrivilegeEscalation=false (defaults)
containers[a].securityContext.capabilities.drop=[ALL] (defaults)
containers[a].resources.requests.cpu=10m (defaults)
containers[a].resources.requests.memory=32Mi (defaults)"
    );
    assert_eq!((plan.findings, plan.unverified), (vec![], vec!["a".to_owned()]));
}

#[test]
fn elsewhere_only_a_container_that_declares_a_user_gets_the_non_root_defaults() {
    let plan = mend(false, "", "containers: [{name: a}, {name: b, securityContext: {runAsUser: 5}}]");
    assert_eq!(lines(&plan, "runAsNonRoot"), ["containers[b].securityContext.runAsNonRoot=true (defaults)"]);
    assert_eq!(findings(&plan, Kind::Withheld).len(), 3);
    assert!(!plan.is_blocked());
}

#[test]
fn an_assumption_counts_only_if_the_pod_then_reaches_its_level() {
    let baseline = "rules: [{name: r, match: {containers: [a]}, assumeNonRoot: true}]";
    assert_eq!(lines(&mend(false, baseline, "containers: [{name: a}]"), "runAsNonRoot").len(), 1);
    assert_eq!(lines(&mend(false, baseline, "containers: [{name: a}, {name: b}]"), "runAsNonRoot").len(), 0);
}

#[test]
fn in_a_blocked_pod_the_cause_and_the_undeclared_are_left_alone() {
    let spec = "containers: [{name: a}, {name: b, securityContext: {runAsUser: 5}},
        {name: c, securityContext: {runAsUser: 5, capabilities: {add: [NET_ADMIN]}}}]";
    let plan = mend(true, "assumeNonRoot: true", spec);
    assert_eq!(lines(&plan, "drop"), ["containers[b].securityContext.capabilities.drop=[ALL] (defaults)"]);
    assert_eq!(findings(&plan, Kind::Blocker).len(), 1);
}

#[test]
fn a_pod_level_non_root_default_goes_to_single_containers_unless_all_qualify() {
    let baseline = "defaults: {pod: {securityContext: {runAsNonRoot: true}}}";
    let spec = "containers: [{name: a}, {name: b, securityContext: {runAsUser: 5}}]";
    assert_eq!(
        lines(&mend(true, baseline, spec), "NonRoot"),
        ["securityContext.runAsNonRoot=true (defaults, assumed non-root)"]
    );
    assert_eq!(
        lines(&mend(false, baseline, spec), "NonRoot"),
        ["containers[b].securityContext.runAsNonRoot=true (defaults)"]
    );
}

#[test]
fn an_old_version_of_the_standards_justifies_no_non_root_default_that_it_does_not_ask_for() {
    let baseline = Baseline::built_in();
    let cx = Context { version: Version(21), ..context(true, &baseline) };
    let plan = mend_in(&cx, &baseline, &from_yaml("spec: {containers: [{name: a}]}"));
    assert!(!plan.is_blocked());
    assert_eq!((lines(&plan, "NonRoot").len(), lines(&plan, "drop").len()), (1, 0));
}

#[test]
fn a_pod_that_needs_nothing_gets_no_annotation() {
    let spec =
        "containers: [{name: a, resources: {limits: {cpu: 1, memory: 1Gi}}, securityContext: {runAsNonRoot: true,
        allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}}]";
    assert_eq!(mend(true, "", spec).pod, from_yaml(&format!("spec: {{{spec}}}")));
}

#[test]
fn all_is_appended_to_the_dropped_capabilities() {
    let plan = mend(true, "", "containers: [{name: a, securityContext: {capabilities: {drop: [NET_RAW]}}}]");
    assert_eq!(
        lines(&plan, "drop"),
        ["containers[a].securityContext.capabilities.drop=[NET_RAW,ALL] (defaults, was [NET_RAW])"]
    );
}

#[test]
fn overrides_that_depend_on_each_other_all_go_in() {
    let baseline = "rules: [{name: r, override: {container: {securityContext: {runAsNonRoot: true, runAsUser: 27,
        allowPrivilegeEscalation: false, privileged: false}, resources: {requests: {cpu: 2}, limits: {cpu: 3}}}}}]";
    let plan = mend(
        true,
        baseline,
        "containers: [{name: a, securityContext: {runAsUser: 0, privileged: true}, resources: {requests: {cpu: 1}, limits: {cpu: 1}}}]",
    );
    assert_eq!((lines(&plan, "(rule r").len(), plan.findings), (6, vec![]));
}

#[test]
fn an_override_replaces_a_profile_whole() {
    let baseline = "rules: [{name: r, override: {pod: {securityContext: {seccompProfile: {type: RuntimeDefault}}}}}]";
    let plan = mend(
        true,
        baseline,
        "securityContext: {seccompProfile: {type: Localhost, localhostProfile: p}}, containers: [{name: a}]",
    );
    assert_eq!(plan.pod.spec.security_context, json!({"seccompProfile": {"type": "RuntimeDefault"}}));
    assert_eq!(lines(&plan, "seccomp")[1], "securityContext.seccompProfile.localhostProfile removed (rule r, was p)");
}

#[test]
fn a_container_that_skips_a_field_does_not_inherit_it_either() {
    let baseline = "rules: [{name: r, match: {containers: [a]}, skipFields: [securityContext.seccompProfile]}]";
    assert_eq!(
        lines(&mend(false, baseline, "containers: [{name: a}, {name: b}]"), "seccomp"),
        ["containers[b].securityContext.seccompProfile.type=RuntimeDefault (defaults)"]
    );
}

#[test]
fn a_value_that_would_make_the_pod_invalid_is_reported() {
    let limit = "rules: [{name: r, defaults: {container: {resources: {limits: {memory: 1G}}}}}]";
    assert_eq!(
        findings(&mend(true, limit, "containers: [{name: a, resources: {requests: {memory: 1Gi}}}]"), Kind::NotSet),
        [
            "containers[a].resources.limits.memory: not set to 1G (rule r): the request of 1Gi would be above the limit of 1G"
        ]
    );
    assert_eq!(
        findings(
            &mend(true, "", "resources: {requests: {cpu: 15m}}, containers: [{name: a}, {name: b}]"),
            Kind::NotSet
        ),
        [
            "containers[b].resources.requests.cpu: not set to 10m (defaults): the containers' requests would add up to more than the pod's 15m"
        ]
    );
    let windows = mend(true, "", "os: {name: windows}, containers: [{name: a}]");
    assert_eq!((lines(&windows, "securityContext").len(), findings(&windows, Kind::NotSet).len()), (1, 3));
    assert!(!windows.is_blocked());
}

#[test]
fn a_removed_container_takes_its_annotation_and_leaves_its_rule_matching() {
    let baseline = Baseline::from_yaml(
        "rules: [{name: r, match: {images: [busybox]}, removeInitContainers: [fix], defaults: {pod: {labels: {a: b}}}}]",
    );
    let pod = from_yaml(
        "{metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/fix: runtime/default}},
          spec: {initContainers: [{name: fix, image: busybox}], containers: [{name: a}]}}",
    );
    let plan = mend_in(&context(true, &baseline), &baseline, &pod);
    assert_eq!(lines(&plan, "removed").len(), 2);
    assert_eq!(Selection::new(&plan.pod, &baseline, "db").rules.len(), 1);
}

#[test]
fn a_rule_removes_only_the_init_containers_that_it_matches() {
    let baseline = "rules: [{name: r, match: {images: [busybox]}, removeInitContainers: ['*']}]";
    let plan = mend(
        true,
        baseline,
        "initContainers: [{name: chown, image: busybox}, {name: migrate, image: app}], containers: [{name: a}]",
    );
    assert_eq!(lines(&plan, "removed"), ["initContainers[chown] removed (rule r)"]);
}

#[test]
fn a_label_that_an_owner_may_select_on_is_not_replaced() {
    let baseline = Baseline::from_yaml("rules: [{name: r, override: {pod: {labels: {app: other}}}}]");
    let mend = |owners: &str| {
        let pod = from_yaml(&format!(
            "{{metadata: {{labels: {{app: db}}, ownerReferences: [{owners}]}}, spec: {{containers: [{{name: a}}]}}}}"
        ));
        mend_in(&context(true, &baseline), &baseline, &pod)
    };
    assert_eq!(lines(&mend(""), "labels"), ["metadata.labels[app]=other (rule r, was db)"]);
    assert_eq!(
        findings(&mend("{kind: ReplicaSet, controller: true}"), Kind::NotSet),
        ["metadata.labels[app]: not set to other (rule r): its owner may find the pod by this label"]
    );
}

#[test]
fn a_containers_default_stands_in_where_the_pods_cannot_be_set() {
    let baseline =
        Baseline::from_yaml("defaults: {container: {securityContext: {seccompProfile: {type: RuntimeDefault}}}}");
    let pod = from_yaml(
        "{metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}}, spec: {containers: [{name: a}]}}",
    );
    assert_eq!(mend_in(&context(true, &baseline), &baseline, &pod).findings, []);
}

#[test]
fn an_empty_list_is_not_a_set_value() {
    let baseline = "defaults: {container: {securityContext: {capabilities: {add: [NET_BIND_SERVICE]}}}}";
    assert_eq!(
        lines(&mend(true, baseline, "containers: [{name: a, securityContext: {capabilities: {add: []}}}]"), "add=")
            .len(),
        1
    );
}

#[test]
fn a_uid_without_an_fs_group_draws_a_warning() {
    let baseline = "defaults: {pod: {securityContext: {runAsUser: 5}}}";
    let spec = "containers: [{name: a}], volumes: [{name: data, persistentVolumeClaim: {claimName: c}}]";
    assert_eq!(
        mend(true, baseline, spec).cautions,
        ["securityContext.runAsUser=5 may be unable to write to the volume data, since the pod has no fsGroup"]
    );
    assert!(mend(true, baseline, &format!("securityContext: {{fsGroup: 5}}, {spec}")).cautions.is_empty());
}

#[test]
fn a_source_beats_the_author_and_yields_to_an_override_and_to_the_level() {
    let baseline = Baseline::from_yaml(
        "{sources: [{name: s, resource: dbs.example.com, podSpec: spec}],
          rules: [{name: r, override: {container: {resources: {requests: {cpu: 3}}}}}]}",
    );
    let asked: Value = serde_saphyr::from_str(
        "spec: {containers: [{name: a, securityContext: {privileged: true, runAsGroup: nine}, resources: {requests: {cpu: 2, memory: 2Gi}}}]}",
    )
    .unwrap();
    let fragments = vec![Arc::new(Fragment::read(&baseline.sources[0], &asked))];
    let cx = Context { fragments, ..context(true, &baseline) };
    let plan = mend_in(
        &cx,
        &baseline,
        &from_yaml("spec: {containers: [{name: a, resources: {requests: {cpu: 1, memory: 1Gi}}}]}"),
    );
    assert_eq!(
        lines(&plan, "resources"),
        [
            "containers[a].resources.requests.cpu=3 (rule r, was 1)",
            "containers[a].resources.requests.memory=2Gi (source s, was 1Gi)"
        ]
    );
    assert_eq!(
        findings(&plan, Kind::NotSet),
        [
            r#"containers[a].securityContext.runAsGroup: not set (source s): expected a number from 0 to 2147483647, found "nine""#,
            "containers[a].securityContext.privileged: not set to true (source s): restricted allows no privileged container",
        ]
    );
}

#[test]
fn a_default_does_not_become_the_request_of_a_pod_that_a_source_limits() {
    let baseline = Baseline::from_yaml("sources: [{name: s, resource: dbs.example.com, podSpec: spec}]");
    let asked = json!({"spec": {"resources": {"limits": {"memory": "1Gi"}}}});
    let fragments = vec![Arc::new(Fragment::read(&baseline.sources[0], &asked))];
    let cx = Context { fragments, ..context(true, &baseline) };
    let plan = plan(&from_yaml("spec: {containers: [{name: a}]}"), &baseline, &cx);
    assert_eq!(lines(&plan, "resources"), ["resources.limits.memory=1Gi (source s)"]);
    assert_eq!(findings(&plan, Kind::NotSet).len(), 2);
}

#[test]
fn a_record_that_does_not_fit_is_shortened_and_then_left_out() {
    let baseline = Baseline::built_in();
    let record = |free: usize| {
        let mut pod = from_yaml("spec: {containers: [{name: a}]}");
        pod.metadata.annotations.insert("a".to_owned(), "x".repeat((252 << 10) - free));
        let mut plan = plan(&pod, &baseline, &context(true, &baseline));
        plan.annotate(&baseline.hash);
        assert_eq!((plan.changes.len(), plan.cautions.len()), (6, 1));
        plan.pod.annotation(names::INJECTED).map(str::to_owned)
    };
    assert_eq!(record(160).unwrap(), "securityContext.seccompProfile.type=RuntimeDefault (defaults)\n... and 5 more");
    assert_eq!(record(50), None);
}

#[test]
fn a_forged_record_is_dropped_and_makes_nothing_pass() {
    let baseline = Baseline::built_in();
    let mut pod = from_yaml("spec: {containers: [{name: a, securityContext: {runAsUser: 0}}]}");
    pod.metadata
        .annotations
        .insert(names::INJECTED.to_owned(), "containers[a].securityContext.runAsUser=5 (defaults)".to_owned());
    let plan = mend_in(&context(true, &baseline), &baseline, &pod);
    assert!(plan.is_blocked());
    assert!(!plan.pod.annotation(names::INJECTED).unwrap().contains("runAsUser"));
}

#[test]
fn a_debug_container_gets_a_uid_only_if_none_is_in_effect() {
    let baseline = Baseline::built_in();
    let users = |pod_context: &str| {
        let spec = |more: &str| {
            from_yaml(&format!(
                "spec: {{securityContext: {pod_context}, containers: [{{name: a}}], ephemeralContainers: [{more}{{name: old}}]}}"
            ))
        };
        lines(&plan_ephemeral(&spec("{name: new}, "), &spec(""), &baseline, &context(true, &baseline)), "runAsUser")
    };
    assert_eq!(users("{}"), ["ephemeralContainers[new].securityContext.runAsUser=65532 (defaults)"]);
    assert!(users("{runAsUser: 27}").is_empty());
}

fn with_limit_range(limits: &str, stage: Stage, baseline: &str, spec: &str) -> Plan {
    let baseline = Baseline::from_yaml(baseline);
    let mut cx = Context { stage, ..context(true, &baseline) };
    cx.limit_ranges.set("floor", &serde_saphyr::from_str(&format!("limits: [{limits}]")).unwrap());
    mend_in(&cx, &baseline, &from_yaml(&format!("spec: {{{spec}}}")))
}

#[test]
fn a_limit_ranges_default_beats_a_placeholder_and_in_a_manifest_any_default() {
    let rule = "rules: [{name: r, defaults: {container: {resources: {requests: {cpu: 1}}}}}]";
    let requests = |stage| {
        let plan = with_limit_range(
            "{type: Container, min: {cpu: 50m, memory: 64Mi}}",
            stage,
            rule,
            "containers: [{name: a}]",
        );
        assert_eq!(plan.findings, []);
        lines(&plan, "resources")
    };
    assert_eq!(requests(Stage::Admitted), ["containers[a].resources.requests.cpu=1 (rule r)"]);
    assert_eq!(requests(Stage::Authored), [""; 0]);
}

#[test]
fn an_amount_that_a_limit_range_forbids_is_reported_and_not_set() {
    let rule = "rules: [{name: r, override: {container: {resources: {requests: {memory: 100Mi}}}}}]";
    for (limits, reason) in [
        ("{type: Container, min: {memory: 128Mi}}", "the LimitRange floor requires at least 128Mi for a container"),
        (
            "{type: Container, default: {memory: 64Mi}}",
            "the request of 100Mi would be above a LimitRange's default limit of 64Mi",
        ),
        (
            "{type: Container, default: {memory: 1Gi}, maxLimitRequestRatio: {memory: 2.5}}",
            "the LimitRange floor allows a limit of at most 2.5 times the request, and the limit is 1Gi",
        ),
        ("{type: Pod, max: {memory: 64Mi}}", "the LimitRange floor allows at most 64Mi for a pod"),
    ] {
        let plan = with_limit_range(limits, Stage::Admitted, rule, "containers: [{name: a}]");
        let expected = format!("containers[a].resources.requests.memory: not set to 100Mi (rule r): {reason}");
        assert_eq!((findings(&plan, Kind::NotSet), lines(&plan, "memory")), (vec![expected], vec![]));
    }
}

#[test]
fn a_field_that_the_server_would_drop_is_reported_and_not_recorded() {
    let baseline = Baseline::from_yaml("defaults: {pod: {securityContext: {appArmorProfile: {type: RuntimeDefault}}}}");
    let on = |minor| {
        let cx = Context { server: Version(minor), ..context(true, &baseline) };
        let plan = mend_in(&cx, &baseline, &from_yaml("spec: {containers: [{name: a}]}"));
        (lines(&plan, "appArmor").len(), findings(&plan, Kind::NotSet).concat())
    };
    assert_eq!(on(30), (1, String::new()));
    let reason = "not set to RuntimeDefault (defaults): Kubernetes v1.29 drops this field, which needs v1.30";
    assert_eq!(on(29), (0, format!("securityContext.appArmorProfile.type: {reason}")));
}

#[test]
fn requests_that_reach_a_pods_minimum_only_together_all_go_in() {
    let rule = "rules: [{name: r, defaults: {container: {resources: {requests: {cpu: 60m}}}}}]";
    let plan =
        with_limit_range("{type: Pod, min: {cpu: 100m}}", Stage::Admitted, rule, "containers: [{name: a}, {name: b}]");
    assert_eq!((lines(&plan, "cpu=60m").len(), plan.findings), (2, vec![]));
}
