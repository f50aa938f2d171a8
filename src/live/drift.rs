//! Finds what was changed in a pod after admission.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry;
use serde_json::Value;

use super::LivePod;
use crate::mend::{Record, show};
use crate::pod::{List, Place, Pod, json, text};

/// The field manager of everything that podmend writes.
pub const MANAGER: &str = "podmend";

/// One changed field.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Drift {
    pub field: String,
    pub container: String,
    pub manager: Option<String>,
    pub new: String,
    /// `None` until it is known.
    pub old: Option<String>,
}

impl Drift {
    pub fn line(&self) -> String {
        let manager = self.manager.as_deref().map_or("an unknown field manager".into(), text::name);
        let old = self.old.as_deref().map_or("unknown".into(), text::name);
        format!("{} was changed to {} by {manager} (was {old})", self.field, text::name(&self.new))
    }
}

/// Each manager that owns something in a container, with what it owns there.
fn managers<'a>(live: &'a LivePod, list: List, name: &str) -> Vec<(&'a ManagedFieldsEntry, &'a Value)> {
    let list = format!("f:{}", list.key());
    let item = format!("k:{{\"name\":{}}}", Value::from(name));
    let entries = live.metadata.managed_fields.iter().flatten();
    entries
        .filter_map(|entry| Some((entry, json::get(&entry.fields_v1.as_ref()?.0, &["f:spec", &list, &item])?)))
        .collect()
}

/// The manager of a container's image, and whether it took the image over after the container was made.
///
/// The API server assigns field ownership before admission, so an image that a webhook rewrote is still owned by
/// the pod's creator.
fn image_manager(live: &LivePod, list: List, name: &str) -> Option<(String, bool)> {
    let managers = managers(live, list, name);
    let owns = |fields: &Value, field: &str| fields.get(field).is_some();
    let (entry, fields) = managers.iter().find(|(_, fields)| owns(fields, "f:image"))?;
    let creator_lost_it = (managers.iter().filter(|(entry, _)| entry.subresource.is_none()))
        .any(|(_, fields)| owns(fields, "f:name") && !owns(fields, "f:image"));
    Some((entry.manager.clone()?, creator_lost_it || !owns(fields, "f:name")))
}

/// The images that differ from `remembered`, or that a later manager set.
pub fn images<'a>(live: &LivePod, pod: &Pod, remembered: impl Fn(&str) -> Option<&'a str>) -> Vec<Drift> {
    let drift = |(place, container): (Place, &crate::pod::Container)| {
        let Place::Container(list, _) = place else { return None };
        let old = remembered(&container.name).filter(|old| *old != container.image);
        let (manager, came_later) = image_manager(live, list, &container.name).unzip();
        (old.is_some() || came_later == Some(true)).then(|| Drift {
            field: pod.path(place, crate::pod::Path::new(["image"])).to_string(),
            container: container.name.clone(),
            manager,
            new: container.image.clone(),
            old: old.map(str::to_owned),
        })
    };
    pod.containers().filter_map(drift).collect()
}

/// The requests that podmend set and that someone else has resized since.
pub fn requests(live: &LivePod, pod: &Pod) -> Vec<Drift> {
    let drift = |line: &crate::mend::Change| {
        let (resource, (list, name)) = (line.field.key.request()?, line.field.container.as_ref()?);
        let path = ["f:resources", "f:requests", &format!("f:{resource}")];
        let resized = |(entry, fields): &(&ManagedFieldsEntry, &Value)| {
            json::get(fields, &path).is_some() && (entry.subresource.is_some() || fields.get("f:name").is_none())
        };
        let (entry, _) = managers(live, *list, name).into_iter().find(resized)?;
        let new = pod.get(pod.place_of(&line.field)?, &line.field.key)?;
        (entry.manager.as_deref() != Some(MANAGER)).then(|| Drift {
            field: line.field.to_string(),
            container: name.clone(),
            manager: entry.manager.clone(),
            new: show(&line.field.key, &new).into_owned(),
            old: line.value.as_ref().map(|old| show(&line.field.key, old).into_owned()),
        })
    };
    Record::claimed(pod).0.iter().filter(|line| !line.holds_in(pod)).filter_map(drift).collect()
}
