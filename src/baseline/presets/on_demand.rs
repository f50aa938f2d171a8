//! The pods that an operator makes only on demand, such as those of a backup or a restore.

use serde::Deserialize;
use serde_json::Value;

use super::path::ResourcePath;
use crate::pod::{Owner, Pod, json};

/// A model of one such pod.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct OnDemand {
    pub name: String,
    /// The kind of the resource for which it is made.
    pub kind: String,
    /// The resource turns the feature on by setting any of these.
    enabled_by: Vec<ResourcePath>,
    owner_kind: String,
    #[serde(default)]
    from: FromResource,
    pod: Pod,
}

/// Where the resource can give a value that replaces the operator's default.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct FromResource {
    image: Option<ResourcePath>,
    pod_security_context: Option<ResourcePath>,
    security_context: Option<ResourcePath>,
    init_security_context: Option<ResourcePath>,
}

impl OnDemand {
    pub fn is_on_in(&self, resource: &Value) -> bool {
        self.enabled_by.iter().any(|path| path.find(resource).is_some())
    }

    /// Whether a real pod is one of these.
    pub fn is_model_of(&self, pod: &Pod) -> bool {
        let has_label = |name| pod.metadata.labels.contains_key(name);
        let names = |pod: &Pod| Vec::from_iter(pod.spec.containers.iter().map(|container| container.name.clone()));
        pod.owner().is_some_and(|owner| owner.kind == self.owner_kind)
            && self.pod.metadata.labels.keys().all(has_label)
            && names(pod) == names(&self.pod)
    }

    /// The next such pods of a resource: one for each part that has settings of its own, such as a backup's storage.
    /// An `earlier` real one is a better model than the preset's.
    pub fn pods_for(&self, resource: &Value, earlier: Option<&Pod>) -> Vec<Pod> {
        let path = self.from.security_context.as_ref().or(self.from.pod_security_context.as_ref());
        match path.map(|path| path.branches(resource)).unwrap_or_default().as_slice() {
            [] => vec![self.pod_for(resource, earlier)],
            [only] => vec![self.pod_for(only, earlier)],
            // A real pod has the settings of one part, so it cannot stand for the others.
            branches => branches.iter().map(|branch| self.pod_for(branch, None)).chain(earlier.cloned()).collect(),
        }
    }

    fn pod_for(&self, resource: &Value, earlier: Option<&Pod>) -> Pod {
        let given = |path: &Option<ResourcePath>| path.as_ref()?.find(resource);
        let mut pod = earlier.unwrap_or(&self.pod).clone();
        if earlier.is_none() {
            let name = json::string(resource, &["metadata", "name"]).to_owned();
            let api_version =
                if self.owner_kind == "Job" { "batch/v1" } else { json::string(resource, &["apiVersion"]) };
            let [kind, api_version] = [&self.owner_kind, api_version].map(str::to_owned);
            pod.metadata.owner_references =
                vec![Owner { kind, name, api_version, controller: true, ..Owner::default() }];
            let image = given(&self.from.image).and_then(Value::as_str);
            for container in pod.spec.init_containers.iter_mut().chain(&mut pod.spec.containers) {
                image.inspect(|image| container.image = (*image).to_owned());
            }
        }
        if let Some(context) = given(&self.from.pod_security_context).filter(|context| context.is_object()) {
            pod.spec.security_context = context.clone();
        }
        for (path, containers) in [
            (&self.from.security_context, &mut pod.spec.containers),
            (&self.from.init_security_context, &mut pod.spec.init_containers),
        ] {
            if let Some(context) = given(path).filter(|context| context.is_object()) {
                containers.iter_mut().for_each(|container| container.security_context = context.clone());
            }
        }
        pod
    }
}
