//! The reasons that a value, valid by itself, would get a particular pod refused or keep it from starting.

use serde_json::Value;

use super::Condition::{self, *};
use super::{ALLOW_PRIVILEGE_ESCALATION, CAPABILITIES_ADD, HOST_PROCESS, HOST_USERS, PRIVILEGED, RUN_AS_NON_ROOT};
use crate::pod::{WINDOWS_ROOT, json, names};

pub struct Conflict {
    /// Whether a value can have this conflict.
    pub with: fn(&Value) -> bool,
    pub when: Condition,
    pub reason: &'static str,
}

fn any_value(_: &Value) -> bool {
    true
}

fn has_sysctl(sysctls: &Value, of_network: bool) -> bool {
    json::items(sysctls, &[]).iter().any(|sysctl| json::string(sysctl, &["name"]).starts_with("net") == of_network)
}

pub(super) static OF_ANNOTATIONS: &[Conflict] =
    &[Conflict { with: any_value, when: LacksRoomForAnnotation, reason: "the pod's annotations have no room for it" }];

/// A controller whose selector no longer matches its pod creates another, and never stops doing so.
pub(super) static OF_LABELS: &[Conflict] = &[Conflict {
    with: any_value,
    when: All(&[HasController, IsSet]),
    reason: "its owner may find the pod by this label",
}];

pub(super) static OF_RUN_AS_USER: &[Conflict] = &[Conflict {
    with: |uid| uid == 0,
    when: InAffectedContainer(&Is(&RUN_AS_NON_ROOT, true)),
    reason: "the kubelet would refuse UID 0 under runAsNonRoot",
}];

pub(super) static OF_RUN_AS_NON_ROOT: &[Conflict] = &[
    Conflict {
        with: |flag| flag == true,
        when: All(&[RunsOnWindows, InAffectedContainer(&DeclaresRoot)]),
        reason: "the kubelet would refuse ContainerAdministrator",
    },
    Conflict {
        with: |flag| flag == true,
        when: InAffectedContainer(&DeclaresRoot),
        reason: "the kubelet would refuse a container with UID 0",
    },
];

pub(super) static OF_RUN_AS_USER_NAME: &[Conflict] = &[Conflict {
    with: |user| json::string(user, &[]).eq_ignore_ascii_case(WINDOWS_ROOT),
    when: InAffectedContainer(&Is(&RUN_AS_NON_ROOT, true)),
    reason: "the kubelet would refuse ContainerAdministrator under runAsNonRoot",
}];

pub(super) static OF_HOST_PROCESS: &[Conflict] = &[Conflict {
    with: any_value,
    when: InAnyContainer(&Is(&HOST_PROCESS, true)),
    reason: "a pod's containers must all be host processes, or none",
}];

pub(super) static OF_ALLOW_PRIVILEGE_ESCALATION: &[Conflict] = &[Conflict {
    with: |flag| flag == false,
    when: Any(&[Is(&PRIVILEGED, true), Lists(&CAPABILITIES_ADD, "CAP_SYS_ADMIN")]),
    reason: "the container is privileged or adds CAP_SYS_ADMIN",
}];

pub(super) static OF_CAPABILITIES_ADD: &[Conflict] = &[Conflict {
    with: |added| json::items(added, &[]).iter().any(|capability| capability == "CAP_SYS_ADMIN"),
    when: Is(&ALLOW_PRIVILEGE_ESCALATION, false),
    reason: "CAP_SYS_ADMIN cannot go with allowPrivilegeEscalation: false",
}];

pub(super) static OF_HOST_USERS: &[Conflict] = &[
    Conflict {
        with: |flag| flag == true,
        when: Is(&HOST_USERS, false),
        reason: "the pod may be admitted only because of its user namespace",
    },
    Conflict {
        with: |flag| flag != true,
        when: Any(&[Shares("hostNetwork"), Shares("hostPID"), Shares("hostIPC")]),
        reason: "a pod with a user namespace can share no namespace with its node",
    },
    Conflict {
        with: |flag| flag != true,
        when: InAnyContainer(&HasVolumeDevice),
        reason: "a pod with a user namespace can have no volumeDevices",
    },
];

pub(super) static OF_PRIVILEGED: &[Conflict] = &[Conflict {
    with: any_value,
    when: HasBidirectionalMount,
    reason: "a Bidirectional mount needs a privileged container",
}];

pub(super) static OF_SECCOMP_PROFILE: &[Conflict] = &[Conflict {
    with: any_value,
    when: ByPlace {
        pod: &AnnotationContradicts(names::POD_SECCOMP),
        container: &AnnotationContradicts(names::CONTAINER_SECCOMP),
    },
    reason: "a legacy seccomp annotation names another profile",
}];

/// The API server copies a valid annotation into its container's own field, so the pod's profile does not reach it.
pub(super) static OF_APP_ARMOR_PROFILE: &[Conflict] = &[Conflict {
    with: any_value,
    when: ByPlace {
        pod: &InAffectedContainer(&AnnotationIsOneOf(names::CONTAINER_APPARMOR, &["", "localhost/"])),
        container: &AnnotationContradicts(names::CONTAINER_APPARMOR),
    },
    reason: "a legacy AppArmor annotation names another profile",
}];

const IN_HOST_NAMESPACE: &str = "the pod shares that namespace with its node";

pub(super) static OF_SYSCTLS: &[Conflict] = &[
    Conflict { with: |sysctls| has_sysctl(sysctls, true), when: Shares("hostNetwork"), reason: IN_HOST_NAMESPACE },
    Conflict { with: |sysctls| has_sysctl(sysctls, false), when: Shares("hostIPC"), reason: IN_HOST_NAMESPACE },
];
