//! Reads the pods that a cluster has none of now, and that its custom resources will make later.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::Value;

use super::cluster::{Key, Latest, Workloads};
use crate::baseline::presets::{self, Preset, ResourceKind};
use crate::check::Criteria;
use crate::check::observed::{NOT_OPERATORS, Observed, belongs_to};
use crate::cluster::state::ClusterState;
use crate::cluster::survey::{Gap, Listing, Survey};
use crate::live::{Assessment, LivePod, Verdict};
use crate::operators::resource::privilege;
use crate::pod::{Owner, Pod, json};
use crate::workload::manifest::NotJudged;
use crate::workload::{WorkloadKind, custom, owner_of};

fn has_models(known: &ResourceKind) -> bool {
    presets::on_demand_models().any(|model| model.kind == known.kind)
}

impl Workloads {
    fn insert(&mut self, workload: Observed) {
        self.0.insert(workload.name.id().map(str::to_owned), workload);
    }

    /// Whether the operator whose resources could not be read has pods in that namespace.
    fn has_pods_of_operator(&self, gap: &Gap) -> bool {
        let in_namespace = self.0.iter().filter(|([namespace, ..], _)| *namespace == gap.namespace);
        let samples = in_namespace.flat_map(|(_, workload)| &workload.next.samples);
        let mut kinds = samples.flat_map(|sample| presets::recognise(&sample.pod)).flat_map(|preset| &preset.kinds);
        kinds.any(|known| known.plural == gap.resource || gap.resource.starts_with(&format!("{} ", known.kind)))
    }
}

/// Adds the custom resources that may have no pod now and will make one later. Returns those that hide their pods.
pub(super) async fn add_scheduled_resources(
    survey: &mut Survey<'_>,
    criteria: &Criteria,
    workloads: &mut Workloads,
) -> Result<Vec<NotJudged>> {
    let mut not_judged = Vec::new();
    let Listing { objects, gaps } = survey.custom_resources(custom::scheduled()).await?;
    survey.gaps.extend(gaps);
    for object in objects {
        let namespace = json::string(&object, &["metadata", "namespace"]);
        let contents = custom::read(&object);
        for workload in &contents.workloads {
            workloads.get(namespace, &workload.this).add_workload(workload, &object, criteria, &survey.state);
        }
        let reason =
            contents.not_judged.or_else(|| contents.workloads.is_empty().then(|| custom::NOT_SHOWN.to_owned()));
        not_judged.extend(reason.map(|reason| NotJudged::new(&object, namespace, None, reason)));
    }
    Ok(not_judged)
}

fn authored(live: &LivePod, criteria: &Criteria, state: &ClusterState) -> Pod {
    Assessment::new(live, &criteria.baseline, &criteria.environment_for_live(state, live).cx).authored
}

fn identity(resource: &Value) -> [&str; 2] {
    ["namespace", "name"].map(|key| json::string(resource, &["metadata", key]))
}

/// Whether a workload is an operator's for one of its resources. Not every operator says so in an owner reference.
fn is_made_for(workload: &Observed, resource: &Value) -> bool {
    let [_, name] = identity(resource);
    let is_operator = |preset: &Preset| preset.kinds.iter().any(|known| resource["kind"] == known.kind);
    let mut pods = workload.next.samples.iter().map(|sample| &sample.pod);
    let has_labels = pods.any(|pod| belongs_to(pod, name) && presets::recognise(pod).any(is_operator));
    workload.name.on_demand.is_none() && (workload.name.is_of(resource) || has_labels)
}

/// Judges what a resource shows of pods that it may have none of now, as when it is scaled to zero.
fn add_idle(
    resource: &Value,
    state: &ClusterState,
    criteria: &Criteria,
    workloads: &mut Workloads,
) -> Option<NotJudged> {
    let [namespace, _] = identity(resource);
    let templates = custom::read(resource).workloads;
    // The operator completes a template, so only a blocker in it is certain.
    for template in &templates {
        let mut alone = Observed::new(namespace, &template.this);
        alone.add_workload(template, resource, criteria, state);
        if alone.remarks.verdict() == Verdict::Blocked {
            workloads.get(namespace, &template.this).add_workload(template, resource, criteria, state);
        }
    }
    let privilege = privilege(&resource["spec"]).filter(|_| templates.is_empty())?;
    let has_workload = workloads.0.values().any(|it| it.name.namespace == namespace && is_made_for(it, resource));
    let reason = format!("it asks for {privilege}, and has no pod now");
    (!has_workload).then(|| NotJudged::new(resource, namespace, None, reason))
}

