//! Finds the pod templates in custom resources, and names the resources whose pods cannot be judged.

use serde_json::Value;

use super::{Workload, group};
use crate::baseline::presets;
use crate::pod::{json, text};

/// Why an operator's resource is not judged.
pub const NOT_SHOWN: &str = "its controller makes pods that this resource does not show";

/// Groups whose resources describe other objects' pod templates, and make no pod.
const POLICY_GROUPS: [&str; 2] = ["kyverno.io", "gatekeeper.sh"];

/// The groups and plurals of resources that make pods only now and then, and have no built-in workload in between.
pub fn scheduled() -> impl Iterator<Item = (&'static str, &'static str)> {
    let of_operators = presets::all().iter().flat_map(|preset| &preset.kinds).filter(|known| known.is_scheduled);
    let of_operators = of_operators.map(|known| (known.group.as_str(), known.plural.as_str()));
    [("keda.sh", "scaledjobs"), ("apps.kruise.io", "advancedcronjobs")].into_iter().chain(of_operators)
}

/// The groups and kinds with which Argo CD and Flux deploy manifests from elsewhere.
const GIT_OPS_KINDS: [(&str, &str); 4] = [
    ("argoproj.io", "Application"),
    ("argoproj.io", "ApplicationSet"),
    ("helm.toolkit.fluxcd.io", "HelmRelease"),
    ("kustomize.toolkit.fluxcd.io", "Kustomization"),
];

/// What a custom resource says about its pods.
#[derive(Debug, Default)]
pub struct Contents {
    /// One for each whole pod template.
    pub workloads: Vec<Workload>,
    /// Why some or all of its pods cannot be judged from it.
    pub not_judged: Option<String>,
}

/// The path of each map that has a list of `containers`.
fn find_pod_specs(value: &Value, path: &mut Vec<String>, found: &mut Vec<Vec<String>>) {
    if !path.is_empty() && json::items(value, &["containers"]).iter().any(Value::is_object) {
        return found.push(path.clone());
    }
    let members = json::members(value, &[]).map(|(key, member)| (key.clone(), member));
    let items = json::items(value, &[]).iter().enumerate().map(|(index, item)| (index.to_string(), item));
    for (key, child) in members.chain(items).filter(|(key, _)| key != "status" && key != "metadata") {
        path.push(key);
        find_pod_specs(child, path, found);
        path.pop();
    }
}

/// The workload whose pod's spec is at `path`, or why there is none.
fn template_at(object: &Value, path: &[String]) -> Result<Workload, String> {
    let partial = || format!("{} is only a part of a pod, which its controller completes", text::name(&path.join(".")));
    let root = path.strip_suffix(&["spec".to_owned()]).filter(|root| !root.is_empty()).ok_or_else(partial)?;
    let workload = Workload::read_custom(object, root).map_err(|error| error.to_string())?;
    let is_whole =
        workload.pod.containers().all(|(_, container)| !container.name.is_empty() && !container.image.is_empty());
    if is_whole { Ok(workload) } else { Err(partial()) }
}

/// Looks into an object that is not of a built-in workload kind.
pub fn read(object: &Value) -> Contents {
    let group = group(json::string(object, &["apiVersion"]));
    let kind = json::string(object, &["kind"]);
    let of_operator = presets::of_kind(group, kind).map(|(known, _)| known);
    if of_operator.is_some_and(|known| !known.has_whole_pods) || GIT_OPS_KINDS.contains(&(group, kind)) {
        return Contents { workloads: Vec::new(), not_judged: Some(NOT_SHOWN.to_owned()) };
    }
    let mut paths = Vec::new();
    let mut contents = Contents::default();
    if !POLICY_GROUPS.iter().any(|policy| group.ends_with(policy)) {
        find_pod_specs(object, &mut Vec::new(), &mut paths);
    }
    for path in paths {
        match template_at(object, &path) {
            Ok(workload) => contents.workloads.push(workload),
            Err(reason) => contents.not_judged = Some(reason),
        }
    }
    contents
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contents(api_version: &str, kind: &str, spec: &str) -> (Vec<String>, Option<String>) {
        let yaml = format!("{{apiVersion: {api_version}, kind: {kind}, spec: {spec}}}");
        let Contents { workloads, not_judged } = read(&serde_saphyr::from_str(&yaml).unwrap());
        (workloads.iter().map(|workload| workload.root.join(".")).collect(), not_judged)
    }

    const TEMPLATE: &str = "template: {spec: {containers: [{name: a, image: a}]}}";

    #[test]
    fn a_template_is_found_at_any_depth() {
        let spec = format!("{{head: {{{TEMPLATE}}}, workers: [{{{TEMPLATE}}}]}}");
        let roots = ["spec.head.template", "spec.workers.0.template"].map(str::to_owned);
        assert_eq!(contents("ray.io/v1", "RayCluster", &spec), (roots.into(), None));
    }

    #[test]
    fn a_part_of_a_pod_is_not_judged() {
        for spec in [
            "{template: {spec: {containers: [{name: a}]}}}",
            "{template: {spec: {containers: [{image: a}]}}}",
            "{podSpec: {containers: [{name: a, image: a}]}}",
        ] {
            let (roots, reason) = contents("example.com/v1", "Db", spec);
            assert!(roots.is_empty() && reason.unwrap().contains("is only a part of a pod"), "{spec}");
        }
    }

    #[test]
    fn a_policy_about_pods_is_no_workload() {
        assert_eq!(contents("kyverno.io/v1", "ClusterPolicy", &format!("{{{TEMPLATE}}}")), (vec![], None));
    }
}
