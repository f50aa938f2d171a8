//! Decides about a pod.

use super::review::{Decision, Outcome, Request};
use super::route::Route;
use crate::cluster::today;
use crate::finding::Finding;
use crate::mend::patch::patch;
use crate::mend::{self, Change, Context, Plan, Record, derived_limits};
use crate::pod::{List, MAX_CONTAINERS, Owner, Place, Pod, fields, names};
use crate::server::cache::Cache;
use crate::server::events::{self, Reason, Report, Subject};

/// The parts of a decision that follow from a plan in the same way for pods and debug containers.
fn decision(pod: &Pod, plan: Plan, dry_run: bool) -> Decision {
    let findings = if plan.is_silent() { &[] } else { plan.findings.as_slice() };
    let warnings: Vec<String> = findings.iter().map(Finding::line).chain(plan.cautions).collect();
    let injected = if dry_run { Vec::new() } else { plan.changes };
    let outcome = match (injected.is_empty(), warnings.is_empty()) {
        _ if plan.skipped => Outcome::Skipped,
        (false, _) => Outcome::Mended,
        (true, false) => Outcome::Warned,
        (true, true) => Outcome::Unchanged,
    };
    Decision { outcome, patch: patch(pod, &plan.pod, &[], true), warnings, injected, ..Decision::default() }
}

fn unreconciled(subject: &std::sync::Arc<Subject>, plan: &Plan) -> Vec<Report> {
    let notes = if plan.is_silent() { Vec::new() } else { events::notes(&plan.findings) };
    notes.iter().map(|note| Report::new(subject, Reason::Unreconciled, note)).collect()
}

/// For a pod that a person makes, the containers that may not start. A controller would only log a warning.
fn start_warnings(plan: &Plan) -> Vec<String> {
    let pod = &plan.pod;
    let mut warnings = plan.start_warnings();
    // `kubectl debug --copy-to --profile=restricted` appends a container that has runAsNonRoot and no user.
    if let [_, .., last] = pod.spec.containers.as_slice() {
        let place = Place::Container(List::Regular, pod.spec.containers.len() - 1);
        let was_given = |change: &Change| change.assumed && change.field.container_name() == Some(&last.name);
        let asks_for_non_root = pod.own(place, &fields::RUN_AS_NON_ROOT).is_some_and(|value| value == true);
        if asks_for_non_root && !pod.declares_user(place) && !plan.changes.iter().chain(&plan.kept.0).any(was_given) {
            warnings.push(mend::may_not_start(pod, &last.name));
        }
    }
    warnings
}

/// The standby policy can act just before the webhook. It sees no LimitRange, so the webhook sizes the pod again.
fn without_amounts_of_policy(pod: &Pod) -> Option<Pod> {
    pod.annotation(names::MENDED_BY)?;
    let mut amounts = Record::of(pod);
    amounts.0.retain(|line| line.field.key.resource().is_some() && !line.in_template);
    Some(amounts.undone(pod).into_owned())
}

/// Admits a held owner's pod as it is, and says so.
fn held(pod: &Pod, namespace: &str, note: String) -> Decision {
    let report =
        |owner: &Owner| Report::new(&Subject::new(namespace, owner.clone()), Reason::Unreconciled, &format!("{note}."));
    Decision { reports: pod.owner().map(report).into_iter().collect(), warnings: vec![note], ..Decision::default() }
}

pub(super) fn decide(request: &Request<Pod>, route: &Route, cache: &Cache) -> Decision {
    let is_pod = request.kind.as_ref().is_none_or(|kind| kind.kind == "Pod");
    let Some(pod) = request.object.as_ref().filter(|pod| is_pod && !pod.spec.containers.is_empty()) else {
        return Decision::default();
    };
    if pod.containers().count() > MAX_CONTAINERS {
        let warnings = vec![format!("the pod exceeds the limit of {MAX_CONTAINERS} containers, and was not mended")];
        return Decision { outcome: Outcome::Error, warnings, ..Decision::default() };
    }
    let baseline = cache.baseline();
    let namespace = request.namespace();
    let (cx, unread) = {
        let state = cache.state();
        let holds = if request.operation == "CREATE" {
            state.namespaces.get(namespace).map(|policy| &policy.holds)
        } else {
            None
        };
        if let Some(note) = holds.and_then(|holds| Some(holds.explain(&holds.of(pod)?, namespace))) {
            return held(pod, namespace, note);
        }
        let cx = state.context(&baseline, namespace, pod, None, route.overrides());
        (cx, state.catalog.unread(&baseline.sources, pod, namespace))
    };

    match (request.operation.as_str(), request.sub_resource.as_deref().unwrap_or_default(), &request.old_object) {
        ("CREATE", "", _) => {
            let is_reinvoked = !pod.metadata.has_authors_record && !route.dry_run;
            let without_limits = is_reinvoked.then(|| derived_limits::take_back(pod)).flatten();
            let derives_limits_in = without_limits.is_some().then(|| namespace.to_owned());
            let cx = Context { derives_limits: cx.derives_limits || without_limits.is_some(), ..cx };
            let unsized_pod = without_limits.or_else(|| is_reinvoked.then(|| without_amounts_of_policy(pod)).flatten());
            let mut plan = mend::plan(unsized_pod.as_ref().unwrap_or(pod), &baseline, &cx);
            if pod.owner().is_none() && !plan.is_silent() && !route.dry_run {
                let warnings = start_warnings(&plan);
                plan.cautions.extend(warnings);
            }
            plan.drop_forged_lines(pod, &baseline, &cx);
            let unread = if plan.skipped { None } else { unread };
            let unread = unread.map(|source| {
                format!(
                    "the source {} could not be read, so the pod's settings from the operator's resource are \
                     missing or may be outdated",
                    source.name
                )
            });
            plan.cautions.extend(unread.clone());
            if route.dry_run {
                plan.annotate_dry_run(pod, &baseline.hash);
            } else {
                plan.annotate(&baseline.hash);
            }
            // If Pod Security refuses the pod it never exists, so the Event goes on its owner.
            let mut reports = Vec::new();
            if (!plan.findings.is_empty() || unread.is_some())
                && let Some(owner) = pod.owner()
            {
                let owner = Subject::new(namespace, owner.clone());
                let stops_pod = cx.enforced && plan.is_blocked();
                if stops_pod || plan.accepted_until(today).is_none() {
                    reports
                        .extend(unreconciled(&owner, &plan).into_iter().map(|report| Report { stops_pod, ..report }));
                }
                reports.extend(
                    unread.map(|note| Report::new(&owner, Reason::Unreconciled, &format!("For a new pod, {note}."))),
                );
            }
            Decision { reports, derives_limits_in, ..decision(pod, plan, route.dry_run) }
        }
        ("UPDATE", "ephemeralcontainers", Some(old)) if cx.enforced && !route.dry_run => {
            let plan = mend::plan_ephemeral(pod, old, &baseline, &Context { fragments: Vec::new(), ..cx });
            // The API server drops changes to annotations here, so an Event is the record.
            let name = pod.metadata.name.as_deref();
            let uid = pod.metadata.uid.as_deref();
            let subject = Subject::core(namespace, "Pod", name.unwrap_or_default(), uid.unwrap_or_default());
            let record =
                events::listed("Injected into a debug container: ", plan.changes.iter().map(ToString::to_string), ".");
            let mut reports = unreconciled(&subject, &plan);
            reports.extend(record.iter().map(|note| Report::new(&subject, Reason::Injected, note)));
            Decision { reports, ..decision(pod, plan, false) }
        }
        _ => Decision::default(),
    }
}
