//! Takes back what an earlier call injected, where a later webhook has made it fatal to the pod.

use std::borrow::Cow;

use super::objection::objection;
use super::size::conflict;
use super::{Change, Record};
use crate::pod::Pod;

/// Whether the pod would be refused, or could not start, with what a line put there.
///
/// Only fields whose loss cannot make a pod pass are looked at, since anyone can write a record.
fn is_fatal(pod: &Pod, line: &Change) -> bool {
    let (Some(place), Some(value), key) = (pod.place_of(&line.field), &line.value, &line.field.key) else {
        return false;
    };
    if let Some((_, name)) = key.resource() {
        return conflict(pod, pod, place, name).is_some();
    }
    (key.is_security(&["allowPrivilegeEscalation"]) || key.is_security(&["runAsNonRoot"]))
        && objection(pod, place, key, value).is_some()
}

/// The pod without its fatal lines, which also leave `kept`. The plan then sets what still fits, and reports the rest.
pub(super) fn retreat<'p>(pod: &'p Pod, kept: &mut Record) -> Cow<'p, Pod> {
    let fatal = Record(kept.0.extract_if(.., |line| is_fatal(pod, line)).collect());
    fatal.undone(pod)
}
