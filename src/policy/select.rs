//! The variables that every policy starts with: the namespace, the rules that match, and the containers to mend.

use super::Target;
use super::cel::{self, Expr, FALSE, TRUE, cel};
use super::desired::Kind;
use super::program::{Program, Side, annotation, authored, each};
use crate::baseline::{Matcher, Patterns, Rule};
use crate::mend;
use crate::namespace::hold::{MAX_NAME, MIN_SCHEDULE_DIGITS};
use crate::pod::writable::NAME_PREFIX;
use crate::pod::{Key, MAX_CONTAINERS, fields, names};
use crate::standards::Level;

/// How many rules one variable tries. Each variable has a limit of its own on its length and on its cost.
const RULES_IN_A_VARIABLE: usize = 100;

fn matches(patterns: Option<&Patterns>, text: &Expr) -> Expr {
    let Some(patterns) = patterns else { return TRUE };
    match patterns.names() {
        Some(names) => text.is_in(names),
        None => cel!("{text}.matches({regex})", text, regex = patterns.regex()),
    }
}

fn selects(matcher: &Matcher) -> Expr {
    let image = cel!(r#"c.?image.orValue("")"#);
    let is_excepted = matcher.except_images.as_ref().map_or(FALSE, |images| matches(Some(images), &image));
    matches(matcher.containers.as_ref(), &cel!("c.name")) & matches(matcher.images.as_ref(), &image) & !is_excepted
}

/// Whether a rule is for the pod, and for the container `c`.
fn selects_in_pod((rank, rule): (usize, &Rule)) -> Expr {
    cel!("({rank} in variables.podRules)", rank) & selects(&rule.matcher)
}

/// Whether one of the rules that `test` picks is for the pod or the container.
pub fn any_rule(program: &Program<'_>, side: Side, test: impl Fn(&Rule) -> bool) -> Expr {
    match cel::list(program.ranked_rules().filter(|(_, rule)| test(rule)).map(|(rank, _)| rank)) {
        Expr::EmptyList => FALSE,
        ranks => cel!("{rules}.exists(r, r in {ranks})", rules = rules(side), ranks),
    }
}

/// The ranks of the rules for the pod or the container, in ascending order.
pub fn rules(side: Side) -> Expr {
    if side == Side::Pod { cel!("variables.podRules") } else { cel!("variables.containerRules[i]") }
}

/// Whether the namespace holds the pod's workload, as in `Holds::on`.
fn is_held() -> Expr {
    let holds = cel!("dyn(namespaceObject).metadata.?annotations").get(&[names::HOLD]);
    let kind = cel!("variables.owners[0].kind");
    let name = cel!("variables.owners[0].name");
    let stem = cel!(r#"{name}.substring(0, {name}.lastIndexOf("-"))"#, name);
    let hash = cel!("variables.labels").get(&[names::POD_TEMPLATE_HASH]);
    let is_direct = cel!(r#"(held.trim() == {kind} + "/" + {name})"#, kind, name);
    let has_hash = hash.has_value() & cel!(r#"{name}.endsWith("-" + {hash}.value())"#, name, hash);
    let is_whole = cel!(r#"(held.trim() == "Deployment/" + {stem})"#, stem);
    let is_cut = cel!(
        r#"(size({name}) == {most} && held.trim().startsWith("Deployment/" + {stem}))"#,
        name,
        most = MAX_NAME,
        stem
    );
    let is_deployment = kind.is_in(["ReplicaSet"]) & has_hash & (is_whole | is_cut);
    let has_time = cel!("{name}.matches({time})", name, time = format!("-[0-9]{{{MIN_SCHEDULE_DIGITS},}}$"));
    let is_cron_job = kind.is_in(["Job"]) & has_time & cel!(r#"(held.trim() == "CronJob/" + {stem})"#, stem);
    let names_it = cel!(
        r#"{holds}.value().split(",").exists(held, {is_it})"#,
        holds,
        is_it = is_direct | is_deployment | is_cron_job
    );
    holds.has_value()
        & cel!("(size(variables.owners) > 0)")
        & !annotation(Side::Pod, names::IGNORE_HOLD).has_value()
        & names_it
}

impl<'a> Program<'a> {
    /// The baseline's own defaults have rank 0, and a later rank wins.
    pub fn ranked_rules(&self) -> impl Iterator<Item = (usize, &'a Rule)> + use<'a> {
        (1..).zip(&self.baseline.rules)
    }

    /// A field of the pod as its author wrote it, so that a second call matches the same rules as the first.
    fn before_podmend(&self, key: &Key) -> Expr {
        let present = authored(Side::Pod, key);
        let settings = self.all_settings(Side::Pod).filter(|(_, _, setting)| setting.key == *key);
        // Anyone can write a record, so a line counts only if it is true and this baseline could have written it.
        let undone = settings.map(|(kind, _, setting)| {
            let start = format!("(?m)^\\Q{key}={} ({}\\E", mend::show(key, &setting.value), setting.origin);
            let was = cel!(r#"variables.record.find({line}).split(", was ")"#, line = format!("{start}, was [^,)\"]*"));
            let replaced = cel!("{was}.transformList(k, part, k == 1, optional.of(dyn(part)))", was);
            let was_added = cel!("variables.record.matches({line})", line = format!(r"{start}(, in template)?\)"));
            let added = was_added.choose(cel!("[optional.none()]"), Expr::EmptyList);
            let earlier = if kind == Kind::Override { cel::concat([added, replaced]) } else { added };
            cel!("({present} == optional.of({value}))", present, value = setting.value).choose(earlier, Expr::EmptyList)
        });
        match cel::concat(undone) {
            Expr::EmptyList => present,
            undone => cel!(r#"(variables.record == "" ? {present} : ({undone} + [{present}])[0])"#, present, undone),
        }
    }

    /// Whether the pod has a container that the rule is for, or had one that an earlier call removed.
    fn has_container_for(rule: &Rule) -> Expr {
        // The record keeps no image of a removed container. It had this rule's if this rule removed it.
        let has_line = [")", ","].map(|end| {
            cel!(
                r#"variables.record.contains("initContainers[" + name + {rest})"#,
                rest = format!("] removed ({}{end}", rule.origin)
            )
        });
        let is_removed_by_it = matches(Some(&rule.remove_init_containers), &cel!("name")) & cel::any(has_line);
        let has_image = if rule.matcher.goes_by_image() { is_removed_by_it } else { TRUE };
        let was_removed = match matches(rule.matcher.containers.as_ref(), &cel!("name")) & has_image {
            Expr::Bool(false) => FALSE,
            was_selected => cel!("variables.removedEarlier.exists(name, {was_selected})", was_selected),
        };
        cel!("variables.authoredContainers.exists(c, {selects})", selects = selects(&rule.matcher)) | was_removed
    }

    fn matches_pod(&self, rule: &Rule) -> Expr {
        let matcher = &rule.matcher;
        let labelled = |(name, values): &(String, Patterns)| {
            let label = self.before_podmend(&Key::named(&fields::LABELS, name));
            label.has_value() & matches(Some(values), &cel!("{label}.value()", label))
        };
        let fs_group = self.before_podmend(&Key::of(&fields::FS_GROUP)).has_value();
        let has_owner =
            |kinds| cel!("(size(variables.owners) > 0)") & matches(Some(kinds), &cel!("variables.owners[0].kind"));
        cel::all([
            cel::all(matcher.labels.iter().map(labelled)),
            matches(matcher.namespaces.as_ref(), &cel!("request.namespace")),
            !cel::any(matcher.except_labels.iter().map(labelled)),
            matcher.owner_kinds.as_ref().map_or(TRUE, has_owner),
            matcher.has_fs_group.map_or(TRUE, |wanted| if wanted { fs_group } else { !fs_group }),
            if matcher.narrows() { Self::has_container_for(rule) } else { TRUE },
        ])
    }

    /// The list of the ranks whose conditions hold.
    fn ranks_where(&mut self, side: Side, conditions: &[Expr]) -> Expr {
        let chunks = conditions.chunks(RULES_IN_A_VARIABLE).zip((1..).step_by(RULES_IN_A_VARIABLE));
        cel::concat(chunks.map(|(chunk, first): (_, usize)| {
            let ranks =
                cel!("{conditions}.transformList(k, holds, holds, k + {first})", conditions = cel::list(chunk), first);
            self.define(side, "matchingRules", ranks)
        }))
    }

    fn declare_namespace(&mut self, target: &Target<'_>) {
        let label =
            |name: &str, absent: &str| cel!("variables.namespaceLabels[?{name}].orValue({absent})", name, absent);
        self.declare("namespaceLabels", cel!("dyn(namespaceObject).metadata.?labels.orValue({{}})"));
        self.declare("isDryRun", label(names::MODE, "").is_in(["dry-run"]));
        let level = label(names::ENFORCE, if target.enforced_by_default { "restricted" } else { "" });
        let is_exempt = cel!(r#"object.spec.?runtimeClassName.orValue("")"#).is_in(target.exempt_runtime_classes);
        self.declare("isEnforced", level.is_in(["restricted"]) & !is_exempt);
        self.declare(
            "isRestricted",
            Expr::Bool(self.baseline.level == Level::Restricted) | cel!("variables.isEnforced"),
        );
        let pinned = label(names::ENFORCE_VERSION, "");
        let server = self.server.0;
        let is_pinned = cel!("{pinned}.matches({version})", pinned, version = r"^v1\.[0-9]{1,9}$");
        self.declare(
            "version",
            is_pinned.choose(cel!("[int({pinned}.substring(3)), {server}].min()", pinned, server), server),
        );
    }

    fn declare_pod(&mut self) {
        self.declare("labels", cel!("object.metadata.?labels.orValue({{}})"));
        self.declare("annotations", cel!("object.metadata.?annotations.orValue({{}})"));
        self.declare(
            "record",
            cel!(r#"string({record}.orValue(""))"#, record = annotation(Side::Pod, names::INJECTED)),
        );
        let is_removal = cel!("line.matches({start})", start = r"^initContainers\[[^\]]*\] removed ");
        let names = cel!(
            r#"variables.record.split("\n").map(line, {is_removal}, line.split("[")[1].split("]")[0])"#,
            is_removal
        );
        self.declare("removedEarlier", names);
        let owners = cel!("object.metadata.?ownerReferences.orValue([])");
        self.declare("owners", cel!("{owners}.filter(o, o.?controller.orValue(false)) + {owners}", owners));
        self.declare("os", cel!(r#"object.spec.?os.?name.orValue("")"#));
        let selects_windows = cel!(r#"(object.spec.?nodeSelector[?"kubernetes.io/os"].orValue("") == "windows")"#);
        self.declare("isWindows", cel!(r#"(variables.os == "windows")"#) | selects_windows);
        self.declare("initContainers", cel!("object.spec.?initContainers.orValue([])"));
        self.declare("authoredContainers", cel!("variables.initContainers + object.spec.containers"));
    }

    /// The last rule that removes the init container `c`, or 0.
    fn remover(&self) -> Expr {
        let rank_if_removes = |ranked @ (rank, rule): (usize, &Rule)| {
            (selects_in_pod(ranked) & matches(Some(&rule.remove_init_containers), &cel!("c.name")))
                .choose(rank, Expr::Int(0))
        };
        match cel::list(self.ranked_rules().map(rank_if_removes).filter(|rank| *rank != Expr::Int(0))) {
            Expr::EmptyList => Expr::Int(0),
            ranks => cel!("{ranks}.max()", ranks),
        }
    }

    pub fn removes_init_containers(&self) -> bool {
        self.remover() != Expr::Int(0)
    }

    fn declare_containers(&mut self) {
        self.declare("removers", cel!("variables.initContainers.map(c, {remover})", remover = self.remover()));
        // One that an earlier call added for a writable path only follows the container that it copies for.
        let is_recorded = cel!(r#"variables.record.contains("initContainers[" + c.name + "]=")"#);
        let is_copier = cel!("c.name.startsWith({prefix})", prefix = NAME_PREFIX) & is_recorded;
        let is_removed = Expr::Bool(self.removes_init_containers()) & cel!("(variables.removers[i] > 0)");
        let is_mended = !is_removed & !is_copier;
        let of_each = |item: &dyn Fn(&str) -> Expr| {
            let init = cel!(
                "variables.initContainers.transformList(i, c, {is_mended}, {item})",
                is_mended,
                item = item("initContainers")
            );
            cel!("{init} + object.spec.containers.transformList(i, c, {item})", init, item = item("containers"))
        };
        self.declare("containers", of_each(&|_| cel!("c")));
        self.declare("pointers", of_each(&|list| cel!("{start} + string(i)", start = format!("/spec/{list}/"))));
        self.declare("prefixes", of_each(&|list| cel!(r#"{start} + c.name + "].""#, start = format!("{list}["))));
    }

    /// Declares the variables, and returns the condition under which the pod is left alone.
    pub fn select(&mut self, target: &Target<'_>) -> Expr {
        self.declare_namespace(target);
        self.declare_pod();
        let conditions: Vec<Expr> = self.ranked_rules().map(|(_, rule)| self.matches_pod(rule)).collect();
        let ranks = self.ranks_where(Side::Pod, &conditions);
        self.declare("podRules", ranks);
        self.declare_containers();
        let conditions: Vec<Expr> = self.ranked_rules().map(selects_in_pod).collect();
        let ranks = self.ranks_where(Side::Container, &conditions);
        self.declare("containerRules", each(Side::Container, &TRUE, ranks));

        let asks = cel!(r#"({skip}.orValue("") == "true")"#, skip = annotation(Side::Pod, names::SKIP));
        cel::any([
            Expr::Bool(self.baseline.allow_skip_annotation) & asks,
            annotation(Side::Pod, names::MIRROR).has_value(),
            cel!("(size(variables.authoredContainers) > {most})", most = MAX_CONTAINERS),
            is_held(),
            any_rule(self, Side::Pod, |rule| rule.skip_pod),
        ])
    }
}
