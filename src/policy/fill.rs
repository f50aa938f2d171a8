//! The steps for securityContext fields, labels and annotations. This is `mend::fill` and `mend::non_root`.

use serde_json::Value;

use super::cel::{self, Expr, FALSE, Operand, TRUE, cel};
use super::desired::{Desired, Kind};
use super::program::{Program, Side, Step, any_container};
use super::select::any_rule;
use crate::pod::fields::{self, Definition, Merge, Type};
use crate::pod::{Key, json};
use crate::standards::rule::{OUTSIDE_USER_NAMESPACE, When};

/// The fields on which the conflicts of others depend. They are decided first, where the webhook would try again.
static FIRST: [&Definition; 4] =
    [&fields::PRIVILEGED, &fields::CAPABILITIES_ADD, &fields::RUN_AS_USER, &fields::RUN_AS_USER_NAME];

/// Says whether the container may get a field.
type Permit<'p> = &'p dyn Fn(&Program<'_>, &Key) -> Expr;

/// A default that can stop a root image is one that the baseline gives in a turn of its own.
struct Turn<'p> {
    stops_root: bool,
    permit: Permit<'p>,
    /// Whether the container's spec says that it is not root.
    is_declared: &'p Expr,
}

fn is_list(key: &Key) -> bool {
    matches!(key.field().value, Type::Ids | Type::Strings | Type::Sysctls)
}

