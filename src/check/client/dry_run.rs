//! `check --server-dry-run`: submits a workload's next pod as it is written and as it would be mended.

use anyhow::{Context as _, Result};
use kube::Client;
use serde_json::Value;

use crate::check::Criteria;
use crate::check::observed::{Name, Observed};
use crate::cluster::pods;
use crate::cluster::state::ClusterState;
use crate::cluster::survey::Gap;
use crate::finding::{Finding, Problem, Remedy};
use crate::mend::derived_limits::{self, DerivedLimit};
use crate::mend::patch::patch;
use crate::mend::{self, Change, Context, Record, Stage, annotate};
use crate::namespace::labels::Policy;
use crate::pod::resources::limit;
use crate::pod::{FieldPath, Pod, json, names, text};

/// What the API server makes of a pod.
enum Answer {
    Admitted(Box<Pod>),
    /// Pod Security Admission refuses it, with this message.
    PodSecurity(String),
    /// Validation or another policy refuses it.
    Refused(String),
    /// The dry run counts against a quota beside the live pods, so this says nothing about a replacement.
    QuotaFull(String),
    /// The dry run could not be made. This is what was not looked at.
    Unanswered(String),
}

/// The pod that a workload's owner would submit.
pub struct Submission {
    pub object: Value,
    /// Whether it is from a template. A live pod holds fields that the API server added, and may refuse in a new one.
    pub is_from_template: bool,
}

pub struct DryRun<'a> {
    pub client: &'a Client,
    pub criteria: &'a Criteria,
    pub state: &'a ClusterState,
    pub name: &'a Name,
}

/// What the dry runs of one workload have shown.
#[derive(Default)]
pub struct DryRunResult {
    /// Its pod as the API server's other plugins and webhooks leave it, without podmend's changes.
    pods: Vec<Pod>,
    findings: Vec<Finding>,
    notes: Vec<String>,
    is_refused_only_as_mended: bool,
    gap: Option<Gap>,
}

impl DryRunResult {
    /// Takes in an admitted pod, and each request from which the platform has derived a limit, as GKE Autopilot does.
    fn add_admitted(&mut self, written: &Pod, admitted: &Pod) {
        self.pods.push(authored(admitted));
        for DerivedLimit { line, request, limit: amount, .. } in derived_limits::find(admitted) {
            let resource = line.field.key.request().unwrap_or_default();
            if written.place_of(&line.field).is_none_or(|place| limit(written, place, resource).is_some()) {
                continue;
            }
            let finding =
                Finding::new(&line.field, Problem::DerivedLimit { request, limit: amount }, Remedy::SizeInRuleOrSkip);
            if line.is_blanket_request() { self.findings.push(finding) } else { self.notes.push(finding.line()) }
        }
    }

    /// Returns what could not be looked at.
    pub fn add_to(self, workload: &mut Observed, criteria: &Criteria, state: &ClusterState) -> Option<Gap> {
        let namespace = workload.name.namespace.clone();
        for pod in &self.pods {
            let cx = criteria.context(state, &namespace, pod, workload.name.owner.as_ref());
            workload.add_next(pod, &criteria.environment(state, cx));
        }
        workload.remarks.find_all(self.findings);
        workload.remarks.note_all(self.notes);
        workload.next.is_refused_only_as_mended = self.is_refused_only_as_mended;
        self.gap
    }
}

/// A pod without what an installed podmend has done to it, since it is another baseline that may be judged.
fn authored(pod: &Pod) -> Pod {
    let mut authored = Record::of(pod).undone(pod).into_owned();
    annotate::strip(&mut authored);
    authored
}

/// The submitted pod with these changes, and with their record.
fn with_changes(object: &Value, written: &Pod, changes: &[Change], hash: &str) -> Result<Value> {
    let mut object = object.clone();
    let mut pod = written.clone();
    Record(changes.to_vec()).replay(&mut pod);
    annotate::extend(&mut pod, Record::of(written), changes, Some(hash), &[]);
    patch(written, &pod, &[], true).apply(&mut object)?;
    Ok(object)
}

/// The changes, grouped by the path that would skip them.
fn by_field(changes: &[Change]) -> Vec<Vec<Change>> {
    let mut groups: Vec<Vec<Change>> = Vec::new();
    for change in changes {
        match groups.iter_mut().find(|group| group[0].field.key.skip_path() == change.field.key.skip_path()) {
            Some(group) => group.push(change.clone()),
            None => groups.push(vec![change.clone()]),
        }
    }
    groups
}

fn refusal_of(change: &Change, message: String) -> Finding {
    let remedy = match change.field.is_container() {
        true => Remedy::ChangePolicyOrKeepContainer { origin: change.origin.clone() },
        false => Remedy::ChangePolicyOrSkip { skip_path: change.field.key.skip_path() },
    };
    let problem = Problem::RefusedChange { change: change.summary(), origin: change.origin.clone(), message };
    Finding::new(&change.field, problem, remedy)
}

fn refusal(message: String, remedy: Remedy) -> Finding {
    Finding::new(FieldPath::spec(), Problem::RefusedByServer { message }, remedy)
}

