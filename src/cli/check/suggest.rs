//! `check --suggest`: a baseline that unblocks what the evidence allows. No I/O happens here.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context as _, Result};
use serde_json::{Value, json};

use super::gather::Judge;
use super::row::{Row, Specimen};
use super::undeclared::{Undeclared, image_of};
use super::yaml::Writer;
use crate::baseline::presets::{self, Preset};
use crate::baseline::{Baseline, Origin, Syntax};
use crate::finding::{Finding, Kind};
use crate::memory::Facts;
use crate::mend::{self, Context, Plan};
use crate::pod::{List, Place, json as tree};
use crate::registry::{Image, User};
use crate::text;

/// A UID for the reader to replace, in rules that are commented out.
const SOME_UID: i64 = 65532;

/// A rule to write, with what to say above it.
struct Entry {
    stem: String,
    comments: Vec<String>,
    /// The rule's keys besides its name. `None` where no rule can help.
    rule: Option<Value>,
    is_active: bool,
}

/// A preset, and the workloads that it recognises.
struct Fit {
    preset: &'static Preset,
    recognised: BTreeSet<String>,
    /// Those that it would change and leave blocked, so that they would run its risks for nothing.
    in_vain: BTreeSet<String>,
}

/// What is known of who one image runs as.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    NonRoot(String),
    Uid { uid: i64, group: Option<i64>, how: String },
    Undecided(String),
}

/// Where an image is used.
#[derive(Default)]
struct Uses {
    namespaces: BTreeSet<String>,
    workloads: BTreeSet<String>,
}

fn evidence(known: Option<&Undeclared>, user: Option<&User>) -> Evidence {
    let undecided = |why: &str| Evidence::Undecided(why.to_owned());
    match (known.and_then(|known| known.reported), user) {
        _ if known.is_some_and(|known| known.proven) => {
            Evidence::NonRoot("it is running under runAsNonRoot".to_owned())
        }
        (Some(0), _) => undecided("it is running as root"),
        (Some(uid), _) => Evidence::Uid {
            uid,
            group: known.and_then(|known| known.reported_group),
            how: format!("the runtime reports that it is running as UID {uid}"),
        },
        (None, Some(User::Number(uid))) => Evidence::NonRoot(format!("its config in the registry gives USER {uid}")),
        (None, Some(User::Root)) => undecided("its image runs as root"),
        (None, Some(User::Name { name, uid: Ok(uid), group })) => Evidence::Uid {
            uid: *uid,
            group: *group,
            how: format!("its USER is {}, which its /etc/passwd gives as {uid}", text::name(name)),
        },
        (None, Some(User::Name { name, uid: Err(why), .. })) => {
            undecided(&format!("its USER is {}, whose UID is unknown: {why}", text::name(name)))
        }
        (None, Some(User::Unknown(why))) => undecided(&format!("its image's user is unknown: {why}")),
        (None, None) => undecided("its image's registry was not asked"),
    }
}

/// An image's name without its tag or digest.
fn repository(image: &str) -> &str {
    let untagged = image.split('@').next().unwrap_or(image);
    untagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(untagged, |(repository, _)| repository)
}

fn literal(text: &str) -> String {
    globset::escape(text).replace('\\', "\\\\")
}

/// What in a rule would cure a blocker, if anything can.
fn cure(finding: &Finding, is_init: bool) -> Option<Value> {
    let name = finding.field.split_once("securityContext.")?.1;
    let setting = match name {
        "runAsUser" | "runAsNonRoot" if is_init => {
            return Some(json!({"removeInitContainers": [literal(finding.container.as_ref()?)]}));
        }
        "runAsUser" | "runAsNonRoot" => json!({"runAsUser": SOME_UID, "runAsNonRoot": true}),
        "privileged" | "allowPrivilegeEscalation" => json!({name: false}),
        "capabilities.add" => json!({"capabilities": {"add": []}}),
        "capabilities.drop" => json!({"capabilities": {"drop": ["ALL"]}}),
        "procMount" => json!({"procMount": "Default"}),
        "seccompProfile.type" | "appArmorProfile.type" => {
            json!({name.trim_end_matches(".type"): {"type": "RuntimeDefault"}})
        }
        _ => return None,
    };
    Some(
        json!({"override": {if finding.container.is_some() { "container" } else { "pod" }: {"securityContext": setting}}}),
    )
}

struct Suggester<'a> {
    judge: &'a Judge,
    facts: &'a Facts,
    rows: &'a [Row],
}

