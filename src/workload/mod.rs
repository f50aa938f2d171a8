//! The pod that a manifest stands for: itself, or what its template would give.

pub mod custom;
pub mod job;
pub mod lost;
pub mod manifest;
mod ownership;
pub mod ratchet;
pub mod submit;
pub mod template;

use serde::Deserialize;
use serde_json::Value;

use crate::baseline::Baseline;
use crate::finding::{Finding, Problem, Remedy};
use crate::mend::patch::{self, Patch};
use crate::mend::{self, Context, Plan};
use crate::pod::{BadField, Owner, Path, Pod, Volume, json, text};

/// A built-in kind that is a pod or holds a pod template.
#[derive(Debug, PartialEq, Eq)]
pub struct WorkloadKind {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    /// Where the pod or the template is.
    pub root: &'static [&'static str],
    /// The kind of its pods' direct owner.
    pod_owner: Option<&'static str>,
}

const fn kind(
    api_version: &'static str,
    kind: &'static str,
    plural: &'static str,
    pod_owner: &'static str,
) -> WorkloadKind {
    WorkloadKind { api_version, kind, plural, root: &["spec", "template"], pod_owner: Some(pod_owner) }
}

/// The kinds that make pods.
pub const CONTROLLERS: [WorkloadKind; 7] = [
    kind("apps/v1", "Deployment", "deployments", "ReplicaSet"),
    kind("apps/v1", "StatefulSet", "statefulsets", "StatefulSet"),
    kind("apps/v1", "DaemonSet", "daemonsets", "DaemonSet"),
    kind("apps/v1", "ReplicaSet", "replicasets", "ReplicaSet"),
    WorkloadKind {
        root: &["spec", "jobTemplate", "spec", "template"],
        ..kind("batch/v1", "CronJob", "cronjobs", "Job")
    },
    kind("batch/v1", "Job", "jobs", "Job"),
    kind("v1", "ReplicationController", "replicationcontrollers", "ReplicationController"),
];

const OTHERS: [WorkloadKind; 2] = [
    WorkloadKind { api_version: "v1", kind: "Pod", plural: "pods", root: &[], pod_owner: None },
    WorkloadKind {
        api_version: "v1",
        kind: "PodTemplate",
        plural: "podtemplates",
        root: &["template"],
        pod_owner: None,
    },
];

/// The group of an `apiVersion`, which is empty for the core group.
pub fn group(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl WorkloadKind {
    /// The built-in kind of that name. A custom kind with the same name is not one.
    pub fn find(api_version: &str, kind: &str) -> Option<&'static Self> {
        CONTROLLERS
            .iter()
            .chain(&OTHERS)
            .find(|known| known.kind == kind && group(known.api_version) == group(api_version))
    }

    /// The built-in kind that an unknown one in a built-in group is almost certainly a typo of.
    pub fn meant_by(api_version: &str, kind: &str) -> Option<&'static Self> {
        let is_near =
            |known: &&Self| strsim::damerau_levenshtein(&known.kind.to_lowercase(), &kind.to_lowercase()) <= 1;
        let is_built_in = !group(api_version).contains('.') && kind.len() < 100;
        if !is_built_in {
            return None;
        }
        CONTROLLERS.iter().chain(&OTHERS).find(is_near)
    }

    /// The kind of an owner, if it is built in and makes pods.
    pub fn of(owner: &Owner) -> Option<&'static Self> {
        Self::find(&owner.api_version, &owner.kind).filter(|kind| kind.pod_owner.is_some())
    }
}

