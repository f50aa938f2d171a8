//! One field of one pod that a check of the standards does not allow.

use std::borrow::Cow;

use serde_json::Value;

use super::Level;
use super::check::{Check, SameIf};
use crate::pod::fields::Definition;
use crate::pod::{FieldPath, List, Path, json, text};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Violation {
    pub check: &'static Check,
    pub level: Level,
    /// The row of the table, if the field is one that podmend can set.
    pub field: Option<&'static Definition>,
    pub path: FieldPath,
    /// What is not allowed, or null if a required value is missing.
    pub value: Value,
    /// Whether the container runs as the administrator of a Windows image.
    pub(super) is_container_administrator: bool,
}

impl Violation {
    pub fn message(&self) -> String {
        format!("{} {}", self.level, (self.check.demand)(self))
    }

    /// The field and what is wrong with it.
    pub fn line(&self) -> String {
        format!("{}: {}", self.path, self.message())
    }

    pub fn remedy(&self) -> &'static str {
        (self.check.remedy)(self)
    }

    pub fn is_in(&self, list: List) -> bool {
        self.path.container.as_ref().is_some_and(|(own, _)| *own == list)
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
        let whole = Identity { check: self.check.id, ..Identity::of_path(&self.path) };
        match self.check.same_if {
            SameIf::Container => vec![Identity { below: None, ..whole }],
            SameIf::Path => vec![whole],
            SameIf::Value => self.values().iter().map(|value| Identity { value: Some(value), ..whole }).collect(),
        }
    }
}

/// A violation, or one item of it, in a form that can be compared between two versions of a pod.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity<'a> {
    check: &'static str,
    container: Option<&'a str>,
    below: Option<&'a Path>,
    value: Option<&'a Value>,
}

impl<'a> Identity<'a> {
    /// For a finding that no check of the standards made.
    pub fn of_path(path: &'a FieldPath) -> Self {
        Self { check: "", container: path.container_name(), below: Some(&path.below), value: None }
    }
}
