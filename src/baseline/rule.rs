//! A rule, checked and ready to apply.

use std::collections::BTreeSet;

use super::acceptance::Acceptance;
use super::format;
use super::matching::{Matcher, Patterns};
use super::parse::{Invalid, with_value};
use super::setting::{Compiler, Origin, Settings};
use crate::pod::fields::{self, Definition, Scope, Section};
use crate::pod::{Container, Key, Path, Pod, WRITABLE_PATHS, text};

/// An exception for some pods.
#[derive(Debug, Clone)]
pub struct Rule {
    pub origin: Origin,
    pub matcher: Matcher,
    pub defaults: Settings,
    pub overrides: Settings,
    pub remove_init_containers: Patterns,
    pub assume_non_root: Option<bool>,
    pub skip_fields: Vec<Path>,
    pub skip_pod: bool,
    pub templates: Option<bool>,
    pub accept: Option<Acceptance>,
}

/// Whether a character can only continue a word, as the accent of a decomposed `é` does. Joiners are invisible.
fn is_combining_mark(c: char) -> bool {
    unicode_ident::is_xid_continue(c) && !matches!(c, '\u{200c}' | '\u{200d}')
}

/// Refuses a name that could not stand in a line of the record.
pub(super) fn check_name(name: &str, parent: &str) -> Result<(), Invalid> {
    let allowed = |c: char| text::is_plain(c) || c == ' ' || c.is_alphanumeric() || is_combining_mark(c);
    if (1..=100).contains(&name.chars().count()) && name.chars().all(allowed) {
        return Ok(());
    }
    let problem =
        format!("expected 1 to 100 letters, digits, spaces or any of `-._/:@+`, found {}", text::quoted(name));
    Err(Invalid::new(&format!("{parent}.name"), problem))
}

/// Every group and field that can be skipped, short of single resources, labels and annotations.
fn skippable() -> BTreeSet<String> {
    let mut known = BTreeSet::from([WRITABLE_PATHS.to_owned()]);
    for field in fields::ALL.iter().filter(|field| !field.section.is_list()) {
        let segments: Vec<&str> = field.segments().filter(|segment| *segment != "metadata").collect();
        known.extend((1..=segments.len()).map(|length| segments[..length].join(".")));
    }
    known
}

/// Reads one entry of `skipFields`, in which labels and annotations may be written without `metadata.`.
fn skipped_path(written: &str, at: &str) -> Result<Path, Invalid> {
    if written == WRITABLE_PATHS {
        return Ok(Path::clone(&Key::of(&fields::VOLUME_MOUNTS)));
    }
    let short = written.strip_prefix("metadata.").unwrap_or(written);
    // A profile is set or left as a whole.
    let short = short.strip_suffix("Profile.type").map_or_else(|| short.to_owned(), |head| format!("{head}Profile"));
    let is_metadata = short.starts_with("labels") || short.starts_with("annotations");
    let full = if is_metadata { format!("metadata.{short}") } else { short.clone() };
    let known = skippable();
    if let Some((path, "")) = Path::take(&full) {
        let entry = Key::find(&path).filter(|key| key.field().section.is_map() && !key.field().section.is_list());
        if let Some(Err(problem)) =
            entry.as_ref().filter(|key| key.resource().is_some()).map(|key| key.validate(&0.into()))
        {
            return Err(Invalid::new(at, with_value(&problem, &written.into())));
        }
        if entry.is_some() || known.contains(&short) {
            return Ok(path);
        }
    }
    let known: Vec<&str> = known.iter().map(String::as_str).collect();
    let hint = match known.iter().find(|known| known.ends_with(&format!(".{short}"))) {
        Some(longer) => format!("did you mean `{longer}`?"),
        None => text::hint(&short, &known),
    };
    Err(Invalid::new(at, format!("unknown field {}; {hint}", text::quoted(written))))
}

/// Whether no container has a field at this path, so that skipping it can only mean the pod's.
fn is_pod_only(path: &Path) -> bool {
    let is_below = |field: &Definition| field.segments().zip(path.segments()).all(|(own, given)| own == given);
    let mut fields = fields::ALL.iter().filter(|field| field.section != Section::Container && is_below(field));
    fields.all(|field| field.scope == Scope::Pod)
}

impl Rule {
    /// The entries of `skipFields` that apply to the pod, or else to a container that the rule is for.
    pub fn skipped_fields(&self, on_pod: bool) -> impl Iterator<Item = &Path> {
        self.skip_fields.iter().filter(move |path| !on_pod || !self.matcher.narrows() || is_pod_only(path))
    }

    /// Whether the rule is for a pod, as its author wrote it.
    pub fn matches(&self, pod: &Pod, namespace: &str) -> bool {
        self.matcher.matches_where(pod, namespace, |container| {
            // The record keeps no image of a removed container. It had this rule's if this rule removed it.
            let was_selected = || container.removed_by == self.origin.to_string() && self.removes(container);
            self.matcher.selects(container) || container.is_removed && was_selected()
        })
    }

    /// Whether it picks containers by name or by image, and has a default for this field.
    pub fn has_default_for_some_containers(&self, key: &Key) -> bool {
        let mut defaults = self.defaults.pod.iter().chain(&self.defaults.container);
        self.matcher.narrows() && defaults.any(|setting| setting.key == *key)
    }

    /// Whether the rule removes this init container of a matching pod.
    pub fn removes(&self, container: &Container) -> bool {
        // The record keeps no image of a removed container, so its name has to do.
        let is_selected = if container.is_removed {
            self.matcher.selects_name(&container.name)
        } else {
            self.matcher.selects(container)
        };
        is_selected && self.remove_init_containers.matches(&container.name)
    }

    pub(super) fn compile(
        spec: &format::Rule,
        origin: Origin,
        at: &str,
        compiler: &mut Compiler,
    ) -> Result<Self, Invalid> {
        check_name(&spec.name, at)?;
        let matcher = Matcher::compile(spec.r#match.as_ref(), at)?;
        for name in spec
            .remove_init_containers
            .iter()
            .filter(|name| name.chars().all(text::is_plain) && !matcher.selects_name(name))
        {
            compiler.warnings.push(format!(
                "{at}.removeInitContainers: {name} is never removed, since `match.containers` leaves it out"
            ));
        }
        let skip = |(index, path): (usize, &String)| skipped_path(path, &format!("{at}.skipFields[{index}]"));
        Ok(Self {
            matcher,
            defaults: compiler.settings(spec.defaults.as_ref(), &origin, &format!("{at}.defaults"))?,
            overrides: compiler.settings(spec.r#override.as_ref(), &origin, &format!("{at}.override"))?,
            remove_init_containers: Patterns::compile(
                &spec.remove_init_containers,
                &format!("{at}.removeInitContainers"),
            )?,
            assume_non_root: spec.assume_non_root.map(|flag| flag.0),
            skip_fields: spec.skip_fields.iter().enumerate().map(skip).collect::<Result<_, _>>()?,
            skip_pod: spec.skip_pod.0,
            templates: spec.templates.map(|flag| flag.0),
            accept: spec.accept.as_ref().map(|accept| Acceptance::compile(accept, &spec.name, at)).transpose()?,
            origin,
        })
    }
}
