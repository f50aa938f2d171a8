//! The variables that every policy starts with: the namespace, the rules that match, and the containers to mend.

use super::Target;
use super::cel::{self, FALSE, TRUE};
use super::desired::Kind;
use super::program::{Program, Side};
use crate::baseline::{Matcher, Patterns, Rule};
use crate::mend;
use crate::namespace::hold::{MAX_NAME, MIN_SCHEDULE_DIGITS};
use crate::pod::writable::NAME_PREFIX;
use crate::pod::{Key, MAX_CONTAINERS, fields, names};
use crate::standards::Level;

/// How many rules one variable tries. Each variable has a limit of its own on its length and on its cost.
const RULES_IN_A_VARIABLE: usize = 100;

fn matches(patterns: Option<&Patterns>, text: &str) -> String {
    patterns.map_or_else(
        || TRUE.to_owned(),
        |patterns| match patterns.names() {
            Some(names) if names.is_empty() => FALSE.to_owned(),
            Some(names) => format!("({text} in {})", cel::strings(names)),
            None => format!("{text}.matches({})", cel::string(&patterns.regex())),
        },
    )
}

fn selects(matcher: &Matcher) -> String {
    cel::all([
        matches(matcher.containers.as_ref(), "c.name"),
        matches(matcher.images.as_ref(), "c.?image.orValue(\"\")"),
    ])
}

/// Whether one of the rules that `test` picks is among the ranks in a list.
pub fn any_rule(program: &Program<'_>, side: Side, test: impl Fn(&Rule) -> bool) -> String {
    let ranks: Vec<usize> = program.ranked_rules().filter(|(_, rule)| test(rule)).map(|(rank, _)| rank).collect();
    if ranks.is_empty() { FALSE.to_owned() } else { format!("{}.exists(r, r in {})", rules(side), cel::list(ranks)) }
}

/// The ranks of the rules for the pod or the container, in ascending order.
pub fn rules(side: Side) -> &'static str {
    if side == Side::Pod { "variables.podRules" } else { "variables.containerRules[i]" }
}

