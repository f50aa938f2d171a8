//! The baseline: what podmend gives to pods.

mod acceptance;
mod format;
mod matching;
mod parse;
pub mod presets;
mod rule;
mod scalars;
mod security;
mod setting;
mod source;
#[cfg(test)]
mod tests;
pub mod typos;
mod values;
mod writable;

use std::collections::HashSet;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub use acceptance::{Acceptance, accepting};
pub use matching::{Matcher, Patterns, literal};
pub use parse::{Invalid, is_built_in_request};
pub use rule::Rule;
pub use setting::{Origin, Setting, Settings};
pub use source::{Catalog, Fragment, FragmentId, Source};

use crate::pod::{json, text};
use crate::standards::Level;
use setting::Compiler;

/// The largest baseline, which is also the most that a ConfigMap holds.
pub const MAX_BYTES: usize = 1 << 20;

/// A checked baseline.
#[derive(Debug, Clone)]
pub struct Baseline {
    pub level: Level,
    pub defaults: Settings,
    pub presets: Vec<String>,
    pub assume_non_root: bool,
    pub resize_in_place: bool,
    pub reject_workloads: bool,
    pub allow_skip_annotation: bool,
    /// The presets' rules, then the file's.
    pub rules: Vec<Rule>,
    pub sources: Vec<Source>,
    /// Values that are valid, and are almost certainly typos.
    pub warnings: Vec<String>,
    /// Changes when the meaning does, however the file is spelled.
    pub hash: String,
    /// The whole baseline as JSON, which reads back as the same baseline.
    pub document: String,
    /// The YAML file that the user named, with its comments.
    pub text: Option<String>,
    /// Namespaces whose pods are skipped, which the document does not say.
    skipped_namespaces: Vec<String>,
}

fn refuse_repeats<'a>(names: impl Iterator<Item = &'a str>, list: &str, key: &str) -> Result<(), Invalid> {
    let mut seen = HashSet::new();
    match names.enumerate().find(|(_, name)| !seen.insert(*name)) {
        Some((index, name)) => {
            Err(Invalid::new(&format!("{list}[{index}]{key}"), format!("{} is used twice", text::quoted(name))))
        }
        None => Ok(()),
    }
}

fn preset(index: usize, name: &str) -> Result<&'static presets::Preset, Invalid> {
    presets::all().iter().find(|preset| preset.name == name).ok_or_else(|| {
        let known: Vec<_> = presets::all().iter().map(|preset| preset.name).collect();
        let problem = format!("unknown preset {}; {}", text::quoted(name), text::hint(name, &known));
        Invalid::new(&format!("presets[{index}]"), problem)
    })
}

impl Baseline {
    pub fn has_preset(&self, preset: &presets::Preset) -> bool {
        self.presets.iter().any(|name| name == preset.name)
    }

    /// The baseline that applies when the user gives none.
    pub fn built_in() -> Self {
        Self::from_tree(&json!({})).expect("config/baseline.yaml is valid")
    }