impl Suggester<'_> {
    fn specimens(&self) -> impl Iterator<Item = (&Row, &Specimen)> {
        self.rows.iter().flat_map(|row| row.specimens.iter().map(move |specimen| (row, specimen)))
    }

    fn plan(&self, baseline: &Baseline, row: &Row, specimen: &Specimen) -> Plan {
        let cx = self.judge.context(&row.namespace, self.facts).as_enforced();
        mend::plan(&specimen.pod, baseline, &Context { fragments: &specimen.fragments, ..cx })
    }

    /// The presets with rules that recognise a pod and are off.
    fn fitting_presets(&self) -> Result<Vec<Fit>> {
        let baseline = &self.judge.baseline;
        let is_new = |preset: &&Preset| preset.has_rules() && !baseline.enables(preset);
        let all_on = baseline.with_presets(presets::all().iter().filter(is_new).map(|preset| preset.name))?;
        let mut fitting: BTreeMap<&str, Fit> = BTreeMap::new();
        for (row, specimen) in self.specimens() {
            for preset in presets::recognise(&specimen.pod, &row.namespace).filter(is_new) {
                let plan = self.plan(&all_on, row, specimen);
                if plan.skipped {
                    continue;
                }
                let new = || Fit { preset, recognised: BTreeSet::new(), in_vain: BTreeSet::new() };
                let fit = fitting.entry(preset.name).or_insert_with(new);
                fit.recognised.insert(row.title());
                let origin = Origin::Preset(preset.name.into());
                if plan.is_blocked() && plan.changes.iter().any(|change| change.origin == origin) {
                    fit.in_vain.insert(row.title());
                }
            }
        }
        Ok(fitting.into_values().collect())
    }

    /// Rules for the containers that declare no user, in pods that nothing else blocks.
    fn user_entries(&self, baseline: &Baseline, users: &HashMap<Image, User>) -> Vec<Entry> {
        let mut found: BTreeMap<(String, Evidence), Uses> = BTreeMap::new();
        for (row, specimen) in self.specimens() {
            let plan = self.plan(baseline, row, specimen);
            for (_, container) in
                plan.pod.containers().filter(|(_, c)| !plan.is_blocked() && plan.unvouched.contains(&c.name))
            {
                let image = image_of(&specimen.pod, &container.image, &self.judge.nodes);
                let evidence =
                    evidence(row.undeclared.get(&(container.name.clone(), image.clone())), users.get(&image));
                let Uses { namespaces, workloads } = found.entry((image.name, evidence)).or_default();
                namespaces.insert(literal(&row.namespace));
                workloads.insert(row.title());
            }
        }
        let entry = |((image, evidence), Uses { namespaces, workloads }): (&(String, Evidence), &Uses)| {
            let (repository, used_by) = (repository(image), listing(workloads));
            let stem = repository.rsplit('/').next().unwrap_or_default();
            let exactly = json!({"namespaces": namespaces, "images": [literal(image)]});
            let (stem, is_active, rule, [finding, risk]) = match evidence {
                Evidence::NonRoot(how) => (
                    format!("{stem}-is-non-root"),
                    true,
                    json!({"match": exactly, "assumeNonRoot": true}),
                    [format!("Evidence: {how}."), "Risk: it stops if this tag is pushed again as root, or if it needs a capability or a setuid program.".to_owned()],
                ),
                Evidence::Uid { uid, group, how } => {
                    // Under enforcement a new tag with no UID would not start, so the rule outlives the tag if it can.
                    let agrees = |(other, evidence): &(String, Evidence)| {
                        self::repository(other) != repository || matches!(evidence, Evidence::Uid { uid: same, .. } if same == uid)
                    };
                    let any_tag = ["", ":*", "@*"].map(|suffix| literal(repository) + suffix);
                    let matched = if found.keys().all(agrees) { json!({"namespaces": namespaces, "images": any_tag}) } else { exactly };
                    let mut rule = json!({"match": matched, "defaults": {"container": {"securityContext": {"runAsUser": uid, "runAsGroup": group}}}});
                    tree::strip_nulls(&mut rule);
                    let risk = "Risk: a later tag may use another UID, and it stops if it needs a capability or a setuid program.";
                    (format!("{stem}-user"), true, rule, [format!("Evidence: {how}."), risk.to_owned()])
                }
                Evidence::Undecided(why) => (
                    format!("{stem}-user"),
                    false,
                    json!({"match": exactly, "defaults": {"container": {"securityContext": {"runAsUser": SOME_UID}}}}),
                    [format!("Your decision: {why}."), "Risk: as another user it may be unable to read its files or its data. Choose the UID.".to_owned()],
                ),
            };
            Entry {
                stem,
                comments: vec![format!("{}, in {used_by}.", text::name(image)), finding, risk],
                rule: Some(rule),
                is_active,
            }
        };
        found.iter().map(entry).collect()
    }

    /// Commented-out rules for what still blocks a pod, or a statement that no rule can help.
    fn blocker_entries(&self, baseline: &Baseline) -> Vec<Entry> {
        let mut entries = Vec::new();
        for row in self.rows {
            let plans: Vec<Plan> = row.specimens.iter().map(|specimen| self.plan(baseline, row, specimen)).collect();
            let Some(plan) = plans.iter().find(|plan| plan.is_blocked()) else { continue };
            let is_init = |finding: &Finding| {
                let place = finding.container.as_ref().and_then(|name| plan.pod.find(name));
                matches!(place, Some(Place::Container(List::Init, index)) if !plan.pod.spec.init_containers[index].is_sidecar())
            };
            let lines = |findings: &[&Finding]| {
                findings.iter().map(|finding| format!("  {}", finding.line())).collect::<Vec<_>>()
            };
            let blockers: Vec<&Finding> = plan.of_kind(Kind::Blocker).collect();
            let incurable: Vec<&Finding> =
                blockers.iter().copied().filter(|f| plan.skipped || cure(f, is_init(f)).is_none()).collect();
            if !incurable.is_empty() {
                let opening = format!(
                    "{} cannot be done by a rule. Change the workload, or move it to another namespace:",
                    row.title()
                );
                entries.push(Entry {
                    stem: String::new(),
                    comments: [vec![opening], lines(&incurable)].concat(),
                    rule: None,
                    is_active: false,
                });
                continue;
            }
            let mut by_container: BTreeMap<Option<&str>, Vec<&Finding>> = BTreeMap::new();
            blockers
                .into_iter()
                .for_each(|finding| by_container.entry(finding.container.as_deref()).or_default().push(finding));
            for (container, findings) in by_container {
                let name =
                    container.or(plan.pod.spec.containers.first().map(|first| first.name.as_str())).unwrap_or_default();
                let mut rule =
                    json!({"match": {"namespaces": [literal(&row.namespace)], "containers": [literal(name)]}});
                findings
                    .iter()
                    .filter_map(|f| cure(f, is_init(f)))
                    .for_each(|cure| json_patch::merge(&mut rule, &cure));
                if rule.get("removeInitContainers").is_some() {
                    tree::remove(&mut rule, &["override"]);
                }
                let risk = "Risk: its author asked for this, and the pod may not work without it.".to_owned();
                let comments =
                    [vec![format!("Your decision: {} is blocked by", row.title())], lines(&findings), vec![risk]]
                        .concat();
                entries.push(Entry { stem: format!("unblock-{name}"), comments, rule: Some(rule), is_active: false });
            }
        }
        entries
    }
}

