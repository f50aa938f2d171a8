//! The Pod Security Standards as conditions. A pod that fails them anyway gets no field that could stop it.

use super::cel::{self, strings};
use super::conflict::host_namespaces;
use super::program::{Program, Side};
use crate::pod::fields::{self, Definition};
use crate::pod::names;
use crate::standards::{BASELINE_CAPABILITIES, RESTRICTED_VOLUMES, SAFE_SYSCTLS, SE_LINUX_TYPES, Version};

/// Whether a legacy annotation names a profile that confines nothing.
fn has_unconfined_annotation(prefixes: &[&str], allowed: &[&str]) -> String {
    let is_legacy = cel::any(prefixes.iter().map(|prefix| format!("k.startsWith({})", cel::string(prefix))));
    let allowed = strings(allowed.iter().copied());
    format!("variables.annotations.exists(k, v, {is_legacy} && !(v in {allowed}) && !v.startsWith(\"localhost/\"))")
}

impl Program<'_> {
    fn restricted_since(&self, minor: u32) -> String {
        cel::all(["variables.isRestricted", &self.since(minor)])
    }

    /// The same for a check that does not apply to Windows pods.
    fn restricted_on_linux_since(&self, minor: u32) -> String {
        cel::all([
            self.restricted_since(minor),
            cel::not(&cel::all(["(variables.os == \"windows\")", &self.since(25)])),
        ])
    }

    pub fn allows_root(&self) -> String {
        cel::all([self.since(Version::USER_NAMESPACES.0), cel::is_false(&self.field(Side::Pod, &fields::HOST_USERS))])
    }

    /// Whether a name is in a table that gives each name's first version.
    fn is_listed(&self, name: &str, table: &[(&str, u32)]) -> String {
        let of_version = |same: &[(&str, u32)]| {
            cel::all([format!("({name} in {})", strings(same.iter().map(|(name, _)| *name))), self.since(same[0].1)])
        };
        cel::any(table.chunk_by(|a, b| a.1 == b.1).map(of_version))
    }

    /// The checks of the fields that both a pod and a container have.
    fn has_forbidden_context(&self, side: Side) -> String {
        let part =
            |field: &'static Definition, name: &str| format!("{}.orValue({{}}).?{name}", self.field(side, field));
        let is_unconfined = |field| format!("({}.orValue(\"\") == \"Unconfined\")", part(field, "type"));
        let se_linux = |name| format!("{}.orValue(\"\")", part(&fields::SE_LINUX_OPTIONS, name));
        let is_root =
            cel::all([format!("({}.orValue(1) == 0)", self.field(side, &fields::RUN_AS_USER)), self.since(23)]);
        let asks_for_root = cel::any([is_root, cel::is_false(&self.field(side, &fields::RUN_AS_NON_ROOT))]);
        cel::any([
            cel::all([asks_for_root, self.restricted_since(0), cel::not(&self.allows_root())]),
            cel::all([is_unconfined(&fields::SECCOMP_PROFILE), self.since(19)]),
            is_unconfined(&fields::APP_ARMOR_PROFILE),
            cel::all([
                format!("({} != \"\")", se_linux("type")),
                cel::not(&self.is_listed(&se_linux("type"), &SE_LINUX_TYPES)),
            ]),
            format!("({} + {} != \"\")", se_linux("user"), se_linux("role")),
            cel::is_true(&self.field(side, &fields::HOST_PROCESS)),
        ])
    }

    /// Whether the container `c` has a value that the level forbids, as in `mend::privileged`.
    pub fn container_has_forbidden_value(&self) -> String {
        let own = |field| self.field(Side::Container, field);
        let strict = self.restricted_on_linux_since(22);
        let may_add = cel::choose(&strict, "[\"NET_BIND_SERVICE\"]", &strings(BASELINE_CAPABILITIES));
        let set_by_author = cel::any([
            self.has_forbidden_context(Side::Container),
            cel::is_true(&own(&fields::PRIVILEGED)),
            format!("{}.exists(added, !(added in {may_add}))", cel::items(&own(&fields::CAPABILITIES_ADD))),
            cel::all([
                format!("({}.orValue(\"Default\") != \"Default\")", own(&fields::PROC_MOUNT)),
                cel::any([self.restricted_since(0), cel::not(&self.allows_root())]),
            ]),
        ]);
        let names_host = |holder: &str, handlers: &[&str]| {
            let has_host = "h.?httpGet.?host.hasValue() || h.?tcpSocket.?host.hasValue()";
            cel::any(
                handlers
                    .iter()
                    .map(|name| format!("(has({holder}.{name}) && [{holder}.{name}].exists(h, {has_host}))")),
            )
        };
        let in_hook = cel::all(["has(c.lifecycle)", &names_host("c.lifecycle", &["postStart", "preStop"])]);
        let in_probe = names_host("c", &["livenessProbe", "readinessProbe", "startupProbe"]);
        cel::any([
            // podmend sets no forbidden value, so only a container that came with a securityContext can have one.
            cel::all(["has(c.securityContext)", &set_by_author]),
            "(has(c.ports) && c.ports.exists(p, p.?hostPort.orValue(0) != 0))".to_owned(),
            cel::all([cel::any([in_probe, in_hook]), self.since(34)]),
            cel::all([cel::is_true(&own(&fields::ALLOW_PRIVILEGE_ESCALATION)), self.restricted_on_linux_since(8)]),
        ])
    }

    /// Whether the container `c` fails a check, after the steps so far.
    pub fn container_fails(&self) -> String {
        let own = |field| self.field(Side::Container, field);
        let strict = self.restricted_on_linux_since(22);
        cel::any([
            self.container_has_forbidden_value(),
            cel::all([cel::not(&self.runs_as_non_root()), self.restricted_since(0), cel::not(&self.allows_root())]),
            cel::all([
                cel::not(&cel::is_false(&own(&fields::ALLOW_PRIVILEGE_ESCALATION))),
                self.restricted_on_linux_since(8),
            ]),
            cel::all([format!("!(\"ALL\" in {})", cel::items(&own(&fields::CAPABILITIES_DROP))), strict]),
        ])
    }

    /// Whether the pod fails a check that blames no one container.
    pub fn pod_fails(&self) -> String {
        let lacks_seccomp = |side| cel::not(&cel::has(&self.field(side, &fields::SECCOMP_PROFILE)));
        let is_forbidden_volume = cel::choose(
            "variables.isRestricted",
            &format!("dyn(v).exists(k, !(k in {}))", strings(["name"].into_iter().chain(RESTRICTED_VOLUMES))),
            "has(v.hostPath)",
        );
        let sysctls = cel::items(&self.field(Side::Pod, &fields::SYSCTLS));
        let legacy_seccomp = [names::POD_SECCOMP, names::CONTAINER_SECCOMP];
        let others = [
            self.has_forbidden_context(Side::Pod),
            format!("object.spec.?volumes.orValue([]).exists(v, {is_forbidden_volume})"),
            format!("{sysctls}.exists(s, {})", cel::not(&self.is_listed("s.name", &SAFE_SYSCTLS))),
            has_unconfined_annotation(&[names::CONTAINER_APPARMOR], &["", "runtime/default"]),
            cel::all([
                cel::not(&self.since(19)),
                has_unconfined_annotation(&legacy_seccomp, &["runtime/default", "docker/default"]),
            ]),
            cel::all([
                lacks_seccomp(Side::Pod),
                self.restricted_on_linux_since(19),
                super::program::any_container(&lacks_seccomp(Side::Container)),
            ]),
        ];
        cel::any(host_namespaces().into_iter().chain(others))
    }
}
