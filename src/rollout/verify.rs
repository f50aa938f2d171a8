//! `rollout --verify`: runs the user's own test of a pod.

use std::process::{Command, Stdio};

use anyhow::Result;
use tokio::time::{Instant, sleep};

use super::{POLL, Rollout};
use crate::live::LivePod;

/// Returns how the test has failed, if there is one and it has. The Lease is renewed while it runs.
pub(super) async fn failure(rollout: &mut Rollout<'_>, live: &LivePod) -> Result<Option<String>> {
    let Some(script) = &rollout.options.verify else { return Ok(None) };
    let mut command = Command::new("sh");
    command.arg("-c").arg(script).stdin(Stdio::null()).stdout(std::io::stderr());
    command.env("PODMEND_POD", live.name()).env("PODMEND_POD_NAMESPACE", rollout.namespace);
    // Ctrl-C would otherwise end the test, and a pod that works would be rolled back.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    tracing::info!("verifying {}", live.name());
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => return Ok(Some(format!("sh could not be started: {error}"))),
    };
    let limits = rollout.options.limits;
    let deadline = Instant::now() + limits.timeout;
    let ending = loop {
        if let Some(status) = child.try_wait()? {
            return Ok((!status.success()).then(|| status.to_string()));
        }
        if Instant::now() >= deadline {
            break Ok(Some(limits.timed_out("it had not ended")));
        }
        if let Err(error) = rollout.journal.renew().await {
            break Err(error);
        }
        sleep(POLL).await;
    };
    child.kill()?;
    child.wait()?;
    ending
}
