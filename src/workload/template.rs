//! Mends the template of a stored workload, for `templates: true`, without starting rollouts.

use serde_json::Value;

use super::Workload;
use crate::baseline::Baseline;
use crate::mend::{self, Context, Record, Selection, annotate};
use crate::names;
use crate::pod::{Pod, json};

/// What to do with a template.
#[derive(Debug)]
pub enum Outcome {
    Leave,
    /// The writer left out what podmend had added and changed nothing else, so it is put back as it was.
    Restore(Box<Pod>),
    Mend(Box<mend::Plan>),
}

/// The new pod with the old record's changes made again, unless the writer gave one of those fields a value.
fn replayed(new: &Workload, old: &Workload) -> Option<Pod> {
    let record = Record::of(&old.pod);
    let untouched = |line: &mend::Change| {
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

/// Decides about a workload that is being created, or that replaces `old`.
pub fn mend(
    new: (&Workload, &Value),
    old: Option<(&Workload, &Value)>,
    baseline: &Baseline,
    cx: &Context<'_>,
) -> Outcome {
    let (workload, object) = new;
    let is_fixed = workload.kind.kind == "Job" && old.is_some();
    let selection = Selection::new(&workload.pod, baseline, cx.namespace);
    if workload.is_pod() || workload.is_derived() || is_fixed || !selection.wants_template() {
        return Outcome::Leave;
    }
    if let Some((old, old_object)) = old {
        let template = |object| json::get(object, workload.kind.root).map(stored_form);
        if template(object) == template(old_object) {
            return Outcome::Leave;
        }
        let mut restored = object.clone();
        if let Some(pod) = replayed(workload, old)
            && workload.write(&mut restored, &pod).is_ok()
            && template(&restored) == template(old_object)
        {
            return Outcome::Restore(Box::new(pod));
        }
    }
    // The pods roll anyway, so values from an older baseline are replaced now.
    let mut authored = selection.authored.into_owned();
    annotate::strip(&mut authored);
    let mut plan =
        mend::plan(&authored, baseline, &Context { selector: &workload.selector, stored_template: true, ..*cx });
    if plan.skipped {
        return Outcome::Leave;
    }
    // Only its manifest can bring a removed container back, so its line stays until then.
    for line in selection
        .kept
        .0
        .into_iter()
        .filter(|line| line.field.is_container() && plan.pod.place_of(&line.field).is_some())
    {
        plan.cautions.push(format!(
            "{} is no longer to be removed; apply the workload's manifest again to bring it back",
            line.field
        ));
        plan.kept.0.push(line);
    }
    plan.annotate_template();
    Outcome::Mend(Box::new(plan))
}
