//! Reads a pod from a manifest, which no API server has checked yet.

use k8s_openapi::api::core::v1::{PodSecurityContext, SecurityContext};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{List, MAX_CONTAINERS, Place, Pod, Quantity, json};
use crate::pod::text;

/// A field that the API server would not accept either.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {problem}")]
pub struct BadField {
    pub path: String,
    pub problem: String,
}

impl BadField {
    /// The same problem, seen from an enclosing object.
    #[must_use]
    pub fn below(self, parent: &str) -> Self {
        let path = [parent, &self.path].into_iter().filter(|part| !part.is_empty());
        Self { path: path.collect::<Vec<_>>().join("."), ..self }
    }
}

fn decode<T: DeserializeOwned>(value: &Value) -> Result<T, BadField> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let path = text::printable(error.path().to_string().trim_start_matches('.')).into_owned();
        // serde quotes the value, which in `env` can be a password.
        let problem = match path.contains(".env") {
            true => "expected `env` to be a list of maps, each with a `name` and a `value` or a `valueFrom`".to_owned(),
            false => text::excerpt(&error.inner().to_string(), 300),
        };
        BadField { path, problem }
    })
}

/// Refuses a list where a patch needs a map. serde would read a struct from either.
fn check_maps(manifest: &Value) -> Result<(), BadField> {
    let containers = List::ALL.into_iter().flat_map(|list| {
        let items = json::items(manifest, &["spec", list.key()]).iter().enumerate();
        items.map(move |(index, container)| (format!("spec.{}[{index}]", list.key()), container))
    });
    let parts = ["metadata", "spec"].map(|key| (key.to_owned(), &manifest[key]));
    match [(String::new(), manifest)].into_iter().chain(parts).chain(containers).find(|(_, value)| value.is_array()) {
        Some((path, list)) => Err(BadField { path, problem: format!("expected a map, found {}", json::shown(list)) }),
        None => Ok(()),
    }
}

fn check_resources(resources: &Value) -> Result<(), BadField> {
    type Amounts = serde_json::Map<String, Value>;
    #[derive(serde::Deserialize)]
    struct Resources {
        #[serde(default)]
        requests: Amounts,
        #[serde(default)]
        limits: Amounts,
    }
    let Some(Resources { requests, limits }) = decode(resources)? else {
        return Ok(());
    };
    for (side, amounts) in [("requests", requests), ("limits", limits)] {
        for (name, amount) in amounts {
            Quantity::from_json(&amount).map_err(|error| BadField {
                path: format!("{side}.{}", text::name(&name)),
                problem: format!("{} is {error}", json::shown(&amount)),
            })?;
        }
    }
    Ok(())
}

impl Pod {
    /// Reads a pod or a pod template, and checks the types of the fields that podmend judges.
    pub fn from_manifest(manifest: &Value) -> Result<Self, BadField> {
        let mut manifest = manifest.clone();
        json::strip_nulls(&mut manifest);
        check_maps(&manifest)?;
        let pod: Self = decode(&manifest)?;
        if pod.spec.containers.is_empty() {
            return Err(BadField {
                path: "spec.containers".to_owned(),
                problem: "a pod needs at least one container".to_owned(),
            });
        }
        if pod.containers().count() > MAX_CONTAINERS {
            let problem = format!("the pod exceeds the limit of {MAX_CONTAINERS} containers");
            return Err(BadField { path: "spec.containers".to_owned(), problem });
        }
        for place in pod.places() {
            let at = |key| {
                let path = pod.path(place, super::Path::new([key])).to_string();
                move |error: BadField| error.below(&path).below("spec")
            };
            match place {
                Place::Pod => decode::<Option<PodSecurityContext>>(pod.security_context(place)).map(drop),
                Place::Container(..) => decode::<Option<SecurityContext>>(pod.security_context(place)).map(drop),
            }
            .map_err(at("securityContext"))?;
            check_resources(pod.resources(place)).map_err(at("resources"))?;
        }
        Ok(pod)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(container: &str) -> String {
        let yaml = format!("spec: {{containers: [{container}]}}");
        Pod::from_manifest(&serde_saphyr::from_str(&yaml).unwrap()).unwrap_err().to_string()
    }

    #[test]
    fn a_bad_field_is_named_with_its_value() {
        assert_eq!(
            error("{name: db, resources: {limits: {memory: 2GB}}}"),
            r#"spec.containers[db].resources.limits.memory: "2GB" is not a quantity, such as 250m, 1.5 or 64Mi"#
        );
        assert_eq!(
            error("{name: db, securityContext: {runAsUser: root}}"),
            r#"spec.containers[db].securityContext.runAsUser: invalid type: string "root", expected i64"#
        );
        assert_eq!(error("[db]"), r#"spec.containers[0]: expected a map, found ["db"]"#);
        assert_eq!(error(""), "spec.containers: a pod needs at least one container");
    }
}
