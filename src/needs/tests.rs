use serde_json::{Value, json};

use super::*;
use crate::baseline::Baseline;
use crate::finding::Finding;
use crate::image::files::{Entry, Files};
use crate::image::{Contents, Image, Script};
use crate::live::LivePod;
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
    /// The output of both scripts.
    inspection: &'static str,
    other_replica: &'static str,
    proved: Option<Vec<Need>>,
    new_volume: Option<Result<(), String>>,
    wider_modes: Option<Result<(), String>>,
    /// Whether its claim is from `volumeClaimTemplates`.
    is_replicated: bool,
    is_shared: bool,
    /// Whether it has one more claim, of a replica that is scaled down.
    has_idle_claim: bool,
    /// Whether it runs as it would be mended.
    is_running: bool,
    log: &'static str,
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
    fn container(&self) -> (ObservedContainer, Image) {
        let baseline = Baseline::from_yaml(self.baseline);
        let image = if self.container.contains("image:") { "" } else { "image: app," };
        let claim = if self.is_replicated { "data-db-0" } else { "data" };
        let pod = from_yaml(&format!(
            "{{metadata: {{name: db-0}}, spec: {{{} containers: [{{name: a, {image} {}}}],
               volumes: [{{name: data, persistentVolumeClaim: {{claimName: {claim}}}}}, {{name: scratch}}, {}]}}}}",
            self.spec, self.container, self.volume
        ));
        let plan = mend::plan(&pod, &baseline, &Context::for_test(true, &baseline));
        let planned = PlannedContainer::all(&pod, &plan).remove(0);
        let mut seen = Observations::default();
        seen.add_claims(&planned, false);
        if self.is_running {
            seen.add_live(
                &planned,
                &LivePod::from_yaml("status: {conditions: [{type: Ready, status: 'True'}]}"),
                &plan.pod,
            );
        }
        let lines = |output: &str| output.replace("; ", "\n");
        seen.inspection = Inspection::read(&lines(self.inspection));
        let volume = |output: &str| VolumeEvidence {
            idle_claim: None,
            listing: (!output.is_empty()).then(|| Listing::read(&lines(output))),
            effect: self.storage.clone(),
            is_shared: self.is_shared,
        };
        seen.claims.values_mut().for_each(|claim| claim.volume = volume(self.inspection));
        if let Some(((mut key, mut claim), false)) =
            seen.claims.clone().pop_first().zip(Some(self.other_replica.is_empty()))
        {
            key.1.name = "other".to_owned();
            claim.volume = volume(self.other_replica);
            seen.claims.insert(key, claim);
        }
        if self.has_idle_claim {
            let idle = seen.claims.entry(("/data".to_owned(), ClaimId::whole("data-db-1".to_owned()))).or_default();
            idle.volume = VolumeEvidence { idle_claim: Some("data-db-1".to_owned()), ..volume("") };
        }
        seen.permission_error = (!self.log.is_empty()).then(|| ("db-0".to_owned(), self.log.to_owned()));
        seen.trial = self.proved.clone().map(|needs| Tried::Started {
            settings: needs.into_iter().map(|need| Fact::new(need, "tried", Source::Workload)).collect(),
            new_volume: self.new_volume.clone(),
            wider_modes: self.wider_modes.clone(),
        });
        let image = Image::of(&pod, &planned.container.image, &Default::default());
        (ObservedContainer { planned, seen }, image)
    }

    fn needs(&self) -> Needs {
        let (container, image) = self.container();
        container.needs(&image, self.config.as_ref().map(|config| Contents::new(config, files())).as_ref())
    }

    /// The settings, whether they are certain, and the risks.
    fn judge(self) -> (String, bool, String) {
        let (container, image) = self.container();
        let needs = self.needs();
        let line = |risk: &Finding| format!("{}: {}", risk.id().name, risk.line_with_remedy());
        let risks: Vec<String> = needs.risks(&container, &image, &[]).iter().map(line).collect();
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
        "`runAsUser: 472` and `fsGroup: 472`",
        false,
        "VOLUME /owned belongs to UID 472",
    );
    let inspection = "process 1 0 999 999 0 db; file 999 999 700 directory; end";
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
    let inspection = "process 1 0 0 0 ff app; file 0 0 755 directory; end";
    case(inspection).expect(settings, false, "runs as root");
    Case { proved: proved(), ..case(inspection) }.expect(settings, true, "runs as root");
    Case { proved: proved(), ..case("") }.expect(settings, false, "runs as root");
}

