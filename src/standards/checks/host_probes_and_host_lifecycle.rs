//! From v1.34 neither level allows a probe or a lifecycle hook to name a host.

use crate::pod::Handler;
use crate::pod::Path;
use crate::standards::check::{Check, Evaluation, SameIf};

pub static CHECK: Check = Check {
    id: "hostProbesAndHostLifecycle",
    help: "Neither level allows a probe or a lifecycle hook to name a host.",
    run,
    demand: |_| "allows no host in a probe or a hook".to_owned(),
    remedy: |_| "leave the host out where the pod is defined, so that the pod's own address is used",
    same_if: SameIf::Path,
};

fn run(evaluation: &mut Evaluation<'_>) {
    if !evaluation.since(34) {
        return;
    }
    for (place, container) in evaluation.containers() {
        let lifecycle = container.lifecycle.as_deref();
        for (name, handler) in [
            ("livenessProbe", container.liveness_probe.as_deref()),
            ("readinessProbe", container.readiness_probe.as_deref()),
            ("startupProbe", container.startup_probe.as_deref()),
            ("lifecycle.postStart", lifecycle.and_then(|hooks| hooks.post_start.as_ref())),
            ("lifecycle.preStop", lifecycle.and_then(|hooks| hooks.pre_stop.as_ref())),
        ] {
            let Some(Handler { http_get, tcp_socket }) = handler else {
                continue;
            };
            for (action, endpoint) in [("httpGet", http_get), ("tcpSocket", tcp_socket)] {
                let host = endpoint.as_ref().and_then(|endpoint| endpoint.host.as_deref());
                if let Some(host) = host.filter(|host| !host.is_empty()) {
                    evaluation.report_at(place, None, Path::new(name.split('.').chain([action, "host"])), host);
                }
            }
        }
    }
}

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