/// Whether the list `present` lacks the item `item`.
fn lacks(merge: Merge, present: &Expr, item: &Expr) -> Expr {
    let is_same = match merge {
        Merge::Value => return FALSE,
        Merge::Set => cel!(r#"x == {item} || x == "ALL""#, item),
        Merge::ListByKey(key) => {
            cel!(r#"dyn(x)[{key}].replace("/", ".") == {item}[{key}].replace("/", ".")"#, item, key)
        }
    };
    !cel!("{present}.exists(x, {is_same})", present, is_same)
}

impl<'a> Program<'a> {
    fn plain_keys(&self) -> Vec<Key> {
        let mut keys = self.keys();
        keys.retain(|key| key.resource().is_none() && !key.is(&fields::VOLUME_MOUNTS));
        keys.sort_by_key(|key| !FIRST.contains(&key.field()));
        keys
    }

    /// Whether the setting that wins would change the pod or the container.
    fn would_change(&mut self, side: Side, desired: &Desired<'_>, kind: Kind) -> Expr {
        let key = &desired.key;
        let current = self.effective(side, key);
        let present = current.items();
        match (kind, is_list(key), key.field().merge) {
            (Kind::Override, true, _) => cel!("({present} != {value})", present, value = self.value(desired)),
            (Kind::Override, false, _) => {
                cel!("({current} != optional.of({value}))", current, value = self.value(desired))
            }
            (Kind::Default, false, _) => !current.has_value(),
            (Kind::Default, true, merge) => self.for_winner(desired, |_, setting| {
                let is_new = |item: &Value| match merge {
                    Merge::Value => cel!("(size({present}) == 0)", present),
                    _ => lacks(merge, &present, &item.to_expr()),
                };
                cel::any(json::items(&setting.value, &[]).iter().map(is_new))
            }),
        }
    }

    /// Adds the step that applies the setting that wins, if `condition` holds and nothing speaks against it.
    fn give(&mut self, side: Side, desired: &Desired<'_>, kind: Kind, condition: Expr, is_assumed: &Expr) -> Expr {
        let is_wanted = &desired.exists & condition;
        if is_wanted == FALSE {
            return FALSE;
        }
        let key = &desired.key;
        let changes = self.would_change(side, desired, kind);
        // A pod's setting is judged for each container when it goes to them.
        let allowed =
            self.for_winner(&Desired { side, ..desired.clone() }, |program, setting| program.allows(side, setting));
        let given = self.define_for(side, "gets", key, is_wanted & changes & allowed);

        let mut value = self.value(desired);
        let mut shown = self.shown(desired);
        let merges = kind == Kind::Default && key.field().merge != Merge::Value;
        if merges {
            let present = self.own(side, key).items();
            let is_new = lacks(key.field().merge, &present, &cel!("item"));
            let merged = cel!("dyn({present} + {value}.filter(item, {is_new}))", present, value, is_new);
            let is_unset = cel!("(size({present}) == 0)", present);
            shown = is_unset.choose(shown, super::record::show(key, &merged));
            value = is_unset.choose(value, merged);
        }
        let lines = self.lines(side, desired, shown, kind == Kind::Override || merges, is_assumed);
        self.steps.push(Step { side, key: key.clone(), given: given.clone(), value, lines });
        given
    }

    /// Whether the container would take the field from its pod.
    fn inherits(&self, key: &Key) -> Expr {
        Expr::Bool(key.is_inherited()) & !self.own(Side::Container, key).has_value()
    }

    /// Applies the overrides.
    pub fn force(&mut self) {
        for key in self.plain_keys() {
            let [for_pod, own] = [Side::Pod, Side::Container].map(|side| self.desired(side, Kind::Override, &key));
            let inherits = self.inherits(&key);
            let skips = self.skips(Side::Container, &key);
            let one_skips = self.define_for(Side::Pod, "oneSkips", &key, any_container(&inherits & &skips));
            self.give(Side::Pod, &for_pod, Kind::Override, !&one_skips, &FALSE);
            self.give(Side::Container, &for_pod, Kind::Override, one_skips & inherits & !skips & !&own.exists, &FALSE);
            let is_in_time = !self.is_root_after_pod_forbids(&own);
            self.give(Side::Container, &own, Kind::Override, is_in_time, &FALSE);
        }
    }

    /// Whether a container's override is UID 0 while the pod's is `runAsNonRoot`, which the webhook applies first.
    fn is_root_after_pod_forbids(&mut self, own: &Desired<'_>) -> Expr {
        if !own.key.is(&fields::RUN_AS_USER) {
            return FALSE;
        }
        let non_root = self.desired(Side::Pod, Kind::Override, &Key::of(&fields::RUN_AS_NON_ROOT));
        let is_root = self.for_winner(own, |_, setting| Expr::Bool(setting.value == 0));
        is_root & self.for_winner(&non_root, |_, setting| Expr::Bool(setting.value == true)) & non_root.exists
    }

    fn is_in_turn(&mut self, desired: &Desired<'_>, turn: &Turn<'_>) -> Expr {
        self.for_winner(desired, |_, setting| Expr::Bool(setting.stops_root == turn.stops_root))
    }

    fn fill_containers(&mut self, key: &Key, turn: &Turn<'_>) {
        let [for_pod, own] = [Side::Pod, Side::Container].map(|side| self.desired(side, Kind::Default, key));
        let is_later = cel!("({theirs} > {ours})", theirs = for_pod.rank, ours = own.rank);
        let is_same = cel!("({theirs} == {ours})", theirs = self.value(&for_pod), ours = self.value(&own));
        let is_left_to_pod = for_pod.exists & (is_later | is_same);
        // `restricted` needs ALL among the dropped capabilities, whatever an override gives.
        let adds_to_list = key.field().merge != Merge::Value && !key.is(&fields::CAPABILITIES_DROP);
        let overrides = self.desired(Side::Container, Kind::Override, key).exists;
        let is_overridden = overrides & (Expr::Bool(adds_to_list) | !cel!("variables.isRestricted"));
        let condition = self.is_in_turn(&own, turn) & !is_left_to_pod & !is_overridden & (turn.permit)(self, key);
        self.give(Side::Container, &own, Kind::Default, condition, &!turn.is_declared);
    }

    /// Sets a default on the pod, or on single containers if not all that would inherit it may.
    fn fill_pod(&mut self, key: &Key, turn: &Turn<'_>) {
        let for_pod = self.desired(Side::Pod, Kind::Default, key);
        let is_in_turn = self.is_in_turn(&for_pod, turn);
        if is_in_turn == FALSE {
            return;
        }
        let overrides = self.desired(Side::Pod, Kind::Override, key).exists;
        let is_overridden = Expr::Bool(key.field().merge != Merge::Value) & overrides;
        let inherits = self.inherits(key);
        let skips = self.skips(Side::Container, key);
        let permit = (turn.permit)(self, key);
        let is_of_use = if key.is_inherited() { any_container(inherits.clone()) } else { TRUE };
        let changes = self.would_change(Side::Pod, &for_pod, Kind::Default);
        let is_due = &for_pod.exists & is_in_turn & !is_overridden & changes & is_of_use;
        let is_due = self.define_for(Side::Pod, "lacks", key, is_due);
        let one_may_not = any_container(&inherits & (&skips | !&permit));
        let all_may = self.define_for(Side::Pod, "allMayHave", key, !one_may_not);

        let is_assumed = !turn.is_declared;
        let for_one_assumed = any_container(&inherits & &is_assumed);
        let given = self.give(Side::Pod, &for_pod, Kind::Default, &is_due & &all_may, &for_one_assumed);
        let is_refused = self.define_for(Side::Pod, "cannotHave", key, is_due & !given);
        let is_open = is_refused & inherits & !skips & permit;
        // The containers' own defaults were passed over in favour of the pod's, so they are tried now.
        let takes_own = Expr::Bool(!turn.stops_root) & all_may;
        let own = self.desired(Side::Container, Kind::Default, key);
        self.give(Side::Container, &own, Kind::Default, &is_open & &takes_own, &is_assumed);
        self.give(Side::Container, &for_pod, Kind::Default, is_open & !takes_own, &is_assumed);
    }

    fn fill(&mut self, turn: &Turn<'_>) {
        let keys = self.plain_keys();
        keys.iter().for_each(|key| self.fill_containers(key, turn));
        keys.iter().for_each(|key| self.fill_pod(key, turn));
    }

    /// Whether `restricted` requires a field of the container.
    fn requires(&self, key: &Key) -> Expr {
        let Some(stops) = key.field().stops_root else { return FALSE };
        let is_required = self.all_hold(&[When::Restricted, When::Since(stops.required_since)]);
        is_required & (Expr::Bool(!stops.waived_in_user_namespace) | self.all_hold(&[OUTSIDE_USER_NAMESPACE]))
    }

    /// Applies the defaults. Those that can stop a root image go only where the webhook would put them.
    pub fn fill_defaults(&mut self) {
        let is_privileged = self.define(Side::Container, "hasForbiddenValue", self.container_has_forbidden_value());
        let unless_privileged = |program: &Program<'_>, key: &Key| {
            let is_meant = any_rule(program, Side::Container, |rule| rule.has_default_for_some_containers(key));
            Expr::Bool(!key.can_stop_any_container()) | is_meant | !&is_privileged
        };
        self.fill(&Turn { stops_root: false, permit: &unless_privileged, is_declared: &TRUE });

        // A runAsNonRoot that an earlier call gave on an assumption is not the author's word.
        let has_assumed =
            self.define(Side::Pod, "hasAssumed", cel!(r#"variables.record.contains(", assumed non-root")"#));
        let by_author = self.of_container(&fields::RUN_AS_NON_ROOT).is(true) & !has_assumed;
        let is_declared = self.declares_user().choose(!self.declares_root(), by_author);
        let is_declared = &self.define(Side::Container, "declaresNonRoot", is_declared);
        let is_assumed =
            self.define(Side::Container, "assumedNonRoot", self.assumes_non_root() & !self.declares_root());
        let is_non_root = is_declared | &is_assumed;

        // First as if the namespace enforced, only to see whether the pod would then meet its level.
        let as_enforced = |program: &Program<'_>, key: &Key| &is_non_root | program.requires(key);
        let before = self.steps.len();
        self.fill(&Turn { stops_root: true, permit: &as_enforced, is_declared });
        let fails = self.define(Side::Container, "failsAnyway", self.container_fails());
        let is_blocked = self.define(Side::Pod, "isBlocked", self.pod_fails() | any_container(fails.clone()));
        let gains = cel!("variables.isEnforced") | !any_container(!is_non_root);
        let is_as_enforced = self.define(Side::Pod, "isMendedAsEnforced", !&is_blocked & gains);
        let enforced_steps = self.steps.split_off(before);

        let unenforced = is_declared | is_assumed & !cel!("variables.isRestricted");
        let permit = is_blocked.choose(is_declared & !fails, unenforced);
        let permit = self.define(Side::Container, "mayGetNonRootDefaults", permit);
        self.fill(&Turn { stops_root: true, permit: &|_, _| permit.clone(), is_declared });
        let cautious_steps = self.steps.split_off(before);
        self.take_either(&is_as_enforced, enforced_steps, cautious_steps);
    }

    /// Adds the first steps if a condition on the pod holds, and otherwise the second.
    fn take_either(&mut self, condition: &Expr, first: Vec<Step>, mut second: Vec<Step>) {
        for step in first {
            let is_twin = |other: &Step| {
                (other.side, &other.key, &other.value, &other.lines) == (step.side, &step.key, &step.value, &step.lines)
            };
            let twin = second.iter().position(is_twin).map_or(FALSE, |index| second.remove(index).given);
            let given = match (&step.given, twin) {
                // To pick between two whole lists costs no loop over the containers.
                (Expr::Item(first), Expr::Item(second)) => Expr::Item(
                    self.define_for(Side::Pod, "gets", &step.key, condition.choose(&**first, *second)).into(),
                ),
                (first, second) => condition.choose(first, second),
            };
            self.steps.push(Step { given, ..step });
        }
        for step in second {
            self.steps.push(Step { given: !condition & &step.given, ..step });
        }
    }
}
