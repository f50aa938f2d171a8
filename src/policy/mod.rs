//! Compiles a baseline to a MutatingAdmissionPolicy, which the API server runs by itself.
//!
//! The checks and the conflicts are compiled from the data that `mend` evaluates. Each other file does in CEL what the
//! file of its name in `mend` does in Rust. The agreement test holds the two to one result.

mod cel;
mod conflict;
mod desired;
mod fill;
mod patch;
mod program;
mod record;
mod select;
mod size;
mod standards;
mod writable;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::baseline::Baseline;
use crate::namespace::labels::excluded_namespaces;
use crate::pod::{names, text};
use crate::standards::Version;
use cel::{Expr, cel};
use program::{Program, Variable};

pub const GROUP: &str = "admissionregistration.k8s.io";
/// The name of the policy and of the binding that `podmend export` prints.
pub const EXPORTED: &str = "podmend";
/// The name of those that `podmend serve --standby` keeps.
pub const STANDBY: &str = "podmend-standby";

/// The most characters that the API server's CEL parser takes.
const MAX_EXPRESSION: usize = 100_000;
/// etcd stores 1.5 MiB by default, and the API server adds its own bookkeeping.
const MAX_POLICY: usize = 1 << 20;
/// The exported policy carries its baseline in an annotation.
const MAX_BASELINE: usize = 250 << 10;
/// Each rule costs every container a match, and the API server gives up on a policy that costs too much.
const MAX_RULES: usize = 500;

/// The cluster that a policy is for.
#[derive(Debug, Clone, Copy)]
pub struct Target<'a> {
    /// `v1` or `v1beta1`.
    pub api_version: &'a str,
    pub server: Version,
    /// The namespace that podmend is installed in, or would be. It is never mended.
    pub own_namespace: &'a str,
    pub enforced_by_default: bool,
    /// The RuntimeClasses whose pods Pod Security Admission does not check.
    pub exempt_runtime_classes: &'a BTreeSet<String>,
    /// A Service in podmend's namespace. The policy then acts only while it has no ready endpoint.
    pub standby_for: Option<&'a str>,
}

/// A baseline as two objects.
#[derive(Debug)]
pub struct Compiled {
    pub policy: Value,
    pub binding: Value,
}

/// The baseline does not fit the API server's limits.
#[derive(Debug, thiserror::Error)]
#[error(
    "the baseline file is too large for a MutatingAdmissionPolicy: {0}. Make it smaller, for example by using \
     one rule for similar images"
)]
pub struct TooLarge(String);

fn within(what: &str, size: usize, limit: usize, unit: &str) -> Result<(), TooLarge> {
    if size <= limit { Ok(()) } else { Err(TooLarge(format!("{what} has {size} {unit}, and the limit is {limit}"))) }
}

/// What the webhook and the controller do with this baseline, and its policy does not.
pub fn limits(baseline: &Baseline) -> Vec<String> {
    let always = [
        "it writes no Events, warnings or findings, and reports no failed start",
        "it cannot read autoscalers or ResourceQuotas, so it sets no request or limit of the top-level `defaults`",
        "it cannot read LimitRanges, so a pod is refused if a rule sets a request or limit that a LimitRange forbids",
        "it sets no requests or limits in a pod that has pod-level `spec.resources`, since it cannot check that \
         they add up",
        "it does not mend ephemeral (debug) containers, and does not revert a field that a later webhook makes \
         invalid",
    ];
    let sources: Vec<&str> = baseline.sources.iter().map(|source| &*source.name).collect();
    let if_used = [
        (!sources.is_empty()).then(|| {
            format!(
                "it cannot read operators' resources, so pods get nothing from {}: {}",
                text::count(sources.len(), "source"),
                sources.join(", ")
            )
        }),
        baseline
            .mends_templates()
            .then(|| "it does not mend pod templates, although the baseline file sets `templates`".to_owned()),
        baseline
            .resize_in_place
            .then(|| "it does not resize running pods, although the baseline file sets `resizeInPlace`".to_owned()),
        baseline
            .reject_workloads
            .then(|| "it does not reject workloads, although the baseline file sets `rejectWorkloads`".to_owned()),
    ];
    if_used.into_iter().flatten().chain(always.map(str::to_owned)).collect()
}

