//! Keeps operators' resources in memory, with the owners that lead from a pod to one.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;
use kube::ResourceExt;
use kube::api::{Api, ApiResource, DynamicObject, PartialObjectMeta};
use kube::runtime::watcher::{self, Config};
use tokio::sync::oneshot;
use tokio::task::{AbortHandle, JoinSet};

use super::Shared;
use crate::baseline::{Fragment, Source};
use crate::cluster::watch::{self, Change};
use crate::cluster::{self, Backoff, Item};
use crate::pod::Owner;
use crate::server::cache::Affected;
use crate::workload::{CONTROLLERS, WorkloadKind};

/// How often a resource that is absent or forbidden is tried again.
const RETRY: Duration = Duration::from_secs(10);
/// The longest wait after any other failure, since new pods lack their source's settings until it ends. A watch that
/// keeps failing just after its list waits for `RETRY` too, since each list has the leader look at pods again.
const RETRY_AFTER_FAILURE: Duration = Duration::from_secs(2);
/// The longest that readiness waits for sources. Admission without them is better than none.
const GRACE_PERIOD: Duration = Duration::from_secs(30);
const STATES: [&str; 4] = ["watching", "absent", "forbidden", "failing"];

/// Follows one source.
struct Follower {
    shared: Shared,
    source: Source,
    state: Option<&'static str>,
    /// Whether the last try got as far as a whole list.
    has_listed: bool,
    /// Dropped once it is known whether the source can be read.
    unsettled: Option<oneshot::Sender<()>>,
}

fn state_labels(source: &str, state: &str) -> [(&'static str, String); 2] {
    [("source", source.to_owned()), ("state", state.to_owned())]
}

/// While a namespace has a resource that cannot be decoded, its pods are not compared with their sources.
fn decodable_again(shared: &Shared, source: &str, picks: impl Fn(&(String, String)) -> bool) {
    let namespaces = shared.cache.state_mut().catalog.clear_undecodable(source, picks);
    namespaces.into_iter().for_each(|namespace| shared.cache.announce(Affected::Namespace(namespace)));
}

fn forget(shared: &Shared, source: &str, keep: impl Fn(&(String, String)) -> bool) {
    decodable_again(shared, source, |key| !keep(key));
    let gone = shared.cache.state_mut().catalog.retain(source, keep);
    gone.into_iter().for_each(|(namespace, name)| shared.cache.announce(Affected::Resource { namespace, name }));
}

impl Follower {
    fn enter(&mut self, state: &'static str, detail: &str) {
        self.unsettled.take_if(|_| state != "failing");
        if self.state.replace(state) == Some(state) {
            return;
        }
        for known in STATES {
            self.shared
                .metrics
                .source_state
                .get_or_create(&state_labels(&self.source.name, known))
                .set((known == state).into());
        }
        let source = &*self.source.name;
        let resource = self.source.resource();
        match state {
            "watching" | "absent" => tracing::info!(source, resource, state, "a source changed state"),
            _ => tracing::warn!(source, resource, state, error = detail, "a source changed state"),
        }
        // What was read before stays in use, but it may be outdated, and admission says so.
        let is_read = matches!(state, "watching" | "absent");
        self.shared.cache.state_mut().catalog.set_read(&self.source.name, is_read);
        if is_read {
            self.shared.cache.announce(Affected::All);
        }
        if state == "absent" {
            forget(&self.shared, source, |_| false);
        }
    }

    /// Watches until the first error, and returns it.
    async fn watch(&mut self, resource: &ApiResource) -> Option<watcher::Error> {
        let api: Api<Item<DynamicObject>> = Api::all_with(self.shared.client.clone(), resource);
        let name = self.source.resource();
        let handle = |change: Change<'_, DynamicObject>| {
            match change {
                Change::Applied(object) => {
                    let (namespace, name) = watch::key(&object);
                    let fragment = Fragment::read(&self.source, &cluster::to_json(object, resource));
                    decodable_again(&self.shared, &self.source.name, |known| {
                        (&known.0, &known.1) == (&namespace, &name)
                    });
                    if self.shared.cache.state_mut().catalog.insert(&namespace, fragment) {
                        self.shared.cache.announce(Affected::Resource { namespace, name });
                    }
                }
                Change::Undecodable(key) => {
                    self.shared.cache.state_mut().catalog.set_undecodable(&self.source.name, key)
                }
                Change::Deleted(key) => forget(&self.shared, &self.source.name, |known| *known != key),
                Change::Listed(listed) => {
                    forget(&self.shared, &self.source.name, |known| listed.contains(known));
                    self.enter("watching", "");
                    self.has_listed = true;
                }
                Change::Failed(error) => return ControlFlow::Break(error),
            }
            ControlFlow::Continue(())
        };
        watch::until(api, Config::default().page_size(100), &name, handle).await
    }

    async fn run(mut self) {
        let mut backoff = Backoff::new(format!("reading the source {}", self.source.name));
        loop {
            let start = Instant::now();
            match cluster::discover(&self.shared.client, &self.source.group, &self.source.plural).await {
                Ok(None) => self.enter("absent", ""),
                Err(error) => self.enter("failing", &error.to_string()),
                Ok(Some(resource)) => match self.watch(&resource).await {
                    Some(
                        watcher::Error::InitialListFailed(kube::Error::Api(status))
                        | watcher::Error::WatchStartFailed(kube::Error::Api(status))
                        | watcher::Error::WatchError(status),
                    ) => match status.code {
                        403 => self.enter("forbidden", &status.message),
                        // The version may be gone and not the resource, so discovery decides.
                        404 => {
                            tokio::time::sleep(Duration::from_secs(1)).await;
                            continue;
                        }
                        _ => self.enter("failing", &status.message),
                    },
                    other => {
                        self.enter("failing", &other.map(|error| crate::pod::text::causes(&error)).unwrap_or_default())
                    }
                },
            }
            if start.elapsed() > RETRY {
                backoff.end();
            }
            let longest = if std::mem::take(&mut self.has_listed) { RETRY } else { RETRY_AFTER_FAILURE };
            let is_failing = self.state == Some("failing");
            let pause = if is_failing { backoff.fail(&"the source is failing").min(longest) } else { RETRY };
            tokio::time::sleep(pause).await;
        }
    }
}

