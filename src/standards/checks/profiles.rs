//! What the checks of seccomp and AppArmor have in common.

use crate::pod::Path;
use crate::pod::fields::Definition;
use crate::pod::{Key, Place, fields, json};
use crate::standards::Violation;
use crate::standards::check::Evaluation;

/// Reports each profile that is set and confines nothing.
pub(super) fn check_types(evaluation: &mut Evaluation<'_>, field: &'static Definition) {
    for place in evaluation.places() {
        let kind = evaluation.pod.own(place, field).map(|profile| json::string(profile, &["type"]));
        if let Some(kind) = kind.filter(|kind| !matches!(*kind, "RuntimeDefault" | "Localhost")) {
            evaluation.report(place, field, kind);
        }
    }
}

/// Reports a legacy annotation that names neither one of these profiles nor one on the node.
pub(super) fn check_annotation(evaluation: &mut Evaluation<'_>, name: &str, allowed: &[&str]) {
    let is_forbidden = |profile: &&str| !allowed.contains(profile) && !profile.starts_with("localhost/");
    if let Some(profile) = evaluation.pod.annotation(name).filter(is_forbidden) {
        let key = Key::named(&fields::ANNOTATIONS, name);
        evaluation.report_at(Place::Pod, Some(key.field()), Path::clone(&key), profile);
    }
}

pub(super) fn demand(violation: &Violation) -> String {
    if violation.value.is_null() {
        "requires RuntimeDefault or Localhost".to_owned()
    } else {
        format!("does not allow {}", violation.shown_value())
    }
}

pub(super) fn remedy(violation: &Violation) -> &'static str {
    if violation.field == Some(&fields::ANNOTATIONS) {
        "remove the annotation where the pod is defined"
    } else if violation.value.is_null() {
        "let the baseline set RuntimeDefault"
    } else {
        "if the container works confined, set RuntimeDefault with a rule's `override`"
    }
}
