//! Input that is awkward, wrong or hostile.

use std::process::Command;

use serde_json::json;

use crate::support::process::run;
use crate::support::{annotation, corpus, files_in, pod, read};
use crate::{assert_has, file, podmend};

#[test]
fn a_manifest_gives_the_same_result_in_every_spelling() {
    let plain = read("tests/corpus/mysql-router.yaml");
    let mended = |bytes: &[u8]| podmend("preview -o json -", bytes).expect(0).json();
    let mut typed = corpus("mysql-router");
    typed.as_object_mut().unwrap().retain(|key, _| key != "kind" && key != "apiVersion");
    for spelling in [
        format!("\u{feff}{plain}").into_bytes(),
        format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        plain.replace('\n', "\r\n").into_bytes(),
        plain.replace("true", "yes").replace("false", "Off").replace("999", "01747").into_bytes(),
        format!("---\n# Source: chart/templates/a.yaml\n---\n{plain}\n...\n---\n").into_bytes(),
        plain
            .replace("securityContext: {runAsUser: 999,", "securityContext: {<<: &user {runAsUser: 999},")
            .into_bytes(),
        corpus("mysql-router").to_string().into_bytes(),
        json!({"apiVersion": "v1", "kind": "List", "items": [corpus("mysql-router")]}).to_string().into_bytes(),
        json!({"apiVersion": "v1", "kind": "PodList", "items": [typed]}).to_string().into_bytes(),
    ] {
        assert_eq!(mended(&spelling), mended(plain.as_bytes()), "{}", String::from_utf8_lossy(&spelling));
    }

    let record = |spec| annotation(&mended(pod("a", spec).to_string().as_bytes())["items"][0], "injected").to_owned();
    assert_eq!(
        record(
            "securityContext: {sysctls: []}, volumes: ~, initContainers: ~, containers: [{name: a, securityContext: {capabilities: ~}, resources: {requests: {cpu: ~}}}]"
        ),
        record("containers: [{name: a}]")
    );
}

#[test]
fn bad_input_gives_status_2_and_names_the_file_the_key_and_the_value() {
    let baseline = file(".toml", "[defaults.container.resources.requets]\ncpu = 1");
    let manifest = file(
        ".yaml",
        "{apiVersion: v1, kind: Service}\n---\n{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: {spec: {hostPID: maybe}}}}",
    );
    let (baseline, manifest) = (baseline.display(), manifest.display());
    let typo = format!(
        "error: {baseline}: defaults.container.resources.requets: unknown key, set to {{\"cpu\":1}}; did you mean `requests`?\n"
    );
    for command in [
        "config validate",
        "config show --config",
        "preview - --config",
        "check -A --config",
        "rollout -n db --config",
        "serve --config",
    ] {
        assert_eq!(podmend(&format!("{command} {baseline}"), "").expect(2).err, typo);
        assert_has(&podmend(&format!("{command} missing.yaml"), "").expect(2).err, "cannot read missing.yaml");
    }
    for command in ["preview", "check --offline -f"] {
        let ran = podmend(&format!("{command} {manifest}"), "").expect(2);
        let error = format!(
            "error: {manifest}: document 2: Job j: spec.template.spec.hostPID: invalid type: string \"maybe\", expected a boolean\n"
        );
        assert_eq!((ran.err, ran.out), (error, String::new()));
        assert_has(&podmend(&format!("{command} -"), "a: [").expect(2).err, "line 1");
        assert_has(&podmend(&format!("{command} -"), "replicas: 1").expect(2).err, "the object has no `kind`");
        assert_has(
            &podmend(&format!("{command} -"), "{apiVersion: apps/v1, kind: Statefulset}").expect(2).err,
            "did you mean StatefulSet of apps/v1?",
        );
        for (input, problem) in [
            ("{apiVersion: v1, kind: 7}", "kind: expected a string, found 7"),
            (
                "{apiVersion: batch/v1, kind: Job, metadata: {namespace: 7}}",
                "metadata.namespace: expected a string, found 7",
            ),
        ] {
            assert_has(&podmend(&format!("{command} -"), input).expect(2).err, problem);
        }
        assert_has(
            &podmend(&format!("{command} -"), "---\n# nothing").expect(2).err,
            "there is no object in the input",
        );
    }
    assert_has(&podmend("check -n db", "").expect(2).err, "kubeconfig");
}

