//! Cuts a copy of a pod off from its data, its credentials and its peers.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value, json};

use super::probe::Probe;
use crate::pod::{json as tree, names};

/// The service account of every pod of a trial. It has no rights, and no token is mounted.
pub const SERVICE_ACCOUNT: &str = "trial";

/// The keys of a pod's spec that a copy keeps. What a later Kubernetes adds is left out until it is known to be harmless.
const KEPT: [&str; 10] = [
    "containers",
    "hostUsers",
    "initContainers",
    "nodeSelector",
    "os",
    "resources",
    "runtimeClassName",
    "securityContext",
    "shareProcessNamespace",
    "tolerations",
];

/// What a copy needs besides the pod.
pub struct Placement<'a> {
    pub host_name: Option<&'a str>,
    /// The names of the pull Secrets in the trial's namespace.
    pub pull_secrets: &'a [String],
    pub deadline: Duration,
    /// The class with the lowest priority, whose pods preempt no other.
    pub priority_class: &'a str,
    /// Without one, the pod starts whether or not its network is closed.
    pub probe: Option<&'a Probe>,
}

/// The same volume if it holds nothing but configuration, and otherwise an emptyDir.
fn harmless(volume: &Value) -> Value {
    let name = &volume["name"];
    let has_any = |holder: &Value, keys: &[&str]| keys.iter().any(|key| !holder[key].is_null());
    let is_plain = |source: &&Value| has_any(source, &["configMap", "secret", "downwardAPI"]);
    let sources: Vec<&Value> = tree::items(volume, &["projected", "sources"]).iter().filter(is_plain).collect();
    if !sources.is_empty() {
        json!({"name": name, "projected": {"sources": sources, "defaultMode": volume["projected"]["defaultMode"]}})
    } else if has_any(volume, &["emptyDir", "configMap", "secret", "downwardAPI", "image"]) {
        volume.clone()
    } else {
        json!({"name": name, "emptyDir": {}})
    }
}

/// A pod that runs the same containers once, with no claim, no token, no label and no DNS.
pub fn isolate(pod: &Value, placement: &Placement<'_>) -> Value {
    let own = &pod["spec"];
    let mut spec = json!({
        "activeDeadlineSeconds": placement.deadline.as_secs().min(i32::MAX.unsigned_abs().into()),
        "affinity": {"nodeAffinity": own["affinity"]["nodeAffinity"]},
        "automountServiceAccountToken": false,
        // This policy needs a server, and nothing answers at this one.
        "dnsPolicy": "None",
        "dnsConfig": {"nameservers": ["127.0.0.1"]},
        "enableServiceLinks": false,
        "hostname": own["hostname"].as_str().or(placement.host_name),
        "imagePullSecrets": placement.pull_secrets.iter().map(|name| json!({"name": name})).collect::<Value>(),
        "priorityClassName": placement.priority_class,
        "restartPolicy": "Never",
        "serviceAccountName": SERVICE_ACCOUNT,
        "terminationGracePeriodSeconds": 1,
        "volumes": tree::items(own, &["volumes"]).iter().map(harmless).collect::<Value>(),
    });
    KEPT.iter().for_each(|key| spec[key] = own[key].clone());
    for list in ["initContainers", "containers"] {
        for container in spec[list].as_array_mut().into_iter().flatten() {
            tree::remove(container, &["resources", "claims"]);
        }
    }
    tree::remove(&mut spec, &["resources", "claims"]);
    if let Some(probe) = placement.probe {
        spec["initContainers"] = [&[probe.gate()], tree::items(&spec, &["initContainers"])].concat().into();
    }
    let is_profile = |(name, _): &(&String, &Value)| name.starts_with(names::CONTAINER_APPARMOR);
    let profiles = tree::members(pod, &["metadata", "annotations"]).filter(is_profile);
    let mut annotations: serde_json::Map<_, _> = profiles.map(|(name, value)| (name.clone(), value.clone())).collect();
    // In a cluster where podmend mends every namespace, it must not mend the control.
    annotations.insert(names::SKIP.to_owned(), "true".into());
    let mut copy = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": annotations}, "spec": spec});
    tree::strip_nulls(&mut copy);
    copy
}

