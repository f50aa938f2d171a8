//! The webhooks that podmend registers for itself when it runs outside the cluster.

use serde_json::Value;

use crate::pool;
use crate::support::install::{self, HOME, MUTATING, Replica, VALIDATING};
use crate::support::items;

#[test]
fn with_a_url_it_registers_what_the_chart_would() {
    for (flag, baseline) in [("", "version: 1"), ("--enforced-by-default", "rules: [{name: t, templates: true}]")] {
        let plane = pool::plane();
        plane.named_namespace(HOME, &[]);
        install::write_baseline(&plane, baseline);
        let replica = Replica::spawn(&plane, "admin", &format!("--url https://127.0.0.1:0 {flag}"));
        install::await_mending(&plane, &replica);

        let comparable = |configuration: &Value| {
            let mut entries = items(&configuration["webhooks"]).to_vec();
            assert!(!entries.is_empty(), "{configuration}");
            for entry in &mut entries {
                let client = entry["clientConfig"].take();
                let url = client["url"]
                    .as_str()
                    .map(|url| url.replace(&format!("https://127.0.0.1:{}", replica.port), "").into());
                entry["clientConfig"] = url.unwrap_or_else(|| client["service"]["path"].clone());
            }
            entries.sort_by_key(|entry| entry["name"].to_string());
            (entries, configuration["metadata"]["annotations"].clone())
        };
        let charted = install::render(&plane, "webhooks", &format!("enforcedByDefault={}", !flag.is_empty()));
        assert_eq!(charted.len(), 2);
        for (path, mut charted) in [MUTATING, VALIDATING].into_iter().zip(charted) {
            charted["metadata"]["name"] = "charted".into();
            assert_eq!(comparable(&plane.get(path)), comparable(&plane.dry_run("", &charted).ok()));
        }
    }
}
