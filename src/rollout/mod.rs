//! `podmend rollout`.
//!
//! Which pods need a restart is read from the pods, so a second run carries on.

mod checkpoint;
mod preflight;
mod replace;
mod steps;

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use kube::Client;
use kube::api::{Api, ListParams};

use crate::assess::namespace::is_excluded;
use crate::assess::{Assessment, LivePod};
use crate::baseline::Baseline;
use crate::cli::output::{self, BOLD, GREEN, Page, RED, YELLOW};
use crate::cli::{Global, Status, program};
use crate::cluster;
use crate::cluster::installation::{self, Cluster};
use crate::cluster::owners::Owners;
use crate::cluster::survey::Survey;
use crate::mend::Context;
use crate::pod::{names, text};
use crate::server::cache::Overrides;
use preflight::Left;
use replace::Eviction;
use steps::Step;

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

struct Rollout<'a> {
    args: &'a Args,
    namespace: &'a str,
    client: Client,
    /// A client that hands a disruption budget's 429 back at once.
    evictor: Client,
    baseline: Baseline,
    survey: Survey<'a>,
    owners: Owners,
    /// The namespace's pods, as last listed.
    pods: Vec<LivePod>,
    /// How long to wait before listing them again.
    pause: Duration,
    /// The replacements that this run has seen settle.
    settled: HashSet<String>,
}

fn say(style: anstyle::Style, line: &str) -> Result<()> {
    output::progress("");
    let mut page = Page::default();
    page.line(style, line);
    output::show(&page)
}

fn is_confirmed(count: usize) -> Result<bool> {
    output::aside(&Page(format!("Replace {}? [y/N] ", text::count(count, "pod"))));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

impl Rollout<'_> {
    fn context<'a>(&self, live: &'a LivePod) -> Context<'a> {
        self.survey.state.context_for_live(&self.baseline, live, Overrides::default())
    }

    fn assess(&self, live: &LivePod) -> Assessment {
        Assessment::new(live, &self.baseline, &self.context(live))
    }

    /// Shows the plan. Returns the steps to take, and whether a pod is left that should not be.
    async fn show_plan(&mut self, selected: &[LivePod]) -> Result<(Vec<Step>, bool)> {
        let (mut page, mut steps, mut is_stuck, mut beyond) = (Page::default(), Vec::new(), false, 0);
        for step in self.steps(selected) {
            let name = step.live.name();
            if self.args.max_pods.is_some_and(|most| steps.len() >= most) {
                beyond += 1;
                continue;
            }
            output::progress(&format!("dry run for {name}"));
            match self.preflight(&step.live, &step.assessment).await? {
                Some(Left::ByDesign(reason)) => page.plain(&format!("leave {name}: {reason}")),
                Some(Left::Because(reason)) => {
                    is_stuck = true;
                    page.line(RED, &format!("leave {name}: {reason}"));
                }
                None => {
                    page.line(BOLD, &format!("replace {name}"));
                    step.assessment.stale.iter().for_each(|stale| page.plain(&format!("  {}", stale.summary())));
                    self.warnings(&step).iter().for_each(|warning| page.line(YELLOW, &format!("  warning: {warning}")));
                    steps.push(step);
                }
            }
        }
        if beyond > 0 {
            page.plain(&format!("--max-pods leaves {} for another run", text::count(beyond, "pod")));
        }
        if page.0.is_empty() {
            page.plain("No pod needs a restart.");
        }
        output::progress("");
        output::show(&page).map(|()| (steps, is_stuck))
    }

    fn stop(&self, name: &str, reason: &str, was_evicted: bool) -> Result<Status> {
        say(RED, &format!("Stopped at {name}: {}. No further pod was touched.", reason.trim_end_matches('.')))?;
        if was_evicted {
            let namespace = self.namespace;
            let unenforce =
                if self.survey.policy(namespace).enforced { format!(" {}-", names::ENFORCE) } else { String::new() };
            say(
                BOLD,
                &format!(
                    "To go back: correct the baseline, or stop mending with `kubectl label ns {namespace} {}-{unenforce}`; then delete the new pod.",
                    names::MODE
                ),
            )?;
        }
        Ok(Status::Trouble)
    }

    async fn execute(&mut self, steps: Vec<Step>) -> Result<Status> {
        let (mut replaced, mut is_stuck) = (0, false);
        for Step { live: planned, .. } in steps {
            let name = planned.name();
            let live = match self.evict(planned.uid()).await? {
                Eviction::Done(live) => live,
                Eviction::Stopped(reason) => return self.stop(name, &reason, false),
                Eviction::Needless => {
                    say(GREEN, &format!("{name} no longer needs a restart"))?;
                    continue;
                }
                Eviction::Left(left) => {
                    is_stuck |= matches!(left, Left::Because(_));
                    say(RED, &format!("leave {name}: {}", left.reason()))?;
                    continue;
                }
            };
            say(anstyle::Style::new(), &format!("evicted {name}"))?;
            match self.await_replacement(&live).await {
                Ok(new) => say(GREEN, &format!("{new} is Ready and has settled"))?,
                Err(reason) => return self.stop(name, &reason, true),
            }
            replaced += 1;
        }
        say(
            BOLD,
            &format!("Replaced {}. Next: {} check -n {}", text::count(replaced, "pod"), program(), self.namespace),
        )?;
        Ok(Status::trouble_if(is_stuck))
    }
}

pub async fn run(args: &Args, global: &Global) -> Result<Status> {
    let (named, namespace) = (global.named_baseline()?, args.namespace.as_str());
    let cluster = Cluster::connect(global).await?;
    let baseline = cluster.baseline(named);
    cluster.edited.iter().for_each(|edited| output::warn(&edited.warning));
    let survey = Survey::take(&cluster, Some(namespace.to_owned()), &baseline).await?;
    if let Some(gap) = survey.gaps.first() {
        bail!("cannot read {} in {namespace}, so it is not known what is safe to evict", gap.resource);
    }
    if is_excluded(namespace, &cluster.own_namespace) {
        bail!("podmend never mends {namespace}");
    }
    if !survey.policy(namespace).mends() {
        bail!(
            "podmend does not mend {namespace}, so a new pod would be no better; run: kubectl label --overwrite ns {namespace} {}=mend",
            names::MODE
        );
    }
    let api: Api<LivePod> = Api::namespaced(cluster.client.clone(), namespace);
    let params = ListParams { label_selector: args.selector.clone(), ..ListParams::default() };
    let selected = cluster::list(api.clone(), params).await.context("cannot list the pods")?;
    let pods = match args.selector {
        Some(_) => cluster::list(api, ListParams::default()).await.context("cannot list the pods")?,
        None => selected.clone(),
    };

    let (client, evictor) = (cluster.client.clone(), cluster.connection.client_without_retries());
    let owners = Owners::new(client.clone());
    let mut rollout = Rollout {
        args,
        namespace,
        client,
        evictor,
        baseline,
        survey,
        owners,
        pods,
        pause: replace::POLL,
        settled: HashSet::new(),
    };
    let (steps, is_stuck) = rollout.show_plan(&selected).await?;
    if args.dry_run || steps.is_empty() {
        return Ok(Status::trouble_if(is_stuck));
    }
    if !args.yes
        && !tokio::task::spawn_blocking({
            let count = steps.len();
            move || is_confirmed(count)
        })
        .await??
    {
        output::note("nothing was evicted; answer y, or give --yes");
        return Ok(Status::Trouble);
    }
    let status = rollout.execute(steps).await?;
    Ok(Status::trouble_if(is_stuck || status == Status::Trouble))
}