/// The variables and the expression of the mutation.
fn expressions(baseline: &Baseline, target: &Target<'_>) -> (Vec<Variable>, Expr) {
    let mut baseline = baseline.clone();
    baseline.defaults.container.retain(|setting| setting.key.resource().is_none());
    let mut program = Program::new(&baseline, target.server);
    let is_skipped = program.select(target);
    program.declare_room();
    program.force();
    program.fill_defaults();
    program.size();
    let writable = program.add_writable_paths();
    program.declare_record(&writable);
    let mutation = program.patch(is_skipped, writable);
    (program.into_variables(&mutation), mutation)
}

/// The policy runs once for each EndpointSlice, and one can be empty while the webhook answers from another. So the
/// webhook sizes a pod again after the policy, and the policy leaves a pod that the webhook has seen.
fn standby_conditions() -> Value {
    let has_endpoints = cel!("has(params.endpoints)") & cel!("(dyn(params.endpoints) != null)");
    let is_down = !(has_endpoints & cel!("params.endpoints.exists(e, e.?conditions.?ready.orValue(true))"));
    let has = |name| cel!("object.metadata.?annotations").get(&[name]).has_value();
    let is_not_mended = !has(names::CONFIG_HASH) | has(names::MENDED_BY);
    json!([
        {"name": "podmend-is-down", "expression": is_down.code()},
        {"name": "not-mended-by-the-webhook", "expression": is_not_mended.code()},
    ])
}

pub fn compile(baseline: &Baseline, target: &Target<'_>) -> Result<Compiled, TooLarge> {
    within("it", baseline.rules.len(), MAX_RULES, "rules")?;
    let (variables, mutation) = expressions(baseline, target);
    let all = variables.iter().map(|variable| &variable.expression).chain([&mutation]);
    let longest = all.map(|expression| expression.code().chars().count()).max().unwrap_or(0);
    within("one of its expressions", longest, MAX_EXPRESSION, "characters")?;

    let name = if target.standby_for.is_some() { STANDBY } else { EXPORTED };
    let object = |kind: &str, spec: Value| {
        let metadata = json!({"name": name, "labels": {"app.kubernetes.io/name": "podmend"}});
        json!({"apiVersion": format!("{GROUP}/{}", target.api_version), "kind": kind, "metadata": metadata, "spec": spec})
    };
    let variables: Vec<Value> = variables
        .iter()
        .map(|variable| json!({"name": variable.name, "expression": variable.expression.code()}))
        .collect();
    let mut policy = object(
        "MutatingAdmissionPolicy",
        json!({
            // A fault in the policy must not stop a pod that would have run.
            "failurePolicy": "Ignore",
            "reinvocationPolicy": "IfNeeded",
            "matchConstraints": {"resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}]},
            "variables": variables,
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": mutation.code()}}],
        }),
    );
    let selector = json!({"matchExpressions": [
        {"key": names::MODE, "operator": "In", "values": ["mend", "dry-run"]},
        {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": excluded_namespaces(target.own_namespace)},
    ]});
    let mut binding = object(
        "MutatingAdmissionPolicyBinding",
        json!({"policyName": name, "matchResources": {"namespaceSelector": selector}}),
    );

    let annotations = &mut policy["metadata"]["annotations"];
    annotations[names::CONFIG_HASH] = baseline.hash.as_str().into();
    if let Some(service) = target.standby_for {
        // The API server stops following any other kind of parameter for good once the last binding for that kind has
        // gone, as it does in a reinstall (kubernetes#130887).
        policy["spec"]["paramKind"] = json!({"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice"});
        policy["spec"]["matchConditions"] = standby_conditions();
        binding["spec"]["paramRef"] = json!({
            "namespace": target.own_namespace,
            "selector": {"matchLabels": {"kubernetes.io/service-name": service}},
            "parameterNotFoundAction": "Allow",
        });
    } else {
        within("its JSON", baseline.document.len(), MAX_BASELINE, "bytes")?;
        annotations[names::BASELINE] = baseline.document.as_str().into();
        annotations[names::ENFORCED_BY_DEFAULT] = target.enforced_by_default.to_string().into();
    }
    within("the policy", policy.to_string().len(), MAX_POLICY, "bytes")?;
    Ok(Compiled { policy, binding })
}
