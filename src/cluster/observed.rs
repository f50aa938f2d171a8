//! What podmend has seen of the cluster's other admission plugins. Its replicas and its commands share it in a ConfigMap.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::Client;
use kube::api::{Api, ObjectMeta, PostParams};
use serde_json::{Value, json};

use super::{Error, NAME, call};
use crate::namespace::observed::Observed;
use crate::pod::names;

pub const CONFIG_MAP: &str = "podmend-observed";

/// A user who may not read the ConfigMap is taken to know nothing.
pub async fn read(client: &Client, own_namespace: &str) -> Observed {
    let api: Api<ConfigMap> = Api::namespaced(client.clone(), own_namespace);
    let stored = call(api.get_opt(CONFIG_MAP)).await.ok().flatten();
    Observed::read(&stored.and_then(|map| map.data).unwrap_or_default())
}

/// Changes the stored observations. If another replica comes first, this fails with a conflict.
pub async fn update(client: &Client, own_namespace: &str, change: impl FnOnce(&mut Observed)) -> Result<(), Error> {
    let api: Api<ConfigMap> = Api::namespaced(client.clone(), own_namespace);
    let stored = call(api.get_opt(CONFIG_MAP)).await?;
    let before = Observed::read(&stored.as_ref().and_then(|map| map.data.clone()).unwrap_or_default());
    let mut after = before.clone();
    change(&mut after);
    if after == before {
        return Ok(());
    }
    if let Some(mut map) = stored {
        map.data.get_or_insert_default().extend(after.write());
        return call(api.replace(CONFIG_MAP, &PostParams::default(), &map)).await.map(drop);
    }
    let labels = BTreeMap::from([("app.kubernetes.io/name".to_owned(), NAME.to_owned())]);
    let metadata = ObjectMeta { name: Some(CONFIG_MAP.to_owned()), labels: Some(labels), ..ObjectMeta::default() };
    let map = ConfigMap { metadata, data: Some(after.write()), ..ConfigMap::default() };
    let manager = format!("{NAME}-{}", jiff::Timestamp::now().as_nanosecond());
    super::create_by_name(&api, CONFIG_MAP, &map, &manager).await.map(drop)
}

/// What a dry run submits to Pod Security Admission. Nothing is stored.
#[derive(Debug, Clone, Copy)]
pub enum Probe {
    /// It needs no permission to run anything, and draws a warning where a pod would be refused.
    PodTemplate,
    Pod,
}

/// Whether Pod Security Admission refuses or warns about a pod that does not meet `restricted`. `None` if the dry run
/// failed for another reason.
async fn is_objected_to(client: &Client, namespace: &str, probe: Probe, runtime_class: Option<&str>) -> Option<bool> {
    let spec = json!({"runtimeClassName": runtime_class, "containers": [{"name": "probe", "image": "probe.invalid"}]});
    let metadata = json!({"generateName": "podmend-probe-"});
    let (plural, object): (_, Value) = match probe {
        Probe::PodTemplate => ("podtemplates", json!({"metadata": metadata, "template": {"spec": spec}})),
        Probe::Pod => {
            let mut pod = json!({"metadata": metadata, "spec": spec});
            pod["metadata"]["annotations"] = json!({names::SKIP: "true"});
            ("pods", pod)
        }
    };
    let request = kube::core::Request::new(format!("/api/v1/namespaces/{namespace}/{plural}"));
    let dry_run = PostParams { dry_run: true, field_manager: None };
    let request = request.create(&dry_run, object.to_string().into_bytes()).ok()?;
    let (head, body) = call(client.send(request.map(Into::into))).await.ok()?.into_parts();
    let body = call(body.collect_bytes()).await.ok()?;
    let warnings = head.headers.get_all(http::header::WARNING).iter().map(http::HeaderValue::as_bytes);
    let mut texts = warnings.chain([&body[..]]).map(String::from_utf8_lossy);
    if texts.any(|text| text.contains("violate PodSecurity") || text.contains("violates PodSecurity")) {
        return Some(true);
    }
    // A pod that podmend has mended all the same says nothing.
    let is_mended = String::from_utf8_lossy(&body).contains(names::INJECTED);
    (head.status.is_success() && !is_mended).then_some(false)
}

/// For each RuntimeClass for which a dry run in this namespace tells, whether Pod Security Admission exempts it.
///
/// A class is exempt if the objection to a pod goes once the pod names that class.
pub async fn exemptions(client: &Client, namespace: &str, probe: Probe, classes: &[String]) -> BTreeMap<String, bool> {
    let mut exemptions = BTreeMap::new();
    if !classes.is_empty() && is_objected_to(client, namespace, probe, None).await == Some(true) {
        for class in classes {
            let is_objected_to = is_objected_to(client, namespace, probe, Some(class)).await;
            exemptions.extend(is_objected_to.map(|is_objected_to| (class.clone(), !is_objected_to)));
        }
    }
    exemptions
}
