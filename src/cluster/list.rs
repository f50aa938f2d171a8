//! Lists objects in pages, so that only a few are in memory.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use futures::channel::mpsc;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use kube::api::{Api, ListParams};
use kube::core::{ObjectList, Request};
use kube::{Client, Resource};
use serde::de::DeserializeOwned;

use super::{Error, Item, call};

/// How often one list starts again before its error is returned.
const MAX_RESTARTS: u8 = 3;

struct Pager {
    client: Client,
    url: Request,
    params: ListParams,
    is_done: bool,
    restarts: u8,
    /// Hashes of the UIDs that have been returned, so that a list that starts again returns none twice.
    returned: HashSet<u64>,
    hasher: RandomState,
}

impl Pager {
    async fn request<K: Clone + DeserializeOwned>(&mut self) -> Result<ObjectList<Item<K>>, Error> {
        loop {
            let request = self.url.list(&self.params).map_err(kube::Error::BuildRequest)?;
            match call(self.client.request(request)).await {
                // etcd has compacted the revision that the list began at.
                Err(error) if error.code() == Some(410) && self.restarts < MAX_RESTARTS => {
                    self.restarts += 1;
                    self.params.continue_token = None;
                }
                other => return other,
            }
        }
    }

    async fn next<K: Resource + Clone + DeserializeOwned>(mut self) -> Result<Option<(Vec<Item<K>>, Self)>, Error> {
        if self.is_done {
            return Ok(None);
        }
        let mut page = self.request::<K>().await?;
        self.params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        self.is_done = self.params.continue_token.is_none();
        page.items
            .retain(|item| item.meta().uid.as_ref().is_none_or(|uid| self.returned.insert(self.hasher.hash_one(uid))));
        Ok(Some((page.items, self)))
    }
}

/// The pages of what is at a URL.
pub fn pages_at<K>(
    client: Client,
    url: Request,
    params: ListParams,
    size: u32,
) -> impl Stream<Item = Result<Vec<Item<K>>, Error>>
where
    K: Resource + Clone + DeserializeOwned,
{
    let params = params.limit(size);
    let returned = HashSet::new();
    let hasher = RandomState::new();
    stream::try_unfold(Pager { client, url, params, is_done: false, restarts: 0, returned, hasher }, Pager::next)
}

/// The same pages, of which the next is fetched while the caller works on one.
pub fn fetched_ahead<T: Send + 'static>(pages: impl Stream<Item = T> + Send + 'static) -> impl Stream<Item = T> {
    let (sender, receiver) = mpsc::channel(0);
    // It ends with the receiver.
    tokio::spawn(pages.map(Ok).forward(sender));
    receiver
}

/// The pages of a list.
pub fn pages<K>(api: Api<K>, params: ListParams, size: u32) -> impl Stream<Item = Result<Vec<Item<K>>, Error>>
where
    K: Resource + Clone + DeserializeOwned,
{
    let url = Request::new(api.resource_url());
    pages_at(api.into_client(), url, params, size)
}

/// Every object of a list. One that cannot be decoded is named in the log, and left out.
pub async fn list<K: Resource + Clone + DeserializeOwned>(api: Api<K>, params: ListParams) -> Result<Vec<K>, Error> {
    let url = api.resource_url().to_owned();
    let items = pages(api, params, 500).try_concat().await?;
    let decoded = |Item(item): Item<K>| item.inspect_err(|object| tracing::warn!("{url} has {object}")).ok();
    Ok(items.into_iter().filter_map(decoded).collect())
}

/// Every object of a list, for a caller that must not overlook any.
pub async fn list_whole<K: Resource + Clone + DeserializeOwned>(
    api: Api<K>,
    params: ListParams,
) -> Result<Vec<K>, Error> {
    let items = pages(api, params, 500).try_concat().await?;
    items.into_iter().map(|Item(item)| item.map_err(Error::Undecodable)).collect()
}
