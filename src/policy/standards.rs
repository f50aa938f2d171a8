//! The Pod Security Standards as conditions. A pod that fails them anyway gets no field that could stop it.

use super::cel::{self, FALSE, TRUE, strings};
use super::conflict::host_namespaces;
use super::program::{Program, Side, any_container};
use crate::pod::fields::{self, Definition};
use crate::pod::names;
use crate::standards::{
    BASELINE_CAPABILITIES, CHECKS, Check, RESTRICTED_VOLUMES, SAFE_SYSCTLS, SE_LINUX_TYPES, Version,
};

/// Whether a legacy annotation names a profile that confines nothing.
fn has_unconfined_annotation(prefixes: &[&str], allowed: &[&str]) -> String {
    let is_legacy = cel::any(prefixes.iter().map(|prefix| format!("k.startsWith({})", cel::string(prefix))));
    let allowed = strings(allowed.iter().copied());
    format!("variables.annotations.exists(k, v, {is_legacy} && !(v in {allowed}) && !v.startsWith(\"localhost/\"))")
}

/// Whether one of these probes or hooks of `holder` names a host.
fn names_host(holder: &str, handlers: &[&str]) -> String {
    let has_host = "h.?httpGet.?host.hasValue() || h.?tcpSocket.?host.hasValue()";
    cel::any(handlers.iter().map(|name| format!("(has({holder}.{name}) && [{holder}.{name}].exists(h, {has_host}))")))
}

/// The conditions under which one check is broken. All but the first are about the container `c`.
struct Broken {
    by_pod: String,
    by_security_context: String,
    by_container: String,
    /// The container lacks a value that the level requires.
    by_omission: String,
}

impl Broken {
    fn never() -> Self {
        let [by_pod, by_security_context, by_container, by_omission] = [FALSE; 4].map(str::to_owned);
        Self { by_pod, by_security_context, by_container, by_omission }
    }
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

    /// When the pod or the container `c` breaks a check of a field that both have.
    fn of_both(&self, condition: impl Fn(Side) -> String) -> Broken {
        Broken { by_pod: condition(Side::Pod), by_security_context: condition(Side::Container), ..Broken::never() }
    }

    /// A part of an object, or the empty string.
    fn part(&self, side: Side, field: &'static Definition, name: &str) -> String {
        format!("{}.orValue({{}}).?{name}.orValue(\"\")", self.field(side, field))
    }

    fn is_unconfined(&self, side: Side, profile: &'static Definition) -> String {
        format!("({} == \"Unconfined\")", self.part(side, profile, "type"))
    }

    fn seccomp_profile(&self) -> Broken {
        let unconfined =
            self.of_both(|side| cel::all([self.is_unconfined(side, &fields::SECCOMP_PROFILE), self.since(19)]));
        let prefixes = [names::POD_SECCOMP, names::CONTAINER_SECCOMP];
        let by_annotation = cel::all([
            cel::not(&self.since(19)),
            has_unconfined_annotation(&prefixes, &["runtime/default", "docker/default"]),
        ]);
        let lacks = |side| cel::not(&cel::has(&self.field(side, &fields::SECCOMP_PROFILE)));
        let is_missing =
            cel::all([lacks(Side::Pod), self.restricted_on_linux_since(19), any_container(&lacks(Side::Container))]);
        Broken { by_pod: cel::any([&unconfined.by_pod, &by_annotation, &is_missing]), ..unconfined }
    }

    fn has_forbidden_se_linux_options(&self, side: Side) -> String {
        let part = |name| self.part(side, &fields::SE_LINUX_OPTIONS, name);
        let is_allowed_type = self.is_listed(&part("type"), &SE_LINUX_TYPES);
        let has_forbidden_type = cel::all([format!("({} != \"\")", part("type")), cel::not(&is_allowed_type)]);
        cel::any([has_forbidden_type, format!("({} + {} != \"\")", part("user"), part("role"))])
    }

