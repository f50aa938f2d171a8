//! The record: one line for each field that podmend changed, from which the change can be undone.
//!
//! ```text
//! containers[db].securityContext.runAsUser=27 (rule as-mysql, was 0)
//! initContainers[fixdatadir] removed (preset mysql-operator)
//! volumes[podmend-run]={"emptyDir":{}} (rule nginx)
//! containers[web].volumeMounts[/run]=podmend-run (rule nginx)
//! ```

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fmt;

use serde_json::Value;

use crate::baseline::Origin;
use crate::pod::fields::Type;
use crate::pod::{Container, Field, Key, List, Pod, names, text};

/// No stored pod has a longer annotation. Admission comes before that limit.
const MAX_BYTES: usize = 256 << 10;
/// Each line is looked up among the pod's containers, volumes and mounts. A record of 1,000 containers stays below this.
const MAX_LOOKUPS: usize = 5_000_000;

const ASSUMED: &str = ", assumed non-root";
const IN_TEMPLATE: &str = ", in template";

/// One line of the record.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub field: Field,
    /// `None` if the field was removed.
    pub value: Option<Value>,
    pub was: Option<Value>,
    pub origin: Origin,
    /// A `runAsNonRoot` for a container that declares no user.
    pub assumed: bool,
    /// The pod had the value from its template, so a restart would not change it.
    pub in_template: bool,
}

/// What an unquoted word means, if not a string. Quantities, labels and annotations are always strings.
fn scalar(key: &Key, word: &str) -> Option<Value> {
    // A parser's error is costly, and most words are names such as `ALL`.
    let is_typed = key.is_in_security_context() || key.field().value == Type::Flag;
    if !is_typed || word.starts_with(char::is_uppercase) {
        return None;
    }
    serde_json::from_str(word).ok().filter(|value: &Value| value.is_i64() || value.is_boolean())
}

fn word(key: &Key, word: String) -> Value {
    scalar(key, &word).unwrap_or(Value::String(word))
}

fn bare<'a>(key: &Key, value: &'a Value) -> Option<Cow<'a, str>> {
    match value {
        Value::Bool(flag) => Some(Cow::Borrowed(if *flag { "true" } else { "false" })),
        Value::Number(number) => Some(Cow::Owned(number.to_string())),
        Value::String(string) if text::is_word(string) && scalar(key, string).is_none() => Some(Cow::Borrowed(string)),
        _ => None,
    }
}

fn bare_list(key: &Key, value: &Value) -> Option<String> {
    let items = value.as_array()?;
    let mut list = String::with_capacity(32);
    list.push('[');
    for (index, item) in items.iter().enumerate() {
        list.extend([if index == 0 { "" } else { "," }, &bare(key, item)?]);
    }
    Some(list + "]")
}

/// A value as the record writes it: bare where that is unambiguous, and otherwise as JSON.
pub fn show<'a>(key: &Key, value: &'a Value) -> Cow<'a, str> {
    let json = || text::printable(&value.to_string()).into_owned();
    bare(key, value).unwrap_or_else(|| bare_list(key, value).unwrap_or_else(json).into())
}

/// No field that podmend sets holds a float, and one would not be written back as it was read.
fn has_float(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_float),
        Value::Object(members) => members.values().any(has_float),
        other => other.is_f64(),
    }
}

