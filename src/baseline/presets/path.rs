//! A path in an operator's resource, such as `spec.pools[].containers[name=db].securityContext`.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;

use crate::pod::json;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Key(String),
    /// `[]`
    EachItem,
    /// `*`
    EachMember,
    /// `[name=db]`
    Named(String),
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct ResourcePath {
    text: String,
    steps: Vec<Step>,
}

impl TryFrom<String> for ResourcePath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let step = |part: &str| match (part, part.strip_prefix("name=").and_then(|rest| rest.strip_suffix(']'))) {
            ("]", _) => Ok(Step::EachItem),
            ("*", _) => Ok(Step::EachMember),
            (_, Some(name)) => Ok(Step::Named(name.to_owned())),
            (key, None) if key.is_empty() || key.contains(']') => Err(format!("{text} is not a path")),
            (key, None) => Ok(Step::Key(key.to_owned())),
        };
        let steps = text.split(['.', '[']).map(step).collect::<Result<_, _>>()?;
        Ok(Self { text, steps })
    }
}

impl fmt::Display for ResourcePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Step {
    fn follow<'a>(&self, value: &'a Value) -> Vec<&'a Value> {
        let items = json::items(value, &[]).iter();
        match self {
            Self::Key(key) => Vec::from_iter(json::get(value, &[key])),
            Self::EachItem => items.collect(),
            Self::EachMember => json::members(value, &[]).map(|(_, member)| member).collect(),
            Self::Named(name) => items.filter(|item| item["name"] == *name).collect(),
        }
    }
}

fn is_set(value: &Value) -> bool {
    !json::is_empty(value) && *value != false && *value != "" && value.as_array().is_none_or(|items| !items.is_empty())
}

impl ResourcePath {
    /// The first value there that is not `false` or empty.
    pub fn find<'a>(&self, resource: &'a Value) -> Option<&'a Value> {
        let follow = |values: Vec<&'a Value>, step: &Step| values.iter().flat_map(|value| step.follow(value)).collect();
        self.steps.iter().fold(vec![resource], follow).into_iter().find(|value| is_set(value))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn path(text: &str) -> ResourcePath {
        text.to_owned().try_into().unwrap()
    }

    #[test]
    fn a_path_finds_the_first_value_that_is_set() {
        let resource =
            json!({"pools": [{"on": false}, {"name": "b", "on": 2}], "stores": {"s3": {"user": 5}}, "none": []});
        assert_eq!(path("pools[].on").find(&resource), Some(&json!(2)));
        assert_eq!(path("pools[name=b].on").find(&resource), Some(&json!(2)));
        assert_eq!(path("stores.*.user").find(&resource), Some(&json!(5)));
        for unset in ["none", "pools[name=a]", "stores[].user", "pools.on"] {
            assert_eq!(path(unset).find(&resource), None, "{unset}");
        }
        assert!(ResourcePath::try_from("pools[0].on".to_owned()).is_err());
    }
}
