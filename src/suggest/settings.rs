//! Rules that let containers start under `restricted`, in pods that nothing else blocks.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Value, json};

use super::presets::PresetPods;
use super::scope::{self, SameNamed, Use};
use super::{Entry, Suggester, samples};
use crate::baseline::Baseline;
use crate::check::WorkloadReport;
use crate::check::observed::Sample;
use crate::finding::Id;
use crate::image::Image;
use crate::image::official::split_tag;
use crate::mend::Plan;
use crate::needs::{Basis, Loss, Need, Needs, Observations, PlannedContainer, Source, Tried};
use crate::pod::{Place, fields, json as tree, text};
use crate::standards::Version;

/// The most lines of evidence above one rule. Many workloads can share a rule, each with its own.
const MAX_COMMENTS: usize = 12;

/// What tells one proposal from another: the rule as text, and whether it is active.
type ProposalId = (String, bool);

/// An image, a proposal, and the workload and the container unless the proposal is for any with that image.
type CaseKey<'a> = (&'a str, ProposalId, Option<([&'a str; 3], &'a str)>);

/// What one container is to be given.
struct Proposal {
    /// The rule's keys besides its name and its match.
    rule: Value,
    is_active: bool,
    comments: Vec<String>,
    /// Whether to offer a user namespace too.
    needs_root: bool,
    /// Whether it corrects a UID that a rule gives already, and that may be right for other tags.
    corrects_user: bool,
    /// Whether it comes from what this workload was seen to do, and so could harm another with the same image.
    is_for_workload: bool,
}

impl Proposal {
    fn id(&self) -> ProposalId {
        (self.rule.to_string(), self.is_active)
    }

    fn only_assumes(&self) -> bool {
        self.rule == json!({"assumeNonRoot": true})
    }

    /// Whether it changes nothing in a container that has a user already.
    fn only_gives_user(&self) -> bool {
        let uid = &self.rule["defaults"]["container"]["securityContext"]["runAsUser"];
        self.only_assumes() || self.rule == json!({"defaults": {"container": {"securityContext": {"runAsUser": uid}}}})
    }
}

fn risks(needs: &Needs, seen: &Observations, assumes: bool) -> Vec<&'static str> {
    let has = |test: fn(&Need) -> bool| needs.unmet.iter().any(|fact| test(&fact.need));
    let has_user = needs.user().is_some();
    let has_fs_group = has(|need| matches!(need, Need::FsGroup(_)));
    let all = [
        (assumes, "the container will not start if an image that runs as root is later pushed to this tag."),
        (has_user && needs.is_certain(), "a later tag may use another UID."),
        (has_user && !needs.is_certain(), "as another user it may be unable to read its files or its data."),
        (
            !needs.is_proved && seen.trial.is_none(),
            "the container will fail if it needs a capability or a setuid program; `--trial` would show that.",
        ),
        (
            has_fs_group,
            "fsGroup changes the group of every file in the pod's volumes, and lets that group write. Removing the rule does not change them back.",
        ),
        (
            has(|need| matches!(need, Need::WritablePath { .. })),
            "a writable path is an emptyDir, so what is written there is lost when the pod is deleted.",
        ),
    ];
    all.into_iter().filter(|(applies, _)| *applies).map(|(_, risk)| risk).collect()
}

fn comments(needs: &Needs, seen: &Observations, assumes: bool) -> Vec<String> {
    let mut comments = Vec::from_iter(assumes.then(|| format!("Evidence: {}.", needs.identity.describe())));
    for fact in &needs.unmet {
        comments.push(format!(
            "{} for {}: {}.",
            if fact.is_guess { "A guess" } else { "Evidence" },
            fact.need,
            fact.reason
        ));
    }
    comments.extend(match seen.trial {
        Some(Tried::Started { .. }) => {
            Some("Evidence: an isolated copy started and kept running with this rule.".to_owned())
        }
        Some(Tried::AsFarAsControl { .. }) => Some(
            "Evidence: no isolated copy could start, and one with this rule got as far as an unmended one.".to_owned(),
        ),
        _ => None,
    });
    comments.extend(needs.doubts.iter().chain(&needs.obstacle).map(|doubt| format!("Your decision: {doubt}.")));
    comments
        .extend(needs.losses.iter().map(|loss| format!("Before you uncomment this: {loss}. First {}.", loss.remedy())));
    comments.extend(risks(needs, seen, assumes).into_iter().map(|risk| format!("Risk: {risk}")));
    comments
}

