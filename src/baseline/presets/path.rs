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

/// When a securityContext that a resource's author has written gets the groups of a setting.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Groups {
    /// The webhook gives them to the pods today.
    Always,
    /// The pods run without them today.
    OnlyWithUser,
}

const GROUP_KEYS: [&str; 3] = ["runAsGroup", "fsGroup", "fsGroupChangePolicy"];

fn is_set(value: &Value) -> bool {
    !value.is_null() && *value != false && *value != "" && value.as_array().is_none_or(|items| !items.is_empty())
}

/// Changes a child, which is made only if it then holds anything.
fn fill_member(parent: &mut Value, key: &str, steps: &[Step], value: &Value, groups: Groups) {
    let mut member = parent[key].clone();
    fill(&mut member, steps, value, groups);
    if !member.is_null() && (parent.is_object() || parent.is_null()) {
        parent[key] = member;
    }
}

fn fill(place: &mut Value, steps: &[Step], value: &Value, groups: Groups) {
    match (steps, place) {
        ([], place @ Value::Null) => *place = value.clone(),
        ([], Value::Array(items)) if items.is_empty() => items.extend_from_slice(json::items(value, &[])),
        // A list of names, such as the capabilities to drop, gains those that it lacks.
        ([], Value::Array(items)) => {
            let names = json::items(value, &[]).iter().filter(|item| item.is_string() && !items.contains(item));
            items.extend(names.cloned().collect::<Vec<_>>());
        }
        ([], place) => {
            let gives_user = !value["runAsUser"].is_null() && place["runAsUser"].is_null();
            for (key, member) in json::members(value, &[]) {
                if gives_user || groups == Groups::Always || !GROUP_KEYS.contains(&key.as_str()) {
                    fill_member(place, key, &[], member, groups);
                }
            }
        }
        ([Step::Key(key), rest @ ..], place) => fill_member(place, key, rest, value, groups),
        ([Step::EachItem, rest @ ..], Value::Array(items)) => {
            items.iter_mut().for_each(|item| fill(item, rest, value, groups))
        }
        ([Step::EachMember, rest @ ..], Value::Object(members)) => {
            members.values_mut().for_each(|member| fill(member, rest, value, groups));
        }
        ([Step::Named(_), ..], place @ Value::Null) => {
            *place = Value::Array(Vec::new());
            fill(place, steps, value, groups);
        }
        ([Step::Named(name), rest @ ..], Value::Array(items)) => {
            let index = items.iter().position(|item| item["name"] == *name).unwrap_or(items.len());
            items.extend((index == items.len()).then(|| serde_json::json!({"name": name})));
            fill(&mut items[index], rest, value, groups);
        }
        _ => {}
    }
}

fn branches(place: &Value, steps: &[Step]) -> Vec<Value> {
    match steps {
        [Step::Key(key), rest @ ..] => {
            let with = |branch| {
                let mut copy = place.clone();
                copy[key] = branch;
                copy
            };
            branches(&place[key], rest).into_iter().map(with).collect()
        }
        [Step::EachItem, ..] => json::items(place, &[]).iter().map(|item| serde_json::json!([item])).collect(),
        [Step::EachMember, ..] => json::members(place, &[]).map(|(key, it)| serde_json::json!({key: it})).collect(),
        _ => Vec::new(),
    }
}

impl ResourcePath {
    /// A copy of a resource for each item or member that the first `[]` or `*` stands for, with that one alone.
    pub fn branches(&self, resource: &Value) -> Vec<Value> {
        branches(resource, &self.steps)
    }

    /// The first value there that is not `false`, an empty text or an empty list.
    pub fn find<'a>(&self, resource: &'a Value) -> Option<&'a Value> {
        let follow = |values: Vec<&'a Value>, step: &Step| values.iter().flat_map(|value| step.follow(value)).collect();
        self.steps.iter().fold(vec![resource], follow).into_iter().find(|value| is_set(value))
    }

    /// Gives a resource what it lacks of a value at this path.
    pub fn fill(&self, resource: &mut Value, value: &Value, groups: Groups) {
        fill(resource, &self.steps, value, groups);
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

    #[test]
    fn filling_keeps_the_users_values_and_makes_no_list_for_nothing() {
        let mut resource = json!({"pools": [{"context": {"user": 7}}, {}], "text": "a"});
        for place in
            ["pools[].context", "absent[].context", "stores.*.context", "text.context", "list[name=db].context"]
        {
            path(place).fill(&mut resource, &json!({"user": 5, "drop": ["ALL"]}), Groups::Always);
        }
        let whole = json!({"user": 5, "drop": ["ALL"]});
        let pools = json!([{"context": {"user": 7, "drop": ["ALL"]}}, {"context": whole}]);
        assert_eq!(resource, json!({"pools": pools, "text": "a", "list": [{"name": "db", "context": whole}]}));
    }
}