/// A pod, or an object with a pod template.
#[derive(Debug, Clone)]
pub struct Workload {
    /// `None` for a custom resource.
    pub kind: Option<&'static WorkloadKind>,
    /// Where the pod or the template is in the object.
    pub root: Vec<String>,
    /// How many pods it asks for.
    pub replicas: i64,
    /// The object itself.
    pub this: Owner,
    pub owner: Option<Owner>,
    pub namespace: Option<String>,
    /// The pod, with what its controller would add that matters here.
    pub pod: Pod,
    /// The labels that the workload finds its pods by.
    pub selector: Vec<String>,
    /// The labels of `pod` that its template does not have.
    added_labels: Vec<&'static str>,
    /// The same for its volumes, which come from volumeClaimTemplates.
    added_volumes: Vec<String>,
}

fn pointer(path: &[String]) -> String {
    json_patch::jsonptr::PointerBuf::from_tokens(path).to_string()
}

/// The controller of any object, or else its first owner.
pub fn owner_of(object: &Value) -> Option<Owner> {
    let owners = json::items(object, &["metadata", "ownerReferences"]);
    Owner::deserialize(owners.iter().find(|owner| owner["controller"] == true).or(owners.first())?).ok()
}

impl Workload {
    /// Reads an object, if it is of a kind that is or holds a pod.
    pub fn read(object: &Value) -> Result<Option<Self>, BadField> {
        let Some(kind) = WorkloadKind::find(json::string(object, &["apiVersion"]), json::string(object, &["kind"]))
        else {
            return Ok(None);
        };
        let root = kind.root.iter().map(|&key| key.to_owned()).collect();
        Self::read_at(object, Some(kind), root, kind.pod_owner).map(Some)
    }

    /// Reads the pod template at `root` of a custom resource.
    fn read_custom(object: &Value, root: &[String]) -> Result<Self, BadField> {
        let pod_owner = match json::string(object, &["kind"]) {
            "Rollout" => "ReplicaSet",
            "ScaledJob" => "Job",
            "DeploymentConfig" => "ReplicationController",
            own => own,
        };
        Self::read_at(object, None, root.to_vec(), Some(pod_owner))
    }

    fn read_at(
        object: &Value,
        kind: Option<&'static WorkloadKind>,
        root: Vec<String>,
        pod_owner: Option<&str>,
    ) -> Result<Self, BadField> {
        let text = |path: &[&str]| json::string(object, path).to_owned();
        for key in ["name", "generateName", "namespace"] {
            if let Some(other) = json::get(object, &["metadata", key]).filter(|value| !value.is_string()) {
                let problem = format!("expected a string, found {}", json::shown(other));
                return Err(BadField { path: format!("metadata.{key}"), problem });
            }
        }
        let template = object.pointer(&pointer(&root)).unwrap_or(&Value::Null);
        let at_root = |error: BadField| error.below(&root.join("."));
        if template.is_null() {
            return Err(at_root(BadField { path: String::new(), problem: "the pod template is missing".to_owned() }));
        }
        let pod = Pod::from_manifest(template).map_err(at_root)?;
        let name = [text(&["metadata", "name"]), text(&["metadata", "generateName"])]
            .into_iter()
            .find(|name| !name.is_empty());
        let this = Owner {
            api_version: kind.map_or_else(|| text(&["apiVersion"]), |kind| kind.api_version.to_owned()),
            kind: text(&["kind"]),
            name: name.unwrap_or_default(),
            uid: text(&["metadata", "uid"]),
            controller: true,
        };
        let replicas = ["/spec/replicas", "/spec/parallelism", "/spec/jobTemplate/spec/parallelism"];
        let mut workload = Self {
            kind,
            root,
            replicas: replicas.into_iter().find_map(|path| object.pointer(path)?.as_i64()).unwrap_or(1),
            this,
            owner: owner_of(object),
            namespace: Some(text(&["metadata", "namespace"])).filter(|namespace| !namespace.is_empty()),
            pod,
            selector: Vec::new(),
            added_labels: Vec::new(),
            added_volumes: Vec::new(),
        };
        if let Some(owner_kind) = pod_owner {
            workload.act_as_controller(object, owner_kind);
        }
        Ok(workload)
    }