/// The exception that keeps what an inspection or a trial has shown, for the checks and the rollouts without them.
///
/// A rule that is commented out for a new volume accepts that too, so that there is only one decision to make.
fn exception(needs: &Needs, report: &WorkloadReport) -> Value {
    let reason = |id: &Id| match *id {
        Id::FS_GROUP_OPENS_FILES => "its files or a trial showed that the modes of the fsGroup do no harm",
        Id::FS_GROUP_OPENS_MOUNTED_FILE => "a copy started with its mounted files open to the group",
        Id::NEW_VOLUME => "its volumes or a trial showed that a new one can be used",
        _ => "the files of its claim were seen",
    };
    // An exception covers the whole pod, in which another container may still have the finding.
    let ruled_out = needs.ruled_out.iter().filter(|id| report.findings.iter().all(|finding| finding.id() != **id));
    let mut accepted: Vec<(Id, &str)> = ruled_out.map(|id| (*id, reason(id))).collect();
    if needs.losses.iter().any(|loss| matches!(loss, Loss::NewVolume { .. })) {
        accepted.push((Id::NEW_VOLUME, "each new volume is given to its user by hand"));
    }
    accepted.retain(|(id, _)| !report.accepts(*id));
    let (findings, reasons): (Vec<&str>, Vec<&str>) = accepted.iter().map(|(id, reason)| (id.name, *reason)).unzip();
    if findings.is_empty() { Value::Null } else { json!({"findings": findings, "reason": reasons.join(", and ")}) }
}

struct Proposer<'a> {
    suggester: &'a Suggester<'a>,
    baseline: &'a Baseline,
    preset_pods: &'a PresetPods<'a>,
}

impl<'a> Proposer<'a> {
    fn proposal(
        &self,
        report: &WorkloadReport,
        sample: &Sample,
        plan: &Plan,
        planned: &PlannedContainer,
    ) -> Option<Proposal> {
        let image = Image::of(&sample.pod, &planned.container.image, &self.suggester.report.criteria.nodes);
        let unseen = Observations::default();
        let seen = report
            .containers
            .get(&(planned.container.name.clone(), image.clone()))
            .map_or(&unseen, |known| &known.seen);
        let mut needs = Needs::new(planned, seen, &image, self.suggester.report.evidence.images.get(&image));
        needs.forget_accepted_group(|id| report.accepts(id));
        needs.losses.retain(|loss| !report.accepts(loss.problem().id()));
        // Without a user, the rest of a rule would vouch for a container that runs as root.
        let is_about_user =
            |need: &Need| planned.mended.uid.is_none() && matches!(need, Need::User { .. } | Need::Removal);
        needs.unmet.retain(|fact| is_about_user(&fact.need) || !report.accepts(fact.source.finding()));
        let is_unverified = planned.basis == Some(Basis::Enforcement) && planned.mended.is_non_root;
        let assumes = is_unverified
            && needs.user().is_none()
            && !needs.is_to_be_removed()
            && (needs.is_proved || needs.identity.starts() == Some(true));
        let preset_uid = self.preset_pods.uid_for(&sample.pod, &report.name.namespace);
        for (fact, uid) in needs.unmet.iter_mut().zip(preset_uid).filter(|(fact, _)| fact.is_guess) {
            if let Need::User { .. } = fact.need {
                fact.need = Need::User { uid, gid: None };
            }
        }

        let mut rule = Need::rule(&planned.container.name, needs.unmet.iter().map(|fact| &fact.need));
        rule["assumeNonRoot"] = assumes.then_some(true).into();
        rule["accept"] = exception(&needs, report);
        if image.is_windows() && is_unverified && !assumes {
            rule["defaults"] =
                json!({"container": {"securityContext": {"windowsOptions": {"runAsUserName": "ContainerUser"}}}});
            needs.doubts.push(format!("{}. Choose a user that can read its files", needs.identity.describe()));
        }
        // The last rule that gives a list wins, so this one repeats the sysctls that an earlier rule gives.
        if let Some(Value::Array(sysctls)) = rule.pointer_mut("/defaults/pod/securityContext/sysctls") {
            let own = sample.pod.own_items(Place::Pod, &fields::SYSCTLS);
            sysctls.extend(
                plan.pod.own_items(Place::Pod, &fields::SYSCTLS).iter().filter(|given| !own.contains(given)).cloned(),
            );
        }
        tree::strip_nulls(&mut rule);
        let cx = self.suggester.context(self.baseline, report, sample);
        let has_failed_trial = matches!(seen.trial, Some(Tried::Failed { is_in_copier: false, .. }));
        let needs_root =
            has_failed_trial && needs.user().is_some() && cx.server.min(cx.version) >= Version::USER_NAMESPACES;
        let corrects_user = needs.user().is_some() && planned.mended.uid.is_some();
        let is_for_workload =
            rule.get("accept").is_some() || needs.unmet.iter().any(|fact| fact.source != Source::Image);
        let comments = comments(&needs, seen, assumes);
        (!tree::is_empty(&rule)).then(|| Proposal {
            rule,
            is_active: needs.is_certain(),
            comments,
            needs_root,
            corrects_user,
            is_for_workload,
        })
    }