    /// Lays a tree of keys over the built-in baseline.
    pub fn from_tree(tree: &Value) -> Result<Self, Invalid> {
        let file = parse::over_built_in(tree)?;
        acceptance::refuse_empty_until(tree)?;
        refuse_repeats(file.presets.iter().map(String::as_str), "presets", "")?;
        refuse_repeats(file.rules.iter().map(|rule| rule.name.as_str()), "rules", ".name")?;

        let mut compiler = Compiler { level: file.level, warnings: Vec::new() };
        let defaults = compiler.settings(file.defaults.as_ref(), &Origin::Defaults, "defaults")?;
        let mut rules = Vec::new();
        let mut sources = Vec::<Source>::new();
        let mut meaning = vec![json!(file)];
        for (index, name) in file.presets.iter().enumerate() {
            let preset = preset(index, name)?;
            let at = format!("presets[{index}]");
            for rule in &preset.rules {
                rules.push(Rule::compile(rule, Origin::Preset(preset.name.into()), &at, &mut compiler)?);
            }
            for source in &preset.sources {
                sources.push(Source::compile(source, &at)?);
            }
            meaning.push(json!([preset.rules, preset.sources]));
        }
        for (index, rule) in file.rules.iter().enumerate() {
            let origin = Origin::Rule(rule.name.as_str().into());
            rules.push(Rule::compile(rule, origin, &format!("rules[{index}]"), &mut compiler)?);
        }
        for (index, spec) in file.sources.iter().enumerate() {
            if sources.iter().any(|source| *source.name == spec.name) {
                let problem = format!("{} is used twice, here or by a preset", text::quoted(&spec.name));
                return Err(Invalid::new(&format!("sources[{index}].name"), problem));
            }
            sources.push(Source::compile(spec, &format!("sources[{index}]"))?);
        }

        let mut meaning = Value::Array(meaning);
        json::strip_nulls(&mut meaning);
        Ok(Self {
            level: file.level,
            defaults,
            assume_non_root: file.assume_non_root.0,
            resize_in_place: file.resize_in_place.0,
            reject_workloads: file.reject_workloads.0,
            allow_skip_annotation: file.allow_skip_annotation.is_none_or(|flag| flag.0),
            presets: file.presets,
            rules,
            sources,
            warnings: compiler.warnings,
            hash: short_hash(meaning.to_string().as_bytes()),
            document: meaning[0].to_string(),
            text: None,
            skipped_namespaces: Vec::new(),
        })
    }

    /// The whole baseline as a tree of keys.
    pub fn tree(&self) -> Value {
        serde_json::from_str(&self.document).expect("the document was written as JSON")
    }

    /// The same, with the pods of these namespaces skipped, as the webhooks' selectors skip them.
    pub fn skipping_namespaces(mut self, namespaces: &[String]) -> Result<Self, Invalid> {
        if !namespaces.is_empty() {
            let rule = json!({"name": "off-limits", "match": {"namespaces": namespaces}, "skipPod": true});
            self.rules.extend(Self::from_tree(&json!({"rules": [rule]}))?.rules);
            self.skipped_namespaces.extend_from_slice(namespaces);
        }
        Ok(self)
    }

    /// Whether a preset is on.
    pub fn enables(&self, preset: &presets::Preset) -> bool {
        self.presets.iter().any(|name| name == preset.name)
    }

    /// The same, with more presets on.
    pub fn with_presets<'a>(&'a self, more: impl IntoIterator<Item = &'a str>) -> Result<Self, Invalid> {
        let mut tree = self.tree();
        tree["presets"] = self.presets.iter().map(String::as_str).chain(more).collect();
        Self::from_tree(&tree)?.skipping_namespaces(&self.skipped_namespaces)
    }

    /// For each preset with sources that is off, its name and this baseline with it on.
    pub fn with_each_disabled_source_preset(&self) -> impl Iterator<Item = (&'static str, Self)> {
        let disabled = presets::all().iter().filter(|preset| preset.has_sources() && !self.enables(preset));
        // A source of the user's own may have the name of the preset's, and then stands for it.
        disabled.filter_map(|preset| Some((preset.name, self.with_presets([preset.name]).ok()?)))
    }

    /// Whether any rule mends templates.
    pub fn mends_templates(&self) -> bool {
        self.rules.iter().any(|rule| rule.templates == Some(true))
    }

    /// The JSON Schema of a baseline file.
    pub fn schema() -> Value {
        schemars::schema_for!(format::File).to_value()
    }

    #[cfg(test)]
    pub fn from_yaml(yaml: &str) -> Self {
        let yaml = if yaml.is_empty() { "version: 1" } else { yaml };
        crate::input::baseline::parse(yaml.as_bytes(), crate::input::baseline::Syntax::Yaml).unwrap()
    }
}

/// Twelve hexadecimal digits that stand for the bytes.
pub fn short_hash(bytes: &[u8]) -> String {
    Sha256::digest(bytes)[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}