/// Adds the pods that the operators' resources would make on demand. Returns the resources that cannot be judged.
pub(super) async fn add_on_demand(
    survey: &mut Survey<'_>,
    criteria: &Criteria,
    latest: &BTreeMap<Key, Latest>,
    workloads: &mut Workloads,
) -> Result<Vec<NotJudged>> {
    let kinds = || presets::all().iter().flat_map(|preset| &preset.kinds);
    let name_of = |known: &'static ResourceKind| (&*known.group, &*known.plural);
    let Listing { objects, gaps } = survey.custom_resources(kinds().filter(|it| has_models(it)).map(name_of)).await?;
    survey.gaps.extend(gaps.into_iter().filter(|gap| workloads.has_pods_of_operator(gap)));
    let lasting = kinds().filter(|known| !has_models(known) && !known.is_one_run && !known.is_scheduled);
    let others = survey.readable_custom_resources(lasting.map(name_of)).await?;
    // An owned resource has the templates of its owner, which is judged for them.
    let unowned = objects.iter().chain(&others).filter(|resource| owner_of(resource).is_none());
    let not_judged = unowned.filter_map(|resource| add_idle(resource, &survey.state, criteria, workloads)).collect();
    for resource in &objects {
        let [namespace, name] = identity(resource);
        let in_namespace = latest.iter().filter(|([own, ..], _)| own == namespace);
        let mut ended: Vec<&LivePod> = in_namespace.filter_map(|(_, latest)| latest.ended.as_deref()).collect();
        ended.sort_by_key(|live| Reverse(live.metadata.creation_timestamp.clone()));
        let mut finished: Vec<Pod> = ended.into_iter().map(|live| authored(live, criteria, &survey.state)).collect();
        // The name of a pod of `orders-eu` starts with `orders-` too.
        for [own, other] in objects.iter().map(identity) {
            if own == namespace && other != name && other.starts_with(name) {
                finished.retain(|pod| !belongs_to(pod, other));
            }
        }
        for workload in Observed::on_demand(resource, namespace, &finished, criteria, &survey.state) {
            workloads.insert(workload);
        }
    }
    Ok(not_judged)
}

/// Whether a preset's model of a pod, or a scheduled resource's template, stands for a finished pod already.
fn has_model(pod: &Pod, owner: &Owner) -> bool {
    NOT_OPERATORS.contains(&owner.kind.as_str()) || presets::on_demand_models().any(|model| model.is_model_of(pod))
}

/// Adds a workload for each kind of custom resource whose finished pods do not meet the level as they were written.
///
/// Returns the namespaces with any such pod that no other workload shows, a bare one too.
pub(super) fn add_finished(
    state: &ClusterState,
    criteria: &Criteria,
    latest: &BTreeMap<Key, Latest>,
    workloads: &mut Workloads,
) -> BTreeSet<String> {
    let mut namespaces = BTreeSet::new();
    let mut by_kind = BTreeMap::<(&str, String), (Owner, Vec<(Pod, &LivePod)>)>::new();
    let unshown = latest.iter().filter(|(key, _)| !workloads.0.contains_key(*key));
    for live in unshown.filter_map(|(_, latest)| latest.ended.as_deref()) {
        let pod = authored(live, criteria, state);
        if criteria.environment_for_live(state, live).cx.admits(&pod) {
            continue;
        }
        namespaces.insert(live.namespace().to_owned());
        let top_owner = state.chain(pod.owner()).last().filter(|owner| WorkloadKind::of(owner).is_none()).cloned();
        if let Some(owner) =
            top_owner.filter(|owner| owner.controller && !pod.has_removed_container() && !has_model(&pod, owner))
        {
            by_kind.entry((live.namespace(), owner.kind.clone())).or_insert((owner, Vec::new())).1.push((pod, live));
        }
    }
    for ((namespace, _), (owner, pods)) in by_kind {
        let (pods, ended): (Vec<Pod>, Vec<&LivePod>) = pods.into_iter().unzip();
        let mut workload = Observed::of_finished(namespace, &owner, &pods, criteria, state);
        ended.into_iter().filter(|live| live.has_succeeded()).for_each(|live| workload.add_succeeded(live));
        workloads.insert(workload);
    }
    namespaces
}