    /// Every container of the report, and the cases that need a rule, by their image and their proposal.
    fn survey(&self) -> (Bystanders<'a>, BTreeMap<CaseKey<'a>, Case<'a>>) {
        let mut bystanders = Bystanders::new();
        let mut cases = BTreeMap::new();
        for (report, sample) in samples(&self.suggester.report.workloads) {
            let plan = self.suggester.plan(self.baseline, report, sample);
            let all_planned = if plan.is_blocked() { Vec::new() } else { PlannedContainer::all(&sample.pod, &plan) };
            let has_preset_user = self.preset_pods.uid_for(&sample.pod, &report.name.namespace).is_some();
            for (place, container) in sample.pod.containers().filter(|(_, c)| !plan.skipped && !c.is_removed) {
                let used = Use { namespace: &report.name.namespace, pod: &sample.pod, container };
                let planned = all_planned.iter().find(|planned| planned.container.name == container.name);
                let proposal = planned.and_then(|planned| self.proposal(report, sample, &plan, planned));
                let has_user = sample.pod.declares_user(place) || has_preset_user && proposal.is_none();
                let bystander = Bystander { used, has_user, proposal: proposal.as_ref().map(Proposal::id) };
                bystanders.entry((used.namespace, split_tag(&container.image).0)).or_default().push(bystander);
                if let Some(proposal) = proposal {
                    let key = (
                        container.image.as_str(),
                        proposal.id(),
                        proposal.is_for_workload.then(|| (report.name.id(), container.name.as_str())),
                    );
                    cases.entry(key).or_insert_with(|| Case::new(&proposal, report)).add(proposal, report, used);
                }
            }
        }
        (bystanders, cases)
    }
}

/// A container that a rule for its repository would match.
struct Bystander<'a> {
    used: Use<'a>,
    has_user: bool,
    proposal: Option<ProposalId>,
}

/// By namespace and repository.
type Bystanders<'a> = HashMap<(&'a str, &'a str), Vec<Bystander<'a>>>;

/// The containers that have one image and get one rule.
struct Case<'a> {
    proposal: Proposal,
    /// The first of their workloads.
    report: &'a WorkloadReport,
    targets: Vec<Use<'a>>,
    workloads: BTreeSet<String>,
}

impl<'a> Case<'a> {
    fn new(first: &Proposal, report: &'a WorkloadReport) -> Self {
        let proposal = Proposal { rule: first.rule.clone(), comments: Vec::new(), ..*first };
        Self { proposal, report, targets: Vec::new(), workloads: BTreeSet::new() }
    }

    fn add(&mut self, proposal: Proposal, report: &WorkloadReport, used: Use<'a>) {
        let known = &mut self.proposal.comments;
        let is_first = known.is_empty();
        for comment in proposal.comments {
            if !known.contains(&comment) && (is_first || known.len() < MAX_COMMENTS) {
                known.push(comment);
            }
        }
        self.proposal.needs_root |= proposal.needs_root;
        self.proposal.corrects_user |= proposal.corrects_user;
        self.targets.push(used);
        self.workloads.insert(report.name.title());
    }

