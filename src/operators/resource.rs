//! Searches an operator's resource, whose schema podmend does not know, by the names that Kubernetes gives its fields.

use serde_json::Value;

use crate::pod::json;

/// The common types of volume that `restricted` forbids, besides `hostPath`.
const NETWORK_VOLUMES: [&str; 5] = ["cephfs", "glusterfs", "iscsi", "nfs", "rbd"];

/// Each value of a key, at any depth.
pub fn values_of<'a>(key: &str, value: &'a Value) -> Vec<&'a Value> {
    let children = json::members(value, &[]).map(|(_, member)| member).chain(json::items(value, &[]));
    json::get(value, &[key]).into_iter().chain(children.flat_map(|child| values_of(key, child))).collect()
}

/// What a resource asks for that `restricted` forbids, and that its pods may need root for.
pub fn privilege(spec: &Value) -> Option<&'static str> {
    let has = |key, value: Value| values_of(key, spec).contains(&&value);
    let mut added = values_of("capabilities", spec).into_iter().flat_map(|it| json::items(it, &["add"]));
    let mut profiles = ["seccompProfile", "appArmorProfile"].into_iter().flat_map(|key| values_of(key, spec));
    let listed = values_of("volumes", spec).into_iter().flat_map(|list| json::items(list, &[]));
    let mut volumes = listed.chain(values_of("volume", spec));
    if has("runAsUser", 0.into()) || has("runAsNonRoot", false.into()) {
        Some("root")
    } else if has("privileged", true.into()) || has("allowPrivilegeEscalation", true.into()) {
        Some("a privileged container or privilege escalation")
    } else if added.any(|name| name != "NET_BIND_SERVICE") {
        Some("a capability")
    } else if values_of("hostPort", spec).iter().any(|port| **port != 0) {
        Some("a hostPort")
    } else if ["hostNetwork", "hostPID", "hostIPC"].into_iter().any(|key| has(key, true.into())) {
        Some("a namespace of the host")
    } else if profiles.any(|profile| profile["type"] == "Unconfined") {
        Some("an Unconfined profile")
    } else if volumes.any(|volume| NETWORK_VOLUMES.iter().any(|source| !volume[source].is_null())) {
        Some("a type of volume that needs a claim under `restricted`")
    } else {
        (!values_of("hostPath", spec).is_empty()).then_some("a hostPath volume")
    }
}
