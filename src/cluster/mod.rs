//! Ways of talking to the API server that everything shares: deadlines, pages, watches and back-off.

pub mod autoscalers;
mod backoff;
pub mod connect;
pub mod installation;
pub mod interrupts;
mod item;
pub mod lease;
mod list;
pub mod observed;
pub mod owners;
pub mod pods;
pub mod policies;
pub mod source_pods;
pub mod state;
pub mod survey;
pub mod watch;

use std::fmt::Debug;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Context;
use k8s_openapi::api::core::v1::Node;
use kube::Client;
use kube::api::{Api, ApiResource, GroupVersionKind, ListParams, Patch, PatchParams};
use kube::core::discovery::Scope;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use backoff::Backoff;
pub use item::{Item, Undecodable};
pub use list::{fetched_ahead, list, list_whole, pages, pages_at};

use crate::pod::text::causes;
use crate::workload::{WorkloadKind, group};

/// The name of the Lease and of both webhook configurations.
pub const NAME: &str = "podmend";
/// How long the Lease lasts without a renewal.
pub const LEASE_SECONDS: u8 = 15;
/// The chart's ConfigMap, which holds the baseline that the user last gave it.
pub const EDITED: &str = "podmend-baseline";
/// The ConfigMap that keeps the baseline in force, and its key.
pub const LAST_GOOD: (&str, &str) = ("podmend-last-good", "baseline.yaml");

const DEFAULT_REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// `--request-timeout`. A process talks to one cluster, so every call shares it.
static REQUEST_TIMEOUT: OnceLock<Duration> = OnceLock::new();

fn set_request_timeout(timeout: Duration) {
    REQUEST_TIMEOUT.get_or_init(|| timeout);
}

fn request_timeout() -> Duration {
    REQUEST_TIMEOUT.get().copied().unwrap_or(DEFAULT_REQUEST_TIMEOUT)
}

/// A call that failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The API server said no. Trying again helps only for some codes.
    #[error("{}", .0.message)]
    Refused(Box<kube::core::Status>),
    /// The call did not get through, and is worth trying again.
    #[error("{}", explain(.0))]
    Failed(Box<kube::Error>),
    #[error("the API server did not answer within {}", humantime::format_duration(request_timeout()))]
    TimedOut,
    #[error("the list has {0}")]
    Undecodable(Box<Undecodable>),
}

/// A client's error, with advice where rustls refuses a certificate that kubectl accepts.
fn explain(error: &kube::Error) -> String {
    // rustls gives these two as opaque values of its verifier's, so only their names tell them apart.
    let text = causes(error);
    if text.contains("CaUsedAsEndEntity") {
        "the API server presents a CA's certificate as its own, which kubectl accepts and podmend's TLS library does \
         not. Give the API server a serving certificate that is signed by that CA, or run `kubectl proxy` and give \
         podmend `--server http://127.0.0.1:8001`"
            .to_owned()
    } else if text.contains("UnsupportedCertVersion") {
        "a certificate is X.509 version 1, which kubectl accepts and podmend's TLS library does not. If it is your \
         client certificate, have it signed again with an extension such as `extendedKeyUsage = clientAuth`, or run \
         `kubectl proxy` and give podmend `--server http://127.0.0.1:8001 --kubeconfig /dev/null`"
            .to_owned()
    } else {
        text
    }
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Refused(status),
            other => Self::Failed(Box::new(other)),
        }
    }
}

impl Error {
    /// The HTTP status, if the API server gave one.
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Refused(status) => Some(status.code),
            _ => None,
        }
    }

    /// The causes that the API server gives besides its message, each after a space. They name a disruption budget.
    pub fn details(&self) -> String {
        let Self::Refused(status) = self else { return String::new() };
        status.details.iter().flat_map(|details| &details.causes).flat_map(|cause| [" ", &cause.message]).collect()
    }

    /// Whether the same call may succeed a moment later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Refused(status) => matches!(status.code, 409 | 429 | 500..),
            Self::Failed(_) | Self::TimedOut => true,
            Self::Undecodable(_) => false,
        }
    }

    /// Whether the caller lacks an RBAC permission, or an admission plugin forbids the call.
    pub fn is_forbidden(&self) -> bool {
        self.code() == Some(403)
    }

    /// Whether validation or admission has refused the object.
    pub fn is_refusal_of_object(&self) -> bool {
        matches!(self.code(), Some(400 | 403 | 422))
    }

    /// Another writer came first, which is an ordinary outcome.
    pub fn is_conflict(&self) -> bool {
        self.code() == Some(409)
    }
}

/// Makes a call with a deadline. kube's client has none, and retries some errors many times.
pub async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, Error> {
    Ok(tokio::time::timeout(request_timeout(), request).await.map_err(|_| Error::TimedOut)??)
}

/// The result of a call, or `None` if the caller is not allowed to make it.
pub fn unless_forbidden<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    result.map(Some).or_else(|error| if error.is_forbidden() { Ok(None) } else { Err(error) })
}

/// The cluster's nodes, or `None` if the user may not list them.
pub async fn nodes(client: &Client) -> anyhow::Result<Option<Vec<Node>>> {
    unless_forbidden(list(Api::all(client.clone()), ListParams::default()).await).context("cannot list nodes")
}

/// Creates an object, or fails with a conflict if it exists with other contents.
///
/// RBAC cannot hold a POST to one name, but it can hold a server-side apply. `manager` must be
/// unique to the caller, since only different managers conflict.
pub async fn create_by_name<K>(api: &Api<K>, name: &str, object: &K, manager: &str) -> Result<K, Error>
where
    K: Clone + Debug + DeserializeOwned + Serialize,
{
    call(api.patch(name, &PatchParams::apply(manager), &Patch::Apply(object))).await
}

/// The day in UTC, against which a rule's `accept` is held.
pub fn today() -> jiff::civil::Date {
    jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date()
}

/// How to address a built-in kind.
pub fn resource_of(kind: &WorkloadKind) -> ApiResource {
    let version = kind.api_version.rsplit('/').next().unwrap_or_default();
    ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group(kind.api_version), version, kind.kind), kind.plural)
}

/// How to address a namespaced resource at the version that the cluster prefers, if it is installed.
pub async fn discover(client: &Client, group: &str, plural: &str) -> Result<Option<ApiResource>, Error> {
    let group = match call(kube::discovery::group(client, group)).await {
        Ok(group) => group,
        Err(Error::Failed(error)) if matches!(*error, kube::Error::Discovery(_)) => return Ok(None),
        Err(error) if error.code() == Some(404) => return Ok(None),
        Err(error) => return Err(error),
    };
    let mut resources = group.recommended_resources().into_iter().chain(group.resources_by_stability());
    let found = resources.find(|(resource, can)| resource.plural == plural && can.scope == Scope::Namespaced);
    Ok(found.map(|(resource, _)| resource))
}

/// An object of any kind as JSON. Items of a list come without their kind, so it is put back.
pub fn to_json(object: kube::api::DynamicObject, resource: &ApiResource) -> serde_json::Value {
    let mut metadata = object.metadata;
    metadata.managed_fields = None;
    let mut json = if object.data.is_object() { object.data } else { serde_json::json!({}) };
    json["apiVersion"] = resource.api_version.as_str().into();
    json["kind"] = resource.kind.as_str().into();
    json["metadata"] = serde_json::json!(metadata);
    json
}
