//! Keeps the two webhook configurations able to call this server.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use k8s_openapi::api::admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration};
use kube::Client;
use kube::api::{Api, ApiResource, DynamicObject, Patch, PatchParams};
use serde_json::{Value, json};

use super::pki::{self, Certificate};
use crate::baseline::Baseline;
use crate::cluster::{Error, NAME, call};
use crate::pod::{json as tree, names};
use crate::server::webhook::route::{Job, ROUTES, Route};

/// Without this annotation, AKS adds expressions of its own to each webhook's namespace selector.
const AKS_OPT_OUT: &str = "admissions.enforcer/disabled";

/// The routes that a baseline needs.
pub fn needed_routes(baseline: &Baseline) -> impl Iterator<Item = &'static Route> + use<> {
    let templates = baseline.mends_templates();
    ROUTES.iter().filter(move |route| templates || route.job != Job::Templates)
}

/// One configuration, as it was read.
pub struct Configuration {
    api: Api<DynamicObject>,
    resource: ApiResource,
    mutating: bool,
    stored: Option<DynamicObject>,
}

/// Reads the mutating and the validating configuration.
pub async fn read(client: &Client) -> Result<Vec<Configuration>, Error> {
    let resources = [
        ApiResource::erase::<MutatingWebhookConfiguration>(&()),
        ApiResource::erase::<ValidatingWebhookConfiguration>(&()),
    ];
    let mut configurations = Vec::new();
    for (resource, mutating) in resources.into_iter().zip([true, false]) {
        let api = Api::all_with(client.clone(), &resource);
        configurations.push(Configuration { stored: call(api.get_opt(NAME)).await?, api, resource, mutating });
    }
    Ok(configurations)
}

/// How a server outside the cluster registers itself.
#[derive(Debug, Clone)]
pub struct External {
    pub url: String,
    pub own_namespace: String,
    pub enforced_by_default: bool,
}

impl Configuration {
    fn entries(&self) -> &[Value] {
        self.stored.as_ref().map_or(&[], |stored| tree::items(&stored.data, &["webhooks"]))
    }

    /// The names of its entries.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries().iter().map(|entry| tree::string(entry, &["name"]))
    }

    /// The CAs that each entry trusts.
    pub fn bundles(&self) -> impl Iterator<Item = Vec<Certificate>> {
        let encoded = self.entries().iter().map(|entry| tree::string(entry, &["clientConfig", "caBundle"]));
        encoded.map(|bundle| pki::certificates(&STANDARD.decode(bundle).unwrap_or_default()))
    }

    fn trusts_exactly(&self, bundle: &[Certificate]) -> bool {
        self.bundles().all(|trusted| trusted.len() == bundle.len() && bundle.iter().all(|ca| trusted.contains(ca)))
    }

    fn version(&self) -> Option<&String> {
        self.stored.as_ref()?.metadata.resource_version.as_ref()
    }

    /// Sets the `caBundle` of each entry that the chart installed, and nothing else.
    pub async fn trust(&self, bundle: &[Certificate]) -> Result<(), Error> {
        if self.trusts_exactly(bundle) {
            return Ok(());
        }
        let encoded = STANDARD.encode(pki::to_pem(bundle));
        let entries: Vec<Value> =
            self.names().map(|name| json!({"name": name, "clientConfig": {"caBundle": encoded}})).collect();
        let patch = Patch::Strategic(json!({"metadata": {"resourceVersion": self.version()}, "webhooks": entries}));
        let params = PatchParams { field_manager: Some(NAME.to_owned()), ..PatchParams::default() };
        call(self.api.patch(NAME, &params, &patch)).await?;
        tracing::info!(kind = self.resource.kind, "published the CA");
        Ok(())
    }

    /// Writes the whole configuration. Unless `afresh`, an address that another replica gave is left.
    pub async fn register(
        &self,
        external: &External,
        baseline: &Baseline,
        bundle: &[Certificate],
        afresh: bool,
    ) -> Result<(), Error> {
        let routes = needed_routes(baseline).filter(|route| route.is_mutating() == self.mutating);
        let mut entries: Vec<Value> = routes
            .flat_map(|route| route.entries(&external.url, &external.own_namespace, external.enforced_by_default))
            .collect();
        let is_complete = self.names().eq(entries.iter().map(|entry| tree::string(entry, &["name"])));
        if is_complete && !afresh {
            return self.trust(bundle).await;
        }
        for entry in &mut entries {
            entry["clientConfig"]["caBundle"] = STANDARD.encode(pki::to_pem(bundle)).into();
        }
        let mut object = json!({
            "apiVersion": self.resource.api_version,
            "kind": self.resource.kind,
            "metadata": {"name": NAME, "annotations": {names::OWN_NAMESPACE: external.own_namespace, AKS_OPT_OUT: "true"}, "resourceVersion": self.version()},
            "webhooks": entries,
        });
        tree::strip_nulls(&mut object);
        // A merge patch replaces the list whole, so no entry of an earlier registration is left behind.
        let (params, patch) = match self.stored {
            Some(_) => (PatchParams::default(), Patch::Merge(object)),
            None => (PatchParams::apply(NAME).force(), Patch::Apply(object)),
        };
        call(self.api.patch(NAME, &params, &patch)).await?;
        tracing::info!(kind = self.resource.kind, url = external.url, "registered the webhooks");
        Ok(())
    }
}
