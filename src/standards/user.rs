//! `runAsUser` and `runAsNonRoot`.

use serde_json::Value;

use super::{Audit, Level};
use crate::pod::{List, Place};

const WINDOWS_REMEDY: &str = "if the image can run as another user, `override` its `windowsOptions.runAsUserName`, for example with ContainerUser";

fn non_root_remedy(place: Place) -> &'static str {
    match place {
        Place::Container(List::Init, _) => {
            "give it a non-root user with a rule's `override`, or drop it with `removeInitContainers`"
        }
        _ => "if the image can run as another user, give it one with a rule's `override`",
    }
}

pub(super) fn run_as_user(audit: &mut Audit<'_>) {
    if !audit.restricted_since(23) || audit.excuses_root() {
        return;
    }
    for place in audit.places() {
        if audit.pod.own(place, &["runAsUser"]).and_then(Value::as_i64) == Some(0) {
            audit.report(place, "securityContext.runAsUser", "does not allow UID 0", non_root_remedy(place));
        }
    }
}

pub(super) fn run_as_non_root(audit: &mut Audit<'_>) {
    const PATH: &str = "securityContext.runAsNonRoot";
    if audit.level < Level::Restricted || audit.excuses_root() {
        return;
    }
    let pod = audit.pod;
    let own = |place| pod.own(place, &["runAsNonRoot"]).and_then(Value::as_bool);
    for place in audit.places() {
        match own(place) {
            Some(false) => audit.report(place, PATH, "does not allow false", non_root_remedy(place)),
            None if place != Place::Pod && own(Place::Pod).is_none() => {
                let is_administrator = pod.is_windows() && pod.declares_root(place);
                let remedy = if is_administrator {
                    WINDOWS_REMEDY
                } else {
                    "give the container a non-root user and set it to true"
                };
                audit.report(place, PATH, "requires true", remedy);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::standards::Level::Restricted;
    use crate::standards::tests::lines;

    #[test]
    fn uid_0_is_refused_from_1_23_and_excused_in_a_user_namespace_from_1_35() {
        let root = "securityContext: {runAsUser: 0}";
        let refused = ["containers[db].securityContext.runAsUser: restricted does not allow UID 0"];
        assert!(lines("", root, Restricted, 22).is_empty());
        assert_eq!(lines("", root, Restricted, 23), refused);
        assert_eq!(lines("hostUsers: false", root, Restricted, 34), refused);
        assert!(lines("hostUsers: false", root, Restricted, 35).is_empty());
    }
}
