//! What a pod takes from its node: namespaces, ports, volumes and kernel settings.

use serde_json::Value;

use super::{Audit, Level};
use crate::pod::{Handler, Place, json, text};

const ELSEWHERE: &str = "turn it off where the pod is defined, or run the workload in a namespace that allows it";

/// Each safe sysctl, with the first version that allows it.
const SYSCTLS: [(&str, u32); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
    ("net.ipv4.tcp_notsent_lowat", 37),
];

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

pub(super) fn namespaces(audit: &mut Audit<'_>) {
    let spec = &audit.pod.spec;
    for (path, shared) in [("hostNetwork", spec.host_network), ("hostPID", spec.host_pid), ("hostIPC", spec.host_ipc)] {
        if shared == Some(true) {
            audit.report(Place::Pod, path, "allows no host namespace", ELSEWHERE);
        }
    }
}

pub(super) fn process(audit: &mut Audit<'_>) {
    for place in audit.places() {
        if audit.pod.own(place, &["windowsOptions", "hostProcess"]) == Some(&Value::Bool(true)) {
            audit.report(place, "securityContext.windowsOptions.hostProcess", "allows no host process", ELSEWHERE);
        }
    }
}

pub(super) fn ports(audit: &mut Audit<'_>) {
    for (place, container) in audit.containers() {
        for (index, port) in container.ports.iter().enumerate() {
            if port.host_port.is_some_and(|number| number != 0) {
                let path = format!("ports[{index}].hostPort");
                audit.report(place, &path, "allows no host port", "expose the port through a Service");
            }
        }
    }
}

pub(super) fn probes(audit: &mut Audit<'_>) {
    if !audit.since(34) {
        return;
    }
    for (place, container) in audit.containers() {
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
                if endpoint.as_ref().and_then(|e| e.host.as_ref()).is_some_and(|host| !host.is_empty()) {
                    audit.report(
                        place,
                        &format!("{name}.{action}.host"),
                        "allows no host in a probe or a hook",
                        "leave the host out where the pod is defined, so that the pod's own address is used",
                    );
                }
            }
        }
    }
}

pub(super) fn volumes(audit: &mut Audit<'_>) {
    for volume in &audit.pod.spec.volumes {
        let allowed = match audit.level {
            Level::Baseline => volume.source != "hostPath",
            Level::Restricted => RESTRICTED_VOLUMES.contains(&volume.source.as_str()),
        };
        if !allowed {
            let source = text::name(&volume.source);
            audit.report(
                Place::Pod,
                &format!("volumes[{}].{source}", text::name(&volume.name)),
                &format!("allows no {source} volume"),
                "use a PersistentVolumeClaim or an emptyDir, or run the workload in a namespace that allows it",
            );
        }
    }
}

pub(super) fn sysctls(audit: &mut Audit<'_>) {
    for sysctl in json::items(&audit.pod.spec.security_context, &["sysctls"]) {
        let name = json::string(sysctl, &["name"]);
        if !SYSCTLS.iter().any(|&(safe, minor)| safe == name && audit.since(minor)) {
            let name = text::name(name);
            audit.report(
                Place::Pod,
                &format!("securityContext.sysctls[{name}]"),
                &format!("does not allow the sysctl {name}"),
                "set it on the node, and `override` the pod's sysctls with a list that leaves it out",
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::standards::Level::{Baseline, Restricted};
    use crate::standards::tests::lines;

    #[test]
    fn a_volume_is_named_with_its_source() {
        let volumes = "volumes: [{name: logs, hostPath: {path: /}}, {name: net, nfs: {}}, {name: bare}]";
        assert_eq!(lines(volumes, "", Baseline, 34), ["volumes[logs].hostPath: baseline allows no hostPath volume"]);
        assert_eq!(
            lines(volumes, "", Restricted, 34),
            [
                "volumes[logs].hostPath: restricted allows no hostPath volume",
                "volumes[net].nfs: restricted allows no nfs volume"
            ]
        );
    }
}
