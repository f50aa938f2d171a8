//! Gives requests to a running pod.

use std::collections::BTreeSet;
use std::time::Duration;

use kube::api::{Api, Patch, PatchParams};
use serde_json::json;
use tokio::time::Instant;

use super::Shared;
use crate::cluster::{Backoff, Error, call};
use crate::live::drift::MANAGER;
use crate::live::{LivePod, resize};
use crate::mend::{Change, Record, annotate};
use crate::pod::names;
use crate::server::events::{self, Reason, Report, Subject};

/// Resizes a pod, adds the changes to its record, and returns it as it then is.
async fn apply(shared: &Shared, live: &LivePod, changes: &[Change], hash: &str) -> Result<LivePod, Error> {
    let api: Api<LivePod> = Api::namespaced(shared.client.clone(), live.namespace());
    let params = PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() };
    let resized =
        call(api.patch_subresource("resize", live.name(), &params, &Patch::Strategic(resize::patch(live, changes))))
            .await?;
    let subject = Subject::new(live.namespace(), live.reference());
    for note in events::listed("Resized in place: ", changes.iter().map(ToString::to_string), ".") {
        shared.events.send(Report::new(&subject, Reason::Resized, &note));
    }

    // `pods/resize` drops annotations. `pods/status` keeps them, and cannot change what a pod runs.
    let mut pod = live.view();
    let kept = Record::of(&pod);
    annotate::extend(&mut pod, kept, changes, Some(hash), &[]);
    let annotations = json!({names::INJECTED: pod.annotation(names::INJECTED), names::CONFIG_HASH: pod.annotation(names::CONFIG_HASH)});
    let patch = Patch::Merge(json!({"metadata": {"uid": live.uid(), "annotations": annotations}}));
    Ok(call(api.patch_status(live.name(), &params, &patch)).await.unwrap_or_else(|error| {
        tracing::warn!(namespace = live.namespace(), pod = live.name(), %error, "resized a pod, but could not record that in its podmend.io/injected annotation");
        resized
    }))
}

/// How a resize went.
pub(super) enum Attempt {
    /// The API server judged it, and this is the pod if it agreed. It is not tried again.
    Made(Option<Box<LivePod>>),
    /// There was nothing to do, or it has to wait.
    NotMade,
    /// The pod has changed meanwhile.
    Outdated,
}

/// Resizes pods, and pauses while the API server or the right to do so is missing.
pub(super) struct Resizer {
    backoff: Backoff,
    /// When the pause ends, and the namespaces to look at again then.
    pub postponed: Option<(Instant, BTreeSet<String>)>,
}

impl Resizer {
    /// Longer than other back-offs, since each try lists a namespace.
    const PAUSE: Duration = Duration::from_secs(30);

    pub fn new() -> Self {
        Self { backoff: Backoff::new("resizing pods"), postponed: None }
    }

    pub async fn resize(&mut self, shared: &Shared, live: &LivePod, changes: &[Change], hash: &str) -> Attempt {
        if changes.is_empty() {
            return Attempt::NotMade;
        }
        if self.postponed.is_none() {
            match apply(shared, live, changes, hash).await {
                Ok(resized) => {
                    self.backoff.end();
                    return Attempt::Made(Some(Box::new(resized)));
                }
                Err(error) if error.is_conflict() => return Attempt::Outdated,
                Err(error)
                    if matches!(error.code(), None | Some(401 | 429 | 500..))
                        || error.to_string().contains("cannot patch") =>
                {
                    self.backoff.fail(&error);
                }
                Err(error) => {
                    tracing::info!(
                        namespace = live.namespace(),
                        pod = live.name(),
                        code = error.code(),
                        "a resize was refused, so the pod needs a restart"
                    );
                    return Attempt::Made(None);
                }
            }
        }
        self.postponed
            .get_or_insert_with(|| (Instant::now() + Self::PAUSE, BTreeSet::new()))
            .1
            .insert(live.namespace().to_owned());
        Attempt::NotMade
    }
}
