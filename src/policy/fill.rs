//! The steps for securityContext fields, labels and annotations. This is `mend::fill` and `mend::non_root`.

use serde_json::Value;

use super::cel::{self, FALSE, TRUE};
use super::desired::{Desired, Kind};
use super::program::{Program, Side, Step, any_container};
use super::select::any_rule;
use crate::pod::fields::{self, Definition, Merge, Type};
use crate::pod::{Key, json};

/// The fields on which the conflicts of others depend. They are decided first, where the webhook would try again.
static FIRST: [&Definition; 4] =
    [&fields::PRIVILEGED, &fields::CAPABILITIES_ADD, &fields::RUN_AS_USER, &fields::RUN_AS_USER_NAME];

/// Says whether the container may get a field.
type Permit<'p> = &'p dyn Fn(&Program<'_>, &Key) -> String;

/// A default that can stop a root image is one that the baseline gives in a turn of its own.
struct Turn<'p> {
    stops_root: bool,
    permit: Permit<'p>,
    /// Whether the container's spec says that it is not root.
    is_declared: &'p str,
}

fn is_list(key: &Key) -> bool {
    matches!(key.field().value, Type::Ids | Type::Strings | Type::Sysctls)
}

/// Whether the list `present` lacks the item `item`.
fn lacks(merge: Merge, present: &str, item: &str) -> String {
    match merge {
        Merge::Value => FALSE.to_owned(),
        Merge::Set => format!("!{present}.exists(x, x == {item} || x == \"ALL\")"),
        Merge::ListByKey(key) => {
            format!("!{present}.exists(x, x.{key}.replace(\"/\", \".\") == {item}.{key}.replace(\"/\", \".\"))")
        }
    }
}

impl<'a> Program<'a> {
    fn plain_keys(&self) -> Vec<Key> {
        let mut keys = self.keys();
        keys.retain(|key| key.resource().is_none() && !key.is(&fields::VOLUME_MOUNTS));
        keys.sort_by_key(|key| !FIRST.contains(&key.field()));
        keys
    }

    /// Whether the setting that wins would change the pod or the container.
    fn would_change(&mut self, side: Side, desired: &Desired<'_>, kind: Kind) -> String {
        let key = &desired.key;
        let current = self.effective(side, &desired.key);
        let present = cel::items(&current);
        match (kind, is_list(key), key.field().merge) {
            (Kind::Override, true, _) => format!("({present} != {})", self.value(desired)),
            (Kind::Override, false, _) => format!("({current} != optional.of({}))", self.value(desired)),
            (Kind::Default, false, _) => cel::not(&cel::has(&current)),
            (Kind::Default, true, merge) => self.for_winner(desired, |_, setting| {
                let items = json::items(&setting.value, &[]).iter();
                let is_new = |item: &Value| match merge {
                    Merge::Value => format!("(size({present}) == 0)"),
                    _ => lacks(merge, &present, &cel::value(item)),
                };
                cel::any(items.map(is_new))
            }),
        }
    }

    /// Adds the step that applies the setting that wins, if `condition` holds and nothing speaks against it.
    fn give(&mut self, side: Side, desired: &Desired<'_>, kind: Kind, condition: &str, is_assumed: &str) -> String {
        if cel::all([&desired.exists, condition]) == FALSE {
            return FALSE.to_owned();
        }
        let key = &desired.key;
        let changes = self.would_change(side, desired, kind);
        // A pod's setting is judged for each container when it goes to them.
        let allowed =
            self.for_winner(&Desired { side, ..desired.clone() }, |program, setting| program.allows(side, setting));
        let given = self.define_for(side, "gets", key, cel::all([&desired.exists, condition, &changes, &allowed]));

        let mut value = self.value(desired);
        let mut shown = self.shown(desired);
        let merges = kind == Kind::Default && key.field().merge != Merge::Value;
        if merges {
            let present = cel::items(&self.own(side, key));
            let merged =
                format!("dyn({present} + {value}.filter(item, {}))", lacks(key.field().merge, &present, "item"));
            let is_unset = format!("(size({present}) == 0)");
            shown = cel::choose(&is_unset, &shown, &super::record::show(key, &merged));
            value = cel::choose(&is_unset, &value, &merged);
        }
        let lines = self.lines(side, desired, &shown, kind == Kind::Override || merges, is_assumed);
        self.steps.push(Step { side, key: key.clone(), given: given.clone(), value, lines });
        given
    }

    /// Whether the container would take the field from its pod.
    fn inherits(&self, key: &Key) -> String {
        if key.is_inherited() { cel::not(&cel::has(&self.own(Side::Container, key))) } else { FALSE.to_owned() }
    }

