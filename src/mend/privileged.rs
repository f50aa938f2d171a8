//! Keeps defaults from a container that asks for more than the level allows, such as a service mesh's init container.
//!
//! No default can make that container pass, and another user or a read-only root filesystem could stop it.

use std::collections::BTreeSet;

use super::{Change, Context};
use crate::baseline::{Origin, Rule};
use crate::pod::{Key, Place, Pod, fields};
use crate::standards;

/// The containers that have a value which the level forbids.
pub(super) fn containers(pod: &Pod, cx: &Context<'_>) -> BTreeSet<Place> {
    let violations = standards::check(pod, cx.level, cx.version);
    let forbidden = violations.iter().filter(|violation| !violation.value.is_null());
    forbidden.filter_map(|violation| pod.find(violation.path.container_name()?)).collect()
}

/// Whether a default is kept from such a container. It is not if a rule gives it to that container in particular.
pub(super) fn is_withheld(pod: &Pod, place: Place, key: &Key, rules: &[&Rule]) -> bool {
    let is_meant = |rule: &&Rule| {
        rule.has_default_for_some_containers(key) && pod.container(place).is_some_and(|c| rule.matcher.selects(c))
    };
    key.can_stop_any_container() && !rules.iter().any(is_meant)
}

/// The pod's own defaults that such a container has come to inherit, since a later webhook added it.
pub(super) fn inherited_defaults<'l>(
    pod: &Pod,
    lines: &[&'l Change],
    rules: &[&Rule],
    cx: &Context<'_>,
) -> Vec<&'l Change> {
    let is_inherited_default = |line: &&Change| {
        let key = &line.field.key;
        let overrides = |rule: &&Rule| rule.overrides.pod.iter().any(|setting| setting.key == *key);
        line.field.container.is_none()
            && key.is_inherited()
            && (key.can_stop_any_container() || key.is(&fields::RUN_AS_NON_ROOT))
            && line.was.is_none()
            && !matches!(line.origin, Origin::Source(_))
            && !rules.iter().any(overrides)
    };
    let mut lines: Vec<&Change> = lines.iter().copied().filter(is_inherited_default).collect();
    let privileged = if lines.is_empty() { BTreeSet::new() } else { containers(pod, cx) };
    lines.retain(|line| {
        let key = &line.field.key;
        let is_harmed = |place| key.is(&fields::RUN_AS_NON_ROOT) || is_withheld(pod, place, key, rules);
        privileged.iter().any(|&place| pod.get(place, key).is_none() && is_harmed(place))
    });
    lines
}
