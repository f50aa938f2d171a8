//! The last lines of a report.

use std::collections::{BTreeMap, BTreeSet};

use super::advice::Invocation;
use crate::check::Report;
use crate::check::advice::Advice;
use crate::cluster::installation::Presence;
use crate::live::Verdict;
use crate::pod::text;

/// What follows from a report for the user.
pub struct Conclusion {
    pub namespaces: Vec<Advice>,
    pub invocation: Invocation,
    /// Whether podmend is in the cluster. `None` for manifests.
    pub presence: Option<Presence>,
}

impl Conclusion {
    /// Says whether it is safe to enforce, and what to run next.
    fn for_cluster(&self) -> String {
        let level = self.invocation.level;
        let unsafe_ones: Vec<&Advice> = self.namespaces.iter().filter(|advice| advice.obstacle.is_some()).collect();
        let first =
            unsafe_ones.first().copied().or_else(|| self.namespaces.iter().find(|advice| advice.next.is_some()));
        let next = match first {
            Some(Advice { name, next: Some(step), .. }) => format!("Next: {}", self.invocation.describe(step, name)),
            _ => "It is enforced already.".to_owned(),
        };
        let Some(advice @ Advice { name, obstacle: Some(reason), .. }) = first else {
            return match self.namespaces.as_slice() {
                [only] => format!("It is safe to enforce {level} in {}. {next}", only.name),
                all => format!("It is safe to enforce {level} in all {} namespaces. {next}", all.len()),
            };
        };
        let others: Vec<&str> = unsafe_ones[1..].iter().map(|advice| advice.name.as_str()).collect();
        match text::clipped(&others.join(", "), 300).as_ref() {
            "" if advice.is_enforced() => format!("{name} enforces restricted, and {reason}. {next}"),
            "" => format!("Do not enforce {level} in {name} yet: {reason}. {next}"),
            others => format!("Do not enforce {level} in {name} yet: {reason}. Nor in {others}. {next}"),
        }
    }

    /// Counts the verdicts.
    fn for_files(&self, Report { workloads, not_judged, .. }: &Report) -> String {
        let counted = |label: &str, count: usize, noun: &str| match count {
            0 => String::new(),
            _ => format!(" {label}: {}.", text::count(count, noun)),
        };
        let not_judged = counted("Not judged", not_judged.len(), "resource");
        let accepted = counted("Accepted", workloads.iter().filter(|it| it.accepted.is_some()).count(), "workload");
        let count = |verdict| workloads.iter().filter(|workload| workload.verdict == verdict).count();
        let present = Verdict::ALL.into_iter().filter(|verdict| count(*verdict) > 0);
        let parts: Vec<String> = present.map(|verdict| format!("{} {verdict}", count(verdict))).collect();
        let next = match workloads
            .iter()
            .filter(|it| it.accepted.is_none() && it.counts())
            .map(|workload| workload.verdict)
            .max()
        {
            None if workloads.is_empty() => {
                return format!("There is no pod and no pod template in the input.{not_judged}");
            }
            None | Some(Verdict::Passes) => "",
            Some(Verdict::Mendable) => &format!(" Next: {} preview shows what would change.", self.invocation.program),
            Some(_) if self.invocation.has_suggested => {
                " Next: review the suggested baseline file, and use it with --config."
            }
            Some(_) => " Next: add --suggest to get a baseline file with suggested rules.",
        };
        format!("{}: {}.{accepted}{not_judged}{next}", text::count(workloads.len(), "workload"), parts.join(", "))
    }

    pub fn last_line(&self, report: &Report) -> String {
        if self.presence.is_some() { self.for_cluster() } else { self.for_files(report) }
    }

    /// Says whose pods on demand the conclusion leaves out.
    pub(super) fn about_operators(&self) -> Option<String> {
        let kinds: BTreeSet<&String> = self.namespaces.iter().flat_map(|advice| &advice.unseen_operators).collect();
        (!kinds.is_empty()).then(|| {
            format!(
                "podmend has not seen the pods that an operator may make on demand, as for a backup or a restore, for \
                 these kinds: {}.",
                text::first_few(kinds)
            )
        })
    }

    /// Says so if podmend mends some of the namespaces, and none of them needs it.
    pub(super) fn about_uninstalling(&self) -> Option<String> {
        let mut answers = self.namespaces.iter().filter_map(|advice| advice.needs_podmend).peekable();
        if self.presence != Some(Presence::Installed) || answers.peek().is_none() || answers.any(|needs_it| needs_it) {
            return None;
        }
        let Invocation { program, own_namespace, .. } = &self.invocation;
        Some(match self.namespaces.as_slice() {
            [only] => format!(
                "No workload in {} needs podmend. `{program} check -A` says whether it can be uninstalled.",
                only.name
            ),
            _ => format!(
                "No workload needs podmend, so it can be uninstalled: helm uninstall podmend -n {own_namespace}"
            ),
        })
    }

    /// Says what an outage of podmend would mean for the namespaces that need it, with one line for each kind of answer.
    pub(super) fn about_outages(&self) -> Vec<String> {
        if self.presence != Some(Presence::Installed) {
            return Vec::new();
        }
        let mut by_answer: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for Advice { name, outage, .. } in &self.namespaces {
            if let Some(answer) = outage.explanation {
                by_answer.entry(answer).or_default().push(name);
            }
        }
        let line = |(answer, names): (_, Vec<&str>)| {
            format!("In {}, if podmend were down, {answer}.", text::clipped(&names.join(", "), 300))
        };
        by_answer.into_iter().map(line).collect()
    }

    /// Says how to keep the at-risk workloads of each namespace from being mended, unless that is its next step already.
    pub(super) fn about_holds(&self) -> Vec<String> {
        let line = |Advice { name, hold, next, .. }: &Advice| {
            if self.namespaces.len() == 1 && hold == next {
                return None;
            }
            Some(format!(
                "While {name} has the label podmend.io/mode=mend, any drain mends its at-risk workloads too. Hold \
                 them until they are fixed: {}",
                self.invocation.describe(hold.as_ref()?, name)
            ))
        };
        self.namespaces.iter().filter_map(line).collect()
    }
}