    /// Applies the overrides.
    pub fn force(&mut self) {
        for key in self.plain_keys() {
            let [for_pod, own] = [Side::Pod, Side::Container].map(|side| self.desired(side, Kind::Override, &key));
            let inherits = self.inherits(&key);
            let skips = self.skips(Side::Container, &key);
            let one_skips = self.define_for(Side::Pod, "oneSkips", &key, any_container(&cel::all([&inherits, &skips])));
            self.give(Side::Pod, &for_pod, Kind::Override, &cel::not(&one_skips), FALSE);
            let is_open = cel::all([one_skips, inherits, cel::not(&skips), cel::not(&own.exists)]);
            self.give(Side::Container, &for_pod, Kind::Override, &is_open, FALSE);
            let is_in_time = cel::not(&self.is_root_after_pod_forbids(&own));
            self.give(Side::Container, &own, Kind::Override, &is_in_time, FALSE);
        }
    }

    /// Whether a container's override is UID 0 while the pod's is `runAsNonRoot`, which the webhook applies first.
    fn is_root_after_pod_forbids(&mut self, own: &Desired<'_>) -> String {
        if !own.key.is(&fields::RUN_AS_USER) {
            return FALSE.to_owned();
        }
        let non_root = self.desired(Side::Pod, Kind::Override, &Key::of(&fields::RUN_AS_NON_ROOT));
        let is_root = self.for_winner(own, |_, setting| (setting.value == 0).to_string());
        cel::all([is_root, self.for_winner(&non_root, |_, setting| setting.value.to_string()), non_root.exists])
    }

    fn is_in_turn(&mut self, desired: &Desired<'_>, turn: &Turn<'_>) -> String {
        self.for_winner(desired, |_, setting| (setting.stops_root == turn.stops_root).to_string())
    }

    fn fill_containers(&mut self, key: &Key, turn: &Turn<'_>) {
        let [for_pod, own] = [Side::Pod, Side::Container].map(|side| self.desired(side, Kind::Default, key));
        let is_left_to_pod = match for_pod.exists.as_str() {
            FALSE => FALSE.to_owned(),
            exists => {
                let theirs = self.value(&for_pod);
                let ours = self.value(&own);
                cel::all([exists, &format!("({} > {} || {theirs} == {ours})", for_pod.rank, own.rank)])
            }
        };
        // `restricted` needs ALL among the dropped capabilities, whatever an override gives.
        let adds_to_list = key.field().merge != Merge::Value && !key.is(&fields::CAPABILITIES_DROP);
        let overrides = self.desired(Side::Container, Kind::Override, key).exists;
        let is_overridden = cel::all([overrides.as_str(), if adds_to_list { TRUE } else { "!variables.isRestricted" }]);
        let condition = [
            self.is_in_turn(&own, turn),
            cel::not(&is_left_to_pod),
            cel::not(&is_overridden),
            (turn.permit)(self, key),
        ];
        self.give(Side::Container, &own, Kind::Default, &cel::all(condition), &cel::not(turn.is_declared));
    }

    /// Sets a default on the pod, or on single containers if not all that would inherit it may.
    fn fill_pod(&mut self, key: &Key, turn: &Turn<'_>) {
        let for_pod = self.desired(Side::Pod, Kind::Default, key);
        let is_in_turn = self.is_in_turn(&for_pod, turn);
        if is_in_turn == FALSE {
            return;
        }
        let overrides = self.desired(Side::Pod, Kind::Override, key).exists;
        let is_overridden = cel::all([(key.field().merge != Merge::Value).to_string(), overrides]);
        let inherits = self.inherits(key);
        let skips = self.skips(Side::Container, key);
        let permit = (turn.permit)(self, key);
        let is_of_use = if key.is_inherited() { any_container(&inherits) } else { TRUE.to_owned() };
        let changes = self.would_change(Side::Pod, &for_pod, Kind::Default);
        let is_due = cel::all([for_pod.exists.clone(), is_in_turn, cel::not(&is_overridden), changes, is_of_use]);
        let is_due = self.define_for(Side::Pod, "lacks", key, is_due);
        let one_may_not = any_container(&cel::all([&inherits, &cel::any([&skips, &cel::not(&permit)])]));
        let all_may = self.define_for(Side::Pod, "allMayHave", key, cel::not(&one_may_not));

        let is_assumed = cel::not(turn.is_declared);
        let for_one_assumed = any_container(&cel::all([&inherits, &is_assumed]));
        let given = self.give(Side::Pod, &for_pod, Kind::Default, &cel::all([&is_due, &all_may]), &for_one_assumed);
        let is_refused = self.define_for(Side::Pod, "cannotHave", key, cel::all([is_due, cel::not(&given)]));
        let is_open = cel::all([is_refused, inherits, cel::not(&skips), permit]);
        // The containers' own defaults were passed over in favour of the pod's, so they are tried now.
        let takes_own = cel::all([&(!turn.stops_root).to_string(), &all_may]);
        let own = self.desired(Side::Container, Kind::Default, key);
        self.give(Side::Container, &own, Kind::Default, &cel::all([&is_open, &takes_own]), &is_assumed);
        self.give(Side::Container, &for_pod, Kind::Default, &cel::all([is_open, cel::not(&takes_own)]), &is_assumed);
    }

