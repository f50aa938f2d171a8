//! Follows the namespaces' labels, and the server's version.

use std::time::Duration;

use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;
use kube::api::{Api, PartialObjectMeta};
use kube::runtime::watcher::Config;

use super::Shared;
use crate::cluster::watch::{self, Change};
use crate::cluster::{self, Backoff, Item, call};
use crate::namespace::labels::{Mode, Policy, is_excluded};
use crate::pod::{names, text};
use crate::server::cache::Affected;
use crate::server::events::{Held, Reason, Report, Subject};
use crate::standards::Version;

/// An upgrade of the control plane changes what `latest` means.
const VERSION_POLL: Duration = Duration::from_secs(300);

fn set(shared: &Shared, name: &str, policy: Option<Policy>) {
    let mut state = shared.cache.state_mut();
    let old = match policy.clone() {
        Some(policy) => state.namespaces.insert(name.to_owned(), policy),
        None => state.namespaces.remove(name),
    };
    if old != policy {
        shared.cache.announce(Affected::Namespace(name.to_owned()));
    }
}

async fn read_version(shared: &Shared) -> Result<(), cluster::Error> {
    let version = Version::of_server(&call(shared.client.apiserver_version()).await?.git_version);
    if std::mem::replace(&mut shared.cache.state_mut().server, version) != version {
        shared.cache.announce(Affected::All);
    }
    Ok(())
}

async fn follow_labels(shared: &Shared) {
    let api: Api<Item<PartialObjectMeta<Namespace>>> = Api::all(shared.client.clone());
    let handle = |change: Change<'_, PartialObjectMeta<Namespace>>| match change {
        Change::Applied(namespace) => {
            set(shared, &namespace.name_any(), Some(Policy::new(&namespace, shared.enforced_by_default)));
        }
        Change::Deleted((_, name)) => set(shared, &name, None),
        Change::Listed(listed) => {
            let known: Vec<_> =
                shared.cache.state().namespaces.keys().map(|name| (String::new(), name.clone())).collect();
            known.iter().filter(|key| !listed.contains(*key)).for_each(|(_, name)| set(shared, name, None));
            shared.loaded.send_modify(|loaded| loaded.namespaces = true);
        }
        Change::Undecodable(_) | Change::Failed(_) => {}
    };
    watch::for_each(api, Config::default().labels(names::MODE), "namespaces", handle).await;
}

/// Keeps the namespaces and the server's version in memory.
pub async fn follow(shared: Shared) {
    let mut backoff = Backoff::new("reading the API server's version");
    while let Err(error) = read_version(&shared).await {
        tokio::time::sleep(backoff.fail(&error)).await;
    }
    backoff.end();
    let follow_version = async {
        let mut pause = VERSION_POLL;
        loop {
            tokio::time::sleep(pause).await;
            pause = backoff.pace(&read_version(&shared).await, VERSION_POLL);
        }
    };
    tokio::join!(follow_labels(&shared), follow_version);
}

/// Reports each namespace whose label asks for something that will not happen, or that has a hold.
pub(super) async fn report_namespaces(shared: &Shared) {
    let mut changes = shared.cache.changes();
    let mut _held: Vec<Held>;
    loop {
        let report = |(name, policy): (&String, &Policy)| {
            let note = match &policy.mode {
                Some(Mode::Unknown(value)) => {
                    format!(
                        "The label {} is {}, which is not a known mode, so podmend does nothing in this \
                         namespace. Remedy: set it to mend or dry-run.",
                        names::MODE,
                        text::quoted(value)
                    )
                }
                _ if is_excluded(name, &shared.own_namespace) => {
                    format!(
                        "podmend never mends kube-system or its own namespace. Remedy: remove the label {}.",
                        names::MODE
                    )
                }
                _ => {
                    let first = policy.holds.0.keys().next()?;
                    let more = policy.holds.0.len() - 1;
                    let more = if more > 0 {
                        format!(" The annotation {} lists {more} more.", names::HOLD)
                    } else {
                        String::new()
                    };
                    format!("{}.{more}", policy.holds.explain(first, name))
                }
            };
            Some(shared.events.hold(Report::new(
                &Subject::core(name, "Namespace", name, &policy.uid),
                Reason::Unreconciled,
                &note,
            )))
        };
        let held = shared.cache.state().namespaces.iter().filter_map(report).collect();
        _held = held;
        let _ = changes.recv().await;
    }
}
