//! Finds the violations of a check in one pod.

use serde_json::Value;

use super::rule::{Allowed, Annotations, Requirement, Rule, When};
use super::{Check, Level, Version, Violation};
use crate::pod::fields::{self, Definition};
use crate::pod::{Container, Key, Path, Place, Pod, json};

pub(super) struct Evaluation<'a> {
    pub pod: &'a Pod,
    pub level: Level,
    pub version: Version,
    pub check: &'static Check,
    pub violations: &'a mut Vec<Violation>,
}

impl<'a> Evaluation<'a> {
    /// Adds the violations of the pod, then those of each container, and then those of the pod as a whole.
    pub fn run(mut self) {
        let applying = self.check.rules.iter().filter(|Rule(conditions, _)| self.all_hold(conditions));
        let requirements: Vec<&Requirement> = applying.map(|Rule(_, requirement)| requirement).collect();
        let containers = self.containers().map(|(place, _)| place);
        for place in std::iter::once(Place::Pod).chain(containers) {
            for requirement in requirements.iter().filter(|requirement| !requirement.is_on_whole_pod()) {
                self.test(requirement, place);
            }
        }
        for requirement in requirements.iter().filter(|requirement| requirement.is_on_whole_pod()) {
            self.test(requirement, Place::Pod);
        }
    }

    fn all_hold(&self, conditions: &[When]) -> bool {
        conditions.iter().all(|condition| match condition {
            When::Since(minor) => self.version >= Version(*minor),
            When::Restricted => self.level == Level::Restricted,
            When::Windows => self.pod.os_is("windows"),
            When::UserNamespace => self.pod.spec.host_users == Some(false),
            When::Unless(others) => !self.all_hold(others),
        })
    }

    fn containers(&self) -> impl Iterator<Item = (Place, &'a Container)> + use<'a> {
        self.pod.containers().filter(|(_, container)| !container.is_removed)
    }

    fn allows(&self, allowed: Allowed, value: &str) -> bool {
        allowed.iter().any(|&(name, minor)| name == value && self.version >= Version(minor))
    }

    fn test(&mut self, requirement: &Requirement, place: Place) {
        let pod = self.pod;
        let own = |field: &Definition| match field.scope.includes(place == Place::Pod) {
            true => pod.own(place, field),
            false => None,
        };
        let items = |field| json::items(own(field).unwrap_or(&Value::Null), &[]).iter().filter_map(Value::as_str);
        let is_container = place != Place::Pod;
        match *requirement {
            Requirement::IsNot(field, flag) => {
                if own(field).is_some_and(|value| value == flag) {
                    self.report(place, field, flag);
                }
            }
            Requirement::IsNotZero(field) => {
                if own(field).is_some_and(|value| value == 0) {
                    self.report(place, field, 0);
                }
            }
            Requirement::IsOneOf(field, allowed) => {
                if let Some(value) = own(field).filter(|value| !self.allows(allowed, json::string(value, &[]))) {
                    self.report(place, field, value.clone());
                }
            }
            Requirement::PartIsOneOf(field, part, allowed) => {
                let value = own(field).map(|parts| json::string(parts, &[part]));
                if let Some(value) = value.filter(|value| !self.allows(allowed, value)) {
                    self.report_at(place, Some(field), Path::clone(&Key::named(field, part)), value);
                }
            }
            Requirement::ListsOnly(field, allowed) => {
                let forbidden: Vec<&str> = items(field).filter(|item| !allowed.contains(item)).collect();
                if !forbidden.is_empty() {
                    self.report(place, field, forbidden);
                }
            }
            Requirement::Lists(field, wanted) => {
                if is_container && !items(field).any(|item| item == wanted) {
                    self.report(place, field, Value::Null);
                }
            }
            Requirement::EachContainerHas(field) => {
                if is_container && pod.effective(place, field).is_none() {
                    self.report(place, field, Value::Null);
                }
            }
            Requirement::PodCoversContainers(field) => {
                if self.containers().any(|(container, _)| pod.effective(container, field).is_none()) {
                    self.report(place, field, Value::Null);
                }
            }
            Requirement::NamesProfile(ref annotations, allowed) => self.test_annotations(annotations, allowed),
            Requirement::OnlySysctls(allowed) => self.test_sysctls(allowed),
            Requirement::NoVolumeOfType(forbidden) => self.test_volumes(|source| source != forbidden),
            Requirement::OnlyVolumesOfTypes(allowed) => self.test_volumes(|source| allowed.contains(&source)),
            Requirement::NoHostNamespace => {
                pod.spec.host_namespaces().for_each(|name| self.report_at(place, None, Path::new([name]), true));
            }
            Requirement::NoHostPort => self.test_ports(place),
            Requirement::NoHostInProbeOrHook => {
                for (path, host) in pod.container(place).into_iter().flat_map(Container::hosts_in_probes_and_hooks) {
                    self.report_at(place, None, path, host);
                }
            }
        }
    }

    fn test_annotations(&mut self, annotations: &Annotations, allowed: &[&str]) {
        let pod = self.pod;
        let is_tested = |name: &str| match *annotations {
            Annotations::Named(only) => name == only,
            Annotations::OfContainers(prefix) => name.strip_prefix(prefix).and_then(|rest| pod.find(rest)).is_some(),
            Annotations::StartingWith(prefix) => name.starts_with(prefix),
        };
        for (name, profile) in &pod.metadata.annotations {
            if is_tested(name) && !allowed.contains(&profile.as_str()) && !profile.starts_with("localhost/") {
                let key = Key::named(&fields::ANNOTATIONS, name);
                self.report_at(Place::Pod, Some(key.field()), Path::clone(&key), profile.as_str());
            }
        }
    }

    fn test_sysctls(&mut self, allowed: Allowed) {
        let field = &fields::SYSCTLS;
        for name in self.pod.own_items(Place::Pod, field).iter().map(|sysctl| json::string(sysctl, &["name"])) {
            if !self.allows(allowed, name) {
                self.report_at(Place::Pod, Some(field), Path::new(field.segments()).item(name), name);
            }
        }
    }

    fn test_volumes(&mut self, is_allowed: impl Fn(&str) -> bool) {
        for volume in self.pod.spec.volumes.iter().filter(|volume| !is_allowed(&volume.source)) {
            let path = Path::new(["volumes", &volume.name]).member(&volume.source);
            self.report_at(Place::Pod, None, path, volume.source.as_str());
        }
    }

    fn test_ports(&mut self, place: Place) {
        let ports = self.pod.container(place).into_iter().flat_map(|container| &container.ports);
        for (index, port) in ports.enumerate() {
            if let Some(number) = port.host_port.filter(|number| *number != 0) {
                self.report_at(place, None, Path::new(["ports"]).item(&index.to_string()).member("hostPort"), number);
            }
        }
    }

    /// Reports a field of the table. The value is null if the level requires one and there is none.
    fn report(&mut self, place: Place, field: &'static Definition, value: impl Into<Value>) {
        self.report_at(place, Some(field), Path::clone(&Key::of(field).as_reported()), value);
    }

    /// Reports a part of a field of the table, or with `None` a field that podmend never sets.
    fn report_at(&mut self, place: Place, field: Option<&'static Definition>, path: Path, value: impl Into<Value>) {
        self.violations.push(Violation {
            check: self.check,
            level: self.level,
            field,
            path: self.pod.path(place, path),
            value: value.into(),
            is_container_administrator: self.pod.is_windows() && self.pod.declares_root(place),
        });
    }
}
