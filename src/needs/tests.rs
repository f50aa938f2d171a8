use serde_json::{Value, json};

use super::*;
use crate::baseline::Baseline;
use crate::image::files::{Entry, Files};
use crate::image::{Contents, Image, Script};
use crate::mend::{self, Context};
use crate::pod::from_yaml;
use crate::storage::FsGroupEffect;

const WITH_DATA: &str = "volumeMounts: [{name: data, mountPath: /data}]";

/// One container, and what is known about it.
#[derive(Default)]
struct Case {
    baseline: &'static str,
    container: &'static str,
    config: Option<Value>,
    inspection: &'static str,
    other_replica: &'static str,
    proved: Option<Vec<Need>>,
    /// A further volume, and further keys of the pod's spec.
    volume: &'static str,
    spec: &'static str,
    storage: Option<FsGroupEffect>,
}

fn files() -> Files {
    let script = |text| Entry::Script(Script::read(text).into());
    Files::of([vec![
        ("/etc/passwd", Entry::Passwd("db:x:999:999".to_owned())),
        ("/bin/guarded", script("[ $(id -u) != 0 ] || exec gosu db db")),
        ("/bin/unguarded", script("exec gosu db db")),
        ("/bin/proxy", Entry::Program { capabilities: 1 << 10 }),
        ("/bin/vault", Entry::Program { capabilities: 1 << 14 }),
        ("/owned", Entry::Folder { uid: 472, gid: 0 }),
    ]])
}

impl Case {
    /// The settings, whether they are certain, and the risks.
    fn judge(self) -> (String, bool, String) {
        let baseline = Baseline::from_yaml(self.baseline);
        let image = if self.container.contains("image:") { "" } else { "image: app," };
        let pod = from_yaml(&format!(
            "spec: {{{} volumes: [{{name: data, persistentVolumeClaim: {{}}}}, {{name: scratch}}, {}], containers: [{{name: a, {image} {}}}]}}",
            self.spec, self.volume, self.container
        ));
        let planned =
            PlannedContainer::all(&pod, &mend::plan(&pod, &baseline, &Context::for_test(true, &baseline))).remove(0);
        let mut seen = Observations::default();
        seen.inspection = Inspection::read(&self.inspection.replace("; ", "\n"));
        let other = Inspection::read(&self.other_replica.replace("; ", "\n"));
        if let Some((inspection, other)) = seen.inspection.as_mut().zip(other) {
            inspection.volumes_of_other_replicas.push(other.volumes);
        }
        seen.storage.extend(self.storage.map(|effect| ("/data".to_owned(), effect)));
        seen.proved = self.proved.map(|needs| needs.into_iter().map(|need| Fact::new(need, "tried")).collect());
        let image = Image::of(&pod, &planned.container.image, &Default::default());
        let contents = self.config.map(|config| Contents::new(&config, files()));
        let needs = Needs::new(&planned, &seen, &image, contents.as_ref());
        let risks: Vec<String> = needs.risks(&planned, &image).iter().map(|risk| risk.line_with_remedy()).collect();
        (phrase(&needs.unmet), needs.is_certain(), risks.join("\n"))
    }

    #[track_caller]
    fn expect(self, settings: &str, is_certain: bool, risk: &str) {
        let found = self.judge();
        assert_eq!((found.0.as_str(), found.1), (settings, is_certain));
        assert!(found.2.contains(risk) && found.2.is_empty() == risk.is_empty(), "{}", found.2);
    }
}

fn runs(program: &str) -> Option<Value> {
    Some(json!({"Entrypoint": [program]}))
}

#[test]
fn a_switch_of_user_is_certain_only_if_the_entry_point_can_do_without_it() {
    Case { config: runs("guarded"), ..Case::default() }.expect("`runAsUser: 999`", true, "runs as root");
    Case { config: runs("unguarded"), ..Case::default() }.expect("`runAsUser: 999`", false, "runs as root");
    let container = "command: [sleep, inf]";
    Case { config: runs("guarded"), container, ..Case::default() }.expect("`runAsUser: 65532`", false, "runs as root");
}

#[test]
fn a_rules_uid_is_a_risk_only_where_the_data_is_anothers() {
    let baseline = "defaults: {pod: {securityContext: {runAsUser: 65532}}}";
    let case = |config| Case { baseline, config, container: WITH_DATA, ..Case::default() };
    case(runs("guarded")).expect("`runAsUser: 999`", true, "gives it UID 65532, but its entry point switches");
    case(Some(json!({"Volumes": {"/owned": {}}}))).expect(
        "`runAsUser: 472`",
        false,
        "VOLUME /owned belongs to UID 472",
    );
    let inspection = "process 1 0 999 999 0 db; volume /data; owner 999 700 999 directory; end";
    Case { inspection, ..case(None) }.expect("`runAsUser: 999`", true, "the files in /data belong to UID 999");
    Case { container: "image: 'postgres:15-alpine', volumeMounts: [{name: data, mountPath: /data}]", ..case(None) }
        .expect("`runAsUser: 70`", true, "not tested against the image itself");
    case(Some(json!({"User": "db"}))).expect("", true, "");
}

