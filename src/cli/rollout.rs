//! `podmend rollout`.

use std::time::Duration;

use anstyle::Style;
use anyhow::{Result, ensure};

use super::{Global, Status, output, program};
use crate::cluster::installation;
use crate::cluster::interrupts::Interrupts;
use crate::image::client::{self as registry, Registries};
use crate::pod::text;
use crate::report;
use crate::report::page::{BOLD, Page, RED};
use crate::rollout::{self, Ending, Limits, Options, Pace, Progress, Rollout, RolloutPlan, Selection, describe};
use crate::trial;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The namespace
    #[arg(short, long, value_name = "NS", value_parser = installation::namespace_name)]
    #[arg(required_unless_present = "all_namespaces")]
    namespace: Option<String>,
    /// Every namespace that has the label podmend.io/mode=mend
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// Replace up to this many unrelated workloads at once, starting with one
    #[arg(long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u8).range(1..=100))]
    parallel: u8,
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

async fn confirm(args: &Args, question: &str, interrupts: &Interrupts) -> Result<bool> {
    let is_confirmed = args.yes || interrupts.or_fail(output::confirm(question)).await?;
    if !is_confirmed {
        output::note("nothing was evicted; answer y, or give --yes");
    }
    Ok(is_confirmed)
}

impl Args {
    /// Shows a page about one namespace, under its name if there can be several.
    fn show(&self, namespace: &str, page: &Page) -> Result<()> {
        let mut heading = Page::default();
        if self.all_namespaces && !page.0.is_empty() {
            heading.line(BOLD, &format!("Namespace {namespace}:"));
        }
        output::show(&Page(heading.0 + &page.0))
    }

    fn show_progress(&self, namespace: &str, name: &str, progress: Progress<'_>) {
        let prefix = if self.all_namespaces { format!("{namespace}: ") } else { String::new() };
        // A terminal that has gone must not end a rollout between an eviction and its undo.
        let _ = output::show(&describe::progress(&prefix, name, progress));
    }

    fn conclude(&self, endings: &[(&str, Ending)]) -> Result<Status> {
        for (namespace, ending) in endings {
            self.show(namespace, &describe::ending(ending, program(), namespace))?;
        }
        Ok(Status::trouble_if(endings.iter().any(|(_, ending)| !ending.is_success())))
    }
}

/// Finishes what earlier runs have begun. Returns a status if the command ends with that.
async fn finish_earlier(args: &Args, rollouts: &mut [Rollout<'_>], interrupts: &Interrupts) -> Result<Option<Status>> {
    for rollout in &*rollouts {
        args.show(rollout.namespace, &describe::unfinished(&rollout.unfinished()))?;
    }
    if args.dry_run || rollouts.iter().all(|rollout| rollout.unfinished().is_empty()) {
        return Ok(None);
    }
    if !confirm(args, "Go ahead?", interrupts).await? {
        return Ok(Some(Status::Trouble));
    }
    let report = |namespace: &str, name: &str, progress: Progress<'_>| args.show_progress(namespace, name, progress);
    let stopped = rollout::finish_all(rollouts, interrupts, &report).await;
    if stopped.is_empty() { Ok(None) } else { args.conclude(&stopped).map(Some) }
}

async fn run_trials(args: &Args, planned: &mut [(Rollout<'_>, RolloutPlan)], interrupts: &Interrupts) -> Result<()> {
    for (rollout, plan) in planned {
        let mut page = Page::default();
        for (line, is_left) in rollout::trial::run(rollout, plan, &args.trials, interrupts).await? {
            page.line(if is_left { RED } else { Style::new() }, &line);
        }
        args.show(rollout.namespace, &page)?;
    }
    Ok(())
}

pub(super) async fn run(args: &Args, global: &Global) -> Result<Status> {
    let named = global.named_baseline()?;
    let registries = Registries::new(args.registries.clone())?;
    let cluster = global.connect().await?;
    let baseline = cluster.baseline(named);
    cluster.edited.iter().for_each(|edited| output::warn(&edited.warning));
    let options = Options {
        pace: Pace::new(args.parallel.into()),
        limits: Limits { settle: args.settle, timeout: args.timeout },
        surge: args.surge,
        undo: !args.no_undo,
        trial: args.trial,
        verify: args.verify.clone(),
        allow_at_risk: args.allow_at_risk,
        delete_emptydir_data: args.delete_emptydir_data,
    };
    let namespaces = match &args.namespace {
        Some(namespace) => vec![namespace.clone()],
        None => rollout::opted_in_namespaces(&cluster).await?,
    };
    ensure!(!namespaces.is_empty(), "no namespace has the label podmend.io/mode=mend");
    let mut rollouts = Vec::new();
    for namespace in &namespaces {
        rollouts.push(Rollout::new(&cluster, namespace, baseline.clone(), &options).await?);
    }
    let interrupts = Interrupts::new()?;
    if let Some(status) = finish_earlier(args, &mut rollouts, &interrupts).await? {
        return Ok(status);
    }

    let mut selection = Selection { labels: args.selector.as_deref(), max_pods: args.max_pods };
    let registries = (!args.offline).then_some(&registries);
    let mut planned = Vec::new();
    let mut resumed = Vec::new();
    let mut has_trouble = false;
    for mut rollout in rollouts {
        let plan = interrupts.or_fail(rollout::plan(&mut rollout, selection, registries)).await?;
        let unfinished = rollout.unfinished();
        args.show(rollout.namespace, &describe::plan(&plan, !unfinished.is_empty()))?;
        selection.max_pods = selection.max_pods.map(|room| room.saturating_sub(plan.pods().count()));
        if plan.pods().next().is_some() && !args.dry_run {
            planned.push((rollout, plan));
            continue;
        }
        has_trouble |= plan.leaves_a_problem() || !unfinished.is_empty();
        if !unfinished.is_empty() && !args.dry_run {
            args.conclude(&[(rollout.namespace, Ending { unfinished, ..Ending::default() })])?;
        } else if rollout.has_replacements() {
            resumed.push(rollout);
        }
    }
    if planned.is_empty() {
        return Ok(Status::trouble_if(has_trouble));
    }

    if args.trial {
        let candidates = planned.iter().flat_map(|(rollout, plan)| rollout::trial::candidates(rollout, plan).0);
        if let candidates @ [_, ..] = candidates.collect::<Vec<_>>().as_slice() {
            output::aside(&report::trial::announcement(candidates, args.trials.copy_secrets, args.trials.probe()));
        }
    }
    let count = planned.iter().map(|(_, plan)| plan.pods().count()).sum();
    if !confirm(args, &format!("Replace {}?", text::count(count, "pod")), &interrupts).await? {
        return Ok(Status::Trouble);
    }
    if args.trial {
        run_trials(args, &mut planned, &interrupts).await?;
    }
    let report = |namespace: &str, name: &str, progress: Progress<'_>| args.show_progress(namespace, name, progress);
    let status = args.conclude(&rollout::execute_all(&mut planned, &mut resumed, &interrupts, &report).await)?;
    Ok(if has_trouble { Status::Trouble } else { status })
}
