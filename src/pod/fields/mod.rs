//! The table of the fields that podmend can set.
//!
//! The baseline's format, the plan, the record and the diagnosis of a failed start all read this table, so a new
//! field of a `securityContext` is one new row here.

mod condition;
mod conflict;
mod definition;
pub mod validate;

pub use condition::{Condition, legacy_names};
pub use conflict::Conflict;
pub use definition::{Definition, Merge, Os, Scope, Section, StopsRoot, Type};

use super::json;

/// Declares each row as a static, and lists them in `ALL`.
macro_rules! table {
    ($($(#[$doc:meta])* $name:ident = $row:expr;)*) => {
        $($(#[$doc])* pub static $name: Definition = $row;)*

        /// Every row. A baseline's hash and the lines of a record follow this order, so a new row goes last.
        pub static ALL: &[&Definition] = &[$(&$name),*];
    };
}

const fn security(scope: Scope, path: &'static [&'static str], value: Type) -> Definition {
    Definition { os: Os::Linux, ..Definition::new(Section::SecurityContext, scope, path, value) }
}

const fn windows(path: &'static [&'static str], value: Type) -> Definition {
    Definition { os: Os::Windows, ..security(Scope::Inherited, path, value) }
}

table! {
    RUN_AS_USER = Definition {
        conflicts: conflict::OF_RUN_AS_USER,
        helps_start: true,
        clue: Some((9, "permission denied")),
        suspect: Some(0),
        ..security(Scope::Inherited, &["runAsUser"], Type::Id)
    };
    RUN_AS_GROUP = security(Scope::Inherited, &["runAsGroup"], Type::Id);
    RUN_AS_NON_ROOT = Definition {
        os: Os::Any,
        conflicts: conflict::OF_RUN_AS_NON_ROOT,
        stops_root: Some(StopsRoot { with: |value| value == true, required_since: 0, waived_in_user_namespace: true }),
        clue: Some((0, "runasnonroot")),
        ..security(Scope::Inherited, &["runAsNonRoot"], Type::Flag)
    };
    FS_GROUP = Definition {
        helps_start: true,
        suspect: Some(1),
        ..security(Scope::Pod, &["fsGroup"], Type::Id)
    };
    FS_GROUP_CHANGE_POLICY = security(Scope::Pod, &["fsGroupChangePolicy"], Type::OneOf(&["OnRootMismatch", "Always"]));
    SUPPLEMENTAL_GROUPS = security(Scope::Pod, &["supplementalGroups"], Type::Ids);
    SUPPLEMENTAL_GROUPS_POLICY = Definition {
        since: 33,
        clue: Some((5, "supplementalgroupspolicy")),
        ..security(Scope::Pod, &["supplementalGroupsPolicy"], Type::OneOf(&["Merge", "Strict"]))
    };
    PRIVILEGED = Definition {
        conflicts: conflict::OF_PRIVILEGED,
        ..security(Scope::Container, &["privileged"], Type::Flag)
    };
    ALLOW_PRIVILEGE_ESCALATION = Definition {
        conflicts: conflict::OF_ALLOW_PRIVILEGE_ESCALATION,
        stops_root: Some(StopsRoot { with: |value| value == false, required_since: 8, waived_in_user_namespace: false }),
        clue: Some((7, "no new privileges")),
        suspect: Some(4),
        ..security(Scope::Container, &["allowPrivilegeEscalation"], Type::Flag)
    };
    CAPABILITIES_ADD = Definition {
        merge: Merge::Set,
        conflicts: conflict::OF_CAPABILITIES_ADD,
        helps_start: true,
        clue: Some((8, "operation not permitted")),
        suspect: Some(3),
        ..security(Scope::Container, &["capabilities", "add"], Type::Strings)
    };
    CAPABILITIES_DROP = Definition {
        merge: Merge::Set,
        merges_sources: true,
        stops_root: Some(StopsRoot {
            with: |value| json::items(value, &[]).iter().any(|capability| capability == "ALL"),
            required_since: 22,
            waived_in_user_namespace: false,
        }),
        clue: Some((8, "operation not permitted")),
        suspect: Some(3),
        ..security(Scope::Container, &["capabilities", "drop"], Type::Strings)
    };
    READ_ONLY_ROOT_FILESYSTEM = Definition {
        clue: Some((6, "read-only file system")),
        suspect: Some(2),
        ..security(Scope::Container, &["readOnlyRootFilesystem"], Type::Flag)
    };
    PROC_MOUNT = security(Scope::Container, &["procMount"], Type::OneOf(&["Default", "Unmasked"]));
    SECCOMP_PROFILE = Definition {
        validate: validate::seccomp_profile,
        conflicts: conflict::OF_SECCOMP_PROFILE,
        clue: Some((1, "seccomp")),
        suspect: Some(7),
        ..security(Scope::Inherited, &["seccompProfile"], Type::Profile)
    };
    APP_ARMOR_PROFILE = Definition {
        since: 30,
        validate: validate::app_armor_profile,
        conflicts: conflict::OF_APP_ARMOR_PROFILE,
        clue: Some((2, "apparmor")),
        suspect: Some(5),
        ..security(Scope::Inherited, &["appArmorProfile"], Type::Profile)
    };
    SE_LINUX_OPTIONS = Definition {
        clue: Some((3, "selinux")),
        suspect: Some(6),
        ..security(Scope::Inherited, &["seLinuxOptions"], Type::SeLinuxOptions)
    };
    SE_LINUX_CHANGE_POLICY = Definition {
        since: 33,
        validate: validate::se_linux_change_policy,
        ..security(Scope::Pod, &["seLinuxChangePolicy"], Type::OneOf(&["Recursive", "MountOption"]))
    };
    SYSCTLS = Definition {
        merge: Merge::ListByKey("name"),
        helps_start: true,
        validate: validate::sysctls,
        conflicts: conflict::OF_SYSCTLS,
        clue: Some((4, "sysctl")),
        ..security(Scope::Pod, &["sysctls"], Type::Sysctls)
    };
    GMSA_CREDENTIAL_SPEC_NAME = Definition {
        validate: validate::gmsa_credential_spec_name,
        ..windows(&["windowsOptions", "gmsaCredentialSpecName"], Type::String)
    };
    GMSA_CREDENTIAL_SPEC = Definition {
        validate: validate::gmsa_credential_spec,
        ..windows(&["windowsOptions", "gmsaCredentialSpec"], Type::String)
    };
    RUN_AS_USER_NAME = Definition {
        validate: validate::run_as_user_name,
        conflicts: conflict::OF_RUN_AS_USER_NAME,
        ..windows(&["windowsOptions", "runAsUserName"], Type::String)
    };
    HOST_PROCESS = Definition {
        conflicts: conflict::OF_HOST_PROCESS,
        ..windows(&["windowsOptions", "hostProcess"], Type::Flag)
    };
    REQUESTS = Definition {
        on_pod_since: 34,
        validate: validate::resource,
        ..Definition::new(Section::Requests, Scope::Each, &[], Type::Quantity)
    };
    LIMITS = Definition {
        on_pod_since: 34,
        validate: validate::resource,
        ..Definition::new(Section::Limits, Scope::Each, &[], Type::Quantity)
    };
    LABELS = Definition {
        validate: validate::label,
        conflicts: conflict::OF_LABELS,
        ..Definition::new(Section::Labels, Scope::Pod, &[], Type::String)
    };
    ANNOTATIONS = Definition {
        validate: validate::annotation,
        conflicts: conflict::OF_ANNOTATIONS,
        ..Definition::new(Section::Annotations, Scope::Pod, &[], Type::String)
    };
    /// A container as a whole. A rule can remove an init container.
    CONTAINER = Definition {
        suspect: Some(1),
        ..Definition::new(Section::Container, Scope::Container, &[], Type::Container)
    };
    HOST_USERS = Definition {
        os: Os::Linux,
        since: 33,
        conflicts: conflict::OF_HOST_USERS,
        helps_start: true,
        clue: Some((5, "user namespace")),
        suspect: Some(8),
        ..Definition::new(Section::Spec, Scope::Pod, &["hostUsers"], Type::Flag)
    };
    /// The emptyDir of a writable path, by its name.
    VOLUMES = Definition::new(Section::Volumes, Scope::Pod, &[], Type::Item);
    /// The mount of a writable path, by that path. It hides the files that the image has there.
    VOLUME_MOUNTS = Definition {
        validate: validate::writable_path,
        helps_start: true,
        clue: Some((10, "no such file")),
        suspect: Some(9),
        ..Definition::new(Section::VolumeMounts, Scope::Container, &[], Type::Item)
    };
    /// The init container that fills a writable path, by its name.
    INIT_CONTAINERS = Definition {
        suspect: Some(0),
        ..Definition::new(Section::InitContainers, Scope::Pod, &[], Type::Item)
    };
}

/// The rows of a `securityContext`.
pub fn of_security_context() -> impl Iterator<Item = &'static Definition> {
    ALL.iter().copied().filter(|field| field.section == Section::SecurityContext)
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::{PodSecurityContext, SecurityContext};
    use serde_json::{Value, json};

    use super::*;

    fn example(of: Type) -> Value {
        match of {
            Type::Flag => json!(true),
            Type::Id => json!(1),
            Type::Ids => json!([1]),
            Type::Strings => json!(["a"]),
            Type::OneOf(names) => json!(names[0]),
            Type::Profile | Type::SeLinuxOptions => json!({"type": "RuntimeDefault"}),
            Type::Sysctls => json!([{"name": "a", "value": "1"}]),
            _ => json!("a"),
        }
    }

    /// k8s-openapi drops a key that its type does not have, and refuses a value of another type.
    fn is_kept_by<T: serde::de::DeserializeOwned + serde::Serialize>(context: &Value) -> bool {
        serde_json::from_value::<T>(context.clone()).is_ok_and(|typed| json!(typed) == *context)
    }

    #[test]
    fn each_row_has_the_path_the_type_and_the_scope_that_kubernetes_gives_it() {
        for field in of_security_context() {
            let mut context = Value::Null;
            json::set(&mut context, field.path, example(field.value));
            assert_eq!(is_kept_by::<PodSecurityContext>(&context), field.scope.includes(true), "{field:?}");
            assert_eq!(is_kept_by::<SecurityContext>(&context), field.scope.includes(false), "{field:?}");
        }
    }
}
