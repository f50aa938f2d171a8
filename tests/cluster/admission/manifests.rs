//! kubectl and podmend read each other's YAML alike.

use serde_json::{Value, json};

use crate::support::plane::Plane;
use crate::support::{items, pod};
use crate::{MENDABLE, pool};

fn read_by_kubectl(plane: &Plane, manifest: &str) -> Value {
    plane.kubectl("create --dry-run=server -o json -f -", manifest).expect(0).json()
}

/// The spec that is stored when the output of `preview` is given to kubectl.
fn previewed_spec(plane: &Plane, manifest: &str) -> Value {
    read_by_kubectl(plane, &plane.podmend("admin", "preview -o yaml -", manifest).expect(0).out)["spec"].take()
}

#[test]
fn kubectl_reads_every_string_in_podmends_yaml_unchanged() {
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
    let stored = read_by_kubectl(&plane, &written);
    assert_eq!(stored["spec"]["containers"][0]["args"], manifest["spec"]["containers"][0]["args"]);
    assert_eq!(stored["metadata"]["labels"], manifest["metadata"]["labels"]);
}

#[test]
fn a_null_limit_counts_as_no_limit() {
    let plane = pool::plane();
    let manifest = pod("a", "containers: [{name: a, image: a, resources: {limits: {cpu: ~}}}]").to_string();
    assert_eq!(previewed_spec(&plane, &manifest)["containers"][0]["resources"]["requests"]["cpu"], "10m");
}

#[test]
fn podmend_reads_awkward_yaml_as_kubectl_does() {
    let plane = pool::plane();
    let awkward = "---\n# Source: chart/pod.yaml\n---\napiVersion: v1\nkind: Pod\nmetadata: {name: odd, labels: ~}\nspec:\n  hostNetwork: off\n  securityContext:\n  containers:\n  - &first\n    name: a\n    image: a\n    securityContext: {runAsUser: 033, readOnlyRootFilesystem: Yes}\n    resources: {limits: {cpu: 0.5, memory: 1e9}, requests: }\n  - <<: *first\n    name: b\n  - name: c\n    image: c\n    tty: no\n    <<: {tty: yes, stdin: yes}\n    <<: {workingDir: /w}\n    args: [123e4567, -]# note\n  volumes: [{name: v, secret: {secretName: s, defaultMode: 0440}}]\n---# Source: chart/empty.yaml\n";
    let direct = previewed_spec(&plane, awkward);
    assert_eq!(items(&direct["containers"]).len(), 3);
    assert_eq!(direct, previewed_spec(&plane, &read_by_kubectl(&plane, awkward).to_string()));
}
