//! Reports an owner that keeps replacing mended pods.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use serde_json::json;

use crate::cluster::owners::Owners;
use crate::live::LivePod;
use crate::live::churn::{Churn, Replacement};
use crate::live::start::TRY_FIRST;
use crate::mend::Record;
use crate::pod::{Owner, WRITABLE_PATHS};
use crate::server::controller::Shared;
use crate::server::events::{Reason, Report, Subject};

pub(super) struct Loops {
    churn: Churn,
    /// The last owner that was asked for. Lists are in the order of names, so its pods come together.
    last: Option<Arc<Subject>>,
}

async fn generation(owners: &mut Owners, owner: &Subject) -> Option<i64> {
    owners.get(&owner.namespace, &owner.object).await.ok()??["metadata"]["generation"].as_i64()
}

fn note(live: &LivePod, owner: &Owner) -> String {
    let pod = live.view();
    let record = Record::of(&pod);
    let keys = record.0.iter().map(|line| &line.field.key);
    let groups: BTreeSet<&str> = keys
        .filter_map(
            |key| if key.field().section.is_list() { Some(WRITABLE_PATHS) } else { Some(key.segments().first()?) },
        )
        .collect();
    let containers: Vec<&str> = pod.spec.containers.iter().take(1).map(|container| container.name.as_str()).collect();
    let rule = json!({
        "name": format!("leave-{}", crate::pod::text::clipped(&owner.name, 80)),
        "match": {"namespaces": [live.namespace()], "ownerKinds": [owner.kind], "containers": containers},
        "skipPod": true,
    });
    format!(
        "{} {} keeps replacing mended pods although its spec has not changed, perhaps because they differ from \
         the pods that it submitted. {TRY_FIRST}To stop mending them, add this rule to the baseline file: \
         {rule}. Before you skip the whole pod, try `skipFields` in place of `skipPod`, with each of these in \
         turn: {}.",
        owner.kind,
        owner.name,
        groups
            .into_iter()
            .map(|group| if group == "metadata" { "labels, annotations" } else { group })
            .collect::<Vec<_>>()
            .join(", ")
    )
}

impl Loops {
    pub fn new() -> Self {
        Self { churn: Churn::new(), last: None }
    }

    /// An owner as a subject, shared with the pod before if it has the same one.
    pub fn subject(&mut self, namespace: &str, owner: &Owner) -> Arc<Subject> {
        let same = self.last.take().filter(|last| last.object == *owner && last.namespace == namespace);
        self.last.insert(same.unwrap_or_else(|| Subject::new(namespace, owner.clone()))).clone()
    }

    /// A mended pod was created. Returns its replacement if it replaces another.
    pub async fn pod_created(&mut self, owners: &mut Owners, owner: &Subject) -> Option<Replacement> {
        let at = Instant::now();
        if self.churn.pod_created(&owner.object.uid, at) {
            Some(Replacement { at, generation: generation(owners, owner).await })
        } else {
            None
        }
    }

    /// A mended pod was deleted.
    pub async fn pod_deleted(
        &mut self,
        shared: &Shared,
        owners: &mut Owners,
        live: &LivePod,
        owner: &Arc<Subject>,
        replacement: Option<Replacement>,
    ) {
        // Evictions, preemptions and lost nodes are not the owner's doing.
        if live.is_disrupted() {
            return;
        }
        let uid = &owner.object.uid;
        let now = Instant::now();
        self.churn.pod_deleted(uid, now);
        if let Some(replacement) = replacement.filter(|replacement| now.duration_since(replacement.at) < Churn::WINDOW)
            && self.churn.replacement_deleted(uid, replacement, generation(owners, owner).await, now)
        {
            shared.events.send(Report::new(owner, Reason::RecreateLoop, &note(live, &owner.object)));
        }
    }
}
