//! The API server's rules for single values, so that podmend never holds one that it would refuse.

use std::collections::HashSet;

use serde_json::Value;

use crate::pod::{Key, Quantity, json, names, text, writable};

fn is_name(text: &str) -> bool {
    let edge = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(edge)
        && text.ends_with(edge)
        && text.chars().all(|c| edge(c) || matches!(c, '-' | '_' | '.'))
}

/// Whether this is a DNS subdomain, as most objects' names are.
pub fn is_subdomain(text: &str) -> bool {
    let edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_label =
        |part: &str| part.starts_with(edge) && part.ends_with(edge) && part.chars().all(|c| edge(c) || c == '-');
    text.len() <= 253 && text.split('.').all(is_label)
}

/// Whether this can be the key of a label or an annotation.
pub fn is_qualified(text: &str) -> bool {
    text.split_once('/').map_or_else(|| is_name(text), |(prefix, name)| is_subdomain(prefix) && is_name(name))
}

fn require(holds: bool, problem: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

fn metadata_key(key: &Key) -> Result<&str, String> {
    let name = key.name().unwrap_or_default();
    require(
        is_qualified(name),
        "the key must be a name of at most 63 characters, after an optional DNS prefix and `/`",
    )?;
    require(!name.starts_with("podmend.io/"), "keys under podmend.io/ are podmend's own")?;
    Ok(name)
}

pub(super) fn label(key: &Key, value: &Value) -> Result<(), String> {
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
    require(!OWNED.contains(&metadata_key(key)?), "Kubernetes' controllers set this label")?;
    let value = json::string(value, &[]);
    require(value.is_empty() || is_name(value), "expected at most 63 letters, digits, `-`, `_` and `.`")
}

pub(super) fn annotation(key: &Key, _: &Value) -> Result<(), String> {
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
    let name = metadata_key(key)?;
    require(!INTERPRETED.iter().any(|prefix| name.starts_with(prefix)), "the API server interprets this annotation")
}

pub(super) fn resource(key: &Key, value: &Value) -> Result<(), String> {
    const STANDARD: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
    let name = key.name().unwrap_or_default();
    let amount = Quantity::from_json(value).map_err(|error| error.to_string())?;
    if STANDARD.contains(&name) {
        return Ok(());
    }
    if let Some(size) = name.strip_prefix("hugepages-") {
        let size: Quantity = size.parse().map_err(|_| "expected a name such as hugepages-2Mi")?;
        return require(size >= Quantity::units(1) && amount.is_multiple_of(size), "expected a whole number of pages");
    }
    if !name.contains('/') || !is_qualified(name) || name.starts_with("requests.") {
        return Err(format!("unknown resource; {}", text::hint(name, &STANDARD)));
    }
    require(amount.is_multiple_of(Quantity::units(1)), "expected a whole number")
}

/// The path of a profile whose type is Localhost. Other types have none.
fn localhost_profile(profile: &Value) -> Result<Option<&str>, String> {
    let path = json::get(profile, &["localhostProfile"]).and_then(Value::as_str);
    if profile["type"] != "Localhost" {
        return require(path.is_none(), "localhostProfile needs the type Localhost").map(|()| None);
    }
    Ok(Some(path.filter(|path| !path.is_empty()).ok_or("the type Localhost needs a localhostProfile")?))
}

pub(super) fn seccomp_profile(_: &Key, profile: &Value) -> Result<(), String> {
    let is_relative = |path: &str| !path.starts_with('/') && path.split('/').all(|part| part != "..");
    require(
        localhost_profile(profile)?.is_none_or(is_relative),
        "localhostProfile must be a relative path with no `..`",
    )
}

pub(super) fn app_armor_profile(_: &Key, profile: &Value) -> Result<(), String> {
    let is_trimmed = |name: &str| name.trim() == name && name.len() < 4096;
    require(
        localhost_profile(profile)?.is_none_or(is_trimmed),
        "localhostProfile must be a name with no space around it",
    )
}

pub(super) fn run_as_user_name(_: &Key, value: &Value) -> Result<(), String> {
    let user = json::string(value, &[]);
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

pub(super) fn se_linux_change_policy(_: &Key, value: &Value) -> Result<(), String> {
    require(value == "Recursive", "only Recursive is valid on every cluster")
}

pub(super) fn gmsa_credential_spec_name(_: &Key, value: &Value) -> Result<(), String> {
    require(is_subdomain(json::string(value, &[])), "expected a DNS name")
}

pub(super) fn gmsa_credential_spec(_: &Key, value: &Value) -> Result<(), String> {
    require((1..=64 << 10).contains(&json::string(value, &[]).len()), "expected from 1 byte to 64 KiB")
}

pub(super) fn sysctls(_: &Key, value: &Value) -> Result<(), String> {
    let mut names = HashSet::new();
    let unique = json::items(value, &[]).iter().all(|sysctl| names.insert(json::string(sysctl, &["name"])));
    require(unique, "a sysctl is named twice")
}

pub(super) fn writable_path(key: &Key, _: &Value) -> Result<(), String> {
    let path = key.name().unwrap_or_default();
    let is_plain = |rest: &str| rest.split('/').all(|part| !matches!(part, "" | "." | ".."));
    require(path.strip_prefix('/').is_some_and(is_plain), "expected a folder's absolute path, such as /var/cache/app")?;
    // Kubernetes expands `$(NAME)` in a command, and some runtimes take a colon for the end of a path.
    let is_odd = |c: char| c.is_control() || matches!(c, '$' | ':');
    require(path.len() <= 1000 && !path.contains(is_odd), "expected at most 1,000 bytes, with no `$` or `:`")?;
    let reserved = ["/proc", "/sys", "/dev", writable::COPY_TARGET];
    require(!reserved.iter().any(|folder| writable::is_within(path, folder)), "no emptyDir can be mounted there")
}
