//! Reaches the cluster as kubectl would, and finds the podmend that is installed in it.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::api::admissionregistration::v1::MutatingWebhookConfiguration;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client, ResourceExt};

use super::connect::{self, Connection};
use super::policies::Policies;
use crate::baseline::Baseline;
use crate::cluster::{self, LAST_GOOD, LEASE_SECONDS, NAME, call};
use crate::input::baseline::{Syntax, parse};
use crate::pod::names;
use crate::policy::{EXPORTED, STANDBY};
use crate::standards::Version;

/// Where the chart installs podmend unless told otherwise.
pub const DEFAULT_NAMESPACE: &str = "podmend-system";

/// The baseline that was last in force in a cluster.
pub async fn last_good(client: &Client, own_namespace: &str) -> Result<Option<Baseline>> {
    let (name, key) = LAST_GOOD;
    let api: Api<ConfigMap> = Api::namespaced(client.clone(), own_namespace);
    let document = call(api.get_opt(name)).await?.and_then(|copy| copy.data?.remove(key));
    document
        .map(|document| parse(document.as_bytes(), Syntax::Yaml))
        .transpose()
        .with_context(|| format!("the ConfigMap {own_namespace}/{name} is damaged"))
}

/// Whether podmend's webhooks are there.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Installed,
    /// They are not, and the policy that `podmend export` prints is.
    Exported,
    Absent,
    /// The user may not look.
    Unknown,
}

/// What takes the webhook's place while podmend is down.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fallback {
    /// A standby or exported policy, made from the baseline that was judged.
    Policy,
    /// One made from another baseline.
    OtherPolicy,
    Nothing,
    /// The cluster does not serve MutatingAdmissionPolicy.
    Unsupported,
    /// The webhooks have `failurePolicy: Fail`.
    FailsClosed,
    /// The user may not look.
    Unknown,
}

/// A cluster, and what podmend is in it.
pub struct Cluster {
    pub connection: Connection,
    pub client: Client,
    pub version: Version,
    pub presence: Presence,
    pub own_namespace: String,
    pub enforced_by_default: bool,
    /// The baseline in force there, if it could be read.
    pub installed: Option<Baseline>,
    /// The baseline in the chart's ConfigMap, if that is another.
    pub edited: Option<Edited>,
    /// Whether a pod is refused when the webhook does not answer.
    fails_closed: bool,
}

/// The annotations of the policy that `podmend export` printed, if that is in the cluster and may be read.
async fn exported_policy(client: &Client) -> Result<Option<BTreeMap<String, String>>> {
    let read = async {
        Ok(match Policies::discover(client).await? {
            Some(api) => api.bound(EXPORTED).await?,
            None => None,
        })
    };
    let found: Result<_, cluster::Error> = read.await;
    Ok(cluster::unless_forbidden(found).context("cannot read podmend's policy")?.flatten())
}

/// The baseline that a policy was exported from, as far as a policy follows it.
fn exported_baseline(annotations: &BTreeMap<String, String>) -> Result<Baseline> {
    let document =
        annotations.get(names::BASELINE).with_context(|| format!("it has no annotation {}", names::BASELINE))?;
    let mut baseline = parse(document.as_bytes(), Syntax::Yaml)?;
    baseline.sources.clear();
    Ok(baseline)
}

/// A baseline that the user has given to the chart, and that is not in force.
pub struct Edited {
    /// If it is, podmend takes it up as soon as the kubelet delivers it.
    pub is_valid: bool,
    pub warning: String,
}

impl Edited {
    /// Nothing is known of it if the ConfigMap is absent or may not be read.
    async fn read(client: &Client, own_namespace: &str, installed: &Baseline) -> Option<Self> {
        let api: Api<ConfigMap> = Api::namespaced(client.clone(), own_namespace);
        let text = call(api.get_opt(cluster::EDITED)).await.ok()??.data?.remove("baseline.yaml")?;
        let (is_valid, state) = match parse(text.as_bytes(), Syntax::Yaml) {
            Ok(edited) if edited.hash == installed.hash => return None,
            Ok(_) => (true, "is not yet in use; podmend can take two minutes to load a change".to_owned()),
            Err(error) => (false, format!("is not in use, since it is invalid: {error}")),
        };
        Some(Self {
            is_valid,
            warning: format!("the baseline file in the ConfigMap {own_namespace}/{} {state}", cluster::EDITED),
        })
    }
}

