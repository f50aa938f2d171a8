//! Writes the suggested baseline, within the size that a ConfigMap holds.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::yaml::Writer;
use crate::audit::suggest::presets::Offer;
use crate::audit::suggest::{Entry, Suggestion};
use crate::baseline::MAX_BYTES;
use crate::pod::{json as tree, text};

/// Left free for the closing comment, and for what the user adds.
const RESERVE: usize = 16 << 10;

/// Gives each rule a name of its own.
struct Names {
    taken: HashSet<String>,
    /// The last number that was tried for each stem.
    numbers: HashMap<String, usize>,
}

impl Names {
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

/// Everything before the suggested rules: the user's own baseline, and the presets.
fn head(base: &Value, offers: &[Offer], has_entries: bool) -> Writer {
    let mut yaml = Writer::default();
    yaml.comment(0, "Suggested by `podmend check --suggest`. Read each entry before you use it.");
    for (key, value) in tree::members(base, &[]).filter(|(key, _)| !matches!(key.as_str(), "presets" | "rules")) {
        yaml.member(0, key, value);
    }
    let (presets, rules) = (tree::items(base, &["presets"]), tree::items(base, &["rules"]));
    yaml.list("presets", presets.is_empty() && offers.is_empty());
    presets.iter().for_each(|name| yaml.item(name, true));
    for offer in offers {
        offer.comments().iter().for_each(|comment| yaml.comment(2, comment));
        yaml.item(&json!(offer.preset.name), offer.is_active());
    }
    yaml.list("rules", rules.is_empty() && !has_entries);
    rules.iter().for_each(|rule| yaml.item(rule, true));
    yaml
}

/// Appends the entries that fit. Returns the text, and how many did not.
fn with_entries(base: &Value, offers: &[Offer], entries: &[Entry]) -> (Writer, usize) {
    let mut yaml = head(base, offers, !entries.is_empty());
    let taken = tree::items(base, &["rules"]).iter().map(|rule| tree::string(rule, &["name"]).to_owned()).collect();
    let mut names = Names { taken, numbers: HashMap::new() };
    for (index, entry) in entries.iter().enumerate() {
        let before = yaml.text.len();
        yaml.blank();
        entry.comments.iter().for_each(|comment| yaml.comment(2, comment));
        if let Some(keys) = &entry.rule {
            let mut rule = json!({"name": names.unused(&entry.stem)});
            json_patch::merge(&mut rule, keys);
            yaml.item(&rule, entry.is_active);
        }
        if yaml.text.len() > MAX_BYTES - RESERVE {
            yaml.text.truncate(before);
            return (yaml, entries.len() - index);
        }
    }
    (yaml, 0)
}

/// Joins the rules that differ only in their images, and gives each kind of rule one comment.
fn condensed(entries: Vec<Entry>) -> Vec<Entry> {
    let (mut joined, mut positions) = (Vec::<Entry>::new(), HashMap::new());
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
        if let Some(rule) = joined[position].rule.as_mut().filter(|_| !images.is_empty()) {
            match &mut rule["match"]["images"] {
                Value::Array(known) => known.extend(images),
                absent => *absent = images.into(),
            }
        }
    }
    joined
}

/// The text of a whole baseline.
pub fn write(Suggestion { base, offers, mut entries }: Suggestion) -> String {
    let (base, offers) = (&base, offers.as_slice());
    let (mut yaml, mut left_out) = with_entries(base, offers, &entries);
    if left_out > 0 {
        entries.sort_by_key(|entry| (!entry.is_active, entry.rule.is_none(), entry.summary));
        (yaml, left_out) = with_entries(base, offers, &condensed(entries));
        let mut closing =
            "A baseline holds at most 1 MiB, so images share rules here, and their evidence is left out. \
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