impl DryRun<'_> {
    async fn submit(&self, pod: &Value) -> Result<Answer> {
        let Name { namespace, kind, name, .. } = self.name;
        let error = match pods::dry_run(self.client, namespace, pod).await {
            Ok(admitted) => return Ok(Answer::Admitted(Box::new(admitted.view()))),
            Err(error) => error,
        };
        // The API server gives all of these the same status and reason, so only its message tells them apart.
        let message = text::excerpt(&pods::without_generated_name(&error), 1000);
        Ok(match error.code() {
            // An admission webhook or policy chooses its own status, and its own words after these.
            Some(_) if message.contains("denied the request") || message.contains("denied request") => {
                Answer::Refused(message)
            }
            Some(403) if message.contains(r#"cannot create resource "pods""#) => {
                Answer::Unanswered("pods by a dry-run create".to_owned())
            }
            Some(403) if message.contains("violates PodSecurity") => Answer::PodSecurity(message),
            Some(403) if message.contains("exceeded quota") => Answer::QuotaFull(message),
            _ if error.is_refusal_of_object() => Answer::Refused(message),
            Some(500..) => Answer::Unanswered(format!("the dry run of {kind} {name} ({message})")),
            _ => return Err(error).with_context(|| format!("cannot dry-run the pod of {kind} {name}")),
        })
    }

    /// Finds the changes that get a pod refused, by adding them to it one field at a time.
    async fn explain_refusal(
        &self,
        pod: &Submission,
        changes: &[Change],
        message: String,
        result: &mut DryRunResult,
    ) -> Result<()> {
        // With this annotation an installed podmend adds nothing of its own.
        let mut object = pod.object.clone();
        json::set(&mut object, &["metadata", "annotations", names::SKIP], "true".into());
        let written = Pod::from_manifest(&object)?;
        let unmended = self.submit(&object).await?;
        let mut findings = Vec::new();
        if let Answer::Admitted(_) = unmended {
            result.is_refused_only_as_mended = true;
            let mut accepted = Vec::new();
            for group in by_field(changes) {
                let tried = [accepted.as_slice(), &group].concat();
                match self.submit(&with_changes(&object, &written, &tried, &self.criteria.baseline.hash)?).await? {
                    Answer::Refused(message) => findings.push(refusal_of(&group[0], message)),
                    _ => accepted = tried,
                }
            }
        }
        match unmended {
            _ if !findings.is_empty() => result.findings.extend(findings),
            Answer::Refused(_) if !pod.is_from_template => {
                result
                    .notes
                    .push(format!("the dry run was inconclusive, since a copy of the live pod was refused: {message}"));
            }
            _ if matches!(unmended, Answer::Refused(_)) || changes.is_empty() => {
                result.findings.push(refusal(message, Remedy::CorrectTemplate));
            }
            // Pod Security refuses the unmended pod first, so no field can be tried alone.
            _ => {
                let skip_paths = by_field(changes).iter().map(|group| group[0].field.key.skip_path()).collect();
                result.findings.push(refusal(message, Remedy::CorrectTemplateOrSkip { skip_paths }));
            }
        }
        Ok(())
    }

    /// What podmend would change in a pod once the level is enforced.
    fn changes(&self, pod: &Pod, stage: Stage) -> Vec<Change> {
        let cx = self.criteria.context(self.state, &self.name.namespace, pod, self.name.owner.as_ref());
        mend::plan(pod, &self.criteria.baseline, &Context { stage, ..cx.as_enforced() }).changes
    }

    /// Asks what the API server makes of a workload's next pod.
    pub async fn run(&self, pod: &Submission) -> Result<DryRunResult> {
        let Name { namespace, kind, name, .. } = self.name;
        tracing::info!("dry run of {kind} {name}");
        let mut result = DryRunResult::default();
        let written = Pod::from_manifest(&pod.object)?;
        let first = self.submit(&pod.object).await?;
        let changes = if let Answer::Admitted(admitted) = &first {
            result.add_admitted(&written, admitted);
            self.changes(&authored(admitted), Stage::Admitted)
        } else {
            self.changes(&written, Stage::Authored)
        };
        let last = match first {
            Answer::Unanswered(_) => first,
            _ if changes.is_empty() => first,
            _ => self.submit(&with_changes(&pod.object, &written, &changes, &self.criteria.baseline.hash)?).await?,
        };
        match last {
            Answer::Admitted(admitted) => {
                result.add_admitted(&written, &admitted);
                let lost =
                    changes.iter().filter(|it| admitted.place_of(&it.field).is_some() && !it.holds_in(&admitted));
                result.notes.extend(lost.map(|change| {
                    format!(
                        "the API server or another webhook drops or changes {}, which podmend sets",
                        change.summary()
                    )
                }));
            }
            Answer::Refused(message) => self.explain_refusal(pod, &changes, message, &mut result).await?,
            Answer::PodSecurity(message) if self.state.namespaces.get(namespace).is_some_and(Policy::mends) => {
                result.findings.push(refusal(message, Remedy::CorrectTemplate));
            }
            Answer::PodSecurity(message) | Answer::QuotaFull(message) => {
                result.notes.push(format!("the dry run was inconclusive, since it was refused: {message}"));
            }
            Answer::Unanswered(resource) => result.gap = Some(Gap { namespace: namespace.clone(), resource }),
        }
        Ok(result)
    }
}