/// The objects that pods need in order to start.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct References {
    pub config_maps: BTreeSet<String>,
    /// Each with the keys that a pod names.
    pub secrets: BTreeMap<String, BTreeSet<String>>,
    pub pull_secrets: BTreeSet<String>,
    /// They can name further pull Secrets.
    pub service_accounts: BTreeSet<String>,
}

impl References {
    pub fn add(&mut self, pod: &Value) {
        let spec = &pod["spec"];
        let pull_secrets = tree::items(spec, &["imagePullSecrets"]).iter().filter_map(|secret| secret["name"].as_str());
        self.pull_secrets.extend(pull_secrets.map(str::to_owned));
        self.service_accounts.insert(spec["serviceAccountName"].as_str().unwrap_or("default").to_owned());
        for volume in tree::items(spec, &["volumes"]) {
            for source in tree::items(volume, &["projected", "sources"]).iter().chain([volume]) {
                self.add_pair(&source["configMap"], &source["secret"]);
            }
        }
        for container in ["initContainers", "containers"].into_iter().flat_map(|list| tree::items(spec, &[list])) {
            for source in tree::items(container, &["env"]).iter().map(|variable| &variable["valueFrom"]) {
                self.add_pair(&source["configMapKeyRef"], &source["secretKeyRef"]);
            }
            for source in tree::items(container, &["envFrom"]) {
                self.add_pair(&source["configMapRef"], &source["secretRef"]);
            }
        }
    }

    fn add_pair(&mut self, config_map: &Value, secret: &Value) {
        self.config_maps.extend(config_map["name"].as_str().map(str::to_owned));
        if let Some(name) = secret["name"].as_str().or(secret["secretName"].as_str()) {
            let keys = tree::items(secret, &["items"]).iter().chain([secret]).filter_map(|item| item["key"].as_str());
            self.secrets.entry(name.to_owned()).or_default().extend(keys.map(str::to_owned));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_keeps_its_configuration_and_loses_all_that_reaches_outside() {
        let pod: Value = serde_saphyr::from_str(
            "{metadata: {labels: {app: db}, annotations: {vault.hashicorp.com/agent-inject: 'true'}},
              spec: {serviceAccountName: db, priorityClassName: high, nodeName: a, hostAliases: [{ip: 10.0.0.1}],
                initContainers: [{name: migrate}],
                containers: [{name: db, env: [{name: P, valueFrom: {secretKeyRef: {name: login, key: password}}}]}],
                volumes: [{name: a, persistentVolumeClaim: {claimName: data}}, {name: b, csi: {driver: vault}},
                  {name: c, projected: {sources: [{serviceAccountToken: {path: t}}, {configMap: {name: conf}}]}},
                  {name: d, projected: {sources: [{serviceAccountToken: {path: t}}]}}]}}",
        )
        .unwrap();
        let probe = Probe { image: "busybox".to_owned(), address: "192.0.2.1".to_owned() };
        let deadline = Duration::from_secs(9);
        let placement =
            Placement { host_name: None, pull_secrets: &[], deadline, priority_class: "lowest", probe: Some(&probe) };
        let copy = isolate(&pod, &placement);
        assert_eq!(copy["spec"]["priorityClassName"], "lowest");
        assert_eq!(copy["spec"]["initContainers"], json!([probe.gate(), {"name": "migrate"}]));
        let volumes = "[{name: a, emptyDir: {}}, {name: b, emptyDir: {}},
            {name: c, projected: {sources: [{configMap: {name: conf}}]}}, {name: d, emptyDir: {}}]";
        assert_eq!(copy["spec"]["volumes"], serde_saphyr::from_str::<Value>(volumes).unwrap());
        for word in ["labels", "vault", "high", "nodeName", "hostAliases"] {
            assert!(!copy.to_string().contains(word), "{word}");
        }
        let mut references = References::default();
        references.add(&pod);
        assert_eq!(references.config_maps, ["conf".to_owned()].into());
        assert_eq!(references.secrets, [("login".to_owned(), ["password".to_owned()].into())].into());
    }
}
