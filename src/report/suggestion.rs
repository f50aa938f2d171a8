//! Writes the suggested baseline, within the size that a ConfigMap holds.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::insert;
use super::yaml::Writer;
use crate::baseline::{Baseline, Invalid, MAX_BYTES};
use crate::pod::{json as tree, text};
use crate::suggest::presets::Offer;
use crate::suggest::{Entry, Suggestion};

/// Left free for the closing comment, and for what the user adds.
const RESERVE: usize = 16 << 10;

/// Gives each rule a name of its own.
struct Names {
    taken: HashSet<String>,
    /// The last number that was tried for each stem.
    numbers: HashMap<String, usize>,
}

impl Names {
    /// The names of the user's rules are taken, and so are those of rules that are commented out.
    fn new(Suggestion { base, text, .. }: &Suggestion) -> Self {
        let active = tree::items(base, &["rules"]).iter().map(|rule| tree::string(rule, &["name"]));
        let commented =
            text.iter().flat_map(|text| text.lines()).filter_map(|line| line.trim().strip_prefix("# - name: "));
        Self { taken: active.chain(commented).map(str::to_owned).collect(), numbers: HashMap::new() }
    }

    fn unused(&mut self, stem: &str) -> String {
        let stem: String = stem.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(80).collect();
        let number = self.numbers.entry(stem.clone()).or_default();
        loop {
            *number += 1;
            let name = if *number == 1 { stem.clone() } else { format!("{stem}-{number}") };
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }
}

fn write_offer(yaml: &mut Writer, offer: &Offer) {
    offer.comments().iter().for_each(|comment| yaml.comment(2, comment));
    yaml.item(&json!(offer.preset.name), offer.is_active());
}

fn write_entry(yaml: &mut Writer, entry: &Entry, names: &mut Names) {
    yaml.blank();
    entry.comments.iter().for_each(|comment| yaml.comment(2, comment));
    if let Some(keys) = &entry.rule {
        let mut rule = json!({"name": names.unused(&entry.stem)});
        json_patch::merge(&mut rule, keys);
        yaml.item(&rule, entry.is_active);
    }
}

/// Everything before the suggested rules: the user's own baseline, and the presets.
fn head(base: &Value, offers: &[Offer], has_entries: bool) -> Writer {
    let mut yaml = Writer::default();
    yaml.comment(0, "Suggested by `podmend check --suggest`. Read each entry before you use it.");
    for (key, value) in tree::members(base, &[]).filter(|(key, _)| !matches!(key.as_str(), "presets" | "rules")) {
        yaml.member(0, key, value);
    }
    let presets = tree::items(base, &["presets"]);
    let rules = tree::items(base, &["rules"]);
    yaml.list("presets", presets.is_empty() && offers.is_empty());
    presets.iter().for_each(|name| yaml.item(name, true));
    offers.iter().for_each(|offer| write_offer(&mut yaml, offer));
    yaml.list("rules", rules.is_empty() && !has_entries);
    rules.iter().for_each(|rule| yaml.item(rule, true));
    yaml
}

/// Appends the entries that fit. Returns the text, and how many did not.
fn with_entries(suggestion: &Suggestion) -> (Writer, usize) {
    let Suggestion { base, offers, entries, .. } = suggestion;
    let mut yaml = head(base, offers, !entries.is_empty());
    let mut names = Names::new(suggestion);
    for (index, entry) in entries.iter().enumerate() {
        let before = yaml.text.len();
        write_entry(&mut yaml, entry, &mut names);
        if yaml.text.len() > MAX_BYTES - RESERVE {
            yaml.text.truncate(before);
            return (yaml, entries.len() - index);
        }
    }
    (yaml, 0)
}

/// Joins the rules that differ only in their images, and gives each kind of rule one comment.
fn condensed(entries: Vec<Entry>) -> Vec<Entry> {
    let mut joined = Vec::<Entry>::new();
    let mut positions = HashMap::new();
    for mut entry in entries {
        let Some(rule) = &mut entry.rule else {
            joined.push(entry);
            continue;
        };
        let images = tree::items(rule, &["match", "images"]).to_vec();
        tree::remove(rule, &["match", "images"]);
        let position = *positions.entry((entry.is_active, rule.to_string())).or_insert(joined.len());
        if position == joined.len() {
            let is_repeated = joined.last().is_some_and(|last| last.summary == entry.summary);
            entry.comments = if is_repeated { Vec::new() } else { vec![entry.summary.to_owned()] };
            joined.push(entry);
        }
        if !images.is_empty()
            && let Some(rule) = joined[position].rule.as_mut()
        {
            match &mut rule["match"]["images"] {
                Value::Array(known) => known.extend(images),
                absent => *absent = images.into(),
            }
        }
    }
    joined
}

/// The text of a rule that is commented out, without the line for its name.
fn commented_keys(keys: &Value) -> String {
    let mut yaml = Writer::default();
    let mut rule = json!({"name": "any"});
    json_patch::merge(&mut rule, keys);
    yaml.item(&rule, false);
    yaml.text.split_inclusive('\n').skip(1).collect()
}

/// The user's own file, with what it does not have yet. An earlier suggestion that is commented out is not repeated.
fn added_to(text: &str, suggestion: &Suggestion) -> String {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let known = words(text);
    let mut names = Names::new(suggestion);
    let mut presets = Writer::default();
    let mut rules = Writer::default();
    let is_offered = |offer: &&Offer| {
        !offer.is_active() && text.lines().any(|line| line.trim() == format!("# - {}", offer.preset.name))
    };
    suggestion.offers.iter().filter(|offer| !is_offered(offer)).for_each(|offer| write_offer(&mut presets, offer));
    for entry in &suggestion.entries {
        let mut one = Writer::default();
        write_entry(&mut one, entry, &mut names);
        let is_known = |rule: &Value| known.contains(&words(&commented_keys(rule)));
        let was_offered = match &entry.rule {
            Some(rule) => entry.equivalents.iter().chain([rule]).any(is_known),
            None => known.contains(&words(&one.text)),
        };
        if entry.is_active || !was_offered {
            rules.text += &one.text;
        }
    }
    insert::append(&insert::append(text, "presets", &presets.text), "rules", &rules.text)
}

/// The text of a whole baseline, which `read` has accepted. It keeps the comments of the user's own file.
pub fn write(suggestion: Suggestion, read: impl Fn(&str) -> Result<Baseline, Invalid>) -> Result<String, Invalid> {
    let own = suggestion.text.as_deref().filter(|text| text.contains('#'));
    let extended = own.map(|text| added_to(text, &suggestion));
    let afresh = written_afresh(suggestion);
    let hash = read(&afresh)?.hash;
    match extended {
        Some(extended)
            if extended.len() <= MAX_BYTES && read(&extended).is_ok_and(|baseline| baseline.hash == hash) =>
        {
            Ok(extended)
        }
        Some(_) => {
            tracing::warn!(
                "the suggestions could not be inserted into your baseline file, so it is printed without its comments"
            );
            Ok(afresh)
        }
        None => Ok(afresh),
    }
}

fn written_afresh(mut suggestion: Suggestion) -> String {
    let (mut yaml, mut left_out) = with_entries(&suggestion);
    if left_out > 0 {
        suggestion.entries.sort_by_key(|entry| (!entry.is_active, entry.rule.is_none(), entry.summary));
        suggestion.entries = condensed(suggestion.entries);
        (yaml, left_out) = with_entries(&suggestion);
        let mut closing =
            "A baseline file can be at most 1 MiB, so images share rules here, and their evidence is left out. \
                           Check one namespace at a time to see it."
                .to_owned();
        if left_out > 0 {
            closing += &format!(" There was no room for {} more.", text::count(left_out, "suggestion"));
        }
        tracing::warn!("{closing}");
        yaml.blank();
        yaml.comment(0, &closing);
    }
    yaml.text
}
