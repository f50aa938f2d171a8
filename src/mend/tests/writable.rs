//! `writablePaths`, the lists that merge, and `hostUsers`.

use super::*;

const PATHS: &str = "rules: [{name: r, match: {containers: [a]}, defaults: {container: {writablePaths: [/run, {path: /www, copy: true}]}}}]";

#[test]
fn a_copy_runs_first_as_its_container_would_and_the_record_undoes_it_all() {
    let spec = "initContainers: [{name: own}], containers: [{name: a, image: web, resources: {limits: {cpu: 1, x.io/gpu: 1}}}]";
    let plan = mend(true, PATHS, spec);
    let copier = &plan.pod.spec.init_containers[0];
    let target = &plan.pod.spec.containers[0];
    assert_eq!((copier.name.as_str(), copier.image.as_str()), ("podmend-www", "web"));
    assert_eq!(copier.command, crate::pod::writable::copy_command("/www"));
    assert_eq!(copier.security_context, target.security_context);
    assert_eq!(copier.resources, json!({"requests": {"memory": "32Mi"}, "limits": {"cpu": 1}}));
    assert_eq!(Record::of(&plan.pod).undone(&plan.pod).spec, from_yaml(&format!("spec: {{{spec}}}")).spec);
}

#[test]
fn a_name_never_collides_with_the_pods_own() {
    let spec = "volumes: [{name: podmend-run}], containers: [{name: a}, {name: podmend-www}]";
    let plan = mend(true, PATHS, spec);
    let names: Vec<&str> = plan.pod.spec.volumes.iter().map(|volume| volume.name.as_str()).collect();
    assert_eq!(names, ["podmend-run", "podmend-run-2", "podmend-www-2"]);
}

#[test]
fn a_mount_that_covers_a_path_is_left_and_a_read_only_one_is_reported() {
    let plan = mend(
        true,
        PATHS,
        "volumes: [{name: v}, {name: c, configMap: {}}],
         containers: [{name: a, volumeMounts: [{name: v, mountPath: run/}, {name: c, mountPath: /www}]}]",
    );
    assert_eq!(lines(&plan, "podmend-"), [""; 0]);
    assert_eq!(
        findings(&plan, Kind::NotSet),
        [
            "containers[a].volumeMounts[/www]: not set to an emptyDir (rule r): the read-only volume c is mounted over it"
        ]
    );
}

#[test]
fn a_copy_follows_its_container_when_that_gets_more() {
    let baseline = Baseline::from_yaml(PATHS);
    let withheld = mend(false, PATHS, "containers: [{name: a}]").pod;
    let plan = mend_in(&context(true, &baseline), &baseline, &withheld);
    assert_eq!(standards::check(&plan.pod, standards::Level::Restricted, Version::LATEST), []);
}

#[test]
fn a_defaults_sysctls_and_capabilities_are_merged_with_the_authors_and_not_with_an_override() {
    let defaults = "defaults: {pod: {securityContext: {sysctls: [{name: net.ipv4.tcp_syncookies, value: 1},
        {name: net.ipv4.ip_unprivileged_port_start, value: 0}]}}, container: {securityContext: {capabilities: {add: [NET_BIND_SERVICE]}}}}";
    let spec = "securityContext: {sysctls: [{name: net/ipv4/tcp_syncookies, value: '0'}]},
        containers: [{name: a, securityContext: {capabilities: {add: [CHOWN]}}}]";
    let lists = |baseline: &str| {
        let pod = mend(false, baseline, spec).pod;
        let sysctls = pod.own_items(Place::Pod, &fields::SYSCTLS).iter().map(|sysctl| sysctl["value"].clone());
        json!([sysctls.collect::<Value>(), pod.spec.containers[0].security_context["capabilities"]["add"]])
    };
    assert_eq!(lists(defaults), json!([["0", "0"], ["CHOWN", "NET_BIND_SERVICE"]]));
    let none =
        "override: {pod: {securityContext: {sysctls: []}}, container: {securityContext: {capabilities: {add: []}}}}";
    assert_eq!(lists(&format!("{{{defaults}, rules: [{{name: r, {none}}}]}}")), json!([[], []]));
}

#[test]
fn a_user_namespace_spares_root_only_where_the_standards_know_it() {
    let baseline = Baseline::from_yaml("defaults: {pod: {hostUsers: false}}");
    let on = |minor, spec: &str| {
        let cx = Context { version: Version(minor), server: Version(minor), ..context(true, &baseline) };
        let plan = mend_in(&cx, &baseline, &from_yaml(&format!("spec: {{{spec} containers: [{{name: a}}]}}")));
        (plan.pod.spec.host_users, lines(&plan, "runAsNonRoot").len())
    };
    assert_eq!([on(35, ""), on(34, ""), on(32, "")], [(Some(false), 0), (Some(false), 1), (None, 1)]);
    assert_eq!(on(35, "hostNetwork: true,").0, None);
}