fn listing(titles: &BTreeSet<String>) -> String {
    let more = titles.len().checked_sub(4).map_or_else(String::new, |more| format!(" and {} more", more + 1));
    titles.iter().take(3).cloned().collect::<Vec<_>>().join(", ") + &more
}

fn unused_name(stem: &str, taken: &mut BTreeSet<String>) -> String {
    let stem: String = stem.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(80).collect();
    let mut candidates = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
    candidates.find(|name| taken.insert(name.clone())).unwrap_or_default()
}

/// The text of a whole baseline: `base`, which is what the user has, with the additions.
pub fn baseline(
    base: &Baseline,
    judge: &Judge,
    facts: &Facts,
    rows: &[Row],
    users: &HashMap<Image, User>,
) -> Result<String> {
    let suggester = Suggester { judge, facts, rows };
    let fitting = suggester.fitting_presets()?;
    let with_presets =
        judge.baseline.with_presets(fitting.iter().filter(|fit| fit.in_vain.is_empty()).map(|fit| fit.preset.name))?;
    let mut entries = suggester.user_entries(&with_presets, users);
    entries.sort_by_key(|entry| !entry.is_active);
    entries.extend(suggester.blocker_entries(&with_presets));

    let mut tree = base.tree();
    tree["level"] = json!(judge.level.unwrap_or(base.level));
    let mut yaml = Writer::default();
    yaml.comment(0, "Suggested by `podmend check --suggest`. Read each entry before you use it.");
    for (key, value) in tree::members(&tree, &[]).filter(|(key, _)| !matches!(key.as_str(), "presets" | "rules")) {
        yaml.member(0, key, value);
    }
    yaml.list("presets", base.presets.is_empty() && fitting.is_empty());
    base.presets.iter().for_each(|name| yaml.item(&json!(name), true));
    for Fit { preset, recognised, in_vain } in &fitting {
        yaml.comment(2, &format!("Evidence: it recognises {}. {}", listing(recognised), preset.provenance()));
        if !in_vain.is_empty() {
            yaml.comment(
                2,
                &format!("Your decision: it would change {}, which would still be blocked.", listing(in_vain)),
            );
        }
        preset.caveats.iter().for_each(|caveat| yaml.comment(2, &format!("Risk: {caveat}")));
        yaml.item(&json!(preset.name), in_vain.is_empty());
    }

    let own = tree::items(&tree, &["rules"]);
    let mut taken: BTreeSet<String> = own.iter().map(|rule| tree::string(rule, &["name"]).to_owned()).collect();
    yaml.list("rules", own.is_empty() && entries.is_empty());
    own.iter().for_each(|rule| yaml.item(rule, true));
    for entry in entries {
        yaml.blank();
        entry.comments.iter().for_each(|comment| yaml.comment(2, comment));
        if let Some(keys) = &entry.rule {
            let mut rule = json!({"name": unused_name(&entry.stem, &mut taken)});
            json_patch::merge(&mut rule, keys);
            yaml.item(&rule, entry.is_active);
        }
    }
    Baseline::parse(yaml.text.as_bytes(), Syntax::Yaml).context("the suggested baseline is not valid")?;
    Ok(yaml.text)
}
