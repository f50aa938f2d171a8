//! Which rule gives a field its value. This is `mend::desired`, for a pod that is not known yet.

use super::cel::{self, Expr, FALSE, Operand, TRUE, cel};
use super::program::{Program, Side};
use super::select::{any_rule, rules};
use crate::baseline::{Setting, Settings};
use crate::pod::Key;

/// Up to this many alternatives are a chain of conditions, and more are a map.
const MAX_CHAIN: usize = 6;
/// The rank of a value that nothing gives.
const NO_RULE: i64 = -1;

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
    pub exists: Expr,
    /// The rank of the one that wins.
    pub rank: Expr,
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
    pub fn skips(&self, side: Side, key: &Key) -> Expr {
        any_rule(self, side, |rule| rule.skipped_fields(side == Side::Pod).any(|group| key.is_within(group)))
    }

    pub fn desired(&mut self, side: Side, kind: Kind, key: &Key) -> Desired<'a> {
        let mut candidates = Vec::new();
        for (rank, settings) in self.settings(side, kind) {
            candidates.extend(settings.iter().rfind(|setting| setting.key == *key).map(|setting| (rank, setting)));
        }
        let is_built_in = candidates.first().is_some_and(|(rank, _)| *rank == 0);
        let of_rules: Vec<usize> = candidates.iter().map(|(rank, _)| *rank).filter(|rank| *rank > 0).collect();
        let skips = self.skips(side, key);
        let last = last_rank(side, &of_rules, if is_built_in { 0 } else { NO_RULE });
        let rank = self.define_for(side, "ruleFor", key, skips.choose(Expr::Int(NO_RULE), last));
        let exists = match rank {
            Expr::Int(NO_RULE) => FALSE,
            _ if is_built_in && skips == FALSE => TRUE,
            _ => cel!("({rank} >= 0)", rank),
        };
        Desired { side, key: key.clone(), candidates, exists, rank }
    }

    /// What `expression` makes of the setting that wins. If none does, it is that of any one of them.
    pub fn for_winner(&mut self, desired: &Desired<'_>, expression: impl Fn(&Self, &Setting) -> Expr) -> Expr {
        let by_rank: Vec<(usize, Expr)> =
            desired.candidates.iter().map(|(rank, setting)| (*rank, expression(self, setting))).collect();
        let mut alternatives: Vec<(&Expr, Vec<usize>)> = Vec::new();
        for (rank, result) in &by_rank {
            match alternatives.iter_mut().find(|(known, _)| *known == result) {
                Some((_, ranks)) => ranks.push(*rank),
                None => alternatives.push((result, vec![*rank])),
            }
        }
        let Some(((first, _), others)) = alternatives.split_first() else { return FALSE };
        let rank = &desired.rank;
        if others.len() >= MAX_CHAIN {
            let winner = cel!("{table}[?{rank}].orValue({first})", table = cel::map(by_rank.clone()), rank, first);
            return self.define_for(desired.side, "winner", &desired.key, winner);
        }
        others.iter().fold(first.to_expr(), |so_far, (result, ranks)| rank.is_in(ranks).choose(result, so_far))
    }

    /// The value that wins.
    pub fn value(&mut self, desired: &Desired<'_>) -> Expr {
        self.for_winner(desired, |_, setting| setting.value.to_expr())
    }

    /// Whether `assumeNonRoot` holds for the container.
    pub fn assumes_non_root(&self) -> Expr {
        let otherwise = Expr::Bool(self.baseline.assume_non_root);
        let said: Vec<(usize, Expr)> =
            self.ranked_rules().filter_map(|(rank, rule)| Some((rank, Expr::Bool(rule.assume_non_root?)))).collect();
        if said.iter().all(|(_, value)| *value == otherwise) {
            return otherwise;
        }
        let last = last_rank(Side::Container, &Vec::from_iter(said.iter().map(|(rank, _)| *rank)), 0);
        cel!("{table}[{last}]", table = cel::map([(0, otherwise)].into_iter().chain(said)), last)
    }
}

/// The last of these ranks whose rule matches.
fn last_rank(side: Side, ranks: &[usize], otherwise: i64) -> Expr {
    let otherwise = Expr::Int(otherwise);
    if ranks.is_empty() {
        return otherwise;
    }
    cel!(
        "([{otherwise}] + {rules}.filter(r, r in {ranks})).max()",
        otherwise,
        rules = rules(side),
        ranks = cel::list(ranks)
    )
}
