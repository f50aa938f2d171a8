//! The steps for requests and limits. This is `mend::size`, for a pod that has no amounts of its own as a whole.

use serde_json::Value;

use super::cel::{self, Expr, FALSE, Operand, cel};
use super::desired::{Desired, Kind};
use super::program::{Program, Side, Step, authored};
use crate::mend::OVERCOMMITTABLE;
use crate::pod::{Key, fields};

/// The request or the limit of one resource.
struct Half<'a> {
    default: Desired<'a>,
    forced: Desired<'a>,
    /// The optional amount that the container came with.
    current: Expr,
    /// Whether a new amount is wanted.
    is_wanted: Expr,
    amount: Expr,
}

impl Half<'_> {
    /// The optional amount if the new one is set, or else the present one.
    fn with_new(&self, is_set: bool) -> Expr {
        let is_new = Expr::Bool(is_set) & &self.is_wanted;
        is_new.choose(cel!("optional.of({amount})", amount = self.amount), &self.current)
    }
}

/// A number that is below, at or above zero as the first amount is to the second.
fn compare(a: &Expr, b: &Expr) -> Expr {
    cel!("quantity({a}).compareTo(quantity({b}))", a, b)
}

impl<'a> Program<'a> {
    /// What `part` makes of the override if there is one, and else of the default.
    fn of_half(
        &mut self,
        default: &Desired<'_>,
        forced: &Desired<'_>,
        part: impl Fn(&mut Self, &Desired<'_>) -> Expr,
    ) -> Expr {
        match (default.candidates.is_empty(), forced.candidates.is_empty()) {
            (_, true) => part(self, default),
            (true, _) => part(self, forced),
            _ => forced.exists.choose(part(self, forced), part(self, default)),
        }
    }

    fn half(&mut self, key: &Key) -> Half<'a> {
        let [default, forced] = [Kind::Default, Kind::Override].map(|kind| self.desired(Side::Container, kind, key));
        let amount = self.of_half(&default, &forced, |program, desired| {
            let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            program.for_winner(desired, |_, setting| Value::from(as_text(&setting.value)).to_expr())
        });
        let current = authored(Side::Container, key);
        let lacks = &default.exists & !current.has_value();
        let order = compare(&cel!("{current}.value()", current), &amount);
        let differs = !current.has_value() | cel!("({order} != 0)", order);
        let has_pod_resources =
            self.define(Side::Pod, "hasPodResources", cel!("size(object.spec.?resources.orValue({{}})) > 0"));
        let is_wanted = !has_pod_resources & forced.exists.choose(differs, lacks);
        let is_wanted = self.define_for(Side::Container, "wants", key, is_wanted);
        Half { default, forced, current, is_wanted, amount }
    }

    /// Whether the API server accepts these two optional amounts of a resource.
    fn fits(&self, name: &str, request: &Expr, limit: &Expr) -> Expr {
        let most = cel!("{limit}.value()", limit);
        let order = compare(&cel!("{request}.orValue({most})", request, most), &most);
        if OVERCOMMITTABLE.contains(&name) {
            return !limit.has_value() | cel!("({order} <= 0)", order);
        }
        let others =
            ["cpu", "memory"].map(|other| [&fields::REQUESTS, &fields::LIMITS].map(|field| Key::named(field, other)));
        let has_other = cel::any(others.as_flattened().iter().map(|key| self.own(Side::Container, key).has_value()));
        limit.has_value() & cel!("({order} == 0)", order) & (Expr::Bool(!name.starts_with("hugepages-")) | has_other)
    }

    fn push_half(&mut self, half: &Half<'_>, given: Expr) {
        let lines = self.of_half(&half.default, &half.forced, |program, desired| {
            let shown = program.shown(desired);
            program.lines(Side::Container, desired, shown, !half.forced.candidates.is_empty(), &FALSE)
        });
        let key = half.default.key.clone();
        let value = half.amount.clone();
        if given != FALSE {
            self.steps.push(Step { side: Side::Container, key, given, value, lines });
        }
    }

    /// `is_simple` if the baseline has only default requests.
    fn size_resource(&mut self, name: &str, is_simple: bool) {
        let [request, limit] = [&fields::REQUESTS, &fields::LIMITS].map(|field| self.half(&Key::named(field, name)));
        let key = &request.default.key;
        if is_simple && OVERCOMMITTABLE.contains(&name) {
            // A container with a limit has a request by now, so one that lacks a request has no limit to pass.
            return self.push_half(&request, request.is_wanted.clone());
        }
        let fits =
            |with_request, with_limit| self.fits(name, &request.with_new(with_request), &limit.with_new(with_limit));
        let both = fits(true, true);
        let request_alone = &request.is_wanted & fits(true, false);
        let limit_alone = &limit.is_wanted & fits(false, true);
        let both = self.define_for(Side::Container, "fitsBoth", key, both);
        let request_goes_first = &request.forced.exists | !&limit.forced.exists;
        let only_request = &request_alone & (&request_goes_first | !&limit_alone);
        let only_limit = limit_alone & (!request_goes_first | !request_alone);
        for (half, is_given_alone) in [(&request, only_request), (&limit, only_limit)] {
            let given = self.define_for(Side::Container, "gets", key, &half.is_wanted & (&both | is_given_alone));
            self.push_half(half, given);
        }
    }

    /// Applies every request and limit.
    pub fn size(&mut self) {
        let keys = self.keys();
        let mut names: Vec<&str> = keys.iter().filter_map(|key| Some(key.resource()?.1)).collect();
        // Huge pages need one of the others beside them.
        names.sort_by_key(|name| (!OVERCOMMITTABLE.contains(name), *name));
        names.dedup();
        let mut overrides =
            self.settings(Side::Container, Kind::Override).into_iter().flat_map(|(_, settings)| settings);
        let is_simple = !overrides.any(|setting| setting.key.resource().is_some())
            && keys.iter().all(|key| {
                key.resource().is_none() || key.request().is_some_and(|name| OVERCOMMITTABLE.contains(&name))
            });
        names.into_iter().for_each(|name| self.size_resource(name, is_simple));
    }
}