    fn fill(&mut self, turn: &Turn<'_>) {
        let keys = self.plain_keys();
        keys.iter().for_each(|key| self.fill_containers(key, turn));
        keys.iter().for_each(|key| self.fill_pod(key, turn));
    }

    /// Whether `restricted` requires a field of the container.
    fn requires(&self, key: &Key) -> String {
        key.field().stops_root.map_or(FALSE.to_owned(), |stops| {
            let is_waived = cel::all([stops.waived_in_user_namespace.to_string(), self.allows_root()]);
            cel::all(["variables.isRestricted".to_owned(), self.since(stops.required_since), cel::not(&is_waived)])
        })
    }

    /// Applies the defaults. Those that can stop a root image go only where the webhook would put them.
    pub fn fill_defaults(&mut self) {
        let is_privileged = self.define(Side::Container, "hasForbiddenValue", self.container_has_forbidden_value());
        let unless_privileged = |program: &Program<'_>, key: &Key| {
            let is_meant = any_rule(program, Side::Container, |rule| rule.has_default_for_some_containers(key));
            cel::any([(!key.can_stop_any_container()).to_string(), is_meant, cel::not(&is_privileged)])
        };
        self.fill(&Turn { stops_root: false, permit: &unless_privileged, is_declared: TRUE });

        // A runAsNonRoot that an earlier call gave on an assumption is not the author's word.
        self.declare("hasAssumed", "variables.record.contains(\", assumed non-root\")");
        let by_author = cel::all([&self.runs_as_non_root(), "!variables.hasAssumed"]);
        let is_declared = cel::choose(&self.declares_user(), &cel::not(&self.declares_root()), &by_author);
        let is_declared = &self.define(Side::Container, "declaresNonRoot", is_declared);
        let is_assumed = cel::all([self.assumes_non_root(), cel::not(&self.declares_root())]);
        let is_assumed = self.define(Side::Container, "assumedNonRoot", is_assumed);
        let is_non_root = cel::any([is_declared, &is_assumed]);

        // First as if the namespace enforced, only to see whether the pod would then meet its level.
        let as_enforced = |program: &Program<'_>, key: &Key| cel::any([is_non_root.clone(), program.requires(key)]);
        let before = self.steps.len();
        self.fill(&Turn { stops_root: true, permit: &as_enforced, is_declared });
        let fails = self.define(Side::Container, "failsAnyway", self.container_fails());
        let is_blocked = self.define(Side::Pod, "isBlocked", cel::any([self.pod_fails(), any_container(&fails)]));
        let all_non_root = cel::not(&any_container(&cel::not(&is_non_root)));
        let is_forced = self.define(Side::Pod, "gainsByDefaults", cel::any(["variables.isEnforced", &all_non_root]));
        let is_as_enforced = cel::all([&cel::not(&is_blocked), &is_forced]);
        let enforced_steps = self.steps.split_off(before);

        let unenforced = cel::any([is_declared, &cel::all([&is_assumed, "!variables.isRestricted"])]);
        let permit = cel::choose(&is_blocked, &cel::all([is_declared, &cel::not(&fails)]), &unenforced);
        let permit = self.define(Side::Container, "mayGetNonRootDefaults", permit);
        self.fill(&Turn { stops_root: true, permit: &|_, _| permit.clone(), is_declared });
        let cautious_steps = self.steps.split_off(before);
        self.take_either(&is_as_enforced, enforced_steps, cautious_steps);
    }

    /// Adds the first steps if a condition on the pod holds, and otherwise the second.
    fn take_either(&mut self, condition: &str, first: Vec<Step>, mut second: Vec<Step>) {
        let condition = self.define(Side::Pod, "isMendedAsEnforced", condition.to_owned());
        for mut step in first {
            let is_twin = |other: &Step| {
                (other.side, &other.key, &other.value, &other.lines) == (step.side, &step.key, &step.value, &step.lines)
            };
            let twin = second.iter().position(is_twin).map(|index| second.remove(index).given);
            step.given = self.either_variable(&step, &condition, twin.as_deref().unwrap_or(FALSE));
            self.steps.push(step);
        }
        for step in second {
            self.steps.push(Step { given: cel::all([cel::not(&condition), step.given]), ..step });
        }
    }

    /// The condition of a step, or else another. For containers it picks between two whole lists, which costs no loop.
    fn either_variable(&mut self, step: &Step, condition: &str, otherwise: &str) -> String {
        match step.given.strip_suffix("[i]").zip(otherwise.strip_suffix("[i]")) {
            Some((first, second)) => {
                self.define_for(Side::Pod, "gets", &step.key, cel::choose(condition, first, second)) + "[i]"
            }
            None => cel::choose(condition, &step.given, otherwise),
        }
    }
}
