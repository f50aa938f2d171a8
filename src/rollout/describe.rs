//! A rollout's plan, progress and ending, for the person who runs it.

use anstyle::Style;

use super::decide::method::Method;
use super::{Ending, Entry, LEASE, Left, Progress, Replace, RolloutPlan, Stop, Undo};
use crate::pod::{names, text};
use crate::report::page::{BOLD, DIM, GREEN, Page, RED, YELLOW};

fn replacement(replace: &Replace, page: &mut Page) {
    let names: Vec<&str> = replace.pods.iter().map(|live| live.name()).collect();
    let names = match names.as_slice() {
        [first, .., last] if names.len() > 6 => format!("{} pods, from {first} to {last}", names.len()),
        few => few.join(", "),
    };
    page.line(BOLD, &format!("replace {names} ({} {})", replace.workload.kind, replace.workload.name));
    for name in &replace.lifts {
        page.plain(&format!(
            "  first lift the hold on {name}, since the baseline file now gives its pods something else"
        ));
    }
    for name in &replace.primaries {
        page.plain(&format!(
            "  before the primary {name} goes, run `patronictl switchover` to a mended member, which pauses the writes"
        ));
    }
    match replace.method {
        Method::Evict => {}
        Method::RollingUpdate => page.plain("  restart the Deployment, whose maxSurge and maxUnavailable apply"),
        Method::Recreate => {
            page.plain("  restart the Deployment, which stops the old pod before it starts the new one")
        }
    }
    if let Some(reason) = &replace.needs_trial {
        page.plain(&format!("  only if its trial passes: {reason}"));
    }
    replace.changes.iter().for_each(|change| page.plain(&format!("  {change}")));
    replace.warnings.iter().for_each(|warning| page.line(YELLOW, &format!("  warning: {warning}")));
    replace.advice.iter().for_each(|advice| page.line(DIM, &format!("  advice: {advice}")));
}

/// The replacements that an earlier run has begun.
pub fn unfinished(replacements: &[String]) -> Page {
    let mut page = Page::default();
    for name in replacements {
        page.line(
            BOLD,
            &format!("finish the replacement of {name}, which another rollout began, or undo it if it fails"),
        );
    }
    page
}

pub fn plan(plan: &RolloutPlan, has_unfinished: bool) -> Page {
    let mut page = Page::default();
    for entry in &plan.entries {
        match entry {
            Entry::Leave { names, reason } => {
                let style = if let Left::Because(_) = reason { RED } else { Style::new() };
                page.line(style, &format!("leave {}: {}", names.join(", "), reason.reason()));
            }
            Entry::Replace(replace) => replacement(replace, &mut page),
        }
    }
    if plan.beyond_max_pods > 0 {
        page.plain(&format!("--max-pods leaves {} for another run", text::count(plan.beyond_max_pods, "pod")));
    }
    if page.0.is_empty() && !has_unfinished {
        page.plain("No pod needs a restart.");
    }
    for (name, command) in &plan.idle_holds {
        page.plain(&format!("{name} is held, but has no pod that needs a restart. To lift the hold, run: {command}"));
    }
    page
}

/// The line starts with the `prefix`.
pub fn progress(prefix: &str, name: &str, progress: Progress<'_>) -> Page {
    let (style, line) = match progress {
        Progress::Lifted => (Style::new(), format!("lifted the hold on {name}")),
        Progress::HeldAgain => (Style::new(), format!("{name} is held again, since its pod was not replaced")),
        Progress::UpToDate => (GREEN, format!("{name} no longer needs a restart")),
        Progress::Left(left) => (RED, format!("leave {name}: {}", left.reason())),
        Progress::SwitchingOver { to } => {
            (Style::new(), format!("asking Patroni to make {to} the primary in place of {name}"))
        }
        Progress::SwitchedOver { to } => (Style::new(), format!("switched over from {name} to {to}")),
        Progress::Evicted => (Style::new(), format!("evicted {name}")),
        Progress::Restarted => (Style::new(), format!("restarted {name}")),
        Progress::Replaced { by } => (GREEN, format!("{by} is Ready and has stayed Ready")),
        Progress::ScaledDown => (GREEN, format!("{name} needs no replacement, since its workload was scaled down")),
        Progress::Failed => (RED, format!("the replacement of {name} has failed")),
        Progress::Interrupted => (
            YELLOW,
            "interrupted: no further pod is replaced. The run ends once its replacements are up or undone, or at a \
             second signal"
                .to_owned(),
        ),
    };
    let mut page = Page::default();
    page.line(style, &format!("{prefix}{line}"));
    page
}

fn stop(Stop { pod, reason, log, notes, undo }: &Stop, page: &mut Page) {
    let place = pod.as_ref().map(|pod| format!(" at {pod}")).unwrap_or_default();
    page.line(RED, &format!("Stopped{place}: {}. No further pod was touched.", reason.trim_end_matches('.')));
    if !log.is_empty() {
        page.plain("The end of its log:");
        log.iter().for_each(|line| page.line(DIM, &format!("  {line}")));
    }
    notes.iter().for_each(|note| page.plain(note));
    match undo {
        Undo::NotNeeded => {}
        Undo::Unfinished => page.line(BOLD, "The rollback has not finished."),
        Undo::Done { pod, hold, differences } => {
            let state = if differences.is_empty() { "back as it was" } else { "up again" };
            page.line(GREEN, &format!("The workload is {state}, and {pod} is Ready."));
            differences.iter().for_each(|difference| page.plain(difference));
            if let Some(name) = hold {
                let line = format!(
                    "{name} is held, so its new pods are not mended (the namespace annotation podmend.io/hold lists \
                     it). Correct the baseline file and run the rollout again, which lifts the hold."
                );
                page.line(BOLD, &line);
            }
        }
        Undo::NotDone { reason, commands } => {
            let reason = reason.trim_end_matches('.');
            let heading = if commands.is_empty() { "" } else { " To roll it back yourself:" };
            page.line(BOLD, &format!("The change was not rolled back, since {reason}.{heading}"));
            commands.iter().for_each(|command| page.plain(&format!("  {command}")));
        }
    }
}

/// `program` is how the user called podmend.
pub fn ending(ending: &Ending, program: &str, namespace: &str) -> Page {
    let mut page = Page::default();
    ending.stops.iter().for_each(|each| stop(each, &mut page));
    if !ending.unfinished.is_empty() {
        page.line(RED, &not_known_to_run(&ending.unfinished, program, namespace));
    } else if ending.stops.is_empty() {
        page.line(
            BOLD,
            &format!("Replaced {}. Next: {program} check -n {namespace}", text::count(ending.replaced, "pod")),
        );
    }
    page
}

fn not_known_to_run(replacements: &[String], program: &str, namespace: &str) -> String {
    format!(
        "The replacement of {} is not known to run. The next `{program} rollout -n {namespace}` begins with it. To \
         go on without it, run `kubectl annotate lease {LEASE} -n {namespace} {}-`.",
        replacements.join(", "),
        names::REPLACING
    )
}
