//! Fixes the objects in manifest files.

use std::borrow::Cow;
use std::collections::HashSet;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use serde_json::Value;

use super::edit::{NotEditable, rewrite};
use super::{Fix, Fixer, Remark, Tally, kustomize};
use crate::check::WorkloadReport;
use crate::input::manifests::{ManifestFile, Manifests};
use crate::input::spans::{self, Part};
use crate::pod::json;
use crate::workload::manifest::{self, Manifest};

/// A file's text before and after.
pub struct Changed<'a> {
    pub file: &'a ManifestFile,
    pub old: Cow<'a, str>,
    pub new: String,
}

/// How many parts of a file are parsed and changed at a time, on all cores.
const BATCH: usize = 256;

/// The verdicts of the workloads that are yet to come, in the order in which they were checked.
struct Verdicts<'a>(&'a [WorkloadReport]);

impl<'a> Verdicts<'a> {
    /// Those of the next manifest.
    fn take(&mut self, manifest: &Manifest) -> Result<&'a [WorkloadReport]> {
        let is_own = |own: &&[WorkloadReport]| {
            own.iter().zip(&manifest.workloads).all(|(report, workload)| report.name.name == workload.this.name)
        };
        let own = self.0.split_off(..manifest.workloads.len()).filter(is_own);
        own.context("its workloads are not those that were checked")
    }
}

/// One part of a file, with its documents and the objects in them.
struct Parsed<'a> {
    part: &'a Part,
    text: &'a str,
    documents: Vec<Value>,
    manifests: Vec<Manifest>,
}

impl<'a> Parsed<'a> {
    fn new(part: &'a Part, whole: &'a str) -> Result<Self> {
        let text = &whole[part.span.clone()];
        let documents = part.values(text)?;
        let mut manifests = Vec::new();
        for (index, document) in documents.iter().enumerate() {
            // The check has refused any document that is meant as an object and is not one.
            let _ = manifest::collect(document.clone(), "", 0, &format!("/{index}"), &mut manifests);
        }
        Ok(Self { part, text, documents, manifests })
    }

    fn rewritten(&self, fixes: &[Fix]) -> Result<String, NotEditable> {
        let mut new = Value::from(self.documents.clone());
        for (fix, manifest) in fixes.iter().zip(&self.manifests) {
            if let Some((fixed, place)) = fix.object.as_ref().zip(new.pointer_mut(&manifest.pointer)) {
                // The item of a typed list need not have its kind, so only what changes is taken over.
                let _ = json_patch::patch(place, &json_patch::diff(&manifest.object, fixed));
            }
        }
        rewrite(self.part, self.text, &self.documents, new.as_array().map_or(&[], Vec::as_slice))
    }

    /// Its new text if it changes, and what has become of its objects. `verdicts` has those of each object.
    fn fix(self, fixer: &Fixer<'_>, verdicts: &[&[WorkloadReport]], file: &str) -> Result<(Option<String>, Tally)> {
        let fix = |(it, reports): (&Manifest, &&[WorkloadReport])| fixer.fix(&it.object, &it.workloads, reports);
        let mut fixes: Vec<Fix> = self.manifests.iter().zip(verdicts).map(fix).collect::<Result<_>>()?;
        if self.documents.iter().any(|document| document["sops"]["mac"].is_string()) {
            for (fix, manifest) in fixes.iter_mut().zip(&self.manifests).filter(|(fix, _)| fix.object.is_some()) {
                let reason = format!("SOPS has encrypted {file}, and could not decrypt it after a change");
                *fix = Fix::left(&manifest.object, &reason);
            }
        }
        let text = fixes.iter().any(|fix| fix.object.is_some()).then(|| self.rewritten(&fixes));
        let mut tally = Tally::default();
        for (fix, manifest) in fixes.into_iter().zip(&self.manifests) {
            tally.add(match &text {
                Some(Err(reason)) if fix.object.is_some() => {
                    Fix::left(&manifest.object, &format!("{reason}, in {file}"))
                }
                _ => fix,
            });
        }
        Ok((text.and_then(Result::ok), tally))
    }
}

/// The new text of a file, if it changes.
fn edit_file(
    fixer: &Fixer<'_>,
    file: &str,
    old: &str,
    verdicts: &mut Verdicts<'_>,
    tally: &mut Tally,
) -> Result<Option<String>> {
    let mut new = String::new();
    let mut copied = 0;
    for parts in spans::parts(old)?.chunks(BATCH) {
        let parsed: Vec<Parsed<'_>> = parts.par_iter().map(|part| Parsed::new(part, old)).collect::<Result<_>>()?;
        let of_part = |parsed: &Parsed<'_>| parsed.manifests.iter().map(|manifest| verdicts.take(manifest)).collect();
        let own: Vec<Vec<_>> = parsed.iter().map(of_part).collect::<Result<_>>()?;
        let fixed = parsed.into_par_iter().zip(own).map(|(parsed, own)| parsed.fix(fixer, &own, file));
        for (part, (text, of_part)) in parts.iter().zip(fixed.collect::<Result<Vec<_>>>()?) {
            tally.changed += of_part.changed;
            tally.remarks.extend(of_part.remarks);
            if let Some(text) = text {
                new.extend([&old[copied..part.span.start], &text]);
                copied = part.span.end;
            }
        }
    }
    Ok((copied > 0).then(|| new + &old[copied..]))
}

/// Each file that changes.
pub fn edit<'a>(fixer: &Fixer<'_>, manifests: &'a Manifests) -> Result<(Vec<Changed<'a>>, Tally)> {
    if let Some(patch) = manifests.files.iter().find(|file| file.is_patch()) {
        bail!("{} is a kustomization's patch, which holds only a part of a workload. Leave it out", patch.name);
    }
    let mut verdicts = Verdicts(&fixer.report.workloads);
    let mut tally = Tally::default();
    let mut changed = Vec::new();
    for file in &manifests.files {
        let old = file.text()?;
        if let Some(new) =
            edit_file(fixer, &file.name, &old, &mut verdicts, &mut tally).with_context(|| file.name.clone())?
        {
            if file.is_in_base() {
                tally.remarks.push(Remark::Warning(format!(
                    "{} is a kustomization's resource, and an overlay may give its pods another image or user. Pipe \
                     the output of `kubectl kustomize` for each overlay into `podmend check -f -` before you apply",
                    file.name
                )));
            }
            changed.push(Changed { file, old, new });
        }
    }
    Ok((changed, tally))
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
    let mut verdicts = Verdicts(&fixer.report.workloads);
    let mut tally = Tally::default();
    let mut patches = Vec::new();
    manifests.for_each(|manifest| {
        let Manifest { object, workloads, .. } = &manifest;
        let mut fix = fixer.fix(object, workloads, verdicts.take(&manifest)?)?;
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
        tally.add(fix);
        Ok(())
    })?;
    Ok((patches, tally))
}