#[test]
fn what_it_has_written_needs_a_writable_path_once_its_root_file_system_is_read_only() {
    let inspection = "process 1 0 5 5 0 app; written directory 5 5 755 /app; written file 5 5 644 /app/state; end";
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
    let inspection = "process 1 0 0 0 ff app; file 5 5 700 directory; file 6 6 600 regular file; end";
    Case { proved, inspection, container: WITH_DATA, config: runs("other"), ..Case::default() }.expect(
        "`runAsUser: 65532` and `fsGroup: 65532`",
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
        case(volume).expect("`fsGroup: 7`", false, "a file at /key that belongs to root and has the mode 0400");
        let with_group = || Case { baseline: WITH_GROUP, ..case(volume) };
        with_group().expect("", false, "fs-group-opens-mounted-file");
        Case { is_running: true, ..with_group() }.expect("", true, "");
        let tried = Case { proved: Some(Vec::new()), ..with_group() }.needs();
        assert_eq!((tried.is_certain(), tried.ruled_out), (true, vec![Id::FS_GROUP_OPENS_MOUNTED_FILE]));
        Case { config: Some(json!({"User": "db"})), ..case(volume) }.expect("", true, "");
    }
    case("{name: key, secret: {}}").expect("", true, "");
    case("{name: key, secret: {defaultMode: 256, items: [{mode: 292}]}}").expect("", true, "");
    case("{name: key, secret: {defaultMode: 0o440}}").expect("`fsGroup: 7`", true, "has the mode 0440");
}

#[test]
fn no_fs_group_lets_another_user_run_a_script_that_only_root_may() {
    let container = "volumeMounts: [{name: bin, mountPath: /bin}]";
    let case = |baseline, volume| Case { baseline, container, volume, config: runs("other"), ..Case::default() };
    for volume in ["{name: bin, configMap: {defaultMode: 0o744}}", "{name: bin, configMap: {defaultMode: 0o500}}"] {
        case(AS_USER, volume).expect("", false, "which its new user could not run");
        Case { is_running: true, ..case(WITH_GROUP, volume) }.expect("", false, "could not run");
    }
    case(AS_USER, "{name: bin, configMap: {defaultMode: 0o754}}").expect("`fsGroup: 7`", true, "has the mode 0754");
    case(AS_USER, "{name: bin, configMap: {defaultMode: 0o755}}").expect("", true, "");
    let two_files = || case(AS_USER, "{name: bin, configMap: {items: [{path: conf}, {path: run, mode: 0o744}]}}");
    Case { container: "volumeMounts: [{name: bin, mountPath: /a, subPath: conf}]", ..two_files() }.expect("", true, "");
    for container in [
        "volumeMounts: [{name: bin, mountPath: /a, subPath: ./run}]",
        "volumeMounts: [{name: bin, mountPath: /a, subPathExpr: $(FILE)}]",
    ] {
        Case { container, ..two_files() }.expect("", false, "could not run");
    }
}

fn with_group(inspection: &'static str, storage: FsGroupEffect) -> Case {
    let storage = Some(storage);
    Case { baseline: WITH_GROUP, container: WITH_DATA, config: runs("other"), inspection, storage, ..Case::default() }
}

#[test]
fn an_fs_group_that_has_no_effect_is_a_risk_unless_the_files_are_open_to_the_user() {
    let ignored = || FsGroupEffect::Ignored("it is a hostPath volume".to_owned());
    let of_root = "process 1 0 0 0 ff app; file 0 0 755 directory; end";
    with_group(of_root, FsGroupEffect::Applied).expect("", true, "");
    with_group(of_root, ignored()).expect("", false, "has no effect there, since it is a hostPath volume");
    with_group("", ignored()).expect("", false, "has no effect there");
    with_group(of_root, FsGroupEffect::Unknown("no rights".to_owned())).expect("", false, "it is not known whether");
    with_group("process 1 0 0 0 ff app; file 0 0 777 directory; end", ignored()).expect("", true, "");
    with_group("process 1 0 0 0 ff app; file 7 7 755 directory; end", ignored()).expect("", true, "");
}

#[test]
fn an_fs_group_that_opens_a_private_file_is_a_risk_until_the_kubelet_would_skip_the_volume() {
    let case = |inspection| with_group(inspection, FsGroupEffect::Applied);
    case("process 1 0 7 7 0 mq; file 7 0 755 directory; file 7 7 400 regular file; end").expect(
        "",
        false,
        "only their owner may read",
    );
    case("process 1 0 7 7 0 mq; file 7 7 2775 directory; file 7 7 400 regular file; end").expect("", true, "");
    case("process 1 0 0 0 ff app; file 0 7 2775 directory; file 0 0 400 regular file; end").expect(
        "",
        false,
        "the kubelet leaves that volume alone",
    );
}

