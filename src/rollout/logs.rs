//! Compares the log of a replacement with that of the old pod, since a pod that cannot write a file is often Ready.

use std::collections::HashMap;

use super::Rollout;
use crate::cluster::pods::LogPart;
use crate::live::{Assessment, LivePod};
use crate::needs::client::LOG_LINES;
use crate::needs::log::{KnownErrors, describe_error};
use crate::pod::text;

/// The permission errors that the old pod had in each container whose user changes.
#[derive(Default)]
pub(super) struct OldLogs(HashMap<String, KnownErrors>);

impl OldLogs {
    /// A container whose log cannot be read is left out, since none of its errors is known to be new.
    pub async fn read(rollout: &Rollout<'_>, live: &LivePod, old: &Assessment) -> Self {
        let mut logs = Self::default();
        for (container, _) in old.changed_uids().into_iter().filter(|(name, _)| live.is_container_running(name)) {
            // The replacement repeats what the old pod logged as it started, however long ago that was.
            let read = |part| rollout.client.log(live.name(), container, part);
            match futures::try_join!(read(LogPart::Start), read(LogPart::End(LOG_LINES))) {
                Ok((start, end)) => logs.0.entry(container.to_owned()).or_default().add(&format!("{start}\n{end}")),
                Err(error) if error.is_forbidden() => tracing::warn!(
                    "you lack the RBAC permission to get pods/log, so podmend cannot look for new permission errors"
                ),
                Err(error) => tracing::info!("cannot read the log of {}: {error}", live.name()),
            }
        }
        logs
    }

    /// Why a replacement counts as failed, if it has logged a permission error that the old pod had not.
    pub async fn new_error(&self, rollout: &Rollout<'_>, live: &LivePod) -> Option<String> {
        for (container, known) in &self.0 {
            let log = rollout.client.log(live.name(), container, LogPart::End(LOG_LINES)).await.unwrap_or_default();
            if let Some(line) = known.other_in(&log) {
                return Some(format!(
                    "the replacement {} is Ready, but container {} has logged a new {}",
                    live.name(),
                    text::name(container),
                    describe_error(line)
                ));
            }
        }
        None
    }
}
