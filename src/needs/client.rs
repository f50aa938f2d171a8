//! `check --inspect`: looks into running containers through `pods/exec`, and reads their logs.

use std::time::Duration;

use kube::Client;

use super::{Inspection, Listing, Mounter, inspection, listing};
use crate::cluster::pods;

/// The limit for one script.
const TIME_LIMIT: Duration = Duration::from_secs(20);
/// How much of a log is searched for permission errors.
pub const LOG_LINES: i64 = 2000;

/// The error says why nothing was seen.
pub async fn inspect(client: &Client, namespace: &str, pod: &str, container: &str) -> Result<Inspection, String> {
    let output = pods::run_script(client, namespace, pod, container, &[inspection::SCRIPT], TIME_LIMIT).await?;
    Inspection::read(&output).ok_or_else(|| "no process could be listed from its shell".to_owned())
}

/// The value that a running container got for a variable at its start. It is empty if the variable is not set.
pub async fn variable(
    client: &Client,
    namespace: &str,
    pod: &str,
    container: &str,
    name: &'static str,
) -> Result<String, String> {
    let script = format!("echo \"${name}\"");
    let output = pods::run_script(client, namespace, pod, container, &[&script], TIME_LIMIT).await?;
    Ok(output.trim_end_matches('\n').to_owned())
}

/// Lists a volume from the first of these containers that can. The error is that of the first.
pub async fn list(client: &Client, namespace: &str, mounters: &[&Mounter]) -> Result<Listing, String> {
    let mut first_error = None;
    for Mounter { pod, container, path } in mounters {
        let output = pods::run_script(client, namespace, pod, container, &[listing::SCRIPT, path], TIME_LIMIT).await;
        match output.and_then(|output| Listing::read(&output)) {
            Ok(listing) => return Ok(listing),
            Err(why) => first_error = first_error.or(Some(why)),
        }
    }
    Err(first_error.unwrap_or_else(|| "no running pod mounts it".to_owned()))
}
