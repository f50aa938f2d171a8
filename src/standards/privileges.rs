//! `privileged`, `allowPrivilegeEscalation`, `capabilities` and `procMount`.

use serde_json::Value;

use super::{Audit, Level};
use crate::pod::{List, Place, json, text};

const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

pub(super) fn privileged(audit: &mut Audit<'_>) {
    for (place, _) in audit.containers() {
        if audit.pod.own(place, &["privileged"]) == Some(&Value::Bool(true)) {
            audit.report(
                place,
                "securityContext.privileged",
                "allows no privileged container",
                "run the workload in a namespace that allows it, or `override` it if the container can do without",
            );
        }
    }
}

pub(super) fn escalation(audit: &mut Audit<'_>) {
    if !audit.restricted_since(8) || audit.excuses_windows() {
        return;
    }
    for (place, _) in audit.containers() {
        if audit.pod.own(place, &["allowPrivilegeEscalation"]) != Some(&Value::Bool(false)) {
            audit.report(
                place,
                "securityContext.allowPrivilegeEscalation",
                "requires false",
                "if the container runs no setuid program, set it to false with a rule's `override`",
            );
        }
    }
}

pub(super) fn capabilities(audit: &mut Audit<'_>) {
    let strict = audit.restricted_since(22);
    if strict && audit.excuses_windows() {
        return;
    }
    let allowed: &[&str] = if strict { &["NET_BIND_SERVICE"] } else { &BASELINE_CAPABILITIES };
    for (place, container) in audit.containers() {
        let list =
            |name| json::items(&container.security_context, &["capabilities", name]).iter().filter_map(Value::as_str);
        if strict && !list("drop").any(|capability| capability == "ALL") {
            audit.report(
                place,
                "securityContext.capabilities.drop",
                "requires dropping ALL",
                "if the container needs no capability, drop ALL with a rule's `override`",
            );
        }
        let forbidden: Vec<_> = list("add").filter(|added| !allowed.contains(added)).map(text::name).collect();
        if !forbidden.is_empty() {
            audit.report(
                place,
                "securityContext.capabilities.add",
                &format!("does not allow adding {}", forbidden.join(", ")),
                if matches!(place, Place::Container(List::Ephemeral, _)) {
                    "give `kubectl debug` the flag `--profile=restricted`"
                } else {
                    "if the container can do without, `override` it with `capabilities: {add: []}`"
                },
            );
        }
    }
}

pub(super) fn proc_mount(audit: &mut Audit<'_>) {
    if audit.level == Level::Baseline && audit.excuses_root() {
        return;
    }
    for (place, _) in audit.containers() {
        if audit.pod.own(place, &["procMount"]).is_some_and(|kind| kind != "Default") {
            audit.report(place, "securityContext.procMount", "allows only Default", "`override` it with Default");
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::standards::Level::{Baseline, Restricted};
    use crate::standards::tests::lines;

    #[test]
    fn each_level_names_the_capabilities_that_it_forbids() {
        let added = "securityContext: {capabilities: {add: [CHOWN, NET_ADMIN, NET_BIND_SERVICE]}}";
        assert_eq!(
            lines("", added, Baseline, 34),
            ["containers[db].securityContext.capabilities.add: baseline does not allow adding NET_ADMIN"]
        );
        assert_eq!(
            lines("", added, Restricted, 34),
            ["containers[db].securityContext.capabilities.add: restricted does not allow adding CHOWN, NET_ADMIN"]
        );
    }
}
