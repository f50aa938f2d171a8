//! The steps for requests and limits. This is `mend::size`, for a pod that has no amounts of its own as a whole.

use serde_json::Value;

use super::cel::{self, FALSE, TRUE};
use super::desired::{Desired, Kind};
use super::program::{Program, Side, Step, authored};
use crate::mend::OVERCOMMITTABLE;
use crate::pod::{Key, fields};

/// The request or the limit of one resource.
struct Half<'a> {
    default: Desired<'a>,
    forced: Desired<'a>,
    /// The optional amount that the container came with.
    current: String,
    /// Whether a new amount is wanted.
    is_wanted: String,
    amount: String,
}

impl Half<'_> {
    /// The optional amount if the new one is set, or else the present one.
    fn with_new(&self, is_set: bool) -> String {
        cel::choose(
            if is_set { &self.is_wanted } else { FALSE },
            &format!("optional.of({})", self.amount),
            &self.current,
        )
    }
}

fn compare(a: &str, operator: &str, b: &str) -> String {
    format!("(quantity({a}).compareTo(quantity({b})) {operator} 0)")
}

impl<'a> Program<'a> {
    /// What `part` makes of the override if there is one, and else of the default.
    fn of_half(
        &mut self,
        default: &Desired<'_>,
        forced: &Desired<'_>,
        part: impl Fn(&mut Self, &Desired<'_>) -> String,
    ) -> String {
        match (default.candidates.is_empty(), forced.candidates.is_empty()) {
            (_, true) => part(self, default),
            (true, _) => part(self, forced),
            _ => cel::choose(&forced.exists, &part(self, forced), &part(self, default)),
        }
    }

    fn half(&mut self, key: &Key) -> Half<'a> {
        let [default, forced] = [Kind::Default, Kind::Override].map(|kind| self.desired(Side::Container, kind, key));
        let amount = self.of_half(&default, &forced, |program, desired| {
            let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            program.for_winner(desired, |_, setting| cel::value(&as_text(&setting.value).into()))
        });
        let current = authored(Side::Container, key);
        let lacks = cel::all([&default.exists, &cel::not(&cel::has(&current))]);
        let differs = cel::any([cel::not(&cel::has(&current)), compare(&format!("{current}.value()"), "!=", &amount)]);
        let is_wanted = cel::all(["!variables.hasPodResources", &cel::choose(&forced.exists, &differs, &lacks)]);
        let is_wanted = self.define_for(Side::Container, "wants", key, is_wanted);
        Half { default, forced, current, is_wanted, amount }
    }

    /// Whether the API server accepts these two optional amounts of a resource.
    fn fits(&self, name: &str, request: &str, limit: &str) -> String {
        let amounts =
            |operator| compare(&format!("{request}.orValue({limit}.value())"), operator, &format!("{limit}.value()"));
        if OVERCOMMITTABLE.contains(&name) {
            return cel::any([cel::not(&cel::has(limit)), amounts("<=")]);
        }
        let others =
            ["cpu", "memory"].map(|other| [&fields::REQUESTS, &fields::LIMITS].map(|field| Key::named(field, other)));
        let has_other = cel::any(others.as_flattened().iter().map(|key| cel::has(&self.own(Side::Container, key))));
        cel::all([
            cel::has(limit).as_str(),
            &amounts("=="),
            if name.starts_with("hugepages-") { &has_other } else { TRUE },
        ])
    }

    fn push_half(&mut self, half: &Half<'_>, given: String) {
        let lines = self.of_half(&half.default, &half.forced, |program, desired| {
            let shown = program.shown(desired);
            program.lines(Side::Container, desired, &shown, !half.forced.candidates.is_empty(), FALSE)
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
        let request_alone = fits(true, false);
        let limit_alone = fits(false, true);
        let both = self.define_for(Side::Container, "fitsBoth", key, both);
        let request_alone = cel::all([&request.is_wanted, &request_alone]);
        let limit_alone = cel::all([&limit.is_wanted, &limit_alone]);
        let request_goes_first = cel::any([request.forced.exists.clone(), cel::not(&limit.forced.exists)]);
        let only =
            |own: &str, other: &str, goes_first: &str| cel::all([own, &cel::any([goes_first, &cel::not(other)])]);
        let gets_request =
            cel::choose(&both, &request.is_wanted, &only(&request_alone, &limit_alone, &request_goes_first));
        let gets_limit =
            cel::choose(&both, &limit.is_wanted, &only(&limit_alone, &request_alone, &cel::not(&request_goes_first)));

        for (half, given) in [(&request, gets_request), (&limit, gets_limit)] {
            let given = self.define_for(Side::Container, "gets", key, cel::all([&half.is_wanted, &given]));
            self.push_half(half, given);
        }
    }

    /// Applies every request and limit.
    pub fn size(&mut self) {
        self.declare("hasPodResources", "size(object.spec.?resources.orValue({})) > 0");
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