#[test]
fn a_file_capability_is_a_risk_even_with_a_numeric_user() {
    let case = |program: &str| Case { config: Some(json!({"User": "5", "Cmd": [program]})), ..Case::default() };
    case("proxy").expect("the capability NET_BIND_SERVICE", true, "its program proxy has a file capability");
    case("vault").expect("", false, "that the `restricted` level does not allow");
    case("other").expect("", true, "");
}

#[test]
fn a_low_port_needs_the_sysctl_and_the_pods_own_ports_come_before_the_images() {
    let case = |container| Case {
        container,
        config: Some(json!({"User": "5", "ExposedPorts": {"80/tcp": {}}})),
        ..Case::default()
    };
    let sysctl = "the sysctl net.ipv4.ip_unprivileged_port_start=0";
    case("").expect(sysctl, true, "its image exposes port 80");
    case("ports: [{containerPort: 8080}]").expect("", true, "");
    Case { config: None, ..case("securityContext: {runAsUser: 5}, ports: [{containerPort: 80}]") }.expect(
        sysctl,
        true,
        "containerPort 80",
    );
    Case { inspection: "process 1 0 5 5 0 web; port 0050 5", ..case("") }.expect("", true, "");
}

#[test]
fn roots_data_gets_an_fs_group_and_a_trial_settles_that_only_with_an_inspection() {
    let settings = "`runAsUser: 65532` and `fsGroup: 65532`";
    let proved = || Some(vec![Need::User { uid: 65532, gid: None }, Need::FsGroup(65532)]);
    let case = |inspection| Case { inspection, container: WITH_DATA, config: runs("other"), ..Case::default() };
    let inspection = "process 1 0 0 0 ff app; volume /data; owner 0 755 0 directory; end";
    case(inspection).expect(settings, false, "runs as root");
    Case { proved: proved(), ..case(inspection) }.expect(settings, true, "runs as root");
    Case { proved: proved(), ..case("") }.expect(settings, false, "runs as root");
}

#[test]
fn what_it_has_written_needs_a_writable_path_once_its_root_file_system_is_read_only() {
    let inspection = "process 1 0 5 5 0 app; written folder 5 755 /app; written file 5 644 /app/state; end";
    let case =
        |baseline| Case { baseline, inspection, container: "securityContext: {runAsUser: 5}", ..Case::default() };
    case("").expect("", true, "");
    case("defaults: {container: {securityContext: {readOnlyRootFilesystem: true}}}").expect(
        "the writable path /app with `copy`",
        true,
        "it has written to /app",
    );
}

#[test]
fn a_preset_holds_for_its_own_program_and_doubts_a_data_folder_that_root_owns() {
    let baseline = "defaults: {pod: {securityContext: {runAsUser: 65532}}}";
    let case = |container| Case { baseline, container, ..Case::default() };
    case("image: 'postgres:15'").expect("`runAsUser: 999`", true, "gives it UID 65532");
    case("image: 'memcached:1.6'").expect("", true, "");
    let (_, _, risks) = case("image: 'nginx:1.27', command: [nginx, -g, 'daemon off;']").judge();
    assert!(risks.contains("/var/cache/nginx") && risks.contains("port 80"), "{risks}");
    let container = "image: 'postgres:15', volumeMounts: [{name: scratch, mountPath: /var/lib/postgresql/data}]";
    Case { container, ..Case::default() }.expect("`runAsUser: 999`", false, "starts as root");
}

#[test]
fn a_trial_does_not_vouch_for_a_user_that_owns_none_of_the_data() {
    let proved = Some(vec![Need::User { uid: 65532, gid: None }]);
    let inspection = "process 1 0 0 0 ff app; volume /data; owner 5 700 5 directory; owner 6 600 6 regular file; end";
    Case { proved, inspection, container: WITH_DATA, config: runs("other"), ..Case::default() }.expect(
        "`runAsUser: 65532`",
        false,
        "runs as root",
    );
}

const AS_USER: &str = "defaults: {pod: {securityContext: {runAsUser: 7}}}";
const WITH_GROUP: &str =
    "defaults: {pod: {securityContext: {runAsUser: 7, fsGroup: 7, fsGroupChangePolicy: OnRootMismatch}}}";