    /// The containers of the same repository to which the rule would give something that is not meant for them.
    fn others<'b>(&self, repository: &'a str, bystanders: &'b Bystanders<'a>) -> Vec<&'b Use<'a>> {
        let namespaces: BTreeSet<&str> = self.targets.iter().map(|target| target.namespace).collect();
        let id = Some(self.proposal.id());
        let only_gives_user = self.proposal.only_gives_user();
        let all = namespaces.into_iter().filter_map(|namespace| bystanders.get(&(namespace, repository))).flatten();
        all.filter(|other| other.proposal != id && !(other.has_user && only_gives_user))
            .map(|other| &other.used)
            .collect()
    }

    fn entries(&self, image: &'a str, bystanders: &Bystanders<'a>, same_named: &SameNamed<'_>) -> Vec<Entry> {
        let Proposal { rule: keys, is_active, needs_root, .. } = &self.proposal;
        let repository = split_tag(image).0;
        let only_assumes = self.proposal.only_assumes();
        let sets_user = !keys["defaults"]["container"]["securityContext"]["runAsUser"].is_null();
        let (matched, is_exact) = match self.targets.first() {
            Some(target) if self.proposal.is_for_workload => {
                let id = Some(self.proposal.id());
                let of_image = bystanders.get(&(target.namespace, repository)).into_iter().flatten();
                let same: Vec<Use<'_>> =
                    of_image.filter(|other| other.proposal == id).map(|other| other.used).collect();
                same_named.for_workload(self.report, *target, sets_user, &same)
            }
            // To vouch for a tag that nobody has looked at would be a risk with no gain.
            _ => scope::for_image(
                &self.targets,
                &self.others(repository, bystanders),
                !only_assumes && !self.proposal.corrects_user,
            ),
        };
        let mut comments = vec![format!("{}, in {}.", text::name(image), text::first_few(&self.workloads))];
        comments.extend(self.proposal.comments.iter().cloned());
        comments.extend((!is_exact).then(|| {
            "Your decision: narrow this rule's `match`, since other pods with this image need something else."
                .to_owned()
        }));
        let is_active = *is_active && is_exact;
        let (suffix, summary) = match (only_assumes, is_active) {
            (true, _) => (
                "is-non-root",
                "These images are known to start under runAsNonRoot. A container will not start if an image that \
                 runs as root is later pushed to its tag.",
            ),
            (false, true) => {
                ("user", "These images are known to run with these settings. A later tag may need others.")
            }
            (false, false) => (
                "user",
                "Your decision: these images run as root, or their user is unknown. Choose a user that can read each one's files.",
            ),
        };
        let name = match self.proposal.is_for_workload {
            true => &self.report.name.name,
            false => repository.rsplit('/').next().unwrap_or_default(),
        };
        let mut rule = json!({"match": matched});
        json_patch::merge(&mut rule, keys);
        let stem = format!("{name}-{}", if only_assumes || sets_user || !is_active { suffix } else { "start" });
        let entry = Entry { stem, comments, rule: Some(rule), equivalents: Vec::new(), is_active, summary };
        [entry].into_iter().chain(needs_root.then(|| user_namespace(name, &matched))).collect()
    }
}

fn user_namespace(name: &str, matched: &Value) -> Entry {
    let summary = "Your decision: in a user namespace, the `restricted` level lets a container run as root, \
        though still with no capabilities.";
    let risk = "Risk: the nodes and the pod's volumes must support user namespaces. Uncomment this rule, and run \
        `podmend check --trial` again.";
    Entry {
        equivalents: Vec::new(),
        stem: format!("{name}-user-namespace"),
        comments: vec![summary.to_owned(), risk.to_owned()],
        rule: Some(json!({"match": matched, "defaults": {"pod": {"hostUsers": false}}})),
        is_active: false,
        summary,
    }
}

pub(super) fn entries<'a>(
    suggester: &'a Suggester<'a>,
    baseline: &'a Baseline,
    preset_pods: &'a PresetPods<'a>,
) -> Vec<Entry> {
    let (bystanders, cases) = Proposer { suggester, baseline, preset_pods }.survey();
    let mut entries = Vec::new();
    let mut written = BTreeSet::new();
    let same_named = SameNamed::new(&suggester.report.workloads, |_, _| true);
    for ((image, ..), case) in &cases {
        let pods: Vec<_> = case.targets.iter().map(|target| target.pod).collect();
        for mut entry in case.entries(image, &bystanders, &same_named) {
            preset_pods.protect(&mut entry, &pods);
            // An operator can make a workload for each replica, and one rule then matches them all.
            if written.insert((entry.is_active, json!(entry.rule).to_string())) {
                entries.push(entry);
            }
        }
    }
    entries
}