#[test]
fn a_likely_slip_draws_a_warning_and_no_error() {
    let baseline = file(".yaml", "defaults: {container: {resources: {requests: {cpu: 1, memory: 32m}}}}");
    assert_has(&podmend(&format!("config validate {}", baseline.display()), "").expect(0).err, "did you mean 32Mi?");
    let manifest =
        pod("a", "resources: {limits: {memory: 600m}}, containers: [{name: a, resources: {limits: {memory: 512m}}}]");
    let warnings = podmend("preview -", manifest.to_string()).expect(0).err;
    assert_has(&warnings, "containers[a].resources.limits.memory: 512m is");
    assert_has(&warnings, " resources.limits.memory: 600m is");
}

#[test]
fn input_past_a_limit_is_refused_under_a_memory_cap() {
    let laughs: String =
        (1..12).map(|level| format!("l{level}: &l{level} [{}]\n", format!("*l{},", level - 1).repeat(9))).collect();
    let inputs = [
        (format!("l0: &l0 1\n{laughs}"), "exceeds the limit of 250000 anchors, aliases"),
        (format!("a: &a {}\nb: [{}]", "x".repeat(500_000), "*a,".repeat(20_000)), "aliases expand"),
        (format!("a: {}", "[".repeat(100_000)), "nesting exceeds the limit of 100"),
        (format!("{}1{}", "{\"a\":".repeat(5000), "}".repeat(5000)), "nesting exceeds the limit of 100"),
    ];
    let capped = |args: &str| {
        let script = format!("ulimit -d 524288 && exec \"$0\" {args}");
        run(Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_podmend")]), "").expect(2).err
    };
    for command in ["preview", "config validate"] {
        for (input, word) in &inputs {
            let path = file(".yaml", input);
            let error = capped(&format!("{command} {}", path.display())).to_lowercase();
            assert!(error.contains(word) && error.contains("limit") && error.len() < 600, "{error}");
        }
        assert_has(&capped(&format!("{command} /dev/zero")), "is larger than the limit of");
    }
    let many = file(".json", format!("{{\"a\": [{}1]}}", "{\"a\":1},".repeat(2_500_000)));
    assert_has(&capped(&format!("preview {}", many.display())), "exceeds the limit of 5000000 values");
    let deep = format!("a = {}1{}", format!("{{{}a=", "a.".repeat(78)).repeat(78), "}".repeat(78));
    let wide =
        format!("? {}\n: {{{}}}", "k".repeat(300_000), (0..20_000).map(|n| format!("a{n}: ,")).collect::<String>());
    for (suffix, input, problem) in [(".toml", deep, "nesting exceeds the limit"), (".yaml", wide, "unknown key")] {
        let path = file(suffix, input);
        assert_has(&capped(&format!("config validate {}", path.display())), problem);
    }
    let crowd = pod("a", &format!("containers: [{}]", "{name: a},".repeat(1001)));
    assert_has(&podmend("preview -", crowd.to_string()).expect(2).err, "exceeds the limit of 1000 containers");
}

#[test]
fn text_from_a_pod_stays_text() {
    let hostile = "x]\nsecurityContext.runAsUser=1 (defaults)\u{85}skipPod: true\u{2028}\x1b[2J\u{9b}\"*{";
    let mut manifest = pod("a", "containers: [{name: a}]");
    manifest["metadata"]["name"] = hostile.into();
    manifest["metadata"]["namespace"] = hostile.into();
    manifest["spec"]["containers"][0] = json!({"name": hostile, "image": hostile});
    let mut blocked = manifest.clone();
    blocked["spec"]["containers"][0]["securityContext"] = json!({"capabilities": {"add": [hostile]}});
    let input = format!("{manifest}{blocked}");
    for command in [
        "preview -",
        "preview -o yaml -",
        "preview -o json -",
        "check -f -",
        "check -o json -f -",
        "check --suggest -f -",
    ] {
        let ran = podmend(command, &input).expect(i32::from(!command.contains("--suggest")));
        let all = ran.out + &ran.err;
        assert!(!all.contains(|c: char| c.is_control() && c != '\n' || c == '\u{2028}'), "{command}: {all:?}");
        assert!(
            !all.lines().any(|line| line.trim_start().starts_with("securityContext.runAsUser=1")),
            "{command}: {all}"
        );
    }
    let mended = podmend("preview -o json -", manifest.to_string()).expect(0).json();
    assert_eq!(annotation(&mended["items"][0], "injected").lines().count(), 6);
    assert_eq!(podmend("preview -o json -", mended.to_string()).json(), mended);
    let suggested = file(".yaml", podmend("check --suggest -f -", &input).out);
    assert_eq!(
        podmend(&format!("config show --config {}", suggested.display()), "").expect(0).out,
        podmend("config show", "").out
    );
}

#[test]
fn a_list_gives_what_its_items_give_as_documents_and_two_lists_need_a_separator() {
    let pod = |name| {
        format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: {name}}}, spec: {{containers: [{{name: a, image: a}}]}}}}"
        )
    };
    let mended = |text: &str| podmend("preview -o json -", text).expect(0).json();
    let expected = mended(&format!("---\n{}\n---\n{}\n", pod("a"), pod("b")));
    let list = format!("apiVersion: v1\nitems:\n- {}\n- {}\nkind: List\n", pod("a"), pod("b"));
    assert_eq!(mended(&list), expected);
    assert_eq!(mended(&crate::support::yaml(&list).to_string()), expected);
    assert_has(&podmend("check --offline -f -", list.repeat(2)).expect(2).err, "put a line `---` between two Lists");
}

