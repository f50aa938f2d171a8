//! Which pods and containers a rule is for.

use std::collections::BTreeMap;

use globset::{Glob, GlobMatcher};

use super::format;
use super::parse::Invalid;
use super::scalars::Alternatives;
use crate::pod::{Container, Place, Pod, fields};

#[derive(Debug, Clone)]
enum Pattern {
    /// The text between the stars of a glob with no other wildcard. Nearly every glob is one, and
    /// hundreds of them cost far less time and memory than as many regular expressions.
    Pieces(Vec<String>),
    Glob(GlobMatcher),
}

impl Pattern {
    fn matches(&self, text: &str) -> bool {
        match self {
            Self::Glob(glob) => glob.is_match(text),
            Self::Pieces(pieces) => match pieces.as_slice() {
                [first, middle @ .., last] => {
                    // On a CPU with AVX-512, glibc's `memcmp` is very slow on the dangling pointer of an empty string.
                    let rest = if first.is_empty() { Some(text) } else { text.strip_prefix(first.as_str()) };
                    rest.and_then(|rest| if last.is_empty() { Some(rest) } else { rest.strip_suffix(last.as_str()) })
                        .and_then(|rest| {
                            middle.iter().try_fold(rest, |rest, piece| Some(rest.split_once(piece.as_str())?.1))
                        })
                        .is_some()
                }
                whole => whole.iter().any(|whole| whole == text),
            },
        }
    }
}

/// Globs, of which one must match.
#[derive(Debug, Clone, Default)]
pub struct Patterns(Vec<Pattern>);

impl Patterns {
    pub fn compile(globs: &[String], key: &str) -> Result<Self, Invalid> {
        let compile = |glob: &String| {
            if !glob.contains(['?', '[', '{', '}', '\\']) {
                return Ok(Pattern::Pieces(glob.split('*').map(str::to_owned).collect()));
            }
            if glob.len() > 1000 || glob.matches('{').count() > 20 {
                return Err(Invalid::new(key, "the glob exceeds the limit of 1,000 bytes and 20 groups"));
            }
            Ok(Pattern::Glob(Glob::new(glob).map_err(|error| Invalid::new(key, error))?.compile_matcher()))
        };
        globs.iter().map(compile).collect::<Result<_, _>>().map(Self)
    }

    /// The texts that match, if no glob has a wildcard.
    pub fn names(&self) -> Option<Vec<&str>> {
        self.0
            .iter()
            .map(|pattern| match pattern {
                Pattern::Pieces(pieces) if pieces.len() == 1 => Some(pieces[0].as_str()),
                _ => None,
            })
            .collect()
    }

    /// Whether any of the globs has a name between dashes, as `prometheus-main-*` has `main`.
    pub fn has_word(&self, name: &str) -> bool {
        self.texts().any(|glob| format!("-{glob}-").replace('*', "-").contains(&format!("-{name}-")))
    }

    /// Each glob as it was written.
    pub(super) fn texts(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|pattern| match pattern {
            Pattern::Pieces(pieces) => pieces.join("*"),
            Pattern::Glob(glob) => glob.glob().glob().to_owned(),
        })
    }

    /// All of the globs as one regular expression, in the syntax of Go.
    pub fn regex(&self) -> String {
        let one = |pattern: &Pattern| match pattern {
            // A piece has no backslash, so nothing in it can end the quotation.
            Pattern::Pieces(pieces) => {
                let quoted =
                    pieces.iter().map(|piece| if piece.is_empty() { String::new() } else { format!(r"\Q{piece}\E") });
                format!("^{}$", quoted.collect::<Vec<_>>().join(".*"))
            }
            Pattern::Glob(glob) => glob.glob().regex().trim_start_matches("(?-u)").to_owned(),
        };
        self.0.iter().map(one).collect::<Vec<_>>().join("|")
    }

    /// Whether any of the globs matches the whole text.
    pub fn matches(&self, text: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(text))
    }
}

/// A compiled `match`.
#[derive(Debug, Clone, Default)]
pub struct Matcher {
    pub namespaces: Option<Patterns>,
    pub labels: Vec<(String, Patterns)>,
    pub except_labels: Vec<(String, Patterns)>,
    pub owner_kinds: Option<Patterns>,
    pub containers: Option<Patterns>,
    pub images: Option<Patterns>,
    pub except_images: Option<Patterns>,
    pub has_fs_group: Option<bool>,
}

