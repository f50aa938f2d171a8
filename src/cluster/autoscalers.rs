//! Finds the pods of a custom resource that an autoscaler scales, in the way that the autoscaler itself does.

use kube::Client;
use kube::api::{Api, DynamicObject, GroupVersionKind};

use super::call;
use crate::namespace::{Selector, Target};

/// The selector in the target's `scale` subresource. `None` if the target has none yet, or it cannot be read.
pub async fn selector_of(client: &Client, namespace: &str, target: &Target) -> Option<Selector> {
    let (group, version) = target.api_version.split_once('/')?;
    let kind = GroupVersionKind::gvk(group, version, &target.kind);
    let (resource, _) = call(kube::discovery::pinned_kind(client, &kind)).await.ok()?;
    let api: Api<DynamicObject> = Api::namespaced_with(client.clone(), namespace, &resource);
    Selector::parse(&call(api.get_scale(&target.name)).await.ok()?.status?.selector?)
}