#[test]
fn a_mounted_file_that_only_root_may_read_needs_an_fs_group() {
    let container = "volumeMounts: [{name: key, mountPath: /key}]";
    let case = |volume| Case { baseline: AS_USER, container, volume, config: runs("other"), ..Case::default() };
    for volume in [
        "{name: key, secret: {defaultMode: 256}}",
        "{name: key, configMap: {items: [{key: a}, {key: b, mode: 256}]}}",
        "{name: key, projected: {defaultMode: 256, sources: [{secret: {name: a}}]}}",
        "{name: key, projected: {sources: [{configMap: {}}, {secret: {items: [{mode: 256}]}}]}}",
    ] {
        case(volume).expect("`fsGroup: 7`", true, "a file at /key that belongs to root and has the mode 0400");
        Case { baseline: WITH_GROUP, ..case(volume) }.expect("", true, "");
        Case { config: Some(json!({"User": "db"})), ..case(volume) }.expect("", true, "");
    }
    case("{name: key, secret: {}}").expect("", true, "");
    case("{name: key, secret: {defaultMode: 256, items: [{mode: 292}]}}").expect("", true, "");
}

fn with_group(inspection: &'static str, storage: FsGroupEffect) -> Case {
    let storage = Some(storage);
    Case { baseline: WITH_GROUP, container: WITH_DATA, config: runs("other"), inspection, storage, ..Case::default() }
}

#[test]
fn an_fs_group_that_has_no_effect_is_a_risk_unless_the_files_are_open_to_the_user() {
    let ignored = || FsGroupEffect::Ignored("it is a hostPath volume".to_owned());
    let of_root = "process 1 0 0 0 ff app; volume /data; owner 0 755 0 directory; end";
    with_group(of_root, FsGroupEffect::Applied).expect("", true, "");
    with_group(of_root, ignored()).expect("", false, "has no effect there, since it is a hostPath volume");
    with_group("", ignored()).expect("", false, "has no effect there");
    with_group(of_root, FsGroupEffect::Unknown("no rights".to_owned())).expect("", false, "it is not known whether");
    with_group("process 1 0 0 0 ff app; volume /data; owner 0 777 0 directory; end", ignored()).expect("", true, "");
    with_group("process 1 0 0 0 ff app; volume /data; owner 7 755 7 directory; end", ignored()).expect("", true, "");
}

#[test]
fn an_fs_group_that_opens_a_private_file_is_a_risk_until_the_kubelet_would_skip_the_volume() {
    let case = |inspection| with_group(inspection, FsGroupEffect::Applied);
    case("process 1 0 7 7 0 mq; volume /data; owner 7 755 0 directory; owner 7 400 7 regular file; end").expect(
        "",
        false,
        "only their owner may read",
    );
    case("process 1 0 7 7 0 mq; volume /data; owner 7 2775 7 directory; owner 7 400 7 regular file; end")
        .expect("", true, "");
    case("process 1 0 0 0 ff app; volume /data; owner 0 2775 7 directory; owner 0 400 0 regular file; end").expect(
        "",
        false,
        "the kubelet leaves that volume alone",
    );
}

#[test]
fn a_job_with_a_claim_stays_at_risk_with_a_uid_alone() {
    let spec = "restartPolicy: Never,";
    let case = |baseline| Case { baseline, spec, container: WITH_DATA, config: runs("other"), ..Case::default() };
    case(AS_USER).expect("`fsGroup: 7`", false, "may belong to root");
    case(WITH_GROUP).expect("", true, "");
}

#[test]
fn no_command_is_advised_that_could_stop_the_running_program() {
    let ignored = || FsGroupEffect::Ignored("it is a hostPath volume".to_owned());
    let of_root = "process 1 0 0 0 ff app; volume /data; owner 0 755 0 directory; end";
    let of_others = "process 1 0 0 0 ff app; volume /data; owner 5 755 0 directory; owner 6 644 0 regular file; end";
    with_group(of_root, ignored()).expect("", false, "run `chown -R 7:7 /data`");
    with_group("", ignored()).expect("", false, "find out who owns the files");
    with_group(of_others, ignored()).expect("", false, "find out who owns the files");

    let case = |inspection| with_group(inspection, FsGroupEffect::Applied);
    let postgres = "process 1 0 7 7 0 db; volume /data; owner 7 750 7 directory; owner 7 600 7 regular file; end";
    case(postgres).expect("", false, "give it no fsGroup");
    let prepared = "process 1 0 7 7 0 mq; volume /data; owner 7 2775 7 directory; owner 7 400 7 regular file; end";
    let container = "volumeMounts: [{name: data, mountPath: /data, subPath: mq}]";
    Case { container, ..case(prepared) }.expect("", false, "give it no fsGroup");
    let container = "volumeMounts: [{name: logs, mountPath: /data}]";
    let volume = "{name: logs, hostPath: {path: /var/log}}";
    assert!(!Case { container, volume, ..case(postgres) }.judge().2.contains("fsGroup 7 would"));
}

#[test]
fn the_files_of_every_replica_count() {
    let prepared = "process 1 0 7 7 0 mq; volume /data; owner 7 2775 7 directory; owner 7 400 7 regular file; end";
    let other_replica = "process 1 0 7 7 0 mq; volume /data; owner 7 755 7 directory; owner 7 400 7 regular file; end";
    let case = Case { other_replica, ..with_group(prepared, FsGroupEffect::Applied) };
    case.expect("", false, "run `chgrp 7 /data && chmod g+rwxs /data`");
}
