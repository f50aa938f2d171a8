//! Requests about one pod that several features make.

use k8s_openapi::api::core::v1::Pod;
use kube::api::{Api, ApiResource, DynamicObject, ListParams, PostParams};
use kube::{Client, Resource};
use serde_json::Value;

use super::{Error, call};
use crate::live::LivePod;

/// A pod with all of its fields. This is a list, so that it needs no permission to get pods.
pub async fn whole(client: &Client, namespace: &str, name: &str) -> Result<Option<Value>, Error> {
    let resource = ApiResource::erase::<Pod>(&());
    let api: Api<DynamicObject> = Api::namespaced_with(client.clone(), namespace, &resource);
    let mut found = call(api.list(&ListParams::default().fields(&format!("metadata.name={name}")))).await?;
    Ok(found.items.pop().map(|pod| super::to_json(pod, &resource)))
}

async fn post(client: &Client, namespace: &str, pod: &Value, params: &PostParams) -> Result<LivePod, Error> {
    let request = kube::core::Request::new(LivePod::url_path(&(), Some(namespace)));
    let request = request.create(params, pod.to_string().into_bytes());
    call(client.request(request.map_err(kube::Error::BuildRequest)?)).await
}

pub async fn create(client: &Client, namespace: &str, pod: &Value) -> Result<LivePod, Error> {
    post(client, namespace, pod, &PostParams::default()).await
}

/// The pod as the API server would store it.
pub async fn dry_run(client: &Client, namespace: &str, pod: &Value) -> Result<LivePod, Error> {
    post(client, namespace, pod, &PostParams { dry_run: true, field_manager: None }).await
}

/// A refusal of a dry run, without the name that was made up for the pod.
pub fn without_generated_name(error: &Error) -> String {
    let message = error.to_string();
    let named = message.split_once("\"podmend-").and_then(|(_, rest)| rest.split_once(": "));
    named.map_or(message.as_str(), |(_, reason)| reason).to_owned()
}
