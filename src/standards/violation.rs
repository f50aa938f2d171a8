//! One field of one pod that a check of the standards does not allow.

use std::borrow::Cow;

use serde_json::Value;

use super::Level;
use super::check::{Check, SameIf};
use crate::pod::fields::Definition;
use crate::pod::{List, json, text};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Violation {
    pub check: &'static Check,
    pub level: Level,
    /// The container that holds the field, if the pod does not.
    pub container: Option<(List, String)>,
    /// The row of the table, if the field is one that podmend can set.
    pub field: Option<&'static Definition>,
    /// The path under `spec`, with containers and volumes by name.
    pub path: String,
    /// What is not allowed, or null if a required value is missing.
    pub value: Value,
    /// Whether the container runs as the administrator of a Windows image.
    pub(super) is_container_administrator: bool,
}

impl Violation {
    pub fn message(&self) -> String {
        format!("{} {}", self.level, (self.check.demand)(self))
    }

    pub fn remedy(&self) -> &'static str {
        (self.check.remedy)(self)
    }

    pub fn is_in(&self, list: List) -> bool {
        self.container.as_ref().is_some_and(|(own, _)| *own == list)
    }

    /// The value, which is a string, as it can stand in a message.
    pub(super) fn shown_value(&self) -> Cow<'_, str> {
        text::name(json::string(&self.value, &[]))
    }

    /// The items of the value if it is a list, and otherwise the value itself.
    fn values(&self) -> &[Value] {
        self.value.as_array().map_or(std::slice::from_ref(&self.value), Vec::as_slice)
    }

    /// What tells this violation from the others of its pod, in every version of that pod.
    pub fn identities(&self) -> Vec<Identity<'_>> {
        let at = |place, value| Identity { check: self.check.id, place, value };
        match self.check.same_if {
            SameIf::Container => vec![at(self.container.as_ref().map_or("", |(_, name)| name), None)],
            SameIf::Path => vec![at(&self.path, None)],
            SameIf::Value => self.values().iter().map(|value| at(&self.path, Some(value))).collect(),
        }
    }
}

/// A violation, or one item of it, in a form that can be compared between two versions of a pod.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Identity<'a> {
    check: &'static str,
    /// A path, or the name of a container.
    place: &'a str,
    value: Option<&'a Value>,
}

impl<'a> Identity<'a> {
    /// For a finding that no check of the standards made.
    pub fn of_path(path: &'a str) -> Self {
        Self { check: "", place: path, value: None }
    }
}
