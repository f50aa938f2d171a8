//! The API server's rules for single values, so that podmend never holds one that it would refuse.

use serde_json::Value;

use super::parse::hint;
use crate::pod::{Key, Pod, Quantity, json, names};

fn is_name(text: &str) -> bool {
    let edge = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(edge)
        && text.ends_with(edge)
        && text.chars().all(|c| edge(c) || matches!(c, '-' | '_' | '.'))
}

/// Whether this is a DNS subdomain, as most objects' names are.
pub(super) fn is_subdomain(text: &str) -> bool {
    let edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_label =
        |part: &str| part.starts_with(edge) && part.ends_with(edge) && part.chars().all(|c| edge(c) || c == '-');
    text.len() <= 253 && text.split('.').all(is_label)
}

/// Whether this can be the key of a label or an annotation.
pub(super) fn is_qualified(text: &str) -> bool {
    text.split_once('/').map_or_else(|| is_name(text), |(prefix, name)| is_subdomain(prefix) && is_name(name))
}

fn require(holds: bool, problem: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

fn check_metadata(map: &str, name: &str, value: &str) -> Result<(), String> {
    /// Annotations whose values the API server checks, or that change how it treats the pod.
    const INTERPRETED: [&str; 7] = [
        names::MIRROR,
        names::POD_SECCOMP,
        names::CONTAINER_SECCOMP,
        names::CONTAINER_APPARMOR,
        "scheduler.alpha.kubernetes.io/tolerations",
        "controller.kubernetes.io/pod-deletion-cost",
        "kubernetes.io/config.",
    ];
    /// Changing one of these makes a controller disown the pod, and create another for ever.
    const OWNED: [&str; 9] = [
        "pod-template-hash",
        "controller-revision-hash",
        "pod-template-generation",
        "controller-uid",
        "job-name",
        "statefulset.kubernetes.io/pod-name",
        "apps.kubernetes.io/pod-index",
        "batch.kubernetes.io/controller-uid",
        "batch.kubernetes.io/job-name",
    ];
    require(
        is_qualified(name),
        "the key must be a name of at most 63 characters, after an optional DNS prefix and `/`",
    )?;
    require(!name.starts_with("podmend.io/"), "keys under podmend.io/ are podmend's own")?;
    if map == "labels" {
        require(!OWNED.contains(&name), "Kubernetes' controllers set this label")?;
        require(value.is_empty() || is_name(value), "expected at most 63 letters, digits, `-`, `_` and `.`")
    } else {
        require(!INTERPRETED.iter().any(|prefix| name.starts_with(prefix)), "the API server interprets this annotation")
    }
}

fn check_resource(name: &str, amount: Quantity) -> Result<(), String> {
    const STANDARD: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
    if STANDARD.contains(&name) {
        return Ok(());
    }
    if let Some(size) = name.strip_prefix("hugepages-") {
        let size: Quantity = size.parse().map_err(|_| "expected a name such as hugepages-2Mi")?;
        return require(size >= Quantity::units(1) && amount.is_multiple_of(size), "expected a whole number of pages");
    }
    if !name.contains('/') || !is_qualified(name) || name.starts_with("requests.") {
        return Err(format!("unknown resource; {}", hint(name, &STANDARD)));
    }
    require(amount.is_multiple_of(Quantity::units(1)), "expected a whole number")
}

fn check_profile(name: &str, profile: &Value) -> Result<(), String> {
    let path = json::get(profile, &["localhostProfile"]).and_then(Value::as_str);
    if profile["type"] != "Localhost" {
        return require(path.is_none(), "localhostProfile needs the type Localhost");
    }
    let path = path.filter(|path| !path.is_empty()).ok_or("the type Localhost needs a localhostProfile")?;
    if name == "seccompProfile" {
        require(
            !path.starts_with('/') && path.split('/').all(|part| part != ".."),
            "localhostProfile must be a relative path with no `..`",
        )
    } else {
        require(path.trim() == path && path.len() < 4096, "localhostProfile must be a name with no space around it")
    }
}

fn check_windows_user(user: &str) -> Result<(), String> {
    let (domain, name) = user.split_once('\\').unwrap_or(("", user));
    let valid = !user.contains(char::is_control)
        && (domain.is_empty()
            || is_subdomain(&domain.to_lowercase())
            || domain.len() <= 15
                && !domain.starts_with('.')
                && !domain.contains(['/', ':', '*', '?', '"', '<', '>', '|']))
        && name.len() <= 104
        && !name.trim_matches(['.', ' ']).is_empty()
        && !name.contains(['"', '/', '\\', ':', ';', '|', '=', ',', '+', '*', '?', '<', '>', '@', '[', ']']);
    require(valid, "expected a Windows user name, such as ContainerUser or DOMAIN\\user")
}

/// What is wrong with a value of the right type.
pub(super) fn check(key: &Key, value: &Value) -> Result<(), String> {
    let text = value.as_str().unwrap_or_default();
    if let Some((map, name)) = key.metadata() {
        return check_metadata(map, name, text);
    }
    if let Some((_, name)) = key.resource() {
        return check_resource(name, Quantity::from_json(value).map_err(|error| error.to_string())?);
    }
    match key.security().last().map(String::as_str) {
        Some(name @ ("seccompProfile" | "appArmorProfile")) => check_profile(name, value),
        Some("seLinuxChangePolicy") => require(text == "Recursive", "only Recursive is valid on every cluster"),
        Some("runAsUserName") => check_windows_user(text),
        Some("gmsaCredentialSpecName") => require(is_subdomain(text), "expected a DNS name"),
        Some("gmsaCredentialSpec") => require((1..=64 << 10).contains(&text.len()), "expected from 1 byte to 64 KiB"),
        Some("sysctls") => {
            let mut names = std::collections::HashSet::new();
            let unique = json::items(value, &[]).iter().all(|sysctl| names.insert(json::string(sysctl, &["name"])));
            require(unique, "a sysctl is named twice")
        }
        _ => Ok(()),
    }
}

/// Refuses a request above the limit that is written beside it.
pub(super) fn check_against_limit(key: &Key, value: &Value, holder: &Value) -> Result<(), String> {
    let limit = key.request().and_then(|name| json::get(holder, &["resources", "limits", name]));
    match limit {
        Some(limit) if Quantity::from_json(value).ok() > Quantity::from_json(limit).ok() => {
            Err(format!("a request, even the built-in one, cannot be above its limit of {limit}"))
        }
        _ => Ok(()),
    }
}

/// Why a legal value is surely not what was meant.
pub(super) fn slip(key: &Key, value: &Value) -> Option<String> {
    let (_, name) = key.resource()?;
    let amount = Quantity::from_json(value).ok().filter(|amount| *amount > Quantity::default())?;
    let millis = amount.in_millis();
    match name {
        "memory" | "ephemeral-storage"
            if !amount.is_multiple_of(Quantity::units(1)) && amount < Quantity::units(100_000) =>
        {
            Some(format!("{millis}m is {millis} thousandths of a byte; did you mean {millis}Mi?"))
        }
        "memory" | "ephemeral-storage" if amount < Quantity::units(100_000) => {
            Some(format!("that is only {} bytes; did you mean a suffix such as Mi?", millis / 1000))
        }
        "cpu" if amount.is_multiple_of(Quantity::units(1_000_000)) => {
            Some(format!("M is millions of CPUs; did you mean {}m?", millis / 1_000_000_000))
        }
        "cpu" if amount >= Quantity::units(250) => {
            Some(format!("that is {0} whole CPUs; did you mean {0}m?", millis / 1000))
        }
        _ => None,
    }
}

/// The slips in a pod's own requests and limits.
pub fn slips(pod: &Pod) -> Vec<String> {
    let mut slips = Vec::new();
    for place in pod.places() {
        for side in ["requests", "limits"] {
            for (name, value) in json::members(pod.resources(place), &[side]) {
                let key = Key::new(&["resources", side, name]);
                slips.extend(slip(&key, value).map(|slip| format!("{}: {slip}", pod.field(place, &key))));
            }
        }
    }
    slips
}
