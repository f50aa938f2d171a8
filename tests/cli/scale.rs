//! Generated inputs of a large cluster's size go through every command that needs no cluster.

use serde_json::Value;

use crate::support::{deployment, items, pod};
use crate::{assert_has, file, podmend};

const WORKLOADS: usize = 3000;

fn image(index: usize) -> String {
    format!("registry.example.com/platform-team-{}/some-longer-service-name-{index}:1.{index}.0", index % 40)
}

/// Each has an image of its own. One in thirty is blocked, and they are spread over a hundred namespaces.
fn workloads() -> String {
    let workload = |index: usize| {
        let context = if index % 30 == 29 { ", securityContext: {privileged: true}" } else { "" };
        let spec = format!("containers: [{{name: app, image: '{}'{context}}}]", image(index));
        let mut object = deployment(&format!("service-{index}"), 2, &pod("app", &spec));
        object["metadata"]["namespace"] = format!("team-{}", index % 100).into();
        format!("---\n{}{}", "# A comment.\n".repeat(index % 50), serde_saphyr::to_string(&object).unwrap())
    };
    (0..WORKLOADS).map(workload).collect()
}

#[test]
fn a_suggestion_for_3000_images_names_each_and_is_a_baseline_that_every_command_takes() {
    let input = workloads();
    let ran = podmend("check --offline --suggest -f -", &input).expect(0);
    assert_has(&ran.err, "3000 workloads: 2900 at-risk, 100 blocked");
    let every_tag = |index| format!("{}:*", image(index).split(':').next().unwrap());
    assert!((0..WORKLOADS).filter(|index| index % 30 != 29).all(|index| ran.out.contains(&every_tag(index))));

    let baseline = file(".yaml", crate::suggest::with_every_rule_on(&ran.out));
    let config = format!("--config {}", baseline.display());
    podmend(&format!("config validate {}", baseline.display()), "").expect(0);
    podmend(&format!("config show {config}"), "").expect(0);
    let report = podmend(&format!("check --offline -o json {config} -f -"), &input).json();
    let is_mendable = |row: &&Value| row["verdict"] == "mendable";
    assert_eq!(items(&report["workloads"]).iter().filter(is_mendable).count(), 2900);
    let mended = podmend(&format!("preview -o yaml {config} -"), &input).expect(0).out;
    assert_eq!(mended.matches("runAsUser: 65532").count(), 2900);
}
