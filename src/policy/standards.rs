//! Compiles the rules of the Pod Security Standards. A pod that fails them anyway gets no field that could stop it.

use super::cel::{self, Expr, FALSE, cel};
use super::conflict::shares;
use super::program::{Program, Side, any_container};
use crate::pod::fields::{self, Definition};
use crate::standards::CHECKS;
use crate::standards::rule::{Allowed, Annotations, Requirement, Rule, When};

/// Where the fault of a violation lies.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fault {
    Pod,
    /// In a value of the container's securityContext.
    SecurityContext,
    /// In another of its values.
    Container,
    /// The container lacks a value.
    Omission,
}

/// Whether one of these probes or hooks of `holder` names a host.
fn names_host(holder: &Expr, handlers: &[&str]) -> Expr {
    let has_host =
        |name: &&str| cel::any(["httpGet", "tcpSocket"].map(|action| holder.get(&[name, action, "host"]).has_value()));
    cel::any(handlers.iter().map(has_host))
}

fn names_other_profile(annotations: &Annotations, allowed: &[&str]) -> Expr {
    let is_tested = match *annotations {
        Annotations::Named(name) => cel!("(k == {name})", name),
        Annotations::OfContainers(prefix) => any_container(cel!("(k == {prefix} + c.name)", prefix)),
        Annotations::StartingWith(prefix) => cel!("k.startsWith({prefix})", prefix),
    };
    let is_forbidden = is_tested & !cel!("v").is_in(allowed) & !cel!(r#"v.startsWith("localhost/")"#);
    cel!("variables.annotations.exists(k, v, {is_forbidden})", is_forbidden)
}

fn any_volume(condition: Expr) -> Expr {
    cel!("object.spec.?volumes.orValue([]).exists(v, {condition})", condition)
}

impl Program<'_> {
    pub fn all_hold(&self, conditions: &[When]) -> Expr {
        cel::all(conditions.iter().map(|condition| match condition {
            When::Since(minor) => self.since(*minor),
            When::Restricted => cel!("variables.isRestricted"),
            When::Windows => cel!(r#"(variables.os == "windows")"#),
            When::UserNamespace => self.field(Side::Pod, &fields::HOST_USERS).is(false),
            When::Unless(others) => !self.all_hold(others),
        }))
    }

    fn is_allowed(&self, value: &Expr, allowed: Allowed) -> Expr {
        let of_version = |same: &[(&str, u32)]| value.is_in(same.iter().map(|(name, _)| name)) & self.since(same[0].1);
        cel::any(allowed.chunk_by(|a, b| a.1 == b.1).map(of_version))
    }

    /// Whether a requirement is not met, for a reason that lies at `fault`.
    fn is_broken(&self, requirement: &Requirement, fault: Fault) -> Expr {
        let at = |own: Fault, condition: Expr| if own == fault { condition } else { FALSE };
        let has_value = |field: &'static Definition, condition: &dyn Fn(Expr) -> Expr| match fault {
            Fault::Pod if field.scope.includes(true) => condition(self.field(Side::Pod, field)),
            Fault::SecurityContext => condition(self.field(Side::Container, field)),
            _ => FALSE,
        };
        match *requirement {
            Requirement::IsNot(field, flag) => has_value(field, &|value| value.is(flag)),
            Requirement::IsNotZero(field) => has_value(field, &|value| cel!("({value}.orValue(1) == 0)", value)),
            Requirement::IsOneOf(field, allowed) => has_value(field, &|value| {
                !self.is_allowed(&cel!("{value}.orValue({absent})", value, absent = allowed[0].0), allowed)
            }),
            Requirement::PartIsOneOf(field, name, allowed) => has_value(field, &|value| {
                let part = cel!("{value}.orValue({{}})", value).get(&[name]);
                !self.is_allowed(&cel!("{part}.orValue({absent})", part, absent = allowed[0].0), allowed)
            }),
            Requirement::ListsOnly(field, allowed) => has_value(field, &|value| {
                cel!(
                    "{items}.exists(x, {is_forbidden})",
                    items = value.items(),
                    is_forbidden = !cel!("x").is_in(allowed)
                )
            }),
            Requirement::Lists(field, item) => {
                at(Fault::Omission, !cel!("({item} in {items})", item, items = self.of_container(field).items()))
            }
            Requirement::EachContainerHas(field) => at(Fault::Omission, !self.of_container(field).has_value()),
            Requirement::PodCoversContainers(field) => {
                let lacks = |side| !self.field(side, field).has_value();
                at(Fault::Pod, lacks(Side::Pod) & any_container(lacks(Side::Container)))
            }
            Requirement::NamesProfile(ref annotations, allowed) => {
                at(Fault::Pod, names_other_profile(annotations, allowed))
            }
            Requirement::OnlySysctls(allowed) => {
                let sysctls = self.field(Side::Pod, &fields::SYSCTLS).items();
                let is_unsafe = !self.is_allowed(&cel!("s.name"), allowed);
                at(Fault::Pod, cel!("{sysctls}.exists(s, {is_unsafe})", sysctls, is_unsafe))
            }
            Requirement::NoVolumeOfType(source) => at(Fault::Pod, any_volume(cel!("v").get(&[source]).has_value())),
            Requirement::OnlyVolumesOfTypes(sources) => {
                let is_other = !cel!("k").is_in(["name"].iter().chain(sources));
                at(Fault::Pod, any_volume(cel!("dyn(v).exists(k, {is_other})", is_other)))
            }
            Requirement::NoHostNamespace => at(Fault::Pod, cel::any(["hostNetwork", "hostPID", "hostIPC"].map(shares))),
            Requirement::NoHostPort => {
                at(Fault::Container, cel!("(has(c.ports) && c.ports.exists(p, p.?hostPort.orValue(0) != 0))"))
            }
            Requirement::NoHostInProbeOrHook => {
                let in_probe = names_host(&cel!("c"), &["livenessProbe", "readinessProbe", "startupProbe"]);
                let in_hook = cel!("has(c.lifecycle)") & names_host(&cel!("c.lifecycle"), &["postStart", "preStop"]);
                at(Fault::Container, in_probe | in_hook)
            }
        }
    }

    fn has_violation(&self, fault: Fault) -> Expr {
        let rules = CHECKS.iter().flat_map(|check| check.rules);
        cel::any(
            rules.map(|Rule(conditions, requirement)| self.all_hold(conditions) & self.is_broken(requirement, fault)),
        )
    }

    /// Whether the container `c` has a value that the level forbids, as in `mend::privileged`.
    pub fn container_has_forbidden_value(&self) -> Expr {
        // podmend sets no forbidden value, so only a container that came with a securityContext can have one.
        cel!("has(c.securityContext)") & self.has_violation(Fault::SecurityContext)
            | self.has_violation(Fault::Container)
    }

    /// Whether the container `c` fails a check, after the steps so far.
    pub fn container_fails(&self) -> Expr {
        self.container_has_forbidden_value() | self.has_violation(Fault::Omission)
    }

    /// Whether the pod fails a check that blames no one container.
    pub fn pod_fails(&self) -> Expr {
        self.has_violation(Fault::Pod)
    }
}
