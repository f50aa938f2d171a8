//! An operator's resource as a source of pod settings.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};

use super::format::{self, ContainerValues, Resources};
use super::matching::Matcher;
use super::parse::{self, Invalid, with_value};
use super::rule;
use super::security::PodSecurity;
use super::setting::{self, Origin, Setting};
use crate::pod::fields::validate;
use crate::pod::{Key, List, Owner, Path, Pod, json, text};

/// A kind of resource that holds a fragment of a pod's spec.
#[derive(Debug, Clone)]
pub struct Source {
    pub name: Arc<str>,
    pub plural: String,
    pub group: String,
    /// Where the fragment is in the resource.
    pub path: Vec<String>,
    pub matcher: Matcher,
    pub name_label: Option<String>,
}

impl Source {
    pub(super) fn compile(spec: &format::Source, at: &str) -> Result<Self, Invalid> {
        let refuse = |key: &str, wanted: &str, found: &str| {
            Invalid::new(&format!("{at}.{key}"), format!("expected {wanted}, found {}", text::quoted(found)))
        };
        rule::check_name(&spec.name, at)?;
        let (plural, group) = match spec.resource.split_once('.') {
            Some(parts) if validate::is_subdomain(&spec.resource) => parts,
            _ => return Err(refuse("resource", "a plural and a group, such as widgets.example.com", &spec.resource)),
        };
        let path: Vec<String> = spec.pod_spec.split('.').map(str::to_owned).collect();
        if !path.iter().all(|part| text::is_word(part)) {
            return Err(refuse("podSpec", "a path such as spec.podSpec", &spec.pod_spec));
        }
        if let Some(label) = spec.name_label.as_ref().filter(|label| !validate::is_qualified(label)) {
            return Err(refuse("nameLabel", "the key of a label", label));
        }
        Ok(Self {
            name: spec.name.as_str().into(),
            plural: plural.to_owned(),
            group: group.to_owned(),
            path,
            matcher: Matcher::compile(spec.r#match.as_ref(), at)?,
            name_label: spec.name_label.clone(),
        })
    }

    /// The plural and the group.
    pub fn resource(&self) -> String {
        format!("{}.{}", self.plural, self.group)
    }

    /// Whether an object in a file is one of its resources. With no cluster to ask, a plural is taken to be regular.
    pub fn is_kind_of(&self, object: &Value) -> bool {
        let kind = json::string(object, &["kind"]).to_lowercase();
        let plurals = [format!("{kind}s"), format!("{kind}es"), format!("{}ies", kind.trim_end_matches('y')), kind];
        json::string(object, &["apiVersion"]).split('/').next() == Some(&self.group) && plurals.contains(&self.plural)
    }

    /// The name of the resource that a pod belongs to.
    ///
    /// `owners` is the pod's chain of owners, or `None` if it is not known yet. An operator's first
    /// pod can arrive before its workload is seen, and the workload usually has the resource's name.
    fn name_for<'a>(&self, pod: &'a Pod, kind: &str, owners: Option<&'a [Owner]>) -> Option<&'a str> {
        if let Some(name) = self.name_label.as_ref().and_then(|label| pod.metadata.labels.get(label)) {
            return Some(name);
        }
        let Some(owners) = owners else {
            return pod.owner().map(|owner| owner.name.as_str());
        };
        let is_ours = |owner: &&Owner| owner.kind == kind && owner.api_version.split('/').next() == Some(&self.group);
        owners.iter().find(is_ours).map(|owner| owner.name.as_str())
    }
}

/// What a fragment asks for the pod or for one container.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Asked {
    pub settings: Vec<Setting>,
    /// Values that no pod could hold, each with the reason.
    pub invalid: Vec<(Path, String)>,
}

/// One resource's fragment.
#[derive(Debug, Clone, PartialEq)]
pub struct Fragment {
    pub source: Arc<str>,
    /// The resource that holds it.
    pub holder: Owner,
    /// Where it is in the resource, such as `spec.podSpec`.
    pub path: String,
    pub spec: Value,
    pub pod: Asked,
    pub containers: Vec<(String, Asked)>,
}

/// A field's value as a baseline would hold it, if a baseline could.
fn checked(on_pod: bool, path: &Path, value: &Value) -> Result<(Key, Value), String> {
    let mut tree = Value::Null;
    json::set(&mut tree, path.segments(), value.clone());
    let none = json!({});
    let root = &path.segments()[0];
    let typed = match (on_pod, root.as_str()) {
        (true, "resources") => parse::extract::<Resources>(&none, &tree[root]).map(|typed| json!({root: typed})),
        (true, _) => parse::extract::<PodSecurity>(&none, &tree[root]).map(|typed| json!({root: typed})),
        (false, _) => parse::extract::<ContainerValues>(&none, &tree).map(|typed| json!(typed)),
    };
    let mut typed = typed.map_err(|invalid| invalid.problem)?;
    json::strip_nulls(&mut typed);
    let normal = json::get(&typed, path.segments()).unwrap_or(value);
    let key = Key::find(path).ok_or_else(|| with_value("unknown field", value))?;
    key.validate(normal).map_err(|problem| with_value(&problem, value))?;
    Ok((key, normal.clone()))
}

fn asked(on_pod: bool, holder: &Value, origin: &Origin) -> Asked {
    let mut asked = Asked::default();
    for (path, value) in setting::values_in(holder).into_iter().filter(|(path, _)| path.segments()[0] != "metadata") {
        match checked(on_pod, &path, &value) {
            Ok((key, value)) => asked.settings.push(Setting::new(on_pod, key, value, origin.clone())),
            Err(problem) => {
                let reported = Key::find(&path).map_or(path, |key| Path::clone(&key.as_reported()));
                asked.invalid.push((reported, problem));
            }
        }
    }
    asked
}

