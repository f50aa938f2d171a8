//! Neither level allows sharing the node's network, process or IPC namespace.

use crate::pod::Path;
use crate::pod::Place;
use crate::standards::check::{Check, Evaluation, SameIf};

pub static CHECK: Check = Check {
    id: "hostNamespaces",
    help: "Neither level allows sharing the node's network, process or IPC namespace.",
    run,
    demand: |_| "allows no host namespace".to_owned(),
    remedy: |_| "turn it off where the pod is defined, or run the workload in a namespace that allows it",
    same_if: SameIf::Path,
};

fn run(evaluation: &mut Evaluation<'_>) {
    let spec = &evaluation.pod.spec;
    for (path, shared) in [("hostNetwork", spec.host_network), ("hostPID", spec.host_pid), ("hostIPC", spec.host_ipc)] {
        if shared == Some(true) {
            evaluation.report_at(Place::Pod, None, Path::new([path]), true);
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
                0,
                "hostNetwork: true, hostIPC: true",
                "",
                &["hostNetwork: baseline allows no host namespace", "hostIPC: baseline allows no host namespace"],
            ),
            (Restricted, 34, "hostPID: true", "", &["hostPID: restricted allows no host namespace"]),
            (Restricted, 34, "hostPID: false", "", &[]),
        ],
    );
}