    /// The pod or the template in the object that this was read from.
    pub fn template<'a>(&self, object: &'a Value) -> &'a Value {
        object.pointer(&pointer(&self.root)).unwrap_or(&Value::Null)
    }

    fn template_mut<'a>(&self, object: &'a mut Value) -> Option<&'a mut Value> {
        object.pointer_mut(&pointer(&self.root))
    }

    fn act_as_controller(&mut self, object: &Value, owner_kind: &str) {
        let selector = json::get(object, &["spec", "selector"]).unwrap_or(&Value::Null);
        let plain: &[&str] = if self.this.kind == "ReplicationController" { &[] } else { &["matchLabels"] };
        let expressions = json::items(selector, &["matchExpressions"]).iter().map(|item| json::string(item, &["key"]));
        self.selector =
            json::members(selector, plain).map(|(key, _)| key.as_str()).chain(expressions).map(str::to_owned).collect();

        let name = &self.this.name;
        let labels = match owner_kind {
            "StatefulSet" => vec![
                ("statefulset.kubernetes.io/pod-name", format!("{name}-0")),
                ("apps.kubernetes.io/pod-index", "0".to_owned()),
            ],
            "Job" => vec![("job-name", name.clone()), ("batch.kubernetes.io/job-name", name.clone())],
            _ => Vec::new(),
        };
        for (key, value) in labels {
            if !self.pod.metadata.labels.contains_key(key) {
                self.pod.metadata.labels.insert(key.to_owned(), value);
                self.added_labels.push(key);
            }
        }
        self.pod.metadata.owner_references = vec![Owner { kind: owner_kind.to_owned(), ..self.this.clone() }];
        for claim in json::items(object, &["spec", "volumeClaimTemplates"]) {
            let claim = Volume::new(json::string(claim, &["metadata", "name"]), "persistentVolumeClaim");
            match self.pod.spec.volumes.iter_mut().find(|volume| volume.name == claim.name) {
                Some(same_named_item) => *same_named_item = claim,
                None => {
                    self.added_volumes.push(claim.name.clone());
                    self.pod.spec.volumes.push(claim);
                }
            }
        }
    }

    /// Whether this is a pod, and not a template.
    pub fn is_pod(&self) -> bool {
        self.root.is_empty()
    }

    /// Whether its schema is known to have a whole PodTemplateSpec, from which the API server prunes nothing.
    pub fn takes_any_field(&self) -> bool {
        let kind = (group(&self.this.api_version), self.this.kind.as_str());
        self.kind.is_some() || matches!(kind, ("argoproj.io", "Rollout") | ("apps.openshift.io", "DeploymentConfig"))
    }

    /// Whether a CronJob or a Deployment made this object from its own template.
    pub fn is_derived(&self) -> bool {
        let owner = self.owner.as_ref().and_then(WorkloadKind::of);
        owner.zip(self.kind).is_some_and(|(owner, kind)| owner.pod_owner == Some(kind.kind) && owner != kind)
    }

    /// The plan that `podmend preview` shows, with its record written on the pod or the template.
    pub fn preview(&self, baseline: &Baseline, cx: Context<'_>) -> Plan {
        let mut plan = mend::plan(&self.pod, baseline, &Context { selector: &self.selector, ..cx });
        if self.is_pod() {
            plan.annotate(&baseline.hash);
        } else {
            plan.annotate_template();
        }
        // A custom resource's controller may add volumes of its own.
        if self.kind.is_some() {
            plan.findings.extend(missing_volumes(&plan.pod));
        }
        plan
    }

    /// Writes the differences between this workload's pod and `mended` into the object that it was read from.
    pub fn write(&self, object: &mut Value, mended: &Pod) -> Result<(), patch::Error> {
        self.patch(object, mended).apply(object)
    }

    /// Removes requests and limits that are null. An API server would read one as 0, below any injected request.
    pub fn drop_null_amounts(&self, object: &mut Value) {
        let root = pointer(&self.root);
        for list in ["initContainers", "containers"] {
            let containers = object.pointer_mut(&format!("{root}/spec/{list}")).and_then(Value::as_array_mut);
            containers
                .into_iter()
                .flatten()
                .filter_map(|container| container.get_mut("resources"))
                .for_each(json::strip_nulls);
        }
    }

    /// Removes a list of init containers that a change from `old` has left empty.
    pub fn drop_empty_init_containers(&self, old: &Value, new: &mut Value) {
        let path = ["spec", "initContainers"];
        if !json::items(self.template(old), &path).is_empty()
            && let Some(template) = self.template_mut(new).filter(|new| json::items(new, &path).is_empty())
        {
            json::remove(template, &path);
        }
    }

    /// The same differences, as a patch for that object.
    fn patch(&self, object: &Value, mended: &Pod) -> Patch {
        let as_written = |pod: &Pod| {
            let mut pod = pod.clone();
            pod.metadata.labels.retain(|key, _| !self.added_labels.contains(&key.as_str()));
            pod.spec.volumes.retain(|volume| !self.added_volumes.contains(&volume.name));
            pod
        };
        let has_metadata = !self.template(object)["metadata"].is_null();
        patch::patch(&as_written(&self.pod), &as_written(mended), &self.root, has_metadata)
    }
}

