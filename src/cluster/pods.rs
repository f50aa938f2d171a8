//! Requests about one pod that several features make.

use std::pin::pin;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::api::{Api, ApiResource, AttachParams, DynamicObject, ListParams, LogParams, PostParams};
use kube::{Client, Resource};
use serde_json::Value;

use super::{Error, call};
use crate::live::LivePod;
use crate::pod::text;

/// The most that is read of what a script prints.
const MAX_OUTPUT: u64 = 256 << 10;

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

/// Whether a dry run shows that the pod would be refused. A full quota may have room once the old pod has gone, and
/// the caller's own lack of a permission says nothing about the pod.
pub fn is_refused(error: &Error) -> bool {
    let message = error.to_string();
    error.is_refusal_of_object() && !message.contains("exceeded quota") && !message.contains("cannot create resource")
}

/// A refusal of a dry run, without the name that was made up for the pod.
pub fn without_generated_name(error: &Error) -> String {
    let message = error.to_string();
    let named = message.split_once("\"podmend-").and_then(|(_, rest)| rest.split_once(": "));
    named.map_or(message.as_str(), |(_, reason)| reason).to_owned()
}

/// A part of a container's log. Each number is one of lines.
#[derive(Clone, Copy)]
pub enum LogPart {
    Start,
    End(i64),
    EndOfPreviousRun(i64),
}

impl LogPart {
    pub fn end(lines: i64, is_previous: bool) -> Self {
        if is_previous { Self::EndOfPreviousRun(lines) } else { Self::End(lines) }
    }
}

pub async fn log(client: &Client, namespace: &str, pod: &str, container: &str, part: LogPart) -> Result<String, Error> {
    let lines = match part {
        LogPart::Start => None,
        LogPart::End(lines) | LogPart::EndOfPreviousRun(lines) => Some(lines),
    };
    let params = LogParams {
        container: Some(container.to_owned()),
        previous: matches!(part, LogPart::EndOfPreviousRun(_)),
        tail_lines: lines,
        limit_bytes: Some(lines.unwrap_or(0).max(256) << 10),
        ..LogParams::default()
    };
    let read = async {
        use futures::AsyncReadExt;
        let mut bytes = Vec::new();
        let stream = Api::<Pod>::namespaced(client.clone(), namespace).log_stream(pod, &params).await?;
        pin!(stream).read_to_end(&mut bytes).await.map_err(kube::Error::ReadEvents)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    call(read).await
}

/// Runs a shell script, which is followed by its arguments, and returns what it has printed within the limits.
///
/// The error says why it has printed nothing.
pub async fn run_script(
    client: &Client,
    namespace: &str,
    pod: &str,
    container: &str,
    script: &[&str],
    time_limit: Duration,
) -> Result<String, String> {
    let mut command = [&["sh", "-c"], script].concat();
    command.insert(command.len().min(3), "sh");
    let pods: Api<Pod> = Api::namespaced(client.clone(), namespace);
    let params = AttachParams::default().container(container).stderr(false);
    let started = call(pods.exec(pod, command, &params)).await;
    let mut process = started.map_err(|error| text::excerpt(&error.to_string(), 300))?;
    let stdout = process.stdout();
    let status = process.take_status();
    let mut output = Vec::new();
    let run = async {
        use tokio::io::AsyncReadExt;
        let length = stdout?.take(MAX_OUTPUT).read_to_end(&mut output).await.ok()?;
        if length as u64 == MAX_OUTPUT { None } else { status?.await?.message }
    };
    let message = tokio::time::timeout(time_limit, run).await;
    process.abort();
    match message {
        _ if !output.is_empty() => Ok(String::from_utf8_lossy(&output).into_owned()),
        Ok(Some(message)) if message.contains("not found") => Err("its image has no shell".to_owned()),
        Ok(Some(message)) => Err(text::excerpt(&message, 300)),
        Ok(None) => Err("its shell has printed nothing".to_owned()),
        Err(_) => Err(format!("it did not answer within {}", humantime::format_duration(time_limit))),
    }
}
