//! The volumes, mounts and init containers for `writablePaths`. This is `mend::writable`.

use serde_json::{Value, json};

use super::cel::{self, EMPTY, TRUE};
use super::patch::{Operation, operation};
use super::program::{Program, Side, each};
use super::select::rules;
use crate::baseline::Setting;
use crate::mend::{self, name_for_path};
use crate::pod::writable::{COPY_TARGET, NAME_PREFIX, copy_command};
use crate::pod::{Key, fields};

/// Expressions for what the writable paths add to the record and to the patch.
pub struct Writable {
    pub volume_lines: String,
    /// For the container `c`.
    pub mount_lines: String,
    pub copier_lines: String,
    /// Operations that come before any init container is removed.
    pub additions: String,
    /// Operations that come after that.
    pub moves: String,
}

/// What is known of one writable path before there is a pod.
fn describe(index: usize, rank: usize, setting: &Setting) -> Value {
    let path = setting.key.name().unwrap_or_default();
    let origin = &setting.origin;
    let empty_dir = setting.value.get("sizeLimit").map_or_else(|| json!({}), |limit| json!({"sizeLimit": limit}));
    let line_end = |field, value: Value| format!("]={} ({origin})\n", mend::show(&Key::of(field), &value));
    json!({
        "index": index,
        "rank": rank,
        "path": path,
        "stem": name_for_path(path),
        "copy": setting.value["copy"] == true,
        "command": copy_command(path),
        "emptyDir": empty_dir,
        "mountLine": [format!("{}=", setting.key), format!(" ({origin})\n")],
        "volumeLine": line_end(&fields::VOLUMES, json!({"emptyDir": empty_dir})),
        "copierLine": line_end(&fields::INIT_CONTAINERS, json!({"copies": path})),
    })
}

