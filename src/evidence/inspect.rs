//! `check --inspect`: looks into running containers through `pods/exec`.

use std::time::Duration;

use futures::{StreamExt, stream};
use k8s_openapi::api::core::v1::Pod;
use kube::Client;
use kube::api::{Api, AttachParams};
use tokio::io::AsyncReadExt;

use crate::audit::evidence::{INSPECTION_SCRIPT, Inspection, Mending};
use crate::audit::row::Row;
use crate::cluster::call;
use crate::pod::text;

const CONCURRENCY: usize = 4;
/// The limits for one container.
const TIME_LIMIT: Duration = Duration::from_secs(20);
const OUTPUT_LIMIT: u64 = 256 << 10;

async fn inspect(pods: &Api<Pod>, pod: &str, mending: &Mending) -> Result<Inspection, String> {
    let command =
        ["sh", "-c", INSPECTION_SCRIPT, "sh"].into_iter().chain(mending.data_paths.iter().map(String::as_str));
    let params = AttachParams::default().container(&mending.container.name).stderr(false);
    let mut process = call(pods.exec(pod, command.collect::<Vec<_>>(), &params))
        .await
        .map_err(|error| text::excerpt(&error.to_string(), 300))?;
    let (stdout, status, mut output) = (process.stdout(), process.take_status(), Vec::new());
    let run = async {
        let is_whole = stdout?.take(OUTPUT_LIMIT).read_to_end(&mut output).await.ok()? < OUTPUT_LIMIT as usize;
        status.filter(|_| is_whole)?.await?.message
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

async fn inspect_row(client: &Client, row: &mut Row) {
    let (pods, title, mut notes) = (Api::namespaced(client.clone(), &row.namespace), row.title(), Vec::new());
    for ((name, _), container) in row.containers.iter_mut().filter(|(_, c)| !c.seen.works_as(&c.mending)) {
        let inspected = match &container.seen.running_in {
            Some(pod) => {
                tracing::info!("inspecting {title}");
                inspect(&pods, pod, &container.mending).await
            }
            None => Err("it is not running".to_owned()),
        };
        notes.push(match &inspected {
            Ok(inspection) => format!("container {} {}", text::name(name), inspection.describe()),
            Err(reason) => format!("container {} was not inspected: {reason}", text::name(name)),
        });
        container.seen.inspection = inspected.ok();
    }
    notes.into_iter().for_each(|note| row.note(note));
}

/// Looks into each container that podmend could stop and that does not yet run as mended, in one pod of its workload.
pub(super) async fn rows(client: &Client, rows: &mut [Row]) {
    stream::iter(rows).for_each_concurrent(CONCURRENCY, |row| inspect_row(client, row)).await;
}
