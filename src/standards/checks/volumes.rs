//! `baseline` allows no `hostPath` volume, and `restricted` allows only the listed types of volume.

use crate::standards::check::{Check, SameIf};
use crate::standards::rule::Requirement::{NoVolumeOfType, OnlyVolumesOfTypes};
use crate::standards::rule::Rule;
use crate::standards::rule::When::{Restricted, Unless};

const RESTRICTED_VOLUMES: [&str; 9] = [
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
    rules: &[
        Rule(&[Restricted], OnlyVolumesOfTypes(&RESTRICTED_VOLUMES)),
        Rule(&[Unless(&[Restricted])], NoVolumeOfType("hostPath")),
    ],
    demand: |violation| format!("allows no {} volume", violation.shown_value()),
    remedy: |_| "use a PersistentVolumeClaim or an emptyDir, or run the workload in a namespace that allows it",
    same_if: SameIf::Path,
};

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