impl Program<'_> {
    /// Declares `paths`, by path and then so that a later one wins. Returns how many there are.
    fn declare_paths(&mut self) -> usize {
        let all = self.all_settings(Side::Container).map(|(_, rank, setting)| (rank, setting));
        let mut paths: Vec<_> = all.filter(|(_, setting)| setting.key.is(&fields::VOLUME_MOUNTS)).collect();
        paths.sort_by_key(|(_, setting)| setting.key.name());
        let described: Vec<Value> =
            paths.iter().enumerate().map(|(index, (rank, setting))| describe(index, *rank, setting)).collect();
        let chunks = described.chunks(100).map(|chunk| self.define(Side::Pod, "paths", cel::value(&chunk.into())));
        let all = cel::concat(chunks.collect::<Vec<_>>());
        self.declare("paths", all);
        paths.len()
    }

    /// Declares `additions`, which has the container's position, the path and the volume's name for each new mount.
    fn declare_additions(&mut self, paths: usize) {
        let folder = "([\"\"] + m.mountPath.split(\"/\").filter(part, !(part in [\"\", \".\"])) + [\"\"]).join(\"/\")";
        let is_lacking = format!(
            "!wanted.exists(later, later.path == p.path && later.index > p.index) \
             && !c.?volumeMounts.orValue([]).exists(m, (p.path + \"/\").startsWith({folder})) \
             && !c.?volumeDevices.orValue([]).exists(d, d.devicePath == p.path)"
        );
        let wanted = format!("variables.paths.filter(p, p.rank == 0 || p.rank in {})", rules(Side::Container));
        // CEL cannot flatten a list of lists, so each pair of a container and a path passes through text as one number.
        let numbers = cel::bind(
            "wanted",
            &wanted,
            &format!("wanted.map(p, {is_lacking}, string(i * {paths} + p.index) + \",\").join()"),
        );
        let is_open = cel::not(&cel::any([
            "variables.isWindows",
            &self.skips(Side::Container, &Key::of(&fields::VOLUME_MOUNTS)),
        ]));
        self.declare(
            "lacking",
            format!("{}.join().split(\",\").map(n, n != \"\", int(n))", each(Side::Container, &is_open, &numbers)),
        );

        let prefix = cel::string(NAME_PREFIX);
        let named = "(object.spec.?volumes.orValue([]) + variables.authoredContainers)";
        self.declare("takenNames", format!("{named}.map(x, x.name.startsWith({prefix}), x.name)"));
        self.declare("stems", format!("variables.lacking.map(n, variables.paths[n % {paths}].stem)"));
        self.declare(
            "distinctStems",
            "variables.stems.transformList(k, stem, variables.stems.indexOf(stem) == k, stem)",
        );
        // The list is only there to be counted along. A numbered name must not be another path's plain one.
        let free = "(variables.takenNames + variables.stems + variables.distinctStems)\
            .transformList(n, unused, n == 0 ? stem : dyn(stem + \"-\" + string(n + 1)))\
            .filter(name, !(name in variables.takenNames) && (name == stem || !(name in variables.distinctStems)))";
        self.declare("freeNames", format!("variables.distinctStems.transformMapEntry(k, stem, {{stem: {free}}})"));
        let earlier = "size(variables.stems.transformList(j, other, j < k && other == stem, j))";
        self.declare(
            "volumeNames",
            format!("variables.stems.transformList(k, stem, variables.freeNames[stem][{earlier}])"),
        );
        let addition = format!(
            "{{\"container\": dyn(n / {paths}), \"path\": dyn(variables.paths[n % {paths}]), \"name\": dyn(variables.volumeNames[k])}}"
        );
        self.declare("additions", format!("variables.lacking.transformList(k, n, {addition})"));
        self.declare("copiers", "variables.additions.filter(a, a.path.copy)");
    }

    /// The init container that fills the volume of the addition `a`, without its securityContext.
    fn copier(&self) -> String {
        let side = |field| {
            // The API server panics on an optional entry whose type it cannot tell, and `optMap` tells it.
            let amounts = mend::OVERCOMMITTABLE.map(|name| {
                (
                    format!("?{}", cel::string(name)),
                    self.own(Side::Container, &Key::named(field, name)) + ".optMap(v, v)",
                )
            });
            format!("dyn({})", cel::map(amounts))
        };
        let mount = format!("dyn([{{\"name\": a.name, \"mountPath\": dyn({})}}])", cel::string(COPY_TARGET));
        cel::map([
            ("\"name\"", "a.name".to_owned()),
            ("?\"image\"", "c.?image".to_owned()),
            ("?\"imagePullPolicy\"", "c.?imagePullPolicy".to_owned()),
            ("\"command\"", "a.path.command".to_owned()),
            ("\"volumeMounts\"", mount),
            ("\"terminationMessagePolicy\"", cel::value(&"FallbackToLogsOnError".into())),
            (
                "\"resources\"",
                format!(
                    "dyn({})",
                    cel::map([("\"requests\"", side(&fields::REQUESTS)), ("\"limits\"", side(&fields::LIMITS))])
                ),
            ),
        ])
    }

    /// Comes after every step, since a copier takes its container's final securityContext and resources.
    pub fn add_writable_paths(&mut self) -> Writable {
        let paths = self.declare_paths();
        if paths == 0 {
            let ([volume_lines, mount_lines, copier_lines], [additions, moves]) =
                ([EMPTY; 3].map(str::to_owned), ["[]"; 2].map(str::to_owned));
            return Writable { volume_lines, mount_lines, copier_lines, additions, moves };
        }
        self.declare_additions(paths);
        let for_its_container =
            |body: &str| cel::bind("i", "int(a.container)", &cel::bind("c", "variables.containers[i]", body));
        let add = |path: &str, value: &str| operation(Operation::Add(value), path);
        let start_list = |side, condition: &str, path: &str| each(side, condition, &add(path, "[]"));
        let new_place = "\"/spec/initContainers/\" + string(size(variables.initContainers) + k)";
        let copy_context = operation(
            Operation::Copy("variables.pointers[a.container] + \"/securityContext\""),
            &format!("{new_place} + \"/securityContext\""),
        );
        let additions = cel::concat([
            start_list(Side::Pod, "!has(object.spec.volumes) && size(variables.additions) > 0", "\"/spec/volumes\""),
            start_list(
                Side::Pod,
                "!has(object.spec.initContainers) && size(variables.copiers) > 0",
                "\"/spec/initContainers\"",
            ),
            start_list(
                Side::Container,
                "!has(c.volumeMounts) && variables.additions.exists(a, a.container == i)",
                "variables.pointers[i] + \"/volumeMounts\"",
            ),
            format!(
                "variables.additions.map(a, {})",
                add("\"/spec/volumes/-\"", "{\"name\": a.name, \"emptyDir\": a.path.emptyDir}")
            ),
            format!(
                "variables.additions.map(a, {})",
                add(
                    "variables.pointers[a.container] + \"/volumeMounts/-\"",
                    "{\"name\": a.name, \"mountPath\": a.path.path}"
                )
            ),
            format!(
                "variables.copiers.map(a, {})",
                add("\"/spec/initContainers/-\"", &for_its_container(&self.copier()))
            ),
            format!(
                "variables.copiers.transformList(k, a, {}, {copy_context})",
                for_its_container(&self.has_security_context())
            ),
        ]);
        let remaining = "size(variables.removers.filter(rank, rank == 0))";
        let to_front = operation(
            Operation::Move(&format!("\"/spec/initContainers/\" + string({remaining} + k)")),
            "\"/spec/initContainers/0\"",
        );
        let lines = |list: &str, condition: &str, line: &str| {
            format!("variables.{list}.map(a, {condition}, string({line})).join()")
        };
        Writable {
            volume_lines: lines("additions", TRUE, "\"volumes[\" + a.name + a.path.volumeLine"),
            mount_lines: lines(
                "additions",
                "a.container == i",
                "variables.prefixes[i] + a.path.mountLine[0] + a.name + a.path.mountLine[1]",
            ),
            copier_lines: lines("copiers", TRUE, "\"initContainers[\" + a.name + a.path.copierLine"),
            additions,
            moves: format!("variables.copiers.transformList(k, a, {to_front})"),
        }
    }
}