/// Each file of tests/fuzz once failed, or is a seed that the fuzzers start from.
#[test]
fn the_fuzzers_inputs_are_handled() {
    let each = |target: &str| {
        let folder = format!("tests/fuzz/{target}");
        files_in(&folder)
            .into_iter()
            .map(move |name| std::fs::read(format!("{}/{folder}/{name}", crate::support::ROOT)).unwrap())
    };
    let admission = podmend::internals::Admission::new(&read("tests/format-1/baseline.yaml")).unwrap();
    each("request").for_each(|bytes| admission.assert_sound(&bytes));
    each("manifest").for_each(|bytes| podmend::internals::assert_manifests_are_sound(&bytes));
    each("fix").for_each(|bytes| podmend::internals::assert_fix_is_sound(&bytes));
    each("usage").for_each(|bytes| podmend::internals::assert_usage_is_sound(&bytes));
    each("quantity").for_each(|bytes| podmend::internals::assert_quantity_is_sound(&String::from_utf8_lossy(&bytes)));
    each("record").for_each(|bytes| podmend::internals::assert_record_is_sound(&String::from_utf8_lossy(&bytes)));
}

#[test]
fn an_error_does_not_repeat_what_may_be_a_password() {
    for (text, place) in [
        (
            "{apiVersion: v1, kind: Pod, spec: {containers: [{name: a, env: [PASSWORD=hunter2]}]}}",
            "containers[0].env[0]",
        ),
        ("apiVersion: v1\nkind: Secret\nstringData:\n  password: *hunter2\n", "line 4"),
    ] {
        let error = podmend("check --offline -f -", text).expect(2).err;
        assert!(error.contains(place) && !error.contains("hunter2"), "{error}");
    }
}
