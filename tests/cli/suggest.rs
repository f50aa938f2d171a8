//! `check --suggest`, without a registry.

use serde_json::{Value, json};

use crate::support::{corpus, items, pod, yaml};
use crate::{assert_has, file, podmend};

/// A suggested baseline, with the rules that were left to the user uncommented.
pub fn with_every_rule_on(suggested: &str) -> String {
    let is_rule_line = |line: &str| {
        line.starts_with("  # - ")
            || ["match", "override", "defaults", "removeInit", "  "]
                .iter()
                .any(|key| line.starts_with(&format!("  #   {key}")))
    };
    suggested
        .lines()
        .map(|line| if is_rule_line(line) { line.replacen("# ", "", 1) } else { line.to_owned() } + "\n")
        .collect()
}

/// A suggested baseline with each comment on one line.
pub fn unwrapped(suggested: &str) -> String {
    suggested.replace("\n  #   ", " ")
}

fn verdicts(baseline: &str) -> Vec<String> {
    let baseline = file(".yaml", baseline);
    let report =
        podmend(&format!("check --offline -o json -f tests/corpus --config {}", baseline.display()), "").json();
    let unsettled =
        items(&report["workloads"]).iter().filter(|row| row["verdict"] == "blocked" || row["verdict"] == "at-risk");
    unsettled
        .map(|row| format!("{} {}", row["file"], row["verdict"]).replace('"', "").replace("tests/corpus/", ""))
        .collect()
}

#[test]
fn the_suggestion_unblocks_what_the_evidence_allows_and_leaves_decisions_to_a_person() {
    let ran = podmend("check --offline --suggest -f tests/corpus", "").expect(0);
    assert_has(&ran.err, "VERDICT");
    let suggested = ran.out;
    assert_eq!(verdicts(&suggested), ["istio-sidecar.yaml blocked", "rook-osd.yaml blocked"]);
    assert_has(&suggested, "cannot be fixed by a rule");
    assert_has(&unwrapped(&suggested), "and not tested against the");

    let decided = with_every_rule_on(&suggested);
    assert_eq!(verdicts(&decided), ["istio-sidecar.yaml at-risk", "rook-osd.yaml blocked"]);
}

#[test]
fn a_preset_that_would_leave_a_pod_blocked_is_not_turned_on() {
    let presets = |pod: &Value| {
        let suggested = podmend("check --offline --suggest -f -", pod.to_string()).out;
        assert_has(&suggested, "Evidence: this preset matches Pod");
        (yaml(&suggested)["presets"].take(), suggested.contains("\n  # - clickhouse\n"))
    };
    let mut pod = corpus("clickhouse");
    assert_eq!(presets(&pod), (json!(["clickhouse"]), false));
    pod["spec"]["volumes"].as_array_mut().unwrap().push(json!({"name": "data", "hostPath": {"path": "/data"}}));
    assert_eq!(presets(&pod), (Value::Null, true));
}

#[test]
fn an_empty_baseline_file_is_refused_by_every_command() {
    for (suffix, text) in [(".yaml", ""), (".yaml", "\u{feff}# rules\n---\n~\n"), (".toml", "# rules\n")] {
        let empty = file(suffix, text);
        for command in
            ["check --offline --suggest -f -", "preview -", "export", "config show", "rollout --offline -n a"]
        {
            let ran = podmend(&format!("{command} --config {}", empty.display()), "").expect(2);
            assert_has(&ran.err, "the baseline file is empty");
        }
    }
}

#[test]
fn write_replaces_the_users_file_only_with_a_whole_one() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [target, link] = ["target.yaml", "link.yaml"].map(|name| folder.path().join(name));
    let own = "# mine\nrules: [{name: own, assumeNonRoot: false}]\n";
    std::fs::write(&target, own).unwrap();
    std::fs::set_permissions(&target, PermissionsExt::from_mode(0o640)).unwrap();
    symlink(&target, &link).unwrap();
    let command = format!("check --offline --suggest --config {0} --write {0} -f", link.display());

    podmend(&format!("{command} -"), "kind: [").expect(2);
    assert_eq!(std::fs::read_to_string(&target).unwrap(), own);
    assert_eq!(podmend(&format!("{command} tests/corpus"), "").expect(0).out, "");
    let written = std::fs::read_to_string(&target).unwrap();
    assert!(written.contains("name: own") && written.contains("mysql-operator"), "{written}");
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert!(link.is_symlink() && folder.path().read_dir().unwrap().count() == 2);

    podmend(&format!("{command} tests/corpus --fail-on blocked"), "").expect(1);
    assert_has(&podmend(&format!("{command} tests/corpus -o json"), "").expect(2).err, "cannot be used with -o json");
}

#[test]
fn the_users_own_baseline_is_kept_whole() {
    let own = "--config tests/format-1/baseline.yaml";
    let suggested =
        file(".yaml", podmend(&format!("check --offline --suggest {own} -f tests/corpus/rabbitmq.yaml"), "").out);
    assert_eq!(
        podmend(&format!("config show --config {}", suggested.display()), "").expect(0).out,
        podmend(&format!("config show {own}"), "").out
    );
}

/// The pods as they are mended once every suggested rule is on.
fn mended_by_suggestion(input: &str) -> Value {
    let ran = podmend("check --offline --suggest -f -", input).expect(0);
    assert!(!ran.out.contains("cannot be fixed") && !ran.err.contains("--suggest"), "{ran:?}");
    let baseline = file(".yaml", with_every_rule_on(&ran.out));
    podmend(&format!("preview -o json --config {} -", baseline.display()), input).expect(0).json()["items"].take()
}

