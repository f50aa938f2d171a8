//! Keeps the examples and the reference true.

use std::collections::BTreeSet;
use std::path::Path;

use crate::support::{ROOT, annotation, files_in, read};
use crate::{assert_has, file, podmend};

fn pages() -> Vec<String> {
    files_in("docs").iter().map(|name| format!("docs/{name}")).chain(["README.md".to_owned()]).collect()
}

/// What stands between each `start` and the next character that cannot be part of a name.
fn words_after(text: &str, start: &str) -> BTreeSet<String> {
    let word =
        |rest: &str| rest.chars().take_while(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).collect::<String>();
    text.split(start).skip(1).map(word).filter(|word| word.starts_with(char::is_alphabetic)).collect()
}

#[test]
fn every_baseline_in_the_docs_and_the_examples_is_valid() {
    let mut baselines: Vec<(&str, String)> = Vec::new();
    for page in pages() {
        let text = read(&page);
        baselines.extend(
            text.split("```yaml\n# baseline.yaml")
                .skip(1)
                .map(|rest| (".yaml", rest.split("```").next().unwrap().to_owned())),
        );
    }
    assert!(baselines.len() >= 5);
    for name in files_in("config/examples") {
        baselines
            .push((if name.ends_with(".toml") { ".toml" } else { ".yaml" }, read(&format!("config/examples/{name}"))));
    }
    for (suffix, text) in baselines {
        let baseline = file(suffix, text);
        assert_eq!(podmend(&format!("config validate {}", baseline.display()), "").expect(0).err, "");
    }
}

#[test]
fn the_schema_is_current_and_the_reference_has_each_of_its_keys() {
    let schema = podmend("config schema", "").expect(0);
    assert_eq!(schema.out, read("config/baseline.schema.json"));
    let (schema, page, fixture) = (schema.json(), read("docs/baseline.md"), read("tests/format-1/baseline.yaml"));
    let additions =
        files_in("tests/format-1-additions").into_iter().map(|name| read(&format!("tests/format-1-additions/{name}")));
    let fixture = fixture + &additions.collect::<String>();
    let keys = |definition: &serde_json::Value| {
        definition["properties"].as_object().into_iter().flatten().map(|(key, _)| key.clone()).collect::<Vec<_>>()
    };
    for key in ["Rule", "Accept", "Match", "Source", "Values", "PodValues", "ContainerValues"]
        .iter()
        .flat_map(|name| keys(&schema["$defs"][name]))
        .chain(keys(&schema))
    {
        assert_has(&page, &format!("`{key}`"));
        assert_has(&fixture, &format!("{key}:"));
    }
}

#[test]
fn the_reference_has_each_flag_of_each_command_and_no_other() {
    let page = read("docs/commands.md");
    let common = words_after(page.split("\n## ").next().unwrap(), "`--");
    for command in ["check", "fix", "preview", "rollout", "export", "serve"] {
        let section = page.split("\n## ").find(|section| section.starts_with(command)).unwrap();
        let rows: String = section
            .lines()
            .filter(|line| line.starts_with("| `-"))
            .map(|line| line.split(" | ").next().unwrap())
            .collect();
        let help = podmend(&format!("{command} -h"), "").expect(0).out;
        let flags: String = help
            .lines()
            .filter(|line| line.len() > 8 && line[..8].ends_with(" --"))
            .map(|line| line[5..].split(" <").next().unwrap().trim().split(' ').next().unwrap().to_owned() + " ")
            .collect();
        let documented = &(&words_after(&rows, "`--") | &common) | &["help".to_owned()].into();
        assert_eq!(words_after(&flags, "--"), documented, "{command}");
    }
}

#[test]
fn the_reference_has_each_finding_id() {
    let page = read("docs/commands.md");
    let section = page.split("\n#").find(|section| section.starts_with("## Finding IDs")).unwrap();
    let sarif = podmend("check --offline --fail-on blocked -o sarif -f benches/pod.yaml", "").out;
    let sarif: serde_json::Value = serde_json::from_str(&sarif).unwrap();
    let rules = sarif["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap();
    assert!(!rules.is_empty());
    for id in rules.iter().map(|rule| rule["id"].as_str().unwrap()) {
        assert!(section.contains(&format!("`{id}`")), "{id}");
    }
}

#[test]
fn the_reference_has_each_annotation_reason_and_preset() {
    let page = read("docs/signals.md");
    let names = words_after(&read("src/pod/names.rs"), "\"podmend.io/");
    assert_eq!(&names - &["namespace".to_owned()].into(), words_after(&page, "`podmend.io/"));
    let reasons = page.split("\n## ").find(|section| section.starts_with("Events")).unwrap();
    assert_eq!(words_after(&read("src/server/events/report.rs"), " => \""), words_after(reasons, "\n| `"));
    let presets = podmend("config presets", "").expect(0).out;
    let listed: BTreeSet<String> = presets.lines().filter(|line| !line.starts_with(' ')).map(str::to_owned).collect();
    assert_eq!(listed, words_after(&read("docs/operators.md"), "(../config/presets/"));
}

#[test]
fn the_readmes_record_is_what_the_preset_gives() {
    let baseline = file(".yaml", "presets: [mysql-operator]");
    let mended =
        podmend(&format!("preview -o json --config {} tests/corpus/mysql-server.yaml", baseline.display()), "")
            .expect(0)
            .json();
    let readme = read("README.md");
    let shown: Vec<&str> = readme
        .split("podmend.io/injected:\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap()
        .lines()
        .map(str::trim)
        .collect();
    assert!(shown.len() > 2);
    shown
        .iter()
        .filter(|line| **line != "...")
        .for_each(|line| assert_has(annotation(&mended["items"][0], "injected"), line));
}

#[test]
fn every_link_leads_somewhere() {
    for page in pages() {
        let text = read(&page);
        for target in text
            .split("](")
            .skip(1)
            .map(|rest| rest.split(')').next().unwrap())
            .filter(|target| !target.starts_with("https:"))
        {
            let (path, anchor) = target.split_once('#').unwrap_or((target, ""));
            let here = Path::new(ROOT).join(&page);
            let there = std::fs::read_to_string(if path.is_empty() { here } else { here.with_file_name(path) })
                .unwrap_or_else(|_| panic!("{page}: {target}"));
            let slug = |line: &str| {
                line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-").replace(['.', ',', '`'], "")
            };
            assert!(
                anchor.is_empty() || there.lines().any(|line| line.starts_with('#') && slug(line) == anchor),
                "{page}: {target}"
            );
        }
    }
}
