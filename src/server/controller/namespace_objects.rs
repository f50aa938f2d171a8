//! Follows the objects on which a pod's requests depend: LimitRanges, ResourceQuotas and HorizontalPodAutoscalers.
//!
//! If a kind cannot be read, podmend works without it, and `prerequisites` says so.

use std::collections::HashSet;
use std::time::Duration;

use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use k8s_openapi::api::core::v1::{LimitRange, ResourceQuota};
use kube::api::{Api, ApiResource, DynamicObject};
use kube::runtime::watcher::Config;
use serde_json::Value;
use tokio::sync::Notify;

use super::{Loaded, Shared};
use crate::cluster::state::ClusterState;
use crate::cluster::watch::{self, Change, ObjectKey};
use crate::cluster::{self, Item, autoscalers};
use crate::namespace::{Autoscaler, Quota};
use crate::server::cache::Affected;

/// How often to read the selectors of custom scale targets. An operator fills one in some time after its creation.
const SELECTOR_POLL: Duration = Duration::from_secs(30);

/// `store` stores one object, or removes it if it is null, and says whether the state has changed.
async fn follow_kind(
    shared: &Shared,
    resource: ApiResource,
    store: impl Fn(&mut ClusterState, &ObjectKey, &Value) -> bool,
    mark_loaded: fn(&mut Loaded),
) {
    let api: Api<Item<DynamicObject>> = Api::all_with(shared.client.clone(), &resource);
    let set = |key: ObjectKey, object: &Value| {
        if store(&mut shared.cache.state_mut(), &key, object) {
            shared.cache.announce(Affected::Namespace(key.0));
        }
    };
    let mut known = HashSet::new();
    let handle = |change: Change<'_, DynamicObject>| match change {
        Change::Applied(object) => {
            let key = watch::key(&object);
            known.insert(key.clone());
            set(key, &cluster::to_json(object, &resource));
        }
        Change::Deleted(key) => {
            known.remove(&key);
            set(key, &Value::Null);
        }
        Change::Undecodable(_) => {}
        Change::Listed(listed) => {
            known.extract_if(|key| !listed.contains(key)).for_each(|key| set(key, &Value::Null));
            shared.loaded.send_modify(mark_loaded);
        }
        Change::Failed(_) => shared.loaded.send_modify(mark_loaded),
    };
    watch::for_each(api, Config::default(), &resource.plural, handle).await;
}

fn store_limit_range(state: &mut ClusterState, (namespace, name): &ObjectKey, object: &Value) -> bool {
    state.set_limit_range(namespace, name, &object["spec"])
}

/// The usage is left out, since it changes with every pod.
fn store_quota(state: &mut ClusterState, (namespace, name): &ObjectKey, object: &Value) -> bool {
    let mut quota = Quota::read(object);
    quota.iter_mut().for_each(|quota| quota.used.clear());
    state.quotas.set(namespace, name, quota)
}

fn store_autoscaler(state: &mut ClusterState, (namespace, name): &ObjectKey, object: &Value) -> bool {
    let mut autoscaler = Autoscaler::read(object);
    if let (Some(new), Some(old)) = (&mut autoscaler, state.autoscalers.get(namespace, name))
        && new.target == old.target
    {
        new.selector.clone_from(&old.selector);
    }
    state.autoscalers.set(namespace, name, autoscaler)
}

async fn read_selectors(shared: &Shared) {
    let custom = shared.cache.state().autoscalers_of_custom_resources();
    for (namespace, old) in custom {
        let Some(selector) = autoscalers::selector_of(&shared.client, &namespace, &old.target).await else { continue };
        let mut state = shared.cache.state_mut();
        let is_current = state.autoscalers.get(&namespace, &old.name) == Some(&old);
        let new = old.with_selector(Some(selector));
        if is_current && state.autoscalers.set(&namespace, &old.name, Some(new)) {
            shared.cache.announce(Affected::Namespace(namespace));
        }
    }
}

async fn follow_autoscalers(shared: &Shared) {
    let changed = Notify::new();
    let store = |state: &mut ClusterState, key: &ObjectKey, object: &Value| {
        let has_changed = store_autoscaler(state, key, object);
        if has_changed {
            changed.notify_one();
        }
        has_changed
    };
    let follow_selectors = async {
        loop {
            let _ = tokio::time::timeout(SELECTOR_POLL, changed.notified()).await;
            read_selectors(shared).await;
        }
    };
    let resource = ApiResource::erase::<HorizontalPodAutoscaler>(&());
    tokio::join!(follow_kind(shared, resource, store, |loaded| loaded.autoscalers = true), follow_selectors);
}

pub async fn follow(shared: Shared) {
    let limit_ranges = ApiResource::erase::<LimitRange>(&());
    let quotas = ApiResource::erase::<ResourceQuota>(&());
    tokio::join!(
        follow_kind(&shared, limit_ranges, store_limit_range, |loaded| loaded.limit_ranges = true),
        follow_kind(&shared, quotas, store_quota, |loaded| loaded.quotas = true),
        follow_autoscalers(&shared),
    );
}
