//! What the checks of seccomp and AppArmor have in common.

use crate::pod::fields;
use crate::standards::Violation;
use crate::standards::rule::Allowed;

pub(super) const CONFINING: Allowed = &[("RuntimeDefault", 0), ("Localhost", 0)];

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