/// A glob that matches only this text.
pub fn literal(text: &str) -> String {
    globset::escape(text).replace('\\', "\\\\")
}

fn allows(patterns: Option<&Patterns>, text: &str) -> bool {
    patterns.is_none_or(|patterns| patterns.matches(text))
}

impl Matcher {
    pub(super) fn compile(spec: Option<&format::Match>, parent: &str) -> Result<Self, Invalid> {
        let Some(spec) = spec else {
            return Ok(Self::default());
        };
        let compile = |globs: &[String], name: &str| {
            let key = format!("{parent}.match.{name}");
            if globs.is_empty() {
                return Err(Invalid::new(&key, "[] matches nothing; leave the key out to match everything"));
            }
            Patterns::compile(globs, &key)
        };
        let optional =
            |globs: &Option<Vec<String>>, name| globs.as_deref().map(|globs| compile(globs, name)).transpose();
        let labels = |labels: &Option<BTreeMap<String, Alternatives>>, key: &str| {
            let labels = labels.iter().flatten();
            labels
                .map(|(name, globs)| Ok((name.clone(), compile(&globs.0, &format!("{key}.{name}"))?)))
                .collect::<Result<_, _>>()
        };
        Ok(Self {
            namespaces: optional(&spec.namespaces, "namespaces")?,
            labels: labels(&spec.labels, "labels")?,
            except_labels: labels(&spec.except_labels, "exceptLabels")?,
            owner_kinds: optional(&spec.owner_kinds, "ownerKinds")?,
            containers: optional(&spec.containers, "containers")?,
            images: optional(&spec.images, "images")?,
            except_images: optional(&spec.except_images, "exceptImages")?,
            has_fs_group: spec.has_fs_group.map(|flag| flag.0),
        })
    }

    /// Whether every key holds for a pod in that namespace.
    pub fn matches(&self, pod: &Pod, namespace: &str) -> bool {
        self.matches_where(pod, namespace, |container| self.selects(container))
    }

    /// The same, with the caller saying which containers count.
    pub(super) fn matches_where(&self, pod: &Pod, namespace: &str, counts: impl Fn(&Container) -> bool) -> bool {
        let labelled =
            |(name, values): &(String, Patterns)| pod.metadata.labels.get(name).is_some_and(|v| values.matches(v));
        allows(self.namespaces.as_ref(), namespace)
            && self.labels.iter().all(labelled)
            && !self.except_labels.iter().any(labelled)
            && self.owner_kinds.as_ref().is_none_or(|kinds| pod.owner().is_some_and(|owner| kinds.matches(&owner.kind)))
            && self.has_fs_group.is_none_or(|wanted| wanted == pod.own(Place::Pod, &fields::FS_GROUP).is_some())
            && (!self.narrows() || pod.containers().any(|(_, container)| counts(container)))
    }

    /// Whether it is for some containers only.
    pub fn narrows(&self) -> bool {
        self.containers.is_some() || self.goes_by_image()
    }

    pub fn goes_by_image(&self) -> bool {
        self.images.is_some() || self.except_images.is_some()
    }

    /// Whether it picks containers by name.
    pub fn names_containers(&self) -> bool {
        self.containers.is_some()
    }

    /// Whether it is for this container of a matching pod.
    pub fn selects(&self, container: &Container) -> bool {
        self.selects_name(&container.name) && self.selects_image(&container.image)
    }

    pub(super) fn selects_image(&self, image: &str) -> bool {
        allows(self.images.as_ref(), image) && !self.except_images.iter().any(|images| images.matches(image))
    }

    pub(super) fn selects_name(&self, name: &str) -> bool {
        allows(self.containers.as_ref(), name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_globs_agree_with_globset() {
        let texts = ["", "a", "ab", "aba", "a/b", "abab", "ba", "quay.io/a/b:1"];
        for glob in ["", "*", "a", "a*", "*a", "a*a", "*b*", "a*b*a", "*/b:*", "ab*ab"] {
            let quick = Patterns::compile(&[glob.to_owned()], "").unwrap();
            let full = Glob::new(glob).unwrap();
            for text in texts {
                assert_eq!(quick.matches(text), full.compile_matcher().is_match(text), "{glob} on {text}");
            }
        }
    }
}
