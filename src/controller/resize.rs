//! Gives requests to a running pod.

use kube::api::{Api, Patch, PatchParams};
use serde_json::json;

use super::Shared;
use crate::assess::drift::MANAGER;
use crate::assess::{LivePod, resize};
use crate::cluster::{Error, call};
use crate::events::{self, Reason, Report, Subject};
use crate::mend::{Change, Record, annotate};
use crate::names;

/// Resizes a pod, adds the changes to its record, and returns it as it then is.
pub(super) async fn apply(shared: &Shared, live: &LivePod, changes: &[Change], hash: &str) -> Result<LivePod, Error> {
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
        tracing::warn!(namespace = live.namespace(), pod = live.name(), %error, "resized a pod, and could not add that to its record");
        resized
    }))
}
