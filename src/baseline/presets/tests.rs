use std::collections::BTreeSet;
use std::fmt::Write;
use std::{env, fs};

use serde_json::{Value, json};

use super::*;
use crate::baseline::Baseline;
use crate::pod::fields::{FS_GROUP, FS_GROUP_CHANGE_POLICY, RUN_AS_USER};

fn all_on() -> Baseline {
    let names: Vec<_> = all().iter().map(|preset| preset.name).collect();
    Baseline::from_yaml(&format!("presets: {names:?}"))
}

#[test]
fn every_preset_is_a_valid_part_of_a_baseline() {
    let baseline = all_on();
    assert_eq!(baseline.warnings, [""; 0]);
    for rule in &baseline.rules {
        let gives = |field| rule.defaults.pod.iter().any(|setting| setting.key.is(field));
        assert_eq!(gives(&FS_GROUP), gives(&FS_GROUP_CHANGE_POLICY), "{}", rule.origin);
    }
}

#[test]
fn a_user_is_given_only_to_stock_images_and_under_any_registry() {
    for rule in &all_on().rules {
        let settings = || rule.defaults.pod.iter().chain(&rule.defaults.container);
        let gives_user = rule.assume_non_root == Some(true) || settings().any(|setting| setting.key.is(&RUN_AS_USER));
        assert!(!gives_user || rule.matcher.images.is_some(), "{}", rule.origin);
    }
    for spec in all().iter().flat_map(|preset| &preset.rules).filter_map(|rule| rule.r#match.as_ref()) {
        assert!(spec.images.iter().flatten().all(|glob| glob.starts_with('*') || !glob.contains('/')), "{spec:?}");
    }
}

#[test]
fn each_kind_that_a_preset_refers_to_is_among_its_kinds() {
    for preset in all() {
        let with_settings = preset.pods.iter().filter(|known| !known.settings.is_empty());
        let of_settings = with_settings.map(|known| known.kind.as_deref().unwrap_or_default());
        for kind in of_settings.chain(preset.on_demand.iter().map(|model| model.kind.as_str())) {
            assert!(preset.kinds.iter().any(|known| known.kind == kind), "{}: {kind}", preset.name);
        }
    }
}

/// Fails unless a file has this text. With `PODMEND_UPDATE=1`, writes it instead.
fn assert_current(path: &str, update: impl Fn(&str) -> String) {
    let path = format!("{}/{path}", env!("CARGO_MANIFEST_DIR"));
    let stored = fs::read_to_string(&path).unwrap();
    if env::var_os("PODMEND_UPDATE").is_some() {
        fs::write(&path, update(&stored)).unwrap();
    } else {
        assert!(stored == update(&stored), "{path} is stale: run `PODMEND_UPDATE=1 cargo test --lib presets`");
    }
}

#[test]
fn the_chart_grants_what_each_preset_needs() {
    let mut text =
        "# The RBAC permissions that each preset needs besides podmend's own. Generated from config/presets.\n"
            .to_owned();
    for preset in all() {
        let watched: BTreeSet<&String> = preset.sources.iter().map(|source| &source.resource).collect();
        let of_sources =
            watched.iter().map(|resource| json!({"resource": resource, "verbs": ["get", "list", "watch"]}));
        let rights: Vec<Value> = preset.rights.iter().cloned().chain(of_sources).collect();
        if !rights.is_empty() {
            writeln!(text, "{}: {}", preset.name, Value::from(rights)).unwrap();
        }
    }
    assert_current("deploy/chart/preset-rights.yaml", |_| text.clone());
}

fn row(preset: &Preset) -> String {
    let has = |test: fn(&KnownPod) -> bool| preset.pods.iter().any(test);
    let own = match (has(|pod| !pod.settings.is_empty()), has(|pod| pod.operator_setting.is_some())) {
        (true, _) if has(|pod| pod.no_setting_for.is_some()) => "in its resource, in part",
        (true, _) => "in its resource",
        (false, true) if has(|pod| pod.no_setting_for.is_some()) => "not enough",
        (false, true) => "on the operator",
        (false, false) => "none",
    };
    let on_demand: BTreeSet<&str> = preset.on_demand.iter().map(|model| model.name.as_str()).collect();
    let Preset { name, operator, read_from, .. } = preset;
    format!(
        "| [`{name}`](../config/presets/{name}.yaml) | {operator} | {read_from} | {} | {} | {own} | {} |\n",
        preset.run.as_deref().unwrap_or("no"),
        if preset.has_rules() { "yes" } else { "no" },
        Vec::from_iter(on_demand).join(", ")
    )
}

#[test]
fn the_docs_have_a_row_for_each_operator() {
    const HEADING: &str = "| preset | operator | read from | run | has rules | own setting | pods on demand |\n|---|---|---|---|---|---|---|\n";
    let rows: String = all().iter().filter(|preset| !preset.has_sources()).map(row).collect();
    assert_current("docs/operators.md", |stored| {
        let (before, table) = stored.split_once(HEADING).unwrap();
        format!("{before}{HEADING}{rows}\n{}", table.split_once("\n\n").unwrap().1)
    });
}
