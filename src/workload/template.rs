//! Mends the template of a stored workload for `templates: true`, and undoes that, without starting a rollout.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Workload, group, ownership};
use crate::baseline::{Baseline, presets};
use crate::mend::{self, Change, Context, Plan, Record, Selection, annotate};
use crate::pod::{Pod, json, names};

/// What to do with a template.
#[derive(Debug)]
pub enum Action {
    Leave,
    /// The writer left out what podmend had added and changed nothing else, so it is put back as it was.
    Restore(Value),
    Rewrite(Rewritten),
}

/// A workload with its template changed.
#[derive(Debug)]
pub struct Rewritten {
    pub object: Value,
    pub changes: Vec<Change>,
    pub warnings: Vec<String>,
}

/// An init container that podmend removed from a template. The record keeps only its name.
#[derive(Serialize, Deserialize)]
struct Removed {
    index: usize,
    container: Value,
}

/// The new pod with the old record's changes made again, unless the writer gave one of those fields a value.
fn replayed(new: &Workload, old: &Workload) -> Option<Pod> {
    let record = Record::of(&old.pod);
    let untouched = |line: &Change| {
        let current = new.pod.place_of(&line.field).map(|place| new.pod.get(place, &line.field.key));
        line.holds_in(&new.pod)
            || line.field.is_container()
            || current.is_some_and(|value| value.as_deref() == line.was.as_ref())
    };
    if record.0.is_empty() || !record.0.iter().all(untouched) {
        return None;
    }
    let mut pod = new.pod.clone();
    record.replay(&mut pod);
    pod.metadata.annotations.insert(names::INJECTED.to_owned(), old.pod.annotation(names::INJECTED)?.to_owned());
    for name in [names::REMOVED_INIT_CONTAINERS, names::MENDED_TEMPLATE] {
        pod.metadata.annotations.extend(old.pod.annotation(name).map(|value| (name.to_owned(), value.to_owned())));
    }
    Some(pod)
}

/// Removes what the API server does not store, so that two templates can be compared.
fn stored_form(value: &Value) -> Value {
    let is_nothing = |value: &Value| json::is_empty(value) || value.as_array().is_some_and(Vec::is_empty);
    match value {
        Value::Object(members) => {
            let members = members.iter().map(|(key, member)| (key.clone(), stored_form(member)));
            Value::Object(members.filter(|(_, member)| !is_nothing(member)).collect())
        }
        Value::Array(items) => items.iter().map(stored_form).collect(),
        other => other.clone(),
    }
}

fn is_same_template(workload: &Workload, new: &Value, old: &Value) -> bool {
    stored_form(workload.template(new)) == stored_form(workload.template(old))
}

/// Whether podmend may change this workload's template at all. A Job's cannot change once it exists.
fn is_changeable(workload: &Workload, exists: bool) -> bool {
    let is_existing_job = exists && workload.this.kind == "Job";
    !workload.is_pod() && !workload.is_derived() && !is_existing_job
}

/// The workload with the init containers that podmend removed back in their places.
fn with_removed_containers(workload: &Workload, object: &Value) -> Option<(Workload, Value)> {
    let removed: Vec<Removed> = serde_json::from_str(workload.pod.annotation(names::REMOVED_INIT_CONTAINERS)?).ok()?;
    let mut object = object.clone();
    let template = workload.template_mut(&mut object)?;
    let mut containers = json::items(template, &["spec", "initContainers"]).to_vec();
    for Removed { index, container } in removed {
        // The writer may have applied the original manifest, which has it.
        if workload.pod.find(json::string(&container, &["name"])).is_none() {
            containers.insert(index.min(containers.len()), container);
        }
    }
    json::set(template, &["spec", "initContainers"], containers.into());
    json::remove(template, &["metadata", "annotations", names::REMOVED_INIT_CONTAINERS]);
    Some((Workload::read(&object).ok()??, object))
}

/// Keeps the init containers that a plan removes in an annotation, so that they can come back.
fn save_removed_containers(template: &Value, plan: &mut Plan) {
    let containers = json::items(template, &["spec", "initContainers"]).iter().enumerate();
    let removed: Vec<Removed> = containers
        .filter(|(_, container)| plan.pod.find(json::string(container, &["name"])).is_none())
        .map(|(index, container)| Removed { index, container: container.clone() })
        .collect();
    if removed.is_empty() {
        return;
    }
    let Ok(saved) = serde_json::to_string(&removed) else { return };
    // Half of the room is left for the record.
    if saved.len() <= plan.pod.annotation_room(&[]) / 2 {
        plan.pod.metadata.annotations.insert(names::REMOVED_INIT_CONTAINERS.to_owned(), saved);
    } else {
        plan.cautions.push("the template's annotations have no room for the removed init containers, so only the workload's manifest can bring them back".to_owned());
    }
}

