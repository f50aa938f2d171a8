//! From v1.34 neither level allows a probe or a lifecycle hook to name a host.

use crate::standards::check::{Check, SameIf};
use crate::standards::rule::Requirement::NoHostInProbeOrHook;
use crate::standards::rule::Rule;
use crate::standards::rule::When::Since;

pub static CHECK: Check = Check {
    id: "hostProbesAndHostLifecycle",
    help: "Neither level allows a probe or a lifecycle hook to name a host.",
    rules: &[Rule(&[Since(34)], NoHostInProbeOrHook)],
    demand: |_| "allows no host in a probe or a hook".to_owned(),
    remedy: |_| "leave the host out where the pod is defined, so that the pod's own address is used",
    same_if: SameIf::Path,
};

#[test]
fn cases() {
    use crate::standards::Level::{Baseline, Restricted};

    super::assert_cases(
        &CHECK,
        &[
            (Baseline, 33, "", "readinessProbe: {tcpSocket: {host: db}}", &[]),
            (
                Baseline,
                34,
                "",
                "readinessProbe: {tcpSocket: {host: db}}",
                &["containers[db].readinessProbe.tcpSocket.host: baseline allows no host in a probe or a hook"],
            ),
            (
                Restricted,
                34,
                "",
                "lifecycle: {preStop: {httpGet: {host: db}}}",
                &["containers[db].lifecycle.preStop.httpGet.host: restricted allows no host in a probe or a hook"],
            ),
            (Restricted, 34, "", "startupProbe: {httpGet: {host: ''}}", &[]),
        ],
    );
}