/// Whether a change of a workload's template starts a new pod before the old one has gone.
pub fn starts_new_pod_first(object: &Value) -> bool {
    let strategy = &object["spec"]["updateStrategy"];
    let surge = &strategy["rollingUpdate"]["maxSurge"];
    match json::string(object, &["kind"]) {
        "Deployment" | "DeploymentConfig" | "Rollout" => object["spec"]["strategy"]["type"] != "Recreate",
        "DaemonSet" => strategy["type"] != "OnDelete" && !surge.is_null() && *surge != 0 && *surge != "0%",
        _ => false,
    }
}

/// Mounts that name no volume. A StatefulSet with one is accepted by older clusters, and never gets a pod.
pub fn missing_volumes(pod: &Pod) -> Vec<Finding> {
    let volumes: std::collections::HashSet<&str> = pod.spec.volumes.iter().map(|volume| volume.name.as_str()).collect();
    let mut findings = Vec::new();
    for (place, container) in pod.containers() {
        for mount in container.volume_mounts.iter().filter(|mount| !volumes.contains(mount.name.as_str())) {
            let problem = Problem::MissingVolume { volume: text::name(&mount.name).into_owned() };
            let field = pod.path(place, Path::new(["volumeMounts", &mount.name]));
            findings.push(Finding::new(field, problem, Remedy::AddVolume));
        }
    }
    findings.dedup();
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(yaml: &str) -> Option<Workload> {
        Workload::read(&serde_saphyr::from_str(yaml).unwrap()).unwrap()
    }

    #[test]
    fn a_claim_template_is_a_volume_and_replaces_the_one_of_its_name() {
        let workload = read(
            "{apiVersion: apps/v1, kind: StatefulSet, spec: {volumeClaimTemplates: [{metadata: {name: data}}], template: {spec: {
               containers: [{name: db, volumeMounts: [{name: data}, {name: logs}]}], volumes: [{name: data, hostPath: {}}]}}}}",
        );
        let pod = workload.unwrap().pod;
        assert_eq!(pod.spec.volumes, [Volume::new("data", "persistentVolumeClaim")]);
        let lines: Vec<_> = missing_volumes(&pod).iter().map(Finding::line).collect();
        assert_eq!(lines, ["containers[db].volumeMounts[logs]: no volume is named logs, so the pod cannot be created"]);
    }

    #[test]
    fn a_custom_kind_with_a_built_in_name_is_not_a_workload() {
        assert!(read("{apiVersion: apps.kruise.io/v1, kind: StatefulSet}").is_none());
    }
}