/// Takes podmend's earlier changes out of a template, and makes those that `plan` gives for what its author wrote.
fn rewrite(
    (workload, object): (&Workload, &Value),
    old: Option<&Value>,
    plan: impl FnOnce(Pod) -> Plan,
) -> Option<Rewritten> {
    let (workload, mut object) =
        with_removed_containers(workload, object).unwrap_or_else(|| (workload.clone(), object.clone()));
    let mut record = Record::of(&workload.pod);
    if !ownership::has_sent_record(&workload, &object) {
        record.0.retain(|line| !ownership::has_adopted(line, &workload, &object, old));
    }
    let mut authored = record.undone(&workload.pod).into_owned();
    annotate::strip(&mut authored);
    authored.metadata.annotations.remove(names::MENDED_TEMPLATE);
    let mut plan = plan(authored);
    // If a Helm chart now sends the same value as podmend did, that cannot be detected. So the warning names what is
    // taken out.
    let is_taken_out = |line: &&Change| {
        !line.field.is_container()
            && !line.holds_in(&plan.pod)
            && plan.changes.iter().all(|new| new.field != line.field)
    };
    let taken_out: Vec<String> = record.0.iter().filter(is_taken_out).map(Change::summary).collect();
    if !taken_out.is_empty() {
        plan.cautions.push(format!(
            "no rule writes these into the template any more, so they are taken out. If your manifest has one, apply \
             it again: {}",
            taken_out.join(", ")
        ));
    }
    // A container that was not saved can come back only with its manifest, so its line stays until then.
    for line in record.0.into_iter().filter(|line| line.field.is_container()) {
        if plan.pod.place_of(&line.field).is_some() {
            plan.cautions.push(format!(
                "{} is no longer to be removed; apply the workload's manifest again to bring it back",
                line.field
            ));
            plan.kept.0.push(line);
        }
    }
    save_removed_containers(workload.template(&object), &mut plan);
    plan.annotate_template();
    if plan.pod.annotation(names::INJECTED).is_some() {
        plan.pod.metadata.annotations.insert(names::MENDED_TEMPLATE.to_owned(), "true".to_owned());
    }
    workload.write(&mut object, &plan.pod).ok()?;
    Some(Rewritten { object, changes: plan.changes, warnings: plan.cautions })
}

fn is_asked_for(workload: &Workload, baseline: &Baseline, namespace: &str) -> bool {
    Selection::new(&workload.pod, baseline, namespace).wants_template(&workload.pod)
}

/// The operator that would undo a change to a workload's template, again and again.
fn rewriter(workload: &Workload) -> Option<&'static str> {
    let by_owner = workload.owner.as_ref().and_then(|owner| presets::of_kind(group(&owner.api_version), &owner.kind));
    // Zalando's workloads have no owner by default.
    let mut by_labels = presets::all().iter().filter(|preset| preset.has_cluster_with(&workload.pod));
    let preset = by_owner.map(|(_, preset)| preset).or_else(|| by_labels.next())?;
    preset.rewrites_templates.then_some(&preset.operator)
}

/// That operator, if a rule asks for the change all the same.
pub fn asked_for_in_vain(workload: &Workload, baseline: &Baseline, namespace: &str) -> Option<&'static str> {
    let is_asked_for = baseline.mends_templates() && !workload.is_pod() && is_asked_for(workload, baseline, namespace);
    if is_asked_for { rewriter(workload) } else { None }
}

fn is_wanted(workload: &Workload, baseline: &Baseline, namespace: &str) -> bool {
    is_asked_for(workload, baseline, namespace) && rewriter(workload).is_none()
}

fn mended(new: (&Workload, &Value), old: Option<&Value>, baseline: &Baseline, cx: &Context<'_>) -> Option<Rewritten> {
    rewrite(new, old, |authored| mend::plan(&authored, baseline, &cx.for_stored_template(&new.0.selector)))
}

/// Whether a rule wants a stored workload's template mended, and the template lacks something of that.
pub fn is_pending(workload: &Workload, object: &Value, baseline: &Baseline, cx: &Context<'_>) -> bool {
    let spec = |object| stored_form(&workload.template(object)["spec"]);
    is_changeable(workload, true)
        && is_wanted(workload, baseline, cx.namespace)
        && mended((workload, object), None, baseline, cx)
            .as_ref()
            .is_some_and(|next| spec(&next.object) != spec(object))
}

/// Decides about a workload that is being created, or that replaces `old`.
pub fn mend(
    (workload, object): (&Workload, &Value),
    old: Option<(&Workload, &Value)>,
    baseline: &Baseline,
    cx: &Context<'_>,
) -> Action {
    if !is_changeable(workload, old.is_some()) || !is_wanted(workload, baseline, cx.namespace) {
        return Action::Leave;
    }
    if let Some((old, old_object)) = old {
        if is_same_template(workload, object, old_object) {
            return Action::Leave;
        }
        let mut restored = object.clone();
        if let Some(pod) = replayed(workload, old)
            && workload.write(&mut restored, &pod).is_ok()
            && is_same_template(workload, &restored, old_object)
        {
            return Action::Restore(restored);
        }
    }
    // The pods roll anyway, so values from an older baseline are replaced now.
    mended((workload, object), old.map(|(_, old)| old), baseline, cx).map_or(Action::Leave, Action::Rewrite)
}

/// Whether the webhook wrote the record, and not `podmend preview`. podmend 0.1.0 did not mark its templates.
pub fn is_record_from_webhook(workload: &Workload, object: &Value) -> bool {
    workload.pod.annotation(names::MENDED_TEMPLATE).is_some() || !ownership::has_sent_record(workload, object)
}

/// Takes podmend's changes out of a template that no rule wants mended any more, when its writer changes it.
pub fn undo((workload, object): (&Workload, &Value), old: &Value, baseline: &Baseline, namespace: &str) -> Action {
    let is_due = is_changeable(workload, true)
        && workload.pod.annotation(names::INJECTED).is_some()
        && !is_same_template(workload, object, old)
        && is_record_from_webhook(workload, object)
        && !is_wanted(workload, baseline, namespace);
    is_due
        .then(|| rewrite((workload, object), Some(old), Plan::unchanged))
        .flatten()
        .map_or(Action::Leave, Action::Rewrite)
}
