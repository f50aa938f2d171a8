//! `check --usage`. No metrics-server runs here, so the API server serves PodMetrics as a custom resource.

use serde_json::{Value, json};

use crate::support::install::install;
use crate::support::plane::{MEND, Plane};
use crate::support::{items, pod, stateful_set, wait, yaml};
use crate::{MENDABLE, assert_has, kubelet};

fn serve_metrics_api(plane: &Plane) {
    let definition = "
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: pods.metrics.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}}
        spec:
          group: metrics.k8s.io
          scope: Namespaced
          names: {kind: PodMetrics, plural: pods}
          versions:
          - {name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}";
    plane.apply("", &yaml(definition)).ok();
    wait("the kind is served", || plane.call(reqwest::Method::GET, "/apis/metrics.k8s.io/v1beta1/pods", None).is_ok());
}

fn measure(plane: &Plane, namespace: &str, pod: &str, cpu: &str, memory: &str) {
    let metrics = json!({
        "apiVersion": "metrics.k8s.io/v1beta1",
        "kind": "PodMetrics",
        "metadata": {"name": pod},
        "timestamp": "2027-01-31T09:30:00Z",
        "window": "15.5s",
        "containers": [{"name": "db", "usage": {"cpu": cpu, "memory": memory}}],
    });
    let path = format!("/apis/metrics.k8s.io/v1beta1/namespaces/{namespace}/pods");
    plane.call(reqwest::Method::POST, &path, Some(&metrics)).ok();
}

fn add_node(plane: &Plane, name: &str, cpu: &str, memory: &str, spec: &str) {
    let amounts = json!({"cpu": cpu, "memory": memory});
    let metadata = json!({"name": name, "labels": {"pool": name}});
    let status = json!({"allocatable": amounts});
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": yaml(spec), "status": status});
    plane.create("", &node, "").ok();
}

#[test]
fn one_sample_sizes_each_workload_within_its_nodes_and_names_a_container_that_has_outgrown_its_request() {
    // Nodes and the metrics API belong to the whole cluster, so this one is not handed on.
    let plane = Plane::start(&[], true);
    let _podmend = install(&plane, "", "");
    let ns = plane.namespace(&[MEND]);
    let check = |user: &str, flags: &str| plane.podmend(user, &format!("check -n {ns} --offline --usage {flags}"), "");
    add_node(&plane, "small", "2", "1Gi", "{}");
    add_node(&plane, "large", "8", "16Gi", "{}");
    plane.apply(&ns, &stateful_set("orders", 2, &pod("db", MENDABLE))).ok();
    plane
        .apply(&ns, &stateful_set("pinned", 1, &pod("db", &format!("{MENDABLE}, nodeSelector: {{pool: small}}"))))
        .ok();
    plane.apply(&ns, &stateful_set("quiet", 1, &pod("db", MENDABLE))).ok();
    kubelet::with_kubelet(&plane, &ns, |pod, _| kubelet::running(pod), || kubelet::await_ready(&plane, &ns, 4));
    assert_has(&check("admin", "").expect(2).err, "install metrics-server, or give --prometheus URL");

    serve_metrics_api(&plane);
    measure(&plane, &ns, "orders-0", "210000123n", "2048000Ki");
    measure(&plane, &ns, "orders-1", "3m", "300Mi");
    measure(&plane, &ns, "pinned-0", "0", "2048000Ki");
    measure(&plane, &ns, "quiet-0", "1m", "70Mi");
    let notes = check("admin", "-o json").expect(0).json()["workloads"].take();
    let outgrown =
        |row: &Value| items(&row["notes"]).iter().filter(|note| note.to_string().contains("evicted")).count();
    assert_eq!(items(&notes).iter().map(outgrown).collect::<Vec<_>>(), [1, 1, 0]);
    assert_has(
        &notes.to_string(),
        "of the pod orders-0 has used 2000Mi of memory, and podmend gave it a request of 32Mi",
    );

    let ran = check("admin", "--suggest").expect(0);
    let rules = yaml(&ran.out)["rules"].take();
    let requests = |rule: &Value| {
        (rule["match"]["labels"].clone(), rule["defaults"]["container"]["resources"]["requests"].clone())
    };
    assert_eq!(
        items(&rules).iter().map(requests).collect::<Vec<_>>(),
        [("orders", "250m", "2560Mi"), ("pinned", "10m", "896Mi"), ("quiet", "10m", "96Mi")]
            .map(|(set, cpu, memory)| (json!({"set": set}), json!({"cpu": cpu, "memory": memory})))
    );
    let comments = ran.out.replace("\n  #   ", " ");
    assert_has(&comments, "210m of CPU and 2000Mi of memory, in one sample of each of 2 pods from the metrics API");
    assert_has(&comments, "in one sample from the metrics API, at 2027-01-31 09:30 UTC");
    assert_has(&comments, "more than 90% of the 1024Mi of its largest node");
    assert_has(&ran.err, "adds 480m of CPU and 5984Mi of memory");

    // One sample cannot show that a request is too large.
    std::fs::write(plane.file("generous.yaml"), ran.out.replace("96Mi", "4Gi")).unwrap();
    let again = check("admin", &format!("--suggest --config {}", plane.file("generous.yaml").display())).out;
    assert_eq!(again, ran.out.replace("96Mi", "4Gi"));

    plane.kubectl(&format!("create role lister -n {ns} --verb=list --resource=statefulsets"), "").expect(0);
    plane.kubectl(&format!("create rolebinding lister -n {ns} --role=lister --user=guest"), "").expect(0);
    wait("the refusal is named", || {
        check("guest", "").err.contains("cannot list resource \"pods\" in API group \"metrics.k8s.io\"")
    });
}

#[test]
fn only_nodes_that_take_the_pod_and_labels_that_it_is_created_with_count() {
    let plane = Plane::start(&[], true);
    let ns = plane.namespace(&[]);
    serve_metrics_api(&plane);
    add_node(&plane, "open", "8", "1Gi", "{}");
    add_node(&plane, "cordoned", "8", "64Gi", "{unschedulable: true}");
    add_node(&plane, "tainted", "8", "2Gi", "{taints: [{key: database, effect: NoSchedule}]}");
    add_node(&plane, "tiny", "8", "512Mi", "{}");
    let on_tiny = "nodeName: tiny, affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: \
        {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [tiny]}]}]}}}";
    for (name, placement) in [("a", ""), ("b", "nodeName: tainted, tolerations: [{operator: Exists}]"), ("c", on_tiny)]
    {
        let mut member = pod(name, &format!("{MENDABLE}, {placement}"));
        member["metadata"]["labels"] = json!({"example.com/cluster": name});
        plane.create(&ns, &member, "").ok();
        plane.kubectl(&format!("label -n {ns} pod {name} role=primary"), "").expect(0);
        measure(&plane, &ns, name, "0", "3Gi");
    }
    let out = plane.podmend("admin", &format!("check -n {ns} --offline --usage --suggest"), "").out;
    let rules = yaml(&out)["rules"].take();
    let sized = |rule: &Value| {
        (rule["match"]["labels"].clone(), rule["defaults"]["container"]["resources"]["requests"]["memory"].clone())
    };
    assert_eq!(
        items(&rules).iter().map(sized).collect::<Vec<_>>(),
        [("a", "896Mi"), ("b", "1792Mi"), ("c", "448Mi")]
            .map(|(name, memory)| (json!({"example.com/cluster": name}), json!(memory)))
    );
}
