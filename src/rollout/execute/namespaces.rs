//! Carries out the rollouts of several namespaces, which share their pace.

use std::time::Duration;

use futures::channel::{mpsc, oneshot};
use futures::future::Shared;
use futures::{FutureExt, StreamExt, future, stream};
use jiff::Timestamp;
use tokio::time::{Instant, timeout};

use super::{Progress, execute};
use crate::cluster::interrupts::Interrupts;
use crate::rollout::decide::watch::Observation;
use crate::rollout::pace::Share;
use crate::rollout::{Depth, Ending, RETRY, Rollout, RolloutPlan};

/// So that the namespaces which have ended cost the API server about 20 lists a second, however many they are.
const PAUSE_FOR_EACH_NAMESPACE: Duration = Duration::from_millis(50);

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

/// Goes on watching a namespace whose rollout has ended, until `all_ended`. A crash there stops the others too.
async fn watch_ended<'a>(
    (rollout, mut ending): (&mut Rollout<'a>, Ending),
    all_ended: Shared<oneshot::Receiver<()>>,
    pause: Duration,
    interrupts: &Interrupts,
    report: Report<'_>,
) -> (&'a str, Ending) {
    while ending.stops.is_empty() && timeout(pause, all_ended.clone()).await.is_err() {
        if interrupts.until(1, has_become_unstable(rollout)).await.unwrap_or(false) {
            let later = run(rollout, &RolloutPlan::default(), interrupts, report).await;
            ending = Ending { leaves_a_problem: ending.leaves_a_problem, ..later };
        }
    }
    (rollout.namespace, ending)
}

/// Carries out the plans. A namespace whose turn has not come has no ending.
///
/// `resumed` have no plan. They are watched for the sake of an earlier run's replacements, and have an ending only if
/// one of those fails.
pub async fn execute_all<'a>(
    planned: &mut [(Rollout<'a>, RolloutPlan)],
    resumed: &mut [Rollout<'a>],
    interrupts: &Interrupts,
    report: Report<'_>,
) -> Vec<(&'a str, Ending)> {
    let Some(pace) = planned.first().map(|(rollout, _)| &rollout.options.pace) else { return Vec::new() };
    for (rollout, plan) in &*planned {
        pace.update(rollout.namespace, Share { pods_left: plan.pods().count(), ..Share::default() });
    }
    let watched = u32::try_from(planned.len() + resumed.len()).unwrap_or(u32::MAX);
    let pause = PAUSE_FOR_EACH_NAMESPACE.saturating_mul(watched).clamp(RETRY, 10 * RETRY);
    let runs = stream::iter(planned.iter_mut().enumerate()).map(async |(index, (rollout, plan))| {
        if index > 0 && pace.is_halted() {
            return None;
        }
        let ending = run(rollout, plan, interrupts, report).await;
        Some((rollout, ending))
    });
    let (sender, ended) = mpsc::unbounded();
    let (last_has_ended, all_ended) = oneshot::channel();
    let run_all = async {
        // The next namespaces go ahead while one waits for its settled replacements to be stable.
        let _ = runs.buffer_unordered(2 * pace.parallel).filter_map(future::ready).map(Ok).forward(sender).await;
        drop(last_has_ended);
    };
    let all_ended = all_ended.shared();
    let watch = |ended| watch_ended(ended, all_ended.clone(), pause, interrupts, report);
    let watch_planned = ended.map(watch).buffered(usize::MAX).collect::<Vec<_>>();
    let watch_resumed = future::join_all(resumed.iter_mut().map(|rollout| watch((rollout, Ending::default()))));
    let ((), mut endings, of_resumed) = future::join3(run_all, watch_planned, watch_resumed).await;
    endings.extend(of_resumed.into_iter().filter(|(_, ending)| !ending.stops.is_empty()));
    endings
}
