//! Decides about a workload: judges it, or mends its template.

use serde_json::Value;

use super::review::{BadRequest, Decision, Outcome, Request};
use super::route::{Job, Route};
use crate::cluster::state::Overrides;
use crate::cluster::today;
use crate::finding::{Finding, Kind};
use crate::mend::patch::Patch;
use crate::mend::{self, Change, Plan};
use crate::namespace::hold;
use crate::pod::json;
use crate::server::cache::Cache;
use crate::server::events::Subject;
use crate::workload::template::{self, Rewritten};
use crate::workload::{Workload, lost, missing_volumes, ratchet};

/// The plan for a workload's pods, once the level is enforced.
fn plan(workload: &Workload, namespace: &str, cache: &Cache) -> Plan {
    let baseline = cache.baseline();
    let cx = cache.state().context_for_workload(&baseline, namespace, workload, Overrides::default());
    mend::plan(&workload.pod, &baseline, &cx.as_enforced())
}

/// What could keep its pods from starting, as the namespace is now.
fn start_warnings(workload: &Workload, namespace: &str, cache: &Cache) -> Vec<String> {
    if workload.is_derived() || is_held(workload, namespace, cache) {
        return Vec::new();
    }
    let baseline = cache.baseline();
    let cx = cache.state().context_for_workload(&baseline, namespace, workload, Overrides::default());
    mend::plan(&workload.pod, &baseline, &cx).start_warnings()
}

/// What would keep those pods from being admitted.
fn blockers(plan: &Plan) -> Vec<Finding> {
    if plan.is_silent() || plan.accepted_until(today).is_some() {
        return Vec::new();
    }
    plan.of_kind(Kind::Blocker).cloned().chain(missing_volumes(&plan.pod)).collect()
}

fn loss(line: &Change) -> String {
    let value = line.summary();
    let origin = &line.origin;
    format!(
        "its pods may not start: {origin} no longer matches them, so they lose {value}. First widen its `match` \
         in the baseline file"
    )
}

fn judge(request: &Request<Value>, new: &Workload, old: Option<&Workload>, route: &Route, cache: &Cache) -> Decision {
    let next = plan(new, request.namespace(), cache);
    let earlier = old.map(|old| plan(old, request.namespace(), cache));
    let findings = blockers(&next);
    let losses = match &earlier {
        Some(earlier) if !next.is_silent() => lost::values(earlier, &next),
        _ => Vec::new(),
    };
    let is_leaving =
        request.object.iter().any(|object| json::get(object, &["metadata", "deletionTimestamp"]).is_some());
    let risks =
        if route.dry_run || next.is_silent() { Vec::new() } else { start_warnings(new, request.namespace(), cache) };
    if findings.is_empty() && losses.is_empty() && risks.is_empty() || is_leaving {
        return Decision { outcome: Outcome::Unchanged, ..Decision::default() };
    }
    if cache.baseline().reject_workloads && !route.dry_run && !new.is_derived() {
        let before = earlier.as_ref().map(blockers).unwrap_or_default();
        let added: Vec<String> =
            ratchet::added(&findings, &before).into_iter().take(20).map(Finding::line_with_remedy).collect();
        if !added.is_empty() {
            let refusal = Some(format!("its pods would be blocked: {}.", added.join(". ")));
            return Decision { outcome: Outcome::Refused, refusal, ..Decision::default() };
        }
    }
    let blocked = findings.iter().map(|finding| format!("its pods would be blocked: {}", finding.line_with_remedy()));
    let warnings = blocked.chain(losses.into_iter().map(loss)).chain(risks).collect();
    Decision { outcome: Outcome::Warned, warnings, ..Decision::default() }
}

fn is_held(workload: &Workload, namespace: &str, cache: &Cache) -> bool {
    let name = hold::name_of(&workload.this);
    cache.state().namespaces.get(namespace).is_some_and(|policy| policy.holds.0.contains_key(&name))
}

pub(super) fn decide(request: &Request<Value>, route: &Route, cache: &Cache) -> Result<Decision, BadRequest> {
    if !request.sub_resource.as_deref().unwrap_or_default().is_empty() {
        return Ok(Decision::default());
    }
    let Some(object) = request.object.as_ref() else {
        return Ok(Decision::default());
    };
    let workload = match Workload::read(object) {
        Ok(Some(workload)) if !workload.is_pod() => workload,
        // Mutation comes before validation, so the API server is about to say what is wrong.
        Ok(_) | Err(_) if route.is_mutating() => return Ok(Decision::default()),
        Ok(_) => return Ok(Decision::default()),
        Err(error) => return Err(BadRequest(error.to_string())),
    };
    let old = request.old_object.as_ref().and_then(|old| Some((Workload::read(old).ok()??, old)));
    let old = old.as_ref().map(|(workload, object)| (workload, *object));
    if route.job == Job::Workloads {
        return Ok(judge(request, &workload, old.map(|(old, _)| old), route, cache));
    }

    let baseline = cache.baseline();
    let namespace = request.namespace();
    let outcome = match (route.job, old) {
        (Job::UndoTemplates, Some((_, old))) => template::undo((&workload, object), old, &baseline, namespace),
        (Job::UndoTemplates, None) => template::Action::Leave,
        _ => {
            let cx = cache.state().context_for_workload(&baseline, namespace, &workload, route.overrides());
            match template::mend((&workload, object), old, &baseline, &cx) {
                template::Action::Rewrite(_) if is_held(&workload, namespace, cache) => template::Action::Leave,
                outcome => outcome,
            }
        }
    };
    Ok(match outcome {
        template::Action::Leave => Decision { outcome: Outcome::Unchanged, ..Decision::default() },
        template::Action::Restore(restored) => Decision {
            outcome: Outcome::Mended,
            patch: Patch::between(object, &restored),
            restored: Some(Subject::new(namespace, workload.this.clone())),
            ..Decision::default()
        },
        template::Action::Rewrite(Rewritten { object: rewritten, changes, warnings }) => {
            let patch = Patch::between(object, &rewritten);
            let outcome = if patch.is_empty() { Outcome::Unchanged } else { Outcome::Mended };
            Decision { outcome, patch, warnings, injected: changes, ..Decision::default() }
        }
    })
}
