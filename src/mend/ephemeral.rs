//! Keeps `kubectl debug` working where `restricted` is enforced.

use super::desired::DesiredPod;
use super::draft::Draft;
use super::{Context, Plan, Selection};
use crate::baseline::{Baseline, Origin};
use crate::pod::{Key, List, Pod, fields};
use crate::standards;

/// The UID of a debug container that would otherwise be refused as root: the usual `nonroot`.
const DEBUG_UID: i64 = 65532;

/// The plan for the ephemeral containers that `pod` has and `old` has not. Nothing else can change.
pub fn plan_ephemeral(pod: &Pod, old: &Pod, baseline: &Baseline, cx: &Context<'_>) -> Plan {
    let selection = Selection::new(pod, baseline, cx.namespace);
    if selection.skips(pod) {
        return Plan::skipped(pod, cx);
    }
    let is_new = |name: &str| !old.spec.ephemeral_containers.iter().any(|container| container.name == name);
    let desired =
        DesiredPod::gather(pod, baseline, &selection.rules, cx, |list, c| list == List::Ephemeral && is_new(&c.name));
    let mut draft = Draft::new(pod, cx);
    let user = Key::of(&fields::RUN_AS_USER);
    for wanted in &desired.containers {
        let inherited = desired.pod.defaults.iter().filter(|entry| entry.setting.key.is_inherited());
        for entry in wanted.defaults.iter().chain(inherited) {
            let key = &entry.setting.key;
            if key.is_in_security_context() && !wanted.skips(key) {
                draft.give(wanted, entry.setting, &|_, _| Ok(()));
            }
        }
        if draft.pod.uid(wanted.place).is_none() && !wanted.skips(&user) && !pod.os_is("windows") {
            draft.write(wanted.place, &user, Some(DEBUG_UID.into()), &Origin::Defaults);
        }
    }
    let mut violations = standards::check(&draft.pod, cx.level, cx.version);
    violations
        .retain(|violation| violation.is_in(List::Ephemeral) && violation.path.container_name().is_some_and(is_new));
    let blockers = violations.into_iter().map(Into::into).collect();
    Plan {
        findings: super::merge(blockers, draft.findings),
        changes: Draft::changes(draft.log),
        ..Plan::unchanged(draft.pod)
    }
}
