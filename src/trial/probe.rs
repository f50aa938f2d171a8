//! The pods and containers that test whether a cluster enforces a trial's NetworkPolicy.

use k8s_openapi::api::networking::v1::{NetworkPolicy, NetworkPolicyEgressRule};
use kube::ResourceExt;
use serde_json::{Value, json};

/// Any image with BusyBox's `sh`, `httpd`, `nc` and `timeout` will do.
pub const DEFAULT_IMAGE: &str =
    "busybox:1.36.1@sha256:73aaf090f3d85aa34ee199857f03fa3a95c8ede2ffd4cc2cdb5b94e566b11662";
/// The name of the container that ends only once it is blocked.
pub const GATE: &str = "wait-for-network-policy";
const PORT: &str = "8080";

/// Its arguments are the listener's address and port.
const UNTIL_REACHED: &str = r#"until timeout 2 nc "$1" "$2" </dev/null; do sleep 0.2; done"#;
/// Its further arguments are how many attempts in a row must fail, and how many seconds each may take.
const UNTIL_BLOCKED: &str = r#"failures=0
while [ "$failures" -lt "$3" ]; do
  if timeout "$4" nc "$1" "$2" </dev/null; then failures=0; else failures=$((failures + 1)); fi
  sleep 0.2
done"#;

/// A listener outside the policy, and the image that tries to reach it.
#[derive(Debug, Clone)]
pub struct Probe {
    pub image: String,
    pub address: String,
}

/// It sets all that it needs itself, so that it runs whatever the securityContext of its pod.
fn container(name: &str, image: &str, command: &[&str]) -> Value {
    let security_context = json!({
        "runAsUser": 65534,
        "runAsNonRoot": true,
        "allowPrivilegeEscalation": false,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    });
    json!({"name": name, "image": image, "command": command, "securityContext": security_context})
}

fn on_linux(mut spec: Value) -> Value {
    spec["nodeSelector"] = json!({"kubernetes.io/os": "linux"});
    json!({"spec": spec})
}

/// A pod that accepts connections, and serves nothing. It is Ready for as long as it does.
pub fn listener(image: &str) -> Value {
    let mut listener = container("listener", image, &["httpd", "-f", "-p", PORT, "-h", "/empty"]);
    listener["volumeMounts"] = json!([{"name": "empty", "mountPath": "/empty"}]);
    let connect = json!({"command": ["sh", "-c", format!("nc 127.0.0.1 {PORT} </dev/null")]});
    listener["readinessProbe"] = json!({"exec": connect, "periodSeconds": 2, "timeoutSeconds": 5});
    on_linux(json!({"containers": [listener], "volumes": [{"name": "empty", "emptyDir": {}}]}))
}

impl Probe {
    fn until_blocked(&self, attempts: &str, seconds: &str) -> Value {
        container(GATE, &self.image, &["sh", "-c", UNTIL_BLOCKED, "sh", &self.address, PORT, attempts, seconds])
    }

    /// A pod that starts its container once it has reached the listener, and succeeds once it no longer can.
    pub fn pod(&self) -> Value {
        let reach = container("reach", &self.image, &["sh", "-c", UNTIL_REACHED, "sh", &self.address, PORT]);
        // It is patient, so that a slow node is not taken for a closed network.
        on_linux(json!({"initContainers": [reach], "containers": [self.until_blocked("4", "2")]}))
    }

    /// The first init container of a copy. A pod can start before its network plugin enforces a policy on it.
    pub fn gate(&self) -> Value {
        self.until_blocked("2", "1")
    }
}

/// Whether a rule lets a pod reach more than name servers and the pods of its own namespace.
fn leads_outside(rule: &NetworkPolicyEgressRule) -> bool {
    let ports = rule.ports.as_deref().unwrap_or_default();
    let peers = rule.to.as_deref().unwrap_or_default();
    let is_dns = !ports.is_empty() && ports.iter().all(|port| json!(port.port) == 53 && port.end_port.is_none());
    let is_local =
        !peers.is_empty() && peers.iter().all(|peer| peer.ip_block.is_none() && peer.namespace_selector.is_none());
    !is_dns && !is_local
}

/// The name of a policy that opens what the trial's own closes. Some clusters add policies to every new namespace.
pub fn opening(policies: &[NetworkPolicy]) -> Option<String> {
    let opens =
        |policy: &&NetworkPolicy| policy.spec.iter().flat_map(|spec| spec.egress.iter().flatten()).any(leads_outside);
    policies.iter().find(opens).map(ResourceExt::name_any)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rule_for_dns_or_for_the_same_namespace_keeps_a_trial_closed() {
        for (egress, opens) in [
            ("[]", false),
            ("[{ports: [{port: 53, protocol: UDP}]}]", false),
            ("[{to: [{podSelector: {}}]}]", false),
            ("[{}]", true),
            ("[{ports: [{port: 53}, {port: 5432}]}]", true),
            ("[{to: [{namespaceSelector: {}}]}]", true),
            ("[{to: [{ipBlock: {cidr: 10.0.0.0/8}}]}]", true),
        ] {
            let policy =
                serde_saphyr::from_str(&format!("{{metadata: {{name: p}}, spec: {{egress: {egress}}}}}")).unwrap();
            assert_eq!(opening(&[serde_json::from_value(policy).unwrap()]).is_some(), opens, "{egress}");
        }
    }
}
