//! `podmend fix`: writes what podmend would inject into the manifests themselves, so that they need no podmend.

pub mod client;
mod edit;
pub mod files;
pub mod kustomize;
mod layout;
mod operator;
mod restart;
mod rules;

use anyhow::Result;
use serde_json::Value;

use crate::baseline::{Baseline, presets};
use crate::check::{Report, WorkloadReport};
use crate::finding::{Finding, Id};
use crate::live::Verdict;
use crate::mend::{self, Context, Record};
use crate::needs::data::ImageVolumes;
use crate::pod::{Pod, json, text};
use crate::standards::Level;
use crate::workload::{Workload, group};

/// What the user should know about one object. Each text starts with the object's title.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Remark {
    /// It stays as it is, and would be refused or may not start.
    Left(String),
    /// It is changed or needs no change, and this is so all the same.
    Warning(String),
}

/// What becomes of one object.
#[derive(Debug, Default)]
pub struct Fix {
    /// The object with its changes, if it has any.
    pub object: Option<Value>,
    pub remarks: Vec<Remark>,
}

/// What has become of all objects.
#[derive(Debug, Default)]
pub struct Tally {
    pub changed: usize,
    pub remarks: Vec<Remark>,
}

impl Tally {
    fn add(&mut self, fix: Fix) {
        self.changed += usize::from(fix.object.is_some());
        self.remarks.extend(fix.remarks);
    }

    pub fn left(&self) -> usize {
        self.remarks.iter().filter(|remark| matches!(remark, Remark::Left(_))).count()
    }
}

impl Fix {
    fn left(object: &Value, reason: &str) -> Self {
        Self { object: None, remarks: vec![Remark::Left(format!("{} is left as it is: {reason}", title(object)))] }
    }

    fn warn(&mut self, object: &Value, warning: &str) {
        self.remarks.push(Remark::Warning(format!("{}: {warning}", title(object))));
    }
}

fn title(object: &Value) -> String {
    let [kind, name] = [&["kind"][..], &["metadata", "name"]].map(|path| text::name(json::string(object, path)));
    let namespace = object["metadata"]["namespace"].as_str().map(|namespace| format!("{}/", text::name(namespace)));
    format!("{kind} {}{name}", namespace.unwrap_or_default())
}

pub struct Fixer<'a> {
    report: &'a Report,
    /// That of the objects that name none.
    namespace: &'a str,
    /// The report's baseline without its blanket requests, which are sized for no workload.
    baseline: Baseline,
    image_volumes: ImageVolumes,
}

/// Why a workload's verdict forbids changing it.
fn obstacle(report: &WorkloadReport) -> Option<String> {
    if report.verdict != Verdict::Blocked && !report.has_open_risk() {
        return None;
    }
    let first = report.findings.iter().find(|finding| finding.is_serious() && !report.accepts(finding.id()));
    let finding = first.or(report.findings.first())?;
    Some(format!("it is {} ({})", report.verdict, finding.line_with_remedy()))
}

/// Why an operator's settings would not be enough for a workload. They give a user, and meet no other need.
fn obstacle_to_settings(report: &WorkloadReport) -> Option<String> {
    let stays = |it: &&Finding| it.is_serious() && it.id() != Id::MAY_BE_ROOT && !report.accepts(it.id());
    let finding = report.findings.iter().find(stays)?;
    Some(format!("it is {} ({})", report.verdict, finding.line()))
}

impl<'a> Fixer<'a> {
    pub fn new(report: &'a Report, namespace: &'a str) -> Self {
        let mut baseline = report.criteria.baseline.clone();
        for settings in [&mut baseline.defaults.pod, &mut baseline.defaults.container] {
            settings.retain(|setting| setting.key.request().is_none());
        }
        let volumes = report.evidence.images.iter().map(|(image, it)| (image.name.clone(), it.known_volumes()));
        Self { report, namespace, baseline, image_volumes: volumes.collect() }
    }

    fn fix_workload(&self, workload: &Workload, object: &Value, report: &WorkloadReport) -> Result<Fix> {
        let mut fix = Fix::default();
        match obstacle(report) {
            Some(_) if report.accepted.is_some() => return Ok(fix),
            Some(reason) => return Ok(Fix::left(object, &reason)),
            None if report.next.changes.is_empty() => return Ok(fix),
            None => {}
        }
        let Report { state, criteria, .. } = self.report;
        let cx = state.context_for_workload(&self.baseline, &report.name.namespace, workload, criteria.overrides);
        // A source is the operator's to apply, and its values are in the operator's resource already.
        let cx = Context { selector: &workload.selector, fragments: Vec::new(), ..cx.as_enforced() };
        let plan = mend::plan(&workload.pod, &self.baseline, &cx);
        if report.next.needs_webhook.for_blanket_request {
            let warning = "it still needs podmend, since a ResourceQuota requires requests. Give them in a rule";
            fix.warn(object, warning);
        }
        if plan.changes.is_empty() {
            return Ok(fix);
        }
        if !workload.takes_any_field() {
            return Ok(Fix::left(object, "its schema may not hold the fields, so its pods need podmend"));
        }
        let mut fixed = object.clone();
        workload.write(&mut fixed, &plan.pod)?;
        workload.drop_empty_init_containers(object, &mut fixed);
        for warning in restart::warnings(workload, object, report, &self.image_volumes) {
            fix.warn(object, &warning);
        }
        fix.object = Some(fixed);
        Ok(fix)
    }

    /// Whether the pods of a namespace are to meet `restricted`, which is what an operator's settings are for.
    fn wants_restricted(&self, namespace: &str) -> bool {
        let Report { state, criteria, .. } = self.report;
        let any_pod = Pod::default();
        let cx = criteria.context(state, namespace, &any_pod, None);
        cx.level == Level::Restricted && !mend::plan(&any_pod, &self.baseline, &cx).skipped
    }

    /// `None` if the object is to be fixed as any other workload.
    fn fix_operators_resource(&self, object: &Value, reports: &[WorkloadReport]) -> Option<Fix> {
        let (kind, preset) = presets::of_kind(group(object["apiVersion"].as_str()?), object["kind"].as_str()?)?;
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or(self.namespace);
        if !self.wants_restricted(namespace) {
            return Some(Fix::default());
        }
        match reports.iter().find_map(obstacle_to_settings) {
            Some(reason) => Some(Fix::left(object, &reason)),
            None => operator::fix(object, namespace, kind, preset, &self.baseline),
        }
    }

    /// `workloads` are those of the object, and `reports` has the verdict of each.
    fn fix(&self, object: &Value, workloads: &[Workload], reports: &[WorkloadReport]) -> Result<Fix> {
        if let Some(fix) = self.fix_operators_resource(object, reports) {
            return Ok(fix);
        }
        let mut fix = Fix::default();
        // Only a kind that podmend does not write to can have several.
        for (workload, report) in workloads.iter().zip(reports) {
            fix = self.fix_workload(workload, object, report)?;
            if !fix.remarks.is_empty() {
                break;
            }
        }
        Ok(fix)
    }
}

/// A stored workload without what `templates: true` has put into it, which its manifest does not have.
fn as_authored(workload: &Workload, object: &Value) -> Result<(Workload, Value)> {
    let mut authored = Record::of(&workload.pod).undone(&workload.pod).into_owned();
    mend::annotate::strip(&mut authored);
    let mut object = object.clone();
    workload.write(&mut object, &authored)?;
    Ok((Workload::read(&object)?.unwrap_or_else(|| workload.clone()), object))
}
