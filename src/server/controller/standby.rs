//! Keeps a MutatingAdmissionPolicy in step with the baseline in force. It acts only while podmend is down.

use std::collections::BTreeSet;
use std::time::Duration;

use k8s_openapi::api::rbac::v1::ClusterRole;
use kube::Resource;
use kube::api::{Api, DeleteParams, Patch, PatchParams};
use serde_json::json;

use super::{Shared, reload};
use crate::cluster::policies::Policies;
use crate::cluster::{Backoff, Error, NAME, call};
use crate::policy::{self, STANDBY, Target};
use crate::server::events::{Held, Reason, Report};

/// How often to see that the policy has not been deleted or edited, and whether the cluster has gained the API.
const POLL: Duration = Duration::from_secs(60);
const STATES: [&str; 4] = ["ready", "unsupported", "too-large", "failing"];

#[derive(Debug, PartialEq)]
enum State {
    /// With the hash of its baseline.
    Ready(String),
    Unsupported,
    TooLarge(String),
    Failing(String),
}

/// An outdated policy could give a pod what the baseline in force holds back.
async fn remove(api: &Policies) -> Result<(), Error> {
    for api in [&api.bindings, &api.policies] {
        match call(api.delete(STANDBY, &DeleteParams::default())).await {
            Err(error) if error.code() != Some(404) => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

fn exempt_runtime_classes(shared: &Shared) -> BTreeSet<String> {
    shared.cache.state().observed.exempt_runtime_classes.clone()
}

/// Waits until the policy would be another than it is with this baseline and these exemptions.
async fn until_outdated(shared: &Shared, hash: &str, exempt: &BTreeSet<String>) {
    let mut changes = shared.cache.changes();
    while shared.cache.baseline().hash == hash && exempt_runtime_classes(shared) == *exempt {
        let _ = changes.recv().await;
    }
}

async fn write(shared: &Shared, service: &str) -> Result<State, Error> {
    let Some(api) = Policies::discover(&shared.client).await? else {
        return Ok(State::Unsupported);
    };
    let baseline = shared.cache.baseline();
    let server = shared.cache.state().server;
    let exempt_runtime_classes = &exempt_runtime_classes(shared);
    let target = Target {
        api_version: api.version,
        server,
        own_namespace: &shared.own_namespace,
        enforced_by_default: shared.enforced_by_default,
        exempt_runtime_classes,
        standby_for: Some(service),
    };
    let compiled = match policy::compile(&baseline, &target) {
        Ok(compiled) => compiled,
        Err(error) => return remove(&api).await.map(|()| State::TooLarge(error.to_string())),
    };
    // The chart has this ClusterRole only while the standby is on, so the garbage collector removes both objects
    // when it is turned off or podmend is uninstalled.
    let role = call(Api::<ClusterRole>::all(shared.client.clone()).get_opt(STANDBY)).await?;
    let owners: Vec<_> = role.and_then(|role| role.owner_ref(&())).into_iter().collect();
    for (api, mut object) in [(&api.policies, compiled.policy), (&api.bindings, compiled.binding)] {
        object["metadata"]["ownerReferences"] = json!(owners);
        call(api.patch(STANDBY, &PatchParams::apply(NAME).force(), &Patch::Apply(object))).await?;
    }
    Ok(State::Ready(baseline.hash.clone()))
}

/// Logs a new state and sets its metric. Returns the note for an Event, if it calls for one.
fn enter(shared: &Shared, state: &State) -> Option<String> {
    let (name, problem) = match state {
        State::Ready(hash) => {
            let limits = policy::limits(&shared.cache.baseline()).join("; ");
            tracing::info!(baseline = hash, limits, "the standby policy is ready");
            ("ready", None)
        }
        State::Unsupported => {
            tracing::info!("there is no standby policy, since the cluster does not serve MutatingAdmissionPolicy");
            ("unsupported", None)
        }
        State::TooLarge(error) => ("too-large", Some(format!("There is no standby policy, since {error}."))),
        State::Failing(error) => ("failing", Some(format!("The standby policy may be missing or outdated: {error}."))),
    };
    for known in STATES {
        shared.metrics.standby_state.get_or_create(&[("state", known)]).set((known == name).into());
    }
    problem.inspect(|problem| tracing::error!("{problem}"))
}

pub(super) async fn run(shared: &Shared) {
    let Some(service) = &shared.standby else {
        return std::future::pending().await;
    };
    shared.until_loaded().await;
    let mut backoff = Backoff::new("writing the standby policy");
    let mut last = None;
    let mut _held = None::<Held>;
    loop {
        let baseline = shared.cache.baseline();
        let exempt = exempt_runtime_classes(shared);
        let result = write(shared, service).await;
        let pause = backoff.pace(&result.as_ref().map(drop), POLL);
        let state = result.unwrap_or_else(|error| State::Failing(error.to_string()));
        if last.as_ref() != Some(&state) {
            _held = match enter(shared, &state) {
                Some(note) => reload::subject(shared)
                    .await
                    .ok()
                    .map(|subject| shared.events.hold(Report::new(&subject, Reason::Unreconciled, &note))),
                None => None,
            };
            last = Some(state);
        }
        let _ = tokio::time::timeout(pause, until_outdated(shared, &baseline.hash, &exempt)).await;
    }
}
