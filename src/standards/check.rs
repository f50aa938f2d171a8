//! What a check of the standards consists of.

use std::fmt;

use super::Violation;
use super::rule::Rule;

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
    pub rules: &'static [Rule],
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
