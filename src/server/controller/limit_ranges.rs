//! Follows the cluster's LimitRanges, so that podmend gives no amount that one forbids.

use k8s_openapi::api::core::v1::LimitRange;
use kube::api::{Api, ApiResource, DynamicObject};
use kube::runtime::watcher::Config;
use serde_json::Value;

use super::Shared;
use crate::cluster::Item;
use crate::cluster::watch::{self, Change, ObjectKey};
use crate::server::cache::Affected;

/// Stores one LimitRange, or with a null `spec` removes it.
fn set(shared: &Shared, (namespace, name): ObjectKey, spec: &Value) {
    let all = &mut shared.cache.state_mut().limit_ranges;
    let ranges = all.entry(namespace.clone()).or_default();
    let before = ranges.clone();
    ranges.set(&name, spec);
    let has_changed = *ranges != before;
    if ranges.is_empty() {
        all.remove(&namespace);
    }
    if has_changed {
        shared.cache.announce(Affected::Namespace(namespace));
    }
}

fn known(shared: &Shared) -> Vec<ObjectKey> {
    let state = shared.cache.state();
    let of_namespace = state.limit_ranges.iter();
    of_namespace
        .flat_map(|(namespace, ranges)| ranges.names().map(|name| (namespace.clone(), name.to_owned())))
        .collect()
}

/// Keeps the LimitRanges in the cache. If they cannot be read, podmend works without them, and `prerequisites` says so.
pub async fn follow(shared: Shared) {
    let api: Api<Item<DynamicObject>> = Api::all_with(shared.client.clone(), &ApiResource::erase::<LimitRange>(&()));
    let mark_loaded = || shared.loaded.send_modify(|loaded| loaded.limit_ranges = true);
    let handle = |change: Change<'_, DynamicObject>| match change {
        Change::Applied(range) => set(&shared, watch::key(&range), &range.data["spec"]),
        Change::Deleted(key) => set(&shared, key, &Value::Null),
        Change::Undecodable(_) => {}
        Change::Listed(listed) => {
            let gone = known(&shared).into_iter().filter(|key| !listed.contains(key));
            gone.for_each(|key| set(&shared, key, &Value::Null));
            mark_loaded();
        }
        Change::Failed(_) => mark_loaded(),
    };
    watch::for_each(api, Config::default(), "limitranges", handle).await;
}