/// Reads what [`show`] wrote from the start of `text`, and returns it with the rest.
fn take_value<'t>(key: &Key, text: &'t str) -> Option<(Value, &'t str)> {
    if !text.starts_with(['"', '[', '{']) {
        return text::take_name(text).map(|(name, rest)| (word(key, name), rest));
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    if let Some(Ok(value)) = values.next() {
        return (!has_float(&value)).then(|| (value, &text[values.byte_offset()..]));
    }
    let (items, rest) = text.strip_prefix('[')?.split_once(']')?;
    let item = |item: &str| text::is_word(item).then(|| word(key, item.to_owned()));
    Some((items.split(',').map(item).collect::<Option<_>>()?, rest))
}

impl Change {
    pub fn new(field: Field, value: Option<Value>, was: Option<Value>, origin: Origin) -> Self {
        Self { field, value, was, origin, assumed: false, in_template: false }
    }

    /// Reads what `Display` wrote. Notes that a later version may add are passed over.
    pub fn parse(line: &str) -> Option<Self> {
        let (field, rest) = Field::take(line)?;
        let (value, rest) = match rest.strip_prefix('=') {
            Some(rest) => take_value(&field.key, rest).map(|(value, rest)| (Some(value), rest))?,
            None => (None, rest.strip_prefix(" removed")?),
        };
        // A profile is recorded part by part, and only the pod has labels and annotations.
        let is_item = field.key.field().section.is_list();
        let is_leaf = !field.is_container()
            && if is_item { value.is_some() } else { !value.as_ref().is_some_and(Value::is_object) }
            && field.key.field().scope.includes(field.container.is_none());
        let is_removed_init =
            field.is_container() && value.is_none() && matches!(field.container, Some((List::Init, _)));
        if !is_leaf && !is_removed_init {
            return None;
        }
        let notes = rest.strip_prefix(" (")?.strip_suffix(')')?;
        let (origin, notes) = notes.split_at(notes.find(',').unwrap_or(notes.len()));
        let (was, notes) = match notes.strip_prefix(", was ") {
            // An item is only ever added.
            Some(_) if is_item => return None,
            Some(rest) => take_value(&field.key, rest).map(|(was, rest)| (Some(was), rest))?,
            None => (None, notes),
        };
        let origin = Origin::parse(&text::printable(origin))?;
        Some(Self {
            field,
            value,
            was,
            origin,
            assumed: notes.contains(ASSUMED),
            in_template: notes.contains(IN_TEMPLATE),
        })
    }

    /// Whether it gives a request of the top-level `defaults`.
    pub fn is_blanket_request(&self) -> bool {
        self.origin == Origin::Defaults && self.field.key.request().is_some()
    }

    /// Whether the pod has what this line says.
    pub fn holds_in(&self, pod: &Pod) -> bool {
        let Some(place) = pod.place_of(&self.field) else {
            return self.field.is_container();
        };
        match (pod.get(place, &self.field.key), &self.value) {
            (Some(current), Some(value)) => self.field.key.same(&current, value),
            // The API server drops an empty list.
            (None, Some(value)) => value.as_array().is_some_and(Vec::is_empty),
            (current, None) => current.is_none() && !self.field.is_container(),
        }
    }

    /// The field and its new value, without where that came from.
    pub fn summary(&self) -> String {
        match &self.value {
            Some(value) => format!("{}={}", self.field, show(&self.field.key, value)),
            None => format!("{} removed", self.field),
        }
    }

    /// What `Display` writes. Going through a formatter doubles the time of a record.
    pub fn write_to(&self, out: &mut impl fmt::Write) -> fmt::Result {
        self.field.write_to(out)?;
        if let Some(value) = &self.value {
            out.write_char('=')?;
            out.write_str(&show(&self.field.key, value))?;
        } else {
            out.write_str(" removed")?;
        }
        out.write_str(" (")?;
        self.origin.write_to(out)?;
        if let Some(was) = &self.was {
            write!(out, ", was {}", show(&self.field.key, was))?;
        }
        if self.assumed {
            out.write_str(ASSUMED)?;
        }
        if self.in_template {
            out.write_str(IN_TEMPLATE)?;
        }
        out.write_char(')')
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_to(f)
    }
}

/// The changes that a pod's annotation lists.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Record(pub Vec<Change>);

impl Record {
    /// The lines that can be read, one for each field.
    pub fn parse(text: &str) -> Self {
        let mut seen = HashSet::new();
        Self(text.lines().filter_map(Change::parse).filter(|change| seen.insert(change.field.clone())).collect())
    }

    /// Every line of a pod's record, even if the pod does not have that value. One that is too large has none.
    pub fn claimed(pod: &Pod) -> Self {
        let Some(mut record) = pod.annotation(names::INJECTED).filter(|text| text.len() <= MAX_BYTES).map(Self::parse)
        else {
            return Self::default();
        };
        let removed = record.0.iter().filter(|line| line.field.is_container()).count();
        let listed = record.0.iter().filter(|line| line.field.key.field().section.is_list()).count();
        let mounts = pod.containers().map(|(_, container)| 1 + container.volume_mounts.len()).sum::<usize>();
        if record.0.len() * (pod.containers().count() + removed) + listed * (mounts + pod.spec.volumes.len())
            > MAX_LOOKUPS
        {
            return Self::default();
        }
        // Admission always writes the hash, and a template never has it.
        if pod.annotation(names::CONFIG_HASH).is_none() {
            record.0.iter_mut().for_each(|change| change.in_template = true);
        }
        record
    }

    /// The lines of a pod's record whose values the pod really has.
    pub fn of(pod: &Pod) -> Self {
        let mut record = Self::claimed(pod);
        record.0.retain(|change| change.holds_in(pod));
        record
    }

    /// Takes the changes out of a pod. A removed init container comes back as a name only.
    fn undo(&self, pod: &mut Pod) {
        for change in self.0.iter().rev() {
            match (pod.place_of(&change.field), change.field.container_name()) {
                (Some(place), _) => pod.set(place, &change.field.key, change.was.clone()),
                (None, Some(name)) if change.field.is_container() => {
                    pod.spec.init_containers.push(Container {
                        name: name.to_owned(),
                        is_removed: true,
                        removed_by: change.origin.to_string(),
                        ..Container::default()
                    });
                }
                (None, _) => {}
            }
        }
    }

    /// The pod with the changes taken out, which is copied only if there are any.
    pub fn undone<'p>(&self, pod: &'p Pod) -> Cow<'p, Pod> {
        let mut pod = Cow::Borrowed(pod);
        if !self.0.is_empty() {
            self.undo(pod.to_mut());
        }
        pod
    }

    /// Makes the changes again in a pod that has the same containers.
    pub fn replay(&self, pod: &mut Pod) {
        for change in &self.0 {
            match (pod.place_of(&change.field), change.field.container_name()) {
                (Some(_), Some(name)) if change.field.is_container() => {
                    pod.spec.init_containers.retain(|c| c.name != name)
                }
                (Some(place), _) => pod.set(place, &change.field.key, change.value.clone()),
                (None, _) => {}
            }
        }
    }

    /// This record, followed by newer changes. One that replaces a line keeps the author's value.
    #[must_use]
    pub fn extended(mut self, newer: &[Change]) -> Self {
        let older: HashMap<Field, usize> = self.0.iter().map(|line| line.field.clone()).zip(0..).collect();
        for change in newer {
            match older.get(&change.field).map(|index| &mut self.0[*index]) {
                Some(line) => *line = Change { was: line.was.take(), ..change.clone() },
                None => self.0.push(change.clone()),
            }
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_written_as_it_was_read() {
        for line in [
            "securityContext.seccompProfile.type=RuntimeDefault (defaults)",
            "containers[a].securityContext.runAsNonRoot=true (defaults, assumed non-root, in template)",
            "containers[a].securityContext.capabilities.drop=[NET_RAW,ALL] (defaults, was [NET_RAW])",
            "containers[a].securityContext.capabilities.add=[] (rule a b, was [\"x, was y)\"])",
            "containers[a].resources.requests.cpu=1 (source mysql-server, was 500m)",
            "securityContext.supplementalGroups=[1,2] (preset p)",
            r#"securityContext.sysctls=[{"name":"a","value":"1"}] (rule r)"#,
            r#"securityContext.seLinuxOptions.level="1" (rule r)"#,
            r#"metadata.annotations[a/b]="two\nlines (defaults)" (rule r)"#,
            "securityContext.seccompProfile.localhostProfile removed (rule r, was a.json)",
            "initContainers[fixdatadir] removed (rule no-chown)",
            "hostUsers=false (rule r)",
            r#"volumes[podmend-a-b]={"emptyDir":{"sizeLimit":"1Gi"}} (rule r)"#,
            r#"containers[a].volumeMounts["/a b"]=podmend-a-b (rule r)"#,
            r#"initContainers[podmend-a-b]={"copies":"/a b"} (rule r)"#,
        ] {
            assert_eq!(Change::parse(line).map(|change| change.to_string()).as_deref(), Some(line));
        }
    }

    #[test]
    fn a_number_is_a_string_only_where_the_field_holds_one() {
        let value = |line| Change::parse(line).unwrap().value.unwrap();
        assert_eq!(value("metadata.labels[a]=27 (defaults)"), "27");
        assert_eq!(value("securityContext.runAsUser=27 (defaults)"), 27);
    }

    #[test]
    fn a_line_that_podmend_could_not_have_written_is_passed_over() {
        for line in [
            "containers[db] removed (defaults)",
            "securityContext={} (defaults)",
            "volumes[data] removed (defaults)",
            "containers[db].volumeMounts[/a]=podmend-a (defaults, was data)",
            "securityContext.runAsUsr=1 (defaults)",
            "containers[db].metadata.labels[a]=b (defaults)",
            "securityContext.runAsUser=1 (somewhere)",
            "securityContext.runAsUser=1",
            "... and 3 more",
        ] {
            assert_eq!(Change::parse(line), None, "{line}");
        }
    }
}
