//! `check --inspect`: looks into running containers through `pods/exec`.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::Client;
use kube::api::{Api, AttachParams};
use tokio::io::AsyncReadExt;

use super::inspection::SCRIPT;
use super::{Inspection, ObservedContainer, PlannedContainer};
use crate::cluster::call;
use crate::pod::text;

/// The limits for one container.
const TIME_LIMIT: Duration = Duration::from_secs(20);
const OUTPUT_LIMIT: u64 = 256 << 10;

/// The error says why nothing was seen.
pub async fn inspect(client: &Client, namespace: &str, container: &ObservedContainer) -> Result<Inspection, String> {
    let ObservedContainer { planned, seen } = container;
    let pods: Api<Pod> = Api::namespaced(client.clone(), namespace);
    let mut replicas = seen.replicas_to_change(planned);
    let first = replicas.next().or(seen.running_in.as_deref()).ok_or("it is not running")?;
    let mut inspection = inspect_pod(&pods, first, planned).await?;
    for pod in replicas {
        let other = inspect_pod(&pods, pod, planned).await.map_err(|why| format!("in the pod {pod}, {why}"))?;
        inspection.volumes_of_other_replicas.push(other.volumes);
    }
    Ok(inspection)
}

async fn inspect_pod(pods: &Api<Pod>, pod: &str, planned: &PlannedContainer) -> Result<Inspection, String> {
    let command = ["sh", "-c", SCRIPT, "sh"].into_iter().chain(planned.data_paths.iter().map(String::as_str));
    let params = AttachParams::default().container(&planned.container.name).stderr(false);
    let mut process = call(pods.exec(pod, command.collect::<Vec<_>>(), &params))
        .await
        .map_err(|error| text::excerpt(&error.to_string(), 300))?;
    let stdout = process.stdout();
    let status = process.take_status();
    let mut output = Vec::new();
    let run = async {
        let is_whole = stdout?.take(OUTPUT_LIMIT).read_to_end(&mut output).await.ok()? < OUTPUT_LIMIT as usize;
        if !is_whole {
            return None;
        }
        status?.await?.message
    };
    let message = tokio::time::timeout(TIME_LIMIT, run).await;
    process.abort();
    Inspection::read(&String::from_utf8_lossy(&output)).ok_or_else(|| match message {
        Ok(Some(message)) if message.contains("not found") => "its image has no shell".to_owned(),
        Ok(Some(message)) => text::excerpt(&message, 300),
        Ok(None) => "no process could be listed from its shell".to_owned(),
        Err(_) => format!("it did not answer within {}", humantime::format_duration(TIME_LIMIT)),
    })
}
