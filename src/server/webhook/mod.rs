//! The admission webhook.

mod pods;
pub mod review;
pub mod route;
pub mod server;
mod workloads;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use super::cache::Cache;
use super::events::{Events, Reason, Report, Subject};
use super::metrics::Metrics;
use crate::live::churn::Tally;
use crate::mend::Change;
use review::{BadRequest, Decision, Outcome, Request};
use route::{Job, Route};

/// A writer that undoes a template's changes this often, in this time, is in a loop.
const WRITE_LOOP: (usize, Duration) = (5, Duration::from_secs(300));

/// A reason for refusing requests is logged again only after it has not come up for this long.
const QUIET: Duration = Duration::from_secs(600);

fn answer_with<T: DeserializeOwned>(
    body: &[u8],
    decide: impl FnOnce(&Request<T>) -> Result<Decision, BadRequest>,
) -> Result<(Vec<u8>, Decision), BadRequest> {
    let request = Request::<T>::parse(body)?;
    // At the debug level, since a span that is recorded costs time on every request.
    let _span = tracing::debug_span!("admission", uid = request.uid, namespace = request.namespace()).entered();
    // A bug in podmend must not stop a pod, even under `failurePolicy: Fail`.
    let mut decision = catch_unwind(AssertUnwindSafe(|| decide(&request))).unwrap_or_else(|_| {
        tracing::error!(namespace = request.namespace(), "admission panicked, and the object was admitted unchanged");
        let warnings = vec!["an internal error left this object unchanged; please report it".to_owned()];
        Ok(Decision { outcome: Outcome::Error, warnings, ..Decision::default() })
    })?;
    tracing::debug!(outcome = decision.outcome.as_str(), fields = decision.injected.len(), "decided");
    let response = decision.response(&request.uid);
    if request.dry_run == Some(true) {
        decision.reports.clear();
        decision.restored = None;
        decision.derives_limits_in = None;
    }
    Ok((response, decision))
}

/// From a request's bytes to the answer's, as a function of what is in memory.
pub fn answer(body: &[u8], route: &Route, cache: &Cache) -> Result<(Vec<u8>, Decision), BadRequest> {
    match route.job {
        Job::Pods => answer_with(body, |request| Ok(pods::decide(request, route, cache))),
        Job::Templates | Job::UndoTemplates | Job::Workloads => {
            answer_with(body, |request| workloads::decide(request, route, cache))
        }
    }
}

/// Answers requests, and accounts for them in metrics and Events.
#[derive(Debug)]
pub struct Webhook {
    cache: Arc<Cache>,
    events: Arc<Events>,
    metrics: Arc<Metrics>,
    restores: Mutex<Tally>,
    refusals: Mutex<Tally>,
}

impl Webhook {
    pub fn new(cache: Arc<Cache>, events: Arc<Events>, metrics: Arc<Metrics>) -> Self {
        let tally = |window| Mutex::new(Tally::new(window));
        Self { cache, events, metrics, restores: tally(WRITE_LOOP.1), refusals: tally(QUIET) }
    }

    fn count_fields(&self, changes: &[Change]) {
        let mut counts: Vec<(&Change, u64)> = Vec::new();
        for change in changes {
            match counts.iter_mut().find(|(first, _)| first.field.key == change.field.key) {
                Some((_, count)) => *count += 1,
                None => counts.push((change, 1)),
            }
        }
        for (Change { field, .. }, count) in counts {
            let label = match field.key.metadata() {
                Some((map, _)) => format!("metadata.{map}"),
                None if field.is_container() => "initContainers".to_owned(),
                None if field.key.field().section.is_list() => field.key.segments()[0].clone(),
                None => field.key.segments().join("."),
            };
            self.metrics.injected_fields.get_or_create(&[("field", label)]).inc_by(count);
        }
    }

    fn count_restore(&self, workload: &Arc<Subject>) {
        let restores =
            self.restores.lock().unwrap_or_else(PoisonError::into_inner).add(&workload.object.uid, Instant::now());
        if restores >= WRITE_LOOP.0 {
            let rule = serde_json::json!({"name": "leave-templates", "match": {"namespaces": [workload.namespace]}, "templates": false});
            let note = format!(
                "A client, such as an operator or a GitOps tool, keeps removing podmend's fields from the pod \
                 template of {} {}, and podmend keeps putting them back. Its pods are still mended if the \
                 template is left alone. To stop this, add a rule like this one at the end of the baseline file: \
                 {rule}",
                workload.object.kind, workload.object.name
            );
            self.events.send(Report::new(workload, Reason::RecreateLoop, &note));
        }
    }

    fn count(&self, route: &Route, outcome: Outcome) {
        self.metrics.admissions.get_or_create(&[("webhook", route.name), ("outcome", outcome.as_str())]).inc();
    }
}

impl server::Admit for Webhook {
    fn admit(&self, body: &[u8], route: &Route) -> Result<Vec<u8>, BadRequest> {
        let start = Instant::now();
        let (response, decision) = answer(body, route, &self.cache)?;
        self.metrics.admission_duration.observe(start.elapsed().as_secs_f64());
        self.count(route, decision.outcome);
        self.count_fields(&decision.injected);
        decision.restored.iter().for_each(|workload| self.count_restore(workload));
        decision.derives_limits_in.into_iter().for_each(|namespace| self.cache.note_derived_limits(namespace));
        decision.reports.into_iter().for_each(|report| self.events.send(report));
        Ok(response)
    }

    fn refused(&self, route: &Route, reason: &'static str) {
        self.count(route, Outcome::Error);
        if self.refusals.lock().unwrap_or_else(PoisonError::into_inner).add(reason, Instant::now()) == 1 {
            tracing::warn!(
                path = route.path,
                reason,
                "refused an admission request; repeats are not logged, but are counted in podmend_admissions_total"
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_panic_admits_the_object_unchanged_and_says_so() {
        let body = br#"{"request": {"uid": "1", "operation": "CREATE", "object": {}}}"#;
        let (response, decision) = answer_with::<Value>(body, |_| panic!("a bug")).unwrap();
        assert_eq!(decision.outcome, Outcome::Error);
        assert_eq!(
            serde_json::from_slice::<Value>(&response).unwrap()["response"],
            json!({"uid": "1", "allowed": true, "warnings": ["podmend: an internal error left this object unchanged; please report it"]})
        );
    }
}
