//! Says which permissions and webhooks the baseline needs and the installation lacks.

use std::time::Duration;

use k8s_openapi::api::authorization::v1::{ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec};
use kube::api::{Api, PostParams};

use super::{Shared, reload};
use crate::baseline::Baseline;
use crate::cluster::{Backoff, Error, call};
use crate::server::certificates::registration;
use crate::server::events::{Held, Reason, Report};
use crate::server::webhook::route::{Job, Route};

/// How often to look again while something is missing, and while nothing is.
const POLL: (Duration, Duration) = (Duration::from_secs(5), Duration::from_secs(300));

/// Each RBAC permission that an installation can lack: what needs it, the verb, the group, the resource and the subresource.
fn permissions(baseline: &Baseline) -> Vec<(String, &'static str, &str, &str, &'static str)> {
    let followed = [
        ("respecting LimitRanges", "", "limitranges"),
        ("respecting ResourceQuotas", "", "resourcequotas"),
        ("respecting autoscalers", "autoscaling", "horizontalpodautoscalers"),
        ("respecting Pod Security's exemptions", "node.k8s.io", "runtimeclasses"),
    ];
    let mut permissions = Vec::new();
    for (user, group, resource) in followed {
        permissions.extend(["list", "watch"].map(|verb| (user.to_owned(), verb, group, resource, "")));
    }
    if baseline.resize_in_place {
        permissions.extend(["resize", "status"].map(|part| ("resizeInPlace".to_owned(), "patch", "", "pods", part)));
    }
    for source in &baseline.sources {
        permissions.extend(
            ["list", "watch"]
                .map(|verb| (format!("the source {}", source.name), verb, &*source.group, &*source.plural, "")),
        );
    }
    permissions
}

async fn missing(shared: &Shared) -> Result<Vec<String>, Error> {
    let baseline = shared.cache.baseline();
    let api: Api<SelfSubjectAccessReview> = Api::all(shared.client.clone());
    let mut missing = Vec::new();
    for (user, verb, group, resource, part) in permissions(&baseline) {
        let [verb_, group_, resource_, subresource] = [verb, group, resource, part].map(|text| Some(text.to_owned()));
        let attributes =
            ResourceAttributes { verb: verb_, group: group_, resource: resource_, subresource, ..Default::default() };
        let spec = SelfSubjectAccessReviewSpec { resource_attributes: Some(attributes), ..Default::default() };
        let review =
            call(api.create(&PostParams::default(), &SelfSubjectAccessReview { spec, ..Default::default() })).await?;
        if !review.status.is_some_and(|status| status.allowed) {
            let target = match (group, part) {
                ("", "") => resource.to_owned(),
                (_, "") => format!("{resource}.{group}"),
                _ => format!("{resource}/{part}"),
            };
            missing.push(format!("{user} needs the RBAC permission to {verb} {target}"));
        }
    }
    let configurations = registration::read(&shared.client).await?;
    let is_installed =
        |name| configurations.iter().any(|configuration| configuration.names().any(|entry| entry == name));
    // Where no template is mended, none will have to be undone.
    let matters = |route: &&Route| route.job != Job::UndoTemplates || baseline.mends_templates();
    let absent = registration::needed_routes(&baseline).filter(matters).filter(|route| !is_installed(route.name));
    missing.extend(absent.map(|route| format!("the webhook {} is not installed", route.name)));
    Ok(missing)
}

pub(super) async fn run(shared: &Shared) {
    let mut baselines = shared.cache.baselines();
    let mut backoff = Backoff::new("checking RBAC permissions and webhooks");
    let mut suspected = Vec::new();
    let mut reported = Vec::new();
    let mut _held = Vec::<Held>::new();
    loop {
        let check = async {
            // An upgrade installs the baseline and its RBAC rules at about the same time, so only what is missing twice in a
            // row is reported.
            let now = missing(shared).await?;
            let confirmed: Vec<String> = now.iter().filter(|item| suspected.contains(*item)).cloned().collect();
            suspected = now;
            if confirmed != reported {
                let subject = reload::subject(shared).await?;
                confirmed.iter().filter(|item| !reported.contains(*item)).for_each(|item| tracing::error!("{item}"));
                let hold = |item| {
                    let note = format!(
                        "podmend cannot apply all of the baseline file: {item}. Remedy: upgrade the Helm chart \
                         with this file as its `baseline` value, which installs what the file needs."
                    );
                    shared.events.hold(Report::new(&subject, Reason::Unreconciled, &note))
                };
                _held = confirmed.iter().map(hold).collect();
                shared.metrics.missing_prerequisites.set(i64::try_from(confirmed.len()).unwrap_or(i64::MAX));
                reported = confirmed;
            }
            Ok::<(), Error>(())
        };
        let result = check.await;
        let pause = backoff.pace(&result, if suspected.is_empty() { POLL.1 } else { POLL.0 });
        let _ = tokio::time::timeout(pause, baselines.changed()).await;
    }
}
