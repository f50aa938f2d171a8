//! Compares the log of a replacement with that of the old pod, since a pod that cannot write a file is often Ready.

use std::collections::BTreeMap;

use super::Rollout;
use super::decide::step::Step;
use crate::cluster::pods::LogPart;
use crate::live::{Assessment, LivePod};
use crate::needs::client::LOG_LINES;
use crate::needs::log::{KnownErrors, describe_error};
use crate::pod::text;

/// The Lease has room for this many different errors of one container. One with more keeps logging new ones anyway.
const MAX_KNOWN_ERRORS: usize = 200;

/// The permission errors that the old pod has in each container whose user changes.
///
/// A container whose log cannot be read is left out, since none of its errors is known to be new.
pub(super) async fn known_errors(
    rollout: &Rollout<'_>,
    live: &LivePod,
    old: &Assessment,
) -> BTreeMap<String, KnownErrors> {
    let mut known = BTreeMap::<String, KnownErrors>::new();
    for (container, _) in old.changed_uids().into_iter().filter(|(name, _)| live.is_container_running(name)) {
        // The replacement repeats what the old pod logged as it started, however long ago that was.
        let read = |part| rollout.client.log(live.name(), container, part);
        match futures::try_join!(read(LogPart::Start), read(LogPart::End(LOG_LINES))) {
            Ok((start, end)) => known.entry(container.to_owned()).or_default().add(&format!("{start}\n{end}")),
            Err(error) if error.is_forbidden() => tracing::warn!(
                "you lack the RBAC permission to get pods/log, so podmend cannot look for new permission errors"
            ),
            Err(error) => tracing::info!("cannot read the log of {}: {error}", live.name()),
        }
    }
    for (container, _) in known.extract_if(.., |_, errors| errors.count() > MAX_KNOWN_ERRORS) {
        let container = text::name(&container);
        tracing::warn!("container {container} of {} logs too many permission errors to tell a new one", live.name());
    }
    known
}

/// Why a replacement counts as failed, if it has logged a permission error that the old pod had not.
pub(super) async fn new_error(rollout: &Rollout<'_>, step: &Step, live: &LivePod) -> Option<String> {
    for (container, known) in &step.known_errors {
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
