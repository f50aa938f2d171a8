//! Which rule gives a field its value. This is `mend::desired`, for a pod that is not known yet.

use super::cel::{self, FALSE, TRUE};
use super::program::{Program, Side};
use super::select::{any_rule, rules};
use crate::baseline::{Setting, Settings};
use crate::pod::Key;

/// Up to this many alternatives are a chain of conditions, and more are a map.
const MAX_CHAIN: usize = 6;

/// The two kinds of value that a rule has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Default,
    Override,
}

/// What the baseline may want for one field.
#[derive(Debug, Clone)]
pub struct Desired<'a> {
    pub side: Side,
    pub key: Key,
    /// Each setting of the field, after its rule's rank.
    pub candidates: Vec<(usize, &'a Setting)>,
    /// Whether any of them applies.
    pub exists: String,
    /// The rank of the one that wins.
    pub rank: String,
}

impl<'a> Program<'a> {
    /// Each rank, with its settings.
    pub fn settings(&self, side: Side, kind: Kind) -> Vec<(usize, &'a [Setting])> {
        let of_side =
            |settings: &'a Settings| if side == Side::Pod { &settings.pod[..] } else { &settings.container[..] };
        let of_rules = self
            .ranked_rules()
            .map(|(rank, rule)| (rank, of_side(if kind == Kind::Default { &rule.defaults } else { &rule.overrides })));
        (kind == Kind::Default).then(|| (0, of_side(&self.baseline.defaults))).into_iter().chain(of_rules).collect()
    }

    /// Every default and then every override, each with its kind and its rule's rank.
    pub fn all_settings(&self, side: Side) -> impl Iterator<Item = (Kind, usize, &'a Setting)> {
        [Kind::Default, Kind::Override].into_iter().flat_map(move |kind| {
            let ranks = self.settings(side, kind).into_iter();
            ranks.flat_map(move |(rank, settings)| settings.iter().map(move |setting| (kind, rank, setting)))
        })
    }

    /// Every field that the baseline names, once.
    pub fn keys(&self) -> Vec<Key> {
        let mut seen = std::collections::HashSet::new();
        let settings = self.all_settings(Side::Pod).chain(self.all_settings(Side::Container));
        settings.map(|(_, _, setting)| &setting.key).filter(|key| seen.insert(*key)).cloned().collect()
    }

    /// Whether `skipFields` covers a field.
    pub fn skips(&self, side: Side, key: &Key) -> String {
        any_rule(self, side, |rule| rule.skipped_fields(side == Side::Pod).any(|group| key.is_within(group)))
    }

    pub fn desired(&mut self, side: Side, kind: Kind, key: &Key) -> Desired<'a> {
        let mut candidates = Vec::new();
        for (rank, settings) in self.settings(side, kind) {
            candidates.extend(settings.iter().rfind(|setting| setting.key == *key).map(|setting| (rank, setting)));
        }
        let is_built_in = candidates.first().is_some_and(|(rank, _)| *rank == 0);
        let of_rules: Vec<usize> = candidates.iter().map(|(rank, _)| *rank).filter(|rank| *rank > 0).collect();
        let matching = format!("{}.filter(r, r in {})", rules(side), cel::list(&of_rules));
        let without_rule = if is_built_in { "0" } else { "-1" };
        let last = if of_rules.is_empty() {
            without_rule.to_owned()
        } else {
            format!("([{without_rule}] + {matching}).max()")
        };
        let skips = self.skips(side, key);
        let rank = self.define_for(side, "ruleFor", key, cel::choose(&skips, "-1", &last));
        let exists = match rank.as_str() {
            "-1" => FALSE.to_owned(),
            _ if is_built_in && skips == FALSE => TRUE.to_owned(),
            _ => format!("({rank} >= 0)"),
        };
        Desired { side, key: key.clone(), candidates, exists, rank }
    }

    /// What `expression` makes of the setting that wins. If none does, it is that of any one of them.
    pub fn for_winner(&mut self, desired: &Desired<'_>, expression: impl Fn(&Self, &Setting) -> String) -> String {
        let texts: Vec<(usize, String)> =
            desired.candidates.iter().map(|(rank, setting)| (*rank, expression(self, setting))).collect();
        let mut alternatives: Vec<(&str, Vec<usize>)> = Vec::new();
        for (rank, text) in &texts {
            match alternatives.iter_mut().find(|(known, _)| known == text) {
                Some((_, ranks)) => ranks.push(*rank),
                None => alternatives.push((text, vec![*rank])),
            }
        }
        let Some(((first, _), others)) = alternatives.split_first() else {
            return FALSE.to_owned();
        };
        let rank = &desired.rank;
        if others.len() >= MAX_CHAIN {
            let table = format!("{}[?{rank}].orValue({first})", cel::map(texts.clone()));
            return self.define_for(desired.side, "winner", &desired.key, table);
        }
        let chain = |so_far: String, (text, ranks): &(&str, Vec<usize>)| {
            cel::choose(&format!("({rank} in {})", cel::list(ranks)), text, &so_far)
        };
        others.iter().fold((*first).to_owned(), chain)
    }

    /// The value that wins.
    pub fn value(&mut self, desired: &Desired<'_>) -> String {
        self.for_winner(desired, |_, setting| cel::value(&setting.value))
    }

    /// Whether `assumeNonRoot` holds for the container.
    pub fn assumes_non_root(&self) -> String {
        let said = self.ranked_rules().filter_map(|(rank, rule)| Some((rank, rule.assume_non_root?.to_string())));
        let (said, otherwise): (Vec<_>, _) = (said.collect(), self.baseline.assume_non_root.to_string());
        if said.iter().all(|(_, value)| *value == otherwise) {
            return otherwise;
        }
        let ranks = cel::list(said.iter().map(|(rank, _)| rank));
        format!(
            "{}[([0] + {}.filter(r, r in {ranks})).max()]",
            cel::map([(0, otherwise)].into_iter().chain(said)),
            rules(Side::Container)
        )
    }
}