#[test]
fn a_forbidden_sysctl_and_an_selinux_type_get_an_override() {
    let sysctls = "[{name: net.core.somaxconn, value: '9'}, {name: net.ipv4.tcp_syncookies, value: '1'}]";
    let container = "{name: a, image: a, securityContext: {seLinuxOptions: {type: spc_t, user: root, level: 's0:c1'}}}";
    let input = pod("a", &format!("securityContext: {{runAsUser: 5, sysctls: {sysctls}}}, containers: [{container}]"));
    let spec = mended_by_suggestion(&input.to_string())[0]["spec"].take();
    assert_eq!(spec["securityContext"]["sysctls"], yaml("[{name: net.ipv4.tcp_syncookies, value: '1'}]"));
    assert_eq!(spec["containers"][0]["securityContext"]["seLinuxOptions"], yaml("{type: container_t, level: 's0:c1'}"));
}

#[test]
fn a_rule_for_a_shared_image_leaves_a_presets_pods_their_user() {
    let prometheus = corpus("prometheus");
    let mut other = prometheus.clone();
    other["metadata"]["labels"]["app.kubernetes.io/name"] = "other".into();
    let mended = mended_by_suggestion(&format!("{prometheus}{other}"));
    let users = |pod: &Value| {
        items(&pod["spec"]["containers"]).iter().map(|c| c["securityContext"]["runAsUser"].as_i64()).collect::<Vec<_>>()
    };
    assert_eq!((&mended[0]["spec"]["securityContext"]["runAsUser"], users(&mended[0])), (&json!(65534), vec![None; 2]));
    assert_eq!(users(&mended[1]), [Some(65532); 2]);
}

fn web(name: &str, image: &str, keys: &str) -> String {
    let mut pod = pod(name, &format!("containers: [{{name: main, image: '{image}', {keys}}}]"));
    pod["metadata"]["labels"] = json!({"app": name});
    pod.to_string()
}

/// The UID that each pod gets from a baseline.
fn users(baseline: &str, input: &str) -> Vec<Option<i64>> {
    let baseline = file(".yaml", baseline);
    let mended = podmend(&format!("preview -o json --config {} -", baseline.display()), input).json();
    items(&mended["items"])
        .iter()
        .map(|pod| pod["spec"]["containers"][0]["securityContext"]["runAsUser"].as_i64())
        .collect()
}

#[test]
fn an_official_image_is_known_offline_and_its_rule_covers_later_tags_and_no_other_pod() {
    let pods = |tag: &str| {
        let image = |variant| format!("mirror.example/hub/postgres:{tag}{variant}");
        [
            web("debian", &image(""), ""),
            web("alpine", &image("-alpine"), ""),
            web("dump", &image(""), "command: [pg_dump]"),
        ]
        .concat()
    };
    let suggested = podmend("check --offline --suggest -f -", pods("15")).expect(0).out;
    assert_has(&unwrapped(&suggested), "not tested");
    assert_eq!(users(&suggested, &pods("15.1")), [Some(999), Some(70), None]);
    assert_has(&podmend("config images", "").expect(0).out, "*alpine*: UID 70");
}

#[test]
fn a_blocked_row_shows_its_risks_too() {
    let input = pod("a", "hostNetwork: true, containers: [{name: a, image: 'redis:7'}]").to_string();
    let report = podmend("check --offline -f -", input).expect(1).out;
    assert_has(&report, "1 blocked");
    assert_has(&report, "give it `runAsUser: 999` in a rule");
}

#[test]
fn a_second_suggestion_keeps_the_first_and_repeats_nothing() {
    let suggest = |baseline: &str, input: &str| {
        let baseline = file(".yaml", baseline);
        podmend(&format!("check --offline --suggest --config {} -f -", baseline.display()), input).expect(0).out
    };
    let input = web("a", "nginx:1.27", "") + &web("b", "redis:7", "");
    let first = suggest("# Ours.\nlevel: restricted # as agreed\n", &input);
    assert!(first.starts_with("# Ours.\nlevel: restricted # as agreed\nrules:\n"), "{first}");
    assert_eq!(suggest(&first, &input), first);

    let more = input + &web("c", "mongo:7", "");
    let second = suggest(&first, &more);
    assert!(second.starts_with(&first), "{second}");
    assert_eq!(users(&second, &more), [None, Some(999), Some(999)]);
}

#[test]
fn a_secret_that_only_root_may_read_gets_an_fs_group_for_that_workload_alone() {
    let mut login = pod(
        "login",
        "containers: [{name: app, image: 'app:1', volumeMounts: [{name: key, mountPath: /key}]}],
         volumes: [{name: key, secret: {secretName: key, defaultMode: 288}}]",
    );
    login["metadata"]["labels"] = json!({"app": "login"});
    let check = |baseline: &str, flags: &str| {
        let baseline = file(".yaml", baseline);
        podmend(&format!("check --offline -f - --config {} {flags}", baseline.display()), login.to_string())
    };
    let with_uid = "defaults: {container: {securityContext: {runAsUser: 7}}}";
    assert_has(&check(with_uid, "-v").expect(1).out, "has the mode 0440");
    let suggested = check(with_uid, "--suggest").expect(0).out;
    let rule = &yaml(&suggested)["rules"][0];
    assert_eq!(rule["match"]["labels"], json!({"app": "login"}));
    assert_eq!(rule["defaults"]["pod"]["securityContext"]["fsGroup"], 7);
    check(&suggested, "").expect(0);
}
