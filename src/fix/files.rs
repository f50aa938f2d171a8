//! Fixes the objects in manifest files.

use std::collections::HashSet;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::edit::rewrite;
use super::{Fix, Fixer, Tally, kustomize};
use crate::check::WorkloadReport;
use crate::input::files::{ManifestFile, Manifests};
use crate::input::spans;
use crate::pod::json;
use crate::workload::manifest::{self, Manifest};

/// A file's text before and after.
pub struct Changed<'a> {
    pub file: &'a ManifestFile,
    pub old: &'a str,
    pub new: String,
}

/// Goes through the manifests in the order in which they were checked.
struct Pass<'a> {
    fixer: &'a Fixer<'a>,
    /// The verdicts of the workloads that are yet to come.
    reports: &'a [WorkloadReport],
    tally: Tally,
}

impl<'a> Pass<'a> {
    fn new(fixer: &'a Fixer<'a>) -> Self {
        Self { fixer, reports: &fixer.report.workloads, tally: Tally::default() }
    }

    fn fix(&mut self, Manifest { object, workloads, .. }: &Manifest) -> Result<Fix> {
        let (own, rest) =
            self.reports.split_at_checked(workloads.len()).context("it has more workloads than were checked")?;
        self.reports = rest;
        self.fixer.fix(object, workloads, own)
    }

    /// The new text of one part of a file, if it changes.
    fn fix_part(&mut self, part: &spans::Part, text: &str, file: &str) -> Result<Option<String>> {
        let old = part.values(text)?;
        let mut fixes = Vec::new();
        for (index, document) in old.iter().enumerate() {
            let mut manifests = Vec::new();
            // The check has refused any document that is meant as an object and is not one.
            let _ = manifest::collect(document.clone(), file, 0, &format!("/{index}"), &mut manifests);
            for manifest in manifests {
                fixes.push((self.fix(&manifest)?, manifest));
            }
        }
        let mut text = fixes.iter().any(|(fix, _)| fix.object.is_some()).then(|| {
            let mut new = Value::from(old.clone());
            for (fix, manifest) in &fixes {
                if let Some((fixed, place)) = fix.object.as_ref().zip(new.pointer_mut(&manifest.pointer)) {
                    // The item of a typed list need not have its kind, so only what changes is taken over.
                    let _ = json_patch::patch(place, &json_patch::diff(&manifest.object, fixed));
                }
            }
            rewrite(part, text, &old, new.as_array().map_or(&[], Vec::as_slice))
        });
        for (mut fix, manifest) in fixes {
            if let Some(Err(reason)) = text.as_ref().filter(|_| fix.object.is_some()) {
                fix = Fix::left(&manifest.object, &format!("{reason}, in {file}"));
            }
            self.tally.add(&mut fix);
        }
        Ok(text.take().and_then(Result::ok))
    }
}

/// Hands over each file that changes.
pub fn edit(
    fixer: &Fixer<'_>,
    manifests: &Manifests,
    mut take: impl FnMut(Changed<'_>) -> Result<()>,
) -> Result<Tally> {
    let mut pass = Pass::new(fixer);
    if let Some(patch) = manifests.files.iter().find(|file| file.is_patch()) {
        bail!("{} is a kustomization's patch, which holds only a part of a workload. Leave it out", patch.name);
    }
    for file in &manifests.files {
        let old = file.text()?;
        let mut new = String::new();
        let mut copied = 0;
        for part in spans::parts(&old).with_context(|| file.name.clone())? {
            let fixed = pass.fix_part(&part, &old[part.span.clone()], &file.name).with_context(|| file.name.clone())?;
            if let Some(text) = fixed {
                new.extend([&old[copied..part.span.start], &text]);
                copied = part.span.end;
            }
        }
        if copied > 0 {
            take(Changed { file, old: &old, new: new + &old[copied..] })?;
        }
    }
    Ok(pass.tally)
}

/// The names that several objects of one kind have.
fn shared_names(manifests: &Manifests) -> Result<HashSet<String>> {
    let mut seen = HashSet::new();
    let mut shared = HashSet::new();
    manifests.for_each(|Manifest { object, .. }| {
        let name = json::string(&object, &["metadata", "name"]).to_owned();
        if !seen.insert((object["kind"].to_string(), name.clone())) {
            shared.insert(name);
        }
        Ok(())
    })?;
    Ok(shared)
}

/// The same changes as the patches of a kustomize Component.
pub fn patches(fixer: &Fixer<'_>, manifests: &Manifests) -> Result<(Vec<Value>, Tally)> {
    let shared_names = shared_names(manifests)?;
    let mut pass = Pass::new(fixer);
    let mut patches = Vec::new();
    manifests.for_each(|manifest| {
        let mut fix = pass.fix(&manifest)?;
        let Manifest { object, .. } = &manifest;
        match (&fix.object, object["metadata"]["name"].as_str()) {
            (None, _) => {}
            (Some(_), None) => fix = Fix::left(object, "it has no name, by which a patch could find it"),
            (Some(fixed), Some(name)) => {
                let own = object["metadata"]["namespace"].as_str();
                let namespaces = match shared_names.contains(name) {
                    true => vec![own.unwrap_or(kustomize::NO_NAMESPACE)],
                    false => vec![own.unwrap_or(fixer.namespace), kustomize::NO_NAMESPACE],
                };
                patches.push(kustomize::patch(object, fixed, &namespaces)?);
            }
        }
        pass.tally.add(&mut fix);
        Ok(())
    })?;
    Ok((patches, pass.tally))
}
