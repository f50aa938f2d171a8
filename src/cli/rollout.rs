//! `podmend rollout`.

use std::time::Duration;

use anstyle::Style;
use anyhow::Result;

use super::{Global, Status, output, program};
use crate::cluster::installation;
use crate::evidence::trial;
use crate::pod::text;
use crate::report;
use crate::report::page::{BOLD, DIM, GREEN, Page, RED, YELLOW};
use crate::rollout::{Aftermath, Ending, Entry, Left, Options, Plan, Progress, Replace, Rollout, Stop};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The namespace
    #[arg(short, long, value_name = "NS", value_parser = installation::namespace_name)]
    namespace: String,
    /// Replace only the pods that match this label selector
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Replace at most this many pods
    #[arg(long, value_name = "N")]
    max_pods: Option<usize>,
    /// How long a replacement must stay Ready
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    settle: Duration,
    /// How long to wait at each step: for the other pods, a PodDisruptionBudget or a replacement
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration)]
    timeout: Duration,
    /// First start an isolated copy of each workload's new pod, and skip a workload whose copy fails
    #[arg(long)]
    trial: bool,
    /// Let a Deployment start each new pod before the old one stops
    #[arg(long)]
    surge: bool,
    /// Do not roll back when a replacement does not start
    #[arg(long)]
    no_undo: bool,
    /// Show the plan, and evict nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before starting
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    trials: trial::Options,
}

fn duration(text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    (duration <= Duration::from_hours(24 * 30)).then_some(duration).ok_or_else(|| "expected at most 30 days".to_owned())
}

fn say(style: Style, line: &str) -> Result<()> {
    let mut page = Page::default();
    page.line(style, line);
    output::show(&page)
}

fn describe_replacement(Replace { workload, pods, changes, warnings, advice, .. }: &Replace, page: &mut Page) {
    let names: Vec<&str> = pods.iter().map(|live| live.name()).collect();
    let names = match names.as_slice() {
        [first, .., last] if names.len() > 6 => format!("{} pods, from {first} to {last}", names.len()),
        few => few.join(", "),
    };
    page.line(BOLD, &format!("replace {names} ({} {})", workload.kind, workload.name));
    changes.iter().for_each(|change| page.plain(&format!("  {change}")));
    warnings.iter().for_each(|warning| page.line(YELLOW, &format!("  warning: {warning}")));
    advice.iter().for_each(|advice| page.line(DIM, &format!("  advice: {advice}")));
}

fn describe(plan: &Plan) -> Page {
    let mut page = Page::default();
    for owner in &plan.lifts {
        page.line(
            BOLD,
            &format!(
                "lift the hold on {owner}, so that its new pods are mended again, since the baseline file has changed"
            ),
        );
    }
    for name in &plan.detached {
        page.line(
            RED,
            &format!(
                "return {name} to its ReplicaSet, from which an earlier --surge detached it; afterwards, run the \
                 rollout again"
            ),
        );
    }
    for entry in &plan.entries {
        match entry {
            Entry::Leave { names, reason } => {
                let style = if let Left::Because(_) = reason { RED } else { Style::new() };
                page.line(style, &format!("leave {}: {}", names.join(", "), reason.reason()));
            }
            Entry::Replace(replace) => describe_replacement(replace, &mut page),
        }
    }
    if plan.beyond_max_pods > 0 {
        page.plain(&format!("--max-pods leaves {} for another run", text::count(plan.beyond_max_pods, "pod")));
    }
    if page.0.is_empty() {
        page.plain("No pod needs a restart.");
    }
    page
}

fn show_progress(name: &str, progress: Progress<'_>) {
    // A terminal that has gone must not end a rollout between an eviction and its undo.
    let _ = match progress {
        Progress::Lifted => say(Style::new(), &format!("lifted the hold on {name}")),
        Progress::UpToDate => say(GREEN, &format!("{name} no longer needs a restart")),
        Progress::Left(left) => say(RED, &format!("leave {name}: {}", left.reason())),
        Progress::Detached => say(Style::new(), &format!("{name} keeps serving while its replacement starts")),
        Progress::Evicted => say(Style::new(), &format!("evicted {name}")),
        Progress::Replaced { by } => say(GREEN, &format!("{by} is Ready and has stayed Ready")),
        Progress::ScaledDown => say(GREEN, &format!("{name} needs no replacement, since its workload was scaled down")),
        Progress::Failed => say(RED, &format!("the replacement of {name} has failed")),
    };
}

fn describe_stop(name: &str, Stop { reason, log, notes, aftermath }: &Stop) -> Page {
    let mut page = Page::default();
    page.line(RED, &format!("Stopped at {name}: {}. No further pod was touched.", reason.trim_end_matches('.')));
    if !log.is_empty() {
        page.plain("The end of its log:");
        log.iter().for_each(|line| page.line(DIM, &format!("  {line}")));
    }
    notes.iter().for_each(|note| page.plain(note));
    match aftermath {
        Aftermath::Unchanged => {}
        Aftermath::Restored { pod, hold } => {
            page.line(GREEN, &format!("The workload is back as it was, and {pod} is Ready."));
            if let Some(owner) = hold {
                page.line(
                    BOLD,
                    &format!(
                        "{owner} is held, so its new pods are not mended (the namespace annotation podmend.io/hold \
                         lists it). Correct the baseline file and run the rollout again, which lifts the hold."
                    ),
                );
            }
        }
        Aftermath::NotRestored { reason, steps } => {
            page.line(
                BOLD,
                &format!(
                    "The change was not rolled back, since {}. To roll it back yourself:",
                    reason.trim_end_matches('.')
                ),
            );
            steps.iter().for_each(|step| page.plain(&format!("  {step}")));
        }
    }
    page
}

pub(super) async fn run(args: &Args, global: &Global) -> Result<Status> {
    let named = global.named_baseline()?;
    let cluster = global.connect().await?;
    let baseline = cluster.baseline(named);
    cluster.edited.iter().for_each(|edited| output::warn(&edited.warning));
    let options = Options {
        settle: args.settle,
        timeout: args.timeout,
        surge: args.surge,
        undo: !args.no_undo,
        trial: args.trial,
    };
    let mut rollout = Rollout::new(&cluster, &args.namespace, baseline, options).await?;
    let mut plan = rollout.plan(args.selector.as_deref(), args.max_pods).await?;
    output::show(&describe(&plan))?;
    if args.dry_run || !plan.has_work() {
        return Ok(Status::trouble_if(plan.leaves_a_problem()));
    }
    if let (candidates @ [_, ..], true) = (rollout.candidates(&plan).0.as_slice(), args.trial) {
        output::aside(&report::trial::announcement(candidates, args.trials.copy_secrets));
    }
    let count = plan.pods().count();
    let question = if count == 0 { "Go ahead?".to_owned() } else { format!("Replace {}?", text::count(count, "pod")) };
    if !args.yes && !output::confirm(&question).await? {
        output::note("nothing was evicted; answer y, or give --yes");
        return Ok(Status::Trouble);
    }
    if args.trial {
        for (line, has_failed) in rollout.try_first(&mut plan, &args.trials).await? {
            say(if has_failed { RED } else { Style::new() }, &line)?;
        }
    }
    let ending = rollout.execute(&plan, &show_progress).await?;
    match &ending {
        Ending::Finished { replaced, .. } => say(
            BOLD,
            &format!("Replaced {}. Next: {} check -n {}", text::count(*replaced, "pod"), program(), args.namespace),
        ),
        Ending::Stopped { name, stop } => output::show(&describe_stop(name, stop)),
    }?;
    Ok(Status::trouble_if(!ending.is_success()))
}
