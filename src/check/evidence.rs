//! What is known about the workloads besides their objects.

use std::collections::{BTreeMap, HashMap};

use k8s_openapi::api::core::v1::Node;

use crate::image::{Contents, Image};
use crate::needs::{Inspection, Observations};
use crate::sizing::Usage;
use crate::storage::FsGroupEffect;
use crate::trial::TrialEnding;

/// What `--inspect` has seen in each container of one workload, or why it has not.
pub type Inspections = BTreeMap<(String, Image), Result<Inspection, String>>;

/// A workload is known here by its position among those that were read.
#[derive(Default)]
pub struct Evidence {
    /// What the registries said.
    pub images: HashMap<Image, Contents>,
    pub inspections: HashMap<usize, Inspections>,
    pub trials: HashMap<usize, TrialEnding>,
    /// What an `fsGroup` does to each claim that a container writes to, by the workload and the claim's name.
    pub storage: HashMap<(usize, String), FsGroupEffect>,
    pub usage: Option<Usage>,
    /// Read only to size requests.
    pub nodes: Vec<Node>,
    pub warnings: Vec<String>,
}

impl Evidence {
    /// What a container's live pods have shown, with what its inspection and its trial add.
    pub fn completed(&self, workload: usize, container: &(String, Image), mut seen: Observations) -> Observations {
        seen.inspection = self.inspections.get(&workload).and_then(|all| all.get(container)?.clone().ok());
        let effect = |(path, claim): &(String, String)| {
            Some((path.clone(), self.storage.get(&(workload, claim.clone()))?.clone()))
        };
        seen.storage = seen.claims.iter().filter_map(effect).collect();
        if let Some(ending) = self.trials.get(&workload) {
            seen.proved = ending.proved_settings(container);
            seen.failure = ending.failure_of(container);
        }
        seen
    }
}
