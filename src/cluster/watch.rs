//! The one loop behind every watch.

use std::collections::HashSet;
use std::fmt::Debug;
use std::ops::ControlFlow;
use std::pin::pin;

use futures::{Stream, StreamExt};
use kube::Resource;
use kube::api::Api;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Config, Event, watcher};
use serde::de::DeserializeOwned;
use tracing::{Instrument, Span};

use super::{Backoff, Item, causes};

/// An object's namespace, which is empty if it has none, and its name.
pub type ObjectKey = (String, String);

/// What a watch tells its handler.
pub enum Change<'a, K> {
    /// An object was listed, created or changed.
    Applied(K),
    /// The same for an object that cannot be decoded, which has been logged.
    Undecodable(ObjectKey),
    Deleted(ObjectKey),
    /// A list is complete, and these are all the objects. Any other was deleted while the watch was down.
    Listed(&'a HashSet<ObjectKey>),
    /// The watch failed. Unless the handler ends it, it starts again after a back-off.
    Failed(watcher::Error),
}

pub fn key(object: &impl Resource) -> ObjectKey {
    (object.meta().namespace.clone().unwrap_or_default(), object.meta().name.clone().unwrap_or_default())
}

/// The span for all that is logged about one watch.
pub fn span(resource: &str) -> Span {
    tracing::info_span!("watch", resource)
}

/// A watch that backs off after a failure. An expired resourceVersion only calls for a new list, and is no failure.
fn stream<K>(api: Api<K>, config: Config) -> impl Stream<Item = watcher::Result<Event<K>>> + Send
where
    K: Resource + Clone + Debug + DeserializeOwned + Send + 'static,
{
    let has_expired =
        |event: &watcher::Result<_>| matches!(event, Err(watcher::Error::WatchError(status)) if status.code == 410);
    watcher(api, config).default_backoff().filter(move |event| std::future::ready(!has_expired(event)))
}

/// Logs the first failure of a series, and the recovery.
fn log_health<K>(backoff: &mut Backoff, event: &watcher::Result<Event<K>>) {
    match event {
        // This comes before the API server has answered.
        Ok(Event::Init) => {}
        Ok(_) => backoff.end(),
        Err(error) => drop(backoff.fail(&causes(error))),
    }
}

/// The events of a watch that never ends, for a caller that has other things to wait for too.
pub fn events<K>(api: Api<K>, config: Config, resource: &str) -> impl Stream<Item = Event<K>> + Send + use<K>
where
    K: Resource + Clone + Debug + DeserializeOwned + Send + 'static,
{
    let mut backoff = Backoff::new(format!("watching {resource}"));
    let events = stream(api, config).inspect(move |event| log_health(&mut backoff, event));
    events.filter_map(|event| std::future::ready(event.ok()))
}

fn applied<K: Resource>(item: Item<K>) -> Change<'static, K> {
    let key = key(&item);
    item.0.map_or_else(
        |object| {
            tracing::warn!(namespace = object.namespace(), "ignoring {object}");
            Change::Undecodable(key)
        },
        Change::Applied,
    )
}

/// Hands each change to `handle`, until that breaks with a result.
pub async fn until<K, R>(
    api: Api<Item<K>>,
    config: Config,
    resource: &str,
    mut handle: impl FnMut(Change<'_, K>) -> ControlFlow<R>,
) -> Option<R>
where
    K: Resource + Clone + Debug + DeserializeOwned + Send + 'static,
{
    let run = async {
        let mut events = pin!(stream(api, config));
        let mut backoff = Backoff::new(format!("watching {resource}"));
        let mut listed = HashSet::new();
        while let Some(event) = events.next().await {
            let flow = match event {
                Ok(Event::Init) => {
                    listed.clear();
                    continue;
                }
                Ok(Event::InitApply(object)) => {
                    listed.insert(key(&object));
                    handle(applied(object))
                }
                Ok(Event::InitDone) => handle(Change::Listed(&std::mem::take(&mut listed))),
                Ok(Event::Apply(object)) => handle(applied(object)),
                Ok(Event::Delete(object)) => handle(Change::Deleted(key(&object))),
                Err(error) => {
                    let text = causes(&error);
                    match handle(Change::Failed(error)) {
                        ControlFlow::Break(result) => return Some(result),
                        ControlFlow::Continue(()) => drop(backoff.fail(&text)),
                    }
                    continue;
                }
            };
            backoff.end();
            if let ControlFlow::Break(result) = flow {
                return Some(result);
            }
        }
        None
    };
    run.instrument(span(resource)).await
}

/// Hands each change to `handle`, for ever.
pub async fn for_each<K>(api: Api<Item<K>>, config: Config, resource: &str, mut handle: impl FnMut(Change<'_, K>))
where
    K: Resource + Clone + Debug + DeserializeOwned + Send + 'static,
{
    until::<K, ()>(api, config, resource, |change| {
        handle(change);
        ControlFlow::Continue(())
    })
    .await;
}
