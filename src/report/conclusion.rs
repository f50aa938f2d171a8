//! The last line of a report.

use std::collections::BTreeMap;

use crate::assess::Verdict;
use crate::audit::Audit;
use crate::audit::advice::{Advice, Invocation};
use crate::pod::text;
use crate::standards::Level;

/// Says whether it is safe to enforce, and what to run next.
pub fn for_cluster(advice: &[Advice], level: Level) -> String {
    let unsafe_ones: Vec<&Advice> = advice.iter().filter(|advice| !advice.safe_to_enforce).collect();
    let first = unsafe_ones.first().copied().or_else(|| advice.iter().find(|advice| advice.next.is_some()));
    let next = first
        .and_then(|first| first.next.as_ref())
        .map_or_else(|| "It is enforced already.".to_owned(), |next| format!("Next: {next}"));
    let Some(Advice { name, reason: Some(reason), enforced, .. }) = first else {
        let scope = if let [only] = advice { only.name.clone() } else { format!("all {} namespaces", advice.len()) };
        return format!("It is safe to enforce {level} in {scope}. {next}");
    };
    let others: Vec<&str> = unsafe_ones[1..].iter().map(|advice| advice.name.as_str()).collect();
    let others =
        if others.is_empty() { String::new() } else { format!(" Nor in {}.", text::clipped(&others.join(", "), 300)) };
    if *enforced && others.is_empty() {
        return format!("{name} enforces restricted, and {reason}. {next}");
    }
    format!("Do not enforce {level} in {name} yet: {reason}.{others} {next}")
}

/// Says what an outage of podmend would mean for the namespaces that need it, with one line for each kind of answer.
pub fn about_outages(advice: &[Advice]) -> Vec<String> {
    let mut by_answer: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for Advice { name, outage, .. } in advice {
        outage.explanation.into_iter().for_each(|answer| by_answer.entry(answer).or_default().push(name));
    }
    let line = |(answer, names): (_, Vec<&str>)| {
        format!("In {}, if podmend were down, {answer}.", text::clipped(&names.join(", "), 300))
    };
    by_answer.into_iter().map(line).collect()
}

/// Says how to keep the at-risk workloads of each namespace from being mended, unless that is its next step already.
pub fn about_holds(advice: &[Advice]) -> Vec<String> {
    let line = |Advice { name, hold, next, .. }: &Advice| {
        let command = hold.as_ref().filter(|_| advice.len() > 1 || hold != next)?;
        Some(format!(
            "While {name} has the label podmend.io/mode=mend, any drain mends its at-risk workloads too. Hold them \
             until they are fixed: {command}"
        ))
    };
    advice.iter().filter_map(line).collect()
}

/// Counts the verdicts.
pub fn for_files(audit: &Audit, &Invocation { program, has_suggested, .. }: &Invocation<'_>) -> String {
    let (rows, not_judged) = (&audit.rows, audit.not_judged.len());
    let not_judged =
        if not_judged == 0 { String::new() } else { format!(" Not judged: {}.", text::count(not_judged, "resource")) };
    let count = |verdict| rows.iter().filter(|row| row.verdict == verdict).count();
    let parts: Vec<String> =
        Verdict::ALL.into_iter().filter(|v| count(*v) > 0).map(|v| format!("{} {v}", count(v))).collect();
    let accepted = rows.iter().filter(|row| row.accepted.is_some()).count();
    let accepted =
        if accepted == 0 { String::new() } else { format!(" Accepted: {}.", text::count(accepted, "workload")) };
    let next = match rows.iter().filter(|row| row.accepted.is_none()).map(|row| row.verdict).max() {
        None if rows.is_empty() => return format!("There is no pod and no pod template in the input.{not_judged}"),
        None | Some(Verdict::Passes) => String::new(),
        Some(Verdict::Mendable) => format!(" Next: {program} preview shows what would change."),
        Some(_) if has_suggested => " Next: review the suggested baseline file, and use it with --config.".to_owned(),
        Some(_) => " Next: add --suggest to get a baseline file with suggested rules.".to_owned(),
    };
    format!("{}: {}.{accepted}{not_judged}{next}", text::count(rows.len(), "workload"), parts.join(", "))
}
