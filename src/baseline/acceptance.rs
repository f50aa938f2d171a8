//! A rule's `accept`: a workload that is known not to meet the level, and is allowed not to.

use jiff::civil::Date;
use serde::Serialize;
use serde_json::Value;

use super::format;
use super::parse::Invalid;
use crate::pod::{json, text};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Acceptance {
    /// The rule's name.
    pub rule: String,
    pub reason: String,
    /// The last day on which it holds, in UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Date>,
    /// The IDs of the findings that it accepts. With none, it accepts all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<String>,
}

/// The exception that ends first, of those that it takes to accept each of these findings for as long as can be.
pub fn accepting<'a>(exceptions: &'a [Acceptance], findings: &[&str]) -> Option<&'a Acceptance> {
    let longest = |id: &&str| {
        let covering = exceptions.iter().filter(|exception| exception.findings.is_empty() || exception.names(id));
        covering.max_by_key(|exception| exception.last_day())
    };
    let needed: Option<Vec<_>> = if findings.is_empty() { &[""] } else { findings }.iter().map(longest).collect();
    needed?.into_iter().min_by_key(|exception| exception.last_day())
}

/// Everywhere else a null is an absent value. Here that would make an exception last for ever.
pub(super) fn refuse_empty_until(tree: &Value) -> Result<(), Invalid> {
    match json::items(tree, &["rules"]).iter().position(|rule| rule["accept"].get("until") == Some(&Value::Null)) {
        Some(index) => Err(Invalid::new(
            &format!("rules[{index}].accept.until"),
            "expected a day such as 2027-03-31, found nothing; leave the key out for an exception with no end",
        )),
        None => Ok(()),
    }
}

impl Acceptance {
    pub(super) fn compile(spec: &format::Accept, rule: &str, at: &str) -> Result<Self, Invalid> {
        if spec.reason.trim().is_empty() {
            return Err(Invalid::new(
                &format!("{at}.accept.reason"),
                "give a reason why the workload does not have to meet the Pod Security level",
            ));
        }
        if spec.findings.as_ref().is_some_and(Vec::is_empty) {
            let problem = "[] accepts nothing; leave the key out to accept every finding";
            return Err(Invalid::new(&format!("{at}.accept.findings"), problem));
        }
        let day = |until: &String| {
            until.parse().ok().filter(|day: &Date| day.to_string() == *until).ok_or_else(|| {
                let problem = format!("expected a day such as 2027-03-31, found {}", text::quoted(until));
                Invalid::new(&format!("{at}.accept.until"), problem)
            })
        };
        Ok(Self {
            rule: rule.to_owned(),
            reason: spec.reason.clone(),
            until: spec.until.as_ref().map(day).transpose()?,
            findings: spec.findings.clone().unwrap_or_default(),
        })
    }

    /// Whether it accepts a finding by its ID.
    pub fn names(&self, id: &str) -> bool {
        self.findings.iter().any(|named| named == id)
    }

    /// The last day, which is the end of time if the rule names none.
    pub fn last_day(&self) -> Date {
        self.until.unwrap_or(Date::MAX)
    }
}
