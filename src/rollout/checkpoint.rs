//! Remembers, from one run to the next, that an operator has yet to replace an evicted pod.
//!
//! A built-in workload says how many pods it should have. An operator's resource has no common way to, so
//! after an interrupted rollout nothing in the cluster would show that a member is still missing.

use std::path::PathBuf;
use std::{env, fs};

use crate::assess::LivePod;
use crate::baseline::short_hash;
use crate::pod::Owner;
use crate::workload::WorkloadKind;

/// The file for a pod's owner, if that is an operator's resource.
fn file(live: &LivePod) -> Option<PathBuf> {
    let owner = Owner::of(&live.metadata).filter(|owner| WorkloadKind::of(owner).is_none())?;
    let state =
        env::var_os("XDG_STATE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".local/state")));
    Some(
        state
            .unwrap_or_else(env::temp_dir)
            .join("podmend")
            .join(format!("rollout-{}", short_hash(owner.uid.as_bytes()))),
    )
}

/// Notes how many pods a pod's owner has, before the pod is evicted.
pub fn note(live: &LivePod, size: usize) {
    let Some(file) = file(live) else { return };
    if let Err(error) =
        file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&file, size.to_string()))
    {
        tracing::warn!(
            "cannot write {}: {error}; if this run is interrupted, count the pods before the next",
            file.display()
        );
    }
}

/// How many pods the owner had before an eviction whose replacement was never seen, and the file that says so.
pub fn expected(live: &LivePod) -> Option<(usize, PathBuf)> {
    let file = file(live)?;
    Some((fs::read_to_string(&file).ok()?.trim().parse().ok()?, file))
}

/// The pod was replaced, or was not evicted after all.
pub fn clear(live: &LivePod) {
    let _ = file(live).map(fs::remove_file);
}
