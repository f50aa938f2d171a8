//! What a check of the standards consists of, and what it can ask about the pod.

use std::fmt;

use serde_json::Value;

use super::{Level, Version, Violation};
use crate::pod::fields::Definition;
use crate::pod::{Container, Key, Path, Place, Pod};

/// What makes a violation in an updated workload the same as one that it had before.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SameIf {
    /// It is in the same container.
    Container,
    /// It is at the same path.
    Path,
    /// It is at the same path and has the same value. The items of a list count one by one.
    Value,
}

/// One check of the Pod Security Standards.
pub struct Check {
    /// The ID that Pod Security Admission gives the check.
    pub id: &'static str,
    /// What the check asks for, in whole sentences.
    pub help: &'static str,
    /// Reports each violation.
    pub(super) run: fn(&mut Evaluation<'_>),
    /// What the level demands, as the rest of a sentence that starts with the level's name.
    pub(super) demand: fn(&Violation) -> String,
    pub(super) remedy: fn(&Violation) -> &'static str,
    pub(super) same_if: SameIf,
}

impl PartialEq for Check {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Check {}

impl fmt::Debug for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.id)
    }
}

/// One pod, being evaluated against one level and version.
pub(super) struct Evaluation<'a> {
    pub pod: &'a Pod,
    pub level: Level,
    version: Version,
    running: &'static Check,
    pub violations: Vec<Violation>,
}

impl<'a> Evaluation<'a> {
    pub fn new(pod: &'a Pod, level: Level, version: Version) -> Self {
        Self { pod, level, version, running: super::checks::ALL[0], violations: Vec::new() }
    }

    pub fn run(&mut self, check: &'static Check) {
        self.running = check;
        (check.run)(self);
    }

    pub fn since(&self, minor: u32) -> bool {
        self.version >= Version(minor)
    }

    pub fn restricted_since(&self, minor: u32) -> bool {
        self.level == Level::Restricted && self.since(minor)
    }

    /// Whether this is a Windows pod, to which the Linux-only checks of `restricted` do not apply.
    pub fn exempts_windows(&self) -> bool {
        self.since(25) && self.pod.os_is("windows")
    }

    /// Whether the pod has a user namespace, in which root is allowed because it is not root on the node.
    pub fn allows_root(&self) -> bool {
        self.version >= Version::USER_NAMESPACES && self.pod.spec.host_users == Some(false)
    }

    pub fn containers(&self) -> impl Iterator<Item = (Place, &'a Container)> + use<'a> {
        self.pod.containers().filter(|(_, container)| !container.is_removed)
    }

    /// The pod, then each container.
    pub fn places(&self) -> impl Iterator<Item = Place> + use<'a> {
        std::iter::once(Place::Pod).chain(self.containers().map(|(place, _)| place))
    }

    /// Reports a field of the table. The value is null if the level requires one and there is none.
    pub fn report(&mut self, place: Place, field: &'static Definition, value: impl Into<Value>) {
        self.report_at(place, Some(field), Path::clone(&Key::of(field).as_reported()), value);
    }

    /// Reports a part of a field of the table, or with `None` a field that podmend never sets.
    pub fn report_at(&mut self, place: Place, field: Option<&'static Definition>, path: Path, value: impl Into<Value>) {
        self.violations.push(Violation {
            check: self.running,
            level: self.level,
            field,
            path: self.pod.path(place, path),
            value: value.into(),
            is_container_administrator: self.pod.is_windows() && self.pod.declares_root(place),
        });
    }
}