#[test]
fn a_job_with_a_claim_stays_at_risk_until_its_files_have_been_seen() {
    let spec = "restartPolicy: Never,";
    let case = |baseline| Case { baseline, spec, container: WITH_DATA, config: runs("other"), ..Case::default() };
    case(AS_USER).expect("`fsGroup: 7`", false, "volume-not-seen: ");
    case(WITH_GROUP).expect("", false, "volume-not-seen: ");
    Case { inspection: "file 0 0 755 directory", ..case(WITH_GROUP) }.expect("", true, "");
}

#[test]
fn a_root_server_with_a_claim_needs_an_fs_group_until_its_files_have_been_seen() {
    let case = || Case { baseline: AS_USER, container: WITH_DATA, config: runs("other"), ..Case::default() };
    case().expect("`fsGroup: 7`", false, "volume-not-seen: ");
    Case { inspection: "process 1 0 0 0 ff app; file 7 7 755 directory; end", ..case() }.expect("", true, "");
}

#[test]
fn a_command_for_the_running_replicas_does_not_clear_the_claim_of_one_that_is_scaled_down() {
    let with_idle = |output, effect| Case { has_idle_claim: true, ..with_group(output, effect) };
    let risk = "the files of the claim data-db-1 have not been seen";
    let after_chown = "process 1 0 0 0 ff app; file 7 7 755 directory; end";
    with_idle(after_chown, FsGroupEffect::Ignored("it is a hostPath volume".to_owned())).expect("", false, risk);
    with_idle(after_chown, FsGroupEffect::Applied).expect("", true, "");
    let after_chgrp = "process 1 0 7 7 0 mq; file 7 7 2775 directory; file 7 7 400 regular file; end";
    let risk = "fs-group-opens-files: securityContext.fsGroup: the fsGroup 7 may open up private files of the claim";
    with_idle(after_chgrp, FsGroupEffect::Applied).expect("", false, risk);
}

#[test]
fn a_probe_shows_a_low_port_too() {
    let container = "readinessProbe: {httpGet: {port: 80}}";
    let (_, _, risks) = Case { baseline: AS_USER, container, config: runs("other"), ..Case::default() }.judge();
    assert!(risks.contains("it has a probe on port 80"), "{risks}");
}

#[test]
fn an_fs_group_is_not_relied_on_for_a_local_volume_that_another_pod_mounts() {
    let case = || with_group("process 1 0 0 0 ff app; file 0 0 755 directory; end", FsGroupEffect::AppliedForFirstPod);
    case().expect("", true, "");
    Case { is_shared: true, ..case() }.expect("", false, "fs-group-ignored");
}

#[test]
fn no_command_is_advised_that_could_stop_the_running_program() {
    let ignored = || FsGroupEffect::Ignored("it is a hostPath volume".to_owned());
    let of_root = "process 1 0 0 0 ff app; file 0 0 755 directory; end";
    let of_others = "process 1 0 0 0 ff app; file 5 0 755 directory; file 6 0 644 regular file; end";
    with_group(of_root, ignored()).expect("", false, "run `find /data -xdev -user 0 -exec chown -h 7 {} +`");
    with_group("", ignored()).expect("", false, "find out who owns the files");
    with_group(of_others, ignored()).expect("", false, "find out who owns the files");

    let case = |inspection| with_group(inspection, FsGroupEffect::Applied);
    let postgres = "process 1 0 7 7 0 db; file 7 7 750 directory; file 7 7 600 regular file; end";
    case(postgres).expect("", false, "give it no fsGroup");
    let prepared = "process 1 0 7 7 0 mq; file 7 7 2775 directory; file 7 7 400 regular file; end";
    let container = "volumeMounts: [{name: data, mountPath: /data, subPath: mq}]";
    Case { container, ..case(prepared) }.expect("", false, "give it no fsGroup");
    let container = "volumeMounts: [{name: logs, mountPath: /data}]";
    let volume = "{name: logs, hostPath: {path: /var/log}}";
    assert!(!Case { container, volume, ..case(postgres) }.judge().2.contains("fsGroup 7 would"));
}