/// The source's name, and the name and the UID of the resource.
pub type FragmentId = (Arc<str>, String, String);

impl Fragment {
    /// What tells it from the other fragments of its namespace.
    pub fn id(&self) -> FragmentId {
        (self.source.clone(), self.holder.name.clone(), self.holder.uid.clone())
    }

    /// The fragment that a resource holds for a source. It is empty if the resource has none.
    pub fn read(source: &Source, resource: &Value) -> Self {
        let origin = Origin::Source(source.name.clone());
        let mut spec = json::get(resource, &source.path).cloned().unwrap_or_default();
        json::strip_nulls(&mut spec);
        let mut containers = Vec::new();
        for list in [List::Init, List::Regular] {
            for container in json::items(&spec, &[list.key()]) {
                containers.push((json::string(container, &["name"]).to_owned(), asked(false, container, &origin)));
            }
        }
        let text = |path: &[&str]| json::string(resource, path).to_owned();
        let holder = Owner {
            api_version: text(&["apiVersion"]),
            kind: text(&["kind"]),
            name: text(&["metadata", "name"]),
            uid: text(&["metadata", "uid"]),
            controller: true,
        };
        Self {
            source: source.name.clone(),
            holder,
            path: source.path.join("."),
            pod: asked(true, &spec, &origin),
            containers,
            spec,
        }
    }
}

/// The fragments of one source, by namespace and name.
#[derive(Debug, Default)]
struct SourceFragments {
    /// Whether its resources have been listed, or found not to exist.
    is_read: bool,
    /// The namespace and the name of each resource that cannot be decoded.
    undecodable: BTreeSet<(String, String)>,
    kind: String,
    fragments: HashMap<(String, String), Arc<Fragment>>,
}

/// Every fragment that is known, by source.
#[derive(Debug, Default)]
pub struct Catalog(HashMap<Arc<str>, SourceFragments>);

impl Catalog {
    /// Stores a resource's fragment, and says whether that changes anything.
    pub fn insert(&mut self, namespace: &str, fragment: Fragment) -> bool {
        let of_source = self.0.entry(fragment.source.clone()).or_default();
        let key = (namespace.to_owned(), fragment.holder.name.clone());
        let changed = of_source.fragments.get(&key).is_none_or(|known| **known != fragment);
        if changed {
            of_source.kind.clone_from(&fragment.holder.kind);
            of_source.fragments.insert(key, Arc::new(fragment));
        }
        changed
    }

    /// Forgets a source's fragments, except those whose namespace and name are to be kept.
    /// Returns the others.
    pub fn retain(&mut self, source: &str, keep: impl Fn(&(String, String)) -> bool) -> Vec<(String, String)> {
        let Some(of_source) = self.0.get_mut(source) else {
            return Vec::new();
        };
        of_source.fragments.extract_if(|key, _| !keep(key)).map(|(key, _)| key).collect()
    }

    /// Notes that the resource with this namespace and name cannot be decoded.
    pub fn set_undecodable(&mut self, source: &Arc<str>, key: (String, String)) {
        self.0.entry(source.clone()).or_default().undecodable.insert(key);
    }

    /// Takes that note back for the resources that `picks` picks, and returns their namespaces.
    pub fn clear_undecodable(&mut self, source: &str, picks: impl Fn(&(String, String)) -> bool) -> Vec<String> {
        let cleared = self
            .0
            .get_mut(source)
            .into_iter()
            .flat_map(|of_source| of_source.undecodable.extract_if(.., |key| picks(key)));
        cleared.map(|(namespace, _)| namespace).collect()
    }

    /// Notes whether a source's resources are known.
    pub fn set_read(&mut self, source: &Arc<str>, is_read: bool) {
        self.0.entry(source.clone()).or_default().is_read = is_read;
    }

    /// A source that is for this pod and has not been read, so that the pod's plan may be wrong.
    pub fn unread<'s>(&self, sources: &'s [Source], pod: &Pod, namespace: &str) -> Option<&'s Source> {
        let is_read = |of_source: &SourceFragments| {
            let next_undecodable = of_source.undecodable.range((namespace.to_owned(), String::new())..).next();
            of_source.is_read && next_undecodable.is_none_or(|(other, _)| other != namespace)
        };
        sources
            .iter()
            .find(|source| !self.0.get(&source.name).is_some_and(is_read) && source.matcher.matches(pod, namespace))
    }

    /// Every fragment, with its namespace.
    pub fn all(&self) -> impl Iterator<Item = (&str, &Arc<Fragment>)> {
        self.0
            .values()
            .flat_map(|of_source| &of_source.fragments)
            .map(|((namespace, _), fragment)| (namespace.as_str(), fragment))
    }

    /// The fragments for a pod. `owners` is its chain of owners, if that is known.
    pub fn for_pod(
        &self,
        sources: &[Source],
        pod: &Pod,
        namespace: &str,
        owners: Option<&[Owner]>,
    ) -> Vec<Arc<Fragment>> {
        let find = |source: &Source| {
            if !source.matcher.matches(pod, namespace) {
                return None;
            }
            let of_source = self.0.get(&source.name)?;
            let name = source.name_for(pod, &of_source.kind, owners)?;
            of_source.fragments.get(&(namespace.to_owned(), name.to_owned())).cloned()
        };
        sources.iter().filter_map(find).collect()
    }
}
