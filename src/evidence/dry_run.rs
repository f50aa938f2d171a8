//! `check --server-dry-run`: submits a workload's next pod as it is written and as it would be mended.

use anyhow::{Context as _, Result};
use kube::Client;
use serde_json::Value;

use crate::assess::namespace::Policy;
use crate::assess::state::ClusterState;
use crate::audit::row::Row;
use crate::audit::{Auditor, Gap};
use crate::cluster::survey;
use crate::mend::derived_limits::{self, DerivedLimit};
use crate::mend::patch::patch;
use crate::mend::{self, Change, Context, Record, Stage, annotate, show};
use crate::pod::resources::limit;
use crate::pod::{Pod, Quantity, json, names, text};
use crate::standards::{Finding, Kind};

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
    pub auditor: &'a Auditor,
    pub state: &'a ClusterState,
}

/// A pod without what an installed podmend has done to it, since it is another baseline that may be judged.
fn authored(pod: &Pod) -> Pod {
    let mut authored = Record::of(pod).undone(pod).into_owned();
    annotate::strip(&mut authored);
    authored
}

/// The submitted pod with these changes, and with their record.
fn with_changes(object: &Value, written: &Pod, changes: &[Change], hash: &str) -> Result<Value> {
    let (mut object, mut pod) = (object.clone(), written.clone());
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

fn refusal_of(change: &Change, message: &str) -> Finding {
    let remedy = if change.field.is_container() {
        format!("stop removing it in {}, or change the policy that refuses it", change.origin)
    } else {
        let path = change.field.key.skip_path();
        format!("change the policy that refuses it, or leave it out with `skipFields: [{path}]` in a rule")
    };
    let message =
        format!("the API server refuses the pod with podmend's {} ({}): {message}", change.summary(), change.origin);
    Finding::new(Kind::Blocker, &change.field, message, remedy)
}

/// Reports each injected request from which the platform has derived a limit, as GKE Autopilot does.
fn report_new_limits(row: &mut Row, written: &Pod, admitted: &Pod) {
    for DerivedLimit { line, limit: amount, .. } in derived_limits::find(admitted) {
        let resource = line.field.key.request().unwrap_or_default();
        if written.place_of(&line.field).is_none_or(|place| limit(written, place, resource).is_some()) {
            continue;
        }
        let given = line.value.as_ref().map(|value| show(&line.field.key, value)).unwrap_or_default();
        let message = if Quantity::from_json(&given.as_ref().into()) == Ok(amount) {
            format!("the cluster also uses the request of {given}, which podmend sets, as the container's limit")
        } else {
            format!("the cluster derives a limit of {amount} from the request of {given}, which podmend sets")
        };
        if line.is_blanket_request() {
            let remedy =
                "set the resources that the container really needs in a rule, or use `skipFields: [resources]`";
            row.find(Finding::new(Kind::Risk, &line.field, message, remedy));
        } else {
            row.note(format!("{}: {message}", line.field));
        }
    }
}

impl DryRun<'_> {
    async fn submit(&self, row: &Row, pod: &Value) -> Result<Answer> {
        let error = match survey::dry_run(self.client, &row.namespace, pod).await {
            Ok(admitted) => return Ok(Answer::Admitted(Box::new(admitted.view()))),
            Err(error) => error,
        };
        // The API server gives all of these the same status and reason, so only its message tells them apart.
        let message = text::excerpt(&survey::without_generated_name(&error), 1000);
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
            Some(400 | 403 | 422) => Answer::Refused(message),
            Some(500..) => Answer::Unanswered(format!("the dry run of {} {} ({message})", row.kind, row.name)),
            _ => return Err(error).with_context(|| format!("cannot dry-run the pod of {} {}", row.kind, row.name)),
        })
    }

    /// Finds the changes that get a pod refused, by adding them to it one field at a time.
    async fn explain_refusal(&self, row: &mut Row, pod: &Submission, changes: &[Change], refusal: &str) -> Result<()> {
        // With this annotation an installed podmend adds nothing of its own.
        let mut object = pod.object.clone();
        json::set(&mut object, &["metadata", "annotations", names::SKIP], "true".into());
        let (written, hash) = (Pod::from_manifest(&object)?, &self.auditor.baseline.hash);
        let (mut accepted, mut findings) = (Vec::new(), Vec::new());
        let unmended = self.submit(row, &object).await?;
        for group in by_field(changes).into_iter().filter(|_| matches!(unmended, Answer::Admitted(_))) {
            let tried = [accepted.as_slice(), &group].concat();
            match self.submit(row, &with_changes(&object, &written, &tried, hash)?).await? {
                Answer::Refused(message) => findings.push(refusal_of(&group[0], &message)),
                _ => accepted = tried,
            }
        }
        row.fails_only_as_mended |= matches!(unmended, Answer::Admitted(_));
        if findings.is_empty() {
            let fields: Vec<String> = by_field(changes).iter().map(|group| group[0].field.key.skip_path()).collect();
            let remedy = match unmended {
                Answer::Refused(_) if !pod.is_from_template => {
                    row.note(format!(
                        "the dry run was inconclusive, since a copy of the live pod was refused: {refusal}"
                    ));
                    return Ok(());
                }
                _ if matches!(unmended, Answer::Refused(_)) || fields.is_empty() => "correct the template".to_owned(),
                // Pod Security refuses the unmended pod first, so no field can be tried alone.
                _ => format!(
                    "correct the template, or use `skipFields` for one of podmend's fields: {}",
                    fields.join(", ")
                ),
            };
            findings.push(Finding::new(
                Kind::Blocker,
                "spec",
                format!("the API server refuses the pod: {refusal}"),
                remedy,
            ));
        }
        findings.into_iter().for_each(|finding| row.find(finding));
        Ok(())
    }

    /// Judges a pod as the API server's other plugins and webhooks leave it. Returns podmend's changes to that.
    fn take_in(&self, row: &mut Row, written: &Pod, admitted: &Pod) -> Vec<Change> {
        report_new_limits(row, written, admitted);
        let (pod, namespace) = (authored(admitted), row.namespace.clone());
        let cx =
            self.state.context(&self.auditor.baseline, &namespace, &pod, row.owner.as_ref(), self.auditor.overrides);
        row.add_next(&pod, &self.auditor.environment(self.state, cx)).changes
    }

    /// Adds to a row what the API server makes of its next pod. Returns what could not be looked at.
    pub async fn judge(&self, row: &mut Row, pod: &Submission) -> Result<Option<Gap>> {
        tracing::info!("dry run of {} {}", row.kind, row.name);
        let (baseline, written) = (&self.auditor.baseline, Pod::from_manifest(&pod.object)?);
        let first = self.submit(row, &pod.object).await?;
        let changes = if let Answer::Admitted(admitted) = &first {
            self.take_in(row, &written, admitted)
        } else {
            let cx = self.state.context(baseline, &row.namespace, &written, row.owner.as_ref(), self.auditor.overrides);
            mend::plan(&written, baseline, &Context { stage: Stage::Authored, ..cx.as_enforced() }).changes
        };
        let last = match first {
            Answer::Unanswered(_) => first,
            _ if changes.is_empty() => first,
            _ => self.submit(row, &with_changes(&pod.object, &written, &changes, &baseline.hash)?).await?,
        };
        let is_mended_there = self.state.namespaces.get(&row.namespace).is_some_and(Policy::mends);
        match last {
            Answer::Admitted(admitted) => {
                self.take_in(row, &written, &admitted);
                for change in changes.iter().filter(|c| admitted.place_of(&c.field).is_some() && !c.holds_in(&admitted))
                {
                    row.note(format!(
                        "the API server or another webhook drops or changes {}, which podmend sets",
                        change.summary()
                    ));
                }
            }
            Answer::Refused(message) => self.explain_refusal(row, pod, &changes, &message).await?,
            Answer::PodSecurity(message) if is_mended_there => {
                let message = format!("the API server refuses the pod: {message}");
                row.find(Finding::new(Kind::Blocker, "spec", message, "correct the template"));
            }
            Answer::PodSecurity(message) | Answer::QuotaFull(message) => {
                row.note(format!("the dry run was inconclusive, since it was refused: {message}"));
            }
            Answer::Unanswered(resource) => return Ok(Some(Gap { namespace: row.namespace.clone(), resource })),
        }
        Ok(None)
    }
}
