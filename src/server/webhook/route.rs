//! The webhook's entries.
//!
//! The API server picks one by the namespace's labels, so a new label takes effect before podmend's cache has seen it.

use serde_json::{Value, json};

use crate::cluster::state::Overrides;
use crate::namespace::labels::excluded_namespaces;
use crate::pod::names;

/// What a route does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Job {
    Pods,
    Templates,
    /// Takes podmend's changes out of a template that no rule wants mended any more.
    UndoTemplates,
    Workloads,
}

/// One entry of a webhook configuration, and the path that it calls.
#[derive(Debug, Clone, Copy)]
pub struct Route {
    pub name: &'static str,
    pub path: &'static str,
    pub job: Job,
    pub dry_run: bool,
    /// Whether its namespaces enforce `restricted`. `None` if it serves both kinds.
    pub enforced: Option<bool>,
}

const fn route(name: &'static str, path: &'static str, job: Job, dry_run: bool, enforced: Option<bool>) -> Route {
    Route { name, path, job, dry_run, enforced }
}

/// Every route. deploy/chart registers the same ones.
pub const ROUTES: [Route; 9] = [
    route("pods.podmend.io", "/mutate", Job::Pods, false, Some(true)),
    route("unenforced.pods.podmend.io", "/mutate/unenforced", Job::Pods, false, Some(false)),
    route("dry-run.pods.podmend.io", "/dry-run", Job::Pods, true, Some(true)),
    route("unenforced.dry-run.pods.podmend.io", "/dry-run/unenforced", Job::Pods, true, Some(false)),
    route("templates.podmend.io", "/templates", Job::Templates, false, Some(true)),
    route("unenforced.templates.podmend.io", "/templates/unenforced", Job::Templates, false, Some(false)),
    route("undo.podmend.io", "/templates/undo", Job::UndoTemplates, false, None),
    route("workloads.podmend.io", "/validate", Job::Workloads, false, None),
    route("dry-run.workloads.podmend.io", "/validate/dry-run", Job::Workloads, true, None),
];

/// Spares the API server a call for every update that does not change a mended template.
const MENDED_TEMPLATE_CHANGES: &str = "[[object, oldObject].map(o, (has(o.spec.jobTemplate) ? o.spec.jobTemplate : o).spec.template)]\
    .exists(t, t[0] != t[1] && 'podmend.io/injected' in t[0].?metadata.?annotations.orValue({}))";

fn rule(group: &str, operations: &[&str], resources: &[&str]) -> Value {
    json!({"apiGroups": [group], "apiVersions": ["v1"], "operations": operations, "resources": resources, "scope": "Namespaced"})
}

impl Route {
    pub fn is_mutating(&self) -> bool {
        self.job != Job::Workloads
    }

    /// The API server chose this route by the namespace's labels, which the cache may not have seen yet.
    pub fn overrides(&self) -> Overrides {
        Overrides { enforced: self.enforced, ..Overrides::default() }
    }

    fn rules(&self) -> Vec<Value> {
        const WRITES: &[&str] = &["CREATE", "UPDATE"];
        match self.job {
            Job::Pods if self.enforced == Some(true) && !self.dry_run => {
                vec![rule("", &["CREATE"], &["pods"]), rule("", &["UPDATE"], &["pods/ephemeralcontainers"])]
            }
            Job::Pods => vec![rule("", &["CREATE"], &["pods"])],
            Job::Templates => vec![
                rule("apps", WRITES, &["deployments", "statefulsets", "daemonsets", "replicasets"]),
                rule("batch", WRITES, &["cronjobs"]),
                rule("batch", &["CREATE"], &["jobs"]),
            ],
            Job::UndoTemplates => vec![
                rule("apps", &["UPDATE"], &["deployments", "statefulsets", "daemonsets", "replicasets"]),
                rule("batch", &["UPDATE"], &["cronjobs"]),
            ],
            Job::Workloads => {
                vec![
                    rule("apps", WRITES, &["deployments", "statefulsets", "daemonsets"]),
                    rule("batch", WRITES, &["jobs", "cronjobs"]),
                ]
            }
        }
    }

    /// Its entries for a server at `url`: two where a missing label also means `restricted`.
    pub fn entries(&self, url: &str, own_namespace: &str, enforced_by_default: bool) -> Vec<Value> {
        let enforce = |operator| json!({"key": names::ENFORCE, "operator": operator, "values": ["restricted"]});
        let label = |operator| json!({"key": names::ENFORCE, "operator": operator});
        let entry = |name: String, conditions: Vec<Value>| {
            let mut expressions = vec![
                json!({"key": names::MODE, "operator": "In", "values": [if self.dry_run { "dry-run" } else { "mend" }]}),
                json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": excluded_namespaces(own_namespace)}),
            ];
            expressions.extend(conditions);
            let mut entry = json!({
                "name": name,
                "clientConfig": {"url": format!("{}{}", url.trim_end_matches('/'), self.path)},
                "rules": self.rules(),
                "namespaceSelector": {"matchExpressions": expressions},
                "failurePolicy": "Ignore",
                "sideEffects": "NoneOnDryRun",
                "timeoutSeconds": 5,
                "admissionReviewVersions": ["v1"],
            });
            if self.is_mutating() {
                entry["reinvocationPolicy"] = "IfNeeded".into();
            }
            if self.job == Job::UndoTemplates {
                entry["matchConditions"] =
                    json!([{"name": "mended-template-changes", "expression": MENDED_TEMPLATE_CHANGES}]);
            }
            entry
        };
        let name = self.name.to_owned();
        match (self.enforced, enforced_by_default) {
            (None, _) => vec![entry(name, vec![])],
            (Some(true), false) => vec![entry(name, vec![enforce("In")])],
            (Some(true), true) => vec![
                entry(name, vec![enforce("In")]),
                entry(format!("by-default.{}", self.name), vec![label("DoesNotExist")]),
            ],
            (Some(false), false) => vec![entry(name, vec![enforce("NotIn")])],
            (Some(false), true) => vec![entry(name, vec![enforce("NotIn"), label("Exists")])],
        }
    }
}
