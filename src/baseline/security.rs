//! The securityContext fields that a baseline can give. Unlike k8s-openapi's, these refuse unknown keys.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::scalars::{Flag, Id, Text};

/// A pod's `securityContext`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct PodSecurity {
    run_as_user: Option<Id>,
    run_as_group: Option<Id>,
    run_as_non_root: Option<Flag>,
    fs_group: Option<Id>,
    fs_group_change_policy: Option<FsGroupChangePolicy>,
    supplemental_groups: Option<Vec<Id>>,
    supplemental_groups_policy: Option<SupplementalGroupsPolicy>,
    seccomp_profile: Option<Profile>,
    app_armor_profile: Option<Profile>,
    se_linux_options: Option<SeLinuxOptions>,
    se_linux_change_policy: Option<SeLinuxChangePolicy>,
    sysctls: Option<Vec<Sysctl>>,
    windows_options: Option<WindowsOptions>,
}

/// A container's `securityContext`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ContainerSecurity {
    run_as_user: Option<Id>,
    run_as_group: Option<Id>,
    run_as_non_root: Option<Flag>,
    privileged: Option<Flag>,
    allow_privilege_escalation: Option<Flag>,
    capabilities: Option<Capabilities>,
    read_only_root_filesystem: Option<Flag>,
    proc_mount: Option<ProcMount>,
    seccomp_profile: Option<Profile>,
    app_armor_profile: Option<Profile>,
    se_linux_options: Option<SeLinuxOptions>,
    windows_options: Option<WindowsOptions>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Capabilities {
    add: Option<Vec<String>>,
    drop: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Profile {
    r#type: ProfileType,
    localhost_profile: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
enum ProfileType {
    RuntimeDefault,
    Localhost,
    Unconfined,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SeLinuxOptions {
    user: Option<String>,
    role: Option<String>,
    r#type: Option<String>,
    level: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Sysctl {
    name: String,
    value: Text,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct WindowsOptions {
    gmsa_credential_spec_name: Option<String>,
    gmsa_credential_spec: Option<String>,
    run_as_user_name: Option<String>,
    host_process: Option<Flag>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
enum FsGroupChangePolicy {
    OnRootMismatch,
    Always,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
enum SupplementalGroupsPolicy {
    Merge,
    Strict,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
enum SeLinuxChangePolicy {
    Recursive,
    MountOption,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
enum ProcMount {
    Default,
    Unmasked,
}
