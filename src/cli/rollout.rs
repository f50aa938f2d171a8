//! `podmend rollout`.

use std::time::Duration;

use anstyle::Style;
use anyhow::Result;

use super::{Global, Status, output, program};
use crate::cluster::installation;
use crate::cluster::interrupts::Interrupts;
use crate::image::client::{self as registry, Registries};
use crate::pod::text;
use crate::report;
use crate::report::page::{Page, RED};
use crate::rollout::{self, Ending, Limits, Options, Progress, Rollout, RolloutPlan, Selection, describe};
use crate::trial;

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
    /// A shell command that tests the pod $PODMEND_POD; a replacement that fails it is rolled back
    #[arg(long, value_name = "COMMAND")]
    verify: Option<String>,
    /// Replace a Deployment's pods by its own rolling update, which can start a new pod before the old one stops
    #[arg(long)]
    surge: bool,
    /// Also replace the pods of workloads that are at risk of not starting, or whose failure could not be undone
    #[arg(long)]
    allow_at_risk: bool,
    /// Also replace pods whose data would go with them
    #[arg(long)]
    delete_emptydir_data: bool,
    /// Do not roll back when a replacement does not start
    #[arg(long)]
    no_undo: bool,
    /// Show the plan, and evict nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before starting
    #[arg(short, long)]
    yes: bool,
    /// Ask no registry about an image
    #[arg(long)]
    offline: bool,
    #[command(flatten)]
    trials: trial::client::Options,
    #[command(flatten)]
    registries: registry::Options,
}

fn duration(text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    (duration <= Duration::from_hours(24 * 30)).then_some(duration).ok_or_else(|| "expected at most 30 days".to_owned())
}

fn show_progress(name: &str, progress: Progress<'_>) {
    // A terminal that has gone must not end a rollout between an eviction and its undo.
    let _ = output::show(&describe::progress(name, progress));
}

async fn confirm(args: &Args, question: &str, interrupts: &Interrupts) -> Result<bool> {
    let is_confirmed = args.yes || interrupts.or_fail(output::confirm(question)).await?;
    if !is_confirmed {
        output::note("nothing was evicted; answer y, or give --yes");
    }
    Ok(is_confirmed)
}

fn conclude(ending: &Ending, args: &Args) -> Result<Status> {
    output::show(&describe::ending(ending, program(), &args.namespace))?;
    Ok(Status::trouble_if(!ending.is_success()))
}

pub(super) async fn run(args: &Args, global: &Global) -> Result<Status> {
    let named = global.named_baseline()?;
    let registries = Registries::new(args.registries.clone())?;
    let cluster = global.connect().await?;
    let baseline = cluster.baseline(named);
    cluster.edited.iter().for_each(|edited| output::warn(&edited.warning));
    let options = Options {
        limits: Limits { settle: args.settle, timeout: args.timeout },
        surge: args.surge,
        undo: !args.no_undo,
        trial: args.trial,
        verify: args.verify.clone(),
        allow_at_risk: args.allow_at_risk,
        delete_emptydir_data: args.delete_emptydir_data,
    };
    let mut rollout = Rollout::new(&cluster, &args.namespace, baseline, options).await?;
    let interrupts = Interrupts::new()?;

    let unfinished = rollout.unfinished();
    output::show(&describe::unfinished(&unfinished))?;
    if !unfinished.is_empty() && !args.dry_run {
        if !confirm(args, "Go ahead?", &interrupts).await? {
            return Ok(Status::Trouble);
        }
        let ending = rollout::execute(&mut rollout, &RolloutPlan::default(), &interrupts, &show_progress).await;
        if !ending.stops.is_empty() {
            return conclude(&ending, args);
        }
    }

    let selection = Selection { labels: args.selector.as_deref(), max_pods: args.max_pods };
    let registries = (!args.offline).then_some(&registries);
    let mut plan = interrupts.or_fail(rollout::plan(&mut rollout, selection, registries)).await?;
    let unfinished = rollout.unfinished();
    output::show(&describe::plan(&plan, !unfinished.is_empty()))?;
    let count = plan.pods().count();
    if args.dry_run || count == 0 && unfinished.is_empty() {
        return Ok(Status::trouble_if(plan.leaves_a_problem() || !unfinished.is_empty()));
    }
    if count == 0 {
        return conclude(&Ending { unfinished, ..Ending::default() }, args);
    }
    if args.trial
        && let candidates @ [_, ..] = rollout::trial::candidates(&rollout, &plan).0.as_slice()
    {
        output::aside(&report::trial::announcement(candidates, args.trials.copy_secrets, args.trials.probe()));
    }
    if !confirm(args, &format!("Replace {}?", text::count(count, "pod")), &interrupts).await? {
        return Ok(Status::Trouble);
    }
    if args.trial {
        let mut page = Page::default();
        for (line, is_left) in rollout::trial::run(&rollout, &mut plan, &args.trials, &interrupts).await? {
            page.line(if is_left { RED } else { Style::new() }, &line);
        }
        output::show(&page)?;
    }
    conclude(&rollout::execute(&mut rollout, &plan, &interrupts, &show_progress).await, args)
}
