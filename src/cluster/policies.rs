//! Finds the MutatingAdmissionPolicy API, and podmend's policies in it.

use std::collections::BTreeMap;

use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind};
use kube::{Client, ResourceExt};

use super::{Error, call};
use crate::policy::GROUP;

const POLICIES: &str = "mutatingadmissionpolicies";

/// The policies and the bindings of a cluster that has them.
pub struct Policies {
    /// `v1` or `v1beta1`.
    pub version: &'static str,
    pub policies: Api<DynamicObject>,
    pub bindings: Api<DynamicObject>,
}

impl Policies {
    pub async fn discover(client: &Client) -> Result<Option<Self>, Error> {
        for version in ["v1", "v1beta1"] {
            match call(client.list_api_group_resources(&format!("{GROUP}/{version}"))).await {
                Ok(served) if served.resources.iter().any(|resource| resource.name == POLICIES) => {
                    let api = |kind, plural| {
                        let resource =
                            ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(GROUP, version, kind), plural);
                        Api::all_with(client.clone(), &resource)
                    };
                    let bindings = api("MutatingAdmissionPolicyBinding", "mutatingadmissionpolicybindings");
                    return Ok(Some(Self { version, policies: api("MutatingAdmissionPolicy", POLICIES), bindings }));
                }
                Err(error) if error.code() != Some(404) => return Err(error),
                _ => {}
            }
        }
        Ok(None)
    }

    /// The annotations of a policy, if it exists and has its binding.
    pub async fn bound(&self, name: &str) -> Result<Option<BTreeMap<String, String>>, Error> {
        if call(self.bindings.get_metadata_opt(name)).await?.is_none() {
            return Ok(None);
        }
        Ok(call(self.policies.get_metadata_opt(name)).await?.map(|policy| policy.annotations().clone()))
    }
}
