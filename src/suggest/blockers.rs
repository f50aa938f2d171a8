//! Commented-out rules for what still blocks a pod, or a statement that no rule can help.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::presets::PresetPods;
use super::{Entry, Suggester};
use crate::baseline::{Baseline, literal};
use crate::check::WorkloadReport;
use crate::finding::{Finding, Kind};
use crate::mend::Plan;
use crate::needs::{Chown, Need, SOME_UID};
use crate::pod::fields::{self, Definition};
use crate::pod::{List, Place, Pod, json as tree};

/// One blocked pod.
struct Blocked<'a> {
    report: &'a WorkloadReport,
    authored: &'a Pod,
    plan: Plan,
    /// The UID to propose for a container that asks for root.
    uid: i64,
}

fn lines(findings: &[&Finding]) -> impl Iterator<Item = String> {
    findings.iter().map(|finding| format!("  {}", finding.line()))
}

impl Blocked<'_> {
    /// The pod's sysctls, without those that the level forbids.
    fn allowed_sysctls(&self) -> Vec<&Value> {
        let violations = self.plan.findings.iter().filter_map(Finding::violation);
        let forbidden: Vec<&Value> =
            violations.filter(|found| found.field == Some(&fields::SYSCTLS)).map(|found| &found.value).collect();
        let sysctls = self.plan.pod.own_items(Place::Pod, &fields::SYSCTLS).iter();
        sysctls.filter(|sysctl| !forbidden.contains(&&sysctl["name"])).collect()
    }

    /// A value of a field that both levels allow, if a rule can give one.
    fn allowed_value(&self, field: &'static Definition, place: Place) -> Option<Value> {
        let se_linux_level = self.plan.pod.own(place, &fields::SE_LINUX_OPTIONS).map(|options| &options["level"]);
        let values = [
            (&fields::PRIVILEGED, json!(false)),
            (&fields::ALLOW_PRIVILEGE_ESCALATION, json!(false)),
            (&fields::CAPABILITIES_ADD, json!([])),
            (&fields::CAPABILITIES_DROP, json!(["ALL"])),
            (&fields::PROC_MOUNT, json!("Default")),
            (&fields::SECCOMP_PROFILE, json!({"type": "RuntimeDefault"})),
            (&fields::APP_ARMOR_PROFILE, json!({"type": "RuntimeDefault"})),
            (&fields::SYSCTLS, json!(self.allowed_sysctls())),
            (&fields::SE_LINUX_OPTIONS, json!({"type": "container_t", "level": se_linux_level})),
        ];
        values.into_iter().find(|(known, _)| *known == field).map(|(_, value)| value)
    }

    /// What in a rule would remove a blocker, if anything can.
    fn rule_part_for(&self, finding: &Finding) -> Option<Value> {
        let pod = &self.plan.pod;
        let place = finding.container.as_ref().map_or(Some(Place::Pod), |name| pod.find(name))?;
        let is_init = matches!(place, Place::Container(List::Init, _)) && !pod.container(place)?.is_sidecar();
        if self.plan.skipped {
            return None;
        }
        let field = finding.violation()?.field?;
        let mut setting = Value::Null;
        let mut set = |field: &Definition, value: Value| tree::set(&mut setting, field.path, value);
        if field == &fields::RUN_AS_NON_ROOT || field == &fields::RUN_AS_USER {
            if field == &fields::RUN_AS_NON_ROOT && pod.is_windows() {
                set(&fields::RUN_AS_USER_NAME, "ContainerUser".into());
            } else if is_init {
                let container = pod.container(place)?;
                // An fsGroup does the job of an init container that hands a volume over.
                let group = Chown::of(container).and_then(|chown| chown.uid).map(Need::FsGroup);
                let needs = if pod.own(Place::Pod, &fields::FS_GROUP).is_none() { group } else { None };
                return Some(Need::rule(&container.name, needs.iter().chain([&Need::Removal])));
            } else {
                set(&fields::RUN_AS_USER, pod.uid(place).filter(|uid| *uid != 0).unwrap_or(self.uid).into());
            }
            set(&fields::RUN_AS_NON_ROOT, true.into());
        } else {
            set(field, self.allowed_value(field, place)?);
        }
        let scope = if place == Place::Pod { "pod" } else { "container" };
        Some(json!({"override": {scope: {"securityContext": setting}}}))
    }

    fn incurable_entry(&self, findings: &[&Finding]) -> Entry {
        let opening = format!(
            "{} cannot be fixed by a rule. Change these fields in the workload, or move it to a namespace with a \
             lower Pod Security level:",
            self.report.name.title()
        );
        let comments = [opening].into_iter().chain(lines(findings)).collect();
        Entry { stem: String::new(), comments, rule: None, equivalents: Vec::new(), is_active: false, summary: "" }
    }

    /// The rule for the blockers of one container, or with `None` for those of the pod.
    fn curing_entry(&self, container: Option<&str>, findings: &[&Finding]) -> Entry {
        let first = self.plan.pod.spec.containers.first().map(|first| first.name.as_str());
        let name = container.or(first).unwrap_or_default();
        let mut rule =
            json!({"match": {"namespaces": [literal(&self.report.name.namespace)], "containers": [literal(name)]}});
        findings
            .iter()
            .filter_map(|finding| self.rule_part_for(finding))
            .for_each(|part| json_patch::merge(&mut rule, &part));
        if rule.get("removeInitContainers").is_some() {
            tree::remove(&mut rule, &["override"]);
        }
        let mut comments = vec![format!("Your decision: {} is blocked by", self.report.name.title())];
        comments.extend(lines(findings));
        comments.push(
            "Risk: this rule overrides or removes what the pod's spec asks for, and the pod may not work without it."
                .to_owned(),
        );
        let summary = "Your decision: these rules override or remove what a blocked pod's spec asks for.";
        Entry {
            stem: format!("unblock-{name}"),
            comments,
            rule: Some(rule),
            equivalents: Vec::new(),
            is_active: false,
            summary,
        }
    }

    fn entries(&self) -> Vec<Entry> {
        let (curable, incurable): (Vec<_>, Vec<_>) =
            self.plan.of_kind(Kind::Blocker).partition(|finding| self.rule_part_for(finding).is_some());
        if !incurable.is_empty() {
            return vec![self.incurable_entry(&incurable)];
        }
        let mut by_container: BTreeMap<Option<&str>, Vec<&Finding>> = BTreeMap::new();
        for finding in curable {
            by_container.entry(finding.container.as_deref()).or_default().push(finding);
        }
        by_container.iter().map(|(container, findings)| self.curing_entry(*container, findings)).collect()
    }
}

pub(super) fn entries(suggester: &Suggester<'_>, baseline: &Baseline, preset_pods: &PresetPods<'_>) -> Vec<Entry> {
    let mut entries = Vec::new();
    for report in &suggester.report.workloads {
        let mut plans =
            report.next.samples.iter().map(|sample| (&sample.pod, suggester.plan(baseline, report, sample)));
        let Some((authored, plan)) = plans.find(|(_, plan)| plan.is_blocked()) else { continue };
        let pod_uid = plan.pod.uid(Place::Pod).filter(|uid| *uid != 0);
        let uid = pod_uid.or_else(|| preset_pods.uid_for(authored, &report.name.namespace)).unwrap_or(SOME_UID);
        let blocked = Blocked { report, authored, plan, uid };
        for mut entry in blocked.entries() {
            preset_pods.protect(&mut entry, &[blocked.authored]);
            entries.push(entry);
        }
    }
    entries
}