#[test]
fn the_files_of_every_replica_count() {
    let prepared = "process 1 0 7 7 0 mq; file 7 7 2775 directory; file 7 7 400 regular file; end";
    let other_replica = "process 1 0 7 7 0 mq; file 7 7 755 directory; file 7 7 400 regular file; end";
    let case = Case { other_replica, ..with_group(prepared, FsGroupEffect::Applied) };
    case.expect("", false, "run `chgrp 7 /data && chmod g+rwxs /data`");
}

/// A replica whose entry point goes on as UID 999, with these files.
fn replica(inspection: &'static str) -> Case {
    let baseline = "defaults: {pod: {securityContext: {runAsUser: 999}}}";
    Case { baseline, inspection, is_replicated: true, container: WITH_DATA, config: runs("guarded"), ..Case::default() }
}

const OWNED: &str = "file 999 0 755 directory; file 999 999 644 regular file";
const WITH_SECRET: &str = "file 999 0 755 directory; file 999 999 400 regular file";

#[test]
fn a_new_volume_needs_an_fs_group_even_if_every_replica_runs() {
    for is_running in [false, true] {
        Case { is_running, ..replica(OWNED) }.expect("`fsGroup: 999`", true, "new-volume: ");
        Case { is_running, ..replica("") }.expect(
            "`fsGroup: 999`",
            false,
            "would belong to root, and the pod has no fsGroup",
        );
        Case { is_running, ..replica(WITH_SECRET) }.expect("`fsGroup: 999`", false, "fs-group-opens-files: ");
    }
    Case { is_replicated: false, ..replica(OWNED) }.expect("", true, "");
    Case { config: Some(json!({"User": "db"})), ..replica(OWNED) }.expect("", true, "");
}

#[test]
fn a_new_volume_that_ignores_an_fs_group_is_a_risk_unless_such_volumes_are_open() {
    let storage = || Some(FsGroupEffect::Ignored("it is a hostPath volume".to_owned()));
    Case { storage: storage(), ..replica(OWNED) }.expect(
        "",
        false,
        "would belong to root, and an fsGroup has no effect",
    );
    let open = || Case { storage: storage(), ..replica("file 999 0 777 directory") };
    open().expect("", true, "");
    assert_eq!(open().needs().ruled_out, [Id::NEW_VOLUME]);
}

#[test]
fn a_trial_settles_a_new_volume_and_the_wider_modes() {
    let tried = |inspection, new_volume, wider_modes| Case {
        proved: Some(vec![]),
        new_volume,
        wider_modes,
        ..replica(inspection)
    };
    let fails = || Some(Err("it crashed".to_owned()));
    tried(WITH_SECRET, Some(Ok(())), Some(Ok(()))).expect("`fsGroup: 999`", true, "new-volume: ");
    assert_eq!(tried(WITH_SECRET, Some(Ok(())), Some(Ok(()))).needs().ruled_out, [Id::FS_GROUP_OPENS_FILES]);
    tried(WITH_SECRET, Some(Ok(())), fails()).expect(
        "`fsGroup: 999`",
        false,
        "did not restart with those modes: it crashed",
    );
    tried(WITH_SECRET, fails(), Some(Ok(()))).expect("", false, "did not start on such a volume: it crashed");

    let with_key =
        tried("file 999 0 755 directory; file 999 999 600 regular file; key 600", Some(Ok(())), Some(Ok(())));
    with_key.expect("`fsGroup: 999`", false, "fs-group-opens-files: ");
    let shared = Case { is_shared: true, ..tried(WITH_SECRET, Some(Ok(())), Some(Ok(()))) };
    shared.expect("`fsGroup: 999`", false, "fs-group-opens-files: ");
}

#[test]
fn postgresql_must_own_the_directory_that_pgdata_names() {
    let risk = |tag: &str, volume: &str, path: &str, env: &str| {
        let keys =
            format!("image: 'postgres:{tag}', volumeMounts: [{{name: {volume}, mountPath: {path}}}], env: [{env}]");
        Case { container: keys.leak(), config: None, ..replica("") }.judge().2
    };
    let subdirectory = "{name: PGDATA, value: /var/lib/postgresql/data/pgdata}";
    assert!(risk("17", "data", "/var/lib/postgresql/data", "").contains("must own its data directory"));
    assert!(!risk("17", "data", "/var/lib/postgresql/data", "").contains("PGDATA"));
    assert!(risk("17", "data", "/var/lib/postgresql/data", subdirectory).contains("the pod has no fsGroup"));
    assert!(risk("18", "data", "/var/lib/postgresql", "").contains("the pod has no fsGroup"));
    assert_eq!(risk("17", "scratch", "/var/lib/postgresql/data", subdirectory), "");
    assert_eq!(risk("18", "scratch", "/var/lib/postgresql", ""), "");
    assert!(risk("18", "scratch", "/var/lib/postgresql/18/docker", "").contains("set PGDATA to a subdirectory"));
    assert!(
        risk("17", "scratch", "/pg", "{name: PGDATA, value: /pg/}").contains("the emptyDir at /pg belongs to root")
    );

    let config = Some(json!({"Entrypoint": ["guarded"], "Env": ["PGDATA=/data"]}));
    Case { config, ..replica("") }.expect("", false, "must own its data directory");
}

