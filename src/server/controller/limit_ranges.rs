//! Follows the cluster's LimitRanges, so that podmend gives no amount that one forbids.

use std::collections::HashMap;
use std::pin::pin;

use futures::StreamExt;
use k8s_openapi::api::core::v1::LimitRange;
use kube::ResourceExt;
use kube::api::{Api, ApiResource, DynamicObject};
use kube::runtime::watcher::{Config, Event};
use serde_json::Value;

use super::Shared;
use crate::cluster;
use crate::pod::LimitRanges;
use crate::server::cache::Affected;

type ByNamespace = HashMap<String, LimitRanges>;

/// Stores one LimitRange, or with a null `spec` removes it. Returns its namespace.
fn set(all: &mut ByNamespace, range: &DynamicObject, spec: &Value) -> String {
    let namespace = range.namespace().unwrap_or_default();
    let ranges = all.entry(namespace.clone()).or_default();
    ranges.set(&range.name_any(), spec);
    if ranges.is_empty() {
        all.remove(&namespace);
    }
    namespace
}

/// Keeps the LimitRanges in memory. If they cannot be read, podmend works without them, and `prerequisites` says so.
pub async fn follow(shared: Shared) {
    let api: Api<DynamicObject> = Api::all_with(shared.client.clone(), &ApiResource::erase::<LimitRange>(&()));
    let mut events = pin!(cluster::watch_with_errors(api, Config::default(), "limitranges"));
    let mut listed = ByNamespace::new();
    let change = |range: &DynamicObject, spec: &Value| {
        let namespace = set(&mut shared.cache.state_mut().limit_ranges, range, spec);
        shared.cache.announce(Affected::Namespace(namespace));
    };
    while let Some(event) = events.next().await {
        let is_settled = matches!(event, Ok(Event::InitDone) | Err(_));
        match event {
            Ok(Event::Init) => listed.clear(),
            Ok(Event::InitApply(range)) => drop(set(&mut listed, &range, &range.data["spec"])),
            Ok(Event::InitDone) if shared.cache.state().limit_ranges != listed => {
                shared.cache.state_mut().limit_ranges = std::mem::take(&mut listed);
                shared.cache.announce(Affected::All);
            }
            Ok(Event::Apply(range)) => change(&range, &range.data["spec"]),
            Ok(Event::Delete(range)) => change(&range, &Value::Null),
            Ok(Event::InitDone) | Err(_) => {}
        }
        if is_settled {
            shared.loaded.send_modify(|loaded| loaded.limit_ranges = true);
        }
    }
}