/// Whether the namespace holds the pod's workload, as in `Holds::on`.
fn is_held() -> String {
    let holds = format!("dyn(namespaceObject).metadata.?annotations[?{}]", cel::string(names::HOLD));
    let kind = "variables.owners[0].kind";
    let name = "variables.owners[0].name";
    let stem = format!(r#"{name}.substring(0, {name}.lastIndexOf("-"))"#);
    let hash = format!("object.metadata.?labels[?{}]", cel::string(names::POD_TEMPLATE_HASH));
    let is_direct = format!(r#"(held.trim() == {kind} + "/" + {name})"#);
    let is_deployment = cel::all([
        format!(r#"({kind} == "ReplicaSet")"#),
        format!("{hash}.hasValue()"),
        format!(r#"{name}.endsWith("-" + {hash}.value())"#),
        cel::any([
            format!(r#"(held.trim() == "Deployment/" + {stem})"#),
            format!(r#"(size({name}) == {MAX_NAME} && held.trim().startsWith("Deployment/" + {stem}))"#),
        ]),
    ]);
    let is_cron_job = cel::all([
        format!(r#"({kind} == "Job")"#),
        format!(r#"{name}.matches("-[0-9]{{{MIN_SCHEDULE_DIGITS},}}$")"#),
        format!(r#"(held.trim() == "CronJob/" + {stem})"#),
    ]);
    cel::all([
        format!("{holds}.hasValue()"),
        "(size(variables.owners) > 0)".to_owned(),
        format!("!({} in variables.annotations)", cel::string(names::IGNORE_HOLD)),
        format!(r#"{holds}.value().split(",").exists(held, {})"#, cel::any([is_direct, is_deployment, is_cron_job])),
    ])
}

impl<'a> Program<'a> {
    /// The baseline's own defaults have rank 0, and a later rank wins.
    pub fn ranked_rules(&self) -> impl Iterator<Item = (usize, &'a Rule)> + use<'a> {
        (1..).zip(&self.baseline.rules)
    }

    /// A field of the pod as its author wrote it, so that a second call matches the same rules as the first.
    fn before_podmend(&self, key: &Key) -> String {
        let present = super::program::authored(Side::Pod, key);
        let settings = self.all_settings(Side::Pod).filter(|(_, _, setting)| setting.key == *key);
        // Anyone can write a record, so a line counts only if it is true and this baseline could have written it.
        let undone = settings.map(|(kind, _, setting)| {
            let start = format!("(?m)^\\Q{key}={} ({}\\E", mend::show(key, &setting.value), setting.origin);
            let line = |end: &str| cel::string(&format!("{start}{end}"));
            let was = format!("variables.record.find({}).split(\", was \")", line(", was [^,)\"]*"));
            let replaced = format!("{was}.transformList(k, part, k == 1, optional.of(dyn(part)))");
            let added = cel::choose(
                &format!("variables.record.matches({})", line(r"(, in template)?\)")),
                "[optional.none()]",
                "[]",
            );
            let earlier = cel::concat([added].into_iter().chain((kind == Kind::Override).then_some(replaced)));
            cel::choose(&format!("({present} == optional.of({}))", cel::value(&setting.value)), &earlier, "[]")
        });
        match cel::concat(undone) {
            none if none == "[]" => present,
            undone => format!("(variables.record == \"\" ? {present} : ({undone} + [{present}])[0])"),
        }
    }

    /// Whether the pod has a container that the rule is for, or had one that an earlier call removed.
    fn has_container_for(rule: &Rule) -> String {
        // The record keeps no image of a removed container. It had this rule's if this rule removed it.
        let has_line = [")", ","].map(|end| {
            let rest = cel::string(&format!("] removed ({}{end}", rule.origin));
            format!("variables.record.contains(\"initContainers[\" + name + {rest})")
        });
        let is_removed_by_it = cel::all([matches(Some(&rule.remove_init_containers), "name"), cel::any(has_line)]);
        let has_image = if rule.matcher.images.is_some() { is_removed_by_it } else { TRUE.to_owned() };
        let was_selected = cel::all([matches(rule.matcher.containers.as_ref(), "name"), has_image]);
        let removed = (was_selected != FALSE).then(|| format!("variables.removedEarlier.exists(name, {was_selected})"));
        cel::any(
            [format!("variables.authoredContainers.exists(c, {})", selects(&rule.matcher))].into_iter().chain(removed),
        )
    }

    fn matches_pod(&self, rule: &Rule) -> String {
        let matcher = &rule.matcher;
        let labelled = |(name, values): &(String, Patterns)| {
            let label = self.before_podmend(&Key::named(&fields::LABELS, name));
            cel::all([cel::has(&label), matches(Some(values), &format!("{label}.value()"))])
        };
        let fs_group = cel::has(&self.before_podmend(&Key::of(&fields::FS_GROUP)));
        let has_owner =
            |kinds| cel::all(["(size(variables.owners) > 0)", &matches(Some(kinds), "variables.owners[0].kind")]);
        let others = [
            Some(matches(matcher.namespaces.as_ref(), "request.namespace")),
            Some(cel::not(&cel::any(matcher.except_labels.iter().map(labelled)))),
            matcher.owner_kinds.as_ref().map(has_owner),
            matcher.has_fs_group.map(|wanted| if wanted { fs_group } else { cel::not(&fs_group) }),
            matcher.narrows().then(|| Self::has_container_for(rule)),
        ];
        cel::all(matcher.labels.iter().map(labelled).chain(others.into_iter().flatten()))
    }

    /// The list of the ranks whose conditions hold.
    fn ranks_where(&mut self, side: Side, conditions: &[String]) -> String {
        let chunks = conditions.chunks(RULES_IN_A_VARIABLE).zip((1..).step_by(RULES_IN_A_VARIABLE));
        cel::concat(chunks.map(|(chunk, first): (_, usize)| {
            self.define(
                side,
                "matchingRules",
                format!("{}.transformList(k, holds, holds, k + {first})", cel::list(chunk)),
            )
        }))
    }

    fn declare_namespace(&mut self, target: &Target<'_>) {
        let label = |name: &str| format!("variables.namespaceLabels[?{}]", cel::string(name));
        self.declare("namespaceLabels", "dyn(namespaceObject).metadata.?labels.orValue({})");
        self.declare("isDryRun", format!("{}.orValue(\"\") == \"dry-run\"", label(names::MODE)));
        let unlabelled = cel::string(if target.enforced_by_default { "restricted" } else { "" });
        let enforces = format!("({}.orValue({unlabelled}) == \"restricted\")", label(names::ENFORCE));
        let is_exempt =
            |class: &String| format!("(object.spec.?runtimeClassName.orValue(\"\") == {})", cel::string(class));
        let is_exempt = cel::any(target.exempt_runtime_classes.iter().map(is_exempt));
        self.declare("isEnforced", cel::all([enforces, cel::not(&is_exempt)]));
        self.declare(
            "isRestricted",
            if self.baseline.level == Level::Restricted { TRUE } else { "variables.isEnforced" },
        );
        let pinned = label(names::ENFORCE_VERSION);
        let server = self.server.0;
        let is_pinned =
            format!("{} && {pinned}.value().matches({})", cel::has(&pinned), cel::string(r"^v1\.[0-9]{1,9}$"));
        self.declare(
            "version",
            format!("{is_pinned} ? [int({pinned}.value().substring(3)), {server}].min() : {server}"),
        );
    }

    fn declare_pod(&mut self) {
        for map in ["labels", "annotations"] {
            self.declare(map, format!("object.metadata.?{map}.orValue({{}})"));
        }
        self.declare(
            "record",
            format!("string(variables.annotations[?{}].orValue(\"\"))", cel::string(names::INJECTED)),
        );
        let is_removal = cel::string(r"^initContainers\[[^\]]*\] removed ");
        self.declare("removedEarlier", format!("variables.record.split(\"\\n\").map(line, line.matches({is_removal}), line.split(\"[\")[1].split(\"]\")[0])"));
        let references = "object.metadata.?ownerReferences.orValue([])";
        self.declare("owners", format!("{references}.filter(o, o.?controller.orValue(false)) + {references}"));
        self.declare("os", "object.spec.?os.?name.orValue(\"\")");
        self.declare(
            "isWindows",
            "variables.os == \"windows\" || object.spec.?nodeSelector[?\"kubernetes.io/os\"].orValue(\"\") == \"windows\"",
        );
        self.declare("initContainers", "object.spec.?initContainers.orValue([])");
        self.declare("authoredContainers", "variables.initContainers + object.spec.containers");
    }

    /// The last rule that removes the init container `c`, or 0.
    fn remover(&self) -> String {
        let removers = self.ranked_rules().filter_map(|(rank, rule)| {
            let is_named = matches(Some(&rule.remove_init_containers), "c.name");
            let removes = cel::all([format!("({rank} in variables.podRules)"), selects(&rule.matcher), is_named]);
            (removes != FALSE).then(|| cel::choose(&removes, &rank.to_string(), "0"))
        });
        let removers: Vec<String> = removers.collect();
        if removers.is_empty() { "0".to_owned() } else { format!("{}.max()", cel::list(removers)) }
    }

    pub fn removes_init_containers(&self) -> bool {
        self.remover() != "0"
    }

    fn declare_containers(&mut self) {
        self.declare("removers", format!("variables.initContainers.map(c, {})", self.remover()));
        // One that an earlier call added for a writable path only follows the container that it copies for.
        let is_copier = format!(
            "(c.name.startsWith({}) && variables.record.contains(\"initContainers[\" + c.name + \"]=\"))",
            cel::string(NAME_PREFIX)
        );
        let stays = if self.removes_init_containers() { "(variables.removers[i] == 0)" } else { TRUE };
        let is_mended = cel::all([stays, &cel::not(&is_copier)]);
        for (name, of_init, of_others) in [
            ("containers", "c", "c"),
            ("pointers", "\"/spec/initContainers/\" + string(i)", "\"/spec/containers/\" + string(i)"),
            ("prefixes", "\"initContainers[\" + c.name + \"].\"", "\"containers[\" + c.name + \"].\""),
        ] {
            let init = format!("variables.initContainers.transformList(i, c, {is_mended}, {of_init})");
            self.declare(name, format!("{init} + object.spec.containers.transformList(i, c, {of_others})"));
        }
    }

    /// Declares the variables, and returns the condition under which the pod is left alone.
    pub fn select(&mut self, target: &Target<'_>) -> String {
        self.declare_namespace(target);
        self.declare_pod();
        let conditions: Vec<String> = self.ranked_rules().map(|(_, rule)| self.matches_pod(rule)).collect();
        let ranks = self.ranks_where(Side::Pod, &conditions);
        self.declare("podRules", ranks);
        self.declare_containers();
        let for_container = |(rank, rule): (usize, &Rule)| {
            cel::all([format!("({rank} in variables.podRules)"), selects(&rule.matcher)])
        };
        let conditions: Vec<String> = self.ranked_rules().map(for_container).collect();
        let ranks = self.ranks_where(Side::Container, &conditions);
        self.declare("containerRules", super::program::each(Side::Container, TRUE, &ranks));

        let asks = format!("(variables.annotations[?{}].orValue(\"\") == \"true\")", cel::string(names::SKIP));
        cel::any([
            cel::all([self.baseline.allow_skip_annotation.to_string(), asks]),
            format!("({} in variables.annotations)", cel::string(names::MIRROR)),
            format!("(size(variables.authoredContainers) > {MAX_CONTAINERS})"),
            is_held(),
            any_rule(self, Side::Pod, |rule| rule.skip_pod),
        ])
    }
}