impl Cluster {
    /// If the user `has_baseline` of their own, it is no error that the installed one is damaged.
    pub async fn connect(options: &connect::Options, has_baseline: bool) -> Result<Self> {
        let connection = Connection::open(options).await?;
        let client = connection.client();
        let version = call(client.apiserver_version()).await.context("cannot reach the cluster")?;
        let api: Api<MutatingWebhookConfiguration> = Api::all(client.clone());
        let (mut presence, webhooks) = match call(api.get_opt(NAME)).await {
            Ok(Some(webhooks)) => (Presence::Installed, webhooks),
            Ok(None) => (Presence::Absent, MutatingWebhookConfiguration::default()),
            Err(error) if error.is_forbidden() => (Presence::Unknown, MutatingWebhookConfiguration::default()),
            Err(error) => return Err(error).context("cannot read podmend's webhooks"),
        };
        let own_namespace =
            webhooks.annotations().get(names::OWN_NAMESPACE).map_or(DEFAULT_NAMESPACE, String::as_str).to_owned();
        let mut installed = None;
        if presence != Presence::Absent {
            match last_good(&client, &own_namespace).await {
                Ok(baseline) => installed = baseline,
                Err(error) if error.downcast_ref().is_some_and(cluster::Error::is_forbidden) => {}
                Err(error) if has_baseline => tracing::warn!("{error:#}"),
                Err(error) => {
                    return Err(error.context("cannot read the installed baseline file; name one with --config"));
                }
            }
        }
        let edited = match &installed {
            Some(installed) => Edited::read(&client, &own_namespace, installed).await,
            None => None,
        };
        let entries = || webhooks.webhooks.iter().flatten();
        let mut enforced_by_default = entries().any(|entry| entry.name.starts_with("by-default."));
        if presence == Presence::Absent
            && let Some(annotations) = exported_policy(&client).await?
        {
            presence = Presence::Exported;
            enforced_by_default = annotations.get(names::ENFORCED_BY_DEFAULT).is_some_and(|flag| flag == "true");
            match exported_baseline(&annotations) {
                Ok(baseline) => installed = Some(baseline),
                Err(error) if has_baseline => {
                    tracing::warn!("the MutatingAdmissionPolicy {EXPORTED} is damaged: {error:#}")
                }
                Err(error) => {
                    return Err(error.context(format!(
                        "cannot read the baseline file stored in the MutatingAdmissionPolicy {EXPORTED}; name \
                         one with --config"
                    )));
                }
            }
        }
        Ok(Self {
            edited,
            connection,
            client,
            version: Version::of_server(&version.git_version),
            presence,
            enforced_by_default,
            fails_closed: entries().any(|entry| {
                entry.name.ends_with("pods.podmend.io") && entry.failure_policy.as_deref() == Some("Fail")
            }),
            own_namespace,
            installed,
        })
    }

    /// Whether the webhooks are there and a replica is renewing the Lease. `None` if the user cannot see that.
    pub async fn is_podmend_running(&self) -> Option<bool> {
        match self.presence {
            Presence::Installed => {}
            Presence::Exported => return Some(true),
            Presence::Absent => return Some(false),
            Presence::Unknown => return None,
        }
        let api: Api<Lease> = Api::namespaced(self.client.clone(), &self.own_namespace);
        let read = async || Some(call(api.get_opt(NAME)).await.ok()?.and_then(|lease| lease.spec).unwrap_or_default());
        let first = read().await?;
        let age = first.renew_time.as_ref().map(|at| jiff::Timestamp::now().duration_since(at.0).as_secs());
        if first.holder_identity.is_some() && age.is_some_and(|age| (0..LEASE_SECONDS.into()).contains(&age)) {
            return Some(true);
        }
        // The clocks may differ, or a standby may be taking over. A living replica writes within this time.
        tokio::time::sleep(Duration::from_secs(4)).await;
        Some(read().await? != first)
    }

    /// What would mend pods by this baseline if no replica answered.
    pub async fn fallback(&self, baseline: &Baseline) -> Fallback {
        let find = async {
            let Some(api) = Policies::discover(&self.client).await? else { return Ok(Fallback::Unsupported) };
            let found = match api.bound(EXPORTED).await? {
                None => api.bound(STANDBY).await?,
                exported => exported,
            };
            Ok::<_, cluster::Error>(found.map_or(Fallback::Nothing, |annotations| {
                if annotations.get(names::CONFIG_HASH) == Some(&baseline.hash) {
                    Fallback::Policy
                } else {
                    Fallback::OtherPolicy
                }
            }))
        };
        match self.presence {
            Presence::Unknown => Fallback::Unknown,
            _ if self.fails_closed => Fallback::FailsClosed,
            _ => find.await.unwrap_or(Fallback::Unknown),
        }
    }

    /// The baseline to judge by: the one that was named, else the installed one, else the built-in one.
    pub fn baseline(&self, named: Option<Baseline>) -> Baseline {
        let named = named.map(|mut baseline| {
            if self.presence == Presence::Exported && !std::mem::take(&mut baseline.sources).is_empty() {
                tracing::warn!(
                    "the baseline file's `sources` are ignored, since podmend is installed as a \
                     MutatingAdmissionPolicy, which cannot read operators' resources"
                );
            }
            baseline
        });
        named.or_else(|| self.installed.clone()).unwrap_or_else(|| {
            if self.presence != Presence::Absent {
                let copy = format!("{}/{}", self.own_namespace, cluster::LAST_GOOD.0);
                tracing::warn!(
                    "cannot read the installed baseline file in the ConfigMap {copy}, so the built-in defaults \
                     are used; name a file with --config"
                );
            }
            Baseline::built_in()
        })
    }
}

/// Refuses what cannot be a namespace's name, since it goes into a URL.
pub fn namespace_name(text: &str) -> Result<String, &'static str> {
    let is_valid = (1..=63).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    if is_valid { Ok(text.to_owned()) } else { Err("expected up to 63 lower-case letters, digits and `-`") }
}
