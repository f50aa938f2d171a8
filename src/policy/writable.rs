//! The volumes, mounts and init containers for `writablePaths`. This is `mend::writable`.

use serde_json::{Value, json};

use super::cel::{self, EMPTY, Expr, Operand, cel};
use super::patch::add;
use super::program::{Program, Side, each};
use super::select::rules;
use crate::baseline::Setting;
use crate::mend::{self, name_for_path};
use crate::pod::writable::{COPY_TARGET, NAME_PREFIX, copy_command};
use crate::pod::{Key, fields};

/// Expressions for what the writable paths add to the record and to the patch.
pub struct Writable {
    pub volume_lines: Expr,
    /// For the container `c`.
    pub mount_lines: Expr,
    pub copier_lines: Expr,
    /// Operations that come before any init container is removed.
    pub additions: Expr,
    /// Operations that come after that.
    pub moves: Expr,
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
        let define = |chunk: &[Value]| self.define(Side::Pod, "paths", Value::from(chunk).to_expr());
        let all = cel::concat(described.chunks(100).map(define));
        self.declare("paths", all);
        paths.len()
    }

    /// Declares `additions`, which has the container's position, the path and the volume's name for each new mount.
    fn declare_additions(&mut self, paths: usize) {
        let folder = cel!(r#"([""] + m.mountPath.split("/").filter(part, !(part in ["", "."])) + [""]).join("/")"#);
        let is_replaced = cel!("wanted.exists(later, later.path == p.path && later.index > p.index)");
        let is_mounted = cel!(r#"c.?volumeMounts.orValue([]).exists(m, (p.path + "/").startsWith({folder}))"#, folder);
        let is_device = cel!("c.?volumeDevices.orValue([]).exists(d, d.devicePath == p.path)");
        let is_lacking = !is_replaced & !is_mounted & !is_device;
        let wanted =
            cel!("variables.paths.filter(p, p.rank == 0 || p.rank in {rules})", rules = rules(Side::Container));
        // CEL cannot flatten a list of lists, so each pair of a container and a path passes through text as one number.
        let numbers =
            cel!(r#"wanted.map(p, {is_lacking}, string(i * {paths} + p.index) + ",").join()"#, is_lacking, paths);
        let numbers = cel!("[{wanted}].map(wanted, {numbers})[0]", wanted, numbers);
        // One that `podmend fix` has written into a manifest is in no record.
        let is_copier = cel!("c.name.startsWith({prefix})", prefix = NAME_PREFIX)
            & cel!("c.?volumeMounts.orValue([]).exists(m, m.mountPath == {target})", target = COPY_TARGET);
        let is_open =
            !(cel!("variables.isWindows") | is_copier | self.skips(Side::Container, &Key::of(&fields::VOLUME_MOUNTS)));
        let numbers = each(Side::Container, &is_open, numbers);
        self.declare("lacking", cel!(r#"{numbers}.join().split(",").map(n, n != "", int(n))"#, numbers));

        let named = cel!("(object.spec.?volumes.orValue([]) + variables.authoredContainers)");
        self.declare(
            "takenNames",
            cel!("{named}.map(x, x.name.startsWith({prefix}), x.name)", named, prefix = NAME_PREFIX),
        );
        self.declare("stems", cel!("variables.lacking.map(n, variables.paths[n % {paths}].stem)", paths));
        self.declare(
            "distinctStems",
            cel!("variables.stems.transformList(k, stem, variables.stems.indexOf(stem) == k, stem)"),
        );
        // This list is only there to be counted along.
        let enough = cel!("(variables.takenNames + variables.stems + variables.distinctStems)");
        let numbered =
            cel!(r#"{enough}.transformList(n, unused, n == 0 ? stem : dyn(stem + "-" + string(n + 1)))"#, enough);
        // A numbered name must not be another path's plain one.
        let is_free = cel!("!(name in variables.takenNames) && (name == stem || !(name in variables.distinctStems))");
        let free = cel!("{numbered}.filter(name, {is_free})", numbered, is_free);
        self.declare("freeNames", cel!("variables.distinctStems.transformMapEntry(k, stem, {{stem: {free}}})", free));
        let earlier = cel!("size(variables.stems.transformList(j, other, j < k && other == stem, j))");
        self.declare(
            "volumeNames",
            cel!("variables.stems.transformList(k, stem, variables.freeNames[stem][{earlier}])", earlier),
        );
        let addition = cel::map([
            ("container", cel!("dyn(n / {paths})", paths)),
            ("path", cel!("dyn(variables.paths[n % {paths}])", paths)),
            ("name", cel!("dyn(variables.volumeNames[k])")),
        ]);
        self.declare("additions", cel!("variables.lacking.transformList(k, n, {addition})", addition));
        self.declare("copiers", cel!("variables.additions.filter(a, a.path.copy)"));
    }

    /// The init container that fills the volume of the addition `a`, without its securityContext.
    fn copier(&self) -> Expr {
        let if_present = |key: &str| cel!("?{key}", key);
        let side = |field| {
            // The API server panics on an optional entry whose type it cannot tell, and `optMap` tells it.
            let amount = |name| cel!("{own}.optMap(v, v)", own = self.own(Side::Container, &Key::named(field, name)));
            cel!(
                "dyn({amounts})",
                amounts = cel::map(mend::OVERCOMMITTABLE.map(|name| (if_present(name), amount(name))))
            )
        };
        let resources = cel::map([("requests", side(&fields::REQUESTS)), ("limits", side(&fields::LIMITS))]);
        cel::map([
            ("name".to_expr(), cel!("a.name")),
            (if_present("image"), cel!("c.?image")),
            (if_present("imagePullPolicy"), cel!("c.?imagePullPolicy")),
            ("command".to_expr(), cel!("a.path.command")),
            (
                "volumeMounts".to_expr(),
                cel!(r#"dyn([{{"name": a.name, "mountPath": dyn({path})}}])"#, path = COPY_TARGET),
            ),
            ("terminationMessagePolicy".to_expr(), json!("FallbackToLogsOnError").to_expr()),
            ("resources".to_expr(), cel!("dyn({resources})", resources)),
        ])
    }

    /// The operations that add the volumes, the mounts and the init containers.
    fn additions(&self) -> Expr {
        let for_its_container =
            |body| cel!("[int(a.container)].map(i, [variables.containers[i]].map(c, {body})[0])[0]", body);
        let start_list = |side, is_needed, path: Expr| each(side, &is_needed, add(path, Expr::EmptyList));
        let needs_volumes = !cel!("has(object.spec.volumes)") & cel!("(size(variables.additions) > 0)");
        let needs_init_containers = !cel!("has(object.spec.initContainers)") & cel!("(size(variables.copiers) > 0)");
        let needs_mounts = !cel!("has(c.volumeMounts)") & cel!("variables.additions.exists(a, a.container == i)");
        let volume = add("/spec/volumes/-", cel!(r#"{{"name": a.name, "emptyDir": a.path.emptyDir}}"#));
        let mounts = cel!(r#"variables.pointers[a.container] + "/volumeMounts/-""#);
        let mount = add(mounts, cel!(r#"{{"name": a.name, "mountPath": a.path.path}}"#));
        let copier = add("/spec/initContainers/-", for_its_container(self.copier()));
        let from = cel!(r#"variables.pointers[a.container] + "/securityContext""#);
        let to = cel!(r#""/spec/initContainers/" + string(size(variables.initContainers) + k) + "/securityContext""#);
        let copy_context = cel!(r#"JSONPatch{{op: "copy", from: {from}, path: {to}}}"#, from, to);
        let has_context = for_its_container(self.has_security_context());
        cel::concat([
            start_list(Side::Pod, needs_volumes, "/spec/volumes".to_expr()),
            start_list(Side::Pod, needs_init_containers, "/spec/initContainers".to_expr()),
            start_list(Side::Container, needs_mounts, cel!(r#"variables.pointers[i] + "/volumeMounts""#)),
            cel!("variables.additions.map(a, {volume})", volume),
            cel!("variables.additions.map(a, {mount})", mount),
            cel!("variables.copiers.map(a, {copier})", copier),
            cel!("variables.copiers.transformList(k, a, {has_context}, {copy_context})", has_context, copy_context),
        ])
    }

    /// Comes after every step, since a copier takes its container's final securityContext and resources.
    pub fn add_writable_paths(&mut self) -> Writable {
        let paths = self.declare_paths();
        if paths == 0 {
            let [additions, moves] = [Expr::EmptyList, Expr::EmptyList];
            return Writable { volume_lines: EMPTY, mount_lines: EMPTY, copier_lines: EMPTY, additions, moves };
        }
        self.declare_additions(paths);
        let from = cel!(r#""/spec/initContainers/" + string(size(variables.removers.filter(rank, rank == 0)) + k)"#);
        let to_front = cel!(r#"JSONPatch{{op: "move", from: {from}, path: "/spec/initContainers/0"}}"#, from);
        let mount_line = cel!("string(variables.prefixes[i] + a.path.mountLine[0] + a.name + a.path.mountLine[1])");
        Writable {
            volume_lines: cel!(r#"variables.additions.map(a, string("volumes[" + a.name + a.path.volumeLine)).join()"#),
            mount_lines: cel!("variables.additions.map(a, a.container == i, {mount_line}).join()", mount_line),
            copier_lines: cel!(
                r#"variables.copiers.map(a, string("initContainers[" + a.name + a.path.copierLine)).join()"#
            ),
            additions: self.additions(),
            moves: cel!("variables.copiers.transformList(k, a, {to_front})", to_front),
        }
    }
}
