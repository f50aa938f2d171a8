//! What podmend has seen of the cluster's other admission plugins, which no object tells.

use std::collections::{BTreeMap, BTreeSet};

const DERIVED_LIMITS: &str = "namespacesWithDerivedLimits";
const EXEMPT_RUNTIME_CLASSES: &str = "exemptRuntimeClasses";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Observed {
    /// The namespaces in which a later webhook has derived a limit from a blanket request.
    pub derived_limits: BTreeSet<String>,
    /// The RuntimeClasses whose pods Pod Security Admission does not check.
    pub exempt_runtime_classes: BTreeSet<String>,
}

impl Observed {
    /// Reads a ConfigMap's data, in which each key holds one name a line.
    pub fn read(data: &BTreeMap<String, String>) -> Self {
        let names =
            |key| data.get(key).into_iter().flat_map(|text| text.split_whitespace()).map(str::to_owned).collect();
        Self { derived_limits: names(DERIVED_LIMITS), exempt_runtime_classes: names(EXEMPT_RUNTIME_CLASSES) }
    }

    pub fn write(&self) -> BTreeMap<String, String> {
        let lines = |names: &BTreeSet<String>| names.iter().flat_map(|name| [name, "\n"]).collect();
        BTreeMap::from([
            (DERIVED_LIMITS.to_owned(), lines(&self.derived_limits)),
            (EXEMPT_RUNTIME_CLASSES.to_owned(), lines(&self.exempt_runtime_classes)),
        ])
    }

    /// Takes in whether each of these RuntimeClasses is exempt.
    pub fn take_exemptions(&mut self, exemptions: BTreeMap<String, bool>) {
        self.exempt_runtime_classes.retain(|class| !exemptions.contains_key(class));
        self.exempt_runtime_classes
            .extend(exemptions.into_iter().filter_map(|(class, exempt)| exempt.then_some(class)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_config_map_opens_whole() {
        let stored = serde_saphyr::from_str(include_str!("../../tests/format-1-additions/observed.data")).unwrap();
        let observed = Observed::read(&stored);
        assert_eq!(Vec::from_iter(&observed.derived_limits), ["db", "shop"]);
        assert_eq!(observed.write(), stored);
    }
}