    /// `None` for a check that nobody has written in CEL.
    fn broken(&self, check: &Check) -> Option<Broken> {
        let own = |field| self.field(Side::Container, field);
        let forbids_root = cel::all([self.restricted_since(0), cel::not(&self.allows_root())]);
        let never = Broken::never();
        Some(match check.id {
            "runAsUser" => self.of_both(|side| {
                let is_root = format!("({}.orValue(1) == 0)", self.field(side, &fields::RUN_AS_USER));
                cel::all([&is_root, &self.since(23), &forbids_root])
            }),
            "runAsNonRoot" => Broken {
                by_omission: cel::all([&cel::not(&self.runs_as_non_root()), &forbids_root]),
                ..self.of_both(|side| {
                    cel::all([&cel::is_false(&self.field(side, &fields::RUN_AS_NON_ROOT)), &forbids_root])
                })
            },
            "privileged" => Broken { by_security_context: cel::is_true(&own(&fields::PRIVILEGED)), ..never },
            "allowPrivilegeEscalation" => {
                let applies = self.restricted_on_linux_since(8);
                let allows = own(&fields::ALLOW_PRIVILEGE_ESCALATION);
                Broken {
                    by_container: cel::all([&cel::is_true(&allows), &applies]),
                    by_omission: cel::all([&cel::not(&cel::is_false(&allows)), &applies]),
                    ..never
                }
            }
            "capabilities" => {
                let is_strict = self.restricted_on_linux_since(22);
                let may_add = cel::choose(&is_strict, "[\"NET_BIND_SERVICE\"]", &strings(BASELINE_CAPABILITIES));
                let added = cel::items(&own(&fields::CAPABILITIES_ADD));
                let dropped = cel::items(&own(&fields::CAPABILITIES_DROP));
                Broken {
                    by_security_context: format!("{added}.exists(added, !(added in {may_add}))"),
                    by_omission: cel::all([format!("!(\"ALL\" in {dropped})"), is_strict]),
                    ..never
                }
            }
            "procMount" => {
                let is_unmasked = format!("({}.orValue(\"Default\") != \"Default\")", own(&fields::PROC_MOUNT));
                let applies = cel::any([self.restricted_since(0), cel::not(&self.allows_root())]);
                Broken { by_security_context: cel::all([is_unmasked, applies]), ..never }
            }
            "seccompProfile" => self.seccomp_profile(),
            "appArmorProfile" => {
                let by_field = self.of_both(|side| self.is_unconfined(side, &fields::APP_ARMOR_PROFILE));
                let by_annotation = has_unconfined_annotation(&[names::CONTAINER_APPARMOR], &["", "runtime/default"]);
                Broken { by_pod: cel::any([&by_field.by_pod, &by_annotation]), ..by_field }
            }
            "seLinuxOptions" => self.of_both(|side| self.has_forbidden_se_linux_options(side)),
            "hostNamespaces" => Broken { by_pod: cel::any(host_namespaces()), ..never },
            "windowsHostProcess" => self.of_both(|side| cel::is_true(&self.field(side, &fields::HOST_PROCESS))),
            "hostPorts" => Broken {
                by_container: "(has(c.ports) && c.ports.exists(p, p.?hostPort.orValue(0) != 0))".to_owned(),
                ..never
            },
            "hostProbesAndHostLifecycle" => {
                let in_probe = names_host("c", &["livenessProbe", "readinessProbe", "startupProbe"]);
                let in_hook = cel::all(["has(c.lifecycle)", &names_host("c.lifecycle", &["postStart", "preStop"])]);
                Broken { by_container: cel::all([cel::any([in_probe, in_hook]), self.since(34)]), ..never }
            }
            "volumes" => {
                let allowed = strings(["name"].into_iter().chain(RESTRICTED_VOLUMES));
                let has_other_type = format!("dyn(v).exists(k, !(k in {allowed}))");
                let is_forbidden = cel::choose("variables.isRestricted", &has_other_type, "has(v.hostPath)");
                Broken { by_pod: format!("object.spec.?volumes.orValue([]).exists(v, {is_forbidden})"), ..never }
            }
            "sysctls" => {
                let sysctls = cel::items(&self.field(Side::Pod, &fields::SYSCTLS));
                let is_safe = self.is_listed("s.name", &SAFE_SYSCTLS);
                Broken { by_pod: format!("{sysctls}.exists(s, {})", cel::not(&is_safe)), ..never }
            }
            _ => return None,
        })
    }

    /// Whether any check is broken in one way.
    fn any_broken(&self, way: fn(Broken) -> String) -> String {
        cel::any(CHECKS.iter().map(|check| self.broken(check).map_or(TRUE.to_owned(), way)))
    }

    /// Whether the container `c` has a value that the level forbids, as in `mend::privileged`.
    pub fn container_has_forbidden_value(&self) -> String {
        // podmend sets no forbidden value, so only a container that came with a securityContext can have one.
        let in_context = cel::all(["has(c.securityContext)", &self.any_broken(|broken| broken.by_security_context)]);
        cel::any([in_context, self.any_broken(|broken| broken.by_container)])
    }

    /// Whether the container `c` fails a check, after the steps so far.
    pub fn container_fails(&self) -> String {
        cel::any([self.container_has_forbidden_value(), self.any_broken(|broken| broken.by_omission)])
    }

    /// Whether the pod fails a check that blames no one container.
    pub fn pod_fails(&self) -> String {
        self.any_broken(|broken| broken.by_pod)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::baseline::Baseline;

    #[test]
    fn every_check_of_the_standards_is_known() {
        let baseline = Baseline::built_in();
        for check in CHECKS {
            assert!(Program::new(&baseline, Version::LATEST).broken(check).is_some(), "{check:?}");
        }
    }
}
