//! One Kubernetes object from a file, with the workloads that it holds.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use json_patch::jsonptr::Token;
use serde::Serialize;
use serde_json::Value;

use super::custom::{self, Contents};
use super::{Workload, WorkloadKind};
use crate::baseline::{Baseline, presets};
use crate::pod::{FieldPath, json, text};

/// One object of a file.
#[derive(Debug)]
pub struct Manifest {
    pub file: String,
    /// The line on which its document starts.
    pub line: usize,
    /// The line of each value of that document, by its JSON pointer, if they were asked for.
    pub lines: Option<Arc<HashMap<String, usize>>>,
    /// Where the object is in the document, which matters in a List.
    pub pointer: String,
    pub object: Value,
    /// The pod that it is, or one for each pod template that it holds.
    pub workloads: Vec<Workload>,
    /// Why some or all of the pods that it makes cannot be judged from it.
    hidden_pods: Option<String>,
}

/// A resource that makes pods which podmend cannot see.
#[derive(Debug, Serialize)]
pub struct NotJudged {
    pub namespace: String,
    kind: String,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    reason: String,
}

impl NotJudged {
    pub fn new(object: &Value, default_namespace: &str, file: Option<&str>, reason: String) -> Self {
        Self {
            namespace: object["metadata"]["namespace"].as_str().unwrap_or(default_namespace).to_owned(),
            kind: json::string(object, &["kind"]).to_owned(),
            name: json::string(object, &["metadata", "name"]).to_owned(),
            file: file.map(str::to_owned),
            reason,
        }
    }

    /// Whether it is of a kind that a preset knows.
    pub fn is_operators(&self) -> bool {
        presets::all().iter().flat_map(|preset| &preset.kinds).any(|known| known.kind == self.kind)
    }
}

impl fmt::Display for NotJudged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.file.as_ref().map(|file| format!(" in {file}")).unwrap_or_default();
        write!(f, "{} {}/{}{file}: {}", self.kind, self.namespace, self.name, self.reason)
    }
}

impl Manifest {
    /// The line of a finding's field, or of the nearest parent that is written in the file.
    pub fn line_of(&self, workload: &Workload, field: &FieldPath) -> usize {
        let line = |pointer: &String| self.lines.as_ref()?.get(pointer).copied();
        let mut value = &self.object;
        let mut pointer = self.pointer.clone();
        let mut nearest = line(&pointer).unwrap_or(self.line);
        for step in workload.root.iter().map(String::as_str).chain(field.steps()) {
            let (key, next) = match value.as_array() {
                Some(items) => {
                    let by_name = items.iter().position(|item| item["name"] == step || item["mountPath"] == step);
                    let Some(index) = by_name.or_else(|| step.parse().ok()) else { break };
                    (index.to_string(), items.get(index))
                }
                None => (Token::new(step).encoded().to_owned(), value.get(step)),
            };
            let Some(next) = next else { break };
            (value, pointer) = (next, format!("{pointer}/{key}"));
            nearest = line(&pointer).unwrap_or(nearest);
        }
        nearest
    }

    /// Says so if this makes pods that cannot be judged from it, as the resource of a baseline's source does.
    pub fn not_judged(&self, baseline: &Baseline, default_namespace: &str) -> Option<NotJudged> {
        let is_source =
            self.workloads.is_empty() && baseline.sources.iter().any(|source| source.is_kind_of(&self.object));
        let reason = self.hidden_pods.clone().or_else(|| is_source.then(|| custom::NOT_SHOWN.to_owned()))?;
        Some(NotJudged::new(&self.object, default_namespace, Some(&self.file), reason))
    }
}

/// Adds an object, or each item of a List.
pub fn collect(mut object: Value, file: &str, line: usize, pointer: &str, manifests: &mut Vec<Manifest>) -> Result<()> {
    ensure!(object.is_object(), "expected a Kubernetes object, found {}", text::clipped(&object.to_string(), 60));
    let string = |key: &str| match json::get(&object, &[key]).filter(|value| *value != "") {
        Some(Value::String(text)) => Ok(text.clone()),
        Some(other) => bail!("{key}: expected a string, found {}", text::clipped(&other.to_string(), 60)),
        None => bail!("the object has no `{key}`"),
    };
    let kind = string("kind")?;
    let api_version = string("apiVersion")?;
    if let Some(item_kind) = kind.strip_suffix("List").filter(|item| item.is_empty() || object["items"].is_array()) {
        let items = match object["items"].take() {
            Value::Array(items) => items,
            Value::Null => Vec::new(),
            _ => bail!("items: expected a list"),
        };
        for (index, mut item) in items.into_iter().enumerate() {
            // The items of a typed list, such as a PodList, may leave out their kind.
            if let Some(members) =
                item.as_object_mut().filter(|members| !item_kind.is_empty() && !members.contains_key("kind"))
            {
                members.insert("apiVersion".to_owned(), api_version.as_str().into());
                members.insert("kind".to_owned(), item_kind.into());
            }
            collect(item, file, line, &format!("{pointer}/items/{index}"), manifests)
                .with_context(|| format!("items[{index}]"))?;
        }
        return Ok(());
    }
    let named = || format!("{} {}", text::name(&kind), text::name(json::string(&object, &["metadata", "name"])));
    let workload = Workload::read(&object).with_context(named)?;
    if workload.is_none()
        && let Some(meant) = WorkloadKind::meant_by(&api_version, &kind)
    {
        bail!(
            "{}: there is no such kind in {}; did you mean {} of {}?",
            named(),
            text::name(&api_version),
            meant.kind,
            meant.api_version
        );
    }
    let Contents { workloads, not_judged } = match workload {
        Some(workload) => Contents { workloads: vec![workload], not_judged: None },
        None => custom::read(&object),
    };
    manifests.push(Manifest {
        file: file.to_owned(),
        line,
        lines: None,
        pointer: pointer.to_owned(),
        object,
        workloads,
        hidden_pods: not_judged,
    });
    Ok(())
}