/// Keeps the owner of each workload of one kind.
async fn follow_owners(shared: Shared, kind: &'static WorkloadKind, unsettled: oneshot::Sender<()>) {
    let api: Api<Item<PartialObjectMeta<DynamicObject>>> =
        Api::all_with(shared.client.clone(), &cluster::resource_of(kind));
    // The UID of each workload of this kind that has an owner.
    let mut unsettled = Some(unsettled);
    let mut uids = HashMap::new();
    let handle = |change: Change<'_, PartialObjectMeta<DynamicObject>>| {
        let owners = &mut shared.cache.state_mut().owners;
        match change {
            Change::Applied(workload) => {
                let before = uids.remove(&watch::key(&workload)).and_then(|uid| owners.remove(&uid));
                // An operator can adopt a workload whose pods are already there.
                if unsettled.is_none() && before != Owner::of(&workload.metadata) {
                    shared.cache.announce(Affected::Resource {
                        namespace: workload.namespace().unwrap_or_default(),
                        name: workload.name_any(),
                    });
                }
                if let Some((uid, owner)) = workload.uid().zip(Owner::of(&workload.metadata)) {
                    uids.insert(watch::key(&workload), uid.clone());
                    owners.insert(uid, owner);
                }
            }
            Change::Deleted(key) => drop(uids.remove(&key).map(|uid| owners.remove(&uid))),
            Change::Listed(listed) => {
                uids.extract_if(|key, _| !listed.contains(key)).for_each(|(_, uid)| drop(owners.remove(&uid)));
                if unsettled.take().is_some() {
                    shared.cache.announce(Affected::All);
                }
            }
            Change::Undecodable(_) | Change::Failed(_) => {}
        }
    };
    watch::for_each(api, Config::default(), kind.plural, handle).await;
}

/// Runs a follower for each source of the baseline in force.
pub async fn follow(shared: Shared) {
    let mut baselines = shared.cache.baselines();
    let mut tasks = JoinSet::new();
    let mut owner_tasks = JoinSet::new();
    let mut running: HashMap<(Arc<str>, String, Vec<String>), AbortHandle> = HashMap::new();
    loop {
        let baseline = baselines.borrow_and_update().clone();
        let identity = |source: &Source| (source.name.clone(), source.resource(), source.path.clone());
        for ((name, ..), task) in
            running.extract_if(|known, _| !baseline.sources.iter().any(|source| identity(source) == *known))
        {
            task.abort();
            shared.cache.state_mut().catalog.set_read(&name, false);
            forget(&shared, &name, |_| false);
            for state in STATES {
                shared.metrics.source_state.remove(&state_labels(&name, state));
            }
        }
        while tasks.try_join_next().is_some() {}

        let mut settling = Vec::new();
        let mut signal = || {
            let (unsettled, settled) = oneshot::channel();
            settling.push(settled);
            unsettled
        };
        for source in &baseline.sources {
            running.entry(identity(source)).or_insert_with(|| {
                tasks.spawn(
                    Follower {
                        shared: shared.clone(),
                        source: source.clone(),
                        state: None,
                        has_listed: false,
                        unsettled: Some(signal()),
                    }
                    .run(),
                )
            });
        }
        if baseline.sources.is_empty() {
            owner_tasks.shutdown().await;
            shared.cache.state_mut().owners.clear();
        } else if owner_tasks.is_empty() {
            for kind in &CONTROLLERS {
                owner_tasks.spawn(follow_owners(shared.clone(), kind, signal()));
            }
        }
        // Until they have settled, a pod's plan would lack its source, and the pod would seem stale.
        shared.loaded.send_modify(|loaded| loaded.settling = !settling.is_empty());
        let _ = tokio::time::timeout(GRACE_PERIOD, join_all(settling)).await;
        shared.loaded.send_modify(|loaded| (loaded.sources, loaded.settling) = (true, false));
        if baselines.changed().await.is_err() {
            return;
        }
    }
}
