//! What a pod's containers have been through, as far as its status shows.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ContainerStatus;

use crate::live::LivePod;
use crate::live::status::{ends, has_succeeded, is_running};

pub fn restarts(live: &LivePod) -> i32 {
    live.statuses().fold(0, |sum, status| sum.saturating_add(status.restart_count))
}

/// The restarts that it will have had once each container that has crashed runs again.
pub fn crashes(live: &LivePod) -> i32 {
    let awaits_restart =
        |status: &&ContainerStatus| !is_running(status) && !has_succeeded(status) && ends(status).next().is_some();
    live.statuses().filter(awaits_restart).fold(restarts(live), |sum, _| sum.saturating_add(1))
}

/// Whether a container has crashed, and has yet to run for twice as long as it did then.
pub fn may_crash_again(live: &LivePod, now: Timestamp) -> bool {
    let is_too_early = |status: &ContainerStatus| {
        let crash = ends(status).next().filter(|end| end.exit_code != 0)?;
        let lifetime = crash.finished_at.as_ref()?.0.duration_since(crash.started_at.as_ref()?.0);
        let started = status.state.as_ref()?.running.as_ref()?.started_at.as_ref()?.0;
        let [lifetime, age] = [lifetime, now.duration_since(started)].map(|it| Duration::try_from(it).ok());
        Some(age.unwrap_or_default() / 2 < lifetime?)
    };
    live.statuses().any(|status| is_too_early(status) == Some(true))
}
