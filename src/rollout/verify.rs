//! `rollout --verify`: runs the user's own test of a pod.

use std::process::{Child, Command, Stdio};

use anyhow::Result;
use tokio::time::{Instant, sleep};

use super::{POLL, Rollout};
use crate::live::LivePod;

/// The shell that runs a test. If that has not ended when this is dropped, all of its processes are killed.
struct Test(Child);

impl Drop for Test {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            let _ = Command::new("sh").args(["-c", &format!("kill -s KILL -- -{}", self.0.id())]).status();
            let _ = self.0.kill();
            let _ = self.0.wait();
        }
    }
}

/// Returns how the test has failed, if there is one and it has. The Lease is renewed while it runs.
pub(super) async fn failure(rollout: &mut Rollout<'_>, live: &LivePod) -> Result<Option<String>> {
    let Some(script) = &rollout.options.verify else { return Ok(None) };
    let mut command = Command::new("sh");
    command.arg("-c").arg(script).stdin(Stdio::null()).stdout(std::io::stderr());
    command.env("PODMEND_POD", live.name()).env("PODMEND_NAMESPACE", rollout.namespace);
    // Ctrl-C would otherwise end the test, and a pod that works would be rolled back.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    tracing::info!("verifying {}", live.name());
    let mut test = match command.spawn() {
        Ok(child) => Test(child),
        Err(error) => return Ok(Some(format!("sh could not be started: {error}"))),
    };
    let limits = rollout.options.limits;
    let deadline = Instant::now() + limits.timeout;
    while Instant::now() < deadline {
        if let Some(status) = test.0.try_wait()? {
            return Ok((!status.success()).then(|| status.to_string()));
        }
        rollout.journal.renew().await?;
        sleep(POLL).await;
    }
    Ok(Some(limits.timed_out("it had not ended")))
}
