use super::*;
use crate::input::baseline::{Syntax, parse};

fn error(yaml: &str) -> String {
    parse(yaml.as_bytes(), Syntax::Yaml).unwrap_err().to_string()
}

#[test]
fn an_error_names_the_key_and_the_value() {
    for (yaml, expected) in [
        ("levl: baseline", r#"levl: unknown key, set to "baseline"; did you mean `level`?"#),
        ("rulez:", "rulez: unknown key, set to null; did you mean `rules`?"),
        ("level: restrictd", r#"level: unknown value "restrictd"; did you mean `restricted`?"#),
        ("version: 2", "version: this podmend reads format 1, found 2"),
        (
            "rules: [{name: a, defaults: {container: {securityContext: {runAsUsr: 1}}}}]",
            "rules[0].defaults.container.securityContext.runAsUsr: unknown key, set to 1; did you mean `runAsUser`?",
        ),
        (
            "defaults: {container: {resources: {requests: {memory: 1GB}}}}",
            r#"defaults.container.resources.requests.memory: expected a quantity, such as 250m, 1.5 or 64Mi, found "1GB""#,
        ),
        (
            "defaults: {container: {resources: {requests: {memry: 1Gi}}}}",
            r#"defaults.container.resources.requests.memry: unknown resource; did you mean `memory`? Found "1Gi""#,
        ),
        (
            "defaults: {container: {resources: {limits: {cpu: 5m}}}}",
            r#"defaults.container.resources.requests.cpu: this request (podmend's built-in one, if you gave none) cannot be above its limit of "5m", found "10m""#,
        ),
        (
            "defaults: {pod: {securityContext: {seccompProfile: {type: Localhost}}}}",
            r#"defaults.pod.securityContext.seccompProfile: the type Localhost needs a localhostProfile, found {"type":"Localhost"}"#,
        ),
        (
            "defaults: {pod: {securityContext: {runAsUser: 0}}}",
            "defaults.pod.securityContext.runAsUser: restricted does not allow UID 0, found 0",
        ),
        (
            "defaults: {pod: {labels: {version: 1.10}}}",
            "defaults.pod.labels.version: expected a quoted string, found 1.1",
        ),
        ("rules: [{name: a}, {name: a}]", r#"rules[1].name: "a" is used twice"#),
        (
            "rules: [{name: a, match: {labels: {a/b: }}}]",
            "rules[0].match.labels.a/b: expected a value, found null; leave the key out to match everything",
        ),
        ("rules: [{skipPod: true}]", "rules[0]: `name` is missing"),
        ("rules: [{name: a, match: {images: x}}]", r#"rules[0].match.images: expected a list, found "x""#),
        (
            "rules: [{name: a, skipFields: [runAsUser]}]",
            r#"rules[0].skipFields[0]: unknown field "runAsUser"; did you mean `securityContext.runAsUser`?"#,
        ),
        ("presets: [mysql-operater]", r#"presets[0]: unknown preset "mysql-operater"; did you mean `mysql-operator`?"#),
        (
            "defaults: {container: {resources: {requests: {cpu: 010}}}}",
            r#"defaults.container.resources.requests.cpu: expected a quantity with no leading zero, found "010""#,
        ),
        (
            "defaults: {container: {writablePaths: [{path: /a, cpy: true}]}}",
            "defaults.container.writablePaths[0].cpy: unknown key, set to true; did you mean `copy`?",
        ),
        (
            "defaults: {container: {writablePaths: [/a/../b]}}",
            r#"defaults.container.writablePaths: expected a folder's absolute path, such as /var/cache/app, found "/a/../b""#,
        ),
        (
            "defaults: {container: {writablePaths: [/proc/1]}}",
            r#"defaults.container.writablePaths: no emptyDir can be mounted there, found "/proc/1""#,
        ),
        ("<<: [1]", "<<: expected a map of keys, found 1"),
        ("- a", r#"expected a map of keys, found ["a"]"#),
        ("level: baseline\n---\nlevel: restricted", "a baseline file must be one YAML document, but this has 2"),
    ] {
        assert_eq!(error(yaml), expected);
    }
}

#[test]
fn a_repeated_key_is_not_silently_dropped() {
    assert!(error("rules: []\nrules: []").contains("duplicate"));
    assert!(error(r#"{"rules": [], "rules": []}"#).contains("duplicate"));
}

#[test]
fn an_infinite_number_is_not_silently_dropped() {
    assert!(error("defaults: {container: {resources: {limits: {cpu: .inf}}}}").contains(".inf"));
    let toml = parse(b"\ndefaults.pod.securityContext.runAsUser = nan", Syntax::Toml);
    assert_eq!(toml.unwrap_err().to_string(), "not valid TOML at line 2: NaN is not a finite number");
}

#[test]
fn merges_chain_and_a_maps_own_key_wins() {
    let merged = "rules: [&a {name: a, skipPod: true}, &b {<<: *a, name: b}, {name: c, <<: [*b, {templates: true}]}]";
    let plain =
        "rules: [{name: a, skipPod: true}, {name: b, skipPod: true}, {name: c, skipPod: true, templates: true}]";
    assert_eq!(Baseline::from_yaml(merged).document, Baseline::from_yaml(plain).document);
}

#[test]
fn a_tab_may_indent_a_flow_list_and_no_block() {
    assert_eq!(Baseline::from_yaml("presets: [\n\tclickhouse\n]").presets, ["clickhouse"]);
    assert!(error("presets:\n\t- clickhouse").contains("line 2"));
}

#[test]
fn json_may_hold_what_yaml_may_not() {
    let baseline = Baseline::from_yaml(r#"{"defaults": {"pod": {"annotations": {"a": "\ud83d\ude00 \u0085\u007f"}}}}"#);
    assert_eq!(baseline.defaults.pod.last().unwrap().value, "\u{1f600} \u{85}\u{7f}");
    assert_eq!(Baseline::from_yaml(&baseline.document).hash, baseline.hash);
}

#[test]
fn spellings_of_one_meaning_have_one_hash() {
    let hash = |text: &str, syntax| parse(text.as_bytes(), syntax).unwrap().hash;
    let plain = hash(
        "assumeNonRoot: true\ndefaults: {pod: {securityContext: {fsGroup: 27}}, container: {resources: {requests: {cpu: '1'}}}}",
        Syntax::Yaml,
    );
    let awkward = "\u{feff}---\r\nassumeNonRoot: yes\r\nrules:\r\ndefaults:\r\n  container: {resources: {requests: {<<: {cpu: 1}}}}\r\n  pod: {securityContext: {fsGroup: 033}}\r\n---\r\n";
    let toml = "assumeNonRoot = true\ndefaults.pod.securityContext.fsGroup = 27\ndefaults.container.resources.requests.cpu = '1000m'";
    assert_eq!(hash(awkward, Syntax::Yaml), plain);
    assert_eq!(hash(&format!("%YAML 1.1\n---# mine\n{}", &awkward[8..]), Syntax::Yaml), plain);
    assert_eq!(hash(toml, Syntax::Toml), plain);
    assert_ne!(Baseline::built_in().hash, plain);
    assert_eq!(hash("version: 1\n", Syntax::Yaml), Baseline::built_in().hash);
}

#[test]
fn the_examples_mean_the_same_and_their_document_reads_back() {
    let yaml = Baseline::from_yaml(include_str!("../../config/examples/baseline.yaml"));
    let toml = parse(include_bytes!("../../config/examples/baseline.toml"), Syntax::Toml).unwrap();
    assert_eq!(yaml.hash, toml.hash);
    assert_eq!(Baseline::from_yaml(&yaml.document).hash, yaml.hash);
}

#[test]
fn a_likely_typo_draws_a_warning() {
    assert_eq!(
        Baseline::from_yaml("defaults: {container: {resources: {requests: {memory: 32m}}}}").warnings,
        ["defaults.container.resources.requests.memory: 32m is 32 thousandths of a byte; did you mean 32Mi?"]
    );
    assert_eq!(
        Baseline::from_yaml("defaults: {container: {resources: {requests: {cpu: 100M, memory: 1_000_000}}}}").warnings,
        ["defaults.container.resources.requests.cpu: M is millions of CPUs; did you mean 100m?"]
    );
}

#[test]
fn a_removal_that_its_own_match_rules_out_draws_a_warning() {
    assert_eq!(
        Baseline::from_yaml("rules: [{name: r, match: {containers: [db]}, removeInitContainers: [fix]}]").warnings,
        ["rules[0].removeInitContainers: fix is never removed, since `match.containers` leaves it out"]
    );
}

#[test]
fn an_alias_bomb_is_refused() {
    let bomb = format!("a: &a [{}]\nrules: [{}]", "x,".repeat(5000), "*a,".repeat(5000));
    assert!(error(&bomb).contains("alias"), "{}", error(&bomb));
}
