//! Writes a plan's record and findings on its pod, within the room that annotations have.

use std::fmt::{self, Write};

use super::{Change, Plan, Record};
use crate::finding::Finding;
use crate::pod::Pod;
use crate::pod::names::{CONFIG_HASH, INJECTED, MENDED_BY, UNRECONCILED, WOULD_INJECT};

const OWN: [&str; 5] = [INJECTED, WOULD_INJECT, UNRECONCILED, CONFIG_HASH, MENDED_BY];

/// Writes an item as one line.
type Line<T> = fn(&T, &mut String) -> fmt::Result;

/// As many whole lines as fit, and then how many did not.
fn fitted<T>(items: &[T], line: Line<T>, room: usize) -> String {
    const TAIL: usize = "\n... and 1000000 more".len();
    let total = items.len();
    let mut text = String::with_capacity(96 * items.len());
    let mut cut = (0, 0);
    for (index, item) in items.iter().enumerate() {
        text.extend((index > 0).then_some('\n'));
        let _ = line(item, &mut text);
        if text.len() + TAIL <= room {
            cut = (text.len(), index + 1);
        }
    }
    if text.len() > room {
        text.truncate(cut.0);
        if cut.1 > 0 {
            let _ = write!(text, "\n... and {} more", total - cut.1);
        }
    }
    text
}

/// Sets one annotation to the lines that fit, or removes it. Says whether all of them did.
fn put<T>(pod: &mut Pod, name: &str, items: &[T], line: Line<T>, room: &mut usize) -> bool {
    let text = fitted(items, line, room.saturating_sub(name.len()));
    let whole = items.is_empty() || !text.is_empty() && !text.ends_with(" more");
    if text.is_empty() {
        pod.metadata.annotations.remove(name);
    } else {
        *room -= name.len() + text.len();
        pod.metadata.annotations.insert(name.to_owned(), text);
    }
    whole
}

/// Takes podmend's annotations off a pod.
pub fn strip(pod: &mut Pod) {
    pod.metadata.annotations.retain(|name, _| !OWN.contains(&name.as_str()));
}

/// Writes a record with its hash, and findings. Says whether everything fitted.
fn write(pod: &mut Pod, name: &str, record: &[Change], hash: Option<String>, findings: &[Finding]) -> bool {
    strip(pod);
    let mut room = pod.annotation_room(&[]);
    let hash = if !record.is_empty() { hash } else { None };
    room = room.saturating_sub(hash.as_ref().map_or(0, |hash| CONFIG_HASH.len() + hash.len()));
    let whole = put(pod, name, record, Change::write_to, &mut room);
    if pod.annotation(name).is_some()
        && let Some(hash) = hash
    {
        pod.metadata.annotations.insert(CONFIG_HASH.to_owned(), hash);
    }
    put(pod, UNRECONCILED, findings, |finding, text| text.write_str(&finding.line()), &mut room) && whole
}

/// The record of a pod, or of a template, with more changes. `hash` is `None` for a template.
pub fn extend(pod: &mut Pod, mut kept: Record, changes: &[Change], hash: Option<&str>, findings: &[Finding]) -> bool {
    let hash = match hash {
        Some(hash) if !changes.is_empty() => Some(hash.to_owned()),
        Some(_) => pod.annotation(CONFIG_HASH).map(str::to_owned),
        None => None,
    };
    if hash.is_none() {
        // A record with no hash beside it is read as a template's, so its lines need no `in template` note.
        kept.0.iter_mut().for_each(|line| line.in_template = false);
    }
    if kept.0.is_empty() {
        return write(pod, INJECTED, changes, hash, findings);
    }
    write(pod, INJECTED, &kept.extended(changes).0, hash, findings)
}

impl Plan {
    fn note_shortening(&mut self, whole: bool) {
        if !whole {
            self.cautions.push(
                "podmend's annotations on this pod are incomplete, because the pod's annotations would exceed \
                 the size limit"
                    .to_owned(),
            );
        }
    }

    /// Puts the record and the findings on the mended pod.
    pub fn annotate(&mut self, hash: &str) {
        if !self.skipped {
            let findings = if self.pod.is_ignored() { &[] } else { self.findings.as_slice() };
            let whole = extend(&mut self.pod, self.kept.clone(), &self.changes, Some(hash), findings);
            self.note_shortening(whole);
        }
    }

    /// Puts the record alone on a mended template. A hash there would roll the pods at every edit of the baseline.
    pub fn annotate_template(&mut self) {
        if !self.skipped {
            let whole = extend(&mut self.pod, self.kept.clone(), &self.changes, None, &[]);
            self.note_shortening(whole);
        }
    }

    /// Goes back to the `original` pod, and puts on it what would have been done.
    pub fn annotate_dry_run(&mut self, original: &Pod, hash: &str) {
        if !self.skipped {
            self.pod = original.clone();
            let findings = if original.is_ignored() { &[] } else { self.findings.as_slice() };
            let whole = write(&mut self.pod, WOULD_INJECT, &self.changes, Some(hash.to_owned()), findings);
            // The pod came with a record, from its template for example, and a dry run must leave that in place.
            if let Some(record) = original.annotation(INJECTED) {
                self.pod.metadata.annotations.insert(INJECTED.to_owned(), record.to_owned());
                if self.pod.annotation_room(&[]) == 0 {
                    self.pod = original.clone();
                }
            }
            self.note_shortening(whole);
        }
    }
}
