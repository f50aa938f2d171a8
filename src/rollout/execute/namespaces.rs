//! Carries out the rollouts of several namespaces, which share their pace.

use futures::channel::mpsc;
use futures::{StreamExt, future, stream};
use jiff::Timestamp;
use tokio::time::{Instant, timeout};

use super::{Progress, execute};
use crate::cluster::interrupts::Interrupts;
use crate::rollout::decide::watch::Observation;
use crate::rollout::pace::Share;
use crate::rollout::{Depth, Ending, RETRY, Rollout, RolloutPlan};

/// Hears what happens, with the namespace and the name of the pod or the workload.
type Report<'r> = &'r dyn Fn(&str, &str, Progress<'_>);

async fn run(rollout: &mut Rollout<'_>, plan: &RolloutPlan, interrupts: &Interrupts, report: Report<'_>) -> Ending {
    let namespace = rollout.namespace;
    execute(rollout, plan, interrupts, &|name, progress| report(namespace, name, progress)).await
}

/// Finishes or undoes what earlier runs have begun, in every namespace at once, and begins nothing. Returns the endings
/// of those that have stopped.
pub async fn finish_all<'a>(
    rollouts: &mut [Rollout<'a>],
    interrupts: &Interrupts,
    report: Report<'_>,
) -> Vec<(&'a str, Ending)> {
    let nothing = RolloutPlan::default();
    let unfinished = rollouts.iter_mut().filter(|rollout| !rollout.unfinished().is_empty());
    let runs = unfinished.map(async |rollout| (rollout.namespace, run(rollout, &nothing, interrupts, report).await));
    future::join_all(runs).await.into_iter().filter(|(_, ending)| !ending.stops.is_empty()).collect()
}

/// Whether a replacement that was stable when its namespace's rollout ended no longer is.
async fn has_become_unstable(rollout: &mut Rollout<'_>) -> bool {
    if let Err(error) = rollout.refresh(Depth::Pods).await {
        tracing::info!("waiting: {error:#}");
        return false;
    }
    let mut finished = std::mem::take(&mut rollout.finished);
    let is_stable = finished.iter_mut().all(|followed| {
        let seen = followed.watch.observe(rollout.snapshot(), rollout.options.limits, Instant::now(), Timestamp::now());
        matches!(seen, Observation::Stable)
    });
    rollout.finished = finished;
    !is_stable
}

/// Goes on watching each namespace whose rollout has ended, until the last has. A crash there stops the others too.
async fn watch_ended<'a>(
    arrivals: mpsc::UnboundedReceiver<(&mut Rollout<'a>, Ending)>,
    interrupts: &Interrupts,
    report: Report<'_>,
) -> Vec<(&'a str, Ending)> {
    let mut arrivals = arrivals.ready_chunks(100);
    let mut ended = Vec::new();
    let mut pause = RETRY;
    loop {
        match timeout(pause, arrivals.next()).await {
            Ok(Some(arrived)) => ended.extend(arrived),
            Ok(None) => break,
            Err(_) => {}
        }
        let start = Instant::now();
        for (rollout, ending) in ended.iter_mut().filter(|(_, ending)| ending.stops.is_empty()) {
            if interrupts.until(1, has_become_unstable(rollout)).await.unwrap_or(false) {
                let later = run(rollout, &RolloutPlan::default(), interrupts, report).await;
                *ending = Ending { leaves_a_problem: ending.leaves_a_problem, ..later };
            }
        }
        pause = (4 * start.elapsed()).clamp(RETRY, 10 * RETRY);
    }
    ended.into_iter().map(|(rollout, ending)| (rollout.namespace, ending)).collect()
}

/// Carries out the plans. A namespace whose turn has not come has no ending.
pub async fn execute_all<'a>(
    planned: &mut [(Rollout<'a>, RolloutPlan)],
    interrupts: &Interrupts,
    report: Report<'_>,
) -> Vec<(&'a str, Ending)> {
    let Some(pace) = planned.first().map(|(rollout, _)| &rollout.options.pace) else { return Vec::new() };
    for (rollout, plan) in &*planned {
        pace.update(rollout.namespace, Share { pods_left: plan.pods().count(), ..Share::default() });
    }
    let runs = stream::iter(planned.iter_mut().enumerate()).map(async |(index, (rollout, plan))| {
        if index > 0 && pace.is_halted() {
            return None;
        }
        let ending = run(rollout, plan, interrupts, report).await;
        Some((rollout, ending))
    });
    let (sender, receiver) = mpsc::unbounded();
    // The next namespaces go ahead while one waits for its settled replacements to be stable.
    let run_all = runs.buffer_unordered(2 * pace.parallel).filter_map(future::ready).map(Ok).forward(sender);
    future::join(run_all, watch_ended(receiver, interrupts, report)).await.1
}