const CHOWN: &str = "initContainers: [{name: own, image: busybox, command: [chown, -R, '1883:1883', /data], volumeMounts: [{name: data, mountPath: /data}]}],";

#[test]
fn a_chown_gets_the_servers_user_only_where_it_would_change_nothing() {
    let case =
        |inspection| Case { inspection, spec: CHOWN, container: WITH_DATA, config: runs("other"), ..Case::default() };
    let owned = "file 1883 1883 755 directory";
    case(owned).expect("`runAsUser: 1883`", false, "try `runAsUser: 1883`");
    case("file 1883 1883 755 directory; lost+found").expect("`removeInitContainers`", false, "remove it with");
    let with_group = "`removeInitContainers` and `fsGroup: 1883`";
    case("file 0 0 755 directory").expect(with_group, false, "and give the pod `fsGroup: 1883`");
    Case { is_replicated: true, ..case(owned) }.expect(with_group, false, "remove it with");
}

#[test]
fn a_server_whose_chown_is_removed_needs_an_fs_group_that_has_an_effect() {
    let container = "securityContext: {runAsUser: 1883}, volumeMounts: [{name: data, mountPath: /data}]";
    let case = |baseline, storage| Case { baseline, storage: Some(storage), spec: CHOWN, container, ..replica("") };
    let with_group =
        "rules: [{name: r, removeInitContainers: [own], defaults: {pod: {securityContext: {fsGroup: 1883}}}}]";
    case("rules: [{name: r, removeInitContainers: [own]}]", FsGroupEffect::Applied).expect(
        "`fsGroup: 1883`",
        false,
        "new-volume: ",
    );
    case(with_group, FsGroupEffect::Applied).expect("", true, "");
    case(with_group, FsGroupEffect::Ignored("it is an NFS volume".to_owned())).expect("", false, "it is an NFS volume");
}

#[test]
fn a_job_takes_the_owner_of_its_claim_from_another_pod() {
    let job = |baseline, container, inspection| Case {
        baseline,
        container,
        inspection,
        spec: "restartPolicy: Never,",
        config: runs("other"),
        ..Case::default()
    };
    let private = "file 7 7 700 directory";
    job("", WITH_DATA, private).expect("`runAsUser: 7`", false, "runs as root");
    job(AS_USER, WITH_DATA, private).expect("", true, "");
    assert_eq!(job(AS_USER, WITH_DATA, private).needs().ruled_out, [Id::VOLUME_NOT_SEEN]);
    let for_reading = "volumeMounts: [{name: data, mountPath: /data, readOnly: true}]";
    job(AS_USER, for_reading, "").expect("", false, "volume-not-seen: ");
    job(AS_USER, for_reading, "file 0 0 700 directory").expect("", false, "could not read files of UID 0");
}

#[test]
fn a_permission_error_in_the_log_is_a_risk_and_gives_the_path() {
    let case = |log| Case { log, is_running: true, baseline: AS_USER, config: runs("other"), ..Case::default() };
    case("").expect("", true, "");
    case("sh: can't create /srv/reports/today: Permission denied").expect(
        "the writable path /srv/reports with `copy`",
        true,
        "permission-denied: ",
    );
    case("saving: Permission denied").expect("", true, "give its user access to that file");
}

#[test]
fn a_directory_that_it_has_only_created_others_in_is_left_alone() {
    let created =
        "process 1 0 0 0 ff app; written directory 0 0 755 /var/log; written new-directory 0 0 755 /var/log/app; end";
    let case = |inspection| Case { inspection, baseline: AS_USER, config: runs("other"), ..Case::default() };
    case(created).expect("the writable path /var/log/app", true, "it has created /var/log/app");
    let with_file = format!("{created}; written file 0 0 644 /var/log/access.log").leak();
    case(with_file).expect("the writable path /var/log with `copy`", true, "it has written to /var/log");
}
