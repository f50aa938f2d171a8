//! `baseline` allows no `hostPath` volume, and `restricted` allows only the listed types of volume.

use crate::pod::Path;
use crate::pod::Place;
use crate::standards::Level;
use crate::standards::check::{Check, Evaluation, SameIf};

pub const RESTRICTED_VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

pub static CHECK: Check = Check {
    id: "volumes",
    help: "The baseline level allows no hostPath volume, and the restricted level allows only the listed types of volume.",
    run,
    demand: |violation| format!("allows no {} volume", violation.shown_value()),
    remedy: |_| "use a PersistentVolumeClaim or an emptyDir, or run the workload in a namespace that allows it",
    same_if: SameIf::Path,
};

fn run(evaluation: &mut Evaluation<'_>) {
    for volume in &evaluation.pod.spec.volumes {
        let is_allowed = match evaluation.level {
            Level::Baseline => volume.source != "hostPath",
            Level::Restricted => RESTRICTED_VOLUMES.contains(&volume.source.as_str()),
        };
        if !is_allowed {
            let path = Path::new(["volumes", &volume.name]).member(&volume.source);
            evaluation.report_at(Place::Pod, None, path, volume.source.as_str());
        }
    }
}

#[test]
fn cases() {
    use crate::standards::Level::{Baseline, Restricted};

    super::assert_cases(
        &CHECK,
        &[
            (
                Baseline,
                34,
                "volumes: [{name: logs, hostPath: {path: /}}, {name: net, nfs: {}}, {name: bare}]",
                "",
                &["volumes[logs].hostPath: baseline allows no hostPath volume"],
            ),
            (
                Restricted,
                34,
                "volumes: [{name: logs, hostPath: {path: /}}, {name: net, nfs: {}}, {name: bare}]",
                "",
                &[
                    "volumes[logs].hostPath: restricted allows no hostPath volume",
                    "volumes[net].nfs: restricted allows no nfs volume",
                ],
            ),
        ],
    );
}
