//! `podmend rollout`.

use std::time::Duration;

use anstyle::Style;
use anyhow::Result;

use super::{Global, Status, output, program};
use crate::cluster::installation;
use crate::pod::{names, text};
use crate::report::page::{BOLD, GREEN, Page, RED, YELLOW};
use crate::rollout::{Ending, Entry, Left, Options, Plan, Progress, Rollout};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The namespace
    #[arg(short, long, value_name = "NS", value_parser = installation::namespace_name)]
    namespace: String,
    /// Only the pods with these labels
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Replace at most this many pods
    #[arg(long, value_name = "N")]
    max_pods: Option<usize>,
    /// How long a replacement must stay Ready
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    settle: Duration,
    /// How long to wait for each thing: the other pods, a disruption budget, a replacement
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration)]
    timeout: Duration,
    /// Show the plan, and evict nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before starting
    #[arg(short, long)]
    yes: bool,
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

fn describe(plan: &Plan) -> Page {
    let mut page = Page::default();
    for entry in &plan.entries {
        match entry {
            Entry::Leave { name, reason: Left::ByDesign(reason) } => page.plain(&format!("leave {name}: {reason}")),
            Entry::Leave { name, reason: Left::Because(reason) } => page.line(RED, &format!("leave {name}: {reason}")),
            Entry::Replace { step, warnings } => {
                page.line(BOLD, &format!("replace {}", step.live.name()));
                step.assessment.stale.iter().for_each(|stale| page.plain(&format!("  {}", stale.summary())));
                warnings.iter().for_each(|warning| page.line(YELLOW, &format!("  warning: {warning}")));
            }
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

fn show_progress(name: &str, progress: Progress<'_>) -> Result<()> {
    match progress {
        Progress::UpToDate => say(GREEN, &format!("{name} no longer needs a restart")),
        Progress::Left(left) => say(RED, &format!("leave {name}: {}", left.reason())),
        Progress::Evicted => say(Style::new(), &format!("evicted {name}")),
        Progress::Replaced { by } => say(GREEN, &format!("{by} is Ready and has settled")),
    }
}

fn show_ending(ending: &Ending, namespace: &str, is_enforced: bool) -> Result<()> {
    match ending {
        Ending::Finished { replaced, .. } => {
            say(BOLD, &format!("Replaced {}. Next: {} check -n {namespace}", text::count(*replaced, "pod"), program()))
        }
        Ending::Stopped { name, reason, was_evicted } => {
            say(RED, &format!("Stopped at {name}: {}. No further pod was touched.", reason.trim_end_matches('.')))?;
            if !was_evicted {
                return Ok(());
            }
            let unenforce = if is_enforced { format!(" {}-", names::ENFORCE) } else { String::new() };
            let unlabel = format!("kubectl label ns {namespace} {}-{unenforce}", names::MODE);
            say(
                BOLD,
                &format!(
                    "To go back: correct the baseline, or stop mending with `{unlabel}`; then delete the new pod."
                ),
            )
        }
    }
}

pub(super) async fn run(args: &Args, global: &Global) -> Result<Status> {
    let named = global.named_baseline()?;
    let cluster = global.connect().await?;
    let baseline = cluster.baseline(named);
    cluster.edited.iter().for_each(|edited| output::warn(&edited.warning));
    let options = Options { settle: args.settle, timeout: args.timeout };
    let mut rollout = Rollout::new(&cluster, &args.namespace, baseline, options).await?;
    let plan = rollout.plan(args.selector.as_deref(), args.max_pods).await?;
    output::show(&describe(&plan))?;
    let count = plan.steps().count();
    if args.dry_run || count == 0 {
        return Ok(Status::trouble_if(plan.leaves_a_problem()));
    }
    if !args.yes && !output::confirm(&format!("Replace {}?", text::count(count, "pod"))).await? {
        output::note("nothing was evicted; answer y, or give --yes");
        return Ok(Status::Trouble);
    }
    let ending = rollout.execute(&plan, show_progress).await?;
    show_ending(&ending, &args.namespace, rollout.is_enforced())?;
    Ok(Status::trouble_if(!ending.is_success()))
}
