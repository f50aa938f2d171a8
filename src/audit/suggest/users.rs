//! Rules for the containers that declare no user, in pods that nothing else blocks.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Value, json};

use super::presets::PresetPods;
use super::{Entry, SOME_UID, Suggester, listing, literal, samples};
use crate::audit::evidence::{Evidence, image_of};
use crate::baseline::Baseline;
use crate::pod::{Pod, json as tree, text};

/// One image with one kind of evidence. Each gets a rule.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Case {
    image: String,
    evidence: Evidence,
    is_windows: bool,
}

/// Where an image is used.
#[derive(Default)]
struct Uses<'a> {
    namespaces: BTreeSet<String>,
    workloads: BTreeSet<String>,
    pods: Vec<&'a Pod>,
    /// The UID that a preset would give one of those pods.
    preset_uid: Option<i64>,
}

/// An image's name without its tag or digest.
fn repository(image: &str) -> &str {
    let untagged = image.split('@').next().unwrap_or(image);
    untagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(untagged, |(repository, _)| repository)
}

fn cases<'a>(suggester: &Suggester<'a>, baseline: &Baseline, preset_pods: &PresetPods<'_>) -> BTreeMap<Case, Uses<'a>> {
    let mut cases: BTreeMap<Case, Uses<'_>> = BTreeMap::new();
    for (row, sample) in samples(&suggester.audit.rows) {
        let plan = suggester.plan(baseline, row, sample);
        for (_, container) in
            plan.pod.containers().filter(|(_, c)| !plan.is_blocked() && plan.unverified.contains(&c.name))
        {
            let image = image_of(&sample.pod, &container.image, &suggester.auditor.nodes);
            let seen = row.undeclared.get(&(container.name.clone(), image.clone()));
            let evidence = Evidence::new(seen, &image, suggester.audit.users.get(&image));
            let uses = cases.entry(Case { is_windows: image.is_windows(), image: image.name, evidence }).or_default();
            uses.namespaces.insert(literal(&row.namespace));
            uses.workloads.insert(row.title());
            uses.pods.push(&sample.pod);
            uses.preset_uid = uses.preset_uid.or_else(|| preset_pods.uid_for(&sample.pod, &row.namespace));
        }
    }
    cases
}

fn container_defaults(mut security_context: Value) -> Value {
    tree::strip_nulls(&mut security_context);
    json!({"container": {"securityContext": security_context}})
}

impl Case {
    /// `all_tags_agree` says whether each tag of the repository that is in use has this user.
    fn entry(&self, uses: &Uses<'_>, all_tags_agree: bool) -> Entry {
        let (repository, evidence) = (repository(&self.image), self.evidence.describe());
        let name = repository.rsplit('/').next().unwrap_or_default();
        let this_tag = json!({"namespaces": uses.namespaces, "images": [literal(&self.image)]});
        let comments = |first: &str, risk: &str| {
            let used = format!("{}, in {}.", text::name(&self.image), listing(&uses.workloads));
            vec![used, format!("{first}: {evidence}."), format!("Risk: {risk}")]
        };
        if self.evidence.starts() == Some(true) {
            return Entry {
                stem: format!("{name}-is-non-root"),
                comments: comments(
                    "Evidence",
                    "it stops if this tag is pushed again as root, or if it needs a capability or a setuid program.",
                ),
                rule: Some(json!({"match": this_tag, "assumeNonRoot": true})),
                is_active: true,
                summary: "These images are known to start under runAsNonRoot. One stops if its tag is pushed again as root.",
            };
        }
        if let Some((uid, group)) = self.evidence.user() {
            // Under enforcement a new tag that no rule gives a UID would not start, so the rule covers every tag if it can.
            let any_tag = ["", ":*", "@*"].map(|suffix| literal(repository) + suffix);
            let matched =
                if all_tags_agree { json!({"namespaces": uses.namespaces, "images": any_tag}) } else { this_tag };
            return Entry {
                stem: format!("{name}-user"),
                comments: comments(
                    "Evidence",
                    "a later tag may use another UID, and it stops if it needs a capability or a setuid program.",
                ),
                rule: Some(
                    json!({"match": matched, "defaults": container_defaults(json!({"runAsUser": uid, "runAsGroup": group}))}),
                ),
                is_active: true,
                summary: "These images are known to run as this UID. A later tag may use another.",
            };
        }
        let (user, choice) = if self.is_windows {
            (json!({"windowsOptions": {"runAsUserName": "ContainerUser"}}), "Choose the user.")
        } else {
            (json!({"runAsUser": uses.preset_uid.unwrap_or(SOME_UID)}), "Choose the UID.")
        };
        Entry {
            stem: format!("{name}-user"),
            comments: comments(
                "Your decision",
                &format!("as another user it may be unable to read its files or its data. {choice}"),
            ),
            rule: Some(json!({"match": this_tag, "defaults": container_defaults(user)})),
            is_active: false,
            summary: "Your decision: these images run as root, or their user is unknown. Choose a user that can read each one's files.",
        }
    }
}

pub(super) fn entries(suggester: &Suggester<'_>, baseline: &Baseline, preset_pods: &PresetPods<'_>) -> Vec<Entry> {
    let cases = cases(suggester, baseline, preset_pods);
    let mut uids: HashMap<&str, BTreeSet<Option<i64>>> = HashMap::new();
    for case in cases.keys() {
        uids.entry(repository(&case.image)).or_default().insert(case.evidence.user().map(|(uid, _)| uid));
    }
    let entry = |(case, uses): (&Case, &Uses<'_>)| {
        let mut entry = case.entry(uses, uids[repository(&case.image)].len() == 1);
        preset_pods.protect(&mut entry, &uses.pods);
        entry
    };
    cases.iter().map(entry).collect()
}
